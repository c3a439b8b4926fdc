"""The commands that measure."""

import shlex
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from arena_bench import allocators, catalog, linkage, machine, map_cells
from arena_bench.cases import NO_TIMEOUT, Case, Command, Pairing, Server
from arena_bench.cli import values
from arena_bench.cli.output import Output, output_options, with_options
from arena_bench.measure.contest import ENOUGH_ROUNDS
from arena_bench.measure.deadline import TimeLimit
from arena_bench.measure.proof import obstacle
from arena_bench.measure.race import MEASURES
from arena_bench.measure.session import run_session
from arena_bench.messages import BenchError, say
from arena_bench.native import Native, default_directory
from arena_bench.plan import Choices, cases_of
from arena_bench.report.table import Table
from arena_bench.report.text import print_table
from arena_bench.results import Allocator

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_COMPARE_SECONDS = 60
_COMPARE_RUNS = 20  # these two are for a lone row, which has no rival to be told from
_SERVER_RUNS = 5
_PICKS = ("workloads", "allocators", "threads", "full")
# These keep the run with no arguments under four minutes.
_DEFAULT_RUN_SECONDS_A_ROW = 7  # of pairs
_DEFAULT_RUN_SECONDS = 200  # after which only the fewest runs are made

_measuring_options = with_options(
    click.option("-a", "--allocators", type=values.names, metavar="LIST", help="Names or groups; see `list`."),
    click.option("--allocator", multiple=True, metavar="NAME=PATH", help="Add a library, or replace a known one."),
    click.option("--setting", multiple=True, nargs=2, metavar="NAME VAR=VALUE", help="Set a variable for one row."),
    click.option(
        "--sweep",
        type=allocators.Sweep.parse,
        multiple=True,
        metavar="VAR=A,B,C",
        help="Race the values of a variable.",
    ),
    click.option(
        "--paired/--in-turn", default=None, help="Run two allocators at once on one core, which shows 2%; or never."
    ),
    click.option("--libarena", type=_FILE, help="Use this libarena.so, and build none."),
    click.option(
        "-m",
        "--measure",
        type=values.names_among("measurement", MEASURES),
        metavar="LIST",
        help=f"Of {', '.join(MEASURES)}, all.",
    ),
    click.option("-r", "--runs", type=click.IntRange(1, 1_000_000), metavar="N", help="Timed runs of each row."),
    click.option("-w", "--warmup", type=click.IntRange(0, 1_000_000), default=0, metavar="N", help="Runs before them."),
    click.option("--timeout", type=values.duration, metavar="TIME", help="Stop a run that takes longer."),
    click.option("--max-memory", type=values.size, metavar="SIZE", help="Stop a run whose resident memory passes it."),
    click.option(
        "--build-dir",
        type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
        default=default_directory,
        envvar="BENCH_BUILD_DIR",
        help="Where the native programs are built.",
    ),
    output_options,
)


