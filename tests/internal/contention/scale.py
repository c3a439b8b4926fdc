"""Records the allocator's locks on a few workloads, and simulates 64 threads on as many cores from that."""

import argparse
import os
import statistics
import struct
import subprocess
import tempfile
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from count import print_row
from simulate import Action, Event, Lane, lanes_in_company, rotated, simulate, stretched

THREADS = 64
RETURN_DELAY = 1000  # the default, in milliseconds
EVENT = struct.Struct("=QIHBx")  # as in recording.cpp


@dataclass(frozen=True)
class Workload:
    program: str
    arguments: tuple[object, ...]
    threads: int = THREADS  # that are recorded: fewer where 64 need gigabytes, but one for each shard at least
    takes_turns: bool = False
    seconds: int = 0  # if its threads mostly sleep: how long they live


def of_the_bench(program: str, scale: float, *options: str, threads: int = THREADS) -> Workload:
    arguments = (f"--threads={threads}", f"--scale={scale}", *options)
    return Workload(program, arguments, threads, takes_turns=program == "phases")


def pool(*, pause_ms: int, seconds: int) -> Workload:
    return Workload("cliff_busy_pool", (THREADS, 65536, pause_ms, seconds), seconds=seconds if pause_ms else 0)


WORKLOADS = {
    "large": of_the_bench("large", 0.1, threads=16),
    "server": of_the_bench("server", 1),
    "grow/doubling": of_the_bench("grow", 0.25, "--form=doubling", threads=16),
    "grow/steps": of_the_bench("grow", 0.25, "--form=steps", threads=16),
    "phases": of_the_bench("phases", 1 / 32, "--form=all"),
    "pool/pausing": pool(pause_ms=10, seconds=3),
    "pool/restless": pool(pause_ms=0, seconds=1),
}


@dataclass
class Recording:
    workers: list[Lane]
    aside: list[Lane]  # the main thread and the helper


@dataclass
class Load:
    """What one run makes of the busiest lock of a kind."""

    share: float  # of the time
    rate: float  # holds in a second
    holds: list[int]  # of all locks of the kind, as recorded, in nanoseconds


@cache
def variables_of(library: Path) -> dict[int, str]:
    listing = subprocess.run(["nm", "--demangle", library], capture_output=True, text=True, check=True).stdout
    rows = [line.split(maxsplit=2) for line in listing.splitlines() if "arena::" in line]
    return {
        int(address, 16): name.removeprefix("arena::").replace("(anonymous namespace)::", "")
        for address, _, name in rows
        if name.endswith(("lock", "::pools"))
    }


def record(library: Path, programs: Path, workload: Workload) -> Recording:
    command = [programs / workload.program, *map(str, workload.arguments)]
    with tempfile.NamedTemporaryFile() as file:
        environment = os.environ | {"LD_PRELOAD": str(library), "LOCK_EVENTS": file.name}
        if not workload.takes_turns and not workload.seconds:
            # Sharing the cores slows the threads down, and must slow the helper's ticks too.
            environment["ARENA_RETURN_DELAY"] = f"{RETURN_DELAY * workload.threads // len(os.sched_getaffinity(0))}ms"
        run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        data = file.read()
    if run.returncode != 0 or not data:
        raise SystemExit(f"{workload.program} left no record (status {run.returncode}):\n{run.stderr}")

    notes = [line.split(maxsplit=2) for line in run.stderr.splitlines()]
    loaded_at = next(int(note[1]) for note in notes if note[0] == "loaded")
    names = {loaded_at + offset: name for offset, name in variables_of(library).items()}
    names |= {int(note[1]): note[2] for note in notes if note[0] == "lock"}
    starts = sorted(names)
    events = [
        (lane, Event(work, action, f"{names[starts[bisect_right(starts, address) - 1]]} {address}"))
        for address, work, lane, action in EVENT.iter_unpack(data)
    ]
    aside = {int(note[1]) for note in notes if note[0] == "aside"}
    lanes = lanes_in_company(events, aside)
    if workload.seconds:
        lanes = {number: stretched(lane, workload.seconds * 10**9) for number, lane in lanes.items()}
    workers = [lane for number, lane in lanes.items() if number not in aside]
    if len(workers) != workload.threads:
        raise SystemExit(f"{workload.program} has {len(workers)} lanes for {workload.threads} threads")
    return Recording(workers, [lane for number, lane in lanes.items() if number in aside])


