"""arena-profile on a running process that was given no setting."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from profiles import SERVER, rows, sampling
from subjects import (
    BUILD,
    FORCE_IF_CONFINED,
    LIBRARY,
    PROFILE,
    SUBJECT,
    WITHOUT_RIGHTS,
    Subject,
    free_port,
    output,
    read,
    refusal,
    running,
    wait_until,
)

HERE = Path(__file__).parent
LEAK = pytest.approx(200, rel=0.1)


def failure(*arguments, **how):
    return refusal(*FORCE_IF_CONFINED, *arguments, stat=PROFILE, **how)


def is_sampling(subject):
    """A process without a helper notices a change when it allocates."""
    subject.ask("cycle 1000000")
    return read(subject.pid)["sampling_rate"] != 0


@contextmanager
def server(program, folder):
    """Gives its number, and a function that has it handle so many requests."""
    with running([program], cwd=folder, env={"LD_PRELOAD": str(LIBRARY)}, stdout=subprocess.PIPE) as process:
        port = int(process.stdout.readline())
        with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rw") as lines:

            def handle(requests):
                print(requests, file=lines, flush=True)
                assert lines.readline() == "done\n"

            handle(10_000)
            yield process.pid, handle


def place_of_leak(source):
    lines = (HERE / source).read_text().splitlines()
    return f"{source}:{next(number for number, line in enumerate(lines, 1) if '// the leak' in line)}"


def top_row_of(program, folder, after_start=lambda: None):
    with server(program, folder) as (pid, handle), sampling(pid) as run:
        after_start()
        handle(204_800)
        top = rows(run.interrupt())[0]
        handle(1)
    assert top.mib == LEAK
    assert top.share > 90
    return top


def test_a_cxx_server_has_its_leak_on_top_and_gets_no_file(tmp_path):
    top = top_row_of(SERVER, tmp_path)
    assert top.function == "shop::remember_session"
    assert top.place.endswith(place_of_leak("leaking_server.cpp"))
    assert list(tmp_path.iterdir()) == []


def test_a_rust_server_has_its_inlined_leak_on_top(tmp_path):
    subprocess.run(["rustc", "--edition=2021", "-Og", HERE / "leaking_server.rs", "-o", tmp_path / "shop"], check=True)
    top = top_row_of(tmp_path / "shop", tmp_path)
    assert top.function == "leaking_server::Shop::remember_session"
    assert top.place.endswith(place_of_leak("leaking_server.rs"))


def test_redis_has_its_values_on_top(tmp_path):
    port = free_port()

    def ask(*words):
        return subprocess.run(["redis-cli", "-h", "127.0.0.1", "-p", port, *words], capture_output=True).stdout

    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--enable-debug-command", "local"]
    with running(command, cwd=tmp_path, env=os.environ | {"LD_PRELOAD": str(BUILD / "libarena-compat.so")}) as redis:
        wait_until(lambda: ask("ping") == b"PONG\n")
        with sampling(redis.pid) as run:
            ask("debug", "populate", "209715", "key", "1000")
            report = run.interrupt()
        wait_until(lambda: read(redis.pid)["sampling_rate"] == 0)
        assert ask("dbsize") == b"209715\n"
    assert ("sdsnewlen" in rows(report)[0].function, rows(report)[0].mib) == (True, LEAK)
    assert "from debugCommand" in report
    assert "interpreter" not in report


def test_a_stripped_program_gets_its_lines_from_a_separate_file(tmp_path):
    subprocess.run(["objcopy", "--only-keep-debug", SERVER, tmp_path / "shop.debug"], check=True)
    subprocess.run(["objcopy", "-S", "--add-gnu-debuglink=shop.debug", SERVER, "shop"], cwd=tmp_path, check=True)
    assert top_row_of(tmp_path / "shop", tmp_path).place.endswith(place_of_leak("leaking_server.cpp"))


def test_a_program_that_was_replaced_on_disk_keeps_its_own_names(tmp_path):
    program = Path(shutil.copy(SERVER, tmp_path))
    top = top_row_of(program, tmp_path, lambda: Path(shutil.copy(SUBJECT, tmp_path)).replace(program))
    assert top.function == "shop::remember_session"


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"design": "arenas"},
        {"design": "per-thread"},
        {"design": "one-lock"},
        {"library": BUILD / "libarena-checked.so"},
        {"program": [BUILD / "tests/stat/stat_subject_static"], "library": ""},
    ],
)
def test_every_design_and_library_counts_only_what_came_after_the_start(how):
    with Subject("hold 100000 200", **how) as subject, sampling(subject.pid, "--rate", "64k") as run:
        subject.ask("hold 200000 200")
        assert rows(run.interrupt())[0].mib == pytest.approx(38.1, rel=0.1)
        assert not is_sampling(subject)


def test_runs_that_are_hardly_used_bias_no_figure():
    with Subject() as subject, sampling(subject.pid, "--rate", "4k") as run:
        subject.ask("hold-trimming 40000 200")
        assert rows(run.interrupt())[0].mib == pytest.approx(7.63, rel=0.15)


def test_a_run_ends_by_itself_and_says_that_nothing_was_allocated():
    with Subject() as subject:
        finished = subprocess.run(
            [PROFILE, str(subject.pid), "--for", "10 MS", *FORCE_IF_CONFINED], capture_output=True
        )
        assert finished.returncode == 0
        assert b"waits until it next allocates" in finished.stderr
        assert b"It allocated nothing meanwhile" in finished.stdout
        assert not is_sampling(subject)


def test_a_second_run_says_that_it_includes_the_first():
    with Subject() as subject:
        for _ in range(2):
            with sampling(subject.pid) as run:
                subject.ask("hold 10 1048576")
                report = run.interrupt()
    assert rows(report)[0].mib == 20
    assert "earlier samples, of which 10.0 MiB was live" in report


def test_sampling_ends_by_itself_when_the_tool_is_killed_and_another_may_follow():
    with Subject() as alone, Subject("sleepers 1 1 16", return_delay="1s") as helped:
        with sampling(alone.pid), sampling(helped.pid):
            assert is_sampling(alone)
            assert read(helped.pid)["sampling_rate"] != 0
        wait_until(lambda: not is_sampling(alone))
        wait_until(lambda: read(helped.pid)["sampling_rate"] == 0)
        with sampling(alone.pid):
            assert is_sampling(alone)


def test_a_second_profiler_is_refused_and_the_first_goes_on():
    with Subject() as subject, sampling(subject.pid) as first:
        assert failure(subject.pid) == f"arena-profile: process {subject.pid} is being sampled by another arena-profile"
        subject.ask("hold 10 1048576")
        assert rows(first.interrupt())[0].mib == 10


def test_blocks_that_busy_threads_free_for_each_other_leave_the_profile():
    with Subject("busy 3", return_delay="40ms") as subject:
        for rate in (1, 3000, "64k"):
            with sampling(subject.pid, "--rate", rate, "--by", "allocated") as run:
                subject.ask("hold 1 1048576")
                assert rows(run.interrupt())
        subject.ask("keep-one-in 0")
        with sampling(subject.pid, "--rate", "4k", "--by", "live") as run:
            start = read(subject.pid)["remote_frees"]
            wait_until(lambda: read(subject.pid)["remote_frees"] > start + 2000)
            assert sum(row.mib for row in rows(run.interrupt())) < 2
        assert read(subject.pid)["threads"] == 5


@pytest.mark.parametrize(("active", "files"), [("off", 0), ("on", 11)])
def test_the_processs_own_profile_stays_as_it_was_set(tmp_path, active, files):
    with Subject(profile=str(tmp_path / "heap"), profile_active=active, profile_interval="1M") as subject:
        with sampling(subject.pid) as run:
            subject.ask("hold 10 1048576")
            assert rows(run.interrupt())[0].mib == 10
        assert is_sampling(subject) == (active == "on")
        subject.process.communicate("exit\n")
    assert len(list(tmp_path.iterdir())) == files


def test_an_interpreter_is_called_one():
    script = "import sys; print('ok', flush=True); input(); kept = bytearray(1 << 25); print('ok', flush=True); input()"
    with Subject(program=[sys.executable, "-c", script]) as python, sampling(python.pid) as run:
        python.ask("")
        assert "is an interpreter: these frames are its own" in run.interrupt()


def test_sampling_needs_no_call_that_a_filter_may_lack():
    if tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split("."))) < (2, 35):
        pytest.skip("this glibc has no _dl_find_object")
    with Subject("confine") as subject, sampling(subject.pid, force=[]) as run:
        subject.ask("hold 100000 1000")
        assert "from arena::(anonymous namespace)::serve" in run.interrupt()
        assert not is_sampling(subject)


def test_a_filter_that_might_kill_stops_it_unless_forced():
    with Subject("confine", program=[BUILD / "tests/stat/stat_subject_static"], library="") as subject:
        assert "has a seccomp filter, which may kill it for the rt_sigprocmask" in refusal(subject.pid, stat=PROFILE)
        subject.ask("hold 10 1048576")
        with sampling(subject.pid, force=["--force"]):
            subject.process.communicate("hold 10 1048576\n")
        assert subject.process.returncode == -signal.SIGSYS


@pytest.mark.parametrize(("command", "cause"), [("exit", "has ended"), ("exec", "has started another program")])
def test_a_process_that_goes_meanwhile_gets_one_line(command, cause):
    with Subject() as subject, sampling(subject.pid) as run:
        print(command, file=subject.process.stdin, flush=True)
        assert run.result() == (1, "", f"arena-profile: process {subject.pid} {cause}\n")


def test_what_was_read_before_its_end_is_still_shown():
    with Subject() as subject:
        with sampling(subject.pid) as run:
            subject.ask("hold 10 1048576")
            run.interrupt()
        with sampling(subject.pid) as run:
            subject.process.kill()
            status, report, errors = run.result()
    assert (status, errors) == (1, f"arena-profile: process {subject.pid} has ended\n")
    assert (rows(report)[0].mib, rows(report)[0].function) == (10, "arena::(anonymous namespace)::hold")


def test_no_such_process():
    past_the_last = Path("/proc/sys/kernel/pid_max").read_text().strip()
    assert failure(past_the_last) == f"arena-profile: no such process: {past_the_last}"


def test_a_process_without_arena():
    with Subject(library="") as subject:
        assert failure(subject.pid) == f"arena-profile: process {subject.pid} does not use arena"


def test_a_process_that_may_not_be_traced():
    with Subject("forbid-tracing") as subject:
        assert f"no permission to read process {subject.pid}" in failure(subject.pid, before=WITHOUT_RIGHTS)


def test_another_version():
    with Subject("damage version") as subject:
        assert "uses another version of arena" in failure(subject.pid)


@pytest.mark.parametrize("what", ["door", "doors", "site-circle", "site-pointer", "site-depth", "site-bytes"])
def test_damaged_records_are_named_and_not_written_through(what):
    with Subject("hold 10 1048576", f"damage {what}", profile="/dev/null") as subject:
        assert f"the heap of process {subject.pid} is damaged: " in failure(subject.pid)
        subject.ask("keep-one-in 1")


def test_a_file_that_cannot_be_written_is_refused_before_sampling(tmp_path):
    with Subject() as subject:
        assert "No such file or directory" in failure(subject.pid, "--html", tmp_path / "missing/page.html")
        assert "The heap profile is on" not in output(subject.pid)
