"""The guard's own model of the plant: a Bayesian regression for each zone, in constant memory."""

import numpy as np

from zonepilot.core.arrays import Bools, Floats
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.observation import Observation
from zonepilot.physics.weather import as_row

_MEMORY_STEPS = 500
_COUPLED_ZONES = 30  # beyond this, a zone feels only the mean of the others
_NOISE_K = 0.1
# Priors, as means and standard deviations.
_VALVES = ((8.0, 15.0), (15.0, 15.0))  # its own, and their mean
_TEMPERATURES = ((0.4, 0.4), (0.3, 0.4))
_OUTSIDE = ((0.2, 0.3), (0.0, 2.0), (0.0, 0.1), (0.0, 2.0), (0.0, 2.0))  # air, sun, ground, occupied, 1
_EACH_VALVE, _EACH_TEMPERATURE = (0.0, 1.5), (0.0, 0.03)


class Learner:
    """Next temperatures from present ones, the weather and, if it has `valves`, those."""

    def __init__(self, zones: int, valves: bool) -> None:
        self._valves, self._others = valves, zones if zones <= _COUPLED_ZONES else 0
        priors = [*_TEMPERATURES, *_OUTSIDE, *[_EACH_TEMPERATURE] * self._others]
        self._first_valve = len(priors)
        priors += [*_VALVES, *[_EACH_VALVE] * self._others] if valves else []
        self._prior, self._spread = np.array(priors).T
        self._products = np.zeros((zones, len(priors) + 1, len(priors) + 1))
        self._steps = np.zeros(zones)
        self._solve()

    def add(self, observation: Observation, valve: Floats, next_temp_c: Floats, telling: Bools) -> None:
        """Only the `telling` zones learn from this step."""
        rows = np.column_stack([self._inputs(observation, valve), next_temp_c - TARGET_C])[telling]
        kept = 1 - 1 / _MEMORY_STEPS
        self._products[telling] = kept * self._products[telling] + rows[:, :, None] * rows[:, None, :]
        self._steps[telling] = kept * self._steps[telling] + 1
        self._solve()

    def predict(self, observation: Observation, valve: Floats) -> tuple[Floats, Floats]:
        """The means, and their standard errors."""
        inputs = self._inputs(observation, valve)
        variance = np.einsum("zi,zij,zj->z", inputs, self._covariance, inputs)
        return TARGET_C + (inputs * self._mean).sum(axis=1), np.sqrt(np.abs(variance))

    @property
    def persistence(self) -> Floats:
        """The share of an upset in every zone that is left a step later."""
        each = self._mean[:, self._first_valve - self._others : self._first_valve]
        share: Floats = np.clip(self._mean[:, :2].sum(axis=1) + each.sum(axis=1), 0, 0.95)
        return share

    @property
    def response_k(self) -> Floats:
        """To a valve of 1 in every zone, erring high."""
        valves = slice(self._first_valve, None)
        error = np.sqrt(np.abs(self._covariance[:, valves, valves].sum(axis=(1, 2))))
        response_k: Floats = np.maximum(self._mean[:, valves].sum(axis=1), 0.1) + error
        return response_k

    def _inputs(self, observation: Observation, valve: Floats) -> Floats:
        usable, occupied = observation.usable, observation.comfort.occupied
        temp_k = observation.zone_temp_c - TARGET_C
        temp_k = np.where(usable, temp_k, temp_k[usable].mean() if usable.any() else 0.0)
        weather = np.nan_to_num((as_row(observation.weather) - (TARGET_C, 0, TARGET_C)) / (1, 500, 1))
        columns = [
            temp_k,
            temp_k.mean(),
            *weather,
            0.0 if occupied is None else occupied,
            1.0,
            *temp_k[: self._others],
        ]
        columns += [valve, valve.mean(), *valve[: self._others]] if self._valves else []
        return np.column_stack(np.broadcast_arrays(*columns))

    def _solve(self) -> None:
        inputs, cross = self._products[:, :-1, :-1], self._products[:, :-1, -1]
        variance = np.full(len(inputs), _NOISE_K**2)
        for _ in range(3):  # each pass has the noise that the one before it left
            self._covariance = np.linalg.inv(inputs / variance[:, None, None] + np.diag(self._spread**-2.0))
            pulled = cross / variance[:, None] + self._prior / self._spread**2
            self._mean: Floats = np.einsum("zij,zj->zi", self._covariance, pulled)
            fit = np.column_stack([self._mean, -np.ones(len(inputs))])
            residual = np.maximum(np.einsum("zi,zij,zj->z", fit, self._products, fit), 0)
            used = np.einsum("zij,zji->z", self._covariance, inputs) / variance
            variance = (residual + 2 * _NOISE_K**2) / (np.maximum(self._steps - used, 0) + 2)
        self.noise_k = np.sqrt(variance)
