"""The real programs, each as a function from a scale to a command."""

import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable

from arena_bench.cases import Command
from arena_bench.messages import BenchError
from arena_bench.native import SOURCES

_BENCH = SOURCES / "bench"
_LOOPBACK = "127.0.0.1"


def _scaled(full: int, scale: float) -> int:
    return max(1, round(full * scale))


def sqlite(scale: float) -> Command:
    rows = f".parameter set @rows {_scaled(1_000_000, scale)}"
    arguments = ("sqlite3", "-init", "/dev/null", "-bail", "-cmd", rows, ":memory:")
    return Command(arguments, input=_BENCH / "programs" / "queries.sql")


def python(scale: float) -> Command:
    arguments = (sys.executable, "-S", str(_BENCH / "programs" / "objects.py"), str(_scaled(500_000, scale)))
    return Command(arguments, {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"})


def compiler(scale: float) -> Command:
    """A compilation cannot be scaled, so there are three: of nothing, of a small file and of a large one."""
    workloads = _BENCH / "workloads"
    source = workloads / ("common/options.cpp" if scale >= 1 else "fragment.cpp") if scale >= 0.01 else "/dev/null"
    options = ("-std=c++20", "-O2", "-frandom-seed=0", "-S", "-o", "-", "-I", str(workloads), "-x", "c++")
    return Command(("g++", *options, str(source)))


def redis(scale: float) -> Command:
    with socket.create_server((_LOOPBACK, 0)) as placeholder:
        port = placeholder.getsockname()[1]
    password = secrets.token_hex(16)  # no other user of the machine may command this server
    address = ["-h", _LOOPBACK, "-p", str(port), "-a", password]

    def ask(*words: str) -> str:
        return subprocess.run(["redis-cli", *address, *words], capture_output=True, text=True).stdout.strip()

    def client(server_runs: Callable[[], bool]) -> None:
        while server_runs() and ask("config", "get", "requirepass").split() != ["requirepass", password]:
            time.sleep(0.002)
        if not server_runs():
            return
        load = ["-n", str(_scaled(1_000_000, scale)), "-r", "1000000", "-d", "100", "-P", "100", "-c", "8", "-q"]
        tests = ["-t", "set,get,lpush,lpop,sadd,hset,zadd"]
        benchmark = subprocess.run(["redis-benchmark", *address, *load, *tests], capture_output=True, text=True)
        if benchmark.returncode != 0 and ask("ping") == "PONG":
            raise BenchError(f"redis-benchmark failed: {benchmark.stderr.strip()}")
        ask("shutdown", "nosave")

    settings = ("--bind", _LOOPBACK, "--port", str(port), "--requirepass", password, "--logfile", "/dev/null")
    no_files = ("--save", "", "--appendonly", "no", "--dbfilename", f"absent-{password}.rdb")
    return Command(("redis-server", *settings, *no_files), client=client)
