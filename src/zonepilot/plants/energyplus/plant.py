"""EnergyPlus as a plant: setpoints and air handlers in, temperatures and meters out."""

import logging
from dataclasses import replace
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from zonepilot.core.action import Action
from zonepilot.core.comfort import target_comfort
from zonepilot.core.decision import Outcome
from zonepilot.core.errors import InputError, RunError, require
from zonepilot.core.files import read_bytes
from zonepilot.core.fingerprint import fingerprint
from zonepilot.core.notices import Notices
from zonepilot.core.observation import Observation, Outlook, Site
from zonepilot.core.text import one_line
from zonepilot.io import catalogue
from zonepilot.io.epw import MAX_WEATHER_BYTES
from zonepilot.io.sources import is_file_name, load_weather
from zonepilot.plants.energyplus.air_control import AirControl
from zonepilot.plants.energyplus.air_loops import wire_air_loops
from zonepilot.plants.energyplus.engine import FUELS
from zonepilot.plants.energyplus.faults import EngineFaults, as_commanded, wire_faults
from zonepilot.plants.energyplus.model_file import prepare_model, weather_as_simulated, with_leap_day
from zonepilot.plants.energyplus.own_bands import own_comfort
from zonepilot.plants.energyplus.process import EngineProcess
from zonepilot.plants.energyplus.setpoints import SetpointControl
from zonepilot.plants.energyplus.thermostats import wire_thermostats
from zonepilot.plants.kind import PlantKind
from zonepilot.plants.scenario import require_weather, start_within
from zonepilot.plants.settings import PlantSettings
from zonepilot.plants.traits import OtherDays, PlantTraits
from zonepilot.thermal.calendar import parse_start, step_times
from zonepilot.thermal.weather import WeatherSeries

_RATED_W_M2 = 100.0  # what the reward's effort is a share of
_MAX_ZONES_NAMED = 8
_LEAP_YEAR = 2000  # so that any start is a day of it
_log = logging.getLogger(__name__)


