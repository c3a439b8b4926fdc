"""Two saved results side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from arena_bench import stats
from arena_bench.allocators import meant_by
from arena_bench.messages import BenchError
from arena_bench.names import fold
from arena_bench.report.differences import differences
from arena_bench.report.table import Cell, Table, noise_notes, ratio
from arena_bench.results import CaseResult, Results, Row
from arena_bench.standing import TIME

# What stands for a case's memory before its peak does, in order of preference.
_MEMORY_FIGURES = ("idle_resident_bytes", "resident_bytes", "proportional_bytes", "peak_proportional_bytes")


@dataclass(frozen=True)
class Comparison:
    table: Table
    regressions: int
    differences: list[str]


def _pairs(old: CaseResult, new: CaseResult, names: Sequence[str]) -> Iterator[tuple[Row, Row | None]]:
    for before in old.rows:
        if before.values(TIME) and (not names or fold(before.allocator) in names):
            yield before, next((row for row in new.rows if row.name == before.name), None)


def _judge(case: CaseResult, before: Row, after: Row, threshold: float) -> tuple[list[Cell | str], bool]:
    if after.failure:
        return ["", "", Cell(f"regression: {after.failure.partition(':')[0]}", "loss")], True

    def change(*quantities: str) -> stats.Ratio | None:
        """In the first of them that both have."""
        pairs = ((after.values(name), before.values(name)) for name in quantities)
        return next((stats.ratio(new, old) for new, old in pairs if new and old and min(new + old) > 0), None)

    clocks = {row.samples[0].clock for row in (before, after)}
    clock = "processor_seconds" if "processor_seconds" in clocks else TIME if len(clocks) == 1 else "wall_seconds"
    changes = {
        "slower": change(clock) if case.timed else None,
        "larger": change(*([] if case.timed else ["cost"]), *_MEMORY_FIGURES, "peak_resident_bytes"),
    }
    worse = [word for word, found in changes.items() if found and found.significant and found.value > 1 + threshold]
    verdict = Cell(f"regression: {' and '.join(worse)}", "loss") if worse else Cell("ok")
    return [*(ratio(found) if found else "" for found in changes.values()), verdict], bool(worse)


def compare_results(old: Results, new: Results, names: Sequence[str], threshold: float) -> Comparison:
    table = Table("New over old", ["workload", "allocator", "time", "memory", "verdict"], 2)
    table.notes = [f"A regression is a new failure, or a rise of over {threshold:.1%} that is not noise (≈)."]
    names = [meant_by(name, [allocator.name for allocator in old.allocators]) for name in names]
    regressions = 0
    for old_case in old.cases:
        new_case = next((case for case in new.cases if case.work == old_case.work), None)
        if new_case is None:
            table.notes.append(f"Not compared, since the new results lack it at this size: {old_case.name}.")
            continue
        rows: list[list[Cell | str]] = []
        for before, after in _pairs(old_case, new_case, names):
            if after is None or not (after.samples or after.failure):
                table.notes.append(f"Not compared, since the new results lack it: {before.name} on {old_case.name}.")
                continue
            cells, regressed = _judge(old_case, before, after, threshold)
            rows.append([before.name, *cells])
            regressions += regressed
        table.add_case([old_case.name], rows)
    if not table.sections:
        cause = "the two results have no workload of the same size, under the same allocator, in common"
        raise BenchError(" ".join([f"{cause}.", *differences(old, new)]))
    table.notes += noise_notes(table)
    return Comparison(table, regressions, differences(old, new))
