"""A run's comfort schedule and tariff: what they add to an observation, and how they price a step."""

import logging
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from math import ceil
from statistics import fmean
from typing import NamedTuple

import numpy as np

from zonepilot.core.comfort import Comfort
from zonepilot.core.comfort_and_tariff import ComfortAndTariff, ComfortSchedule, Rate, Rule, Tariff
from zonepilot.core.decision import Outcome, Transition, effort_of, electric_kwh, energy_span_s
from zonepilot.core.demand import DemandMeter
from zonepilot.core.errors import InputError
from zonepilot.core.fact_effects import band_rules, middles, shed_weights, usual_bands
from zonepilot.core.fuels import fuel_name, fuels_used
from zonepilot.core.notices import Notices
from zonepilot.core.observation import Observation, Outlook, Site
from zonepilot.io.comfort_file import read_comfort
from zonepilot.io.facts_file import read_facts
from zonepilot.io.tariff_file import read_tariff
from zonepilot.plants.settings import ScenarioSettings
from zonepilot.thermal.calendar import step_times, time_after
from zonepilot.thermal.network import Gain

_CACHED_STEPS = 256
_log = logging.getLogger(__name__)


def load_comfort_and_tariff(
    settings: ScenarioSettings,
    zones: tuple[str, ...],
    gains: tuple[Gain, ...] = (),
    notices: Notices | None = None,
    wall_clock: str | None = None,
) -> ComfortAndTariff:
    """Where the comfort file does not say when a zone is occupied, the building's people do."""
    with_people = [gain for gain in gains if gain.people_w.any()]
    presence = [Rule(zones=gain.people_w > 0, period=gain.period, occupied=True) for gain in with_people]
    if presence:
        presence.insert(0, Rule(zones=np.any([rule.zones for rule in presence], axis=0), occupied=False))
    tariff = Tariff()
    if settings.tariff:
        tariff = read_tariff(settings.tariff, settings.price_file, notices, wall_clock)
    if settings.objective == "cost" and not (tariff.price and tariff.price.mean):
        raise InputError("--objective cost needs --tariff FILE, with a price_per_kwh other than zero.")
    comfort, truth = (
        read_comfort(path, zones) if path else () for path in (settings.comfort, settings.true_comfort)
    )
    facts = tuple(fact for _, fact in read_facts(settings.true_facts, zones)) if settings.true_facts else ()
    if facts:
        usual = usual_bands(ComfortSchedule(len(zones), (*presence, *(truth or comfort))))
        truth = (*(truth or comfort), *band_rules(facts, zones, usual))
    return ComfortAndTariff(
        comfort=ComfortSchedule(len(zones), (*presence, *comfort)),
        true_comfort=ComfortSchedule(len(zones), (*presence, *truth)) if truth else None,
        tariff=tariff,
        minimise_cost=settings.objective == "cost",
        true_facts=facts,
    )


class _StepTerms(NamedTuple):
    """The rates and `effort_weight` are electricity's. A rate is NaN where the tariff has none.

    Plans go by `expected_price`, which is then an earlier day's.
    """

    comfort: Comfort
    true_comfort: Comfort | None
    effort_weight: float
    shed_weight: float
    price: float
    carbon_kg: float
    expected_price: float


