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
