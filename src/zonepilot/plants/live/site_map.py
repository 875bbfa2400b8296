"""A site's points, by the zone or air handler that they belong to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from zonepilot.core.text import one_line
from zonepilot.plants.live.driver import Driver, Point
from zonepilot.plants.live.roles import METERS, ROLES
from zonepilot.plants.live.trial import Trial


@dataclass(frozen=True, kw_only=True)
class Unit:
    """What is held or released as one. `points` go by their keys. `heartbeat` is its own, or the site's."""

    name: str
    points: dict[str, Point]
    writable: bool = True
    heartbeat: Point | None = None

    @property
    def commands(self) -> dict[str, Point]:
        return {key: point for key, point in self.points.items() if ROLES[key].is_output}


@dataclass(frozen=True, kw_only=True)
class Zone(Unit):
    """`states` are the values of its occupancy points that mean occupied and unoccupied.

    Its heating and cooling lie `half_band_k` from a lone setpoint, or `band_share` of its dead band's point.
    """

    states: dict[str, tuple[int, int]] = field(default_factory=dict)
    half_band_k: float = 0.0
    band_share: float = 0.5
    max_offset_k: float = 3.0
    ventilation_share: float | None = None

    @property
    def sensor(self) -> Point:
        return self.points["sensor"]

    @property
    def meters(self) -> dict[str, Point]:
        return {key: point for key, point in self.points.items() if key in METERS}


@dataclass(frozen=True, kw_only=True)
class AirHandler(Unit):
    """`zones` are those mapped to it. Unless they are all that it serves, its switches are only read."""

    zones: tuple[Zone, ...]
    has_all_zones: bool

    @property
    def commands(self) -> dict[str, Point]:
        return {key: at for key, at in super().commands.items() if self.has_all_zones or not at.is_binary}


class Meter(NamedTuple):
    """`rolls_over_at` is the reading, in its own units, at which a counter starts again from zero."""

    point: Point
    fuel: str = "electricity"
    rolls_over_at: float | None = None


@dataclass(frozen=True)
class SiteMap:
    """`others` are the site's own points, such as the weather's."""

    zones: tuple[Zone, ...]
    air_handlers: tuple[AirHandler, ...] = ()
    others: dict[str, Point] = field(default_factory=dict)
    meters: dict[str, Meter] = field(default_factory=dict)

    @property
    def units(self) -> tuple[Unit, ...]:
        return *self.zones, *self.air_handlers

    @property
    def roles(self) -> list[tuple[str, str, Point]]:
        """Every point, after its unit (or nothing) and its key."""
        heartbeats = {unit.heartbeat: unit.name for unit in reversed(self.units) if unit.heartbeat}
        return [
            *((unit.name, key, point) for unit in self.units for key, point in unit.points.items()),
            *(
                (unit, "heartbeat", point)
                for point, unit in reversed(heartbeats.items())
                if point != self.others.get("heartbeat")
            ),
            *((name, "meter", meter.point) for name, meter in self.meters.items()),
            *(("", key, point) for key, point in self.others.items()),
        ]

    @property
    def outputs(self) -> list[Point]:
        """All that may ever be written."""
        units = [unit for unit in self.units if unit.writable]
        heartbeats = dict.fromkeys([*(unit.heartbeat for unit in units), self.others.get("heartbeat")])
        return [point for unit in units for point in unit.commands.values()] + list(filter(None, heartbeats))

    @property
    def commanded_devices(self) -> set[str]:
        """With those of units in shadow, which an earlier run may have written."""
        return {point.device for _, key, point in self.roles if ROLES[key].is_output}

    @property
    def switch_notes(self) -> list[str]:
        return [
            f"The fan and ventilation of {one_line(each.name)} are left to the building, as it may serve "
            f"unmapped zones. If it serves only the {len(each.zones)} mapped, set its zones_served to that."
            for each in self.air_handlers
            if not each.has_all_zones and any(point.is_binary for point in each.points.values())
        ]

    @property
    def first_device(self) -> str:
        return self.zones[0].sensor.device


@dataclass(frozen=True, kw_only=True)
class PointSite:
    """All that a protocol gives to `PointPlant`."""

    plant: str
    """Its name in `--plant`, which messages also give for its settings and its commands."""
    name: str
    map: SiteMap
    connect: Callable[[], Driver]
    """Called in the thread that will use the driver."""
    trial: Trial = field(default_factory=Trial)
    poll_s: float = 30
    stale_h: float = 6
    """A zone's reading that has not changed for so long is stale."""
    override_h: float = 4
    """With no priority arrays: for how long a person's change keeps its zone from us."""
    min_write_s: float = 0
    """Likewise: the least time between two commands to a zone. A release never waits."""
    settle_s: float = 0
    """Likewise: how long a write may take to show."""
    rounding: float = 0.26
    """How far a device may alter a value, in its own units. Some keep half degrees."""
