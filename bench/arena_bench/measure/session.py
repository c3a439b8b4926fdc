"""One run of the bench, from identifying the allocators to the last case."""

import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path

from arena_bench import interruption, machine
from arena_bench.cases import Case
from arena_bench.measure.deadline import Deadline, TimeLimit
from arena_bench.measure.launch import Launcher
from arena_bench.measure.outcome import RunFailedError
from arena_bench.measure.progress import Progress, showing_progress
from arena_bench.measure.proof import identify
from arena_bench.measure.race import Race
from arena_bench.messages import BenchError, printable, say
from arena_bench.native import Native
from arena_bench.results import Allocator, Results

_SETTING_PREFIXES = ("ARENA_", "GLIBC_TUNABLES", "MALLOC_", "MIMALLOC_", "TCMALLOC_")
_RUNTIME_SETTINGS = ("PYTHONMALLOC", "USE_ZEND_ALLOC")  # these decide what reaches malloc
_TOLERATED_LOAD = 0.15  # the share of the cores that other programs may take without a warning
_LOAD_SECONDS = 2  # over a shorter time, the kernel's ticks are too coarse to tell


@dataclass
class Session:
    results: Results
    stopped_by: KeyboardInterrupt | BenchError | OSError | None = None


def run_session(
    cases: Sequence[Case], allocators: Sequence[Allocator], native: Native, jobs: int | None, limit: TimeLimit
) -> Session:
    deadline = limit.start()
    results = Results(
        created=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        invocations=[printable(shlex.join(["arena-bench", *sys.argv[1:]]))],
        machine=machine.describe(),
        allocators=[],
    )
    results.inherited = {
        printable(name): printable(value)
        for name, value in os.environ.items()
        if name.startswith(_SETTING_PREFIXES) or name in _RUNTIME_SETTINGS
    }
    if results.inherited:
        results.warnings.append(f"Every run inherited {shlex.join(map('='.join, results.inherited.items()))}.")

    with tempfile.TemporaryDirectory(prefix="arena-bench-") as scratch:
        launcher = Launcher(native, Path(scratch))
        working = _identify_all(launcher, allocators, results)
        races = [Race(case, working, launcher, jobs or _jobs_that_fit(case)) for case in _runnable(cases, results)]
        try:
            _run_races(races, results, deadline)
            interruption.hold()
        except (KeyboardInterrupt, BenchError, OSError) as cause:  # the last: a closed terminal, or a full disk
            interruption.hold()
            results.warnings.append("The bench was stopped early; these are the results so far.")
            return Session(results, cause)
    return Session(results)


def _jobs_that_fit(case: Case) -> int:
    return max(1, machine.available_bytes() // 2 // case.max_memory_bytes)


def _warn(results: Results, warning: str) -> None:
    say(warning)
    results.warnings.append(printable(warning))


def _identify_all(launcher: Launcher, allocators: Sequence[Allocator], results: Results) -> list[Allocator]:
    working = []
    for allocator in allocators:
        try:
            testimony = identify(launcher, allocator)
        except RunFailedError as failure:
            _warn(results, f"{allocator.name} is left out: {failure}.")
            continue
        path = Path(testimony.library).resolve()
        # Another build of arena is no rival to measure arena against.
        role = "design" if allocator.role == "peer" and testimony.version.startswith("arena") else allocator.role
        working.append(allocator.model_copy(update={"version": testimony.version, "role": role}))
        results.allocators.append(
            Allocator(
                name=printable(allocator.name),
                role=role,
                library=printable(str(path)),
                settings={printable(name): printable(value) for name, value in allocator.settings.items()},
                version=printable(testimony.version or path.name),
            )
        )
    if not working:
        raise BenchError("none of the allocators works")
    return working


def _runnable(cases: Sequence[Case], results: Results) -> list[Case]:
    if any("strace" in case.measures for case in cases) and not shutil.which("strace"):
        _warn(results, "strace is not installed, so it counts no futex calls; install it, or try --measure time,perf.")
        cases = [replace(case, measures=tuple(name for name in case.measures if name != "strace")) for case in cases]
    runnable = []
    for case in cases:
        program = case.program or case.command().arguments[0]
        if shutil.which(program):
            runnable.append(case)
        else:
            _warn(results, f"{case.name} is left out: {program} is not installed.")
    return runnable


def _run_and_watch_load(race: Race, progress: Progress, cores: int, deadline: Deadline) -> None:
    started, foreign = time.monotonic(), machine.foreign_cpu_seconds()
    race.run(progress, deadline)
    seconds = time.monotonic() - started
    share = (machine.foreign_cpu_seconds() - foreign) / (seconds * cores)
    on_the_wall_clock = race.result.timed and not (race.result.unit or any(row.paired for row in race.result.rows))
    if seconds > _LOAD_SECONDS and share > _TOLERATED_LOAD and on_the_wall_clock:
        race.result.warnings.append(f"Other programs took {share:.0%} of the cores, which disturbs the times.")


def _run_races(races: Sequence[Race], results: Results, deadline: Deadline) -> None:
    steps = sum(race.steps(deadline) for race in races)
    with showing_progress(steps, deadline, fills_the_time=any(race.is_contest for race in races)) as progress:
        for done, race in enumerate(races):
            name = race.result.name
            progress.begin_case(name, f"{done + 1}/{len(races)}", race.steps(deadline))
            if not race.result.rows:
                _warn(results, f"{name} is left out: it runs under glibc, which is not among the allocators.")
                continue
            results.cases.append(race.result)
            _run_and_watch_load(race, progress, results.machine.cores, deadline.for_first_of(len(races) - done))
