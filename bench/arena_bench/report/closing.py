"""The closing lines of a run of the bench's own workloads. A ratio means little without the names of the peers."""

import re

from humanfriendly.text import concatenate, pluralize

from arena_bench.allocators import FASTEST_KNOWN
from arena_bench.results import Allocator, Kind, Results
from arena_bench.standing import PEAK, TIME, in_speed_suite, mean_ratio, standings, workload_of

_KINDS: dict[Kind, str] = {"workload": "workload", "program": "real program"}


def _release(peer: Allocator) -> str:
    """A library that the witness does not know has its file's name in place of a version."""
    return peer.version if " " in peer.version or peer.version == peer.name else f"{peer.name} ({peer.version})"


def _is_at_least(peer: Allocator, family: str, release: tuple[int, ...]) -> bool:
    if not release:
        return family in f"{peer.name} {peer.version}".lower()
    found = re.match(rf"{family} (\d{{1,9}}(\.\d{{1,9}})*)", peer.version)
    return bool(found and tuple(map(int, found[1].split("."))) >= release)


def faster_peers(results: Results) -> list[str]:
    """Names those that were not raced. A race of arena's own designs or settings needs none."""
    peers = [each for each in results.allocators if each.role == "peer"]
    missing = [
        f"{family} {'.'.join(map(str, release))}".strip()
        for family, release in FASTEST_KNOWN.items()
        if not any(_is_at_least(peer, family, release) for peer in peers)
    ]
    how = "build a shared library of each, and add it with --allocator NAME=PATH"
    return [f"Peers that are often faster were not raced: {concatenate(missing)}; {how}."] if peers and missing else []


def mean_standing(results: Results) -> list[str]:
    lines = []
    for kind, noun in _KINDS.items():
        found = standings(results, kind, TIME)
        if len(found) < 2:
            continue
        raced = {row.allocator for each in found for row in each.case.rows if row.values(TIME)}
        peers = concatenate(
            [_release(each) for each in results.allocators if each.role == "peer" and each.name in raced]
        )
        count = pluralize(len({workload_of(each.case) for each in found}), noun)
        rough = sum(each.ratio.rough for each in found)
        failed = [
            case.name
            for case in results.cases
            if in_speed_suite(case, kind) and any(row.failure and results.role_of(row) == "ours" for row in case.rows)
        ]
        caveats = [f"; {rough} of the {len(found)} ratios of time in it are rough"] * bool(rough)
        caveats += [f"; it leaves out {concatenate(failed)}, where arena failed"] * bool(failed)
        lines.append(
            f"Against {peers}, arena takes {mean_ratio(found):.2f} of the fastest one's time and "
            f"{mean_ratio(standings(results, kind, PEAK)):.2f} of the leanest one's peak memory, "
            f"in the geometric mean of {count}, each counted once{''.join(caveats)}."
        )
    return lines
