"""Which allocator the user's command should run with. It needs only the stored samples."""

from collections.abc import Sequence
from dataclasses import dataclass

from arena_bench import stats
from arena_bench.results import CaseResult, Row
from arena_bench.standing import PEAK, TIME, against, is_noisy, ranked

NEAR = 1.05  # a row is near another only if its whole interval says so, which a noisy row's cannot
_SAVING = 0.9  # of the memory, at most, to be worth another allocator
_SAVING_BYTES = 1 << 20  # below this, it is only the size of the library


@dataclass(frozen=True)
class Choice:
    pick: Row
    incumbent: Row | None  # what the command runs with if nothing is preloaded
    # The other rows, each fastest first, by their time against the pick's:
    faster: list[Row]  # but larger
    level: list[Row]
    unplaced: list[Row]  # their intervals are too wide to say
    slower: list[Row]


def is_ahead(row: Row, other: Row, quantity: str = TIME, confidence: float = stats.CONFIDENCE) -> bool:
    found = against(row, other, quantity, confidence)
    return found.significant and found.value < 1


def saves_memory(row: Row, other: Row, quantity: str = PEAK) -> bool:
    if not (row.values(quantity) and other.values(quantity)):
        return False
    own, others = (stats.typical(each.values(quantity)) for each in (row, other))
    return own <= min(_SAVING * others, others - _SAVING_BYTES) and is_ahead(row, other, quantity)


def candidates(case: CaseResult) -> list[Row]:
    """The rows that did the command's work often enough for an interval, fastest first."""
    return [row for row in ranked(case.rows, TIME) if len(row.samples) > 1 and not row.deviates]


def choose(case: CaseResult) -> Choice:
    """The fastest, or a leaner one near it. Only a proven gain displaces the incumbent. There must be a candidate."""
    rows = candidates(case)
    incumbent = next((row for row in rows if row.name == case.incumbent), None)
    challengers = [row for row in rows if row is not incumbent and (not incumbent or is_ahead(row, incumbent))]
    leader = incumbent if incumbent and not challengers else _steadily_fastest(challengers, rows)

    near = [row for row in rows if row is not leader and against(row, leader, TIME).high <= NEAR]
    lean = [row for row in ranked(near, PEAK) if saves_memory(row, leader)]
    gains = (row for row in lean if not incumbent or row in (incumbent, *challengers) or saves_memory(row, incumbent))
    choice = Choice(next(gains, leader), incumbent, [], [], [], [])
    for row in (row for row in rows if row is not choice.pick):
        found = against(row, choice.pick, TIME)
        if found.significant:
            (choice.faster if found.value < 1 else choice.slower).append(row)
        else:
            (choice.level if found.reach <= NEAR else choice.unplaced).append(row)
    return choice


def _steadily_fastest(rows: Sequence[Row], field: Sequence[Row]) -> Row:
    """A noisy row often has the lowest mean by luck, so it leads only if it is certainly ahead of the steady ones."""

    def is_steady(row: Row) -> bool:
        is_rough = all(against(row, other, TIME).rough for other in field if other is not row)
        return not (is_rough or is_noisy(row, field))

    steady = next(filter(is_steady, rows), rows[0])
    return next((row for row in rows[: rows.index(steady)] if is_ahead(row, steady, TIME, stats.CERTAINTY)), steady)
