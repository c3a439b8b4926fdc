"""Results with chosen figures, for the tests of what is done with results."""

from pathlib import Path

from arena_bench.results import Allocator, CaseResult, Machine, Results, Row, Sample

MACHINE = Machine(
    processor="test", cores=2, memory_bytes=1 << 30, page_bytes=4096, system="Linux", kernel="6", huge_pages="never"
)
ROLES = {"arena": "ours", "one-lock": "design", "glibc-huge-pages": "tuned"}


def row(name, seconds=1.0, peak=1 << 20, runs=5, **figures):
    samples = [
        Sample(
            wall_seconds=seconds * (1 + (run - runs // 2) / 1000),
            user_seconds=seconds,
            system_seconds=0,
            peak_resident_bytes=peak,
            minor_faults=1,
            major_faults=0,
            voluntary_switches=1,
            involuntary_switches=0,
            figures=figures,
        )
        for run in range(runs)
    ]
    return Row(name=name, allocator=name, samples=samples)


def pair_up(anchor, **quotients):
    """Rows that each ran with `anchor` and took so many times its time, while the machine's speed varied fivefold."""
    rows = [Row(name=name, allocator=name) for name in (anchor, *quotients)]
    for number, (rival, quotient) in enumerate(zip(rows[1:], quotients.values(), strict=True)):
        for run in range(10):
            seconds = (1 + run % 5) * 10**-number
            times = (seconds, seconds * quotient * (1 + (run - 4.5) / 2000))
            for own, other, side in ((rows[0], rival, 0), (rival, rows[0], 1)):
                fields = {"wall_seconds": sum(times), "partner": other.name, "partner_time": times[1 - side]}
                own.samples.append(row("", times[side], runs=1).samples[0].model_copy(update=fields))
    return rows


def case(name, *rows, **fields):
    return CaseResult(**{"name": name, "series": name, "kind": "workload", "command": [name], "rows": rows} | fields)


def results(*cases):
    names = dict.fromkeys(row.allocator for case in cases for row in case.rows)
    allocators = [Allocator(name=name, role=ROLES.get(name, "peer"), library="lib.so", version="1") for name in names]
    return Results(
        created="2026-01-01", invocations=["test"], machine=MACHINE, allocators=allocators, inherited={}, cases=cases
    )


def save(name, *cases):
    Path(name).write_text(results(*cases).model_dump_json())
    return name
