"""Evidence that stays valid however often it is looked at.

An e-value measures evidence against "no harm": where there is none, it ever reaches 1/α with probability at most α.
"""

import math
from functools import lru_cache

_BETS = (0.25, 0.5, 0.75, 0.95)
_LARGEST_LOG = 700.0  # under the largest float, and far past any threshold


@lru_cache(maxsize=4096)
def paired_evidence(wins: int, losses: int) -> float:
    """The e-value for `wins` pairs that only the first arm passed, and `losses` that only the second did."""
    logs = (wins * math.log1p(bet) + losses * math.log1p(-bet) for bet in _BETS)
    return sum(math.exp(min(log, _LARGEST_LOG)) for log in logs) / len(_BETS)
