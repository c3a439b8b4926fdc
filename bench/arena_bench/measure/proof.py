"""Proving that the allocator asked for serves malloc. Some load without complaint and replace nothing."""

import os
import stat
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from humanfriendly import format_size

from arena_bench.cases import GIB, Case, Command
from arena_bench.measure.launch import Instruments, Launcher
from arena_bench.measure.outcome import Outcome, RunFailedError
from arena_bench.messages import BenchError
from arena_bench.results import Allocator

_TELLING_BYTES = 32 << 20  # a smaller process may be mostly code
_LITTLE_SHARE = 0.2
_REMEDIES = {
    "python": "Python keeps small objects in a heap of its own, unless PYTHONMALLOC=malloc is set",
    "php": "PHP has a heap of its own, unless USE_ZEND_ALLOC=0 is set",
}


@dataclass(frozen=True)
class Testimony:
    """What the witness probe saw in one process."""

    program: str
    library: str
    version: str
    peaks: str  # only at an exit under arena: the most bytes that were resident, and that were in live blocks

    def names(self, library: str) -> bool:
        if "/" not in library:
            return Path(self.library).name == library
        return Path(self.library).resolve() == Path(library).resolve()


def obstacle(program: Path) -> str | None:
    """Why no preloaded allocator can serve `program`, as far as its file shows."""
    try:
        status = program.stat()
        if status.st_mode & stat.S_ISUID and status.st_uid != os.getuid():
            return "it is setuid"
        if status.st_mode & stat.S_ISGID and status.st_gid != os.getgid():
            return "it is setgid"
        with program.open("rb") as stream:
            elf = ELFFile(stream)
            if elf.get_section_by_name(".go.buildinfo"):
                return "it is a Go program, whose heap does not use malloc"
            if not any(elf.iter_segments("PT_INTERP")):
                return "it is statically linked"
    except (ELFError, OSError):
        pass  # a script, or a file that may be run but not read: the witness will tell
    return None


def _testify(
    launcher: Launcher, case: Case, command: Command, allocator: Allocator
) -> tuple[Outcome | RunFailedError, list[Testimony]]:
    """The testimonies of a run that failed may tell why."""
    with tempfile.NamedTemporaryFile(dir=launcher.scratch) as file:
        os.fchmod(file.fileno(), 0o622)  # for a command that changes its user; nobody else learns the name
        instruments = Instruments(probe="witness", environment={"BENCH_WITNESS_FILE": file.name})
        try:
            outcome: Outcome | RunFailedError = launcher.run(case, command, allocator, instruments)
        except RunFailedError as failure:
            outcome = failure
        fields = [os.fsdecode(field) for field in file.read().split(b"\0")[:-1]]
    return outcome, [Testimony(*fields[at : at + 4]) for at in range(0, len(fields) - 3, 4)]


def _little_use(outcome: Outcome, testimonies: Sequence[Testimony]) -> list[str]:
    """Warns if little of the largest process's memory came from malloc. Only arena tells, for every row."""
    ends = [([int(peak) for peak in each.peaks.split()], each.program) for each in testimonies if each.peaks]
    (resident, served), program = max(ends, default=([0, 0], ""))
    if resident < outcome.usage.peak_resident_bytes / 2:  # the largest process told nothing, as after _exit
        return []
    if served and (resident < _TELLING_BYTES or served > _LITTLE_SHARE * resident):
        return []
    amount = f"only {format_size(served, binary=True)}" if served else "next to nothing"
    remedies = (remedy for name, remedy in _REMEDIES.items() if Path(program).name.startswith(name))
    cause = next(remedies, "it needs few blocks, maps its memory itself, or has a heap of its own")
    return [f"Of the {format_size(resident, binary=True)} that {program} held, malloc served {amount}: {cause}."]


def identify(launcher: Launcher, allocator: Allocator) -> Testimony:
    """Finds the file and the version of `allocator`, by running a trivial program under it."""

    def command() -> Command:
        return Command((launcher.native.program("startup"),))

    case = Case("", "", "workload", command, command, (), runs=1, timeout_seconds=10, max_memory_bytes=2 * GIB)
    outcome, testimonies = _testify(launcher, case, command(), allocator)
    if isinstance(outcome, RunFailedError):
        raise outcome
    if not testimonies:
        raise BenchError(f"the probe {launcher.native.probe('witness')} cannot be preloaded")
    if not testimonies[0].names(allocator.library):
        cause = "cannot be loaded or does not replace malloc" if "/" in allocator.library else "is not installed"
        raise RunFailedError(f"{allocator.library} {cause}")
    return testimonies[0]


def prove(launcher: Launcher, case: Case, command: Command, allocator: Allocator) -> tuple[Outcome, list[str]]:
    """Fails unless `allocator` serves the command's first process. Returns a warning for each other that it misses."""
    outcome, testimonies = _testify(launcher, case, command, allocator)
    library = launcher.loadable(allocator.library, command)
    if testimonies and not testimonies[0].names(library):
        raise RunFailedError("the preload did not take", "the program has its own allocator")
    if isinstance(outcome, RunFailedError):
        raise outcome
    if not testimonies:
        raise RunFailedError("the preload did not take", "the program does not load preloaded libraries")

    missed = {seen.program: "it has its own allocator" for seen in testimonies if not seen.names(library)}
    heard = {testimony.program for testimony in testimonies}
    for program in heard.union(outcome.programs) - {os.path.realpath(launcher.native.program("launcher"))}:
        cause = obstacle(Path(program)) or (None if program in heard else "it did not load the allocator")
        if cause and case.kind == "command":
            missed[program] = cause
    warnings = [f"The preload cannot take in {program}: {cause}." for program, cause in sorted(missed.items())]
    is_telling = case.kind == "command" and command.server is None and allocator.role == "ours"
    return outcome, warnings + (_little_use(outcome, testimonies) if is_telling else [])
