import os
import subprocess
from pathlib import Path

import pytest
from made_up import case, pair_up, results, row

from arena_bench.report import summary
from arena_bench.report.verdict import verdict
from arena_bench.results import Row

MIB = 1 << 20


def sentences(*rows, **fields):
    raced = case("app", *rows, kind="command", shell_line="app", **fields)
    found = results(raced)
    for allocator in found.allocators:
        allocator.library, allocator.version = f"/lib/{allocator.name}.so", f"{allocator.name} 1"
    return verdict(found, raced)


def noisy(name, *seconds):
    made = row(name, runs=len(seconds))
    for sample, each in zip(made.samples, seconds, strict=True):
        sample.wall_seconds = each
    return made


def test_it_says_what_to_use_what_that_gains_over_glibc_and_the_line_to_run():
    assert sentences(row("arena", 0.9), row("glibc", 1, 100 * MIB), row("jemalloc", 0.8, 110 * MIB))[::2] == [
        "Use jemalloc: against glibc, it takes 20% less time and 10% more memory at the peak.",
        "Run: LD_PRELOAD=/lib/jemalloc.so app",
    ]


def test_a_gain_has_its_interval_and_the_next_row_is_named():
    advice, rest, _ = sentences(row("arena", 0.9), row("glibc", 1), noisy("jemalloc", 0.79, 0.8, 0.81, 0.8))
    assert "it takes 20% less time (18% to 22%) and the same memory at the peak within 1%" in advice
    assert rest.startswith("Of the others, the fastest, arena, takes 12% more time")


def test_level_leaders_are_said_to_be_within_so_many_percent():
    rows = row("arena", 0.8), row("glibc", 1), noisy("jemalloc", 0.8, 0.805, 0.81, 0.815)
    assert sentences(*rows)[1] == "Of the others, jemalloc is level with it in time, within 4%."


def test_glibc_is_kept_unless_another_is_shown_to_be_better():
    advice, _, line = sentences(row("arena", 0.995), row("glibc", 1))
    assert (advice, line) == ("Keep glibc: no other allocator is shown to be faster.", "Run: app")


def test_runs_that_are_too_noisy_are_no_praise_of_glibc():
    assert "too noisy to show" in sentences(noisy("arena", 0.5, 0.7, 1.2), noisy("glibc", 0.7, 1, 1.5))[0]


def test_a_noisy_row_with_the_lowest_mean_neither_leads_nor_is_level():
    advice, rest, _ = sentences(noisy("arena", 0.4, 0.45, 0.5, 0.55), row("glibc", 2), row("jemalloc", 0.55))
    assert advice.startswith("Use jemalloc")
    assert "arena is too noisy to place" in rest
    assert "level" not in rest


def test_a_noisy_row_that_is_certainly_ahead_leads():
    assert sentences(noisy("arena", 0.1, 0.15, 0.2), row("glibc", 2), row("jemalloc", 1))[0].startswith("Use arena")


@pytest.mark.parametrize(
    ("seconds", "mebibytes", "pick"),
    [(1.04, 89, "jemalloc"), (1.06, 50, "arena"), (1.04, 91, "arena")],
)
def test_a_row_within_five_percent_of_the_fastest_wins_by_a_tenth_less_memory(seconds, mebibytes, pick):
    rows = row("arena", 1, 100 * MIB), row("glibc", 2, 100 * MIB), row("jemalloc", seconds, mebibytes * MIB)
    advice, rest, _ = sentences(*rows)
    assert advice.startswith(f"Use {pick}")
    assert ("arena takes 4% less time" in rest) == (pick == "jemalloc")
    assert ("jemalloc is leaner, with 6% more time" in rest) == (mebibytes == 50)


def test_less_than_a_mebibyte_is_no_saving():
    assert sentences(row("arena", 1, 1.1 * MIB // 1), row("glibc", 1, 2 * MIB))[0].startswith("Keep glibc")
    assert sentences(row("arena", 1, MIB), row("glibc", 1, 2 * MIB))[0].startswith("Use arena")


def test_a_small_gain_in_time_does_not_buy_much_more_memory():
    advice, _ = sentences(row("arena", 0.97, 200 * MIB), row("glibc", 1, 100 * MIB))
    assert advice.startswith("Keep glibc: against arena, it takes 3% more time")


def test_a_server_is_judged_when_idle_too():
    rows = [row("arena", 1), row("glibc", 1)]
    for each, idle in zip(rows, (10, 100), strict=True):
        for sample in each.samples:
            sample.idle_proportional_bytes = idle * MIB
    assert "90% less memory when idle" in sentences(*rows, idle_seconds=3)[1]


@pytest.mark.parametrize(("seconds", "is_warned"), [(0.019, True), (0.021, False)])
def test_a_very_short_command_is_warned_of(seconds, is_warned):
    found = results(case("app", row("arena", seconds), row("glibc", seconds), kind="command"))
    assert ("under 20 ms" in "".join(summary.warnings(found))) == is_warned


def test_pairs_speak_of_processor_time():
    assert "20% less processor time" in sentences(*pair_up("arena", glibc=1.25))[0]


def test_a_program_that_is_linked_to_a_peer_is_judged_against_that_peer():
    rows = row("arena", 0.5), row("glibc", 2), row("jemalloc", 1)
    assert "against jemalloc, it takes 50% less time" in sentences(*rows, incumbent="jemalloc")[0]
    assert sentences(row("glibc", 1), row("jemalloc", 2), incumbent="jemalloc")[-1].endswith("=/lib/glibc.so app")


def test_without_glibc_the_gain_is_over_the_next_row():
    assert sentences(row("arena", 1), row("jemalloc", 2))[0].startswith("Use arena: against jemalloc, it takes 50%")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([row("arena", runs=1), row("glibc", 3, runs=1)], "it takes two runs"),
        ([row("arena", runs=2), row("glibc", 3, runs=1)], "it takes two runs"),
        ([Row(name=name, allocator=name, failure="crashed") for name in ("arena", "glibc")], "under any allocator"),
    ],
)
def test_there_is_no_verdict_without_evidence(rows, cause):
    (sentence,) = sentences(*rows)
    assert sentence.startswith("No verdict")
    assert cause in sentence


def test_a_library_whose_path_the_loader_would_split_is_to_be_copied():
    assert sentences(row("my lib", 1), row("glibc", 2))[-1].startswith("Copy /lib/my lib.so to a path without spaces")


def test_the_line_runs_the_same_command_under_the_chosen_allocator(measure, monkeypatch):
    word = "a b'\"<$HOME\\n\n\x1bé\udcff"
    Path("my input").write_text("text")
    script = '[ "$FAST" ] || exit; { printf %s "$0|$FAST|$PYTHONMALLOC|"; cat; grep -c libarena /proc/$$/maps; } > seen'
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONMALLOC", "malloc")
        options = ["-a", "arena,glibc", "-r", 2, "--setting", "arena", "FAST=x y", "--input", "my input"]
        line = measure("compare", *options, "sh", "-c", f"{script}; true", word).out.splitlines()[-1]
    Path("seen").unlink()
    subprocess.run(["bash", "-c", line.removeprefix("Run: ")], check=True)
    seen, _, mappings = Path("seen").read_bytes().rpartition(b"text")
    assert (seen, int(mappings) > 0) == (os.fsencode(f"{word}|x y|malloc|"), True)
