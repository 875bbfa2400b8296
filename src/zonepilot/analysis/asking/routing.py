"""From a question and its intent to calls of the tools. Code finds the zones, times and figures."""

import re
from collections.abc import Callable
from typing import Any

from zonepilot.agents.intents import Intent
from zonepilot.analysis.asking.days import DAY, HOUR, WEEK
from zonepilot.analysis.asking.places import refuse_other_place, take_places
from zonepilot.analysis.asking.scenarios import Scenario
from zonepilot.analysis.asking.series import Period
from zonepilot.analysis.asking.tools import Tools
from zonepilot.analysis.asking.when import TimeReader
from zonepilot.core.errors import InputError
from zonepilot.core.units import CELSIUS, FAHRENHEIT
from zonepilot.notes.text import NoteText

Call = tuple[str, dict[str, Any]]
_REFUSALS = {
    "other": "It holds temperatures, setpoints, the building's energy and cost, plans, faults and notes.",
    "request": "That asks for a change. Send it as a note, to be approved.",
}
_ONE_METER = "The meter is the whole building's, and no zone or appliance has its own."
_READINGS = {
    **{each: (each,) for each in ("temperature", "heating_setpoint", "cooling_setpoint", "outdoor", "co2")},
    "setpoints": ("heating_setpoint", "cooling_setpoint"),
    "band": ("band_low", "band_high"),
    "peak": ("power",),
}
_TOTALS = ("energy", "gas", "cost", "demand_cost", "carbon")
_SIDES = {"too_cold": "cold", "too_warm": "warm", "discomfort": "either"}
_PAST = r"\b(?:was|were|did|had|has|(?<!I )have|been|(?<!ve )got|hit|reached|used|spent|left|made|ran)\b"
_OCCUPIED = (
    r"\b(?:(?:open(?:ing)?|working|work|business|office|school|clinic|operating) (?:hours|day|times?)"
    r"|(?:while|when) (?:\w+ ){0,2}(?:open|in use)|occupied)\b"
)
_THRESHOLD = (
    r"(?:above|over|past|exceed\w*|below|under|than|[<>]) ?"
    r"(-?\d+(?:\.\d)?(?![\d:/]| ?[ap]m)|freezing|zero)(?: ?°? ?([CF])\b)?"
)
_BOTH_EXTREMES = r"\b(?:min|low|max|high)\w*(?: and (?:the )?| ?[&/] ?)(?:min|low|max|high)"
_WHOLE_SITE = (
    r"\b(?:building|site|rooms?|zones?|areas|every\w*|any\w*|all|in(?:side|doors?)|overall|place|here)\b"
)
_UNREAD_TIME = (
    r"\b(?:christmas|easter|thanksgiving|holidays?|term|semester|quarter|winter|summer|autumn|billing"
    r"|(?:first|second|third) (?:two |half |full )?(?:weeks?|of)|(?:week|month|year|fortnight)s?)\b"
)
_COMPARING = r"\b(?:vs|versus|compared?|against|(?:more|less|\w+er) than(?! \x00)|difference)\b"
_ANOTHER_USER = (
    r"\b(?:did|does|do|has|have|is|are) (?:the|our) (?!building|site|place|whole|plant|heat|cool|hvac|system"
    r"|school|clinic|cent|office|electr|energy|gas|bill|cost|total|demand|meter|\x00)"
    r"(?:[\w']+ ){1,3}(?:us|cost|dr|consum)"
)
_BEYOND_BAND = r"how (?:many degrees|far)\b.*\b(?:above|over|below|under|short of|off) (?:its|the|set)"
_FAULT_WORDS = {
    "window|door": ["open_window"],
    "valve": ["stuck_valve", "leaking_valve"],
    "capacity": ["lost_capacity"],
    "sensor": ["stuck_sensor", "drifting_sensor"],
}
_FACT_WORDS = {
    r"\bclos|shut": "closed",
    "book|event|how many": "use",
    r"temp|limit|m(?:in|ax)imum|(?:above|below|under) \d": "band",
}