def kind_of(lock: str) -> str:
    return lock.rstrip(" 0123456789")


def holds_by_kind(lanes: list[Lane]) -> dict[str, list[int]]:
    holds = defaultdict(list)
    for lane in lanes:
        now, taken_at = 0, {}
        for work, action, lock in lane:
            now += work
            if action == Action.UNLOCKED:
                holds[kind_of(lock)].append(now - taken_at[lock])
            taken_at[lock] = now
    return holds


def copy_of(lane: Lane, number: int, copies: int) -> Lane:
    """Threads are dealt to the spans' shards in turn, so a copy takes its original's. Its gate and home are its own."""
    own = [
        each._replace(lock=f"{each.lock} {number}") if number and kind_of(each.lock) in ("gate", "home heap") else each
        for each in lane
    ]
    return rotated(own, number / copies)


def load_of(recording: Recording, workload: Workload, transfer: int) -> tuple[dict[str, Load], float]:
    """The load by kind of lock, and the share of their time that the threads wait."""
    copies = THREADS // workload.threads
    workers = [copy_of(lane, number, copies) for number in range(copies) for lane in recording.workers]
    if workload.takes_turns:
        workers = [[event for lane in workers for event in lane]]
    lanes = workers + recording.aside
    outcome = simulate(lanes, transfer)
    length = statistics.mean(outcome.ends[: len(workers)])  # a straggler must not make the locks look idle
    holds = holds_by_kind(lanes)
    loads: dict[str, Load] = {}
    for lock, held in outcome.held.most_common():
        loads.setdefault(kind_of(lock), Load(held / length, outcome.holds[lock] / length * 1e9, holds[kind_of(lock)]))
    return loads, statistics.mean(outcome.waits[: len(workers)]) / length


def with_range(shares: list[float]) -> str:
    return f"{statistics.median(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})"


def print_rows(name: str, runs: list[tuple[dict[str, Load], float]], kinds: int) -> None:
    by_kind = defaultdict(list)
    for loads, _ in runs:
        for kind, load in loads.items():
            by_kind[kind].append(load)
    ranking = sorted(by_kind, key=lambda kind: -statistics.median(load.share for load in by_kind[kind]))
    waiting = with_range([share for _, share in runs])
    for kind in ranking[:kinds]:
        holds = sorted(hold for load in by_kind[kind] for hold in load.holds)
        print_row(
            name,
            kind,
            with_range([load.share for load in by_kind[kind]]),
            f"{statistics.median(load.rate for load in by_kind[kind]):,.0f}",
            f"{statistics.mean(holds) / 1000:.2f}",
            f"{holds[len(holds) * 99 // 100] / 1000:.1f}",
            waiting,
        )
        name = waiting = ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the library built with recording.cpp")
    parser.add_argument("programs", type=Path, help="the folder of the built workloads")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--transfer", type=int, default=500, help="nanoseconds to bring a lock's data to another core")
    parser.add_argument("--kinds", type=int, default=3, help="how many kinds of lock to list for each workload")
    arguments = parser.parse_args()
    print_row("workload", "busiest lock of", "is held", "holds a second", "mean µs", "99% µs", "threads wait")
    print_row("---", "---", *["--:"] * 5)
    for name in arguments.workloads:
        workload = WORKLOADS[name]
        recordings = (record(arguments.library.resolve(), arguments.programs, workload) for _ in range(arguments.runs))
        print_rows(name, [load_of(each, workload, arguments.transfer) for each in recordings], arguments.kinds)


if __name__ == "__main__":
    main()
