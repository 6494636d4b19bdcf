"""Permutation tests. They are seeded, so the same data always gives the same p-value."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

DRAWS = 1999
MOST_EXACT_SPLITS, SAMPLED_SPLITS = 200_000, 99_999
_TIES = 1e-9
_CELLS_AT_ONCE = 4_000_000


class Block(NamedTuple):
    """Columns of differences on the same units. With no effect, each unit's differences could have either sign."""

    columns: Sequence[Sequence[float]]
    contrast: Sequence[float] | None = None
    """For units in two sets, each one's weight. These are then shuffled, in place of the signs."""


def max_t(blocks: Sequence[Block], seed: int = 0) -> list[list[float]]:
    """Each column's two-sided p-value, adjusted for every column of every block. A missing difference is a zero."""
    chance, largest, observed = np.random.default_rng(seed), np.zeros(DRAWS), []
    for columns, contrast in blocks:
        if not len(columns):
            observed.append(np.zeros(0))
            continue
        values = np.array(columns, dtype=float).T
        weights = np.ones(len(values)) if contrast is None else np.array(contrast, dtype=float)
        if contrast is not None:
            values, weights = values - values.mean(axis=0), weights / np.sqrt((weights**2).mean())
        values[np.abs(values) < _TIES**2] = 0
        values /= np.maximum(np.sqrt((values**2).sum(axis=0)), _TIES**2)
        observed.append(np.abs(weights @ values))
        for rows in _slices(DRAWS, len(values)):
            tiled = np.tile(weights, (rows.stop - rows.start, 1))
            drawn = chance.integers(0, 2, tiled.shape) * 2.0 - 1 if contrast is None else chance.permuted(tiled, axis=1)
            largest[rows] = np.maximum(largest[rows], np.abs(drawn @ values).max(axis=1))
    largest.sort()
    return [((1 + DRAWS - np.searchsorted(largest, own - _TIES)) / (1 + DRAWS)).tolist() for own in observed]


def _slices(rows: int, width: int) -> Iterator[slice]:
    step = max(1, _CELLS_AT_ONCE // width)
    return (slice(start, min(rows, start + step)) for start in range(0, rows, step))


def split_test(first: Sequence[float], second: Sequence[float], seed: int = 0) -> tuple[float, int]:
    """The two-sided p-value that two sets differ in mean, and the splits that it rests on: all, where they are few."""
    values: Any = np.array([*first, *second], dtype=float)
    values -= values.mean()
    size, as_large = len(first), abs(values[: len(first)].sum()) - _TIES**1.5
    if math.comb(len(values), size) <= MOST_EXACT_SPLITS:
        sums = values[np.array(list(combinations(range(len(values)), size)))].sum(axis=1)
        return float((np.abs(sums) >= as_large).mean()), len(sums)
    chance, hits = np.random.default_rng(seed), 0
    for rows in _slices(SAMPLED_SPLITS, len(values)):
        shuffled = chance.permuted(np.tile(values, (rows.stop - rows.start, 1)), axis=1)
        hits += int((np.abs(shuffled[:, :size].sum(axis=1)) >= as_large).sum())
    return (1 + hits) / (1 + SAMPLED_SPLITS), SAMPLED_SPLITS
