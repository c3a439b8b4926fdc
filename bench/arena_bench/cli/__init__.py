"""The command `arena-bench`."""

import sys

import click

from arena_bench import interruption
from arena_bench.cli.measuring import compare, list_names, run
from arena_bench.cli.saved import diff, report
from arena_bench.messages import BenchError, say

_BAD_INPUT = 2
_INTERRUPTED = 130


@click.group(
    commands=[run, compare, report, diff, list_names], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="arena-bench")
def commands() -> None:
    """Race memory allocators, on classic workloads or on your own program. The default command is `run`."""


def main() -> None:
    interruption.listen()
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help", "--version")):
        arguments.insert(0, "run")
    try:
        sys.exit(commands.main(arguments, "arena-bench", standalone_mode=False))
    except click.Abort:
        sys.exit(_INTERRUPTED)
    except click.ClickException as error:
        say(error.format_message())
    except BenchError as error:
        say(str(error))
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    sys.exit(_BAD_INPUT)
