"""The periods that a question names. Unlike a note's, they mostly lie in the past."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from zonepilot.analysis.asking.series import Period
from zonepilot.core.errors import InputError
from zonepilot.notes.statements import MONTHS, WEEKDAYS
from zonepilot.notes.text import NoteText

DAY, HOUR = timedelta(days=1), timedelta(hours=1)
COUNTS = {"a": 1, "an": 1, "couple of": 2, "few": 3, "fourteen": 14, "thirty": 30} | {
    word: n
    for n, word in enumerate(["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"], 1)
}
COUNT = rf"\d+|{'|'.join(COUNTS)}"
WEEKDAY = (
    r"(?:mon|tue(?:s|sday)?|wed(?:s|nesday)?|thu(?:rs?|rsday)?|fri|(?-i:Sat|Sun)|(?:mon|fri|satur|sun)day)"
)
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b\.?"
)
_NTH, _TO = (
    r"\d\d?(?:st|nd|rd|th)?\b(?![:.]\d| ?[ap]\.?m\b)",
    r" ?(?:-|to|and|through|thru|until|till?) ?(?:the )?",
)
_NAMED, _YEAR = rf"(?:\b{WEEKDAY}\b,? (?:the )?)?", r"(?:,? (?P<year>\d{4})\b)?"
_SURE_CLOCK = r"\b(?:noon|midday|midnight|lunchtime)\b|\b\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b\.?|\b\d\d?:\d\d\b|\b[01]\d[03]0\b"
_BARE_CLOCK = (
    r"(?<![\d.])\b(?:1[0-2]|[1-9])(?:\.[0-5]\d)?\b(?: o'?clock)?"
    r"(?![\d/%°]|\.\d| ?(?:deg|k\b|c\b|f\b|h\b|hr|hour|day|week|peop|kw|°))"
)
_LEAD = r"\b(?:at|by|from|between|and|to|until|till?|before|after|since|around|about|of|than) $|[-\x00,] ?$"
PARTS = {"morning": (6, 12), "afternoon": (12, 18), "evening": (18, 22), "night": (20, 30)}
_NOW = r"\b(?:(?:right |just )?now|currently|current|presently|at (?:the|this) (?:moment|minute)|at present|atm|rn)\b"
_EVER = (
    r"\b(?:ever|overall|altogether|to date|so far|in total|all[- ]time|on record"
    r"|since (?:records?|the (?:start|beginning|record)|you|we (?:start|began)))"
)


class _Days(NamedTuple):
    """Whole days, or else exact times, and where the words for them stand."""

    start: datetime
    end: datetime
    at: int = 0
    to: int = 0


class Clock(NamedTuple):
    """`hour` is on the 24-hour clock if it `is_sure`. `lead` is the word before it."""

    hour: float
    is_sure: bool
    lead: str
    at: int


class TimeReader:
    """Takes its words out of `text`. A weekday is the latest, or the next if the question `looks_ahead`."""

    def __init__(self, text: NoteText, now: datetime, is_month_first: bool, looks_ahead: bool) -> None:
        self._text, self._now, self._is_month_first, self._looks_ahead = (
            text,
            now,
            is_month_first,
            looks_ahead,
        )
        self._today = datetime.combine(now, time())
        self._monday = self._today - now.weekday() * DAY

    def periods(self) -> list[Period]:
        """Those to be compared, or one, or none."""
        text, weekly = self._text, take_weekly_days(self._text)
        days = sorted(self._all_days(), key=lambda each: each.at)
        if not self._looks_ahead:
            days = [each for each in days if each.start <= self._now] or days
        part = next((name for name in PARTS if re.search(rf"{name}s?\b", text.whole, re.I)), None)
        clocks, is_now = take_clocks(text, part), bool([*text.take(_NOW)])
        if len(days) > 1 and (whole := self._joined(days[0], days[1], clocks)):
            return [Period(start=whole.start, end=whole.end, days=weekly)]
        if not days and (clocks or (part and not weekly)):
            is_past = part == "night" and not self._looks_ahead
            days = [_Days(self._today - is_past * DAY, self._today + (not is_past) * DAY)]
            first = self._narrowed(days[0], clocks, part, None).start or self._now
            if (first < self._now) == self._looks_ahead and first != self._now:
                days = [_Days(*(each + (DAY if self._looks_ahead else -DAY) for each in days[0][:2]))]
        if days:
            return [*dict.fromkeys(self._narrowed(each, clocks, part, weekly) for each in days)]
        if weekly or text.find(_EVER):
            return [Period(days=weekly, hours=hours_words(*PARTS[part]) if part else None)]
        return [Period(start=self._now, end=self._now)] * is_now

    def _joined(self, first: _Days, last: _Days, clocks: list[Clock]) -> _Days | None:
        gap, before = self._text.whole[first.to : last.at].casefold(), self._text.whole[: first.at].casefold()
        gap = re.sub(rf"{_SURE_CLOCK}|\d+|\b(?:on|at|the|{'|'.join(PARTS)})\b|[ ,]", "", gap)
        if gap not in ("-", "to", "through", "thru", "until", "till") and not (
            gap == "and" and "between" in before
        ):
            return None
        if re.search(r"compar", before) or (last := self._after(first, last)).start < first.start:
            return None
        if len(clocks) == 2 and clocks[1].at > first.to and clocks[0].at < last.at:
            return _Days(first.start + clocks[0].hour * HOUR, last.start + clocks[1].hour * HOUR)
        return _Days(first.start, last.end)

    def _after(self, first: _Days, last: _Days) -> _Days:
        return (
            last._replace(start=last.start + 7 * DAY, end=last.end + 7 * DAY)
            if last.start < first.start
            else last
        )

    def _narrowed(self, days: _Days, clocks: list[Clock], part: str | None, weekly: str | None) -> Period:
        start, end, hours = days.start, days.end, PARTS.get(part or "")
        is_since = re.search(r"since (?:the )?$", self._text.whole[: days.at], re.I)
        if len(clocks) > 1:
            first, last = clocks[0].hour, clocks[1].hour
            hours = (first, last + 24 * (last <= first))
        elif clocks:
            hour = clocks[0].hour + 24 * (
                part == "night"
                and clocks[0].hour < 12
                and start.date() <= self._now.date() - DAY * (not self._looks_ahead)
            )
            lead = clocks[0].lead
            hours = (
                (hour, 24)
                if lead in ("after", "since", "from")
                else (0, hour)
                if lead in ("before", "until")
                else (hour, hour)
            )
        if hours and end - start <= DAY:
            start, end = start + hours[0] * HOUR, start + hours[1] * HOUR
        elif hours:
            return Period(
                start=start, end=end, days=weekly, hours=hours_words(hours[0], max(hours[1], hours[0] + 1))
            )
        return Period(start=start, end=self._now if is_since else end, days=weekly)

    def _all_days(self) -> Iterator[_Days]:
        today, monday = self._today, self._monday
        month, saturday = (
            today.replace(day=1),
            monday + (5 if self._looks_ahead or today.weekday() > 4 else -2) * DAY,
        )
        back = relativedelta(months=1)
        readers: dict[str, Callable[[re.Match[str]], tuple[datetime, datetime]]] = {
            rf"{_NAMED}\b(?P<year>\d{{4}})-(?P<month>\d\d?)-(?P<day>\d\d?)\b": self._dated,
            rf"{_NAMED}(?<![\w:./])(?:(?P<day>{_NTH}){_TO})?(?P<last>{_NTH}) (?:of )?(?P<month>{_MONTH}){_YEAR}": self._dated,
            rf"{_NAMED}\b(?P<month>{_MONTH}) (?:the )?(?P<day>{_NTH})(?:{_TO}(?P<last>{_NTH})(?!/))?{_YEAR}": self._dated,
            rf"{_NAMED}\b(\d\d?)/(\d\d?)(?:/(?P<year>\d{{4}}|\d\d))?\b": self._numeric,
            rf"{_NAMED}\b(?P<day>\d\d?(?:st|nd|rd|th))\b(?! (?:floor|time|week|shift))": self._dated,
            rf"\b(?!may\b(?<!in may))(?P<month>{_MONTH})(?: (?P<year>\d{{4}}|last year))?": self._dated,
            rf"\b(?:(?:last|past|previous) ({COUNT}) |(?:past|(?<=the )last) )(hour|day|week|fortnight)s?\b(?! of)": self._latest,
            rf"\b(?:next|coming) (?:({COUNT}) )?(hour|day)s?\b": self._coming,
            rf"\b({COUNT}) (hour|day|week)s? ago\b": self._ago,
            r"\b(?:the )?day before yesterday\b": lambda _: (today - 2 * DAY, today - DAY),
            r"\b(?:the )?(?:week before(?: last| that)?|previous week|prior week|one before)\b": self._week_before,
            rf"\b(?:(last|this past|this coming|next|this) )?({WEEKDAY})\b(?:'s)?(?: (?:of )?(last|this|next) week\b)?": self._weekday,
            r"\b(?:yesterday|y'?day|yest|last night|last evening)\b": lambda _: (today - DAY, today),
            r"\b(?:today|tonight|this (?=morning|afternoon|evening))": lambda _: (today, today + DAY),
            r"\b(?:tomorrow|tmrw?|tomoz)\b": lambda _: (today + DAY, today + 2 * DAY),
            r"\bweekend\b": lambda _: (saturday, saturday + 2 * DAY),
            r"\b(?:last (?:week|wk)|(?<=than )last|(?<=vs )last)\b": lambda _: (monday - 7 * DAY, monday),
            r"\b(?:this (?:week|wk)|week to date)\b": lambda _: (monday, monday + 7 * DAY),
            r"\bnext week\b": lambda _: (monday + 7 * DAY, monday + 14 * DAY),
            r"\blast month\b": lambda _: (month - back, month),
            r"\b(?:this month|month[- ]to[- ]date|mtd)\b": lambda _: (month, month + back),
            r"\blast year\b": lambda _: (month.replace(today.year - 1, 1), month.replace(month=1)),
        }
        for pattern, read in readers.items():
            for match in self._text.take(pattern):
                try:
                    start, end = read(match)
                except (ValueError, OverflowError):
                    raise InputError(f"{match[0]!r} is not a date.") from None
                if re.search(
                    r"(?:week (?:of|beginning|commencing|starting)|w/c) (?:the )?$",
                    self._text.whole[: match.start()],
                    re.I,
                ):
                    start, end = start - start.weekday() * DAY, start + (7 - start.weekday()) * DAY
                yield _Days(start, end, *match.span())

    def _dated(self, match: re.Match[str]) -> tuple[datetime, datetime]:
        parts = {key: each.casefold() for key, each in match.groupdict().items() if each}
        days = [int(parts[key].rstrip("stndrh")) for key in ("day", "last") if key in parts]
        month = (word := parts.get("month")) and (int(word) if word.isdigit() else MONTHS.index(word[:3]) + 1)
        year = (word := parts.get("year")) and (int(word) if word.isdigit() else self._now.year - 1)
        first = self._nearest(year or None, month or None, days[0] if days else 1)
        return first, first.replace(day=days[-1]) + DAY if days else first + relativedelta(months=1)

    def _numeric(self, match: re.Match[str]) -> tuple[datetime, datetime]:
        """Of its two readings, the site's own, unless only the other is of the last weeks."""
        order, found = (int(match[1]), int(match[2]))[:: 1 if self._is_month_first else -1], []
        for month, day in (order, order[::-1]):
            with suppress(ValueError):
                found.append(
                    self._nearest((match["year"] and 2000 + int(match["year"]) % 100) or None, month, day)
                )
        if not found:
            raise ValueError
        first = min(found, key=lambda each: abs(each - self._now) > 60 * DAY)
        return first, first + DAY

    def _nearest(self, year: int | None, month: int | None, day: int) -> datetime:
        """The latest such day, or one of the next weeks if it has its month, or the question looks ahead."""
        if year and month:
            return datetime(year, month, day)
        latest = self._today + (45 if month else 14 * self._looks_ahead) * DAY
        days = (latest - n * DAY for n in range(1500))
        if found := next((each for each in days if each.day == day and month in (None, each.month)), None):
            return found
        raise ValueError

    def _latest(self, match: re.Match[str]) -> tuple[datetime, datetime]:
        unit = {"hour": HOUR, "day": DAY, "week": 7 * DAY, "fortnight": 14 * DAY}[match[2].casefold()]
        return self._now - count_of(match[1] or "1") * unit, self._now

    def _coming(self, match: re.Match[str]) -> tuple[datetime, datetime]:
        return self._now, self._now + (self._now - self._latest(match)[0])

    def _ago(self, match: re.Match[str]) -> tuple[datetime, datetime]:
        then, unit = self._latest(match)[0], match[2].casefold()
        day = datetime.combine(then, time()) - then.weekday() * DAY * (unit == "week")
        return (then, then) if unit == "hour" else (day, day + (7 if unit == "week" else 1) * DAY)

    def _week_before(self, match: re.Match[str]) -> tuple[datetime, datetime]:
        is_this = re.search("this week", self._text.whole, re.I) and "last" not in match[0]
        start = self._monday - (7 if is_this else 14) * DAY
        return start, start + 7 * DAY

    def _weekday(self, match: re.Match[str]) -> tuple[datetime, datetime]:
        which, number = (match[1] or "").casefold(), WEEKDAYS.index(match[2][:3].casefold())
        weeks = {"last": -7, "this": 0, "next": 7}.get((match[3] or "").casefold())
        if re.search(r"last week,? (?:on )?$", self._text.whole[: match.start()], re.I):
            weeks = -7
        if weeks is not None:
            day = self._monday + (number + weeks) * DAY
        elif which in ("this coming", "next") or (self._looks_ahead and "st" not in which):
            day = self._today + relativedelta(weekday=number)
        else:
            day = self._today - (6 + (which == "last")) * DAY + relativedelta(weekday=number)
        return day, day + DAY


