"""One quantity over a period of the record, by step and by zone, in the site's units."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import AfterValidator

from zonepilot.analysis.asking.results import currency_of, span_words
from zonepilot.core.arrays import Floats, Times
from zonepilot.core.comfort import band_error_k
from zonepilot.core.decision import Transition, electric_kwh, energy_span_s
from zonepilot.core.errors import InputError
from zonepilot.core.observation import usable_temp_c, zone_air
from zonepilot.core.periods import When
from zonepilot.core.section import Section
from zonepilot.core.units import SCALES
from zonepilot.runs.record.source import Record, wall

OUT_OF_BAND_K = 0.5
Hours = tuple[float, float]


def _on_the_sites_clock(time: datetime) -> datetime:
    if not 1900 < time.year < 2200:
        raise InputError(f"The year {time.year} is out of range.")
    return wall(time)


Moment = Annotated[datetime, AfterValidator(_on_the_sites_clock)]


class Period(Section):
    """The tool `readings` describes it, once for all the tools."""

    start: Moment | None = None
    end: Moment | None = None
    days: str | None = None
    hours: str | None = None

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
        return {"type": "object", "properties": {name: {"type": "string"} for name in cls.model_fields}}

    @property
    def weekly(self) -> When:
        return When.checked({"days": self.days, "hours": self.hours})

    def within(self, record: Record) -> tuple[datetime, datetime]:
        """Its part that was recorded."""
        first, last = record.span()
        start, end = max(self.start or first, first), min(self.end or last, last)
        if start > end or (start == end and self.start != self.end):
            raise InputError(f"It runs only {span_words(first, last)}.")
        return start, end

    def words(self, record: Record) -> str:
        start, end = self.within(record)
        is_cut = (self.start or start) < start
        only = " ".join(filter(None, (self.days, self.hours)))
        return span_words(start, end) + f", {only} only" * bool(only) + " (no earlier is recorded)" * is_cut


class Quantity(NamedTuple):
    """A reading `is_at_end` of its step, and all else is of the step's whole length. Amounts add up."""

    name: str
    unit: str
    of: Callable[[Transition, float], Floats | float | None]
    is_by_zone: bool = False
    is_at_end: bool = False
    decimals: int = 1


def _outside_k(step: Transition, step_s: float) -> Floats:
    band = step.comfort
    error_k = band_error_k(usable_temp_c(step.next_observation), band.low_c, band.high_c)
    return error_k if band.occupied is None else error_k * band.occupied


def _power_kw(step: Transition, step_s: float) -> float | None:
    kwh = electric_kwh(step)
    return None if kwh is None else kwh * 3600 / energy_span_s(step, step_s)


READINGS = {
    "temperature": Quantity("temperature", "°C", lambda s, _: usable_temp_c(s.next_observation), True, True),
    "heating_setpoint": Quantity("heating setpoint", "°C", lambda s, _: s.applied.heating_setpoint_c, True),
    "cooling_setpoint": Quantity("cooling setpoint", "°C", lambda s, _: s.applied.cooling_setpoint_c, True),
    "band_low": Quantity("comfort band's low end", "°C", lambda s, _: s.comfort.low_c, True, True),
    "band_high": Quantity("comfort band's high end", "°C", lambda s, _: s.comfort.high_c, True, True),
    "co2": Quantity("CO2", "ppm", lambda s, _: zone_air(s.next_observation, "co2_ppm"), True, True, 0),
    "outdoor": Quantity("outdoor temperature", "°C", lambda s, _: s.observation.weather.outdoor_temp_c),
    "power": Quantity("electric demand", "kW", _power_kw),
}
TOTALS = {
    "energy": Quantity("energy used", "kWh", lambda s, _: s.energy_kwh),
    "electricity": Quantity("electricity used", "kWh", lambda s, _: electric_kwh(s)),
    "gas": Quantity("gas used", "kWh", lambda s, _: s.gas_kwh),
    "cost": Quantity("cost", "money", lambda s, _: s.energy_cost, decimals=2),
    "demand_cost": Quantity("demand charge", "money", lambda s, _: s.demand_cost, decimals=2),
    "carbon": Quantity("carbon emitted", "kg CO2", lambda s, _: s.carbon_kg),
}
OUTSIDE = Quantity("distance outside the band", "K", _outside_k, True, True)


