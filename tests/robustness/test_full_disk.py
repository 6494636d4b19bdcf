"""Each test runs again in a namespace of its own, where its project is on a small tmpfs that it can fill."""

import errno
import os
import shutil
import subprocess
import sys
from functools import wraps
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.project import REPOSITORY, cases
from tests.support.server import wait_until
from tests.support.written import assert_whole_and_right

pytestmark = pytest.mark.verify
PAGE, INSIDE = 4096, "PITBIRD_TEST_ON_TMPFS"
BALLAST = Path("ballast")


def on_a_small_disk(test):
    @wraps(test)
    def run(**fixtures):
        if os.environ.get(INSIDE):
            return test(**fixtures)
        (disk := fixtures["project"].folder / "disk").mkdir()
        mounted = [needs.program("unshare"), "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m tmpfs "$0" && "$@"', disk]
        if subprocess.run([*mounted, "true"]).returncode:
            needs.lacking("user namespaces that may mount a tmpfs")
        again = [sys.executable, "-m", "pytest", "-qm", "verify", "--tb=short", f"--basetemp={disk}/tests"]
        command = [*mounted, *again, f"{__file__}::{test.__name__}"]
        done = subprocess.run(command, cwd=REPOSITORY, env=os.environ | {INSIDE: "1"}, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return None

    return run


def fill(free=0):
    with BALLAST.open("ab", buffering=0) as ballast:
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            for _ in range(2000):
                ballast.write(bytes(PAGE))
        ballast.truncate(ballast.tell() - free)


@on_a_small_disk
def test_the_gate_gives_the_right_verdict_or_none(project, server):
    server.answer = lambda request: "no" if request.body["model"] == "block" else "ok"
    project.gate(cases(20))
    out, codes = project.folder / ".pitbird/report", set()
    for number, pages in enumerate([0, 0, 1, 2, 3, 5, 8, 12, 16, 24, 32, 48, 64, 96, 300, 300, 0, 0, 8, 16]):
        verdict = ("pass", "block")[number % 2]
        project.app(server, model=verdict, system_prompt=f"Round {number}.")
        if number < 15:
            shutil.rmtree(".pitbird", ignore_errors=True)
        fill(pages * PAGE)
        process = project.spawn("gate", "run")
        said = process.communicate()[0]
        codes.add(process.returncode)
        assert process.returncode in (verdict == "block", 3), said
        assert "Traceback" not in said
        assert "No space left" in said or process.returncode != 3
        assert assert_whole_and_right(out, verdict) == 4 or process.returncode == 3
        assert not list(project.folder.rglob("*.tmp"))
        assert all(file.read_text() == "*\n" for file in Path().glob(".pitbird/.gitignore"))
        BALLAST.unlink()
    assert codes == {0, 1, 3}


@on_a_small_disk
def test_the_canary_serves_stable_and_acknowledges_only_what_it_keeps(project, canary):
    rollout = canary.serve(store_text=True).start()
    fill()
    assert {got.status for got in canary.load(40)} == {200}
    wait_until(lambda: canary.status["store_fault"])
    assert {got.status for got in canary.load(40)} == {200}
    assert [canary.cli(name).code for name in ("pause", "promote", "rollback")] == [3, 3, 3]
    assert {(got.status, got.arm) for got in canary.load(40)} == {(200, "stable")}
    BALLAST.unlink()
    wait_until(lambda: canary.status["state"] == "rolled_back")
    canary.kill()
    assert (canary.launch().status["rollout"], canary.status["state"]) == (rollout, "rolled_back")


@on_a_small_disk
def test_a_log_that_cannot_be_written_does_not_stop_the_canary(project, canary):
    canary.serve().start()
    with Path("canary.log").open("a") as log:
        log.write("\n" * (-log.tell() % PAGE))
    fill()
    canary.load(40)
    wait_until(lambda: canary.status["store_fault"])
    assert {got.status for got in canary.load(40)} == {200}
    BALLAST.unlink()
    wait_until(lambda: canary.cli("rollback").code == 0)


@on_a_small_disk
def test_a_canary_that_starts_on_a_full_disk_says_so(project, canary):
    canary.configure()
    del os.environ["PITBIRD_ADMIN_TOKEN"]
    for pages in (0, 1, 2):
        fill(pages * PAGE)
        process = project.spawn("canary", "serve")
        said = process.communicate()[0]
        assert (process.returncode, "Traceback" in said) == (3, False), said
        assert all(file.read_text() for file in Path(".pitbird").glob("[.a]*"))
        BALLAST.unlink()
    assert canary.launch().chat().status == 200
