"""How far a valve moves its zone in one step, learnt from the first few steps of a run."""

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import TARGET_C

# Each zone's next temperature is regressed on its own valve, the mean valve, its own temperature, the
# mean temperature, the outdoor temperature, the sun and a constant. These are the priors.
_MEAN = np.array([20.0, 20.0, 0.3, 0.2, 0.4, 0.0, 0.0])
_SPREAD = np.array([15.0, 15.0, 0.3, 0.3, 0.3, 2.0, 2.0])
_NOISE_K = 0.2
_ALL_VALVES = np.array([1.0, 1.0, 0, 0, 0, 0, 0])
_CAUTION = 2.0  # standard deviations
_LEAST_K = 0.05


class Response:
    """A Bayesian regression for each zone, in constant memory."""

    def __init__(self, zones: int) -> None:
        size = len(_MEAN)
        self._products = np.zeros((zones, size + 1, size + 1))
        self._steps = np.zeros(zones)

    def add(self, temp_c: Floats, valve: Floats, weather: Floats, next_temp_c: Floats) -> None:
        """One step. A zone with an unusable reading learns nothing from it."""
        known = np.isfinite(temp_c + next_temp_c)
        if not known.any():
            return
        outdoor_k, sun, _ = np.nan_to_num((weather - (TARGET_C, 0, 0)) / (1, 500, 1))
        temp_k = temp_c - TARGET_C
        inputs = (valve, valve.mean(), temp_k, temp_k[known].mean(), outdoor_k, sun, 1.0)
        rows = np.column_stack(np.broadcast_arrays(*inputs, next_temp_c - TARGET_C))[known]
        self._products[known] += rows[:, :, None] * rows[:, None, :]
        self._steps += known

    def cautious_k(self) -> Floats:
        """Kelvins from a valve of 1 in every zone, erring high so that a correction errs small."""
        inputs, cross = self._products[:, :-1, :-1], self._products[:, :-1, -1]
        variance = np.full(len(inputs), _NOISE_K**2)
        for _ in range(2):  # the second pass has the noise that the first one left
            covariance = np.linalg.inv(inputs / variance[:, None, None] + np.diag(_SPREAD**-2))
            mean = np.einsum("zij,zj->zi", covariance, cross / variance[:, None] + _MEAN / _SPREAD**2)
            fit = np.column_stack([mean, -np.ones(len(mean))])
            residual = np.einsum("zi,zij,zj->z", fit, self._products, fit)
            variance = (np.maximum(residual, 0) + 3 * _NOISE_K**2) / (self._steps + 3)
        spread = np.sqrt(np.abs(covariance @ _ALL_VALVES @ _ALL_VALVES))
        response_k: Floats = np.maximum(mean @ _ALL_VALVES, _LEAST_K) + _CAUTION * spread
        return response_k
