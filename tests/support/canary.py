"""A real `pitbird canary serve` process, and a client for it."""

import http.client
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from tests.support.server import Response, free_port, wait_until

HELLO = {"model": "asked-for", "messages": [{"role": "user", "content": "Hello"}]}
ADMIN_TOKEN, HOOK_TOKEN = "admin-token-for-tests", "hook-token-for-tests"
HELD = [{"weight": 50, "min_duration": "1h"}]
QUICK = [
    {"weight": 25, "min_duration": "1ms", "min_requests": 5},
    {"weight": 50, "min_duration": "1ms", "min_requests": 5},
]


@dataclass
class Got:
    status: int
    headers: Any
    body: bytes

    @property
    def arm(self):
        return self.headers["X-Pitbird-Arm"]

    @property
    def json(self):
        return json.loads(self.body)


def event(delta=None, finish=None, **more):
    choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
    return b"data: %s\n\n" % json.dumps({"object": "chat.completion.chunk", "choices": choices, **more}).encode()


USAGE = event(usage={"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10})
OPENING, CLOSING, DONE = event({"role": "assistant", "content": "Hi"}), event({}, "stop"), b"data: [DONE]\n\n"


def stream(*chunks):
    """From chunks, or from one generator of them."""
    return Response(
        iter(chunks) if isinstance(chunks[0], bytes) else chunks[0], headers={"Content-Type": "text/event-stream"}
    )


class Canary:
    def __init__(self, project, upstream, name="canary"):
        self.name = name
        self.project, self.upstream, self.process = project, upstream, None
        self.port, self.admin_port = free_port(), free_port()
        self.url, self.admin_url = f"http://127.0.0.1:{self.port}/v1", f"http://127.0.0.1:{self.admin_port}"
        os.environ.update(
            PITBIRD_ADMIN_URL=self.admin_url, PITBIRD_ADMIN_TOKEN=ADMIN_TOKEN, PITBIRD_HOOK_TOKEN=HOOK_TOKEN
        )
        project.app(upstream, model="old")
        project.app(upstream, "new", model="new")

    def configure(self, **config):
        ports = {"listen": f"127.0.0.1:{self.port}", "admin_listen": f"127.0.0.1:{self.admin_port}"}
        base = {
            "stable": "app.yaml",
            "interval": "50ms",
            "steps": HELD,
            "metrics": {"errors": {"margin": 0.2}},
            **ports,
        }
        self.project.write(f"configs/{self.name}.yaml", base | config)

    def serve(self, **config):
        self.configure(**config)
        return self.launch()

    def launch(self):
        with (self.project.folder / f"{self.name}.log").open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "pitbird", "canary", "serve", "-c", f"configs/{self.name}.yaml"],
                stdout=log,
                stderr=log,
            )

        def ready():
            assert self.process.poll() is None, self.log
            with suppress(OSError):
                return self.send("/readyz", port=self.admin_port).status == 200

        wait_until(ready)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    @property
    def log(self):
        return (self.project.folder / f"{self.name}.log").read_text() if self.process else ""

    def cli(self, *arguments):
        return self.project.cli("canary", *arguments)

    def start(self, candidate="configs/new.yaml"):
        run = self.cli("start", candidate)
        assert run.code == 0, run.err
        return run.out.strip()

    @property
    def status(self):
        return json.loads(self.cli("status", "--json").out)

    def open(self, path, body=None, headers=None, port=None):
        connection = http.client.HTTPConnection("127.0.0.1", port or self.port, timeout=60)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection.request("GET" if data is None else "POST", path, data, headers or {})
        return connection

    def send(self, *arguments, **options):
        with closing(self.open(*arguments, **options)) as connection:
            response = connection.getresponse()
            return Got(response.status, response.headers, response.read())

    def admin(self, path, body=None, token=ADMIN_TOKEN):
        return self.send(path, body, {"Authorization": f"Bearer {token}"}, self.admin_port)

    def chat(self, headers=None, **fields):
        return self.send("/v1/chat/completions", HELLO | fields, headers)

    def load(self, count, first=0):
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(lambda n: self.chat(user=f"u{n}"), range(first, first + count)))

    def user_on(self, arm):
        return next(f"p{n}" for n in range(200) if self.chat(user=f"p{n}").arm == arm)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.send("/metrics", port=self.admin_port).body.decode())
        samples = [
            s
            for family in families
            for s in family.samples
            if s.name == f"pitbird_{name}" and s.labels.items() >= labels.items()
        ]
        assert samples
        return sum(sample.value for sample in samples)
