"""Pass rates and drops, with the room that missing cases leave."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from pitbird.stats.paired import Tally, rate_variance
from pitbird_gate.decide.evidence import BASELINE, CANDIDATE, Arm, Ledger, Scope, Setup


class Range(NamedTuple):
    """The least and the most that a figure can be, however the cases with errors would have come out."""

    least: Fraction
    most: Fraction


class Estimate(NamedTuple):
    value: Fraction
    error: float
    """The standard error of sampling, on this fixed set."""


def mean_rate(tallies: Sequence[Tally]) -> Fraction:
    """Within each case first, then across cases."""
    passes: dict[int, int] = {}
    for tally in tallies:
        passes[tally.samples] = passes.get(tally.samples, 0) + tally.passes
    return sum((Fraction(total, samples) for samples, total in passes.items()), Fraction()) / len(tallies)


def paired(setup: Setup, cases: Sequence[int]) -> list[int]:
    return [case for case in cases if setup.cases[case].paired]


def rate_range(ledger: Ledger, cases: Sequence[int], arm: Arm = CANDIDATE) -> Range:
    def known(case: int) -> bool:
        outcomes = ledger.of(case, arm)
        return bool(outcomes) and all(outcome.passed is not None for outcome in outcomes)

    tallies = [ledger.fair(case, arm) for case in cases if case not in ledger.errored or known(case)]
    least = mean_rate(tallies) * len(tallies) / len(cases) if tallies else Fraction()
    return Range(least, least + 1 - Fraction(len(tallies), len(cases)))


def drop_range(setup: Setup, ledger: Ledger, scope: Scope) -> Range | None:
    """None when no case of the scope has a baseline."""
    if not (cases := paired(setup, scope.cases)):
        return None
    before, after = rate_range(ledger, cases, BASELINE), rate_range(ledger, cases)
    return Range(before.least - after.most, before.most - after.least)


def estimate(cases: Sequence[int], tally_of: Callable[[int, Arm], Tally], arm: Arm = CANDIDATE) -> Estimate:
    tallies = [tally_of(case, arm) for case in cases]
    return Estimate(mean_rate(tallies), math.sqrt(rate_variance(tallies)))
