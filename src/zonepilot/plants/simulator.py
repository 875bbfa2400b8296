import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import target_comfort
from zonepilot.core.decision import Action, Outcome
from zonepilot.core.observation import Observation, Outlook
from zonepilot.physics.weather import from_row
from zonepilot.plants.scenario import Scenario


class Simulator:
    """BEAR's physics as a plant. Its outlook is the true weather of the next `outlook_steps` steps."""

    def __init__(self, scenario: Scenario, start_temp_c: Floats, outlook_steps: int) -> None:
        self.site = scenario.site
        self._model = scenario.model
        times = scenario.times(beyond=outlook_steps + 1)
        self._times = times.tolist()
        self._rows = scenario.weather.at(times)
        self._weather = tuple(from_row(row) for row in self._rows)
        self._comfort = target_comfort(self._model.zones)
        self._outlook_steps = outlook_steps
        self._temp_c = start_temp_c
        self._step = 0

    def observe(self) -> Observation:
        step, ahead = self._step, self._outlook_steps
        return Observation(
            step=step,
            time=self._times[step],
            zone_temp_c=self._temp_c[: self._model.zones],
            comfort=self._comfort,
            weather=self._weather[step],
            occupant_power_w=float(self._model.occupant_power_w(self._temp_c)),
            outlook=Outlook(
                weather=self._weather[step + 1 : step + 1 + ahead], comfort=(self._comfort,) * ahead
            ),
        )

    def apply(self, action: Action) -> Outcome:
        """A released zone gets no HVAC: this building has no control of its own."""
        assert action.valve is not None
        valve = np.clip(action.valve, -1.0, 1.0)
        if action.released is not None:
            valve[action.released] = 0.0
        self._temp_c = self._model.step(self._temp_c, valve, self._rows[self._step])
        self._step += 1
        return Outcome(
            applied=Action(valve=valve, released=action.released),
            observation=self.observe(),
            energy_kwh=float(np.abs(valve) @ self._model.network.hvac_w) * self.site.step_s / 3.6e6,
        )

    def close(self) -> None:
        pass
