"""A question's days and times of day, put together as periods."""

import re
from datetime import datetime

from zonepilot.analysis.asking.clocks import PARTS, SURE_CLOCK, hours_words, take_clocks
from zonepilot.analysis.asking.days import DAY, HOUR, WEEK, DayReader, Days, Ends, take_weekly_days
from zonepilot.analysis.asking.series import Period
from zonepilot.notes.text import NoteText

_NOW = r"\b(?:now|current(?:ly)?|presently|at (?:the|this) (?:moment|minute)|at present|atm|rn)\b"
_EVER = (
    r"\b(?:ever|overall|altogether|to date|so far|in total|all[- ]time"
    r"|since (?:the (?:start|beginning)|you|we (?:start|began)|\x00))"
)
_FILLERS = rf"{SURE_CLOCK}|\d+|\b(?:on|at|the|{'|'.join(PARTS)})\b|[ ,]"


class TimeReader:
    """Takes its words out of `text`."""

    def __init__(self, text: NoteText, recorded: Ends, is_month_first: bool, looks_ahead: bool) -> None:
        self._text, self._now, self._looks_ahead = text, recorded[1], looks_ahead
        self._is_ever, self._weekly = text.find(_EVER), take_weekly_days(text)
        reader = DayReader(text, recorded, is_month_first, looks_ahead)
        self._today, days = reader.today, reader.all()
        self._days = [each for each in days if looks_ahead or each.start <= self._now] or days
        self._part = next(
            (name for name in PARTS if re.search(rf"(?<!fort){name}s?\b", text.whole, re.I)), None
        )
        self._clocks = take_clocks(text, self._part)

    def periods(self) -> list[Period]:
        """Those to be compared, or one, or none."""
        if len(self._days) > 1 and (joined := self._joined(*self._days[:2])):
            return [joined]
        if self._days:
            return [*dict.fromkeys(map(self._narrowed, self._days))]
        if self._weekly or self._is_ever:
            return [self._each_day(None, None)]
        if self._hours():
            days = (self._today + each * DAY for each in ((0, 1) if self._looks_ahead else (0, -1)))
            first, other = (self._narrowed(Days(each, each + DAY)) for each in days)
            is_over, is_coming = (first.end or self._now) < self._now, (first.start or self._now) > self._now
            return [other if (is_over if self._looks_ahead else is_coming) else first]
        return [Period(start=self._now, end=self._now)] if self._text.find(_NOW) else []

    def _joined(self, first: Days, last: Days) -> Period | None:
        """Where they are the two ends of one period."""
        whole, clocks = self._text.whole.casefold(), self._clocks
        before, joint = whole[: first.at], re.sub(_FILLERS, "", whole[first.to : last.at])
        is_range = joint in ("-", "to", "through", "thru", "until", "till") and "compar" not in before
        if not (is_range or (joint == "and" and re.search(r"(?<!difference )between", before))):
            return None
        start, end = first.start, last.end
        if last.start < first.start:
            start -= WEEK  # "Monday to Friday", asked on a Wednesday
        if len(clocks) == 2 and clocks[0].at < last.at and clocks[1].at > first.to:
            return Period(start=start + clocks[0].hour * HOUR, end=last.start + clocks[1].hour * HOUR)
        return self._each_day(start, end) if clocks else Period(start=start, end=end, days=self._weekly)

    def _narrowed(self, days: Days) -> Period:
        start, end = days.start, days.end
        is_since = re.search(r"since (?:the )?$", self._text.whole[: days.at], re.I)
        if end - start > DAY:
            return self._each_day(start, self._now if is_since else end)
        if hours := self._hours():
            is_small = self._part == "night" and hours[0] < 12 and len(self._clocks) == 1
            is_next_day = is_small and (self._looks_ahead or start < self._today)
            start, end = (start + each * HOUR + is_next_day * DAY for each in hours)
        return Period(start=start, end=self._now if is_since else end)

    def _each_day(self, start: datetime | None, end: datetime | None) -> Period:
        hours = self._hours()
        written = hours and hours_words(hours[0], hours[1] + (hours[0] == hours[1]))
        return Period(start=start, end=end, days=self._weekly, hours=written)

    def _hours(self) -> tuple[float, float] | None:
        if not self._clocks:
            return PARTS.get(self._part or "")
        first, *others = self._clocks
        if others:
            return first.hour, others[0].hour + 24 * (others[0].hour <= first.hour)
        if first.lead in ("after", "since", "from"):
            return first.hour, 24
        return 0 if first.lead in ("before", "until") else first.hour, first.hour
