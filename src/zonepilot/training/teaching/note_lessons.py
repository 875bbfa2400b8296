"""Labelled notes, and variations on them, so that a model learns their sense and not their names."""

import calendar
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from zonepilot.core.errors import InputError
from zonepilot.core.files import read_text
from zonepilot.core.periods import DAY_NAMES
from zonepilot.llm.note_request import ENGLISH
from zonepilot.notes.languages import GLOSSED, language_of
from zonepilot.notes.prepared import PreparedNote
from zonepilot.notes.statements import (
    DAY_FIELDS,
    FACT_KINDS,
    JOINT,
    MONTHS,
    PLACE_FIELDS,
    WEEKDAYS,
    Statement,
    parse_statement,
)
from zonepilot.notes.times import parse_clock

NOTES_FOLDER = Path(str(files("zonepilot.training.teaching") / "notes"))
_ARROW = re.compile(r"\s=>\s")
_COUNTED_FIELDS = ("people", "min", "max", "at", "shows", "really")
_CLOCK_FIELDS = ("from", "to")
_SHORT_DAYS = ("Mon", "Tues", "Weds", "Thurs", "Fri", "Sat", "Sun")
_KNOWN_NAMES = 0.7
_SHORT = 90  # characters, of a note that may be joined to another


class Lesson(NamedTuple):
    note: str
    statements: tuple[Statement, ...]

    @property
    def answer(self) -> str:
        return JOINT.join(map(str, self.statements))

    @property
    def language(self) -> str:
        return language_of(self.note, _values(self, PLACE_FIELDS))


def shipped_lesson_files() -> list[Path]:
    return sorted(NOTES_FOLDER.glob("*.txt"))


def read_lessons(path: Path) -> list[Lesson]:
    """A line is `NOTE => STATEMENT | STATEMENT`. One that starts with `# ` is a comment."""
    lessons, text = [], normalize("NFC", read_text(path)).replace("\xa0", " ")  # as a label has its place
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith("# "):
            continue
        *note, answer = _ARROW.split(line)
        try:
            if not note:
                raise ValueError("it has no => between the note and its facts")
            lessons.append(Lesson(" => ".join(note).strip(), tuple(map(parse_statement, answer.split("|")))))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}.") from None
    if not lessons:
        raise InputError(f"{path} holds no labelled notes.")
    return lessons


def as_prepared(lesson: Lesson, language: str, random: np.random.Generator) -> Lesson:
    """As the reader will meet it. A site knows most places by the name that a note gives, but not all."""
    places = [each for each in _values(lesson, PLACE_FIELDS) if each != "all"]
    prepared = PreparedNote(lesson.note, places, language)
    text, changes = prepared.text, {each: prepared.worded(each) for each in places}
    for stand_in, place in prepared.stand_ins.items():
        if random.random() < _KNOWN_NAMES or not changes[place]:
            changes[place] = stand_in
        text = text.replace(stand_in, changes[place])
    lesson = _relabelled(lesson, text, PLACE_FIELDS, changes)
    return lesson if language == ENGLISH else _with_times_as_written(lesson)


def _with_times_as_written(lesson: Lesson) -> Lesson:
    """One form of a time for each wording, so that the model need not guess a labeller's habit."""

    def written(clock: str) -> str:
        hour, minute = divmod(parse_clock(clock) or 0, 60)
        if hour > 12 and re.search(rf"(?<!\d){hour}(?!\d)", lesson.note):
            return f"{hour}:{minute:02}"
        return f"{hour % 12 or 12}{f':{minute:02}' if minute else ''}{'am' if hour < 12 else 'pm'}"

    clocks = {each: written(each) for each in _values(lesson, _CLOCK_FIELDS)}
    return _relabelled(lesson, lesson.note, _CLOCK_FIELDS, clocks)


