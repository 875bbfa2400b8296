"""A note that drew a question, read again with the answer."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime

from zonepilot.core.facts import Fact
from zonepilot.notes.inbox import Note
from zonepilot.notes.interpreting import Reading
from zonepilot.notes.reader import Reader
from zonepilot.notes.weighing import IS_THIS_RIGHT

_QUOTED = re.compile(r"(?<!\w)'([^']+)'(?!\w)")
_A_DAY = re.compile(r"\b(?:now|today|tonight|tomorrow|this|next|mon|tue|wed|thu|fri|sat|sun)", re.IGNORECASE)
_YES = re.compile(r"y|yes|yep|yeah|correct|right|ja|oui|s[ií]|是的?|对", re.IGNORECASE)


def read_with_answer(
    reader: Reader, note: Note, now: datetime, active: Mapping[int, Fact]
) -> tuple[Note, Reading]:
    """The first wording that leaves no question, or else the first. The note is returned so worded.

    "Tomorrow" goes by the day of whichever said it: the note, or its answer.
    """
    if note.question.startswith(IS_THIS_RIGHT) and _YES.fullmatch(note.answer.strip().rstrip(".!")):
        return note, reader.read(note.text, note.stamp or now, active, is_confirmed=True)
    tried = []
    for text in dict.fromkeys(_wordings(note.text, note.question, note.answer.strip().rstrip("."))):
        worded = note._replace(text=text, stamp=None if _A_DAY.search(note.answer) else note.stamp)
        tried.append((worded, reading := reader.read(text, worded.stamp or now, active)))
        if reading.changes and not reading.questions:
            return tried[-1]
    return tried[0]


def _wordings(note: str, question: str, answer: str) -> Iterator[str]:
    quoted = _QUOTED.findall(question)
    if _YES.fullmatch(answer) and len(quoted) == 2:  # Is 'this' a typo for 'that'?
        answer = quoted[1]
    if quoted and (doubted := re.search(rf"(?:\bthe )?{re.escape(quoted[0])}", note, re.IGNORECASE)):
        yield note[: doubted.start()] + answer + note[doubted.end() :]
    stem = note.rstrip(".?! ")
    if question.startswith("Which zone"):
        yield f"{stem} {answer}" if answer.lower().startswith("in ") else f"{stem} in {answer}"
    yield f"{stem}, {answer}"
    yield answer
