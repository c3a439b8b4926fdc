import json
import os
from pathlib import Path

import pytest
from made_up import case, pair_up, results, row, save

from arena_bench import standing, stats
from arena_bench.cli import measuring
from arena_bench.report.text import build_tables

TWO = ("-a", "glibc,arena")


def lines(*rows):
    (table,) = build_tables(results(case("loop", *rows)), ["results"])
    return {
        line[1].text: dict(zip(table.headers, (cell.text for cell in line), strict=True)) for line in table.sections[0]
    }


def test_both_runs_of_a_pair_are_alive_at_once_on_the_same_core(measure):
    # The first two runs are the proofs. Each later one ends only when the other of its pair has begun.
    script = """grep Cpus_allowed_list /proc/self/status >> log
        until lines=$(wc -l < log); [ $((lines < 3 || lines % 2 == 0)) = 1 ]; do sleep 0.01; done"""
    rows = measure("compare", *TWO, "--paired", "--runs", 3, "--timeout", "20s", "sh", "-c", script).rows
    assert Path("log").read_text().split()[5::2] == [str(max(os.sched_getaffinity(0)))] * 6
    for own, other in zip(rows["arena"]["samples"], rows["glibc"]["samples"], strict=True):
        assert (own["partner"], own["partner_time"]) == ("glibc", other["user_seconds"] + other["system_seconds"])


def test_a_pair_is_prepared_once(measure):
    measure("compare", *TWO, "--paired", "--runs", 2, "--warmup", 1, "--prepare", "echo >> log", "true")
    assert len(Path("log").read_text()) == 2 + 1 + 2


@pytest.mark.parametrize("options", [[], ["--ignore-failure"]])
def test_a_command_that_cannot_run_twice_at_once_is_told_so(measure, options):
    # In the pair, the third and fourth runs, the one with the lock keeps it until the other has been refused.
    script = """echo >> runs; mkdir lock || { touch refused; exit 7; }
        until [ -e refused ] || [ $(wc -l < runs) -lt 3 ]; do sleep 0.01; done; rmdir lock"""
    finished = measure("compare", *TWO, "--paired", *options, "sh", "-c", script)
    assert finished.status == 2
    assert "cannot run twice at once" in finished.err
    assert "exit status 7" in finished.err


def test_the_other_rows_are_paired_anew_if_arena_fails(measure):
    script = '[ -z "$ARENA_DESIGN" ] || mkdir once || kill -TERM $$'
    rows = measure("compare", "-a", "arena,glibc,jemalloc", "--paired", "sh", "-c", script).rows
    assert rows["arena"]["failure"].startswith("crashed")
    assert [sample["partner"] for sample in rows["glibc"]["samples"]] == ["jemalloc"]


def test_contention_is_measured_in_turn_and_the_table_says_so(measure):
    finished = measure(
        "run", "--paired", "-W", "handoff/written,vectors/1,vectors/2", *TWO, "-m", "time", "--scale", 0.001
    )
    paired = [bool(case["rows"][0]["samples"][0]["partner"]) for case in finished.results["cases"]]
    assert paired == [False, True, False]
    assert (finished.out.count("1 in turn"), finished.out.count("1 paired")) == (4, 2)


@pytest.mark.parametrize(
    ("arguments", "paired"),
    [
        ([], {"loop", "vectors/1", "fragment"}),
        (["--in-turn"], set()),
        (["-W", "main"], set()),
        (["-a", "designs"], set()),
    ],
)
def test_the_default_run_is_paired_where_that_fits(bench, monkeypatch, arguments, paired):
    planned = []
    monkeypatch.setattr(measuring, "_measure", lambda cases, *_: planned.extend(cases))
    bench(*arguments)
    assert len(planned) == 8
    assert {case.name for case in planned if case.pairing} == paired


def test_a_default_run_that_is_out_of_time_makes_three_runs_a_row(bench, native, monkeypatch):
    monkeypatch.setattr(measuring, "_DEFAULT_RUN_SECONDS", 0)
    bench("--build-dir", native.directory, "--scale", 0.0001, "-m", "time", "--export-json", "saved.json")
    cases = json.loads(Path("saved.json").read_text())["cases"]
    assert len(cases) == 8
    assert {len(row["samples"]) for case in cases for row in case["rows"] if row["name"] == "glibc"} == {3}


def test_pairs_show_three_percent_through_a_drift_that_hides_it():
    arena, glibc = pair_up("arena", glibc=1 / 1.03)
    assert not stats.ratio(arena.values("time"), glibc.values("time")).significant
    found = lines(arena, glibc)["arena"]
    assert (found["ratio"], found["runs"]) == ("1.03", "10 paired")


def test_rows_that_never_met_are_compared_through_their_partner():
    found = lines(*pair_up("arena", glibc=1.1, jemalloc=1.32))  # jemalloc ran while the machine was faster
    assert [found[name]["ratio"] for name in ("arena", "glibc", "jemalloc")] == ["0.91", "1", "1.20"]


def test_the_best_peer_is_not_the_one_that_ran_while_the_machine_was_faster():
    raced = case("loop", *pair_up("arena", glibc=1.1, jemalloc=1.32))
    found = standing.standing_on(results(raced), raced, standing.TIME)
    assert (found.peer.name, round(found.ratio.value, 2)) == ("glibc", 0.91)


def test_a_ratio_with_a_wide_interval_is_marked_and_explained(bench):
    noisy = row("arena")
    for sample, seconds in zip(noisy.samples, (0.3, 0.5, 1, 2, 3), strict=True):
        sample.wall_seconds = seconds
    assert lines(noisy, row("glibc"))["arena"]["ratio"].endswith("?")
    assert "too rough" in bench("report", save("noisy.json", case("loop", noisy, row("glibc")))).out
    assert "?" not in bench("report", save("steady.json", case("loop", row("arena"), row("glibc")))).out
