"""Finds code that is not part of the base install: plug-ins, users' files and optional extras."""

import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from pitbird.errors import bad_input


def require(module: str, extra: str, purpose: str) -> None:
    """Refuse, with the command that installs it, when an extra is missing. Imports nothing heavy."""
    try:
        found = importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:
        found = False
    if not found:
        fix = f"Install it from Pitbird's checkout: pip install '.[{extra}]'"
        raise bad_input(None, f"{purpose} needs the extra '{extra}'", fix)


def entry_points(group: str) -> dict[str, str]:
    """The installed plug-ins of a group, as `module:object` by name."""
    from importlib import metadata

    return {entry.name: entry.value for entry in metadata.entry_points(group=group)}


def source_file(reference: str, folder: Path) -> Path | None:
    """The file below `folder` that `file.py:object` or `module:object` names, if there is one."""
    module = reference.rpartition(":")[0]
    stem = module.replace(".", "/")
    names = [module] if module.endswith(".py") else [f"{stem}.py", f"{stem}/__init__.py"]
    return next((folder / name for name in names if (folder / name).is_file()), None)


def load_object(reference: str, folder: Path | None = None) -> Any:
    """Import `module:object` or `file.py:object`, looking in `folder` first."""
    name, _, attribute = reference.rpartition(":")
    if not name or not attribute:
        raise ValueError("write it as module:name or file.py:name")
    if folder and str(folder) not in sys.path:
        sys.path.append(str(folder))
    file = source_file(reference, folder) if folder else None
    if file and "." not in name.removesuffix(".py").rpartition("/")[2] and file.name != "__init__.py":
        module = _import_file(file.resolve())
    elif name.endswith(".py"):
        raise FileNotFoundError(f"there is no file {name}")
    else:
        module = importlib.import_module(name)
    return reduce(getattr, attribute.split("."), module)


def _import_file(path: Path) -> ModuleType:
    # Named by its path: two folders may each hold a checks.py, and so may two commits.
    name = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def argument_names(function: Callable[..., Any], offered: tuple[str, ...]) -> dict[str, str]:
    """Which offered value each parameter of a user's function takes.

    A parameter takes the value of its own name. A first parameter with any other name takes the first offered value.
    """
    import inspect

    taken: dict[str, str] = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_KEYWORD:
            taken = {name: name for name in offered} | taken
        elif parameter.kind is parameter.VAR_POSITIONAL:
            continue
        elif parameter.name in offered:
            taken[parameter.name] = parameter.name
        elif position == 0:
            taken[parameter.name] = offered[0]
        elif parameter.default is parameter.empty:
            raise TypeError(f"its parameter '{parameter.name}' is none of: {', '.join(offered)}")
    return taken
