"""One look at every mapped point, and what each reading is worth."""

import math
from dataclasses import dataclass
from typing import Any

from zonepilot.core.units import Scale
from zonepilot.inputs.column_units import TEMPERATURE
from zonepilot.plants.bacnet.link import SILENT, Ask, Failure, Link
from zonepilot.plants.bacnet.points import NO_UNITS, PERCENT, SCALE_OF, W_M2_OF, WATTS_OF, Point
from zonepilot.plants.bacnet.settings import BOTH, COOLING, HEATING, METERS, BacnetSettings

VALUE, FLAGS, SLOTS = "present-value", "status-flags", "priority-array"
_FAULT, _OVERRIDDEN, _OUT_OF_SERVICE = 1, 2, 3  # of the status flags
# A dead sensor often reads zero, and a zone that is truly so cold is better left to the building.
_POSSIBLE = {"sensor": (1.0, 50.0), "outdoor": (-70.0, 65.0), "irradiance": (-20.0, 1600.0)}


@dataclass(frozen=True)
class Reading:
    """`value` is in SI, a percentage as a share, and NaN where `problem` says why it cannot be used.

    `slots` is the priority array, in the device's units, of an output that has one.
    """

    value: float = math.nan
    problem: str = ""
    units: str = ""
    scale: Scale | None = None
    slots: tuple[Any, ...] | None = None
    overridden: bool = False


class Reader:
    def __init__(self, link: Link, settings: BacnetSettings) -> None:
        self._link, self._settings = link, settings
        self._keys = {point: key for _, key, point in settings.map.roles}
        self._units: dict[Point, str] = {}

    def read(self, with_slots: list[Point]) -> dict[Point, Reading]:
        asks = [Ask(point, name) for point in self._keys for name in (VALUE, FLAGS)]
        asks += [Ask(point, "units") for point in self._keys if not (point.is_binary or point in self._units)]
        answers = self._link.read(asks + [Ask(point, SLOTS) for point in with_slots])
        for ask, answer in answers.items():
            if answer == SILENT:  # it may come back with another program
                self._units.pop(ask.point, None)
            elif ask.property == "units" and isinstance(answer, str):
                self._units[ask.point] = answer
        return {point: self._reading(point, key, answers) for point, key in self._keys.items()}

    def _reading(self, point: Point, key: str, answers: dict[Ask, Any]) -> Reading:
        raw, flags, slots = (
            answers[Ask(point, VALUE)],
            answers[Ask(point, FLAGS)],
            answers.get(Ask(point, SLOTS)),
        )
        for answer in (raw, flags, SILENT if slots == SILENT else None):
            if isinstance(answer, Failure):
                return Reading(problem=answer.cause)
        units, assumed = self._units.get(point, ""), TEMPERATURE.get(self._settings.temp_unit or "")
        scale = assumed if units == NO_UNITS else SCALE_OF.get(units)
        if key in ("sensor", "outdoor", HEATING, COOLING, BOTH):
            value = scale.to_c(float(raw)) if scale else None
        else:
            factors = (
                WATTS_OF | {PERCENT: 0.01} if key in METERS else W_M2_OF if key == "irradiance" else None
            )
            factor = 1.0 if factors is None else factors.get(units)
            value = factor and raw * factor
        low, high = _POSSIBLE.get(key, (-math.inf, math.inf))
        if value is None:
            problem = f"its units are {units or 'unknown'}"
        elif any(flags[_FAULT : _FAULT + 1] + flags[_OUT_OF_SERVICE:]):
            problem = "it is faulted or out of service"
        else:
            problem = "" if low < value < high else "its reading is impossible"
        return Reading(
            value=math.nan if problem or value is None else value,
            problem=problem,
            units=units,
            scale=scale,
            slots=slots if isinstance(slots, tuple) and len(slots) == 16 else None,
            overridden=any(flags[_OVERRIDDEN : _OVERRIDDEN + 1]),
        )
