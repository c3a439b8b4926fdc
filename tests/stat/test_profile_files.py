"""arena-profile on saved profiles, and the files that it writes."""

import gzip
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from profiles import SERVER, made_up, message, rows
from subjects import LIBRARY, MIB, PROFILE, SUBJECT, output, refusal, run

VERSION_1 = sorted((Path(__file__).parent / "version_1").iterdir())
HOSTILE = b"</script><img src=x onerror=document.title='hacked'>\x1b[2J\n\xff\xe2\x80\xae"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def show(*arguments):
    return output(*arguments, stat=PROFILE)


def failure(*arguments, **how):
    return refusal(*arguments, stat=PROFILE, **how)


def saved(contents, name="profile"):
    Path(name).write_bytes(contents)
    return name


def dumps_of(requests, program=SERVER):
    """The files of one process, which dumps at every 30 MiB."""
    environment = {"LD_PRELOAD": str(LIBRARY), "ARENA_PROFILE": "heap", "ARENA_PROFILE_INTERVAL": "30M"}
    with subprocess.Popen([program, str(requests)], env=environment, stdout=subprocess.DEVNULL) as process:
        pass
    return sorted(Path().glob(f"heap.{process.pid}.*"))


def test_the_dumps_of_one_process_give_the_latest_and_the_growth_whatever_their_names():
    first, second, third = dumps_of(100_000)
    report = show(third, first.rename("z"), second.rename("a.1"), third)
    top = rows(report)[0]
    assert top.function == "shop::remember_session"
    assert (top.mib, top.growth) == (pytest.approx(82, abs=6), pytest.approx(60, abs=6))
    assert report.count("allocated in all") == 1
    assert " since z.\n" in report


def test_the_dumps_of_two_processes_are_shown_apart():
    report = show(*dumps_of(40_000), *dumps_of(70_000), "--top", "1", "--output", "out")
    assert [float(live) for live in re.findall(r"([\d.]+) MiB live", report)] == pytest.approx([60, 30], abs=1)
    assert "These 2 processes are not added up" in report
    assert "out holds only process" in report


def test_of_many_processes_the_largest_four_are_shown():
    names = [saved(made_up((size * MIB, b"load")), f"heap.{size}") for size in range(1, 7)]
    assert re.findall(r"^process (\d)", show(*names), re.MULTILINE) == ["6", "5", "4", "3"]


def test_profiles_of_version_1_open_and_are_not_added_up():
    top = rows(show(*VERSION_1))[0]
    assert (top.function, top.mib, top.growth) == ("open_session", pytest.approx(64, abs=2), pytest.approx(40, abs=2))
    other = shutil.copy(VERSION_1[0], "heap.1")
    assert "These 2 processes" in show(*VERSION_1, other)


def test_a_program_that_was_rebuilt_lends_no_wrong_names():
    program = shutil.copy(SERVER, "./shop")
    (dump,) = dumps_of(40_000, program)
    shutil.copy(SUBJECT, program)
    report = show(dump)
    assert rows(report)[0].function == "shop::remember_session"
    assert ".cpp" not in report


