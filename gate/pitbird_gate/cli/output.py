"""Hands a record to the user: files, the terminal and an exit code."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click
import orjson

from pitbird.console import note, print_json, say, visible
from pitbird.errors import Place, bad_input
from pitbird.files import DISK_FULL, STATE, state_folder, write_whole
from pitbird.secrets import redact_data
from pitbird_gate.documents import dump
from pitbird_gate.record import Record
from pitbird_gate.report import html, junit, markdown, terminal
from pitbird_gate.report.view import View

_RECORD = "run.json"
RENDERERS = {"report.md": markdown.render, "report.html": html.render, "junit.xml": junit.render}


def clear_reports(folder: Path, keep: Sequence[str | Path | None]) -> None:
    """An earlier run's verdict goes, lest it be taken for this one's. Records in `keep` are this run's input."""
    inputs = {Path(path).resolve() for path in keep if path}
    for file in (folder / name for name in (_RECORD, *RENDERERS)):
        if file.resolve() not in inputs:
            with suppress(OSError):
                file.unlink()


def prepare_folder(out: Path | None, name: str | None, keep: Sequence[str | Path | None] = ()) -> Path:
    folder = writable_folder(out or STATE / "report" / (name or ""))
    clear_reports(folder, keep)
    return folder


def writable_folder(folder: Path) -> Path:
    """Make the folder before any call is paid for."""
    try:
        if folder.is_relative_to(STATE):
            state_folder()
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(0, "Permission denied")
    except OSError as error:
        if error.errno in DISK_FULL:  # no fault of the input
            raise
        fix = "Pass --out with a folder that can be written."
        raise bad_input(Place(str(folder)), f"cannot write reports here: {error.strerror}", fix) from None
    return folder


def write_reports(view: View, folder: Path) -> None:
    for name, render in RENDERERS.items():
        write_whole(folder / name, render(view))


def save(record: Record, path: Path) -> tuple[View, bytes]:
    """Write the record, and the reports beside it."""
    record, document = dump(record)
    write_whole(path, document)
    write_reports(view := View(record), path.parent)
    return view, document


def deliver(record: Record, folder: Path, as_json: bool) -> int:
    view, document = save(record, folder / _RECORD)
    terminal.show(view, folder, to_stderr=as_json)
    if as_json:
        print_json(orjson.loads(document))
    return record.exit_code


def tell(result: object, in_words: str, as_json: bool) -> None:
    if as_json:
        print_json(redact_data(result))
    else:
        say(in_words)


def emit(content: bytes, out: Path | None, keep: Sequence[str | Path] = ()) -> None:
    """To a file, which is none of the inputs in `keep`, or else to standard output."""
    if out is None:
        click.echo(visible(content.decode("utf-8-sig")).encode(), nl=False)  # UTF-8, whatever the locale
    elif out.resolve() in {Path(path).resolve() for path in keep}:
        raise bad_input(Place(str(out)), "it is this command's input", "Pick another --out.")
    else:
        write_whole(out, content)
        note(f"Wrote {out}.")
