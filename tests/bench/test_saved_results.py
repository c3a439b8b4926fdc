import json
from pathlib import Path

import pytest
from made_up import case, pair_up, results, row, save

from arena_bench.results import Latency, Row, load


def test_a_file_of_format_version_1_still_loads(bench):
    finished = bench("report", Path(__file__).with_name("results_v1.json"), "--tables", "all")
    assert finished.status == 0
    assert all(title in finished.out for title in ("Results", "System calls", "Latency"))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:100], "it is not JSON"),
        (lambda text: "[]", "no format_version"),
        (lambda text: text.replace('"format_version":1', '"format_version":2'), "format version 2"),
        (lambda text: text.replace('"wall_seconds":1.0,', '"wall_seconds":NaN,'), "wall_seconds"),
        (lambda text: text.replace('"allocator":"arena"', '"allocator":"other"'), "unlisted allocator other"),
    ],
)
def test_a_damaged_file_gets_one_line_that_names_the_damage(bench, damage, cause):
    path = Path(save("r.json", case("loop", row("arena"))))
    path.write_text(damage(path.read_text()))
    assert cause in bench("report", path).complaint()


def test_a_file_that_an_editor_saved_again_still_loads(bench):
    path = Path(save("r.json", case("loop", row("arena"))))
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding="utf-8-sig", newline="\r\n")
    assert bench("report", path).status == 0


def test_an_export_never_overwrites_its_input(bench):
    saved = save("r.json", case("loop", row("arena")))
    assert "would overwrite" in bench("report", saved, "--export-html", "./r.json").complaint()


def test_joining_adds_measurements_but_never_mixes_times_from_different_runs(bench):
    latency = Row(name="arena", allocator="arena", latency=Latency(calls=1, nanoseconds={"worst": 5}))
    files = [
        save("1.json", case("loop", row("arena", 1), row("glibc", 1)), case("large", row("arena"))),
        save("2.json", case("loop", row("arena", 3))),
        save("3.json", case("loop", latency)),
    ]
    bench("report", *files, "--export-json", "all.json")
    loop, large = load(Path("all.json")).cases
    assert [len(row.samples) for row in (*loop.rows, *large.rows)] == [5, 0, 5]
    assert (loop.rows[0].samples[0].user_seconds, loop.rows[0].latency) == (3, latency.latency)


@pytest.mark.parametrize(
    ("new", "options", "status", "word"),
    [
        (row("arena", 1.1), [], 1, "regression: slower"),
        (row("arena", 1.1), ["--threshold", "20%"], 0, "ok"),
        (row("arena", 0.5), [], 0, "ok"),
        (row("arena", peak=2 << 20), [], 1, "regression: larger"),
        (Row(name="arena", allocator="arena", failure="crashed"), [], 1, "regression: crashed"),
    ],
)
def test_the_exit_status_of_diff_tells_of_a_regression(bench, new, options, status, word):
    finished = bench(
        "diff", save("old.json", case("loop", row("arena"))), save("new.json", case("loop", new)), *options
    )
    assert finished.status == status
    assert word in finished.out


@pytest.mark.parametrize(
    ("saved", "typed"), [("My_Lib", "my_lib"), ("my_lib", "MY-LIB"), ("arena", "tiered"), ("tiered", "tiered")]
)
def test_diff_judges_only_the_allocators_that_are_named(bench, saved, typed):
    old, new = (save(f"{time}.json", case("loop", row(saved, time), row("glibc", time))) for time in (1, 2))
    assert "Regressions: 1." in bench("diff", old, new, "--allocators", typed).out


def test_diff_does_not_pass_results_that_it_cannot_compare(bench):
    old, new = (save(f"{scale}.json", case("loop", row("arena"), scale=scale)) for scale in (1, 2))
    assert "in common" in bench("diff", old, new).complaint()


def test_a_file_of_the_first_release_joins_and_diffs_with_a_paired_one(bench):
    first_release = Path(__file__).with_name("results_v1.json")
    old = load(first_release)
    timed = next(case for case in old.cases if case.timed and len(case.rows) > 1)
    new = old.model_copy(deep=True, update={"cases": [timed.model_copy()]})
    new.cases[0].rows = pair_up(timed.rows[0].name, **{timed.rows[1].name: 1.5})
    Path("new.json").write_text(new.model_dump_json())

    assert "so processor times are compared" in bench("diff", first_release, "new.json").out
    assert "paired" in bench("report", first_release, "new.json", "--export-json", "all.json").out
    joined = next(case for case in load(Path("all.json")).cases if case.name == timed.name)
    assert joined.rows[0].syscalls == timed.rows[0].syscalls != {}
    assert all(counts.mprotect is None for counts in joined.rows[0].syscalls.values())


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda new: None, None),
        (lambda new: new.allocators[0].settings.update(A="1"), "settings of arena differ: A was not set, and is 1."),
        (lambda new: new.inherited.update(ARENA_X="a b"), "ARENA_X was not set, and is a b."),
        (lambda new: setattr(new, "inherited", None), None),
        (lambda new: new.cases[0].command.append("-v"), "the command was app, and is app -v."),
        (lambda new: new.cases[0].scripts.update(prepare="sync"), "--prepare was not set, and is sync."),
        (lambda new: setattr(new.machine, "cores", 64), "different machines: cores was 2, and is 64."),
    ],
)
def test_diff_says_what_else_differs_between_the_files(bench, change, warning):
    old = case("app", row("arena"), kind="command")
    new = results(old).model_copy(deep=True)
    change(new)
    Path("new.json").write_text(new.model_dump_json())
    finished = bench("diff", save("old.json", old), "new.json")
    assert finished.status == 0
    assert warning in finished.out if warning else "Warning" not in finished.out


def test_different_commands_of_one_name_are_not_joined(bench):
    files = [save(f"{word}.json", case("job", row("arena"), kind="command", command=[word])) for word in "ab"]
    assert "different commands" in bench("report", *files).complaint()
