"""Sticky assignment."""

from hashlib import blake2b

_RANGE = 2**63


def unit_of(salt: str, name: str) -> int:
    """A unit's place in this rollout. Its name goes no further than this hash."""
    return int.from_bytes(blake2b(name.encode(errors="replace"), digest_size=8, key=salt.encode()).digest()) >> 1


def on_canary(unit: int, weight: float) -> bool:
    """As the weight rises, units only ever move towards the canary."""
    return unit < weight / 100 * _RANGE
