"""Scaling, memory over time and latency as lines. Each function yields a figure if the results have matter for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from arena_bench.report.canvas import add_legend, colours, label, panels
from arena_bench.report.tables import millions_of_calls_per_second, scaling_series
from arena_bench.results import Results, Row

_MIB = 1 << 20


def _line(axes: Axes, points: Sequence[tuple[float, float]], name: str, colour: str, style: str) -> None:
    x, y = [point[0] for point in points], [point[1] for point in points]
    axes.plot(x, y, style, color=colour, label=label(name), gid="series", markersize=4, linewidth=1.4)


def scaling(results: Results) -> Iterator[Figure]:
    series = scaling_series(results)
    if not series:
        return
    figure, grid = panels(list(series), 3)
    palette = colours(results)
    for cases, axes in zip(series.values(), grid, strict=True):
        lines: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for threads, case in cases.items():
            for row in case.rows:
                if rate := millions_of_calls_per_second(row):
                    lines[row.name].append((threads, rate))
        for name, points in lines.items():
            _line(axes, points, name, palette[name], "o-")
        axes.set(xscale="log", xlabel="threads", ylabel="million calls a second")
        rates = [rate for points in lines.values() for _, rate in points]
        axes.set(**({"yscale": "log"} if max(rates) > 30 * min(rates) else {"ylim": (0, None)}))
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
    yield figure


def _memory_points(row: Row) -> list[tuple[float, int, int]]:
    return row.timeline.memory if row.timeline else []


def memory_over_time(results: Results) -> Iterator[Figure]:
    cases = [case for case in results.cases if any(len(_memory_points(row)) > 5 for row in case.rows)]
    if not cases:
        return
    figure, grid = panels([case.name for case in cases], 2.8)
    palette = colours(results)
    for case, axes in zip(cases, grid, strict=True):
        shared = case.kind == "command" or case.series == "forked"  # the sum of RSS would count shared pages again
        for row in reversed(case.rows):
            points = [(time, (pss if shared else rss) / _MIB) for time, rss, pss in _memory_points(row)]
            _line(axes, points, row.name, palette[row.name], "-")
        live = next((row.timeline.live for row in case.rows if row.timeline and row.timeline.live), [])
        if live:
            _line(axes, [(time, size / _MIB) for time, size in sorted(live)], "live bytes", "black", ":")
        axes.set(xlabel="seconds", ylabel=f"{'PSS' if shared else 'RSS'}, MiB", ylim=(0, None))
    add_legend(figure)
    figure.supxlabel("Lower is better. Live bytes are those of the first allocator's run.", fontsize=9)
    yield figure


def latency(results: Results) -> Iterator[Figure]:
    cases = [case for case in results.cases if any(row.latency for row in case.rows)]
    if not cases:
        return
    figure, grid = panels([case.name for case in cases], 2.8)
    palette = colours(results)
    for case, axes in zip(cases, grid, strict=True):
        for row in case.rows:
            if row.latency:
                times = row.latency.nanoseconds
                _line(axes, list(enumerate(time / 1e9 for time in times.values())), row.name, palette[row.name], "o-")
                axes.set_xticks(range(len(times)), [label(name) for name in times])
        axes.set(yscale="log", xlabel="percentile")
        axes.yaxis.set_major_formatter(EngFormatter(unit="s"))
        axes.yaxis.set_minor_formatter("")
    add_legend(figure)
    figure.supxlabel("The time of one call. Lower is better.", fontsize=9)
    yield figure
