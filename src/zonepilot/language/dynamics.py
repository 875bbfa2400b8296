"""Each zone's response and drift, learnt by least squares from the steps that the controller has seen."""

from dataclasses import dataclass

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import TARGET_C

_WEATHER_CENTRE = np.array([TARGET_C, 0.0, TARGET_C])
_WEATHER_SCALE = np.array([10.0, 500.0, 10.0])
_RIDGE = 1e-9
_SURE = 5.0  # standard errors between an estimated response and none


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimate:
    """One step ahead. Responses are to a valve of 1, in that zone alone or in all zones together."""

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
        """None until the steps seen tell every zone's response from nothing."""
        if not np.isfinite(temp_c).all():
            return None
        idle = self._inputs(temp_c[None], np.zeros((1, self._zones)), weather[None])[0]
        return self._coupled(idle) or self._separate(idle)

    def _coupled(self, idle: Floats) -> Estimate | None:
        """Every zone's temperature and valve may affect every other."""
        n = self._zones
        fit = self._fit(np.arange(2 * n + 4), 2 * n + 4 + np.arange(n))
        if fit is None:
            return None
        slopes, errors = fit
        alone_k = np.diag(slopes[n : 2 * n])
        if (alone_k <= _SURE * np.diag(errors[n : 2 * n])).any():
            return None
        return Estimate(
            drift_c=TARGET_C + idle @ slopes, alone_k=alone_k, together_k=slopes[n : 2 * n].sum(axis=0)
        )

    def _separate(self, idle: Floats) -> Estimate | None:
        """With too few steps for that, each zone by itself, its valve standing for all of them."""
        n = self._zones
        drift_c, together_k = np.empty(n), np.empty(n)
        for zone in range(n):
            columns = np.array([n + zone, zone, 2 * n, 2 * n + 1])
            fit = self._fit(columns, np.array([2 * n + 4 + zone]))
            if fit is None or fit[0][0, 0] <= _SURE * fit[1][0, 0]:
                return None
            together_k[zone], drift_c[zone] = fit[0][0, 0], TARGET_C + idle[columns] @ fit[0][:, 0]
        return Estimate(drift_c=drift_c, alone_k=None, together_k=together_k)

    def _fit(self, inputs: np.ndarray, outputs: np.ndarray) -> tuple[Floats, Floats] | None:
        """Slopes and their standard errors, inputs by outputs."""
        spare = self._rows - len(inputs)
        if spare < 3:
            return None
        inverse = np.linalg.inv(self._products[np.ix_(inputs, inputs)] + _RIDGE * np.eye(len(inputs)))
        cross = self._products[np.ix_(inputs, outputs)]
        slopes = inverse @ cross
        residual = self._products[outputs, outputs] - (slopes * cross).sum(axis=0)
        # No reading is taken to be better than a millikelvin, or a perfect fit of too little would look sure.
        variance = np.maximum(residual / spare, 1e-6)
        return slopes, np.sqrt(np.outer(np.abs(np.diag(inverse)), variance))

    def _inputs(self, temp_c: Floats, valve: Floats, weather: Floats) -> Floats:
        scaled = np.nan_to_num((weather - _WEATHER_CENTRE) / _WEATHER_SCALE)
        return np.hstack([temp_c - TARGET_C, valve, scaled, np.ones((len(temp_c), 1))])
