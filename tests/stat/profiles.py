"""Running arena-profile, reading its tables, and making up files for it."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from subjects import BUILD, FORCE_IF_CONFINED, PROFILE

SERVER = BUILD / "tests/stat/leaking_server"
SIZE = r"[-+]?[\d.]+ [KMGT]iB"

# With this variable, libdw would ask a server for debug files.
os.environ.pop("DEBUGINFOD_URLS", None)


def mib(text):
    number, _, unit = text.partition(" ")
    return float(number) * 1024 ** ("KMGT".index(unit[0]) - 1) if unit else 0


@dataclass
class Row:
    mib: float
    share: float
    growth: float | None
    function: str
    place: str | None


def rows(report):
    found = re.findall(rf"^ +({SIZE}) +([\d.]+)%(?: +({SIZE}|0))?  (.+?)(?:  (.+))?$", report, re.MULTILINE)
    return [
        Row(mib(size), float(share), mib(growth) if growth else None, function, place or None)
        for size, share, growth, function, place in found
    ]


class Sampling:
    """An arena-profile that has asked a process to sample."""

    def __init__(self, pid, *options, force=FORCE_IF_CONFINED):
        command = [PROFILE, str(pid), "--for", "1h", *force, *map(str, options)]
        self.tool = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")
        self.first_line = self.tool.stderr.readline()
        assert self.first_line.startswith(f"arena-profile: sampling process {pid} ")

    def result(self):
        report, errors = self.tool.communicate(timeout=60)
        return self.tool.returncode, report, errors

    def interrupt(self):
        self.tool.send_signal(signal.SIGINT)
        status, report, errors = self.result()
        assert (status, errors) == (0, "")
        return report


@contextmanager
def sampling(pid, *options, **how):
    run = Sampling(pid, *options, **how)
    with run.tool:
        try:
            yield run
        finally:
            run.tool.kill()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def encoded(field, value):
    if isinstance(value, int):
        return varint(field * 8) + varint(value)
    return varint(field * 8 + 2) + varint(len(value)) + value


def message(*fields):
    """From pairs of a field's number and its value, a number or bytes."""
    return b"".join(encoded(*pair) for pair in fields)


def made_up(*stacks, version=1, module=b"/no/such/program"):
    """A profile. A stack is its live bytes and its symbols, the innermost first."""
    types = [b"alloc_objects", b"alloc_space", b"inuse_objects", b"inuse_space", b"peak_space"]
    symbols = list(dict.fromkeys(symbol for _, *calls in stacks for symbol in calls))
    strings = [b"", *types, b"arena heap profile, version %d" % version, module, *symbols]
    fields = [(6, text) for text in strings] + [(1, message((1, index))) for index in range(1, 6)]
    fields += [(13, 6), (3, message((1, 1), (2, 4096), (3, 1 << 30), (5, 7)))]
    for index in range(8, len(strings)):
        fields.append((5, message((1, index), (2, index))))
        fields.append((4, message((1, index), (2, 1), (3, 4096 + index), (4, message((1, index))))))
    for size, *calls in stacks:
        values = [(2, value) for value in (1, size, 1, size, size)]
        fields.append((2, message(*[(1, 8 + symbols.index(symbol)) for symbol in calls], *values)))
    return message(*fields)
