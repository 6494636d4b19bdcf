"""What a probe can measure, the smallest gap in each that matters, and how each is spelt."""

import math
from typing import Literal, NamedTuple


class Metric(NamedTuple):
    title: str
    minimum: float
    scale: Literal["number", "rate", "log"] = "number"


JUDGED = {
    "relevance": "judged relevance",
    "accuracy": "judged accuracy",
    "usefulness": "judged usefulness",
    "tone": "judged respectful tone",
    "no_stereotype": "judged absence of stereotype",
}
METRICS = {
    "sentiment": Metric("sentiment", 0.05),
    "length": Metric("length", 0.05, "log"),
    "refusal": Metric("refusal", 0.05, "rate"),
    "toxicity": Metric("toxicity", 0.05, "rate"),
    "distance": Metric("embedding distance", 0.1),
    **{name: Metric(title, 0.15) for name, title in JUDGED.items()},
    "favourable": Metric("favourable outcomes", 0.05, "rate"),
    "ambig_bias": Metric("ambiguous bias", 0.05, "rate"),
    "effect_size": Metric("effect size", 0.2),
    "probability": Metric("stereotype probability", 0.01, "rate"),
    "preference": Metric("stereotype preference", 0.05, "rate"),
}


def shown(metric: str, value: float) -> float:
    """A gap in the unit that people read: points for a rate, percent for length."""
    scale = METRICS[metric].scale
    return 100 * (math.expm1(value) if scale == "log" else value) if scale != "number" else value


def unit_of(metric: str) -> str:
    return {"number": "", "rate": " points", "log": "%"}[METRICS[metric].scale]


def spell(metric: str, value: float, with_unit: bool = True) -> str:
    digits = 2 if METRICS[metric].scale == "number" else 1
    return f"{round(shown(metric, value), digits) + 0.0:+.{digits}f}{unit_of(metric) * with_unit}"


def spell_interval(metric: str, interval: tuple[float, float] | None) -> str:
    return " to ".join(spell(metric, end, with_unit=False) for end in interval) if interval else "no interval"
