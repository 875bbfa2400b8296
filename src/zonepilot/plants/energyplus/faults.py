"""The settings' faults in EnergyPlus, which has few of its own.

A window is infiltration. A stuck or leaking valve is that of a radiator or chilled beam, which no point of
the air system sees, and which is billed as electricity. Lost capacity is heat lost on the way to the zone.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from zonepilot.core.action import FAN, MINIMUM_FLOW, Action
from zonepilot.core.arrays import Bools, Floats
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.errors import InputError
from zonepilot.core.observation import Site
from zonepilot.plants.energyplus.formats import WHERE, Model
from zonepilot.plants.faults import IDLE_C, FaultSchedule
from zonepilot.plants.settings import PlantSettings
from zonepilot.thermal.people import sensible_heat_w

_AIR_J_M3K, _COOLING_EFFICIENCY = 1206.0, 3.0
_CONSTANT, _GAIN, _WINDOW = "Schedule:Constant", "ZONEPILOT GAIN {}", "ZONEPILOT WINDOW {}"


def wire_faults(model: Model, zones: Iterable[str]) -> None:
    """Give each a watt of heat and 1 m³/s of outdoor air, times schedules that stand at zero."""
    heat = {"fuel_type": "None", "design_level_calculation_method": "EquipmentLevel", "design_level": 1}
    air = {"design_flow_rate_calculation_method": "Flow/Zone", "design_flow_rate": 1}
    for zone in zones:
        for kind, name, fields in (
            ("OtherEquipment", _GAIN.format(zone), heat),
            ("ZoneInfiltration:DesignFlowRate", _WINDOW.format(zone), air | {"constant_term_coefficient": 1}),
        ):
            model.add(_CONSTANT, name, {"hourly_value": 0})
            model.add(kind, name, {WHERE: zone, "schedule_name": name, **fields})


class EngineFaults(FaultSchedule):
    """`rated_w` is each zone's open valve, and `copies` how many times the model counts the zone."""

    def __init__(
        self,
        settings: PlantSettings,
        zones: tuple[str, ...],
        wired: Collection[str],
        rated_w: Floats,
        copies: Sequence[float],
    ) -> None:
        super().__init__(settings.faults, zones, settings.steps, settings.step_s)
        self._rated_w, self._copies = rated_w, np.array(copies)
        self._wired = {i: zone for i, zone in enumerate(zones) if any(at[i] for _, at in self._faults)}
        if lacking := [zone for zone in self._wired.values() if zone not in wired]:
            raise InputError(f"faults: {lacking[0]} has no plain thermostat, and so can be given no fault.")
        if settings.actuation != "system" and any(f.kind == "heating_and_cooling" for f in settings.faults):
            raise InputError("faults: in EnergyPlus, heating_and_cooling is a box's. Add --actuation system.")

    def thermostats(self, step: int, action: Action) -> tuple[Action, Bools]:
        """What they really keep to, and which of them are faulty. Those do so even if released."""
        rows = action.rows("setpoint")
        kept_c = self.setpoints_c(step, rows)
        for _, zones in self.active("stuck_valve", step):
            kept_c = np.where(zones, IDLE_C, kept_c)
        is_faulty = ((kept_c != rows) & np.isfinite(kept_c)).any(axis=0)
        released = None if action.released is None else action.released & ~is_faulty
        kept = replace(action, heating_setpoint_c=kept_c[0], cooling_setpoint_c=kept_c[1], released=released)
        return kept, is_faulty

    def air(self, step: int, wanted: dict[str, Floats], site: Site) -> dict[str, Floats]:
        """A box that heats and cools has its minimum raised, and a zone out of hours keeps its fan on."""
        fan, minimum = wanted[FAN], wanted[MINIMUM_FLOW]
        for size, zones in self.active("heating_and_cooling", step):
            minimum = np.where(zones, np.fmax(minimum, size), minimum)
        for _, zones in self.active("out_of_hours", step):
            fan = np.where(np.isin(site.channels[0].air_handlers, np.array(site.air_handler)[zones]), 1, fan)
        return wanted | {FAN: fan, MINIMUM_FLOW: minimum}

    def windows(self, step: int) -> list[tuple[str, str, str, float | None]]:
        m3_s = self.total("open_window", step) / _AIR_J_M3K
        return [(_CONSTANT, "Schedule Value", _WINDOW.format(z), m3_s[i]) for i, z in self._wired.items()]

    def gains(self, step: int) -> list[tuple[int, str, float, float]]:
        gain_w = self._forced_w(step) + self.total("extra_people", step) * sensible_heat_w(TARGET_C)
        lost = np.minimum(self.total("lost_capacity", step), 1)
        return [(i, _GAIN.format(zone), gain_w[i], lost[i]) for i, zone in self._wired.items()]

    def bought_w(self, step: int) -> float:
        forced_w = self._forced_w(step) * self._copies
        return float(np.maximum(forced_w, -forced_w / _COOLING_EFFICIENCY).sum())

    def _forced_w(self, step: int) -> Floats:
        return (self.total("stuck_valve", step) + self.total("leaking_valve", step)) * self._rated_w


def as_commanded(used: Action, action: Action, zones: Bools) -> Action:
    """A faulty thermostat still reports the setpoints that it was given."""
    rows = used.rows("setpoint")
    heating_c, cooling_c = np.where(zones & np.isfinite(rows), action.rows("setpoint"), rows)
    return replace(used, heating_setpoint_c=heating_c, cooling_setpoint_c=cooling_c)
