"""Results as one HTML page that needs no other file and runs no script."""

import base64

import jinja2

from arena_bench.messages import printable
from arena_bench.report import bar_plots, canvas, heat_map, line_plots, summary
from arena_bench.report.text import build_tables
from arena_bench.results import Results


def to_html(results: Results) -> str:
    figures = {
        "Map": heat_map.heat_maps(results),
        "Time": bar_plots.time_ratios(results),
        "Peak memory": bar_plots.memory_ratios(results),
        "Memory over time": line_plots.memory_over_time(results),
        "Scaling": line_plots.scaling(results),
        "Latency": line_plots.latency(results),
        "Futex calls by strace": bar_plots.futex_calls(results, "strace"),
        "Futex calls by perf": bar_plots.futex_calls(results, "perf"),
    }
    images = {
        title: [base64.b64encode(canvas.render(figure, "svg")).decode() for figure in plots]
        for title, plots in figures.items()
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("arena_bench", "report"),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: printable(str(value)),
    )
    return environment.get_template("page.html").render(
        results=results,
        machine=summary.setting(results)[0],
        verdicts=summary.verdicts(results),
        warnings=summary.warnings(results),
        colours=canvas.colours(results),
        images={title: plots for title, plots in images.items() if plots},
        tables=build_tables(results),
    )
