"""A promptfoo config as a golden set. What cannot be mapped is listed, and becomes a check that scores as an error."""

import json
import os
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from pitbird.checks.registry import parse_check
from pitbird.domain import template
from pitbird.domain.sentences import folded
from pitbird.domain.values import as_text, digest
from pitbird.errors import InputError, bad_input
from pitbird.loading.source import Source
from pitbird_gate.golden.load import MAX_CASES
from pitbird_gate.promptfoo import files
from pitbird_gate.promptfoo.assertions import Assertion, Check, as_check
from pitbird_gate.promptfoo.files import Lost, Test

_CODE_FILE = re.compile(r"file://(.+?\.(py|[cm]?[jt]s|rb))(?::(\w+))?")
_NUNJUCKS = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_CONFIG_KEYS = {"tests", "defaultTest", "scenarios", "prompts", "providers"}
_LEFT_OUT = (
    "prefix",
    "suffix",
    "transformVars",
    "storeOutputAs",
    "provider",
    "providerOutput",
    "assertScoringFunction",
)


@dataclass
class Imported:
    out: Source
    cases: list[dict[str, Any]] = field(default_factory=list)
    unsupported: list[dict[str, str | None]] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    functions: dict[str, str] = field(default_factory=dict)
    """Inline Python, by its name in the file that is written beside the golden set."""

    @property
    def code_file(self) -> Source:
        return self.out.beside(re.sub(r"\W", "_", self.out.logical.stem) + "_checks.py")

    @property
    def code(self) -> str:
        return "import json\nimport math\n" + "".join(f"\n\n{function}" for function in self.functions.values())


def convert(source: Source, out: Source) -> Imported:
    imported = Imported(out)
    config = files.data_of(source) if source.path.suffix.lower() in files.DATA_SUFFIXES else None
    config = config if isinstance(config, dict) and config.keys() & _CONFIG_KEYS else {}
    tests = list(_tests(config, source, imported) if config else files.tests_of_file(source))
    imported.unsupported += [{"case": None, **lost._asdict()} for lost in tests if isinstance(lost, Lost)]
    expanded: list[tuple[Test, dict[str, Any]]] = []
    for test in (test for test in tests if isinstance(test, Test)):
        expanded += [(test, values) for values in _combinations(test, MAX_CASES - len(expanded))]
    if not expanded and not imported.unsupported:
        raise bad_input(source.place(), "the file holds no tests", "Name a promptfoo config, or one of its test files.")
    for (test, values), id in zip(expanded, _ids(expanded), strict=True):
        imported.cases.append(_Case(imported, config, source, test, id).build(values))
    if config.get("prompts") or config.get("providers"):
        imported.notes[
            "Prompts and providers are not imported. Put them in an app config: 'prompt_template' reads the variables."
        ] = None
    return imported


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] * (value is not None)


def _tests(config: dict[str, Any], source: Source, imported: Imported) -> Iterator[Test | Lost]:
    lines = _mapping(source.document())
    defaults = list(files.tests_in(files.followed(config.get("defaultTest"), config), source))
    yield from (lost._replace(type="defaultTest") for lost in defaults if isinstance(lost, Lost))
    default = next((test.data for test in defaults if isinstance(test, Test)), {})
    found = list(files.tests_in(config.get("tests"), source, lines.get("tests")))
    for scenario in files.tests_in(config.get("scenarios"), source):
        if isinstance(scenario, Lost):
            yield scenario._replace(type="scenarios")
            continue
        parts = (list(files.tests_in(scenario.data.get(key) or [{}], scenario.source)) for key in ("config", "tests"))
        for pair in product(*parts):
            shared, own = pair
            both = isinstance(shared, Test) and isinstance(own, Test)
            found.append(_merged(shared.data, own) if both else next(p for p in pair if isinstance(p, Lost)))  # type: ignore[union-attr,arg-type]
    if not found and default:
        found = [Test({}, source, None)]
    yield from (_merged(default, test) if isinstance(test, Test) else test for test in found)


def _merged(default: dict[str, Any], test: Test) -> Test:
    own = {key: value for key, value in test.data.items() if value is not None}
    data: dict[str, Any] = default | own | {"description": own.get("description")}
    for key in ("vars", "options", "metadata"):
        data[key] = _variables(default.get(key), test) | _variables(own.get(key), test)
    inherited = [] if data["options"].get("disableDefaultAsserts") else _listed(default.get("assert"))
    return test._replace(data=data | {"assert": [*inherited, *_listed(own.get("assert"))]})


