"""What a building reports, hour by hour. Nothing here is known only to a simulator."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import groupby, islice, pairwise
from typing import Any, Self

import numpy as np

from zonepilot.core.action import ENABLE_ROLES, FAN, MINIMUM_FLOW
from zonepilot.core.arrays import Floats, Times
from zonepilot.core.decision import Transition, energy_span_s
from zonepilot.core.errors import InputError
from zonepilot.core.observation import Site, usable_temp_c, zone_air
from zonepilot.runs.record.source import wall

HOUR = np.timedelta64(3600, "s")
_LONGEST_GAP_H, _A_BATCH = 48, 24
_LAST = ("end_c", "heating_c", "cooling_c", "low_c", "high_c", "occupied")


@dataclass(frozen=True, kw_only=True, eq=False)
class Hours:
    """A row for each hour from its `time` on the site's clock, with NaN for what is unknown.

    By zone: the readings `start_c` and `end_c`; the setpoints `heating_c` and `cooling_c`, the band and
    `occupied` at the end; and `slack_k`, the least by which the zone was between its setpoints.
    `heating` and `cooling` are both positive, and are shares of a valve where `in_valves`, or else watts.
    They may be asked for or metered. `overlap` is the lesser of the two, at any one time.
    `ours` is 1 where zonepilot commanded the zone, and `asked_fan` and `asked_flow` are its air orders.
    `supply_c` and `fan` are those of the zone's air handler.
    For the building: `outdoor_c`, `sun_w_m2`, the meters' `kw`, and the `price` of a kWh.
    """

    time: Times
    start_c: Floats
    end_c: Floats
    heating_c: Floats
    cooling_c: Floats
    slack_k: Floats
    low_c: Floats
    high_c: Floats
    occupied: Floats
    heating: Floats
    cooling: Floats
    overlap: Floats
    in_valves: Floats
    ours: Floats
    damper: Floats
    discharge_c: Floats
    supply_c: Floats
    fan: Floats
    asked_fan: Floats
    asked_flow: Floats
    people: Floats
    outdoor_c: Floats
    sun_w_m2: Floats
    kw: Floats
    price: Floats

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> Self:
        return self._each(lambda name, values: values[rows])

    def followed_by(self, later: Self) -> Self:
        """With empty rows for a gap, or for its last two days."""
        missing = int(np.clip((later.time[0] - self.time[-1]) // HOUR - 1, 0, _LONGEST_GAP_H))

        def joined(name: str, values: Any) -> Any:
            if (
                np.isnan(values).all() and np.isnan(getattr(later, name)).all()
            ):  # no such point, and no memory
                return np.broadcast_to(np.nan, (len(self) + missing + len(later), *values.shape[1:]))
            gap: Any = np.full((missing, *values.shape[1:]), np.nan)
            gap = later.time[0] - HOUR * np.arange(missing, 0, -1) if name == "time" else gap
            return np.concatenate([values, gap, getattr(later, name)])

        return self._each(joined)

    @classmethod
    def of_steps(cls, time: Times, **known: Floats) -> Iterator[Self]:
        """From steps of any length up to an hour, in unbroken stretches. Some fields follow from others."""
        unknown = np.full(known["end_c"].shape, np.nan)
        steps: dict[str, Any] = dict.fromkeys((each.name for each in fields(cls)), unknown) | known
        ends_c = steps["start_c"], steps["end_c"]
        steps["slack_k"] = np.fmin(
            np.minimum(*ends_c) - steps["heating_c"], steps["cooling_c"] - np.maximum(*ends_c)
        )
        steps["overlap"] = np.minimum(steps["heating"], steps["cooling"])
        steps["time"] = hour = time.astype("datetime64[h]").astype("datetime64[s]")
        firsts = np.flatnonzero(np.r_[True, hour[1:] != hour[:-1]])
        counts = np.diff(firsts, append=len(hour))

        def hourly(name: str, values: Any) -> Any:
            if name in ("time", "start_c", *_LAST):
                return values[firsts + (counts - 1) * (name in _LAST)]
            if name == "slack_k":
                return np.minimum.reduceat(values, firsts)
            return (np.add.reduceat(values, firsts).T / counts).T

        hours = cls(**steps)._each(hourly)
        edges = [0, *np.flatnonzero(np.diff(hours.time) != HOUR) + 1, len(hours)]
        return (hours[first:stop] for first, stop in pairwise(edges))

    def _each(self, change: Callable[[str, Any], Any]) -> Self:
        return type(self)(**{name: change(name, values) for name, values in vars(self).items()})


def hours_of(steps: Iterable[Transition], site: Site, is_band_known: bool = True) -> Iterator[Hours]:
    """A day at a time, at most. Unless `is_band_known`, the band that scored a step is hidden truth."""
    if site.step_s > 3600:
        raise InputError(f"Diagnosis needs steps of an hour or less, and these are {site.step_s:g} s.")
    by_hour = groupby(steps, lambda step: f"{step.observation.time:%F %H}")
    rows = ([_row(step, site, is_band_known) for step in same] for _, same in by_hour)
    while batch := [row for hour in islice(rows, _A_BATCH) for row in hour]:
        columns = {name: np.array([row[name] for row in batch]) for name in batch[0]}
        yield from Hours.of_steps(**columns)


def _row(step: Transition, site: Site, is_band_known: bool) -> dict[str, Any]:
    before, after, applied = step.observation, step.next_observation, step.applied
    unknown, band = np.full(len(site.zones), np.nan), step.comfort if is_band_known else before.comfort

    def known(values: Floats | None) -> Floats:
        return unknown if values is None else values

    ours = np.ones(len(unknown)) if applied.released is None else 1.0 - applied.released
    setpoints_c = np.array([known(applied.heating_setpoint_c), known(applied.cooling_setpoint_c)])
    # A plant need not say what took over from us, and central plant that is off leaves thermostats idle.
    switches = [
        (applied.extra or {}).get(each.name, 1) for each in site.channels if each.role in ENABLE_ROLES
    ]
    is_void = ((ours == 0) & (before.in_force is None)) | any(np.any(each < 0.5) for each in switches)
    setpoints_c[:, is_void] = np.nan
    for side, lacking in zip(setpoints_c, (site.unheated, site.uncooled), strict=True):
        side[np.isin(site.zones, lacking) if lacking else []] = np.nan
    in_valves = np.isfinite(known(applied.valve))
    heat = np.where(in_valves, known(applied.valve), known(step.hvac_power_w))
    kwh, is_prompt = np.float64(step.energy_kwh), (step.duration_s or 0) < 1.5 * site.step_s
    span_s = energy_span_s(step, site.step_s)
    row = {
        "time": np.datetime64(wall(before.time), "s"),
        "start_c": usable_temp_c(before) if is_prompt else unknown,
        "end_c": usable_temp_c(after),
        "heating_c": setpoints_c[0],
        "cooling_c": setpoints_c[1],
        "low_c": band.low_c,
        "high_c": band.high_c,
        "occupied": np.ones(len(unknown)) if band.occupied is None else 1.0 * band.occupied,
        "heating": np.maximum(heat, 0),
        "cooling": np.maximum(-heat, 0),
        "in_valves": 1.0 * in_valves,
        "ours": ours,
        "outdoor_c": np.array([before.weather.outdoor_temp_c, after.weather.outdoor_temp_c], float).mean(),
        "sun_w_m2": np.float64(before.weather.ghi_w_m2),
        "kw": kwh * 3600 / span_s if span_s < 1.5 * site.step_s else np.nan,
        "price": (np.float64(step.energy_cost) - (step.demand_cost or 0)) / kwh if kwh else np.nan,
    }
    if not site.air_handler:
        return row
    names = next(each.air_handlers for each in site.channels if each.air_handlers)
    places = [names.index(each) if each else -1 for each in site.air_handler]

    def by_zone(values: Floats | None) -> Floats:
        return unknown if values is None else np.append(values, np.nan)[places]

    asked = step.decision.action.extra or {}
    return row | {
        "damper": zone_air(after, "damper"),
        "discharge_c": zone_air(after, "discharge_temp_c"),
        "people": zone_air(after, "people"),
        "supply_c": by_zone((after.air or {}).get("supply_temp_c")),
        "fan": by_zone((applied.extra or {}).get(FAN)),
        "asked_fan": by_zone(asked.get(FAN)) * ours,
        "asked_flow": known(asked.get(MINIMUM_FLOW)) * ours,
    }
