"""95% intervals."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

Z95 = 1.959963984540054
Interval = tuple[float, float]


def wilson(successes: float, trials: int, z: float = Z95) -> Interval:
    """Wilson's score interval for a rate."""
    rate, spread = successes / trials, z**2 / trials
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


def root_of(rising: Callable[[float], float], low: float, high: float) -> float:
    """Where a function that rises from `low` to `high` crosses zero, or the nearer end."""
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return high


def student_p(t: float, freedom: int) -> float:
    """The two-sided p-value, from the finite series for whole degrees of freedom."""
    freedom = min(freedom, 2000)
    angle, odd = math.atan(abs(t) / math.sqrt(freedom)), freedom % 2
    term, total = math.cos(angle) ** odd, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return max(0.0, 1 - ((angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total))


@lru_cache(maxsize=1024)
def student_t(freedom: int, alpha: float = 0.05) -> float:
    """The two-sided critical value."""
    return math.tan(root_of(lambda angle: alpha - student_p(math.tan(angle), freedom), 0, math.pi / 2))


def mean_interval(values: Sequence[float], weights: Sequence[float] = (), alpha: float = 0.05) -> Interval | None:
    """The t interval of a mean of independent clusters, each weighted by its size. None for fewer than two."""
    size, weights = len(values), weights or [1.0] * len(values)
    if size < 2:
        return None
    total, pairs = math.fsum(weights), list(zip(values, weights, strict=True))
    mean = math.fsum(value * weight for value, weight in pairs) / total
    variance = math.fsum((weight * (value - mean)) ** 2 for value, weight in pairs) * size / (size - 1)
    half = student_t(size - 1, alpha) * math.sqrt(variance) / total
    return mean - half, mean + half


def quantile(ordered: Sequence[float], share: float) -> float:
    """The nearest-rank quantile of sorted values."""
    return ordered[max(0, math.ceil(share * len(ordered)) - 1)]
