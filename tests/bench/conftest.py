import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from arena_bench import catalog, cli, interruption
from arena_bench.native import SOURCES, Native, default_directory


@dataclass
class Finished:
    status: int
    out: str
    err: str

    def complaint(self):
        """The one line that bad input earns."""
        assert self.status == 2
        (line,) = self.err.splitlines()
        return line


@pytest.fixture(scope="session")
def native():
    tested = SOURCES / "build" / "test"  # scripts/test has built everything there already
    usual = tested if (tested / "build.ninja").exists() else default_directory()
    built = Native(Path(os.environ.get("BENCH_BUILD_DIR") or usual).resolve())
    built.build(
        [entry.native_program for entry in catalog.ENTRIES if entry.native_program],
        with_libarena=True,
        with_compat=True,
    )
    return built


@pytest.fixture
def bench(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, since loading scipy again would take a second each time."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["arena-bench", *map(str, arguments)])
        handlers = {number: signal.getsignal(number) for number in interruption.SIGNALS}
        with pytest.raises(SystemExit) as ended:
            cli.main()
        for number, handler in handlers.items():
            signal.signal(number, handler)
        return Finished(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def measure(bench, native, monkeypatch):
    """Runs `run` or `compare` once for each row, and adds the saved results and their rows by name."""
    monkeypatch.setattr(Native, "build", lambda *_, **__: None)

    def run(command, *arguments, runs=("--runs", 1)):
        saved = Path("saved.json")
        finished = bench(command, "--build-dir", native.directory, "--export-json", saved, *runs, *arguments)
        if saved.exists():
            finished.results = json.loads(saved.read_text())
            finished.rows = {row["name"]: row for case in finished.results["cases"] for row in case["rows"]}
        return finished

    return run


@pytest.fixture
def compile_c(tmp_path):
    def build(name, source, *options):
        subprocess.run(["cc", "-x", "c", "-", "-o", tmp_path / name, *options], input=source, text=True, check=True)
        return tmp_path / name

    return build
