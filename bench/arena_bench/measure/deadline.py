"""Keeping a run to its time on a slow machine, by fewer repeats and never by less work in one."""

import math
import time
from dataclasses import dataclass, replace

_LEAST_SHARE = 1 / 5  # of the time left: the first cases of the default run are its longest


@dataclass(frozen=True)
class TimeLimit:
    seconds: float = math.inf
    fewest_runs: int = 3  # which a row gets however long they take

    def start(self) -> "Deadline":
        return Deadline(time.monotonic() + self.seconds, self.fewest_runs)


@dataclass(frozen=True)
class Deadline:
    at: float  # on the monotonic clock
    fewest_runs: int

    @property
    def seconds_left(self) -> float:
        return self.at - time.monotonic()

    def ends(self, runs: int, seconds_needed: float = 0) -> bool:
        """Whether a row with this many runs gets no more."""
        return runs >= self.fewest_runs and self.seconds_left <= seconds_needed

    def for_first_of(self, cases: int) -> "Deadline":
        return replace(self, at=time.monotonic() + self.seconds_left * max(_LEAST_SHARE, 1 / cases))
