"""The zones that a question names."""

import re
from collections.abc import Sequence
from contextlib import suppress

from zonepilot.core.errors import InputError
from zonepilot.notes.interpreting import SiteContext
from zonepilot.notes.text import NoteText, UnclearError
from zonepilot.notes.zones import take_zones

# Phrases of any question, which a zone's name may have too.
_NO_PLACE = (
    r"\b(?:(?:the|on|your?) record(?:ed)?\b|recorded|records began|keeping records|(?:office|staff) hours)"
)
_NUMBERED = r"\b(?:(?:\w+ )?(?:room|rm|classroom|class|exam|lab|zone|ward|suite)s? ?#?(?:\d+|(?-i:[A-Z]))|[1-9]\d\d)\b"
_SHORT = r"\b(?:lab|gym|bar|spa|art|icu)\b"


def zones_named(site: SiteContext, names: Sequence[str]) -> tuple[str, ...]:
    try:
        return site.places.all_of(names)
    except UnclearError as error:
        raise InputError(str(error)) from None


def take_places(text: NoteText, site: SiteContext) -> tuple[str, ...]:
    """Raises `InputError` for a numbered room that the site lacks."""
    [*text.take(_NO_PLACE)]
    names = list(take_zones(text, site.names).named)
    for match in [*re.finditer(f"{_NUMBERED}|{_SHORT}", text.left, re.IGNORECASE)]:
        words = match[0].split()
        for place in dict.fromkeys(" ".join(each) for each in (words, words[-2:])):
            with suppress(UnclearError):
                names += site.places.zones_of(place)
                [*text.take(re.escape(place))]
                break
        else:
            if re.search(r"[a-z]\W*(?:\d+|\b[A-Z])$", match[0]):
                raise InputError(f"The site has no zone {' '.join(words[-2:])!r}.")
    hinted = take_zones(text, site.names).hinted
    return zones_named(site, names or hinted)
