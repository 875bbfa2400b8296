"""The engine's own process. It reads a line of JSON for each step, and answers with one.

A step's line has `actuators`, each as its type, control and name, and a value or null. Where air handlers
are driven, it has their channels as `air`. Each of its `gains` is a zone's place, the schedule of its added
heat, that heat in watts, and the share of the air system's heat that is lost on the way.
A fatal error in the engine cannot take the run with it, and the engine ends when its input does.
This file is run as a script, and imports nothing of zonepilot.
"""

import json
import os
import runpy
import sys
from pathlib import Path
from typing import Any

ZONE_VARIABLES = {
    "temp_c": "Zone Mean Air Temperature",
    "heating_c": "Zone Thermostat Heating Setpoint Temperature",
    "cooling_c": "Zone Thermostat Cooling Setpoint Temperature",
    "heat_w": "Zone Air System Sensible Heating Rate",
    "cool_w": "Zone Air System Sensible Cooling Rate",
}
_CONTROL_TYPE = "Zone Thermostat Control Type"
_OUTDOOR = ("Site Outdoor Air Drybulb Temperature", "Environment")
_END_USES = ("Heating", "Cooling", "Fans", "Pumps", "HeatRejection", "Humidifier", "HeatRecovery")
# By the engine's name: ours.
FUELS = {
    "Electricity": "electricity",
    "NaturalGas": "gas",
    "Propane": "propane",
    "FuelOilNo1": "fuel_oil_1",
    "FuelOilNo2": "fuel_oil_2",
    "Diesel": "diesel",
    "Gasoline": "gasoline",
    "Coal": "coal",
    "OtherFuel1": "other_fuel_1",
    "OtherFuel2": "other_fuel_2",
    "DistrictHeatingWater": "district_heating",
    "DistrictHeatingSteam": "district_steam",
    "DistrictCooling": "district_cooling",
}
_WEATHER_FILE_RUN = 3


