"""What each format looked like on disk opens whole, and a newer format is refused."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml

import pitbird
from tests.formats.stand_in import answer
from tests.support.canary import Canary
from tests.support.server import wait_until

FORMATS = sorted(folder for folder in Path(__file__).parent.iterdir() if folder.name.isdigit())


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def stored(request, project, server):
    """A canary that is not yet serving, in a project that holds the files."""
    canary = Canary(project, server)
    shutil.copytree(request.param, project.folder, dirs_exist_ok=True)
    server.answer, os.environ["MODEL_URL"] = answer, server.url
    yield canary
    canary.kill()


def holds(now, then):
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items() if key != "format")
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_a_run_record_loses_no_field_and_renders(project, stored):
    then = json.loads(Path("run.json").read_text())
    assert holds(pitbird.read_run("run.json").data, then)
    assert not holds(then | {"cases": then["cases"][1:]}, then)
    assert project.cli("gate", "report", "run.json", "--out", "out").code == 0
    assert all(
        "refund" in (project.folder / "out" / name).read_text() for name in ("report.md", "report.html", "junit.xml")
    )


def test_the_configs_cases_probes_and_calibration_give_the_same_run(project, stored):
    then, run = (
        json.loads(Path("run.json").read_text()),
        project.run("--candidate", "configs/worse.yaml", "--baseline", "configs/app.yaml"),
    )
    for record in (then, run.record):
        record["rules"] = [(finding["rule"], finding["status"]) for finding in record["findings"]]
        record["results"] = [(case["id"], case["change"], case["delta"], case["request"]) for case in record["cases"]]
        record["prints"] = [record[arm]["fingerprint"] for arm in ("candidate", "baseline", "judge")]
        assert all(record[key] == then[key] for key in ("verdict", "rules", "results", "prints"))
    assert "calibration" not in run.report()


def test_the_reference_still_tells_drift_and_the_history_goes_on(project, server, stored):
    arguments = ("drift", "check", "--history", "history.jsonl", "--out", "out")
    run = project.cli(*arguments)
    assert (run.code, run.verdict, len(run.record["drift"]["history"])) == (0, "pass", 2)
    server.answer = lambda request: answer(request) if request.body["model"] == "judge" else "Go away."
    assert project.cli(*arguments).code == 1


def test_an_audit_exports(project, stored):
    records = json.loads(project.cli("bias", "export", "audit.json").out)
    assert [
        record["evaluaciones"]["variantes_contrafactuales"]["deaf"]["metricas_delta"]["delta_longitud"]
        for record in records
    ] == [-9] * 8


def test_the_canary_goes_on_with_its_stable_rollout_evidence_trail_and_samples(stored):
    stored.serve(**yaml.safe_load(Path("configs/canary.yaml").read_text()))
    wait_until(lambda: stored.status["metrics"] and sum(stored.status["metrics"][0]["counts"]) == 12)
    assert (stored.status["state"], stored.status["weight"]) == ("paused", 50)
    trail = json.loads(stored.cli("audit", "--json").out)["entries"]
    assert [entry["event"] for entry in trail] == ["started", "promoted", "started", "paused"]
    assert len(stored.cli("export").out.splitlines()) == 12
    assert stored.cli("rollback").code == 0
    assert stored.chat().status == 200 and stored.upstream.requests[-1].body["model"] == "better"


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("run.json", "gate report run.json"),
        ("audit.json", "bias export audit.json"),
        ("configs/gate.reference.json", "drift check"),
        ("configs/judge.calibration.json", "gate run"),
        ("configs/judge.calibration.json", "judge calibrate labels.csv"),
        ("canary.db", "canary serve"),
    ],
)
def test_a_newer_format_is_refused_and_left_alone(project, stored, file, command):
    path = Path(file)
    if file.endswith(".db"):
        stored.configure(store="../canary.db")
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 99")
    else:
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99, "more": 1}))
    before, run = path.read_bytes(), project.cli(*command.split())
    assert run.code in (2, 3) and "format 99" in run.err and "Upgrade it" in run.err
    assert path.read_bytes() == before
