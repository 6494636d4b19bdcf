"""A request's id carries its ticket, signed. Feedback therefore needs no look-up, however late it comes."""

import hmac
import struct
from hashlib import blake2b

from pitbird_canary.rollout.observation import Ticket

_LAYOUT = struct.Struct(">6sQQ?Bd")
_SIGNATURE = 8


def _sign(secret: bytes, packed: bytes) -> bytes:
    return blake2b(packed, digest_size=_SIGNATURE, key=secret).digest()


def request_id(secret: bytes, rollout: str, ticket: Ticket) -> str:
    packed = _LAYOUT.pack(bytes.fromhex(rollout.removeprefix("r-")), *ticket)
    return f"pb-{(packed + _sign(secret, packed)).hex()}"


def read_id(secret: bytes, id: str) -> tuple[str, Ticket] | None:
    """The rollout and the ticket, or None for an id that this store never gave out."""
    try:
        raw = bytes.fromhex(id.removeprefix("pb-"))
    except ValueError:
        return None
    packed, signature = raw[:-_SIGNATURE], raw[-_SIGNATURE:]
    if len(packed) != _LAYOUT.size or not hmac.compare_digest(signature, _sign(secret, packed)):
        return None
    rollout, *ticket = _LAYOUT.unpack(packed)
    return f"r-{rollout.hex()}", Ticket(*ticket)
