"""An arm on any other provider. Text and tool calls are translated, and the rest is refused."""

import json
import random
import time
from dataclasses import replace
from typing import Any

from pitbird.domain.chat import Reply, tool_call_from
from pitbird.errors import CallError
from pitbird.providers.client import Client
from pitbird_canary.proxy import wire
from pitbird_canary.proxy.answer import Answer, applied, failure

_SAMPLING = {"temperature", "top_p", "max_tokens", "max_completion_tokens", "stop", "seed"}
_OPTIONAL = {"response_format", "tool_choice", "presence_penalty", "frequency_penalty"}
_ABOUT_THE_CALL = {"stream", "stream_options", "tools", "user", "metadata", "store", "parallel_tool_calls"}
_AS_IF_ABSENT = {"n": 1, "tool_choice": "auto", "response_format": {"type": "text"}}


class Translated:
    def __init__(self, client: Client) -> None:
        self.client, self._config = client, client.app.config
        self._needs = self._config.variables()
        self._takes = _SAMPLING | self._config.params.keys() | (set() if client.batches else _OPTIONAL)

    async def answer(self, body: dict[str, Any], collect: bool) -> Answer:
        request, fields = applied(self._config, self._needs, body)
        params = {key: value for key, value in fields.items() if key not in _ABOUT_THE_CALL and value is not None}
        self._refuse_the_untranslatable(request.messages, params)
        if "max_completion_tokens" in params:
            params["max_tokens"] = params.pop("max_completion_tokens")
        taken = {key: value for key, value in params.items() if key in self._takes}
        request = replace(request, params=taken, tools=fields.get("tools") or [], seed=random.getrandbits(31))
        try:
            reply = await self.client.attempt(request)
        except CallError as error:  # its text may hold an application's own details
            return failure(429 if error.kind == "rate_limit" else 502, f"the application failed ({error.kind})")
        completion = _completion(reply, self._config.model or self._config.provider)
        if not fields.get("stream"):
            return Answer(200, wire.dumps(completion), reply=reply)
        events = _events(completion, bool((fields.get("stream_options") or {}).get("include_usage")))
        return Answer(200, events, {"Content-Type": "text/event-stream"}, reply)

    def _refuse_the_untranslatable(self, messages: list[dict[str, Any]], params: dict[str, Any]) -> None:
        cannot = f"provider '{self._config.provider}' cannot take"
        for key, value in params.items():
            if key not in self._takes and value and value != _AS_IF_ABSENT.get(key):
                raise wire.BadRequest(f"{cannot} '{key[:40]}'")
        for message in messages:
            parts = message["content"] if isinstance(message.get("content"), list) else ()
            if any(not isinstance(part, dict) or part.get("type") != "text" for part in parts):
                raise wire.BadRequest(f"{cannot} content other than text")
            try:
                list(map(tool_call_from, message.get("tool_calls") or ()))
            except (ValueError, TypeError):
                raise wire.BadRequest("a message's 'tool_calls' are not in OpenAI's format") from None


def _completion(reply: Reply, model: str) -> dict[str, Any]:
    id = f"{random.getrandbits(96):024x}"
    message: dict[str, Any] = {"role": "assistant", "content": reply.text or (None if reply.tool_calls else "")}
    for index, call in enumerate(reply.tool_calls):
        function = {
            "name": call.name,
            "arguments": call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments),
        }
        message.setdefault("tool_calls", []).append(
            {"id": call.id or f"call_{id}{index}", "type": "function", "function": function}
        )
    reasons = {"content_filter": reply.refused, "length": reply.truncated, "tool_calls": reply.tool_calls, "stop": True}
    choice = {"index": 0, "message": message, "finish_reason": next(name for name in reasons if reasons[name])}
    whole = {
        "id": f"chatcmpl-{id}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": reply.model or model,
    }
    if reply.input_tokens is None or reply.output_tokens is None:
        return whole | {"choices": [choice]}
    usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens}
    return whole | {"choices": [choice], "usage": usage | {"total_tokens": sum(usage.values())}}


def _events(completion: dict[str, Any], with_usage: bool) -> bytes:
    """The whole reply as a stream."""
    [choice], usage = completion.pop("choices"), completion.pop("usage", None)
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        call["index"] = index
    chunks: list[dict[str, Any]] = [
        {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        *[{"choices": [], "usage": usage}] * bool(with_usage and usage),
    ]
    events = [wire.dumps(completion | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    return b"".join(b"data: %s\n\n" % event for event in [*events, b"[DONE]"])
