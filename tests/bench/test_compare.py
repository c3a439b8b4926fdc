import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from arena_bench import interruption

TWO = ("-a", "glibc,arena")
TRIVIAL = "int main(void) { return 0; }"
OWN_ALLOCATOR = """
#include <stddef.h>
void* __libc_malloc(size_t);
void* malloc(size_t size) { return __libc_malloc(size); }
"""
HOG = """
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(int argc, char** argv) {
  void* volatile block = malloc(40 << 20);
  memset(block, 1, 40 << 20);
  return usleep(atoi(argv[1]) * 1000);
}
"""


def is_running(pid_file):
    return Path(f"/proc/{int(Path(pid_file).read_text())}").exists()


def test_arena_and_the_peers_run_by_default_and_the_designs_on_request(measure):
    finished = measure("compare", "true")
    assert list(finished.rows) == ["arena", "glibc", "tcmalloc", "jemalloc", "mimalloc"]
    assert "differs" not in finished.out
    assert len(measure("compare", "-a", "designs,peers", "true").rows) == 9


def test_each_run_is_prepared_and_reads_its_input_from_the_start(measure):
    Path("input").write_text("line\n")
    options = ["--runs", 2, "--warmup", 1, "--prepare", "echo prepared >> log", "--input", "input"]
    finished = measure("compare", "-a", "glibc", *options, "--", "sh", "-c", "cat >> log")
    assert Path("log").read_text() == "prepared\nline\n" * 4  # the proof, the warm-up and two timed runs
    assert len(finished.rows["glibc"]["samples"]) == 2


def test_arguments_reach_the_command_as_they_are(measure):
    word = "a b'\"<$HOME=\udcff"
    measure("compare", "-a", "glibc", "--", "sh", "-c", 'printf %s "$0" > word', word)
    assert Path("word").read_bytes() == os.fsencode(word)


def test_the_memory_of_child_processes_adds_up(measure, compile_c):
    hog = compile_c("hog", HOG)
    (sample,) = measure("compare", "-a", "glibc", "sh", "-c", f"{hog} 500 | {hog} 500").rows["glibc"]["samples"]
    assert sample["peak_resident_bytes"] > 80 << 20


@pytest.mark.parametrize(
    ("script", "warning"),
    [
        ("echo $ARENA_DESIGN", "The output differs between allocators: glibc | arena."),
        ('test -z "$ARENA_DESIGN"', "The exit status differs between allocators"),
        ("echo $$", "The output differs from run to run"),
    ],
)
def test_a_difference_in_behaviour_is_a_warning(measure, script, warning):
    assert warning in measure("compare", *TWO, "sh", "-c", script).out


def test_a_failing_command_is_measured_only_on_request(measure):
    assert measure("compare", *TWO, "false").status == 1
    assert measure("compare", *TWO, "--ignore-failure", "false").rows["arena"]["samples"]


def test_a_crash_is_shown_and_the_other_rows_go_on(measure):
    rows = measure("compare", *TWO, "sh", "-c", 'test -z "$ARENA_DESIGN" || kill -TERM $$').rows
    assert rows["arena"]["failure"] == "crashed (Terminated)"
    assert rows["glibc"]["samples"]


def test_a_crash_is_named_by_the_allocators_complaint_even_through_a_shell(measure, compile_c):
    source = """
    #include <stdlib.h>
    int main(void) { void* volatile block = malloc(9); free(block); if (getenv("ARENA_DESIGN")) free(block); }
    """
    script = f"ulimit -c 0; {compile_c('twice', source)}; status=$?; echo goodbye >&2; exit $status"
    failure = measure("compare", *TWO, "sh", "-c", script).rows["arena"]["failure"]
    assert failure.startswith("exit status 134: a child crashed (Aborted); arena: double free")
    assert "arena-run --checked" in failure


