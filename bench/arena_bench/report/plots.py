"""The plots. Each function gives None when the results hold nothing for it."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from arena_bench import stats
from arena_bench.report.canvas import add_legend, colours, label, panels
from arena_bench.report.table import ratio
from arena_bench.report.tables import millions_of_calls_per_second, scaling_series
from arena_bench.results import CaseResult, Results, Row
from arena_bench.standing import PEAK, TIME, against, reference

_LONGEST_BAR = 3  # a longer one is cut short and hatched, so that it does not flatten the close contests
_MIB = 1 << 20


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


def _ratios(results: Results, quantity: str, caption: str) -> Figure | None:
    references = [(case, reference(results, case, quantity)) for case in results.cases if case.timed]
    measured = [(case, best) for case, best in references if best]
    if not measured:
        return None
    figure, grid = _bar_panels([case for case, _ in measured], results)
    palette = colours(results)
    for (case, best), axes in zip(measured, grid, strict=True):
        for at, row in enumerate(case.rows):
            if not row.values(quantity):
                _annotate(axes, label((row.failure or "not run").partition(":")[0]), 0, at, "firebrick")
                continue
            found = stats.Ratio(1, None, significant=True) if row is best else against(row, best, quantity)
            end = _ratio_bar(axes, at, found, palette[row.allocator])
            lost = results.role_of(row) == "ours" and found.significant and found.value > 1
            _annotate(axes, ratio(found).text, end, at, "firebrick" if lost else "black")
        axes.axvline(1, color="black", linewidth=0.6, linestyle=":")
        axes.set_xlim(0, _LONGEST_BAR + 0.7)
        axes.set_xticks(range(_LONGEST_BAR + 1))
    figure.supxlabel(f"{caption} Shorter is better; whiskers are {stats.CONFIDENCE:.0%} intervals.", fontsize=9)
    return figure


def time_ratios(results: Results) -> Figure | None:
    return _ratios(results, TIME, "Time over that of the fastest peer or the baseline.")


def memory_ratios(results: Results) -> Figure | None:
    return _ratios(results, PEAK, "Peak resident memory over that of the leanest peer or the baseline.")


def futex_calls(results: Results, counter: str) -> Figure | None:
    cases = [case for case in results.cases if any(counter in row.syscalls for row in case.rows)]
    if not cases:
        return None
    figure, grid = _bar_panels(cases, results)
    palette = colours(results)
    most = max(row.syscalls[counter].futex for case in cases for row in case.rows if counter in row.syscalls)
    for case, axes in zip(cases, grid, strict=True):
        for at, row in enumerate(case.rows):
            calls = row.syscalls[counter].futex if counter in row.syscalls else 0
            axes.barh(at, calls, color=palette[row.allocator])
            _annotate(axes, f"{calls:,}" if counter in row.syscalls else "not counted", calls, at)
        if counter in case.own_futex_calls:
            axes.axvline(case.own_futex_calls[counter], color="black", linewidth=0.6, linestyle=":")
        axes.set_xscale("symlog", linthresh=1)
        axes.set_xlim(0, 100 * (most + 1))
        axes.set_xticks([100**power for power in range(len(str(most)) // 2 + 1)])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.supxlabel(f"Futex calls counted by {counter}. The dotted line is the workload by itself.", fontsize=9)
    return figure


def _line(axes: Axes, points: Sequence[tuple[float, float]], name: str, colour: str, style: str) -> None:
    x, y = [point[0] for point in points], [point[1] for point in points]
    axes.plot(x, y, style, color=colour, label=label(name), gid="series", markersize=4, linewidth=1.4)


def scaling(results: Results) -> Figure | None:
    series = scaling_series(results)
    if not series:
        return None
    figure, grid = panels(list(series), 3)
    palette = colours(results)
    styles: dict[str, str] = {}  # rows that share an allocator, as the kinds of lock do, share its colour
    spare = itertools.cycle(marker + dashes for dashes in ("--", ":") for marker in "s^vDxP*")
    for cases, axes in zip(series.values(), grid, strict=True):
        lines: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
        for threads, case in cases.items():
            for row in case.rows:
                if rate := millions_of_calls_per_second(row):
                    lines[row.name, row.allocator].append((threads, rate))
        for (name, allocator), points in lines.items():
            shown = name if name == allocator else f"{name} (form)"
            styles[shown] = styles.get(shown) or ("o-" if name == allocator else next(spare))
            _line(axes, points, shown, palette[allocator], styles[shown])
        axes.set(xscale="log", yscale="log", xlabel="threads", ylabel="million calls a second")
        axes.set_xticks(list(cases), [str(threads) for threads in cases])
        axes.set_xticks([], minor=True)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        if max(cases) > results.machine.cores:
            axes.axvspan(max(min(cases), results.machine.cores), max(cases), color="black", alpha=0.06, linewidth=0)
    add_legend(figure)
    figure.supxlabel(
        f"Higher is better. In the shade, threads outnumber the {results.machine.cores} cores.", fontsize=9
    )
    return figure


def _memory_points(row: Row) -> list[tuple[float, int, int]]:
    return row.timeline.memory if row.timeline else []


def memory_over_time(results: Results) -> Figure | None:
    cases = [case for case in results.cases if any(len(_memory_points(row)) > 5 for row in case.rows)]
    if not cases:
        return None
    figure, grid = panels([case.name for case in cases], 2.8)
    palette = colours(results)
    for case, axes in zip(cases, grid, strict=True):
        shared = case.kind == "command" or case.series == "forked"  # the sum of RSS would count shared pages again
        for row in reversed(case.rows):
            points = [(time, (pss if shared else rss) / _MIB) for time, rss, pss in _memory_points(row)]
            _line(axes, points, row.name, palette[row.allocator], "-")
        live = next((row.timeline.live for row in case.rows if row.timeline and row.timeline.live), [])
        if live:
            _line(axes, [(time, size / _MIB) for time, size in sorted(live)], "live bytes", "black", ":")
        axes.set(xlabel="seconds", ylabel=f"{'PSS' if shared else 'RSS'}, MiB", ylim=(0, None))
    add_legend(figure)
    figure.supxlabel("Lower is better. Live bytes are those of the first allocator's run.", fontsize=9)
    return figure


def latency(results: Results) -> Figure | None:
    cases = [case for case in results.cases if any(row.latency for row in case.rows)]
    if not cases:
        return None
    figure, grid = panels([case.name for case in cases], 2.8)
    palette = colours(results)
    for case, axes in zip(cases, grid, strict=True):
        for row in case.rows:
            if row.latency:
                times = row.latency.nanoseconds
                _line(
                    axes, list(enumerate(time / 1e9 for time in times.values())), row.name, palette[row.allocator], "o-"
                )
                axes.set_xticks(range(len(times)), [label(name) for name in times])
        axes.set(yscale="log", xlabel="percentile")
        axes.yaxis.set_major_formatter(EngFormatter(unit="s"))
        axes.yaxis.set_minor_formatter("")
    add_legend(figure)
    figure.supxlabel("The time of one call. Lower is better.", fontsize=9)
    return figure
