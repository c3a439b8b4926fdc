"""Racing the allocators on one case. Results are stored as they come, so an interrupted race keeps them."""

import random
import statistics
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from arena_bench.allocators import GLIBC
from arena_bench.cases import Case, Command
from arena_bench.measure.deadline import Deadline
from arena_bench.measure.latency import measure_latency
from arena_bench.measure.launch import Instruments, Launcher
from arena_bench.measure.outcome import NEVER_READY, Outcome, RunFailedError
from arena_bench.measure.pairs import Pairs
from arena_bench.measure.proof import prove
from arena_bench.measure.racer import Racer, disagreements, racers_of
from arena_bench.measure.syscalls import COUNTERS
from arena_bench.messages import BenchError, printable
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
            rows=[racer.row for racer in self._racers],
        )

    @property
    def steps(self) -> int:
        """How often `run` reports a step, roughly."""
        case = self._case
        repeats = case.runs + case.warmup if "time" in case.measures or not case.timed else 0
        return len(self._racers) * (1 + repeats + len(self._extra_measures()))

    def run(self, step: Callable[[str], None], deadline: Deadline) -> None:
        self._step = step
        try:
            self._prove()
            if not self._case.timed:
                self._sample_together()
            elif "time" in self._case.measures:
                self._time(deadline)
            for measure in self._extra_measures():
                self._measure_once(measure)
        finally:
            self.result.warnings += disagreements(self._racers) if self._case.kind != "workload" else []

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

    def _time(self, deadline: Deadline) -> None:
        while self._case.pairing and len(self._standing()) > 1:
            Pairs(self._case, self._standing(), self._launcher, self._step).run(deadline)
            if any(racer.row.samples for racer in self._standing()):  # else a failure took the pairs with it
                return
        self._time_in_turn(deadline)

    def _time_in_turn(self, deadline: Deadline) -> None:
        """Each round runs every row once, in a new order, so that the machine's drift falls on all alike."""
        for round_number in range(-self._case.warmup, self._case.runs):
            if deadline.ends(round_number):
                return
            racers = [racer for racer in self._standing() if not self._has_had_its_time(racer)]
            for racer in random.sample(racers, len(racers)):
                with self._attempt(racer, "timing" if round_number >= 0 else "warming up"):
                    outcome = self._launch(racer)
                    racer.observe(outcome)
                    if round_number >= 0:
                        racer.row.samples.append(outcome.sample())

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


def _scripts(case: Case) -> dict[str, str]:
    server = case.command().server if case.kind == "command" else None
    lines = {"prepare": case.prepare, "ready": server and server.ready, "load": server and server.load}
    return {name: printable(line) for name, line in lines.items() if isinstance(line, str) and line}
