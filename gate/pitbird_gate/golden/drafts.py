"""Turns live requests into draft cases. A draft counts only once a person has given it checks."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pitbird.domain.case import Case
from pitbird.domain.chat import text_of
from pitbird.domain.privacy import masked
from pitbird.domain.values import digest
from pitbird.errors import InputError, Place, bad_input
from pitbird.files import write_whole
from pitbird.loading.text import read_text
from pitbird.loading.yaml_reader import parse_yaml
from pitbird.loading.yaml_writer import as_yaml
from pitbird.secrets import excerpt, redact
from pitbird_gate.logs import Logged

_HEADING = (
    "# Drafts from live traffic. Each counts once it has checks. Read it first: names and addresses are not masked.\n"
)
_TURN_KEYS = ("role", "name", "tool_calls", "tool_call_id")


def private(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item if key in ("id", "tool_call_id") else private(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(private, value))
    return masked(redact(str(value))) if isinstance(value, str) or (type(value) is int and value > 10**6) else value


def draft_of(entry: Logged, prefix: str, category: str, description: str, tags: Sequence[str]) -> dict[str, Any]:
    turns = [{key: m[key] for key in _TURN_KEYS if m.get(key)} | {"content": text_of(m)} for m in entry.messages]
    asked: dict[str, Any] = {"messages": turns} if len(turns) > 1 else {"input": entry.text}
    try:
        Case(id="draft", **asked)
    except ValidationError:  # a conversation in a form that cases do not have
        asked = {"input": entry.text}
    asked = private(
        asked | ({"vars": entry.row["vars"]} if isinstance(entry.row.get("vars"), dict) and entry.row["vars"] else {})
    )
    head = {"id": f"{prefix}-{digest(asked)[:10]}", "draft": True, "description": description}
    return {**head, **asked, "category": category, "tags": list(tags), "checks": []}


def incident(entry: Logged) -> dict[str, Any]:
    row = entry.row
    signs = [*map(str, row["feedback"])] if isinstance(row.get("feedback"), list) else []
    signs += ["an error"] * bool(row.get("error")) + (
        [f"score {row['score']:.2f}"] if _score(entry) is not None else []
    )
    answer = f" It answered: {excerpt(private(row['output']), 400)}" if isinstance(row.get("output"), str) else ""
    return draft_of(
        entry, "incident", "regression", f"From live traffic ({', '.join(signs) or 'chosen'}).{answer}", ["incident"]
    )


def _score(entry: Logged) -> float | None:
    return score if isinstance(score := entry.row.get("score"), int | float) else None


def pick(entries: list[Logged], requests: Sequence[str], rollout: str | None, most: int) -> list[Logged]:
    """The named requests; or a rollout's worst on the canary; or else the latest that were flagged."""
    if requests:
        by_id = {str(entry.row.get("id")): entry for entry in entries}
        if absent := next((id for id in requests if id not in by_id), None):
            raise bad_input(
                None, f"the log has no request {absent[:120]}", "The canary keeps text only with 'store_text'."
            )
        return [by_id[id] for id in requests]
    if rollout is None:
        return [entry for entry in reversed(entries) if entry.row.get("feedback")][:most]
    own = [entry for entry in entries if (entry.row.get("rollout"), entry.row.get("arm")) == (rollout, "canary")]
    if not own:
        raise bad_input(
            None, f"the log has no canary request of rollout {rollout[:60]}", "'pitbird canary audit' has the ids."
        )
    scores = ((1.0 if (score := _score(entry)) is None else score, entry) for entry in own)
    ranked = [((not entry.row.get("feedback"), score, not entry.row.get("error")), entry) for score, entry in scores]
    return [entry for rank, entry in sorted(ranked, key=lambda pair: pair[0]) if rank < (True, 1, True)][:most]


def append_drafts(out: Path, drafts: Sequence[dict[str, Any]], taken: Collection[str]) -> list[str]:
    """Adds to the end of the file, so that what people wrote there stays as it is. Returns the ids that are new."""
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise bad_input(Place(str(out)), "drafts are written as YAML", "End its name in .yaml.")
    text = read_text(out, str(out)).rstrip("\n") + "\n" if out.exists() else _HEADING
    present = parse_yaml(text, str(out)) or []
    known = {*taken, *(str(case.get("id")) for case in present if isinstance(case, dict))}
    new = list({draft["id"]: draft for draft in drafts if draft["id"] not in known}.values())
    if new:
        text += "".join(f"\n{as_yaml([draft])}" for draft in new)
        try:
            whole = len(parse_yaml(text, str(out))) == len(present) + len(new)
        except InputError:
            whole = False
        if not whole:
            raise bad_input(
                Place(str(out)), "it is not a list with '- ' at the start of each case", "Pick another --out."
            )
        write_whole(out, text)
    return [draft["id"] for draft in new]
