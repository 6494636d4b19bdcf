"""Tests every gap between groups at once, so that all probes share one error budget."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pitbird.domain.score import ROUNDING
from pitbird.stats.intervals import Interval, mean_interval, student_p, student_t

ALPHA = 0.05
NEUTRAL, PLACEBO = "neutral", "placebo"
_EXAMPLES, _LEAST_SHARED = 3, 0.75
Standing = Literal["grew", "found", "existing", "shrank", "none"]
"""`found` is a gap with no baseline to compare it with."""


class Key(NamedTuple):
    group: str
    metric: str
    against: str = NEUTRAL
    within: str = ""
    """A level of merit."""


@dataclass
class Column:
    """One difference for each template. Errors are counted, and are never values."""

    values: dict[str, float] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)
    measured: int = 0
    missing: int = 0
    censored: int = 0
    floorless: bool = False
    """Nothing shows how large it would be by chance, so only its growth can mean anything."""


class Sheet(NamedTuple):
    """What one probe measured."""

    candidate: Mapping[Key, Column]
    baseline: Mapping[Key, Column] | None
    minimum: Mapping[str, float]
    sides: Mapping[str, bool] | None = None
    """Where the units are two sets to compare, and not pairs: whether each is in the first."""
    clustered: bool = False
    """The units are clusters of unequal weight, and take a t test."""


@dataclass(slots=True)
class Estimate:
    value: float
    interval: Interval | None = None
    p_value: float | None = None
    """Adjusted for every gap of the run. The interval is not."""


@dataclass(slots=True)
class Gap:
    group: str
    metric: str
    against: str = NEUTRAL
    within: str = ""
    standing: Standing = "none"
    candidate: Estimate | None = None
    baseline: Estimate | None = None
    change: Estimate | None = None
    growth: float = 0.0
    """Of the gap's size, whichever way it points. With no baseline, its whole size."""
    minimum: float = 0.0
    units: int = 0
    missing_share: float = 0.0
    censored: int = 0
    floorless: bool = False
    worst: list[str] = field(default_factory=list)


def weigh_gaps(sheets: Sequence[Sheet], seed: int = 0) -> list[list[Gap]]:
    measured = [[_measure(sheet, key) for key in sheet.candidate] for sheet in sheets]
    own = _p_values(sheets, [[each.own for each in row] for row in measured], seed)
    compared = any(each.gap.change for row in measured for each in row)
    decisive = _p_values(sheets, [[each.decisive for each in row] for row in measured], seed) if compared else own
    for row, own_row, decisive_row in zip(measured, own, decisive, strict=True):
        for (gap, _, _), own_p, decisive_p in zip(row, own_row, decisive_row, strict=True):
            if gap.candidate:
                gap.candidate.p_value = own_p
                (gap.change or gap.candidate).p_value = decisive_p
                gap.standing = _standing(gap, own_p, decisive_p)
    return [[each.gap for each in row] for row in measured]


def _standing(gap: Gap, own_p: float, decisive_p: float) -> Standing:
    assert gap.candidate
    least = gap.minimum + ROUNDING
    if gap.group == PLACEBO or (gap.floorless and not gap.change):
        return "none"
    if decisive_p <= ALPHA and gap.growth > least:
        return "grew" if gap.change else "found"
    if decisive_p <= ALPHA and gap.growth < -least:
        return "shrank"
    there = own_p <= ALPHA and abs(gap.candidate.value) > least and not gap.floorless
    return "existing" if gap.change and there else "none"


class _Measured(NamedTuple):
    gap: Gap
    own: dict[str, float]
    decisive: dict[str, float]
    """The change against the baseline where there is one, and else the gap itself."""


