"""The steps of docs/why-is-my-memory-high.md, on servers that were started with no setting."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

from subjects import BUILD, LIBRARY, MIB, check_metrics, output, read, wait_until

from arena_bench import postgresql


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


@contextmanager
def running(command, stop=signal.SIGKILL, **how):
    with subprocess.Popen(command, cwd="/", **how) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)


def test_redis_from_live_to_scattered_to_returned():
    port = free_port()

    def ask(*words):
        command = ["redis-cli", "-h", "127.0.0.1", "-p", port, *words]
        return subprocess.run(command, capture_output=True, text=True).stdout

    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--enable-debug-command", "local"]
    with running(command, env=os.environ | {"LD_PRELOAD": str(BUILD / "libarena-compat.so")}) as server:
        wait_until(lambda: ask("ping") == "PONG\n")
        ask("debug", "populate", "200000", "key", "200")
        full = read(server.pid)
        used = int(dict(line.split(":") for line in ask("info", "memory").split() if ":" in line)["used_memory"])
        assert (full["name"], full["most_memory"]) == ("redis-server", "live")
        assert 50 * MIB < used < full["live_bytes"] + MIB < used + 3 * MIB

        ask("eval", "for i = 0, 199999 do if i % 8 ~= 0 then redis.call('del', 'key:' .. i) end end", "0")
        assert "is scattered between live blocks" in output(server.pid).splitlines()[-1]

        ask("flushall")
        ask("memory", "purge")
        empty = read(server.pid)
        assert empty["resident_bytes"] < 8 * MIB
        assert empty["peak_live_bytes"] >= full["live_bytes"] - MIB


def test_postgresql_s_tree_shows_the_backend_that_holds_the_memory():
    port, cluster = free_port(), postgresql.new_path()
    client = [postgresql.program("psql"), "-XqAt", "-h", "127.0.0.1", "-p", port, "-U", postgresql.USER, "postgres"]
    password = os.environ | {"PGPASSFILE": str(cluster / postgresql.PASSWORD_FILE)}
    options = ["-D", str(cluster), "-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-c", "work_mem=256MB"]

    with postgresql.cluster_at(cluster):
        library = shutil.copy(LIBRARY, cluster)  # where the server's user can read it
        command = postgresql.as_ordinary_user("env", f"LD_PRELOAD={library}", postgresql.program("postgres"), *options)
        with running(command, stop=signal.SIGQUIT) as server:
            wait_until(lambda: subprocess.run([*client, "-c", ""], env=password, capture_output=True).returncode == 0)
            with running(client, env=password, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as session:
                query = "select pg_backend_pid() from generate_series(1, 400000) i order by repeat(i::text, 20)"
                print(f"begin; declare sorted cursor for {query}; fetch sorted;", file=session.stdin, flush=True)
                backend = int(session.stdout.readline())
                tree, alone = read("--tree", server.pid), read(server.pid)
                metrics = output("--tree", "--prometheus", server.pid)

    largest = max(tree["processes"], key=lambda process: process["live_bytes"])
    assert largest["pid"] == backend
    assert len(tree["processes"]) > 4
    assert alone["live_bytes"] < 8 * MIB < 50 * MIB < largest["live_bytes"] < tree["live_bytes"]
    assert tree["most_memory"] == "live"
    check_metrics(metrics)
