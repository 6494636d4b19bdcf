"""How much traffic the margins need, and which margins a given traffic can support."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from pitbird.stats.sequential import score_evidence
from pitbird_canary.rollout.analysis import CLEARS
from pitbird_canary.rollout.evidence import TAIL, WARM_UP
from pitbird_canary.rollout.schedule import BINARY, Metric, Schedule, from_scale, to_scale

_SURE = 1.645  # an unchanged release clears each metric 19 times in 20
_DAY = 86400


@dataclass(frozen=True)
class Traffic:
    """What is assumed of the requests."""

    per_day: float
    rate: float = 0.02
    """Of errors, flags and escalations."""
    clustering: float = 2.0
    """How many times sticky units inflate the variance."""
    sample: float = 0.1

    def variance(self, metric: Metric) -> float:
        """Of one request. Latency's and cost's are doubled, since they depend far more on the user than errors do."""
        return {"latency": 2 * 0.37, "cost": 2 * 0.8, "quality": 0.045, "tail_latency": 1 - TAIL}.get(metric, self.rate)


def _clears(metric: Metric, margin: float, information: float, traffic: Traffic) -> bool:
    """`information` is the sum of w(1 - w) over requests."""
    information *= traffic.sample if metric == "quality" else 1
    spread = traffic.variance(metric)
    variance = information * traffic.clustering * (spread + margin**2 / 2)
    prior = ((spread + margin * (metric in BINARY)) / margin) ** 2
    return score_evidence(max(0.0, information * margin - _SURE * math.sqrt(variance)), variance, prior) >= CLEARS


def _least(enough: Callable[[float], bool], low: float, high: float) -> float | None:
    if not enough(high):
        return None
    for _ in range(50):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def _early_steps(schedule: Schedule, traffic: Traffic) -> tuple[float, float]:
    """The requests and the information of the steps before the last."""
    counts = [(_requests_in(schedule, n, traffic), step.weight / 100) for n, step in enumerate(schedule.steps[:-1])]
    return sum(count for count, _ in counts), sum(count * w * (1 - w) for count, w in counts)


def _requests_in(schedule: Schedule, index: int, traffic: Traffic) -> float:
    step = schedule.steps[index]
    return max(step.min_duration * traffic.per_day / _DAY, step.min_requests / (step.weight / 100))


def requests_needed(schedule: Schedule, traffic: Traffic) -> dict[Metric, int]:
    """For each metric, the requests on both arms by which an unchanged release has very likely cleared it."""
    early, information = _early_steps(schedule, traffic)

    def needed(metric: Metric, margin: float) -> int:
        total = _least(lambda amount: _clears(metric, to_scale(metric, margin), amount, traffic), 1, 1e15) or 1e15
        last = max(4 * (total - information) + WARM_UP, _requests_in(schedule, -1, traffic))
        return math.ceil(early + last)

    return {metric: needed(metric, margin) for metric, margin in schedule.margins.items()}


def margins_that_fit(schedule: Schedule, traffic: Traffic) -> dict[Metric, float | None]:
    """The narrowest that can be cleared by the deadline. None where no margin can."""
    early, information = _early_steps(schedule, traffic)
    last = traffic.per_day * schedule.deadline / _DAY - early

    def narrowest(metric: Metric) -> float | None:
        if last < max(_requests_in(schedule, -1, traffic), 2 * WARM_UP):
            return None
        total = information + (last - WARM_UP) / 4
        found = _least(lambda margin: _clears(metric, margin, total, traffic), 1e-5, to_scale(metric, 1.0))
        return found and math.ceil(from_scale(metric, found) * 1000) / 1000

    return {metric: narrowest(metric) for metric in schedule.margins}


def traffic_warning(schedule: Schedule, traffic: Traffic) -> str | None:
    """Says so when this traffic cannot finish before the deadline."""
    needed, expected = max(requests_needed(schedule, traffic).values()), traffic.per_day * schedule.deadline / _DAY
    if needed <= expected:
        return None
    if not traffic.per_day:
        return f"No traffic has been seen yet, and these margins need about {needed:,} requests by the deadline."
    fitting = margins_that_fit(schedule, traffic)
    fix = "No margin fits so little traffic: lengthen 'deadline'."
    if all(fitting.values()):
        wider = ", ".join(
            f"{name} {margin:g}" for name, margin in fitting.items() if (margin or 0) > schedule.margins[name]
        )
        fix = f"Lengthen 'deadline', or widen the margins to {wider}. A regression within a margin can be promoted."
    return (
        f"At {traffic.per_day:,.0f} requests a day there will be about {expected:,.0f} by the deadline, and these "
        f"margins need about {needed:,}. {fix}"
    )
