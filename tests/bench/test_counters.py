import subprocess
from pathlib import Path
from typing import Any

import pytest

# In each of two processes: 30 wakes, 20 waits that fail at once, 7 calls of madvise, and some of four others.
KNOWN_CALLS = """
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
  int word = 0;
  int child = fork();
  for (int i = 0; i < 30; ++i) syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
  for (int i = 0; i < 10; ++i) syscall(SYS_futex, &word, FUTEX_WAIT, 1, 0);
  for (int i = 0; i < 10; ++i) syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, 1, 0, 0, -1);
  for (int i = 0; i < 7; ++i) madvise(0, 0, MADV_NORMAL);
  syscall(SYS_membarrier, 0, 0, 0);
  for (int i = 0; i < 2; ++i) mincore(0, 0, 0);
  for (int i = 0; i < 3; ++i) prctl(PR_GET_DUMPABLE);
  for (int i = 0; i < 50; ++i) mprotect(0, 0, PROT_NONE);
  if (child) wait(0);
}
"""

# Of 100,000 calls, 50 take at least 2 ms.
SOMETIMES_SLOW = """
#include <stddef.h>
#include <unistd.h>
void* __libc_malloc(size_t);
void* malloc(size_t size) {
  if (size == 777) usleep(2000);
  return __libc_malloc(size);
}
"""
CALLER = """
#include <stdlib.h>
int main(void) {
  for (int i = 0; i < 50000; ++i) {
    void* volatile block = malloc(i % 1000 == 0 ? 777 : 8);
    free(block);
  }
}
"""


@pytest.mark.parametrize("counter", ["strace", "perf"])
def test_system_calls_are_counted_exactly_and_in_child_processes_too(measure, compile_c, counter):
    row = measure("compare", "-a", "glibc", "-m", counter, compile_c("known", KNOWN_CALLS)).rows["glibc"]
    if any(word in row["gaps"].get("perf", "") for word in ("not available", "perf_event_open")):
        pytest.skip(row["gaps"]["perf"])
    names = ("futex", "futex_waits", "futex_wakes", "futex_errors", "madvise", "mremap")
    assert [row["syscalls"][counter][name] for name in names] == [100, 40, 60, 40, 14, 0]
    assert [row["syscalls"][counter][name] for name in ("membarrier", "mincore", "prctl")] == [2, 4, 6]
    assert 100 < row["syscalls"][counter]["mprotect"] < 120  # the dynamic loader makes a few


def test_system_calls_are_counted_in_a_locale_with_decimal_commas(
    measure: Any, compile_c: Any, monkeypatch: pytest.MonkeyPatch
) -> None:
    characters = "".join(f"<U{code:04X}> \\d{code:03}\n" for code in range(128))
    Path("charmap").write_text(f"<code_set_name> ASCII\nCHARMAP\n{characters}END CHARMAP\n")
    Path("source").write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n')
    subprocess.run(["localedef", "--quiet", "--force", "-f", "./charmap", "-i", "./source", "./commas"])
    monkeypatch.setenv("LOCPATH", str(Path.cwd()))
    monkeypatch.setenv("LC_NUMERIC", "commas")
    monkeypatch.setenv("LANG", "C")
    monkeypatch.delenv("LC_ALL", raising=False)
    assert "100,00" in subprocess.run(["strace", "-c", "true"], capture_output=True, text=True).stderr

    row = measure("compare", "-a", "glibc", "-m", "strace", compile_c("known", KNOWN_CALLS)).rows["glibc"]
    assert [row["syscalls"]["strace"][name] for name in ("futex", "futex_errors", "madvise")] == [100, 40, 14]


def test_the_workloads_own_futex_calls_are_counted_apart(measure):
    finished = measure("run", "-W", "loop", "-a", "glibc", "--scale", "0.001", "--threads", 2)
    assert finished.results["cases"][0]["own_futex_calls"]["strace"] < 10
    assert "(by itself)" in finished.out


def test_rare_slow_calls_show_in_the_tail_and_not_in_the_median(measure, compile_c):
    library = compile_c("slow.so", SOMETIMES_SLOW, "-shared", "-fPIC")
    options = ["-a", "none", "--allocator", f"slow={library}", "-m", "latency"]
    latency = measure("compare", *options, compile_c("caller", CALLER)).rows["slow"]["latency"]
    assert latency["calls"] == 100_000
    times = latency["nanoseconds"]
    assert times["99"] < 2_000_000 <= times["99.99"] <= times["worst"]


def test_a_new_that_calls_malloc_counts_as_one_call(measure):
    rows = measure("run", "-W", "vectors", "--threads", 1, "--scale", "0.01", "-a", "glibc,arena", "-m", "latency").rows
    assert [row["latency"]["calls"] for row in rows.values()] == [pytest.approx(500_000, rel=0.01)] * 2
