"""Readings as people read them."""

from pitbird.domain.wording import seconds
from pitbird_canary.rollout.analysis import Reading
from pitbird_canary.rollout.schedule import BINARY, Metric


def value(metric: Metric, amount: float | None) -> str:
    if amount is None:
        return "no data"
    return f"{amount:.1%}" if metric in BINARY else seconds(amount) if metric == "latency" else f"{amount:.3g}"


def change(metric: Metric, amount: float) -> str:
    """In the margin's unit: points for a rate, a share for latency and cost, and lost score for quality."""
    return (
        f"{100 * amount:+.1f} points"
        if metric in BINARY
        else f"{amount:+.3f}"
        if metric == "quality"
        else f"{amount:+.0%}"
    )


def effect(reading: Reading) -> str:
    if reading.effect is None or reading.interval is None:
        return "not measured"
    low, high = (change(reading.metric, end).removesuffix(" points") for end in reading.interval)
    return f"{change(reading.metric, reading.effect)} ({low} to {high})"


def comparison(reading: Reading) -> str:
    metric, (on_stable, on_canary) = reading.metric, reading.counts
    return (
        f"{metric}: {value(metric, reading.canary)} of {on_canary:,} on the canary against "
        f"{value(metric, reading.stable)} of {on_stable:,} on stable, worse by {effect(reading)} "
        f"with a margin of {change(metric, reading.margin)}"
    )


def span(amount: float) -> str:
    unit, size = next((pair for pair in (("d", 86400), ("h", 3600), ("m", 60)) if amount >= 2 * pair[1]), ("s", 1))
    return f"{amount / size:.0f}{unit}"
