"""What a run is asked to achieve: comfort bands over time, and what energy costs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zonepilot.core.arrays import Bools, Floats, Times
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.facts import Fact, Span
from zonepilot.core.periods import Period

_SECOND = np.timedelta64(1, "s")


class Bands(NamedTuple):
    """Zones lie on the last axis. `occupied` is absent where there is no schedule."""

    low_c: Floats
    high_c: Floats
    occupied: Bools | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Rule:
    """What is None stays as it was."""

    zones: Bools
    period: Period | Span = Period()
    low_c: float | None = None
    high_c: float | None = None
    occupied: bool | None = None
    only_tighten: bool = False
    moves_k: tuple[float, float] = (0.0, 0.0)  # the low end, and the high


class Edges(NamedTuple):
    """By time and zone, the instants at which an occupied period `starts`, and those at which one `ends`."""

    starts: Bools
    ends: Bools


@dataclass(frozen=True, eq=False)
class ComfortSchedule:
    """The paper's target, changed by each rule in turn. One end of a band pushes the other ahead of it."""

    zones: int
    rules: tuple[Rule, ...] = ()

    def at(self, times: Times, under: Bands | None = None, edges: Edges | None = None) -> Bands:
        """An occupied period includes the instant at which it ends. `under` takes the target's place.

        Without its `edges`, a closure up to closing time would leave that one instant occupied.
        """
        if not (self.rules or under):
            target_c = np.broadcast_to(TARGET_C, (*times.shape, self.zones))
            return Bands(target_c, target_c, None)
        starts, ends = edges or (np.False_, np.False_)
        now, before = self._in_force(times, under, ends), self._in_force(times - _SECOND, under, starts)
        ending = (before[2] | ends) & ~now[2]
        low_c, high_c, occupied = (np.where(ending, old, new) for old, new in zip(before, now, strict=True))
        is_scheduled = any(rule.occupied is False for rule in self.rules) or (
            under and under.occupied is not None
        )
        return Bands(low_c, high_c, occupied if is_scheduled else None)

    def edges(self, times: Times) -> Edges:
        now, before = (self._in_force(each, None, np.False_)[2] for each in (times, times - _SECOND))
        return Edges(now & ~before, before & ~now)

    def _in_force(
        self, times: Times, under: Bands | None, vacant: Bools | np.bool
    ) -> tuple[Floats, Floats, Bools]:
        low_c, high_c = np.full((2, *times.shape, self.zones), TARGET_C)
        occupied = np.ones(low_c.shape, bool)
        if under:
            low_c[:], high_c[:], occupied[:] = (
                *under[:2],
                True if under.occupied is None else under.occupied & ~vacant,
            )
        for rule in self.rules:
            where = rule.period.covers(times)[..., None] & rule.zones
            if any(rule.moves_k):
                low_c[where] += rule.moves_k[0]
                high_c[where] += rule.moves_k[1]
            if rule.low_c is not None:
                moved = where & (low_c < rule.low_c) if rule.only_tighten else where
                low_c[moved], high_c[moved] = rule.low_c, np.maximum(high_c[moved], rule.low_c)
            if rule.high_c is not None:
                moved = where & (high_c > rule.high_c) if rule.only_tighten else where
                low_c[moved], high_c[moved] = np.minimum(low_c[moved], rule.high_c), rule.high_c
            if rule.occupied is not None:
                occupied[where] = rule.occupied
        return low_c, high_c, occupied


