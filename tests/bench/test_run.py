import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest

from arena_bench import catalog
from arena_bench.cli import values

TINY = ("--scale", "0.001", "--threads", "2", "--idle", "1ms")
LIBC_MALLOC = """
#include <stddef.h>
void* __libc_malloc(size_t);
"""


def test_every_workload_runs_under_arena(measure):
    names = [entry.name for entry in catalog.ENTRIES if isinstance(entry.program, str) and entry.program != "map"]
    finished = measure("run", "-W", ",".join(names), "-a", "arena,glibc", "-m", "time", *TINY)
    cases = finished.results["cases"]
    assert [case["series"] for case in cases] == names
    assert [(case["name"], row["failure"]) for case in cases for row in case["rows"] if not row["samples"]] == []
    assert "arena: heap, destroyed whole" in finished.rows


def test_every_real_program_runs_and_prints_the_same_under_arena(measure):
    cases = measure("run", "-W", "programs", "-a", "arena,glibc", *TINY).results["cases"]
    assert len(cases) == 8
    assert all(row["samples"] for case in cases for row in case["rows"])
    assert [warning for case in cases for warning in case["warnings"] if "differs" in warning] == []


def test_each_row_is_served_by_the_library_and_design_that_it_names(measure):
    allocators = measure("run", "-W", "zeroed", "-a", "all", *TINY).results["allocators"]
    versions = {allocator["name"]: allocator["version"] for allocator in allocators}
    assert len(versions) == 12
    for name, word in [("arena", "tiered"), ("one-lock", "one-lock"), ("tcmalloc", "gperftools"), ("glibc", "glibc")]:
        assert word in versions[name]


def test_a_library_that_replaces_nothing_is_left_out(measure, compile_c):
    library = compile_c("empty.so", "int nothing;", "-shared")
    finished = measure("run", "-W", "zeroed", "-a", "glibc", "--allocator", f"empty={library}", *TINY)
    assert list(finished.rows) == ["glibc"]
    assert "does not replace malloc" in finished.err


def test_an_allocator_that_hands_out_a_block_twice_is_caught_by_the_workload(measure, compile_c):
    source = "void* malloc(size_t n) { static char same[252]; return n == 252 ? same : __libc_malloc(n); }"
    library = compile_c("twice.so", f"{LIBC_MALLOC}{source} void free(void* block) {{}}", "-shared", "-fPIC")
    rows = measure("run", "-W", "handoff/written", "-a", "glibc", "--allocator", f"twice={library}", *TINY).rows
    assert "does not hold what was written" in rows["twice"]["failure"]
    assert rows["glibc"]["samples"]


def test_a_slow_peer_does_not_stretch_the_race(measure, compile_c):
    source = """
    #include <unistd.h>
    void* malloc(size_t n) { if (n == 100) usleep(600000); return __libc_malloc(n); }
    """
    library = compile_c("slow.so", LIBC_MALLOC + source, "-shared", "-fPIC")
    rows = measure("run", "-W", "startup/time", "-a", "glibc", "--allocator", f"slow={library}", "--runs", 8).rows
    assert len(rows["slow"]["samples"]) < len(rows["glibc"]["samples"]) == 8


def test_a_memory_cap_may_be_written_as_for_a_container(measure: Any) -> None:
    assert [values.size(text) for text in ("512Mi", "2Gi")] == [512 << 20, 2 << 30]
    assert measure("run", "-W", "zeroed", "-a", "glibc", "--max-memory", "max", *TINY).rows["glibc"]["samples"]


def test_a_small_programs_peak_is_not_hidden_by_the_runners(measure):
    (sample,) = measure("run", "-W", "startup/time", "-a", "glibc").rows["glibc"]["samples"]
    assert sample["peak_resident_bytes"] < 4 << 20


