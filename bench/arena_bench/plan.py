"""Turning the catalog's entries and the user's choices into cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from arena_bench.cases import GIB, Case, Command
from arena_bench.catalog import Entry
from arena_bench.native import Native

_FULL_TIMEOUT_FACTOR = 20
_FULL_MEMORY_BYTES = 8 * GIB


@dataclass(frozen=True)
class Choices:
    """What overrides the catalog. None and an empty list leave an entry's own value."""

    full: bool
    scale: float
    threads: Sequence[int]
    idle_seconds: float
    measures: Sequence[str]
    runs: int | None
    warmup: int
    timeout_seconds: float | None
    max_memory_bytes: int | None


def cases_of(entry: Entry, choices: Choices, native: Native) -> list[Case]:
    takes_threads = entry.scale is not None and isinstance(entry.program, str)
    counts = list(dict.fromkeys(choices.threads or entry.threads)) if takes_threads else [None]
    full = choices.full and not entry.fixed_scale
    scale = None if entry.scale is None else (1 if full else entry.scale) * choices.scale
    idle_seconds = choices.idle_seconds if entry.has_idle_tail else 0
    timeout_seconds = choices.timeout_seconds or entry.timeout_seconds * (_FULL_TIMEOUT_FACTOR if full else 1)
    return [
        Case(
            name=f"{entry.name}/{threads}" if len(counts) > 1 or len(entry.threads) > 1 else entry.name,
            series=entry.name,
            kind="workload" if isinstance(entry.program, str) else "program",
            command=partial(_command, entry, native, threads, scale, idle_seconds),
            trial=partial(_command, entry, native, 1 if threads else None, 0, 0),
            measures=tuple(choices.measures or entry.measures),
            runs=choices.runs or entry.runs,
            warmup=choices.warmup,
            timeout_seconds=timeout_seconds + idle_seconds,
            max_memory_bytes=choices.max_memory_bytes or (_FULL_MEMORY_BYTES if full else entry.max_memory_bytes),
            threads=threads,
            scale=scale,
            idle_seconds=idle_seconds,
            timed=entry.timed,
            has_dry_run=entry.has_dry_run,
            variants=entry.variants,
        )
        for threads in counts
    ]


def _command(entry: Entry, native: Native, threads: int | None, scale: float | None, idle_seconds: float) -> Command:
    if not isinstance(entry.program, str):
        return entry.program(scale or 0)
    size = ("--threads", str(threads), "--scale", f"{scale:g}") if threads else ()
    idle = ("--idle", f"{idle_seconds:g}") if entry.has_idle_tail else ()
    return Command((native.program(entry.program), *size, *idle, *entry.arguments))
