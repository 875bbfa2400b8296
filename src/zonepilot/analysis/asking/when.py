"""A question's days and times of day, put together as periods."""

import re
from datetime import datetime
from itertools import cycle, pairwise

from zonepilot.analysis.asking.clocks import PARTS, SURE_CLOCK, hours_words, take_clocks
from zonepilot.analysis.asking.days import DAY, HOUR, WEEK, DayReader, Days, Ends, take_weekly_days
from zonepilot.analysis.asking.series import Hours, Period
from zonepilot.notes.text import NoteText

NOW = r"\b(?:now|current(?:ly)?(?! plan)|presently|at (?:the|this) (?:moment|minute)|at present|atm|rn)\b"
_EVER = (
    r"\b(?:ever\b|overall|altogether|to date|so far|in total|all[- ]time"
    r"|since (?:the (?:start|beginning)|you|we (?:start|began)|\x00))"
)
_FILLERS = rf"{SURE_CLOCK}|\d+|\b(?:on|at|the|{'|'.join(PARTS)}|overnight)\b|[ ,]"
_SOME_TIME = r"(?:the )?(?:(?:over)?nights?|evenings?|weekends?|\w+days?)"
_NO_NARROWING = (
    rf"\bincl(?:uding|\.)? {_SOME_TIME}(?:(?:,| and| &) {_SOME_TIME})*|day and night|night and day"
    rf"|(?:{_SOME_TIME} and )?{_SOME_TIME} included|(?:to|until|till) now|good (?:{'|'.join(PARTS)})"
    r"|^(?:morning|afternoon|evening)[,!.]|night (?:porter|manager|staff|audit\w*|team|desk)|afternoon tea"
)
COMPARING = r"\b(?:vs|versus|compar\w+|against|(?:more|less|\w+er) than(?! \x00)|difference)\b"


class TimeReader:
    """Takes its words out of `text`. `hours` has each stretch or moment of the day that it names."""

    def __init__(self, text: NoteText, recorded: Ends, is_month_first: bool, looks_ahead: bool) -> None:
        self._text, self._now, self._looks_ahead = text, recorded[1], looks_ahead
        text.discard(_NO_NARROWING)
        self._is_ever, self._weekly = text.find(_EVER), take_weekly_days(text)
        named = re.findall(rf"(?<!fort)(?<!mid)({'|'.join(PARTS)})s?\b", text.left.casefold())
        parts = [*dict.fromkeys(named)]
        reader = DayReader(text, recorded, is_month_first, looks_ahead)
        self._today, days = reader.today, reader.all()
        self._days = [each for each in days if looks_ahead or each.start <= self._now] or days
        self._part = parts[0] if parts else None
        self.clocks = take_clocks(text, next((each for each in PARTS if each in parts), None))
        self.hours = self._clocks_hours() if self.clocks else [PARTS[each] for each in parts]

    def periods(self) -> list[Period]:
        """Those to be compared, or one, or none."""
        days, hours = self._days, self.hours or [None]
        if joined := [*filter(None, (self._joined(*each) for each in pairwise(days)))]:
            return joined
        if not re.search(COMPARING, self._text.whole, re.IGNORECASE):  # "this week, on Monday" is Monday
            days = [a for a in days if not any(a[:2] != b[:2] and a[0] <= b[0] < b[1] <= a[1] for b in days)]
        if days:
            pairs = zip(cycle(days), hours) if len(hours) > len(days) else zip(days, cycle(hours))
            return [*dict.fromkeys(self._narrowed(*each) for each in pairs)]
        if self._weekly or self._is_ever:
            return [self._each_day(None, None, each) for each in hours]
        if self.hours:
            return [*map(self._nearest, self.hours)]
        return [Period(start=self._now, end=self._now)] if self._text.find(NOW) else []

    def _nearest(self, hours: Hours) -> Period:
        days = (self._today + each * DAY for each in ((0, 1) if self._looks_ahead else (0, -1)))
        first, other = (self._narrowed(Days(each, each + DAY), hours) for each in days)
        is_over, is_coming = (first.end or self._now) < self._now, (first.start or self._now) > self._now
        return other if (is_over if self._looks_ahead else is_coming) else first

    def _joined(self, first: Days, last: Days) -> Period | None:
        """Where they are the two ends of one period."""
        whole, clocks, hours = self._text.whole.casefold(), self.clocks, self.hours
        before, joint = whole[: first.at], re.sub(_FILLERS, "", whole[first.to : last.at])
        is_range = joint in ("-", "to", "into", "through", "thru", "until", "till")
        if not (is_range or (joint == "and" and re.search(r"(?<!difference )between", before))) or (
            "compar" in before and len(self._days) == 2
        ):
            return None
        start, end = first.start, last.end
        if last.start < first.start:
            start -= WEEK  # "Monday to Friday", asked on a Wednesday
        if len(clocks) == 2 and clocks[0].at < last.at and clocks[1].at > first.to:
            is_dawn = clocks[0].hour >= 17 and clocks[1].hour > 12 and not clocks[1].is_sure
            end = last.start + (clocks[1].hour - 12 * is_dawn) * HOUR
            return Period(start=start + clocks[0].hour * HOUR, end=end)
        if self._part == "night" and last.start - start == DAY:
            return self._narrowed(Days(start, last.start), hours[0])
        if len(hours) == 2 and not clocks:
            return Period(start=start + hours[0][0] * HOUR, end=last.start + hours[1][0] * HOUR)
        return self._each_day(start, end, hours[0] if hours else None)

    def _narrowed(self, days: Days, hours: Hours | None) -> Period:
        start, end = days.start, days.end
        is_since = bool(re.search(r"since (?:the |last )?$", self._text.whole[: days.at], re.I))
        is_since |= any(each.lead == "since" for each in self.clocks)
        if end - start > DAY:
            return self._each_day(start, self._now if is_since else end, hours)
        if hours:
            is_small = self._part == "night" and hours[0] < 12 and bool(self.clocks)
            is_next_day = is_small and (self._looks_ahead or start < self._today)
            start, end = (start + each * HOUR + is_next_day * DAY for each in hours)
        return Period(start=start, end=self._now if is_since else end)

    def _each_day(self, start: datetime | None, end: datetime | None, hours: Hours | None) -> Period:
        written = hours and hours_words(hours[0], hours[1] + (hours[0] == hours[1]))
        return Period(start=start, end=end, days=self._weekly, hours=written)

    def _clocks_hours(self) -> list[Hours]:
        first, *others = self.clocks
        if others and first.lead != "between" and others[0].lead in ("at", "and", "or", "vs", "with"):
            return [(each.hour, each.hour) for each in self.clocks]
        if others:
            ends = zip(self.clocks[::2], self.clocks[1::2], strict=False)
            return [(a.hour, b.hour + 24 * (b.hour <= a.hour)) for a, b in ends]
        if first.lead in ("after", "since", "from"):
            return [(first.hour, 24)]
        return [(0 if first.lead in ("before", "until") else first.hour, first.hour)]
