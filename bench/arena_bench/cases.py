"""A case is one command at one size. The bench runs it under each allocator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from arena_bench.results import Kind

GIB = 1 << 30


@dataclass(frozen=True)
class Command:
    arguments: tuple[str, ...]
    environment: Mapping[str, str] = field(default_factory=dict)
    input: Path | None = None
    # Drives a server from outside the measurement, and stops it. Its argument says whether the server still runs.
    client: Callable[[Callable[[], bool]], None] | None = None


@dataclass(frozen=True)
class Variant:
    """A row that runs one form of a workload, for cases that race forms and not only allocators."""

    form: str
    label: str = "{allocator}"
    libraries: tuple[str, ...] | None = None  # those it runs under, by the start of their version; None for all


@dataclass(frozen=True)
class Case:
    name: str
    series: str
    kind: Kind
    command: Callable[[], Command]
    trial: Callable[[], Command]  # the same program, as briefly as can be: it proves who serves malloc
    measures: tuple[str, ...]
    runs: int
    timeout_seconds: float
    max_memory_bytes: int
    threads: int | None = None
    scale: float | None = None
    idle_seconds: float = 0
    timed: bool = True  # if not, only its memory matters, and its rows may run at the same time
    has_dry_run: bool = False
    variants: tuple[Variant, ...] = ()
    warmup: int = 0
    prepare: str | None = None
    ignore_failure: bool = False
