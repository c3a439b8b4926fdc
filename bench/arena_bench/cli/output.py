"""The options that say where results go, and what carries them out."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from arena_bench.cli import values
from arena_bench.messages import BenchError
from arena_bench.report import text
from arena_bench.results import Results

Callback = Callable[..., Any]

_EXPORTS = {
    "json": "every sample, as JSON",
    "csv": "one line for each row, as CSV",
    "markdown": "all tables, as Markdown",
    "html": "a report with plots, as one HTML page",
    "plot": "the plot of time ratios, as .svg or .png",
    "map": "the heat map of `-W map`, as .svg or .png",
}


def with_options(*options: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    def decorate(callback: Callback) -> Callback:
        for option in reversed(options):
            callback = option(callback)
        return callback

    return decorate


output_options = with_options(
    click.option(
        "--tables",
        type=values.names_among("table", text.TABLES),
        metavar="LIST",
        help=f"Tables to print: {', '.join(text.TABLES)}, all.  [default: {','.join(text.DEFAULT_TABLES)}]",
    ),
    *(
        click.option(f"--export-{kind}", type=click.Path(dir_okay=False, path_type=Path), help=f"Write {what}.")
        for kind, what in _EXPORTS.items()
    ),
)


class Output:
    """It is made before anything is measured, so that a wrong path is refused before it can cost a run."""

    def __init__(self, options: dict[str, Any], inputs: Sequence[Path] = ()) -> None:
        self._tables: Sequence[str] = options["tables"] or text.DEFAULT_TABLES
        self._files: dict[str, Path] = {kind: path for kind in _EXPORTS if (path := options[f"export_{kind}"])}
        taken = {path.resolve() for path in inputs}
        for kind, path in self._files.items():
            if not path.parent.is_dir():
                raise BenchError(f"cannot write {path}: there is no directory {path.parent}")
            if not os.access(path if path.exists() else path.parent, os.W_OK):
                raise BenchError(f"cannot write {path}: permission denied")
            if path.resolve() in taken and not path.is_char_device():
                raise BenchError(f"--export-{kind} would overwrite {path}, which this command also uses")
            if kind in ("plot", "map") and path.suffix.lower() not in (".svg", ".png"):
                raise BenchError(f"--export-{kind} writes .svg or .png, not {path.name}")
            taken.add(path.resolve())

    def write(self, results: Results) -> None:
        """A file that cannot be written, or a closed terminal, costs none of the other outputs."""
        failures = []
        for kind, path in self._files.items():
            try:
                path.write_bytes(_contents(kind, path, results))
            except OSError as error:
                failures.append(f"cannot write {path}: {error.strerror}")
            except BenchError as error:
                failures.append(f"cannot write {path}: {error}")
        text.print_results(results, self._tables)
        if failures:
            raise BenchError("; ".join(failures))


def _contents(kind: str, path: Path, results: Results) -> bytes:
    if kind == "json":
        return f"{results.model_dump_json()}\n".encode()
    if kind in ("csv", "markdown"):
        return (text.to_csv if kind == "csv" else text.to_markdown)(results).encode()

    from arena_bench.report import bar_plots, canvas, heat_map, page  # matplotlib takes half a second to load

    if kind == "html":
        return page.to_html(results).encode()
    figure = bar_plots.time_ratios_in_one(results) if kind == "plot" else None
    figure = figure or next(heat_map.heat_maps(results), None)
    if figure is None:
        missing = "no workload that it shows was timed" if kind == "plot" else "no cell of the map has two allocators"
        raise BenchError(f"{missing}, so there is nothing to plot")
    return canvas.render(figure, path.suffix.lower().lstrip("."))
