"""The temperatures in a note, and whether each is a minimum, a maximum or one to hold."""

import re
from dataclasses import dataclass

from zonepilot.core.units import CELSIUS, FAHRENHEIT, Scale
from zonepilot.notes.text import NEGATION, TO, NoteText

_NUMBER = r"(?<![\w.,:/])(-?\d{1,3}(?:[.,]\d\d?)?)(?![\d:/]|[.,]\d)"
_UNIT = (
    r"\s*((?:°|deg(?:rees?|\.)?)?\s*(?:celsius|centigrade|fahrenheit|[cf])\b|°|deg(?:rees?)?\b|[摄华]氏度|度)"
)
# A unit, or a word for people or any other plural: what follows a number that is no temperature.
OTHER_UNIT = (
    r"\s*(?:%|人|(?:percent|ppm|rh|lux|[km]?w|hz|cfm|pa|k|people|ppl|pax|person|staff|children"
    r"|men|women|of us"
    r"|(?!degrees|degs|celsius|always|unless|thanks|cheers|yes|pls|[a-z]*(?:days|ends|ings"
    r"|nights|noons|ss|us|is)\b"
    r"|tops|tues|weds|thurs|was|has|its|does|starts|keeps|stays|works|suits|feels|seems|needs)[a-z]{2,}s)\b)"
)
UP = r"above|over|warmer|hotter|higher|more|greater|exceeds?|beyond|past"
DOWN = r"below|under(?! no)|beneath|colder|cooler|lower|less"
_BEFORE = re.compile(
    r"(?P<minimum>\b(?:min|minimum|at least|lowest|lower limit|floor|heat(?:ing)? (?:to|setpoint)|down to)\b"
    r"|≥|>)"
    r"|(?P<maximum>\b(?:max|maximum|at most|highest|upper limit|ceiling|cap|cool(?:ing)? (?:to|setpoint)"
    r"|up to)\b|≤|<)"
    rf"|(?P<up>\b(?:{UP})\b)|(?P<down>\b(?:{DOWN})\b)",
    re.IGNORECASE,
)
_LAST = r"(?!\W*\d\d\b(?![:.]))"  # and so not about a figure that follows
_AFTER = re.compile(
    rf"\s*(?:(?P<minimum>min(?:imum)?\b{_LAST}|at (?:the )?(?:very )?least|(?:or|and) (?:{UP})\b{_LAST}"
    r"|is (?:too cold|the (?:lowest|min)))"
    rf"|(?P<maximum>max(?:imum)?\b{_LAST}|at (?:the )?(?:very )?most|(?:or|and) (?:{DOWN})\b{_LAST}"
    r"|is (?:too (?:hot|warm)|the (?:highest|max)))|(?P<exact>exactly))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Temperature:
    """One figure, or the two ends of a range. `scale` is None where the note gives no unit."""

    words: str
    at: int
    values: tuple[float, ...]
    scale: Scale | None


def take_marked(text: NoteText) -> list[Temperature]:
    """Those with a unit or a degree sign."""
    found = []
    for match in text.take(rf"{_NUMBER}{_UNIT}?\s*(?:±|\+/?-)\s*(\d(?:[.,]\d)?){_UNIT}?"):
        middle, half = _number(match[1]), _number(match[3])
        found.append(_found(match, (middle - half, middle + half), match[2], match[4]))
    for joint in (rf"(?<=between ){_NUMBER}{_UNIT}?\s*and\s*", rf"{_NUMBER}{_UNIT}?{TO}"):
        for match in text.take(rf"{joint}(\d{{1,3}}(?:[.,]\d\d?)?){_UNIT}"):
            found.append(_found(match, (_number(match[1]), _number(match[3])), match[2], match[4]))
    return found + [_found(match, (_number(match[1]),), match[2]) for match in text.take(_NUMBER + _UNIT)]


def take_bare(text: NoteText) -> list[Temperature]:
    """What numbers are left once zones and times are taken."""
    ranges = text.take(rf"{_NUMBER}(?:{TO}|\s*and\s*)(\d\d(?:[.,]\d)?)\b")
    found = [_found(match, (_number(match[1]), _number(match[2]))) for match in ranges]
    return found + [_found(match, (_number(match[1]),)) for match in text.take(_NUMBER + r"(?![a-z])")]


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _found(match: re.Match[str], values: tuple[float, ...], *units: str | None) -> Temperature:
    written = "".join(unit or "" for unit in units).casefold()
    scale = FAHRENHEIT if re.search("f|华", written) else CELSIUS if re.search("c|摄", written) else None
    return Temperature(match[0].strip(), match.start(), values, scale)


def stated_bound(text: str, figure: Temperature) -> str | None:
    """`minimum`, `maximum` or `exact`, or None where the words do not settle it."""
    if after := _AFTER.match(text, figure.at + len(figure.words)):
        return after.lastgroup
    clause = re.split(r"[,;]\s|(?<!min|max)\.\s|\b(?:and|but|so)\b(?! (?:the|room)\b)", text[: figure.at])[-1]
    cues = [cue.lastgroup for cue in _BEFORE.finditer(clause)]
    if not cues or cues[-1] not in ("up", "down"):
        return cues[-1] if cues else None
    return "minimum" if (cues[-1] == "up") != bool(re.search(NEGATION, clause, re.IGNORECASE)) else "maximum"
