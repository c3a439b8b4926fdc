"""Options' values as people type them."""

import re
from collections.abc import Callable, Collection
from typing import TypeVar

import humanfriendly

from arena_bench.messages import unknown
from arena_bench.names import fold

_MAX_THREADS = 100_000  # the workloads' own limits
_MAX_SCALE = 100
_MAX_SECONDS = 10**8
_MAX_BYTES = 1 << 60

Number = TypeVar("Number", int, float)


def _within(value: Number, low: float, high: float, text: str) -> Number:
    if not low <= value <= high:
        raise ValueError(f"{text.strip()} is not between {low:g} and {high:g}")
    return value


def names(text: str) -> list[str]:
    """A list with commas or spaces between its names, in any letter case, with _ for -."""
    found = re.findall(r"[^,\s]+", fold(text))
    if not found:
        raise ValueError("the list is empty")
    return list(dict.fromkeys(found))


def names_among(kind: str, choices: Collection[str]) -> Callable[[str], list[str]]:
    def name_list(text: str) -> list[str]:
        found = names(text)
        for name in found:
            if name not in choices and name != "all":
                raise unknown(kind, name, [*choices, "all"])
        return list(choices) if "all" in found else found

    return name_list


def thread_counts(text: str) -> list[int]:
    return [_within(int(name), 1, _MAX_THREADS, name) for name in names(text)]


def factor(text: str) -> float:
    return _within(float(text), 1e-9, _MAX_SCALE, text)


def percentage(text: str) -> float:
    return _within(float(text.strip().removesuffix("%")), 0, 10_000, text) / 100


def duration(text: str, shortest: float = 0.001) -> float:
    try:
        return _within(humanfriendly.parse_timespan(text.strip()), shortest, _MAX_SECONDS, text)
    except humanfriendly.InvalidTimespan as error:
        raise ValueError(f"'{text}' is not a time such as 500ms, 30s or 2m") from error


def pause(text: str) -> float:
    return duration(text, shortest=0)


def words(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text.strip()


def size(text: str) -> int:
    """Of a limit, so `max` is a size that no run reaches."""
    if fold(text.strip()) == "max":
        return _MAX_BYTES
    try:
        count = humanfriendly.parse_size(text.strip(), binary=True)
    except humanfriendly.InvalidSize as error:
        raise ValueError(f"'{text}' is not a size such as 512M or 2GiB, or max") from error
    if not 1 << 20 <= count <= _MAX_BYTES:
        raise ValueError(f"'{text}' is not a size from 1MiB up; a number without a unit is bytes")
    return count
