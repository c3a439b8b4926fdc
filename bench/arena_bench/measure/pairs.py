"""Timing in pairs: two rows run the same work at once on one core, so that the machine's drift falls on both alike.

One row, the anchor, is in every pair. The others are set against each other through it.
"""

import os
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from arena_bench import stats
from arena_bench.cases import Case
from arena_bench.measure.launch import Instruments, Launcher, prepare
from arena_bench.measure.outcome import Outcome, RunFailedError
from arena_bench.measure.racer import Racer
from arena_bench.messages import BenchError
from arena_bench.results import Sample
from arena_bench.standing import TIME

_FINE_ENOUGH = 1.01  # an interval within this factor needs no more runs
_RUNS_TO_TRUST = 8  # fewer may agree by chance
_MOST_RUNS = 200
_FAR_BEHIND = 2  # times the best peer's time: such a gap needs no fine method, and two runs are enough
_CONTENDERS = 2  # so many peers of a screened case are paired, as far as they came within _CONTENDING of the best
_CONTENDING = 1.5


class Pairs:
    def __init__(self, case: Case, racers: Sequence[Racer], launcher: Launcher, step: Callable[[str], None]) -> None:
        assert case.pairing
        self._pairing = case.pairing
        self._case = case
        self._run_case = replace(case, prepare=None, timeout_seconds=2 * case.timeout_seconds)  # each has half a core
        self._launcher = launcher
        self._step = step
        self._core = max(os.sched_getaffinity(0))
        self._anchor = next((racer for racer in racers if racer.allocator.role == "ours"), racers[0])
        self._rivals = [racer for racer in racers if racer is not self._anchor]
        self._seconds_spent: dict[Racer, float] = dict.fromkeys(racers, 0)

    def run(self) -> None:
        """It leaves no times if the anchor fails, or all of its partners do."""
        rivals = self._screen() if self._pairing.screened else self._rivals
        for number in range(-self._case.warmup, self._case.runs if self._pairing.seconds is None else _MOST_RUNS):
            for rival in [rival for rival in rivals if self._needs_more(rival)]:
                self._time_pair(rival, number)
                if self._anchor.row.failure or all(racer.row.failure for racer in rivals):
                    for racer in (self._anchor, *self._rivals):
                        racer.row.samples.clear()
                    return

    def _screen(self) -> list[Racer]:
        """Runs each peer once, alone, and returns the rivals that are worth pairing. The rest keep that one run."""
        peers = [rival for rival in self._rivals if rival.allocator.role == "peer"]
        if len(peers) <= _CONTENDERS:
            return self._rivals
        for peer in peers:
            self._step(f"screening {peer.row.name}")
            try:
                peer.row.samples.append(self._alone(peer).sample())
            except RunFailedError as failure:
                peer.fail(failure, self._case)
        times = {peer: peer.row.values(TIME)[0] for peer in peers if not peer.row.failure}
        for peer in sorted(times, key=times.__getitem__)[:_CONTENDERS]:
            if times[peer] <= _CONTENDING * min(times.values()):
                peer.row.samples.clear()
        return [rival for rival in self._rivals if not rival.row.samples]

    def _needs_more(self, rival: Racer) -> bool:
        quotients = rival.row.quotients()
        if rival.row.failure or len(quotients) < 2:
            return not rival.row.failure
        if self._case.kind != "command" and self._is_far_behind(rival):
            return False
        if self._pairing.seconds is None or len(quotients) < self._pairing.fewest_runs:
            return True
        fine = len(quotients) >= _RUNS_TO_TRUST and stats.paired_ratio(quotients).spread <= _FINE_ENOUGH
        after_one_more = self._seconds_spent[rival] * (1 + 1 / len(quotients))
        return not fine and after_one_more <= self._pairing.seconds

    def _is_far_behind(self, rival: Racer) -> bool:
        peers = [other.row.quotients() for other in self._rivals if other.allocator.role == "peer"]
        peers += [[1]] * (self._anchor.allocator.role == "peer")
        best = min((stats.typical(quotients) for quotients in peers if quotients), default=1)
        return min(rival.row.quotients()) > _FAR_BEHIND * best

    def _time_pair(self, rival: Racer, number: int) -> None:
        self._step(f"{'pairing' if number >= 0 else 'warming up'} {rival.row.name}")
        pair = [self._anchor, rival] if number % 2 == 0 else [rival, self._anchor]  # which starts first alternates
        began = time.monotonic()
        samples = []
        for racer, outcome in zip(pair, self._together(pair), strict=True):
            self._require_same_as_alone(racer, outcome)
            if isinstance(outcome, RunFailedError):
                racer.fail(outcome, self._case)
            else:
                racer.observe(outcome)
                samples.append(outcome.sample())
        if number >= 0 and len(samples) == 2:
            self._seconds_spent[rival] += time.monotonic() - began
            _record(pair, samples)

    def _alone(self, racer: Racer) -> Outcome:
        command = racer.adapt(self._case.command())
        return self._launcher.run(self._case, command, racer.allocator, Instruments(core=self._core))

    def _together(self, pair: Sequence[Racer]) -> list[Outcome | RunFailedError]:
        if self._case.prepare:
            prepare(self._case.prepare)
        commands = {racer: racer.adapt(self._case.command()) for racer in pair}
        with (
            tempfile.NamedTemporaryFile("ab", buffering=0, dir=self._launcher.scratch) as meeting,
            ThreadPoolExecutor(2) as pool,
        ):

            def run(racer: Racer) -> Outcome | RunFailedError:
                instruments = Instruments(environment={"BENCH_MEETING_FILE": meeting.name}, core=self._core)
                try:
                    return self._launcher.run(self._run_case, commands[racer], racer.allocator, instruments)
                except RunFailedError as failure:
                    return failure
                finally:
                    meeting.write(b"+")  # a workload that waits for its partner must not wait for a dead one

            try:
                return list(pool.map(run, pair))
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


def _record(pair: Sequence[Racer], samples: Sequence[Sample]) -> None:
    for sample, partner in zip(samples, reversed(pair), strict=True):
        sample.partner = partner.row.name  # first, because it makes `time` the processor's
    for racer, sample, other in zip(pair, samples, reversed(samples), strict=True):
        sample.partner_time = other.time
        racer.row.samples.append(sample)
