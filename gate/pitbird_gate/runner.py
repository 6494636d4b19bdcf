"""Draws the samples that a policy asks for, and scores them."""

from collections import Counter
from dataclasses import replace
from typing import TypeVar

from pitbird.checks.base import Subject
from pitbird.checks.scoring import Scorer
from pitbird.domain.chat import Reply
from pitbird.domain.score import passes
from pitbird.domain.values import digest
from pitbird.errors import CallError, PitbirdError
from pitbird.providers.client import Client
from pitbird.providers.session import Call, Session
from pitbird_gate.decide.evidence import BASELINE, CANDIDATE, Arm, Draw, Ledger, Step
from pitbird_gate.plan import Plan
from pitbird_gate.record import Trial

T = TypeVar("T")
_TASKS = {"confirm": "Confirming", "recheck": "Checking again", "sweep": "Measuring", "solo": "Running flips alone"}


class Runner:
    def __init__(self, plan: Plan, session: Session) -> None:
        self.plan, self.session = plan, session
        self.scorer = Scorer(session, plan.judge.client if plan.judge else None, plan.ruling_gate.models())
        self.ledger = Ledger(len(plan.cases))
        self.trials: dict[Arm, list[list[Trial]]] = {arm: [[] for _ in plan.cases] for arm in (BASELINE, CANDIDATE)}
        self._drawn: Counter[tuple[int, Arm, str]] = Counter()
        self._pair, self._twins = "", False

    async def start(self) -> None:
        """Pin what each arm is, and put a stored baseline's replies through today's checks."""
        try:
            arms = [client.identity for client in self.plan.arms]
        except PitbirdError as error:
            self.session.stop(str(error))
        else:
            self._pair, self._twins = digest(arms)[:16], len(set(arms)) < len(arms)
        draws: list[Draw] = []
        replies: list[Reply | CallError] = []
        for index, golden in enumerate(self.plan.cases):
            stored = self.plan.stored.get(golden.case.id, [])
            for trial in [trial for trial in stored if trial.reply] or stored[:1]:
                draws.append(Draw(index, BASELINE, trial.phase))
                replies.append(trial.reply or CallError(f"the stored run has no reply: {trial.error}"))
        trials = await self._score(draws, [self._label(draw) for draw in draws], replies)
        for draw, trial in zip(draws, trials, strict=True):
            self.trials[BASELINE][draw.case].append(trial)
            self.ledger.add(draw, trial.passed)

    async def follow(self, policy: Step[T]) -> T:
        try:
            draws = next(policy)
            while True:
                draws = policy.send(await self._draw(draws))
        except StopIteration as finished:
            result: T = finished.value
            return result

    async def _draw(self, draws: list[Draw]) -> list[bool | None]:
        fresh = [draw for draw in draws if draw.phase != "solo" or self._depends_on_batch(draw)]
        labels = [self._label(draw) for draw in fresh]
        calls = [self._call(draw, label) for draw, label in zip(fresh, labels, strict=True)]
        replies = await self.session.ask(calls, _TASKS.get(draws[0].phase, "Sampling"))
        trials = iter(await self._score(fresh, labels, replies))
        outcomes = []
        for draw in draws:
            own = self.trials[draw.arm][draw.case]
            if draw.phase != "solo" or self._depends_on_batch(draw):
                own.append(next(trials))
            outcomes.append(own[-1].passed)
        return outcomes

    def _depends_on_batch(self, draw: Draw) -> bool:
        reply = self.trials[draw.arm][draw.case][0].reply
        return bool(reply and reply.batch_sensitive)

    def _label(self, draw: Draw) -> str:
        """Names a sample among its case's others.

        Any run of the same app may reuse screening samples. Later ones belong to this pair of arms, so the cache
        replays them only to resume or repeat this run.
        """
        series = "screen" if draw.phase in ("screen", "probe") else f"{self._pair}/{draw.phase}"
        self._drawn[draw.case, draw.arm, series] += 1
        return f"{series}/{self._drawn[draw.case, draw.arm, series]}"

    def _call(self, draw: Draw, label: str) -> Call:
        client: Client | None = self.plan.candidate if draw.arm == CANDIDATE else self.plan.baseline_client
        assert client
        case = self.plan.cases[draw.case].case
        request = client.app.config.apply(case.conversation(), case.vars, case.passages(), case.id)
        if draw.phase == "solo":
            request, label = replace(request, alone=True), "solo"
        elif client.provider.deterministic:
            label = "only"
        return Call(client, request, f"twin/{label}" if self._twins and draw.arm == BASELINE else label)

    async def _score(self, draws: list[Draw], labels: list[str], replies: list[Reply | CallError]) -> list[Trial]:
        cases = [self.plan.cases[draw.case] for draw in draws]
        work = [
            (golden.checks, Subject(golden.case, reply, label))
            for golden, reply, label in zip(cases, replies, labels, strict=True)
            if isinstance(reply, Reply)
        ]
        scored = iter(await self.scorer.score(work))
        trials = []
        for draw, golden, reply in zip(draws, cases, replies, strict=True):
            if isinstance(reply, CallError):
                trials.append(Trial(draw.phase, None, error=str(reply)))
                continue
            results = next(scored)
            if self.plan.judge:
                results = self.plan.judge.disarmed(golden.checks, results)
            passed = passes(results, self.plan.rules.thresholds.min_score_of(golden.case))
            error = next((f"{result.check}: {result.detail}" for result in results if result.status == "error"), "")
            trials.append(Trial(draw.phase, passed, reply, results, error))
        return trials
