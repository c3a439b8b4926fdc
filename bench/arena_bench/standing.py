"""Who leads a case, and how the others stand against the leader."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import geometric_mean

from arena_bench import stats
from arena_bench.catalog import SUITES
from arena_bench.results import CaseResult, Kind, Results, Row

TIME = "time"
PEAK = "peak_bytes"

_SPEED_SUITE = {"workload": SUITES["speed"], "program": ("programs",)}


def ranked(rows: Iterable[Row], quantity: str) -> list[Row]:
    """The rows of one case that were measured, lowest first."""
    measured = [row for row in rows if row.values(quantity)]
    mentions = Counter(sample.partner for row in measured for sample in row.samples)
    anchor = max(measured, key=lambda row: mentions[row.name], default=None)

    def level(row: Row) -> float:
        if quantity == TIME and anchor and row.quotients(anchor.name):
            return stats.typical(row.quotients(anchor.name)) * stats.typical(anchor.values(TIME))
        return stats.typical(row.values(quantity))

    return sorted(measured, key=level)


def reference(results: Results, case: CaseResult, quantity: str, besides: Row | None = None) -> Row | None:
    """The row that ratios refer to: the case's baseline, or the best peer with default settings, or the best row."""
    rows = [row for row in ranked(case.rows, quantity) if row is not besides]  # which may be what ranks the others
    baselines = [row for row in rows if row.name == case.baseline]
    peers = [row for row in rows if results.role_of(row) == "peer"]
    return next(iter(baselines or peers or rows), None)


def against(row: Row, other: Row, quantity: str) -> stats.Ratio:
    """Of two rows of one case. Times are compared within pairs, or else through a partner that both ran with."""
    if quantity == TIME and row.paired and other.paired:
        inverses = [1 / quotient for quotient in other.quotients(row.name)]
        if quotients := max(row.quotients(other.name), inverses, key=len):
            return stats.paired_ratio(quotients)
        return stats.ratio(row.quotients(), other.quotients())
    return stats.ratio(row.values(quantity), other.values(quantity))


def leaders(case: CaseResult, quantity: str) -> list[Row]:
    """The best row, then those that noise cannot tell from it."""
    rows = ranked(case.rows, quantity)
    return rows[:1] + [row for row in rows[1:] if not against(row, rows[0], quantity).significant]


@dataclass(frozen=True)
class Standing:
    """arena against the best peer on one case."""

    case: CaseResult
    ours: Row
    peer: Row
    ratio: stats.Ratio


def standing_on(results: Results, case: CaseResult, quantity: str) -> Standing | None:
    """Without arena the first row stands in for it, and without a peer the best of the other rows does."""
    ours = next(iter([row for row in case.rows if results.role_of(row) == "ours"] or case.rows), None)
    peer = reference(results, case, quantity, besides=ours)
    return (
        Standing(case, ours, peer, against(ours, peer, quantity)) if ours and ours.values(quantity) and peer else None
    )


def standings(results: Results, kind: Kind, quantity: str) -> list[Standing]:
    """Of the speed suite or of the real programs."""
    found = []
    for case in results.cases:
        in_suite = not {case.series, case.series.split("/")[0]}.isdisjoint(_SPEED_SUITE[kind])
        each = standing_on(results, case, quantity) if case.kind == kind and in_suite else None
        if each and (results.role_of(each.ours), results.role_of(each.peer)) == ("ours", "peer"):
            found.append(each)
    return found


def mean_ratio(found: Iterable[Standing]) -> float:
    """The geometric mean in which each workload counts once, however many forms and thread counts it has."""
    by_workload = defaultdict(list)
    for standing in found:
        case = standing.case
        by_workload[case.series.split("/")[0] if case.kind == "workload" else case.name].append(standing.ratio.value)
    return geometric_mean(map(geometric_mean, by_workload.values()))
