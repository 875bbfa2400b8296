"""What an entity's state says of each of its parts. A state is as `/api/states` gives it."""

import math
from typing import Any

from zonepilot.core.units import CELSIUS, FAHRENHEIT, KELVIN, Scale
from zonepilot.io.price_units import price_unit
from zonepilot.plants.live.driver import SWITCHED_OFF, Failure, Reading

State = dict[str, Any]
LOW, HIGH, TARGET = "target_temp_low", "target_temp_high", "temperature"
MISSING, UNAVAILABLE = Failure("Home Assistant has no such entity"), Failure("it is unavailable")
SCALES = {each.symbol: each for each in (CELSIUS, FAHRENHEIT, KELVIN)}
WATTS, KWH = {"W": 1.0, "kW": 1e3, "MW": 1e6}, {"Wh": 1e-3, "kWh": 1.0, "MWh": 1e3}
# The mode in which each setpoint is in force, and its attribute: the first of these that has a value.
SETPOINTS = {
    "heat": ("heat", (TARGET, LOW)),
    "cool": ("cool", (TARGET, HIGH)),
    "low": ("heat_cool", (LOW,)),
    "high": ("heat_cool", (HIGH,)),
    "single": ("heat_cool", (TARGET,)),
}
_ACTIONS = {"heating": 1.0, "preheating": 1.0, "cooling": -1.0}


def number(value: Any) -> float:
    """NaN unless it is a finite one."""
    try:
        return float(value) if math.isfinite(float(value)) else math.nan
    except (TypeError, ValueError):
        return math.nan


def absence(state: State | None) -> Failure | None:
    return MISSING if state is None else UNAVAILABLE if state["state"] == "unavailable" else None


def setpoint_attribute(state: State | None, part: str) -> str | Failure:
    if failure := absence(state):
        return failure
    assert state
    mode, names = SETPOINTS[part]
    known = (name for name in names if not math.isnan(number(state["attributes"].get(name))))
    return next(known, Failure("it shows no setpoint")) if state["state"] == mode else SWITCHED_OFF


def setpoint(state: State | None, part: str) -> float | Failure:
    """In Home Assistant's unit of temperature, to which it converts every thermostat's."""
    name = setpoint_attribute(state, part)
    return name if isinstance(name, Failure) else number(state and state["attributes"][name])


def reading(state: State | None, part: str, scale: Scale) -> Reading:
    """`scale` is Home Assistant's own."""
    if failure := absence(state):
        return Reading(problem=failure.cause, is_percent=part == "action")
    assert state
    attributes = state["attributes"]
    unit = str(attributes.get("unit_of_measurement"))
    match part:
        case "current":
            return _temperature(attributes.get("current_temperature"), scale)
        case "outdoor" if state["entity_id"].startswith("weather."):
            return _temperature(attributes.get("temperature"), SCALES.get(attributes.get("temperature_unit")))
        case "outdoor":
            return _temperature(state["state"], SCALES.get(unit))
        case "action":
            action = attributes.get("hvac_action") or ("off" if state["state"] == "off" else None)
            return _known(_ACTIONS.get(action, 0.0) if action else math.nan, is_percent=True)
        case "meter" if factor := WATTS.get(unit) or KWH.get(unit):
            return _known(number(state["state"]) * factor, factor=factor, is_power=unit in WATTS)
        case "meter":
            return Reading(problem="its unit is neither of power nor of energy")
        case "price":
            per = price_unit(unit)
            return (
                _known(number(state["state"]) / per.in_one)
                if per
                else Reading(problem="its unit is no price")
            )
    if isinstance(value := setpoint(state, part), Failure):
        return Reading(problem=value.cause)
    low, high = (number(attributes.get(key)) for key in ("min_temp", "max_temp"))
    # As on Home Assistant's own dials. A step is in the thermostat's unit, and °F are shown whole.
    step = number(attributes.get("target_temp_step"))
    step = max(1.0, step) if scale == FAHRENHEIT else step if step > 0 else 0.5
    ends = (low, high) if low < high else (scale.shown(7.0), scale.shown(35.0))
    return Reading(scale.to_c(value), scale=scale, step=step, ends=ends)


def _temperature(value: Any, scale: Scale | None) -> Reading:
    return _known(scale.to_c(number(value)), scale=scale) if scale else Reading(problem="it states no unit")


def _known(value: float, **facts: Any) -> Reading:
    return Reading(value, problem="it has no value" * math.isnan(value), **facts)
