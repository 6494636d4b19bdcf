"""How often `drift check` raises an alarm, by its own decision code, on the gate's flaky set."""

import random
import sys

from pitbird_gate.decide import policy
from pitbird_gate.decide.evidence import BASELINE, CaseFacts, Draw, Ledger, Scope, Setup, exact
from pitbird_gate.decide.findings import blocks


def alarmed(broken, seed):
    chance = random.Random(seed)
    rates = [1.0] * 80 + [0.0] * 4 + [chance.uniform(0.5, 0.95) for _ in range(16)]
    critical, ledger = chance.sample(range(broken, 100), 10), Ledger(100)
    for case in list(range(100)) * 5:
        ledger.add(Draw(case, BASELINE, "screen"), chance.random() < rates[case])
    facts = tuple(CaseFacts(str(case), case in critical) for case in range(100))
    setup = Setup(facts, (Scope(None, tuple(range(100)), exact(0.92), exact(0.03)),), "stored", varies=True)
    steps = policy.decide(setup.for_drift({str(c) for c in range(100) if ledger.fair(c, BASELINE).passes == 5}), ledger)
    rates[:broken] = [0.0] * broken
    try:
        draws = next(steps)
        while True:
            draws = steps.send([chance.random() < rates[draw.case] for draw in draws])
    except StopIteration as finished:
        return blocks(finished.value)


def share_alarmed(broken, runs):
    return sum(alarmed(broken, seed) for seed in range(runs)) / runs


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 5000
    print(f"Unswapped: {share_alarmed(0, runs):.2%} of {runs:,}. Five cases broken: {share_alarmed(5, runs // 5):.1%}.")
