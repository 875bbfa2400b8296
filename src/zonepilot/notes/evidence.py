"""Checks a reading against the note's text: it must invent no figure or day, and leave none out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from zonepilot.core.periods import parse_days
from zonepilot.notes.calendar import TIME_FIELDS
from zonepilot.notes.contradictions import contradictions
from zonepilot.notes.relevance import relevant_part
from zonepilot.notes.repairs import WHOLE
from zonepilot.notes.statements import DAY_FIELDS, FACT_KINDS, MONTHS, PLACE_FIELDS, WEEKDAYS, Statement
from zonepilot.notes.temperatures import OTHER_UNIT, take_marked
from zonepilot.notes.text import TO, NoteText, UnclearError
from zonepilot.notes.times import take_dates, take_days
from zonepilot.notes.zones import Places

_TIMED_KINDS = ("band", "allow", "use", "closed", "out", "shed")
_TEMPERATURES = ("min", "max", "at", "shows", "really")
_BANDS = ("band", "allow")
_CLOCKS = ("from", "to")
_PARTS = {"half": 2, "halve": 2, "pair": 2, "third": 3, "quarter": 4}
_CLOCK = re.compile(r"\b(\d{1,2})(?:[:.]\d\d)? ?[ap]m\b|\b(\d{1,2}):\d\d\b|\b(?:noon|midday)\b")
_MINUTES = re.compile(r"(?<![$£€])\b\d{1,2}[:.]([0-5][05])\b(?! per)|\b[012]\d([134][05])(?=-[012]\d{3}\b)")
_WEEKDAY = re.compile(rf"\b({'|'.join(WEEKDAYS)})(?:|s|r|rs|[a-z]{{0,3}}days?)\b")
_MONTH = re.compile(
    r"\b(?!jule|jane|jun \w+$)(jan|feb|apr|ju[nl]|aug|sep|oct|nov|dec)(?:|t|e|y|il|ust|\w{0,4}ber|r?uary)\b"
)
_ORDINAL = re.compile(r"(?<!reopening )\bthe (\d\d?)(?:st|nd|rd|th)\b(?! ?(?:fl|level|grade|year|form))")
_MEANWHILE = r"meanwhile|those (?:\w+ )?da(?:y|te)s|that (?:whole )?(?:period|stretch)"
_DAY_RANGE = r"\bweekdays\b|\bmon\w* ?(?:-|to) ?(?:thu|fri|sat)"
_A_TEMPERATURE = rf"\d ?°?[cf]\b|(?:\d|teen|ty) degrees|\b(?:above|below) \d\d\b(?!{OTHER_UNIT})"
_RANGE = rf"\0\W?{TO}[^\0]{{0,20}}\0|until|till|through|back|open|end|last"
_SITES = (
    "bldg|house|centre|center|museum|clinic|hospital|plant|factory|hotel|premises|store|shop|facilit|company"
)


def has_its_temperatures(statement: Statement, note: str) -> bool:
    """A temperature must stand in the note, unless the note may have it in words."""
    written = {float(each) for each in re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d\b)", ".", note))}
    is_spelt = re.search(r"teen|[a-z]ty\b|\b(?:ten|eleven|twelve|half)\b", note, re.IGNORECASE)
    figures = (abs(float(each.rstrip("CF"))) for each in _values([statement], *_TEMPERATURES))
    return bool(is_spelt) or written.issuperset(figures)


def doubts(statements: Sequence[Statement], note: str, places: Places) -> list[str]:
    """None is proof of a wrong reading: about one lesson's label in fifty has one."""
    invented = [f"{each} is not written" for each in _invented(statements, note.casefold())]
    return (
        invented
        + list(contradictions(statements, note))
        + omissions(statements, relevant_part(statements, note), places)
    )


def omissions(statements: Sequence[Statement], note: str, places: Places) -> list[str]:
    unnamed = note
    for place in _values(statements, *PLACE_FIELDS):  # the Sun Lounge has no weekday, nor 4F a temperature
        unnamed = re.sub(rf"(?i)\b{re.escape(place)}(?!\w)", "there", unnamed) if place != "all" else unnamed
    left_out = [*_left_out(statements, unnamed.casefold()), *_zones_left_out(statements, unnamed, places)]
    with suppress(UnclearError):
        left_out += _parts_left_out(statements, unnamed)
    return [f"{each} is left out" for each in dict.fromkeys(left_out)]


