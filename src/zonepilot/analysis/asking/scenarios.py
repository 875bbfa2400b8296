"""The change that a what-if question has in mind, as arguments of the tool `what_if`."""

import re
from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from zonepilot.agents.intents import Intent
from zonepilot.analysis.asking.series import READINGS, Period, series_of
from zonepilot.analysis.asking.when import (
    COUNT,
    DAY,
    PARTS,
    WEEKDAY,
    count_of,
    hours_words,
    take_clocks,
    take_weekly_days,
)
from zonepilot.core.errors import InputError
from zonepilot.core.periods import DAY_NAMES, parse_days
from zonepilot.core.units import FAHRENHEIT, SCALES
from zonepilot.notes.text import NoteText
from zonepilot.runs.record.source import Record

_FORMERLY = r"\b(?:instead of|rather than|compared (?:with|to)|not|versus|vs) (?:the usual |at |until )?\d[\d:.]* ?(?:[ap]m|°?[CF]\b)?(?: ?(?:-|to) ?\d[\d:.]* ?(?:[ap]m)?)?"
_DEGREES = r"(?<![\w:.])(\d\d?(?:\.\d)?)(?![\d:]| ?[ap]\.?m| ?(?:hour|day|week|peop))(?: ?°? ?[CF]\b)?"
_UNOCCUPIED = r"set ?back|unoccupied|out of hours|after hours|overnight|at night|when (?:\w+ ){1,2}(?:closed|shut|empty)"
_HEATING_BELOW_C = 15  # outdoors, on average


class _Week(NamedTuple):
    """When the building is usually occupied."""

    days: tuple[int, ...]
    start_h: float
    end_h: float


def scenario(intent: Intent, text: NoteText, zones: tuple[str, ...], record: Record) -> dict[str, Any]:
    kind, usual = intent.topic.removeprefix("what_if_"), _usual_week(record)
    [*text.take(_FORMERLY)]
    days = _days(text)

    def rule(
        kind: str, days: tuple[int, ...], hours: tuple[float, float], **figures: float
    ) -> dict[str, Any]:
        period = {"days": ", ".join(DAY_NAMES[each][:3] for each in days), "hours": hours_words(*hours)}
        return {"kind": kind, "zones": zones, "period": period, **figures}

    if kind in ("closed", "open"):
        hours = _hours(text, usual, kind == "open")
        if not (days or hours or zones):
            raise InputError("Name the days or the hours to simulate.")
        is_open = kind == "open" and not (
            hours and usual.start_h <= hours[0] < hours[1] <= usual.end_h and {*days} <= {*usual.days}
        )
        whole = (usual.start_h, usual.end_h) if is_open else (0, 24)
        return {"rules": [rule("use" if is_open else "closed", days or usual.days, hours or whole)]}
    scale = SCALES[record.settings.units]
    least = 45 if scale is FAHRENHEIT else 10
    targets = [float(each[1]) for each in re.finditer(_DEGREES, text.left) if float(each[1]) >= least]
    side = kind if kind in ("heating", "cooling") else _running_side(record)
    if targets:
        ends = (
            {"low": min(targets[-2:]), "high": max(targets[-2:])}
            if kind == "wider"
            else {"low" if side == "heating" else "high": targets[-1]}
        )
        [*text.take(rf"\b{targets[-1]:g}\b")]
        if text.find(_UNOCCUPIED):
            closed = tuple(each for each in range(7) if each not in usual.days)
            nights = rule("band", days or tuple(range(7)), (usual.end_h, usual.start_h), **ends)
            return {
                "rules": [nights, *[rule("band", closed, (0, 24), **ends) for _ in closed[:1] if not days]]
            }
        is_usual = {*days} <= {*usual.days} and not text.find(r"all day|24/7|round the clock")
        hours = _hours(text, usual, True) or ((usual.start_h, usual.end_h) if is_usual else (0, 24))
        return {"rules": [rule("band", days or usual.days, hours, **ends)]}
    by = (
        0.5
        if text.find(r"half a")
        else next(
            (
                float(each[1]) if each[1][0].isdigit() else count_of(each[1])
                for each in text.take(rf"\b(\d\.\d|(?!an?\b){COUNT})\b")
            ),
            1,
        )
    )
    if kind == "wider":
        return {"heating_change": -by, "cooling_change": by, "zones": zones}
    if intent.statistic not in ("up", "down") or days or text.find(_UNOCCUPIED):
        raise InputError("Name the temperature to simulate.")
    return {f"{side}_change": by if intent.statistic == "up" else -by, "zones": zones}


def _days(text: NoteText) -> tuple[int, ...]:
    named = [each[0] for each in text.take(rf"\b{WEEKDAY} ?(?:-|to|through|thru) ?{WEEKDAY}\b")]
    named += [
        *filter(None, [take_weekly_days(text)]),
        *(each[0] for each in text.take(rf"\b(?:{WEEKDAY}|weekend)\b")),
    ]
    words = re.sub(r"through|thru", "to", ", ".join(named), flags=re.IGNORECASE)
    return parse_days(words) if words else tuple(range(7)) * bool(text.find(r"seven days|7 days|24/7"))


def _hours(text: NoteText, usual: _Week, opens: bool) -> tuple[float, float] | None:
    if match := text.find(rf"\b({COUNT}) (?:more |extra )?hours? (earl|soon|lat|long)"):
        by, is_earlier = count_of(match[1]), match[2] in ("earl", "soon")
        edge = (
            usual.start_h
            if text.find(r"\b(?:open|start)\w* (?:\w+ )?\w+ hours? (?:earl|soon|lat)")
            else usual.end_h
        )
        return (edge - by, edge) if is_earlier else (edge, edge + by)
    clocks = take_clocks(text)
    if len(clocks) > 1:
        return clocks[0].hour, clocks[1].hour
    if clocks:
        hour, lead = clocks[0].hour, clocks[0].lead
        if lead == "until" and not clocks[0].is_sure and opens and hour < 12:
            hour += 12
        is_start = (
            text.find(r"\b(?:open|start)\w* (?:\w+ ){0,3}(?:at|from)\b")
            or ((lead == "until") != opens
            and lead == "until")
        )
        edge = usual.start_h if is_start or hour <= usual.start_h else usual.end_h
        return (min(hour, edge), max(hour, edge)) if hour != edge else None
    return next((hours for name, hours in PARTS.items() if text.find(name)), None)


def _usual_week(record: Record) -> _Week:
    """By the last three weeks. A day counts if most zones were occupied on it at least every other week."""
    now, by_day = record.span()[1], dict[Any, list[float]]()
    for step in record.transitions(now - 21 * DAY, now):
        if (occupied := step.comfort.occupied) is not None and occupied.mean() > 0.5:
            end = step.next_observation.time
            by_day.setdefault(end.date(), []).append(end.hour + end.minute / 60)
    if not by_day:
        return _Week(tuple(range(7)), 0, 24)
    counts = Counter(each.weekday() for each in by_day)
    days = tuple(sorted(day for day, count in counts.items() if count >= max(counts.values()) / 2))
    return _Week(days, *Counter((min(each), max(each)) for each in by_day.values()).most_common(1)[0][0])


def _running_side(record: Record) -> str:
    with suppress(InputError):
        outdoor = series_of(record, READINGS["outdoor"], (), Period(start=record.span()[1] - 7 * DAY))
        mean_c = SCALES[record.settings.units].to_c(float(np.nanmean(outdoor.values)))
        return "heating" if mean_c < _HEATING_BELOW_C else "cooling"
    raise InputError("Say whether the heating or the cooling is to change.")
