"""The change that a what-if question has in mind, as arguments of the tool `what_if`."""

import re
from typing import Any

import numpy as np

from zonepilot.agents.intents import Intent
from zonepilot.analysis.asking.clocks import PARTS, days_by_hours, days_words, hours_words, take_clocks
from zonepilot.analysis.asking.days import COUNT, WEEK, WEEKDAY, count_of, take_weekly_days
from zonepilot.analysis.asking.series import READINGS, Hours, Period, series_of, usual_week
from zonepilot.core.errors import InputError
from zonepilot.core.periods import parse_days
from zonepilot.core.units import SCALES
from zonepilot.notes.text import NoteText
from zonepilot.runs.record.source import Record

Weekdays = tuple[int, ...]
_EVERY_DAY, _ALL_DAY = tuple(range(7)), (0.0, 24.0)
_FIGURE = r"\d[\d:.]* ?(?:[ap]m|°?[CF]\b)?"
_FORMERLY = (
    r"\b(?:instead of|rather than|compared (?:with|to)|not|versus|vs) (?:the usual |at |until )?"
    rf"{_FIGURE}(?: ?(?:-|to) ?{_FIGURE})?"
)
_DEGREES = r"(?<![\w:.])\d\d(?:\.\d)?(?![\d:]| ?[ap]\.?m| ?(?:hour|day|week|peop|%))"
_UNOCCUPIED = r"set ?back|unoccupied|(?:out of|after).hours|night|when (?:\w+ ){1,2}(?:closed|shut|empty)"
_SWITCHED_OFF = r"\b(?:stop|finish|end)\w* (?:the )?(?:heating|cooling)"
_COLDEST_ROOM_C, _HEATING_BELOW_C = 7, 15  # the second is outdoors, on average