def _invented(statements: Sequence[Statement], note: str) -> Iterator[str]:
    from text_to_num import alpha2digit

    in_digits = (
        f"{note} {alpha2digit(note, 'en', 0)} {'12' * bool(re.search('dozen|noon|mid(?:day|night)', note))}"
    )
    numbers = {int(each) for each in re.findall(r"\d{1,6}", in_digits)}
    days = " ".join(_values(statements, *DAY_FIELDS))
    hours = {each % 12 for number in numbers for each in (number, number // 100)}
    if _hours(statements) - hours and not re.search("(?:quarter|ten|twenty|five) to|hour", note):
        yield "an hour"
    sums = {one + other for one in numbers for other in (0, 1, *numbers)}  # "15 pupils and their teacher"
    if set(map(int, _values(statements, "people"))) - sums and not re.search("couple|dozen|teams of", note):
        yield "a head count"
    if {int(abs(float(each.rstrip("CF")))) for each in _values(statements, *_TEMPERATURES)} - numbers:
        yield "a temperature"
    months = {number for number, each in enumerate(MONTHS, 1) if each in note and "-" in days}
    if set(map(int, re.findall(r"\d+", days))) - numbers - months and not re.search(
        "christmas|new year", note
    ):
        yield "a date"
    if any(each in days and each not in note for each in MONTHS):
        yield "a month"
    named = days.replace("mon-fri", "") if re.search("week|work", note) else days
    named = re.sub("sat|sun", "", named) if "weekend" in note else named
    if any(re.search(rf"\b{each}\b", named) and each[:2] not in note for each in WEEKDAYS):
        yield "a weekday"
    wholes = {count for word, count in _PARTS.items() if word in note} or numbers - {0}
    wholes = {int(each) for each in re.findall(r"\d of (?:the |our )?(\d+)", in_digits)} or wholes
    wholes = set() if "%" in note else wholes
    shares = numbers | {round(100 * part / each) for each in wholes if each <= 12 for part in range(each)}
    stated = [int(each[:-1]) for each in _values(statements, "left", "lost") if each != "some"]
    if any(not {each, 100 - each} & shares for each in stated):
        yield "a share"
    is_whole = re.search(f"{WHOLE}|clos|shut|open|no ?(?:one|body|where)|holiday|{_SITES}", note)
    if "all" in _values(statements, "in") and (
        not is_whole
        or re.search(r"th(?:at|is) room|out of office|(?:team|crew)\b.* (?:our|the) office", note)
    ):
        yield "everywhere"


def _left_out(statements: Sequence[Statement], note: str) -> Iterator[str]:
    kinds = {each.kind for each in statements}
    if kinds <= {"cold", "warm"} and re.search(r"\b(?:has|have|is|there's) no (?:heat|cooling|a/?c\b)", note):
        yield "an outage"
    if not (facts := [each for each in statements if each.kind in _TIMED_KINDS]):
        return
    days = " ".join(_values(statements, *DAY_FIELDS))
    if {int(one or other or 12) % 12 for one, other in _CLOCK.findall(note)} - _hours(statements):
        yield "an hour"
    covered = re.sub(
        "week(?:day|end)",
        "sat sun" if ("week" in days and "weekday" not in days) or re.search("exc|not|but", note) else "",
        days,
    )
    covered += " mon fri" * bool(re.search(r"week(?!end)", days))
    if not re.search(r"\d|today|morrow|-", days) and any(
        each not in covered for each in _WEEKDAY.findall(note)
    ):
        yield "a weekday"
    if not re.search(r"\d[/-]|today|tomorrow", days) and any(
        each not in days for each in _MONTH.findall(note)
    ):
        yield "a month"
    if not days and re.search(r"\b(?:tomorrow|tonight|yesterday|weekends?|weekdays|weeknights)\b", note):
        yield "a day"
    if any(each not in days for each in _ORDINAL.findall(note)) and re.search(r"\d", days):
        yield "a date"
    if (
        re.search(_DAY_RANGE, note)
        and re.search(r"\d", days)
        and not _values(statements, "every")
        and _values(statements, "thru", "until")
    ):
        yield "a weekday"
    written = {one or other for one, other in _MINUTES.findall(note)} - {"00"}
    if any(each not in " ".join(map(str, statements)) for each in written):
        yield "a minute"
    if re.search(r"\bnext (?:week|mon|tue|wed|thu|fri)", note) and not (
        re.search(r"next|\d", days) or any(f"this {each}" in note for each in days.split())
    ):
        yield "a week"
    if re.search(_A_TEMPERATURE, note) and kinds <= {"use", "closed", "out", "shed"}:
        yield "a temperature"
    timed = [(each.kind, each.all("in")) for each in facts if each.has(*_CLOCKS)]
    if days and any(each.kind == "use" and not each.has(*TIME_FIELDS) for each in facts):
        yield "another fact's time"
    if (
        re.search(_MEANWHILE, note)
        and days
        and any(each.kind in _BANDS and not each.has(*DAY_FIELDS) for each in facts)
    ):
        yield "another fact's time"
    if re.search(r"\b(?:begin|start)s? in \S+ (?:min|hour)", note) and not _values(statements, "from"):
        yield "a start"
    is_meanwhile = timed and re.search(r"during|while|for (?:that|it)\b", note)
    if any(
        is_meanwhile or (each.kind, each.all("in")) in timed
        for each in facts
        if each.kind in ("band", "allow", "out") and not each.has(*_CLOCKS)
    ):
        yield "another fact's time"


def _parts_left_out(statements: Sequence[Statement], note: str) -> Iterator[str]:
    """Of the temperatures, dates and days that the patterns find."""
    if not all(each.kind in _TIMED_KINDS for each in statements):
        return
    text, days = NoteText(note), _values(statements, *DAY_FIELDS)
    written = [each for figure in take_marked(text) for each in figure.values]
    stated = {float(each.rstrip("CF")) for each in _values(statements, *_TEMPERATURES)}
    if stated and not _values(statements, "within") and len(written) == 2 and set(written) - stated:
        yield "a temperature"
    dates = take_dates(text)
    is_list = len(dates) > 1 and "thru" not in dict(dates) and not re.search(_RANGE, text.left, re.IGNORECASE)
    exact = [day for _, day in dates if day[-1].isdigit()] + re.findall(r"\b\d\d?/\d\d?/\d{4}\b", note)
    is_near = len(set(exact)) == 1 and {"today", "tomorrow"} & set(days)  # "today, 21 July"
    nths = {each[:-2] for each in days if re.fullmatch(r"\d+\D\D", each)}
    missing = {each for each in set(exact) - set(days) if each[4:] not in nths}
    if (missing and not is_near) or (is_list and _values(statements, "thru")):
        yield "a date"
    weekly = {day for name, day in take_days(text, least_weekly=8) if name == "every"}
    groups = [each for each in _values(statements, "every") if each != "day"]
    if (
        weekly
        and len(statements) == 1
        and (statements[0].kind not in ("closed", "out") or not re.search(r"\b(?:not|except)\b", note))
        and weekly != {WEEKDAYS[n] for each in groups for n in parse_days(each)}
    ):
        yield "a weekday"
    is_once = re.search(
        r"\b(?:today|tonight|tomorrow|this (?:morning|afternoon|evening))\b", note, re.IGNORECASE
    )
    if is_once and _values(statements, "every") and not re.search(r"every|each|daily|nightly|s\b", note):
        yield "a day"


def _zones_left_out(statements: Sequence[Statement], note: str, places: Places) -> Iterator[str]:
    if not any(each.kind in FACT_KINDS for each in statements):
        return
    with suppress(UnclearError):
        stated = places.all_of([each for each in _values(statements, "in", "not", "move") if each != "all"])
        if any(set(zones).isdisjoint(stated) for zones in places.named_in(note)):
            yield "a zone"


def _values(statements: Sequence[Statement], *names: str) -> list[str]:
    return [value for each in statements for name, value in each.fields if name in names]


def _hours(statements: Sequence[Statement]) -> set[int]:
    return {int(re.split(r"\D", each)[0]) % 12 for each in _values(statements, *_CLOCKS)}
