"""One run of one command, through the native launcher."""

import hashlib
import json
import os
import shlex
import shutil
import signal
import stat
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from arena_bench.allocators import UNLOADABLE
from arena_bench.cases import NO_TIMEOUT, Case, Command
from arena_bench.measure.outcome import Outcome, RunFailedError, parse_report, require_service, require_success
from arena_bench.measure.server import READY_SECONDS, Visit
from arena_bench.measure.streams import digest, last_line, last_lines
from arena_bench.messages import BenchError
from arena_bench.native import Native
from arena_bench.results import Allocator


@dataclass(frozen=True)
class Instruments:
    """What is added to a plain run."""

    probe: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    strace: Sequence[str] = ()
    tracepoints: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    timeline: bool = False
    core: int = -1  # the only one that it may use; -1 for all


class Launcher:
    def __init__(self, native: Native, scratch: Path) -> None:
        self.native = native
        self.scratch = scratch
        scratch.chmod(0o711)  # a server may change its user, and still needs the files that it is told of
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False
        self._copying = threading.Lock()

    def run(self, case: Case, command: Command, allocator: Allocator, instruments: Instruments) -> Outcome:
        if case.prepare:
            prepare(case.prepare)
        probes = [self.native.probe(instruments.probe)] if instruments.probe else []
        preload = ":".join(self.loadable(library, command) for library in [*probes, allocator.library])
        added = {**command.environment, **allocator.settings, **instruments.environment, "LD_PRELOAD": preload}
        arguments = list(command.arguments)
        environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        if instruments.strace:  # it sets the variables for the command alone, and is not itself preloaded
            arguments = [*instruments.strace, *(f"-E{name}={value}" for name, value in added.items()), "--", *arguments]
        else:
            environment |= added

        with (
            command.workspace(),
            (command.input or Path(os.devnull)).open("rb") as source,
            tempfile.TemporaryFile(dir=self.scratch) as output,
            tempfile.TemporaryFile(dir=self.scratch) as errors,
        ):
            request = {
                "arguments": [list(os.fsencode(word)) for word in arguments],
                "environment": [list(os.fsencode(f"{name}={value}")) for name, value in environment.items()],
                "streams": [source.fileno(), output.fileno(), errors.fileno()],
                "timeout_seconds": case.timeout_seconds,
                "max_memory_bytes": case.max_memory_bytes,
                "timeline": "even" if command.server else "thinning" if instruments.timeline else "none",
                "tracepoints": instruments.tracepoints,
                "core": instruments.core,
            }
            patience = READY_SECONDS if case.timeout_seconds == NO_TIMEOUT else case.timeout_seconds
            visit = Visit(command.server, patience) if command.server else None
            outcome = self._converse(request, visit)
            if visit:
                require_service(outcome, case, visit, [*last_lines(output), *last_lines(errors)])
                outcome.usage = outcome.usage.model_copy(update=visit.findings(outcome.started, outcome.timeline))
                if visit.answered_before:
                    outcome.warnings = ("--ready succeeds even when the server is not running.",)
                return outcome
            require_success(outcome, case, last_lines(errors))
            if case.kind == "workload":
                outcome.report = parse_report(last_line(output), case)
            else:
                outcome.output_digest = digest(output)
        return outcome

    def stop(self) -> None:
        """Ends the runs of every thread, and allows no more."""
        self._stopped = True
        for process in self._running.copy():
            process.terminate()

    def _converse(self, request: dict[str, Any], visit: Visit | None) -> Outcome:
        # The answer goes to a file: nobody would empty a pipe while a server is driven.
        with (
            tempfile.TemporaryFile("w+", dir=self.scratch) as question,
            tempfile.TemporaryFile(dir=self.scratch) as answer,
        ):
            question.write(json.dumps(request))
            question.seek(0)
            launcher = [self.native.program("launcher")]
            # It inherits the mask, so that SIGUSR1 cannot kill it before it listens.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            process = subprocess.Popen(
                launcher, stdin=question, stdout=answer, stderr=answer, pass_fds=request["streams"]
            )
            self._running.add(process)
            try:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                if self._stopped:
                    raise KeyboardInterrupt
                if visit:
                    visit.drive(lambda: process.poll() is None)
                    process.send_signal(signal.SIGUSR1)
                process.wait()
            finally:
                process.terminate()
                process.wait()
                self._running.discard(process)
            if process.returncode != 0:
                raise RunFailedError("not launched", last_line(answer))
            answer.seek(0)
            return Outcome.model_validate_json(answer.read())

    def loadable(self, library: str, command: Command) -> str:
        """The path by which `command` preloads `library`.

        A path that LD_PRELOAD cannot hold goes through a link. A server that root starts may become a user who cannot
        reach the library, and so gets a copy.
        """
        needs_copy = command.server and os.geteuid() == 0 and "/" in library and not _is_public(Path(library))
        if not needs_copy and UNLOADABLE.isdisjoint(library):
            return library
        name = hashlib.sha256(os.fsencode(library)).hexdigest()[:16]
        stand_in = self.scratch / f"{name}{'-copy' if needs_copy else ''}.so"
        with self._copying:
            if needs_copy and not stand_in.exists():
                shutil.copyfile(library, stand_in).chmod(0o755)
            elif not needs_copy and not stand_in.is_symlink():
                stand_in.symlink_to(library)
        return str(stand_in)


def _is_public(file: Path) -> bool:
    folders = [*file.parents, *file.resolve().parents]
    return bool(file.stat().st_mode & stat.S_IROTH) and all(each.stat().st_mode & stat.S_IXOTH for each in folders)


def prepare(script: str) -> None:
    with tempfile.TemporaryFile() as errors:  # not a pipe, which a server that it starts would hold open
        status = subprocess.call(script, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
        if status != 0:
            raise BenchError(f"the preparation {shlex.quote(script)} ended with status {status}. {last_line(errors)}")
