"""The latest errors on each arm: for an outage that both share, and for the ceiling on the canary's."""

from collections import deque
from itertools import islice

WINDOW, FAILING, RECOVERED = 20, 10, 2
HEALTHY_SHARE = 0.05
_STABLE_HISTORY = 10_000


class _Window:
    """The last request of each of the last few units, so that one unlucky user cannot fill it."""

    def __init__(self) -> None:
        self.units: dict[int, tuple[float, bool]] = {}
        self.failed = 0

    def add(self, unit: int, at: float, failed: bool) -> None:
        gone = unit if unit in self.units else next(iter(self.units)) if len(self.units) == WINDOW else None
        self.failed += failed - (gone is not None and self.units.pop(gone)[1])
        self.units[unit] = at, failed


class Health:
    def __init__(self) -> None:
        self.stable, self.canary = _Window(), _Window()
        self.outage = False
        self._history: deque[tuple[float, bool]] = deque(maxlen=_STABLE_HISTORY)

    def add(self, canary: bool, unit: int, at: float, failed: bool) -> None:
        if canary:
            self.canary.add(unit, at, failed)
            return
        self.stable.add(unit, at, failed)
        self._history.append((at, failed))
        if self.outage and self.stable.failed <= RECOVERED:
            self.outage, self.canary = False, _Window()
        elif self.stable.failed >= FAILING:
            self.outage = True

    def over_ceiling(self) -> tuple[int, int] | None:
        """If the canary is failing while stable is not: stable's failures and requests over the same period."""
        if self.canary.failed < FAILING:
            return None
        since = min(at for at, _ in self.canary.units.values())
        count = max(WINDOW, sum(at >= since for at, _ in self._history))
        failures = sum(failed for _, failed in islice(reversed(self._history), count))
        return (failures, count) if len(self._history) >= count and failures <= HEALTHY_SHARE * count else None
