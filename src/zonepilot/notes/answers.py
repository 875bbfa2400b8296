"""A fact in words: what was understood, what will be done, and what cannot be."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import compress
from typing import NamedTuple

import numpy as np

from zonepilot.core.actions.space import ActionSpace
from zonepilot.core.arrays import Bools, Times
from zonepilot.core.comfort_and_tariff import ComfortSchedule
from zonepilot.core.fact_effects import SHED_WEIGHT, SHED_WIDENING_K, usual_bands
from zonepilot.core.facts import Fact, Span
from zonepilot.core.safety import SafetyLimits
from zonepilot.notes.interpreting import SiteContext

_MOST_NAMED = 6
_A_YEAR = np.arange(0, 366 * 1440, 5).astype("timedelta64[m]")


class Shortfall(NamedTuple):
    """Why a fact cannot be acted on in full. Where it `is_total`, nothing at all can be done."""

    reasons: tuple[str, ...] = ()
    is_total: bool = False


class FeasibilityCheck:
    """Finds what is known in advance to stop the site from meeting a fact: its equipment, limits or mode."""

    def __init__(
        self,
        actions: ActionSpace,
        limits: SafetyLimits,
        schedule: ComfortSchedule,
        start: datetime,
        *,
        is_shadow: bool,
        unwritten_times: Callable[[Times], Iterator[tuple[str, Bools]]],
        read_only: Sequence[str],
    ) -> None:
        self._site, self._limits, self._start = actions.site, limits, start.replace(tzinfo=None)
        self._is_shadow, self._unwritten_times, self._read_only = is_shadow, unwritten_times, read_only
        self._usual, self._dead_band_k = usual_bands(schedule), limits.dead_band_k * (not actions.is_power)

    def shortfall(self, fact: Fact, now: datetime, others: Mapping[int, Fact]) -> Shortfall:
        span, step_s = fact.span, self._site.step_s
        times = np.datetime64(max(now, span.start), "m") + _A_YEAR
        if not (times := times[span.covers(times)]).size:
            return Shortfall(("that time has passed, or is over a year away",), True)
        if self._is_shadow:
            return Shortfall(("this run is in shadow mode, and writes nothing",), True)
        step_ends = times + (np.datetime64(self._start) - times) % np.timedelta64(int(step_s), "s")
        is_met = span.covers(step_ends) | span.covers(
            step_ends - np.timedelta64(int(fact.kind == "use"), "s")
        )
        if fact.kind in ("band", "use") and not is_met.any():
            return Shortfall((f"it falls between two steps, which are {step_s / 60:g} minutes apart",), True)
        by_time = {why: these for why, these in self._unwritten_times(times) if these.any()}
        by_zone = {
            why: hit
            for why, these in self._by_zone(fact)
            if (hit := [*filter(these.__contains__, fact.zones)])
        }
        of_zones = tuple(why.format(named(zones)) for why, zones in by_zone.items())
        if set(fact.zones) <= {zone for each in by_zone.values() for zone in each}:
            return Shortfall(of_zones, True)
        if np.any(list(by_time.values()), axis=0).all():
            return Shortfall(tuple(by_time), True)
        return Shortfall((*by_time, *of_zones, *self._in_part(fact, times, others)))

    def _by_zone(self, fact: Fact) -> Iterator[tuple[str, Sequence[str]]]:
        """The zones in which nothing that it asks can be done."""
        site, sides = self._site, _sides(fact)
        yield "the site file has write = false for {}", self._read_only
        lacking = {"heating": set(site.unheated), "cooling": set(site.uncooled)}
        if sides:
            yield (
                f"there is no {' or '.join(sides)} in {{}}",
                [*set.intersection(*(lacking[each] for each in sides))],
            )
        if fact.kind == "closed":
            never = np.all(np.equal(*self._usual), axis=0)
            yield "the comfort bands have no setback for {}", [*compress(site.zones, never)]

    def _in_part(self, fact: Fact, times: Times, others: Mapping[int, Fact]) -> Iterator[str]:
        site, limits, sides = self._site, self._limits, _sides(fact)
        one_sided = {
            "heating": {*site.unheated} - {*site.uncooled},
            "cooling": {*site.uncooled} - {*site.unheated},
        }
        for side in sides if len(sides) > 1 else ():
            if zones := [each for each in fact.zones if each in one_sided[side]]:
                yield f"there is no {side} in {named(zones)}"
        low_c = -np.inf if fact.low_c is None else fact.low_c
        high_c = np.inf if fact.high_c is None else fact.high_c
        if fact.kind in ("use", "complaint"):
            low_c, high_c = self._usual[0] + fact.offset_k
        is_tight = (low_c > limits.high_c - self._dead_band_k) | (high_c < limits.low_c + self._dead_band_k)
        if zones := [*compress(site.zones, is_tight & np.isin(site.zones, fact.zones))]:
            yield f"the safety limits leave too little room in {named(zones)}"
        for number, other in others.items():
            is_out = (
                other.kind == "out" and not other.left and any(other.side in (each, "both") for each in sides)
            )
            is_held = other.kind == "band" and fact.kind in ("closed", "complaint", "shed")
            zones = [each for each in fact.zones if each in other.zones] if is_out or is_held else []
            if zones and other.span.covers(times).any():
                what = "has equipment out" if is_out else "still sets a limit"
                yield f"fact {number} {what} in {named(zones)}"


def _sides(fact: Fact) -> list[str]:
    """Whether the fact needs heating, cooling or both."""
    is_limit, is_complaint = fact.kind == "band" and not fact.relaxes, fact.kind == "complaint"
    needs = {
        "heating": (is_limit and fact.low_c is not None) or (is_complaint and fact.offset_k > 0),
        "cooling": (is_limit and fact.high_c is not None) or (is_complaint and fact.offset_k < 0),
    }
    return [side for side, is_needed in needs.items() if is_needed or fact.kind == "use"]


def named(zones: Sequence[str]) -> str:
    unnamed = len(zones) - _MOST_NAMED
    return ", ".join(zones[:_MOST_NAMED]) + (f" and {unnamed} more" if unnamed > 0 else "")


def in_words(fact: Fact, site_context: SiteContext, shortfall: Shortfall | None = None) -> str:
    plan = _what(fact, site_context)[1]
    if shortfall and (reasons := "; ".join(shortfall.reasons)):
        plan = (
            f"This cannot be done: {reasons}."
            if shortfall.is_total
            else f"This can be done only in part: {reasons}. Otherwise {plan[0].lower()}{plan[1:]}"
        )
    assumed = f" Assuming that {'; '.join(fact.assumed)}." if fact.assumed else ""
    return f"{understood(fact, site_context)} {plan}{assumed}"


def understood(fact: Fact, site_context: SiteContext) -> str:
    zones = "All zones" if len(fact.zones) == len(site_context.zones) > 1 else named(fact.zones)
    return f"{zones}: {_what(fact, site_context)[0]}, {_when(fact.span)}."


def _what(fact: Fact, site_context: SiteContext) -> tuple[str, str]:
    scale = site_context.scale

    def change(kelvins: float) -> str:
        return f"{abs(kelvins) * scale.per_k:.2g} {scale.change_symbol}"

    ends = (("at least", fact.low_c), ("at most", fact.high_c))
    band = " and ".join(
        f"{words} {scale.shown(end):.3g} {scale.symbol}" for words, end in ends if end is not None
    )
    if fact.low_c is not None and fact.low_c == fact.high_c:
        band = f"{scale.shown(fact.low_c):.3g} {scale.symbol}"
    side = "heating and cooling" if fact.side == "both" else fact.side
    is_high = fact.offset_k > 0
    return {
        "band": (band, "The band will be widened to it." if fact.relaxes else "The band will keep to it."),
        "use": ("in use" + (f" by {fact.people} people" if fact.people else ""), "It will be ready by then."),
        "closed": ("closed", "It will be set back."),
        "out": (f"{side} " + (f"at {fact.left:.0%}" if fact.left else "out"), "Plans will allow for it."),
        "sensor": (
            f"reads {change(fact.offset_k)} {'high' if is_high else 'low'}",
            "That will be corrected for.",
        ),
        "shed": (
            "cut demand",
            f"Energy will count {SHED_WEIGHT:g} times, and bands widen by {change(SHED_WIDENING_K)}.",
        ),
        "complaint": (
            "too cold" if is_high else "too warm",
            f"The band will be {change(fact.offset_k)} {'higher' if is_high else 'lower'}.",
        ),
    }[fact.kind]


def _when(span: Span) -> str:
    recurring = " ".join(span.period.as_written().values())
    if span.period.dates:
        return recurring
    start = f"{span.start:%a %Y-%m-%d %H:%M}"
    if span.end is None:
        return f"{recurring} from {start} on".strip()
    end = f"{span.end:%H:%M}" if span.end.date() == span.start.date() else f"{span.end:%a %Y-%m-%d %H:%M}"
    return f"{recurring} from {start} to {end}" if recurring else f"{start} to {end}"
