"""How `compare` spends its runs. The error rates are counted on made-up timings, with fixed seeds."""

import os
import re

import pytest
from made_up import case, results, row
from simulation import Truth, contest

from arena_bench import choice, standing
from arena_bench.cli import measuring
from arena_bench.measure import progress
from arena_bench.measure.contest import ENOUGH_ROUNDS, MOST_ROUNDS, Contest
from arena_bench.report.verdict import verdict

LEVEL = dict.fromkeys(["arena", "glibc", "tcmalloc", "jemalloc", "mimalloc"], Truth())
SHORT, LONG = 55, 400  # runs in all: the first is what a minute buys of a job of one second
TRIALS = int(os.environ.get("BENCH_SIMULATED_CONTESTS", "30"))
both_methods = pytest.mark.parametrize("paired", [False, True], ids=["in turn", "paired"])


def contests(runs, paired, **truths):
    return [contest(seed, LEVEL | truths, runs, paired=paired) for seed in range(TRIALS)]


def names(rows):
    return [each.name for each in rows]


@both_methods
def test_identical_rows_are_seldom_told_apart_however_often_they_are_looked_at(paired):
    ended = contests(LONG, paired)
    choices = [choice.choose(each) for each in ended]
    assert sum(any(each.dropped for each in found.rows) for found in ended) <= 0.04 * TRIALS
    assert sum(each.pick.name != "glibc" for each in choices) <= 0.04 * TRIALS
    assert sum(len(each.level) == 4 for each in choices) >= 0.9 * TRIALS


@both_methods
def test_a_row_that_is_five_percent_ahead_is_found_early_and_its_interval_holds_the_truth(paired):
    ended = contests(LONG, paired, mimalloc=Truth(0.95))
    choices = [choice.choose(each) for each in ended]
    assert {each.pick.name for each in choices} == {"mimalloc"}
    intervals = [standing.against(each.pick, each.incumbent, standing.TIME).interval for each in choices]
    assert sum(low <= 0.95 <= high for low, high in intervals) >= 0.96 * TRIALS
    assert sum(len(each.samples) for found in ended for each in found.rows) < TRIALS * LONG / 2


@both_methods
@pytest.mark.parametrize("noisy", ["arena", "jemalloc"])  # the first starts out in every pair
def test_a_row_is_not_among_the_best_for_its_noise(paired, noisy):
    choices = [choice.choose(each) for each in contests(SHORT, paired, glibc=Truth(1.3), **{noisy: Truth(1.05, 0.3)})]
    assert sum(noisy in names([each.pick, *each.level]) for each in choices) <= 0.01 * TRIALS
    assert sum(each.pick.name != "glibc" for each in choices) >= 0.9 * TRIALS


@both_methods
def test_the_runs_go_to_the_close_rows(paired):
    behind = {"arena": Truth(1.5), "glibc": Truth(2), "tcmalloc": Truth(1.5)}
    ended = contest(0, LEVEL | behind, LONG, paired=paired)
    rounds = {each.name: len({sample.round for sample in each.samples}) for each in ended.rows}
    assert names(each for each in ended.rows if each.dropped) == list(behind)
    assert max(rounds[name] for name in behind) == rounds["glibc"] == ENOUGH_ROUNDS
    assert 3 * ENOUGH_ROUNDS < rounds["jemalloc"] == rounds["mimalloc"]


@both_methods
def test_a_contest_that_is_cut_short_at_any_run_can_be_reported(paired):
    ended = contest(0, LEVEL | {"arena": Truth(1.5)}, SHORT, paired=paired)
    while any(each.samples for each in ended.rows):
        max(ended.rows, key=lambda each: each.samples[-1].round if each.samples else -1).samples.pop()
        assert verdict(results(ended), ended)[-1].startswith(("Run: ", "No verdict"))


def test_rows_that_never_settle_stop_at_the_most_rounds():
    ended = contest(0, dict.fromkeys(["arena", "glibc"], Truth(noise=0.2)), 10**6, paired=False)
    assert len(ended.rows[0].samples) == MOST_ROUNDS == 200