class _Engine:
    def __init__(self, step_s: float, air: dict[str, Any] | None) -> None:
        from pyenergyplus.api import EnergyPlusAPI

        self.api = EnergyPlusAPI()
        self.state = self.api.state_manager.new_state()
        self._data, self._step_s = self.api.exchange, step_s
        self._replies = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # what the engine prints is no part of a reply
        self._zones: list[str] = []
        self._actuators: dict[tuple[str, ...], int] = {}
        self._is_between_steps = True
        self._gains: list[tuple[int, str, float, float]] = []
        for variable in ((_CONTROL_TYPE, "*"), _OUTDOOR):
            self._data.request_variable(self.state, *variable)
        self._air = air and runpy.run_path(str(Path(__file__).with_name("engine_air.py")))["Air"](
            self._data, self.state, **air
        )
        self._is_warming = False
        self._send({"version": str(self.api.functional.ep_version())})

    def begin_timestep(self, state: Any) -> None:
        if self._air and self._is_weather_run() and self._data.warmup_flag(state):
            self._air.warm_up(is_first=not self._is_warming)
            self._is_warming = True
        if not self._is_live() or not self._is_between_steps:
            return
        if not self._zones:
            self._describe_building()
            self._apply_commands()
            self._set_gains([0.0] * len(self._zones))
        self._is_between_steps, self._elapsed_s = False, 0.0
        self._day = [self._data.month(state), self._data.day_of_month(state), self._data.day_of_week(state)]
        self._counted_j = [0.0] * len(self._zones)
        self._timesteps: list[list[list[float]]] = []
        self._joules, self._heat_j = dict.fromkeys(FUELS, 0.0), [0.0] * len(self._zones)

    def after_managers(self, state: Any) -> None:
        if self._air and self._zones:
            self._air.after_managers()

    def end_system_timestep(self, state: Any) -> None:
        if self._is_live() and not self._is_between_steps:
            length_s = 3600 * self._data.system_time_step(state)
            flows = zip(self._heat_j, self._read("heat_w"), self._read("cool_w"), strict=True)
            self._heat_j = [total + (heat_w - cool_w) * length_s for total, heat_w, cool_w in flows]

    def end_timestep(self, state: Any) -> None:
        if not self._is_live() or self._is_between_steps:
            return
        for fuel, handle in self._meters:
            self._joules[fuel] += self._data.get_meter_value(state, handle)
        self._elapsed_s += 3600 * self._data.zone_time_step(state)
        self._timesteps.append(self._thermostats())
        if self._elapsed_s > self._step_s - 1:
            self._is_between_steps = True
            totals = {"joules": self._joules, "heat_j": self._heat_j}
            self._send(self._temperatures() | totals | {"day": self._day, "thermostats": self._timesteps})
            # Now, since a released schedule regains its own value only between timesteps.
            self._apply_commands()
        if self._gains:
            length_s, totals_j = (
                3600 * self._data.zone_time_step(state),
                zip(self._heat_j, self._counted_j, strict=True),
            )
            self._set_gains([(now - before) / length_s for now, before in totals_j])
            self._counted_j = self._heat_j

    def _set_gains(self, last_heat_w: list[float]) -> None:
        for zone, schedule, gain_w, lost in self._gains:
            actuator = self._actuator("Schedule:Constant", "Schedule Value", schedule)
            self._data.set_actuator_value(self.state, actuator, gain_w - lost * last_heat_w[zone])

    def _apply_commands(self) -> None:
        line = sys.stdin.readline()
        if not line:
            os._exit(0)
        commands = json.loads(line)
        self._gains = commands["gains"]
        if self._air:
            self._air.apply_commands(commands["air"])
        for *actuator, value in commands["actuators"]:
            if value is None:
                self._data.reset_actuator(self.state, self._actuator(*actuator))
            else:
                self._data.set_actuator_value(self.state, self._actuator(*actuator), value)

    def _is_live(self) -> bool:
        return self._is_weather_run() and not self._data.warmup_flag(self.state)

    def _is_weather_run(self) -> bool:
        data, state = self._data, self.state
        return bool(data.api_data_fully_ready(state) and data.kind_of_sim(state) == _WEATHER_FILE_RUN)

    def _describe_building(self) -> None:
        data, state = self._data, self.state

        def figure(name: str, zone: str) -> float:
            return float(
                data.get_internal_variable_value(state, data.get_internal_variable_handle(state, name, zone))
            )

        zones = self._zones = [
            zone
            for zone in data.get_object_names(state, "Zone")
            if data.get_actuator_handle(state, "Zone Temperature Control", "Heating Setpoint", zone) >= 0
        ]
        self._variables = {
            key: [data.get_variable_handle(state, name, zone) for zone in zones]
            for key, name in (ZONE_VARIABLES | {"control_type": _CONTROL_TYPE}).items()
        }
        self._outdoor = data.get_variable_handle(state, *_OUTDOOR)
        meters = (
            (fuel, data.get_meter_handle(state, f"{use}:{fuel}")) for use in _END_USES for fuel in FUELS
        )
        self._meters = [(fuel, handle) for fuel, handle in meters if handle >= 0]
        copies = [figure("Zone Multiplier", zone) * figure("Zone List Multiplier", zone) for zone in zones]
        floor_m2 = sum(figure("Zone Floor Area", zone) * n for zone, n in zip(zones, copies, strict=True))
        timestep_s = round(3600 * data.zone_time_step(state))
        building = {"zones": zones, "floor_m2": floor_m2, "timestep_s": timestep_s, "copies": copies}
        building["zone_floor_m2"] = [figure("Zone Floor Area", zone) for zone in zones]
        building["boxes"] = self._air and self._air.describe_boxes()
        self._send(building | self._temperatures() | {"thermostats": [self._thermostats()]})

    def _actuator(self, *key: str) -> int:
        if key not in self._actuators:
            self._actuators[key] = self._data.get_actuator_handle(self.state, *key)
        return self._actuators[key]

    def _temperatures(self) -> dict[str, Any]:
        outdoor_c = self._data.get_variable_value(self.state, self._outdoor)
        air = self._air and self._air.readings(self._zones)
        return {"temp_c": self._read("temp_c"), "outdoor_c": outdoor_c, "air": air}

    def _thermostats(self) -> list[list[float]]:
        return [self._read(key) for key in ("control_type", "heating_c", "cooling_c")]

    def _read(self, key: str) -> list[float]:
        return [self._data.get_variable_value(self.state, handle) for handle in self._variables[key]]

    def _send(self, message: dict[str, Any]) -> None:
        print(json.dumps(message), file=self._replies, flush=True)


def _main(step_s: str, air_path: str, *arguments: str) -> None:
    # The engine would print an exception in a callback, and carry on as if all were well.
    sys.unraisablehook = lambda failure: (
        print(repr(failure.exc_value), file=sys.stderr, flush=True),
        os._exit(1),
    )
    engine = _Engine(float(step_s), json.loads(Path(air_path).read_text(encoding="utf-8")))
    runtime, state = engine.api.runtime, engine.state
    runtime.set_console_output_status(state, False)
    runtime.callback_begin_zone_timestep_after_init_heat_balance(state, engine.begin_timestep)
    runtime.callback_after_predictor_after_hvac_managers(state, engine.after_managers)
    runtime.callback_end_system_timestep_after_hvac_reporting(state, engine.end_system_timestep)
    runtime.callback_end_zone_timestep_after_zone_reporting(state, engine.end_timestep)
    sys.exit(runtime.run_energyplus(state, list(arguments)))


if __name__ == "__main__":
    _main(*sys.argv[1:])
