"""The report, JSON, Prometheus's format and --watch."""

import json
import re
import subprocess

import pytest
from subjects import ROOT, STAT, Subject, check_metrics, output, read, refusal

# A name, and how it looks in JSON, in a label and on the terminal.
NAMES = [
    (b'a"b\\c\nd', 'a"b\\c\nd', r"a\"b\\c\nd", 'a"b\\c\\x0ad'),
    (b"\x1b[2J\r\x7f\xc2\x9b", "\x1b[2J\r\x7f\x9b", "\ufffd[2J\ufffd\ufffd\ufffd", r"\x1b[2J\x0d\x7f\xc2\x9b"),
    (b"\xff\xed\xa0\x80\xc3", "\ufffd" * 5, "\ufffd" * 5, r"\xff\xed\xa0\x80\xc3"),
    ("é日\u202ex".encode(), "é日\u202ex", "é日\ufffdx", r"é日\xe2\x80\xaex"),
    (b") Z 1 (\nTgid:1", ") Z 1 (\nTgid:1", r") Z 1 (\nTgid:1", r") Z 1 (\x0aTgid:1"),
]


@pytest.fixture(scope="module")
def subject():
    with Subject("hold 10000 1008", "hold 3 200000") as started:
        yield started


def test_the_report_has_each_part(subject):
    report = output(subject.pid)
    assert re.match(rf"process {subject.pid} \(stat_subject\): arena [\d.]+, design tiered, 1 thread", report)
    assert re.search(r"^ +1008 +10000 +9\.6 MiB", report, re.MULTILINE)
    for part in ("free in threads' heaps", "resident at the peak", "system calls: futex", "ARENA_RETURN_DELAY=never"):
        assert part in report


def test_a_tree_lists_its_16_largest_processes():
    with Subject("fork 10000 1008", *["fork 1 16"] * 17) as parent:
        report = output("--tree", parent.pid)
    rows = re.findall(r"^ +\d+ +([\d.]+ .iB) .* stat_subject$", report, re.MULTILINE)
    assert len(rows) == 16
    assert re.fullmatch(r"9\.\d MiB", rows[0])
    assert "  and 3 smaller\n" in report


def test_the_man_page_has_each_field_that_the_statistics_lack(subject):
    seen = json.loads(output("--json", "--tree", "--watch=1ms", "--count=2", subject.pid).splitlines()[-1])
    added = (seen.keys() - subject.own_statistics().keys()) | seen["per_second"].keys()
    assert added <= set(re.findall(r"\w+", (ROOT / "docs/arena-stat.1").read_text()))


def test_metrics_pass_promtool_and_equal_the_json(subject):
    text, seen = output("--prometheus", subject.pid), read(subject.pid)
    labels = f'pid="{subject.pid}",name="stat_subject"'
    samples = dict(line.split(" ") for line in text.splitlines() if not line.startswith("#"))  # so no timestamps
    for name in ("live_bytes", "resident_bytes", "peak_live_bytes", "waiting_bytes", "threads"):
        assert int(samples[f"arena_{name}{{{labels}}}"]) == seen[name]
    assert int(samples[f'arena_system_calls_total{{{labels},call="mmap"}}']) == seen["mmap_calls"]
    assert int(samples[f'arena_size_class_live_bytes{{{labels},block_bytes="1008"}}']) == 10000 * 1008
    check_metrics(text)


def test_a_series_of_metrics_is_one_valid_text_with_timestamps(subject):
    text = output("--prometheus", "--watch", "10ms", "--count", "3", subject.pid)
    times = [int(line.split(" ")[2]) for line in text.splitlines() if line.startswith("arena_live_bytes{")]
    assert times[0] < times[1] < times[2]
    assert text.count("# TYPE arena_live_bytes ") == 1
    check_metrics(text)


@pytest.mark.parametrize(("name", "in_json", "in_label", "on_terminal"), NAMES)
def test_a_name_stays_text(name, in_json, in_label, on_terminal):
    with Subject(f"name {name.hex()}") as named:
        assert read(named.pid)["name"] == in_json
        report = output("--tree", named.pid)
        metrics = output("--prometheus", named.pid)
    assert report.count(on_terminal) == 2
    assert report.replace("\n", "").isprintable()
    assert f'arena_threads{{pid="{named.pid}",name="{in_label}"}} 1\n' in metrics
    check_metrics(metrics)


def test_the_name_of_a_profile_stays_text(tmp_path):
    file = f'{tmp_path}/a"\x1b[2Jb'
    with Subject(profile=file, profile_active="off") as profiled:
        assert read(profiled.pid)["settings"]["ARENA_PROFILE"] == file
        assert r'a"\x1b[2Jb' in output(profiled.pid)


@pytest.mark.parametrize(
    "line", ["--watch 10ms PID", "--watch=0.01 PID", "PID --watch .01", "--watch --tree PID", "--watch PID"]
)
def test_watching_repeats_with_rates(subject, line):
    count = 2 if "1" in line else 1  # the others wait for a second
    text = output("--count", count, *line.replace("PID", str(subject.pid)).split())
    assert text.count("Most of the memory") == count
    assert text.count("rates: live +0.0 KiB/s") == count - 1


def test_watching_shows_growth_and_ends_with_the_process():
    with Subject() as growing:
        command = [STAT, "--json", "--watch", "20 MS", str(growing.pid)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watcher:
            first = json.loads(watcher.stdout.readline())
            growing.ask("hold 1 10000000")
            grown = next(seen for seen in map(json.loads, watcher.stdout) if seen["live_bytes"] > 10_000_000)
            growing.process.kill()
            _, errors = watcher.communicate(timeout=60)
    assert "per_second" not in first
    assert grown["per_second"]["live_bytes"] > 10_000_000 / 60
    assert (watcher.returncode, errors) == (1, f"arena-stat: process {growing.pid} has ended\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "give the number of one process"),
        (["1", "2"], "give the number of one process"),
        (["redis\n"], r"'redis\x0a' is not the number of a process"),
        (["0"], "is not the number of a process"),
        (["4294967297"], "is not the number of a process"),
        (["--watch=0", "1"], "is not an interval"),
        (["--watch", "25h", "1"], "is not an interval"),
        (["--watch", "soon", "1"], "is not an interval"),
        (["1", "--count"], "needs a number"),
        (["--json", "--prometheus", "1"], "not both"),
        (["--fast", "1"], "unknown option '--fast'"),
        (["-xy", "1"], "unknown option '-x'"),
    ],
)
def test_a_wrong_command_line_is_explained(arguments, words):
    assert words in refusal(*arguments, status=2)


def test_a_full_disk_is_an_error(subject):
    assert "cannot write: No space left" in refusal(subject.pid, before=["sh", "-c", 'exec "$@" >/dev/full', "sh"])
