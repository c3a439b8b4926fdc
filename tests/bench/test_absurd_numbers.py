"""Whatever number a results file holds, the bench reports it or names it, and never gives a traceback."""

import copy
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from made_up import case, pair_up, results, row

from arena_bench.messages import BenchError
from arena_bench.results import Latency, Results, Row, Syscalls, Timeline, load

Place = tuple[Any, int | str]  # a list or a dictionary, and a key of it


def measured_in_every_way(name: str) -> Row:
    made = row(name, runs=2, calls=1000, work_seconds=1, peak_live_bytes=4096)
    made.syscalls = {"strace": Syscalls(futex=1)}
    made.latency = Latency(calls=1, nanoseconds={"50": 1, "worst": 5})
    made.timeline = Timeline(memory=[(at, 4096, 4096) for at in range(6)], live=[(1, 4096)])
    return made


def every_kind_of_case() -> Results:
    def rows() -> list[Row]:
        return [measured_in_every_way(name) for name in ("arena", "glibc")]

    costs = [row(name, runs=2, cost=5) for name in ("arena", "glibc")]
    return results(
        *(
            case(f"vectors/{count}", *rows(), series="vectors", threads=count, own_futex_calls={"strace": 1})
            for count in (1, 2)
        ),
        case("sizes/server-small", *rows(), scale=0.1),
        case("loop", *pair_up("arena", glibc=2)),
        case("app", *rows(), kind="command"),
        case("paired app", *pair_up("arena", glibc=2, jemalloc=1), kind="command"),
        case("map/pair/16/1", *costs, series="map/pair/16", threads=1, unit="ns a block"),
    )


def numbers_in(data: Any, field: str = "") -> Iterator[tuple[str, Place]]:
    """Each number's place, with the name of the field that it is in."""
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        name = key if isinstance(key, str) else field
        if isinstance(value, dict | list):
            yield from numbers_in(value, name)
        elif type(value) in (int, float) and name != "format_version":
            yield name, (data, key)


SOUND = json.loads(every_kind_of_case().model_dump_json())
FIELDS = sorted({field for field, _ in numbers_in(SOUND)})


def save_with(value: float, *fields: str, step: int = 1) -> Path:
    """With `value` for every `step`th number of each field."""
    data = copy.deepcopy(SOUND)
    for field in fields:
        for holder, key in [place for name, place in numbers_in(data) if name == field][::step]:
            holder[key] = value
    Path("r.json").write_text(json.dumps(data))
    return Path("r.json")


@pytest.mark.parametrize("value", [10**400, -(10**400), 1e308, -1e308, 5e-324], ids=lambda value: str(value)[:7])
def test_a_number_that_no_run_could_give_is_named(bench: Any, value: float) -> None:
    for field in FIELDS:
        assert field in bench("report", save_with(value, field)).complaint()


def is_accepted(value: float, field: str) -> bool:
    try:
        load(save_with(value, field))
    except BenchError:
        return False
    return True


@pytest.mark.parametrize("value", [10**18, 1e-18, 0, -(10**18)])
def test_the_most_extreme_numbers_that_are_accepted_can_be_reported(bench: Any, value: float) -> None:
    fields = [field for field in FIELDS if is_accepted(value, field)]
    extreme = save_with(value, *fields, step=3)
    assert bench("report", extreme, "--tables", "all", "--export-csv", "r.csv").status == 0
    Path("sound.json").write_text(json.dumps(SOUND))
    assert bench("diff", "sound.json", extreme).status in (0, 1)


def test_the_largest_numbers_that_are_accepted_can_be_plotted(bench: Any) -> None:
    assert bench("report", save_with(10**18, *FIELDS, step=3), "--export-html", "r.html").status == 0
