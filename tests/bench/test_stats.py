import numpy as np
import pytest

from arena_bench import stats


def noisy_runs(random, seconds):
    """Twenty runs with 4% of noise, one in twenty of them badly disturbed."""
    return list(seconds * random.lognormal(0, 0.04, 20) * np.where(random.random(20) < 0.05, 1.8, 1))


def share_found_different(slowdown):
    random = np.random.default_rng(1)
    return np.mean([stats.ratio(noisy_runs(random, slowdown), noisy_runs(random, 1)).significant for _ in range(200)])


def test_equal_sides_are_seldom_found_different():
    assert share_found_different(1) <= 0.03


def test_a_tenth_more_time_is_nearly_always_found():
    assert share_found_different(1.1) >= 0.95


def test_one_disturbed_run_does_not_move_the_estimate():
    assert stats.estimate([1, 1, 1, 1, 50]).value == 1


def test_the_margin_is_that_of_students_t_when_nothing_is_trimmed():
    assert stats.estimate([1, 2, 3]).margin == pytest.approx(9.925 / 3**0.5, rel=1e-3)


def test_single_runs_decide_only_a_rout():
    assert not stats.ratio([1.5], [1]).significant
    assert stats.ratio([5], [1]).significant


def test_runs_without_variance_tie_unless_they_differ_enough_to_matter():
    assert not stats.ratio([1000] * 5, [1000] * 5).significant
    assert not stats.ratio([1001] * 5, [1000] * 5).significant
    assert stats.ratio([1100] * 5, [1000] * 5).significant
