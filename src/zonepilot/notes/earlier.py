"""Which active facts a change or a withdrawal refers to. Those of one note count as one."""

import re
from collections.abc import Mapping
from datetime import timedelta

import numpy as np

from zonepilot.core.facts import Fact
from zonepilot.notes.calendar import Calendar
from zonepilot.notes.statements import STORED_KINDS, Statement
from zonepilot.notes.text import UnclearError
from zonepilot.notes.zones import Places

_FOLLOWING = re.compile(r"cancel|after all|as usual|numbers|end stays|same end|working again", re.IGNORECASE)
_ALSO = re.compile(
    r"(?<=\w )also\b|\bas well\b|\btoo(?=\W*$|[,.])|^\W*(?:and )?add\b|\bsame (?:again|for)", re.I
)
_INSTEAD = re.compile(
    r"\b(?:mov|instead|chang|postpon|push|rather|not\b|now\b|wrong|correct|cancel|fixed)", re.I
)
_COMMON = re.compile(
    r"day$|^(?:tomorrow|tonight|morning|afternoon|evening|please|thanks|until|there|about|their)$"
)


def is_addition(statement: Statement, note: str) -> bool:
    """`The 31st as well` gives one more day or place, and the earlier one stays."""
    is_both = re.search(rf"{statement.get('was')}\w* and {statement.get('on')}", note, re.IGNORECASE)
    is_more = statement.has("on", "move") and not statement.has("until", "thru")
    return bool(is_more and (is_both or _ALSO.search(note)) and not _INSTEAD.search(note))


def seems_to_follow(fact: Fact, note: str) -> bool:
    """It repeats a telling word of the earlier note, or has one that only a follow-up would."""
    shared = (each for each in _long_words(fact.words) & _long_words(note) if not _COMMON.search(each))
    return any(len(each) > 5 for each in shared) or bool(_FOLLOWING.search(note))


def referenced_facts(
    statement: Statement, note: str, active: Mapping[int, Fact], places: Places, calendar: Calendar
) -> list[int]:
    found, zones = dict(active), set()
    for place in statement.all("in"):
        try:
            zones |= set(places.zones_of(place))
        except UnclearError:  # it may be what the earlier note called the event
            found = {n: each for n, each in found.items() if place.casefold() in each.words.casefold()}
            if not found:
                raise
    if zones:
        found = {n: each for n, each in found.items() if zones & set(each.zones)}
    if day := statement.get("was"):
        found = _on(day, found, calendar)
    if kind := statement.get("of"):
        found = _of_kind(kind, found, note, places)
    if not found:
        raise UnclearError("Which earlier note does this change? No active note fits it.")
    notes = list(dict.fromkeys(each.words for each in found.values()))
    shared = [len(_long_words(each) & _long_words(note)) for each in notes]
    is_told = statement.has("of", "in", "was")
    if len(notes) > 1 and is_told and shared.count(max(shared)) > 1:
        raise UnclearError("Which earlier note does this change? Several fit it: give its zone and day.")
    chosen = notes[shared.index(max(shared)) if is_told else -1]
    meant = {n: each for n, each in found.items() if each.words == chosen}
    if statement.kind == "cancel":
        _check_all_is_over(list(meant.values()), statement, zones)
    return list(meant)


def _on(day: str, facts: dict[int, Fact], calendar: Calendar) -> dict[int, Fact]:
    first, last = calendar.days(day, calendar.now.date())
    times = np.arange(str(first), str(last + timedelta(days=1)), 5, dtype="datetime64[m]")
    return {
        n: each
        for n, each in facts.items()
        if (each.span.end and first <= each.span.end.date() <= last) or each.span.covers(times).any()
    }


def _of_kind(kind: str, facts: dict[int, Fact], note: str, places: Places) -> dict[int, Fact]:
    """Where an event is called off, what stands may be the limit that was asked for it."""
    own = {n: each for n, each in facts.items() if each.kind == STORED_KINDS.get(kind, kind)}
    if own or kind != "use":
        return own
    telling = {
        each
        for each in _long_words(note)
        if len(each) > 4 and not (_COMMON.search(each) or places.named_in(each))
    }
    return {n: each for n, each in facts.items() if each.span.end and telling & _long_words(each.words)}


def _check_all_is_over(facts: list[Fact], statement: Statement, zones: set[str]) -> None:
    is_of_several = statement.has("of") and len({each.zones for each in facts}) > 1
    if any(set(each.zones) - zones for each in facts) if zones else is_of_several:
        raise UnclearError("The earlier note is of more zones than this one. Is it over in all of them?")
    if statement.has("was") and any(each.span.period.is_weekly for each in facts):
        raise UnclearError("The earlier note recurs. For one day, say that the zone is closed then.")


def _long_words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]{4,}", text.casefold()))
