"""The steps of docs/why-is-my-memory-high.md."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager

from subjects import BUILD, LIBRARY, MIB, check_metrics, free_port, output, read, run, running, wait_until

from arena_bench import postgresql


def test_redis_from_live_to_scattered_to_cured(tmp_path):
    port = free_port()

    def ask(*words):
        command = ["redis-cli", "-h", "127.0.0.1", "-p", port, *words]
        return subprocess.run(command, capture_output=True, text=True).stdout

    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--enable-debug-command", "local"]
    with running(command, cwd=tmp_path, env=os.environ | {"LD_PRELOAD": str(BUILD / "libarena-compat.so")}) as server:
        wait_until(lambda: ask("ping") == "PONG\n")
        ask("debug", "populate", "200000", "key", "200")
        full = read(server.pid)
        used = int(dict(line.split(":") for line in ask("info", "memory").split() if ":" in line)["used_memory"])
        assert (full["name"], full["most_memory"]) == ("redis-server", "live")
        assert 50 * MIB < used < full["live_bytes"] + MIB < used + 3 * MIB

        ask("eval", "for i = 0, 199999 do if i % 8 ~= 0 then redis.call('del', 'key:' .. i) end end", "0")
        assert ask("memory", "purge") == "OK\n"
        assert "is scattered between live blocks" in output(server.pid).splitlines()[-1]

        assert (ask("debug", "reload"), ask("dbsize")) == ("OK\n", "25000\n")
        wait_until(lambda: read(server.pid)["resident_bytes"] < full["resident_bytes"] / 5)
        assert read(server.pid)["peak_live_bytes"] >= full["live_bytes"] - MIB


@contextmanager
def postgresql_session(*settings):
    """Gives the server's process number, and a function that runs a query and returns its one row."""
    port, cluster = free_port(), postgresql.new_path()
    client = [postgresql.program("psql"), "-XqAt", "-h", "127.0.0.1", "-p", port, "-U", postgresql.USER, "postgres"]
    password = os.environ | {"PGPASSFILE": str(cluster / postgresql.PASSWORD_FILE)}
    postgres = [postgresql.program("postgres"), "-D", str(cluster), "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]

    with postgresql.cluster_at(cluster):
        library = shutil.copy(LIBRARY, cluster)  # where the server's user can read it
        command = postgresql.as_ordinary_user("env", f"LD_PRELOAD={library}", *settings, *postgres, "--work_mem=256MB")
        with running(command, stop=signal.SIGQUIT) as server:
            wait_until(lambda: subprocess.run([*client, "-c", ""], env=password, capture_output=True).returncode == 0)
            talking = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            with running([*client, "-v", "ON_ERROR_STOP=1"], env=password, **talking) as session:

                def ask(query):
                    print(query, file=session.stdin, flush=True)
                    return int(session.stdout.readline())

                yield server.pid, ask


def repeat_a_large_query_until_its_memory_stays(server, ask):
    def has_stayed():
        tight_loop = "select max(length(repeat(repeat('x', 10000), 6000 + 0 * i))) from generate_series(1, 16) i;"
        assert ask(tight_loop) == 60_000_000
        return read("--tree", server)["most_memory"] == "waiting"

    wait_until(has_stayed)


def test_postgresql_s_tree_shows_the_backend_that_holds_the_memory():
    with postgresql_session() as (server, ask):
        query = "select pg_backend_pid() from generate_series(1, 400000) i order by repeat(i::text, 20)"
        backend = ask(f"begin; declare sorted cursor for {query}; fetch sorted;")
        tree, alone = read("--tree", server), read(server)
        metrics = output("--tree", "--prometheus", server)

        ask("commit; select 1;")
        repeat_a_large_query_until_its_memory_stays(server, ask)
        idle = read(backend)

    largest = max(tree["processes"], key=lambda process: process["live_bytes"])
    assert largest["pid"] == backend
    assert len(tree["processes"]) > 4
    assert alone["live_bytes"] < 8 * MIB < 50 * MIB < largest["live_bytes"] < tree["live_bytes"]
    assert tree["most_memory"] == "live"
    assert (idle["most_memory"], idle["helper_threads"]) == ("waiting", 0)
    check_metrics(metrics)


def test_with_a_helper_postgresql_s_idle_backend_returns_its_memory():
    with postgresql_session("ARENA_HELPER_THREAD=always") as (server, ask):
        backend = ask("select pg_backend_pid();")
        repeat_a_large_query_until_its_memory_stays(server, ask)
        assert read(backend)["helper_threads"] == 1
        wait_until(lambda: read("--tree", server)["waiting_bytes"] < MIB)


def test_postgresql_s_idle_backend_trims_at_its_next_query_of_any_size():
    with postgresql_session() as (server, ask):
        backend = ask("select pg_backend_pid();")
        repeat_a_large_query_until_its_memory_stays(server, ask)
        told = run("--tree", "--trim", "--set", "ARENA_RESERVE=16MiB", server)
        assert f"process {backend} (postgres) has not taken the request to trim yet" in told.stdout
        ask("select 1;")
        after = read(backend)
    assert (after["waiting_bytes"] < MIB, after["settings"]["ARENA_RESERVE"]) == (True, "16MiB")