class Scenario:
    """What the question leaves open is as in the building's usual week."""

    def __init__(self, text: NoteText, zones: tuple[str, ...], record: Record) -> None:
        self._text, self._zones, self._record = text, zones, record
        self._scale = SCALES[record.settings.units]
        text.discard(_FORMERLY)
        self._days = _take_days(text)
        week = usual_week(record, zones) or dict.fromkeys(_EVERY_DAY, _ALL_DAY)
        self._week = days_by_hours({day: week[day] for day in self._days if day in week} or week)
        self._usual_days = tuple(week)
        self._usual_hours = max(self._week, key=lambda each: len(self._week[each]))

    def arguments(self, intent: Intent) -> dict[str, Any]:
        kind = intent.topic.removeprefix("what_if_")
        if self._text.find(_SWITCHED_OFF) and not self._text.find(_DEGREES):
            kind, intent = "closed", Intent("what_if_closed")
        if kind in ("closed", "open") and intent.statistic not in ("up", "down"):
            return {"rules": [self._other_hours(kind == "open")]}
        side = kind if kind in ("heating", "cooling", "wider") else self._running_side()
        figures = (float(each[0]) for each in self._text.take(_DEGREES))
        targets = [each for each in figures if self._scale.to_c(each) >= _COLDEST_ROOM_C]
        by, hours = self._degrees(), self._hours(True) if targets else None
        if targets:
            ends = {"heating": {"low": targets[-1]}, "cooling": {"high": targets[-1]}}
            both = {"low": min(targets[-2:]), "high": max(targets[-2:])}
            return {"rules": self._other_band(ends.get(side, both), hours)}
        if self._days or self._text.find(_UNOCCUPIED):
            raise InputError("Name the temperature to simulate.")
        if side == "wider":
            return {"heating_change": -by, "cooling_change": by, "zones": self._zones}
        if intent.statistic not in ("up", "down"):
            raise InputError("Name the temperature to simulate.")
        return {f"{side}_change": by if intent.statistic == "up" else -by, "zones": self._zones}

    def _other_hours(self, opens: bool) -> dict[str, Any]:
        self._text.discard(
            r"\b[1-8]\d(?: ?(?:-|to) ?[2-8]\d\b(?!:)| ?(?:°|deg|[CF]\b))"
        )  # its usual temperatures
        hours, (opening, closing) = self._hours(opens), self._usual_hours
        if opens and self._text.find("24/7|round the clock"):
            hours = _ALL_DAY
        if not (self._days or hours or self._zones):
            raise InputError("Name the days or the hours to simulate.")
        days = self._days or self._usual_days
        if opens and hours and opening <= hours[0] < hours[1] <= closing and {*days} <= {*self._usual_days}:
            raise InputError("It is open then already. Name the hours that would be added, or closed.")
        return self._rule(
            "use" if opens else "closed", days, hours or (self._usual_hours if opens else _ALL_DAY)
        )

    def _other_band(self, ends: dict[str, float], hours: Hours | None) -> list[dict[str, Any]]:
        if self._text.find(_UNOCCUPIED) and hours in (None, PARTS["night"]):
            nights = self._rule("band", self._days or _EVERY_DAY, self._usual_hours[::-1], **ends)
            closed = tuple(each for each in self._days or _EVERY_DAY if each not in self._usual_days)
            return [nights, self._rule("band", closed, _ALL_DAY, **ends)] if closed else [nights]
        is_usual = {*self._days} <= {*self._usual_days} and not self._text.find("24/7|round the clock")
        if is_usual and not hours:
            return [self._rule("band", days, usual, **ends) for usual, days in self._week.items()]
        return [self._rule("band", self._days or self._usual_days, hours or _ALL_DAY, **ends)]

    def _rule(self, kind: str, days: Weekdays, hours: Hours, **figures: float) -> dict[str, Any]:
        period = {"days": days_words(days), "hours": hours_words(*hours)}
        return {"kind": kind, "zones": self._zones, "period": period, **figures}

    def _hours(self, opens: bool) -> Hours | None:
        """Those in which the building would differ from its usual day."""
        text, (opening, closing) = self._text, self._usual_hours
        if match := text.find(rf"\b({COUNT}) (?:more |extra )?hours? (earl|soon|lat|long)"):
            by, is_start = count_of(match[1]), text.find(r"\b(?:open|start)\w* (?:\w+ ){1,2}hours? (?!long)")
            edge = opening if is_start and not text.find("stay|keep") else closing
            return (edge - by, edge) if match[2] in ("earl", "soon") else (edge, edge + by)
        if len(clocks := take_clocks(text)) > 1:
            first, last = clocks[0].hour, clocks[1].hour
            is_earlier = first in self._usual_hours and last < first
            return (last, first) if is_earlier and first - last < 6 else (first, last)
        if not clocks:
            return next((hours for name, hours in PARTS.items() if text.find(name)), None)
        hour, is_until = clocks[0].hour, clocks[0].lead == "until"
        hour += 12 * (is_until and opens and not clocks[0].is_sure and hour < 12)
        starts = text.find(r"\b(?:open|start)\w* (?:\w+ ){0,3}(?:at|from)\b") or (is_until and not opens)
        edge = opening if starts or hour <= opening else closing
        return (min(hour, edge), max(hour, edge)) if hour != edge else None

    def _degrees(self) -> float:
        """Of a change, which is one if the question does not say."""
        if self._text.find("half a"):
            return 0.5
        found = re.search(rf"\b(?:\d\.\d|(?!an?\b)(?:{COUNT})(?=\b|[CFK]\b))", self._text.left, re.IGNORECASE)
        return 1 if not found else float(found[0]) if found[0][0].isdigit() else count_of(found[0])

    def _running_side(self) -> str:
        last_week = Period(start=self._record.span()[1] - WEEK)
        outdoor = series_of(self._record, READINGS["outdoor"], (), last_week).values
        return "heating" if self._scale.to_c(float(np.nanmean(outdoor))) < _HEATING_BELOW_C else "cooling"


def _take_days(text: NoteText) -> Weekdays:
    if [*text.take(r"(?-i:\bM-F\b)")]:
        return tuple(range(5))
    ranges = [f"{each[1]}-{each[2]}" for each in text.take(rf"\b({WEEKDAY}) ?(?:-|to|thr\w+) ?({WEEKDAY})\b")]
    named = [*ranges, take_weekly_days(text), *(each[0] for each in text.take(rf"\b(?:{WEEKDAY}|weekend)\b"))]
    if words := ", ".join(filter(None, named)):
        return parse_days(words)
    return _EVERY_DAY if text.find("seven days|7 days|24/7|round the clock") else ()
