"""The cases that the bench knows. To add one, add a line to `ENTRIES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from arena_bench import map_cells, postgresql, programs
from arena_bench.cases import GIB, Command, Pairing, Variant
from arena_bench.messages import unknown
from arena_bench.names import fold

_PAIRED = Pairing(seconds=18)


@dataclass(frozen=True)
class Cliff:
    """A file in cliffs/. It has one size, and prints one figure or more."""

    name: str
    figure: int = 0  # the place of the one that is raced


@dataclass(frozen=True)
class Entry:
    name: str
    program: str | Cliff | Callable[[float], Command]  # a file in workloads/, or a function in programs.py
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
    pairing: Pairing | None = None  # None if its point is contention or waiting, which one core cannot show
    pairs_up_to: int | None = None  # with more threads than this, its point is contention
    pairs_unasked: bool = False
    unit: str | None = None  # of the cost that it reports in place of a time
    has_limit: bool = False  # it keeps to scale times 1 GiB, and arena is told so
    needs: str | None = None  # what must be installed, if that is not its command's first word
    picked_threads: tuple[int, ...] = ()  # those of `threads` that the user named; all if empty

    @property
    def native_program(self) -> str | None:
        if isinstance(self.program, Cliff):
            return f"cliff_{self.program.name}"
        return self.program if isinstance(self.program, str) else None


def _paired(entry: Entry, up_to: int | None = None) -> Entry:
    return replace(entry, pairing=_PAIRED, pairs_up_to=up_to)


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


def _cell(place: map_cells.Place) -> Entry:
    # Screening is what keeps the map short. Seven allocators at once would take several GiB for the largest cells.
    pairing = Pairing(seconds=1.2, fewest_runs=4, screened=True, all_at_once=place.held_bytes <= GIB // 4)
    entry = Entry(place.name, "map", 1, (1, 2), place.arguments, runs=5)
    return replace(entry, pairing=pairing, pairs_unasked=True, unit="ns a block")


def _cliff(name: str, unit: str, *arguments: str) -> Entry:
    title = "/".join(["cliffs", name, *(["x".join(arguments)] if arguments else [])])
    entry = Entry(title, Cliff(name), arguments=arguments, unit=unit, runs=3)
    return replace(entry, timeout_seconds=120, max_memory_bytes=4 * GIB)


def _speed_cliff(name: str, unit: str, *arguments: str) -> Entry:
    pairing = Pairing(seconds=5, fewest_runs=4)
    return replace(_cliff(name, unit, *arguments), pairing=pairing, pairs_unasked=True)


def _memory_cliff(name: str, unit: str, *arguments: str) -> Entry:
    """Its rows run at the same time, so it must not depend on how its threads are scheduled."""
    return replace(_cliff(name, unit, *arguments), runs=1, timed=False)


def _second_figure(entry: Entry, label: str) -> Entry:
    assert isinstance(entry.program, Cliff)
    return replace(entry, name=f"{entry.name}/{label}", program=replace(entry.program, figure=1))


_HOT_POOLS = [(), ("16", "1024")]
_HOLES = [(), ("50",)]
_CLIFFS = (
    *(_speed_cliff("small_batches", "ns a block", *arguments) for arguments in [(), ("256",)]),
    _speed_cliff("batches", "ms a round"),
    *(
        _speed_cliff("columns", "ns an element", *arguments)
        for arguments in [(), ("64", "8000"), ("32", "4096"), ("24", "1048576")]
    ),
    _speed_cliff("aligned_pool", "µs each"),
    *(_speed_cliff(name, "µs a round") for name in ("dense_then_sparse", "zeroed_frames")),
    *(_speed_cliff("large_pairs", "ns a pair", *arguments) for arguments in [(), ("80",)]),
    *(_speed_cliff("append_lines", "ns a line", *arguments) for arguments in [(), ("1", "4", "20000")]),
    _speed_cliff("big_table", "ms"),
    _cliff("realloc_waves", "µs a buffer"),
    _cliff("threaded_forks", "µs a fork"),
    _cliff("recv_shrink", "MiB at the peak"),
    _second_figure(_cliff("append_lines", "MiB at the peak", "1000", "30"), "peak"),
    *(
        _memory_cliff(name, "MiB resident")
        for name in ("slow_cycles", "advised_arrays", "locked_keys", "sparse_buffers")
    ),
    *(_memory_cliff(name, "MiB resident") for name in ("idle_worker", "fiber_stacks", "read_tables", "survivors")),
    *(
        _memory_cliff(name, "MiB at the peak")
        for name in ("sparse_tables", "regrow", "thread_pool", "forked_churn", "free_then_map")
    ),
    *(_cliff("thinned_heap", "ms, slowest call", *arguments) for arguments in [(), ("100",), ("2000",)]),
    _cliff("polling", "µs a poll"),
    *(_cliff("busy_pool", "MiB at the peak", *arguments) for arguments in [(), ("16",)]),
    _cliff("one_producer", "MiB at the peak"),
    *(_cliff("hot_pool", "MiB at the peak", *arguments) for arguments in _HOT_POOLS),
    *(_second_figure(_cliff("hot_pool", "µs a request", *arguments), "time") for arguments in _HOT_POOLS),
    _memory_cliff("thinned_updates", "MiB resident"),
    _cliff("forked_cache", "MiB in a child"),
    *(_speed_cliff("patterns", "ns a block", *arguments) for arguments in [(), ("0", "24"), ("1", "200", "200000")]),
    *(_speed_cliff("holes", "ns a block", *arguments) for arguments in _HOLES),
    *(_second_figure(_memory_cliff("holes", "MiB copied", *arguments), "copied") for arguments in _HOLES),
    *(
        _cliff("trade", "ns a block", *arguments)
        for arguments in [("1", "64"), ("2", "50000"), ("0", "200000"), ("0", "1024")]
    ),
)

ENTRIES = (
    _paired(_main("loop", "loop", 0.25, (32,))),
    _main("handoff/untouched", "handoff", 0.1, (32,), _form("untouched")),
    _main("handoff/written", "handoff", 0.1, (32,), _form("written")),
    _paired(_main("vectors", "vectors", 0.5, (1, 2, 4, 8)), up_to=1),
    _paired(_main("fragment", "fragment", 0.1, (1,))),
    Entry("server", "server", 0.1, (8,), has_dry_run=True, pairing=_PAIRED),
    Entry("phases/all", "phases", 0.125, (4,), _form("all"), pairing=_PAIRED),
    Entry("phases/one", "phases", 0.125, (4,), _form("one"), runs=3, pairing=_PAIRED),
    Entry("large", "large", 0.05, (4,), has_dry_run=True, pairing=_PAIRED),
    Entry("grow/doubling", "grow", 0.125, arguments=_form("doubling"), pairing=_PAIRED),
    Entry("grow/steps", "grow", 0.125, arguments=_form("steps"), pairing=_PAIRED),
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
    Entry("limit", "limit", 0.25, (1, 4), runs=1, timed=False, has_limit=True),
    Entry("startup/time", "startup", runs=100),
    Entry("startup/memory", "startup", arguments=("--resident",), runs=10, timed=False),
    _size("sizes/fragment-small", "fragment", 0.1, threads=1, runs=3),
    _size("sizes/fragment-big", "fragment", 1, threads=1, runs=1),
    _size("sizes/server-small", "server", 0.1, threads=8, runs=3),
    _size("sizes/server-big", "server", 1, threads=8, runs=1),
    Entry("scaling/loop", "loop", 0.1, (1, 2, 4, 8, 32), runs=3, has_dry_run=True),
    Entry("scaling/handoff", "handoff", 0.05, (2, 4, 8, 32), _form("written"), runs=3, has_dry_run=True),
    Entry("scaling/server", "server", 0.025, (1, 2, 4, 8, 32), runs=3, has_dry_run=True),
    Entry("programs/sqlite", programs.sqlite, 0.05, pairing=_PAIRED),
    Entry("programs/python", programs.python, 0.05, pairing=_PAIRED),
    Entry("programs/php", programs.php, 0.05, pairing=_PAIRED),
    Entry("programs/lua", programs.lua, 0.05, pairing=_PAIRED),
    Entry("programs/xmllint", programs.xmllint, 0.1, pairing=_PAIRED),
    Entry("programs/g++", programs.compiler, 0.1, pairing=_PAIRED),
    Entry("programs/redis", programs.redis, 0.05, pairing=_PAIRED),
    Entry("programs/postgresql", programs.postgres, 0.05, pairing=_PAIRED, needs=postgresql.program("postgres")),
    *map(_cell, map_cells.PLACES.values()),
    *_CLIFFS,
)

_MAIN = ("loop", "handoff", "vectors", "fragment")
SUITES = {
    "main": _MAIN,
    "speed": (*_MAIN, "server", "phases/all", "large", "grow", "sharing"),
    "memory": ("burst", "forked", "zeroed", "crowd", "limit", "startup"),
    "small-map": tuple(name for name, place in map_cells.PLACES.items() if place.is_small),
    "everything": tuple(entry.name for entry in ENTRIES),
}
# What `list` says of the suites that are too long to spell out.
SUITE_SUMMARIES = {"small-map": "the map's cells of up to 64k", "everything": "all of the above"}


def _begins(name: str, pattern: str) -> bool:
    parts, wanted = fold(name).split("/"), fold(pattern).strip("/").split("/")
    return len(wanted) <= len(parts) and all(map(fnmatchcase, parts, wanted))


def select(names: Sequence[str]) -> list[Entry]:
    """The entries meant by each name: a suite, or the first parts of cases' names, where * stands for any part."""
    chosen: dict[Entry, list[int]] = {}
    for name in names:
        matches = [
            (entry, threads)
            for entry in ENTRIES
            for threads in entry.threads
            for pattern in SUITES.get(name, (name,))
            if _begins(f"{entry.name}/{threads}" if len(entry.threads) > 1 else entry.name, pattern)
        ]
        if not matches:
            raise unknown("workload", name, _nearest(name))
        for entry, threads in matches:
            chosen.setdefault(entry, []).append(threads)
    return [replace(entry, picked_threads=tuple(counts)) for entry, counts in chosen.items()]


def _nearest(name: str) -> list[str]:
    """The names that go one part further than the part of `name` that is right."""
    parts = name.split("/")
    for right in range(len(parts) - 1, 0, -1):
        if siblings := [entry.name for entry in ENTRIES if _begins(entry.name, "/".join(parts[:right]))]:
            return ["/".join(sibling.split("/")[: right + 1]) for sibling in siblings]
    return [*SUITES, *(entry.name.split("/")[0] for entry in ENTRIES)]
