"""A status, for a terminal."""

from typing import Any

from pitbird_canary.rollout import words
from pitbird_canary.rollout.analysis import CLEARS, Reading


def headline(status: dict[str, Any]) -> str:
    state = status["state"].replace("_", " ").upper()
    if not status["rollout"]:
        return f"{state}: {status['reason']}"
    if not (status["weight"] or "seconds_left" in status):
        return f"{state}: {status['rollout']}\n{status['reason']}"
    step = f", step {status['step']} of {status['steps']}" if "seconds_left" in status else ""
    left = f", {words.span(status['seconds_left'])} to the deadline" if step else ""
    return f"{state}: {status['rollout']} has {status['weight']:g}% of traffic{step}{left}.\n{status['reason']}"


def describe(status: dict[str, Any]) -> str:
    lines = [headline(status)]
    if status["store_fault"]:
        lines.append(f"ALL TRAFFIC IS ON STABLE: {status['store_fault']}")
    if status["metrics"]:
        heading = ("Metric", "Stable", "Canary", "Requests", "Worse by (95%)", "Margin", "Harm", "Safe")
        lines += ["", *table([heading, *(_row(Reading(**reading)) for reading in status["metrics"])])]
    if status["waiting_for"]:
        lines += ["", "Waiting for", *(f"  - {what}" for what in status["waiting_for"])]
    if status["stable_file_differs"]:
        lines += ["", f"Stable is {status['stable'][:12]}, which differs from the 'stable:' file. The store decides."]
    return "\n".join(lines)


def _row(reading: Reading) -> tuple[str, ...]:
    metric = reading.metric
    return (
        metric,
        words.value(metric, reading.stable),
        words.value(metric, reading.canary),
        f"{reading.counts[0]:,} / {reading.counts[1]:,}",
        words.effect(reading),
        words.change(metric, reading.margin),
        "yes" if reading.harm >= reading.limit else f"{reading.harm:.1f} of {reading.limit:g}",
        "yes" if reading.safety >= CLEARS else f"{reading.safety:.1f} of {CLEARS:g}",
    )


def table(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
