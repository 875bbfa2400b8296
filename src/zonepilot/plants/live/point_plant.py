"""The plant for any protocol that has a driver."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import compress

import numpy as np

from zonepilot.core.action import Action
from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import target_comfort
from zonepilot.core.decision import Outcome
from zonepilot.core.errors import InputError
from zonepilot.core.observation import Observation, Site, Weather
from zonepilot.core.text import one_line
from zonepilot.plants.live.air import Air
from zonepilot.plants.live.command_loop import Orders, Round
from zonepilot.plants.live.driver import Point
from zonepilot.plants.live.meters import PROMPT_SHARE, Meters
from zonepilot.plants.live.plant import Holder, LivePlant, PointState, UnitState
from zonepilot.plants.live.polling import PollingThread
from zonepilot.plants.live.roles import COOLING, HEATING, METERS, ROLES
from zonepilot.plants.live.setpoints import WriteLimits, in_force_c
from zonepilot.plants.live.site_map import PointSite, Unit, Zone

_NEAR_K = 0.25


class PointPlant(LivePlant):
    """Orders lapse `grace_s` real seconds after their step, should the next ones never come.

    `vacant_c` has the ends of each zone's widest band, which it is taken to keep in unoccupied mode.
    """

    def __init__(
        self,
        points: PointSite,
        step_s: float,
        write: bool,
        grace_s: float,
        limits: dict[str, WriteLimits],
        drives_air: bool = False,
        vacant_c: Floats | float = np.nan,
    ) -> None:
        self._vacant_c = vacant_c
        self._air = Air(points.map) if drives_air else None
        self._points, self._zones = points, points.map.zones
        self._limits, self._grace_s = limits, grace_s
        site = Site(
            name=points.name,
            zones=tuple(zone.name for zone in self._zones),
            actuation="setpoint",
            step_s=step_s,
            unheated=tuple(
                zone.name for zone in self._zones if zone.points.keys() & {HEATING, COOLING} == {COOLING}
            ),
            uncooled=tuple(
                zone.name for zone in self._zones if zone.points.keys() & {HEATING, COOLING} == {HEATING}
            ),
            **(self._air.site_facts if self._air else {}),
        )
        self._meters = Meters(points.map.meters.values(), step_s)
        self._polling = PollingThread(points, write)
        try:
            super().__init__(site, self._polling.clock, write, points.trial)
            self.read_only = [zone.name for zone in self._zones if not zone.writable]
            self._polling.on_round = self._on_round
            self._last = self._polling.rounds()[-1]
            if write:
                self._refuse_implausible()
        except BaseException:
            self.close()
            raise

    def _on_round(self, latest: Round) -> None:
        self._latest = latest
        self._meters.add(latest)
        self.on_alarms(latest.alarms)

    def withhold(self, reasons: Mapping[str, str]) -> None:
        self._polling.withhold(reasons)

    def states(self) -> dict[str, UnitState]:
        latest = self._latest
        return {unit.name: _state(latest, unit) for unit in self._points.map.units}

    def _observe(self, time: datetime) -> Observation:
        self._last = self._polling.rounds()[-1]
        return self._observation(time)

    def _begin(self, action: Action, end: float) -> Callable[[datetime, float], Outcome]:
        released = np.zeros(len(self._zones), bool) if action.released is None else action.released
        rows = zip(self.site.zones, action.rows("setpoint").T.tolist(), released, strict=True)
        orders = Orders(
            {name: tuple(pair) for name, pair, left in rows if not left},
            end + self._grace_s * self.clock.speed,
            self._limits,
            self._air.orders(action) if self._air else {},
            self._early(action),
        )
        return partial(self._outcome, self._polling.rounds(orders))

    def _early(self, action: Action) -> frozenset[str]:
        """The zones that are at or past a setpoint of ours which is tighter than their unoccupied one."""
        temp_c = np.array([self._last.readings[zone.sensor].value for zone in self._zones])
        inward = np.array([[1], [-1]])
        rows = action.rows("setpoint")
        is_needed = (inward * (rows - self._vacant_c) > _NEAR_K) & (inward * (temp_c - rows) < _NEAR_K)
        return frozenset(compress(self.site.zones, is_needed.any(axis=0)))

    def sleep(self, seconds: float) -> None:
        self._polling.sleep(seconds)

    def _outcome(self, opening: list[Round], time: datetime, duration_s: float) -> Outcome:
        """`opening` has the rounds while the controller decided, and then the first under its orders."""
        rounds = [opening[-1], *self._polling.rounds()]
        counted_w, self._last = self._counted_w(self._last, rounds[-1], duration_s), rounds[-1]
        reasons = tuple(
            next(filter(None, (each.reasons[name] for each in rounds)), "") for name in self.site.zones
        )
        power_w, valve = (self._hvac(opening[:-1] + rounds, percent, counted_w) for percent in (False, True))
        fuels, metered_s = self._meters.step_kwh(time.timestamp() - duration_s, time.timestamp())
        return Outcome(
            energy_kwh=sum(fuels.values()) if fuels else None,
            gas_kwh=fuels.get("gas"),
            metered_s=metered_s,
            applied=replace(self._in_force(rounds), valve=valve, released=np.array(reasons) != ""),
            observation=self._observation(time),
            hvac_power_w=power_w,
            release_reasons=reasons,
        )

    def close(self) -> None:
        self._polling.close()

    def _refuse_implausible(self) -> None:
        readings, site = self._last.readings, self._points.map
        outputs = {
            *site.outputs,
            *(point for zone in site.zones if zone.writable for point in zone.points.values()),
        } - {point for zone in site.zones for point in zone.meters.values()}
        doubts = [
            f"{point} ({one_line(f'{zone} {key}')}): {readings[point].problem}."
            for zone, key, point in self._points.map.roles
            if point in outputs and readings[point].implausible
        ]
        if doubts:
            check = f"zonepilot {self._points.plant} check"
            more = f" `{check}` lists {len(doubts) - 1} more." if doubts[1:] else ""
            raise InputError(f"Will not write {doubts[0]} Mend the site file.{more}")

    def _observation(self, time: datetime) -> Observation:
        readings, others = self._last.readings, self._points.map.others
        temp_c = np.array([readings[zone.sensor].value for zone in self._zones])
        outdoor_c, ghi_w_m2 = (
            None if key not in others or readings[others[key]].problem else readings[others[key]].value
            for key in ("outdoor", "irradiance")
        )
        return Observation(
            step=self.step,
            time=time,
            zone_temp_c=temp_c,
            valid=np.isfinite(temp_c),
            comfort=target_comfort(len(temp_c)),
            weather=Weather(outdoor_temp_c=outdoor_c, ghi_w_m2=ghi_w_m2),
            in_force=self._in_force([self._last]),
            air=self._air.measured(partial(_value, self._last)) if self._air else None,
        )

    def _in_force(self, rounds: list[Round]) -> Action:
        """Half way through, since a building's own schedule may switch just after a step has begun.

        A switch has the share of their time for which it was on.
        """
        middle = rounds[(len(rounds) - 1) // 2]

        def value_of(unit: Unit, key: str) -> float:
            is_switch = key in unit.points and ROLES[key].quantity == "switch"
            return _share_on(rounds, unit, key) if is_switch else _value(middle, unit, key)

        heating_c, cooling_c = np.array([in_force_c(zone, partial(value_of, zone)) for zone in self._zones]).T
        extra = self._air.in_force(value_of) if self._air else None
        return Action(heating_setpoint_c=heating_c, cooling_setpoint_c=cooling_c, extra=extra)

    def _counted_w(self, first: Round, last: Round, duration_s: float) -> dict[Point, float]:
        """The mean power at each counter of heat. Only one of `hvac` may fall, as its zone is cooled."""
        apart_s, counted_w = last.time.timestamp() - first.time.timestamp(), {}
        apart_s = apart_s if 0 < apart_s < (1 - PROMPT_SHARE) * duration_s else duration_s
        for key, point in (each for zone in self._zones for each in zone.meters.items()):
            if first.readings[point].is_counter or last.readings[point].is_counter:
                kwh = last.readings[point].value - first.readings[point].value
                counted_w[point] = 3.6e6 * kwh / apart_s if key == "hvac" or kwh >= 0 else math.nan
        return counted_w

    def _hvac(self, rounds: list[Round], percent: bool, counted_w: dict[Point, float]) -> Floats | None:
        """The mean over the step, of the zones whose points are all in percent, or all in watts or kWh."""
        values = np.full((len(rounds), len(self._zones)), np.nan)
        for row, each in zip(values, rounds, strict=True):
            for index, zone in enumerate(self._zones):
                if {each.readings[point].is_percent for point in zone.meters.values()} == {percent}:
                    parts = {
                        key: counted_w.get(at, each.readings[at].value) for key, at in zone.meters.items()
                    }
                    row[index] = sum(
                        value if key == "hvac" else METERS[key] * abs(value) for key, value in parts.items()
                    )
        return None if np.isnan(values).all() else np.ma.masked_invalid(values).mean(axis=0).filled(np.nan)


def _value(latest: Round, unit: Unit, key: str) -> float:
    """Rounded, or float32's error would count against the rate limit."""
    return round(latest.readings[unit.points[key]].value, 4) if key in unit.points else math.nan


def _state(latest: Round, unit: Unit) -> UnitState:
    def point_state(key: str, point: Point) -> PointState:
        reading = latest.readings[point]
        holder: Holder = "zonepilot" if point in latest.held else "building"
        return PointState(key, str(point), reading.value, "override" if reading.overridden else holder)

    value = partial(_value, latest, unit)
    setpoints_c = in_force_c(unit, value) if isinstance(unit, Zone) else (math.nan, math.nan)
    points = tuple(point_state(*each) for each in unit.commands.items())
    return UnitState(value("sensor"), *setpoints_c, latest.reasons[unit.name], points)


def _share_on(rounds: list[Round], unit: Unit, key: str) -> float:
    """Each reading holds until the next."""
    values = np.array([_value(each, unit, key) for each in rounds])
    held_s = np.diff([each.time.timestamp() for each in rounds], append=rounds[-1].time.timestamp())
    is_held = ~np.isnan(values) & (held_s > 0)
    if not is_held.any():
        return float(values[0])
    return round(float(np.average(values[is_held], weights=held_s[is_held])), 4)
