"""A row while it is measured, and what the rows' behaviour shows when it is set side by side."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from arena_bench.cases import Case, Command, Variant
from arena_bench.measure.outcome import Outcome, RunFailedError
from arena_bench.messages import printable
from arena_bench.results import Allocator, Row


@dataclass(eq=False)
class Racer:
    row: Row
    allocator: Allocator
    arguments: tuple[str, ...] = ()
    endings: set[str] = field(default_factory=set)
    outputs: set[str] = field(default_factory=set)
    needs_autopsy: bool = False  # it crashed, and the cause is not known yet

    def adapt(self, command: Command) -> Command:
        return replace(command, arguments=command.arguments + self.arguments)

    def observe(self, outcome: Outcome) -> None:
        self.endings.add(f"exit status {outcome.status}")
        self.outputs.add(outcome.output_digest)

    def fail(self, failure: RunFailedError, case: Case) -> None:
        """A failure ends this row, and the others go on."""
        died = failure.ending.startswith(("crashed", "exit status", "the server died"))
        cause = case.linkage.explain_crash(self.allocator) if case.linkage and died else ""
        self.row.failure = str(failure)
        self.explain(cause)
        self.needs_autopsy = failure.is_crash and not cause
        self.endings.add(failure.ending)

    def explain(self, cause: str) -> None:
        if self.row.failure and cause:
            self.row.failure += f"{'; ' if ':' in self.row.failure else ': '}{printable(cause)}"


def racers_of(case: Case, allocators: Sequence[Allocator]) -> Iterator[Racer]:
    for variant in case.variants or [Variant(form="")]:
        for allocator in allocators:
            suits = allocator.role in ("ours", "peer") and allocator.version.startswith(variant.libraries or "")
            if variant.libraries is None or suits:
                name = printable(allocator.name)
                row = Row(name=variant.label.format(allocator=name), allocator=name)
                yield Racer(row, allocator, ("--form", variant.form) if variant.form else ())


def mark_deviants(racers: Sequence[Racer], incumbent: str) -> None:
    """A row that skips the work must not win. The norm is what the incumbent always does, if half of the rows do."""
    behaviours = {racer.row.name: (racer.endings, racer.outputs) for racer in racers if not racer.row.failure}
    norm = behaviours.get(incumbent)
    is_steady = norm is not None and all(len(facts) == 1 for facts in norm)
    has_norm = is_steady and 2 * sum(each == norm for each in behaviours.values()) >= len(behaviours)
    for racer in racers:
        racer.row.deviates = has_norm and behaviours.get(racer.row.name, norm) != norm


def disagreements(racers: Sequence[Racer]) -> list[str]:
    def groups(facts: Callable[[Racer], set[str]]) -> dict[str, str]:
        names: dict[str, list[str]] = {}
        for racer in racers:
            if facts(racer):
                names.setdefault(" or ".join(sorted(facts(racer))), []).append(shlex.quote(racer.row.name))
        return {fact: ", ".join(members) for fact, members in names.items()}

    warnings = []
    endings = groups(lambda racer: racer.endings)
    if len(endings) > 1:
        listing = "; ".join(f"{ending} under {names}" for ending, names in endings.items())
        warnings.append(f"The exit status differs between allocators: {listing}.")
    outputs = groups(lambda racer: racer.outputs)
    if outputs and all(len(racer.outputs) != 1 for racer in racers):
        warnings.append("The output differs from run to run, so it cannot be compared between allocators.")
    elif len(outputs) > 1:
        warnings.append(f"The output differs between allocators: {' | '.join(outputs.values())}.")
    return warnings
