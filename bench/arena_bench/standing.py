"""Who leads a case, and how the others stand against the leader."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import geometric_mean

from arena_bench import stats
from arena_bench.catalog import SUITES
from arena_bench.results import CaseResult, Kind, Results, Row

TIME = "wall_seconds"
PEAK = "peak_resident_bytes"

_SPEED_SUITE = {"workload": SUITES["speed"], "program": ("programs",)}


def ranked(rows: Iterable[Row], quantity: str) -> list[Row]:
    """The rows that were measured, lowest first."""
    return sorted((row for row in rows if row.values(quantity)), key=lambda row: stats.typical(row.values(quantity)))


def reference(results: Results, case: CaseResult, quantity: str) -> Row | None:
    """The row that ratios refer to: the case's baseline, or the best peer with default settings, or the best row."""
    rows = ranked(case.rows, quantity)
    baselines = [row for row in rows if row.name == case.baseline]
    peers = [row for row in rows if results.role_of(row) == "peer"]
    return next(iter(baselines or peers or rows), None)


def against(row: Row, other: Row, quantity: str) -> stats.Ratio:
    return stats.ratio(row.values(quantity), other.values(quantity))


def leaders(case: CaseResult, quantity: str) -> list[Row]:
    """The best row, then those that noise cannot tell from it."""
    rows = ranked(case.rows, quantity)
    return rows[:1] + [row for row in rows[1:] if not against(row, rows[0], quantity).significant]


@dataclass(frozen=True)
class Standing:
    """arena against the best peer on one case."""

    case: CaseResult
    peer: Row
    ratio: stats.Ratio


def standings(results: Results, kind: Kind, quantity: str) -> list[Standing]:
    """Of the speed suite or of the real programs."""
    found = []
    for case in results.cases:
        in_suite = not {case.series, case.series.split("/")[0]}.isdisjoint(_SPEED_SUITE[kind])
        ours = [row for row in case.rows if results.role_of(row) == "ours" and row.values(quantity)]
        peer = reference(results, case, quantity)
        if case.kind == kind and in_suite and ours and peer and results.role_of(peer) == "peer":
            found.append(Standing(case, peer, against(ours[0], peer, quantity)))
    return found


def mean_ratio(found: Iterable[Standing]) -> float:
    """The geometric mean in which each workload counts once, however many forms and thread counts it has."""
    by_workload = defaultdict(list)
    for standing in found:
        case = standing.case
        by_workload[case.series.split("/")[0] if case.kind == "workload" else case.name].append(standing.ratio.value)
    return geometric_mean(map(geometric_mean, by_workload.values()))
