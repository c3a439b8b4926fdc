"""What cannot be read gets one line with the cause, and nothing that is read does harm."""

import json
import re
from pathlib import Path

import pytest
from subjects import WITHOUT_RIGHTS, Subject, refusal, run, wait_until


def test_no_such_process():
    past_the_last = Path("/proc/sys/kernel/pid_max").read_text().strip()
    assert refusal(past_the_last) == f"arena-stat: no such process: {past_the_last}"


@pytest.mark.parametrize("options", [[], ["--tree"]])
def test_a_process_without_arena(options):
    with Subject(library="") as subject:
        assert refusal(*options, subject.pid) == f"arena-stat: process {subject.pid} does not use arena"


def test_a_process_that_has_ended():
    with Subject() as subject:
        subject.process.kill()
        wait_until(lambda: ") Z " in Path(f"/proc/{subject.pid}/stat").read_text())
        assert refusal(subject.pid) == f"arena-stat: process {subject.pid} has ended"


@pytest.mark.parametrize("what", ["layout", "version"])
def test_another_layout_is_another_version(what):
    with Subject(f"damage {what}") as subject:
        assert "uses another version of arena" in refusal(subject.pid)


@pytest.mark.parametrize("options", [[], ["--tree"]])
def test_a_process_that_may_not_be_traced(options):
    with Subject("forbid-tracing") as subject:
        assert f"no permission to read process {subject.pid}" in refusal(*options, subject.pid, before=WITHOUT_RIGHTS)


@pytest.mark.parametrize(
    "what",
    [
        "record",
        "page-circle",
        "page-pointer",
        "page-contents",
        "span-size",
        "heap-circle",
        "heap-pointer",
        "cache-circle",
        "cache-contents",
        "flags-pointer",
        "mapping-circle",
        "mapping-size",
    ],
)
def test_a_damaged_heap_is_named(what):
    with Subject("hold 20000 100", "sleepers 2 100 100", f"damage {what}") as subject:
        assert f"the heap of process {subject.pid} is damaged: " in refusal(subject.pid)


def test_spans_that_would_take_too_long_are_given_up():
    with Subject("hold 100 100", "damage endless-span") as subject:
        assert "is damaged, or too large" in refusal(subject.pid)


def test_stray_writes_give_a_reading_or_one_line():
    statuses = set()
    with Subject("hold 4 100000", "hold 100 5000", "hold 5000 100", "keep-one-in 3") as subject:
        for seed in range(120):
            subject.ask(f"scribble {seed} {1 << (seed % 10)}")
            finished = run("--json", subject.pid)
            statuses.add(finished.returncode)
            if finished.returncode == 0:
                assert json.loads(finished.stdout)["pid"] == subject.pid
            else:
                assert re.fullmatch(r"arena-stat: the heap of process \d+ is damaged: [ -~]*\n", finished.stderr), seed
    assert statuses == {0, 1}


def test_a_tree_names_the_process_that_it_leaves_out():
    with Subject("fork 100 100", "damage heap-circle") as subject:
        finished = run("--tree", "--json", subject.pid)
    assert finished.returncode == 0
    assert finished.stderr.startswith(f"arena-stat: left out: the heap of process {subject.pid} is damaged")
    tree = json.loads(finished.stdout)
    assert (len(tree["processes"]), tree["unread_processes"]) == (1, 1)
