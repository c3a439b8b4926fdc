"""Joining the results of several runs of the bench into one report."""

from arena_bench.messages import BenchError
from arena_bench.results import CaseResult, Results, Row


def merge(earlier: Results, later: Results) -> Results:
    if earlier.machine != later.machine:
        raise BenchError("the results are from different machines; set them side by side with `arena-bench diff`")
    allocators = {allocator.name: allocator for allocator in earlier.allocators}
    for allocator in later.allocators:
        known = allocators.setdefault(allocator.name, allocator)
        if (known.version, known.settings) != (allocator.version, allocator.settings):
            raise BenchError(f"the results mean different things by {known.name}: its version or settings differ")
    cases = {case.work: case for case in earlier.cases}
    for case in later.cases:
        cases[case.work] = _merge_cases(cases[case.work], case) if case.work in cases else case
    return Results(
        created=later.created,
        invocations=earlier.invocations + later.invocations,
        machine=later.machine,
        allocators=list(allocators.values()),
        cases=list(cases.values()),
        inherited=later.inherited if earlier.inherited == later.inherited else None,
        warnings=list(dict.fromkeys(earlier.warnings + later.warnings)),
    )


def _merge_cases(earlier: CaseResult, later: CaseResult) -> CaseResult:
    """The later measurement of each kind stands. Times are never pooled: only interleaved runs are comparable."""
    if later.kind == "command" and (earlier.command, earlier.scripts.get("load")) != (
        later.command,
        later.scripts.get("load"),
    ):
        raise BenchError(f"the results mean different commands by {later.name}; give each its own --name")
    retimed = any(row.samples for row in later.rows)
    untimed: dict[str, object] = {"samples": [], "failure": None, "dropped": False, "deviates": False}
    rows = {row.name: row.model_copy(update=untimed if retimed else {}) for row in earlier.rows}
    for row in later.rows:
        old = rows.get(row.name, row)
        rows[row.name] = Row(
            name=row.name,
            allocator=row.allocator,
            failure=row.failure or old.failure,
            samples=row.samples or old.samples,
            syscalls=old.syscalls | row.syscalls,
            timeline=row.timeline or old.timeline,
            latency=row.latency or old.latency,
            gaps=old.gaps | row.gaps,
            dropped=row.dropped or old.dropped,
            deviates=row.deviates or old.deviates,
        )
    own_futex_calls = earlier.own_futex_calls | later.own_futex_calls
    return later.model_copy(update={"rows": list(rows.values()), "own_futex_calls": own_futex_calls})