@click.command()
@click.option(
    "-W", "--workloads", type=values.names, metavar="LIST", help="Names or suites; see `list`.  [default: main]"
)
@click.option("--full", is_flag=True, help="Run the full sizes, which take up to 8 GiB.")
@click.option("--scale", type=values.factor, default="1", metavar="FACTOR", help="Multiply every size.")
@click.option("--threads", type=values.thread_counts, metavar="LIST", help="Run at each of these thread counts.")
@click.option(
    "--idle", type=values.duration, default="3s", metavar="TIME", help="How long burst sleeps.  [default: 3s]"
)
@click.option("--jobs", type=click.IntRange(1, 1000), metavar="N", help="Untimed runs at once.  [default: as fit]")
@_measuring_options
def run(**options: Any) -> int:
    """Race the allocators on the bench's workloads."""
    output = Output(options)
    entries = catalog.select(options["workloads"] or ["main"])
    # Someone who picks the workloads, allocators or threads may be after contention, which pairs would hide.
    is_default_run = options["paired"] is None and not any(options[name] for name in _PICKS)
    choices = Choices(
        full=options["full"],
        scale=options["scale"],
        threads=options["threads"] or (),
        idle_seconds=options["idle"],
        measures=options["measure"] or (),
        runs=options["runs"],
        warmup=options["warmup"],
        timeout_seconds=options["timeout"],
        max_memory_bytes=options["max_memory"],
        paired=is_default_run or options["paired"],
        seconds_a_row=_DEFAULT_RUN_SECONDS_A_ROW if is_default_run else None,
    )
    cases = [case for entry in entries for case in cases_of(entry, choices, Native(options["build_dir"]))]
    workloads = [entry.native_program for entry in entries if entry.native_program]
    limit = TimeLimit(_DEFAULT_RUN_SECONDS) if is_default_run and not options["runs"] else TimeLimit()
    return _measure(cases, workloads, options, output, limit)


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.option(
    "-t", "--time-limit", type=values.duration, metavar="TIME", help="Go on with close rows so long.  [default: 1m]"
)
@click.option("-p", "--prepare", metavar="SHELL_COMMAND", help="Run this before each run, unmeasured.")
@click.option("--input", "input_file", type=_FILE, help="The command's standard input.")
@click.option("-i", "--ignore-failure", is_flag=True, help="Measure runs that exit with a status other than 0.")
@click.option("-n", "--name", type=values.words, metavar="TEXT", help="What the results call the command.")
@click.option(
    "--ready", type=values.words, metavar="SHELL_COMMAND", help="For a server: repeat this until it succeeds."
)
@click.option("--load", type=values.words, metavar="SHELL_COMMAND", help="For a server: then run this, and time it.")
@click.option("--idle", type=values.pause, metavar="TIME", help="For a server: then wait so long, and end the server.")
@_measuring_options
def compare(command: tuple[str, ...], input_file: Path | None, **options: Any) -> int:
    """Race the allocators on your own COMMAND, and say which to use."""
    output = Output(options, inputs=[input_file] if input_file else [])
    _require_preloadable(command[0])
    if input_file and not (input_file.is_file() or input_file.is_char_device()):
        raise BenchError(f"--input is read again for each run, so it must be a file: {input_file}")

    server = _server(options)
    limit = _time_limit(options)

    def make_command() -> Command:
        return Command(command, input=input_file, server=server)

    def start_and_stop() -> Command:
        return replace(
            make_command(), server=Server(options["ready"] or "", load="" if options["ready"] else "sleep 1")
        )

    case = Case(
        name=options["name"] or shlex.join(command),
        series=options["name"] or shlex.join(command),
        kind="command",
        command=make_command,
        trial=start_and_stop if server else make_command,
        measures=tuple(options["measure"] or ["time"]),
        runs=options["runs"] or (_SERVER_RUNS if server else _COMPARE_RUNS),
        warmup=options["warmup"],
        timeout_seconds=options["timeout"] or NO_TIMEOUT,
        max_memory_bytes=options["max_memory"] or machine.available_bytes(),
        prepare=options["prepare"],
        ignore_failure=options["ignore_failure"],
        idle_seconds=server.idle_seconds if server else 0,
        pairing=Pairing() if options["paired"] else None,
        linkage=linkage.find(command),
        is_contest=not options["runs"],
    )
    return _measure([case], [], options, output, limit)


def _time_limit(options: dict[str, Any]) -> TimeLimit:
    if options["runs"] and options["time_limit"]:
        raise BenchError("--runs fixes the number of runs, and --time-limit their time; give only one of them")
    if options["runs"]:
        return TimeLimit()
    return TimeLimit(options["time_limit"]) if options["time_limit"] else TimeLimit(_COMPARE_SECONDS, ENOUGH_ROUNDS)


def _server(options: dict[str, Any]) -> Server | None:
    if not options["load"]:
        if options["ready"] or options["idle"] is not None:
            raise BenchError("--ready and --idle are for a server, which also needs --load")
        return None
    if options["paired"]:
        raise BenchError("a server cannot run twice at once, since --load reaches only one; leave out --paired")
    return Server(options["ready"] or "", options["load"], options["idle"] or 0)


