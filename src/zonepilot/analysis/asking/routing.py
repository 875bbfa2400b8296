"""From a question and its intent to calls of the tools. Code finds the zones, times and figures."""

import re
from typing import Any

from zonepilot.agents.intents import Intent
from zonepilot.analysis.asking.places import take_places
from zonepilot.analysis.asking.scenarios import scenario
from zonepilot.analysis.asking.series import Period
from zonepilot.analysis.asking.tools import Tools
from zonepilot.analysis.asking.when import DAY, HOUR, TimeReader
from zonepilot.core.errors import InputError
from zonepilot.core.units import CELSIUS, FAHRENHEIT
from zonepilot.notes.text import NoteText

Call = tuple[str, dict[str, Any]]
_READINGS = {
    **{each: (each,) for each in ("temperature", "heating_setpoint", "cooling_setpoint", "outdoor", "co2")},
    "setpoints": ("heating_setpoint", "cooling_setpoint"),
    "band": ("band_low", "band_high"),
    "peak": ("power",),
}
_TOTALS = ("energy", "gas", "cost", "demand_cost", "carbon")
_SIDES = {"too_cold": "cold", "too_warm": "warm", "discomfort": "either"}
_PAST = r"\b(?:was|were|did|had|has|have|been|got|hit|reached|used|spent|left|made|ran)\b"
_OCCUPIED = (
    r"\b(?:(?:open(?:ing)?|working|work|business|office|school|clinic|occupied|operating) (?:hours|day|times?)"
    r"|(?:while|when) (?:\w+ ){0,2}(?:occupied|open|in use)|occupied)\b"
)
_THRESHOLD = r"(?:above|over|past|exceed\w*|below|under|than|[<>]) ?(-?\d+(?:\.\d)?(?![\d:/]| ?[ap]m)|freezing|zero)(?: ?°? ?([CF])\b)?"
_WHOLE_SITE = r"\b(?:building|site|rooms|zones|areas|every\w*|any\w*|all|in(?:side|doors?)|overall|place|whole|each|here)\b"
_OTHER_PLACE = (
    r"\b(?:in|is|was) (?:the|our) (?!building|site|whole|last|past|next|morning|afternoon|evening|night|week|month|plan"
    r"|heat|cool|temp|comfort|band|range|most|\w+est\b|worst|engineer|tech|current|note|\x00)(\w+)"
)
_UNREAD_TIME = (
    r"\b(?:christmas|easter|thanksgiving|holidays?|half.?term|term|semester|quarter|winter|summer|autumn|billing"
    r"|(?:first|second|third) (?:two |half |full )?(?:weeks?|of)|next (?:month|year))\b"
)
_FAULT_WORDS = {
    "window|door": ["open_window"],
    "valve": ["stuck_valve", "leaking_valve"],
    "capacity": ["lost_capacity"],
    "sensor": ["stuck_sensor", "drifting_sensor"],
}
_FACT_WORDS = {
    r"\bclos|shut": "closed",
    r"book|event|people|crowd": "use",
    r"temp|limit|minimum|maximum": "band",
}


def calls_for(question: str, intent: Intent, tools: Tools) -> list[Call]:
    """Raises `InputError` with the reason, if no tool can answer."""
    topic = intent.topic
    if topic == "other":
        raise InputError(
            "It holds temperatures, setpoints, the building's energy and cost, plans, faults and notes."
        )
    if topic == "request":
        raise InputError("That asks for a change. Send it as a note, to be approved.")
    if topic in ("site", "saving", "documents"):
        return [(topic, {"question": question} if topic == "documents" else {})]
    text = NoteText(question)
    zones = take_places(text, tools.context)
    if topic.startswith("what_if"):
        return [("what_if", scenario(intent, text, zones, tools.record))]
    return _Router(text, intent, zones, tools).calls()


