"""The cases that the bench knows. To add one, add a line to `ENTRIES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from arena_bench import programs
from arena_bench.cases import GIB, Command, Variant
from arena_bench.messages import unknown


@dataclass(frozen=True)
class Entry:
    name: str
    program: str | Callable[[float], Command]  # a file in workloads/, or a function in programs.py
    scale: float | None = None  # of the default run; None if the program takes neither scale nor threads
    threads: tuple[int, ...] = (1,)
    arguments: tuple[str, ...] = ()
    measures: tuple[str, ...] = ("time",)
    runs: int = 10
    timed: bool = True
    has_dry_run: bool = False
    has_idle_tail: bool = False
    fixed_scale: bool = False  # --full leaves it as it is
    variants: tuple[Variant, ...] = ()
    timeout_seconds: float = 30
    max_memory_bytes: int = 2 * GIB


def _form(name: str) -> tuple[str, ...]:
    return ("--form", name)


def _main(name: str, program: str, scale: float, threads: tuple[int, ...], arguments: tuple[str, ...] = ()) -> Entry:
    return Entry(name, program, scale, threads, arguments, measures=("time", "strace"), runs=7, has_dry_run=True)


def _burst(name: str, threads: int, form: str) -> Entry:
    return Entry(name, "burst", 0.25, (threads,), _form(form), runs=1, timed=False, has_idle_tail=True)


def _size(name: str, program: str, scale: float, threads: int, runs: int) -> Entry:
    return Entry(name, program, scale, (threads,), runs=runs, fixed_scale=True, max_memory_bytes=5 * GIB)


_PRIVATE = (
    Variant("malloc"),
    Variant("heap", "{allocator}: heap, freed one by one", ("arena", "mimalloc")),
    Variant("heap-whole", "{allocator}: heap, destroyed whole", ("arena", "mimalloc")),
    Variant("pmr-pool", "{allocator}: pmr pool, freed one by one", ("glibc",)),
    Variant("pmr-monotonic", "{allocator}: pmr monotonic, destroyed whole", ("glibc",)),
)
_LOCKS = {
    "pthread": "pthread mutex",
    "arena": "our mutex",
    "spin": "spin lock",
    "spin-yield": "spin, then yield",
    "kernel": "always the kernel",
    "atomic": "atomic add",
    "per-thread": "counter per thread",
}
_SPINS = {"pthread": "pthread mutex"} | {f"arena-spin-{spins}": f"{spins} spins" for spins in (0, 10, 100, 1000)}


def _locks(name: str, labels: dict[str, str]) -> Entry:
    variants = tuple(Variant(form, label, ("glibc",)) for form, label in labels.items())
    threads = (2, 8, 64, 2000)
    return Entry(name, "locks", 0.1, threads, measures=("time", "perf"), runs=5, variants=variants, timeout_seconds=5)


ENTRIES = (
    _main("loop", "loop", 0.25, (32,)),
    _main("handoff/untouched", "handoff", 0.1, (32,), _form("untouched")),
    _main("handoff/written", "handoff", 0.1, (32,), _form("written")),
    _main("vectors", "vectors", 0.5, (1, 2, 4, 8)),
    _main("fragment", "fragment", 0.1, (1,)),
    Entry("server", "server", 0.1, (8,), has_dry_run=True),
    Entry("phases/all", "phases", 0.125, (4,), _form("all")),
    Entry("phases/one", "phases", 0.125, (4,), _form("one"), runs=3),
    Entry("large", "large", 0.05, (4,), has_dry_run=True),
    Entry("grow/doubling", "grow", 0.125, arguments=_form("doubling")),
    Entry("grow/steps", "grow", 0.125, arguments=_form("steps")),
    Entry("sharing", "sharing", 0.2, (2,), has_dry_run=True),
    Entry("private", "private", 0.1, (12,), runs=7, variants=_PRIVATE),
    _locks("locks", _LOCKS),
    _locks("spins", _SPINS),
    _burst("burst/one-thread", 1, "all"),
    _burst("burst/many-threads", 8, "all"),
    _burst("burst/remote", 8, "remote"),
    _burst("burst/sparse", 8, "sparse"),
    _burst("burst/sparse-one-thread", 1, "sparse"),
    Entry("forked", "forked", 0.25, (4,), runs=1, timed=False),
    Entry("zeroed", "zeroed", 1, runs=1, timed=False),
    Entry("crowd", "crowd", 1, (1000,), runs=3, timed=False),
    Entry("startup/time", "startup", runs=100),
    Entry("startup/memory", "startup", arguments=("--resident",), runs=10, timed=False),
    _size("sizes/fragment-small", "fragment", 0.1, threads=1, runs=3),
    _size("sizes/fragment-big", "fragment", 1, threads=1, runs=1),
    _size("sizes/server-small", "server", 0.1, threads=8, runs=3),
    _size("sizes/server-big", "server", 1, threads=8, runs=1),
    Entry("scaling/loop", "loop", 0.1, (1, 2, 4, 8, 32), runs=3, has_dry_run=True),
    Entry("scaling/handoff", "handoff", 0.05, (2, 4, 8, 32), _form("written"), runs=3, has_dry_run=True),
    Entry("scaling/server", "server", 0.025, (1, 2, 4, 8, 32), runs=3, has_dry_run=True),
    Entry("programs/sqlite", programs.sqlite, 0.05),
    Entry("programs/python", programs.python, 0.05),
    Entry("programs/g++", programs.compiler, 0.1),
    Entry("programs/redis", programs.redis, 0.05),
)

_MAIN = ("loop", "handoff", "vectors", "fragment")
SUITES = {
    "main": _MAIN,
    "speed": (*_MAIN, "server", "phases/all", "large", "grow", "sharing"),
    "memory": ("burst", "forked", "zeroed", "crowd", "startup"),
    "everything": tuple(entry.name for entry in ENTRIES),
}


def select(names: Sequence[str]) -> list[Entry]:
    """The entries meant by each name: a suite, an entry, or the part of entries' names before the slash."""
    chosen: dict[str, Entry] = {}
    for name in names:
        parts = SUITES.get(name, (name,))
        matches = [entry for entry in ENTRIES if entry.name in parts or entry.name.split("/")[0] in parts]
        if not matches:
            stem = name.split("/")[0]
            siblings = [entry.name for entry in ENTRIES if entry.name.startswith(f"{stem}/")]
            raise unknown("workload", name, siblings or [*SUITES, *(entry.name.split("/")[0] for entry in ENTRIES)])
        chosen |= {entry.name: entry for entry in matches}
    return list(chosen.values())
