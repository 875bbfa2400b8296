"""From a question and its intent to calls of the tools. Code finds the zones, times and figures."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from zonepilot.agents.intents import Intent
from zonepilot.analysis.asking.clocks import in_figures
from zonepilot.analysis.asking.days import DAY, HOUR, WEEK
from zonepilot.analysis.asking.places import BUILDING, refuse_other_place, take_places
from zonepilot.analysis.asking.scenarios import Scenario
from zonepilot.analysis.asking.series import Period
from zonepilot.analysis.asking.tools import Tools
from zonepilot.analysis.asking.unused import refuse_unused
from zonepilot.analysis.asking.when import COMPARING, NOW, TimeReader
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
    r"\b(?:(?<!at )(?:open(?:ing)?|working|work|business|office|school|clinic|operating) (?:hours|day|times?)"
    r"|(?:while|when) (?:[\w']+ ){0,3}(?:open|in use)|occupied"
    r"|during (?:the |our |normal )?(?!the |last|past|small|early|peak|off|on|un)\w+ hours)\b"
)
_THRESHOLD = (
    r"(?:above|over|past|exceed\w*|below|under|than|[<>]) ?"
    r"(-?\d+(?:\.\d)?(?![\d:/]| ?[ap]m)|freezing|zero)(?: ?°? ?([CF])\b)?"
)
_BOTH_EXTREMES = r"\b(?:min|low|max|high)\w*(?: and (?:the )?| ?[&/] ?)(?:min|low|max|high)"
_WHOLE_SITE = (
    rf"\b(?:{BUILDING}|rooms?|zones?|areas|spaces|every\w*|any\w*|all|in(?:side|doors?)|overall|here)\b"
)
_CHANGE = (
    r"\bhow (?:many degrees|much|far(?!.*(?:drop|fall)))\b.*\b(?:pick\w* up|r[io]se|climb|gain|drop|f[ae]ll"
    r"|los[et]|chang|recover|(?:warm|cool|heat|come|go) (?:up|down))"
)
# Quantities that a question may ask for by name, beside its topic's.
_AND = r"(?:and|vs|versus|against|with|than) (?:the |its |their |it was )?"
_ALSO = {
    "temperature": rf"\b(?:actual|temp\w*|reading) {_AND}(?:\w+ )?set|{_AND}(?:actual|temp)",
    "setpoints": rf"{_AND}(?:\w+ )?set ?point|heat\w* (?:and|&|\+) cool",
    "outdoor": rf"{_AND}out(?:side|door)",
    "energy": rf"kwh|kilowatt.hours|\bunits\b|(?:energy|electricity|usage),? and|{_AND}(?:energy|usage)",
    "cost": r"(?<!demand )\bcost|spen[dt]|all.in\b|includ",
    "demand_cost": r"demand (?:charge|cost)",
    "carbon": r"carbon|co2|emissions",
}
_ANOTHER_USER = (
    rf"\b(?:did|does|do|has|have|is|are) (?:the|our) (?!{BUILDING}|whole|plant|heat|cool|hvac|system"
    r"|office|power|lecc|a/?c |air|electr|energy|gas|bill|cost|total|demand|meter|\x00)"
    r"(?:[\w']+ ){1,3}(?:us|cost|dr|consum)"
)
_BEYOND_BAND = r"how (?:many degrees|far)\b.*\b(?:above|over|below|under|short of|off) (?:its|the|set)"
_FAULT_WORDS = {
    "window|door|heat loss|losing heat|draught|draft": ["open_window"],
    "valve|actuator": ["stuck_valve", "leaking_valve"],
    r"capacity|output|weak|under.?perform|keep\w* up": ["lost_capacity"],
    "sensor|drift|calibrat|thermometer": ["stuck_sensor", "drifting_sensor"],
}
_FACT_WORDS = {
    r"\bclos|shut": "closed",
    "book|event|how many (?!note)": "use",
    r"outage|out of (?:service|action|order)|maintenance": "out",
    r"temp|limit|kep?t|keep|held|m(?:in|ax)imum|(?:above|below|under) \d": "band",
}
_STILL = r"\b(?:live|active|current\w*|now|ongoing|outstanding|unresolved|open faults?|still)\b"
_RANKED = (
    r"\b(?:longest|oldest|newest|latest|most recent\w*|costliest|the most|(?:started|began) first)\b"
    r"|\b(?:which|what) (?:(?!includ|still|not\b|even)[^.?])*\b(?:cleared|resolved|gone away|fixed itself)"
)
_UNPLANNED = r"out(?:side|door) (?:air )?temp|weather|(?:be|get) outside|carbon|co2|humidity"
_IN_BAND = r"\bnever\b|(?<!n't )(?<!not )\b(?:stayed|kept|were|was) (?:in range|within|comfortable|fine|ok)"
_WHEN = r"(?:^|[.,?] )when\b(?! we| i\b| it)|what time|(?:which|what|est|ive|single) hour\b"
_LATEST = r"(?:most recent|latest|newest|\blast) (?:note|thing|instruction|entry|message)\b"


def calls_for(question: str, intent: Intent, tools: Tools) -> list[Call]:
    """Raises `InputError` with the reason, if no tool can answer."""
    if intent.topic in _REFUSALS:
        raise InputError(_REFUSALS[intent.topic])
    if intent.topic in ("site", "saving", "documents"):
        return [(intent.topic, {"question": question} if intent.topic == "documents" else {})]
    text = NoteText(in_figures(question))
    zones = take_places(text, tools.context)
    if intent.topic.startswith("what_if"):
        refuse_unused(text, is_measure=False)
        return [("what_if", Scenario(text, zones, tools.record).arguments(intent))]
    return _Router(text, intent, zones, tools).calls()


class _Router:
    def __init__(self, text: NoteText, intent: Intent, zones: tuple[str, ...], tools: Tools) -> None:
        self._text, self._intent, self._zones, self._scale = text, intent, zones, tools.context.scale
        self._now, self._find = tools.record.span()[1], text.find
        last_sentence = re.split(r"[.!]\s|, (?=so |how|wh)", text.whole)[-1]
        self._is_past = bool(re.search(_PAST, last_sentence, re.IGNORECASE))
        if intent.topic in _SIDES and (side := text.find(r"\b(?:(above|over)|below|under) \d\d\b(?![:/])")):
            self._intent = intent = Intent("temperature", "above" if side[1] else "below", intent.pick)
        has_threshold = intent.statistic in ("above", "below") and intent.topic in _READINGS
        self._threshold = self._take_threshold() if has_threshold else None
        self._is_occupied = bool(re.search(_OCCUPIED, text.whole, re.IGNORECASE))
        text.discard(rf"(?<!outside )(?<!of )(?:during (?:the |our )?)?{_OCCUPIED}")
        if intent.topic in _TOTALS and "day" in intent.pick:  # which leaves out a day that is not over
            text.discard("(?:not counting|excluding) today")
        is_booking = intent.topic == "notes" and not text.find(r"\b(?:was|were|did|had)\b")
        looks_ahead = intent.topic == "plan" or is_booking
        times = TimeReader(text, tools.record.span(), self._scale is FAHRENHEIT, looks_ahead)
        self._periods, self._has_clocks = times.periods(), bool(times.clocks)
        self._period = self._periods[0] if self._periods else Period()
        self._is_coming = (self._period.start or self._now) > self._now
        # A few zones are shown side by side instead.
        self._pick = None if intent.pick.startswith("zone") and 0 < len(zones) < 3 else intent.pick or None

    def calls(self) -> list[Call]:
        topic = self._intent.topic
        if topic in (*_READINGS, *_TOTALS, *_SIDES):
            refuse_unused(self._text, len(self._periods), self._has_clocks)
            is_timed = topic in _SIDES or (topic in _READINGS and self._intent.statistic in ("min", "max"))
            if self._find(_WHEN) and not (is_timed or topic == "peak" or "day" in self._intent.pick):
                raise InputError("It gives the time only of a highest or lowest reading.")
        if topic in _READINGS and self._zones and (beyond := self._find(_BEYOND_BAND)):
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
        if topic not in ("outdoor", "peak") and not (self._zones or self._pick or self._find(_WHOLE_SITE)):
            raise InputError("Name one of its zones.")
        if (
            statistic in ("above", "below")
            and self._threshold is None
            and len(self._zones) < 2
            and len(self._periods) < 2
        ):
            raise InputError("Give the figure to compare with.")
        if self._pick and self._find(r"(?:warm|hott|high)est") and self._find("(?:cold|cool|low)est"):
            raise InputError("Ask for the highest or the lowest, one at a time.")
        if self._pick and not statistic and self._find(r"any (?:point|time)|\b(?:g[eo]t|reach|hit|drop)"):
            statistic = "max" if self._pick.endswith("high") else "min"
        self._add_moments()
        is_usual_band = topic == "band" and not self._periods
        given = self._compared(Period(start=self._now - WEEK) if is_usual_band else self._usual_period())
        is_moment = given["period"].start and given["period"].start == given["period"].end
        given |= {"zones": self._zones, "pick": self._pick}
        given["occupied_only"] = (self._is_occupied and not is_moment) or is_usual_band
        ways: list[dict[str, Any]]
        if self._threshold is not None and not (is_moment and 0 < len(self._zones) < 3):
            hours = {"statistic": f"hours_{statistic}", "threshold": self._threshold}
            ways = [hours] if self._pick else [hours, {"statistic": "max" if statistic == "above" else "min"}]
        elif statistic in ("min", "max", "mean") and not self._find(_BOTH_EXTREMES):
            ways = [{"statistic": statistic}]
        else:
            ways = [{"statistic": "max" if topic == "peak" else "mean"}]
        named = [topic, *self._also(_READINGS), *["temperature"] * (topic == "outdoor" and bool(self._zones))]
        if "against" in given and len(self._zones) > 1:
            raise InputError("Compare two periods, or two zones, but not both.")
        quantities = dict.fromkeys(each for name in named for each in _READINGS[name])
        return [("readings", {"quantity": each, **given, **way}) for each in quantities for way in ways]

    def _also(self, topics: Iterable[str]) -> list[str]:
        return [each for each in topics if each in _ALSO and self._find(_ALSO[each])]

    def _add_moments(self) -> None:
        """Where the question is of the change over its period, or of now as well."""
        start, end, now = self._period.start, self._period.end, Period(start=self._now, end=self._now)
        if len(self._periods) != 1 or self._period == now or self._pick:
            return
        if self._find(_CHANGE):
            if not self._has_clocks or start == end or self._period.hours:
                raise InputError("Ask for the lowest and highest, or name the two times to compare.")
            self._periods = [Period(start=each, end=each) for each in (start, end)]
        elif self._find(NOW):
            self._periods.append(now)

    def _totals(self) -> list[Call]:
        if self._zones or self._find(_ANOTHER_USER):
            raise InputError(_ONE_METER)
        if self._is_occupied and not (self._period.hours or self._has_clocks):
            raise InputError("Name the times of day to add up.")
        topic, statistic, _ = self._intent
        given = self._compared(Period()) | {
            "statistic": "daily_mean" if statistic == "mean" else "total",
            "pick": self._pick or {"max": "day_high", "min": "day_low"}.get(statistic),
        }
        named = [topic] if topic == "gas" else dict.fromkeys([topic, *self._also(_TOTALS)])
        return [("totals", {"quantity": each, **given}) for each in named]

    def _comfort(self) -> list[Call]:
        given: dict[str, Any] = {"zones": self._zones, "side": _SIDES[self._intent.topic]}
        kind, periods = (self._pick or "").partition("_")[0], self._periods or [self._usual_period()]
        if kind and not (kind == "day" and self._find(r"\b(?:first|start|beg[ia]n|days)\b")):
            is_least = self._find(r"least(?! comf)|fewest|\bbest|most comfortable|shortest")
            given["pick"] = f"{kind}_{'low' if is_least else 'high'}"
        if not self._zones and self._find(r"\b(?:which|what|list)\b") and self._find(_IN_BAND):
            raise InputError("It lists the zones that left their band. Ask for those.")
        calls: list[Call] = [("comfort", given | {"period": each}) for each in periods[:3]]
        if 0 < len(self._zones) < 3 and not (kind or self._find(r"many hours|how long|^hours")):
            given = {"zones": self._zones, "period": periods[0], "occupied_only": self._is_occupied}
            calls.append(("readings", {"quantity": "temperature", **given}))
        return calls

    def _explanations(self) -> list[Call]:
        period = self._period if self._periods else Period(start=self._now - (WEEK if self._is_past else DAY))
        if (moment := period.start) and moment == period.end:
            period = Period(start=moment - (6 if moment == self._now else 1) * HOUR, end=moment + HOUR)
        if self._zones and self._intent.topic == "why":
            return [("explain", {"period": period, "zone": each}) for each in self._zones[:3]]
        tools = ("comfort", "explain") if self._intent.topic == "why" else ("explain",)
        return [(each, {"period": period}) for each in tools]

    def _plan(self) -> list[Call]:
        if unplanned := self._find(_UNPLANNED):
            raise InputError(f"The plan holds no forecast of {unplanned[0]!r}.")
        if not self._zones and self._find(
            r"(?:warm|cold|cool|hott)est|how (?:warm|co)|temp|set|band|too |enough"
        ):
            raise InputError("Name the zone whose plan is wanted.")
        return [("plan", {"zones": self._zones, "period": self._period})]

    def _faults(self) -> list[Call]:
        if not self._zones and self._find(_RANKED):
            raise InputError("No tool picks among faults in that way. Ask for the list.")
        is_past = (self._is_past and not self._find(_STILL)) or self._find(r"\ball\b|list|history|includ")
        period = self._period if (self._periods or is_past) and not self._is_coming else None
        kinds = [each for words, kinds in _FAULT_WORDS.items() if self._find(words) for each in kinds]
        return [("faults", {"zones": self._zones, "period": period, "kinds": None if self._zones else kinds})]

    def _facts(self) -> list[Call]:
        kinds = [kind for words, kind in _FACT_WORDS.items() if self._find(words)]
        given = {"zones": self._zones, "period": self._period, "latest": bool(self._find(_LATEST))}
        return [("facts", given | {"kind": kinds[0] if len(kinds) == 1 else None})]

    def _compared(self, usual: Period) -> dict[str, Any]:
        is_half = len(self._periods) == 1 and len(self._zones) < 2 and self._find(COMPARING)
        if is_half or len(self._periods) > 2 or (len(self._periods) == 2 and "zone" in (self._pick or "")):
            raise InputError("Ask of one period, or of two to compare.")
        return dict(zip(("period", "against"), self._periods or [usual], strict=False))

    def _usual_period(self) -> Period:
        """Where the question names none: the whole record, or else now."""
        is_summary = self._intent.statistic in ("mean", "min", "max") or "day" in self._intent.pick
        is_long = self._is_occupied or self._find(r"\b(?:hours|long(?:est)?|often|most|worst|usually)\b")
        return Period() if self._is_past or is_summary or is_long else Period(start=self._now, end=self._now)

    def _take_threshold(self) -> float | None:
        for match in self._text.take(_THRESHOLD):
            if match[1].isalpha():
                return self._scale.shown(0.0) if match[1] == "freezing" else 0.0
            written = {"F": FAHRENHEIT, "C": CELSIUS}.get((match[2] or "").upper(), self._scale)
            return self._scale.shown(written.to_c(float(match[1])))
        return None
