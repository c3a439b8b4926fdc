"""Starting a process to look at, and the tools to look at it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build/test"
STAT = BUILD / "arena-stat"
PROFILE = BUILD / "arena-profile"
LIBRARY = BUILD / "libarena.so"
SUBJECT = BUILD / "tests/stat/stat_subject"
PROMTOOL = Path(shutil.which("promtool") or ROOT / "build/prometheus/usr/bin/promtool")
MIB = 1 << 20

# A command that runs another with no capability, so that root too may trace only what lets it.
WITHOUT_RIGHTS = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")

# In a container the subjects have its seccomp filter, which allows all that they do.
FORCE_IF_CONFINED = [] if "Seccomp:\t0" in Path("/proc/self/status").read_text() else ["--force"]


class Subject:
    """A running subject.cpp. Unless a test says otherwise, no clock changes its heap between two looks."""

    def __init__(self, *commands, program=(SUBJECT,), library=LIBRARY, **settings):
        environment = {"LD_PRELOAD": str(library), "ARENA_RETURN_DELAY": "never", "PATH": os.environ["PATH"]}
        environment |= {f"ARENA_{name.upper()}": value for name, value in settings.items()}
        self.process = subprocess.Popen(
            program, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.pid = self.process.pid
        assert self.process.stdout.readline() == "ok\n"
        for command in commands:
            self.ask(command)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def ask(self, command):
        print(command, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"the subject ended at '{command}'"
        return answer

    def own_statistics(self):
        return json.loads(self.ask("stats"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


@contextmanager
def running(command, stop=signal.SIGKILL, cwd="/", **how):
    with subprocess.Popen(command, cwd=cwd, **how) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)


def run(*arguments, before=(), stat=STAT):
    return subprocess.run([*before, stat, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=60)


def output(*arguments, **how):
    finished = run(*arguments, **how)
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout


def read(*arguments, **how):
    return json.loads(output("--json", *arguments, **how))


def refusal(*arguments, status=1, **how):
    """The one line that arena-stat prints, with nothing on standard output."""
    finished = run(*arguments, **how)
    assert (finished.returncode, finished.stdout) == (status, "")
    (line,) = finished.stderr.splitlines()
    assert line.isprintable()
    return line


def check_metrics(text):
    if not PROMTOOL.exists():
        pytest.skip("scripts/test has not unpacked promtool")
    finished = subprocess.run([PROMTOOL, "check", "metrics"], input=text, capture_output=True, encoding="utf-8")
    assert (finished.returncode, finished.stdout + finished.stderr) == (0, "")


def close_to(expected):
    """The bound that the manual gives."""
    return pytest.approx(expected, rel=0.02, abs=MIB)


def wait_until(is_true):
    end = time.monotonic() + 60
    while not (result := is_true()):
        assert time.monotonic() < end
        time.sleep(0.02)
    return result
