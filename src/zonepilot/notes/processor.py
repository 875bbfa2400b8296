"""Takes each note from the inbox once, has it read, and enters the answer in the journal."""

import logging
from collections import Counter
from collections.abc import Container
from datetime import datetime, tzinfo
from typing import Any

from zonepilot.core.errors import InputError, OverBudgetError, RunError
from zonepilot.core.facts import Fact
from zonepilot.core.text import one_line
from zonepilot.notes.answers import FeasibilityCheck, in_words
from zonepilot.notes.clarifying import read_with_answer
from zonepilot.notes.inbox import Arrivals, Note
from zonepilot.notes.interpreting import Change, Reading
from zonepilot.notes.journal import Entry, FactState, Journal, answer_lines
from zonepilot.notes.reader import MAX_NOTE_CHARACTERS, Reader
from zonepilot.notes.records import RecordState

_MOST_TRIES, _MOST_ALARMS = 3, 5
_PLAIN_NOTE = "Thank you."
_log = logging.getLogger(__name__)


class NoteProcessor:
    """A fact whose kind is in `needs_approval` waits for it, and so does a change to one."""

    def __init__(
        self,
        inbox: Arrivals,
        reader: Reader,
        feasibility: FeasibilityCheck,
        needs_approval: Container[str],
    ) -> None:
        self.journal, self.logs_answers = Journal(), False
        self._inbox, self._reader, self._needs_approval = inbox, reader, needs_approval
        self._fact_state, self._failures = FactState(), Counter[str]()
        self._feasibility, self._notes, self._proposed = feasibility, list[Note](), list[Note]()
        self._records = RecordState(reader.site_context, self._fact_state)

    @property
    def alarms(self) -> dict[str, str]:
        """Of the files that cannot be read, and the notes that could not be and are still there."""
        unread, fix = self._fact_state.unread, "Correct or delete it to clear this alarm."
        files = [
            (f"notes {name}", f"Notes cannot be read. {why}") for name, why in self._inbox.problems.items()
        ]
        notes = [
            (f"note {each.key}", f"{each.source} was not read. {unread[each.key]} {fix}")
            for each in self._notes
            if each.key in unread
        ]
        return dict(files[:_MOST_ALARMS] + notes[:_MOST_ALARMS])

    def read_next(self, now: datetime, until: datetime, time_zone: tzinfo | None) -> bool:
        """Whether there was a note, stamped `until` at the latest, and it was read.

        A note whose call fails keeps its turn, since those after it may change it. Only a failure
        that is not the note's own, such as a refused key, is raised.
        """
        fact_state = self._fact_state
        fact_state.add(entries := self.journal.since(fact_state.entries))
        self._records.add(entries)
        self._proposed += [Note.from_stored(each["propose"]) for each in entries if "propose" in each]
        self._notes = [*self._inbox.notes(now, time_zone, self._records), *self._proposed]
        due = [
            each for each in self._notes if each.key not in fact_state.read and (each.stamp or now) <= until
        ]
        if not due:
            return False
        note = min(due, key=lambda each: each.stamp or now)
        try:
            note, reading = self._read(note, now)
            entry = self._entry(note, now, reading)
        except OverBudgetError:
            raise
        except Exception as error:
            if (question := self._question(note, now, error)) is None:
                return False
            entry = self._entry(note, now, Reading(questions=(question,)))
        self.journal.add(entry)
        if self.logs_answers:
            _log.info(
                "Note of %s: %s\n  %s",
                entry["time"],
                one_line(note.text, 300),
                "\n  ".join(answer_lines(entry, fact_state.plus([entry]))),
            )
        return True

    def _read(self, note: Note, now: datetime) -> tuple[Note, Reading]:
        """With its answer worked into its text. A correction that is not understood withdraws nothing."""
        if note.problem:
            return note, Reading(questions=(note.problem,))
        earlier = self._fact_state.changeable
        own = {*note.corrects, *(self._records.numbers(note.record["id"]) if note.how else ())}
        others = {number: fact for number, fact in earlier.items() if number not in own}
        if note.facts or note.how == "given":
            reading = Reading(tuple(Change(Fact.from_stored(each)) for each in note.facts), by="its source")
        elif note.answer:
            note, reading = read_with_answer(self._reader, note, now, others)
        else:
            reading = self._reader.read(note.text, note.stamp or now, others)
        withdrawn = [Change(None, each) for each in note.corrects if each in earlier and reading.changes]
        return note, reading._replace(changes=(*reading.changes, *withdrawn))

    def _question(self, note: Note, now: datetime, error: Exception) -> str | None:
        """None for a note that is to be tried again."""
        if isinstance(error, OSError):
            self._failures[note.key] += 1
            problem = one_line(error) or type(error).__name__
            _log.warning("%s could not be read: %s", note.source, problem)
            is_last = self._failures[note.key] >= _MOST_TRIES
            return (
                f"The model failed {_MOST_TRIES} times ({problem}). Can it be sent again?"
                if is_last
                else None
            )
        if isinstance(error, InputError | RunError):  # this raises too, if the model turns every note away
            self._reader.read(_PLAIN_NOTE, now, {})
        return (
            f"Reading it failed ({cause_of(error)}). Can its dates and figures be checked, or it be reworded?"
        )

    def _entry(self, note: Note, now: datetime, reading: Reading) -> Entry:
        items: list[dict[str, Any]] = []
        earlier, site_context = self._fact_state.changeable, self._reader.site_context
        changes, kept = list(reading.changes), list[int]()
        if note.how in ("read", "given"):
            changes, kept = self._records.replacing(note.record["id"], reading, now)
        for number, (fact, replaces) in enumerate(changes, self._fact_state.last_number + 1):
            subject = fact or self._fact_state.active.get(replaces or 0)  # none, for an item that still waits
            text = f"Withdraws fact {replaces}."
            if fact:
                others = {each: one for each, one in earlier.items() if each != replaces}
                text = in_words(fact, site_context, self._feasibility.shortfall(fact, now, others))
            items.append(
                {
                    "number": number,
                    "fact": fact and fact.stored(),
                    "replaces": replaces,
                    "waits": subject is not None
                    and (note.is_proposal or subject.kind in self._needs_approval),
                    "text": f"{text} It replaces fact {replaces}." if fact and replaces else text,
                }
                | ({"yields": True} if note.record.get("series") and fact and fact.kind == "use" else {})
            )
        return {
            "key": note.key,
            "note": note.text[:MAX_NOTE_CHARACTERS],
            "source": note.source,
            "time": f"{note.stamp or now:%Y-%m-%d %H:%M}",
            "by": reading.by,
            "statements": list(reading.statements),
            "rank": reading.rank,
            "items": items,
            "questions": list(reading.questions),
        } | ({"record": note.record, "keeps": kept} if note.record else {})


def cause_of(error: Exception) -> str:
    """Only our own messages are known to hold no secret."""
    return one_line(error) if isinstance(error, InputError | RunError) else type(error).__name__