class EnergyPlus:
    """The zones are those with a thermostat. A released zone follows the model's own controls.

    Plants that share `notices`, as a run and its baselines do, give each warning once between them.
    """

    def __init__(self, settings: PlantSettings, weather: WeatherSeries, notices: Notices) -> None:
        start, ahead = start_within(weather, settings.start), settings.outlook_steps
        if parse_start(settings.start, _LEAP_YEAR).time() != datetime.min.time():
            raise InputError(
                f"EnergyPlus starts at midnight, and not at {settings.start}. Give --start a day alone."
            )
        require_weather(weather, settings.weather, step_times(start, settings.steps, settings.step_s))
        path, is_prototype = _model_path(settings.building), not is_file_name(settings.building)
        epw = _epw(settings.weather)
        times = step_times(start, settings.steps + ahead + 1, settings.step_s)
        self._times, self._outlook_steps = times.tolist(), ahead
        self._weather = weather_as_simulated(weather, times, settings.step_s)
        last = (times[settings.steps] - np.timedelta64(1, "s")).item()
        resized = is_prototype and not is_file_name(settings.weather)
        model = prepare_model(path, start, last, epw if resized else None)
        # The edits below follow from these, and a resumed run is checked step by step against its record.
        inputs = fingerprint(model.text(), epw)
        thermostats = wire_thermostats(model)
        loops, left_alone = wire_air_loops(model) if settings.actuation == "system" else ([], [])
        air = {"loops": loops, "serves_people": settings.guard is not False} if loops else None
        wire_faults(model, thermostats if settings.faults else ())
        self._engine = EngineProcess(path, model, with_leap_day(epw, start, last), settings.step_s, air)
        try:
            first = self._latest = self._engine.start()
            if not first["zones"]:
                raise InputError(f"{path.name} has no zone with a thermostat (ZoneControl:Thermostat).")
            if settings.step_s % first["timestep_s"]:
                raise InputError(
                    f"step_s must be a multiple of the model's own timestep, {first['timestep_s']} s."
                )
            zones = tuple(zone.upper() for zone in first["zones"])
            rated_w = _RATED_W_M2 * np.array(first["zone_floor_m2"])
            self._faults = EngineFaults(settings, zones, thermostats, rated_w, first["copies"])
        except BaseException:
            self.close()
            raise
        self._step, self._rated_w = 0, _RATED_W_M2 * first["floor_m2"]
        notices.warnings.extend(each for each in self._faults.warnings() if each not in notices.warnings)
        self._control = SetpointControl(zones, thermostats)
        self._in_force = self._control.in_force(np.array(first["thermostats"]))
        self._overridden = np.zeros(len(zones), bool)
        self._notices, self._warned = notices, set[tuple[str, str]]()
        self._air = AirControl(zones, loops, first["boxes"]) if loops else None
        if self._air:
            self._in_force = replace(self._in_force, extra=self._air.in_force(first["air"], None))
            left_alone += [f"{each}'s box keeps its own minimum flow." for each in self._air.fixed]
            left_alone += [
                f"{loop} also serves {', '.join(others)}, so only the model's own controls stop it."
                for loop, others in self._air.unmapped.items()
                if others
            ]
            notices.notes.extend(map(one_line, left_alone))
        self.site = Site(
            name=Path(settings.building).stem,
            zones=zones,
            actuation="setpoint",
            step_s=settings.step_s,
            climate=weather.name,
            floor_m2=first["zone_floor_m2"],
            unheated=self._control.lacking("heating"),
            uncooled=self._control.lacking("cooling"),
            **(self._air.site_fields if self._air else {}),
        )
        self.traits = PlantTraits(
            copy=lambda: EnergyPlus(settings, weather, notices),
            guard=True,
            inputs={"model or weather": inputs, "site": replace(self.site, unheated=(), uncooled=())},
            other_days=OtherDays(
                lambda start, steps: EnergyPlus(
                    settings.model_copy(update={"start": start, "steps": steps, "faults": ()}),
                    weather,
                    Notices(),
                ),
                (path.read_bytes(), epw, resized, air and air["serves_people"]),
            ),
        )

    def observe(self) -> Observation:
        step, latest = self._step, self._latest
        return Observation(
            step=step,
            time=self._times[step],
            zone_temp_c=self._faults.readings_c(step, np.array(latest["temp_c"])),
            comfort=target_comfort(len(self.site.zones)),
            weather=replace(self._weather[step], outdoor_temp_c=latest["outdoor_c"]),
            outlook=Outlook(weather=self._weather[step + 1 : step + 1 + self._outlook_steps]),
            in_force=self._in_force,
            air=self._air.measured(latest["air"]) if self._air else None,
        )

    def apply(self, action: Action) -> Outcome:
        if not self._step and (warning := self._engine.version_mismatch):
            self._warn(warning)
        step, faults = self._step, self._faults
        kept, is_faulty = faults.thermostats(step, action)
        commands = self._control.commands(kept, np.array(self._latest["temp_c"]))
        wanted = (
            faults.air(
                step,
                self._air.wanted(action, commands.left | commands.too_close | self._overridden),
                self.site,
            )
            if self._air
            else {}
        )
        reply = self._engine.step(
            actuators=self._control.actuator_values(commands) + faults.windows(step),
            air=self._air.commands(wanted) if self._air else None,
            gains=faults.gains(step),
        )
        self._check_day(reply["day"])
        self._latest, self._step = reply, self._step + 1
        readings = np.array(reply["thermostats"])
        applied, reasons = self._control.read_back(commands, readings)
        self._in_force = self._control.in_force(readings, commands)
        self._overridden = np.array([*map(bool, reasons)])
        applied, self._in_force = (
            as_commanded(each, action, is_faulty & ~self._overridden) for each in (applied, self._in_force)
        )
        self._warn_of_overrides(reasons)
        if self._air:
            extra = self._air.in_force(reply["air"], wanted)
            applied, self._in_force = replace(applied, extra=extra), replace(self._in_force, extra=extra)
            for warning in self._air.override_warnings(reply["air"], wanted):
                self._warn(warning)
        step_s = self.site.step_s
        joules = sum(reply["joules"].values()) + faults.bought_w(step) * step_s
        kwh = {FUELS[fuel]: each / 3.6e6 for fuel, each in reply["joules"].items() if fuel != "Electricity"}
        return Outcome(
            applied=applied,
            observation=self.observe(),
            effort=joules / step_s / self._rated_w,
            energy_kwh=joules / 3.6e6,
            gas_kwh=kwh.pop("gas"),
            other_fuels_kwh={fuel: each for fuel, each in kwh.items() if each} or None,
            hvac_power_w=np.array(reply["heat_j"]) / step_s,
            true_zone_temp_c=reply["temp_c"] if faults.has_sensor_error else None,
            release_reasons=reasons if any(reasons) else None,
        )

    def close(self) -> None:
        self._engine.close()

    def _check_day(self, day: list[Any]) -> None:
        time, (month, day_of_month, weekday) = self._times[self._step], day
        if day != [time.month, time.day, time.isoweekday() % 7 + 1]:  # the engine counts from Sunday
            raise RunError(
                f"EnergyPlus simulated {month:02}-{day_of_month:02}, as day {weekday} of the week, in place "
                f"of {time:%A %Y-%m-%d}. Check the dates in the weather file, or choose another --start."
            )

    def _warn_of_overrides(self, reasons: tuple[str, ...]) -> None:
        new = [each for each in zip(self.site.zones, reasons, strict=True) if each[1]]
        new = [each for each in new if each not in self._warned]
        self._warned.update(new)
        for reason in dict.fromkeys(why for _, why in new):
            zones = [one_line(zone) for zone, why in new if why == reason]
            more = len(zones) - _MAX_ZONES_NAMED
            names = ", ".join(zones[:_MAX_ZONES_NAMED]) + (f" and {more} more" if more > 0 else "")
            self._warn(
                f"EnergyPlus did not use our setpoints in {names}: {reason}. "
                "Such steps are recorded as released, with the setpoints that it used."
            )

    def _warn(self, warning: str) -> None:
        if warning not in self._notices.warnings:
            self._notices.warnings.append(warning)
            _log.warning("%s", warning)


