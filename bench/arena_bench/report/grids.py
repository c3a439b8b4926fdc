"""The tables of the map and the cliffs, whose workloads report a cost of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from arena_bench import stats
from arena_bench.map_cells import PATTERNS, PLACES, SIZES
from arena_bench.report.table import Cell, Table, figure, interval, method, noise_notes, ratio, size
from arena_bench.results import CaseResult, Results
from arena_bench.standing import PEAK, TIME, Standing, standing_on

_WORST_CELLS = 8


@dataclass(frozen=True)
class MapCell:
    pattern: str
    size: str
    working_set: int
    threads: int
    time: Standing
    memory: Standing


def map_cells(results: Results) -> list[MapCell]:
    cells = []
    for case in results.cases:
        time, memory = standing_on(results, case, TIME), standing_on(results, case, PEAK)
        if case.kind == "workload" and (place := PLACES.get(case.series)) and time and memory:
            cells.append(MapCell(place.pattern, place.size, place.working_set, case.threads or 1, time, memory))
    return cells


def axes_of(cells: Sequence[MapCell]) -> tuple[list[int], list[str], list[str]]:
    """The thread counts, patterns and sizes that were measured, each in its order."""
    return (
        sorted({cell.threads for cell in cells}),
        [pattern for pattern in PATTERNS if any(cell.pattern == pattern for cell in cells)],
        [block for block in SIZES if any(cell.size == block for cell in cells)],
    )


def by_working_set(cells: Sequence[MapCell]) -> dict[int, list[MapCell]]:
    multiples = sorted({cell.working_set for cell in cells})
    return {multiple: [cell for cell in cells if cell.working_set == multiple] for multiple in multiples}


def caption(results: Results, cells: Sequence[MapCell], quantity: str) -> str:
    has_peers = any(allocator.role == "peer" for allocator in results.allocators)
    rival = "the best peer's" if has_peers else "the best other row's"
    return f"{cells[0].time.ours.name}'s {'time' if quantity == TIME else 'peak memory'} over {rival}"


def standing_of(cell: MapCell, quantity: str) -> Standing:
    return cell.time if quantity == TIME else cell.memory


def ratio_of(found: Standing, quantity: str) -> Cell:
    """Peaks repeat closely, and most peers' are from one run, so they get no marks."""
    return ratio(found.ratio) if quantity == TIME else Cell(f"{found.ratio.value:.2f}")


def summary_of(cells: Sequence[MapCell], quantity: str) -> str:
    found = [standing_of(cell, quantity) for cell in cells]
    worst = max(found, key=lambda standing: standing.ratio.value)
    mean = geometric_mean(standing.ratio.value for standing in found)
    return (
        f"Geometric mean of {len(found)} cells: {mean:.2f}. Worst: {ratio_of(worst, quantity).text}, {worst.case.name}."
    )


def _grid(results: Results, cells: Sequence[MapCell], quantity: str) -> Table:
    _, _, sizes = axes_of(cells)
    headers = ["threads", "working set", "pattern", *map(str.upper, sizes)]
    table = Table(f"Map: {caption(results, cells, quantity)}", headers, 3)
    for working_set, part in by_working_set(cells).items():
        counts, patterns, _ = axes_of(part)
        texts = {
            (cell.threads, cell.pattern, cell.size): ratio_of(standing_of(cell, quantity), quantity) for cell in part
        }
        for threads in counts:
            table.add_section(
                [
                    [
                        *(["", ""] if at else [str(threads), f"×{working_set}"]),
                        pattern,
                        *(texts.get((threads, pattern, block), "") for block in sizes),
                    ]
                    for at, pattern in enumerate(patterns)
                ]
            )
    table.notes = [summary_of(cells, quantity), *noise_notes(table)]
    table.notes += ["Most peers' peaks are from one run, so these have no intervals."] * (quantity == PEAK)
    return table


def _worst(cells: Sequence[MapCell], quantity: str) -> Table:
    headers = ["cell", "best peer", "method", "ours", "theirs", "ratio", "interval"]
    table = Table(f"Map: the worst cells in {'nanoseconds a block' if quantity == TIME else 'peak memory'}", headers, 3)
    write = figure if quantity == TIME else size
    found = sorted((standing_of(cell, quantity) for cell in cells), key=lambda standing: -standing.ratio.value)
    table.add_section(
        [
            [
                each.case.name,
                each.peer.name,
                method(each.peer) if quantity == TIME else "",
                *(write(stats.typical(row.values(quantity))) for row in (each.ours, each.peer)),
                ratio_of(each, quantity),
                interval(each.ratio) if quantity == TIME else "",
            ]
            for each in found[:_WORST_CELLS]
        ]
    )
    return table.drop_empty_columns()


def map_tables(results: Results) -> list[Table]:
    cells = map_cells(results)
    if not cells:  # with one allocator there are no ratios
        return [_costs(results, "Map", [case for case in results.cases if case.series in PLACES])]
    return [table for quantity in (TIME, PEAK) for table in (_grid(results, cells, quantity), _worst(cells, quantity))]


def _costs(results: Results, title: str, cases: Sequence[CaseResult]) -> Table:
    names = [allocator.name for allocator in results.allocators]
    table = Table(title, ["case", "unit", "method", *names, "ratio", "interval"], 3)
    lines: list[list[Cell | str]] = []
    for case in cases:
        costs: dict[str, Cell | str] = {row.name: Cell("failed", "loss") for row in case.rows if row.failure}
        costs |= {row.name: figure(stats.typical(row.values(TIME))) for row in case.rows if row.values(TIME)}
        found = standing_on(results, case, TIME)
        how = method(found.peer) if found and case.timed else ""
        against_best: list[Cell | str] = [ratio(found.ratio), interval(found.ratio)] if found else []
        lines.append([case.name, case.unit or "", how, *(costs.get(name, "") for name in names), *against_best])
    table.add_section(lines)
    table.notes = ["Lower is better. The ratio is arena's figure over the best peer's.", *noise_notes(table)]
    return table.drop_empty_columns()


def cliffs_table(results: Results) -> Table:
    cases = [case for case in results.cases if case.unit and case.series.startswith("cliffs/")]
    return _costs(results, "Cliffs", cases)
