"""Chen, Zaharia and Zou's answers to 1,000 questions on primes, from the same models in March and June 2023."""

import csv

import pytest

from tests.support import needs

COMPOSITE = "tag:no"


def replay(project, march, june, **thresholds):
    with needs.reference_data("llmdrift/PRIME_FULL_EVAL.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    march, june = ([row for row in rows if row["model"].endswith(model)] for model in (march, june))
    golden = [
        {
            "id": row["id"],
            "input": row["query"],
            "tags": [row["ref_answer"].lower()],
            "checks": [{"contains": f"[{row['ref_answer']}]"}],
        }
        for row in march
    ]
    project.gate(golden, "cases.json", thresholds={"min_pass_rate": 0, **thresholds})
    project.recorded({row["id"]: row["answer"] for row in june})
    return project.run("--baseline", project.recorded({row["id"]: row["answer"] for row in march}, "march"))


@pytest.mark.parametrize(
    ("march", "june", "rates", "changes", "composite", "code"),
    [
        ("gpt-4-0314", "gpt-4-0613", [0.84, 0.502], [477, 139], [0.704, 0.98], 1),
        ("gpt-3.5-turbo-0301", "gpt-3.5-turbo-0613", [0.52, 0.681], [244, 405], [0.988, 0.518], 0),
    ],
)
def test_the_published_answers_give_the_known_figures(project, march, june, rates, changes, composite, code):
    run = replay(project, march, june)
    summary = run.record["summary"]
    [composites] = [each for each in summary["slices"] if each["name"] == COMPOSITE]
    assert [summary[arm]["pass_rate"] for arm in ("baseline", "candidate")] == rates
    assert [composites[arm]["pass_rate"] for arm in ("baseline", "candidate")] == composite
    assert [len(run.changed(change)) for change in ("regressed", "improved")] == changes
    assert run.code == code


def test_a_slice_threshold_catches_what_the_mean_hides(project):
    run = replay(project, "gpt-3.5-turbo-0301", "gpt-3.5-turbo-0613", slices={COMPOSITE: {"max_drop": 0.03}})
    assert (run.code, [finding["slice"] for finding in run.record["findings"]]) == (1, [COMPOSITE])
