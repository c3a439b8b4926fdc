"""How lean each allocator is: one line for each question, one column for each allocator."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from arena_bench import catalog, stats
from arena_bench.report.table import Cell, Table, figure, size
from arena_bench.results import CaseResult, Results
from arena_bench.standing import PEAK

# Reads a quantity of the column's allocator: from this case, or from the one that the line compares it with.
Reader = Callable[[str], float]


@dataclass(frozen=True)
class Line:
    series: tuple[str, ...]  # of the cases that it applies to
    label: str
    write: Callable[[float], str]
    value: Callable[[Reader, Reader], float]
    other: str | None = None  # the series to compare with


def _times(value: float) -> str:
    return f"{value:.2f}×"


def _percent(value: float) -> str:
    return f"{value:.1%}"


def _nanoseconds(value: float) -> str:
    return f"{figure(value * 1e9)} ns"


def _per_call(read: Reader) -> float:
    return read("work_seconds") / read("calls")


def _per_byte(read: Reader) -> float:
    return read(PEAK) / read("peak_live_bytes")


def _reading(series: tuple[str, ...], label: str, name: str) -> Line:
    return Line(series, label, size, lambda this, _: this(name))


def _quotient(series: tuple[str, ...], label: str, write: Callable[[float], str], top: str, bottom: str) -> Line:
    return Line(series, label, write, lambda this, _: this(top) / this(bottom))


def _size_lines(workload: str) -> list[Line]:
    small, big = f"sizes/{workload}-small", f"sizes/{workload}-big"
    return [
        Line((small, big), "time per call", _nanoseconds, lambda this, _: _per_call(this)),
        Line((small, big), "peak per live byte", _times, lambda this, _: _per_byte(this)),
        Line((big,), "time per call / small", _times, lambda this, other: _per_call(this) / _per_call(other), small),
        Line((big,), "peak per byte / small", _times, lambda this, other: _per_byte(this) / _per_byte(other), small),
    ]


_EMPTIED = ("burst/one-thread", "burst/many-threads", "burst/remote")
_SPARSE = ("burst/sparse", "burst/sparse-one-thread")
_LINES = (
    _reading(_EMPTIED + _SPARSE, "RSS after {idle_seconds:g} s idle", "idle_resident_bytes"),
    _quotient(_EMPTIED, "share of the peak", _percent, "idle_resident_bytes", "busy_resident_bytes"),
    _quotient(_SPARSE, "RSS / kept blocks' pages", _times, "idle_resident_bytes", "kept_page_bytes"),
    Line(("phases/all",), "peak / one phase's", _times, lambda this, other: this(PEAK) / other(PEAK), "phases/one"),
    _reading(("forked",), "PSS of all processes", "proportional_bytes"),
    _reading(("forked",), "dirtied by each child", "child_dirty_bytes"),
    _reading(("zeroed",), "RSS added by calloc", "resident_growth_bytes"),
    _quotient(("limit",), "peak / limit", _times, PEAK, "limit_bytes"),
    _reading(("crowd", "startup/memory"), "RSS", "resident_bytes"),
    *_size_lines("fragment"),
    *_size_lines("server"),
)


def _reader(case: CaseResult, allocator: str) -> Reader:
    def read(name: str) -> float:
        values = [value for row in case.rows if row.allocator == allocator for value in row.values(name)]
        if not values:
            raise LookupError(name)
        return stats.typical(values)

    return read


def _cell(line: Line, case: CaseResult, other: CaseResult, allocator: str) -> Cell:
    try:
        return Cell(line.write(line.value(_reader(case, allocator), _reader(other, allocator))))
    except (LookupError, ZeroDivisionError):
        failed = any(row.failure for row in (*case.rows, *other.rows) if row.allocator == allocator)
        return Cell("failed", "loss") if failed else Cell("")


def _scale_factor(case: CaseResult) -> float:
    """Cases of one run have the same, even where their scales differ, as those of a big heap and a small one do."""
    usual = next(entry.scale for entry in catalog.ENTRIES if entry.name == case.series)
    return (case.scale or 1) / (usual or 1)


def _counterpart(results: Results, case: CaseResult, series: str) -> CaseResult | None:
    alike = (other for other in results.cases if (other.series, other.threads) == (series, case.threads))
    return next((other for other in alike if math.isclose(_scale_factor(other), _scale_factor(case))), None)


def memory_table(results: Results) -> Table:
    names = [allocator.name for allocator in results.allocators]
    table = Table("Memory", ["workload", "measure", *names], 2)
    for case in results.cases:
        rows: list[list[Cell | str]] = []
        for line in (line for line in _LINES if case.series in line.series):
            if other := _counterpart(results, case, line.other) if line.other else case:
                cells = [_cell(line, case, other, name) for name in names]
                rows.append([line.label.format(idle_seconds=case.idle_seconds), *cells])
        if case.kind != "workload" and any(row.timeline for row in case.rows):
            points = {row.allocator: row.timeline.memory for row in case.rows if row.timeline}
            peaks = [size(max(pss for _, _, pss in points[name])) if points.get(name) else "" for name in names]
            rows.append(["peak PSS of all processes", *peaks])
        table.add_case([case.name, *([f"scale {case.scale:g}"] if case.scale else [])], rows)
    return table.drop_empty_columns()
