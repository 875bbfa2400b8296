"""A calendar's events as facts, with no model. Weekly occurrences make one fact, however many they are."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cached_property
from itertools import groupby
from pathlib import PurePath
from typing import Any, NamedTuple

from zonepilot.core.errors import InputError
from zonepilot.core.facts import Fact, Span
from zonepilot.core.periods import Period
from zonepilot.core.text import one_line
from zonepilot.notes.event_titles import Described, Meaning, is_cancelled, meaning_of
from zonepilot.notes.interpreting import SiteContext
from zonepilot.notes.records import digest
from zonepilot.notes.stamps import on_site_clock
from zonepilot.notes.text import UnclearError

_DAY, _WEEK, _MINUTE, _USUAL_LENGTH = (timedelta(minutes=each) for each in (1440, 7 * 1440, 1, 180))
_TIMING = ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID")


class Event(NamedTuple):
    """A VEVENT, which is a whole series or else the one `instance` of it that differs."""

    id: str
    instance: str
    sequence: int
    component: Any
    file: str
    calendar: Any


class Occurrence(NamedTuple):
    start: datetime
    end: datetime
    meaning: Meaning
    words: str
    assumed: tuple[str, ...]


def read_events(text: str, name: str) -> tuple[list[Event], bool]:
    """Also whether it is a whole calendar, and not an invitation or a cancellation."""
    from icalendar import Calendar

    try:
        whole = re.match(r"\s*(BEGIN:VCALENDAR.*END:VCALENDAR)", text, re.IGNORECASE | re.DOTALL)
        if not whole:
            raise ValueError("it does not run from BEGIN:VCALENDAR to END:VCALENDAR")
        lines = map(str.rstrip, re.sub(r"\r?\n[ \t]", "", whole[1]).split("\n"))
        # As bytes, since the library takes one line of text for a file's name.
        calendars = Calendar.from_ical("\n".join(lines).encode(errors="replace"), multiple=True)
        events: dict[tuple[str, str, int], Event] = {}
        for calendar in (each for each in calendars if _method(each) not in ("REPLY", "COUNTER")):
            for each in calendar.walk("VEVENT"):
                uid = _text(each, "UID") or digest(_text(each, "SUMMARY"), _raw(each, "DTSTART"))
                key = f"event {uid}", _raw(each, "RECURRENCE-ID"), int(_text(each, "SEQUENCE") or 0)
                if key in events and _raw(events[key].component, "DTSTART") != _raw(each, "DTSTART"):
                    key = f"{key[0]} {_raw(each, 'DTSTART')}", *key[1:]  # some programs give all one UID
                events[key] = Event(*key, each, name, calendar)
    except Exception as error:  # a damaged file can raise anything
        raise InputError(f"Cannot read {name} as a calendar: {one_line(error, 200)}.") from None
    return list(events.values()), all(_method(each) in ("", "PUBLISH") for each in calendars)


def _all(component: Any, name: str) -> list[Any]:
    value = component.get(name, [])
    return value if isinstance(value, list) else [value]


def _text(component: Any, name: str) -> str:
    return str(next(iter(_all(component, name)), "")).strip()


def _raw(component: Any, name: str) -> str:
    values = ((each.params.get("TZID", ""), each.to_ical()) for each in _all(component, name))
    return " ".join(
        sorted(f"{zone}{text.decode() if isinstance(text, bytes) else text}" for zone, text in values)
    )


def _method(calendar: Any) -> str:
    return _text(calendar, "METHOD").upper()


class Series:
    """The events that share a UID, of which the latest revision of each instance counts."""

    def __init__(self, events: Sequence[Event], site: SiteContext, time_zone: tzinfo | None) -> None:
        latest = {each.instance: each for each in sorted(events, key=lambda each: each.sequence)}
        self._events = [latest[each] for each in sorted(latest)]
        self._site, self._time_zone, self._main = site, time_zone, self._events[0]
        self.file = self._main.file
        self.title, self.location = (_text(self._main.component, each) for each in ("SUMMARY", "LOCATION"))
        self.recurs = any(self._main.component.get(each) for each in ("RRULE", "RDATE"))

    @cached_property
    def version(self) -> str:
        """It stays the same when the file is exported again, or the event is only reworded."""
        return digest(
            getattr(self._time_zone, "key", ""),
            *(
                (self._is_off(event), meaning, [_raw(event.component, each) for each in _TIMING])
                for event, meaning in zip(self._events, self._meanings, strict=True)
            ),
        )

    @cached_property
    def _meanings(self) -> list[Meaning | None]:
        return [meaning_of(self._described(each), self._site) for each in self._events]

    def facts(self, start: datetime, end: datetime) -> tuple[list[Fact], list[Described]]:
        """Of the occurrences between these times, by their start, and the events that were not understood.

        A fact with no end stands for all later occurrences too.
        """
        known, unknown, is_steady = [], [], True
        for number, component in self._between(start - 2 * _DAY, end + 2 * _DAY):
            event, meaning = self._events[number], self._meanings[number]
            first, last = (_as_time(component[each].dt) for each in ("DTSTART", "DTEND"))
            begins, ends = (on_site_clock(each, self._time_zone) for each in (first, last))
            if self._is_off(event) or begins >= end or max(ends, begins + _MINUTE) <= start:
                continue
            if not meaning or (ends <= begins and meaning.kind == "closed"):
                unknown.append(self._described(event))
                continue
            assumed = self._assumed(event, first) + ("it lasts three hours",) * (ends <= begins)
            ends = ends if ends > begins else begins + _USUAL_LENGTH
            words = one_line(_text(event.component, "SUMMARY") or "An event", 200)
            known.append(Occurrence(begins, ends, meaning, words, assumed))
            is_steady &= begins == first.replace(tzinfo=None)
        endless_from = (
            end - _WEEK if is_steady and self._is_weekly_for_good(end - 4 * _WEEK) else datetime.max
        )
        return sorted(_as_facts(known, endless_from), key=lambda each: each.span.start), unknown

    def _between(self, start: datetime, end: datetime) -> list[tuple[int, Any]]:
        import recurring_ical_events
        from icalendar import Calendar

        calendar = Calendar()
        if zone := _text(self._main.calendar, "X-WR-TIMEZONE"):
            calendar.add("X-WR-TIMEZONE", zone)
        try:
            for number, event in enumerate(self._events):
                if self._is_off(event) and not event.instance:
                    return []
                if broken := [name for name, _ in event.component.errors if name in _TIMING]:
                    raise ValueError(f"its {broken[0]} is mistyped")
                if any(map(_is_too_frequent, _all(event.component, "RRULE"))):
                    raise ValueError("it repeats more often than daily")
                copy = event.component.copy()
                copy["X-NUMBER"] = number
                if not copy.get("RRULE"):  # some feeds of holidays have an empty one
                    copy.pop("RRULE", None)
                if "DTSTART" not in copy:  # the cancellation of an instance need not have one
                    if not event.instance:
                        raise ValueError("it has no start")
                    copy["DTSTART"] = copy["RECURRENCE-ID"]
                first, last = (_as_time(copy.get(each, copy["DTSTART"]).dt) for each in ("DTSTART", "DTEND"))
                if bool(first.tzinfo) == bool(last.tzinfo) and last < first:
                    raise ValueError("it ends before it starts")
                calendar.add_component(copy)
            found = recurring_ical_events.of(calendar).between(start, end)
        except Exception as error:  # as above
            cause = one_line(error, 150) if isinstance(error, ValueError) else "they contradict each other"
            raise UnclearError(f"Its times cannot be read: {cause}. Can the event be corrected?") from None
        return [(int(each["X-NUMBER"]), each) for each in found]

    def _assumed(self, event: Event, start: datetime) -> tuple[str, ...]:
        named = event.component["DTSTART"].params.get("TZID")
        if named and not start.tzinfo and not self._described(event).is_all_day:
            raise UnclearError(
                f"Its time zone, {one_line(named, 60)!r}, is unknown. Can it be exported again?"
            )
        if self._time_zone or not start.tzinfo:
            return ()
        if str(start.tzinfo) == "UTC":
            raise UnclearError(
                "Its times are in UTC, and this run has no time zone. Can they be local times?"
            )
        return (f"the site's clock is that of {one_line(named or start.tzinfo, 60)}",)

    def _is_weekly_for_good(self, since: datetime) -> bool:
        """Its rule has no end and is the same each week, and nothing departs from the rule after `since`."""
        main = self._main.component
        rules = _all(main, "RRULE")
        if (
            len(rules) != 1
            or not rules[0]
            or "RDATE" in main
            or set(rules[0]) - {"FREQ", "BYDAY", "WKST", "INTERVAL"}
        ):
            return False
        exceptions = [each.dt for listed in _all(main, "EXDATE") for each in listed.dts] + [
            event.component[name].dt
            for event in self._events[1:]
            for name in ("RECURRENCE-ID", "DTSTART")
            if name in event.component
        ]
        is_weekly = rules[0]["FREQ"][0] in ("WEEKLY", "DAILY") and rules[0].get("INTERVAL", [1]) == [1]
        return is_weekly and all(_wall(each) < since for each in exceptions)

    def _is_off(self, event: Event) -> bool:
        return (
            _method(event.calendar) == "CANCEL"
            or _text(event.component, "STATUS").upper() == "CANCELLED"
            or is_cancelled(_text(event.component, "SUMMARY"))
        )

    def _described(self, event: Event) -> Described:
        """An instance that leaves out its title or place has the series' own."""
        own = event.component
        categories = [str(each) for listed in _all(own, "CATEGORIES") for each in getattr(listed, "cats", ())]
        return Described(
            title=_text(own, "SUMMARY") or self.title,
            location=_text(own, "LOCATION") if "LOCATION" in own or "SUMMARY" in own else self.location,
            labels=(*categories, *_text(own, "DESCRIPTION").splitlines()[:1]),
            calendar=_text(event.calendar, "X-WR-CALNAME"),
            file=re.sub("[-_]", " ", PurePath(event.file).stem),
            is_all_day="T" not in _raw(own, "DTSTART")[-8:]
            or _text(own, "X-MICROSOFT-CDO-ALLDAYEVENT").upper() == "TRUE",
            is_tentative=_text(own, "STATUS").upper() == "TENTATIVE",
        )


