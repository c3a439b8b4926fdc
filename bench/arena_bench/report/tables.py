"""The tables of time, system calls, latency and scaling."""

from collections import defaultdict
from collections.abc import Sequence

from arena_bench import stats
from arena_bench.report.closing import faster_peers
from arena_bench.report.table import (
    Cell,
    Table,
    figure,
    heading,
    interval,
    method,
    noise_notes,
    ratio,
    seconds,
    size,
    thread_count,
)
from arena_bench.results import CaseResult, Results, Row, Syscalls
from arena_bench.standing import PEAK, TIME, against, mean_ratio, reference, standings

_COUNTERS = ("strace", "perf")


def _crowding(results: Results) -> list[str]:
    crowded = any(
        case.timed and not case.unit and (case.threads or 0) > results.machine.cores for case in results.cases
    )
    return [f"* More threads than the {results.machine.cores} cores, so they take turns."] * crowded


def _contest_notes(results: Results, cases: Sequence[CaseResult]) -> list[str]:
    dropped = [row.name for case in cases for row in case.rows if row.dropped and not row.deviates]
    notes = [f"Dropped once clearly behind: {', '.join(dropped)}."] * bool(dropped)
    has_times = any(row.values(TIME) for case in cases if case.kind == "command" for row in case.rows)
    return notes + (faster_peers(results) if has_times else [])


def _relative(results: Results, row: Row, best: Row | None) -> list[Cell | str]:
    if best is None or row is best:
        return ["1" if best else "", ""]
    found = against(row, best, TIME)
    return [ratio(found, toned=results.role_of(row) == "ours"), interval(found)]


def _sizes(row: Row, *names: str) -> list[str]:
    return [size(stats.typical(values)) if values else "" for values in map(row.values, names)]


def _is_server(case: CaseResult) -> bool:
    return "load" in case.scripts


def _futex(row: Row, counter: str) -> str:
    if counter in row.syscalls:
        return f"{row.syscalls[counter].futex:,} ({row.syscalls[counter].futex_errors:,})"
    return "failed" if counter in row.gaps else ""


def _result_row(results: Results, case: CaseResult, row: Row, fastest: Row | None) -> list[Cell | str]:
    if row.failure:
        return [row.name, Cell(row.failure.partition(":")[0], "loss")]
    counts = [_futex(row, counter) for counter in _COUNTERS]
    if not row.samples:
        return [row.name, *[""] * 7, *counts]
    # A paired run's own time drifts with the machine, and only the ratio's interval means anything.
    time = seconds([stats.typical(row.values(TIME))] if row.paired else row.values(TIME))
    later = _sizes(row, "mean_resident_bytes", "final_resident_bytes") if case.kind == "command" else ["", ""]
    runs = f"{len(row.samples)} {method(row)}"
    return [row.name, time, *_relative(results, row, fastest), runs, *_sizes(row, PEAK), *later, *counts]


def results_table(results: Results) -> Table:
    headers = ["workload", "allocator", "time", "ratio", "interval", "runs"]
    headers += [f"{when} memory" for when in ("peak", "mean", "final")]
    table = Table("Results", headers + [f"futex calls (errors), {counter}" for counter in _COUNTERS], 2)
    cases = [case for case in results.cases if case.timed and not case.unit and not _is_server(case)]
    for case in cases:
        if any(row.samples or row.syscalls or row.failure for row in case.rows):
            fastest = reference(results, case, TIME)
            rows = [_result_row(results, case, row, fastest) for row in case.rows]
            if case.own_futex_calls:
                own = [f"{case.own_futex_calls[name]:,}" if name in case.own_futex_calls else "" for name in _COUNTERS]
                rows.append(["(by itself)", *[""] * 7, *own])
            table.add_case(heading(results, case), rows)
    table.notes = ["The ratio is to the time of the row marked 1, the best peer or the baseline.", *noise_notes(table)]
    if any(row.paired for case in cases for row in case.rows):
        table.notes.append("Paired rows ran two at once on one core, and show processor time; the others wall time.")
    table.notes += _crowding(results)
    table.notes += _contest_notes(results, cases)
    return table.drop_empty_columns()


def servers_table(results: Results) -> Table:
    headers = ["workload", "allocator", "load's time", "ratio", "interval", "runs", "server's processor time"]
    table = Table("Servers", headers + [f"{when} memory" for when in ("peak", "mean", "idle")], 2)
    for case in results.cases:
        fastest = reference(results, case, TIME)
        rows: list[list[Cell | str]] = []
        for row in case.rows:
            if row.failure and _is_server(case):
                rows.append([row.name, Cell(row.failure.partition(":")[0], "loss")])
            elif load := row.values("load_seconds"):
                relative = ["", ""] if row.paired else _relative(results, row, fastest)
                memory = _sizes(row, *(f"{when}_proportional_bytes" for when in ("peak", "mean", "idle")))
                used = seconds(row.values("processor_seconds"))
                rows.append([row.name, "" if row.paired else seconds(load), *relative, str(len(load)), used, *memory])
        table.add_case(heading(results, case), rows)
    table.notes = ["Memory is PSS over all the server's processes: the mean is during the load, and idle at the end."]
    table.notes += [*noise_notes(table), *_contest_notes(results, list(filter(_is_server, results.cases)))]
    return table.drop_empty_columns()


def standing_table(results: Results) -> Table:
    headers = ["workload", "fastest peer", "leanest peer", "time ratio", "interval", "peak memory ratio", "method"]
    table = Table("arena over the best peer", headers, 3)
    for kind in ("workload", "program"):
        times, peaks = standings(results, kind, TIME), standings(results, kind, PEAK)
        rows: list[list[Cell | str]] = []
        for time, peak in zip(times, peaks, strict=True):
            span = (
                "{:.2f} to {:.2f}".format(*time.ratio.interval)
                if time.ratio.spread < 10 and time.ratio.interval
                else ""
            )
            names = [time.case.name, time.peer.name, peak.peer.name]
            rows.append([*names, ratio(time.ratio), span, ratio(peak.ratio), method(time.peer)])
        if rows:
            rows.append(["geometric mean", "", "", f"{mean_ratio(times):.2f}", "", f"{mean_ratio(peaks):.2f}"])
        table.add_section(rows)
    table.notes = [*noise_notes(table), "Each workload counts once in a mean."]
    return table


def usage_table(results: Results) -> Table:
    counts = ("minor_faults", "major_faults", "voluntary_switches", "involuntary_switches")
    headers = ["workload", "allocator", "wall", "user", "system", *(name.replace("_", " ") for name in counts)]
    table = Table("Time, page faults and context switches", headers, 2)
    for case in results.cases:
        rows = [
            [
                row.name,
                *(seconds(row.values(name)) for name in ("wall_seconds", "user_seconds", "system_seconds")),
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
            [row.name, counter, *("" if count is None else f"{count:,}" for count in counts.model_dump().values())]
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
    if row.paired:  # it had half of one core
        return None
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
