"""`judge calibrate`, from the label file to the stored result."""

from dataclasses import dataclass
from datetime import UTC, datetime

from pitbird.console import note
from pitbird.errors import bad_input
from pitbird.judging import calibration
from pitbird.judging.ask import judge_client
from pitbird.judging.calibration import Calibration, CalibrationPolicy
from pitbird.judging.prompts import rubric_fingerprint
from pitbird.loading.app import load_app
from pitbird.loading.source import Source
from pitbird.providers.session import Progress
from pitbird_gate.config import Gate
from pitbird_gate.judge.agreement import Agreement, Item, compare
from pitbird_gate.judge.calibrate import ask_judge, questions_of
from pitbird_gate.judge.labels import read_labels
from pitbird_gate.pipeline import open_session


@dataclass(frozen=True)
class Labels:
    source: Source
    human: str


def from_stored(labels: Labels, columns: list[str], policy: CalibrationPolicy) -> Agreement:
    """`columns` hold the judge's labels: one, or one for each order. No model runs, and nothing is stored."""
    rows = read_labels(labels.source, labels.human, columns)
    items = [Item(row, row.label(labels.human), tuple(map(row.label, columns)), row.text("reason")) for row in rows]
    return compare(items, list({item.human for item in items}), policy.min_kappa)


async def from_judge(
    labels: Labels, gate: Gate, criterion: str | None, use_cache: bool, progress: Progress
) -> Agreement:
    if gate.config.judge is None:
        raise bad_input(gate.place(), "it names no 'judge'", "Add one, or compare stored labels with --judge COLUMN.")
    rows = read_labels(labels.source, labels.human, [])
    questions, used = questions_of(rows, labels.human, criterion)
    app, config = load_app(gate.file("judge")), gate.config
    calibration.load(app.source)  # a damaged file is refused before the calls are paid for
    judge = judge_client(app)
    judge.connect()
    async with open_session([judge], config.budget, config.concurrency, use_cache, progress) as session:
        items = await ask_judge(session, judge, rows, questions, labels.human, used)
    result = compare(items, used, config.calibration.min_kappa)
    figures = {name: getattr(result, name) for name in ("n", "invalid", "accuracy", "kappa")}
    rubrics = sorted({rubric_fingerprint(question.criterion, question.pairwise) for question in questions})
    calibration.store(
        app.source, Calibration(judge=app.fingerprint, rubrics=rubrics, created=datetime.now(UTC), **figures)
    )
    note(f"Stored in {calibration.file_of(app.source).name}. Commit it, so that the gate finds it.")
    return result
