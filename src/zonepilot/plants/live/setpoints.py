"""Between a zone's heating and cooling setpoints and the values of its points, whichever kind it has."""

import math
from collections.abc import Callable
from typing import NamedTuple

from zonepilot.core.safety import SafetyLimits, SafetySettings
from zonepilot.plants.live.driver import Point, Reading
from zonepilot.plants.live.roles import (
    BASE,
    BASE_COOLING,
    BASE_HEATING,
    BOTH,
    COOLING,
    DEAD_BAND,
    HEATING,
    OCCUPANCY,
    OCCUPANCY_COMMAND,
    OFFSET,
    ROLES,
    UNOCCUPIED_COOLING,
    UNOCCUPIED_HEATING,
)
from zonepilot.plants.live.site_map import Zone

ValueOf = Callable[[str], float]  # of a zone's key, in SI, and NaN where it has none
_FLOAT32_K = 1e-3


class WriteLimits(NamedTuple):
    """The guard's, for one zone. They are kept again at the write, as the building may move meanwhile."""

    low_c: float = -math.inf
    high_c: float = math.inf
    max_change_k: float = math.inf

    def can_reach(self, present_c: float) -> bool:
        """Whether one step from here can end within the limits."""
        most_k = self.max_change_k + _FLOAT32_K
        return not (present_c < self.low_c - most_k or present_c > self.high_c + most_k)


def write_limits(safety: SafetySettings, zones: tuple[str, ...]) -> dict[str, WriteLimits]:
    limits = SafetyLimits.of(safety, zones)
    rows = zip(zones, limits.low_c, limits.high_c, limits.max_change_k, strict=True)
    return {zone: WriteLimits(*map(float, values)) for zone, *values in rows}


def read_from(zone: Zone, readings: dict[Point, Reading]) -> ValueOf:
    return lambda key: readings[zone.points[key]].value if key in zone.points else math.nan


def is_occupied(zone: Zone, value_of: ValueOf) -> bool | None:
    """None in any other mode, such as standby. A zone that cannot say is taken to be occupied."""
    key = next((each for each in (OCCUPANCY, OCCUPANCY_COMMAND) if each in zone.states), None)
    if key is None:
        return True
    return value_of(key) == zone.states[key][0] if value_of(key) in zone.states[key] else None


def has_unoccupied(zone: Zone) -> bool:
    return bool(zone.points.keys() & {UNOCCUPIED_HEATING, UNOCCUPIED_COOLING})


def in_force_c(zone: Zone, value_of: ValueOf) -> tuple[float, float]:
    if OFFSET in zone.points:
        heating_c, cooling_c = _base_c(zone, value_of)
        return heating_c + value_of(OFFSET), cooling_c + value_of(OFFSET)
    if BOTH in zone.points:
        half_k = zone.band_share * value_of(DEAD_BAND) if DEAD_BAND in zone.points else zone.half_band_k
        return value_of(BOTH) - half_k, value_of(BOTH) + half_k
    mode = is_occupied(zone, value_of) if has_unoccupied(zone) else True
    keys = {True: (HEATING, COOLING), False: (UNOCCUPIED_HEATING, UNOCCUPIED_COOLING), None: ("", "")}[mode]
    return value_of(keys[0]), value_of(keys[1])


def commanded_keys(zone: Zone, value_of: ValueOf, starts_early: bool) -> list[str]:
    """Of two pairs, the one in force, and the one that our occupancy command is about to put in force."""
    starts_early &= OCCUPANCY_COMMAND in zone.points
    mode = is_occupied(zone, value_of) if has_unoccupied(zone) else True
    keys = [OFFSET, BOTH, DEAD_BAND]
    keys += [HEATING, COOLING] * bool(mode or starts_early)
    keys += [UNOCCUPIED_HEATING, UNOCCUPIED_COOLING] * (mode is False) + [OCCUPANCY_COMMAND] * starts_early
    return [each for each in keys if each in zone.points]