class Terms:
    """Applies a comfort schedule and a tariff to a plant's steps. With no schedule, its own bands hold."""

    LEARNT = ("_meter", "_total_effort", "_total_kwh", "_last_day")

    def __init__(
        self, site: Site, comfort_and_tariff: ComfortAndTariff, outlook_steps: int, notices: Notices
    ) -> None:
        self._comfort_and_tariff, self._outlook_steps = comfort_and_tariff, outlook_steps
        self.site, self._notices = site, notices
        self._cached: dict[object, tuple[list[_StepTerms], int]] = {}
        self._meter = DemandMeter(comfort_and_tariff.tariff.demand, self.site.step_s)
        self._total_effort = self._total_kwh = 0.0
        self._rates = {of: comfort_and_tariff.tariff.rates(of) for of in ("cost", "carbon")}
        # For each step of the last day: its kWh, those of them that were not electricity, and their cost.
        self._last_day: deque[tuple[float, float, float]] = deque(maxlen=ceil(86_400 / self.site.step_s))

    def price(self, time: datetime, outcome: Outcome) -> Outcome:
        """The step that began then, with its cost, its weighted effort and the band that scores it."""
        terms = self._comfort_and_tariff
        starts, tariff = self._metered_starts(time, outcome, outcome.observation), terms.tariff
        steps = [self._steps(start)[0] for start in starts]
        price, carbon_kg = (fmean(getattr(each, rate) for each in steps) for rate in ("price", "carbon_kg"))
        if tariff.price and np.isnan(price):
            self._warn("The prices have run out. Plans go by earlier days', and the cost is unknown.")
        cost = self._bill(outcome, "cost", price) if tariff.price else outcome.energy_cost
        demand_cost, effort = self._demand_cost(starts, outcome), effort_of(outcome)
        used = self._record_fuels(outcome)
        if effort is not None:
            kwh = outcome.energy_kwh or 0.0
            demand_effort = 0.0 if demand_cost is None else self._as_effort(demand_cost, effort, kwh)
            weight = self._weights([fmean(each.effort_weight for each in steps)], *used)[0]
            effort = effort * weight * steps[-1].shed_weight + demand_effort
        # A step that ended late is judged by the band at its real end.
        is_late = (outcome.duration_s or 0) > self.site.step_s and terms.comfort.rules
        return replace(
            outcome,
            effort=effort,
            comfort=steps[-1].true_comfort or outcome.comfort or (steps[-1].comfort if is_late else None),
            energy_cost=None if cost is None else cost + (demand_cost or 0.0),
            demand_cost=demand_cost if tariff.price else outcome.demand_cost,
            carbon_kg=self._bill(outcome, "carbon", carbon_kg) if tariff.carbon_kg else outcome.carbon_kg,
        )

    def set_price(self, price: Rate) -> None:
        """Of electricity, in place of the tariff's."""
        if price is not (terms := self._comfort_and_tariff).tariff.price:
            self._comfort_and_tariff = replace(terms, tariff=replace(terms.tariff, price=price))
            self._cached = {}

    def recall(self, step: Transition) -> None:
        """Bill a recorded step that the plant cannot take again."""
        self._demand_cost(self._metered_starts(step.observation.time, step, step.next_observation), step)
        self._record_fuels(step)

    def recall_peaks(self, powers_kw: Iterable[tuple[datetime, float]]) -> None:
        """Work the month's peaks out afresh, from each step's start and its electric power."""
        self._meter = DemandMeter(self._comfort_and_tariff.tariff.demand, self.site.step_s)
        for start, power_kw in powers_kw if self._comfort_and_tariff.tariff.demand else ():
            self._meter.add(np.array(start.replace(tzinfo=None), "datetime64[s]"), power_kw, start.tzinfo)

    def _metered_starts(
        self, time: datetime, step: Outcome | Transition, after: Observation
    ) -> list[datetime]:
        """A live step that was late, or that follows a meter's outage, has the energy of several."""
        step_s = self.site.step_s
        count = round(energy_span_s(step, step_s) / step_s)
        return [time_after(after.time, each * step_s) for each in range(-count, 0)] if count > 1 else [time]

    def _bill(self, outcome: Outcome, of: str, electric_rate: float) -> float | None:
        """Only when a fuel is first used is it known that the plant has any."""
        rates, used_kwh, kwh = self._rates[of], fuels_used(vars(outcome)), electric_kwh(outcome)
        for fuel in used_kwh.keys() - rates.fuels.keys():
            and_reward = " and the reward" * (of == "cost" and self._comfort_and_tariff.minimise_cost)
            self._warn(
                f"The plant uses {fuel_name(fuel)} and the tariff has no {fuel}_{rates.key}, "
                f"so the {of}{and_reward} will be unknown."
            )
        bill = np.nan if kwh is None else kwh * electric_rate + rates.of_fuels(used_kwh)
        return bill if np.isfinite(bill) else None

    def _demand_cost(self, starts: list[datetime], step: Outcome | Transition) -> float | None:
        if not self._comfort_and_tariff.tariff.demand or (kwh := electric_kwh(step)) is None:
            return None
        power_kw = kwh * 3600 / energy_span_s(step, self.site.step_s)
        return sum(
            self._meter.add(np.array(each.replace(tzinfo=None), "datetime64[s]"), power_kw, each.tzinfo)
            for each in starts
        )

    def _record_fuels(self, step: Outcome | Transition) -> tuple[float, float, float]:
        used_kwh = fuels_used(vars(step))
        used = step.energy_kwh or 0.0, sum(used_kwh.values()), self._rates["cost"].of_fuels(used_kwh)
        self._last_day.append(used if np.isfinite(used).all() else (0.0, 0.0, 0.0))
        return used

    def _weights(self, electric: list[float], kwh: float, fuel_kwh: float, fuel_cost: float) -> list[float]:
        """Electricity's effort weights, made those of energy of which a part is other fuels."""
        terms = self._comfort_and_tariff
        if not (terms.minimise_cost and terms.tariff.price and fuel_kwh and kwh):
            return electric
        return [(each * (kwh - fuel_kwh) + fuel_cost / terms.tariff.price.mean) / kwh for each in electric]

    def _as_effort(self, demand_cost: float, effort: float, energy_kwh: float) -> float:
        """A demand cost as effort. The plant's rated power is inferred from its efforts and its meter."""
        if np.isfinite(effort):
            self._total_effort, self._total_kwh = self._total_effort + effort, self._total_kwh + energy_kwh
        step_s = self.site.step_s
        effort_per_kw = self._total_effort / self._total_kwh * step_s / 3600 if self._total_kwh > 0 else 0.0
        return self._comfort_and_tariff.peak_weight(demand_cost, step_s) * effort_per_kw

    def _warn(self, line: str) -> None:
        if line not in self._notices.warnings:
            self._notices.warnings.append(line)
            _log.warning("%s", line)

    def look_ahead(self, observation: Observation) -> Observation:
        """Controllers plan with the price of the last day's mix of fuels."""
        (now, *later), outlook = self._steps(observation.time), observation.outlook or Outlook()
        if self._comfort_and_tariff.comfort.rules:
            observation = replace(observation, comfort=now.comfort)
            outlook = replace(outlook, comfort=tuple(each.comfort for each in later))
        if self._comfort_and_tariff.minimise_cost:
            mix = map(sum, zip((0.0, 0.0, 0.0), *self._last_day, strict=True))
            weight, *weights = self._weights([each.effort_weight for each in (now, *later)], *mix)
            observation = replace(observation, effort_weight=weight)
            outlook = replace(outlook, effort_weight=tuple(weights))
        if self._comfort_and_tariff.tariff.price:
            prices = {fuel: (price,) for fuel, price in self._rates["cost"].fuels.items()}
            electric = tuple(each.expected_price for each in (now, *later))
            outlook = replace(outlook, price_per_kwh={"electricity": electric, **prices})
        if self._comfort_and_tariff.tariff.demand:
            starts = step_times(observation.time, 1 + len(later), self.site.step_s)
            outlook = replace(outlook, demand=self._meter.standing(starts))
        return replace(observation, outlook=outlook)

    def _steps(self, time: datetime) -> list[_StepTerms]:
        """This step and those of its outlook. Schedules go by the wall clock."""
        if _key(time) not in self._cached:
            steps, step_s = self._compute_steps(time), self.site.step_s
            self._cached = {
                _key(time_after(time, each * step_s)): (steps, each) for each in range(_CACHED_STEPS)
            }
        steps, index = self._cached[_key(time)]
        return steps[index : index + 1 + self._outlook_steps]

    def _compute_steps(self, first: datetime) -> list[_StepTerms]:
        terms = self._comfort_and_tariff
        step_s = self.site.step_s
        count = _CACHED_STEPS + self._outlook_steps
        times = step_times(first, count + 1, step_s)

        def bands(schedule: ComfortSchedule) -> list[Comfort]:
            low_c, high_c, occupied = schedule.at(times[1:])
            return [
                Comfort(low_c=low_c[i], high_c=high_c[i], occupied=None if occupied is None else occupied[i])
                for i in range(count)
            ]

        def billed(rate: Rate | None) -> list[float]:
            if rate is None:
                return [np.nan] * count
            starts = times[:-1]
            if rate.in_utc and first.tzinfo:
                rate, starts = rate.in_utc, step_times(first.astimezone(UTC), count, step_s)
            return list(map(float, np.where(rate.lacks(starts), np.nan, rate.over(starts, step_s))))

        columns = [
            bands(terms.comfort),
            bands(terms.true_comfort) if terms.true_comfort else [None] * count,
            terms.effort_weight(times[:-1], step_s).tolist(),
            shed_weights(terms.true_facts, middles(times[:-1], step_s)).tolist(),
            billed(terms.tariff.price),
            billed(terms.tariff.carbon_kg),
            (terms.tariff.price or Rate(np.nan)).over(times[:-1], step_s).tolist(),
        ]
        return [_StepTerms(*row) for row in zip(*columns, strict=True)]


def _key(time: datetime) -> object:
    """Python takes the two passes of an hour that is repeated to be equal."""
    return time, time.utcoffset()
