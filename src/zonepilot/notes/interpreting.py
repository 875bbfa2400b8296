"""From a model's statements to facts: code does the units, the zones, the calendar and the checks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from zonepilot.core.facts import Fact, Span
from zonepilot.core.safety import SafetyLimits
from zonepilot.core.units import CELSIUS, FAHRENHEIT, Scale
from zonepilot.notes.calendar import TIME_FIELDS, Calendar, recurring, with_nearest_am_pm
from zonepilot.notes.earlier import is_addition, referenced_facts
from zonepilot.notes.objections import what_is_missing
from zonepilot.notes.statements import STORED_KINDS, Statement
from zonepilot.notes.text import UnclearError
from zonepilot.notes.zones import Places

_USUAL_LENGTHS = {"use": timedelta(hours=3), "shed": timedelta(hours=3), "complaint": timedelta(hours=4)}
_COMPLAINT_K, _LARGEST_COMPLAINT_K, _LARGEST_ERROR_K = 1.0, 2.0, 6.0
_MOST_PEOPLE, _DAY = 10_000, timedelta(days=1)
_FAHRENHEIT_FROM = 45  # no room is kept so hot in °C, nor so cold in °F
_SAME_END = re.compile(
    r"(?:end|finish)\w*(?: time)?(?: is|'s)? (?:stay|unchanged|as|(?:at )?(?:the )?same|at the usual)"
    r"|(?:same|still) (?:end|finish)",
    re.I,
)
_BAND_FIELDS, _SENSOR_FIELDS = ("min", "max", "at"), ("low", "high", "shows")


@dataclass(frozen=True)
class SiteContext:
    """What a reader must know of the site. `scale` is that of degrees with no unit.

    Where `hours_recur`, as in a manual, a band with hours and no day is for every day, not for the next time.
    """

    zones: tuple[str, ...]
    limits: SafetyLimits
    scale: Scale
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    hours_recur: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.zones, *self.aliases)

    @cached_property
    def places(self) -> Places:
        return Places(self.zones, self.aliases)


class Change(NamedTuple):
    """A new `fact`, or the withdrawal of the active one numbered `replaces`, or both."""

    fact: Fact | None
    replaces: int | None = None


class Reading(NamedTuple):
    """What a note changes, and what must be asked before the rest of it can be acted on.

    It was read `by` the model, whose own `statements` these are, or by patterns. A `rank` above 1 says that
    the checks passed over the model's likelier answers, and `is_repaired` that code mended a field.
    """

    changes: tuple[Change, ...] = ()
    questions: tuple[str, ...] = ()
    by: str = ""
    statements: tuple[str, ...] = ()
    rank: int = 1
    is_repaired: bool = False


def interpret(
    statements: Sequence[Statement],
    note: str,
    now: datetime,
    site_context: SiteContext,
    active: Mapping[int, Fact],
    english: str | None = None,
) -> Reading:
    """`active` has the earlier facts by number, the oldest first. `english` is a foreign note's gloss."""
    changes: list[Change] = []
    questions = []
    for statement in dict.fromkeys(statements):
        left = {n: each for n, each in active.items() if n not in {one.replaces for one in changes}}
        try:
            changes += _Interpreter(statement, note, english or note, now, site_context, left).changes()
        except UnclearError as error:
            questions.append(str(error))
        except OverflowError:
            questions.append("Its time is outside the calendar. When is it?")
    kept = (each for each in changes if not any(_is_headline(each, other.fact) for other in changes))
    return Reading(tuple(kept), tuple(dict.fromkeys(questions)))


def _is_headline(change: Change, full: Fact | None) -> bool:
    """An e-mail's subject gives the day of what its message gives the hours of."""
    if not (fact := change.fact) or not full or change.replaces or fact.span == full.span:
        return False
    day = datetime.combine(full.span.start, datetime.min.time())
    return fact.span == Span(day, day + _DAY) and full == replace(
        fact, span=full.span, people=fact.people or full.people, words=full.words, assumed=full.assumed
    )


