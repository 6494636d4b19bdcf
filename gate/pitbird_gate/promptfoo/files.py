"""Reads promptfoo configs and test files into one list of tests, following their `file://` references."""

import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from pitbird.domain.values import resolve
from pitbird.errors import InputError, Problems, bad_input
from pitbird.loading.json_reader import parse_json_lines
from pitbird.loading.source import Source
from pitbird.loading.tables import TABLE_SUFFIXES, read_tables
from pitbird_gate.promptfoo.assertions import KNOWN_TYPES

DATA_SUFFIXES = (".yaml", ".yml", ".json")
_MOST_HOPS = 8
_EXPECTED = re.compile(r"(not-)?([a-z][a-z0-9-]*)(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}


class Test(NamedTuple):
    data: dict[str, Any]
    source: Source
    line: int | None


class Lost(NamedTuple):
    """A reference that cannot be followed."""

    type: str
    why: str


def data_of(source: Source) -> Any:
    try:
        return resolve(source.document())
    except ValueError as fault:
        raise bad_input(source.place(), str(fault)) from None


def referenced(source: Source, reference: str) -> list[Source]:
    """Raises ValueError when it names no file."""
    target = source.beside(reference.removeprefix("file://"))
    paths = [target.path] if target.path.is_file() else sorted(glob.glob(str(target.path), recursive=True))  # noqa: PTH207
    if not (files := [file for file in map(Source.at, paths) if file.path.is_file()]):
        raise ValueError(f"there is no file {reference[:200]}")
    return files


def followed(value: Any, root: Any) -> Any:
    """With each `$ref` into the same config replaced. A JSON Schema's own are left alone."""
    for _ in range(_MOST_HOPS):
        if not (isinstance(value, dict) and str(value.get("$ref", "")).startswith("#/")):
            break
        target = root
        with suppress(LookupError, TypeError, ValueError):
            for step in value["$ref"][2:].split("/"):
                target = target[int(step) if isinstance(target, list) else step]
            value = target
    return value


def tests_in(listed: Any, source: Source, lines: Any = None, hops: int = 0) -> Iterator[Test | Lost]:
    entries = listed if isinstance(listed, list) else [listed] * (listed is not None)
    for index, entry in enumerate(entries):
        line = lines.lines[index] if isinstance(lines, list) and hasattr(lines, "lines") else None
        entry = entry["path"] if isinstance(entry, dict) and "path" in entry else entry
        if isinstance(entry, dict):
            yield Test(entry, source, line)
        elif not isinstance(entry, str):
            raise bad_input(source.place(line), "a test is a mapping, or a file:// reference", "Check its indentation.")
        elif hops > _MOST_HOPS:
            raise bad_input(
                source.place(line), f"files refer to each other over {_MOST_HOPS} times", "Remove the loop."
            )
        elif not entry.lower().endswith((*DATA_SUFFIXES, ".jsonl", *TABLE_SUFFIXES, "*")) or re.match(
            r"(?!file:)\w+://", entry
        ):
            yield Lost("tests", f"{entry[:200]} is code or a remote source. Save its tests to a file")
        else:
            try:
                files = referenced(source, entry)
            except ValueError as fault:
                yield Lost("tests", str(fault))
                continue
            for file in files:
                yield from tests_of_file(file, hops + 1)


def tests_of_file(source: Source, hops: int = 0) -> Iterator[Test | Lost]:
    suffix = source.path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        yield from _table_tests(source)
    elif suffix == ".jsonl":
        rows = parse_json_lines(source.text(), source.name, problems := Problems())
        problems.raise_any()
        yield from tests_in(resolve(rows), source, rows, hops)
    else:
        data = data_of(source)
        yield from tests_in(
            data["tests"] if isinstance(data, dict) and "tests" in data else data, source, source.document(), hops
        )


def _table_tests(source: Source) -> Iterator[Test]:
    try:
        tables = read_tables(
            source.path, source.name, lambda keys: any(key.startswith("__") for key in keys), "__expected"
        )
    except InputError as error:
        if "no header" not in str(error):
            raise
        tables = read_tables(source.path, source.name, bool, "a column for each variable")
    for table in tables:
        yield from (
            Test(_row_test(dict(zip(table.header, cells, strict=True))), source, line) for line, cells in table.rows
        )


def _row_test(row: dict[str, str]) -> dict[str, Any]:
    special = {name.lower(): cell for name, cell in row.items() if name.startswith("__") and cell}
    assertions = {name: assertion_from(cell) for name, cell in special.items() if name.startswith("__expected")}
    for name, assertion in assertions.items():
        keys = (f"__config:{name}:threshold", "__config:__expected:threshold")
        if threshold := next(filter(None, map(special.get, keys)), None):
            assertion["threshold"] = _number(threshold)
    return {
        "vars": {name: cell for name, cell in row.items() if not name.startswith("__")},
        "assert": list(assertions.values()),
        "description": special.get("__description"),
        "threshold": _number(special.get("__threshold")),
        "metadata": {
            name[11:].removesuffix("[]"): cell for name, cell in special.items() if name.startswith("__metadata:")
        },
        "options": {name[2:]: special[name] for name in ("__prefix", "__suffix") if name in special},
    }


def _number(text: str | None) -> Any:
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        return text


def assertion_from(cell: str) -> dict[str, Any]:
    """`type: value`, or `type(threshold): value`. Anything else must equal the reply."""
    if cell.startswith("file://"):
        return {
            "type": "python" if ".py" in cell else "javascript" if re.search(r"\.[cm]?[jt]s", cell) else "equals",
            "value": cell,
        }
    parts = _EXPECTED.fullmatch(cell)
    if not parts or (kind := _ALIASES.get(parts[2], parts[2]) if parts[4] else parts[2]) not in KNOWN_TYPES:
        return {"type": "equals", "value": cell}
    assertion: dict[str, Any] = {"type": (parts[1] or "") + kind, "value": (parts[4] or "").strip() or None}
    default = (
        0.8 if kind == "similar" else 0.75 if kind.startswith(("context-", "answer-", "cost", "latency")) else None
    )
    return assertion | {"threshold": float(parts[3]) if parts[3] else default}
