"""What the guard expects of an action, for valves and for setpoints."""

from typing import NamedTuple

import numpy as np

from zonepilot.control.guard.learning import Learner
from zonepilot.core.arrays import Bools, Floats
from zonepilot.core.comfort import band_error_k
from zonepilot.core.decision import Transition
from zonepilot.core.observation import Observation, Outlook
from zonepilot.core.reward import ERROR_DIVISOR

_PREPARING_STEPS = 8
_LEEWAY_K = 0.5  # how far an unproven proposal may move a zone from where the fallback would have it


class Forecast(NamedTuple):
    """By zone: the range in which it will probably end, and the step's cost in units of reward."""

    lowest_c: Floats
    highest_c: Floats
    cost: Floats
    sure: Bools


class ValveJudge:
    margin = 0.003  # of cost, by which a proposal may look worse
    discomfort_margin_k = 1.0
    _SURE_K = 0.3

    def __init__(self, zones: int, alpha: float) -> None:
        self._learner, self._alpha = Learner(zones, valves=True), alpha

    @property
    def leeway(self) -> Floats:
        return _LEEWAY_K / self._learner.response_k

    def forecast(self, observation: Observation, rows: Floats, fallback: Floats) -> Forecast:
        valve, band, weight = rows[0], observation.comfort, observation.effort_weight
        mean_c, error_k = self._learner.predict(observation, valve)
        extra = np.abs(valve) - np.abs(fallback[0])
        extra[(extra > 0) & _prepares(observation, valve, mean_c)] = 0
        # An error that lingers costs in the steps to come too.
        discomfort = np.square(band_error_k(mean_c, band.low_c, band.high_c)) / (
            1 - self._learner.persistence
        )
        cost = (1.0 if weight is None else weight) * extra + self._alpha * discomfort / ERROR_DIVISOR
        return Forecast(mean_c - error_k, mean_c + error_k, cost, error_k < self._SURE_K)

    def add(self, transition: Transition) -> None:
        before, after = transition.observation, transition.next_observation
        self._learner.add(
            before, transition.applied.rows("valve")[0], after.zone_temp_c, before.usable & after.usable
        )


class SetpointJudge:
    """A thermostat holds a zone within its setpoints, so only the zone's drift between them is learnt.

    Cost is the kelvins by which HVAC must move a zone, plus those by which it misses its band.
    """

    margin = 0.5
    discomfort_margin_k = 0.25
    leeway = _LEEWAY_K
    _SURE_K = 1.0
    _LEAST_DOUBT_K = 1.0  # people and equipment come and go unannounced
    _CLEAR_K = 0.15  # of a setpoint, for a zone to have been drifting

    def __init__(self, zones: int) -> None:
        self._learner, self._shut = Learner(zones, valves=False), np.zeros(zones)

    def forecast(self, observation: Observation, rows: Floats, fallback: Floats) -> Forecast:
        (heating_c, cooling_c), band = rows, observation.comfort
        drift_c, error_k = self._learner.predict(observation, self._shut)
        doubt_k = 2 * np.hypot(error_k, self._learner.noise_k) + self._LEAST_DOUBT_K
        lowest_c, mean_c, highest_c = np.clip(drift_c + doubt_k * [[-1], [0], [1]], heating_c, cooling_c)
        extra_k = np.abs(mean_c - drift_c) - np.abs(np.clip(drift_c, fallback[0], fallback[1]) - drift_c)
        extra_k[(extra_k > 0) & _prepares(observation, mean_c - drift_c, mean_c)] = 0
        cost = extra_k + 2 * np.abs(band_error_k(mean_c, band.low_c, band.high_c))
        return Forecast(lowest_c, highest_c, cost, error_k < self._SURE_K)

    def add(self, transition: Transition) -> None:
        before, after, applied = transition.observation, transition.next_observation, transition.applied
        if applied.heating_setpoint_c is None or applied.cooling_setpoint_c is None:
            return
        low_c, high_c = applied.heating_setpoint_c + self._CLEAR_K, applied.cooling_setpoint_c - self._CLEAR_K
        drifted = ~((after.zone_temp_c <= low_c) | (after.zone_temp_c >= high_c))  # a side may be missing
        self._learner.add(before, self._shut, after.zone_temp_c, drifted & before.usable & after.usable)


def _prepares(observation: Observation, heat: Floats, temp_c: Floats) -> Bools:
    """Effort towards a band to come, or ahead of dearer energy, pays back later than one step can show."""
    outlook, band, weight = observation.outlook or Outlook(), observation.comfort, observation.effort_weight
    ahead = [band, *outlook.comfort[:_PREPARING_STEPS]]
    warm_c, cool_c = (
        np.max([each.low_c for each in ahead], axis=0),
        np.min([each.high_c for each in ahead], axis=0),
    )
    if weight is not None and max(outlook.effort_weight[:_PREPARING_STEPS], default=0) > weight:
        warm_c, cool_c = band.high_c, band.low_c
    warms = (heat > 0) & (warm_c > band.low_c) & (temp_c <= warm_c + _LEEWAY_K)
    prepares: Bools = warms | ((heat < 0) & (cool_c < band.high_c) & (temp_c >= cool_c - _LEEWAY_K))
    return prepares
