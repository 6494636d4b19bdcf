"""How well two raters agree."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from pitbird.stats.intervals import Z95, Interval

Matrix = Sequence[Sequence[float]]


def quadratic_weights(values: Sequence[float]) -> list[list[float]]:
    """The credit for each pair of points on a scale: full where they are equal, none for its two ends."""
    span = max(values) - min(values)
    return [[1 - ((a - b) / span) ** 2 for b in values] for a in values]


def plain_weights(size: int) -> list[list[float]]:
    return [[float(row == column) for column in range(size)] for row in range(size)]


def _kappa(counts: Matrix, weights: Matrix) -> tuple[float, float] | None:
    """Cohen's kappa and its standard error, by Fleiss, Cohen and Everitt's large-sample formula."""
    total, labels = sum(map(sum, counts)), range(len(counts))
    if not total:
        return None
    cells = [(row, column) for row in labels for column in labels]
    rows, columns = [sum(row) / total for row in counts], [sum(column) / total for column in zip(*counts, strict=True)]
    by_chance = sum(weights[i][j] * rows[i] * columns[j] for i, j in cells)
    if by_chance > 1 - 1e-12:
        return None
    kappa = (sum(weights[i][j] * counts[i][j] for i, j in cells) / total - by_chance) / (1 - by_chance)
    row_credit = [sum(weights[i][j] * columns[j] for j in labels) for i in labels]
    column_credit = [sum(weights[i][j] * rows[i] for i in labels) for j in labels]
    spread = sum(
        counts[i][j] * (weights[i][j] - (row_credit[i] + column_credit[j]) * (1 - kappa)) ** 2 for i, j in cells
    )
    variance = (spread / total - (kappa - by_chance * (1 - kappa)) ** 2) / (total * (1 - by_chance) ** 2)
    return kappa, math.sqrt(max(0.0, variance))


def kappa(counts: Matrix, weights: Matrix) -> tuple[float, Interval] | None:
    """Kappa with a 95% interval, or None where chance alone would agree fully.

    The interval is taken with two more items spread over the table, so that a few perfect labels do not look certain.
    """
    spare = 2 / len(counts) ** 2
    plain, padded = _kappa(counts, weights), _kappa([[count + spare for count in row] for row in counts], weights)
    if plain is None or padded is None:
        return None
    value, (centre, error) = round(plain[0], 12), padded
    return value, (max(-1.0, min(value, centre - Z95 * error)), min(1.0, max(value, centre + Z95 * error)))


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Spearman's, or None where either side does not vary."""
    ranks = [_centred_ranks(side) for side in (first, second)]
    spread = math.sqrt(math.prod(sum(rank**2 for rank in side) for side in ranks))
    return sum(a * b for a, b in zip(*ranks, strict=True)) / spread if spread else None


def _centred_ranks(values: Sequence[float]) -> list[float]:
    ordered = sorted(values)
    return [(bisect_left(ordered, value) + bisect_right(ordered, value) - len(values)) / 2 for value in values]
