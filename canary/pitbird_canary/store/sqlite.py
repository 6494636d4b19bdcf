"""The store in a SQLite file, for one server."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from pitbird_canary.store import StoreError
from pitbird_canary.store.sql import FORMAT, MIGRATIONS, Statement, Store


class SqliteStore(Store):
    shared = False
    _NOW = "((julianday('now') - 2440587.5) * 86400)"

    def __init__(self, path: Path, app: str) -> None:
        super().__init__(str(path), app)
        self.path = path
        self._connection: sqlite3.Connection | None = None

    def _run(self, *statements: Statement) -> list[Any]:
        try:
            if not self.path.exists():  # SQLite would go on writing to a deleted file
                self.close()
            database = self._connection or self._open()
            with database:
                database.execute("BEGIN" if statements[0][0].startswith("SELECT") else "BEGIN IMMEDIATE")
                return [database.execute(*statement).fetchall() for statement in statements][-1]
        except (sqlite3.Error, OSError) as error:
            self.close()
            raise StoreError(f"Cannot use the store {self.name}: {str(error).splitlines()[0]}.") from None

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        database = self._connection = sqlite3.connect(
            self.path, timeout=1, isolation_level=None, check_same_thread=False
        )
        if (found := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            self.close()
            raise self._too_new(found)
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        for version, script in enumerate(MIGRATIONS[found:], found + 1):
            steps = script.format(bytes="BLOB", serial="INTEGER PRIMARY KEY")
            database.executescript(f"BEGIN IMMEDIATE; {steps}; PRAGMA user_version = {version}; COMMIT")
        return database

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            with suppress(sqlite3.Error):
                connection.close()