def test_a_dropped_row_is_compared_on_the_rounds_that_it_ran_in():
    early, whole = row("glibc", 1.2, runs=4), row("arena", 1, runs=20)
    for each in (early, whole):
        for number, sample in enumerate(each.samples):
            sample.round = number
            sample.wall_seconds *= 2 if number >= 4 else 1  # the machine slowed down
    assert standing.against(early, whole, standing.TIME).value == pytest.approx(1.2, abs=0.02)
    assert names(standing.ranked([early, whole], standing.TIME)) == ["arena", "glibc"]


def test_rows_come_back_when_the_one_that_beat_them_fails():
    rows = [row("arena", 1), row("tcmalloc", 2), row("jemalloc", 2), row("mimalloc", 1)]
    rules = Contest(case("app", *rows), None)
    rules.rounds = 4
    assert names(rules.entrants()) == ["arena", "mimalloc"]
    rules.rounds = 5
    rows[0].failure = rows[3].failure = "crashed"
    assert names(rules.entrants()) == ["tcmalloc", "jemalloc"]


@pytest.fixture
def race(measure):
    """With no fixed number of runs."""
    return lambda *arguments: measure("compare", *arguments, runs=())


def runs_of(finished):
    return {name: len(each["samples"]) for name, each in finished.rows.items()}


# Under arena it takes a hundred times as long, in processor time too.
SLOW_ARENA = ("sh", "-c", '[ -z "$ARENA_DESIGN" ] || while [ $((i += 1)) -lt 100000 ]; do :; done')


@pytest.mark.parametrize("method", ["--in-turn", "--paired"])
def test_a_real_contest_drops_the_slow_row_and_ends_with_the_line_to_run(race, method):
    finished = race("-a", "arena,glibc", method, *SLOW_ARENA)
    assert [each["dropped"] for each in finished.rows.values()] == [True, False]
    assert max(runs_of(finished).values()) < MOST_ROUNDS
    assert "Dropped once clearly behind: arena." in finished.out
    assert finished.out.splitlines()[-3].startswith("Keep glibc")
    assert finished.out.splitlines()[-1].startswith("Run: sh -c '[ -z")


@pytest.mark.parametrize("method", ["--in-turn", "--paired"])
def test_a_fixed_number_of_runs_is_made_however_far_behind_a_row_is(measure, method):
    assert runs_of(measure("compare", "-a", "arena,glibc", method, "-r", 5, *SLOW_ARENA)) == {"arena": 5, "glibc": 5}


def test_a_time_limit_that_has_passed_leaves_three_runs_and_the_default_one_six(race, monkeypatch):
    monkeypatch.setattr(standing.stats, "CERTAINTY", 1 - 1e-15)  # so that chance drops nothing
    monkeypatch.setattr(standing.stats, "_UNMISTAKABLE", 10**6)
    monkeypatch.setattr(measuring, "_COMPARE_SECONDS", 0)
    assert runs_of(race("-a", "arena,glibc", "--time-limit", "1 ms", "true")) == {"arena": 3, "glibc": 3}
    assert runs_of(race("-a", "arena,glibc", "true")) == {"arena": 6, "glibc": 6}


@pytest.mark.parametrize("method", ["--in-turn", "--paired"])
def test_a_row_whose_only_rival_crashes_gets_its_runs_alone(race, method):
    script = '[ -z "$ARENA_DESIGN" ] || mkdir once || kill -TERM $$'
    finished = race("-a", "arena,glibc", method, "sh", "-c", script)
    assert runs_of(finished)["glibc"] == 20
    assert "Keep glibc: the command failed" in finished.out


def test_a_row_that_skips_the_work_is_not_recommended(race):
    script = '[ -n "$ARENA_DESIGN" ] || { sleep 0.05; echo done; }'
    finished = race("-a", "arena,glibc,jemalloc", "--time-limit", "1ms", "sh", "-c", script)
    assert "The verdict leaves out arena" in finished.out
    assert "arena" not in finished.out.rpartition("Command: ")[2]


def test_a_log_is_told_the_round_and_the_time_left(race, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    finished = race("-a", "arena,glibc", "--time-limit", "1h", *SLOW_ARENA)
    assert re.search(r"round 2: glibc; up to (1 hour|5\d minutes) left", finished.err)


def test_a_terminal_is_told_the_same_and_a_name_stays_text(measure, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    finished = measure("compare", "-a", "glibc", "--name", "[red]\x1b[5m", "true")
    assert re.search(r"about \d+ seconds? left.*\[red\]\\x1b\[5m: round 1: glibc", finished.err)
