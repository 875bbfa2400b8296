"""`notes.jsonl`: what each note was taken to mean, and every approval and withdrawal, in order.

An entry is one of:
- a note: `key`, `note`, `source`, `time`, `by`, `statements`, `rank`, `questions`, and `items`, each with
  its `number`, `fact`, what it `replaces`, whether it `waits` for approval, and its `text`.
  Of facts that overlap the later wins, unless it `yields`, as a calendar's series does to a closure.
  That of a work order or an event also has its `record` (see `records.py`), and the facts that it `keeps`.
- `{"approve": NUMBER}` or `{"withdraw": NUMBER}`
- `{"propose": NOTE}`, from another program, which the run then enters as a note
"""

import json
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from zonepilot.core.facts import Fact
from zonepilot.core.files import append, drop_cut_line, reading, refuse_newer
from zonepilot.core.text import one_line

FORMAT, JOURNAL = 1, "notes.jsonl"
Entry = dict[str, Any]
ItemState = Literal["waiting", "standing", "withdrawn", "done"]


class FactState:
    """`active` facts are in force. `waiting` has the items that are yet to be approved.

    `read` has the keys of the notes that are answered, and `unread` says why some of them reached no reader.
    """

    LEARNT = ("active", "waiting", "read", "unread", "entries", "last_number")

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.active: dict[int, Fact] = {}
        self.waiting: dict[int, Entry] = {}
        self.read: set[str] = set()
        self.unread: dict[str, str] = {}
        self.entries = self.last_number = 0
        self.add(entries)

    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.entries += 1
            if item := self.waiting.pop(entry.get("approve", 0), None):
                self._apply(item)
            self.waiting.pop(entry.get("withdraw", 0), None)
            self.active.pop(entry.get("withdraw", 0), None)
            self.read.update([entry["key"]] if "key" in entry else [])
            if entry.get("by") == "":
                self.unread[entry["key"]] = " ".join(entry["questions"])
            for item in entry.get("items", ()):
                self.last_number = item["number"]
                if replaced := self.waiting.pop(item["replaces"], None):
                    item = item | {"replaces": replaced["replaces"] if item["fact"] else None}
                if item["waits"] and (item["fact"] or item["replaces"]):
                    self.waiting[item["number"]] = item
                else:
                    self._apply(item)

    def plus(self, entries: Iterable[Entry]) -> "FactState":
        other = FactState()
        other.active, other.waiting = dict(self.active), dict(self.waiting)
        other.add(entries)
        return other

    @property
    def changeable(self) -> dict[int, Fact]:
        """What a later note can mean: all as it would stand if everything were approved."""
        return self.plus({"approve": number} for number in self.waiting).active

    def state(self, item: Entry) -> ItemState:
        """`waiting`, `standing` (active), `withdrawn`, or `done` for an item that only withdraws another."""
        if item["number"] in self.waiting:
            return "waiting"
        if item["fact"]:
            return "standing" if item["number"] in self.active else "withdrawn"
        return "withdrawn" if item["replaces"] in self.active else "done"

    def _apply(self, item: Entry) -> None:
        self.active.pop(item["replaces"], None)
        if item["fact"]:
            self.active[item["number"]] = Fact.from_stored(item["fact"])
        if item["fact"] and item.get("yields"):
            self.active = {item["number"]: self.active[item["number"]]} | self.active


class Journal:
    """A run and `zonepilot facts` both add to it. With no folder it is kept in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        self._path = folder and folder / JOURNAL
        self._entries: list[Entry] = []
        self._bytes_read, self._lock = 0, threading.Lock()

    def since(self, count: int) -> list[Entry]:
        with self._lock:
            if self._path and self._path.exists():
                with reading(self._path), self._path.open("rb") as file:
                    file.seek(self._bytes_read)
                    for line in (each for each in file if each.endswith(b"\n")):
                        entry = json.loads(line)
                        refuse_newer(self._path, entry.get("format", FORMAT), FORMAT)
                        self._entries += [] if "format" in entry else [entry]
                        self._bytes_read += len(line)
            return self._entries[count:]

    def add(self, entry: Entry) -> None:
        if self._path is None:
            self._entries.append(entry)
            return
        with _writing_to(self._path):
            lines = [entry] if self._path.stat().st_size else [{"format": FORMAT}, entry]
            append(self._path, "".join(json.dumps(each) + "\n" for each in lines).encode())


def answer_lines(entry: Entry, fact_state: FactState) -> list[str]:
    """A note's short answer, as things stand."""
    marks = {"waiting": " Waits for approval.", "withdrawn": " Since withdrawn or replaced."}
    lines = [
        f"{each['number']}. {each['text']}{marks.get(fact_state.state(each), '')}" for each in entry["items"]
    ]
    lines += [f"Fact {each} stays as it is." for each in entry.get("keeps", ())]
    lines += [f"Unclear: {each}" for each in entry["questions"]]
    return [one_line(each, 1000) for each in lines] or ["Nothing in it for the heating or cooling."]


def notes_and_states(folder: Path) -> list[Entry]:
    """A run's notes, each with its `answer`, and each item with its `state`."""
    entries = Journal(folder).since(0)
    with reading(folder / JOURNAL):
        fact_state = FactState(entries)
        return [
            each
            | {
                "answer": answer_lines(each, fact_state),
                "items": [one | {"state": fact_state.state(one)} for one in each["items"]],
            }
            for each in entries
            if "key" in each
        ]


@contextmanager
def _writing_to(path: Path) -> Iterator[None]:
    with FileLock(path.with_name(".notes.lock")):
        drop_cut_line(path)
        yield
