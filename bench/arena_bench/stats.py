"""Estimates that shrug off a few disturbed runs, and that say when a difference is only noise."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

CONFIDENCE = 0.99
CERTAINTY = 0.9999  # the confidence for a question that is asked many times
_TRIM = 0.2  # of the runs, at each end
_PAIRED_TRIM = 0.1  # a disturbance seldom falls on only one of a pair
_NEGLIGIBLE = 1.01  # a ratio within this is a tie, however steady
_UNMISTAKABLE = 2  # when every run of one side is this many times every run of the other, no interval is needed
ROUGH = 1.15  # an interval that reaches past this factor says little


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float | None  # half the confidence interval; None from a single run


@dataclass(frozen=True)
class Ratio:
    value: float
    interval: tuple[float, float] | None  # None if either side has a single run
    significant: bool

    @property
    def spread(self) -> float:
        """The factor between the value and either end of its interval."""
        return self.interval[1] / self.value if self.interval else math.inf

    @property
    def high(self) -> float:
        return self.value * self.spread

    @property
    def reach(self) -> float:
        """The factor between 1 and the far end of its interval."""
        return max(self.value, 1 / self.value) * self.spread

    @property
    def rough(self) -> bool:
        return self.spread > ROUGH


def typical(values: Sequence[float]) -> float:
    return float(stats.trim_mean(values, _TRIM))


def scatter(values: Sequence[float]) -> float:
    """The width of the runs that the trimmed mean keeps, as a share of it."""
    low, high = np.quantile(values, [_TRIM, 1 - _TRIM])
    return float(high - low) / typical(values)


def estimate(values: Sequence[float], trim: float = _TRIM, confidence: float = CONFIDENCE) -> Estimate:
    if len(values) < 2:
        return Estimate(values[0], None)
    # scipy widens the interval by the share that it is given, so give it the share that is really cut: whole runs.
    cut = int(len(values) * trim) / len(values) + 1e-9
    low, high = stats.mstats.trimmed_mean_ci(np.array(values, float), (cut, cut), alpha=1 - confidence)
    return Estimate(float(stats.trim_mean(values, trim)), float(high - low) / 2)


def ratio(values: Sequence[float], reference: Sequence[float], confidence: float = CONFIDENCE) -> Ratio:
    """The quotient of two trimmed means of positive values, with the interval of Yuen's test on their logarithms."""
    value = typical(values) / typical(reference)
    unmistakable = min(values) > _UNMISTAKABLE * max(reference) or min(reference) > _UNMISTAKABLE * max(values)
    if min(len(values), len(reference)) < 2:
        return Ratio(value, None, unmistakable)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # runs that all agree, as peaks of memory may, give no variance
        test = stats.ttest_ind(np.log(values), np.log(reference), equal_var=False, trim=_TRIM)
        low, high = test.confidence_interval(confidence)
    return _with_interval(value, (high - low) / 2 if math.isfinite(high - low) else 0, unmistakable)


def paired_ratio(quotients: Sequence[float], confidence: float = CONFIDENCE) -> Ratio:
    """The trimmed geometric mean of the quotients of pairs, with the interval of their logarithms."""
    logarithm = estimate([math.log(quotient) for quotient in quotients], _PAIRED_TRIM, confidence)
    unmistakable = min(quotients) > _UNMISTAKABLE or max(quotients) < 1 / _UNMISTAKABLE
    if logarithm.margin is None:
        return Ratio(quotients[0], None, unmistakable)
    return _with_interval(math.exp(logarithm.value), logarithm.margin, unmistakable)


def _with_interval(value: float, logarithmic_margin: float, unmistakable: bool) -> Ratio:
    spread = math.exp(min(logarithmic_margin, 100))
    significant = unmistakable or max(value, 1 / value) > max(spread, _NEGLIGIBLE)
    return Ratio(value, (value / spread, value * spread), significant)
