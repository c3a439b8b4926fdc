"""A case is one command at one size. The bench runs it under each allocator."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from arena_bench.linkage import Linkage
from arena_bench.results import Kind

GIB = 1 << 30
NO_TIMEOUT = 1e9


@dataclass(frozen=True)
class Server:
    """How a command that does not end by itself is put to work. Both are lines of shell, and may be empty."""

    ready: str  # repeated until it succeeds
    load: str
    idle_seconds: float = 0


@dataclass(frozen=True)
class Command:
    arguments: tuple[str, ...]
    environment: Mapping[str, str] = field(default_factory=dict)
    input: Path | None = None
    server: Server | None = None
    workspace: Callable[[], AbstractContextManager[None]] = nullcontext  # makes and removes the files of one run


@dataclass(frozen=True)
class Pairing:
    """How many pairs a row gets."""

    seconds: float | None = None  # as many as fit, or fewer once its interval is narrow; None for the case's `runs`
    fewest_runs: int = 5
    screened: bool = False  # all rows run once, and only the leading peers go on
    all_at_once: bool = False  # the first run of all rows is together, and not in pairs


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
    pairing: Pairing | None = None  # None if the rows run in turn
    unit: str | None = None  # of the `cost` that the workload reports, which then stands in for its time
    printed_figure: int | None = None  # it prints figures between commas, and no JSON; the place of that cost
    program: str | None = None  # what must be installed, if that is not the command's first word
    linkage: Linkage | None = None
    is_contest: bool = False  # its rows run until they are told apart or the time is up; a lone row gets `runs`
