"""The facts about this machine that bear on an allocator's results."""

import os
import platform
import re
from pathlib import Path

from arena_bench.results import Machine


def _find(pattern: str, file: str) -> str | None:
    path = Path(file)
    match = re.search(pattern, path.read_text(), re.MULTILINE) if path.exists() else None
    return match[1] if match else None


def available_bytes() -> int:
    return int(_find(r"^MemAvailable:\s*(\d+)", "/proc/meminfo") or 0) * 1024


def foreign_cpu_seconds() -> float:
    """A running total of the time that our cores spent on anything but this process and its ended children."""
    ticks = 0
    for core in os.sched_getaffinity(0):
        fields = (_find(rf"^cpu{core} (.*)", "/proc/stat") or "0 " * 8).split()
        user, nice, system, _idle, _iowait, _irq, _softirq, stolen = map(int, fields[:8])
        ticks += user + nice + system + stolen
    return ticks / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def describe() -> Machine:
    page_bytes = os.sysconf("SC_PAGESIZE")
    return Machine(
        processor=_find(r"^model name\s*: (.*)", "/proc/cpuinfo") or platform.machine(),
        cores=len(os.sched_getaffinity(0)),
        memory_bytes=os.sysconf("SC_PHYS_PAGES") * page_bytes,
        page_bytes=page_bytes,
        system=_find(r'^PRETTY_NAME="?([^"\n]*)', "/etc/os-release") or platform.system(),
        kernel=platform.release(),
        huge_pages=_find(r"\[(\w+)\]", "/sys/kernel/mm/transparent_hugepage/enabled") or "absent",
    )
