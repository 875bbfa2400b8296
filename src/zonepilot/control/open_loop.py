"""Controllers that pay no heed to temperatures."""

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.decision import Action, Decision, Transition
from zonepilot.core.observation import Observation


class _Memoryless:
    def observe(self, transition: Transition) -> None:
        pass


class Off(_Memoryless):
    def decide(self, observation: Observation) -> Decision:
        return Decision(action=Action(valve=np.zeros(len(observation.zone_temp_c))))


class Random(_Memoryless):
    def __init__(self, seed: int) -> None:
        self._seed = seed

    def decide(self, observation: Observation) -> Decision:
        random = np.random.default_rng([self._seed, observation.step, 1])
        return Decision(action=Action(valve=random.uniform(-1, 1, len(observation.zone_temp_c))))


class Schedule(_Memoryless):
    """Sets the setpoints to the comfort band."""

    def decide(self, observation: Observation) -> Decision:
        comfort = observation.comfort
        return Decision(action=Action(heating_setpoint_c=comfort.low_c, cooling_setpoint_c=comfort.high_c))


class Playback(_Memoryless):
    """Plays valves that were worked out beforehand, a row a step."""

    def __init__(self, valve: Floats) -> None:
        self._valve = valve

    def decide(self, observation: Observation) -> Decision:
        return Decision(action=Action(valve=self._valve[observation.step]))
