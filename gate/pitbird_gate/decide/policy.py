"""Chooses the method that suits a run, and runs it."""

from typing import Literal

from pitbird_gate.decide import direct, repeats
from pitbird_gate.decide.evidence import BASELINE, CANDIDATE, Draw, Ledger, Setup, Step
from pitbird_gate.decide.findings import Finding
from pitbird_gate.decide.missing import about_errors

Method = Literal["exact", "one_sample", "repeats"]


def method_of(setup: Setup) -> Method:
    if not setup.varies:
        return "exact"
    return "one_sample" if (setup.samples or 1) == 1 else "repeats"


def screen(setup: Setup, ledger: Ledger, cases: list[int]) -> Step[None]:
    """The samples that a case needs whatever the others do."""
    method = method_of(setup)
    samples = setup.samples or 1 if method == "repeats" else 1
    draws = []
    for case in cases:
        if setup.cases[case].paired and not ledger.of(case, BASELINE):
            draws += [Draw(case, BASELINE, "screen")] * (samples if setup.baseline == "live" else 1)
        draws += [Draw(case, CANDIDATE, "screen")] * samples
    if draws:
        # Also for a case whose stored baseline has an error, since the floor needs its candidate.
        for draw, passed in zip(draws, (yield draws), strict=True):
            ledger.add(draw, passed)
    if method == "exact":
        yield from direct.alone_again(setup, ledger, [case for case in cases if not setup.cases[case].known_failure])


def decide(setup: Setup, ledger: Ledger) -> Step[list[Finding]]:
    yield from screen(setup, ledger, list(range(len(setup.cases))))
    findings = repeats.decide(setup, ledger) if method_of(setup) == "repeats" else direct.decide(setup, ledger)
    return findings + about_errors(setup, ledger, any(finding.status == "block" for finding in findings))
