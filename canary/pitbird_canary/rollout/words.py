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
    metric = reading.metric
    stable, canary = (
        f"{value(metric, amount)} of {requests:,}" if requests else "no requests"
        for amount, requests in zip((reading.stable, reading.canary), reading.counts, strict=True)
    )
    worse = "" if reading.effect is None else f", worse by {effect(reading)}"
    margin = change(metric, reading.margin)
    return f"{metric}: {canary} on the canary against {stable} on stable{worse}; the margin is {margin}"


def span(amount: float) -> str:
    unit, size = next((pair for pair in (("d", 86400), ("h", 3600), ("m", 60)) if amount >= 2 * pair[1]), ("s", 1))
    return f"{amount / size:.0f}{unit}"
