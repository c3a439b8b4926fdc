"""A PostgreSQL cluster in a scratch folder, for one run."""

import atexit
import os
import secrets
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from arena_bench.messages import BenchError

USER = "bench"
PASSWORD_FILE = "pgpass"  # in the cluster's folder
_PASSWORD = secrets.token_hex(16)  # no other user of the machine may command this server
_NOBODY = 65534
_making_template = threading.Lock()


def program(name: str) -> str:
    """Debian keeps these off the PATH, in a folder for each version."""
    installed = Path("/usr/lib/postgresql").glob("*/bin/postgres")
    newest = max(installed, key=lambda path: float(path.parts[-3]), default=None)
    return str(newest.with_name(name)) if newest else name


def as_ordinary_user(*arguments: str) -> tuple[str, ...]:
    """PostgreSQL refuses to run as root."""
    demotion = ("setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups")
    return (*demotion, *arguments) if os.geteuid() == 0 else arguments


def _run(*arguments: str) -> None:
    finished = subprocess.run(as_ordinary_user(*arguments), capture_output=True, text=True, cwd="/")
    if finished.returncode != 0:
        raise BenchError(f"{arguments[0]} failed: {finished.stderr.strip()}")


@cache
def _template() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="arena-bench-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / "password").write_text(_PASSWORD)
    if os.geteuid() == 0:
        for path in (folder, folder / "password"):
            os.chown(path, _NOBODY, _NOBODY)
    access = (f"--username={USER}", "--auth=scram-sha-256", f"--pwfile={folder / 'password'}")
    _run(program("initdb"), *access, "--no-sync", "--no-locale", "--wal-segsize=1", str(folder / "data"))
    return folder / "data"


def new_path() -> Path:
    return Path(tempfile.gettempdir()) / f"arena-bench-{secrets.token_hex(8)}"


@contextmanager
def cluster_at(path: Path) -> Iterator[None]:
    with _making_template:
        template = _template()
    try:
        _run("cp", "-a", str(template), str(path))
        (path / PASSWORD_FILE).touch(0o600)
        (path / PASSWORD_FILE).write_text(f"*:*:*:*:{_PASSWORD}")
        yield
    finally:
        shutil.rmtree(path, ignore_errors=True)