@dataclass(frozen=True)
class Series:
    """`values` are steps by `names`, with NaN where nothing was read. `hours` is each step's length."""

    quantity: Quantity
    unit: str
    names: tuple[str, ...]
    times: Times
    hours: Floats
    values: Floats

    def figure(self, value: float) -> str:
        return f"{value:z,.{self.quantity.decimals}f} {self.unit}".strip()

    @property
    def lines(self) -> dict[str, Floats]:
        return dict(zip(self.names, self.values.T, strict=True))


def series_of(
    record: Record,
    quantity: Quantity,
    zones: Sequence[str],
    period: Period,
    occupied_only: bool = False,
    with_end: bool = False,
) -> Series:
    """For one moment, the step that holds it or the nearest reading. `with_end` keeps one at the end."""
    start, end = period.within(record)
    site, scale = record.site, SCALES[record.settings.units]
    step_length = timedelta(seconds=site.step_s)
    names = tuple(zones or site.zones) if quantity.is_by_zone else (quantity.name,)
    places = [site.zones.index(each) for each in names] if quantity.is_by_zone else [0]
    stamps, hours, rows = [], [], []
    for step in record.transitions(start - 2 * step_length, end + step_length):
        found = quantity.of(step, site.step_s)
        row = np.full(len(places), np.nan) if found is None else np.atleast_1d(found)[places]
        if occupied_only and (occupied := step.comfort.occupied) is not None:
            row = np.where(occupied[places] if quantity.is_by_zone else occupied.any(), row, np.nan)
        stamps.append(wall((step.next_observation if quantity.is_at_end else step.observation).time))
        hours.append((step.duration_s or site.step_s) / 3600)
        rows.append(row)
    times = np.array(stamps, "datetime64[s]")
    if start == end:
        latest = start + step_length / 2 * quantity.is_at_end
        kept = np.flatnonzero(times <= np.datetime64(latest))[-1:]
    else:
        is_last = quantity.is_at_end and (end == record.span()[1] or (with_end and end.hour > 0))
        inside = (times >= np.datetime64(start)) & (times < np.datetime64(end + step_length * is_last))
        kept = np.flatnonzero(inside & period.weekly.period.covers(times))
    values = np.array(rows, float).reshape(-1, len(places))[kept]
    if np.isnan(values).all():
        raise InputError(f"It has no {quantity.name} {period.words(record)}.")
    unit = {"°C": scale.symbol, "K": scale.change_symbol}.get(quantity.unit, quantity.unit)
    unit = currency_of(record.settings).strip() if unit == "money" else unit
    shown = {"°C": scale.shown(values), "K": values * scale.per_k}.get(quantity.unit, values)
    return Series(quantity, unit, names, times[kept], np.array(hours)[kept], shown)


def usual_week(record: Record, zones: Sequence[str] = ()) -> dict[int, Hours]:
    """By weekday, the commonest hours in which most of the zones were occupied, in the last three weeks."""
    now, by_day = record.span()[1], defaultdict[date, list[float]](list)
    places = [*map(record.site.zones.index, zones or record.site.zones)]
    first = datetime.combine(now - timedelta(weeks=3), datetime.min.time())
    for step in record.transitions(first, now):
        end, occupied = step.next_observation.time, step.comfort.occupied
        is_whole = end.date() < now.date() or now - record.span()[0] < timedelta(weeks=1)
        if is_whole and (occupied is None or occupied[places].mean() > 0.5):
            by_day[end.date()].append(end.hour + end.minute / 60)
    found = defaultdict[int, list[Hours]](list)
    for day, hours in reversed(by_day.items()):
        overnight = ((b, a) for a, b in pairwise(hours) if b - a > 2)
        is_through = hours[0] == 0 and hours[-1] >= 23
        found[day.weekday()].append(next(overnight, (0, 24)) if is_through else (hours[0], hours[-1]))
    least = max(map(len, found.values()), default=0) / 2
    return {
        day: Counter(each).most_common(1)[0][0] for day, each in sorted(found.items()) if len(each) >= least
    }
