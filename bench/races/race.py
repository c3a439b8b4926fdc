"""Races arena where a program already has an allocator of its own: Redis, named, and a Rust program."""

import os
import random
import socket
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click
from tabulate import tabulate

from arena_bench import stats

Figures = dict[str, float]
Entrants = dict[str, Callable[[Path], Figures]]  # each runs once, in the given empty directory

_ROOT = Path(__file__).resolve().parents[2]
_HOSTS = 100_000
_LEAST_ROUNDS = 3
_REDIS = ["redis-server", "--port", "0", "--unixsocket", "socket", "--save", ""]
_REDIS_IS_READY = "eady to accept connections"


def _run(*command: str | Path, cwd: Path) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def _reap(process: subprocess.Popen[bytes], started: float) -> Figures:
    """Waits for the process's end. The times are of its whole life, and the processor's is its own alone."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise click.ClickException(f"{process.args!r} ended with status {process.returncode}")
    return {"time, s": time.monotonic() - started, "processor, s": usage.ru_utime + usage.ru_stime}


@contextmanager
def _serving(command: list[str], preload: str, ready: str, directory: Path, **settings: str) -> Iterator[Figures]:
    """Runs a server, from when its log says `ready`. The figures are filled in at its end."""
    log = directory / "log"
    figures: Figures = {}
    started = time.monotonic()
    with log.open("w") as output:
        environment = os.environ | {"LD_PRELOAD": preload} | settings
        server = subprocess.Popen(command, cwd=directory, env=environment, stdout=output, stderr=output)
    try:
        while ready not in log.read_text():
            if server.poll() is not None:
                raise click.ClickException(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.005)
        if preload not in Path(f"/proc/{server.pid}/maps").read_text():
            raise click.ClickException(f"{command[0]} did not load {preload}")
        yield figures
        status = Path(f"/proc/{server.pid}/status").read_text()
        server.terminate()
        figures |= _reap(server, started) | {"peak, MiB": int(status.split("VmHWM:")[1].split()[0]) / 1024}
    finally:
        server.kill()
        server.wait()


def _redis(preload: str, directory: Path) -> Figures:
    """Pipelined writes and reads of strings, lists, sets, hashes and sorted sets; then all of it is freed."""
    with _serving(_REDIS, preload, _REDIS_IS_READY, directory) as figures:
        load = "-s socket -q -n 150000 -r 150000 -P 32 -d 200 -t set,get,lpush,sadd,hset,zadd,lpop"
        _run("redis-benchmark", *load.split(), cwd=directory)
        _run("redis-cli", "-s", "socket", "flushall", cwd=directory)
    return figures


def _bgsave(preload: str, directory: Path, **settings: str) -> Figures:
    """Saves a million keys in the background, while 100,000 of them are overwritten at random."""

    def ask(*words: str) -> str:
        return _run("redis-cli", "-s", "socket", *words, cwd=directory)

    def write(count: int) -> list[str]:
        load = f"-s socket --csv -t set -n {count} -r 1000000 -P 16 -d 200"
        return _run("redis-benchmark", *load.split(), cwd=directory).splitlines()[-1].replace('"', "").split(",")

    with _serving(_REDIS, preload, _REDIS_IS_READY, directory, **settings):
        write(2_000_000)
        ask("bgsave")
        _, rate, *_, percentile_99, _ = write(100_000)
        while "rdb_bgsave_in_progress:1" in (report := ask("info")):
            time.sleep(0.05)
    info = dict(line.split(":", 1) for line in report.splitlines() if ":" in line)
    return {
        "fork, ms": int(info["latest_fork_usec"]) / 1000,
        "copied, MiB": int(info["rdb_last_cow_size"]) / 2**20,
        "a write, µs": 1e6 / float(rate),
        "99th percentile, ms": float(percentile_99),
    }


def _named(preload: str, directory: Path) -> Figures:
    """Loads a zone, and answers one query for each of its names."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    (directory / "named.conf").write_text(Path(__file__).with_name("named.conf").read_text().replace("@PORT@", port))
    records = ["@ 60 SOA ns admin 1 60 60 60 60", "@ 60 NS ns", "ns 60 A 127.0.0.1"]
    records += [f'host{number} 60 TXT "number {number}"' for number in range(_HOSTS)]
    (directory / "zone").write_text("\n".join(records) + "\n")
    (directory / "queries").write_text("".join(f"host{number}.arena.test TXT\n" for number in range(_HOSTS)))

    command = [str(_ROOT / "build/bind9/usr/sbin/named"), "-g", "-4", "-n", "2", "-c", "named.conf"]
    with _serving(command, preload, " running\n", directory) as figures:
        report = _run("dnsperf", "-s", "127.0.0.1", "-p", port, "-d", "queries", "-n", "1", "-q", "50", cwd=directory)
        if f"NOERROR {_HOSTS} " not in report:
            raise click.ClickException(f"named did not answer every query:\n{report}")
    return figures


def _rust(name: str, directory: Path) -> Figures:
    # Through time(1), because a child of ours would inherit this process's peak.
    command = ["time", "--format=%M", "--output=peak", str(_ROOT / "build/rust/release" / name)]
    started = time.monotonic()
    figures = _reap(subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL), started)
    return figures | {"peak, MiB": int((directory / "peak").read_text()) / 1024}


def _entrants(program: str) -> Entrants:
    if program == "rust":
        return {name: partial(_rust, name) for name in ("arena", "system", "mimalloc", "jemalloc")}
    servers: dict[str, Callable[..., Figures]] = {"redis": _redis, "bgsave": _bgsave, "named": _named}
    serve = servers[program]
    library = str((_ROOT / "build/release/libarena-compat.so").resolve())
    entrants: Entrants = {"arena": partial(serve, library), "its own jemalloc": partial(serve, "")}
    if program == "bgsave":
        entrants["ARENA_HUGE_PAGES=off"] = partial(serve, library, ARENA_HUGE_PAGES="off")
    return entrants


def _cell(values: list[float], of_arena: list[float]) -> str:
    text = f"{stats.typical(values):.3g}"
    if values is of_arena:
        return text
    ratio = stats.paired_ratio([value / ours for value, ours in zip(values, of_arena, strict=True)])
    low, high = ratio.interval or (ratio.value, ratio.value)
    return f"{text} = {ratio.value:.2f}× ({low:.2f} to {high:.2f})"


@click.command()
@click.argument("program", type=click.Choice(["redis", "bgsave", "named", "rust"]))
@click.option("--seconds", type=click.IntRange(min=0), default=45, show_default=True, help="Start no round after this.")
def main(program: str, seconds: int) -> None:
    """Race arena on PROGRAM. Each round runs every allocator once, in a new order."""
    entrants = _entrants(program)
    runs: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in entrants}
    end = time.monotonic() + seconds
    rounds = 0
    while rounds < _LEAST_ROUNDS or time.monotonic() < end:
        for name in random.Random(rounds).sample(list(entrants), len(entrants)):
            with tempfile.TemporaryDirectory() as directory:
                for measure, value in entrants[name](Path(directory)).items():
                    runs[name][measure].append(value)
        rounds += 1

    arena = runs["arena"]
    rows = [[name, *(_cell(figures[measure], arena[measure]) for measure in arena)] for name, figures in runs.items()]
    click.echo(tabulate(rows, [program, *arena], disable_numparse=True))
    click.echo(f"Trimmed means of {rounds} runs. Above 1× arena is ahead; intervals are {stats.CONFIDENCE:.0%}.")


if __name__ == "__main__":
    main()
