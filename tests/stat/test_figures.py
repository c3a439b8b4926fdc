"""What arena-stat reads is what the process would say of itself."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from subjects import BUILD, LIBRARY, MIB, SUBJECT, Subject, close_to, needs_root, output, read, wait_until

MODES = {
    "tiered": {},
    "arenas": {"design": "arenas"},
    "arenas-no-cache": {"design": "arenas", "thread_cache": "off"},
    "per-thread": {"design": "per-thread"},
    "one-lock": {"design": "one-lock"},
}
LOADS = {
    "nothing": ["nothing"],  # its first read allocates a buffer, which must not race with the look
    "every kind of block": [
        "hold 100000 48",
        "hold 500 20000",
        "hold 20 300000",
        "hold-untouched 200 60000",
        f"hold-untouched 1 {300 * MIB}",
        "keep-one-in 2",
        "hold-privately 10000 400",
    ],
    "sleeping threads": ["sleepers 200 100 700"],
    "freed across threads": ["hold 20000 112", "sleepers 8 2000 1000", "keep-one-in 3"],
    "delayed frees": ["sleepers 3 900 16", "keep-one-in 7"],
    "many flags": ["sleepers 2 15000 1000", "sleepers 2 800000 16", "keep-one-in 7"],
}


def live_by_class(figures):
    return {row["block_bytes"]: row["block_bytes"] * row["live_blocks"] for row in figures["size_classes"]}


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize("mode", MODES)
def test_figures_agree_with_the_process_s_own(mode, load):
    with Subject(*LOADS[load], **MODES[mode]) as subject:
        before, own, after = read(subject.pid), subject.own_statistics(), read(subject.pid)

    for seen in (before, after):
        assert own.keys() <= seen.keys()
        for name in own:
            if name.endswith("_bytes"):
                assert seen[name] == close_to(own[name]), name
        for name in ("version", "design", "pid", "live_blocks", "thread_heaps", "remote_frees", "mmap_calls"):
            assert seen[name] == own[name], name
        assert live_by_class(seen) == live_by_class(own)


def test_a_table_that_was_only_read_is_not_resident():
    with Subject(f"read-zeros {100 * MIB}", huge_pages="off") as subject:
        for figures in (read(subject.pid), subject.own_statistics()):
            assert figures["live_bytes"] >= 100 * MIB
            assert figures["resident_bytes"] < 2 * MIB


def hide_what_gvisor_lacks(pid: int, folder: Path, *, also_smaps: bool) -> list[str]:
    """In the mount namespace of `pid`. The result is the command that enters it."""
    enter = ["nsenter", "--mount", f"--target={pid}"]
    task = Path(f"/proc/{pid}/task/{pid}")
    lines = (task / "status").read_text().splitlines(keepends=True)
    (folder / "status").write_text("".join(line for line in lines if not line.startswith(("Rss", "VmHWM", "VmSwap"))))
    (folder / "empty").touch()
    os.mknod(folder / "socket", stat.S_IFSOCK)  # nobody can open one
    covers = {"status": "status", "pagemap": "socket"} | ({"smaps": "empty"} if also_smaps else {})
    for name, cover in covers.items():
        subprocess.run([*enter, "mount", "--no-mtab", "--bind", folder / cover, task / name], check=True)
    return enter


@pytest.mark.parametrize("also_smaps", [False, True])
def test_figures_are_true_where_the_kernel_gives_no_rss_anon(tmp_path: Path, also_smaps: bool) -> None:
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("needs a mount namespace")
    load = ["hold 100000 400", f"read-zeros {50 * MIB}"]
    with Subject(*load, program=["unshare", "--mount", SUBJECT], huge_pages="off") as subject:
        true = read(subject.pid)
        enter = hide_what_gvisor_lacks(subject.pid, tmp_path, also_smaps=also_smaps)
        seen, own = read(subject.pid, before=enter), subject.own_statistics()
    assert seen["process_resident_bytes"] == close_to(true["process_resident_bytes"])
    assert seen["process_file_bytes"] == close_to(0 if also_smaps else true["process_file_bytes"])
    for figures in (seen, own):
        assert figures["resident_bytes"] == close_to(true["process_resident_bytes" if also_smaps else "resident_bytes"])
        assert figures["peak_resident_bytes"] >= figures["resident_bytes"]


def test_the_peak_is_not_that_of_the_program_before_an_exec():
    script = f"import os, sys; ballast = b'x' * {100 * MIB}; os.execv(sys.argv[1], sys.argv[1:])"
    with Subject(f"hold-untouched 1 {300 * MIB}", program=[sys.executable, "-Sc", script, SUBJECT]) as subject:
        for figures in (read(subject.pid), subject.own_statistics()):
            assert figures["peak_resident_bytes"] < 20 * MIB


@pytest.mark.parametrize("mode", MODES)
def test_figures_agree_while_threads_are_busy(mode):
    with Subject("sleepers 4 10000 1000", "busy 2", return_delay="1s", **MODES[mode]) as subject:
        own = subject.own_statistics()
        for _ in range(5):
            assert read(subject.pid)["live_bytes"] == close_to(own["live_bytes"])


def test_a_reading_wakes_no_thread_and_maps_no_page():
    with Subject("sleepers 100 10 100") as subject:

        def sleeps():
            files = Path(f"/proc/{subject.pid}/task").glob("*/status")
            return [line for file in files for line in file.read_text().splitlines() if line.startswith("voluntary")]

        def all_sleep():
            return all(") S " in file.read_text() for file in Path(f"/proc/{subject.pid}/task").glob("*/stat"))

        subject.own_statistics()
        own = subject.own_statistics()
        wait_until(all_sleep)
        before = sleeps()
        read(subject.pid)
        assert sleeps() == before
        assert subject.own_statistics()["bookkeeping_bytes"] == own["bookkeeping_bytes"]


@pytest.mark.parametrize(
    ("place", "words", "commands"),
    [
        ("live", "is live", ["hold 40000 1000"]),
        ("scattered", "is scattered between live blocks", ["hold 400000 100", "keep-one-in 16"]),
        ("waiting", "waiting to go back", ["hold 40000 1000", "keep-one-in 0"]),
        ("waiting", "waiting to go back", ["hold 40000 1000", "keep-one-in 60"]),
        ("waiting", "waiting to go back", ["sleepers 1 40000 1000", "keep-one-in 0"]),
        ("outside", "is outside arena's heap", [f"map {40 * MIB}", f"hold-untouched 1 {300 * MIB}"]),
    ],
)
def test_the_last_line_says_where_most_of_the_memory_is(place, words, commands):
    with Subject(*commands, huge_pages="off") as subject:
        assert words in output(subject.pid).splitlines()[-1]
        seen = read(subject.pid)
    assert seen["most_memory"] == place
    assert seen[f"{place}_bytes"] > 30 * MIB
    places = sum(seen[f"{name}_bytes"] for name in ("live", "scattered", "waiting", "bookkeeping", "outside"))
    assert places - seen["untouched_bytes"] == close_to(seen["process_resident_bytes"])


def test_the_peaks_outlast_the_memory():
    with Subject("hold 40000 1008", "keep-one-in 0", return_delay="0") as subject:
        seen = read(subject.pid)
    assert seen["resident_bytes"] < 4 * MIB
    assert seen["peak_live_bytes"] == close_to(40000 * 1008)
    assert 40000 * 1008 < seen["peak_resident_bytes"] < 40000 * 1008 + 6 * MIB


def test_settings_are_those_in_force():
    with Subject("reserve 3m", "sleepers 3 1 16", design="Per_Thread", helper_thread="off") as subject:
        seen = read(subject.pid)
        assert "ARENA_RESERVE=3MiB" in output(subject.pid)
    assert seen["settings"].items() >= {"ARENA_RESERVE": "3MiB", "ARENA_DESIGN": "per-thread"}.items()
    assert (seen["threads"], seen["helper_threads"]) == (4, 0)


@pytest.mark.parametrize(
    "how",
    [
        {"library": BUILD / "libarena-compat.so"},
        {"library": BUILD / "libarena-checked.so"},
        {"library": f"{LIBRARY} {BUILD / 'libarena-compat.so'}"},
        {"library": "", "program": [f"{SUBJECT}_static"]},
    ],
    ids=["compat", "checked", "two copies", "static and stripped"],
)
def test_every_library_can_be_read(how):
    with Subject("hold 10000 1000", **how) as subject:
        assert 10_000_000 < read(subject.pid)["live_bytes"] < 12_000_000


def test_the_library_may_have_any_name_and_be_replaced(tmp_path):
    library = Path(shutil.copy(LIBRARY, tmp_path / "some\nthing"))
    with Subject("hold 10000 1008", library=library) as subject:
        library.unlink()
        library.write_text("a later version")
        assert read(subject.pid)["live_bytes"] == close_to(10000 * 1008)


def test_a_process_in_another_mount_namespace_can_be_read(tmp_path):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("needs a mount namespace")
    script = 'mount -t tmpfs tmpfs "$1" && cp "$2" "$1/a.so" && LD_PRELOAD="$1/a.so" exec "$3"'
    program = [*unshare, "sh", "-c", script, "sh", tmp_path, LIBRARY, SUBJECT]
    with Subject("hold 10000 1008", library="", program=program) as subject:
        assert not (tmp_path / "a.so").exists()
        assert read(subject.pid)["live_bytes"] == close_to(10000 * 1008)


def test_a_process_whose_main_thread_has_ended_can_be_read_by_any_of_its_numbers():
    with Subject("end-main", "hold 10000 1008") as subject:
        wait_until(lambda: ") Z " in Path(f"/proc/{subject.pid}/stat").read_text())
        for thread in Path(f"/proc/{subject.pid}/task").iterdir():
            seen = read(thread.name)
            assert seen["pid"] == subject.pid
            assert seen["process_resident_bytes"] > seen["resident_bytes"] > 10000 * 1008


@needs_root
def test_the_right_to_trace_is_enough():
    # Root without its other rights cannot open another user's page map.
    only_tracing = ["setpriv", "--bounding-set=-all,+sys_ptrace", "--inh-caps=-all"]
    with Subject("hold 40000 1000", "keep-one-in 2", "become 65534", huge_pages="off") as subject:
        seen, own = read(subject.pid, before=only_tracing), read(subject.pid)
    assert (seen["resident_is_estimated"], own["resident_is_estimated"]) == (True, False)
    assert seen["live_bytes"] == own["live_bytes"]
    assert seen["resident_bytes"] == close_to(own["resident_bytes"])


def test_a_tree_is_the_sum_of_the_processes_that_use_arena():
    program = ["sh", "-c", 'LD_PRELOAD="$1" "$2"; true', "sh", LIBRARY, SUBJECT]
    with Subject("fork 10000 1008", "fork 20000 1008", library="", program=program) as shell:
        tree = read("--tree", shell.pid)
        alone = [read(process["pid"])["live_bytes"] for process in tree["processes"]]
        assert "3 with arena" in output("--tree", shell.pid)
    assert (tree["pid"], tree["name"], tree["unread_processes"]) == (shell.pid, "sh", 0)
    assert sorted(alone) == [close_to(0), close_to(10000 * 1008), close_to(20000 * 1008)]
    assert tree["live_bytes"] == sum(alone) == sum(live_by_class(tree).values()) + tree["large_bytes"]
