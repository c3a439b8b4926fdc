"""The commands that work on saved results."""

from functools import reduce
from pathlib import Path
from typing import Any

import click

from arena_bench.cli import values
from arena_bench.cli.output import Output, output_options
from arena_bench.merge import merge
from arena_bench.report.regression import compare_results
from arena_bench.report.text import print_lines, print_table
from arena_bench.results import load

_FILE = click.Path(path_type=Path)


@click.command()
@click.argument("files", nargs=-1, required=True, type=_FILE)
@output_options
def report(files: tuple[Path, ...], **options: Any) -> None:
    """Print or export saved results, joining several into one."""
    Output(options, inputs=files).write(reduce(merge, map(load, files)))


@click.command()
@click.argument("old", type=_FILE)
@click.argument("new", type=_FILE)
@click.option("--allocators", type=values.names, metavar="LIST", help="Judge only these.  [default: all]")
@click.option("--threshold", type=values.percentage, default="5%", metavar="PERCENT", help="[default: 5%]")
def diff(old: Path, new: Path, allocators: list[str] | None, threshold: float) -> int:
    """Compare two saved results; exit with 1 on a regression."""
    comparison = compare_results(load(old), load(new), allocators or [], threshold)
    print_table(comparison.table)
    print_lines((f"Warning: {line}" for line in comparison.differences), "yellow")
    print_lines([f"Regressions: {comparison.regressions}."], "bold")
    return 1 if comparison.regressions else 0