def take_weekly_days(text: NoteText) -> str | None:
    """As "Fridays" and "on weekdays" name them."""
    found = text.take(
        r"\b(?:weekdays?|weekends|(?:mon|tues|wednes|thurs|fri|satur|sun)days|(?<=every )\w+day)\b"
    )
    return ", ".join(each[0] for each in found) or None


def take_clocks(text: NoteText, part: str | None = None) -> list[Clock]:
    """In order. One with no am or pm takes it from the part of the day, or from office hours."""
    clocks = []
    for pattern in (_SURE_CLOCK, _BARE_CLOCK):
        for match in [*re.finditer(pattern, text.left, re.I)]:
            words, before = match[0].casefold(), text.left[: match.start()].casefold()
            is_opening = re.match(r" ?(?:-|to|till?|until) ?(?:\d|\x00)", text.left[match.end() :])
            if pattern is _BARE_CLOCK and not (re.search(_LEAD, before) or is_opening):
                continue
            hour, minute = (
                ([*map(int, re.findall(r"\d\d?", words))] + [0])[:2]
                if words[0].isdigit()
                else (12 * (words != "midnight"), 0)
            )
            half = re.search(r"([ap])\.?m", words) if words[0].isdigit() else None
            is_sure = bool(half) or hour > 12 or not words[0].isdigit() or words[0] == "0"
            is_late = (
                half[1] == "p"
                if half
                else part in ("afternoon", "evening")
                or (part != "morning" and (hour < 7 or hour == 12) != (part == "night"))
            )
            hour = hour % 12 + 12 * is_late if half or not is_sure else hour
            lead = re.sub("^till?$", "until", "".join(re.findall(r"(\w+) $", before)))
            if hour <= 24 and minute < 60:
                clocks.append(Clock(hour + minute / 60, is_sure, lead, match.start()))
                text.left = text.left[: match.start()] + "\x00" * len(words) + text.left[match.end() :]
    clocks.sort(key=lambda each: each.at)
    for at, (first, last) in enumerate(pairwise(clocks)):
        if not last.is_sure and last.hour <= first.hour < last.hour + 12 < 24 and part != "morning":
            clocks[at + 1] = last._replace(hour=last.hour + 12)
        elif not first.is_sure and first.hour >= last.hour > first.hour - 12 >= 0 and part != "night":
            clocks[at] = first._replace(hour=first.hour - 12)
    return clocks


def count_of(word: str) -> int:
    return int(word) if word.isdigit() else COUNTS[word.casefold()]


def hours_words(start_h: float, end_h: float) -> str:
    return "-".join(
        f"{int(each % 24 if each != 24 else 24):02}:{round(each % 1 * 60):02}" for each in (start_h, end_h)
    )
