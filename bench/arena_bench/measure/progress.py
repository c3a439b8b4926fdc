"""What runs now, and how long the rest will take: as a bar on a terminal, and as a line now and then in a log."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

import humanfriendly
import rich.progress
from rich.console import Console
from rich.table import Column

from arena_bench import interruption
from arena_bench.measure.deadline import Deadline
from arena_bench.messages import printable, say

_LOG_SECONDS = 10  # between lines


def round_name(number: int) -> str:
    """Rounds count from 0, and those before it warm up."""
    return f"round {number + 1}" if number >= 0 else "warming up"


class Progress:
    def __init__(self, bar: rich.progress.Progress, steps: int, deadline: Deadline, *, fills_the_time: bool) -> None:
        """With `fills_the_time`, `steps` is the fewest, and more follow until the deadline."""
        self._bar = bar
        self._task = bar.add_task("", total=1, left="")
        self._steps = steps
        self._deadline = deadline
        self._fills_the_time = fills_the_time
        self._started = self._logged = time.monotonic()
        self._name = ""
        self._done = self._done_after_case = 0

    def begin_case(self, name: str, place: str, steps: int) -> None:
        self._name = name
        self._done = self._done_after_case
        self._done_after_case += steps
        if self._bar.disable:
            self._log(f"[{place}] {name}")

    def add_steps(self, steps: int) -> None:
        self._steps += steps
        self._done_after_case += steps

    def step(self, activity: str) -> None:
        """Call it before each run."""
        interruption.check()
        elapsed, left = time.monotonic() - self._started, self._seconds_left()
        share = 0 if left is None else elapsed / (elapsed + left)
        text = printable(activity if self._fills_the_time else f"{self._name}: {activity}")
        self._bar.update(self._task, completed=share, description=text, left=self._time_left(), refresh=True)
        if self._bar.disable and time.monotonic() - self._logged >= _LOG_SECONDS:
            self._log(activity)
        self._done = min(self._done + 1, self._done_after_case)

    def _seconds_left(self) -> float | None:
        if not self._done:
            return None
        by_steps = (time.monotonic() - self._started) / self._done * (self._steps - self._done)
        by_deadline = self._deadline.seconds_left
        if self._fills_the_time:
            return max(1, by_steps, by_deadline)
        return max(1, min(by_steps, by_deadline) if by_deadline > 0 else by_steps)

    def _time_left(self) -> str:
        left = self._seconds_left()
        if left is None:
            return ""
        span = humanfriendly.format_timespan(math.ceil(left) if left < 100 else 60 * round(left / 60))
        return f"{'up to' if self._fills_the_time else 'about'} {span} left"

    def _log(self, activity: str) -> None:
        self._logged = time.monotonic()
        say("; ".join(filter(None, [activity, self._time_left()])))


@contextmanager
def showing_progress(steps: int, deadline: Deadline, *, fills_the_time: bool) -> Iterator[Progress]:
    console = Console(stderr=True)
    # It redraws only between runs: a thread that drew all the time would take its share of a core from them.
    with rich.progress.Progress(
        rich.progress.BarColumn(bar_width=12),
        rich.progress.TextColumn("{task.fields[left]}"),
        rich.progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
        console=console,
        auto_refresh=False,
        expand=True,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        yield Progress(bar, steps, deadline, fills_the_time=fills_the_time)
