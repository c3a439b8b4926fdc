"""arena-stat --set and --trim."""

import errno
import json
import os
import signal
from pathlib import Path

import pytest
from subjects import BUILD, FORCE_IF_CONFINED, MIB, WITHOUT_RIGHTS, Subject, output, read, refusal, run, wait_until

FREED = ("hold 20000 5000", "keep-one-in 0")
WAITING = 3


def helped(*commands, **how):
    """Its helper has nothing to do for hours."""
    return Subject("sleepers 1 1 16", *commands, return_delay="24h", **how)


def test_an_idle_process_with_a_helper_takes_settings_as_people_type_them():
    with helped() as subject:
        assert output("--set", " reserve = 16 m", "--set=Arena_Return_Delay=2 S", subject.pid).splitlines() == [
            f"process {subject.pid} (stat_subject) has set ARENA_RETURN_DELAY=2s",
            f"process {subject.pid} (stat_subject) has set ARENA_RESERVE=16MiB",
        ]
        assert output("--set", "ARENA_RESERVE=", subject.pid).endswith("ARENA_RESERVE=256MiB\n")


@pytest.mark.parametrize("library", ["libarena.so", "libarena-checked.so"])
def test_a_trim_returns_what_was_waiting(library):
    with helped(library=BUILD / library) as subject:
        output("--set", "ARENA_RETURN_DELAY=never", subject.pid)
        for command in FREED:
            subject.ask(command)
        assert read(subject.pid)["waiting_bytes"] > 80 * MIB
        assert " MiB to the kernel" in output("--trim", subject.pid)
        assert read(subject.pid)["waiting_bytes"] < MIB


def test_without_a_helper_the_requests_wait_for_the_very_next_allocation():
    with Subject(*FREED, "cycle 100", "cycle 100") as subject:
        for request in (["--trim"], ["--set", "ARENA_RESERVE=1G"]):
            finished = run(*request, subject.pid)
            assert finished.returncode == WAITING
            assert finished.stdout.endswith("yet: it has no helper thread, so that waits until it next allocates\n")
        assert read(subject.pid)["waiting_bytes"] > 80 * MIB
        subject.ask("cycle 100")
        seen = read(subject.pid)
    assert (seen["waiting_bytes"] < MIB, seen["settings"]["ARENA_RESERVE"]) == (True, "1GiB")


def test_a_stopped_process_takes_it_when_it_goes_on():
    with Subject("busy 2", helper_thread="off") as subject:
        subject.process.send_signal(signal.SIGSTOP)
        tasks = list(Path(f"/proc/{subject.pid}/task").iterdir())
        wait_until(lambda: all(") T " in (task / "stat").read_text() for task in tasks))
        assert "it is stopped" in run("--set", "ARENA_RESERVE=1G", subject.pid).stdout
        subject.process.send_signal(signal.SIGCONT)
        wait_until(lambda: read(subject.pid)["settings"]["ARENA_RESERVE"] == "1GiB")


def test_a_tree_is_steered_whole():
    with Subject("fork 1 16", helper_thread="always", return_delay="1s") as subject:
        assert output("--tree", "--set", "ARENA_SOFT_LIMIT=1G", subject.pid).count("has set ARENA_SOFT_LIMIT=1GiB") == 2


def test_a_running_process_can_be_set_to_dump_its_profile(tmp_path):
    with helped() as subject:
        output("--set", f"PROFILE={tmp_path}/heap", "--set", "PROFILE_INTERVAL=4M", *FORCE_IF_CONFINED, subject.pid)
        subject.ask("hold 9 1048576")
    assert sorted(file.name for file in tmp_path.iterdir()) == [f"heap.{subject.pid}{end}" for end in ("", ".1", ".2")]


def test_the_process_refuses_what_arena_set_would():
    with helped(profile="/dev/null") as subject:
        line = refusal("--set", "ARENA_PROFILE=" + "x" * 255, *FORCE_IF_CONFINED, subject.pid)
    assert line.endswith("has refused the change of ARENA_PROFILE: it has been set, and cannot change again")


def test_the_library_checks_a_request_whatever_wrote_it():
    with Subject() as subject:
        settings = read(subject.pid)["settings"]
        design, reserve, lease = 0, list(settings).index("ARENA_RESERVE"), len(settings) + 1
        assert json.loads(subject.ask(f"request {design} 0 0")) == {"error": errno.EPERM}
        assert json.loads(subject.ask(f"request {reserve} 0 0")) == {"error": errno.EINVAL}
        assert json.loads(subject.ask(f"request {lease} {2**63} 0")) == {"error": errno.EINVAL}
        assert json.loads(subject.ask(f"request {lease} 4096 1")) == {}
        seen = read(subject.pid)
    assert (seen["settings"], seen["sampling_rate"]) == (settings, 0)


@pytest.mark.parametrize("setting", ["SOFT_LIMIT=cgroup", "PROFILE_SIGNAL=USR2", "PROFILE=heap"])
def test_a_setting_that_a_filter_might_kill_for_is_not_sent(setting):
    with Subject("confine") as subject:
        assert "has a seccomp filter, which may kill it" in refusal("--set", setting, subject.pid)
        subject.ask("cycle 1000000")


def test_steering_takes_the_right_to_trace():
    with Subject("forbid-tracing") as subject:
        assert "no permission" in refusal("--trim", subject.pid, before=WITHOUT_RIGHTS)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--set", "ARENA_RESERVE"], "--set takes NAME=VALUE"),
        (["--set", "ARENA_SPEED=max"], "there is no setting 'ARENA_SPEED'"),
        (["--set", "ARENA_RESERVE=lots"], "ARENA_RESERVE takes a size up to 1TiB"),
        (["--set", "ARENA_DESIGN=arenas"], "can be set only at a process's start"),
        (["--set", "ARENA_PROFILE=" + "x" * 256], "is longer than 255 bytes"),
        (["--trim", "--json"], "do not go with"),
    ],
)
def test_a_wrong_request_is_refused_before_it_is_sent(arguments, complaint):
    assert complaint in refusal(*arguments, os.getpid(), status=2)
