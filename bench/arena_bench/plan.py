"""Turning the catalog's entries and the user's choices into cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from arena_bench.cases import GIB, Case, Command, Pairing
from arena_bench.catalog import Cliff, Entry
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
    paired: bool | None
    seconds_a_row: float | None  # at most, of pairs


def cases_of(entry: Entry, choices: Choices, native: Native) -> list[Case]:
    takes_threads = entry.scale is not None and isinstance(entry.program, str)
    counts = list(dict.fromkeys(choices.threads or entry.picked_threads or entry.threads)) if takes_threads else [None]
    full = choices.full and not entry.fixed_scale
    scale = None if entry.scale is None else (1 if full else entry.scale) * choices.scale
    idle_seconds = choices.idle_seconds if entry.has_idle_tail else 0
    timeout_seconds = choices.timeout_seconds or entry.timeout_seconds * (_FULL_TIMEOUT_FACTOR if full else 1)
    return [
        Case(
            name=f"{entry.name}/{threads}" if len(counts) > 1 or len(entry.threads) > 1 else entry.name,
            series=entry.name,
            kind="workload" if entry.native_program else "program",
            command=partial(_command, entry, native, threads, scale, idle_seconds),
            trial=partial(_trial, entry, native, threads),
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
            pairing=_pairing(entry, choices, threads),
            unit=entry.unit,
            printed_figure=entry.program.figure if isinstance(entry.program, Cliff) else None,
            program=entry.needs,
        )
        for threads in counts
    ]


def _pairing(entry: Entry, choices: Choices, threads: int | None) -> Pairing | None:
    wanted = entry.pairs_unasked if choices.paired is None else choices.paired
    contended = entry.pairs_up_to is not None and (threads or 1) > entry.pairs_up_to
    if not wanted or contended or entry.pairing is None:
        return None
    return replace(entry.pairing, seconds=None if choices.runs else choices.seconds_a_row or entry.pairing.seconds)


def _trial(entry: Entry, native: Native, threads: int | None) -> Command:
    command = _command(entry, native, 1 if threads else None, 0, 0)
    return replace(command, environment={"BENCH_WITNESS_ONLY": "1"}) if isinstance(entry.program, Cliff) else command


def _command(entry: Entry, native: Native, threads: int | None, scale: float | None, idle_seconds: float) -> Command:
    if isinstance(entry.program, Cliff):
        return Command((native.program(str(entry.native_program)), *entry.arguments))
    if not isinstance(entry.program, str):
        return entry.program(scale or 0)
    size = ("--threads", str(threads), "--scale", f"{scale:g}") if threads else ()
    idle = ("--idle", f"{idle_seconds:g}") if entry.has_idle_tail else ()
    limit = {"ARENA_SOFT_LIMIT": str(round(scale * GIB))} if entry.has_limit and scale else {}
    return Command((native.program(entry.program), *size, *idle, *entry.arguments), limit)
