"""What differs between two saved results besides their figures, and so may explain a change."""

import shlex
from collections.abc import Iterator, Mapping

from arena_bench.results import CaseResult, Results


def _changes(old: Mapping[str, object], new: Mapping[str, object]) -> str:
    names = [name for name in dict.fromkeys([*old, *new]) if old.get(name) != new.get(name)]
    return "; ".join(f"{name} was {old.get(name, 'not set')}, and is {new.get(name, 'not set')}" for name in names)


def _recipe(case: CaseResult) -> dict[str, object]:
    scripts = {f"--{name}": shlex.quote(script) for name, script in case.scripts.items()}
    return {"the command": shlex.join(case.command), "--idle": f"{case.idle_seconds:g} s", **scripts}


def _alike_cases(old: Results, new: Results) -> Iterator[tuple[CaseResult, CaseResult]]:
    before, after = ([case for case in results.cases if case.kind == "command"] for results in (old, new))
    alone = len(before) == len(after) == 1
    return ((first, second) for first in before for second in after if alone or first.name == second.name)


def differences(old: Results, new: Results) -> list[str]:
    found = [("The results are from different machines", _changes(old.machine.model_dump(), new.machine.model_dump()))]
    if old.inherited is not None and new.inherited is not None:
        found.append(("The inherited settings differ", _changes(old.inherited, new.inherited)))
    for before in old.allocators:
        for after in (allocator for allocator in new.allocators if allocator.name == before.name):
            found.append((f"The settings of {before.name} differ", _changes(before.settings, after.settings)))
            found.append(
                (f"The versions of {before.name} differ", _changes({"it": before.version}, {"it": after.version}))
            )
    found += [("The commands differ", _changes(*map(_recipe, pair))) for pair in _alike_cases(old, new)]
    methods = {case.work: any(row.paired for row in case.rows) for case in old.cases}
    mixed = [case.name for case in new.cases if methods.get(case.work) is (not any(row.paired for row in case.rows))]
    found.append(("One file is paired and the other is not, so processor times are compared", ", ".join(mixed[:5])))
    return [f"{fact}: {detail}." for fact, detail in found if detail]
