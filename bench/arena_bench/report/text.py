"""Results as text: for the terminal, as Markdown and as CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text
from tabulate import tabulate

from arena_bench import stats
from arena_bench.messages import printable
from arena_bench.report import grids, summary, tables
from arena_bench.report.memory_table import memory_table
from arena_bench.report.table import Table, method
from arena_bench.results import CaseResult, Results, Row, Sample
from arena_bench.standing import TIME, against, reference

TABLES: dict[str, Callable[[Results], Table | list[Table]]] = {
    "results": tables.results_table,
    "servers": tables.servers_table,
    "map": grids.map_tables,
    "cliffs": grids.cliffs_table,
    "standing": tables.standing_table,
    "memory": memory_table,
    "latency": tables.latency_table,
    "scaling": tables.scaling_table,
    "usage": tables.usage_table,
    "syscalls": tables.syscalls_table,
}
DEFAULT_TABLES = ("results", "servers", "map", "cliffs", "memory", "latency")

_STYLES = {"plain": "", "win": "green", "loss": "red"}
_UNLIMITED_WIDTH = 1000


def build_tables(results: Results, names: Iterable[str] = TABLES) -> list[Table]:
    """Those that have something to show."""
    built = [TABLES[name](results) for name in names]
    return [table for each in built for table in (each if isinstance(each, list) else [each]) if table.sections]


def _console() -> Console:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _UNLIMITED_WIDTH
    return console


def print_lines(lines: Iterable[str], style: str = "") -> None:
    for line in lines:
        _console().print(Text(printable(line), style), soft_wrap=True)


def print_table(table: Table) -> None:
    grid = rich.table.Table(box=rich.box.HORIZONTALS, pad_edge=False, padding=(0, 0, 0, 1))
    for at, header in enumerate(table.headers):
        words = at < table.text_columns
        widest = max(len(row[at].text) for section in table.sections for row in section)
        # A long header wraps, to keep the table within 80 columns. Nothing is ever cut off.
        width = None if words else max(widest, *map(len, header.split()), len(header) // 2)
        grid.add_column(Text(printable(header)), justify="left" if words else "right", overflow="fold", max_width=width)
    for section in table.sections:
        for row in section:
            grid.add_row(*(Text(printable(cell.text), _STYLES[cell.tone]) for cell in row))
        grid.add_section()
    print_lines(["", table.title], "bold")
    _console().print(grid)
    print_lines(table.notes, "dim")


def print_results(results: Results, names: Iterable[str]) -> None:
    print_lines(summary.setting(results))
    for table in build_tables(results, names):
        print_table(table)
    print_lines((f"Warning: {warning}" for warning in summary.warnings(results)), "yellow")
    if verdicts := summary.verdicts(results):
        print_lines(["", *verdicts], "bold")


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", printable(text))


def to_markdown(results: Results) -> str:
    sentences = [*summary.verdicts(results), *(f"Warning: {warning}" for warning in summary.warnings(results))]
    sentences += [*summary.setting(results), *(f"Made by: {command}" for command in results.invocations)]
    blocks = [_escape_markdown(sentence) for sentence in sentences]
    for table in build_tables(results):
        rows = [[_escape_markdown(cell.text) for cell in row] for section in table.sections for row in section]
        headers = [_escape_markdown(header) for header in table.headers]
        alignment = ["left" if at < table.text_columns else "right" for at in range(len(headers))]
        grid = tabulate(rows, headers, tablefmt="pipe", colalign=alignment, disable_numparse=True)
        blocks += [f"## {table.title}", grid, *map(_escape_markdown, table.notes)]
    return "\n\n".join(blocks) + "\n"


def _record(case: CaseResult, row: Row, version: str, best: Row | None) -> dict[str, object]:
    record: dict[str, object] = {"workload": case.name, "threads": case.threads, "scale": case.scale}
    record |= {"allocator": row.name, "version": version, "failure": row.failure, "runs": len(row.samples)}
    figures = sorted({name for sample in row.samples for name in sample.figures})
    for name in [
        *(name for name in Sample.model_fields if name not in ("figures", "partner", "partner_time", "round")),
        *figures,
    ]:
        if values := row.values(name):
            record[name] = stats.typical(values)
            if name in ("wall_seconds", "user_seconds", "system_seconds"):
                record[f"{name}_margin"] = stats.estimate(values).margin
    if best and row.values(TIME) and (case.timed or case.unit):
        found = stats.Ratio(1, None, significant=False) if row is best else against(row, best, TIME)
        record |= {"method": method(row), "ratio_to": best.name, "ratio": found.value}
        record |= dict(zip(("ratio_low", "ratio_high"), found.interval or (None, None), strict=True))
    for counter, counts in row.syscalls.items():
        record |= {f"{counter}_{name}": count for name, count in counts.model_dump().items()}
    if row.latency:
        record |= {f"latency_{name}_nanoseconds": time for name, time in row.latency.nanoseconds.items()}
    return record


def _defuse(value: object) -> object:
    """A spreadsheet runs text that begins like a formula."""
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)


def to_csv(results: Results) -> str:
    versions = {allocator.name: allocator.version for allocator in results.allocators}
    records = []
    for case in results.cases:
        best = reference(results, case, TIME)
        records += [_record(case, row, versions[row.allocator], best) for row in case.rows]
    columns = list(dict.fromkeys(name for record in records for name in record))
    text = io.StringIO()
    lines: list[Iterable[object]] = [columns, *([record.get(name) for name in columns] for record in records)]
    csv.writer(text).writerows(map(_defuse, line) for line in lines)
    return text.getvalue()
