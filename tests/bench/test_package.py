import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from arena_bench.native import SOURCES


def test_the_wheel_holds_the_runner_and_the_sources_that_it_builds(tmp_path):
    (wheel,) = WheelBuilder(str(SOURCES)).build(directory=str(tmp_path), versions=["standard"])
    packed = set(zipfile.ZipFile(wheel).namelist())

    def place(file):
        path = file.relative_to(SOURCES)
        return path.relative_to("bench") if path.parts[1] == "arena_bench" else Path("arena_bench/sources") / path

    files = [file for part in ("alloc", "bench", "cmake") for file in (SOURCES / part).rglob("*.*")]
    expected = {str(place(file)) for file in files if file.suffix != ".pyc"} | {"arena_bench/sources/CMakeLists.txt"}
    assert expected - packed == set()
