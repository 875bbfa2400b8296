"""The built-in plant: a thermal network with ideal equipment."""

from dataclasses import replace
from typing import cast

import numpy as np

from zonepilot.core.action import Action, Actuation
from zonepilot.core.actions.registry import action_space
from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import target_comfort
from zonepilot.core.decision import Outcome
from zonepilot.core.errors import InputError
from zonepilot.core.notices import Notices
from zonepilot.core.observation import Observation, Outlook
from zonepilot.plants.faults import Faults
from zonepilot.plants.forecast import Forecast
from zonepilot.plants.kind import PlantKind
from zonepilot.plants.scenario import Scenario, build_scenario, require_weather
from zonepilot.plants.settings import NoiseSettings, PlantSettings
from zonepilot.plants.thermostat import thermostat_valve
from zonepilot.plants.traits import PlantTraits
from zonepilot.thermal.weather import OUTDOOR, from_row, spells

_MAX_ITERATIONS, _TOLERANCE_K = 30, 1e-4


class Simulator:
    """A thermal network as a plant. Its noise, faults and forecast errors are no part of the scenario."""

    def __init__(self, scenario: Scenario, settings: PlantSettings) -> None:
        actuation = cast(Actuation, settings.actuation or scenario.site.actuation)  # it refuses `system`
        self.site = replace(scenario.site, actuation=actuation)
        self.traits = PlantTraits(
            copy=lambda: Simulator(scenario, settings),
            thermal_model=scenario,
            inputs={"building": scenario.model.network, "weather": scenario.weather},
        )
        self._actions = action_space(self.site)
        self._outlook_steps = settings.outlook_steps
        seed = settings.seed
        self._model = scenario.model
        times = scenario.times(beyond=self._outlook_steps + 1)
        self._times = times.tolist()
        self.true_weather = scenario.weather.at(times)
        self._gain_w, self._people_w = self._model.gain_w(times), self._model.network.people_w(times)
        self._objective = scenario.objective
        error_k, peak_w_m2 = settings.forecast_error_k, scenario.weather.ghi_w_m2.max()
        self._forecast = Forecast(self.true_weather, self.site.step_s, error_k, seed, peak_w_m2)
        self.faults = Faults(
            settings.faults, self._model, times[: scenario.steps + 1], scenario.comfort_and_tariff.true_facts
        )
        if settings.weather_noise_k:
            disturbance = spells(np.random.default_rng([seed, 4]), len(times), self.site.step_s)
            self.true_weather[:, OUTDOOR] += settings.weather_noise_k * disturbance
        self._sensor_noise_k, self._seed = settings.sensor_noise_k, seed
        self._comfort = target_comfort(self._model.zones)
        self._temp_c = self.start_temp_c = scenario.start_temp_c(np.random.default_rng(seed))
        self._step = 0

    @property
    def nodes_c(self) -> Floats:
        """The temperatures of the zones and their mass, from which another simulator can go on."""
        return self._temp_c

    def go_to(self, step: int, nodes_c: Floats) -> None:
        """The temperatures are passed over if they are of another network."""
        self._step, self._temp_c = step, nodes_c if len(nodes_c) == len(self._temp_c) else self._temp_c

    def observe(self) -> Observation:
        step, ahead = self._step, self._outlook_steps
        return Observation(
            step=step,
            time=self._times[step],
            zone_temp_c=self._readings_c(),
            comfort=self._comfort,
            weather=from_row(self.true_weather[step]),
            occupant_power_w=float(self._model.occupant_power_w(self._temp_c) + self._people_w[step]),
            outlook=Outlook(weather=self._forecast.made_at(step, ahead), comfort=(self._comfort,) * ahead),
        )

    def apply(self, action: Action) -> Outcome:
        """A released zone gets no HVAC: this building has no control of its own.

        No zone has a heat meter, so `applied` and `hvac_power_w` go by the command, whatever the equipment
        made of it. Effort and energy are what was really used.
        """
        equipment, stretch = self._model.network.equipment, self.faults.at(self._step)
        command, applied = self._actions.carry_out(action, equipment.valve_range, self._thermostat_command)
        valve = stretch.free(command) if stretch else command
        self._temp_c = self._next_c(valve)
        self._step += 1
        paid = (valve, *stretch.forced) if stretch else (valve,)
        bought_w = sum(float(np.abs(each) @ np.where(each > 0, *equipment.bought_w)) for each in paid)
        has_sensor_error = self._sensor_noise_k or self.faults.has_sensor_error
        return Outcome(
            applied=applied,
            observation=self.observe(),
            effort=sum(float(self._objective.effort(each)) for each in paid),
            hvac_power_w=equipment.drive(command) * equipment.rated_w,
            energy_kwh=bought_w * self.site.step_s / 3.6e6,
            true_zone_temp_c=self._temp_c[: self._model.zones] if has_sensor_error else None,
        )

    def close(self) -> None:
        pass

    def _next_c(self, valve: Floats) -> Floats:
        """Under faults, `valve` is the free one."""
        model, gain_w = self._model, None if self._gain_w is None else self._gain_w[self._step]
        if stretch := self.faults.at(self._step):
            model, gain_w = stretch.model, stretch.gain_w + (0.0 if gain_w is None else gain_w)
        return model.step(self._temp_c, valve, self.true_weather[self._step], gain_w)

    def _thermostat_command(self, heating_c: Floats, cooling_c: Floats) -> Floats:
        """People's heat may change with the valve, so the ideal thermostat's command is found by iteration.

        It acts on a faulty sensor's reading, and fully opens a valve that does not respond.
        """
        stretch = self.faults.at(self._step)
        n = self._model.zones
        linear, most_drive = (
            (stretch.model.linear, stretch.most_drive) if stretch else (self._model.linear, None)
        )
        heating_c, cooling_c = self.faults.setpoints_c(self._step, np.array([heating_c, cooling_c]))
        idle_c = self._next_c(np.zeros(n))[:n]
        for _ in range(_MAX_ITERATIONS):
            valve = thermostat_valve(linear, idle_c, heating_c, cooling_c, most_drive)
            expected_c = idle_c + linear.from_drive[:n] @ linear.equipment.drive(valve)
            error_k = self._next_c(valve)[:n] - expected_c
            if np.abs(error_k).max() < _TOLERANCE_K:
                break
            idle_c = idle_c + error_k
        if stretch is None:
            return valve
        is_unmet = np.array([expected_c < heating_c, expected_c > cooling_c]) & (stretch.room == 0)
        return np.select(list(is_unmet), linear.equipment.valve_range[::-1], stretch.command(valve))

    def _readings_c(self) -> Floats:
        temp_c = self._temp_c[: self._model.zones]
        if self._sensor_noise_k:
            temp_c = np.random.default_rng([self._seed, self._step, 5]).normal(temp_c, self._sensor_noise_k)
        return self.faults.readings_c(self._step, temp_c) if self.faults.has_sensor_error else temp_c


def _open(settings: PlantSettings, notices: Notices) -> Simulator:
    scenario = build_scenario(settings, notices)
    require_weather(scenario.weather, settings.weather, scenario.times())
    simulator = Simulator(scenario, settings)
    if simulator.site.actuation == "valve" and any(each.kind == "out_of_hours" for each in settings.faults):
        raise InputError("faults: out_of_hours is a thermostat's. Add --actuation setpoint.")
    notices.warnings.extend(simulator.faults.warnings())
    return simulator


SIMULATOR = PlantKind(
    open=_open,
    finest_step_s=300,
    actuations=("valve", "setpoint"),
    own_settings=(
        "capacity",
        "occupants",
        "start_spread_k",
        *NoiseSettings.model_fields,
        "true_facts",
        "u_values",
    ),
    has_physics=True,
    has_bands=True,
)
