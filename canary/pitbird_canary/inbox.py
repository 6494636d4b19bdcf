"""What the request path leaves for the controller. Putting never waits, and what does not fit is counted."""

import asyncio
import time
from collections import Counter

from pitbird_canary.metrics import Metrics
from pitbird_canary.rollout.observation import Observation

MOST_OBSERVATIONS, MOST_SAMPLE_BYTES = 200_000, 64 * 2**20
_DAY = 86400


class Inbox:
    def __init__(self, metrics: Metrics) -> None:
        self.urgent = asyncio.Event()
        self._metrics = metrics
        self._observations: list[tuple[str, Observation]] = []
        self._samples: list[bytes] = []
        self._sample_bytes = 0
        self._peeked = (0, 0)
        self._since = time.time()
        self._by_hour: Counter[int] = Counter()

    def put(self, rollout: str, observation: Observation) -> None:
        if len(self._observations) >= MOST_OBSERVATIONS:
            self._metrics.dropped["observations"].inc()
            return
        self._observations.append((rollout, observation))
        if observation.kind == "error":
            self.urgent.set()

    def keep(self, sample: bytes) -> None:
        if self._sample_bytes + len(sample) > MOST_SAMPLE_BYTES:
            self._metrics.dropped["samples"].inc()
            return
        self._samples.append(sample)
        self._sample_bytes += len(sample)

    def peek(self, rollout: str | None) -> tuple[list[Observation], list[bytes]]:
        """What has come for this rollout. It stays until `taken` says that it is stored."""
        self._peeked = len(self._observations), len(self._samples)
        return [observation for id, observation in self._observations if id == rollout], list(self._samples)

    def taken(self) -> None:
        del self._observations[: self._peeked[0]], self._samples[: self._peeked[1]]
        self._sample_bytes = sum(map(len, self._samples))

    def count_request(self, now: float) -> None:
        self._by_hour[int(now // 3600)] += 1

    def requests_a_day(self, now: float) -> float:
        """Over the last day, or since the server started."""
        first_hour = int((now - _DAY) // 3600)
        self._by_hour = Counter({hour: count for hour, count in self._by_hour.items() if hour >= first_hour})
        return self._by_hour.total() * _DAY / max(1.0, now - max(self._since, first_hour * 3600))