def calls_for(question: str, intent: Intent, tools: Tools) -> list[Call]:
    """Raises `InputError` with the reason, if no tool can answer."""
    if intent.topic in _REFUSALS:
        raise InputError(_REFUSALS[intent.topic])
    if intent.topic in ("site", "saving", "documents"):
        return [(intent.topic, {"question": question} if intent.topic == "documents" else {})]
    text = NoteText(question)
    zones = take_places(text, tools.context)
    if intent.topic.startswith("what_if"):
        return [("what_if", Scenario(text, zones, tools.record).arguments(intent))]
    return _Router(text, intent, zones, tools).calls()


class _Router:
    def __init__(self, text: NoteText, intent: Intent, zones: tuple[str, ...], tools: Tools) -> None:
        self._text, self._intent, self._zones, self._scale = text, intent, zones, tools.context.scale
        self._now, last_sentence = (
            tools.record.span()[1],
            re.split(r"[.!]\s|, (?=so |how|wh)", text.whole)[-1],
        )
        self._is_past = bool(re.search(_PAST, last_sentence, re.IGNORECASE))
        self._threshold = self._take_threshold() if intent.statistic in ("above", "below") else None
        self._is_occupied = bool(re.search(_OCCUPIED, text.whole, re.IGNORECASE))
        is_booking = intent.topic == "notes" and not text.find(r"\b(?:was|were|did|had)\b")
        looks_ahead = intent.topic == "plan" or is_booking
        self._periods = TimeReader(
            text, tools.record.span(), self._scale is FAHRENHEIT, looks_ahead
        ).periods()
        self._period = self._periods[0] if self._periods else Period()
        self._is_coming = (self._period.start or self._now) > self._now
        # A few zones are shown side by side instead.
        self._pick = None if intent.pick.startswith("zone") and 0 < len(zones) < 3 else intent.pick or None

    def calls(self) -> list[Call]:
        topic = self._intent.topic
        if not self._periods and (unread := self._text.find(_UNREAD_TIME)):
            raise InputError(f"Give dates in place of {unread[0]!r}.")
        if topic in _READINGS and self._zones and (beyond := self._text.find(_BEYOND_BAND)):
            side = "too_warm" if re.search("above|over", beyond[0]) else "too_cold"
            self._intent = Intent(topic := side)
        if not self._zones and topic not in (*_TOTALS, "peak", "outdoor", "why_energy", "control"):
            refuse_other_place(self._text)
        routes: dict[str, Callable[[], list[Call]]] = {
            **dict.fromkeys(_READINGS, self._readings),
            **dict.fromkeys(_TOTALS, self._totals),
            **dict.fromkeys(_SIDES, self._comfort),
            **dict.fromkeys(("why", "why_energy"), self._plan if self._is_coming else self._explanations),
            "plan": self._plan,
            "faults": self._faults,
            "notes": self._facts,
            "control": lambda: [("control", {"period": self._period})],
        }
        return routes[topic]()

    def _readings(self) -> list[Call]:
        topic, statistic = self._intent.topic, self._intent.statistic
        if topic == "peak" and self._zones:
            raise InputError(_ONE_METER)
        if topic not in ("outdoor", "peak") and not (
            self._zones or self._pick or self._text.find(_WHOLE_SITE)
        ):
            raise InputError("Name one of its zones.")
        if (
            statistic in ("above", "below")
            and self._threshold is None
            and len(self._zones) < 2
            and len(self._periods) < 2
        ):
            raise InputError("Give the figure to compare with.")
        is_usual_band = topic == "band" and not self._periods
        given = self._compared(Period(start=self._now - WEEK) if is_usual_band else self._usual_period())
        is_moment = given["period"].start and given["period"].start == given["period"].end
        given |= {"zones": self._zones, "pick": self._pick}
        given["occupied_only"] = (self._is_occupied and not is_moment) or is_usual_band
        ways: list[dict[str, Any]]
        if self._threshold is not None and not is_moment:
            hours = {"statistic": f"hours_{statistic}", "threshold": self._threshold}
            ways = [hours] if self._pick else [hours, {"statistic": "max" if statistic == "above" else "min"}]
        elif statistic in ("min", "max", "mean") and not self._text.find(_BOTH_EXTREMES):
            ways = [{"statistic": statistic}]
        else:
            ways = [{"statistic": "max" if topic == "peak" else "mean"}]
        return [("readings", {"quantity": each, **given, **way}) for each in _READINGS[topic] for way in ways]

    def _totals(self) -> list[Call]:
        if self._zones or self._text.find(_ANOTHER_USER):
            raise InputError(_ONE_METER)
        topic, statistic, _ = self._intent
        given = self._compared(Period()) | {
            "statistic": "daily_mean" if statistic == "mean" else "total",
            "pick": self._pick or {"max": "day_high", "min": "day_low"}.get(statistic),
        }
        has_both = self._text.find("kwh|units") and self._text.find("cost|spen[dt]")
        quantities = ("energy", "cost") if has_both and topic in ("energy", "cost") else (topic,)
        return [("totals", {"quantity": each, **given}) for each in quantities]

    def _comfort(self) -> list[Call]:
        given: dict[str, Any] = {"zones": self._zones, "side": _SIDES[self._intent.topic]}
        given["pick"] = None if self._text.find(r"\b(?:first|start|beg[ia]n)") else self._pick
        return [("comfort", given | {"period": each}) for each in self._periods[:2] or [self._usual_period()]]

    def _explanations(self) -> list[Call]:
        period = self._period if self._periods else Period(start=self._now - (WEEK if self._is_past else DAY))
        if (moment := period.start) and moment == period.end:
            period = Period(start=moment - (6 if moment == self._now else 1) * HOUR, end=moment + HOUR)
        if self._zones and self._intent.topic == "why":
            return [("explain", {"period": period, "zone": each}) for each in self._zones[:3]]
        tools = ("comfort", "explain") if self._intent.topic == "why" else ("explain",)
        return [(each, {"period": period}) for each in tools]

    def _plan(self) -> list[Call]:
        return [("plan", {"zones": self._zones, "period": self._period})]

    def _faults(self) -> list[Call]:
        period: Period | None = self._period
        if self._is_coming or not (
            self._periods or self._is_past or self._text.find(r"\ball\b|list|history")
        ):
            period = None
        kinds = None if self._zones else self._only_one(_FAULT_WORDS)
        return [("faults", {"zones": self._zones, "period": period, "kinds": kinds})]

    def _facts(self) -> list[Call]:
        return [
            ("facts", {"zones": self._zones, "period": self._period, "kind": self._only_one(_FACT_WORDS)})
        ]

    def _only_one(self, by_words: dict[str, Any]) -> Any:
        found = [value for words, value in by_words.items() if self._text.find(words)]
        return found[0] if len(found) == 1 else None

    def _compared(self, usual: Period) -> dict[str, Any]:
        is_half = len(self._periods) == 1 and len(self._zones) < 2 and self._text.find(_COMPARING)
        if is_half or len(self._periods) > 2:
            raise InputError("Ask of one period, or of two to compare.")
        return dict(zip(("period", "against"), self._periods or [usual], strict=False))

    def _usual_period(self) -> Period:
        """Where the question names none: the whole record, or else now."""
        is_summary = self._intent.statistic in ("mean", "min", "max") or "day" in self._intent.pick
        is_long = self._is_occupied or self._text.find(r"\b(?:hours|long(?:est)?|often|most|worst|usually)\b")
        return Period() if self._is_past or is_summary or is_long else Period(start=self._now, end=self._now)

    def _take_threshold(self) -> float | None:
        for match in self._text.take(_THRESHOLD):
            if match[1].isalpha():
                return self._scale.shown(0.0) if match[1] == "freezing" else 0.0
            written = {"F": FAHRENHEIT, "C": CELSIUS}.get((match[2] or "").upper(), self._scale)
            return self._scale.shown(written.to_c(float(match[1])))
        return None
