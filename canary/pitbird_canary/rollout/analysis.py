"""What the evidence says about each metric. Every test stays valid however often it is looked at."""

import math
from dataclasses import dataclass

from pitbird.stats.intervals import wilson
from pitbird.stats.sequential import score_evidence, score_radius, which_arm_evidence
from pitbird_canary.rollout.evidence import Evidence
from pitbird_canary.rollout.schedule import BINARY, FEEDBACK, Metric, from_scale, to_scale

ALPHA = 0.05
CLEARS = 1 / ALPHA
"""Every metric must clear, so this needs no correction for their number."""
SPLIT_ALARM = 1000
_FEWEST = 10
_LOPSIDED = 0.5


@dataclass(frozen=True)
class Reading:
    metric: Metric
    margin: float
    stable: float | None
    canary: float | None
    counts: tuple[int, int]
    effect: float | None
    """How much worse the canary is, in the margin's unit."""
    interval: tuple[float, float] | None
    harm: float
    """The evidence for a rollback, which happens at `limit`."""
    limit: float
    safety: float
    """The evidence that it is within the margin, which is enough at 20."""
    waiting: str | None


def harm_limit(evidence: Evidence) -> float:
    return len(evidence.series) / ALPHA


def _prior(evidence: Evidence, metric: Metric) -> float:
    return (evidence.series[metric].variance / to_scale(metric, evidence.margins[metric])) ** 2


def missing(evidence: Evidence, metric: Metric) -> str | None:
    """Why the metric cannot be compared yet. Missing data is neither health nor harm."""
    series = evidence.series[metric]
    if not any(values.count for values in series.values) or (metric in FEEDBACK and not series.first_events):
        return "nothing has reported it"
    if series.centre is None:
        return "it is warming up on stable's requests"
    if min(series.tested) < _FEWEST:
        return f"too few measurements on {'the canary' if series.tested[1] < _FEWEST else 'stable'}"
    stable, canary = (
        values.count / max(1, asked) for values, asked in zip(series.values, evidence.counted, strict=True)
    )
    if min(stable, canary) < _LOPSIDED * max(stable, canary):
        return f"{'the canary' if canary < stable else 'stable'} reports it far less often than the other arm"
    return None


def harm(evidence: Evidence, metric: Metric) -> float:
    series = evidence.series[metric]
    if metric in BINARY:
        return which_arm_evidence(series.first_events)
    if missing(evidence, metric):
        return 1.0
    return score_evidence(*series.score(to_scale(metric, evidence.margins[metric]) / 3), _prior(evidence, metric))


def safety(evidence: Evidence, metric: Metric) -> float:
    if missing(evidence, metric):
        return 1.0
    total, variance = evidence.series[metric].score(to_scale(metric, evidence.margins[metric]), evidence.busy_unit)
    return score_evidence(-total, variance, _prior(evidence, metric))


def clients_give_up(evidence: Evidence) -> bool:
    """On the canary more often than on stable. The requests that were measured are then only its better ones."""
    return which_arm_evidence(evidence.left.first_events) >= CLEARS


def split_is_off(evidence: Evidence) -> bool:
    return which_arm_evidence(evidence.split, both_ways=True) >= SPLIT_ALARM


def read(evidence: Evidence, metric: Metric) -> Reading:
    series, safe = evidence.series[metric], safety(evidence, metric)
    stable, canary = (None if math.isnan(values.mean) else values.mean for values in series.values)
    effect, interval = None, None
    if series.slope and min(series.tested) >= _FEWEST:
        shift = series.score(0)[0] / series.slope
        half = score_radius(series.score(shift)[1], _prior(evidence, metric)) / series.slope
        effect, interval = (
            from_scale(metric, shift),
            (from_scale(metric, shift - half), from_scale(metric, shift + half)),
        )
    elif metric in BINARY and stable is not None and canary is not None:
        effect, interval = canary - stable, _rough_interval(evidence, metric)
    return Reading(
        metric=metric,
        margin=evidence.margins[metric],
        stable=stable,
        canary=canary,
        counts=(series.values[0].count, series.values[1].count),
        effect=effect,
        interval=interval,
        harm=harm(evidence, metric),
        limit=harm_limit(evidence),
        safety=safe,
        waiting=missing(evidence, metric)
        or (None if safe >= CLEARS else "it is not yet shown to be within its margin"),
    )


def _rough_interval(evidence: Evidence, metric: Metric) -> tuple[float, float]:
    """An outage is rolled back before the warm-up ends. Its record gets the span of two Wilson intervals."""
    stable, canary = (wilson(values.total, values.count) for values in evidence.series[metric].values)
    return canary[0] - stable[1], canary[1] - stable[0]
