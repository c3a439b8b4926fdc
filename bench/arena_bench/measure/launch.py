"""One run of one command, through the native launcher."""

import hashlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Literal

import humanfriendly

from arena_bench.cases import Case, Command
from arena_bench.messages import BenchError, printable
from arena_bench.native import Native
from arena_bench.results import Allocator, Record, Sample, Timeline, WorkloadReport

_TAIL_BYTES = 1 << 18


class Outcome(Record):
    """The launcher's answer, and what the command printed."""

    ending: Literal["exit", "signal", "timeout", "memory", "interrupted"]
    status: int
    started: float
    usage: Sample
    timeline: list[tuple[float, int, int]]
    programs: list[str]
    counts: dict[str, int]
    output_digest: str = ""
    report: WorkloadReport = WorkloadReport()

    def sample(self) -> Sample:
        return self.usage.model_copy(update={"figures": self.report.figures})

    def memory_over_time(self) -> Timeline:
        return Timeline(memory=self.timeline, live=[(at - self.started, size) for at, size in self.report.live])


class RunFailedError(Exception):
    """A run gave no measurement. The text says why, briefly enough for a table."""

    def __init__(self, ending: str, detail: str = "") -> None:
        super().__init__(f"{ending}: {detail}" if detail else ending)
        self.ending = ending


@dataclass(frozen=True)
class Instruments:
    """What is added to a run that is not timed."""

    probe: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    strace: Sequence[str] = ()
    tracepoints: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    timeline: bool = False


class Launcher:
    def __init__(self, native: Native, scratch: Path) -> None:
        self.native = native
        self.scratch = scratch
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False

    def run(self, case: Case, command: Command, allocator: Allocator, instruments: Instruments) -> Outcome:
        if case.prepare:
            _prepare(case.prepare)
        probes = [self.native.probe(instruments.probe)] if instruments.probe else []
        preload = ":".join(self._loadable(library) for library in [*probes, allocator.library])
        added = {**command.environment, **allocator.settings, **instruments.environment, "LD_PRELOAD": preload}
        arguments = list(command.arguments)
        environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        if instruments.strace:  # it sets the variables for the command alone, and is not itself preloaded
            arguments = [*instruments.strace, *(f"-E{name}={value}" for name, value in added.items()), "--", *arguments]
        else:
            environment |= added

        with (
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
                "timeline": instruments.timeline,
                "tracepoints": instruments.tracepoints,
            }
            outcome = self._converse(request, command)
            _require_success(outcome, case, _last_line(errors))
            if case.kind == "workload":
                outcome.report = _parse_report(_last_line(output))
            else:
                outcome.output_digest = _digest(output)
        return outcome

    def stop(self) -> None:
        """Ends the runs of every thread, and allows no more."""
        self._stopped = True
        for process in self._running.copy():
            process.terminate()

    def _converse(self, request: dict[str, Any], command: Command) -> Outcome:
        with tempfile.TemporaryFile("w+", dir=self.scratch) as question:
            question.write(json.dumps(request))
            question.seek(0)
            pipe = subprocess.PIPE
            launcher = [self.native.program("launcher")]
            process = subprocess.Popen(launcher, stdin=question, stdout=pipe, stderr=pipe, pass_fds=request["streams"])
        self._running.add(process)
        try:
            if self._stopped:
                raise KeyboardInterrupt
            if command.client:
                command.client(lambda: process.poll() is None)
            answer, complaint = process.communicate()
        finally:
            if process.poll() is None:
                process.terminate()
                process.communicate()
            self._running.discard(process)
        if process.returncode != 0:
            raise RunFailedError("not launched", complaint.decode(errors="replace").strip())
        return Outcome.model_validate_json(answer)

    def _loadable(self, library: str) -> str:
        """LD_PRELOAD splits at spaces and colons, expands $, and has no quoting: such a path goes through a link."""
        if not set(library) & set(" :$"):
            return library
        link = self.scratch / f"{hashlib.sha256(os.fsencode(library)).hexdigest()[:16]}.so"
        if not link.is_symlink():
            link.symlink_to(library)
        return str(link)


def _prepare(script: str) -> None:
    with tempfile.TemporaryFile() as errors:  # not a pipe, which a server that it starts would hold open
        status = subprocess.call(script, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
        if status != 0:
            raise BenchError(f"the preparation {shlex.quote(script)} ended with status {status}. {_last_line(errors)}")


def _require_success(outcome: Outcome, case: Case, last_error: str) -> None:
    detail = printable(last_error)[:200]
    match outcome.ending:
        case "interrupted":
            raise KeyboardInterrupt
        case "timeout":
            raise RunFailedError(f"timed out after {case.timeout_seconds:g} s")
        case "signal":
            raise RunFailedError(f"crashed ({signal.strsignal(outcome.status)})", detail)
        case "exit" if outcome.status != 0 and not case.ignore_failure:
            raise RunFailedError(f"exit status {outcome.status}", detail)
        case "memory":
            cap = humanfriendly.format_size(case.max_memory_bytes, binary=True)
            raise RunFailedError(f"over the memory cap of {cap}")


def _last_line(stream: IO[bytes]) -> str:
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return stream.read().decode(errors="replace").strip().rpartition("\n")[2]


def _parse_report(line: str) -> WorkloadReport:
    try:
        return WorkloadReport.model_validate_json(line or "{}")
    except ValueError as error:
        raise RunFailedError("garbled output", printable(line)[:200]) from error


def _digest(stream: IO[bytes]) -> str:
    stream.seek(0)
    digest = hashlib.sha256()
    while chunk := stream.read(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()
