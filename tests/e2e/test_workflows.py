"""Properties of this repository's workflows, of those that `init` writes, and of the action."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import needs
from tests.support.actions import ACTION, evaluate
from tests.support.project import REPOSITORY

SERVER = ["--base-url", "http://127.0.0.1:1/v1", "--model", "m", "--api-key-env", "MY_KEY"]
KINDS = [[], ["--shards", 3], ["--runner", "hosted", "--shards", 2], SERVER, ["--action", f"shop/pitbird@{'c' * 40}"]]


def generated(project, options):
    assert project.cli("init", *options).code == 0
    project.git("init", "-q")
    return project.folder / ".github/workflows/pitbird.yml"


def lint(root, *more):
    needs.program("shellcheck")
    files = sorted((root / ".github/workflows").glob("*.yml"))
    assert files
    for command in (
        [needs.program("actionlint"), *files],
        [Path(sys.executable).with_name("zizmor"), "--offline", *files, *more],
    ):
        done = subprocess.run(command, cwd=root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_our_own_workflows_and_the_action_are_clean():
    lint(REPOSITORY, REPOSITORY / "gate/action.yml")


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_a_generated_workflow_is_clean_and_fit_to_be_required(project, options):
    workflow = yaml.safe_load(generated(project, options).read_text())
    lint(project.folder)
    triggers, jobs = workflow[True], workflow["jobs"]  # YAML 1.1 reads `on` as true
    assert set(triggers) == {"pull_request", "merge_group"}
    assert set(triggers["pull_request"]) == {"types"}, "a path filter would leave the required check waiting"
    assert (workflow["permissions"], workflow["concurrency"]["cancel-in-progress"]) == ({}, True)
    written = {
        (name, scope)
        for name, job in jobs.items()
        for scope, level in job.get("permissions", {}).items()
        if level == "write"
    }
    assert written == {("gate", "pull-requests")}
    required = jobs["required"]
    assert (required["if"], required["needs"]) == ("always()", "gate")
    for result in ("success", "failure", "cancelled", "skipped"):
        done = subprocess.run(
            [needs.program("bash"), "-ec", required["steps"][0]["run"]], env={"RESULT": result}, capture_output=True
        )
        assert (done.returncode == 0) == (result == "success")


@pytest.mark.parametrize("options", KINDS[:2], ids=str)
@pytest.mark.parametrize(
    ("name", "source", "action", "label", "runs"),
    [
        ("pull_request", "shop/bot", "opened", "", True),
        ("merge_group", "", "checks_requested", "", True),
        ("pull_request", "stranger/bot", "opened", "", False),
        ("pull_request", "stranger/bot", "synchronize", "", False),
        ("pull_request", "stranger/bot", "labeled", "docs", False),
        ("pull_request", "stranger/bot", "unlabeled", "pitbird-run", False),
        ("pull_request", "stranger/bot", "labeled", "pitbird-run", True),
    ],
)
def test_a_fork_reaches_a_self_hosted_runner_only_by_a_label(project, options, name, source, action, label, runs):
    event = {"action": action, "label": {"name": label}, "pull_request": {"head": {"repo": {"full_name": source}}}}
    context = {"github": {"event_name": name, "repository": "shop/bot", "event": event}, "needs": {}}
    jobs = yaml.safe_load(generated(project, options).read_text())["jobs"]
    on_our_runners = {name: job for name, job in jobs.items() if job["runs-on"] == ["self-hosted", "gpu"]}
    assert "gate" in on_our_runners
    for name, job in on_our_runners.items():
        assert bool(evaluate(job["if"], context)) is runs
        context["needs"][name] = {"result": "success" if runs else "skipped"}


def test_only_the_steps_that_talk_to_github_hold_the_token():
    assert [step["name"] for step in ACTION["runs"]["steps"] if "token" in str(step).lower()] == [
        "Fetch the base commit",
        "Comment",
    ]


@pytest.mark.parametrize(
    "step", [step for step in ACTION["runs"]["steps"] if "run" in step], ids=lambda step: step["name"]
)
def test_the_actions_scripts_take_text_through_env_and_pass_shellcheck(step):
    assert "${{" not in step["run"]
    command = [needs.program("shellcheck"), "--shell=bash", "-"]
    done = subprocess.run(command, input=step["run"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
