"""95% intervals."""

import math
from collections.abc import Sequence

Z95 = 1.959963984540054
Interval = tuple[float, float]


def wilson(successes: float, trials: int) -> Interval:
    """Wilson's score interval for a rate."""
    rate, spread = successes / trials, Z95**2 / trials
    half = math.sqrt(max(0.0, rate * (1 - rate)) * spread + spread**2 / 4)
    return max(0.0, (rate + spread / 2 - half) / (1 + spread)), min(1.0, (rate + spread / 2 + half) / (1 + spread))


def paired_change(changes: Sequence[float]) -> Interval:
    """The interval for the mean of paired changes, each from -1 to 1.

    This is Bonett and Price's adjusted Wald interval, which adds one pair that rose and one that fell. A small set
    in which nothing changed therefore does not claim an interval of zero width.
    """
    size = len(changes) + 2
    mean = sum(changes) / size
    half = Z95 * math.sqrt(((sum(change**2 for change in changes) + 2) / size - mean**2) / size)
    return max(-1.0, mean - half), min(1.0, mean + half)


def quantile(ordered: Sequence[float], share: float) -> float:
    """The nearest-rank quantile of sorted values."""
    return ordered[max(0, math.ceil(share * len(ordered)) - 1)]
