"""Writes files whole or not at all."""

import os
from contextlib import suppress
from pathlib import Path

from pitbird.errors import PitbirdError

STATE = Path(".pitbird")


def state_folder() -> Path:
    """The folder for local state, which keeps itself out of git."""
    STATE.mkdir(exist_ok=True)
    ignore = STATE / ".gitignore"
    if not ignore.exists():
        ignore.write_text("*\n")
    return STATE


def write_whole(path: Path, content: str | bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise PitbirdError(f"Cannot write {path}: {error.strerror}. Free some space or pick another place.") from None
