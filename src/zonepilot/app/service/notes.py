"""Notes from the page and from the site's inbox, each with the date that it first had."""

import json
import sqlite3
import threading
import time
import uuid
from collections.abc import Container
from datetime import datetime, tzinfo
from pathlib import Path

from zonepilot.app.service.audit import Audit
from zonepilot.app.service.database import Connection, insert, put_document
from zonepilot.app.service.refusals import ConflictError, NotFoundError
from zonepilot.core.errors import InputError
from zonepilot.core.fact_effects import current
from zonepilot.core.facts import Fact
from zonepilot.core.files import MAX_TEXT_BYTES, pinned, refuse_newer
from zonepilot.core.text import one_line, printable
from zonepilot.notes.emails import Email, parse_email
from zonepilot.notes.exports import Export, read_export
from zonepilot.notes.inbox import FORMATS, Inbox, Note, dated, read_file
from zonepilot.notes.journal import Entry, FactState, Journal
from zonepilot.notes.reader import MAX_NOTE_CHARACTERS
from zonepilot.notes.records import RecordState, digest

_UPLOAD, _UPLOAD_FORMAT, _MOST_UPLOADS = "upload ", 1, 200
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
        self._uploads: dict[str, tuple[float, Export]] | None = None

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
        note = self._new(author, text)
        with self._audit.change(author, f"Wrote a note: {one_line(note.text, 300)}") as connection:
            return add_note(connection, author, note)

    def upload(self, author: str, name: str, content: bytes) -> str:
        """Says what will happen. An export replaces the last of its name, unless it is an invitation."""
        path, words = Path(name), f"Uploaded {name}."
        if path.suffix.lower() not in FORMATS:
            raise InputError(f"{name} is not an .eml, .csv or .ics file. Save it as one, or paste its text.")
        if path.suffix.lower() != ".eml" and len(content) > MAX_TEXT_BYTES:
            raise InputError(f"{name} is larger than the limit of {MAX_TEXT_BYTES:,} bytes.")
        with pinned({path: content}):
            notes, export = read_file(path, name)
        if export is None:
            if number := self._database.value("SELECT id FROM notes WHERE key = ?", notes[0].key):
                return f"{name} came before, as note {number}."
            with self._audit.change(author, words) as connection:
                return f"{name} is note {add_note(connection, author, self._dated(notes[0]))}."
        key = _UPLOAD + name + f" {digest(export.text)}" * (export.is_calendar and not export.is_whole)
        with self._changing:
            uploads = {each: one for each, one in self._uploaded().items() if each != key}
            uploads[key] = (saved := time.time()), export
            stored = {"name": name, "saved": saved, "text": export.text, "is_calendar": export.is_calendar}
            with self._audit.change(author, words) as connection:
                put_document(connection, key, {"format": _UPLOAD_FORMAT, **stored})
                for oldest in list(uploads)[:-_MOST_UPLOADS]:
                    connection.execute("DELETE FROM documents WHERE name = ?", (oldest,))
            self._uploads = dict(list(uploads.items())[-_MOST_UPLOADS:])
        what = ("event" if export.is_calendar else "work order") + "s" * (len(export.ids) != 1)
        return f"{name} has {len(export.ids):,} {what}. Whatever is new or has changed will become a note."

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
                corrects=(*earlier.corrects, *self._numbers(row, self.state.active)),
                record={"id": earlier.record["id"]} if earlier.record else {},
            )
            words = f"{'Answered' if is_answer else 'Corrected'} note {number}: {one_line(note.text, 300)}"
            if is_answer:
                first = datetime.fromisoformat(reading["time"])
                note = note._replace(
                    text=reading["note"], stamp=first, question=reading["questions"][0], answer=note.text
                )
            entries = [{"withdraw": each} for each in self._numbers(row, self.state.waiting)]
            with self._audit.change(author, words) as connection:
                self._enter(connection, entries)
                later = add_note(connection, author, note, number)
            self.state = self.state.plus(entries)
            return later

    def notes(self, now: datetime, time_zone: tzinfo | None, records: RecordState) -> list[Note]:
        """Those yet to be read. A record's next note follows its last, once that has been read."""
        with self._changing:
            self._inbox.uploads = list(self._uploaded().values())
        unread = self._unread()
        queued = {each.record["id"] for each in unread if each.record}
        new = [
            each
            for each in self._inbox.notes(now, time_zone, records)
            if each.key not in self._known
            and (each.stamp or now) <= now
            and each.record.get("id") not in queued
        ]
        self.problems = self._inbox.problems
        if not new:
            return unread
        with self._database.writing() as connection:
            for note in new:
                last = self._database.value("SELECT id FROM notes WHERE key = ?", note.record.get("after"))
                add_note(connection, note.source, note._replace(stamp=note.stamp or now), last)
        self._known.update(each.key for each in new)
        return self._unread()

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
        """Of a pasted e-mail, only its new text and its date are kept."""
        text, sent = parse_email(text) or Email(text)
        if not 0 < len(text := printable(" ".join(text.split()))) <= MAX_NOTE_CHARACTERS:
            raise InputError(
                f"A note may have 1 to {MAX_NOTE_CHARACTERS:,} characters, and this has {len(text):,}, "
                "not counting an e-mail's headers, signature and quoted thread."
            )
        return self._dated(Note(uuid.uuid4().hex, text, f"{author}'s note", None, sent=sent))

    def _dated(self, note: Note) -> Note:
        now = self._audit.now()
        note = dated(note, wall := now.replace(tzinfo=None), now.tzinfo, is_live=True)
        return note._replace(stamp=note.stamp or wall)

    def _unread(self) -> list[Note]:
        rows = self._database.rows("SELECT arrival FROM notes WHERE entry IS NULL AND closed IS NULL")
        return [*map(arrival_of, rows)]

    def _uploaded(self) -> dict[str, tuple[float, Export]]:
        """The oldest first. They are parsed when first needed, so that a start is not held up."""
        if self._uploads is None:
            query = "SELECT name, content FROM documents WHERE name GLOB ? ORDER BY rowid"
            stored = {key: json.loads(each) for key, each in self._database.rows(query, f"{_UPLOAD}*")}
            for each in stored.values():
                refuse_newer(self._database.path, each["format"], _UPLOAD_FORMAT)
            self._uploads = {
                key: (each["saved"], read_export(each["text"], each["name"], each["is_calendar"]))
                for key, each in stored.items()
            }
        return self._uploads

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
