"""Spending the runs where they decide: rows that are clearly behind drop out, and the close ones go on.

Each look at the samples is a chance to be fooled by noise. So the looks are few, and each asks for far more confidence
than the report's intervals do. Together they add little to its error, which tests/bench/test_contest.py counts.
"""

from itertools import combinations

from arena_bench import stats
from arena_bench.results import CaseResult, Row
from arena_bench.standing import TIME, against, is_noisy

MOST_ROUNDS = 200
ENOUGH_ROUNDS = 6  # for an interval that says something, as that of the gain over the incumbent must

_LOOKS = (3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64, 85, 113, 150)  # after so many rounds
_SETTLED = 1.02  # rows that are surely within this of each other need no more runs


class Contest:
    def __init__(self, case: CaseResult, anchor: Row | None) -> None:
        """`anchor` is the row that starts out in every pair, or None for runs in turn."""
        self._case = case
        self._anchor = anchor
        self._may_start_anew = anchor is not None
        self._sound = self._sound_rows()
        self.rounds = 0  # that count; the caller adds each one that it runs

    def entrants(self) -> list[Row]:
        """Those of the next round, with the anchor first. There are none once the contest is decided."""
        has_lost_a_row = self._sound_rows() != self._sound
        if has_lost_a_row:  # the others may have been dropped for being behind it
            self._sound = self._sound_rows()
            for row in self._case.rows:
                row.dropped = False
        if self.rounds == _LOOKS[0] and self._may_start_anew:
            self._replace_noisy_anchor()
        is_time_to_look = self.rounds in _LOOKS or (has_lost_a_row and self.rounds > _LOOKS[0])
        if (is_time_to_look and self._look()) or len(self._live()) < 2 or self.rounds >= MOST_ROUNDS:
            return []
        if self._anchor and (self._anchor.failure or self._anchor.dropped):
            self._anchor = self._steadiest()
        return sorted(self._live(), key=lambda row: row is not self._anchor)

    def _steadiest(self) -> Row:
        return min(self._live(), key=lambda row: stats.scatter(row.values(TIME) or [1]))

    def _replace_noisy_anchor(self) -> None:
        """The anchor's noise is in every comparison, and would hide the differences between all the others."""
        self._may_start_anew = False
        if self._anchor and len(self._live()) > 2 and is_noisy(self._anchor, self._live()):
            self._anchor = self._steadiest()
            self.rounds = 0
            for row in self._live():
                row.samples.clear()

    def _sound_rows(self) -> set[str]:
        return {row.name for row in self._case.rows if not (row.failure or row.deviates)}

    def _live(self) -> list[Row]:
        return [row for row in self._case.rows if not (row.failure or row.dropped)]

    def _look(self) -> bool:
        """Drops rows, and tells whether the rest are level."""
        for row in self._live():
            row.dropped = row.deviates
        measured = [row for row in self._live() if len(row.samples) > 1]
        duels = [(row, other, against(row, other, TIME, stats.CERTAINTY)) for row, other in combinations(measured, 2)]
        for row, other, found in duels:
            loser = row if found.value > 1 else other
            if found.significant and (loser.name != self._case.incumbent or self.rounds >= ENOUGH_ROUNDS):
                loser.dropped = True
        open_ones = (found for row, other, found in duels if not (row.dropped or other.dropped))
        return self.rounds >= ENOUGH_ROUNDS and all(found.reach <= _SETTLED for found in open_ones)
