"""What the bench tells its user besides results."""

import difflib
import os
import shlex
import sys
from collections.abc import Iterable


class BenchError(Exception):
    """A fault in the input or the machine. Its text is the one line that the user sees."""


def printable(text: str) -> str:
    """Spells out control characters and bytes that are not UTF-8, so that users' text cannot steer a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def shell_word(text: str) -> str:
    """Quoted for a shell, with nothing in it that `printable` would change."""
    if text.isprintable():
        return shlex.quote(text)
    plain = [byte for byte in range(ord(" "), ord("~") + 1) if chr(byte) not in "\\'"]
    return "$'" + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in os.fsencode(text)) + "'"


def say(message: str) -> None:
    print(f"arena-bench: {printable(message)}", file=sys.stderr)


def unknown(kind: str, name: str, choices: Iterable[str]) -> BenchError:
    names = list(dict.fromkeys(choices))
    guess = "".join(f" (did you mean {close}?)" for close in difflib.get_close_matches(name, names, n=1))
    return BenchError(f"unknown {kind} '{name}'{guess}; choose from {', '.join(names)}")
