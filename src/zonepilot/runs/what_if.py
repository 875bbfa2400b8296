"""What a recorded period would have used and cost, with other hours, bands or equipment."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np

from zonepilot.control.what_if.change import (
    Shift,
    changed_bands,
    changed_inputs,
    check_change,
    refuse_unseen_side,
    week_after,
)
from zonepilot.control.what_if.fitting import fit_meters, given_response, learnt_response
from zonepilot.control.what_if.history import History, in_use
from zonepilot.control.what_if.replay import replay
from zonepilot.core.arrays import Floats, Ints, Times
from zonepilot.core.comfort import band_error_k
from zonepilot.core.comfort_and_tariff import Bands, Tariff
from zonepilot.core.decision import Transition
from zonepilot.core.demand import DemandMeter
from zonepilot.core.errors import InputError
from zonepilot.core.facts import Fact
from zonepilot.core.fuels import fuels_used
from zonepilot.core.names import match_name
from zonepilot.core.safety import SafetyLimits
from zonepilot.io.building_file import read_building
from zonepilot.io.tariff_file import read_tariff
from zonepilot.plants.registry import PLANTS
from zonepilot.runs.record.source import Record
from zonepilot.thermal.model import ThermalModel

__all__ = ["Shift", "Simulated", "WhatIf", "what_if"]

_LEARNT_BEFORE, _WEEK = timedelta(days=21), timedelta(days=7)
_LEAST_DAYS = {"given": 2, "learnt": 7}
_LEAST_COVERED = 0.8  # of the period, by the meter and by the sensors


@dataclass(frozen=True, kw_only=True)
class Simulated:
    """One side of a what-if. `kwh` and `hourly_kw` are of all fuels, and `peak_kw` is electric.

    `cost` is None with no tariff. It includes `demand_cost`, the period's share of a month's demand charges.
    `discomfort_kh` is the zones' mean kelvin-hours outside that side's own bands, while occupied.
    """

    kwh: float
    cost: float | None
    demand_cost: float | None
    peak_kw: float
    discomfort_kh: float
    hourly_kw: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class WhatIf:
    """The period `as_was`, which is as metered, and `changed`. `hours` are the starts of their `hourly_kw`.

    `later_kwh` and `later_cost` are what the following week takes more, as to warm a building that was left
    to cool. `saved_kwh` and `saved_cost` allow for that, and are below zero where the change takes more.
    `model` is the thermal model that was `given`, or one `learnt` from `learnt_days` of the record.
    `assumed` has, in words, what a reader of the figures must know.
    """

    start: datetime
    end: datetime
    model: Literal["given", "learnt"]
    learnt_days: float
    hours: tuple[datetime, ...]
    as_was: Simulated
    changed: Simulated
    later_kwh: float
    later_cost: float | None
    assumed: tuple[str, ...]

    @property
    def saved_kwh(self) -> float:
        return self.as_was.kwh - self.changed.kwh - self.later_kwh

    @property
    def saved_cost(self) -> float | None:
        if self.as_was.cost is None or self.changed.cost is None:
            return None
        return self.as_was.cost - self.changed.cost - (self.later_cost or 0.0)


def what_if(
    record: Record,
    start: datetime,
    end: datetime,
    facts: Sequence[Fact] = (),
    shift: Shift | None = None,
    *,
    people_leave: bool | None = None,
) -> WhatIf:
    """Take the steps from `start` to `end` again, in their own weather, with these facts and this shift.

    With `people_leave`, the heat of people and their equipment follows the new hours. Unset, it does so in a
    real building, but not in a simulated one, whose gains keep their own clock.
    Raises `InputError` where the record cannot say.
    """
    site, settings, shift = record.site, record.settings, shift or Shift()
    check_change(site.zones, facts, shift)
    steps = list(
        record.transitions(
            max(start, datetime.min + _LEARNT_BEFORE) - _LEARNT_BEFORE, min(end, datetime.max - _WEEK) + _WEEK
        )
    )
    if not steps:
        raise InputError("The record has no step in that period.")
    history = History.of(site, steps)
    period = np.flatnonzero(
        (history.times[:-1] >= np.datetime64(start)) & (history.times[:-1] < np.datetime64(end))
    )
    kind: Literal["given", "learnt"] = "given" if settings.thermal_model else "learnt"
    days = _usable_days(history, period, _LEAST_DAYS[kind])
    if path := settings.thermal_model:
        own = read_building(path).network.zones
        network = read_building(path, tuple(match_name("zone", each, own) for each in site.zones)).network
        response = given_response(history, ThermalModel(network, site.step_s))
    else:
        response = learnt_response(history)
    if people_leave is None:
        people_leave = settings.plant not in PLANTS or PLANTS[settings.plant].live

    bands = changed_bands(history, facts, shift, SafetyLimits.of(settings.safety, site.zones))
    taken = np.r_[period, week_after(history, period[-1])]
    inputs = changed_inputs(history, response, taken, len(period), bands, facts, people_leave)
    load_kw, temp_c = replay(history, response, taken, inputs)
    refuse_unseen_side(response.load_kw, response.load_kw[taken], load_kw)

    meters, read_kw = fit_meters(history, response.load_kw), history.meter_kw[:, taken]
    expected_kw = meters.kw(response.load_kw[taken], taken)
    was_kw = np.where(np.isnan(read_kw), expected_kw.clip(0), read_kw)
    warmer_k = (temp_c - history.temp_c[taken + 1]).mean(axis=1)
    more_kw = meters.kw(load_kw, taken) - expected_kw + meters.per_k[:, taken] * warmer_k
    changed_kw = np.maximum(was_kw + more_kw, np.minimum(was_kw, 0))
    prices, count = _prices(record, steps, history.times[taken]), len(period)
    hours, hour_of = np.unique(history.times[period].astype("datetime64[h]"), return_inverse=True)

    def simulated(kw: Floats, end_c: Floats, band: Bands) -> Simulated:
        outside_k = (
            np.abs(band_error_k(end_c, band.low_c[period], band.high_c[period])) * history.is_read[period]
        )
        outside_k *= True if band.occupied is None else band.occupied[period]
        demand_cost = prices.demand_cost(kw[0], history.times[period], site.step_s)
        return Simulated(
            kwh=float(kw.sum() * history.step_h),
            cost=_known((kw * prices.per_kwh[:, :count]).sum() * history.step_h + demand_cost),
            demand_cost=demand_cost if prices.tariff.demand else None,
            peak_kw=float(kw[0].max()),
            discomfort_kh=float(outside_k.mean(axis=1).sum() * history.step_h),
            hourly_kw=tuple((np.bincount(hour_of, kw.sum(axis=0)) / np.bincount(hour_of)).tolist()),
        )

    later_kwh = (changed_kw - was_kw)[:, count:] * history.step_h
    is_use_changed = (in_use(bands) != in_use(history.bands))[period].any()
    remarks = {
        "Only heating and cooling change: lights, equipment and fans' hours stay as they were.": True,
        "The heat of people and their equipment follows the new hours.": is_use_changed and people_leave,
        "The heat of people and their equipment keeps its old hours.": is_use_changed and not people_leave,
        "Zones have no heat meters, so their loads are inferred, and the estimate is rough.": (
            np.isnan(history.heat_kw).mean() > 0.5
        ),
        f"{np.isnan(read_kw[0, :count]).mean():.0%} of the period was not metered, and is estimated.": (
            np.isnan(read_kw[0, :count]).any()
        ),
        prices.problem: prices.problem,
    }
    return WhatIf(
        start=history.times[period[0]].item(),
        end=history.times[period[-1] + 1].item(),
        model=kind,
        learnt_days=days,
        hours=tuple(hours.tolist()),
        as_was=simulated(was_kw[:, :count], history.temp_c[period + 1], history.bands),
        changed=simulated(changed_kw[:, :count], temp_c[:count], bands),
        later_kwh=float(later_kwh.sum()),
        later_cost=_known((later_kwh * prices.per_kwh[:, count:]).sum()),
        assumed=tuple(line for line, holds in remarks.items() if holds),
    )


def _usable_days(history: History, period: Ints, least_days: int) -> float:
    is_metered, is_read = ~np.isnan(history.meter_kw[0]), history.is_read.any(axis=1)
    days = float((is_metered & is_read).sum() * history.step_h / 24)
    if not len(period):
        raise InputError("The record has no step in that period.")
    if not is_metered.any():
        raise InputError("The record has no energy meter, so it cannot say what a change would save.")
    if np.isnan(history.weather).any():
        raise InputError("The record has no outdoor temperature, so a change cannot be simulated.")
    if days < least_days:
        raise InputError(
            f"A what-if needs {least_days} days of temperatures and meter readings, and the record has "
            f"{np.floor(10 * days) / 10:g} around that period."
        )
    if (covered := (is_metered & is_read)[period].mean()) < _LEAST_COVERED:
        raise InputError(
            f"Only {covered:.0%} of that period has temperatures and meter readings. Try another."
        )
    return days


class _Prices(NamedTuple):
    """`per_kwh` is by meter and step, with NaN where it is unknown, for the reason in `problem`."""

    tariff: Tariff
    per_kwh: Floats
    problem: str = ""

    def demand_cost(self, electric_kw: Floats, starts: Times, step_s: float) -> float:
        meter = DemandMeter(self.tariff.demand, step_s)
        return float(sum(map(meter.add, starts, electric_kw))) if self.tariff.demand else 0.0


def _prices(record: Record, steps: list[Transition], starts: Times) -> _Prices:
    """Fuels other than electricity keep the mix that the record has."""
    settings, unknown = record.settings, np.full((2, len(starts)), np.nan)
    clock = getattr(steps[0].observation.time.tzinfo, "key", None)
    try:
        tariff = (
            read_tariff(settings.tariff, settings.price_file, None, clock) if settings.tariff else Tariff()
        )
    except InputError as error:
        return _Prices(Tariff(), unknown, f"The cost is unknown. {error}")
    if tariff.price is None:
        return _Prices(Tariff(), unknown, "The cost is unknown, since no tariff gives a price.")
    by_step = [fuels_used(vars(step)) for step in steps]
    used_kwh = {fuel: sum(each.get(fuel, 0.0) for each in by_step) for fuel in set().union(*by_step)}
    rates, fuel_kwh = tariff.rates("cost"), sum(used_kwh.values())
    if missing := rates.missing_keys(used_kwh):
        return _Prices(Tariff(), unknown, f"The cost is unknown, since the tariff has no {missing[0]}.")
    electric = tariff.price.over(starts, record.site.step_s)
    return _Prices(tariff, np.array([electric, 0 * electric + rates.of_fuels(used_kwh) / (fuel_kwh or 1)]))


def _known(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
