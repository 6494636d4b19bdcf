"""The SQLite store. Its methods block, and are called from one thread."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from pitbird_canary.rollout.observation import Observation, Ticket
from pitbird_canary.state import Entry, State
from pitbird_canary.store import Conflict, StoreError

FORMAT = 1
MOST_SAMPLES = 100_000
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS state (app TEXT PRIMARY KEY, version INTEGER NOT NULL, document BLOB NOT NULL, seen REAL);
CREATE TABLE IF NOT EXISTS audit (id INTEGER PRIMARY KEY, app TEXT NOT NULL, entry BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS observations (
    id INTEGER PRIMARY KEY, app TEXT NOT NULL, rollout TEXT NOT NULL, batch BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS samples (id INTEGER PRIMARY KEY, app TEXT NOT NULL, sample BLOB NOT NULL);
PRAGMA user_version = {FORMAT};
"""


class SqliteStore:
    def __init__(self, path: Path, app: str) -> None:
        self.path, self.app = path, app
        self._connection: sqlite3.Connection | None = None

    def load(self) -> State | None:
        with self._transaction() as database:
            row = database.execute("SELECT document FROM state WHERE app = ?", (self.app,)).fetchone()
            return TypeAdapter(State).validate_json(row[0]) if row else None

    def save(self, state: State, entries: Sequence[Entry], replacing: int | None) -> None:
        """Compare and swap: `replacing` is the version that must be there, or None for an empty store."""
        with self._transaction() as database:
            self._expect(database, replacing)
            database.execute(
                "REPLACE INTO state VALUES (?, ?, ?, NULL)", (self.app, state.version, orjson.dumps(state))
            )
            database.executemany(
                "INSERT INTO audit VALUES (NULL, ?, ?)", [(self.app, orjson.dumps(e)) for e in entries]
            )
            live = state.live.rollout.id if state.live else ""
            database.execute("DELETE FROM observations WHERE app = ? AND rollout != ?", (self.app, live))

    def append(self, state: State, now: float, observations: Sequence[Observation], samples: Sequence[Any]) -> None:
        """It always writes, so that a store that has failed is noticed also when there is no traffic."""
        with self._transaction() as database:
            self._expect(database, state.version)
            database.execute("UPDATE state SET seen = ? WHERE app = ?", (now, self.app))
            if observations and state.live:
                batch = orjson.dumps(
                    [(kind, at, *ticket, value, cost) for kind, at, ticket, value, cost in observations]
                )
                database.execute(
                    "INSERT INTO observations VALUES (NULL, ?, ?, ?)", (self.app, state.live.rollout.id, batch)
                )
            if samples:
                database.executemany("INSERT INTO samples VALUES (NULL, ?, ?)", [(self.app, each) for each in samples])
                oldest = "(SELECT max(id) FROM samples) - ?"
                database.execute(f"DELETE FROM samples WHERE app = ? AND id <= {oldest}", (self.app, MOST_SAMPLES))

    def observations(self, rollout: str) -> Iterator[Observation]:
        with self._transaction() as database:
            query = "SELECT batch FROM observations WHERE app = ? AND rollout = ? ORDER BY id"
            for (batch,) in database.execute(query, (self.app, rollout)):
                for kind, at, *ticket, value, cost in orjson.loads(batch):
                    yield Observation(kind, at, Ticket(*ticket), value, cost)

    def trail(self, most: int) -> list[dict[str, Any]]:
        """The latest entries, oldest first."""
        with self._transaction() as database:
            rows = database.execute("SELECT entry FROM audit WHERE app = ? ORDER BY id DESC LIMIT ?", (self.app, most))
            return [orjson.loads(entry) for (entry,) in rows][::-1]

    def samples(self, after: int, most: int) -> list[tuple[int, bytes]]:
        with self._transaction() as database:
            query = "SELECT id, sample FROM samples WHERE app = ? AND id > ? ORDER BY id LIMIT ?"
            return database.execute(query, (self.app, after, most)).fetchall()

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            with suppress(sqlite3.Error):
                connection.close()

    def _expect(self, database: sqlite3.Connection, version: int | None) -> None:
        row = database.execute("SELECT version FROM state WHERE app = ?", (self.app,)).fetchone()
        if (row[0] if row else None) != version:
            raise Conflict(f"The store {self.path} was changed by another process.")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self.path.exists():  # SQLite would go on writing to a deleted file
                self.close()
            database = self._connection = self._connection or self._open()
            with database:
                database.execute("BEGIN IMMEDIATE")
                yield database
        except (sqlite3.Error, OSError, ValidationError, orjson.JSONDecodeError) as error:
            self.close()
            raise StoreError(f"Cannot use the store {self.path}: {str(error).splitlines()[0]}.") from None

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        database = sqlite3.connect(self.path, timeout=1, isolation_level=None)
        if (found := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            database.close()
            raise StoreError(f"The store {self.path} has format {found}, and this Pitbird reads {FORMAT}. Upgrade it.")
        database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {_SCHEMA}")
        return database
