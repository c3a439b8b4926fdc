"""The commands that measure."""

import shlex
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from arena_bench import allocators, catalog, machine
from arena_bench.cases import Case, Command
from arena_bench.cli import values
from arena_bench.cli.output import Output, output_options, with_options
from arena_bench.measure.proof import obstacle
from arena_bench.measure.race import MEASURES
from arena_bench.measure.session import run_session
from arena_bench.messages import BenchError
from arena_bench.native import Native, default_directory
from arena_bench.plan import Choices, cases_of
from arena_bench.report.table import Table
from arena_bench.report.text import print_table

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_COMPARE_RUNS = 20
_NO_TIMEOUT = 1e9

_measuring_options = with_options(
    click.option("-a", "--allocators", type=values.names, metavar="LIST", help="Names or groups; see `list`."),
    click.option("--allocator", multiple=True, metavar="NAME=PATH", help="Add a library, or replace a known one."),
    click.option("--setting", multiple=True, nargs=2, metavar="NAME VAR=VALUE", help="Set a variable for one row."),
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
    "-W", "--workloads", type=values.names, default="main", metavar="LIST", help="Names or suites; see `list`."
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
    entries = catalog.select(options["workloads"])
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
    )
    cases = [case for entry in entries for case in cases_of(entry, choices, Native(options["build_dir"]))]
    workloads = [entry.program for entry in entries if isinstance(entry.program, str)]
    return _measure(cases, workloads, options["allocators"] or ["default"], options, output)


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.option("-p", "--prepare", metavar="SHELL_COMMAND", help="Run this before each run, unmeasured.")
@click.option("--input", "input_file", type=_FILE, help="The command's standard input.")
@click.option("-i", "--ignore-failure", is_flag=True, help="Measure runs that exit with a status other than 0.")
@_measuring_options
def compare(command: tuple[str, ...], input_file: Path | None, **options: Any) -> int:
    """Race the allocators and designs on your own COMMAND."""
    output = Output(options, inputs=[input_file] if input_file else [])
    _require_preloadable(command[0])
    if input_file and not (input_file.is_file() or input_file.is_char_device()):
        raise BenchError(f"--input is read again for each run, so it must be a file: {input_file}")

    def make_command() -> Command:
        return Command(command, input=input_file)

    case = Case(
        name=shlex.join(command),
        series=shlex.join(command),
        kind="command",
        command=make_command,
        trial=make_command,
        measures=tuple(options["measure"] or ["time"]),
        runs=options["runs"] or _COMPARE_RUNS,
        warmup=options["warmup"],
        timeout_seconds=options["timeout"] or _NO_TIMEOUT,
        max_memory_bytes=options["max_memory"] or machine.available_bytes(),
        prepare=options["prepare"],
        ignore_failure=options["ignore_failure"],
    )
    return _measure([case], [], options["allocators"] or ["designs", "peers"], options, output)


def _require_preloadable(program: str) -> None:
    path = shutil.which(program)
    if path is None and "/" in program and Path(program).exists():
        raise BenchError(f"{program} is not an executable file")
    if path is None:
        hint = "; to run a line of shell, write: sh -c 'LINE'" if " " in program else ""
        raise BenchError(f"command not found: {program}{hint}")
    if cause := obstacle(Path(path)):
        raise BenchError(f"the preload cannot take in {program}: {cause}")


def _measure(
    cases: Sequence[Case], workloads: Iterable[str], names: Sequence[str], options: dict[str, Any], output: Output
) -> int:
    native = Native(options["build_dir"])
    libarena = (options["libarena"] or native.libarena).absolute()
    chosen = allocators.select(names, options["allocator"], options["setting"], libarena)
    native.build(workloads, with_libarena=any(allocator.library == str(native.libarena) for allocator in chosen))

    session = run_session(cases, chosen, native, options.get("jobs"))
    output.write(session.results)
    if session.stopped_by:
        raise session.stopped_by
    rows = [row for case in session.results.cases for row in case.rows]
    return 0 if any(row.samples or row.syscalls or row.timeline or row.latency for row in rows) else 1


@click.command(name="list")
def list_names() -> None:
    """List the workloads and the allocators."""
    workloads = Table("Workloads (--workloads)", ["name", "threads", "scale", "runs"], 1)
    workloads.add_section(
        [
            [entry.name, ",".join(map(str, entry.threads)), f"{entry.scale or 1:g}", str(entry.runs)]
            for entry in catalog.ENTRIES
        ]
    )
    workloads.notes = ["The part of a name before the slash means all that begin with it. Suites:"]
    workloads.notes += [
        f"  {name}: {', '.join(parts)}" for name, parts in catalog.SUITES.items() if name != "everything"
    ]
    workloads.notes += ["  everything: all of the above"]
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
