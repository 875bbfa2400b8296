"""The zones that a question names."""

import re
from collections.abc import Sequence
from contextlib import suppress
from unicodedata import normalize

from zonepilot.analysis.asking.unused import EXCEPTION
from zonepilot.core.errors import InputError
from zonepilot.notes.interpreting import SiteContext
from zonepilot.notes.text import NoteText, UnclearError
from zonepilot.notes.zones import take_zones

# Phrases of any question, which a zone's name may have too.
_NO_PLACE = (
    r"\b(?:(?:the|on|your?) record\b|record(?:ed|ing)|records (?:began|started)|keeping records|office hours)"
)
_KINDS = r"(?:room|rm|classroom|class|exam|lab|zone|ward|suite|floor|level)s?"
_NUMBERED = rf"\b(?:(?:\w+ )?{_KINDS} ?#?(?:\d{{1,4}}(?![:/.]\d| ?[ap]m)|(?-i:[A-HJ-Z]))|[1-9]\d\d)\b"
_FLOOR = r"\b(?:\d(?:st|nd|rd|th)|ground|first|second|third|fourth|fifth|top) floor"
BUILDING = (  # but not "the hotel kitchen"
    r"(?:building|site|place|premises|property|school|college|clinic|cent(?:re|er)|hotel|library|museum)\b"
    r"(?! (?!temp|av|mean|right|over|during|last|this|get|been|still|use|cost|draw|cons|[a-z]{1,3}\b)[a-z])"
)
_WHICH_ZONE = r"\b(?:which|what|any) (?:other )?(?:room|zone|area|space)s?\b(?! temp)|(?:any|every)where"
_SHORT = r"\b(?:lab|gym|bar|spa|art|icu)\b"
_OTHER_PLACE = (
    rf"\b(?:in|is|was) (?:the|our) (?!{BUILDING}|whole|last|past|next|morning|afternoon|evening|night|week"
    r"|month|plan|heat|cool|temp|comfort|band|range|most|worst|engineer|tech|current|note|peak|expect"
    r"|average|m(?:in|ax|ean)|set|cost|fault|problem|system|log|diary|clos|book|instr|reason|\w+est\b)([a-z]+)"
    r"|\b(?!(?:which|what|any|each|every|the|one|per|mean|average|avg|m(?:in|ax)\w*|\w+est|worst|our)\b)"
    r"([a-z]{3,} room)\b(?<!comfortable room)"
)


def zones_named(site: SiteContext, names: Sequence[str]) -> tuple[str, ...]:
    try:
        return site.places.all_of(names)
    except UnclearError as error:
        raise InputError(str(error)) from None


def take_places(text: NoteText, site: SiteContext) -> tuple[str, ...]:
    """Raises `InputError` for a numbered room that the site lacks."""
    text.discard(_NO_PLACE)
    names = list(take_zones(text, site.names).named)
    text.left = "".join(normalize("NFD", each)[0] for each in text.left)  # "café" may be "Cafe"
    names += take_zones(text, site.names).named
    for match in [*re.finditer(f"{_FLOOR}|{_NUMBERED}|{_SHORT}", text.left, re.IGNORECASE)]:
        words = match[0].split()
        for place in dict.fromkeys(" ".join(each) for each in (words, words[-2:])):
            with suppress(UnclearError):
                names += site.places.zones_of(place)
                text.discard(re.escape(place))
                break
        else:
            if re.search(r"[a-z]\W*(?:\d+|\b[A-Z])$", match[0]) or ("floor" in words and not names):
                raise InputError(f"The site has no zone {' '.join(words[-2:])!r}.")
    if kind := text.find(r"(?<=which )(?!room|zone|area|space)\w+(?: room)?"):  # as in "which classroom"
        with suppress(UnclearError):
            alike = site.places.zones_of(f"{kind[0].removesuffix('s')}s")
            names += alike if len(alike) > 1 and not names else ()
    without_kinds = NoteText(re.sub(r"\b(?:room|zone|area)s?\b", "", text.left, flags=re.IGNORECASE))
    is_open = text.find(_WHICH_ZONE)
    is_wide = is_open or text.find(r"\b(?:any\w*|every\w*|whole|building|outside|outdoors?)\b")
    zones = zones_named(site, names or take_zones(without_kinds, site.names).hinted * (not is_wide))
    left_out = rf"(?:{EXCEPTION}|ignoring) (?:for |in )?(?:the )?\x00|\x00 (?:left|stay\w*) (?:as|alone|unch)"
    if len(names) == 1 and [*text.take(left_out)]:
        return tuple(each for each in site.zones if each not in zones)
    # In "Reception asks which room is cold", the zone is no part of the question.
    return () if is_open and len(zones) == 1 and "\x00" not in text.left[is_open.end() :] else zones


def refuse_other_place(text: NoteText) -> None:
    """Or a question of a place that the site lacks would be answered for the whole building."""
    if place := text.find(_OTHER_PLACE):
        raise InputError(f"The site has no zone {place[1] or place[2]!r}.")
