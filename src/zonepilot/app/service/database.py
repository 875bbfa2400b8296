"""`state.db`, which has all that a service knows. Its `user_version` counts the migrations applied."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from zonepilot.core.errors import InputError, WriteError
from zonepilot.core.files import make_folder, refuse_newer, refuse_occupied, sole_writer

DATABASE = "state.db"
MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
Connection = sqlite3.Connection


class Database:
    """Any thread may use it. A read never waits for a write, and a write is on disk once it returns.

    `is_new_allowed` is for the service, which has locked the folder.
    """

    def __init__(self, folder: Path, is_new_allowed: bool = False) -> None:
        self.path = folder / DATABASE
        if not (self.path.exists() or is_new_allowed):
            raise InputError(f"{folder} is not a service's state: it has no {DATABASE}.")
        self.write_lock, self._read_lock = threading.RLock(), threading.Lock()
        try:
            if not self.path.exists():
                self.path.touch(0o600)
            self._writer, self._reader = self._connect("rw"), self._connect("ro")
            if self._version() < len(MIGRATIONS):
                with nullcontext() if is_new_allowed else sole_writer(folder):  # not under an older service
                    self._migrate()
        except sqlite3.OperationalError as error:
            raise WriteError(f"Cannot open {self.path}: {error}.") from None
        except sqlite3.DatabaseError:
            raise InputError(f"{self.path} is damaged. Start from a backup.") from None

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._read_lock:
            return self._reader.execute(query, values).fetchall()

    def value(self, query: str, *values: object) -> Any:
        """The first of the first row, or None."""
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    def document(self, name: str) -> Any:
        return json.loads(self.value("SELECT content FROM documents WHERE name = ?", name) or "null")

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction."""
        try:
            with self.write_lock, self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                yield self._writer
        except sqlite3.OperationalError as error:
            raise WriteError(f"Cannot write {self.path}: {error}.") from None

    def back_up(self, folder: Path) -> None:
        """As it stands at one instant, to a folder that can be served in its place."""
        refuse_occupied(folder, "Choose another --out.")
        make_folder(folder)
        partial = folder / f".{DATABASE}.partial"
        try:
            partial.unlink(missing_ok=True)
            partial.touch(0o600)
            with closing(self._connect("ro")) as source, closing(sqlite3.connect(partial)) as copy:
                source.backup(copy)
            partial.replace(folder / DATABASE)
        except sqlite3.OperationalError as error:
            raise WriteError(f"Cannot write {folder / DATABASE}: {error}.") from None
        finally:
            partial.unlink(missing_ok=True)

    def close(self) -> None:
        """A reader that closes last leaves SQLite's side files, which a start on a full disk cannot make."""
        with self._read_lock, self.write_lock:
            with suppress(sqlite3.Error):
                self._writer.executescript("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE);")
            self._writer.close()
            self._reader.close()

    def _connect(self, mode: str) -> Connection:
        address = f"{self.path.absolute().as_uri()}?mode={mode}"
        connection = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
        )
        return connection

    def _version(self) -> int:
        refuse_newer(self.path, done := int(self.value("PRAGMA user_version")), len(MIGRATIONS))
        return done

    def _migrate(self) -> None:
        done = self._version()
        for number, path in enumerate(MIGRATIONS[done:], done + 1):
            script = path.read_text(encoding="utf-8")
            with self._writer:
                self._writer.executescript(f"BEGIN; {script}\n; PRAGMA user_version = {number}; COMMIT;")


def insert(connection: Connection, table: str, conflict: str = "ABORT", **values: object) -> int:
    """Returns the row's id."""
    columns, marks = ", ".join(values), ", ".join("?" * len(values))
    query = f"INSERT OR {conflict} INTO {table} ({columns}) VALUES ({marks})"
    return connection.execute(query, tuple(values.values())).lastrowid or 0


def put_document(connection: Connection, name: str, content: object) -> None:
    insert(connection, "documents", "REPLACE", name=name, content=json.dumps(content, default=str))
