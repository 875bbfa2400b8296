"""The settings' faults and true facts, laid out over a run's steps."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import ceil

import numpy as np

from zonepilot.core.arrays import Bools, Floats, Times
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.errors import InputError
from zonepilot.core.fact_effects import head_counts, middles, power_left, sensor_errors_k
from zonepilot.core.facts import Fact
from zonepilot.core.names import match_name
from zonepilot.plants.settings import Fault
from zonepilot.thermal.faults import Stretch
from zonepilot.thermal.model import ThermalModel
from zonepilot.thermal.people import sensible_heat_w

_OF_THERMOSTATS = ("sensor_drift", "stuck_sensor", "out_of_hours")
# Heating and cooling setpoints, out of any zone's reach, that leave its equipment off, heating or cooling.
IDLE_C, _HEATING_C, _COOLING_C = np.array([(-60, 99), (60, 99), (-60, 0)], float)[..., None]


class FaultSchedule:
    """For any plant. A fault acts on the steps whose middles it covers, as scheduled gains do."""

    def __init__(self, faults: Sequence[Fault], zones: tuple[str, ...], steps: int, step_s: float) -> None:
        self._count, self._steps, self._step_h = len(zones), steps, step_s / 3600
        self._faults = [(fault, _zones(fault, number, zones)) for number, fault in enumerate(faults, 1)]
        self.has_sensor_error = any(each.kind in ("sensor_drift", "stuck_sensor") for each in faults)

    def active(self, kind: str, step: int) -> list[tuple[float, Bools]]:
        """The size and the zones of each."""
        return [
            (each.size, at) for each, at in self._faults if each.kind == kind and step in self._span(each)
        ]

    def total(self, kind: str, step: int) -> Floats:
        return np.zeros(self._count) + sum(size * zones for size, zones in self.active(kind, step))

    def drift_k(self, step: int) -> Floats:
        """How much too high each sensor reads at the start of this step."""
        hour, drift_k = step * self._step_h, np.zeros(self._count)
        for fault, zones in self._faults:
            end_h = fault.end_h or self._steps * self._step_h
            if fault.kind == "sensor_drift" and fault.start_h < hour <= end_h + 1e-9:
                drift_k[zones] += fault.size * (hour - fault.start_h) / (end_h - fault.start_h)
        return drift_k

    def readings_c(self, step: int, temp_c: Floats) -> Floats:
        """At the start of this step."""
        temp_c = temp_c + self.drift_k(step)
        for size, zones in self.active("stuck_sensor", step - 1):
            temp_c[zones] = size
        return temp_c

    def setpoints_c(self, step: int, rows: Floats) -> Floats:
        """The true temperatures that thermostats keep to, given these heating and cooling setpoints."""
        for size, zones in self.active("out_of_hours", step):
            rows = np.where(zones, np.clip(rows, TARGET_C - size, TARGET_C + size), rows)
        kept_c = rows - self.drift_k(step + 1)
        for size, zones in self.active("stuck_sensor", step):
            called_c = np.select([size < rows[0], size > rows[1]], [_HEATING_C, _COOLING_C], IDLE_C)
            kept_c = np.where(zones, called_c, kept_c)
        return kept_c

    def warnings(self) -> list[str]:
        return [
            f"faults.{number} ({fault.kind}) covers no step of this run, which lasts "
            f"{self._steps * self._step_h:g} h. Its hours count from the run's start."
            for number, (fault, _) in enumerate(self._faults, 1)
            if not self._span(fault)
        ]

    def _span(self, fault: Fault) -> range:
        def step_at(hour: float) -> int:
            return min(ceil(hour / self._step_h - 0.5 - 1e-9), self._steps)

        return range(step_at(fault.start_h), self._steps if fault.end_h is None else step_at(fault.end_h))


class Faults(FaultSchedule):
    """The simulator's. `stretches` cover the run in order, and are empty unless the physics is at fault."""

    def __init__(
        self, faults: Sequence[Fault], model: ThermalModel, times: Times, facts: Sequence[Fact] = ()
    ) -> None:
        """`times` are the steps' starts, and the last one's end."""
        steps, zones, midpoints = len(times) - 1, model.network.zones, middles(times[:-1], model.step_s)
        self._people = head_counts(facts, zones, midpoints) if facts else None
        self._power_left = power_left(facts, zones, midpoints) if facts else None
        self._errors_k = (
            sensor_errors_k(facts, zones, times) if any(each.kind == "sensor" for each in facts) else None
        )
        super().__init__(faults, zones, steps, model.step_s)
        self._model = model
        self.has_sensor_error |= self._errors_k is not None
        self._models = {np.zeros(model.zones).tobytes(): model}
        spans = [self._span(fault) for fault in faults if fault.kind not in _OF_THERMOSTATS]
        edges = {edge for span in spans if span for edge in (0, span.start, span.stop, steps)}
        if self._people is not None and self._power_left is not None:
            states = np.hstack([self._people, 1 - self._power_left.reshape(steps, -1)])
            if states.any():
                edges |= {0, steps, *(np.flatnonzero(np.diff(states, axis=0).any(axis=1)) + 1).tolist()}
        self._edges = sorted(edges)
        self.stretches = [self._stretch(first, stop) for first, stop in pairwise(self._edges)]

    def at(self, step: int) -> Stretch | None:
        index = bisect_right(self._edges, step) - 1
        return self.stretches[index] if 0 <= index < len(self.stretches) else None

    def drift_k(self, step: int) -> Floats:
        drift_k = super().drift_k(step)
        return drift_k if self._errors_k is None else drift_k + self._errors_k[min(step, self._steps)]

    def _stretch(self, first: int, stop: int) -> Stretch:
        active, total = partial(self.active, step=first), partial(self.total, step=first)
        equipment = self._model.network.equipment
        installed, shares = np.abs(equipment.valve_range[::-1]), np.array(equipment.shares)
        least, most, kept = np.zeros(installed.shape), installed.copy(), np.ones(self._model.zones)
        for size, zones in active("leaking_valve"):
            least = np.maximum(least, np.outer([size, -size], zones))
        for size, zones in active("heating_and_cooling"):
            least = np.maximum(least, size * zones * shares.min(axis=0) / np.maximum(shares, 1e-9))
        for size, zones in active("stuck_valve"):
            least[:, zones] = most[:, zones] = np.maximum([[size], [-size]], 0)
        for size, zones in active("lost_capacity"):
            kept[zones] *= 1 - size
        people = total("extra_people")
        if self._people is not None and self._power_left is not None:
            people, most = people + self._people[first], np.maximum(least, most * self._power_left[first])
        return Stretch(
            steps=slice(first, stop),
            model=self._with_windows(total("open_window")),
            people_w=people * sensible_heat_w(TARGET_C),
            least=least * installed,
            most=most * installed,
            kept=kept,
        )

    def _with_windows(self, open_w_k: Floats) -> ThermalModel:
        if (key := open_w_k.tobytes()) not in self._models:
            model = self._model
            outdoor_w_k = model.network.outdoor_w_k + np.pad(open_w_k, (0, model.nodes - model.zones))
            self._models[key] = ThermalModel(replace(model.network, outdoor_w_k=outdoor_w_k), model.step_s)
        return self._models[key]


def _zones(fault: Fault, number: int, zones: tuple[str, ...]) -> Bools:
    try:
        named = [name if name in zones else match_name("zone", name, zones) for name in fault.zones or zones]
    except InputError as error:
        raise InputError(f"faults.{number}.zones: {error}") from None
    return np.isin(zones, named)
