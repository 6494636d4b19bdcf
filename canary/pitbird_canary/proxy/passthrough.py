"""An arm whose upstream speaks OpenAI's format, so that its bytes go to the client as they are."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import aiohttp
from yarl import URL

from pitbird.domain.chat import split_reasoning
from pitbird.errors import CallError
from pitbird.providers.client import Client
from pitbird.providers.openai import OpenAI
from pitbird.providers.remote import read_body
from pitbird.providers.replies import from_completion
from pitbird_canary.proxy import wire
from pitbird_canary.proxy.answer import CLIENT_FAULTS, Answer, applied, failure
from pitbird_canary.proxy.emit import as_asked
from pitbird_canary.proxy.tap import Tap

# The length and the encoding are not among these: the body is passed on decoded.
_PASSED_ON = ("content-type", "content-disposition", "retry-after", "x-request-id", "x-ratelimit-", "openai-processing")
BROKEN = (aiohttp.ClientError, TimeoutError, ValueError, CallError)


def open_pool() -> aiohttp.ClientSession:
    """With no cap on connections or on a stream's length, and no cookies carried from one user to the next."""

    async def reused(_session: Any, context: Any, _details: Any) -> None:
        context.trace_request_ctx.reused = True

    trace = aiohttp.TraceConfig()
    trace.on_connection_reuseconn.append(reused)
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),  # under the 5 s at which many servers close
        cookie_jar=aiohttp.DummyCookieJar(),
        trace_configs=[trace],
    )


def headers_of(response: aiohttp.ClientResponse) -> dict[str, str]:
    return {name: value for name, value in response.headers.items() if name.lower().startswith(_PASSED_ON)}


def unreachable(error: Exception) -> Answer:
    if isinstance(error, TimeoutError):
        return failure(504, "the upstream did not answer in time")
    return failure(502, f"the upstream failed ({type(error).__name__})")


class PassThrough:
    def __init__(self, client: Client, pool: aiohttp.ClientSession) -> None:
        assert isinstance(client.provider, OpenAI)
        self.client, self._pool, self._config = client, pool, client.app.config
        self._needs, self._endpoint = self._config.variables(), client.provider.endpoint
        self._url = URL(self._endpoint.url)
        self._headers = self._endpoint.headers | {"Accept-Encoding": "identity"}
        self._timeout = aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=self._config.timeout)

    async def answer(self, body: dict[str, Any], collect: bool) -> Answer:
        request, fields = applied(self._config, self._needs, body)
        options = fields.get("stream_options") or {}
        tap = Tap(not options.get("include_usage"), collect) if fields.get("stream") else None
        if tap:
            fields["stream_options"] = options | {"include_usage": True}
        data = wire.dumps({"model": self._config.model, "messages": request.messages, **fields})
        response = None
        try:
            async with asyncio.timeout(self._config.timeout):
                response = await self._send("POST", self._url, data, self._headers, repeatable=True)
                if tap and response.status == 200 and response.content_type != "application/json":
                    return await _first_event(response, tap)
                whole = await read_whole(response)
                # An upstream that ignores `stream` would leave a streaming client with nothing.
                return as_asked(whole.reply, self._config.model or "", body) if tap and whole.reply else whole
        except BaseException as error:
            if response:
                response.close()
            if not isinstance(error, BROKEN):
                raise
            return unreachable(error)

    async def forward(
        self, method: str, path: str, query: Mapping[str, str], data: bytes, kind: str
    ) -> aiohttp.ClientResponse:
        """Any other request, to the same upstream, unchanged."""
        url = (self._url.parent.parent / path).with_query(self._url.query).update_query(query)
        return await self._send(method, url, data, self._headers | {"Content-Type": kind}, repeatable=method == "GET")

    async def _send(
        self, method: str, url: URL, data: bytes, headers: dict[str, str], repeatable: bool
    ) -> aiohttp.ClientResponse:
        """A pooled connection may have been closed just as it was used. Only then is the request sent again."""
        while True:
            attempt = SimpleNamespace(reused=False)
            try:
                return await self._pool.request(
                    method,
                    url,
                    data=data or None,
                    headers=headers,
                    allow_redirects=False,
                    proxy=self._endpoint.proxy,
                    timeout=self._timeout,
                    trace_request_ctx=attempt,
                )
            except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, aiohttp.ClientConnectionResetError):
                if not (repeatable and attempt.reused):
                    raise
                repeatable = False


async def read_whole(response: aiohttp.ClientResponse) -> Answer:
    body = await read_body(response)
    if response.status != 200:
        return Answer(response.status if response.status >= 400 else 502, wire.masked(body), headers_of(response))
    with suppress(ValueError, CallError):
        return Answer(200, body, headers_of(response), split_reasoning(from_completion(wire.loads(body))))
    return failure(502, "the upstream's reply is not a chat completion")


async def _first_event(response: aiohttp.ClientResponse, tap: Tap) -> Answer:
    chunks, opening = response.content.iter_any(), []
    async for chunk in chunks:
        opening.append(tap.feed(chunk))
        if tap.has_event:
            break
    if not (tap.finished or tap.has_output) and (tap.failed or tap.done or not tap.has_event):
        response.close()
        if isinstance(tap.error, dict):
            status = tap.error["code"] if tap.error.get("code") in CLIENT_FAULTS else 502
            return Answer(int(status), wire.masked(wire.dumps({"error": tap.error})))
        return failure(502, "the upstream's stream ended before its first token")
    return Answer(
        200, b"".join(opening), headers_of(response), tap=tap, rest=_rest(chunks, tap), release=response.release
    )


async def _rest(chunks: AsyncIterator[bytes], tap: Tap) -> AsyncIterator[bytes]:
    try:
        async for chunk in chunks:
            yield tap.feed(chunk)
    except BROKEN:
        tap.failed = tap.failed or not tap.done
    yield tap.end()
