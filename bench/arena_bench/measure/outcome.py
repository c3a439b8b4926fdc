"""What came of one run, and whether it counts."""

import re
import signal
from collections.abc import Sequence
from typing import Literal

import humanfriendly

from arena_bench.cases import Case
from arena_bench.measure.server import Visit
from arena_bench.messages import BenchError, printable
from arena_bench.results import Record, Sample, Timeline, WorkloadReport

NEVER_READY = "the server never got ready"

_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGTRAP)
_SHELLS_SIGNAL_BASE = 128
_TELLING_LINES = 200  # a crash handler's backtrace is shorter
_COMPLAINT = re.compile(
    r"^arena: .*0x|^(malloc|free|realloc|munmap_chunk|malloc_consolidate)\(\): |^(double free or|corrupted) "
    r"|^<jemalloc>: |^mimalloc: error|Attempt to (free|realloc) invalid pointer"
)


class Outcome(Record):
    """The launcher's answer, and what the command printed."""

    ending: Literal["exit", "signal", "stopped", "timeout", "memory", "interrupted"]
    status: int
    started: float
    usage: Sample
    timeline: list[tuple[float, int, int]]
    programs: list[str]
    counts: dict[str, int]
    output_digest: str = ""
    report: WorkloadReport = WorkloadReport()
    warnings: tuple[str, ...] = ()

    def sample(self) -> Sample:
        return self.usage.model_copy(update={"figures": self.report.figures})

    def memory_over_time(self) -> Timeline:
        return Timeline(memory=self.timeline, live=[(at - self.started, size) for at, size in self.report.live])


class RunFailedError(Exception):
    """A run gave no measurement. The text says why, briefly enough for a table."""

    def __init__(self, ending: str, detail: str = "", *, is_crash: bool = False) -> None:
        super().__init__(f"{ending}: {printable(detail)[:200]}" if detail else ending)
        self.ending = ending
        self.is_crash = is_crash


def _crash(outcome: Outcome) -> int | None:
    """The signal of a fault that ended the command, or a program that it ran through a shell."""
    number = outcome.status if outcome.ending == "signal" else outcome.status - _SHELLS_SIGNAL_BASE
    return number if number in _FAULTS else None


def _last_words(log: Sequence[str]) -> str:
    """An allocator's complaint, if there is one: a shell or a crash handler often prints more after it."""
    return next((line for line in reversed(log[-_TELLING_LINES:]) if _COMPLAINT.search(line)), "".join(log[-1:]))


def require_success(outcome: Outcome, case: Case, errors: Sequence[str] = ()) -> None:
    match outcome.ending:
        case "interrupted":
            raise KeyboardInterrupt
        case "timeout":
            raise RunFailedError(f"timed out after {case.timeout_seconds:g} s")
        case "signal":
            ending = f"crashed ({signal.strsignal(outcome.status)})"
            raise RunFailedError(ending, _last_words(errors), is_crash=bool(_crash(outcome)))
        case "exit" if outcome.status != 0 and not case.ignore_failure:
            crash = _crash(outcome)
            child = [f"a child crashed ({signal.strsignal(crash)})"] if crash else []
            detail = "; ".join(filter(None, [*child, _last_words(errors)]))
            raise RunFailedError(f"exit status {outcome.status}", detail, is_crash=bool(crash))
        case "memory":
            cap = humanfriendly.format_size(case.max_memory_bytes, binary=True)
            raise RunFailedError(f"over the memory cap of {cap}")


def require_service(outcome: Outcome, case: Case, visit: Visit, log: Sequence[str]) -> None:
    """A server must live until the bench ends it. `log` is the end of what it printed."""
    if outcome.ending in ("exit", "signal"):
        raise _death(outcome, case, visit, log)
    if outcome.ending in ("stopped", "timeout") and not visit.was_ready:
        raise RunFailedError(NEVER_READY, visit.last_words or "the check for readiness never succeeded")
    require_success(outcome, case)
    if visit.load_status != 0 and not case.ignore_failure:
        raise RunFailedError(f"the load failed with exit status {visit.load_status}", visit.last_words)


def _death(outcome: Outcome, case: Case, visit: Visit, log: Sequence[str]) -> Exception:
    how = f"exit status {outcome.status}" if outcome.ending == "exit" else str(signal.strsignal(outcome.status))
    last_words = _last_words(log)
    if not visit.was_ready and case.kind == "command":
        if refusals := [line for line in log if "already in use" in line.lower()]:
            return BenchError(f"the server's port is taken: {refusals[-1][:200]}")
        if visit.answered_before and outcome.ending == "exit":
            cause = f"--ready succeeded before the server started, and the server then died ({how})"
            return BenchError(f"the server's port seems to be taken: {cause}. {last_words[:200]}")
    if outcome.ending == "exit" and outcome.status == 0:
        return RunFailedError("the server ended by itself", "it must stay in the foreground until the bench ends it")
    when = "after" if visit.was_ready else "before"
    return RunFailedError(f"the server died {when} it was ready ({how})", last_words, is_crash=bool(_crash(outcome)))


def parse_report(line: str, case: Case) -> WorkloadReport:
    try:
        if case.printed_figure is not None and line:
            return WorkloadReport(figures={"cost": _figure(line.split(", ")[case.printed_figure].partition(" ")[0])})
        return WorkloadReport.model_validate_json(line or "{}")
    except (ValueError, IndexError) as error:
        raise RunFailedError("garbled output", line) from error


def _figure(text: str) -> float:
    """One that was rounded to zero counts as half of its last digit, since it will be divided by."""
    return float(text) or 0.5 / 10.0 ** len(text.partition(".")[2])