class Augmenter:
    """Its English `lessons` lend their places and their short notes to others."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        places = {place for each in lessons for place in _values(each, PLACE_FIELDS) if place != "all"}
        self._places = sorted(each for each in places if each.isascii())
        standing_alone = (*FACT_KINDS, "none")
        self._short = [
            each
            for each in lessons
            if len(each.note) < _SHORT and all(one.kind in standing_alone for one in each.statements)
        ]
        self._joinable = {each.note for each in self._short}

    def of(self, lesson: Lesson, random: np.random.Generator) -> Lesson:
        """A variation, prepared for the model."""
        if (language := lesson.language) in GLOSSED:
            lesson = _other_figures(as_prepared(lesson, language, random), random)
            return _other_months(_other_days(lesson, random), random)
        if lesson.note in self._joinable and random.random() < 0.3:
            lesson = _joined(lesson, self._short[random.integers(len(self._short))])
        lesson = _other_figures(lesson, random)
        for place in _values(lesson, PLACE_FIELDS):
            if place != "all" and place.isascii() and random.random() < 0.5:
                lesson = _swapped(
                    lesson, PLACE_FIELDS, place, self._places[random.integers(len(self._places))]
                )
        for vary in (_other_days, _other_months, _other_minutes):
            lesson = vary(lesson, random)
        case = random.choice(3, p=(0.87, 0.1, 0.03))
        lesson = _with_slips(lesson, random) if random.random() < 0.15 else lesson
        return as_prepared(_in_case(lesson, (str, str.lower, str.upper)[case]), ENGLISH, random)


def _values(lesson: Lesson, names: tuple[str, ...]) -> list[str]:
    found = (value for each in lesson.statements for name, value in each.fields if name in names)
    return list(dict.fromkeys(found))


def _relabelled(lesson: Lesson, note: str, names: tuple[str, ...], changes: dict[str, str]) -> Lesson:
    def changed(statement: Statement) -> Statement:
        fields = (
            (name, changes.get(value, value) if name in names else value) for name, value in statement.fields
        )
        return replace(statement, fields=tuple(fields))

    return Lesson(note, tuple(map(changed, lesson.statements)))


def _swapped(lesson: Lesson, names: tuple[str, ...], old: str, new: str) -> Lesson:
    """Only where the old words stand once, and alone."""
    pattern = rf"(?<![\w.:/]){re.escape(old)}(?![\w:/]|\.\d)"
    is_part = any(old in each and old != each for each in _values(lesson, PLACE_FIELDS))
    if is_part or lesson.note.casefold().count(old.casefold()) != 1 or not re.search(pattern, lesson.note):
        return lesson
    return _relabelled(lesson, lesson.note.replace(old, new), names, {old: new})


def _other_days(lesson: Lesson, random: np.random.Generator) -> Lesson:
    days, note = _values(lesson, DAY_FIELDS), lesson.note
    spelt = dict(zip(WEEKDAYS, DAY_NAMES, strict=True))
    if not days or "week" in note.casefold() or not all(day in spelt and spelt[day] in note for day in days):
        return lesson
    turn = int(random.integers(7))
    later = {day: WEEKDAYS[(index + turn) % 7] for index, day in enumerate(WEEKDAYS)}
    if random.random() < 0.15 and not re.search("days", note):
        spelt = dict(zip(WEEKDAYS, _SHORT_DAYS, strict=True))
    note = re.sub("|".join(DAY_NAMES), lambda match: spelt[later[match[0][:3].lower()]], note)
    return _relabelled(lesson, note, DAY_FIELDS, later)


def _other_months(lesson: Lesson, random: np.random.Generator) -> Lesson:
    days = [each for each in _values(lesson, DAY_FIELDS) if each[:3] in MONTHS]
    names = dict(zip(MONTHS, calendar.month_name[1:], strict=True))
    if not days or not all(names[each[:3]] in lesson.note for each in days):
        return lesson
    turn = int(random.integers(12))
    later = {month: MONTHS[(index + turn) % 12] for index, month in enumerate(MONTHS)}
    length = random.choice([3, 9, 9])

    def renamed(match: re.Match[str]) -> str:
        name = names[later[match[0][:3].lower()]][:length]
        return "Sept" if name == "Sep" else name

    note = re.sub(rf"\b(?:{'|'.join(names[each[:3]] for each in days)})\b", renamed, lesson.note)
    return _relabelled(lesson, note, DAY_FIELDS, {each: later[each[:3]] + each[3:] for each in days})


def _other_minutes(lesson: Lesson, random: np.random.Generator) -> Lesson:
    """`3` becomes `3:30` or `3.45`, where that figure stands once in the note and once in its label."""
    mark = random.choice([":", "."])
    for clock in _values(lesson, _CLOCK_FIELDS):
        hour, note = clock.rstrip("apm"), lesson.note
        alone = rf"(?<![\w.:/]){hour}(?=[ap]m\b|(?![\w:/]|\.\d| o'clock))"
        is_once = all(re.findall(r"\d+", each).count(hour) == 1 for each in (note, lesson.answer))
        if is_once and re.search(alone, note) and random.random() < 0.2:
            minutes = random.choice(["15", "30", "30", "45"])
            note = re.sub(alone, f"{hour}{mark}{minutes}", note)
            lesson = _relabelled(lesson, note, _CLOCK_FIELDS, {clock: f"{hour}:{minutes}{clock[-2:]}"})
    return lesson


def _other_figures(lesson: Lesson, random: np.random.Generator) -> Lesson:
    """All move alike, so a range stays one."""
    shift, figures = int(random.integers(-2, 4)), _values(lesson, _COUNTED_FIELDS)
    numbers = {each: each.rstrip("CF") for each in figures}
    found = re.findall(r"\d+", lesson.note)
    if not all(each.isdigit() and int(each) > 4 and found.count(each) == 1 for each in numbers.values()):
        return lesson
    moved = {each: str(int(each) + shift) for each in numbers.values()}
    note = re.sub(r"\d+", lambda match: moved.get(match[0], match[0]), lesson.note)
    changes = {each: each.replace(number, moved[number]) for each, number in numbers.items()}
    return _relabelled(lesson, note, _COUNTED_FIELDS, changes)


def _with_slips(lesson: Lesson, random: np.random.Generator) -> Lesson:
    """Some long words lose a letter, or have two swapped. Places stay, since the label copies them."""
    places = " ".join(_values(lesson, PLACE_FIELDS))

    def slipped(match: re.Match[str]) -> str:
        word, at = match[0], int(random.integers(2, len(match[0]) - 1))
        if word in places or random.random() > 0.25:
            return word
        return word[:at] + word[at + 1] + word[at] * int(random.integers(2)) + word[at + 2 :]

    return lesson._replace(note=re.sub(r"\b[a-z]{6,}\b", slipped, lesson.note))


def _in_case(lesson: Lesson, change: Callable[[str], str]) -> Lesson:
    changes = {each: change(each) for each in _values(lesson, PLACE_FIELDS) if each != "all"}
    return _relabelled(lesson, change(lesson.note), PLACE_FIELDS, changes)


def _joined(first: Lesson, second: Lesson) -> Lesson:
    facts = tuple(
        each for each in dict.fromkeys((*first.statements, *second.statements)) if each.kind != "none"
    )
    return Lesson(f"{first.note.rstrip('.')}. {second.note}", facts or first.statements)
