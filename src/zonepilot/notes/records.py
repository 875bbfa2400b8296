"""A record is a work order or a calendar event: it keeps its identity when its file is exported again.

The journal's entry for a record's note has a `record`, with these keys:
- `id`, the `file` that it came from, and `after`, the key of the note before
- `version`, which changes when the record says something else, and is empty once it is closed or gone
- `how` its facts come: `read` from its text, `given` with it, or `added` to those of the same version
- `until`, the time up to which a recurring event has been entered, if more may follow
- `series`, which is not empty for a recurring event

An operator's correction of such a note has only the `id`.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from zonepilot.core.fact_effects import current
from zonepilot.core.facts import Fact
from zonepilot.notes.interpreting import Change, Reading, SiteContext
from zonepilot.notes.journal import Entry, FactState


def digest(*parts: object) -> str:
    return hashlib.sha256("\n".join(map(str, parts)).encode(errors="replace")).hexdigest()[:20]


@dataclass
class Known:
    """What the journal has of one record. `key`, `text` and `asks` are of its last note."""

    file: str = ""
    version: str = ""
    until: str = ""
    key: str = ""
    text: str = ""
    asks: bool = False
    numbers: list[int] = field(default_factory=list)


class RecordState:
    """It is rebuilt from the journal, so a restart knows what each record said and which facts it gave."""

    def __init__(self, site_context: SiteContext, facts: FactState) -> None:
        self.site_context, self._facts = site_context, facts
        self.known: dict[str, Known] = {}
        self._owners: dict[int, Known] = {}

    def add(self, entries: Iterable[Entry]) -> None:
        """A plain note that changes a record's fact leaves the new fact with that record."""
        for entry in entries:
            known = None
            if record := entry.get("record"):
                known = self.known.setdefault(record["id"], Known())
                known.key, known.asks = entry["key"], bool(entry["questions"])
                if "version" in record:
                    known.file, known.version, known.until = (
                        record["file"],
                        record["version"],
                        record["until"],
                    )
                    known.text = entry["note"]
            for item in entry.get("items", ()):
                if owner := known or self._owners.get(item["replaces"]):
                    owner.numbers.append(item["number"])
                    self._owners[item["number"]] = owner

    def numbers(self, record: str) -> list[int]:
        return self.known[record].numbers if record in self.known else []

    def in_force(self, record: str, now: datetime) -> dict[int, Fact]:
        active = self._facts.active
        return {n: active[n] for n in self.numbers(record) if n in active and current([active[n]], now)}

    def waiting(self, record: str) -> list[int]:
        return [each for each in self.numbers(record) if each in self._facts.waiting]

    def is_open(self, record: str, now: datetime) -> bool:
        """Whether its end would change anything: it has a fact to come, an item that waits, or a question."""
        known = self.known.get(record)
        return bool(known and (known.asks or self.waiting(record) or self.in_force(record, now)))

    def is_accepted(self, record: str) -> bool:
        """Nothing of it waits, and not all of it was rejected or withdrawn."""
        return not self.waiting(record) and any(each in self._facts.active for each in self.numbers(record))

    def replacing(self, record: str, reading: Reading, now: datetime) -> tuple[list[Change], list[int]]:
        """The changes from its facts in force to those of a new version, and the facts that stay.

        Whatever an earlier version left waiting is withdrawn, so nobody can approve what is out of date.
        A version that is not understood ends no fact.
        """
        paired = [Change(None, each) for each in self.waiting(record)]
        if reading.questions and not reading.changes:
            return paired, []
        old, kept, new = self.in_force(record, now), [], []
        for change in reading.changes:
            same = [n for n, each in old.items() if change.fact and _is_same(each, change.fact, now)]
            if same:
                kept.append(same[0])
                del old[same[0]]
            else:
                new.append(change)
        for fact, replaces in new:
            alike = [n for n, each in old.items() if fact and each.kind == fact.kind and not replaces]
            paired.append(Change(fact, alike[0] if alike else replaces))
            old.pop(alike[0] if alike else 0, None)
        return [*paired, *(Change(None, each) for each in old)], kept


def _is_same(old: Fact, new: Fact, now: datetime) -> bool:
    """From now on, whatever their words."""
    span = replace(old.span, start=new.span.start)
    if replace(old, words=new.words, assumed=new.assumed, span=span) != new:
        return False
    first, last = sorted(max(each.span.start, now) for each in (old, new))
    return not span.period.covers(np.arange(np.datetime64(first, "m"), np.datetime64(last, "m"))).any()
