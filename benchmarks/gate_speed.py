"""The gate beside its peers: three rule checks and one call a case, 32 at once, with an empty cache and all reports.

Usage: python -m benchmarks.gate_speed [TOOL]...
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import yaml

from benchmarks.rig import PEERS, PITBIRD, Cost, cost_of, mock_model, prepare
from tests.support.browser import open_page

ROUNDS = 3


def questions(count):
    return [(f"case-{n}", f"Order {n} arrived last week. Can I still send it back?") for n in range(count)]


def pitbird(folder, url, count):
    checks = [{"contains": "refund"}, {"not_contains": "sorry"}, {"regex": r"\d+ days"}]
    cases = [{"id": id, "input": text, "checks": json.loads(json.dumps(checks))} for id, text in questions(count)]
    (folder / "cases.yaml").write_text(yaml.safe_dump(cases))
    (folder / "app.yaml").write_text(f"provider: openai\nmodel: m\nbase_url: {url}\n")
    (folder / "gate.yaml").write_text("app: app.yaml\ngolden_set: [cases.yaml]\n")
    command = [PITBIRD, "gate", "run", "-c", "gate.yaml", "--samples", "1", "--concurrency", "32", "--out", "out"]
    return command, lambda: sum(case["candidate"]["passes"] for case in read(folder / "out/run.json")["cases"])


def promptfoo(folder, url, count):
    kinds = (("contains", "refund"), ("not-contains", "sorry"), ("regex", r"\d+ days"))
    tests = [{"vars": {"q": q}, "assert": [{"type": t, "value": v} for t, v in kinds]} for _, q in questions(count)]
    provider = {"id": "openai:chat:m", "config": {"apiBaseUrl": url}}
    (folder / "promptfooconfig.yaml").write_text(
        yaml.safe_dump({"prompts": ["{{q}}"], "providers": [provider], "tests": tests})
    )
    options = ["-j", "32", "--no-share", "--no-table", "--no-progress-bar", "-o", "out.json"]
    command = [PEERS / "promptfoo/node_modules/.bin/promptfoo", "eval", *options]
    return command, lambda: read(folder / "out.json")["results"]["stats"]["successes"]


def evalproof(folder, url, count):
    rows = [{"id": id, "input": q} for id, q in questions(count)]
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    scorers = [
        {"name": "refund", "type": "contains", "params": {"all_of": ["refund"]}},
        {"name": "sorry", "type": "regex", "params": {"pattern": ".", "none_of": ["sorry"]}},
        {"name": "days", "type": "regex", "params": {"pattern": r"\d+ days"}},
    ]
    suite = {"name": "s", "dataset": "cases.jsonl", "system": {"target": "openai:m", "base_url": url}}
    (folder / "suite.yaml").write_text(yaml.safe_dump(suite | {"scorers": scorers, "concurrency": 32}))
    command = [PEERS / "evalproof/bin/evalproof", "run", "suite.yaml", "--out", "out.json", "--quiet"]
    return command, lambda: sum(
        all(s["passed"] for s in row["scores"].values()) for row in read(folder / "out.json")["results"]
    )


def read(path):
    return json.loads(path.read_text())


def once(tool, url, count):
    with tempfile.TemporaryDirectory() as name:
        command, passed = tool(Path(name), url, count)
        cost = cost_of(command, Path(name), {"HOME": name})
        assert passed() == count, f"{tool.__name__} passed {passed()} of {count}"
    return cost


def medians(tools, url, count, rounds=ROUNDS):
    """The tools take turns, so that a slow minute of the machine falls on all."""
    costs = [[once(tool, url, count) for tool in tools] for _ in range(rounds)]
    return [Cost(*map(median, zip(*own, strict=True))) for own in zip(*costs, strict=True)]


def page_seconds(url, count):
    """For Chromium to open the HTML report, and then to find the last case in it."""
    with tempfile.TemporaryDirectory() as name, open_page() as page:
        cost_of(pitbird(Path(name), url, count)[0], Path(name))
        started = time.perf_counter()
        page.goto(Path(name, "out/report.html").as_uri())
        page.get_by_text("case-0", exact=True).wait_for()
        opened = time.perf_counter()
        page.fill("#search", f"case-{count - 1}")
        page.get_by_text(f"case-{count - 1}", exact=True).wait_for()
        return opened - started, time.perf_counter() - opened


def main(tools):
    with tempfile.TemporaryDirectory() as name, mock_model(Path(name)) as origin:
        once(pitbird, f"{origin}/0/v1", 10)  # compiles its modules, as installing a peer did
        instant, slow = medians(tools, f"{origin}/0/v1", 1500), medians(tools, f"{origin}/200/v1", 1500)
        [large] = medians([pitbird], f"{origin}/0/v1", 15_000)
        opening, finding = page_seconds(f"{origin}/0/v1", 15_000)
    print("| 1,500 cases | CPU s | Times Pitbird's | Peak MB | Wall s at 200 ms a call |\n|---|--:|--:|--:|--:|")
    for tool, cost, waited in zip(tools, instant, slow, strict=True):
        times = cost.cpu / instant[0].cpu
        print(f"| {tool.__name__} | {cost.cpu:.2f} | {times:.1f} | {cost.megabytes:.0f} | {waited.wall:.2f} |")
    print(f"15,000 cases: {large.cpu:.1f} s of CPU, {large.cpu / instant[0].cpu:.1f} times, {large.megabytes:.0f} MB.")
    print(f"Their HTML report opens in {opening:.1f} s, and finds a case in {finding:.1f} s.")


if __name__ == "__main__":
    names = sys.argv[1:] or ["pitbird", "evalproof", "promptfoo"]
    prepare(*(name for name in names if name != "pitbird"))
    main([globals()[name] for name in names])
