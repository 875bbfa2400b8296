"""How a building's zones and meters respond, from a thermal model or fitted to its history.

A change is simulated as a departure from what was recorded. So the weather and the gains need be known only
well enough to tell the response apart from them, and what a model gets wrong of them cancels.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from zonepilot.control.what_if.history import SIGNS, History
from zonepilot.core.arrays import Floats
from zonepilot.thermal.model import ThermalModel
from zonepilot.thermal.online.balance_priors import Sizes
from zonepilot.thermal.online.heat_balance import lag_share
from zonepilot.thermal.thermostats.bounded_regression import BoundedRegression
from zonepilot.thermal.thermostats.situation import SIDES, by_side
from zonepilot.thermal.weather import GROUND, OUTDOOR

_MASS_LAGS_H, _WALL_LAG_H, _SUN_LAG_H = np.array([1.5, 5.0, 15.0, 45.0]), 6.0, 3.0
_MASS_W_M2_K = (1.0, 1.5, 1.5, 0.5)  # of a zone's inner surfaces
_BLOCK_H = 2.0  # over which rows are averaged: a sensor's noise would otherwise pass for a response
_NOISE_W_M2, _ROUNDS = 1.0, 3
_MILD_C, _HARSH_K = 15.0, 20.0


class Response(NamedTuple):
    """`heat_kw = stiffness @ temp_k - pull @ state`, and then `state = kept @ state + taken @ temp_k`.

    All are departures from the history, and `temp_k` is at the step's end. `load_kw` is the heating, or less
    than zero the cooling, that each zone had at each step. `use_kw` is a zone's further gains while in use.
    """

    stiffness: Any
    pull: Any
    kept: Any
    taken: Any
    load_kw: Floats
    use_kw: Floats


class Meters(NamedTuple):
    """By meter and step: `base_kw` with no load, and what a kelvin more indoors adds through the fresh air.

    `per_kw` is by side too: what each kW of load adds. `per_kw2`, by meter and side, goes by its square.
    """

    base_kw: Floats
    per_k: Floats
    per_kw: Floats
    per_kw2: Floats

    def kw(self, load_kw: Floats, at: Any = slice(None)) -> Floats:
        sides_kw = by_side(load_kw).sum(axis=2)
        added_kw = (self.per_kw[..., at] * sides_kw).sum(axis=1) + self.per_kw2 @ sides_kw**2
        kw: Floats = self.base_kw[:, at] + added_kw
        return kw


def given_response(history: History, model: ThermalModel) -> Response:
    linear, n, rated_kw = model.linear, model.zones, model.network.equipment.rated_w / 1000
    per_kw, gain_w = linear.from_drive / rated_kw, model.gain_w(history.times[:-1])
    stiffness = np.linalg.inv(per_kw[:n])
    state_c, needed_kw = model.network.settled_c(history.weather[0], history.temp_c[0]), []
    for added_k, end_c in zip(linear.disturbance(history.weather, gain_w), history.temp_c[1:], strict=True):
        idle_c = linear.from_temp @ state_c + added_k
        needed_kw.append(stiffness @ (end_c - idle_c[:n]))
        state_c = idle_c + per_kw @ needed_kw[-1]
    load_kw = _metered_load_kw(history)
    taken = per_kw @ stiffness
    return Response(
        stiffness=stiffness,
        pull=stiffness @ linear.from_temp[:n],
        kept=linear.from_temp - taken @ linear.from_temp[:n],
        taken=taken,
        load_kw=np.where(np.isnan(load_kw), _while_working(history, np.array(needed_kw)), load_kw),
        use_kw=_further_in_use(history, 0 * load_kw if gain_w is None else gain_w / 1000),
    )


def learnt_response(history: History) -> Response:
    """Where zones have no heat meters, the model's loads and the building's meter correct each other."""
    balance, metered_kw = _Balance(history), _metered_load_kw(history)
    slopes, load_kw, is_inferred = balance.mean, metered_kw, np.isnan(metered_kw)
    for _ in range(_ROUNDS if is_inferred.any() else 1):
        if is_inferred.any():
            load_kw = np.where(is_inferred, _while_working(history, balance.heat_kw(slopes)), metered_kw)
            meters = fit_meters(history, load_kw)
            expected_kw, read_kw = (
                (each - meters.base_kw).sum(axis=0) for each in (meters.kw(load_kw), history.meter_kw)
            )
            floor_kw = 0.05 * expected_kw.mean() + 1e-9
            ratio = np.nan_to_num((read_kw + floor_kw) / (expected_kw + floor_kw), nan=1.0).clip(0, 3)
            load_kw = np.where(is_inferred, load_kw * ratio[:, None], load_kw)
        slopes = balance.fitted(load_kw)
    return balance.response(slopes, load_kw)


def fit_meters(history: History, load_kw: Floats) -> Meters:
    """Each side's rate is more in harsh weather, and at high load, as where backup heat joins a heat pump.

    The rest goes by the clock, the use, and the fresh air that is heated or cooled whatever the zones ask.
    """
    now, kw = history.situation, by_side(load_kw).sum(axis=2)
    harsh, used = np.maximum(SIDES * (_MILD_C - now.outdoor_c) / _HARSH_K, 0), now.occupied.mean(axis=1)
    inputs = np.column_stack([*kw, *kw * harsh, *used * harsh, *kw**2, used, now.daily_terms])
    usual_kw = np.nanmean(np.abs(history.meter_kw), axis=1)[:, None]
    usual_kw += 0.01 * usual_kw.max() + 1e-6  # a fuel that is never used would seem to be known exactly
    mean = np.zeros((2, inputs.shape[1]))
    mean[0, :2] = 0.3
    # A meter that falls to nothing has little else on it, and its daily pattern is then that of the loads.
    least_kw = np.abs(np.nanpercentile(history.meter_kw, 2, axis=1, keepdims=True))
    other_kw = np.minimum(usual_kw, 0.05 * usual_kw + 2 * least_kw)
    spread = np.hstack(
        [
            np.tile([0.5, 0.5, 0.15, 0.15], (2, 1)),
            other_kw * [1, 1],
            np.tile(0.3 / (kw.max(axis=1) + 1e-3), (2, 1)),
            other_kw * [1, 10, 0.1, 0.1, *[0.2] * 24],
        ]
    )
    both, noise_kw = np.stack([inputs, inputs], axis=1), 0.1 * usual_kw[:, 0]
    read_kw = np.where(history.is_read.any(axis=1), history.meter_kw, np.nan)  # or the loads are not known
    slopes = _regressed(both, read_kw.T, mean, spread, noise_kw, 8, history)
    rate, when_harsh, fresh_air, per_kw2, base = np.split(slopes, [2, 4, 6, 8], axis=1)
    return Meters(
        base_kw=fresh_air @ (used * harsh) + base @ inputs[:, 8:].T,
        per_k=fresh_air @ (SIDES * used * (harsh > 0)) / _HARSH_K,
        per_kw=rate[..., None] + when_harsh[..., None] * harsh,
        per_kw2=per_kw2,
    )


class _Balance:
    """Each zone's heat, as conductances times how much warmer it is than what they lead to, less its gains.

    They lead to its own past, lagged as a mass would be, to the weather, and to its neighbours.
    """

    def __init__(self, history: History) -> None:
        self._history, sizes, now = history, Sizes(history.site), history.situation
        size, step_h, end_c = sizes.of, history.step_h, history.temp_c[1:]
        self._places, shared_m2 = _neighbours(sizes)
        self._floor_m2, outdoor_c = size["floor_m2"], history.weather[:, [OUTDOOR]]
        masses_c = [_lagged(history.temp_c, step_h / lag_h)[:-1] for lag_h in _MASS_LAGS_H]
        conductances = [  # what each leads to, and the W/K that it is expected to have
            (history.temp_c[:-1], size["volume_m3"] / step_h),
            *((each, w * size["inner_m2"]) for each, w in zip(masses_c, _MASS_W_M2_K, strict=True)),
            (outdoor_c, 2.3 * size["window_m2"] + 0.15 * size["volume_m3"]),
            (_lagged(outdoor_c, step_h / _WALL_LAG_H), 0.45 * size["wall_m2"] + 0.25 * size["roof_m2"]),
            (history.weather[:, [GROUND]], 0.2 * size["ground_m2"]),
            *((end_c[:, at], 2.5 * each) for at, each in zip(self._places.T, shared_m2.T, strict=True)),
        ]
        sun, daily, sunny_w = now.sun[:, None], now.daily_terms.T[..., None], 50 * size["window_m2"]
        age_h = step_h * np.arange(len(end_c))[:, None]
        self._first_gain = len(conductances) + 2
        gains: list[tuple[Any, Any, Any]] = [  # what each goes by, and the mean and spread of its watts
            (sun, sunny_w, sunny_w + self._floor_m2),
            (_lagged(sun, step_h / _SUN_LAG_H), sunny_w, sunny_w + self._floor_m2),
            (now.occupied, 10 * self._floor_m2, 8 * self._floor_m2),
            (daily[0], 2 * self._floor_m2, 5 * self._floor_m2),
            *((each, 0, 2 * self._floor_m2) for each in daily[3:]),
            *((sun * each, 0, sunny_w / 2) for each in daily[1:3]),
            *((np.exp(-age_h / lag_h), 0, 3 * size["inner_m2"]) for lag_h in _MASS_LAGS_H[1:]),
        ]
        columns = [*(end_c - each for each, _ in conductances), *(-1.0 * each[0] for each in gains)]
        self._inputs = np.stack(np.broadcast_arrays(*columns), axis=2)
        priors = [*((w, 0.7 * w + 1e-3) for _, w in conductances), *(each[1:] for each in gains)]
        self.mean, self._spread = (
            np.array([np.broadcast_arrays(*each) for each in priors]).transpose(1, 2, 0) / 1000
        )

    def heat_kw(self, slopes: Floats) -> Floats:
        heat_kw: Floats = np.einsum("tzk,zk->tz", self._inputs, slopes)
        return heat_kw

    def fitted(self, load_kw: Floats) -> Floats:
        known_kw, noise_kw = (
            np.where(self._history.is_read, load_kw, np.nan),
            _NOISE_W_M2 * self._floor_m2 / 1000,
        )
        return _regressed(
            self._inputs, known_kw, self.mean, self._spread, noise_kw, self._first_gain, self._history
        )

    def response(self, slopes: Floats, load_kw: Floats) -> Response:
        (zones, most), stores, last = self._places.shape, 1 + len(_MASS_LAGS_H), self._first_gain - 2
        own = np.maximum(slopes[:, :last].sum(axis=1), 0.01 * self.mean[:, 0])
        at = np.repeat(np.arange(zones), most), self._places.ravel()
        between = sparse.csr_array((slopes[:, last - most : last].ravel(), at), (zones, zones))
        shares = np.r_[1, lag_share(self._history.step_h, _MASS_LAGS_H)]
        clocked = slice(self._first_gain, self._first_gain + 26)
        return Response(
            stiffness=np.diag(own) - between.toarray(),
            pull=sparse.hstack([sparse.diags_array(each) for each in slopes.T[:stores]], "csr"),
            kept=sparse.diags_array(np.repeat(1 - shares, zones)),
            taken=sparse.kron(shares[:, None], sparse.eye_array(zones), "csr"),
            load_kw=load_kw,
            use_kw=_further_in_use(
                self._history, -(self._inputs[..., clocked] * slopes[:, clocked]).sum(axis=2)
            ),
        )


def _regressed(
    inputs: Floats,
    outputs: Floats,
    mean: Floats,
    spread: Floats,
    noise: Floats,
    bounded: int,
    history: History,
) -> Floats:
    """By step, fit and term. A linear relation holds of a block's sum too, whichever rows are left out."""
    steps, is_known = max(round(_BLOCK_H / history.step_h), 1), ~np.isnan(outputs)
    blocks = np.arange(0, len(outputs), steps)
    counts = np.add.reduceat(is_known, blocks)
    sums = (np.add.reduceat(each, blocks) for each in (inputs * is_known[..., None], np.nan_to_num(outputs)))
    fit = BoundedRegression(mean, bounded, steps * history.step_h)
    for block_inputs, block_outputs, count in zip(*sums, counts, strict=True):
        fit.add(block_inputs / steps, np.where(count, block_outputs / steps, np.nan))
    for _ in range(3):  # each finds the noise that the last one left
        fit.fit(mean, spread, noise)
    return fit.slopes


