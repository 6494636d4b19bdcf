"""Tests that compare two arms on the same cases."""

import math
from collections.abc import Iterable
from typing import NamedTuple


class Tally(NamedTuple):
    passes: int
    samples: int


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def binomial_tail(at_least: int, trials: int, chance: float) -> float:
    """P(Binomial(trials, chance) >= at_least)."""
    if at_least <= 0 or (chance >= 1 and at_least <= trials):
        return 1.0
    if chance <= 0 or at_least > trials:
        return 0.0
    hit, miss = math.log(chance), math.log1p(-chance)
    terms = (math.exp(_log_choose(trials, k) + k * hit + (trials - k) * miss) for k in range(at_least, trials + 1))
    return min(1.0, math.fsum(terms))


def mcnemar(fell: int, rose: int) -> float:
    """The exact one-sided p-value that cases fall more often than they rise."""
    return binomial_tail(fell, fell + rose, 0.5)


def fisher(first: Tally, second: Tally) -> float:
    """The exact one-sided p-value that `first` passes more often than `second`."""
    passes = first.passes + second.passes
    as_extreme = range(first.passes, min(passes, first.samples) + 1)
    ways = sum(math.comb(first.samples, k) * math.comb(second.samples, passes - k) for k in as_extreme)
    return ways / math.comb(first.samples + second.samples, passes)


def mantel_haenszel(cases: Iterable[tuple[Tally, Tally]]) -> float:
    """The one-sided Cochran-Mantel-Haenszel p-value that the first arm passes more often, case by case."""
    excess = variance = 0.0
    for first, second in cases:
        total, passes = first.samples + second.samples, first.passes + second.passes
        excess += first.passes - first.samples * passes / total
        variance += first.samples * second.samples * passes * (total - passes) / (total**2 * (total - 1))
    return 0.5 * math.erfc(excess / math.sqrt(2 * variance)) if variance else 1.0


def rate_variance(cases: list[Tally]) -> float:
    """The sampling variance of a pass rate on a fixed set, from two or more samples of each case."""
    return sum(s * (k - s) / (k**2 * (k - 1)) for s, k in cases if k > 1) / len(cases) ** 2
