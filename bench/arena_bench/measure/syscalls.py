"""Counting the system calls that allocators make, by strace or by perf's tracepoints."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from arena_bench.cases import Case, Command
from arena_bench.measure.launch import Instruments, Launcher
from arena_bench.measure.outcome import RunFailedError
from arena_bench.results import Allocator, Syscalls

CALLS = ("futex", "mmap", "munmap", "madvise", "mremap", "brk", "mprotect", "membarrier", "mincore", "prctl")

# From <linux/futex.h>. Taking a priority-inheriting lock counts as a wait; releasing one, or requeueing, as a wake.
_FLAGS = (0, 128, 256, 384)  # FUTEX_PRIVATE_FLAG and FUTEX_CLOCK_REALTIME
_WAITS = frozenset(command | flags for command in (0, 6, 8, 9, 11, 13) for flags in _FLAGS)
_WAKES = frozenset(command | flags for command in (1, 3, 4, 5, 7, 10, 12) for flags in _FLAGS)

_TRACED_FUTEX = re.compile(r"\d+ +futex\(\w+, (\w+)")
# The first two columns have the locale's decimal mark. strace passes its locale on to the command, so that must stay.
_SUMMARY_ROW = re.compile(r" *\d\S* +\d\S* +\d+ +(?P<calls>\d+) +(?P<errors>\d+ +)?(?P<name>\w+)$")
_EVENTS = Path("/sys/kernel/tracing/events/syscalls")


def parse_strace(lines: Iterable[str]) -> Syscalls:
    """Totals are those of strace's summary; only the split into waits and wakes comes from the trace before it."""
    counts: Counter[str] = Counter(dict.fromkeys(CALLS, 0))
    for line in lines:
        if call := _TRACED_FUTEX.match(line):
            operation = int(call[1], 0) & 0xFFFFFFFF
            counts["futex_waits"] += operation in _WAITS
            counts["futex_wakes"] += operation in _WAKES
        elif (row := _SUMMARY_ROW.match(line)) and row["name"] in CALLS:
            counts[row["name"]] += int(row["calls"])
            if row["name"] == "futex":
                counts["futex_errors"] += int(row["errors"] or 0)
    return Syscalls(**counts)


def count_by_strace(launcher: Launcher, case: Case, command: Command, allocator: Allocator) -> Syscalls:
    with tempfile.NamedTemporaryFile("r", dir=launcher.scratch, errors="replace") as log:
        # -C is -c with the trace kept. With --seccomp-bpf, calls that are not counted run at full speed.
        strace = ["strace", "-C", "-f", "--seccomp-bpf", f"-etrace={','.join(CALLS)}", "-eraw=all", "-o", log.name]
        launcher.run(case, command, allocator, Instruments(strace=strace))
        counts = parse_strace(log)
    if counts.mmap == 0:  # the dynamic loader always maps
        raise RunFailedError("strace could not trace the command")
    return counts


def count_by_perf(launcher: Launcher, case: Case, command: Command, allocator: Allocator) -> Syscalls:
    def event(name: str, condition: str = "") -> dict[str, object]:
        try:
            return {"id": int((_EVENTS / name / "id").read_text()), "filter": condition}
        except OSError as error:
            raise RunFailedError("tracepoints are not available", f"{_EVENTS}: {error.strerror}") from error

    def any_of(operations: Iterable[int]) -> str:
        return " || ".join(f"op == {operation}" for operation in sorted(operations))

    tracepoints = {call: event(f"sys_enter_{call}") for call in CALLS} | {
        "futex_waits": event("sys_enter_futex", any_of(_WAITS)),
        "futex_wakes": event("sys_enter_futex", any_of(_WAKES)),
        "futex_errors": event("sys_exit_futex", "ret < 0"),
    }
    return Syscalls(**launcher.run(case, command, allocator, Instruments(tracepoints=tracepoints)).counts)


COUNTERS = {"strace": count_by_strace, "perf": count_by_perf}
