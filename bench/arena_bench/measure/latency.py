"""The time of single calls, from the histograms that probes/latency.cpp fills."""

import os
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from arena_bench.cases import Case, Command
from arena_bench.measure.launch import Instruments, Launcher
from arena_bench.measure.outcome import RunFailedError
from arena_bench.results import Allocator, Latency

PERCENTILES = ("50", "90", "99", "99.9", "99.99")

_STEPS = 32
_SHAPE = (64, 2048)  # stripes, each its worst time and then its buckets


def _upper_edge(bucket: int) -> int:
    shift = max(0, bucket // _STEPS - 1)
    return ((bucket - shift * _STEPS + 1) << shift) - 1


def _summarise(stripes: NDArray[np.uint64]) -> Latency:
    worst = int(stripes[:, 0].max())
    running = stripes[:, 1:].sum(axis=0).cumsum()
    calls = int(running[-1])
    if calls == 0:
        raise RunFailedError("no call was timed")
    buckets = {name: int(np.searchsorted(running, calls * float(name) / 100)) for name in PERCENTILES}
    nanoseconds = {name: min(worst, _upper_edge(bucket)) for name, bucket in buckets.items()}
    return Latency(calls=calls, nanoseconds=nanoseconds | {"worst": worst})


def measure_latency(launcher: Launcher, case: Case, command: Command, allocator: Allocator) -> Latency:
    # In memory, because writing a page back to a disk would make the next count on it fault.
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm", prefix="arena-bench-") as folder,
        tempfile.NamedTemporaryFile(dir=folder) as file,
    ):
        Path(folder).chmod(0o711)
        os.fchmod(file.fileno(), 0o666)  # for a command that changes its user; nobody else learns the name
        np.zeros(_SHAPE, np.uint64).tofile(file.name)
        instruments = Instruments(probe="latency", environment={"BENCH_LATENCY_FILE": file.name})
        launcher.run(case, command, allocator, instruments)
        return _summarise(np.fromfile(file.name, np.uint64).reshape(_SHAPE))
