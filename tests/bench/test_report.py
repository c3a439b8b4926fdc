import base64
import csv
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from made_up import case, results, row, save

from arena_bench.report.text import build_tables
from arena_bench.results import Latency, Syscalls, Timeline

HOSTILE = "=cmd|'a b' <script>\"$x^$\" [red]\x1b[2J"


def cells(found, name):
    (table,) = build_tables(found, [name])
    return [[cell.text for cell in line] for section in table.sections for line in section]


def test_arena_is_set_against_the_best_peer_and_not_a_design_or_a_tuned_one():
    rows = [row("arena", 1), row("one-lock", 0.1), row("glibc-huge-pages", 0.1), row("glibc", 4), row("jemalloc", 2)]
    assert cells(results(case("loop", *rows)), "standing")[0][:4] == ["loop", "jemalloc", "glibc", "0.50"]


def test_each_workload_counts_once_in_the_geometric_mean():
    vectors = [case(f"vectors/{n}", row("arena", 1), row("glibc", 4), series="vectors") for n in (1, 2, 4)]
    found = results(case("loop", row("arena", 1), row("glibc", 1)), *vectors)
    assert cells(found, "standing")[-1][:4] == ["geometric mean", "", "", "0.50"]


def test_a_row_that_crashed_late_does_not_win():
    crashed = row("jemalloc", 0.1).model_copy(update={"failure": "crashed (Aborted)"})
    found = results(case("loop", row("arena", 1), row("glibc", 2), crashed))
    assert cells(found, "standing")[0][1] == "glibc"
    assert cells(found, "results")[2][1:3] == ["jemalloc", "crashed (Aborted)"]


def test_memory_lines_relate_one_case_to_another():
    found = results(
        case("phases/all", row("arena", peak=300)),
        case("phases/one", row("arena", peak=200)),
        case("burst/remote", row("arena", idle_resident_bytes=1024, busy_resident_bytes=40960), idle_seconds=3),
    )
    assert [line[1:] for line in cells(found, "memory")] == [
        ["peak / one phase's", "1.50×"],
        ["RSS after 3 s idle", "1.00 KiB"],
        ["share of the peak", "2.5%"],
    ]


@pytest.mark.parametrize("sizes", [[(2, 1), (4, 1)], [(4, 0.5), (4, 1)]])
def test_phases_are_compared_at_the_same_threads_and_scale(sizes):
    cases = [
        case(series, row("arena", peak=int(peak * threads * scale)), threads=threads, scale=scale)
        for series, peak in [("phases/all", 300), ("phases/one", 200)]
        for threads, scale in sizes
    ]
    assert [line[-1] for line in cells(results(*cases), "memory")] == ["1.50×", "1.50×"]


def test_a_big_heap_is_compared_with_the_small_one_of_its_own_run():
    cases = [
        case(f"sizes/server-{size}", row("arena", peak=int(peak * factor), peak_live_bytes=10), scale=scale * factor)
        for factor in (0.3, 1)
        for size, scale, peak in [("small", 0.1, 100), ("big", 1, 200)]
    ]
    lines = cells(results(*cases), "memory")
    assert [line[-1] for line in lines if line[1] == "peak per byte / small"] == ["2.00×", "2.00×"]


def test_thread_counts_past_the_cores_are_marked():
    cases = [case(f"v/{n}", row("arena", calls=n * 1e6, work_seconds=1), series="v", threads=n) for n in (2, 4)]
    (table,) = build_tables(results(*cases), ["scaling"])
    assert table.headers[2:] == ["2 threads", "4 threads*"]
    assert [cell.text for cell in table.sections[0][0][2:]] == ["2.00", "4.00"]


def closing(bench, *cases, **versions):
    found = results(*cases)
    for allocator in found.allocators:
        allocator.version = versions.get(allocator.name, allocator.version)
    Path("r.json").write_text(found.model_dump_json())
    return bench("report", "r.json").out.rpartition("\n\n")[2].splitlines()


