"""Contests on made-up timings, with the real rules for dropping rows and for the verdict."""

from dataclasses import dataclass

import numpy as np
from made_up import case, row

from arena_bench.measure.contest import ENOUGH_ROUNDS, Contest
from arena_bench.results import CaseResult, Row


@dataclass(frozen=True)
class Truth:
    seconds: float = 1
    noise: float = 0.02  # the deviation of a run's logarithm


class Machine:
    """Its speed wanders from run to run, and one run in twenty is badly disturbed."""

    def __init__(self, seed: int, drift: float) -> None:
        self.random = np.random.default_rng(seed)
        self._drift = drift
        self._slowness = 0.0

    def times(self, *truths: Truth) -> list[float]:
        """Of runs that share the core."""
        self._slowness = 0.9 * self._slowness + self.random.normal(0, self._drift * (1 - 0.9**2) ** 0.5)
        shared = np.exp(self._slowness) * (1.5 if self.random.random() < 0.05 else 1)
        return [float(shared * truth.seconds * self.random.lognormal(0, truth.noise)) for truth in truths]


_SAMPLE = row("", runs=1).samples[0]


def _record(into: Row, seconds: float, **fields: object) -> None:
    into.samples.append(_SAMPLE.model_copy(update={"wall_seconds": seconds, "user_seconds": seconds, **fields}))


def contest(seed: int, truths: dict[str, Truth], runs: int, *, paired: bool, drift: float = 0.02) -> CaseResult:
    """It has time for so many runs in all, and makes the fewest rounds of the default limit in any case."""
    machine = Machine(seed, drift)
    result = case("app", *(Row(name=name, allocator=name) for name in truths), kind="command")
    rules = Contest(result, result.rows[0] if paired else None)
    while entrants := rules.entrants():
        runs -= 2 * (len(entrants) - 1) if paired else len(entrants)
        if runs < 0 and rules.rounds >= ENOUGH_ROUNDS:
            break
        if paired:
            anchor, *rivals = entrants
            for rival in rivals:
                own, other = machine.times(truths[anchor.name], truths[rival.name])
                _record(anchor, own, partner=rival.name, partner_time=other, round=rules.rounds)
                _record(rival, other, partner=anchor.name, partner_time=own, round=rules.rounds)
        else:
            for at in machine.random.permutation(len(entrants)):
                _record(entrants[at], *machine.times(truths[entrants[at].name]), round=rules.rounds)
        rules.rounds += 1
    return result
