"""Timing in pairs: two rows run the same work at once on one core, so that the machine's drift falls on both alike.

One row, the anchor, is in every pair. The others are set against each other through it.
"""

import math
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from arena_bench import stats
from arena_bench.cases import Case
from arena_bench.measure.contest import MOST_ROUNDS
from arena_bench.measure.deadline import Deadline
from arena_bench.measure.launch import Instruments, Launcher, prepare
from arena_bench.measure.outcome import Outcome, RunFailedError
from arena_bench.measure.progress import round_name
from arena_bench.measure.racer import Racer
from arena_bench.messages import BenchError
from arena_bench.results import Sample

_FINE_ENOUGH = 1.01  # an interval within this factor needs no more runs
_RUNS_TO_TRUST = 8  # fewer may agree by chance
_FAR_BEHIND = 2  # times the best peer's time: such a gap needs no fine method
_CONTENDING = 1.1  # in a screened case, the second peer stays in the race if it is within this of the first


def usual_anchor(racers: Sequence[Racer]) -> Racer:
    return next((racer for racer in racers if racer.allocator.role == "ours"), racers[0])


class Pairs:
    def __init__(self, case: Case, racers: Sequence[Racer], launcher: Launcher, step: Callable[[str], None]) -> None:
        assert case.pairing
        self._pairing = case.pairing
        self._case = case
        sharers = len(racers) if case.pairing.all_at_once else 2  # of the core
        self._run_case = replace(case, prepare=None, timeout_seconds=sharers * case.timeout_seconds)
        self._launcher = launcher
        self._step = step
        self._core = max(os.sched_getaffinity(0))
        self._anchor = usual_anchor(racers)
        self._rivals = [racer for racer in racers if racer is not self._anchor]
        self._seconds_spent: dict[Racer, float] = dict.fromkeys(racers, 0)

    def run(self, deadline: Deadline) -> None:
        """It leaves no times if the anchor fails, or all of its partners do."""
        for number in range(-self._case.warmup, self._case.runs if self._pairing.seconds is None else MOST_ROUNDS):
            due = [each for each in self._rivals if self._needs_more(each) and not deadline.ends(len(each.row.samples))]
            if not due:
                return
            for partners in [due] if self._pairing.all_at_once and number == 0 else [[rival] for rival in due]:
                self._time_with(partners, number)
                if self._anchor.row.failure or all(rival.row.failure for rival in self._rivals):
                    for rival in self._rivals:
                        rival.row.samples.clear()
                    self._anchor.row.samples.clear()
                    return

    def run_round(self, entrants: Sequence[Racer], number: int) -> None:
        """Of a contest, which chooses the anchor and puts it first."""
        self._anchor, *rivals = entrants
        for rival in rivals:
            if not self._anchor.row.failure:
                self._time_with([rival], number)

    def _needs_more(self, rival: Racer) -> bool:
        quotients = rival.row.quotients()
        if rival.row.failure or not quotients:
            return not rival.row.failure
        budget = math.inf if self._pairing.seconds is None else self._pairing.seconds
        affordable = self._seconds_spent[rival] * (1 + 1 / len(quotients)) <= budget
        peers = self._peers_by_time()
        best = min(peers.values(), default=1)
        if self._pairing.screened and rival in list(peers)[1:]:
            return affordable and rival is list(peers)[1] and peers[rival] <= _CONTENDING * best
        if self._case.kind != "command" and min(quotients) > _FAR_BEHIND * best:
            return affordable and len(quotients) < self._pairing.fewest_runs
        if self._pairing.seconds is None or len(quotients) < self._pairing.fewest_runs:
            return True
        return affordable and (len(quotients) < _RUNS_TO_TRUST or stats.paired_ratio(quotients).spread > _FINE_ENOUGH)

    def _peers_by_time(self) -> dict[Racer, float]:
        """The fastest first, each with its time over the anchor's."""
        peers = [rival for rival in self._rivals if rival.allocator.role == "peer" and rival.row.quotients()]
        times = {peer: stats.typical(peer.row.quotients()) for peer in peers}
        return dict(sorted(times.items(), key=lambda item: item[1]))

    def _time_with(self, rivals: Sequence[Racer], number: int) -> None:
        self._step(f"{round_name(number)}: {self._anchor.row.name} with {', '.join(each.row.name for each in rivals)}")
        group = [self._anchor, *rivals] if number % 2 == 0 else [*rivals, self._anchor]  # who starts first alternates
        began = time.monotonic()
        samples = {}
        for racer, outcome in zip(group, self._together(group), strict=True):
            self._require_same_as_alone(racer, outcome)
            if isinstance(outcome, RunFailedError):
                racer.fail(outcome, self._case)
            else:
                racer.observe(outcome)
                samples[racer] = outcome.sample()
                samples[racer].round = number if self._case.is_contest else None
        if number >= 0 and self._anchor in samples and len(samples) > 1:
            _record(self._anchor, samples)
            for rival in rivals:
                self._seconds_spent[rival] += (time.monotonic() - began) / len(rivals)

    def _alone(self, racer: Racer) -> Outcome:
        command = racer.adapt(self._case.command())
        return self._launcher.run(self._case, command, racer.allocator, Instruments(core=self._core))

    def _together(self, group: Sequence[Racer]) -> list[Outcome | RunFailedError]:
        if self._case.prepare:
            prepare(self._case.prepare)
        commands = {racer: racer.adapt(self._case.command()) for racer in group}
        with (
            tempfile.NamedTemporaryFile("ab", buffering=0, dir=self._launcher.scratch) as meeting,
            ThreadPoolExecutor(len(group)) as pool,
        ):
            summons = {"BENCH_MEETING_FILE": meeting.name, "BENCH_MEETING_SIZE": str(len(group))}
            instruments = Instruments(environment=summons, core=self._core)

            def run(racer: Racer) -> Outcome | RunFailedError:
                try:
                    return self._launcher.run(self._run_case, commands[racer], racer.allocator, instruments)
                except RunFailedError as failure:
                    return failure
                finally:
                    meeting.write(b"+")  # a workload that waits for the others must not wait for a dead one

            try:
                return list(pool.map(run, group))
            except BaseException:
                self._launcher.stop()
                raise

    def _require_same_as_alone(self, racer: Racer, outcome: Outcome | RunFailedError) -> None:
        """The user's command has run alone already. If it ends otherwise in a pair, one more run alone tells why."""
        ending = outcome.ending if isinstance(outcome, RunFailedError) else f"exit status {outcome.status}"
        if self._case.kind != "command" or ending in racer.endings:
            return
        try:
            alone = f"exit status {self._alone(racer).status}"
        except RunFailedError:
            return
        if alone != ending:
            raise BenchError(
                f"the command cannot run twice at once, so leave out --paired. Under {racer.row.name} it runs alone, "
                f"but beside a second copy it ends so: {outcome if isinstance(outcome, RunFailedError) else ending}"
            )


def _record(anchor: Racer, samples: dict[Racer, Sample]) -> None:
    partners = dict.fromkeys(samples, anchor) | {anchor: next(racer for racer in samples if racer is not anchor)}
    for racer, sample in samples.items():
        sample.partner = partners[racer].row.name  # first, because it makes `time` the processor's
    for racer, sample in samples.items():
        sample.partner_time = samples[partners[racer]].time
        racer.row.samples.append(sample)