def _variables(value: Any, test: Test) -> dict[str, Any]:
    """They may stand in files of their own."""
    if not isinstance(value, str | list):
        return _mapping(value)
    try:
        found = [file for name in _listed(value) for file in files.referenced(test.source, str(name))]
    except ValueError:
        return {"vars": f"file://{str(_listed(value)[0]).removeprefix('file://')}"}  # listed when the case is built
    return {name: item for file in found for name, item in _mapping(files.data_of(file)).items()}


def _combinations(test: Test, room: int) -> list[dict[str, Any]]:
    """A list of texts gives one case for each, and so does a glob of files."""
    choices: dict[str, list[Any]] = {}
    expands = not _mapping(test.data.get("options")).get("disableVarExpansion")
    for name, value in _variables(test.data.get("vars"), test).items():
        choices[name] = (
            value if expands and isinstance(value, list) and value and isinstance(value[0], str) else [value]
        )
        if isinstance(value, str) and value.startswith("file://") and "*" in value:
            try:
                found = files.referenced(test.source, value)
                choices[name] = [f"file://{os.path.relpath(file.path, test.source.path.parent)}" for file in found]
            except ValueError:
                pass
    if prod(map(len, choices.values())) > room:
        raise bad_input(
            test.source.place(test.line), f"the tests are over the limit of {MAX_CASES:,} cases", "Split them."
        )
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _ids(expanded: list[tuple[Test, dict[str, Any]]]) -> list[str]:
    """From the description, and where that is not enough, the variables. Neither order nor assertions change them."""
    slugs = [
        "-".join(re.findall(r"[^\W_]+", folded(str(test.data.get("description") or ""))))[:60].strip("-")
        for test, _ in expanded
    ]
    shared, seen, ids = Counter(slugs), Counter[str](), []
    for slug, (_, values) in zip(slugs, expanded, strict=True):
        id = slug if slug and shared[slug] == 1 else f"{slug or 'case'}-{digest(values)[:8]}"
        seen[id] += 1
        ids.append(id if seen[id] == 1 else f"{id}.{seen[id]}")
    return ids