def _model_path(building: str) -> Path:
    require("pyenergyplus")
    if building in catalogue.building_names():
        package = find_spec("pyenergyplus")
        assert package is not None
        return (
            Path(str(package.origin)).parent / "data" / "model" / f"ASHRAE901_{building}_STD2019_Denver.idf"
        )
    if Path(building).suffix.lower() not in (".idf", ".epjson"):
        raise InputError(f"EnergyPlus runs a prototype's name, an IDF or an epJSON file, and not {building}.")
    return Path(building).expanduser().absolute()


def _epw(weather: str) -> bytes:
    if not is_file_name(weather):
        return catalogue.epw_bytes(weather)
    if Path(weather).suffix.lower() != ".epw":
        raise InputError(f"EnergyPlus needs a built-in climate or an EPW file, and not {weather}.")
    return read_bytes(Path(weather).expanduser(), MAX_WEATHER_BYTES)


def _open(settings: PlantSettings, notices: Notices) -> EnergyPlus:
    return EnergyPlus(
        settings, load_weather(settings.weather, settings.city, settings.weather_file, notices), notices
    )


def _usual_comfort(settings: PlantSettings) -> Path:
    weather = load_weather(settings.weather, settings.city, settings.weather_file, Notices())
    return own_comfort(_model_path(settings.building), start_within(weather, settings.start).year)


ENERGYPLUS = PlantKind(
    open=_open,
    own_settings=("faults",),
    usual_comfort=_usual_comfort,
    baselines_note="The row off is the building under its own schedule.",
)
