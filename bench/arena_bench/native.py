"""Building libarena, the launcher, the probes and the workloads, on first use and whenever their sources change."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from arena_bench.linkage import COMPAT_NAME
from arena_bench.messages import BenchError, say

_PACKAGE = Path(__file__).resolve().parent
_INSTALLED = (_PACKAGE / "sources").is_dir()
SOURCES = _PACKAGE / "sources" if _INSTALLED else _PACKAGE.parents[1]
_NEEDS = (
    "cmake, make, a C++20 compiler, CLI11 and nlohmann-json (Debian: cmake make g++ libcli11-dev nlohmann-json3-dev)"
)


def default_directory() -> Path:
    if not _INSTALLED:
        return SOURCES / "build" / "bench"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "arena-bench" / hashlib.sha256(bytes(SOURCES)).hexdigest()[:12]


@dataclass(frozen=True)
class Native:
    directory: Path

    def program(self, name: str) -> str:
        return str(self.directory / "bench" / "native" / name)

    def probe(self, name: str) -> str:
        return self.program(f"lib{name}.so")

    @property
    def libarena(self) -> Path:
        return self.directory / "libarena.so"

    @property
    def compat(self) -> Path:
        return self.directory / COMPAT_NAME

    def build(self, programs: Iterable[str], *, with_libarena: bool, with_compat: bool = False) -> None:
        if not shutil.which("cmake"):
            raise BenchError(f"cmake is not installed; the bench needs {_NEEDS}")
        names = {"launcher", "witness", "latency", "startup", *programs}
        targets = [name if name.startswith("cliff_") else f"bench_{name}" for name in sorted(names)]
        targets += ["arena"] * with_libarena + ["arena-compat"] * with_compat
        self.directory.mkdir(parents=True, exist_ok=True)
        with (self.directory / "build.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not any((self.directory / name).exists() for name in ("Makefile", "build.ninja")):
                say(f"building the bench in {self.directory}")
                options = ["-DCMAKE_BUILD_TYPE=Release", "-DBUILD_TESTING=OFF", "-DARENA_BUILD_BENCH=ON"]
                self._cmake("-S", str(SOURCES), "-B", str(self.directory), *options)
            else:  # make refuses a target that is newer than the last configuration, and does not look for it
                self._cmake("--build", str(self.directory), "--target", "bench_startup")
            jobs = str(len(os.sched_getaffinity(0)))
            self._cmake("--build", str(self.directory), "--parallel", jobs, "--target", *targets)

    def _cmake(self, *arguments: str) -> None:
        log = self.directory / "build.log"
        with log.open("w") as output:
            status = subprocess.call(["cmake", *arguments], stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        if status != 0:
            raise BenchError(f"the build failed, see {log}; it needs {_NEEDS}")