def _require_preloadable(program: str) -> None:
    path = shutil.which(program)
    if path is None and "/" in program and Path(program).exists():
        raise BenchError(f"{program} is not an executable file")
    if path is None:
        hint = "; to run a line of shell, write: sh -c 'LINE'" if " " in program else ""
        raise BenchError(f"command not found: {program}{hint}")
    if cause := obstacle(Path(path)):
        raise BenchError(f"the preload cannot take in {program}: {cause}")


def _libarena(case: Case, given: Path | None, native: Native) -> Path:
    """A program that is linked to another allocator gets the library that has that allocator's functions too."""
    plain = (given or native.libarena).absolute()
    if case.linkage is None:
        return plain
    compat = plain.with_name(linkage.COMPAT_NAME)
    fact = f"{case.linkage.program} is linked to {case.linkage.owner}"
    if given and not compat.is_file():
        say(f"{fact}, but there is no {compat.name} beside {given}")
        return plain
    say(f"{fact}, so arena runs as {compat.name}")
    return compat


def _choose(libarena: Path, options: dict[str, Any]) -> list[Allocator]:
    sweep, *others = options["sweep"] or [None]
    if others:
        raise BenchError("--sweep races the values of one variable; fix the others with --setting")
    names = options["allocators"] or ([sweep.reader or "arena"] if sweep else ["default"])
    chosen = allocators.select(names, options["allocator"], options["setting"], libarena)
    return sweep.apply(chosen) if sweep else chosen


def _measure(
    cases: Sequence[Case], workloads: Iterable[str], options: dict[str, Any], output: Output, limit: TimeLimit
) -> int:
    native = Native(options["build_dir"])
    chosen = _choose(_libarena(cases[0], options["libarena"], native), options)
    if options["paired"] and len(chosen) < 2:
        raise BenchError("--paired needs two allocators or more")
    libraries = {Path(allocator.library) for allocator in chosen}
    native.build(workloads, with_libarena=native.libarena in libraries, with_compat=native.compat in libraries)

    session = run_session(cases, chosen, native, options.get("jobs"), limit)
    output.write(session.results)
    if session.stopped_by:
        raise session.stopped_by
    rows = [row for case in session.results.cases for row in case.rows]
    return 0 if any(row.samples or row.syscalls or row.timeline or row.latency for row in rows) else 1


@click.command(name="list")
def list_names() -> None:
    """List the workloads and the allocators."""
    entries = {"map/PATTERN/SIZE" if each.name in map_cells.PLACES else each.name: each for each in catalog.ENTRIES}
    workloads = Table("Workloads (--workloads)", ["name", "threads", "scale", "runs", "can be paired"], 1)
    workloads.add_section(
        [
            [name, ",".join(map(str, each.threads)), f"{each.scale or 1:g}", str(each.runs), "yes" * bool(each.pairing)]
            for name, each in entries.items()
        ]
    )
    workloads.notes = [
        f"The map's patterns: {', '.join(map_cells.PATTERNS)}. Its sizes: {', '.join(map_cells.SIZES)}.",
        "A size such as 1k-x10 or 1k-x100 holds so many times the blocks.",
        "The first parts of a name mean all that begin with them, and * stands for any part. Suites:",
    ]
    workloads.notes += [
        f"  {name}: {catalog.SUITE_SUMMARIES.get(name) or ', '.join(parts)}" for name, parts in catalog.SUITES.items()
    ]
    print_table(workloads)

    known = Table("Allocators (--allocators)", ["name", "groups", "library and settings"], 3)
    known.add_section(
        [
            [
                allocator.name,
                ", ".join(group for group, roles in allocators.GROUPS.items() if allocator.role in roles),
                " ".join([allocator.library, *(f"{name}={value}" for name, value in allocator.settings.items())]),
            ]
            for allocator in allocators.known(Path("libarena.so"))
        ]
    )
    print_table(known)
