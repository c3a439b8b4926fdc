"""The real programs, each as a function from a scale to a command."""

import secrets
import shlex
import socket
import sys
from functools import partial

from arena_bench import documents, postgresql
from arena_bench.cases import Command, Server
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


def php(scale: float) -> Command:
    """Without the variable, PHP's own allocator would serve all but its extensions' libraries."""
    arguments = ("php", str(_BENCH / "programs" / "pages.php"), str(_scaled(500_000, scale)))
    return Command(arguments, {"USE_ZEND_ALLOC": "0"})


def lua(scale: float) -> Command:
    return Command(("lua5.4", "-E", str(_BENCH / "programs" / "tables.lua"), str(_scaled(1_000_000, scale))))


def xmllint(scale: float) -> Command:
    """It builds the document's tree, copies it, searches the copy and frees both."""
    query = "count(//order[contains(concat(customer, note), '7 word')]/item[@code mod 2 = 0])"
    arguments = ("xmllint", "--nonet", "--copy", "--xpath", query, "-")
    return Command(arguments, input=documents.orders_in_xml(_scaled(200_000, scale)))


def compiler(scale: float) -> Command:
    """A compilation cannot be scaled, so there are three: of nothing, of a small file and of a large one."""
    workloads = _BENCH / "workloads"
    source = workloads / ("common/options.cpp" if scale >= 1 else "fragment.cpp") if scale >= 0.01 else "/dev/null"
    options = ("-std=c++20", "-O2", "-frandom-seed=0", "-S", "-o", "-", "-I", str(workloads), "-x", "c++")
    return Command(("g++", *options, str(source)))


def _free_port() -> str:
    with socket.create_server((_LOOPBACK, 0)) as placeholder:
        return str(placeholder.getsockname()[1])


def redis(scale: float) -> Command:
    port = _free_port()
    password = secrets.token_hex(16)  # no other user of the machine may command this server
    address = f"-h {_LOOPBACK} -p {port} -a {password}"
    load = f"-n {_scaled(1_000_000, scale)} -r 1000000 -d 100 -P 100 -c 8 -q -t set,get,lpush,lpop,sadd,hset,zadd"
    server = Server(
        ready=f"redis-cli {address} config get requirepass | grep -q {password}",
        load=f"redis-benchmark {address} {load}",
    )
    settings = ("--bind", _LOOPBACK, "--port", port, "--requirepass", password)
    no_files = ("--save", "", "--appendonly", "no", "--dbfilename", f"absent-{password}.rdb")
    return Command(("redis-server", *settings, *no_files), server=server)


def postgres(scale: float) -> Command:
    port, data = _free_port(), postgresql.new_path()
    address = ["-h", _LOOPBACK, "-p", port, "-U", postgresql.USER]
    load = ["-n", "--random-seed=1", "-c", "4", "-t", str(_scaled(100, scale)), "-f", f"{_BENCH}/programs/reports.sql"]
    pgbench = shlex.join([postgresql.program("pgbench"), *address, *load, "postgres"])
    password = f"PGPASSFILE={shlex.quote(str(data / postgresql.PASSWORD_FILE))}"
    server = Server(ready=shlex.join([postgresql.program("pg_isready"), *address]), load=f"{password} {pgbench}")
    settings = ("-D", str(data), "-h", _LOOPBACK, "-p", port, "-k", "", "-F", "--work_mem=64MB", "--jit=off")
    arguments = postgresql.as_ordinary_user(postgresql.program("postgres"), *settings)
    return Command(arguments, server=server, workspace=partial(postgresql.cluster_at, data))
