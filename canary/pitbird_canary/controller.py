"""Turns observations into decisions, and stores each decision before it acts."""

import asyncio
import secrets as random_text
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, replace
from functools import reduce
from typing import Any, TypeVar

from pitbird.console import note
from pitbird.errors import InputError
from pitbird.secrets import redact
from pitbird_canary import state as states
from pitbird_canary.inbox import Inbox
from pitbird_canary.metrics import Metrics
from pitbird_canary.notify import Notifier
from pitbird_canary.proxy.router import Router
from pitbird_canary.release import Release
from pitbird_canary.rollout import machine
from pitbird_canary.rollout.evidence import Evidence
from pitbird_canary.rollout.machine import Decision
from pitbird_canary.rollout.schedule import Schedule
from pitbird_canary.state import Entry, Refused, State
from pitbird_canary.store import StoreError
from pitbird_canary.store.sqlite import SqliteStore

T = TypeVar("T")
FLUSH_SECONDS = 0.5
"""How much evidence a kill can lose."""
_BETWEEN_LOOKS = 0.02
_FOLDED_AT_ONCE = 1000


class Controller:
    state: State

    def __init__(self, store: SqliteStore, router: Router, inbox: Inbox, metrics: Metrics, notifier: Notifier) -> None:
        self.store, self.router, self.inbox, self.metrics, self.notifier = store, router, inbox, metrics, notifier
        self.evidence: Evidence | None = None
        self.store_fault: str | None = None
        self._thread = ThreadPoolExecutor(1, "pitbird-store")
        self._turn = asyncio.Lock()
        self._owed: list[tuple[str, str]] = []
        """Rollbacks that were asked for while the store was down."""

    async def stored(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def open(self, seed: Release) -> None:
        self.state = State(seed, random_text.token_hex(16))
        await self._reload()

    async def close(self) -> None:
        await self.tick(look=False)
        await self.stored(self.store.close)
        self._thread.shutdown()
        if self._owed:
            raise StoreError(f"The rollback of {self._owed[0][0]} was never stored. Repeat it after the restart.")

    async def run(self, interval: float) -> None:
        due = 0.0
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(interval, FLUSH_SECONDS)):
                    await self.inbox.urgent.wait()
            look = self.inbox.urgent.is_set() or time.monotonic() >= due
            self.inbox.urgent.clear()
            due = time.monotonic() + interval if look else due
            await asyncio.shield(self.tick(look))
            await asyncio.sleep(_BETWEEN_LOOKS)

    async def tick(self, look: bool = True) -> None:
        def decide(now: float) -> list[Decision]:
            live = self.state.live
            decision = machine.look(live.rollout, self.evidence, now) if look and live and self.evidence else None
            return [decision] if decision else []

        with suppress(StoreError):
            await self._act(decide, "controller")

    async def command(self, name: str, id: str | None, reason: str) -> None:
        # A rollback is for the rollout that was live when it arrived, so it also undoes a promotion that overtakes it.
        id = id or (self.state.live.rollout.id if name == "rollback" and self.state.live else None)
        try:
            await self._act(lambda now: states.command(self.state, name, id, redact(reason), now), "command")
        except StoreError as error:
            if name != "rollback" or not id:
                raise
            self._owed.append((id, redact(reason)))
            self._route_to_safety()
            raise StoreError(f"{error} It is in force, but a restart forgets it until the store is back.") from None

    async def start(self, candidate: Release, schedule: Schedule) -> None:
        """Starting the live candidate again changes nothing. Another candidate ends it, and gets new evidence."""

        def supersede(_now: float) -> list[Decision]:
            live = self.state.live
            replaced = live and (live.candidate != candidate or live.rollout.phase != "running")
            return [states.ended(live.rollout, "A newer rollout took its place.")] if live and replaced else []

        async def begin(now: float) -> None:
            if not self.state.live:
                rollout = machine.begin(f"r-{random_text.token_hex(6)}", schedule, now)
                entry = Entry(now, "started", "command", rollout.reason, rollout.id, rollout.state, rollout.weight)
                await self._commit(states.started(self.state, rollout, candidate), [entry])

        await self._act(supersede, "command", begin)

    async def adopt(self, release: Release) -> None:
        async def replace_stable(now: float) -> None:
            if self.state.live:
                raise Refused(f"Rollout {self.state.live.rollout.id} is live. Promote it or roll it back first.")
            entry = Entry(now, "adopted", "command", f"Stable is now {release.fingerprint[:12]}, without a rollout.")
            await self._commit(replace(self.state, stable=release), [entry])

        await self._act(lambda now: [], "command", replace_stable)

    async def _act(
        self, decide: Callable[[float], list[Decision]], by: str, then: Callable[[float], Any] | None = None
    ) -> None:
        async with self._turn:
            try:
                if self.store_fault:
                    await self._reload()
                await self._flush()
                now = time.time()
                await self._decide(decide(now), by, now)
                if then:
                    await then(now)
            except StoreError as error:
                if not self.store_fault:
                    note(f"error: {error} All traffic goes to stable until it is back.")
                self.store_fault = str(error)
                self._route_to_safety()
                raise

    def _route_to_safety(self) -> None:
        """All traffic to stable, as it will be once the rollbacks that are owed are stored."""
        state = self.state
        for id, reason in self._owed:
            with suppress(Refused):
                state = reduce(states.applied, states.command(state, "rollback", id, reason, 0), state)
        self.router.follow(state, split=False)

    async def _reload(self) -> None:
        """Take the store's word, and rebuild the evidence from its observations. An empty store takes ours."""
        found = await self.stored(self.store.load)
        if found is None:
            await self.stored(self.store.save, self.state, [], None)
        self.state, self.evidence = found or self.state, None
        if live := self.state.live:
            evidence = Evidence(live.rollout.schedule.margins)
            await self.stored(lambda: evidence.add_all(self.store.observations(live.rollout.id)))
            self.evidence = evidence
            try:
                self.router.arm(live.candidate)
            except InputError as error:  # stable must come up whatever has become of the candidate
                self._owed.append(
                    (live.rollout.id, f"The candidate can no longer be served: {error.problems[0].message}.")
                )
        while self._owed:
            with suppress(Refused):
                now = time.time()
                await self._decide(states.command(self.state, "rollback", *self._owed[0], now), "command", now)
            self._owed.pop(0)
        await self._flush()
        if self.store_fault:
            note("The store is back.")
        self.store_fault = None
        self.router.follow(self.state)

    async def _flush(self) -> None:
        live = self.state.live
        observations, samples = self.inbox.peek(live.rollout.id if live else None)
        await self.stored(self.store.append, self.state, time.time(), observations, samples)
        self.inbox.taken()
        for start in range(0, len(observations) if self.evidence else 0, _FOLDED_AT_ONCE):
            assert self.evidence
            self.evidence.add_all(observations[start : start + _FOLDED_AT_ONCE])
            await asyncio.sleep(0)

    async def _decide(self, decisions: list[Decision], by: str, now: float) -> None:
        state, entries = self.state, []
        for decision in decisions:
            rollout, latest = decision.rollout, state.latest
            own = self.evidence if latest and latest.rollout.id == rollout.id else None
            readings = [asdict(reading) for reading in decision.readings or (machine.readings(own) if own else ())]
            entries.append(
                Entry(now, decision.event, by, rollout.reason, rollout.id, rollout.state, rollout.weight, readings)
            )
            state = states.applied(state, decision)
        if entries:
            await self._commit(state, entries)

    async def _commit(self, state: State, entries: list[Entry]) -> None:
        state = replace(state, version=self.state.version + 1)
        await self.stored(self.store.save, state, entries, self.state.version)
        self.state = state
        if state.live and any(entry.event == "started" for entry in entries):
            self.evidence = Evidence(state.live.rollout.schedule.margins)
        self.router.follow(state, split=not self.store_fault)
        for entry in entries:
            note(f"{time.strftime('%H:%M:%S')} {entry}")
            self.metrics.rollbacks[entry.by].inc(entry.event in ("rolled_back", "expired") and not entry.weight)
            self.notifier.send(entry)
