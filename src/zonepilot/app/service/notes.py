"""Notes from the page and from the site's inbox, each with the date that it first had."""

import json
import sqlite3
import threading
import uuid
from collections.abc import Container
from datetime import datetime, tzinfo
from pathlib import Path

from zonepilot.app.service.audit import Audit
from zonepilot.app.service.database import Connection, insert
from zonepilot.app.service.refusals import ConflictError, NotFoundError
from zonepilot.core.fact_effects import current
from zonepilot.core.facts import Fact
from zonepilot.core.text import one_line
from zonepilot.notes.inbox import Inbox, Note
from zonepilot.notes.journal import Entry, FactState, Journal

NOTES = (
    "SELECT notes.*, journal.entry AS reading, "
    "(SELECT max(id) FROM notes AS later WHERE follows = notes.id AND closed IS NULL) AS followed_by "
    "FROM notes LEFT JOIN journal ON journal.id = notes.entry"
)
_ASKING = (
    f"SELECT id FROM ({NOTES} ORDER BY notes.id DESC LIMIT 200) "
    "WHERE closed IS NULL AND followed_by IS NULL AND json_array_length(reading, '$.questions')"
)


def arrival_of(row: sqlite3.Row) -> Note:
    return Note.from_stored(json.loads(row["arrival"]))


def items_of(row: sqlite3.Row) -> list[Entry]:
    items: list[Entry] = json.loads(row["reading"])["items"] if row["reading"] else []
    return items


