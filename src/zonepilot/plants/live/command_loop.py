"""One round of looking after a site: read, hold what may be held, and release the rest."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import gt

from zonepilot.core.text import one_line
from zonepilot.plants.live.air import air_values, limits_of
from zonepilot.plants.live.clock import Clock
from zonepilot.plants.live.driver import SILENT, SWITCHED_OFF, Claim, Driver, Point, Reading
from zonepilot.plants.live.outputs import Outputs
from zonepilot.plants.live.plausibility import checked
from zonepilot.plants.live.roles import ROLES, SETPOINT_KEYS
from zonepilot.plants.live.setpoints import (
    WriteLimits,
    commanded_keys,
    has_unoccupied,
    is_occupied,
    out_of_reach,
    point_values,
    read_from,
    settable_ends,
)
from zonepilot.plants.live.site_map import AirHandler, PointSite, Unit, Zone
from zonepilot.plants.live.trial import BASELINE_DAY, HANDED_BACK, SHADOW, UNCOMMANDED

OUT_OF_HOURS = "it is outside the trial's hours"
DISABLED = "the enable point is off"
OVERRIDDEN = "an operator or another system overrides it"
TOO_FAR = "its own setpoint is more than one step outside the safety limits"
NO_ROOM = "it takes no setpoint within the safety limits"
LAPSED = "no new decision has come"
ZONE_LEFT = "a zone that it serves is left to the building"
OTHER_MODE = "it is in neither occupied nor unoccupied mode"
_NO_FAULT = ("", BASELINE_DAY, HANDED_BACK, OTHER_MODE, SHADOW, ZONE_LEFT, UNCOMMANDED, OUT_OF_HOURS)
_log = logging.getLogger(__name__)


@dataclass
class Orders:
    """Heating and cooling setpoints by zone, good until a timestamp. A unit once dropped stays dropped.

    `air` has the values of air handlers and boxes, by unit and key. `early` has the zones that must be in
    occupied mode to keep to their setpoints.
    """

    setpoints_c: dict[str, tuple[float, float]] = field(default_factory=dict)
    expiry: float = math.inf
    limits: dict[str, WriteLimits] = field(default_factory=dict)
    air: dict[str, dict[str, float]] = field(default_factory=dict)
    early: frozenset[str] = frozenset()
    dropped: dict[str, str] = field(default_factory=dict)
    written: dict[Point, float] = field(default_factory=dict)

    def limits_of(self, zone: Zone) -> WriteLimits:
        return self.limits.get(zone.name, WriteLimits())

    def keys_of(self, unit: Unit, readings: dict[Point, Reading]) -> list[str]:
        """Of the points that holding it takes."""
        is_early = unit.name in self.early
        own = commanded_keys(unit, read_from(unit, readings), is_early) if isinstance(unit, Zone) else []
        return [*own, *self.air.get(unit.name, ())]


@dataclass(frozen=True)
class Round:
    """`reasons` say why each unit is left to the building, and are empty for those that we hold.

    `readings` are as the round's own writes and releases left the points.
    `alarms` are of silent devices and of points that cannot be released, each by a key of its own.
    `held` are the points that may hold a value of ours.
    """

    time: datetime
    readings: dict[Point, Reading]
    reasons: dict[str, str]
    alarms: dict[str, str]
    held: frozenset[Point] = frozenset()


class CommandLoop:
    """With no `outputs`, it only reads."""

    def __init__(self, site: PointSite, driver: Driver, outputs: Outputs | None, clock: Clock) -> None:
        self._driver, self._outputs, self._clock = driver, outputs, clock
        self._map, self._trial, self._stale_s = site.map, site.trial, 3600 * site.stale_h
        self._changed: dict[Point, tuple[float, float]] = {}
        self._silent: set[str] = set()
        self._logged: dict[str, str] = {}
        self._stuck: dict[Claim, str] = {}
        self._slot_taken = f"priority {driver.priority} holds a value that is not known to be ours"
        self._heartbeats = {
            point: unit.heartbeat
            for unit in self._map.units
            for point in (*unit.commands.values(), unit.heartbeat)
        }

    def round(self, orders: Orders, withheld: Mapping[str, str]) -> Round:
        """The `withheld` zones are released whatever the orders, each for its reason."""
        readings = self._read()
        now = self._clock.now()
        readings |= {each.sensor: self._unless_stale(each.sensor, readings, now) for each in self._map.zones}
        general = self._general_reason(orders, readings, now)
        reasons = {
            each.name: self._reason(each, orders, readings, withheld.get(each.name) or general)
            for each in self._map.units
        }
        if self._outputs:
            reasons = self._command(self._outputs, orders, readings, reasons)
            self._outputs.keep_alive()
        orders.dropped |= {name: reason for name, reason in reasons.items() if reason}
        self._log_changes(reasons)
        held = frozenset(point for point, _ in self._outputs.claims) if self._outputs else frozenset()
        return Round(now, readings, reasons, self._alarms(readings), held)

    def _read(self) -> dict[Point, Reading]:
        readings = self._driver.read()
        if self._outputs:
            readings = self._outputs.with_overrides(readings, self._clock.now().timestamp())
        return checked(self._map, readings)

    def _alarms(self, readings: dict[Point, Reading]) -> dict[str, str]:
        """A device is silent once it has missed two rounds running."""
        before = self._silent
        self._silent = {at.device for at, each in readings.items() if each.problem == SILENT.cause}
        silent = {
            f"silent {each}": f"The device {each} does not answer." for each in sorted(before & self._silent)
        }
        held = {
            f"held {point}": f"{point} is left held: {cause}."
            for (point, _), cause in self._stuck.items()
            if cause != SWITCHED_OFF.cause
        }
        return self._driver.alarms() | silent | held

    def _unless_stale(self, sensor: Point, readings: dict[Point, Reading], now: datetime) -> Reading:
        reading, (last, since) = readings[sensor], self._changed.get(sensor, (math.nan, 0.0))
        if reading.value != last:
            self._changed[sensor] = (reading.value, now.timestamp())
        elif now.timestamp() - since > self._stale_s:
            return replace(reading, value=math.nan, problem="its reading is stale")
        return reading

    def _general_reason(self, orders: Orders, readings: dict[Point, Reading], now: datetime) -> str:
        enable = self._map.others.get("enable")
        if enable and readings[enable].value != 1:
            problem = readings[enable].problem
            return f"the enable point cannot be read: {problem}" if problem else DISABLED
        if not self._trial.is_on(now.date()):
            return BASELINE_DAY
        if not self._trial.covers(now):
            return OUT_OF_HOURS
        return LAPSED if now.timestamp() > orders.expiry else ""

    def _reason(self, unit: Unit, orders: Orders, readings: dict[Point, Reading], general: str) -> str:
        if isinstance(unit, Zone) and (problem := readings[unit.sensor].problem):
            return f"its sensor cannot be used: {problem}"
        if not (self._outputs and unit.writable):
            return SHADOW
        if general:
            return general
        keys = orders.keys_of(unit, readings)
        if isinstance(unit, Zone) and (reason := self._unusable(unit, readings)):
            return reason
        for key in keys:
            reading = readings[point := unit.points[key]]
            if reading.problem or not reading.commandable:
                what = "setpoint" if key in SETPOINT_KEYS else key
                return f"its {what} cannot be used: {reading.problem or 'it is not commandable'}"
            if reading.overridden:
                return OVERRIDDEN
            if self._outputs.is_foreign(point, reading):
                return self._slot_taken
            if ROLES[key].channel and not limits_of(key).can_reach(reading.value):
                return TOO_FAR
            if (
                reading.step
                and isinstance(unit, Zone)
                and gt(*settable_ends(reading, orders.limits_of(unit)))
            ):
                return NO_ROOM
        if isinstance(unit, Zone):
            own = [each for each in keys if each in SETPOINT_KEYS]
            if out_of_reach(unit, own, orders.limits_of(unit), read_from(unit, readings)):
                return TOO_FAR
        is_ordered = unit.name in (orders.setpoints_c if isinstance(unit, Zone) else orders.air)
        return orders.dropped.get(unit.name, "" if is_ordered else UNCOMMANDED)

    def _unusable(self, zone: Zone, readings: dict[Point, Reading]) -> str:
        """Why the points that its setpoints go by cannot be relied on."""
        needed = zone.points.keys() & (
            SETPOINT_KEYS - zone.commands.keys() | (zone.states.keys() if has_unoccupied(zone) else set())
        )
        for key in sorted(needed):
            if problem := readings[zone.points[key]].problem:
                return f"its {key} cannot be used: {problem}"
        return (
            OTHER_MODE
            if has_unoccupied(zone) and is_occupied(zone, read_from(zone, readings)) is None
            else ""
        )

    def _command(
        self, outputs: Outputs, orders: Orders, readings: dict[Point, Reading], reasons: dict[str, str]
    ) -> dict[str, str]:
        """Releases come first, since they never wait for the disk. Returns the reasons as they end up."""
        reasons = self._with_air_handlers(reasons)
        claims, stuck = outputs.claims, self._release(outputs, orders, readings, reasons, {})
        # A heartbeat vouches for every point under it, so one that we cannot free must stop it.
        stopped = {
            self._heartbeats.get(point, self._map.others.get("heartbeat")): point for point, _ in stuck
        }
        reasons = reasons | {
            zone.name: f"the heartbeat is stopped until {stopped[zone.heartbeat]} can be released"
            for zone in self._held(reasons)
            if zone.heartbeat and zone.heartbeat in stopped
        }
        reasons |= self._beat(outputs, self._held(reasons), readings)
        for kind in (Zone, AirHandler):
            reasons = self._with_air_handlers(reasons)
            reasons |= self._hold(
                outputs, [each for each in self._held(reasons) if isinstance(each, kind)], orders, readings
            )
        claims |= outputs.claims
        stuck |= self._release(outputs, orders, readings, reasons, stuck)
        self._stuck = stuck
        freed = {point for point, _ in claims - outputs.claims}
        if freed:  # they now show the building's own values
            readings |= {at: each for at, each in self._read().items() if at in freed}
        return reasons

    def _held(self, reasons: dict[str, str]) -> list[Unit]:
        return [unit for unit in self._map.units if not reasons[unit.name]]

    def _with_air_handlers(self, reasons: dict[str, str]) -> dict[str, str]:
        """A zone under the building's own control must get the air that the building would give it."""
        return reasons | {
            each.name: ZONE_LEFT
            for each in self._map.air_handlers
            if not reasons[each.name] and any(reasons[zone.name] for zone in each.zones)
        }

    def _beat(self, outputs: Outputs, zones: list[Unit], readings: dict[Point, Reading]) -> dict[str, str]:
        """Returns the zones whose heartbeat failed."""
        last = {zone.heartbeat: readings[zone.heartbeat] for zone in zones if zone.heartbeat}
        problems = {
            point: reading.problem or self._slot_taken
            for point, reading in last.items()
            if reading.problem or outputs.is_foreign(point, reading)
        }
        problems |= outputs.beat({point: last[point] for point in last if point not in problems})
        return {
            zone.name: f"the heartbeat failed: {problems[zone.heartbeat]}"
            for zone in zones
            if zone.heartbeat in problems
        }

    def _hold(
        self, outputs: Outputs, units: list[Unit], orders: Orders, readings: dict[Point, Reading]
    ) -> dict[str, str]:
        """Returns the units that could not be held after all."""
        values: dict[Point, float] = {}
        for unit in units:
            wanted = air_values(unit, orders.air.get(unit.name, {}), readings)
            if isinstance(unit, Zone):
                keys = orders.keys_of(unit, readings)
                wanted |= point_values(
                    unit, keys, orders.setpoints_c[unit.name], orders.limits_of(unit), readings
                )
            for point, value in wanted.items():
                is_starting = point.is_binary and value > orders.written.get(point, 1)
                if is_starting or point not in orders.written or readings[point].command is None:
                    values[point] = orders.written[point] = value
        failures = outputs.command(values) if units else {}
        for point in values.keys() - failures.keys():
            if point in outputs.waiting:
                del orders.written[point]
            elif not (reading := readings[point]).delays_commands:
                readings[point] = replace(reading, value=reading.from_device(values[point]))
        return {
            unit.name: f"the write failed: {failures[point]}"
            for unit in units
            for point in unit.commands.values()
            if point in failures
        }

    def _release(
        self,
        outputs: Outputs,
        orders: Orders,
        readings: dict[Point, Reading],
        reasons: dict[str, str],
        tried: dict[Claim, str],
    ) -> dict[Claim, str]:
        """Every claim but those that we mean to hold, and so those of a run that was killed."""
        kept = {
            (point, outputs.priority)
            for unit in self._held(reasons)
            for point in (*(unit.points[key] for key in orders.keys_of(unit, readings)), unit.heartbeat)
        }
        return outputs.release(outputs.claims - kept - tried.keys()).stuck

    def _log_changes(self, reasons: dict[str, str]) -> None:
        """Only what has changed, and zones that share a reason together."""
        groups: dict[str, list[str]] = {}
        for name, reason in reasons.items():
            was = self._logged.get(name, "")
            if reason != was and (reason not in _NO_FAULT or was not in _NO_FAULT):
                groups.setdefault("" if reason in _NO_FAULT else reason, []).append(name)
        for reason, names in groups.items():
            if reason:
                _log.warning("%s: left to the building, as %s.", one_line(", ".join(names), 200), reason)
            else:
                _log.info("%s: back to normal.", one_line(", ".join(names), 200))
        self._logged = reasons
