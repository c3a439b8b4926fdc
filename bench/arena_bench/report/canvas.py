"""What all plots share: one colour for each allocator, a grid of panels, and the way out to an image."""

import io
import itertools
import math
import textwrap
import warnings
from collections.abc import Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arena_bench.messages import printable
from arena_bench.results import Results

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # a dollar sign in a user's text is a dollar sign
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
        "axes.titleweight": "bold",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "svg.hashsalt": "arena-bench",  # the same results give the same file
    }
)

_KNOWN_COLOURS = {
    "arena": "#0b5cd5",
    "arenas": "#56b4e9",
    "arenas-no-cache": "#a9d6f0",
    "per-thread": "#17a2a8",
    "one-lock": "#243b6b",
    "glibc": "#777777",
    "tcmalloc": "#e69f00",
    "jemalloc": "#2e9e5b",
    "mimalloc": "#cc79a7",
    "glibc-huge-pages": "#bbbbbb",
    "jemalloc-huge-pages": "#94d3a2",
    "jemalloc-background": "#1b5e36",
}
_SPARE_COLOURS = (
    "#d55e00",
    "#7b4fb3",
    "#8c564b",
    "#b5b520",
    "#e7298a",
    "#f4a582",
    "#c2a5cf",
    "#543005",
    "#000000",
    "#fb8072",
    "#66c2a5",
)
_WIDTH_INCHES = 11


def colours(results: Results) -> dict[str, str]:
    """By the name of an allocator or of a row. A row that is an allocator's heap has the allocator's colour."""
    spare = itertools.cycle(_SPARE_COLOURS)
    palette = {allocator.name: _KNOWN_COLOURS.get(allocator.name) or next(spare) for allocator in results.allocators}
    for row in (row for case in results.cases for row in case.rows):
        if row.name not in palette:
            palette[row.name] = palette[row.allocator] if row.name.startswith(row.allocator) else next(spare)
    return palette


def label(text: str, width: int = 44) -> str:
    return textwrap.shorten(printable(text), width, placeholder="…") if " " in text else printable(text)[:width]


def panels(titles: Sequence[str], height_inches: float, most_columns: int = 3) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(len(titles) / most_columns)
    columns = math.ceil(len(titles) / rows)
    width = _WIDTH_INCHES if columns > 1 else 0.7 * _WIDTH_INCHES
    figure = Figure(figsize=(width, rows * height_inches + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, at + 1, title=label(title)) for at, title in enumerate(titles)]


def add_legend(figure: Figure) -> None:
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines if line.get_gid() == "series"}
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=min(len(lines), 6), frameon=False)


def render(figure: Figure, image_format: str) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        figure.savefig(image, format=image_format, dpi=150, metadata={"Date": None} if image_format == "svg" else None)
    return image.getvalue()