def test_the_output_is_gzipped_has_build_ids_and_opens_here_and_in_pprof():
    dump = dumps_of(70_000)[-1]
    report = show(dump, "--output", "out.pb.gz")
    assert rows(show("out.pb.gz")) == rows(report)
    notes = subprocess.run(["readelf", "--notes", SERVER], capture_output=True, check=True).stdout
    assert re.search(rb"Build ID: (\w+)", notes)[1] in gzip.decompress(Path("out.pb.gz").read_bytes())

    if shutil.which("go") is None:
        pytest.skip("go tool pprof is not installed")
    command = ["go", "tool", "pprof", "-top", "-lines", "-unit=MB", "-symbolize=none", "out.pb.gz"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    cumulative = re.search(r"([\d.]+)MB +[\d.]+% +shop::remember_session \S+leaking_server.cpp:\d+", listing)[1]
    assert float(cumulative) == pytest.approx(rows(report)[0].mib, abs=0.1)


@pytest.mark.parametrize(
    ("symbols", "blamed"),
    [
        (["_Znwm", "_ZNSt6vectorIiSaIiEE9push_backEOi", "_ZN4core4loadEv.cold"], "core::load"),
        (["ztrymalloc_usable", "xstrdup", "g_malloc0", "PyMem_RawRealloc", "preallocate"], "preallocate"),
        (["_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE", "_RNvCs1234_4shop4load"], "shop::load"),
        (["_Znwm", "_ZNSt17_Function_handlerIFvvE1FE9_M_invokeEv"], "std::_Function_handler<void (), F>::_M_invoke"),
    ],
)
def test_what_only_allocates_for_its_caller_is_skipped(symbols, blamed):
    stack = (MIB, *map(str.encode, symbols), b"main")
    assert rows(show(saved(made_up(stack))))[0].function == blamed


def test_a_user_can_skip_more_and_list_fewer():
    name = saved(made_up((3 * MIB, b"pool_get", b"parse"), (2 * MIB, b"log"), (MIB, b"parse"), (MIB, b"route")))
    listed = [(row.function, row.mib) for row in rows(show(name, "--skip", "^pool_", "--top", "1", "--by", " PEAK"))]
    assert listed == [("parse", 4), ("in 2 more", 3)]


def test_names_stay_text_on_the_terminal():
    report = show(saved(made_up((MIB, HOSTILE), module=b"/" + HOSTILE), name="a\x1b\n"))
    assert report.replace("\n", "").isprintable()
    assert rows(report)[0].function.endswith(r"'hacked'>\x1b[2J\x0a\xff\xe2\x80\xae")


def test_a_short_symbol_of_an_endless_name_is_cut():
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    doubling = "".join(f"S0_IS{digit}_S{digit}_E" for digit in digits[1:])
    assert rows(show(saved(made_up((MIB, f"_Z1fI1aIiE{doubling}Evv".encode())))))[0].function.endswith("...")


def test_a_module_that_is_a_pipe_is_not_opened():
    os.mkfifo("pipe")
    assert rows(show(saved(made_up((MIB, b"load"), module=b"pipe"))))[0].function == "load"


def test_the_page_zooms_searches_and_keeps_names_as_text(tmp_path):
    stacks = (3 * MIB, b"parse", b"load", b"main"), (MIB, b"parse", b"parse", b"main"), (4 * MIB, HOSTILE, b"main")
    show(saved(made_up(*stacks)), "--html", "page.html")
    page = Path("page.html").read_text()
    assert not re.search(r"<img|\bhref=|https?:", page)

    browser = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    steps = """<script>
      const buttons = () => [...element("flames").children];
      const shown = () => buttons().map(box => `${box.textContent.slice(0, 9)} ${box.style.width}`);
      const seen = [shown().sort(), document.images.length];
      element("search").value = "PARSE";
      element("search").oninput();
      seen.push(element("found").textContent);
      buttons().find(box => box.textContent === "load").click();
      document.body.textContent = [...seen, shown(), element("graphs").textContent].join("|");
    </script>"""
    Path("page.html").write_text(page.replace("</body>", steps))
    options = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--dump-dom"]
    options += [
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path}/user",
    ]
    options += ["--no-sandbox"] if os.geteuid() == 0 else []
    document = subprocess.run([browser, *options, (tmp_path / "page.html").as_uri()], capture_output=True, timeout=120)
    assert re.search(r"<body>(.*)", document.stdout.decode())[1].split("|") == [
        "&lt;/script&gt; 50%,all 100%,load 37.5%,main 100%,parse 12.5%,parse 12.5%,parse 37.5%",
        "0",
        "4.0 MiB (50.0%) found",
        "all 100%,main 100%,load 100%,parse 100%",
        "Live 8.0 MiBPeak 8.0 MiBAllocated 8.0 MiB",
    ]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty"),
        (b"heap_v2/524288\n", "not a heap profile of arena's"),
        (b"It says `arena heap profile, version 1`.\n", "not a heap profile of arena's"),
        (gzip.compress(message((6, b""), (6, b"cpu"))), "not a heap profile of arena's"),
        (made_up((1, b"f"), version=2), "a profile of version 2, which needs a newer arena-profile"),
        (made_up((1, b"f"))[:-1], "damaged or cut short"),
        (gzip.compress(made_up((1, b"f")))[:-4], "damaged or cut short"),
        (made_up((2**59, b"f"), (2**59, b"g")), "damaged or cut short"),
        (gzip.compress(bytes(MIB)) * 129, "too large: the limit is 128 MiB"),
        (made_up() + message((6, b"")) * 4_000_000, "too large: the limit is 4000000 entries in a table"),
        (
            made_up((1, b"f")) + message((2, message((1, b"\x08" * 16_000_000)))),
            "too large: the limit is 16000000 frames",
        ),
        (made_up((1, b"f")) + made_up((1, b"f"))[-14:] * 1_000_000, "too large: the limit is 1000000 stacks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_huge_or_foreign_file_gets_one_line(contents, cause):
    assert failure(saved(contents)) == f"arena-profile: profile is {cause}"


def test_what_is_no_file_gets_one_line():
    assert failure("missing") == "arena-profile: cannot read missing: No such file or directory"
    assert failure(".") == "arena-profile: cannot read .: Is a directory"
    assert "is too large" in failure("/dev/zero")


def test_stray_bytes_give_a_report_or_one_line():
    statuses, chance = set(), random.Random(1)
    for _ in range(150):
        contents = bytearray(VERSION_1[0].read_bytes())
        contents[chance.randrange(len(contents))] = chance.randrange(256)
        finished = run(saved(contents), "--html", "page", "--output", "out", stat=PROFILE)
        assert (finished.returncode, len(finished.stderr.splitlines())) in {(0, 0), (1, 1)}, contents
        statuses.add(finished.returncode)
    assert statuses == {0, 1}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "give the number of one process, or files, or a command"),
        (["1", "2"], "give the number of one process"),
        (["profile", "--", "true"], "give the number of one process"),
        (["0"], "is not the number of a process"),
        (["1", "--for", "soon"], "is not a time from 1ms to 24h"),
        (["1", "--for"], "--for needs a value"),
        (["1", "--rate", "65M"], "is not a rate from 1 to 64.0 MiB"),
        (["profile", "--for", "1"], "--for goes only with"),
        (["profile", "--by", "size"], "--by takes live, peak, allocated or growth"),
        (["profile", "--skip", "("], "is not a regular expression"),
        (["profile", "--output", "./profile"], "would be overwritten"),
        (["profile", "--output", "a", "--html", "a"], "would be overwritten"),
    ],
)
def test_a_wrong_command_line_gets_one_line(arguments, complaint):
    assert complaint in failure(*arguments, status=2)
