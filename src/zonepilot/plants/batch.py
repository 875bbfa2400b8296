"""Many copies of one building, each on its own clock: what experts are trained and recorded on."""

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.reward import reward
from zonepilot.physics.calendar import Times, step_offsets
from zonepilot.physics.weather import WeatherYear
from zonepilot.plants.scenario import Scenario

_UPSET_K = 3.0


class Batch:
    """A building for each of `starts`, in a disturbed state, with weather for `steps` steps."""

    def __init__(
        self, scenario: Scenario, year: WeatherYear, starts: Times, steps: int, random: np.random.Generator
    ) -> None:
        self._model, self._alpha = scenario.model, scenario.alpha
        self._times = starts[:, None] + step_offsets(steps, scenario.site.step_s)
        self._weather = year.at(self._times.ravel()).reshape(*self._times.shape, 3)
        self._step = 0
        # Mostly small upsets, of the whole building and of single zones.
        size_k = _UPSET_K * random.random((len(starts), 1)) ** 2
        upset = random.normal(size=size_k.shape) + 0.5 * random.normal(size=(len(starts), self._model.nodes))
        self.temp_c = TARGET_C + size_k * upset

    @property
    def time(self) -> Times:
        return self._times[:, self._step]

    @property
    def zone_temp_c(self) -> Floats:
        return self.temp_c[:, : self._model.zones]

    @property
    def weather(self) -> Floats:
        return self._weather[:, self._step]

    @property
    def occupant_power_w(self) -> Floats:
        return np.zeros(len(self.temp_c)) + self._model.occupant_power_w(self.temp_c)

    def weather_ahead(self, steps: int) -> Floats:
        return self._weather[:, self._step : self._step + steps]

    def step(self, valve: Floats) -> Floats:
        """Each building's reward."""
        self.temp_c = self._model.step(self.temp_c, valve, self.weather)
        self._step += 1
        return reward(np.abs(valve).mean(axis=1), self.zone_temp_c - TARGET_C, self._alpha)
