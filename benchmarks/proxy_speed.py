"""The proxy beside its peers, with metrics and a running rollout: a 1 KB request, nginx as the upstream, and wrk.

Usage: python -m benchmarks.proxy_speed [PROXY]...
"""

import asyncio
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import aiohttp

from benchmarks.mock_model import COMPLETION
from benchmarks.rig import PEERS, PITBIRD, cpu_of, listens, mock_model, peak_megabytes, prepare, serving
from tests.support.server import free_port

ROUNDS, SECONDS, STREAMS = 3, 5, 1000
MESSAGES = [{"role": "user", "content": "My order arrived last week, and I would like to send it back. " * 15}]
KEY = f"sk-{secrets.token_hex(32)}"
_GATEWAY = """
import pathlib, time, tensorzero.tensorzero as inner
gateway = inner._start_http_gateway(
    config_file="tensorzero.toml", clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False)
pathlib.Path("tensorzero.url").write_text(gateway.base_url)
time.sleep(3600)
"""


@contextmanager
def nginx(folder):
    port = free_port()
    paths = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    site = f"listen 127.0.0.1:{port}; default_type application/json; return 200 '{COMPLETION}';"
    (folder / "nginx.conf").write_text(
        "user root; daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; keepalive_requests 10000000; {paths} server {{ {site} }} }}"
    )
    with serving(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"], folder, lambda: listens(port)):
        yield f"http://127.0.0.1:{port}/v1"


def canary_files(folder, upstream, more=""):
    """Returns the command that serves them, and the two ports."""
    port, admin = free_port(), free_port()
    for name in ("app", "new"):
        app = {
            "provider": "openai",
            "model": name,
            "base_url": upstream,
            "system_prompt": "You are a support assistant.",
        }
        (folder / f"{name}.yaml").write_text(json.dumps(app | {"price": {"input": 1, "output": 1}}))
    steps = "steps: [{weight: 50, min_duration: 10h}]"
    (folder / "canary.yaml").write_text(
        f"stable: app.yaml\nlisten: 127.0.0.1:{port}\nadmin_listen: 127.0.0.1:{admin}\n{steps}\n{more}"
    )
    return [PITBIRD, "canary", "serve", "-c", "canary.yaml"], port, admin


def control(folder, admin, *arguments):
    command = [PITBIRD, "canary", *arguments, "--json", "--url", f"http://127.0.0.1:{admin}"]
    return json.loads(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)


@contextmanager
def pitbird(folder, upstream):
    command, port, admin = canary_files(folder, upstream, "client_keys_env: CLIENT_KEY")
    with serving(command, folder, lambda: listens(admin)) as process:
        control(folder, admin, "start", "new.yaml")
        yield process, f"http://127.0.0.1:{port}/v1", "m"
        assert control(folder, admin, "status")["state"] == "running"


@contextmanager
def litellm(folder, upstream):
    port = free_port()
    models = [{"model": f"openai/{name}", "api_base": upstream, "weight": 1} for name in ("gpt-4o-mini", "gpt-4o")]
    (folder / "litellm.yaml").write_text(
        json.dumps({"model_list": [{"model_name": "m", "litellm_params": m} for m in models]})
    )
    command = [PEERS / "litellm/bin/litellm", "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", port]
    with serving(command, folder, lambda: listens(port)) as process:
        yield process, f"http://127.0.0.1:{port}/v1", "m"


@contextmanager
def tensorzero(folder, upstream):
    provider = f'type = "openai"\nmodel_name = "m"\napi_base = "{upstream}"\napi_key_location = "none"'
    variants = "".join(f'[functions.f.variants.{name}]\ntype = "chat_completion"\nmodel = "m"\n' for name in "ab")
    (folder / "tensorzero.toml").write_text(
        f'[models.m]\nrouting = ["p"]\n[models.m.providers.p]\n{provider}\n[functions.f]\ntype = "chat"\n{variants}'
    )
    address = folder / "tensorzero.url"
    command = [PEERS / "tensorzero/bin/python", "-c", _GATEWAY]
    with serving(command, folder, lambda: address.exists() and address.read_text()) as process:
        yield process, address.read_text().rstrip("/"), "tensorzero::function_name::f"


def wrk(folder, url, model, connections, seconds=SECONDS):
    """The requests made, and the median latency in milliseconds."""
    body = json.dumps({"model": model, "messages": MESSAGES})
    (folder / "post.lua").write_text(
        f'wrk.method = "POST"\nwrk.body = [==[{body}]==]\nwrk.headers["Content-Type"] = "application/json"'
    )
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "--latency", "-s", "post.lua"]
    options += ["-H", f"Authorization: Bearer {KEY}"]
    out = subprocess.run(
        ["wrk", *options, f"{url}/chat/completions"], cwd=folder, capture_output=True, text=True
    ).stdout
    assert "Non-2xx" not in out and "Socket errors" not in out, out
    latency, unit = re.search(r"50%\s+([\d.]+)(\w+)", out).groups()
    return int(re.search(r"(\d+) requests in", out)[1]), float(latency) * {"us": 0.001, "ms": 1, "s": 1000}[unit]


def one_round(folder, upstream, process, url, model):
    before = cpu_of(process)
    requests, _ = wrk(folder, url, model, 32)
    cpu = (cpu_of(process) - before) / requests * 1e6
    return cpu, wrk(folder, url, model, 1)[1] - wrk(folder, upstream, model, 1, 1)[1]


async def hold_streams(url):
    async def stream(client, opened):
        async with client.post(f"{url}/chat/completions", json={"messages": MESSAGES, "stream": True}) as response:
            await opened.wait()
            assert (await response.read()).endswith(b"[DONE]\n\n")

    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), headers={"Authorization": f"Bearer {KEY}"}
    ) as client:
        opened = asyncio.Barrier(STREAMS)
        await asyncio.gather(*(stream(client, opened) for _ in range(STREAMS)))


def main(proxies):
    os.environ.update(CLIENT_KEY=KEY, LITELLM_MASTER_KEY=KEY)
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        upstream = stack.enter_context(nginx(folder))
        running = [stack.enter_context(proxy(folder, upstream)) for proxy in proxies]
        for _, url, model in running:
            wrk(folder, url, model, 4, 2)
        rounds = [[one_round(folder, upstream, *each) for each in running] for _ in range(ROUNDS)]
    figures = [list(map(median, zip(*own, strict=True))) for own in zip(*rounds, strict=True)]
    print("| Proxy | CPU µs a request | Times Pitbird's | Added median ms | Times Pitbird's |\n|---|--:|--:|--:|--:|")
    for proxy, (cpu, added) in zip(proxies, figures, strict=True):
        print(
            f"| {proxy.__name__} | {cpu:,.0f} | {cpu / figures[0][0]:.2f} | {added:.2f} | {added / figures[0][1]:.2f} |"
        )
    with (
        tempfile.TemporaryDirectory() as name,
        mock_model(Path(name)) as origin,
        pitbird(Path(name), f"{origin}/200/v1") as own,
    ):
        asyncio.run(hold_streams(own[1]))
        print(f"{STREAMS:,} streams at once: {peak_megabytes(own[0]):.0f} MB.")


if __name__ == "__main__":
    names = sys.argv[1:] or ["pitbird", "tensorzero", "litellm"]
    prepare(*(name.replace("litellm", "litellm[proxy]") for name in names if name != "pitbird"))
    main([globals()[name] for name in names])
