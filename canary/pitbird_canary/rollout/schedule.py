"""The steps and margins of a rollout. They are fixed when it starts."""

import math
from dataclasses import dataclass
from typing import Literal

Metric = Literal["errors", "latency", "tail_latency", "cost", "flags", "escalations", "quality"]
DEFAULT_MARGINS: dict[Metric, float] = {
    "errors": 0.01,
    "latency": 0.15,
    "tail_latency": 0.015,
    "cost": 0.15,
    "flags": 0.01,
    "escalations": 0.01,
    "quality": 0.05,
}
BINARY: tuple[Metric, ...] = ("errors", "tail_latency", "flags", "escalations")
FEEDBACK: tuple[Metric, ...] = ("flags", "escalations")
FINAL_WEIGHT = 50


@dataclass(frozen=True)
class Step:
    weight: float
    """The canary's share of units, in percent."""
    min_duration: float
    min_requests: int


@dataclass(frozen=True)
class Schedule:
    steps: tuple[Step, ...]
    margins: dict[Metric, float]
    deadline: float
    hold_on_deadline: bool = False

    def step_at(self, weight: float) -> int:
        """The last step whose weight this has reached."""
        return max(0, sum(step.weight <= weight for step in self.steps) - 1)


def to_scale(metric: Metric, margin: float) -> float:
    """Latency is tested as a logarithm, so its margin is one too."""
    return math.log1p(margin) if metric == "latency" else margin


def from_scale(metric: Metric, effect: float) -> float:
    return math.expm1(min(effect, 50)) if metric == "latency" else effect