@dataclass(frozen=True)
class Rate:
    """A figure for each kWh. Of the periods that cover a time, the last wins.

    Or it is a `series` of starts and figures, with an end. Plans that look beyond it see its days again.
    A series on a wall clock cannot tell apart the hour that comes twice in autumn, so it has a twin `in_utc`.
    """

    usual: float
    periods: tuple[tuple[Period, float], ...] = ()
    series: tuple[Times, Floats] | None = None
    in_utc: "Rate | None" = field(default=None, compare=False)

    def lacks(self, times: Times) -> Bools:
        if self.series is None:
            return np.zeros(times.shape, bool)
        starts, figures = self.series
        lacking: Bools = np.isnan(
            np.r_[np.nan, figures, np.nan][np.searchsorted(starts, times, side="right")]
        )
        return lacking

    def at(self, times: Times) -> Floats:
        if self.series is not None:
            (starts, figures), day = self.series, np.timedelta64(86_400, "s")
            whole_days = max((starts[-1] - starts[0]) // day, 1) * day
            within = np.where(
                (times >= starts[0]) & (times < starts[-1]),
                times,
                starts[0] + (times - starts[0]) % whole_days,
            )
            found: Floats = np.r_[figures, np.nan][np.searchsorted(starts, within, side="right") - 1]
            return np.where(np.isnan(found), self.usual, found)
        values = np.full(times.shape, self.usual)
        for period, value in self.periods:
            values[period.covers(times)] = value
        return values

    def over(self, starts: Times, step_s: float) -> Floats:
        """The mean over each step, to a quarter of an hour."""
        mean: Floats = self.at(_quarter_hours(starts, step_s)).mean(axis=-1)
        return mean

    @cached_property
    def mean(self) -> float:
        """Over a year, with no regard to sign, so that prices below zero cannot cancel the others."""
        return float(np.abs(self.at(np.arange("2017", "2018", 15, dtype="datetime64[m]"))).mean())


@dataclass(frozen=True)
class DemandCharge:
    """A price for each kW of a month's highest electric power within the period, and any others."""

    per_kw: float
    period: Period = Period()
    also: tuple[Period, ...] = ()

    def counts(self, starts: Times, step_s: float) -> Bools:
        """The steps that lie in the period, wholly or in part."""
        times = _quarter_hours(starts, step_s)
        counted: Bools = np.asarray(
            np.any([each.covers(times).any(axis=-1) for each in (self.period, *self.also)], axis=0)
        )
        return counted


def _quarter_hours(starts: Times, step_s: float) -> Times:
    """The middle of each, on a new last axis."""
    parts = max(round(step_s / 900), 1)
    middles: Times = starts[..., None] + ((np.arange(parts) + 0.5) * step_s / parts).astype("timedelta64[s]")
    return middles


@dataclass(frozen=True, kw_only=True)
class Tariff:
    """What is not given is None. `price`, `carbon_kg` and `demand` are electricity's.

    Another fuel has one figure for all hours, and counts only where a plant meters it apart.
    """

    price: Rate | None = None
    carbon_kg: Rate | None = None
    gas_price: float | None = None
    gas_carbon_kg: float | None = None
    demand: tuple[DemandCharge, ...] = ()
    other_prices: tuple[tuple[str, float], ...] = ()
    other_carbon_kg: tuple[tuple[str, float], ...] = ()

    def rates(self, of: str) -> "Rates":
        """Of `cost` or of `carbon`."""
        key, electricity, gas, others = {
            "cost": ("price_per_kwh", self.price, self.gas_price, self.other_prices),
            "carbon": ("carbon_kg_per_kwh", self.carbon_kg, self.gas_carbon_kg, self.other_carbon_kg),
        }[of]
        return Rates(key, electricity, ({} if gas is None else {"gas": gas}) | dict(others))


class Rates(NamedTuple):
    """Prices or emissions for each kWh. `key` is electricity's in a tariff file, and ends each fuel's."""

    key: str
    electricity: Rate | None
    fuels: dict[str, float]

    def missing_keys(self, used: Iterable[str]) -> list[str]:
        return [f"{fuel}_{self.key}" for fuel in used if fuel not in self.fuels]

    def of_fuels(self, used_kwh: Mapping[str, float]) -> float:
        """NaN if one of them has no rate."""
        return sum(kwh * self.fuels.get(fuel, np.nan) for fuel, kwh in used_kwh.items())


@dataclass(frozen=True, kw_only=True, eq=False)
class ComfortAndTariff:
    """Controllers are told `comfort`, and scored by `true_comfort` where there is one.

    Nor are they told `true_facts`, whose bands `true_comfort` has.
    """

    comfort: ComfortSchedule
    true_comfort: ComfortSchedule | None = None
    tariff: Tariff = Tariff()
    minimise_cost: bool = False
    true_facts: tuple[Fact, ...] = ()

    @property
    def as_told(self) -> "ComfortAndTariff":
        return replace(self, true_comfort=None, true_facts=())

    @property
    def vary(self) -> bool:
        """Whether a controller has more to go by than the paper's one target."""
        return self.minimise_cost or any(
            rule.low_c is not None or rule.high_c is not None for rule in self.comfort.rules
        )

    def effort_weight(self, starts: Times, step_s: float) -> Floats:
        """How much each step's effort counts: its price over the mean price, where cost is the objective."""
        price = self.tariff.price
        if price is None or not self.minimise_cost:
            return np.broadcast_to(1.0, starts.shape)
        return price.over(starts, step_s) / price.mean

    def peak_weight(self, per_kw: float, step_s: float) -> float:
        """How much a peak's effort counts at this price, on the scale of `effort_weight`."""
        price = self.tariff.price
        return per_kw / (price.mean * step_s / 3600) if price and self.minimise_cost else 0.0