def _is_too_frequent(rule: Any) -> bool:
    is_often = len(rule.get("BYMINUTE", ())) > 1 or len(rule.get("BYSECOND", ())) > 1
    return is_often or rule.get("FREQ", [""])[0] in ("HOURLY", "MINUTELY", "SECONDLY")


def _as_time(value: date) -> datetime:
    return value if isinstance(value, datetime) else datetime.combine(value, time())


def _wall(value: date) -> datetime:
    return _as_time(value).replace(tzinfo=None)


def _as_facts(occurrences: list[Occurrence], endless_from: datetime) -> Iterator[Fact]:
    alike = defaultdict[object, list[Occurrence]](list)
    for each in sorted(occurrences, key=lambda each: each.start):
        alike[each.meaning, each.start.time(), each.end - each.start].append(each)
    for group in alike.values():
        first, counts = group[0], Counter(each.start.weekday() for each in group)
        days = tuple(sorted(day for day, count in counts.items() if 2 * count >= max(counts.values())))
        length = first.end - first.start
        period = Period(days, 60 * first.start.hour + first.start.minute, length // _MINUTE)
        for run in _runs(group, days):
            if len(run) > 1 and length <= _DAY:
                end = None if run[-1].start >= endless_from else run[-1].end
                spans = [Span(run[0].start, end, period)]
            else:
                spans = [Span(each.start, each.end) for each in run]
            for span, each in zip(spans, run, strict=False):
                kind, zones, people = each.meaning
                yield Fact(
                    kind=kind, zones=zones, people=people, span=span, words=each.words, assumed=each.assumed
                )


def _runs(group: list[Occurrence], days: tuple[int, ...]) -> Iterator[list[Occurrence]]:
    """Those that fall on these days of the week and miss none, and each of the others alone."""
    yield from ([each] for each in group if each.start.weekday() not in days)
    regular = [each for each in group if each.start.weekday() in days]

    def missed(numbered: tuple[int, Occurrence]) -> int:
        week, day = divmod(numbered[1].start.toordinal() - 1, 7)
        return week * len(days) + days.index(day) - numbered[0]

    yield from ([each for _, each in run] for _, run in groupby(enumerate(regular), missed))
