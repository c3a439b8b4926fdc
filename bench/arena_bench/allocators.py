"""The allocators that the bench knows by name. To add one, add a line to `known`."""

import csv
from collections.abc import Collection, Sequence
from ctypes.util import find_library
from dataclasses import dataclass
from pathlib import Path

from arena_bench.messages import BenchError, unknown
from arena_bench.names import fold
from arena_bench.results import Allocator, Role

# glibc is preloaded like the rest, so that it also serves programs that are linked to another allocator.
GLIBC = Allocator(name="glibc", role="peer", library="libc.so.6")

GROUPS: dict[str, tuple[Role, ...]] = {
    "default": ("ours", "peer"),
    "peers": ("peer",),
    "designs": ("ours", "design"),
    "tuned": ("tuned",),
    "all": ("ours", "design", "peer", "tuned"),
}

# The peers that lead most rows of docs/results.md, each with the first release known to; () for any.
FASTEST_KNOWN: dict[str, tuple[int, ...]] = {"gperftools": (2, 18), "mimalloc": (3,), "snmalloc": (), "rpmalloc": ()}

# arena's row spells these out, so that none is inherited.
DEFAULT_SETTINGS = {"ARENA_DESIGN": "tiered"}

# LD_PRELOAD splits at spaces and colons, expands $, and has no quoting.
UNLOADABLE = frozenset(" :$")

# Which allocator reads which variables. The first match counts.
_READERS = {"ARENA_": "arena", "MALLOC_CONF": "jemalloc", "MIMALLOC_": "mimalloc", "TCMALLOC_": "tcmalloc"}
_READERS |= {"GLIBC_TUNABLES": "glibc", "MALLOC_": "glibc"}


def known(libarena: Path) -> list[Allocator]:
    def entry(name: str, role: Role, library: str, **settings: str) -> Allocator:
        return Allocator(name=name, role=role, library=library, settings=settings)

    arena = str(libarena)
    return [
        entry("arena", "ours", arena, **DEFAULT_SETTINGS),
        entry("arenas", "design", arena, ARENA_DESIGN="arenas"),
        entry("arenas-no-cache", "design", arena, ARENA_DESIGN="arenas", ARENA_THREAD_CACHE="off"),
        entry("per-thread", "design", arena, ARENA_DESIGN="per-thread"),
        entry("one-lock", "design", arena, ARENA_DESIGN="one-lock"),
        GLIBC,
        entry("tcmalloc", "peer", "libtcmalloc_minimal.so.4"),
        entry("jemalloc", "peer", "libjemalloc.so.2"),
        entry("mimalloc", "peer", find_library("mimalloc") or "libmimalloc.so.2"),
        entry("glibc-huge-pages", "tuned", "libc.so.6", GLIBC_TUNABLES="glibc.malloc.hugetlb=1"),
        entry("jemalloc-huge-pages", "tuned", "libjemalloc.so.2", MALLOC_CONF="thp:always,metadata_thp:auto"),
        entry("jemalloc-background", "tuned", "libjemalloc.so.2", MALLOC_CONF="background_thread:true"),
    ]


def meant_by(name: str, present: Collection[str]) -> str:
    """The folded name. `tiered`, which is arena's design, means arena unless one of `present` is called so."""
    return "arena" if fold(name) == "tiered" and "tiered" not in map(fold, present) else fold(name)


def parse(text: str) -> Allocator:
    """Reads NAME=PATH. Either may hold an equals sign, so the split is at the first one that leaves a file."""
    splits = [(text[:at].strip(), Path(text[at + 1 :].strip()).expanduser()) for at, c in enumerate(text) if c == "="]
    if not splits or not splits[-1][0]:
        raise BenchError(f"--allocator takes NAME=PATH, not '{text}'")
    for name, path in splits:
        if name and path.is_file():
            return Allocator(name=name, role="peer", library=str(path.absolute()))
    raise BenchError(f"the library of {splits[-1][0]} does not exist: {splits[-1][1]}")


def select(
    names: Sequence[str], added: Sequence[str], settings: Sequence[tuple[str, str]], libarena: Path
) -> list[Allocator]:
    """The known allocators among `names`, and the `added` ones, which replace known ones of the same name."""
    catalog = known(libarena)
    extras: dict[str, Allocator] = {}
    for extra in map(parse, added):
        if extras.setdefault(fold(extra.name), extra) is not extra:
            raise BenchError(f"two allocators are named {extra.name}")

    chosen: dict[str, Allocator] = {}
    for name in (meant_by(name, extras) for name in names):
        matches = [entry for entry in catalog if entry.name == name or entry.role in GROUPS.get(name, ())]
        if not matches and name != "none" and name not in extras:
            raise unknown("allocator", name, [*(entry.name for entry in catalog), *GROUPS, "none"])
        chosen |= {entry.name: entry.model_copy(deep=True) for entry in matches}
    chosen |= extras
    if not chosen:
        raise BenchError("no allocator is chosen")

    for name, assignment in settings:
        variable, equals, value = assignment.partition("=")
        allocator = chosen.get(meant_by(name, chosen))
        if allocator is None:
            raise unknown("allocator", name, chosen)
        if not equals or not variable.strip():
            raise BenchError(f"--setting takes NAME VARIABLE=VALUE, not '{assignment}'")
        allocator.settings[variable.strip()] = value
    return list(chosen.values())


@dataclass(frozen=True)
class Sweep:
    """The values of one variable, each of which gets a row."""

    variable: str
    values: tuple[str, ...]

    @staticmethod
    def parse(text: str) -> "Sweep":
        variable, _, listed = text.partition("=")
        fields = next(csv.reader([" ".join(listed.splitlines())], skipinitialspace=True))
        values = tuple(dict.fromkeys(value.strip() for value in fields if value.strip()))
        if not variable.strip() or len(values) < 2:
            raise ValueError(f"it takes a variable and two or more values, as in ARENA_RESERVE=0,64M, not '{text}'")
        is_allocators = variable.strip().upper().startswith(tuple(_READERS))
        return Sweep(variable.strip().upper() if is_allocators else variable.strip(), values)

    @property
    def reader(self) -> str | None:
        return next((name for prefix, name in _READERS.items() if self.variable.startswith(prefix)), None)

    def apply(self, allocators: Sequence[Allocator]) -> list[Allocator]:
        """Multiplies the allocators that read the variable, or all of them if none is known to."""
        file = "libc.so" if self.reader == "glibc" else self.reader
        readers = [each for each in allocators if file and (file in Path(each.library).name or file == each.name)]
        return [row for each in allocators for row in (self._rows(each) if each in (readers or allocators) else [each])]

    def _rows(self, allocator: Allocator) -> list[Allocator]:
        # Only default settings make a peer, and only one row can be ours.
        role = "design" if allocator.role in ("ours", "design") else "tuned"
        return [
            allocator.model_copy(
                update={
                    "name": f"{allocator.name} {self.variable}={value}",
                    "role": role,
                    "settings": allocator.settings | {self.variable: value},
                }
            )
            for value in self.values
        ]
