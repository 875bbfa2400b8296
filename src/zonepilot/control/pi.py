"""PI control with outdoor feed-forward, tuned zone by zone on a thermal model."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import TARGET_C, band_error_k
from zonepilot.core.decision import Action, Decision, Transition
from zonepilot.core.observation import Observation
from zonepilot.core.reward import reward
from zonepilot.physics.model import ThermalModel
from zonepilot.physics.network import Network
from zonepilot.physics.weather import OUTDOOR, as_row

# Tried in every combination, as shares of the gain that would cancel a zone's error in one step.
_PROPORTIONAL = (0.0, 0.03, 0.06, 0.12, 0.2, 0.35, 0.5, 0.75)
_INTEGRAL = (0.005, 0.015, 0.04, 0.1, 0.2, 0.35, 0.6)
_FEED_FORWARD = (0.9, 1.0, 1.15)


@dataclass(frozen=True, kw_only=True, eq=False)
class Gains:
    """Valve for each kelvin: of error, of error summed over steps, and of outdoor cold."""

    proportional: Floats
    integral: Floats
    feed_forward: Floats


def cautious_gains(zones: int) -> Gains:
    """For a plant of which there is no thermal model."""
    return Gains(
        proportional=np.full(zones, 0.02), integral=np.full(zones, 0.005), feed_forward=np.zeros(zones)
    )


def tuned_gains(model: ThermalModel, weather: Floats, alpha: float) -> Gains:
    """The candidate that earns the most reward on these weather rows, which must not be the scored ones."""
    network, n = model.network, model.zones
    target_c = np.full(n, TARGET_C)
    shares = np.array(list(product(_PROPORTIONAL, _INTEGRAL, _FEED_FORWARD)))
    one_step = 1 / np.diag(model.linear.from_valve)
    colder = weather[0] - np.eye(3)[OUTDOOR]
    steady = _steady_valve(network, weather[0], target_c)
    per_outdoor_k = _steady_valve(network, colder, target_c) - steady
    gains = Gains(
        proportional=shares[:, :1] * one_step,
        integral=shares[:, 1:2] * one_step,
        feed_forward=shares[:, 2:] * per_outdoor_k,
    )

    temp_c = np.full((len(shares), model.nodes), TARGET_C)
    integral = np.clip(steady, -1, 1) - gains.feed_forward * (TARGET_C - weather[0, OUTDOOR])
    total = np.zeros(len(shares))
    for row in weather:
        valve, integral = _pi_step(gains, integral, temp_c[:, :n] - TARGET_C, TARGET_C - row[OUTDOOR])
        temp_c = model.step(temp_c, valve, np.broadcast_to(row, (len(shares), 3)))
        total += reward(np.abs(valve).mean(axis=1), temp_c[:, :n] - TARGET_C, alpha)
    best = total.argmax()
    return Gains(
        proportional=gains.proportional[best],
        integral=gains.integral[best],
        feed_forward=gains.feed_forward[best],
    )


class Pi:
    """Starts at the steady load, and starts there again in a zone that something else has just driven.

    So as a fallback it carries no integral of another controller's errors.
    """

    def __init__(self, gains: Gains, network: Network | None = None) -> None:
        self._gains = gains
        self._network = network
        self._integral = np.full(len(gains.integral), np.nan)

    def decide(self, observation: Observation) -> Decision:
        return Decision(action=Action(valve=self._step(observation)[0]))

    def observe(self, transition: Transition) -> None:
        valve, integral = self._step(transition.observation)
        self._integral = np.where(valve == transition.proposed.valve, integral, np.nan)

    def _step(self, observation: Observation) -> tuple[Floats, Floats]:
        comfort, outdoor_c = observation.comfort, observation.weather.outdoor_temp_c
        error_k = band_error_k(observation.zone_temp_c, comfort.low_c, comfort.high_c)
        # The edge of the band that the weather pushes a zone towards.
        held_c = np.clip(TARGET_C if outdoor_c is None else outdoor_c, comfort.low_c, comfort.high_c)
        cold_k = 0.0 if outdoor_c is None else held_c - outdoor_c
        integral = self._integral
        if np.isnan(integral).any():
            steady = (
                0.0
                if self._network is None
                else _steady_valve(self._network, as_row(observation.weather), held_c)
            )
            integral = np.where(
                np.isnan(integral), np.clip(steady, -1, 1) - self._gains.feed_forward * cold_k, integral
            )
        return _pi_step(self._gains, integral, np.where(observation.usable, error_k, 0.0), cold_k)


def _pi_step(
    gains: Gains, integral: Floats, error_k: Floats, cold_k: Floats | float
) -> tuple[Floats, Floats]:
    """The valve and the next integral. The integral stands still while it would push past a limit."""
    others = gains.feed_forward * cold_k - gains.proportional * error_k
    grown = integral - gains.integral * error_k
    wanted = others + grown
    winding = (np.abs(wanted) > 1) & (wanted * error_k < 0)
    return np.clip(wanted, -1, 1), np.where(winding, integral, grown)


def _steady_valve(network: Network, weather: Floats, zone_temp_c: Floats) -> Floats:
    return network.steady_load_w(weather, zone_temp_c) / network.hvac_w
