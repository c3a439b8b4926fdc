"""Who leads a case, and how the others stand against the leader."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import geometric_mean, median_low

from arena_bench import stats
from arena_bench.catalog import SUITES
from arena_bench.results import CaseResult, Kind, Results, Row

TIME = "time"
PEAK = "peak_bytes"
IDLE = "idle_proportional_bytes"

_NOISY = 4  # times the usual scatter; that of a few runs is often twice another's by chance
_HARMLESS_SCATTER = 0.05
_SPEED_SUITE = {"workload": SUITES["speed"], "program": ("programs",)}


def ranked(rows: Iterable[Row], quantity: str) -> list[Row]:
    """The rows of one case that were measured, lowest first."""
    measured = [row for row in rows if row.values(quantity)]
    mentions = Counter(sample.partner for row in measured for sample in row.samples)
    hub = max(measured, key=lambda row: (mentions[row.name], len(row.samples)), default=None)

    def level(row: Row) -> float:
        if quantity != TIME or hub is None:
            return stats.typical(row.values(quantity))
        own, hubs = _comparable_times(row, hub) if row is not hub else ([1.0], None)
        return stats.typical(own) / stats.typical(hubs or [1])

    return sorted(measured, key=level)


def reference(results: Results, case: CaseResult, quantity: str, besides: Row | None = None) -> Row | None:
    """The row that ratios refer to: the case's baseline, or the best peer with default settings, or the best row."""
    rows = [row for row in ranked(case.rows, quantity) if row is not besides]  # which may be what ranks the others
    baselines = [row for row in rows if row.name == case.baseline]
    peers = [row for row in rows if results.role_of(row) == "peer"]
    return next(iter(baselines or peers or rows), None)


def _quotients_by_round(row: Row, other: Row) -> list[float]:
    """One for each round of pairs that both ran in: with each other, or with the same partner."""
    own, others = (
        {(run.round, run.partner): run.time / run.partner_time for run in each.samples if run.partner_time}
        for each in (row, other)
    )
    return [
        quotient / others.get((number, partner), 1)
        for (number, partner), quotient in own.items()
        if number is not None and (partner == other.name or (number, partner) in others)
    ]


def _comparable_times(row: Row, other: Row) -> tuple[list[float], list[float] | None]:
    """Two samples on which the machine's drift fell alike; or quotients that are free of it, and None."""
    if not (row.paired and other.paired):
        shared = {sample.round for sample in row.samples} & {sample.round for sample in other.samples}
        own, others = ([run.time for run in each.samples if not shared or run.round in shared] for each in (row, other))
        return own, others
    inverses = [1 / quotient for quotient in other.quotients(row.name)]
    if quotients := _quotients_by_round(row, other) or max(row.quotients(other.name), inverses, key=len):
        return quotients, None
    return row.quotients(), other.quotients()


def against(row: Row, other: Row, quantity: str, confidence: float = stats.CONFIDENCE) -> stats.Ratio:
    """Of two rows of one case. Times are compared within rounds or pairs, or through a partner that both ran with."""
    own, others = _comparable_times(row, other) if quantity == TIME else (row.values(quantity), other.values(quantity))
    return stats.paired_ratio(own, confidence) if others is None else stats.ratio(own, others, confidence)


def is_noisy(row: Row, rows: Iterable[Row]) -> bool:
    """Whether its times scatter far more than the other rows' do."""
    others = [stats.scatter(other.values(TIME)) for other in rows if other is not row and len(other.values(TIME)) > 1]
    if not others or not row.values(TIME):
        return False
    return stats.scatter(row.values(TIME)) > max(_NOISY * median_low(others), _HARMLESS_SCATTER)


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


def workload_of(case: CaseResult) -> str:
    """The name that a workload's forms and thread counts share."""
    return case.series.split("/")[0] if case.kind == "workload" else case.name


def in_speed_suite(case: CaseResult, kind: Kind) -> bool:
    return case.kind == kind and not {case.series, case.series.split("/")[0]}.isdisjoint(_SPEED_SUITE[kind])


def standings(results: Results, kind: Kind, quantity: str) -> list[Standing]:
    """Of the speed suite or of the real programs."""
    found = []
    for case in results.cases:
        each = standing_on(results, case, quantity) if in_speed_suite(case, kind) else None
        if each and (results.role_of(each.ours), results.role_of(each.peer)) == ("ours", "peer"):
            found.append(each)
    return found


def mean_ratio(found: Iterable[Standing]) -> float:
    """The geometric mean in which each workload counts once, however many forms and thread counts it has."""
    by_workload = defaultdict(list)
    for standing in found:
        by_workload[workload_of(standing.case)].append(standing.ratio.value)
    return geometric_mean(map(geometric_mean, by_workload.values()))