def test_a_crash_that_comes_of_a_deeply_bound_library_names_it(measure, compile_c):
    plugin = compile_c("plugin.so", "#include <stdlib.h>\nvoid* its_free(void) { return free; }", "-shared", "-fPIC")
    source = f"""
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdlib.h>
    int main(void) {{
      void* (*its_free)(void) = dlsym(dlopen("{plugin}", RTLD_NOW | RTLD_DEEPBIND), "its_free");
      if (its_free() != free) abort();  // whether a foreign free crashes is luck
    }}
    """
    rows = measure("compare", "-a", "glibc,arena,jemalloc", compile_c("host", source, "-ldl")).rows
    assert "glibc's malloc still serves plugin.so, as it does a library opened" in rows["jemalloc"]["failure"]
    assert rows["arena"]["samples"]


def test_a_program_that_hardly_uses_malloc_is_told_so(measure, compile_c):
    objects = (sys.executable, "-S", "-c", "x = 0\nfor _ in range(10**6): x = [x]\n")
    assert "unless PYTHONMALLOC=malloc is set" in measure("compare", *TWO, *objects).out
    assert "malloc served" not in measure("compare", *TWO, "env", "PYTHONMALLOC=malloc", *objects).out
    assert "malloc served next to nothing" in measure("compare", *TWO, compile_c("trivial", TRIVIAL)).out


def test_a_time_out_ends_even_a_child_that_left_the_group(measure):
    script = "setsid sleep 100 & echo $! > pid; wait"
    rows = measure("compare", "-a", "glibc", "--timeout", "1s", "sh", "-c", script).rows
    assert rows["glibc"]["failure"] == "timed out after 1 s"
    assert not is_running("pid")


@pytest.mark.parametrize("milliseconds", [0, 100_000])
def test_a_run_past_the_memory_cap_is_shown_as_that(measure, compile_c, milliseconds):
    rows = measure("compare", "-a", "glibc", "--max-memory", "20M", compile_c("hog", HOG), milliseconds).rows
    assert rows["glibc"]["failure"] == "over the memory cap of 20 MiB"


def test_a_program_that_the_preload_cannot_reach_is_refused(measure, compile_c):
    go_section = '__attribute__((section(".go.buildinfo"))) char info[] = "go";'
    assert "statically linked" in measure("compare", compile_c("static", TRIVIAL, "-static")).complaint()
    assert "Go program" in measure("compare", compile_c("go", go_section + TRIVIAL)).complaint()
    assert "command not found: no-such" in measure("compare", "no-such").complaint()


def test_a_program_that_is_setuid_to_another_user_is_refused(measure, compile_c, monkeypatch):
    program = compile_c("setuid", TRIVIAL)
    program.chmod(0o4700)
    monkeypatch.setattr(os, "getuid", lambda: program.stat().st_uid + 1)
    assert "it is setuid" in measure("compare", program).complaint()


def test_a_program_with_its_own_allocator_is_not_measured(measure, compile_c):
    program = compile_c("own", OWN_ALLOCATOR + TRIVIAL)
    finished = measure("compare", *TWO, program)
    assert finished.status == 1
    assert "the program has its own allocator" in finished.out
    assert f"cannot take in {program}" in measure("compare", *TWO, "sh", "-c", f"{program}; true").out


def test_a_crash_of_a_program_with_its_own_allocator_is_put_down_to_that(measure, compile_c):
    program = compile_c("own", OWN_ALLOCATOR + "int main(void) { __builtin_trap(); }")
    assert "its own allocator" in measure("compare", "-a", "arena", program).rows["arena"]["failure"]


def test_taking_the_address_of_malloc_is_not_mistaken_for_defining_it(measure, compile_c):
    source = "#include <stdlib.h>\nint main(void) { void* volatile address = malloc; return !address; }"
    assert measure("compare", *TWO, compile_c("address", source, "-fno-pie", "-no-pie")).rows["arena"]["samples"]


