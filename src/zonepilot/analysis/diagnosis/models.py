"""What a sound zone, and a sound meter, would have done, as learnt from earlier hours.

    change = gain · heat + Σ pull · (temperature of mass, outdoor air or a neighbour - own) + sun + gains

Where no point shows a zone's heat, it learns from the hours between its setpoints. The others only bound its
residual: at a setpoint it had some heat, and past one it should have had the most that it ever has.
The meter's model then goes by the heat that those hours would have needed.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dtbtrs

from zonepilot.analysis.diagnosis.hours import Hours
from zonepilot.analysis.diagnosis.regression import GROUPS, Fit, fit
from zonepilot.core.arrays import Bools, Floats, Ints
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.observation import Site

LEAST_ROWS = 48
IDLE_K, PAST_K = 0.4, 0.6  # inside its setpoints a thermostat does nothing, and outside them all it can
_GUST_K = 3.0  # a door throws a zone so far past its setpoint, and an hour later it is mostly back
_MASS_H = (1.5, 4.0, 12.0, 36.0)
_NEIGHBOURS, _LEAST_NOISE_K, _MISFIT, _BOUND_NOISE = 6, 0.03, 0.1, 3.0
_MOST_RATED = 50  # among more zones, one meter cannot tell their rates apart
_KEPT_H, _LAPSE_H = 24, 20  # hours at a setback that show that it is kept, and those that a lapse undoes
_SIDES = np.array([[1], [-1]])
_HEAT, _MASS = 2, slice(2, 2 + len(_MASS_H))  # the inputs begin with heat, and then what pulls


def lagged(values: Floats, hours: float) -> Floats:
    """A first-order lag down the rows, as a banded system, since `scipy.signal` is slow to import."""
    kept = np.exp(-1 / hours)
    bands = np.outer([1, -kept], np.ones(len(values)))
    moves, _ = dtbtrs(bands, (1 - kept) * (values - values[0]).reshape(len(values), -1), uplo="L")
    found: Floats = values[0] + moves.reshape(values.shape)
    return found


def filled(values: Floats, otherwise: float) -> Floats:
    """Each NaN takes the last value before it."""
    if not np.isnan(values).any():
        return values
    rows = np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    last = np.maximum.accumulate(np.where(np.isnan(values), 0, rows))
    return np.nan_to_num(np.take_along_axis(values, last, 0), nan=otherwise)


class Terms:
    """The models' inputs. `shared` are the weather and the clock, with the `spread` of their slopes."""

    def __init__(self, hours: Hours) -> None:
        self.hours, self.occupied = hours, hours.occupied > 0.5
        self.start_c, self.end_c = filled(hours.start_c, TARGET_C), filled(hours.end_c, TARGET_C)
        self.outdoor_c, self.mean_c = filled(hours.outdoor_c, 10), (self.start_c + self.end_c) / 2
        self.building_c = np.median(self.mean_c, axis=1)
        self.lagged_c = [lagged(self.start_c, each) for each in _MASS_H]
        self.walls_c = [self.outdoor_c, lagged(self.outdoor_c, 8)]
        self.use = [use := self.occupied.astype(float), lagged(use, 3)]
        self.in_use: Bools = np.asarray(self.occupied.any(axis=1))
        day, self.hour = np.divmod(hours.time.astype("datetime64[h]").astype(int), 24)
        weekday, sun, angle = (day + 3) % 7, np.nan_to_num(hours.sun_w_m2) / 500, self.hour * np.pi / 12
        waves = np.column_stack([wave(n * angle) for n in (1, 2) for wave in (np.sin, np.cos)])
        suns = np.column_stack([sun, sun[:, None] * waves[:, :3], np.sqrt(np.maximum(sun, 0))])
        is_weekday = (weekday < 5)[:, None]
        blocks = [
            (np.ones((len(day), 1)), 2.0),
            (np.column_stack([suns, lagged(suns[:, :2], 2), lagged(sun, 8)]), 0.7),
            (np.column_stack([np.diff(self.outdoor_c, prepend=self.outdoor_c[0]) / 5, is_weekday]), 0.2),
            (np.column_stack([waves, waves * is_weekday]), 0.3),
            (np.eye(24)[self.hour] * is_weekday, 0.2),
            (np.eye(6)[self.hour // 4] * (weekday == 5)[:, None], 0.15),
        ]
        self.shared = np.hstack([each for each, _ in blocks])
        self.spread = np.concatenate([np.full(each.shape[1], spread) for each, spread in blocks])

    def groups(self, occupied: Bools) -> Ints:
        groups: Ints = self.hour // 3 + 8 * occupied
        return groups

    @cached_property
    def is_unusual(self) -> Bools:
        """A closure or an event, when the usual gains may or may not come, or a gust; and the hours after."""
        apart = np.full((2, *self.occupied.shape), np.nan)
        for each, week in zip(apart, (168, 336), strict=True):
            each[week:] = np.abs(self.hours.occupied[week:] - self.hours.occupied[:-week])
        change_k, next_k = self.end_c - self.start_c, np.diff(self.end_c, axis=0, append=self.end_c[-1:])
        is_thrown = (change_k < -_GUST_K) & (self.end_c < self.hours.heating_c - _GUST_K)
        is_thrown |= (change_k > _GUST_K) & (self.end_c > self.hours.cooling_c + _GUST_K)
        is_gust = is_thrown & (next_k * change_k < -(change_k**2) / 2)
        is_unusual: Bools = lagged(1.0 * ((np.fmin(*apart) > 0.5) | is_gust), 2) > 0.1
        return is_unusual

    @cached_property
    def is_mild(self) -> Bools:
        """Where the zone is about within its tightest band."""
        low_c, high_c = np.fmax.reduce(self.hours.low_c), np.fmin.reduce(self.hours.high_c)
        is_mild: Bools = (self.end_c > low_c - 1) & (self.end_c < high_c + 1)
        return is_mild

    @cached_property
    def past_k(self) -> Floats:
        """By side: the least by which each zone was below its heating setpoint, or above its cooling one."""
        hours, ends_c = self.hours, (self.hours.start_c, self.hours.end_c)
        return np.array([hours.heating_c - np.maximum(*ends_c), np.minimum(*ends_c) - hours.cooling_c])


class Residuals(NamedTuple):
    """By hour: how much more there was than expected, NaN where unknown, and what that was expected of."""

    missed: Floats
    inputs: Floats
    groups: Ints
    heat_k: Floats  # by side: what the zone's heating, and cooling, should have done to it
    bounds: Floats | None = None  # the least and the most that was missed, where that is all that is known
    guessed_k: Any = None  # and by side, the heat that a sound zone would then have needed


class ZoneModel:
    """It `has_signal` if a point shows its heat. `pull` is the share of an upset that goes in an hour."""

    def __init__(self, site: Site, zone: int, terms: Terms, is_sound: Bools) -> None:
        """`is_sound` marks the rows to learn from, among the first of the terms'."""
        rows, hours, self.zone = slice(len(is_sound)), terms.hours, zone
        named = site.neighbours[zone] if site.neighbours else None
        nearest = np.abs(np.arange(len(site.zones)) - zone).argsort(stable=True)[1:].tolist()
        self.near = list((nearest if named is None else named)[:_NEIGHBOURS])
        self.may_touch = nearest if named is None else list(named)
        heat = np.array([hours.heating[rows, zone], hours.cooling[rows, zone]])
        is_read = is_sound & np.isfinite(heat).all(axis=0)
        self.has_signal = bool(is_read.sum() > is_sound.sum() / 2)
        self._unit, self.floor_m2 = 1.0, (site.floor_m2[zone] if site.floor_m2 else None) or 20
        if self.has_signal:
            least = 0.2 if hours.in_valves[rows, zone][is_read].any() else 15 * self.floor_m2
            self._unit = max(np.quantile(heat.sum(axis=0)[is_read], 0.97), least)
        inputs, change_k = self._inputs(terms, rows), (hours.end_c - hours.start_c)[rows, zone]
        is_idle = hours.slack_k[rows, zone] > IDLE_K
        is_known = is_sound & np.isfinite(change_k + hours.outdoor_c[rows])
        is_taught = is_known & (is_read if self.has_signal else is_idle)
        self.fit: Fit | None = None
        is_set = np.isfinite(hours.slack_k[rows, zone])
        if (is_taught if self.has_signal else is_known & is_set).sum() < LEAST_ROWS:
            return
        self.taught_h = int(is_taught.sum())
        self.in_valves = bool(self.has_signal and hours.in_valves[rows, zone][is_read].any())
        prior = [
            *((2, 3), (0, 1.0 if self.in_valves else 0.3)),
            *[(0.08, 0.25)] * len(_MASS_H),
            *((0.02, 0.05), (0.01, 0.05), (0, 0.02), (0.03, 0.1)),
            *[(0.02 * (named is not None), 0.05)] * len(self.near),
            *((0.3, 0.7), (0, 0.4)),
            *((0, each) for each in terms.spread),
        ]
        is_held = (hours.slack_k[rows, zone] <= IDLE_K) & ~(terms.past_k[:, rows, zone] > PAST_K).any(axis=0)
        groups, count = terms.groups(terms.occupied[:, zone])[rows], max(is_taught.sum(), 8)
        held = min(is_held[is_taught].sum() / count, 0.8)
        taught_k = np.where(is_taught, change_k, np.nan)
        least_k = max(_LEAST_NOISE_K, 4 / count)
        self.fit = fit(inputs, taught_k, np.array(prior).T, groups, least_k, held)
        slopes, pulls = self.fit.slopes, slice(_HEAT, _MASS.stop + 4 + len(self.near))
        self.pull = float(np.clip(slopes[pulls].sum(), 0.15, 1.5))
        self._outward = max(slopes[_MASS.stop : pulls.stop].sum(), 0.02)
        self.peak_k = np.maximum([slopes[0], slopes[0] - slopes[1]], 0.05)
        if not self.has_signal:
            given_k = _SIDES * (change_k - inputs @ slopes)[is_known]
            most_k = np.quantile(given_k * ~is_idle[is_known], 0.98, axis=1)
            self.peak_k = np.maximum(most_k, max(0.6 * most_k.max(), 2 * self.pull))
            # Some equipment is off or cycles while unoccupied, so it must first be seen to keep its setback.
            past_k = terms.past_k[:, rows, zone][:, is_known & ~terms.occupied[rows, zone]]
            kept_h = ((past_k > -IDLE_K) - _LAPSE_H * (past_k > PAST_K)).sum(axis=1, keepdims=True)
            self._keeps = kept_h >= _KEPT_H
            # Bounds that sound hours have passed, as with weak equipment or a draught, are so much the wider.
            self._allowed_k = np.zeros((2, GROUPS))
            passed_k, is_bounded = self.residuals(terms, rows).missed, is_known & ~is_idle
            for group in np.unique(groups[is_bounded]):
                within = np.sort(passed_k[is_bounded & (groups == group)])
                self._allowed_k[:, group] = within[len(within) // 12], within[-1 - len(within) // 12]
            self._allowed_k = _SIDES * np.minimum(_SIDES * self._allowed_k, 0)

    @property
    def gain_k(self) -> Floats:
        """By side, what a unit of its heat does in an hour. `peak_k` is what its usual most does."""
        return self.peak_k / self._unit

    def residuals(self, terms: Terms, rows: slice) -> Residuals:
        assert self.fit
        hours, zone, inputs = terms.hours, self.zone, self._inputs(terms, rows)
        change_k = hours.end_c[rows, zone] - hours.start_c[rows, zone] + 0 * hours.outdoor_c[rows]
        given_k, most_k = change_k - inputs[:, _HEAT:] @ self.fit.slopes[_HEAT:], self.gain_k[:, None]
        groups = terms.groups(terms.occupied[:, zone])[rows]
        if self.has_signal:
            heat_k = np.array([hours.heating[rows, zone], hours.cooling[rows, zone]]) * most_k
            return Residuals(given_k - heat_k[0] + heat_k[1], inputs, groups, np.nan_to_num(heat_k))
        ends_c = hours.start_c[rows, zone], hours.end_c[rows, zone]
        inside_k = [
            np.minimum(*ends_c) - hours.heating_c[rows, zone],
            hours.cooling_c[rows, zone] - np.maximum(*ends_c),
        ]
        may_run = (np.array(inside_k) <= IDLE_K) & ~(hours.slack_k[rows, zone] > IDLE_K)
        may_run |= ~may_run.any(axis=0) & ~(hours.slack_k[rows, zone] > IDLE_K)
        is_due = terms.occupied[rows, zone] | self._keeps
        least_k = most_k * ((terms.past_k[:, rows, zone] > PAST_K) & is_due)
        bounds = given_k + _SIDES * (least_k[::-1] - np.where(may_run, np.inf, 0))
        bounds -= self._allowed_k[::-1, groups] * may_run.any(axis=0)
        guessed_k = np.fmax(_SIDES * given_k, 0) * may_run
        return Residuals(np.clip(0, *bounds), inputs, groups, least_k, bounds, guessed_k)

    def error_cov(self, seen: Residuals) -> Floats:
        """No gain is exact. An hour that only bounds the residual is taken to err alone, and by more."""
        assert self.fit
        misfit_k = seen.heat_k * _MISFIT
        cov = self.fit.error_cov(seen.inputs, seen.groups) + misfit_k.T @ misfit_k
        cov += np.diag((misfit_k**2).sum(axis=0))
        if seen.bounds is None:
            return cov
        is_exact = seen.bounds[0] == seen.bounds[1]
        alone = _BOUND_NOISE * np.minimum(cov.diagonal(), (0.6 * self.pull) ** 2) * ~is_exact
        cov = cov * np.outer(is_exact, is_exact) + np.diag(alone)
        return np.asarray(cov)

    def sensor_response(self, error_k: Floats) -> Floats:
        """The residuals that these errors of its sensor would make, each at an hour's end. Hours are rows."""
        assert self.fit
        before_k = np.vstack([np.zeros(error_k.shape[1]), error_k[:-1]])
        masses = zip(self.fit.slopes[_MASS], _MASS_H, strict=True)
        pulled_k = sum(slope * (lagged(before_k, each) - before_k) for slope, each in masses)
        response: Floats = error_k - before_k - pulled_k + self._outward * before_k
        return response

    def _inputs(self, terms: Terms, rows: slice) -> Floats:
        zone, own_c = self.zone, terms.start_c[rows, self.zone]
        heating, cooling = (
            np.nan_to_num(each[rows, zone]) * self.has_signal / self._unit
            for each in (terms.hours.heating, terms.hours.cooling)
        )
        toward_c: list[Any] = [
            *(each[rows, zone] for each in terms.lagged_c),
            *(each[rows] for each in terms.walls_c),
            np.full(len(own_c), TARGET_C),
            terms.building_c[rows] if len(self.may_touch) > _NEIGHBOURS else own_c,
            terms.mean_c[rows][:, self.near],
        ]
        pulls_k, use = np.column_stack(toward_c) - own_c[:, None], (each[rows, zone] for each in terms.use)
        return np.column_stack([heating - cooling, cooling, pulls_k, *use, terms.shared[rows]])


class MeterModel:
    """The meter's kW, from the weather, the clock, and whatever is known of the zones' heat."""

    def __init__(self, terms: Terms, is_sound: Bools, zones: list[ZoneModel | None]) -> None:
        rows, hours = slice(len(is_sound)), terms.hours
        kw = np.where(is_sound & np.isfinite(hours.outdoor_c[rows]), hours.kw[rows], np.nan)
        self.fit: Fit | None = None
        self.usual_kw = float(np.abs(np.nan_to_num(kw)).sum() / max(np.isfinite(kw).sum(), 1))
        if np.isfinite(kw).sum() < LEAST_ROWS or not self.usual_kw:
            return
        self._is_rated = np.full(len(zones), len(zones) <= _MOST_RATED)
        self._guessed = {m.zone: m for m in zones if m and not m.has_signal and self._is_rated[m.zone]}
        # Watts, valves and guesses may be mixed, so each kind is counted in its own usual total.
        kinds = np.nan_to_num(hours.in_valves[rows]).any(axis=0).astype(int)
        kinds[list(self._guessed)] = 2
        heat = self._heat(terms, rows)
        totals = heat.sum(axis=0).mean(axis=0)
        self._unit = np.bincount(kinds, totals)[kinds] + 1e-6
        own = np.tile(np.where(kinds, 0.5, 0.1)[self._is_rated], 2)
        spread = np.r_[1, 1, own, [0.3] * 4, [0.7] * 10, terms.spread / 2]
        prior = np.array([np.r_[0.7, 0.7, np.zeros(len(spread) - 2)], spread]) * self.usual_kw
        groups = terms.groups(terms.in_use)[rows]
        self.fit = fit(self._inputs(terms, rows, heat), kw, prior, groups, 0.03 * self.usual_kw)
        rates = np.tile(self.fit.slopes[:2, None], len(totals))
        rates[:, self._is_rated] += self.fit.slopes[2 : 2 + len(own)].reshape(2, len(own) // 2)
        self.rates: Floats = np.maximum(rates, np.maximum(0.25 * rates.max(axis=0), 0)) / self._unit
        """By side and zone, the kW for each unit of heat."""

    def residuals(self, terms: Terms, rows: slice) -> Residuals:
        assert self.fit
        inputs, groups = self._inputs(terms, rows, self._heat(terms, rows)), terms.groups(terms.in_use)[rows]
        missed = terms.hours.kw[rows] - inputs @ self.fit.slopes + 0 * terms.hours.outdoor_c[rows]
        return Residuals(missed, inputs, groups, np.zeros((2, len(missed))))

    def error_cov(self, seen: Residuals) -> Floats:
        assert self.fit
        misfit_kw = _MISFIT / 2 * seen.inputs @ self.fit.slopes
        return (
            self.fit.error_cov(seen.inputs, seen.groups)
            + np.diag(misfit_kw**2)
            + np.outer(misfit_kw, misfit_kw)
        )

    def kw_per_k(self, model: ZoneModel) -> Floats | None:
        """By side, what the meter pays to move the zone by a kelvin."""
        if model.has_signal:
            return np.asarray(self.rates[:, model.zone] / model.gain_k)
        return self.rates[:, model.zone] * model.floor_m2 if model.zone in self._guessed else None

    def _heat(self, terms: Terms, rows: slice) -> Floats:
        heat: Floats = np.nan_to_num([terms.hours.heating[rows], terms.hours.cooling[rows]])
        for zone, model in self._guessed.items():
            heat[..., zone] = model.residuals(terms, rows).guessed_k * model.floor_m2
        return heat

    def _inputs(self, terms: Terms, rows: slice, heat: Floats) -> Floats:
        hours, outdoor_c, heat = terms.hours, terms.outdoor_c[rows], heat / self._unit
        totals, harsh = heat.sum(axis=2), np.maximum([15 - outdoor_c, outdoor_c - 15], 0) / 10
        # How many zones are at each setpoint, and how far that is from their mass and from the weather.
        end_c = terms.end_c[rows]
        is_on = np.array([end_c - hours.heating_c[rows], hours.cooling_c[rows] - end_c]) < IDLE_K
        lifts: list[Any] = [1, (end_c - terms.lagged_c[2][rows]) / 2, (end_c - outdoor_c[:, None]) / 10]
        held = [(is_on * each).mean(axis=2) for each in (*lifts, (end_c - terms.start_c[rows]) / 2)]
        use = terms.occupied[rows].mean(axis=1)
        parts = [
            totals,
            *heat.mT[:, self._is_rated],
            totals * harsh,
            harsh,
            *held,
            harsh * use,
            terms.shared[rows].T,
        ]
        return np.vstack(parts).T
