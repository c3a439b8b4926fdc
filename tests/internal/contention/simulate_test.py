"""The simulation on lanes whose outcome can be worked out by hand."""

import unittest

from simulate import Action, Event, lanes_in_company, rotated, simulate, stretched


def holds(lock, *, work, hold, action=Action.LOCKED):
    return [Event(work, action, lock), Event(hold, Action.UNLOCKED, lock)]


class Simulation(unittest.TestCase):
    def test_one_lock_serves_one_lane_at_a_time(self):
        outcome = simulate([holds("a", work=5, hold=10)] * 3, transfer=0)
        assert (outcome.ends, outcome.waits, outcome.held) == ([15, 25, 35], [0, 10, 20], {"a": 30})

    def test_lanes_with_locks_of_their_own_do_not_wait(self):
        assert simulate([holds(lock, work=5, hold=10) for lock in "ab"], transfer=7).ends == [15, 15]

    def test_only_a_change_of_holder_costs_a_transfer(self):
        lanes = [holds("a", work=0, hold=10) * 2, holds("a", work=50, hold=10)]
        assert simulate(lanes, transfer=7).held == {"a": 37}

    def test_waiting_for_an_inner_lock_lengthens_the_outer_hold(self):
        outer = [Event(1, Action.LOCKED, "a"), *holds("b", work=0, hold=10), Event(0, Action.UNLOCKED, "a")]
        assert simulate([holds("b", work=0, hold=100), outer], transfer=0).held == {"a": 109, "b": 110}

    def test_a_tried_lock_counts_and_makes_nobody_wait(self):
        outcome = simulate([holds("a", work=0, hold=10, action=Action.TRIED)] * 2, transfer=0)
        assert (outcome.ends, outcome.held) == ([10, 10], {"a": 20})

    def test_a_lane_leaves_a_busy_shared_heap_for_that_of_its_own_core_and_stays_there(self):
        early, late = holds("shared heap 7", work=0, hold=10), holds("shared heap 7", work=50, hold=1)
        outcome = simulate([early, early + late, late], transfer=0)
        assert (outcome.held, outcome.waits) == ({"shared heap 0": 11, "shared heap 1": 11}, [0, 0, 0])

    def test_the_last_worker_ends_its_hold_and_begins_no_other(self):
        take, leave = holds("a", work=1, hold=2)
        events = [(1, take), (2, take), (1, leave), (2, leave), (2, take), (2, leave), (3, take), (3, leave)]
        assert lanes_in_company(events, aside={3}) == {1: [take, leave], 2: [take, leave]}

    def test_a_copy_starts_where_no_lock_is_held(self):
        first, second = holds("a", work=1, hold=2), holds("b", work=3, hold=4)
        assert rotated(first + second, 0.25) == second + first

    def test_sleep_lengthens_a_lane_and_none_of_its_holds(self):
        assert stretched(holds("a", work=1, hold=2) * 2, 26) == holds("a", work=11, hold=2) * 2


if __name__ == "__main__":
    unittest.main()
