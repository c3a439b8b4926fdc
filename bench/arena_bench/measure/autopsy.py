"""Why a program died under an allocator, where its last words do not say."""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from arena_bench.cases import Case, Command
from arena_bench.measure.launch import Instruments, Launcher
from arena_bench.measure.outcome import RunFailedError
from arena_bench.results import Allocator

# A line of LD_DEBUG=bindings; see ld.so(8).
_BINDING = re.compile(rb"binding file (.*) \[\d+\] to (.*) \[\d+\]: normal symbol `(?:malloc|realloc|free)'")

MISUSE = (
    "either the allocator is at fault, or the program writes past a block's end or uses a freed one, "
    "which `arena-run --checked` can catch"
)


def second_heap(launcher: Launcher, case: Case, command: Command, allocator: Allocator) -> str:
    """Runs the command once more, to see whether the loader gives any library libc's malloc despite the preload."""
    if allocator.version.startswith(("glibc", "arena")):  # arena points libc's own entries at itself
        return ""
    with tempfile.TemporaryDirectory(dir=launcher.scratch) as folder:
        log = {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": f"{folder}/log"}
        with suppress(RunFailedError):
            launcher.run(case, command, allocator, Instruments(environment=log))
        bindings = {
            (Path(os.fsdecode(user)).name, Path(os.fsdecode(owner)).name)
            for file in Path(folder).iterdir()
            for user, owner in _BINDING.findall(file.read_bytes())
        }
    # An allocator may look up libc's functions itself.
    own = ("libc.so.6", Path(launcher.loadable(allocator.library, command)).name)
    users = sorted({user for user, owner in bindings if owner == "libc.so.6" and user not in own})
    if not users:
        return ""
    return (
        f"glibc's malloc still serves {', '.join(users[:3])}{' and more' * (len(users) > 3)}, as it does a library "
        "opened with RTLD_DEEPBIND, so blocks pass between two heaps"
    )
