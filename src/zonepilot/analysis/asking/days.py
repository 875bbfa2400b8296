"""The days that a question names. Unlike a note's, they mostly lie in the past."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from zonepilot.core.errors import InputError
from zonepilot.notes.statements import MONTHS, WEEKDAYS
from zonepilot.notes.text import NoteText

HOUR, DAY, WEEK = timedelta(hours=1), timedelta(days=1), timedelta(days=7)
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_COUNTS = {"a": 1, "an": 1, "couple of": 2, "few": 3, "thirty": 30}
_COUNTS |= {word: number for number, word in enumerate(_NUMBERS.split(), 1)}
COUNT = rf"\d+|{'|'.join(_COUNTS)}"
WEEKDAY = r"(?:mon|tues?|weds?|thu(?:rs?)?|fri|(?-i:Sat|Sun)|(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b\.?"
)
_NTH = r"\d\d?(?:st|nd|rd|th)?\b(?![:.]\d| ?[ap]\.?m\b)"
_TO = r" ?(?:-|to|and|through|thru|until|till?) ?(?:the )?"
_NAMED, _YEAR = rf"(?:\b{WEEKDAY}\b,? (?:the )?)?", r"(?:,? (?P<year>\d{4})\b)?"
_DATES = (
    rf"{_NAMED}\b(?P<year>\d{{4}})-(?P<month>\d\d?)-(?P<day>\d\d?)\b",
    rf"{_NAMED}(?<![\w:./])(?:(?P<day>{_NTH}){_TO})?(?P<last>{_NTH}) (?:of )?{_MONTH}{_YEAR}",
    rf"{_NAMED}\b{_MONTH} (?:the )?(?P<day>{_NTH})(?:{_TO}(?P<last>{_NTH})(?!/))?{_YEAR}",
    rf"{_NAMED}\b(?P<day>\d\d?(?:st|nd|rd|th))\b(?! (?:floor|time|week|shift))",
    rf"\b(?!may\b(?<!in may)){_MONTH}(?: (?P<year>\d{{4}}|last year))?",
)
_NUMERIC = rf"{_NAMED}\b(\d\d?)/(\d\d?)(?:/(\d{{4}}|\d\d))?\b"
_LATEST = rf"\b(?:(?:last|past|previous) ({COUNT}) |(?:past|(?<=the )last) )(hour|day|week|fortnight)s?\b"
_A_WEEKDAY = rf"\b(?:(last|this past|this|coming|next) )?({WEEKDAY})\b(?: (?:of )?(last|this|next) week\b)?"
_WEEK_BEFORE = r"\b(?:week (?:before(?: last| that)?|prior)|(?:previous|prior) week|one before)\b"
_WEEK_OF = r"(?:week (?:of|beginning|commencing|starting)|w/c) (?:the )?$"
Ends = tuple[datetime, datetime]


class Days(NamedTuple):
    """Whole days, or else exact times. The words for them stand `at` this place in the text, up `to` that."""

    start: datetime
    end: datetime
    at: int = 0
    to: int = 0


def count_of(word: str) -> int:
    return int(word) if word.isdigit() else _COUNTS[word.casefold()]


def take_weekly_days(text: NoteText) -> str | None:
    """As "Fridays" and "on weekdays" name them."""
    found = text.take(rf"\b(?:weekdays?|weekends|{WEEKDAY}(?<=day)s|(?<=every ){WEEKDAY})\b")
    return ", ".join(each[0] for each in found) or None


class DayReader:
    """Takes its words out of `text`. A weekday is the latest, or the next if the question `looks_ahead`."""

    def __init__(self, text: NoteText, recorded: Ends, is_month_first: bool, looks_ahead: bool) -> None:
        self._text, (self._first, self._now), self._looks_ahead = text, recorded, looks_ahead
        self.today, self._is_month_first = datetime.combine(self._now, time()), is_month_first
        self._monday = self.today - self.today.weekday() * DAY

    def all(self) -> list[Days]:
        """In the order of their words."""
        return sorted(self._found(), key=lambda each: each.at)

    def _found(self) -> Iterator[Days]:
        readers: dict[str, Callable[[re.Match[str]], Ends]] = {
            _NUMERIC: self._numeric,
            **dict.fromkeys(_DATES, self._dated),
            _LATEST: self._latest,
            rf"\b(?:next|coming) (?:({COUNT}) )?(hour|day)s?\b": self._coming,
            rf"\b({COUNT}) (hour|day|week)s? ago\b": self._ago,
            _WEEK_BEFORE: self._week_before,
            _A_WEEKDAY: self._weekday,
        }
        for pattern, read in readers.items():
            for match in self._text.take(pattern):
                try:
                    start, end = read(match)
                except (ValueError, OverflowError):
                    raise InputError(f"{match[0]!r} is not a date.") from None
                if self._follows(_WEEK_OF, match):
                    start, end = _week_of(start)
                elif self._follows(r"weekend (?:of )?(?:the )?$", match) and end - start == DAY:
                    start, end = _week_of(start)[1] - 2 * DAY, _week_of(start)[1]
                elif " and " in match[0] and not self._follows(r"between(?: the)? $", match):
                    yield Days(start, start + DAY, *match.span())
                    start = end - DAY
                yield Days(start, end, *match.span())
        for pattern, (start, length) in self._by_name().items():
            yield from (Days(start, start + length, *each.span()) for each in self._text.take(pattern))

    def _by_name(self) -> dict[str, tuple[datetime, timedelta | relativedelta]]:
        today, monday, month, year = self.today, self._monday, relativedelta(months=1), relativedelta(years=1)
        saturday = monday + (5 if self._looks_ahead or today.weekday() > 4 else -2) * DAY
        return {
            r"\bday before yesterday\b": (today - 2 * DAY, DAY),
            r"\b(?:yesterday|y'?day|yest|last night|last evening)\b": (today - DAY, DAY),
            r"\b(?:today|tonight|this (?=morning|afternoon|evening))": (today, DAY),
            r"\b(?:tomorrow|tmrw?)\b": (today + DAY, DAY),
            r"\bweekend before last\b": (saturday - WEEK, 2 * DAY),
            r"\bweekend\b(?! (?:of )?(?:the )?\x00)": (saturday, 2 * DAY),
            r"\blast month\b": (today.replace(day=1) - month, month),
            r"\b(?:(?:this|current) month|month[- ]to[- ]date|mtd)\b": (today.replace(day=1), month),
            r"\blast year\b": (today.replace(month=1, day=1) - year, year),
            r"\b(?:last (?:week|wk)|(?<=than )last|(?<=vs )last)\b": (monday - WEEK, WEEK),
            r"\b(?:(?:this|current|all) (?:week|wk)|week[- ]to[- ]date|wtd)\b": (monday, WEEK),
            r"\bnext week\b": (monday + WEEK, WEEK),
        }

    def _follows(self, pattern: str, match: re.Match[str]) -> bool:
        return bool(re.search(pattern, self._text.whole[: match.start()], re.IGNORECASE))

    def _dated(self, match: re.Match[str]) -> Ends:
        parts = {key: each.casefold() for key, each in match.groupdict().items() if each}
        days = [int(parts[key].rstrip("stndrh")) for key in ("day", "last") if key in parts]
        month = year = None
        if word := parts.get("month"):
            month = int(word) if word.isdigit() else MONTHS.index(word[:3]) + 1
        if word := parts.get("year"):
            year = int(word) if word.isdigit() else self._now.year - 1
        first = self._nearest(year, month, days[0] if days else 1)
        return first, first.replace(day=days[-1]) + DAY if days else first + relativedelta(months=1)

    def _numeric(self, match: re.Match[str]) -> Ends:
        """In the site's own order, unless only the other puts all the question's dates in the record."""

        def dates(order: int) -> dict[int, datetime]:
            found = {}
            for each in re.finditer(_NUMERIC, self._text.whole, re.IGNORECASE):
                year = 2000 + int(each[3]) % 100 if each[3] else None
                found[each.start()] = self._nearest(year, *(int(each[1]), int(each[2]))[::order])
            return found

        def is_outside(found: dict[int, datetime]) -> bool:
            return not all(self._first - DAY < each < self._now + 2 * WEEK for each in found.values())

        readings = []
        for order in (1, -1) if self._is_month_first else (-1, 1):
            with suppress(ValueError):
                readings.append(dates(order))
        day = min(readings, key=is_outside)[match.start()]
        return day, day + DAY

    def _nearest(self, year: int | None, month: int | None, day: int) -> datetime:
        """The latest such day, or one of the next weeks if it has its month or the question looks ahead."""
        if year and month:
            return datetime(year, month, day)
        latest = self.today + (45 if month else 14 * self._looks_ahead) * DAY
        for each in (latest - back * DAY for back in range(1500)):
            if each.day == day and month in (None, each.month):
                return each
        raise ValueError

    def _latest(self, match: re.Match[str]) -> Ends:
        unit = {"hour": HOUR, "day": DAY, "week": WEEK, "fortnight": 2 * WEEK}[match[2].casefold()]
        return self._now - count_of(match[1] or "1") * unit, self._now

    def _coming(self, match: re.Match[str]) -> Ends:
        return self._now, self._now + (self._now - self._latest(match)[0])

    def _ago(self, match: re.Match[str]) -> Ends:
        then = self._latest(match)[0]
        day = datetime.combine(then, time())
        return {"hour": (then, then), "day": (day, day + DAY), "week": _week_of(day)}[match[2].casefold()]

    def _week_before(self, match: re.Match[str]) -> Ends:
        is_before_this = "this week" in self._text.whole.casefold() and "last" not in match[0]
        return _week_of(self.today - (1 if is_before_this else 2) * WEEK)

    def _weekday(self, match: re.Match[str]) -> Ends:
        which, number = (match[1] or "").casefold(), WEEKDAYS.index(match[2][:3].casefold())
        week = "last" if self._follows(r"last week,? (?:on )?$", match) else (match[3] or "").casefold()
        if week := week or "this" * (which == "this" and not self._looks_ahead):
            earliest = self._monday + ("last", "this", "next").index(week) * WEEK - WEEK
        elif which in ("coming", "next") or (self._looks_ahead and which in ("", "this")):
            earliest = self.today
        else:
            earliest = self.today - (7 if which else 6) * DAY
        day = earliest + relativedelta(weekday=number)
        return day, day + DAY


def _week_of(day: datetime) -> Ends:
    return (monday := day - day.weekday() * DAY), monday + WEEK
