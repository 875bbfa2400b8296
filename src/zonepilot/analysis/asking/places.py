"""The zones that a question names."""

import re
from collections.abc import Sequence
from contextlib import suppress
from unicodedata import normalize

from zonepilot.core.errors import InputError
from zonepilot.notes.interpreting import SiteContext
from zonepilot.notes.text import NoteText, UnclearError
from zonepilot.notes.zones import take_zones

# Phrases of any question, which a zone's name may have too.
_NO_PLACE = r"\b(?:(?:the|on|your?) record\b|record(?:ed|ing)|records began|keeping records|office hours)"
_KINDS = r"(?:room|rm|classroom|class|exam|lab|zone|ward|suite)s?"
_NUMBERED = rf"\b(?:(?:\w+ )?{_KINDS} ?#?(?:\d{{1,4}}(?![:/.]\d| ?[ap]m)|(?-i:[A-HJ-Z]))|[1-9]\d\d)\b"
_SHORT = r"\b(?:lab|gym|bar|spa|art|icu)\b"
_OTHER_PLACE = (
    r"\b(?:in|is|was) (?:the|our) (?!building|site|whole|last|past|next|morning|afternoon|evening|night|week"
    r"|month|plan|heat|cool|temp|comfort|band|range|most|worst|engineer|tech|current|note|peak|expect"
    r"|average|m(?:in|ax|ean)|set|cost|fault|problem|system|log|diary|\w+est\b)([a-z]+)"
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
    for match in [*re.finditer(f"{_NUMBERED}|{_SHORT}", text.left, re.IGNORECASE)]:
        words = match[0].split()
        for place in dict.fromkeys(" ".join(each) for each in (words, words[-2:])):
            with suppress(UnclearError):
                names += site.places.zones_of(place)
                text.discard(re.escape(place))
                break
        else:
            if re.search(r"[a-z]\W*(?:\d+|\b[A-Z])$", match[0]):
                raise InputError(f"The site has no zone {' '.join(words[-2:])!r}.")
    without_kinds = NoteText(re.sub(r"\b(?:room|zone|area)s?\b", "", text.left, flags=re.IGNORECASE))
    return zones_named(site, [*names, *take_zones(without_kinds, site.names).hinted * (not names)])


def refuse_other_place(text: NoteText) -> None:
    """Or a question of a place that the site lacks would be answered for the whole building."""
    if place := text.find(_OTHER_PLACE):
        raise InputError(f"The site has no zone {place[1]!r}.")