def test_memory_is_followed_through_the_idle_tail(measure):
    row = measure("run", "-W", "burst/sparse", "-a", "glibc", "--scale", "0.05", "--idle", "300ms").rows["glibc"]
    figures, live = row["samples"][0]["figures"], row["timeline"]["live"]
    assert live[-1][1] == pytest.approx(figures["peak_live_bytes"] / 100, rel=0.2)
    assert live[-1][0] - live[-2][0] >= 0.3
    assert live[-1][1] < figures["kept_page_bytes"] <= figures["idle_resident_bytes"]
    assert max(resident for _, resident, _ in row["timeline"]["memory"]) >= figures["kept_page_bytes"]


def test_a_library_may_have_spaces_and_equals_signs_in_its_name_and_path(measure, native):
    Path("a b=c").mkdir()
    shutil.copy(native.libarena, "a b=c/lib:1.so")
    rows = measure("run", "-W", "zeroed", "-a", "none", "--allocator", 'my "x=<y>"=a b=c/lib:1.so', *TINY).rows
    assert rows['my "x=<y>"']["samples"]


def test_names_and_units_work_as_people_type_them(measure):
    finished = measure(
        "run", "-W", " Zeroed, ", "-a", "GLIBC One_Lock", "--max-memory", "1 gb", "--timeout", "1M", *TINY
    )
    assert list(finished.rows) == ["glibc", "one-lock"]


def test_an_underscore_is_a_hyphen_wherever_an_allocator_is_named(measure, native):
    settings = ["--setting", "one_lock", "A=1", "--setting", "my-lib", "B=2"]
    added = f"My_Lib={native.libarena}"
    finished = measure("run", "-W", "zeroed", "-a", "one-lock,my_lib", "--allocator", added, *settings, *TINY)
    assert {allocator["name"]: allocator["settings"] for allocator in finished.results["allocators"]} == {
        "one-lock": {"ARENA_DESIGN": "one-lock", "A": "1"},
        "My_Lib": {"B": "2"},
    }


def test_tiered_means_arena(measure):
    finished = measure("run", "-W", "zeroed", "-a", "tiered,arena", "--setting", "Tiered", "A=1", *TINY)
    (allocator,) = finished.results["allocators"]
    assert (allocator["name"], allocator["settings"]["A"]) == ("arena", "1")


def test_an_added_library_may_be_called_tiered(measure, native):
    finished = measure("run", "-W", "zeroed", "-a", "tiered", "--allocator", f"tiered={native.libarena}", *TINY)
    assert list(finished.rows) == ["tiered"]


def test_without_strace_the_run_goes_on_and_says_so(measure, monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    finished = measure("run", "-W", "loop", "-a", "glibc", *TINY)
    assert finished.err.count("strace is not installed") == 1
    assert finished.rows["glibc"]["samples"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-W", "lop"], "unknown workload 'lop' (did you mean loop?)"),
        (["-a", "hoard"], "unknown allocator 'hoard'"),
        (["--allocator", "x=/missing.so"], "does not exist: /missing.so"),
        (["--allocator", "x"], "takes NAME=PATH"),
        (["--setting", "glibc", "X"], "takes NAME VARIABLE=VALUE"),
        (["-m", "speed"], "unknown measurement 'speed'"),
        (["--scale", "nan"], "--scale"),
        (["--threads", "0"], "--threads"),
        (["--max-memory", "lots"], "not a size"),
        (["--timeout", "-1"], "not a time"),
        (["--export-html", "missing/r.html"], "there is no directory missing"),
    ],
)
def test_bad_input_gets_one_line_before_anything_runs(measure, arguments, cause):
    assert cause in measure("run", *arguments).complaint()


@pytest.mark.parametrize("arguments", [["--threads", "0"], ["--scale", "-1"], ["--scale", "nan"], ["--form", "x"]])
def test_a_workload_refuses_a_bad_argument(native, arguments):
    finished = subprocess.run([native.program("handoff"), *arguments], capture_output=True, text=True)
    assert (finished.returncode != 0, finished.stdout) == (True, "")
    assert arguments[1] in finished.stderr
