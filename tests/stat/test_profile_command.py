"""arena-profile on a command."""

import os
import signal
import subprocess

import pytest
from profiles import SERVER, rows
from subjects import PROFILE, SUBJECT, run


@pytest.fixture(autouse=True)
def leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    yield
    assert list(tmp_path.iterdir()) == []


def profile(*arguments):
    return run(*arguments, stat=PROFILE)


def test_the_peak_names_a_container_that_is_destroyed_before_exit():
    finished = profile("--", SERVER, 204_800)
    assert (finished.returncode, finished.stdout) == (7, "served\n")
    top = rows(finished.stderr)[0]
    assert (top.function, top.mib) == ("shop::remember_session", pytest.approx(200, rel=0.1))
    assert "\n        peak   share  function\n" in finished.stderr


def test_short_lived_children_neither_litter_nor_bury_the_one_that_matters():
    finished = profile("--", "bash", "-c", 'for i in {1..20}; do /bin/echo -n .; done; "$0" 50000; exit 3', SERVER)
    assert (finished.returncode, finished.stdout) == (3, "." * 20 + "served\n")
    assert rows(finished.stderr)[0].function == "shop::remember_session"
    assert "That is the largest 1 of 22 processes" in finished.stderr


def test_input_and_arguments_reach_the_command_untouched():
    command = [PROFILE, "--", "bash", "-c", 'cat; printf "[%s]" "$@"; exit 0', "-", "--html", "a b", "--", ""]
    finished = subprocess.run(command, input=b"in", capture_output=True)
    assert (finished.returncode, finished.stdout) == (0, b"in[--html][a b][--][]")


def test_a_server_that_a_signal_ends_is_shown_as_last_seen():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([PROFILE, "--", SUBJECT], text=True, **pipes) as tool:
        print("hold 10 1048576", file=tool.stdin, flush=True)
        assert [tool.stdout.readline() for _ in range(2)] == ["ok\n"] * 2
        tool.terminate()
        report = tool.stderr.read()
    assert tool.returncode == -signal.SIGTERM
    assert "as last seen while it ran" in report
    assert rows(report)[0].mib == pytest.approx(10, abs=0.5)


def test_a_command_that_is_not_there():
    finished = profile("--", "./no-such-command")
    assert (finished.returncode, finished.stderr) == (127, "arena-run: ./no-such-command: command not found\n")


def test_a_file_that_cannot_be_written_fails_the_run_and_keeps_the_report():
    finished = profile("--html", "/dev/full", "--rate", "1", "--", "/bin/echo")
    assert finished.returncode == 1
    assert "allocated in all" in finished.stderr
    assert finished.stderr.endswith(f"arena-profile: cannot write /dev/full: {os.strerror(28)}\n")
