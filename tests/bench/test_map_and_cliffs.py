import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

import pytest
from made_up import case, row, save

from arena_bench import catalog, map_cells
from arena_bench.native import SOURCES

TINY = ("--scale", "0.001")


def run_cell(native, *arguments, **environment):
    command = [native.program("map"), *arguments]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))["figures"]


@pytest.mark.parametrize("pattern", map_cells.PATTERNS)
def test_every_pattern_runs_under_arena_at_both_ends_of_the_sizes(native, pattern):
    for size, threads in [("16", "1"), ("16", "2"), ("32M", "2")]:
        cell = ("--form", pattern, "--bytes", size, "--threads", threads, *TINY)
        assert run_cell(native, *cell, LD_PRELOAD=str(native.libarena))["cost"] > 0


@pytest.mark.parametrize("pattern", map_cells.PATTERNS)
def test_a_cell_holds_the_bytes_that_the_runner_expects(native: Any, pattern: str) -> None:
    for size in ("128-x100", "1k-x10", "64k", "32m"):
        if place := map_cells.PLACES.get(f"map/{pattern}/{size}"):
            assert run_cell(native, *place.arguments, *TINY)["peak_live_bytes"] == place.held_bytes


def test_a_large_cell_is_warmed_up_for_a_second_while_its_pages_keep_faulting(native):
    always_maps = {"GLIBC_TUNABLES": "glibc.malloc.mmap_threshold=65536"}
    assert run_cell(native, "--form", "batch", "--bytes", "512k", **always_maps)["warm_up_seconds"] >= 1
    assert run_cell(native, "--form", "pair", "--bytes", "16")["warm_up_seconds"] < 0.5


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("map", 238),
        ("small-map", 190),
        ("map/batch", 34),
        ("map/*/64k", 16),
        ("map/*/*-x100", 50),
        ("map/*/*/1", 119),
        ("map/batch/4m/2", 1),
    ],
)
def test_cells_are_chosen_by_pattern_size_and_threads(name, cells):
    assert sum(len(entry.picked_threads) for entry in catalog.select([name])) == cells


def test_a_wrong_size_is_answered_with_the_right_ones(measure):
    assert "choose from map/batch/16, map/batch/128" in measure("run", "-W", "map/batch/99").complaint()


def test_every_peer_runs_a_cell_once_and_only_the_leaders_go_on(measure, compile_c):
    source = """
    #include <stddef.h>
    void* __libc_malloc(size_t);
    void* malloc(size_t size) { for (volatile int i = 0; i < 5000; ++i); return __libc_malloc(size); }
    """
    slow = f"slow={compile_c('slow.so', source, '-shared', '-fPIC')}"
    finished = measure(
        "run", "-W", "map/Batch/1K/2", "-a", "arena,glibc", "--allocator", slow, "--runs", 3, "--scale", 0.1
    )
    assert {name: len(row["samples"]) for name, row in finished.rows.items()} == {"arena": 3, "glibc": 3, "slow": 1}
    assert re.search(r"map/batch/1k/2 +glibc +paired", finished.out)


def made_up_map():
    def cell(pattern, size, cost, peak):
        rows = [row("arena", peak=peak, cost=cost), row("glibc", peak=100, cost=40), row("jemalloc", peak=400, cost=10)]
        return case(f"map/{pattern}/{size}/1", *rows, series=f"map/{pattern}/{size}", threads=1, unit="ns a block")

    return save("map.json", cell("pair", "16", 5, 100), cell("batch", "64k", 80, 225))


def test_the_map_gives_the_mean_and_the_worst_cell_against_each_cells_best_peer(bench):
    printed = bench("report", made_up_map()).out
    assert "Geometric mean of 2 cells: 2.00. Worst: 8.00, map/batch/64k/1." in printed
    assert "Geometric mean of 2 cells: 1.50. Worst: 2.25, map/batch/64k/1." in printed


def test_each_working_set_has_its_own_rows_and_panels(bench: Any) -> None:
    cells = [
        case(f"{series}/1", row("arena", cost=cost), row("glibc", cost=10), series=series, threads=1, unit="ns a block")
        for series, cost in [("map/batch/1k", 5), ("map/batch/1k-x100", 30)]
    ]
    printed = bench("report", save("map.json", *cells), "--export-map", "map.svg").out
    assert re.search(r"1 +×1 +batch +0\.50\b.*1 +×100 +batch +3\.00", printed, re.DOTALL)
    assert "Worst: 3.00, map/batch/1k-x100/1." in printed
    labels = set(re.findall(r"<!-- (.*) -->", Path("map.svg").read_text()))
    assert {"0.50", "3.00", "1 thread", "1 thread, 100 times the blocks"} <= labels


def test_the_heat_map_is_in_the_page_and_can_be_saved(bench):
    bench("report", made_up_map(), "--export-map", "map.svg", "--export-html", "map.html")
    assert {"0.50", "8.00", "2.25", "64K", "batch"} <= set(re.findall(r"<!-- (.*) -->", Path("map.svg").read_text()))
    assert 'alt="Plot: Map"' in Path("map.html").read_text()


def test_every_cliff_is_in_the_suite_under_its_own_name():
    for source in (SOURCES / "bench" / "cliffs").glob("*.c"):
        assert {entry.native_program for entry in catalog.select([f"cliffs/{source.stem}"])} == {f"cliff_{source.stem}"}


def test_a_cliff_is_judged_by_the_figure_that_it_prints(measure):
    finished = measure("run", "-W", "cliffs/thread_pool", "-a", "glibc")
    (sample,) = finished.rows["glibc"]["samples"]
    assert sample["figures"]["cost"] == pytest.approx(sample["peak_resident_bytes"] / 2**20, abs=3)
    assert re.search(r"cliffs/thread_pool +MiB at the peak +\d", finished.out)


def test_a_cliff_may_be_judged_by_its_second_figure(measure: Any) -> None:
    (sample,) = measure("run", "-W", "cliffs/holes/copied", "-a", "glibc").rows["glibc"]["samples"]
    assert sample["figures"]["cost"] <= 1  # its first, the nanoseconds to fill 1,000 bytes, is more on any processor


@pytest.mark.parametrize("words", ["busy_pool 0", "one_producer 1 5000", "patterns 0 8 0", "holes 1 0", "trade 1 100"])
def test_a_cliff_refuses_arguments_that_it_cannot_run(native: Any, words: str) -> None:
    name, *arguments = words.split()
    finished = subprocess.run([native.program(f"cliff_{name}"), *arguments], capture_output=True, text=True)
    assert (finished.returncode, finished.stdout, len(finished.stderr.splitlines())) == (2, "", 1)


def test_the_limit_workload_holds_four_fifths_of_the_limit_that_arena_is_told(measure, compile_c):
    source = """
    #include <stdio.h>
    #include <stdlib.h>
    void* __libc_malloc(size_t);
    void* malloc(size_t size) { return __libc_malloc(size); }
    __attribute__((destructor)) void tell(void) {
      if (getenv("ARENA_SOFT_LIMIT")) fputs(getenv("ARENA_SOFT_LIMIT"), fopen("told", "w"));
    }
    """
    library = compile_c("spy.so", source, "-shared", "-fPIC")
    finished = measure("run", "-W", "limit/1", "-a", "none", "--allocator", f"spy={library}", "--scale", 0.125)
    (sample,) = finished.rows["spy"]["samples"]
    assert int(Path("told").read_text()) == sample["figures"]["limit_bytes"] == 32 << 20
    assert sample["peak_resident_bytes"] > 0.75 * (32 << 20)
    assert "peak / limit" in finished.out
