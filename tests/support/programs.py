"""Real PostgreSQL, Prometheus and Alertmanager servers, each on a free loopback port."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import psycopg

from tests.support import needs
from tests.support.server import free_port, wait_until


@contextmanager
def running(*command, **options):
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def fetch(url, **query):
    with suppress(OSError), urllib.request.urlopen(f"{url}?{urlencode(query)}", timeout=10) as response:
        return json.load(response)


@contextmanager
def prometheus(project, targets, **config):
    """Yields a function from a query to its series."""
    scrape = {"job_name": "pitbird", "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in targets]}]}
    every = {"scrape_interval": "200ms", "evaluation_interval": "200ms"}
    project.write("prometheus.yml", {"global": every, "scrape_configs": [scrape], **config})
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--rules.alert.resend-delay=1s"]
    with running(needs.program("prometheus"), *flags, f"--web.listen-address={address}"):
        yield lambda query: (fetch(f"http://{address}/api/v1/query", query=query) or {"data": {"result": []}})["data"][
            "result"
        ]


class Postgres:
    """It refuses to run as root, so root runs it as nobody."""

    def __init__(self):
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), reverse=True)
        self.programs = Path(needs.program("initdb", *debian)).resolve().parent
        self.folder, self.port, self.databases = Path(tempfile.mkdtemp(prefix="pitbird-pg-")), free_port(), 0
        self.who = {"cwd": self.folder} | ({"user": 65534, "group": 65534} if os.geteuid() == 0 else {})
        os.chown(self.folder, self.who.get("user", -1), self.who.get("group", -1))
        initdb = [self.programs / "initdb", "-D", "data", "-U", "pitbird", "-A", "trust", "--no-sync"]
        subprocess.run(initdb, check=True, capture_output=True, **self.who)
        self.start()

    def url(self, database="postgres"):
        return f"postgresql://pitbird@127.0.0.1:{self.port}/{database}"

    def start(self):
        command = [self.programs / "postgres", "-D", "data", "-p", str(self.port), "-h", "127.0.0.1", "-k", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **self.who)

        def ready():
            with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
                return True

        wait_until(ready)

    def stop(self):
        """As in a crash: it must recover from its log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def new_database(self):
        self.databases += 1
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE test{self.databases}")
        return self.url(f"test{self.databases}")

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)