class _Case:
    def __init__(self, imported: Imported, config: dict[str, Any], root: Source, test: Test, id: str) -> None:
        self.imported, self.config, self.root, self.test, self.id = imported, config, root, test, id
        self.options = _mapping(test.data.get("options"))
        self.values: dict[str, Any] = {}

    def build(self, values: dict[str, Any]) -> dict[str, Any]:
        data, checks = self.test.data, []
        for name, value in values.items():
            try:
                self.values[name] = self._loaded(value)
            except (ValueError, InputError) as fault:
                self.values[name] = value
                checks.append(self._unsupported("vars", f"{name}: {fault}"))
        for name, value in self.values.items():  # a variable may name others
            if isinstance(value, str) and template.variables(value) <= self.values.keys() - {name}:
                self.values[name] = template.render(value, self.values)
        checks += [check for assertion in _listed(data.get("assert")) for check in self._checks(assertion, 1)]
        case: dict[str, Any] = {"id": self.id, "description": data.get("description"), "input": self._input()}
        case |= {"vars": self.values or None, "tags": _tags(_mapping(data.get("metadata"))) or None}
        if isinstance(context := self.values.get("context"), str) and context.strip():
            case["context"] = [context]
        if (threshold := data.get("threshold")) is not None:  # then the score alone decides
            if isinstance(threshold, int | float) and 0 <= threshold <= 1:
                case["min_score"], checks = threshold, [check | {"required": False} for check in checks]
            else:
                checks.append(self._unsupported("threshold", "a test's threshold must be from 0 to 1"))
        for key in (key for key in _LEFT_OUT if data.get(key) or (key != "provider" and self.options.get(key))):
            self.imported.notes[f"'{key}' is not imported. It stands in {self.id}, for one."] = None
        if not checks:
            self.imported.notes["Tests with no assertion are drafts, which count once they have checks."] = None
        return (
            {key: v for key, v in case.items() if v is not None}
            | ({} if checks else {"draft": True})
            | {"checks": checks}
        )

    def _input(self) -> str | None:
        """Where the one prompt is just a variable, an app needs no template."""
        prompts = _listed(self.config.get("prompts"))
        only = prompts[0] if len(prompts) == 1 and isinstance(prompts[0], str) else ""
        if (slot := re.fullmatch(r"\s*\{\{\s*(\w+)\s*\}\}\s*", only)) and isinstance(self.values.get(slot[1]), str):
            return str(self.values[slot[1]])
        return None if self.values else "" if only.startswith("file://") else only

    def _file(self, reference: str) -> Source:
        """Beside the config, as promptfoo has it, or else beside the test's own file."""
        try:
            return files.referenced(self.root, reference)[0]
        except ValueError:
            return files.referenced(self.test.source, reference)[0]

    def _loaded(self, value: Any) -> Any:
        if not (isinstance(value, str) and value.startswith("file://")):
            return value
        if _CODE_FILE.fullmatch(value):
            raise ValueError(f"{value} is code that makes the value")
        file = self._file(value)
        return files.data_of(file) if file.path.suffix.lower() in files.DATA_SUFFIXES else file.text().strip()

    def _rendered(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._rendered(self._loaded(item)) for item in value]
        if not isinstance(value, str):
            return value
        if lacking := template.variables(value) - self.values.keys():
            raise ValueError(f"its value names the variable '{min(lacking)}', which the test lacks")
        if _NUNJUCKS.search(template.render(value, dict.fromkeys(self.values, ""))):
            raise ValueError("its value uses template filters or tags")
        return template.render(value, self.values)

    def _unsupported(self, kind: str, why: str) -> Check:
        why = " ".join(why.split())
        self.imported.unsupported.append({"case": self.id, "type": kind, "why": why})
        return {"unsupported": f"{kind}: {why}"}

    def _checks(self, raw: Any, share: float) -> Iterator[Check]:
        raw = files.followed(raw, self.config)
        kind = str(_mapping(raw).get("type") or "unknown")
        try:
            if kind == "unknown":
                raise ValueError(f"it is not an assertion with a 'type': {json.dumps(raw)[:120]}")
            if not all(isinstance(raw.get(key), int | float | None) for key in ("weight", "threshold")):
                raise ValueError("its weight and threshold must be numbers")
            weight = share * (1 if raw.get("weight") is None else raw["weight"])
            if kind == "assert-set" and raw.get("threshold") is None and (members := _listed(raw.get("assert"))):
                total = sum(w if isinstance(w := _mapping(m).get("weight"), int | float) else 1 for m in members) or 1
                for member in members:
                    yield from self._checks(member, weight / total)
            else:
                yield self._check(kind, raw, weight)
        except InputError as error:
            yield self._unsupported(kind, error.problems[0].message)
        except ValueError as fault:
            yield self._unsupported(kind, str(fault))

    def _check(self, kind: str, raw: dict[str, Any], weight: float) -> Check:
        if raw.get("transform") or self.options.get("transform") or self.options.get("postprocess"):
            raise ValueError("it reads the output through a 'transform'")
        value, language = raw.get("value"), kind.removeprefix("not-")
        if scripted := language in ("javascript", "python"):
            value = self._code(language, value)
        else:
            value = self._rendered(self._loaded(value))
        check = as_check(Assertion(kind, value, raw.get("threshold")))
        if scripted and (context := self._context(raw)):
            check["context" if language == "javascript" else "args"] = context
        check |= {} if weight == 1 else {"weight": round(weight, 9)} if weight else {"weight": 0, "required": False}
        if language != "python":  # which would run the user's module
            parse_check(check, self.imported.out, self.imported.out.place())
        return check

    def _context(self, raw: dict[str, Any]) -> dict[str, Any]:
        typed = {name: value for name, value in self.values.items() if isinstance(value, int | float)}
        reads_vars = re.search(r"vars|^file://", str(raw.get("value")))
        return ({"config": raw["config"]} if raw.get("config") else {}) | (
            {"vars": typed} if typed and reads_vars else {}
        )

    def _code(self, language: str, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if named := _CODE_FILE.fullmatch(value):
            path = Path(os.path.relpath(self._file(named[1]).path, self.imported.out.path.parent)).as_posix()
            if named[2].endswith("ts") or named[2] == "rb":
                raise ValueError("only plain JavaScript and Python run here")
            return (
                f"{path}:{named[3] or 'get_assert'}"
                if language == "python"
                else f"file://{path}" + f":{named[3]}" * bool(named[3])
            )
        code = self._rendered(self._loaded(value)).rstrip()
        if language == "javascript":
            return code
        name, body = (
            f"check_{digest(code)[:8]}",
            textwrap.dedent(code) if "\n" in code else f"return {code.removeprefix('return ')}",
        )
        function = f"def {name}(output, context):\n{textwrap.indent(body, '    ')}\n"
        try:
            compile(function, "assertion", "exec")
        except SyntaxError as fault:
            raise ValueError(f"it is not valid Python: {fault.msg}") from None
        self.imported.functions[name] = function
        return f"{self.imported.code_file.logical.name}:{name}"


def _tags(metadata: dict[str, Any]) -> list[str]:
    pairs = (
        (key, item) for key, value in metadata.items() for item in _listed(value) if not isinstance(item, dict | list)
    )
    return [" ".join(f"{key}={as_text(item)}".split())[:100] for key, item in pairs]
