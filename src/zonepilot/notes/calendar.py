"""When a statement holds: its parsed dates and hours, combined into spans."""

import re
from dataclasses import replace
from datetime import date, datetime, time, timedelta

from zonepilot.core.facts import Span
from zonepilot.core.periods import Period, parse_days
from zonepilot.notes.statements import MONTHS, SHIFTS, WEEKDAYS, Statement
from zonepilot.notes.text import UnclearError
from zonepilot.notes.times import DAY_MIN, RECENT, DateParser, parse_clock, parse_length

TIME_FIELDS = ("on", "since", "every", "part", "from", "thru", "until", "to", "for", *SHIFTS)
_DAY, _MINUTE = timedelta(days=1), timedelta(minutes=1)
_PARTS = {"morning": (360, 720), "afternoon": (720, 1080), "evening": (1080, 1320), "night": (1200, 360)}
_HALF_OF_THE_DAY = re.compile(r"\d ?[ap]\.?m?\b|morning|noon|evening|night", re.IGNORECASE)


class PassedError(UnclearError):
    """All of a statement's time lies before the note."""


class Calendar(DateParser):
    """Turns the time fields of a note's statements into spans."""

    def spans(self, statement: Statement, usual: timedelta | None) -> list[Span]:
        """One for each separate day. `usual` is how long such a thing lasts where no end is given."""
        if statement.has(*SHIFTS):
            raise UnclearError("At what time is it now?")
        days: list[str | None] = [*statement.all("on")] or [statement.get("since")]
        spans = [self._span(statement, day, usual) for day in days]
        if any(each.end is not None and each.end <= each.start for each in spans):
            raise UnclearError("It ends before it starts. When is it?")
        if all(each.end is not None and each.end <= self.now for each in spans):
            raise PassedError("Its time has passed. When is it?")
        return spans

    def changed(self, span: Span, statement: Statement, keeps_length: bool) -> Span:
        """What the statement does not say stays as it was."""
        span, (opens, closes) = self._shifted(span, statement), self._hours(statement)
        if statement.has("every") or (span.period.is_weekly and (opens, closes) != (None, None)):
            return self._changed_weekly(span, statement, opens, closes)
        start, end = span.start, span.end
        if day := statement.get("on") or statement.get("since"):
            first, last = self.days(day, self.now.date())
            moved = first - start.date()
            start, end = start + moved, end and (end + moved if first == last else _at(last + _DAY))
            end = span.end if not keeps_length and _is_long(span) and span.end and span.end > start else end
        if opens is not None:
            before, start = start, _at(max(start, self.now).date() if _is_long(span) else start.date(), opens)
            if end and (keeps_length or end <= start):
                end += start - before
                self.assumed += ["it lasts as long as before"] if closes is None else []
        if length := parse_length(statement):
            end = (start if statement.has("on", "from") else max(end or self.now, self.now)) + length
        elif statement.has("thru", "until"):
            end = self._last(statement, max(start, self.now).date(), closes)
        elif closes is not None:
            end = _next_at(closes, max(start, self.now) if end is None else max(start, _at(_last_day(end))))
        if end is not None and end <= start:
            raise UnclearError("It would end before it starts. When is it?")
        return replace(span, start=start, end=end)

    def _shifted(self, span: Span, statement: Statement) -> Span:
        """Of what has begun, only the end moves."""
        later, sooner, longer = (parse_length(statement, name) or timedelta() for name in SHIFTS)
        if not statement.has(*SHIFTS):
            return span
        if span.period.is_weekly:
            raise UnclearError("The earlier note recurs. What are its new hours?")
        start = span.start + later - sooner if span.start > self.now else span.start
        return replace(span, start=start, end=span.end and span.end + later - sooner + longer)

    def _span(self, statement: Statement, day: str | None, usual: timedelta | None) -> Span:
        today, (opens, closes) = self.now.date(), self._hours(statement)
        first, last = self._range(statement, day)
        is_daily = statement.has("thru") or (first != last and not statement.has("until"))
        is_daily |= (parse_length(statement) or timedelta()) > _DAY
        is_partial = opens is not None and closes is not None
        if statement.has("every") or (is_daily and is_partial):
            return self._weekly(statement, first if day else None, last, usual)
        start = _at(first, opens) if day or opens is not None else self.now
        if length := parse_length(statement):
            end: datetime | None = start + length
        elif statement.has("thru", "until"):
            end = self._last(statement, first, closes)
        elif closes is not None:
            end = _next_at(closes, start if first == last else _at(last))
        elif usual and (opens is not None or not day):
            end = start + usual
            self.assumed.append(f"it lasts {usual / timedelta(hours=1):g} hours")
        else:
            end = _at(last + _DAY) if statement.has("on") or (opens is not None and not day) else None
        if end is not None and end <= self.now and first == today and (day is None or day in WEEKDAYS):
            later = _DAY if day is None else 7 * _DAY
            start, end = start + later, end + later
            self.assumed.append(f"it is on {start:%Y-%m-%d}, since today's is over")
        return Span(start, end)

    def _range(self, statement: Statement, day: str | None) -> tuple[date, date]:
        """Dates with no year that began some time ago, and have not ended, are this year's."""
        today = self.now.date()
        if day is None:
            return today, today
        first, last = self.days(day, today)
        closing = statement.get("thru") or statement.get("until")
        if closing and closing[:3] in MONTHS and day[:3] in MONTHS and self.days(closing, today)[1] < first:
            if day[:3] == closing[:3] and first.year == self.days(closing, today)[1].year:
                raise UnclearError("It ends before it starts. When is it?")
            return self.days(day, first - 366 * _DAY + RECENT)
        return first, last

    def _weekly(self, statement: Statement, first: date | None, last: date, usual: timedelta | None) -> Span:
        opens, closes = self._hours(statement)
        length, is_bounded = parse_length(statement), statement.has("thru", "until")
        if opens is not None and closes is None and (own := length if length and length < _DAY else usual):
            self.assumed += [] if own is length else [f"it lasts {own / timedelta(hours=1):g} hours"]
            closes, length = (opens + own // _MINUTE) % DAY_MIN, None if own is length else length
        period = _period(statement, opens, closes)
        start, end = _at(first) if first else self.now, None
        if is_bounded:
            end = self._last(statement, start.date(), None)
        elif length or (first and first != last and not statement.has("since")):
            end = start + length if length else _at(last + _DAY)
        past_midnight = timedelta(minutes=max(period.start_min + period.length_min - DAY_MIN, 0))
        return Span(start + past_midnight if first else start, end and end + past_midnight, period)

    def _changed_weekly(
        self, span: Span, statement: Statement, opens: int | None, closes: int | None
    ) -> Span:
        old = span.period
        opens = old.start_min if opens is None else opens
        period = _period(statement, opens, opens + old.length_min if closes is None else closes)
        return replace(span, period=period if statement.has("every") else replace(period, days=old.days))

    def _hours(self, statement: Statement) -> tuple[int | None, int | None]:
        opens, closes = (parse_clock(statement.get(name)) for name in ("from", "to"))
        if (part := statement.get("part")) is None or opens is not None:
            return opens, closes
        opens, usual = _PARTS[part]
        self.assumed.append(f"the {part} is from {opens // 60:02}:00 to {usual // 60:02}:00")
        if statement.has("until") and not statement.has("on", "since", "every"):  # "until Friday afternoon"
            return None, opens if closes is None else closes
        return opens, usual if closes is None else closes

    def _last(self, statement: Statement, first: date, closes: int | None) -> datetime:
        if day := statement.get("thru"):
            last = self.days(day, first)[1]
            return _at(last, closes) if closes else _at(last + _DAY)
        day = str(statement.get("until"))
        last = self.days(day, first + _DAY if day in WEEKDAYS and closes is None else first)[0]
        self.assumed += [f"it is over when {last:%A} begins"] if closes is None and last > first else []
        return _at(last, closes) if closes is not None or last > first else _at(last + _DAY)


def recurring(statement: Statement) -> Statement:
    """Hours with no day, as a manual means them: for every day."""
    times = {name for name in TIME_FIELDS if statement.has(name)}
    is_daily = times and times <= {"part", "from", "to"}
    return replace(statement, fields=(*statement.fields, ("every", "day"))) if is_daily else statement


def with_nearest_am_pm(statement: Statement, note: str, earlier: Span) -> Statement:
    """A start that moves from 7am "to 6" stays in the morning, whatever a reader of that one note guessed."""

    def settled(name: str, value: str) -> str:
        was = {"from": earlier.start, "to": earlier.end}.get(name)
        if was is None or not value.endswith("m"):
            return value
        other = value[:-2] + ("am" if value.endswith("pm") else "pm")
        return other if abs(_at(was.date(), parse_clock(other)) - was) <= timedelta(hours=2) else value

    if _HALF_OF_THE_DAY.search(note) or earlier.period.is_weekly:
        return statement
    return replace(statement, fields=tuple((name, settled(name, value)) for name, value in statement.fields))


def _period(statement: Statement, opens: int | None, closes: int | None) -> Period:
    groups = ", ".join(statement.all("every") or ["day"])
    days = tuple(range(7)) if "day" in groups.split(", ") else parse_days(groups)
    return Period(days, opens or 0, ((closes or 0) - (opens or 0)) % DAY_MIN or DAY_MIN)


def _at(day: date, minute: int | None = None) -> datetime:
    return datetime.combine(day, time()) + timedelta(minutes=minute or 0)


def _next_at(minute: int, after: datetime) -> datetime:
    moment = _at(after.date(), minute)
    return moment if moment > after else moment + _DAY


def _last_day(end: datetime) -> date:
    return (end - _MINUTE).date()


def _is_long(span: Span) -> bool:
    return span.end is None or span.end - span.start > _DAY
