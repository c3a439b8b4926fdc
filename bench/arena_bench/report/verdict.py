"""The verdict on the user's command: what to use and what that gains, how the rest stand, and the line to run."""

import math
import shlex
from collections.abc import Iterator, Sequence

from humanfriendly.text import concatenate

from arena_bench.allocators import DEFAULT_SETTINGS, UNLOADABLE
from arena_bench.choice import Choice, candidates, choose, saves_memory
from arena_bench.results import CaseResult, Results, Row
from arena_bench.standing import IDLE, PEAK, TIME, against, ranked

_WHEN = {PEAK: "at the peak", IDLE: "when idle"}
_FAR = 2  # from this ratio on, percentages are hard to read


def verdict(results: Results, case: CaseResult) -> list[str]:
    """Up to three sentences, and none where there was nothing to choose from."""
    rows = candidates(case)
    if len(case.rows) < 2:
        return []
    if all(row.failure for row in case.rows):
        return ["No verdict: the command could not be measured under any allocator."]
    if not rows or (len(rows) == 1 and any(not (row.failure or row.deviates) for row in case.rows if row not in rows)):
        return ["No verdict: it takes two runs of each allocator to tell a difference from noise."]
    choice = choose(case)
    rest = "; ".join(_about_the_rest(case, choice))
    return [_advice(case, choice), *([f"Of the others, {rest}."] if rest else []), _line(results, case, choice)]


def _names(rows: Sequence[Row], singular: str, plural: str) -> str:
    return f"{concatenate([row.name for row in rows])} {singular if len(rows) == 1 else plural}"


def _percent(ratio: float) -> str:
    return f"{abs(ratio - 1):.0%}"


def _bound(reach: float) -> str:
    """Rounded up, so that it stays a bound."""
    return f"{max(1, math.ceil(100 * (reach - 1)))}%"


def _difference(row: Row, other: Row, quantity: str) -> str:
    """Such as "12% less time (9% to 15%)"."""
    found = against(row, other, quantity)
    noun = f"memory {_WHEN[quantity]}" if quantity != TIME else "processor time" if row.paired else "time"
    if not found.significant:
        is_bounded = found.reach < _FAR
        return f"the same {noun} within {_bound(found.reach)}" if is_bounded else f"an uncertain amount of {noun}"
    if found.value >= _FAR:
        return f"{'roughly ' * found.rough}{found.value:.1f} times the {noun}"
    text = f"{_percent(found.value)} {'less' if found.value < 1 else 'more'} {noun}"
    if quantity != TIME and not found.rough:
        return text
    low, high = found.interval or (0, math.inf)
    if low < 1 < high:  # a rout is significant even so
        return f"roughly {text}"
    ends = dict.fromkeys(map(_percent, (high, low) if found.value < 1 else (low, high)))
    return f"{text} ({' to '.join(ends)})" if len(ends) > 1 else text


def _memories(case: CaseResult, *rows: Row) -> list[str]:
    return [PEAK, IDLE] if case.idle_seconds and all(row.values(IDLE) for row in rows) else [PEAK]


def _differences(case: CaseResult, row: Row, other: Row) -> str:
    return str(concatenate([_difference(row, other, each) for each in (TIME, *_memories(case, row, other))]))


def _advice(case: CaseResult, choice: Choice) -> str:
    pick = choice.pick
    others = [*choice.faster, *choice.level, *choice.unplaced, *choice.slower]
    verb = "Keep" if pick is choice.incumbent else "Use"
    if not others:
        return f"{verb} {pick.name}: the command failed, or behaved differently, under every other allocator."
    if pick is choice.incumbent and not choice.faster:
        if choice.unplaced:
            return f"Keep {pick.name} for now: these runs are too noisy to show whether another allocator is faster."
        return f"Keep {pick.name}: no other allocator is shown to be faster."
    rival = others[0] if choice.incumbent is None or pick is choice.incumbent else choice.incumbent
    return f"{verb} {pick.name}: against {rival.name}, it takes {_differences(case, pick, rival)}."


def _about_the_rest(case: CaseResult, choice: Choice) -> Iterator[str]:
    pick = choice.pick

    def reach(rows: Sequence[Row]) -> float:
        return max(against(row, pick, TIME).reach for row in rows)

    has_gain_over_incumbent = choice.incumbent is not None and pick is not choice.incumbent
    if choice.faster and has_gain_over_incumbent:  # else the advice has said so
        yield f"{choice.faster[0].name} takes {_differences(case, choice.faster[0], pick)}"
    if choice.level:
        yield f"{_names(choice.level, 'is', 'are')} level with it in time, within {_bound(reach(choice.level))}"
    if choice.unplaced:
        remedy = "a longer --time-limit" if pick.paired or "load" in case.scripts else "--paired"
        bound = f" closer than {_bound(reach(choice.unplaced))}" if reach(choice.unplaced) < _FAR else ""
        yield f"{_names(choice.unplaced, 'is', 'are')} too noisy to place{bound} (try {remedy})"

    others = [row for row in candidates(case) if row is not pick]
    thrifty = [
        row
        for quantity in reversed(_memories(case, pick))
        for row in ranked(others, quantity)
        if row is not choice.incumbent and saves_memory(row, pick, quantity)
    ]
    if thrifty:
        yield f"{thrifty[0].name} is leaner, with {_differences(case, thrifty[0], pick)}"
    elif len(choice.slower) == len(others) > 0 and choice.incumbent not in (None, choice.slower[0]):
        yield f"the fastest, {choice.slower[0].name}, takes {_difference(choice.slower[0], pick, TIME)}"


def _line(results: Results, case: CaseResult, choice: Choice) -> str:
    allocator = next(each for each in results.allocators if each.name == choice.pick.allocator)
    settings = (results.inherited or {}) | allocator.settings
    settings = {name: value for name, value in settings.items() if DEFAULT_SETTINGS.get(name) != value}
    # The incumbent's row may be another build than the one that the program is linked to, unless it is glibc's.
    # A file without `shell_line` does not say what the program is linked to.
    is_plain = case.shell_line and choice.pick.name == case.incumbent and allocator.version.startswith("glibc")
    needs_copy = not is_plain and not UNLOADABLE.isdisjoint(allocator.library)
    settings |= {} if is_plain else {"LD_PRELOAD": "COPY" if needs_copy else allocator.library}
    words = [f"{shlex.quote(name)}={shlex.quote(value)}" for name, value in settings.items()]
    line = " ".join([*words, case.shell_line or shlex.join(case.command)])
    if needs_copy:
        return f"Copy {allocator.library} to a path without spaces, colons or dollar signs, and run: {line}"
    return f"Run: {line}"
