import re
import shlex
import socket
import subprocess
from pathlib import Path

import pytest

from arena_bench import programs
from arena_bench.measure import launch, server

# It forks three workers that share its 40 MiB, and then does what files in its folder ask for.
FORKING = """
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static void await(const char* file) { while (unlink(file)) usleep(5000); }
int main(void) {
  void* volatile shared = malloc(40 << 20);
  memset(shared, 1, 40 << 20);
  for (int i = 0; i < 3; ++i) if (!fork()) return pause();
  creat("up", 0600);
  await("grow");
  void* volatile own = malloc(60 << 20);
  memset(own, 1, 60 << 20);
  creat("grown", 0600);
  await("shrink");
  free(own);
  creat("shrunk", 0600);
  return pause();
}
"""
MIB = 1 << 20
ANNOUNCE = "echo $$ > new; mv new pid"
AFTER_START = ("--prepare", "rm -f pid", "--ready", "test -e pid")


def is_gone(pid_file):
    stat = Path(f"/proc/{int(Path(pid_file).read_text())}/stat")
    return not stat.exists() or ") Z " in stat.read_text()


@pytest.fixture
def redis():
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = str(placeholder.getsockname()[1])

    class Redis:
        address = ("127.0.0.1", int(port))
        client = f"redis-cli -h 127.0.0.1 -p {port}"
        ready = ("--ready", f"{client} ping")
        command = ("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "")

    return Redis


def test_redis_is_preloaded_and_measured_and_its_load_is_not(measure, redis):
    load = f'echo "${{LD_PRELOAD-none}}" >> seen; {redis.client} setrange key 30000000 x'
    finished = measure("compare", "-a", "glibc,arena", *redis.ready, "--load", load, "--idle", "0.1 s", *redis.command)
    assert Path("seen").read_text() == "none\nnone\n"
    for row in finished.rows.values():
        (sample,) = row["samples"]
        assert sample["load_seconds"] + 0.1 < sample["wall_seconds"]
        assert 28 * MIB < sample["idle_proportional_bytes"] <= sample["peak_proportional_bytes"]
    assert re.search(r"peak +mean +idle", finished.out)


def test_postgresql_is_measured_with_all_its_processes_as_an_ordinary_user(measure):
    postgres = programs.postgres(0.01)
    with postgres.workspace():
        scripts = ("--ready", postgres.server.ready, "--load", postgres.server.load)
        finished = measure("compare", "-a", "arena", *scripts, "--idle", 0, *postgres.arguments)
    assert finished.rows["arena"]["samples"][0]["idle_proportional_bytes"] > 5 * MIB
    assert "cannot take" not in finished.out


def test_memory_is_the_pss_of_all_processes_at_the_peak_and_when_idle(measure, compile_c):
    def ask(request, answer):
        return f"touch {request}; until rm {answer}; do sleep 0.01; done"

    load = f"{ask('grow', 'grown')}; sleep 1; {ask('shrink', 'shrunk')}"
    rows = measure("compare", "-a", "glibc", "--ready", "rm up", "--load", load, compile_c("forking", FORKING)).rows
    peak, mean, idle = (rows["glibc"]["samples"][0][f"{when}_proportional_bytes"] for when in ("peak", "mean", "idle"))
    assert 40 * MIB < idle < 45 * MIB
    assert idle < mean <= peak
    assert 100 * MIB < peak < 105 * MIB


@pytest.mark.parametrize(
    ("script", "load", "cause"),
    [
        ("echo no config >&2; exit 3", "true", "the server died before it was ready (exit status 3): no config"),
        ("true", "true", "the server ended by itself: it must stay in the foreground"),
        (f"{ANNOUNCE}; exec sleep 100", "kill -USR2 $(cat pid); sleep 100", "died after it was ready (User defined"),
        (f"{ANNOUNCE}; exec sleep 100", "echo refused; exit 4", "the load failed with exit status 4: refused"),
    ],
)
def test_a_failure_of_the_server_or_the_load_names_its_cause(measure, script, load, cause):
    finished = measure("compare", "-a", "glibc", *AFTER_START, "--load", load, "sh", "-c", script)
    assert finished.status == 1
    assert cause in finished.out
    assert not Path("pid").exists() or is_gone("pid")


def test_a_server_that_never_gets_ready_ends_the_race_early(measure, monkeypatch):
    monkeypatch.setattr(launch, "READY_SECONDS", 0.5)
    options = ("--ready", "echo not yet; false", "--load", "touch loaded")
    finished = measure("compare", *options, "sh", "-c", f"echo >> starts; {ANNOUNCE}; exec sleep 100")
    assert finished.status == 2
    assert "the server never got ready: not yet" in finished.err
    assert (len(Path("starts").read_text()), is_gone("pid"), Path("loaded").exists()) == (2, True, False)


def test_a_server_gets_sigterm_and_then_sigkill_and_nothing_is_left(measure):
    deaf_once = "[ -e loaded ] && exit; touch asked"
    script = f"trap {shlex.quote(deaf_once)} TERM; {ANNOUNCE}; while :; do sleep 0.05; done"
    load = "sleep 100 & echo $! > client; touch loaded"
    rows = measure("compare", "-a", "glibc", *AFTER_START, "--load", load, "sh", "-c", script).rows
    assert rows["glibc"]["samples"]
    assert (Path("asked").exists(), is_gone("pid"), is_gone("client")) == (True, True, True)


def test_a_port_that_a_silent_program_holds_is_named_as_taken(measure, redis, monkeypatch):
    monkeypatch.setattr(server, "_PROBE_SECONDS", 0.1)
    with socket.create_server(redis.address):
        finished = measure("compare", "-a", "glibc", *redis.ready, "--load", "true", *redis.command)
    assert finished.status == 2
    assert "the server's port is taken" in finished.err


def test_another_server_on_the_port_gets_no_load(measure, redis):
    with subprocess.Popen(redis.command, stdout=subprocess.PIPE, text=True) as other:
        try:
            next(line for line in other.stdout if "Ready to accept" in line)
            quiet = (*redis.command, "--logfile", "/dev/null")
            finished = measure("compare", "-a", "glibc", *redis.ready, "--load", "touch loaded", *quiet)
        finally:
            other.kill()
    assert "port seems to be taken" in finished.err
    assert not Path("loaded").exists()
