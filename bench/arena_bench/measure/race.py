"""Racing the allocators on one case. Results are stored as they come, so an interrupted race keeps them."""

import random
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from arena_bench.allocators import GLIBC
from arena_bench.cases import Case, Command
from arena_bench.measure import autopsy
from arena_bench.measure.contest import Contest
from arena_bench.measure.deadline import Deadline
from arena_bench.measure.latency import measure_latency
from arena_bench.measure.launch import Instruments, Launcher
from arena_bench.measure.outcome import NEVER_READY, Outcome, RunFailedError
from arena_bench.measure.pairs import Pairs, usual_anchor
from arena_bench.measure.progress import Progress, round_name
from arena_bench.measure.proof import prove
from arena_bench.measure.racer import Racer, disagreements, mark_deviants, racers_of
from arena_bench.measure.syscalls import COUNTERS
from arena_bench.messages import BenchError, printable, shell_word
from arena_bench.results import Allocator, CaseResult

MEASURES = ("time", *COUNTERS, "timeline", "latency")

# A row stops repeating once it has used this many times what all the runs of the fastest peer will take. So a slow
# peer cannot stretch the race, and a row that is anywhere near the lead gets every run.
_PATIENCE = 2


class Race:
    def __init__(self, case: Case, allocators: Sequence[Allocator], launcher: Launcher, jobs: int) -> None:
        self._case = case
        self._launcher = launcher
        self._jobs = jobs
        self._racers = list(racers_of(case, allocators))
        self._step: Callable[[str], None] = lambda _: None
        under_glibc = [racer.row.name for racer in self._racers if racer.allocator.version.startswith("glibc")]
        self.result = CaseResult(
            name=printable(case.name),
            series=printable(case.series),
            kind=case.kind,
            command=[printable(word) for word in case.command().arguments],
            threads=case.threads,
            scale=case.scale,
            idle_seconds=case.idle_seconds,
            timed=case.timed,
            unit=case.unit,
            scripts=_scripts(case),
            baseline=under_glibc[0] if case.variants and under_glibc else None,
            incumbent=case.linkage.owner if case.linkage else GLIBC.name,
            shell_line=_shell_line(case.command()) if case.kind == "command" else None,
            rows=[racer.row for racer in self._racers],
        )

    def steps(self, deadline: Deadline) -> int:
        """How often `run` reports a step, roughly; in a contest, if no row drops out and there is no time for more."""
        case, rows = self._case, len(self._racers)
        rounds = case.warmup + (deadline.fewest_runs if self.is_contest else case.runs)
        repeats = rounds if "time" in case.measures or not case.timed else 0
        return rows * (1 + len(self._extra_measures())) + (rows - bool(case.pairing)) * repeats

    @property
    def is_contest(self) -> bool:
        return self._case.is_contest and "time" in self._case.measures and len(self._racers) > 1

    def run(self, progress: Progress, deadline: Deadline) -> None:
        self._step = progress.step
        try:
            self._prove()
            if not self._case.timed:
                self._sample_together()
            elif "time" in self._case.measures:
                self._time(progress, deadline)
            self._explain_crashes()
            for measure in self._extra_measures():
                self._measure_once(measure)
        finally:
            if self._case.kind != "workload":
                mark_deviants(self._racers, self.result.incumbent)
                self.result.warnings += disagreements(self._racers)

    def _extra_measures(self) -> list[str]:
        return [measure for measure in self._case.measures if measure != "time" and self._case.timed]

    def _standing(self) -> list[Racer]:
        return [racer for racer in self._racers if not racer.row.failure]

    @contextmanager
    def _attempt(self, racer: Racer, activity: str) -> Iterator[None]:
        self._step(f"{activity} {racer.row.name}")
        try:
            yield
        except RunFailedError as failure:
            racer.fail(failure, self._case)

    def _launch(self, racer: Racer, *, timeline: bool = False) -> Outcome:
        command = racer.adapt(self._case.command())
        return self._launcher.run(self._case, command, racer.allocator, Instruments(timeline=timeline))

    def _prove(self) -> None:
        for racer in self._racers:
            with self._attempt(racer, "checking"):
                outcome, warnings = prove(self._launcher, self._case, racer.adapt(self._case.trial()), racer.allocator)
                if self._case.trial is self._case.command:
                    racer.observe(outcome)
                warnings += outcome.warnings
                self.result.warnings = list(dict.fromkeys([*self.result.warnings, *map(printable, warnings)]))
            # Each such failure is a long wait, and the same under two allocators is not theirs.
            if self._case.kind == "command" and [each.endings for each in self._racers[:2]] == [{NEVER_READY}] * 2:
                raise BenchError(str(racer.row.failure))

    def _time(self, progress: Progress, deadline: Deadline) -> None:
        if self.is_contest:
            self._hold_contest(progress, deadline)
            if len(self._standing()) > 1 or any(len(racer.row.samples) > 1 for racer in self._standing()):
                return
            for racer in self._standing():  # the others failed early, and this one starts anew by itself
                racer.row.samples.clear()
        while self._case.pairing and len(self._standing()) > 1:
            Pairs(self._case, self._standing(), self._launcher, self._step).run(deadline)
            if any(racer.row.samples for racer in self._standing()):  # else a failure took the pairs with it
                return
        for number in range(-self._case.warmup, self._case.runs):
            if deadline.ends(number):
                return
            self._run_round([racer for racer in self._standing() if not self._has_had_its_time(racer)], number)

    def _hold_contest(self, progress: Progress, deadline: Deadline) -> None:
        pairs = Pairs(self._case, self._racers, self._launcher, self._step) if self._case.pairing else None
        contest = Contest(self.result, usual_anchor(self._racers).row if pairs else None)
        contest.rounds = -self._case.warmup
        racers = {racer.row.name: racer for racer in self._racers}
        seconds_a_row = 0.0
        while True:
            mark_deviants(self._racers, self.result.incumbent)
            rounds = contest.rounds
            entrants = [racers[row.name] for row in contest.entrants()]
            progress.add_steps((rounds - contest.rounds) * (len(entrants) - 1))  # if the pairs have started anew
            if not entrants or deadline.ends(contest.rounds, seconds_a_row * len(entrants)):
                return
            began = time.monotonic()
            (pairs.run_round if pairs else self._run_round)(entrants, contest.rounds)
            seconds_a_row = (time.monotonic() - began) / len(entrants)
            contest.rounds += 1

    def _run_round(self, entrants: Sequence[Racer], number: int) -> None:
        """Every row runs once, in a new order, so that the machine's drift falls on all alike."""
        for racer in random.sample(entrants, len(entrants)):
            with self._attempt(racer, f"{round_name(number)}:"):
                outcome = self._launch(racer)
                racer.observe(outcome)
                if number >= 0:
                    racer.row.samples.append(outcome.sample().model_copy(update={"round": number}))

    def _explain_crashes(self) -> None:
        """The bench's own workloads misuse nothing, and what crashes under every allocator is not their doing."""
        if self._case.kind == "workload" or not self._standing():
            return
        for racer in (racer for racer in self._racers if racer.needs_autopsy):
            self._step(f"examining the crash of {racer.row.name}")
            cause = autopsy.second_heap(self._launcher, self._case, racer.adapt(self._case.command()), racer.allocator)
            racer.explain(cause or autopsy.MISUSE)

    def _has_had_its_time(self, racer: Racer) -> bool:
        if self._case.kind == "command" or not racer.row.samples:
            return False
        timed = [other for other in self._standing() if other.row.samples]
        references = [other for other in timed if other.row.name == self.result.baseline]
        peers = [other for other in timed if other.allocator.role == "peer"]
        fastest = min(statistics.median(other.row.values("wall_seconds")) for other in references or peers or timed)
        times = racer.row.values("wall_seconds")
        return min(times) > _PATIENCE * fastest and sum(times) + min(times) > _PATIENCE * fastest * self._case.runs

    def _sample_together(self) -> None:
        """These runs mostly sleep, and only their memory is kept, so they may overlap."""

        def sample(racer: Racer) -> None:
            with self._attempt(racer, "watching"):
                for _ in range(self._case.runs):
                    outcome = self._launch(racer, timeline=True)
                    racer.row.samples.append(outcome.sample())
                    racer.row.timeline = outcome.memory_over_time()

        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                list(pool.map(sample, self._standing()))
            except BaseException:
                self._launcher.stop()
                raise

    def _measure_once(self, measure: str) -> None:
        """Each of these disturbs the command, so it gets a run of its own, and its failure spoils nothing else."""
        case, launcher = self._case, self._launcher
        for racer in self._standing():
            self._step(f"{measure} {racer.row.name}")
            try:
                if measure == "timeline":
                    racer.row.timeline = self._launch(racer, timeline=True).memory_over_time()
                elif measure == "latency":
                    racer.row.latency = measure_latency(launcher, case, racer.adapt(case.command()), racer.allocator)
                else:
                    count = COUNTERS[measure]
                    racer.row.syscalls[measure] = count(launcher, case, racer.adapt(case.command()), racer.allocator)
                    if case.has_dry_run and measure not in self.result.own_futex_calls:
                        dry_run = Command((*case.command().arguments, "--dry-run"))
                        self.result.own_futex_calls[measure] = count(launcher, case, dry_run, GLIBC).futex
            except RunFailedError as failure:
                racer.row.gaps[measure] = str(failure)


def _shell_line(command: Command) -> str:
    redirection = ["<", shell_word(str(command.input))] if command.input else []
    return " ".join([*map(shell_word, command.arguments), *redirection])


def _scripts(case: Case) -> dict[str, str]:
    server = case.command().server if case.kind == "command" else None
    lines = {"prepare": case.prepare, "ready": server and server.ready, "load": server and server.load}
    return {name: printable(line) for name, line in lines.items() if isinstance(line, str) and line}
