"""Programs that are linked to jemalloc or tcmalloc. They may call functions that only that allocator has."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from arena_bench.results import Allocator

COMPAT_NAME = "libarena-compat.so"

# For each: how its version begins, and those of its own functions that take or return a block.
_OWNERS = {
    "jemalloc": ("jemalloc", re.compile(r"(m|r|x|s|d|sd)allocx")),
    "tcmalloc": ("gperftools", re.compile(r"tc_(?!version|set_new_mode|malloc_stats|mall(info|opt))\w+")),
}


@dataclass(frozen=True)
class Linkage:
    program: str
    owner: str
    files: tuple[str, ...]  # the program and its other libraries

    @cached_property
    def _calls(self) -> list[str]:
        imports = {name for file in self.files for name in _imports(file)}
        return sorted(filter(_OWNERS[self.owner][1].fullmatch, imports))

    def explain_crash(self, allocator: Allocator) -> str:
        has_them = allocator.version.startswith(_OWNERS[self.owner][0]) or COMPAT_NAME in allocator.library
        if has_them or not self._calls:
            return ""
        return (
            f"{self.program} calls {self.owner}'s own {', '.join(self._calls[:4])}, which this allocator does not "
            "replace, so blocks pass between two heaps"
        )


def find(command: Iterable[str]) -> Linkage | None:
    """Looks at every word that names a program, so that it sees through `env`, `setpriv` and `sh -c`."""
    words = dict.fromkeys(word for argument in command for word in [argument, *argument.split()])
    for program in filter(None, map(shutil.which, words)):
        libraries = _libraries(program)
        for owner in _OWNERS:
            users = [library for library in libraries if not Path(library).name.startswith(f"lib{owner}")]
            if users != libraries:
                return Linkage(Path(program).name, owner, (program, *users))
    return None


def _libraries(program: str) -> list[str]:
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    listing = subprocess.run(["ldd", program], capture_output=True, env=environment).stdout
    return re.findall(r"=> (.*) \(0x", os.fsdecode(listing))


def _imports(file: str) -> Iterator[str]:
    try:
        with Path(file).open("rb") as stream:
            symbols = ELFFile(stream).get_section_by_name(".dynsym")
            if isinstance(symbols, SymbolTableSection):
                yield from (symbol.name for symbol in symbols.iter_symbols() if symbol["st_shndx"] == "SHN_UNDEF")
    except (ELFError, OSError):
        return  # it may be run but not read
