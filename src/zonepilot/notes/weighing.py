"""Choosing among a taught reader's answers by the note and the site, and what to ask when none is sure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from zonepilot.core.facts import Fact
from zonepilot.llm.note_request import ENGLISH
from zonepilot.notes.answers import understood
from zonepilot.notes.evidence import completed, doubts, has_its_temperatures, omissions
from zonepilot.notes.interpreting import Reading, SiteContext, interpret
from zonepilot.notes.objections import objection, what_is_missing
from zonepilot.notes.patterns import read_by_patterns
from zonepilot.notes.prepared import PreparedNote
from zonepilot.notes.statements import PLACE_FIELDS, Statement, parse_statement
from zonepilot.notes.text import NoteText, UnclearError
from zonepilot.notes.times import DateParser, take_dates

IS_THIS_RIGHT = "Is this right?"
# What is left of a reading's chance for each doubt of it, and if it fits neither the site nor the calendar.
_DOUBT_FACTOR, _MISFIT_FACTOR = 0.05, 0.1
_MINOR_FACTOR = 0.4  # if it leaves out a time or a zone that seems to be of something else
_UNLISTED_WEIGHT = 0.1  # for readings that are not among the model's candidates
_UNCLEAR = Statement("unclear")


class Weighed(NamedTuple):
    confidence: float
    reading: Reading
    doubts: Sequence[str] = ()


class Weigher:
    """For one note. Its English form is the evidence, in which a foreign site's names are English too."""

    def __init__(
        self, prepared: PreparedNote, now: datetime, site_context: SiteContext, active: Mapping[int, Fact]
    ) -> None:
        self._prepared, self._text, self._now, self._active = prepared, prepared.text, now, active
        self._site_context = in_english(site_context, prepared)

    def reading(self, chances: Mapping[str, float], least_sure: float) -> Reading:
        best = self.best_of(chances)
        reading = best.reading
        if best.confidence < least_sure and (reading.changes or not reading.questions):
            reading = reading._replace(changes=(), questions=(self._unsure(best),))
        if reading.questions and not reading.changes and (question := self._date_question()):
            return reading._replace(questions=(question,))
        return reading

    def best_of(self, chances: Mapping[str, float]) -> Weighed:
        """Answers that come to the same facts count together.

        An English note so plain that the patterns account for each of its words is read by them, unless the
        model's best answer agrees.
        """
        by_meaning = defaultdict[object, list[Weighed]](list)
        for rank, (answer, chance) in enumerate(chances.items(), 1):
            with suppress(ValueError):
                weighed = self._weighed(list(map(parse_statement, answer.split("|"))), chance, rank)
                by_meaning[_meaning(weighed.reading)].append(weighed)
        meanings = [
            max(own, key=_confidence)._replace(confidence=sum(map(_confidence, own)))
            for own in by_meaning.values()
        ]
        total = sum(map(_confidence, meanings)) + max(1 - sum(chances.values()), 0) + _UNLISTED_WEIGHT
        best = max(meanings, key=_confidence) if meanings else self._weighed([_UNCLEAR], 0.0, 1)
        if self._prepared.language == ENGLISH:
            whole = read_by_patterns(self._prepared.note, self._now, self._site_context, self._active, True)
            if whole.changes and not whole.questions:
                return Weighed(1.0, best.reading if _meaning(best.reading) == _meaning(whole) else whole)
        return best._replace(confidence=best.confidence / total)

    def _weighed(self, given: list[Statement], chance: float, rank: int) -> Weighed:
        text, site_context = self._text, self._site_context
        statements = completed(given, text, site_context.names)
        found = doubts(statements, text, site_context.places)
        question = objection(statements, text, site_context.names, self._prepared.language != ENGLISH)
        named = list(map(self._with_own_names, statements))
        if question:
            reading = Reading(questions=(question,))
        else:
            reading = interpret(
                checked(named, text), self._prepared.note, self._now, site_context, self._active, text
            )
        minor = set(omissions(statements, text, site_context.places)) - set(found)
        is_misfit = reading.questions and not question and _UNCLEAR not in statements
        weight = (
            chance
            * _DOUBT_FACTOR ** len(found)
            * _MINOR_FACTOR ** bool(minor)
            * (_MISFIT_FACTOR if is_misfit else 1)
        )
        return Weighed(
            weight,
            reading._replace(
                by="model", statements=tuple(map(str, named)), rank=rank, is_repaired=statements != given
            ),
            found,
        )

    def _with_own_names(self, statement: Statement) -> Statement:
        def own(place: str) -> str:
            for stand_in, name in self._prepared.stand_ins.items():
                place = name if place == stand_in else place.replace(stand_in, self._prepared.worded(name))
            return place

        fields = ((name, own(value) if name in PLACE_FIELDS else value) for name, value in statement.fields)
        return replace(statement, fields=tuple(fields))

    def _unsure(self, best: Weighed) -> str:
        if not best.reading.changes:
            return what_is_missing(self._text, self._site_context.names)
        guess = " ".join(
            understood(fact, self._site_context) if fact else f"Fact {replaces} is withdrawn."
            for fact, replaces in best.reading.changes
        )
        why = f"In that, {best.doubts[0]}. " if best.doubts else ""
        return f"{IS_THIS_RIGHT} {guess} {why}Answer yes, or put it more plainly, one fact a sentence."

    def _date_question(self) -> str | None:
        """A date that cannot be right is the likeliest reason that a model made nothing of a note."""
        try:
            for _, day in take_dates(NoteText(self._text)):
                DateParser(self._now).days(day, self._now.date())
        except (UnclearError, OverflowError) as error:
            return str(error)
        return None


def in_english(site_context: SiteContext, prepared: PreparedNote) -> SiteContext:
    """With an alias for each name as a foreign note's gloss may have it, unless two would share one."""
    if prepared.language == ENGLISH:
        return site_context
    zones = {**{each: (each,) for each in site_context.zones}, **site_context.aliases}
    worded = defaultdict[str, set[tuple[str, ...]]](set)
    for name, own in zones.items():
        worded[prepared.worded(name)].add(own)
    aliases = {name: own.pop() for name, own in worded.items() if len(own) == 1}
    stand_ins = {stand_in: zones[name] for stand_in, name in prepared.stand_ins.items()}
    return replace(site_context, aliases={**aliases, **zones, **stand_ins})


def checked(statements: Sequence[Statement], note: str) -> list[Statement]:
    """One with a temperature that the note lacks is unclear."""
    return [each if has_its_temperatures(each, note) else _UNCLEAR for each in statements]


def _confidence(weighed: Weighed) -> float:
    return weighed.confidence


def _meaning(reading: Reading) -> object:
    return frozenset(
        (replaces, fact and replace(fact, words="", assumed=())) for fact, replaces in reading.changes
    )