def _metered_load_kw(history: History) -> Floats:
    """Less what an air system moves unasked. NaN where equipment may have run and its heat is not known."""
    is_idle, occupied, idle_kw = ~history.is_working.any(axis=0), history.situation.occupied, np.zeros(1)
    if history.site.actuation != "valve":
        is_seen = is_idle & history.is_read & ~np.isnan(history.heat_kw)
        idle_kw = np.where(
            occupied, *(_mean(history.heat_kw, is_seen & each) for each in (occupied, ~occupied))
        )
    load_kw = history.heat_kw - idle_kw
    return np.where(is_idle, 0.0, np.where(np.isnan(load_kw), np.nan, _while_working(history, load_kw)))


def _while_working(history: History, heat_kw: Floats) -> Floats:
    return np.where((history.is_working & (SIGNS * heat_kw > 0)).any(axis=0), heat_kw, 0.0)


def _further_in_use(history: History, gain_kw: Floats) -> Floats:
    occupied = history.situation.occupied
    further_kw = _mean(gain_kw, occupied) - _mean(gain_kw, ~occupied)
    return np.where(occupied.all(axis=0), 0.0, np.maximum(further_kw, 0))


def _mean(values: Floats, where: Any) -> Floats:
    mean: Floats = values.sum(axis=0, where=where) / np.maximum(where.sum(axis=0), 1)
    return mean


def _lagged(values: Floats, steps_per_lag: float) -> Floats:
    """A first-order lag. Every run imports this file, and `scipy.signal` would add a second to its start."""
    kept = np.exp(-steps_per_lag)
    change = (1 - kept) * (values - values[0])
    for before, row in pairwise(change):
        row += kept * before
    lagged: Floats = values[0] + change
    return lagged


def _neighbours(sizes: Sizes) -> tuple[Any, Floats]:
    """By zone: the places of those that it touches most, and the areas, which are 0 where it has fewer."""
    shared_m2, (a, b) = np.zeros((sizes.zones, sizes.zones)), sizes.pairs.T
    shared_m2[a, b] = shared_m2[b, a] = sizes.of["shared_m2"]
    places = np.argsort(-shared_m2, axis=1, kind="stable")[
        :, : min(np.count_nonzero(shared_m2, axis=1).max(), 24)
    ]
    return places, np.take_along_axis(shared_m2, places, axis=1)
