"""A table of plain text, and how figures are written in one. Each output escapes the text in its own way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import humanfriendly

from arena_bench import stats
from arena_bench.results import CaseResult, Results, Row

Tone = Literal["plain", "win", "loss"]


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Tone = "plain"


@dataclass
class Table:
    title: str
    headers: list[str]
    text_columns: int  # so many, from the left, hold words; the rest hold figures
    sections: list[list[list[Cell]]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_section(self, rows: Sequence[Sequence[Cell | str]]) -> None:
        padded = [[*row, *[""] * (len(self.headers) - len(row))] for row in rows]
        if padded:
            self.sections.append([[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in padded])

    def add_case(self, heading: Sequence[str], rows: Sequence[Sequence[Cell | str]]) -> None:
        """A section whose first column holds the words of `heading`, one to a row as far as the rows go."""
        lines = [*heading[: len(rows) - 1], ", ".join(heading[len(rows) - 1 :])]
        self.add_section([[lines[at] if at < len(lines) else "", *row] for at, row in enumerate(rows)])

    def drop_empty_columns(self) -> "Table":
        rows = [row for section in self.sections for row in section]
        kept = [at for at in range(len(self.headers)) if any(row[at].text for row in rows)]
        sections = [[[row[at] for at in kept] for row in section] for section in self.sections]
        text_columns = sum(at < self.text_columns for at in kept)
        return Table(self.title, [self.headers[at] for at in kept], text_columns, sections, self.notes)


def heading(results: Results, case: CaseResult) -> list[str]:
    if case.kind == "command":
        return []
    threads = [thread_count(results, case.threads)] if case.threads else []
    return [case.name, *threads, *([f"scale {case.scale:g}"] if case.scale is not None else [])]


def thread_count(results: Results, threads: int) -> str:
    return f"{threads} thread{'s' * (threads > 1)}{'*' * (threads > results.machine.cores)}"


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0}f}"


def size(count: float) -> str:
    return "-" * (count < 0) + humanfriendly.format_size(round(abs(count)), binary=True, keep_width=True)


def seconds(values: Sequence[float]) -> str:
    estimate = stats.estimate(values)
    factor, unit = (1000, "ms") if estimate.value < 0.1 else (1, "s")
    share = None if estimate.margin is None or not estimate.value else estimate.margin / estimate.value
    margin = "" if share is None else f" ±{share:.0%}" if share < 1 else " ±>99%"
    return f"{figure(estimate.value * factor)} {unit}{margin}"


def ratio(found: stats.Ratio, *, toned: bool = True) -> Cell:
    text = f"{found.value:.2f}{'?' * found.rough}"
    if not found.significant:
        return Cell(f"≈{text}" if found.interval else text)
    return Cell(text, ("win" if found.value < 1 else "loss") if toned else "plain")


def interval(found: stats.Ratio) -> str:
    if found.interval is None:
        return ""
    return "±>99%" if found.spread >= 2 else f"±{found.spread - 1:.{0 if found.spread >= 1.0995 else 1}%}"


def method(row: Row) -> str:
    return "paired" if row.paired else "in turn"


def noise_notes(table: Table) -> list[str]:
    """Explains the marks that `table` has."""
    texts = [cell.text for section in table.sections for row in section for cell in row]
    notes = {
        "±": f"± is the {stats.CONFIDENCE:.0%} confidence interval.",
        "≈": "≈ marks a ratio within the noise.",
        "?": f"? marks a ratio too rough to mean much: its interval is over ±{stats.ROUGH - 1:.0%}, or it has one run.",
    }
    return [note for mark, note in notes.items() if any(mark in text for text in texts)]
