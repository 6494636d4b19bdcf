"""Picks the cases of a partial run."""

from collections.abc import Sequence
from contextlib import suppress

from pitbird.errors import Problems, did_you_mean
from pitbird_gate.config import slice_name
from pitbird_gate.golden.load import GoldenCase


def select(cases: list[GoldenCase], only: Sequence[str], limit: int | None, problems: Problems) -> list[GoldenCase]:
    if only:
        names = [{golden.case.id, *golden.case.slices()} for golden in cases]
        known = set().union(*names)
        wanted = {word if word in known else _spelt_as_slice(word) for word in only}
        for word in sorted(wanted - known):
            problems.add(None, f"--only {word} matches no case", did_you_mean(word, known))
        cases = [golden for golden, own in zip(cases, names, strict=True) if own & wanted]
    return cases[:limit]


def _spelt_as_slice(word: str) -> str:
    with suppress(ValueError):
        return slice_name(word)
    return word
