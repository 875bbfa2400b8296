"""Each zone's response and drift, learnt by least squares from the steps that the controller has seen."""

from dataclasses import dataclass

import numpy as np

from zonepilot.core.arrays import Floats, Ints
from zonepilot.core.comfort import TARGET_C

_WEATHER_CENTRE = np.array([TARGET_C, 0.0, TARGET_C])
_WEATHER_SCALE = np.array([10.0, 500.0, 10.0])
_RIDGE = 1e-9
_SURE = 5.0  # standard errors between an estimated response and none
_MOST = 2 / 3  # of the valves, for their joint response to stand for that of all
_DRIFT_ERROR_K = 0.5  # the largest standard error of a drift that is shown


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimate:
    """One step ahead. Responses are to a valve of 1, in that zone alone or in all zones together.

    NaN marks what the steps seen do not show, as for a zone whose valve never moved. Such a valve is
    no part of "together".
    """

    drift_c: Floats
    alone_k: Floats | None
    together_k: Floats


class Dynamics:
    """Keeps sums of products only, so its size does not grow with a run."""

    def __init__(self, zones: int) -> None:
        self._zones = zones
        width = 3 * zones + 4  # temperatures, valves, weather, a constant, next temperatures
        self._products = np.zeros((width, width))
        self._rows = 0

    def add(self, temp_c: Floats, valve: Floats, weather: Floats, next_temp_c: Floats) -> None:
        """Steps, a row each. Those with an unusable reading are left out."""
        rows = np.hstack([self._inputs(temp_c, valve, weather), next_temp_c - TARGET_C])
        rows = rows[np.isfinite(rows).all(axis=1)]
        self._products += rows.T @ rows
        self._rows += len(rows)

    def estimate(self, temp_c: Floats, weather: Floats) -> Estimate | None:
        """None until the steps seen show some zone's response, and where the zones would drift from here."""
        if not np.isfinite(temp_c).all():
            return None
        idle = self._inputs(temp_c[None], np.zeros((1, self._zones)), weather[None])[0]
        return self._coupled(idle) or self._separate(idle)

    def _coupled(self, idle: Floats) -> Estimate | None:
        """Every zone's temperature and valve may affect every other."""
        n = self._zones
        fit = self._fit(np.arange(2 * n + 4), 2 * n + 4 + np.arange(n), idle)
        if fit is None:
            return None
        drift_c, slopes, errors = fit
        responses = slopes[n : 2 * n]
        known = np.diag(responses) > _SURE * np.diag(errors[n : 2 * n])
        if not known.any():
            return None
        return Estimate(
            drift_c=drift_c,
            alone_k=np.where(known, np.diag(responses), np.nan),
            together_k=np.where(known & (known.mean() >= _MOST), responses[known].sum(axis=0), np.nan),
        )

    def _separate(self, idle: Floats) -> Estimate | None:
        """With too few steps for that, each zone by itself, its valve standing for all of them."""
        n = self._zones
        drift_c, together_k = np.full((2, n), np.nan)
        for zone in range(n):
            fit = self._fit(np.array([n + zone, zone, 2 * n, 2 * n + 1]), np.array([2 * n + 4 + zone]), idle)
            if fit is not None and fit[1][0, 0] > _SURE * fit[2][0, 0]:
                drift_c[zone], together_k[zone] = fit[0][0], fit[1][0, 0]
        return (
            None
            if np.isnan(together_k).all()
            else Estimate(drift_c=drift_c, alone_k=None, together_k=together_k)
        )

    def _fit(self, inputs: Ints, outputs: Ints, idle: Floats) -> tuple[Floats, Floats, Floats] | None:
        """The drift, then slopes and their standard errors (inputs by outputs), if the drift is sure."""
        spare = self._rows - len(inputs)
        if spare < 3:
            return None
        inverse = np.linalg.inv(self._products[np.ix_(inputs, inputs)] + _RIDGE * np.eye(len(inputs)))
        cross = self._products[np.ix_(inputs, outputs)]
        slopes = inverse @ cross
        residual = self._products[outputs, outputs] - (slopes * cross).sum(axis=0)
        # No reading is taken to be better than 1 mK, or a perfect fit of too little would look sure.
        variance = np.maximum(residual / spare, 1e-6)
        if idle[inputs] @ inverse @ idle[inputs] * variance.max() > _DRIFT_ERROR_K**2:
            return None
        return TARGET_C + idle[inputs] @ slopes, slopes, np.sqrt(np.outer(np.abs(np.diag(inverse)), variance))

    def _inputs(self, temp_c: Floats, valve: Floats, weather: Floats) -> Floats:
        scaled = np.nan_to_num((weather - _WEATHER_CENTRE) / _WEATHER_SCALE)
        return np.hstack([temp_c - TARGET_C, valve, scaled, np.ones((len(temp_c), 1))])
