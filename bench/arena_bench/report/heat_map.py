"""The map as a picture: time above, peak memory below; in each, a panel for each working set and thread count."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arena_bench.report.canvas import label
from arena_bench.report.grids import (
    MapCell,
    axes_of,
    by_working_set,
    caption,
    map_cells,
    ratio_of,
    standing_of,
    summary_of,
)
from arena_bench.results import Results
from arena_bench.standing import PEAK, TIME

_FULL_COLOUR = 1  # as a logarithm to base 2: at half and at twice the best peer's figure


def _panel(axes: Axes, cells: Sequence[MapCell], quantity: str, patterns: list[str], sizes: list[str]) -> None:
    shades = np.full((len(patterns), len(sizes)), np.nan)
    for cell in cells:
        found = standing_of(cell, quantity)
        y, x = patterns.index(cell.pattern), sizes.index(cell.size)
        shades[y, x] = math.log2(found.ratio.value)
        colour = "white" if abs(shades[y, x]) > 0.6 * _FULL_COLOUR else "black"
        axes.text(
            x + 0.5, y + 0.5, ratio_of(found, quantity).text, ha="center", va="center", fontsize=7.5, color=colour
        )
    axes.pcolormesh(shades, cmap="RdBu_r", vmin=-_FULL_COLOUR, vmax=_FULL_COLOUR, edgecolors="white", linewidth=1)
    axes.set_xticks(np.arange(len(sizes)) + 0.5, [size.upper() for size in sizes])
    axes.set_yticks(np.arange(len(patterns)) + 0.5, patterns)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def heat_maps(results: Results) -> Iterator[Figure]:
    cells = map_cells(results)
    if not cells:
        return
    counts, _, sizes = axes_of(cells)
    parts = by_working_set(cells)
    patterns = {working_set: axes_of(part)[1] for working_set, part in parts.items()}
    heights = [len(names) for names in patterns.values()]
    width = max(7, len(counts) * (1 + 0.56 * len(sizes)))
    figure = Figure(figsize=(width, 1.3 + 1.2 * len(parts) + 0.56 * sum(heights)), layout="constrained")
    halves = figure.add_gridspec(2)
    for place, quantity in enumerate((TIME, PEAK)):
        half = figure.add_subfigure(halves[place])
        half.suptitle(f"{label(caption(results, cells, quantity), 90)}\n{summary_of(cells, quantity)}", fontsize=10)
        grid = half.subplots(len(parts), len(counts), squeeze=False, height_ratios=heights)
        for (working_set, part), row in zip(parts.items(), grid, strict=True):
            for threads, axes in zip(counts, row, strict=True):
                more = f", {working_set} times the blocks" * (working_set > 1)
                axes.set_title(f"{threads} thread{'s' * (threads > 1)}{more}")
                _panel(axes, [cell for cell in part if cell.threads == threads], quantity, patterns[working_set], sizes)
    half.supxlabel(
        "Blocks of so many bytes. Blue is better. ≈ is within the noise, and ? is too rough to trust.", size=9
    )
    yield figure
