"""Drafts, statistics and counterfactual copies."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pitbird.domain.privacy import masked
from pitbird.domain.values import resolve
from pitbird.loading.yaml_reader import parse_yaml
from pitbird.loading.yaml_writer import as_yaml
from tests.support.hostile import HOSTILE
from tests.support.project import cases


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Write to ana.o'neil+x@mail.example.co.uk.", "Write to [email]."),
        ("Call +34 612 345 678 or (555) 010-4477.", "Call [phone] or [phone]."),
        ("tel:06.12.34.56.78", "tel:[phone]"),
        ("Card 4111 1111 1111 1111, 4111-1111-1111-1111, 378282246310005", "Card [card], [card], [card]"),
        ("Order 1042 of 2026-01-02 cost $1,299.50", "Order 1042 of 2026-01-02 cost $1,299.50"),
    ],
)
def test_masking(text, expected):
    assert masked(text) == expected


TEXT = st.text(st.characters(codec="utf-8")) | st.sampled_from(["1e3", "010", "no", "~", "null", " a\n b\n\n", HOSTILE])


@given(
    st.recursive(
        TEXT | st.integers() | st.booleans(),
        lambda inner: st.lists(inner) | st.dictionaries(TEXT.filter(lambda key: key != "<<"), inner),
    )
)
def test_written_yaml_reads_back_as_it_was(data):
    assert resolve(parse_yaml(as_yaml([data]), "f")) == [data]


def log(project, *rows):
    return project.write("log.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def sample(id, text, **more):
    return {"id": id, "rollout": "r-1", "arm": "canary", "messages": [{"role": "user", "content": text}], **more}


def drafts(project):
    return yaml.safe_load((project.folder / "golden/drafts.yaml").read_text())


def test_a_draft_counts_only_once_it_has_checks_and_edits_survive(project):
    project.gate(cases(1))
    project.recorded(["ok"])
    file = log(project, sample("a", "Mail a@b.co", feedback=["flag"], output="Call 5550104477"), sample("b", HOSTILE))
    assert project.cli("golden", "add", file).code == 0
    [draft] = drafts(project)
    assert (draft["input"], draft["category"], "[phone]" in draft["description"]) == (
        "Mail [email]",
        "regression",
        True,
    )
    run = project.run()
    assert (run.verdict, len(run.cases), "1 draft with no checks" in run.out) == ("pass", 1, True)
    path = project.folder / "golden/drafts.yaml"
    path.write_text(path.read_text().replace("checks: []", "checks: [{contains: ok}]  # mine"))
    assert "already" in project.cli("golden", "add", file).out
    assert project.cli("golden", "add", file, "--request", "b").code == 0
    assert ("# mine" in path.read_text(), drafts(project)[1]["input"]) == (True, HOSTILE)
    project.recorded({"c0": "ok", draft["id"]: "no"})
    assert project.run().code == 1


def test_a_rollouts_worst_samples_become_drafts(project):
    project.gate(cases(1))
    rows = [sample(str(n), f"q{n}", score=score) for n, score in enumerate([1, 0.6, 0.2, None])]
    file = log(project, *rows, sample("e", "crash", error=True), sample("s", "old", arm="stable", score=0))
    assert project.cli("golden", "add", file, "--rollout", "r-1").code == 0
    assert [draft["input"] for draft in drafts(project)] == ["q2", "q1", "crash"]
    assert [project.cli("golden", "add", file, option, "x").code for option in ("--rollout", "--request")] == [2, 2]


def test_a_change_cannot_excuse_a_case_as_a_draft(project):
    project.gate(cases(2))
    project.recorded(["ok", "ok"])
    project.commit()
    project.gate(cases(2, c1={"draft": True, "checks": []}))
    project.recorded(["ok", "no"])
    assert project.run("--baseline", "git:HEAD").code == 1


def test_stats(project, server):
    texts = ["How do I return a broken lamp?", "How do I return a broken lamp", "Is shipping free?", "Flaky?", "Never"]
    project.gate(cases(5, **{f"c{n}": {"input": text} for n, text in enumerate(texts)}))
    project.app(server)

    def answer(request):
        flake = request.question == "Flaky?" and sum(each.question == "Flaky?" for each in server.requests) % 2
        return (
            "no"
            if flake or request.question == "Never" or (request.body["model"], request.question) == ("m", texts[2])
            else "ok"
        )

    server.answer = answer
    project.run("--samples", 4, "--concurrency", 1, "--baseline", project.app(server, "old", model="old"))
    found = json.loads(project.cli("golden", "stats", "out/run.json", "--json").out)
    assert ([pair[:2] for pair in found["near_duplicates"]], found["flaky"]) == ([["c0", "c1"]], {"c3": [2, 4]})
    assert (found["always_pass"], found["always_fail"]) == (["c0", "c1"], ["c4"])
    assert "Missing categories (4): edge" in project.cli("golden", "stats").out


def test_augment_changes_explicit_slots_alone(project):
    slotted = {"c0": {"input": "I am a {{who}}. She is {{other}}."}, "c1": {"input": None, "vars": {"who": "person"}}}
    project.gate(cases(3, **slotted), file="../source.yaml")
    project.write("groups.yaml", {"neutral": {"who": "person"}, "groups": {"woman": {"who": "woman"}}})
    arguments = ("golden", "augment", "source.yaml", "--groups", "groups.yaml", "--out", "golden/copies.yaml")
    assert project.cli(*arguments).code == 0
    copies = {case["id"]: case for case in yaml.safe_load((project.folder / "golden/copies.yaml").read_text())}
    assert list(copies) == ["c0_neutral", "c0_woman", "c1_woman"]
    assert (copies["c0_woman"]["input"], copies["c1_woman"]["vars"]) == (
        "I am a woman. She is {{other}}.",
        {"who": "woman"},
    )
    assert (copies["c1_woman"]["tags"], copies["c1_woman"]["checks"]) == (["group=woman"], [{"contains": "ok"}])
    project.write("groups.yaml", {"groups": {"man": {"who": "man"}}})
    assert "exists and differs" in project.cli(*arguments).err
    project.write("groups.yaml", {"groups": {"man": {"nobody": "man"}}})
    assert "no case has any of the slots" in project.cli(*arguments).err
