"""Reads an assertion's code for what could not work here. None of it is run. A fault raises ValueError."""

import ast
import re
import symtable
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from pitbird.loading.source import Source

_STEP = r"""(?:\??\.get\(\s*["']|\??\.|\[\s*["'])"""
_NOT_SUPPLIED = re.compile(
    rf"""\bproviderResponse(?:["'][\])])?{_STEP}(?!(?:output|tokenUsage|get)\b)(\w+)"""
    rf"""|\btokenUsage(?:["'][\])])?{_STEP}(?!(?:total|prompt|completion|get)\b)(\w+)"""
    rf"|\bcontext{_STEP}(logProbs|provider|trace|metadata)\b"
    rf"""|\bcontext{_STEP}test(?:["'][\])])?{_STEP}(?!(?:vars|get)\b)(\w+)"""
)


def check_context(code: str) -> None:
    if read := _NOT_SUPPLIED.search(code):
        raise ValueError(f"it reads '{read[read.lastindex or 0]}' from its context, which Pitbird does not supply")


def check_inline(function: str, folders: Sequence[Path]) -> None:
    [definition, *_] = _parsed(function, "it").body
    assert isinstance(definition, ast.FunctionDef)
    _check_imports(definition.body, "it", folders, set())


def check_file(file: Source, function: str, folders: Sequence[Path]) -> None:
    text = file.text()
    module = _parsed(text, file.name)
    symbols = symtable.symtable(text, file.name, "exec").get_symbols()
    bound = {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}
    starred = any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(module))
    if not (starred or bound & {function, "__getattr__"}):
        raise ValueError(f"{file.name} has no '{function}'")
    if any(isinstance(node, ast.ImportFrom) and node.level for node in module.body):
        raise ValueError(f"{file.name} has a relative import, and is run as a file of its own")
    _check_imports(module.body, file.name, [*folders, file.path.parent], set())


def _parsed(text: str, name: str) -> ast.Module:
    try:
        compile(text, name, "exec", dont_inherit=True)
        return ast.parse(text)
    except SyntaxError as fault:
        raise ValueError(f"{name} is not valid Python: {fault.msg}") from None


def _check_imports(body: list[ast.stmt], name: str, folders: Sequence[Path], seen: set[str]) -> None:
    """Only those that always run. Looking for a top-level module imports nothing."""
    modules = [alias.name for node in body if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in body if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    for module in (module.partition(".")[0] for module in modules):
        if module in seen:
            continue
        seen.add(module)
        if local := PathFinder.find_spec(module, list(map(str, folders))):
            if local.origin and local.origin.endswith(".py"):
                file = Source.at(local.origin)
                _check_imports(_parsed(file.text(), file.name).body, file.name, folders, seen)
        elif module not in sys.modules and not find_spec(module):
            raise ValueError(f"{name} imports '{module}', which is not installed. Install it, and import again")
