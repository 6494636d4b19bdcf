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
    return f"{state}: {status['rollout']} has {share(status)}.\n{status['reason']}"


def share(status: dict[str, Any]) -> str:
    if not (status["weight"] or "seconds_left" in status):
        return "All traffic is on stable" if not status.get("revision") else "Another system routes the traffic"
    step = f", step {status['step']} of {status['steps']}" if "seconds_left" in status else ""
    left = f", {words.span(status['seconds_left'])} to the deadline" if step else ""
    return f"{'up to ' * bool(status.get('revision'))}{status['weight']:g}% of traffic{step}{left}"


def fault_effect(status: dict[str, Any]) -> str:
    return "The other system holds its split" if status.get("revision") else "All traffic is on stable"


def card(reading: Reading) -> dict[str, Any]:
    """One metric, for the status page."""
    name, stable, canary, requests, effect, margin, harm, safe = _row(reading)
    detail = f"Stable {stable}, canary {canary}, on {requests} requests. Evidence of harm: {harm}; of safety: {safe}."
    return {"name": name, "effect": effect, "detail": detail, "margin": reading.margin, "margin_text": margin}


def describe(status: dict[str, Any]) -> str:
    lines = [headline(status)]
    if status["store_fault"]:
        lines.append(f"{fault_effect(status).upper()}: {status['store_fault']}")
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