class _Interpreter:
    def __init__(
        self,
        statement: Statement,
        note: str,
        english: str,
        now: datetime,
        site_context: SiteContext,
        active: Mapping[int, Fact],
    ) -> None:
        calendar = Calendar(now, is_month_first=site_context.scale is FAHRENHEIT, note=f"{english} {note}")
        self._statement = statement
        self._note, self._english = note, english
        self._site_context = site_context
        self._calendar = calendar
        overruns = statement.kind == "change" and statement.has("until", "thru")  # it may just have ended
        since = now - overruns * _DAY / 2
        self._active = {n: each for n, each in active.items() if (each.span.end or datetime.max) > since}

    def changes(self) -> list[Change]:
        match self._statement.kind:
            case "none":
                return []
            case "unclear":
                raise UnclearError(what_is_missing(self._english, self._site_context.names))
            case "cancel":
                return [Change(None, number) for number in self._earlier()]
            case "change":
                adds = is_addition(self._statement, self._english)
                return [Change(self._changed(self._active[n]), None if adds else n) for n in self._earlier()]
        return self._new()

    def _new(self) -> list[Change]:
        statement = self._statement
        kind: Any = STORED_KINDS.get(statement.kind, statement.kind)
        zones = self._zones("in") or (
            self._site_context.zones if kind == "shed" or statement.has("not") else ()
        )
        if not (zones := tuple(each for each in zones if each not in self._zones("not"))):
            raise UnclearError("Which zone is this about?")
        draft = Fact(kind=kind, zones=zones, span=Span(self._calendar.now), relaxes=statement.kind == "allow")
        draft = self._with_figures(draft, is_new=True)
        if kind == "band" and self._site_context.hours_recur and recurring(statement) != statement:
            statement = recurring(statement)
            self._calendar.assumed.append("it holds every day")
        spans = self._calendar.spans(statement, _USUAL_LENGTHS.get(kind))
        if kind == "complaint":  # it expires, whatever the note says
            spans = [self._complaint_span(spans[0])]
        facts = [self._finished(replace(draft, span=each)) for each in spans]
        return [Change(each, self._replaced_by(each)) for each in facts]

    def _replaced_by(self, new: Fact) -> int | None:
        """A later word on a sensor, a lasting limit or a complaint replaces the last, as does a reminder."""
        for number, old in self._active.items():
            is_reminder = (
                new.kind in ("use", "shed") and old.span == new.span and (new.people or not old.people)
            )
            is_new_limit = (
                new.kind == "band"
                and _is_permanent(old.span)
                and _is_permanent(new.span)
                and new.span.start <= self._calendar.now
                and (old.low_c is None, old.high_c is None) == (new.low_c is None, new.high_c is None)
            )
            is_partly_back = new.left > old.left and new.side == old.side and _is_permanent(new.span)
            if (old.kind, old.zones) == (new.kind, new.zones) and (
                (is_partly_back and max(old.span.start, new.span.start) <= self._calendar.now)
                or is_reminder
                or is_new_limit
                or new.kind in ("sensor", "complaint")
            ):
                return number
        return None

    def _complaint_span(self, span: Span) -> Span:
        usual, now = _USUAL_LENGTHS["complaint"], self._calendar.now
        if span.start.date() == now.date() and not self._statement.has("from"):  # "too hot tonight"
            span = Span(now)
        start = now if span.period.is_weekly else max(span.start, now)
        if span.start <= now or span.period.is_weekly or span.end is None:
            self._calendar.assumed.clear()
            return Span(start, start + usual)
        return Span(start, min(span.end, start + 3 * usual))

    def _changed(self, fact: Fact) -> Fact:
        statement, new = self._statement, replace(fact, zones=self._zones("move") or fact.zones)
        has_begun = fact.kind == "out" and fact.span.start <= self._calendar.now
        if has_begun and not statement.has("until", "thru", "to"):
            ends = {"on": "until", "from": "to"}  # of a fault that has begun, only the end can move
            statement = replace(statement, fields=tuple((ends.get(k, k), v) for k, v in statement.fields))
        if statement.has(*TIME_FIELDS):
            statement = with_nearest_am_pm(statement, self._english, fact.span)
            keeps_length = fact.kind == "use" and not _SAME_END.search(self._english)
            new = replace(new, span=self._calendar.changed(fact.span, statement, keeps_length))
            if _SAME_END.search(self._english) and statement.has("later", "sooner") and fact.span.end:
                new = replace(new, span=replace(new.span, end=max(fact.span.end, new.span.start)))
        if (new := self._with_figures(new, is_new=False)) == fact:
            raise UnclearError("What has changed?")
        return replace(self._finished(new), words=f"{fact.words} / {self._note}"[-1000:])

    def _finished(self, fact: Fact) -> Fact:
        """Its words are the sentence that names its place and, if others name none, those too."""
        places = [each for each in self._statement.all("in") if each in self._note]
        sentences = re.split(r"(?<=[.!?;])\s+(?=[A-Z])", self._note)
        first = next((i for i, each in enumerate(sentences) if any(place in each for place in places)), 0)
        words = self._note if self._statement.has(*TIME_FIELDS) else " ".join(sentences[first:])
        return replace(fact, words=words, assumed=tuple(dict.fromkeys(self._calendar.assumed)))

    def _earlier(self) -> list[int]:
        return referenced_facts(
            self._statement, self._note, self._active, self._site_context.places, self._calendar
        )

    def _zones(self, name: str) -> tuple[str, ...]:
        return self._site_context.places.all_of(self._statement.all(name))

    def _with_figures(self, fact: Fact, is_new: bool) -> Fact:
        statement = self._statement
        if fact.kind == "band" and (is_new or statement.has(*_BAND_FIELDS)):
            return self._with_band(fact)
        if fact.kind == "use" and (people := statement.get("people")):
            if int(people) > _MOST_PEOPLE:
                raise UnclearError(f"Are there really {people} people?")
            return replace(fact, people=int(people))
        if fact.kind == "out":
            side: Any = statement.get("what") or fact.side
            return replace(fact, side=side, left=self._left() if statement.has("left", "lost") else fact.left)
        if fact.kind == "sensor" and (is_new or statement.has(*_SENSOR_FIELDS)):
            return replace(fact, offset_k=self._sensor_error_k())
        if fact.kind == "complaint" and is_new:
            size_k = (
                min(abs(self._kelvins(by)), _LARGEST_COMPLAINT_K)
                if (by := statement.get("by"))
                else _COMPLAINT_K
            )
            return replace(fact, offset_k=size_k if statement.kind == "cold" else -size_k)
        return fact

    def _with_band(self, fact: Fact) -> Fact:
        low_c, high_c, at_c = (
            self._celsius(each) if each else None for each in map(self._statement.get, _BAND_FIELDS)
        )
        if at_c is not None:
            within = self._statement.get("within")
            half_k = self._kelvins(within, self._scale_of(str(self._statement.get("at")))) if within else 0.0
            low_c, high_c = at_c - half_k, at_c + half_k
            if not within and (fact.low_c is None) != (fact.high_c is None):  # "make that 19", of one limit
                low_c, high_c = (None, at_c) if fact.low_c is None else (at_c, None)
        low_c, high_c = (fact.low_c if low_c is None else low_c), (fact.high_c if high_c is None else high_c)
        if low_c is None and high_c is None:
            raise UnclearError("What temperature is wanted?")
        if low_c is not None and high_c is not None and low_c > high_c:
            raise UnclearError("Its minimum is above its maximum. Which is which?")
        _check_limits(self._site_context, fact.zones, (low_c, high_c))
        return replace(fact, low_c=low_c, high_c=high_c)

    def _left(self) -> float:
        left, lost = self._statement.get("left"), self._statement.get("lost")
        if left == "some":
            self._calendar.assumed.append("half of its power is left")
            return 0.5
        share = int(left[:-1]) / 100 if left else 1 - int(str(lost)[:-1]) / 100
        if not 0 <= share < 1:
            raise UnclearError("How much of its power is left?")
        return round(share, 2)

    def _sensor_error_k(self) -> float:
        low, high, shows, really = map(self._statement.get, (*_SENSOR_FIELDS, "really"))
        if shows and really:
            error_k = self._celsius(shows) - self._celsius(really)
        elif bool(low) != bool(high):
            error_k = abs(self._kelvins(str(low or high))) * (-1 if low else 1)
        else:
            raise UnclearError("By how much does it read high or low?")
        if not 0 < abs(error_k) <= _LARGEST_ERROR_K:
            raise UnclearError(
                f"A sensor is corrected by at most {_LARGEST_ERROR_K:g} K. Does it need repair?"
            )
        return error_k

    def _scale_of(self, degrees: str) -> Scale:
        """Of a room's temperature, whose size tells its unit."""
        if degrees[-1] in "CF":
            return CELSIUS if degrees[-1] == "C" else FAHRENHEIT
        scale = FAHRENHEIT if float(degrees) >= _FAHRENHEIT_FROM else CELSIUS
        self._calendar.assumed.append(f"degrees are {scale.symbol}")
        return scale

    def _celsius(self, degrees: str) -> float:
        return self._scale_of(degrees).to_c(float(degrees.rstrip("CF")))

    def _kelvins(self, degrees: str, scale: Scale | None = None) -> float:
        if degrees[-1] in "CF":
            scale = self._scale_of(degrees)
        elif scale is None:
            scale = self._site_context.scale
            self._calendar.assumed.append(f"degrees are {scale.symbol}")
        return float(degrees.rstrip("CF")) / scale.per_k


def _check_limits(site_context: SiteContext, zones: Sequence[str], ends_c: Sequence[float | None]) -> None:
    inside, limits, scale = np.isin(site_context.zones, zones), site_context.limits, site_context.scale
    for end_c in ends_c:
        if (
            end_c is not None
            and not limits.low_c[inside].max() <= round(end_c, 6) <= limits.high_c[inside].min()
        ):
            raise UnclearError(
                f"{scale.shown(end_c):.4g} {scale.symbol} passes the safety limits, which no note moves."
            )


def _is_permanent(span: Span) -> bool:
    return span.end is None and not span.period.is_weekly