class _Router:
    def __init__(self, text: NoteText, intent: Intent, zones: tuple[str, ...], tools: Tools) -> None:
        self._text, self._intent, self._zones, self._scale = text, intent, zones, tools.context.scale
        self._now = now = tools.record.span()[1]
        self._is_past = bool(re.search(_PAST, re.split(r"[.!]\s|, so ", text.whole)[-1], re.IGNORECASE))
        self._threshold = self._take_threshold() if intent.statistic in ("above", "below") else None
        self._is_occupied = bool([*text.take(_OCCUPIED)]) or bool(re.search("office hours", text.whole))
        looks_ahead = intent.topic == "plan" or (
            intent.topic == "notes" and not text.find(r"\b(?:was|were|did|had)\b")
        )
        self._periods = TimeReader(text, now, self._scale is FAHRENHEIT, looks_ahead).periods()

    def calls(self) -> list[Call]:
        topic, periods, zones = self._intent.topic, self._periods, self._zones
        is_coming = bool(periods) and (periods[0].start or self._now) > self._now
        if not periods and (unread := self._text.find(_UNREAD_TIME)):
            raise InputError(f"Give dates in place of {unread[0]!r}.")
        if not zones and topic not in (*_TOTALS, "peak", "outdoor", "why_energy", "control"):
            if place := self._text.find(_OTHER_PLACE):
                raise InputError(f"The site has no zone {place[1]!r}.")
        if topic == "plan" or (is_coming and topic == "why"):
            return [("plan", {"zones": zones, "period": (periods or [Period()])[0]})]
        if topic in _READINGS:
            return [call for each in _READINGS[topic] for call in self._readings(each)]
        if topic in _TOTALS:
            return self._totals()
        if topic in _SIDES:
            given = {"zones": zones, "side": _SIDES[topic], "pick": self._pick()}
            return [("comfort", given | {"period": each}) for each in periods[:2] or [self._usual_period()]]
        if topic in ("why", "why_energy"):
            return self._explanations()
        if topic == "faults":
            found = [kinds for words, kinds in _FAULT_WORDS.items() if self._text.find(words)]
            is_all = self._is_past or self._text.find(r"\ball\b|list|history")
            period = periods[0] if periods and not is_coming else Period() if is_all else None
            return [
                (
                    "faults",
                    {
                        "zones": zones,
                        "period": period,
                        "kinds": found[0] if len(found) == 1 and not zones else [],
                    },
                )
            ]
        if topic == "notes":
            found_kinds = [kind for words, kind in _FACT_WORDS.items() if self._text.find(words)]
            kind = found_kinds[0] if len(found_kinds) == 1 else None
            return [("facts", {"zones": zones, "period": (periods or [Period()])[0], "kind": kind})]
        return [("control", {"period": (periods or [Period()])[0]})]

    def _readings(self, quantity: str) -> list[Call]:
        statistic, is_by_zone = self._intent.statistic, quantity not in ("outdoor", "power")
        if is_by_zone and not (self._zones or self._pick() or self._text.find(_WHOLE_SITE)):
            raise InputError("Name one of its zones.")
        if quantity == "power" and self._zones:
            raise InputError("The meter is the whole building's, and no zone has its own.")
        is_usual_band = quantity.startswith("band") and not self._periods
        period = Period(start=self._now - 7 * DAY) if is_usual_band else self._usual_period()
        given = {"quantity": quantity, "zones": self._zones, "pick": self._pick()} | self._compared(period)
        given["occupied_only"] = self._is_occupied or is_usual_band
        is_moment = given["period"].start is not None and given["period"].start == given["period"].end
        if statistic in ("above", "below") and self._threshold is not None and not is_moment:
            hours = {"statistic": f"hours_{statistic}", "threshold": self._threshold}
            extreme = {"statistic": "max" if statistic == "above" else "min"}
            return [("readings", given | hours), *[("readings", given | extreme)] * (not given["pick"])]
        has_both = self._text.find(
            r"\b(?:min\w*|low\w*|max\w*|high\w*)(?: and | ?[&/] ?)(?:min|low|max|high)"
        )
        if statistic not in ("min", "max", "mean") or has_both:
            statistic = "max" if quantity == "power" else "mean"
        return [("readings", given | {"statistic": statistic})]

    def _totals(self) -> list[Call]:
        if self._zones:
            raise InputError("The meter is the whole building's, and no zone has its own.")
        topic, (statistic, pick) = self._intent.topic, (self._intent.statistic, self._pick())
        pick = pick or {"max": "day_high", "min": "day_low"}.get(statistic)
        given = {
            "statistic": "daily_mean" if statistic == "mean" else "total",
            "pick": pick,
        } | self._compared(Period())
        is_both = (
            topic in ("energy", "cost")
            and self._text.find(r"kwh|units")
            and self._text.find(r"cost|spen[dt]")
        )
        return [
            ("totals", given | {"quantity": each}) for each in (("energy", "cost") if is_both else (topic,))
        ]

    def _explanations(self) -> list[Call]:
        period = (self._periods or [Period(start=self._now - (7 * DAY if self._is_past else DAY))])[0]
        if period.start and period.start == period.end:
            period = Period(
                start=period.start - (6 if period.start == self._now else 1) * HOUR, end=period.start + HOUR
            )
        if self._intent.topic == "why_energy":
            return [("explain", {"period": period})]
        if not self._zones:
            return [("comfort", {"period": period}), ("explain", {"period": period})]
        return [("explain", {"period": period, "zone": each}) for each in self._zones[:3]]

    def _compared(self, usual: Period) -> dict[str, Any]:
        if len(self._periods) > 2:
            raise InputError("Ask of one period, or of two to compare.")
        return dict(zip(("period", "against"), self._periods or [usual], strict=False))

    def _usual_period(self) -> Period:
        """Where the question names none."""
        is_whole = (
            self._is_past or self._intent.statistic in ("mean", "min", "max") or "day" in self._intent.pick
        )
        is_whole = (
            is_whole
            or self._is_occupied
            or bool(self._text.find(r"\b(?:hours|long(?:est)?|often|most|worst|usually)\b"))
        )
        return Period() if is_whole else Period(start=self._now, end=self._now)

    def _pick(self) -> str | None:
        """Two zones are shown side by side instead."""
        pick = self._intent.pick
        return None if not pick or (pick.startswith("zone") and 0 < len(self._zones) < 3) else pick

    def _take_threshold(self) -> float | None:
        for match in self._text.take(_THRESHOLD):
            if match[1] in ("freezing", "zero"):
                return self._scale.shown(0.0) if match[1] == "freezing" else 0.0
            written = {"F": FAHRENHEIT, "C": CELSIUS}.get((match[2] or "").upper(), self._scale)
            return self._scale.shown(written.to_c(float(match[1])))
        return None
