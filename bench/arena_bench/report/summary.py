"""The sentences that go with the tables: the setting, the verdicts and the warnings."""

from collections import defaultdict

from arena_bench import stats
from arena_bench.report.closing import faster_peers, mean_standing
from arena_bench.report.table import size
from arena_bench.report.verdict import verdict
from arena_bench.results import CaseResult, Results
from arena_bench.standing import TIME

_SHORT_SECONDS = 0.02  # loading an allocator takes up to a millisecond


def setting(results: Results) -> list[str]:
    machine = results.machine
    versions = "; ".join(f"{allocator.name}: {allocator.version}" for allocator in results.allocators)
    return [
        f"{machine.processor}, {machine.cores} cores, {size(machine.memory_bytes)}; {machine.system}, "
        f"Linux {machine.kernel}, transparent huge pages: {machine.huge_pages}.",
        f"{versions}.",
    ]


def verdicts(results: Results) -> list[str]:
    """What a report closes with."""
    lines = mean_standing(results)
    lines += faster_peers(results) if lines else []
    for case in results.cases:
        if case.kind == "command" and (sentences := verdict(results, case)):
            lines += [f"Command: {case.name}", *sentences]
    return lines


def _doubts(case: CaseResult) -> list[str]:
    times = [stats.typical(row.values(TIME)) for row in case.rows if row.values(TIME)]
    lines = []
    if times and max(times) < _SHORT_SECONDS and "load" not in case.scripts:
        lines.append(f"The times are under {_SHORT_SECONDS * 1000:g} ms, so the start of the program weighs heavily.")
    if deviants := [row.name for row in case.rows if row.deviates]:
        lines.append(f"The verdict leaves out {', '.join(deviants)}, under which the command behaves differently.")
    return lines


def warnings(results: Results) -> list[str]:
    lines = list(results.warnings)
    for case in results.cases:
        prefix = "" if case.kind == "command" else f"{case.name}: "
        lines += [prefix + warning for warning in case.warnings]
        lines += _doubts(case) if case.kind == "command" else []
        sufferers = defaultdict(list)
        for row in case.rows:
            for cause in [row.failure, *(f"no {measure} measurement: {gap}" for measure, gap in row.gaps.items())]:
                if cause:
                    sufferers[cause].append(row.name)
        lines += [f"{prefix}{', '.join(names)}: {cause}" for cause, names in sufferers.items()]
    return lines
