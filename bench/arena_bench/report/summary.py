"""The sentences that go with the tables: the setting, the verdicts and the warnings."""

from collections import defaultdict

from arena_bench.report.table import size
from arena_bench.results import CaseResult, Results
from arena_bench.standing import PEAK, TIME, against, leaders, ranked

_IDLE = "idle_proportional_bytes"


def setting(results: Results) -> list[str]:
    machine = results.machine
    versions = "; ".join(f"{allocator.name}: {allocator.version}" for allocator in results.allocators)
    return [
        f"{machine.processor}, {machine.cores} cores, {size(machine.memory_bytes)}; {machine.system}, "
        f"Linux {machine.kernel}, transparent huge pages: {machine.huge_pages}.",
        f"{versions}.",
    ]


def _verdict(case: CaseResult, quantity: str, title: str, noun: str) -> str:
    rows, best = ranked(case.rows, quantity), leaders(case, quantity)
    if len(best) == 1:
        lead = against(rows[1], rows[0], quantity)
        times = f"{'roughly ' * lead.rough}{lead.value:.2f} times"
        return f"{title}: {rows[0].name}. The next, {rows[1].name}, takes {times} its {noun}."
    if min(len(row.samples) for row in best) < 2:
        return f"{title}: no winner, since one run cannot tell a difference from noise."
    return f"{title}: no winner. Within the noise of the best: {', '.join(row.name for row in best)}."


def verdicts(results: Results) -> list[str]:
    """For the user's own commands."""
    lines = []
    for case in results.cases:
        if case.kind == "command" and len(ranked(case.rows, TIME)) > 1:
            lines += [
                f"Command: {case.name}",
                _verdict(case, TIME, "Fastest", "time"),
                _verdict(case, PEAK, "Leanest", "memory"),
            ]
            if case.idle_seconds and len(ranked(case.rows, _IDLE)) > 1:
                lines.append(_verdict(case, _IDLE, "Leanest when idle", "memory"))
    return lines


def warnings(results: Results) -> list[str]:
    lines = list(results.warnings)
    for case in results.cases:
        prefix = "" if case.kind == "command" else f"{case.name}: "
        lines += [prefix + warning for warning in case.warnings]
        sufferers = defaultdict(list)
        for row in case.rows:
            for cause in [row.failure, *(f"no {measure} measurement: {gap}" for measure, gap in row.gaps.items())]:
                if cause:
                    sufferers[cause].append(row.name)
        lines += [f"{prefix}{', '.join(names)}: {cause}" for cause, names in sufferers.items()]
    return lines
