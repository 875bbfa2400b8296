"""Choosing among a taught reader's answers by the note and the site, and what to ask when none is sure."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from zonepilot.core.facts import Fact
from zonepilot.llm.note_request import ENGLISH
from zonepilot.notes.answers import understood
from zonepilot.notes.earlier import seems_to_follow
from zonepilot.notes.evidence import doubts, has_its_temperatures, omissions
from zonepilot.notes.interpreting import Reading, SiteContext, interpret
from zonepilot.notes.lexicon import CHINESE
from zonepilot.notes.objections import objection, what_is_missing
from zonepilot.notes.patterns import read_by_patterns
from zonepilot.notes.prepared import PreparedNote
from zonepilot.notes.repairs import repaired, rewordings, well_formed
from zonepilot.notes.statements import PLACE_FIELDS, Statement, parse_statement
from zonepilot.notes.text import NoteText, UnclearError
from zonepilot.notes.times import DateParser, take_dates
from zonepilot.notes.zones import Places

IS_THIS_RIGHT = "Is this right?"
# What is left of a reading's chance for each doubt of it, and if it fits neither the site nor the calendar.
_DOUBT_FACTOR, _MISFIT_FACTOR = 0.05, 0.1
_MINOR_FACTOR = 0.4  # if it leaves out a time or a zone that seems to be of something else
_REWORDED_FACTOR = 0.7
_FOLLOWS_FACTOR = 3.0  # the model never sees the earlier note
# The chance that the model spreads thinly is mostly on nonsense, but it may also be sure and wrong.
_UNLISTED_FACTOR, _UNFORESEEN_WEIGHT = 0.25, 0.05
_SETTLED, _SECOND_SHARE = 0.88, 0.7  # the confidence that needs no second look, and that look's weight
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
        if prepared.language == CHINESE:  # whose air conditioners heat too
            self._text = re.sub(r"\bAC\b", "HVAC", self._text)
        self._site_context = in_english(site_context, prepared)
        self._places = site_context.places
        if (
            prepared.language != ENGLISH
        ):  # a name's gloss may be any common word, so only stand-ins are sought
            self._places = Places(
                site_context.zones, {each: self._site_context.aliases[each] for each in prepared.stand_ins}
            )

    def reading(self, chances: Mapping[str, float], least_sure: float) -> Reading:
        best = self.best_of(chances)
        reading = best.reading
        if best.confidence < least_sure and (reading.changes or not reading.questions):
            reading = reading._replace(changes=(), questions=(self._unsure(best),))
        if reading.questions and not reading.changes and (question := self._date_question()):
            return reading._replace(questions=(question,))
        return reading

    def second_look(self, chances: Mapping[str, float]) -> PreparedNote | None:
        """Another wording to ask about, unless the first gave facts for sure. The model knows no site."""
        best, reworded = self.best_of(chances), self._prepared.reworded()
        is_settled = best.confidence >= _SETTLED and (best.reading.changes or not reworded.stand_ins)
        return None if is_settled or reworded.text == self._prepared.text else reworded

    def merged(self, chances: Mapping[str, float], second: Mapping[str, float]) -> dict[str, float]:
        """The weighted mean of the chances from both looks, the likeliest first."""
        stand_ins, both = self._prepared.reworded().stand_ins, defaultdict[str, float](float)
        named = (
            re.sub("|".join(stand_ins) or "$^", lambda match: stand_ins[match[0]], each) for each in second
        )
        spellings: dict[str, str] = {}
        for answer, chance in chances.items():
            both[spellings.setdefault(answer.casefold(), answer)] += chance * (1 - _SECOND_SHARE)
        for answer, chance in zip(named, second.values(), strict=True):
            both[spellings.setdefault(answer.casefold(), answer)] += chance * _SECOND_SHARE
        return dict(sorted(both.items(), key=lambda answer: -answer[1]))

    def best_of(self, chances: Mapping[str, float]) -> Weighed:
        """Answers that come to the same facts count together.

        An English note so plain that the patterns account for each of its words is read by them, unless the
        model's best answer agrees.
        """
        by_meaning = defaultdict[object, list[Weighed]](list)
        for rank, (answer, chance) in enumerate(chances.items(), 1):
            with suppress(ValueError):
                weighed = self._candidate(list(map(parse_statement, well_formed(answer).split("|"))))
                is_repaired = weighed.reading.is_repaired or well_formed(answer) != answer
                reading = weighed.reading._replace(rank=rank, is_repaired=is_repaired)
                by_meaning[_meaning(reading, self._now)].append(
                    Weighed(weighed.confidence * chance, reading, weighed.doubts)
                )
        meanings = [
            max(own, key=_confidence)._replace(confidence=sum(map(_confidence, own)))
            for own in by_meaning.values()
        ]
        unlisted = max(1 - sum(chances.values()), 0)
        total = sum(map(_confidence, meanings)) + _UNLISTED_FACTOR * unlisted + _UNFORESEEN_WEIGHT
        best = (
            max(meanings, key=_confidence) if meanings else self._weighed([_UNCLEAR])._replace(confidence=0.0)
        )
        if whole := self._by_patterns:
            agrees = _meaning(best.reading, self._now) == _meaning(whole, self._now)
            return Weighed(1.0, best.reading if agrees else whole)
        return best._replace(confidence=best.confidence / total)

    @cached_property
    def _by_patterns(self) -> Reading | None:
        if self._prepared.language != ENGLISH:
            return None
        whole = read_by_patterns(self._prepared.note, self._now, self._site_context, self._active, True)
        return whole if whole.changes and not whole.questions else None

    def _candidate(self, given: list[Statement]) -> Weighed:
        """Its confidence is the share of its chance that the checks leave it."""
        statements = repaired(given, self._text, self._site_context.names)
        weighed = self._weighed(statements)
        if weighed.reading.questions and self._active and len(statements) == 1:
            others = (self._weighed([each]) for each in rewordings(statements[0]))
            if other := next((each for each in others if not each.reading.questions), None):
                statements, weighed = [], other._replace(confidence=other.confidence * _REWORDED_FACTOR)
        return weighed._replace(reading=weighed.reading._replace(is_repaired=statements != given))

    def _weighed(self, statements: Sequence[Statement]) -> Weighed:
        text, site_context, note = self._text, self._site_context, self._prepared.note
        found = doubts(statements, text, self._places)
        minor = set(omissions(statements, text, self._places)) - set(found)
        named = list(map(self._with_own_names, statements))
        if question := objection(statements, text, site_context.names, self._prepared.language != ENGLISH):
            reading = Reading(questions=(question,))
        else:
            reading = interpret(checked(named, text), note, self._now, site_context, self._active, text)
        is_misfit = reading.questions and not question and _UNCLEAR not in statements
        factor = (
            _DOUBT_FACTOR ** len(found) * _MINOR_FACTOR ** bool(minor) * _MISFIT_FACTOR ** bool(is_misfit)
        )
        followed = (self._active[n] for _, n in reading.changes if n and not statements[1:])
        factor *= _FOLLOWS_FACTOR if any(seems_to_follow(each, f"{note} {text}") for each in followed) else 1
        return Weighed(factor, reading._replace(by="model", statements=tuple(map(str, named))), found)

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


def _meaning(reading: Reading, now: datetime) -> object:
    """For each zone, from now on."""

    def bare(fact: Fact, zone: str) -> Fact:
        span = replace(fact.span, start=max(fact.span.start, now))
        return replace(fact, zones=(zone,), span=span, words="", assumed=())

    return frozenset(
        (replaces, fact and bare(fact, zone))
        for fact, replaces in reading.changes
        for zone in (fact.zones if fact else ("",))
    )
