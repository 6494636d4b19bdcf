"""How the results of checks add up to a sample's score."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

ROUNDING = 1e-9  # a threshold that is met exactly passes, whatever floating point makes of the sum


@dataclass(frozen=True, slots=True)
class Grade:
    """A judge's grade, from 1 to 5, on one criterion."""

    criterion: str
    grade: int
    reason: str
    pairwise: bool = False


@dataclass(frozen=True, slots=True)
class CheckResult:
    check: str
    status: Literal["pass", "fail", "error", "skipped"]
    score: float | None = None
    """None when the check crashed or was skipped: an error is never a score."""
    detail: str = ""
    weight: float = 1.0
    required: bool = True
    grades: tuple[Grade, ...] = ()
    advisory: bool = False
    """From a judge that people disagree with: it is reported, and decides nothing."""


def mean_score(results: Sequence[CheckResult], without: Collection[int] = ()) -> float | None:
    """The weighted mean of the checks that gave a score, less those at the positions in `without`."""
    scored = [(r.score, r.weight) for n, r in enumerate(results) if r.score is not None and n not in without]
    if not scored:
        return None
    if total := sum(weight for _, weight in scored):
        return sum(score * weight for score, weight in scored) / total
    return sum(score for score, _ in scored) / len(scored)


def passes(results: Sequence[CheckResult], min_score: float) -> bool | None:
    """Whether a sample passes. None when a check crashed, which is neither a pass nor a failure."""
    if any(result.status == "error" for result in results):
        return None
    binding = [result for result in results if not result.advisory]
    if any(result.status == "fail" and result.required for result in binding):
        return False
    score = mean_score(binding)
    return bool(results) and (score is None or score >= min_score - ROUNDING)
