"""The tables of time, system calls, latency and scaling."""

from collections import defaultdict

from arena_bench import stats
from arena_bench.report.table import Cell, Table, figure, heading, ratio, seconds, size, thread_count
from arena_bench.results import CaseResult, Results, Row, Syscalls
from arena_bench.standing import PEAK, TIME, against, mean_ratio, reference, standings

_NOISE = f"± is the {stats.CONFIDENCE:.0%} confidence interval, and ≈ marks a ratio within the noise."
_COUNTERS = ("strace", "perf")


def _crowding(results: Results) -> list[str]:
    crowded = any(case.timed and (case.threads or 0) > results.machine.cores for case in results.cases)
    return [f"* More threads than the {results.machine.cores} cores, so they take turns."] * crowded


def _relative(results: Results, row: Row, best: Row | None, quantity: str) -> Cell:
    if best is None or not row.values(quantity):
        return Cell("")
    return Cell("1") if row is best else ratio(against(row, best, quantity), toned=results.role_of(row) == "ours")


def _futex(row: Row, counter: str) -> str:
    if counter in row.syscalls:
        return f"{row.syscalls[counter].futex:,} ({row.syscalls[counter].futex_errors:,})"
    return "failed" if counter in row.gaps else ""


def _result_row(results: Results, row: Row, fastest: Row | None) -> list[Cell | str]:
    if row.failure:
        return [row.name, Cell(row.failure.partition(":")[0], "loss")]
    counts = [_futex(row, counter) for counter in _COUNTERS]
    if not row.samples:
        return [row.name, "", "", "", "", *counts]
    time, peak = seconds(row.values(TIME)), size(stats.typical(row.values(PEAK)))
    return [row.name, time, _relative(results, row, fastest, TIME), str(len(row.samples)), peak, *counts]


def results_table(results: Results) -> Table:
    headers = ["workload", "allocator", "time", "ratio", "runs", "peak memory"]
    table = Table("Results", headers + [f"futex calls (errors), {counter}" for counter in _COUNTERS], 2)
    for case in results.cases:
        if case.timed and any(row.samples or row.syscalls or row.failure for row in case.rows):
            fastest = reference(results, case, TIME)
            rows = [_result_row(results, row, fastest) for row in case.rows]
            if case.own_futex_calls:
                own = [f"{case.own_futex_calls[name]:,}" if name in case.own_futex_calls else "" for name in _COUNTERS]
                rows.append(["(by itself)", "", "", "", "", *own])
            table.add_case(heading(results, case), rows)
    table.notes = [f"The ratio is to the time of the row marked 1, the best peer or the baseline. {_NOISE}"]
    table.notes += _crowding(results)
    if len(found := standings(results, "workload", TIME)) > 1:
        table.notes.append(f"arena takes {mean_ratio(found):.2f} of the best peer's time, in the geometric mean.")
    return table.drop_empty_columns()


def standing_table(results: Results) -> Table:
    headers = ["workload", "fastest peer", "leanest peer", "time ratio", "interval", "peak memory ratio"]
    table = Table("arena over the best peer", headers, 3, notes=[_NOISE, "Each workload counts once in a mean."])
    for kind in ("workload", "program"):
        times, peaks = standings(results, kind, TIME), standings(results, kind, PEAK)
        rows: list[list[Cell | str]] = []
        for time, peak in zip(times, peaks, strict=True):
            interval = "{:.2f} to {:.2f}".format(*time.ratio.interval) if time.ratio.interval else ""
            rows.append(
                [time.case.name, time.peer.name, peak.peer.name, ratio(time.ratio), interval, ratio(peak.ratio)]
            )
        if rows:
            rows.append(["geometric mean", "", "", f"{mean_ratio(times):.2f}", "", f"{mean_ratio(peaks):.2f}"])
        table.add_section(rows)
    return table


def usage_table(results: Results) -> Table:
    counts = ("minor_faults", "major_faults", "voluntary_switches", "involuntary_switches")
    headers = ["workload", "allocator", "wall", "user", "system", *(name.replace("_", " ") for name in counts)]
    table = Table("Time, page faults and context switches", headers, 2)
    for case in results.cases:
        rows = [
            [
                row.name,
                *(seconds(row.values(name)) for name in (TIME, "user_seconds", "system_seconds")),
                *(f"{stats.typical(row.values(name)):,.0f}" for name in counts),
            ]
            for row in case.rows
            if case.timed and row.values(TIME)
        ]
        table.add_case(heading(results, case), rows)
    return table.drop_empty_columns()


def syscalls_table(results: Results) -> Table:
    names = [name.removeprefix("futex_") for name in Syscalls.model_fields]
    table = Table("System calls", ["workload", "allocator", "counted by", *names], 3)
    table.notes = ["strace stops a thread at each call that it counts, which changes how threads meet; perf does not."]
    for case in results.cases:
        rows = [
            [row.name, counter, *(f"{count:,}" for count in counts.model_dump().values())]
            for row in case.rows
            for counter, counts in row.syscalls.items()
        ]
        rows += [["(by itself)", counter, f"{count:,}"] for counter, count in case.own_futex_calls.items()]
        table.add_case(heading(results, case), rows)
    return table.drop_empty_columns()


def latency_table(results: Results) -> Table:
    measured = [row.latency for case in results.cases for row in case.rows if row.latency]
    names = list(dict.fromkeys(name for latency in measured for name in latency.nanoseconds))
    headers = ["workload", "allocator", *(name if name == "worst" else f"{name}%" for name in names), "calls"]
    table = Table("Latency of one call, in nanoseconds", headers, 2)
    table.notes = ["Each time includes one reading of the clock, and any preemption.", *_crowding(results)]
    for case in results.cases:
        rows = [
            [row.name, *(f"{row.latency.nanoseconds.get(name, 0):,}" for name in names), f"{row.latency.calls:,}"]
            for row in case.rows
            if row.latency
        ]
        table.add_case(heading(results, case), rows)
    return table.drop_empty_columns()


def millions_of_calls_per_second(row: Row) -> float | None:
    pairs = zip(row.values("calls"), row.values("work_seconds"), strict=False)
    rates = [calls / time / 1e6 for calls, time in pairs if time > 0]
    return stats.typical(rates) if rates else None


def scaling_series(results: Results) -> dict[str, dict[int, CaseResult]]:
    """The workloads that were timed at several thread counts."""
    series: dict[str, dict[int, CaseResult]] = defaultdict(dict)
    for case in sorted(results.cases, key=lambda case: case.threads or 0):
        if case.threads and any(map(millions_of_calls_per_second, case.rows)):
            series[case.series][case.threads] = case
    return {name: cases for name, cases in series.items() if len(cases) > 1}


def scaling_table(results: Results) -> Table:
    series = scaling_series(results)
    counts = sorted({threads for cases in series.values() for threads in cases})
    headers = ["workload", "allocator", *(thread_count(results, threads) for threads in counts)]
    table = Table("Scaling, in millions of calls a second", headers, 2, notes=_crowding(results))
    for name, cases in series.items():
        rates: dict[str, dict[int, str]] = defaultdict(dict)
        for threads, case in cases.items():
            for row in case.rows:
                rate = millions_of_calls_per_second(row)
                rates[row.name][threads] = "failed" if rate is None else figure(rate)
        table.add_case([name], [[row, *(cells.get(n, "") for n in counts)] for row, cells in rates.items()])
    return table
