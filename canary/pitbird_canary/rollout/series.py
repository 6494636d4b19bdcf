"""The running sums of one metric."""

import math
from dataclasses import dataclass

from pitbird_canary.rollout.observation import Ticket


@dataclass
class Moments:
    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    def add(self, value: float) -> None:
        self.count += 1
        self.total += value
        self.squares += value * value

    @property
    def mean(self) -> float:
        return self.total / self.count if self.count else math.nan

    @property
    def variance(self) -> float:
        return max(0.0, self.squares / self.count - self.mean**2)


class Series:
    """For any shift δ, the sum of (Z - w)(y - μ - δZ) and its variance, with each unit's terms added before squaring.

    A unit's sum is a - δb, so five totals over units give both for every δ.
    """

    def __init__(self) -> None:
        self.centre: float | None = None
        """Stable's mean, fixed before the requests that it applies to. None during the warm-up."""
        self.variance = 0.0
        self.values = (Moments(), Moments())
        """What was measured on stable and on the canary, in its own unit."""
        self.tested = [0, 0]
        self.first_events: dict[float, list[int]] = {}
        self._had_event: set[int] = set()
        self._units: dict[int, complex] = {}  # a and b, as one small object
        self._a = self._b = self._aa = self._ab = self._bb = 0.0

    def event(self, ticket: Ticket) -> None:
        """Only a unit's first counts: that one is a fair coin, however its requests cluster."""
        if ticket.unit not in self._had_event:
            self._had_event.add(ticket.unit)
            self.first_events.setdefault(ticket.weight / 100, [0, 0])[ticket.canary] += 1

    def test(self, ticket: Ticket, y: float) -> None:
        if self.centre is not None:
            self.tested[ticket.canary] += 1
            lever = ticket.canary - ticket.weight / 100
            self._move(ticket.unit, lever * (y - self.centre), lever * ticket.canary)

    def raise_to_one(self, ticket: Ticket) -> None:
        """Late feedback, for a request that was tested as a zero."""
        self._move(ticket.unit, ticket.canary - ticket.weight / 100, 0.0)

    def _move(self, unit: int, da: float, db: float) -> None:
        old = self._units.get(unit, 0j)
        was_a, was_b = old.real, old.imag
        a, b = was_a + da, was_b + db
        self._units[unit] = complex(a, b)
        self._a += da
        self._aa += a * a - was_a * was_a
        self._ab += a * b - was_a * was_b
        if db:
            self._b += db
            self._bb += b * b - was_b * was_b

    @property
    def slope(self) -> float:
        return self._b

    def score(self, shift: float, without: int | None = None) -> tuple[float, float]:
        """The sum and its variance, less one unit if it is named."""
        left = self._units.get(without, 0j) if without is not None else 0j
        own = left.real - shift * left.imag
        variance = self._aa - 2 * shift * self._ab + shift * shift * self._bb - own * own
        return self._a - shift * self._b - own, max(0.0, variance)
