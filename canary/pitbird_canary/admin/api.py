"""The control API, health checks and metrics."""

import asyncio
import time
from dataclasses import asdict
from typing import Any, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pitbird.errors import InputError, PitbirdError, bad_input
from pitbird.loading.app import load_app
from pitbird.secrets import redact
from pitbird_canary.access import bearer_in
from pitbird_canary.config import Canary
from pitbird_canary.controller import Controller
from pitbird_canary.release import Release, admit
from pitbird_canary.rollout import machine, sizing
from pitbird_canary.state import Refused

MAX_BODY_BYTES = 32 * 2**20
_PAGE = 500
_OPEN = ("/metrics", "/healthz", "/readyz")


class _Command(BaseModel):
    model_config = ConfigDict(extra="forbid")
    rollout: str | None = Field(None, min_length=1)
    reason: str = Field("", max_length=1000)


class _Shipment(BaseModel):
    model_config = ConfigDict(extra="forbid")
    release: Release


B = TypeVar("B", bound=BaseModel)


class Admin:
    def __init__(self, canary: Canary, controller: Controller, token: str) -> None:
        self.canary, self.controller, self._token = canary, controller, token
        self.draining = False

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard], client_max_size=MAX_BODY_BYTES)
        application.add_routes(
            [
                web.get("/metrics", self._metrics),
                web.get("/{probe:healthz|readyz}", self._probe),
                web.get("/api/status", self._status),
                web.get("/api/audit", self._audit),
                web.get("/api/stable", self._stable),
                web.get("/api/samples", self._samples),
                web.post("/api/start", self._start),
                web.post("/api/adopt", self._adopt),
                web.post("/api/{command:pause|resume|promote|rollback}", self._command),
            ]
        )
        return application

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path not in _OPEN and not bearer_in(request, [self._token]):
            return web.json_response({"error": "The admin token is missing or wrong."}, status=401)
        try:
            # A command is carried out whole, even if its caller hangs up.
            return await asyncio.shield(handler(request))
        except PitbirdError as error:
            status = 400 if isinstance(error, InputError) else 409 if isinstance(error, Refused) else 503
            return web.json_response({"error": redact(str(error))}, status=status)

    def status(self, id: str | None = None) -> dict[str, Any]:
        controller, now = self.controller, time.time()
        state = controller.state
        attempt = state.find(id) if id else state.latest
        status: dict[str, Any] = {"name": self.canary.config.name, "rollout": None, "state": "idle", "weight": 0}
        status |= {"reason": "No rollout has been started.", "waiting_for": [], "metrics": []}
        status |= {"stable": state.stable.fingerprint, "stable_file_differs": self._file_differs()}
        status |= {"store_fault": controller.store_fault, "requests_a_day": round(controller.inbox.requests_a_day(now))}
        if attempt is None:
            return status
        rollout, evidence = attempt.rollout, controller.evidence if attempt is state.latest else None
        status |= {"rollout": rollout.id, "state": rollout.state, "reason": rollout.reason}
        status |= {
            "weight": 0 if controller.store_fault else rollout.weight,
            "candidate": attempt.candidate.fingerprint,
        }
        status |= {"step": rollout.step + 1, "steps": len(rollout.schedule.steps)}
        if rollout.phase == "running":
            status["seconds_left"] = max(0, round(rollout.expires - (rollout.paused_at or now)))
        if evidence:
            status["waiting_for"] = machine.waiting_for(rollout, evidence, now)
            status["metrics"] = [asdict(reading) for reading in machine.readings(evidence)]
        return status

    def _file_differs(self) -> bool:
        try:
            return load_app(self.canary.file("stable")).fingerprint != self.controller.state.stable.fingerprint
        except InputError:
            return True

    async def _metrics(self, _request: web.Request) -> web.Response:
        controller = self.controller
        state = controller.state.latest.rollout.state if controller.state.latest else "idle"
        readings = machine.readings(controller.evidence) if controller.evidence else ()
        controller.metrics.show(state, controller.router.routing.weight, not controller.store_fault, readings)
        return web.Response(
            body=generate_latest(controller.metrics.registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        )

    async def _probe(self, request: web.Request) -> web.Response:
        """It stays ready when the store fails: stable still answers."""
        leaving = self.draining and request.match_info["probe"] == "readyz"
        return web.Response(status=503 if leaving else 200, text="draining\n" if leaving else "ok\n")

    async def _status(self, request: web.Request) -> web.Response:
        return web.json_response(self.status(request.query.get("rollout")))

    async def _audit(self, _request: web.Request) -> web.Response:
        return web.json_response({"entries": await self.controller.stored(self.controller.store.trail, _PAGE)})

    async def _stable(self, _request: web.Request) -> web.Response:
        return web.json_response(asdict(self.controller.state.stable))

    async def _samples(self, request: web.Request) -> web.Response:
        after = request.query.get("after", "0")
        if not (after.isdecimal() and len(after) < 18):
            raise bad_input(None, "'after' must be a sample's number")
        rows = await self.controller.stored(self.controller.store.samples, int(after), _PAGE)
        page = {"samples": [sample.decode() for _, sample in rows], "last": rows[-1][0] if rows else None}
        return web.json_response(page | {"stores_text": bool(self.canary.config.store_text)})

    async def _command(self, request: web.Request) -> web.Response:
        command = await _read(request, _Command)
        await self.controller.command(request.match_info["command"], command.rollout, command.reason)
        return web.json_response(self.status(command.rollout))

    async def _admitted(self, request: web.Request) -> Release:
        release = admit((await _read(request, _Shipment)).release, self.controller.router.allowed)
        self.controller.router.arm(release)
        return release

    async def _start(self, request: web.Request) -> web.Response:
        release, config = await self._admitted(request), self.canary.config
        schedule = config.schedule()
        arms = (release.settings, self.controller.state.stable.settings)
        if "cost" in schedule.margins and any(
            a["provider"] in ("openai", "gemini") and not a.get("price") for a in arms
        ):
            raise bad_input(
                None, "'cost' is guarded, which needs a 'price' in both the candidate and stable", "Add it."
            )
        await self.controller.start(release, schedule)
        status = self.status()
        traffic = sizing.Traffic(status["requests_a_day"], sample=config.metrics.sample)
        return web.json_response(status | {"warning": sizing.traffic_warning(schedule, traffic)})

    async def _adopt(self, request: web.Request) -> web.Response:
        await self.controller.adopt(await self._admitted(request))
        return web.json_response(self.status())


async def _read(request: web.Request, shape: type[B]) -> B:
    try:
        return shape.model_validate_json(await request.read() or b"{}")
    except ValidationError as error:
        fault = error.errors()[0]
        raise bad_input(
            None, f"the request is not valid at '{'.'.join(map(str, fault['loc']))}': {fault['msg']}"
        ) from None
