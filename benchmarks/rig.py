"""What the speed benchmarks share: peers from their registries, a network with only loopback, and measuring."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.server import free_port, wait_until

REPOSITORY = Path(__file__).parents[1]
PEERS = Path(os.environ.get("PITBIRD_PEERS") or REPOSITORY / ".pitbird/peers")
PITBIRD = Path(sys.executable).with_name("pitbird")
VERSIONS = {"promptfoo": "0.126.0", "evalproof": "0.2.1", "litellm[proxy]": "1.108.22", "tensorzero": "2026.6.0"}
_LOCAL = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
QUIET = {
    **{f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")},
    **{f"LITELLM_LOCAL_{what}": "True" for what in _LOCAL},
    "LITELLM_TELEMETRY_DISABLED": "true",
    "TENSORZERO_DISABLE_PSEUDONYMOUS_USAGE_ANALYTICS": "1",
    "OPENAI_API_KEY": "dummy",
    "PITBIRD_ADMIN_TOKEN": "token-for-benchmarks",
}


def prepare(*peers):
    """Installs the peers, then runs this benchmark again where nothing but loopback can be reached."""
    if os.environ.get("PITBIRD_ISOLATED"):
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return
    for package in peers:
        folder = PEERS / package.partition("[")[0]
        if folder.exists():
            continue
        if package == "promptfoo":
            subprocess.run(["npm", "install", "--prefix", folder, f"promptfoo@{VERSIONS[package]}"], check=True)
        else:
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run([folder / "bin/pip", "install", "-q", f"{package}=={VERSIONS[package]}"], check=True)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    os.execvpe("unshare", ["unshare", "-rn", *sys.orig_argv], environment | QUIET | {"PITBIRD_ISOLATED": "1"})


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def cost_of(command, folder, environment=None):
    """Of a whole process, which must exit 0."""
    started = time.perf_counter()
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=os.environ | (environment or {}))
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, (folder / "log").read_text()[-2000:]
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6)


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@contextmanager
def serving(command, folder, ready):
    with (folder / f"{Path(command[0]).name}.log").open("a") as log:
        process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
    try:
        wait_until(lambda: process.poll() is not None or ready(), 180)
        assert process.poll() is None, Path(log.name).read_text()[-2000:]
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait()


def cpu_of(process):
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


@contextmanager
def mock_model(folder):
    """Yields its origin. `/DELAY_MS/v1` answers after that delay, or streams a chunk at that interval."""
    port = free_port()
    with serving([sys.executable, REPOSITORY / "benchmarks/mock_model.py", port], folder, lambda: listens(port)):
        yield f"http://127.0.0.1:{port}"
