"""Keeping a run to its time on a slow machine, by fewer repeats and never by less work in one."""

import math
import time
from dataclasses import dataclass

_FEWEST_RUNS = 3
_LEAST_SHARE = 1 / 5  # of the time left: the first cases of the default run are its longest


@dataclass(frozen=True)
class Deadline:
    at: float = math.inf  # on the monotonic clock

    def ends(self, runs: int) -> bool:
        """Whether a row with this many runs gets no more."""
        return runs >= _FEWEST_RUNS and time.monotonic() >= self.at

    def for_first_of(self, cases: int) -> "Deadline":
        now = time.monotonic()
        return Deadline(now + (self.at - now) * max(_LEAST_SHARE, 1 / cases))