def point_values(
    zone: Zone,
    keys: list[str],
    setpoints_c: tuple[float, float],
    limits: WriteLimits,
    readings: dict[Point, Reading],
) -> dict[Point, float]:
    """In the device's units, and in an order that never has heating above cooling in between."""
    value_of, most_k = read_from(zone, readings), limits.max_change_k

    def paced(value: float, present: float) -> float:
        return min(max(value, present - most_k), present + most_k)

    heating_c, cooling_c = setpoints_c
    wanted: dict[str, float] = {}
    for low, high in ((HEATING, COOLING), (UNOCCUPIED_HEATING, UNOCCUPIED_COOLING)):
        pair = [(low, heating_c), (high, cooling_c)][:: -1 if cooling_c > value_of(high) else 1]
        wanted |= {key: paced(each, value_of(key)) for key, each in pair}
    if DEAD_BAND in zone.points:
        low_c, high_c = map(paced, setpoints_c, in_force_c(zone, value_of))
        gap = [(DEAD_BAND, (high_c - low_c) / 2 / zone.band_share), (BOTH, (low_c + high_c) / 2)]
        wanted |= gap if gap[0][1] > value_of(DEAD_BAND) else gap[::-1]  # wide while the middle moves
    elif OFFSET in zone.points:
        low_c, high_c = _base_c(zone, value_of)
        offset_k = (
            _middle_c(setpoints_c, (high_c - low_c) / 2, value_of("sensor"), limits) - (low_c + high_c) / 2
        )
        wanted[OFFSET] = paced(min(max(offset_k, -zone.max_offset_k), zone.max_offset_k), value_of(OFFSET))
    else:
        wanted[BOTH] = paced(
            _middle_c(setpoints_c, zone.half_band_k, value_of("sensor"), limits), value_of(BOTH)
        )
    if OCCUPANCY_COMMAND in keys:  # last, so that our setpoints are there when it starts
        wanted[OCCUPANCY_COMMAND] = zone.states[OCCUPANCY_COMMAND][0]
    return {
        zone.points[key]: _settable(each, readings[zone.points[key]], limits)
        for key, each in wanted.items()
        if key in keys
    }


def _settable(value: float, reading: Reading, limits: WriteLimits) -> float:
    """In the device's units: the nearest of its steps that keeps its limits and ours."""
    wanted, step = reading.to_device(value), reading.step
    if not step:
        return wanted
    nearest = math.floor(wanted / step + 0.5) * step
    change_k = reading.from_device(nearest) - reading.value
    nearest -= math.copysign(step, change_k) * (abs(change_k) > limits.max_change_k + _FLOAT32_K)
    low, high = settable_ends(reading, limits)
    return round(min(max(nearest, low), high), 3)


def settable_ends(reading: Reading, limits: WriteLimits) -> tuple[float, float]:
    """Of a setpoint with steps, in the device's units. They cross if none is within the safety limits."""
    low, high = reading.ends
    low, high = max(low, reading.to_device(limits.low_c)), min(high, reading.to_device(limits.high_c))
    return -((_FLOAT32_K - low) // reading.step) * reading.step, (
        high + _FLOAT32_K
    ) // reading.step * reading.step


def out_of_reach(zone: Zone, keys: list[str], limits: WriteLimits, value_of: ValueOf) -> bool:
    present_c = [
        *in_force_c(zone, value_of),
        *(value_of(each) for each in keys if ROLES[each].quantity == "temperature"),
    ]
    return not all(map(limits.can_reach, present_c))


def _base_c(zone: Zone, value_of: ValueOf) -> tuple[float, float]:
    if BASE in zone.points:
        return value_of(BASE) - zone.half_band_k, value_of(BASE) + zone.half_band_k
    return value_of(BASE_HEATING), value_of(BASE_COOLING)


def _middle_c(setpoints_c: tuple[float, float], half_k: float, temp_c: float, limits: WriteLimits) -> float:
    """Of a band of fixed width: in the wanted one and nearest the zone's temperature, or else about it."""
    low_c, high_c = setpoints_c[0] + half_k, setpoints_c[1] - half_k
    middle_c = min(max(temp_c, low_c), high_c) if low_c <= high_c else (low_c + high_c) / 2
    return min(max(middle_c, limits.low_c + half_k), limits.high_c - half_k)
