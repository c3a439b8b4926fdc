"""Which cells the map has. workloads/map.cpp runs one."""

from dataclasses import dataclass

from arena_bench.cases import GIB

PATTERNS = ("pair", "batch", "queue", "random", "zeroed", "aligned", "grown", "remote")
SIZES = {
    "16": 16,
    "128": 128,
    "1k": 1 << 10,
    "8k": 8 << 10,
    "64k": 64 << 10,
    "512k": 512 << 10,
    "4m": 4 << 20,
    "32m": 32 << 20,
}
WORKING_SETS = (1, 10, 100)

_HOLDING_ONE_BLOCK = ("pair", "zeroed")


@dataclass(frozen=True)
class Place:
    """A cell, whatever its number of threads."""

    pattern: str
    size: str
    working_set: int  # as a multiple of the usual number of blocks

    @property
    def name(self) -> str:
        return f"map/{self.pattern}/{self.size}" + f"-x{self.working_set}" * (self.working_set > 1)

    @property
    def arguments(self) -> tuple[str, ...]:
        more = ("--working-set", str(self.working_set)) if self.working_set > 1 else ()
        return ("--form", self.pattern, "--bytes", self.size, *more)

    @property
    def is_small(self) -> bool:
        return SIZES[self.size] <= SIZES["64k"]

    @property
    def held_bytes(self) -> int:
        """As the workload counts them."""
        block = SIZES[self.size]
        if self.pattern in _HOLDING_ONE_BLOCK:
            return block
        most = 16 if self.pattern == "grown" else 1000
        return min(max((32 << 20) // block, 2), most) * self.working_set * block


def _is_run(place: Place) -> bool:
    can_hold_more = place.is_small and place.pattern not in _HOLDING_ONE_BLOCK
    return place.working_set == 1 or (can_hold_more and place.held_bytes <= GIB)


_ALL = (Place(pattern, size, working_set) for pattern in PATTERNS for working_set in WORKING_SETS for size in SIZES)
PLACES = {place.name: place for place in _ALL if _is_run(place)}
