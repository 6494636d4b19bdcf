"""A check that the user writes in Python."""

import asyncio
import inspect
import numbers
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, ValidationInfo, model_validator

from pitbird import plugins
from pitbird.checks.base import Batched, CheckError, Observation, Subject, source_of
from pitbird.console import captured
from pitbird.domain.chat import transcript
from pitbird.domain.values import Duration, Filled, Object, Rate
from pitbird.loading.source import code_hashes
from pitbird.secrets import excerpt
from pitbird.threads import in_thread

if TYPE_CHECKING:
    from pitbird.checks.scoring import Scorer

_OFFERED = ("output", "input", "reference", "context", "vars", "tool_calls", "reply", "args")


class Python(Batched):
    """Your function, as `file.py:name` or `module:name`, returns true or a score of at least `threshold`."""

    name = "python"
    value: Filled
    args: Object = Field({}, description="Passed to the function's 'args' parameter.")
    threshold: Rate = 0.5
    timeout: Duration = Field(30.0, json_schema_extra={"default": "30s"})

    _function: Callable[..., Any]
    _names: dict[str, str]
    _code: dict[str, str]

    @model_validator(mode="after")
    def _load(self, info: ValidationInfo) -> Self:
        folders = source_of(info).import_folders()
        try:
            with captured():
                self._function = plugins.load_object(self.value, folders)
            self._names = plugins.argument_names(self._function, _OFFERED)
        except (Exception, SystemExit) as error:
            raise ValueError(f"cannot load {self.value}: {type(error).__name__}: {error}") from None
        self._code = code_hashes(self.value, folders)
        return self

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"code": self._code}

    def expected(self) -> str:
        return f"satisfy {self.value}"

    @classmethod
    async def observe_all(cls, work: list[tuple[Self, Subject]], scorer: "Scorer") -> list[Observation | CheckError]:
        seen: list[Observation | CheckError] = []
        hung: dict[str, CheckError] = {}  # a function that hung once is still running, so it is not called again
        with captured():
            for check, subject in work:
                try:
                    stopped = CheckError(scorer.session.stopped) if scorer.session.stopped else hung.get(check.value)
                    seen.append(stopped or check._read(await asyncio.wait_for(check._call(subject), check.timeout)))
                except TimeoutError:
                    seen.append(hung.setdefault(check.value, CheckError(f"{check.value} ran past its time limit")))
                except Exception as error:
                    seen.append(CheckError(f"{check.value} raised {type(error).__name__}: {excerpt(str(error))}"))
        return seen

    async def _call(self, subject: Subject) -> Any:
        case, reply = subject.case, subject.reply
        values = (reply.text, transcript(case.conversation()), case.reference, subject.passages, case.vars)
        offered = dict(zip(_OFFERED, (*values, list(reply.tool_calls), reply, self.args), strict=True))
        result = await in_thread(partial(self._function, **{n: deepcopy(offered[f]) for n, f in self._names.items()}))
        return await result if inspect.isawaitable(result) else result

    def _read(self, result: Any) -> Observation | CheckError:
        verdict, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
        verdict = verdict.item() if hasattr(verdict, "item") else verdict  # a numpy scalar
        got = None if reason is None else excerpt(str(reason), 300)
        if isinstance(verdict, bool):
            return Observation(verdict, got)
        if isinstance(verdict, numbers.Real) and 0 <= (score := float(verdict)) <= 1:
            return Observation(score >= self.threshold, got or f"a score of {score:.2f}", score)
        wanted = "true or false, a score from 0 to 1, or either with a reason"
        return CheckError(f"{self.value} returned {excerpt(repr(result), 60)}. Return {wanted}")