def test_mean_and_final_memory_are_shown_beside_the_peak(measure, compile_c):
    finished = measure("compare", "-a", "glibc", "sh", "-c", f"{compile_c('hog', HOG)} 400; sleep 0.4")
    (sample,) = finished.rows["glibc"]["samples"]
    assert sample["final_resident_bytes"] < sample["mean_resident_bytes"] < 40 << 20 < sample["peak_resident_bytes"]
    assert re.search(r"peak +mean +final", finished.out)


def test_a_command_may_be_given_a_name(measure):
    finished = measure("compare", *TWO, "--name", " my job ", "true")
    assert [(case["name"], case["command"]) for case in finished.results["cases"]] == [("my job", ["true"])]
    assert "Command: my job" in finished.out


def test_a_sweep_gives_each_value_a_row_of_the_allocator_that_reads_it(measure):
    sweep = ("--sweep", "arena_reserve = 0, 64M")
    rows = measure("compare", *TWO, *sweep, "sh", "-c", 'echo "${ARENA_RESERVE-none}" >> seen').rows
    assert list(rows) == ["glibc", "arena ARENA_RESERVE=0", "arena ARENA_RESERVE=64M"]
    assert set(Path("seen").read_text().split()) == {"none", "0", "64M"}


def test_a_swept_value_may_hold_commas_within_quotes(measure):
    allocators = measure("compare", "--sweep", 'MALLOC_CONF="narenas:1,tcache:false",narenas:2', "true").results[
        "allocators"
    ]
    assert [each["settings"]["MALLOC_CONF"] for each in allocators] == ["narenas:1,tcache:false", "narenas:2"]
    assert all(each["version"].startswith("jemalloc") for each in allocators)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--sweep", "A"], "two or more values"),
        (["--sweep", "A=1,2", "--sweep", "B=1,2"], "one variable"),
        (["--time-limit", "1m"], "give only one of them"),
        (["--name", " "], "it is empty"),
        (["--ready", "true"], "also needs --load"),
        (["--paired", "-a", "glibc"], "two allocators"),
        (["--paired", "--load", "true"], "cannot run twice at once"),
    ],
)
def test_options_that_make_no_sense_get_one_line(measure, options, cause):
    assert cause in measure("compare", *options, "true").complaint()


def test_a_failed_preparation_stops_the_bench_with_its_cause(measure):
    finished = measure("compare", *TWO, "--prepare", "echo no room >&2; exit 3", "true")
    assert finished.status == 2
    assert "ended with status 3. no room" in finished.err


@pytest.mark.parametrize("number", interruption.SIGNALS, ids=lambda number: number.name)
def test_a_signal_however_often_it_comes_ends_the_children_and_keeps_the_results_so_far(native, tmp_path, number):
    script = "echo >> runs; test $(wc -l < runs) -le 3 || { echo $$ > new; mv new pid; exec sleep 100; }"
    options = ["-a", "glibc", "--build-dir", native.directory, "--export-json", "r.json"]
    command = [sys.executable, "-u", "-m", "arena_bench", "compare", *options, "sh", "-c", script]

    def hear_it():  # a shell's background jobs start out deaf to Ctrl-C
        signal.signal(number, signal.SIG_DFL)

    printed = tmp_path / "printed"
    with (
        printed.open("w") as output,
        subprocess.Popen(command, cwd=tmp_path, stdout=output, preexec_fn=hear_it) as runner,
    ):
        while runner.poll() is None and not (tmp_path / "pid").exists():
            time.sleep(0.02)
        while runner.poll() is None and "stopped early" not in printed.read_text():
            runner.send_signal(number)
            time.sleep(0.001)
    assert "2 in turn" in printed.read_text()
    assert runner.returncode in (130, -number)  # the last signal may come when Python has removed its handlers
    assert not is_running(tmp_path / "pid")
    assert len(json.loads((tmp_path / "r.json").read_text())["cases"][0]["rows"][0]["samples"]) == 2


def test_sigterm_gives_the_exit_status_of_ctrl_c(measure):
    finished = measure("compare", *TWO, "sh", "-c", f"kill -TERM {os.getpid()}; sleep 100")
    assert (finished.status, "stopped early" in finished.out) == (130, True)