def test_the_closing_lines_name_the_peers_versions_and_the_faster_ones_that_were_not_raced(bench):
    def rows(seconds):
        return row("arena", 1), row("tcmalloc", seconds), row("mimalloc", 9)

    vectors = [case(f"vectors/{n}", *rows(4), series="vectors") for n in (1, 2, 4)]
    mean, advice = closing(
        bench, case("loop", *rows(1)), *vectors, tcmalloc="gperftools 2.9", mimalloc="mimalloc 3.4.3"
    )
    assert mean.startswith("Against gperftools 2.9 and mimalloc 3.4.3, arena takes 0.50 of the fastest one's time")
    assert mean.endswith("2 workloads, each counted once.")
    assert "not raced: gperftools 2.18, snmalloc and rpmalloc; " in advice
    assert "--allocator NAME=PATH" in advice


def test_no_faster_peers_are_named_when_all_were_raced(bench):
    versions = {"tc": "gperftools 2.18", "mi": "mimalloc 3.0.1", "sn": "snmalloc", "rpmalloc": "rp.so"}
    cases = [case(name, row("arena"), *map(row, versions)) for name in ("loop", "large")]
    (mean,) = closing(bench, *cases, **versions)
    assert mean.startswith("Against gperftools 2.18, mimalloc 3.0.1, sn (snmalloc) and rpmalloc (rp.so), ")


def test_the_closing_mean_admits_a_workload_on_which_arena_failed(bench):
    cases = [case(name, row("arena"), row("glibc")) for name in ("loop", "large", "fragment")]
    cases[2].rows[0].failure = "crashed (Aborted)"
    assert closing(bench, *cases)[0].endswith("it leaves out fragment, where arena failed.")


def test_users_text_stays_text_in_every_output(bench):
    measured = row(HOSTILE)
    measured.syscalls = {"strace": Syscalls(futex=3)}
    measured.latency = Latency(calls=9, nanoseconds={"50": 20, "worst": 90})
    measured.timeline = Timeline(memory=[(time, 9, 9) for time in range(9)], live=[(0, 5)])
    saved = save("r.json", case(HOSTILE, measured, row("glibc", 2), kind="command"))
    exports = ["--export-csv", "r.csv", "--export-markdown", "r.md", "--export-html", "r.html"]
    shown = HOSTILE.replace("\x1b", r"\x1b")

    assert shown in bench("report", saved, *exports).out
    assert next(csv.DictReader(Path("r.csv").read_text().splitlines()))["allocator"] == f"'{shown}"
    assert r"=cmd\|'a b' \<script\>" in Path("r.md").read_text()
    page = Path("r.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "http" not in re.sub(r"base64,[^\"]*", "", page)
    plots = [ElementTree.fromstring(base64.b64decode(image)) for image in re.findall(r"base64,([^\"]*)", page)]
    assert len(plots) == 5
    assert not any("script" in element.tag for plot in plots for element in plot.iter())


def test_the_plot_is_written_as_an_image(bench):
    bench("report", save("r.json", case("loop", row("arena"), row("glibc", 9))), "--export-plot", "r.PNG")
    assert Path("r.PNG").read_bytes().startswith(b"\x89PNG")


def test_the_plot_holds_every_workload_whatever_its_rows(bench):
    cases = [
        case("loop", row("arena"), row("glibc")),
        case("large", row("arena"), row("jemalloc")),
        case("locks", row("pthread"), row("spin"), baseline="pthread"),
    ]
    bench("report", save("r.json", *cases), "--export-plot", "r.svg")
    texts = re.findall(r"<!-- (.*) -->", Path("r.svg").read_text())
    assert {"loop", "large", "locks", "jemalloc", "spin"} <= set(texts)
    assert (texts.count("the fastest peer"), texts.count("pthread")) == (2, 2)


def test_a_file_that_cannot_be_written_costs_no_other_output(bench):
    saved = save("r.json", case("loop", row("arena")))
    finished = bench("report", saved, "--export-json", "/dev/full", "--export-csv", "r.csv")
    assert "No space left" in finished.complaint()
    assert "loop" in finished.out
    assert "loop" in Path("r.csv").read_text()