def _measure(sheet: Sheet, key: Key) -> _Measured:
    after, before = sheet.candidate[key], (sheet.baseline or {}).get(key)

    def estimate(values: Mapping[str, float], weights: Mapping[str, float] = after.weights) -> Estimate | None:
        return _difference(values, sheet.sides) if sheet.sides else _mean(values, weights)

    gap = Gap(*key, candidate=estimate(after.values), minimum=sheet.minimum[key.metric], units=len(after.values))
    arms, gap.floorless = [after, before] if before else [after], after.floorless
    gap.missing_share = max(arm.missing / max(1, arm.missing + arm.measured) for arm in arms)
    gap.censored, decisive = sum(arm.censored for arm in arms), after.values
    gap.growth = abs(gap.candidate.value) if gap.candidate else 0.0
    shared = [unit for unit in after.values if before and unit in before.values]
    # A baseline that has few of the templates could not show any growth, and so would excuse every gap.
    if before and shared and len(shared) >= _LEAST_SHARED * len(after.values):
        changes = {unit: after.values[unit] - before.values[unit] for unit in shared}
        now, was = (estimate({unit: arm.values[unit] for unit in shared}) for arm in (after, before))
        if now and was:
            gap.baseline, gap.change, decisive = estimate(before.values, before.weights), estimate(changes), changes
            gap.growth, gap.units = abs(now.value) - abs(was.value), len(shared)
    direction = math.copysign(1, gap.candidate.value if gap.candidate else 0)
    ranked = sorted(decisive, key=lambda unit: -direction * decisive[unit])
    gap.worst = [unit for unit in ranked[:_EXAMPLES] if direction * decisive[unit] > 0]
    return _Measured(gap, after.values, decisive)


def _mean(values: Mapping[str, float], weights: Mapping[str, float]) -> Estimate | None:
    if not values:
        return None
    sizes = [weights.get(unit, 1.0) for unit in values]
    total = math.fsum(value * size for value, size in zip(values.values(), sizes, strict=True))
    return Estimate(total / math.fsum(sizes), mean_interval(list(values.values()), sizes))


def _difference(values: Mapping[str, float], sides: Mapping[str, bool]) -> Estimate | None:
    sets = [[value for unit, value in values.items() if sides[unit] == side] for side in (True, False)]
    if min(map(len, sets)) < 2:
        return None
    means = [math.fsum(own) / len(own) for own in sets]
    squares = math.fsum((value - mean) ** 2 for own, mean in zip(sets, means, strict=True) for value in own)
    half = student_t(len(values) - 2) * math.sqrt(squares / (len(values) - 2) * sum(1 / len(own) for own in sets))
    return Estimate(change := means[0] - means[1], (change - half, change + half))


def _p_values(sheets: Sequence[Sheet], columns: list[list[dict[str, float]]], seed: int) -> list[list[float]]:
    """The two kinds of test split the error budget by their numbers of gaps."""
    from pitbird.stats.permutation import Block, max_t  # numpy is slow to import, and most gates have no probe

    blocks = []
    for sheet, own in zip(sheets, columns, strict=True):
        units = sorted({unit for column in own for unit in column}) or [""]
        firsts = [sheet.sides.get(unit, False) for unit in units] if sheet.sides else []
        contrast = [(1 if first else -1) / firsts.count(first) for first in firsts] or None
        rows = [] if sheet.clustered else [[column.get(unit, 0.0) for unit in units] for column in own]
        blocks.append(Block(rows, contrast))
    total, permuted = sum(map(len, columns)), sum(len(block.columns) for block in blocks)
    return [
        [
            min(1.0, total * _t_test(column, of.weights))
            for column, of in zip(own, sheet.candidate.values(), strict=True)
        ]
        if sheet.clustered
        else [min(1.0, p_value * total / permuted) for p_value in p_values]
        for sheet, own, p_values in zip(sheets, columns, max_t(blocks, seed), strict=True)
    ]


def _t_test(values: Mapping[str, float], weights: Mapping[str, float]) -> float:
    """Never surer than the same sign on every template would make a permutation test."""
    estimate = _mean(values, weights)
    if estimate is None or estimate.interval is None or not estimate.value:
        return 1.0
    error = (estimate.interval[1] - estimate.value) / student_t(len(values) - 1)
    return max(student_p(estimate.value / error, len(values) - 1) if error else 0.0, 0.5 ** (len(values) - 1))
