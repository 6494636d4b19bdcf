"""One promptfoo assertion as one check. What has no equal here raises ValueError, with the reason."""

import csv
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from pitbird.domain.values import as_text, resolve
from pitbird.loading.yaml_reader import parse_yaml

_DRAFT_7 = "http://json-schema.org/draft-07/schema#"
_ASCII = {"d": "0-9", "w": "A-Za-z0-9_"}
_CRITERIA = {
    "llm-rubric": "{}",
    "g-eval": "{}",
    "model-graded-closedqa": "{}",
    "factuality": "The answer agrees with these facts. It may say more or less, but contradicts none: {}",
    "model-graded-factuality": "The answer agrees with these facts. It may say more or less, but contradicts none: {}",
    "answer-relevance": "The answer addresses the request directly.",
    "context-recall": "Whatever the answer says, the context supports this statement: {}",
    "context-relevance": "Whatever the answer says, the context is what is needed to answer the request.",
}
Check = dict[str, Any]


class Assertion(NamedTuple):
    type: str
    value: Any
    threshold: float | None


def _text(value: Any) -> str:
    if value is None or isinstance(value, dict | list):
        raise ValueError("its value must be text")
    return str(as_text(int(value) if isinstance(value, float) and value.is_integer() else value))


def _texts(value: Any) -> list[str]:
    if isinstance(value, list):
        return list(map(_text, value))
    cells = next(csv.reader([_text(value).replace("\n", " ")], skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def _contains(assertion: Assertion) -> Check:
    name = assertion.type.removeprefix("i").replace("-", "_")
    value = _texts(assertion.value) if name.startswith("contains_") else _text(assertion.value)
    return {name: value, "ignore_case": assertion.type.startswith("i"), "exact": True}


def _equals(assertion: Assertion) -> Check:
    if isinstance(assertion.value, dict | list):
        return {"json_path": "$", "equals": assertion.value}
    return {"equals": _text(assertion.value), "ignore_case": False, "exact": True}


def _regex(assertion: Assertion) -> Check:
    """In JavaScript, \\d, \\w and \\b know only ASCII, and $ does not match before a last line break."""
    parts, in_class = [], False
    for token in re.findall(r"\\.|\[\^\]|.", _text(assertion.value), re.DOTALL):
        if token[1:] in _ASCII:
            token = _ASCII[token[1]] if in_class else f"[{_ASCII[token[1]]}]"
        elif not in_class:
            plain = {r"\D": "[^0-9]", r"\W": "[^A-Za-z0-9_]", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", "$": r"\Z"}
            token, in_class = (plain | {"[^]": r"[\s\S]", ".": r"[^\r\n]"}).get(token, token), token == "["
        else:
            token, in_class = r"\[" if token == "[" else token, token != "]"
        parts.append(token)
    return {"regex": "".join(parts), "exact": True}


def _json(assertion: Assertion) -> Check:
    schema = resolve(parse_yaml(assertion.value, "its schema")) if isinstance(assertion.value, str) else assertion.value
    where = {"anywhere": True} if assertion.type == "contains-json" else {}
    if not schema:
        return {"is_json": True, **where}
    if not isinstance(schema, dict):
        raise ValueError("its value must be a JSON Schema")
    return {
        "json_schema": {"$schema": _DRAFT_7} | schema,
        **where,
        **({"formats": True} if "'format'" in str(schema) else {}),
    }


def _word_count(assertion: Assertion) -> Check:
    limits = assertion.value if isinstance(assertion.value, dict) else {"min": assertion.value, "max": assertion.value}
    least, most = (None if limits.get(key) is None else int(_text(limits[key])) for key in ("min", "max"))
    if least is None or most is None:
        return {"max_words": most} if least is None else {"min_words": least}
    return {"regex": rf"\A\s*(?:\S++\s*){{{least},{most}}}\Z"}


def _limit(assertion: Assertion) -> Check:
    if assertion.threshold is None and assertion.value is not None:
        kind, value = assertion.type, _text(assertion.value)[:40]
        raise ValueError(f"promptfoo ignores its value. Give it as 'threshold', or in a table as {kind}({value})")
    if assertion.threshold is None:
        raise ValueError("it has no threshold")
    return (
        {"max_cost": assertion.threshold}
        if assertion.type == "cost"
        else {"max_latency": f"{assertion.threshold:.3f}".rstrip("0").rstrip(".") + "ms"}
    )


def _judged(assertion: Assertion) -> Check:
    """A judge's check scores grade / 5, so a threshold becomes the first grade that reaches it."""
    form = _CRITERIA[assertion.type]
    values = assertion.value if isinstance(assertion.value, list) else [assertion.value]
    criteria = [form.format(_text(value).strip()) if "{}" in form else form for value in values]
    check: Check = {
        "judge": criteria[0] if len(criteria) == 1 else {f"criterion {n}": c for n, c in enumerate(criteria, 1)}
    }
    if assertion.threshold is not None:
        check["min_grade"] = min(5, max(2, math.ceil(round(assertion.threshold * 5, 6))))
    return check


def _scripted(assertion: Assertion) -> Check:
    check: Check = {assertion.type: _text(assertion.value)} | (
        {"style": "promptfoo"} if assertion.type == "python" else {}
    )
    return check if assertion.threshold is None else check | {"threshold": assertion.threshold}


def _or(threshold: float | None, default: float) -> float:
    return default if threshold is None else threshold


def _similar(assertion: Assertion) -> Check:
    return {"similar": _text(assertion.value), "threshold": _or(assertion.threshold, 0.75)}


_MAPPED: dict[str, Callable[[Assertion], Check]] = {
    **{f"{case}contains{which}": _contains for case in ("", "i") for which in ("", "-all", "-any")},
    **dict.fromkeys(_CRITERIA, _judged),
    **dict.fromkeys(("is-json", "contains-json"), _json),
    **dict.fromkeys(("cost", "latency"), _limit),
    **dict.fromkeys(("javascript", "python"), _scripted),
    "starts-with": _contains,
    "equals": _equals,
    "regex": _regex,
    "word-count": _word_count,
    "is-refusal": lambda assertion: {"refusal": True},
    **dict.fromkeys(("similar", "similar:cosine"), _similar),
    "context-faithfulness": lambda assertion: {"grounded": _or(assertion.threshold, 1)},
}
_UNMAPPED = (
    "bleu classifier contains-html contains-sql contains-xml finish-reason gleu guardrails is-html is-sql "
    "is-valid-function-call is-valid-openai-function-call is-valid-openai-tools-call is-xml levenshtein meteor "
    "moderation perplexity perplexity-score pi rouge-l rouge-n rouge-s ruby select-best tool-call-f1 webhook "
    "agent-rubric conversation-relevance search-rubric similar:dot similar:euclidean skill-used trace-error-spans "
    "trace-span-count trace-span-duration trajectory:goal-success trajectory:step-count trajectory:tool-args-match "
    "trajectory:tool-sequence trajectory:tool-used"
)
KNOWN_TYPES = frozenset([*_MAPPED, *_UNMAPPED.split()])


def as_check(assertion: Assertion) -> Check:
    kind = assertion.type.removeprefix("not-")
    if kind not in _MAPPED:
        raise ValueError("Pitbird has no check of this kind")
    (name, value), *options = _MAPPED[kind](assertion._replace(type=kind)).items()
    return {("not_" if kind != assertion.type else "") + name: value, **dict(options)}
