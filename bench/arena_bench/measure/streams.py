"""Reading the files that a command's output went to."""

import hashlib
import os
from typing import IO

_TAIL_BYTES = 1 << 18


def last_lines(stream: IO[bytes]) -> list[str]:
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return stream.read().decode(errors="replace").strip().splitlines()


def last_line(stream: IO[bytes]) -> str:
    return "".join(last_lines(stream)[-1:])


def digest(stream: IO[bytes]) -> str:
    stream.seek(0)
    hashed = hashlib.sha256()
    while chunk := stream.read(1 << 20):
        hashed.update(chunk)
    return hashed.hexdigest()
