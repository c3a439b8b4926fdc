"""Ratios and counts as bars. A function that yields figures yields as many as the results have matter for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from arena_bench import stats
from arena_bench.report.canvas import colours, label, panels
from arena_bench.report.table import ratio
from arena_bench.results import CaseResult, Results
from arena_bench.standing import PEAK, TIME, against, reference

_LONGEST_BAR = 3  # a longer one is cut short and hatched, so that it does not flatten the close contests
_WORDS = {TIME: ("Time", "the fastest peer"), PEAK: ("Peak memory", "the leanest peer")}


def _alike(cases: Iterable[CaseResult]) -> list[list[CaseResult]]:
    """Cases with the same rows share a figure."""
    groups = defaultdict(list)
    for case in cases:
        groups[tuple(row.name for row in case.rows)].append(case)
    return list(groups.values())


def _bar_panels(cases: Sequence[CaseResult], results: Results) -> tuple[Figure, list[Axes]]:
    rows = max(len(case.rows) for case in cases)
    long_names = any(len(row.name) > 20 for case in cases for row in case.rows)
    figure, grid = panels([case.name for case in cases], 0.7 + 0.2 * rows, 2 if long_names else 4)
    for case, axes in zip(cases, grid, strict=True):
        axes.set_yticks(range(len(case.rows)), [label(row.name) for row in case.rows])
        axes.set_ylim(len(case.rows) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        for tick, row in zip(axes.get_yticklabels(), case.rows, strict=True):
            tick.set_fontweight("bold" if results.role_of(row) == "ours" else "normal")
    return figure, grid


def _annotate(axes: Axes, text: str, x: float, y: int, colour: str = "black") -> None:
    axes.annotate(text, (x, y), (3, 0), textcoords="offset points", va="center", fontsize=8, color=colour)


def _ratio_bar(axes: Axes, at: int, found: stats.Ratio, colour: str) -> float:
    """Returns where the bar and its whisker end."""
    if found.value > _LONGEST_BAR:
        axes.barh(at, _LONGEST_BAR, color=colour, hatch="//", edgecolor="white", linewidth=0)
        return _LONGEST_BAR
    axes.barh(at, found.value, color=colour)
    if not found.interval:
        return found.value
    low, high = found.interval[0], min(found.interval[1], _LONGEST_BAR)
    axes.plot([low, high], [at, at], color="black", linewidth=0.9, marker="|", markersize=4)
    return high


def _ratios(results: Results, cases: Sequence[CaseResult], quantity: str) -> Figure:
    figure, grid = _bar_panels(cases, results)
    palette = colours(results)
    measure, best_peer = _WORDS[quantity]
    baselines = {case.baseline or best_peer for case in cases}
    for case, axes in zip(cases, grid, strict=True):
        best = reference(results, case, quantity)
        for at, row in enumerate(case.rows):
            if best is None or not row.values(quantity):
                _annotate(axes, label((row.failure or "not run").partition(":")[0]), 0, at, "firebrick")
                continue
            found = stats.Ratio(1, (1, 1), significant=True) if row is best else against(row, best, quantity)
            end = _ratio_bar(axes, at, found, palette[row.name])
            lost = results.role_of(row) == "ours" and found.significant and found.value > 1
            _annotate(axes, ratio(found).text, end, at, "firebrick" if lost else "black")
        axes.axvline(1, color="black", linewidth=0.6, linestyle=":")
        axes.set_xlim(0, _LONGEST_BAR + 0.7)
        axes.set_xticks(range(_LONGEST_BAR + 1))
        if len(baselines) > 1:
            axes.set_xlabel(label(case.baseline or best_peer))
    caption = f"{measure} over that of {baselines.pop() if len(baselines) == 1 else 'the row named under each panel'}"
    figure.suptitle(f"{caption}\nShorter is better. Whiskers are {stats.CONFIDENCE:.0%} intervals.", fontsize=10)
    return figure


def _timed(results: Results) -> list[list[CaseResult]]:
    return _alike(
        case for case in results.cases if case.timed and not case.unit and any(row.values(TIME) for row in case.rows)
    )


def time_ratios(results: Results) -> Iterator[Figure]:
    for cases in _timed(results):
        yield _ratios(results, cases, TIME)


def time_ratios_in_one(results: Results) -> Figure | None:
    cases = [case for group in _timed(results) for case in group]
    return _ratios(results, cases, TIME) if cases else None


def memory_ratios(results: Results) -> Iterator[Figure]:
    for cases in _timed(results):
        yield _ratios(results, cases, PEAK)


def futex_calls(results: Results, counter: str) -> Iterator[Figure]:
    for cases in _alike(case for case in results.cases if any(counter in row.syscalls for row in case.rows)):
        yield _futex_bars(results, cases, counter)


def _futex_bars(results: Results, cases: Sequence[CaseResult], counter: str) -> Figure:
    figure, grid = _bar_panels(cases, results)
    palette = colours(results)
    most = max(row.syscalls[counter].futex for case in cases for row in case.rows if counter in row.syscalls)
    for case, axes in zip(cases, grid, strict=True):
        for at, row in enumerate(case.rows):
            calls = row.syscalls[counter].futex if counter in row.syscalls else 0
            axes.barh(at, calls, color=palette[row.name])
            _annotate(axes, f"{calls:,}" if counter in row.syscalls else "not counted", calls, at)
        if counter in case.own_futex_calls:
            axes.axvline(case.own_futex_calls[counter], color="black", linewidth=0.6, linestyle=":")
        axes.set_xscale("symlog", linthresh=1)
        axes.set_xlim(0, 100.0 * (most + 1))
        axes.set_xticks([100.0**power for power in range(len(str(most)) // 2 + 1)])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.suptitle(f"Futex calls counted by {counter}. A dotted line is the workload by itself.", fontsize=10)
    return figure