class NoteBook(Journal):
    """The journal of a `NoteProcessor`, and its inbox. `state` is replaced and never changed."""

    def __init__(self, audit: Audit) -> None:
        self._audit, self._database, self._changing = audit, audit.database, threading.Lock()
        self.state = FactState(self.since(0))
        self._inbox, self._known = Inbox(None), set[str]()
        self.problems: dict[str, str] = {}

    def watch(self, path: Path | None, max_age_days: float | None) -> None:
        """Take notes from this file or folder too."""
        self._inbox = Inbox(path, True, max_age_days)

    def facts(self) -> list[Fact]:
        return list(self.state.active.values())

    def row(self, number: int) -> sqlite3.Row:
        if not (rows := self._database.rows(f"{NOTES} WHERE notes.id = ?", number)):
            raise NotFoundError(f"There is no note {number}.")
        return rows[0]

    def open_rows(self, now: datetime) -> list[sqlite3.Row]:
        """Of the notes that wait for approval, have a fact that has not ended, or have lately asked."""
        state = self.state
        in_force = {*map(id, current([*state.active.values()], now))}
        numbers = [*state.waiting, *(number for number, each in state.active.items() if id(each) in in_force)]
        owners = "SELECT note FROM facts WHERE number IN (SELECT value FROM json_each(?))"
        query = f"{NOTES} WHERE notes.id IN ({owners} UNION {_ASKING}) ORDER BY notes.id DESC"
        return self._database.rows(query, json.dumps(numbers))

    def write(self, author: str, text: str) -> int:
        """Returns the note's number."""
        with self._audit.change(author, f"Wrote a note: {one_line(text, 300)}") as connection:
            return add_note(connection, author, self._new(author, text))

    def approve(self, author: str, number: int) -> None:
        with self._changing:
            row = self.row(number)
            if not (waiting := self._numbers(row, self.state.waiting)) or row["followed_by"]:
                raise ConflictError(f"Note {number} no longer waits for approval. Look at it again.")
            self._act(author, f"Approved note {number}.", row, [{"approve": each} for each in waiting])

    def reject(self, author: str, number: int) -> None:
        with self._changing:
            row = self.row(number)
            if row["closed"] or row["followed_by"] or self._numbers(row, self.state.active):
                raise ConflictError(f"Note {number} has been dealt with. Look at it again.")
            entries = [{"withdraw": each} for each in self._numbers(row, self.state.waiting)]
            self._act(author, f"Rejected note {number}.", row, entries, "rejected")

    def withdraw(self, author: str, number: int) -> None:
        with self._changing:
            row = self.row(number)
            if not self._numbers(row, self.state.active):
                raise ConflictError(f"Note {number} is not in force. Look at it again.")
            numbers = self._numbers(row, self.state.waiting | self.state.active)
            self._act(
                author, f"Withdrew note {number}.", row, [{"withdraw": each} for each in numbers], "withdrawn"
            )

    def follow(self, author: str, number: int, text: str, is_answer: bool) -> int:
        """With a correction, or an answer to its question. Its facts stay in force until that is approved."""
        with self._changing:
            row = self.row(number)
            if row["closed"] or row["followed_by"] or not row["reading"]:
                raise ConflictError(f"Note {number} has been dealt with, or is being read. Look at it again.")
            earlier, reading = arrival_of(row), json.loads(row["reading"])
            if is_answer and not reading["questions"]:
                raise ConflictError(f"Note {number} asks no question.")
            note = self._new(author, text)._replace(
                corrects=(*earlier.corrects, *self._numbers(row, self.state.active))
            )
            if is_answer:
                first = datetime.fromisoformat(reading["time"])
                note = note._replace(
                    text=reading["note"], stamp=first, question=reading["questions"][0], answer=text
                )
            entries = [{"withdraw": each} for each in self._numbers(row, self.state.waiting)]
            words = f"{'Answered' if is_answer else 'Corrected'} note {number}: {one_line(text, 300)}"
            with self._audit.change(author, words) as connection:
                self._enter(connection, entries)
                later = add_note(connection, author, note, number)
            self.state = self.state.plus(entries)
            return later

    def notes(self, now: datetime, time_zone: tzinfo | None = None) -> list[Note]:
        """Those yet to be read."""
        for note in self._inbox.notes(now, time_zone):
            if note.key not in self._known and (note.stamp or now) <= now:
                with self._database.writing() as connection:
                    add_note(connection, note.source, note._replace(stamp=note.stamp or now))
                self._known.add(note.key)
        self.problems = self._inbox.problems
        unread = self._database.rows("SELECT arrival FROM notes WHERE entry IS NULL AND closed IS NULL")
        return [*map(arrival_of, unread)]

    def since(self, count: int) -> list[Entry]:
        rows = self._database.rows("SELECT entry FROM journal WHERE id > ? ORDER BY id", count)
        return [json.loads(each[0]) for each in rows]

    def add(self, entry: Entry) -> None:
        """A note's reading, unless the note was rejected meanwhile."""
        with self._changing:
            ((note, closed),) = self._database.rows(
                "SELECT id, closed FROM notes WHERE key = ?", entry["key"]
            )
            if closed:
                return
            with self._database.writing() as connection:
                number = self._enter(connection, [entry])
                connection.execute("UPDATE notes SET entry = ? WHERE id = ?", (number, note))
                for item in entry["items"]:
                    insert(connection, "facts", number=item["number"], note=note)
            self.state = self.state.plus([entry])

    def _new(self, author: str, text: str) -> Note:
        return Note(uuid.uuid4().hex, text, f"{author}'s note", self._audit.now().replace(tzinfo=None))

    def _numbers(self, row: sqlite3.Row, among: Container[int]) -> list[int]:
        return [each["number"] for each in items_of(row) if each["number"] in among]

    def _act(
        self, author: str, words: str, row: sqlite3.Row, entries: list[Entry], closed: str | None = None
    ) -> None:
        with self._audit.change(
            author, " ".join([words, *(each["text"] for each in items_of(row))])
        ) as connection:
            self._enter(connection, entries)
            connection.execute("UPDATE notes SET closed = ? WHERE id = ?", (closed, row["id"]))
        self.state = self.state.plus(entries)

    def _enter(self, connection: Connection, entries: list[Entry]) -> int:
        numbers = [
            insert(connection, "journal", time=self._audit.stamp(), entry=json.dumps(each))
            for each in entries
        ]
        return max(numbers, default=0)


def add_note(connection: Connection, author: str, note: Note, follows: int | None = None) -> int:
    arrival = json.dumps(note._asdict(), default=str)
    return insert(
        connection, "notes", "IGNORE", key=note.key, author=author, arrival=arrival, follows=follows
    )
