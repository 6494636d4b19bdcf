"""Which arms serve now. A request reads one immutable value, which the controller swaps."""

import asyncio
from dataclasses import dataclass

import aiohttp

from pitbird.domain.values import digest
from pitbird.guarding import AppClient
from pitbird.loading.app import App
from pitbird_canary.proxy.guarded import Guarded
from pitbird_canary.proxy.passthrough import PassThrough
from pitbird_canary.proxy.translated import Translated
from pitbird_canary.release import Release, unpack
from pitbird_canary.state import State

Arm = PassThrough | Translated | Guarded


@dataclass(frozen=True)
class Routing:
    stable: Arm
    secret: bytes
    canary: Arm | None = None
    rollout: str = ""
    salt: str = ""
    step: int = 0
    weight: float = 0


class Router:
    routing: Routing

    def __init__(self, allowed: list[App], pool: aiohttp.ClientSession) -> None:
        self.allowed, self._pool = allowed, pool
        self._arms: dict[str, Arm] = {}

    def arm(self, release: Release) -> Arm:
        """Raises InputError when the release cannot be served, such as for a key that is not set."""
        key = digest([release.settings, release.contents])
        if key not in self._arms:
            client = AppClient(unpack(release, self.allowed), "arm")
            client.connect()
            passes = client.app.config.provider == "openai"
            plain = PassThrough(client, self._pool) if passes else Translated(client)
            self._arms[key] = Guarded(plain, client.guard) if client.guard else plain
        return self._arms[key]

    def follow(self, state: State, split: bool = True) -> None:
        stable, secret = self.arm(state.stable), state.secret.encode()
        if split and (live := state.live):
            rollout, salt = live.rollout, digest([state.secret, live.rollout.id])[:32]
            self.routing = Routing(
                stable, secret, self.arm(live.candidate), rollout.id, salt, rollout.step, rollout.weight
            )
        else:
            self.routing = Routing(stable, secret)

    async def close(self) -> None:
        await asyncio.gather(*(arm.client.close() for arm in self._arms.values()), return_exceptions=True)
