"""Recorded steps as arrays on a regular clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from zonepilot.core.arrays import Bools, Floats, Times
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.comfort_and_tariff import Bands
from zonepilot.core.decision import Transition, electric_kwh, energy_span_s
from zonepilot.core.fuels import fuels_used
from zonepilot.core.observation import Site, usable_temp_c
from zonepilot.thermal.calendar import instant_s, step_times
from zonepilot.thermal.online.balance_priors import Sizes
from zonepilot.thermal.thermostats.situation import SIDES, Situation
from zonepilot.thermal.weather import GHI, OUTDOOR, as_row

SIGNS = SIDES[..., None]  # for arrays by side, step and zone: with these, more is always more work
_AT_SETPOINT_K = 0.5
_LARGEST_K, _LARGEST_KW = 100.0, 1e6  # beyond which a reading is broken
_SHUT_VALVE, _OPEN_VALVE, _USUAL_GROUND_C = 0.005, 0.99, 15.0


@dataclass(frozen=True, kw_only=True, eq=False)
class History:
    """By step, and then zone. `times` and `temp_c` have one more row, for the last step's end.

    Gaps in temperatures, weather and bands are filled in, and `is_read` marks the steps read at both ends.
    Elsewhere NaN is unknown. `heat_kw` is negative for cooling. `meter_kw` has a row for electricity and one
    for all other fuels. `setpoints_c` are by side, and so is `is_working`: the equipment may have run.
    """

    site: Site
    times: Times
    temp_c: Floats
    is_read: Bools
    weather: Floats
    bands: Bands
    setpoints_c: Floats
    is_working: Bools
    heat_kw: Floats
    meter_kw: Floats

    @classmethod
    def of(cls, site: Site, steps: Sequence[Transition]) -> Self:
        first, zones = steps[0].observation.time, len(site.zones)
        edges_s = [
            [instant_s(each.observation.time), instant_s(each.next_observation.time)] for each in steps
        ]
        begins, ends = np.round((np.array(edges_s).T - instant_s(first)) / site.step_s).astype(int).clip(0)
        count = max(ends.max(), begins.max() + 1)

        def rows(values: list[Any], at: Any = begins, shape: tuple[int, ...] = (count, zones)) -> Floats:
            grid = np.full(shape, np.nan)
            grid[at] = [np.full(shape[1:], np.nan) if each is None else each for each in values]
            return grid

        def of_each(part: str, name: str) -> Floats:
            return rows([getattr(getattr(each, part), name) for each in steps])

        read = [usable_temp_c(each) for step in steps for each in (step.observation, step.next_observation)]
        temp_c = rows(read, np.column_stack([begins, ends]).ravel(), (count + 1, zones))
        temp_c[np.abs(temp_c - TARGET_C) > _LARGEST_K] = np.nan
        is_read = ~np.isnan(temp_c[1:] + temp_c[:-1])
        is_read[np.setdiff1d(np.arange(count), begins[ends == begins + 1])] = False
        temp_c, occupied = _filled(temp_c, TARGET_C), of_each("comfort", "occupied")
        low_c, high_c = (_filled(of_each("comfort", end), TARGET_C) for end in ("low_c", "high_c"))
        bands = Bands(low_c, high_c, None if np.isnan(occupied).all() else _filled(occupied, 1.0) > 0.5)
        meter_kw = np.full((2, count), np.nan)
        for step, end in zip(steps, ends, strict=True):
            if (kwh := electric_kwh(step)) is not None and abs(kwh) < _LARGEST_KW:
                span_s = energy_span_s(step, site.step_s)
                used_kwh = np.array([[kwh], [sum(fuels_used(vars(step)).values())]])
                meter_kw[:, max(end - round(span_s / site.step_s), 0) : end] = used_kwh * 3600 / span_s

        heat_kw, valve = rows([each.hvac_power_w for each in steps]) / 1000, of_each("applied", "valve")
        heat_kw[np.abs(heat_kw) > _LARGEST_KW] = np.nan
        band, reached = SIGNS * bands[:2], SIGNS * temp_c[1:]
        if (
            site.actuation == "valve"
        ):  # whatever moved the valves, it aimed at the temperature that it reached
            sizes = Sizes(site).of
            rated_kw = np.where(valve > 0, sizes["heating_w"], sizes["cooling_w"]) / 1000
            heat_kw = np.where(np.isnan(heat_kw), valve * rated_kw, heat_kw)
            is_working = SIGNS * heat_kw > _SHUT_VALVE * rated_kw
            aimed = np.where(SIGNS * valve > _OPEN_VALVE, np.maximum(band, reached), reached)
            aimed = np.where(is_working, aimed, np.minimum(band, reached))
        else:
            aimed = SIGNS * [of_each("applied", f"{side}_setpoint_c") for side in ("heating", "cooling")]
            aimed = np.where(np.isfinite(aimed), aimed, band)
            is_working = (reached < aimed + _AT_SETPOINT_K) & ~(SIGNS * heat_kw <= 0)
        weather = rows([as_row(each.observation.weather) for each in steps], shape=(count, 3))
        return cls(
            site=site,
            times=step_times(first, count + 1, site.step_s),
            temp_c=temp_c,
            is_read=is_read,
            weather=_filled(weather, (np.nan, 0.0, _USUAL_GROUND_C)),
            bands=bands,
            setpoints_c=SIGNS * aimed,
            is_working=is_working & is_read & has_equipment(site),
            heat_kw=heat_kw,
            meter_kw=meter_kw,
        )

    @property
    def step_h(self) -> float:
        return self.site.step_s / 3600

    @property
    def has_missed(self) -> Bools:
        """By side too: the zone fell short of its setpoint, so it had all that it could get."""
        has_missed: Bools = SIGNS * (self.setpoints_c - self.temp_c[1:]) > _AT_SETPOINT_K
        return has_missed

    @property
    def situation(self) -> Situation:
        middles = self.times[:-1] + np.timedelta64(int(self.site.step_s // 2), "s")
        days = middles.astype("datetime64[D]")
        return Situation(
            outdoor_c=self.weather[:, OUTDOOR],
            sun=self.weather[:, GHI] / 500,
            hour=(middles - days) / np.timedelta64(1, "h"),
            is_weekday=np.is_busday(days),
            occupied=in_use(self.bands),
        )


def has_equipment(site: Site) -> Bools:
    """By side, a step that stands for all, and zone."""
    return ~np.array([np.isin(site.zones, each) for each in (site.unheated, site.uncooled)])[:, None]


def in_use(bands: Bands) -> Bools:
    """Throughout each step. A band is that of its step's end, and an occupied period has both its ends."""
    if bands.occupied is None:
        return np.ones(bands.low_c.shape, bool)
    return bands.occupied & np.vstack([bands.occupied[:1], bands.occupied[:-1]])


def _filled(columns: Floats, never_known: float | tuple[float, ...]) -> Floats:
    filled, at = np.array(np.broadcast_to(never_known, columns.shape)), np.arange(len(columns))
    for index, column in enumerate(columns.T):
        if (known := np.isfinite(column)).any():
            filled[:, index] = np.interp(at, at[known], column[known])
    return filled
