"""A JSON server on a real loopback socket, for standing in for services that are out of reach."""

import json
import socket
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from typing import Any


@dataclass
class Received:
    method: str
    path: str
    headers: Any
    body: Any
    at: float
    connection: Any

    @property
    def question(self):
        return self.body["messages"][-1]["content"]

    @property
    def system(self):
        return "\n".join(m["content"] for m in self.body["messages"] if m["role"] == "system")


@dataclass
class Response:
    body: Any
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(text, finish="stop", **message):
    """A chat completion as OpenAI's API reference describes it."""
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "model": "stand-in-1",
        "choices": [
            {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text, **message}}
        ],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }


def failure(status, message, headers=None, code=None):
    return Response(
        {"error": {"message": message, "type": "error", "param": None, "code": code}}, status, headers or {}
    )


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        request = Received(
            self.command, self.path, self.headers, json.loads(raw) if raw else None, time.monotonic(), self.connection
        )
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if answer is None:
            self.close_connection = True
            return
        answer = completion(answer) if isinstance(answer, str) else answer
        answer = answer if isinstance(answer, Response) else Response(answer)
        if isinstance(answer.body, Iterator):
            self.send_chunks(answer)
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(body)} | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def send_chunks(self, answer):
        """A chunk of None breaks the connection."""
        self.send_response(answer.status)
        for name, value in (answer.headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in chain(answer.body, [b""]):
            if chunk is None:
                self.close_connection = True
                break
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    do_GET = do_POST = do_PATCH = do_DELETE = handle_any

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`answer` takes a request, and gives text for a chat completion, JSON data, a Response, or None to hang up."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.answer = lambda request: "ok"
        self.closing = threading.Event()
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def hang(self):
        self.closing.wait(120)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
