"""How fast a command reaches every replica, and how soon another leads when the leader is killed."""

import os
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.support.canary import Canary
from tests.support.programs import Postgres
from tests.support.project import Project
from tests.support.server import Server, wait_until


def seconds_until(condition):
    started = time.monotonic()
    wait_until(condition)
    return time.monotonic() - started


def measure(fleet):
    spread, takeover = [], []
    for _ in range(10):
        fleet[0].start()
        spread.append(seconds_until(lambda: all(replica.metric("canary_weight") for replica in fleet)))
        fleet[1].admin("/api/rollback", {})
        spread.append(seconds_until(lambda: not any(replica.metric("canary_weight") for replica in fleet)))
    for _ in range(5):
        leader = next(replica for replica in fleet if replica.metric("leader"))
        others = [replica for replica in fleet if replica is not leader]
        leader.kill()
        takeover.append(seconds_until(lambda others=others: any(replica.metric("leader") for replica in others)))
        leader.launch()
    print(f"A command is in force on all three after at most {max(spread):.2f} s, of {len(spread)}.")
    print(f"Another replica leads after at most {max(takeover):.1f} s, of {len(takeover)} kills.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(Postgres()) as database, closing(Server()) as upstream:
        os.chdir(folder)
        replicas = [Canary(Project(Path(folder)), upstream, f"replica{n}") for n in range(3)]
        try:
            measure([replica.serve(store=database.url(), interval="5s") for replica in replicas])
        finally:
            for replica in replicas:
                replica.kill()
