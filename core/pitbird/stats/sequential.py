"""Evidence that stays valid however often it is looked at.

An e-value measures evidence against "no harm": where there is none, it ever reaches 1/α with probability at most α.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

_BETS = (0.25, 0.5, 0.75, 0.95)
_LARGEST_LOG = 700.0  # under the largest float, and far past any threshold


@lru_cache(maxsize=4096)
def paired_evidence(wins: int, losses: int) -> float:
    """The e-value for `wins` pairs that only the first arm passed, and `losses` that only the second did."""
    logs = (wins * math.log1p(bet) + losses * math.log1p(-bet) for bet in _BETS)
    return sum(math.exp(min(log, _LARGEST_LOG)) for log in logs) / len(_BETS)


_ODDS = (1.25, 1.5, 2, 3, 5, 10, 50)


def which_arm_evidence(counts: Mapping[float, Sequence[int]], both_ways: bool = False) -> float:
    """The e-value that events fall on the canary more often than its weight says.

    `counts` gives stable's and the canary's events at each weight. With no harm, each is a coin with that weight.
    """
    odds = (*_ODDS, *(1 / theta for theta in _ODDS)) if both_ways else _ODDS
    logs = (
        sum(c * math.log(theta) - (b + c) * math.log(theta * w + 1 - w) for w, (b, c) in counts.items())
        for theta in odds
    )
    return sum(math.exp(min(log, _LARGEST_LOG)) for log in logs) / len(odds)


def score_evidence(total: float, variance: float, prior: float) -> float:
    """The e-value that a sum with this variance drifts upwards: a one-sided normal mixture, tuned by `prior`."""
    z = total / math.sqrt(variance + prior)
    return math.sqrt(prior / (variance + prior)) * math.exp(min(z * z / 2, _LARGEST_LOG)) * math.erfc(-z / math.sqrt(2))


def score_radius(variance: float, prior: float, alpha: float = 0.05) -> float:
    """How far such a sum strays either way, at any time, with probability at most `alpha`."""
    return math.sqrt((variance + prior) * math.log((variance + prior) / (prior * alpha**2)))
