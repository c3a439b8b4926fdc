"""Counts the allocator's atomic operations and writes to shared cache lines as the number of threads grows."""

import argparse
import json
import os
import re
import subprocess
from collections import Counter
from collections.abc import Callable
from pathlib import Path

# In the order in which counting.cpp prints them.
COLUMNS = ("atomic", "shared", "crowded", "moved")

# The scale that gives each thread the same work, however many there are.
SCALES: dict[str, Callable[[int], float]] = {
    "handoff": lambda _: 1 / 32,  # 256 Ki blocks for each pair
    "server": lambda threads: threads / 512,  # 2 MiB of live blocks for each
    "large": lambda threads: threads / 20,  # 1,000 blocks for each
}

# Frames that say how an access is made, and not what it is for.
PLUMBING = re.compile(r"/usr/|alloc/base/|alloc/os/(atomic|mutex|lock|counters)\.hpp|^\?")

Counts = dict[str, Counter[str]]  # by column, then by function


def functions_at(library: Path, offsets: list[str]) -> list[str]:
    """Names the innermost function at each offset that is not plumbing."""
    command = ["addr2line", "--addresses", "--functions", "--inlines", "--demangle", "--exe", str(library)]
    text = subprocess.run(command, input="\n".join(offsets), capture_output=True, text=True, check=True).stdout
    names = []
    for record in re.split(r"^0x\w+\n", text, flags=re.MULTILINE)[1:]:
        lines = record.splitlines()
        frames = list(zip(lines[::2], lines[1::2], strict=True))
        function, place = next((frame for frame in frames if not PLUMBING.search(frame[1])), frames[-1])
        name = re.split(r"[(<]", function.replace("(anonymous namespace)", ""))[0].split("::")[-1].split()[-1]
        names.append(f"{Path(place.split(':')[0]).name} {'lambda' if name == 'operator' else name}")
    return names


def measure(library: Path, program: Path, threads: int) -> tuple[int, Counts]:
    """Runs a workload, and returns its number of calls and the counts."""
    command = [str(program), f"--threads={threads}", f"--scale={SCALES[program.name](threads)}"]
    environment = os.environ | {"LD_PRELOAD": str(library)}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    sites = [line.split()[1:] for line in run.stderr.splitlines() if line.startswith("site ")]
    if run.returncode != 0 or not sites:
        raise SystemExit(f"{' '.join(command)} gave no counts (status {run.returncode}):\n{run.stderr}")
    counts: Counts = {column: Counter() for column in COLUMNS}
    for function, site in zip(functions_at(library, [site[0] for site in sites]), sites, strict=True):
        for column, count in zip(COLUMNS, site[1:], strict=True):
            counts[column][function] += int(count)
    return int(json.loads(run.stdout)["figures"]["calls"]), counts


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def print_tables(workload: str, runs: dict[int, tuple[int, Counts]], sources: int) -> None:
    print(f"\n### {workload}, for each 1,000 calls\n")
    print_row("threads", *runs)
    print_row("---", *["--:"] * len(runs))
    print_row("calls in all", *(f"{calls:,}" for calls, _ in runs.values()))
    for column in COLUMNS:
        rates = [
            Counter({name: 1000 * count / calls for name, count in counts[column].items()})
            for calls, counts in runs.values()
        ]
        print_row(f"**{column}**", *(f"{rate.total():.2f}" for rate in rates))
        for name, _ in sum(rates, Counter()).most_common(sources):
            print_row(name, *(f"{rate[name]:.2f}" for rate in rates))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the library built with counting.cpp")
    parser.add_argument("programs", type=Path, nargs="+", help=f"built workloads, of: {', '.join(SCALES)}")
    parser.add_argument("--threads", type=int, nargs="+", default=[2, 4, 16, 64, 256])
    parser.add_argument("--sources", type=int, default=6, help="how many functions to list under each count")
    arguments = parser.parse_args()
    if unknown := [program.name for program in arguments.programs if program.name not in SCALES]:
        parser.error(f"no scale is known for {', '.join(unknown)}")
    for program in arguments.programs:
        runs = {count: measure(arguments.library.resolve(), program.resolve(), count) for count in arguments.threads}
        print_tables(program.name, runs, arguments.sources)


if __name__ == "__main__":
    main()
