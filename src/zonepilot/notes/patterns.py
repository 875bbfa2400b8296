"""Reading a note with no model: the baseline. It knows bands, events and closures, and nothing else."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from zonepilot.core.facts import Fact, Span
from zonepilot.core.text import one_line
from zonepilot.core.units import FAHRENHEIT
from zonepilot.notes.interpreting import Change, Reading, SiteContext, interpret
from zonepilot.notes.objections import objection
from zonepilot.notes.sentences import NOT_A_ROOM, sentences_of
from zonepilot.notes.spelling import spelt_out
from zonepilot.notes.statements import Statement
from zonepilot.notes.temperatures import (
    DOWN,
    OTHER_UNIT,
    UP,
    Temperature,
    stated_bound,
    take_bare,
    take_marked,
)
from zonepilot.notes.text import CLOSURE, NEGATION, NoteText, UnclearError
from zonepilot.notes.times import Fields, has_time, take_times
from zonepilot.notes.zones import take_zones

_A_CHANGE = re.compile(
    r"\bby (?:about |up to )?\d|\d\s*(?:°\s?[CF]?|degrees?) (?:warmer|cooler|colder|higher|lower)\b", re.I
)
_PERMISSION = re.compile(
    r"^(?!.*(?:\b(?:no|not|never)\b|n't|\?)).*\b(?:can|may|fine|ok|okay|only needs|allowed)\b", re.I
)
_OTHER_KIND = (
    r"\b(?:cancel\w*|off|postponed|moved|instead|ignore|(?:re-?)?open(?:s|ed|ing)?|reads?"
    r"|reading|shows|showing"
    r"|sensor|broken|failed|repair\w*|out of|peak|demand|shed)\b"
)
_NO_EVENT = (
    r"\b(?:heat\w*|cool\w*|hvac|aircon|a/?c|cold|hot|warm\w*|freezing|stuffy|doors?|windows?|valves?)\b"
)
_COURTESY = r"(?:hi|hello|good morning|thanks|thank you|cheers)\b[^\d]{0,20}$"
_SEVERAL = "it seems to hold several rules: give each a sentence"
_PEOPLE = (
    r"\b(\d{1,5}) (?:people|ppl|pax|persons|staff|guests|students|kids|children|visitors|attendees|of us)\b"
)
_OF_WARMTH = (
    r"\b(?:temp\w*|set|set ?point|thermostat|heat\w*|cool\w*|hold|held|kept|stay|maintain\w*"
    r"|m(?:in|ax)imum)\b"
)
# What may stand straight before a temperature that is to be held.
_HOLD = (
    r"(?:\b(?:at|to|be|stay|remain|keep|hold|maintain|set ?point|temp\w*|of|need|needs|wants?"
    r"|it)|[\x00:=])\W*$"
)
# A note that has no other words than these, its zones, its figures and its times is understood whole.
_PLAIN = (
    rf"\b(?:{UP}|{DOWN}|min|max|minimum|maximum|least|most|than|between|and|at|on|in|from|the|is"
    r"|are|be|will|must"
    r"|shall|should|please|pls|keep|kept|stay|hold|temp|temperature|every|each|this|all|whole"
    r"|building|we|room|rooms"
    r"|zones|closed|shut|no|not|never|go|morning|afternoon|evening)\b"
)


def read_by_patterns(
    note: str,
    now: datetime,
    site_context: SiteContext,
    active: Mapping[int, Fact],
    only_whole: bool = False,
) -> Reading:
    """With `only_whole`, a sentence that has a word which the patterns pass over gets a question."""
    changes: list[Change] = []
    unread, sentences = dict[str, str](), sentences_of(note, site_context.names)
    for sentence in sentences:
        try:
            left = {n: each for n, each in active.items() if n not in {one.replaces for one in changes}}
            changes += _changes(sentence, now, site_context, left, only_whole)
        except UnclearError as error:
            unread[sentence] = f"{str(error)[0].upper()}{str(error)[1:]}{'.' * (str(error)[-1] not in '.?')}"
    if any(has_time(each) and not take_zones(NoteText(each), site_context.names) for each in unread):
        changes = [
            each for each in changes if each.fact and each.fact.span != Span(now)
        ]  # it may be their time
    if len(sentences) == 1:
        return Reading(tuple(changes), tuple(unread.values()), by="patterns")
    questions = [
        f'Of "{one_line(each, 60)}": {reason}'
        for each, reason in unread.items()
        if only_whole or not changes or not re.match(_COURTESY, each, re.IGNORECASE)
    ]
    return Reading(tuple(changes), tuple(questions), by="patterns")


def _changes(
    sentence: str, now: datetime, site_context: SiteContext, active: Mapping[int, Fact], only_whole: bool
) -> list[Change]:
    text = NoteText(spelt_out(sentence, site_context.names))
    statement, assumed = _statement(text, site_context, only_whole)
    if question := objection([statement], text.whole, site_context.names):
        raise UnclearError(question)
    reading = interpret([statement], sentence, now, site_context, active)
    if reading.questions:
        raise UnclearError(reading.questions[0])
    return [
        Change(fact and replace(fact, words=sentence, assumed=(*assumed, *fact.assumed)), replaces)
        for fact, replaces in reading.changes
    ]


def _statement(text: NoteText, site_context: SiteContext, only_whole: bool) -> tuple[Statement, list[str]]:
    mentions = take_zones(text, site_context.names)
    between = " ".join(re.findall(r"(?<=\0)[^\0]+(?=\0)", text.left))
    if len(mentions.named) > 1 and re.search(r"\b(?!(?:and|the|in|rooms?)\b)[a-z\d]", between, re.IGNORECASE):
        raise UnclearError(_SEVERAL)
    figures = take_marked(text)
    list(text.take(r"(?-i:\b[A-Z]{2,4}[-#]\d{3,}\b)"))  # a ticket's number
    is_closure = text.find(CLOSURE)
    if not mentions and not text.find(r"^\W*(?:we (?:are|will be) )?closed\b"):
        raise UnclearError("it names no zone of this site")
    if (other := NOT_A_ROOM.search(text.whole)) or (other := _A_CHANGE.search(text.whole)):
        raise UnclearError(f"it is about {other[0]!r}, and not a zone's temperature")
    if mentions.every and mentions.named and text.find(r"\b(?:but|apart|besides|excluding|save)\b"):
        raise UnclearError("it leaves out some zones: name those that it is for")
    is_band = figures or text.find(rf"\b(?:{UP}|{DOWN}|min|max|keep|at least|at most)\b")
    kind = "band" if is_band else "closed" if is_closure else "use"
    times = take_times(text, kind, least_weekly=2 if site_context.hours_recur else 5)
    if times.fields and (past := text.find(r"\b(?:had|was|were)\b")):
        raise UnclearError(f"its time may be of what is past ({past[0]!r}), and not of the rule")
    people = [] if is_band else [("people", each[1]) for each in text.take(_PEOPLE)]
    if other := text.find(rf"\d[\d.,]*{OTHER_UNIT}"):
        raise UnclearError(f"{other[0]!r} is no temperature and no time")
    if (bare := take_bare(text)) and (
        only_whole or not (is_band or text.find(_OF_WARMTH) or len(bare[0].values) > 1)
    ):
        raise UnclearError("its numbers could be hours or degrees, or a head count")
    if times.fields and any(len(each.values) == 2 and max(each.values) <= 24 for each in bare):
        raise UnclearError("its numbers could be hours or degrees")
    if (figures and bare) or text.find(r"\d"):
        raise UnclearError("it has a number that is neither a temperature nor a time")
    figures = sorted(figures or bare, key=lambda each: each.at)
    if not figures and not times.fields:
        raise UnclearError("it gives no temperature and no time")
    if sum(len(each.values) for each in figures) > 2:
        raise UnclearError("it has more than two temperatures: give each rule a sentence")
    if figures and (is_closure or has_time(text.whole[figures[0].at : figures[-1].at])):
        raise UnclearError(_SEVERAL)
    if other := text.find(_OTHER_KIND) or (None if figures else text.find(_NO_EVENT)):
        raise UnclearError(f"it has {other[0]!r}, and the patterns know only bands, events and closures")
    before = text.left[: figures[-1].at] if figures else ""
    comparisons = len(re.findall(rf"\b(?:{UP}|{DOWN})\b", before, re.IGNORECASE))
    negations = [each.start() for each in re.finditer(rf"(?!no one)(?:{NEGATION})", text.left, re.IGNORECASE)]
    if len(negations) > comparisons or any(each >= len(before) for each in negations):
        raise UnclearError("it says what is not so. What is wanted instead?")
    if figures:
        kind = "allow" if _PERMISSION.search(text.left) else "band"
    elif (kind := "closed" if is_closure else "use") == "use" and not {"from", "to"} & dict(
        times.fields
    ).keys():
        raise UnclearError("it gives no hours for the event")
    if (only_whole or not mentions) and re.search(r"[^\W_]", re.sub(_PLAIN, "", text.left, flags=re.I)):
        raise UnclearError("it has unknown words" if mentions else "it names no zone of this site")
    places = mentions.named or (() if mentions.every else mentions.hinted) or ("all",)
    fields = [*(("in", each) for each in places), *_ends(text, figures), *people, *times.fields]
    return Statement(kind, tuple(fields)), times.assumed + ["it is the whole building"] * (not mentions)


def _ends(text: NoteText, figures: list[Temperature]) -> Fields:
    written = next((each.scale for each in figures if each.scale), None)
    ends: dict[str, str] = {}
    for figure in figures:
        side = stated_bound(text.whole, figure) if len(figure.values) == 1 else "exact"
        if not side and not re.search(_HOLD, text.left[: figure.at], re.IGNORECASE):
            raise UnclearError(f"is {figure.words!r} a minimum, a maximum or a temperature to hold?")
        scale = figure.scale or written
        for end in {"minimum": ["min"], "maximum": ["max"]}.get(side or "", ["min", "max"]):
            if end in ends:
                raise UnclearError("two of its temperatures seem to have the same meaning")
            unit = "" if scale is None else "F" if scale is FAHRENHEIT else "C"
            ends[end] = f"{figure.values[0 if end == 'min' else -1]:g}{unit}"
    return list(ends.items())
