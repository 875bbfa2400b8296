from collections import Counter
from datetime import date
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from zonepilot.core.errors import InputError
from zonepilot.core.section import Section
from zonepilot.plants.bacnet.points import network_of, object_of, parse_device, parse_point
from zonepilot.plants.bacnet.tables import AirHandlerSettings, MeterSettings, ZoneSettings
from zonepilot.plants.live.driver import Point
from zonepilot.plants.live.roles import OCCUPANCY, OCCUPANCY_COMMAND, ROLES, check_kind
from zonepilot.plants.live.settings import SiteSettings
from zonepilot.plants.live.site_map import AirHandler, Meter, SiteMap, Zone
from zonepilot.plants.live.trial import Switchback

MAX_ZONES = 1000


class BacnetSettings(SiteSettings):
    device: str | None = None
    """The address of points that name none: `IP`, `IP:PORT`, or `NETWORK:STATION` behind a router."""
    routers: dict[int, str] = Field(default_factory=dict)
    """The router's address for each such network, as `2001 = "192.168.1.5"`."""
    local: str | None = None
    """Our own `IP:PORT`. Unset, the interface that reaches the device, and any free port."""
    zones: dict[str, ZoneSettings] = Field(default_factory=dict, max_length=MAX_ZONES)
    """A table for each zone, as `[bacnet.zones.lab]`."""
    air_handlers: dict[str, AirHandlerSettings] = Field(default_factory=dict, max_length=MAX_ZONES)
    """A table for each, as `[bacnet.air_handlers.ahu1]`. Only `--actuation system` commands them."""
    meters: dict[str, MeterSettings] = Field(default_factory=dict, max_length=MAX_ZONES)
    """A table for each electricity or gas meter, as `[bacnet.meters.main]`."""
    outdoor: str | None = None
    """The outdoor temperature's point."""
    irradiance: str | None = None
    """The global horizontal irradiance's point."""
    temp_unit: Literal["C", "F"] | None = None
    """For temperature points that state no unit."""
    priority: int = 12
    """At which we write: 9 to 16, below the operators' 8."""
    until: date | None = None
    """The trial's last day. `--write` needs it."""
    switchback: Switchback | None = None
    """Randomised blocks of days on and off, as `[bacnet.switchback]`, by which a saving is proved."""
    enable: str | None = None
    """A binary point. Unless it reads active, everything is released."""
    heartbeat: str | None = None
    """A point that we keep changing while we hold a zone. `--write` needs it, the zones' own, or a waiver."""
    waive_heartbeat: bool = False
    """Accept that our last setpoints stay in force if this machine dies."""
    poll_s: float = Field(default=30, gt=0, le=600)
    """Seconds between checks of the readings, overrides and enable point, and between heartbeats."""
    timeout_s: float = Field(default=2, gt=0, le=30)
    """The wait for a device's answer, which is asked for twice."""
    stale_h: float = Field(default=6, gt=0)
    """A zone's reading that has not changed for this many hours is stale."""
    speed: float | None = Field(default=None, ge=1, le=1e7)
    """To rehearse on loopback only: follow the device's clock, this many times as fast as the real one."""

    @field_validator("priority")
    @classmethod
    def _below_operators(cls, priority: int) -> int:
        if not 9 <= priority <= 16:
            raise InputError("bacnet.priority must be 9 to 16: 1 to 8 belong to life safety and operators.")
        return priority

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        devices = {point.device for _, _, point in self.map.roles}
        _ = self.trial(0), [parse_device(each) for each in (*self.routers.values(), self.local) if each]
        if lost := {network_of(device) for device in devices} - {None, *self.routers}:
            raise InputError(
                f"Give the router of network {lost.pop()} in bacnet.routers: nothing is broadcast."
            )
        first_hops = [self.routers.get(network_of(device) or 0, device) for device in devices]
        if self.speed and not all(address.startswith("127.") for address in first_hops):
            raise InputError("bacnet.speed is for rehearsing on 127.0.0.1. Remove it for a real device.")
        uses = Counter(point for _, _, point in self.map.roles)
        keys = {point: key for _, key, point in self.map.roles}
        for zone, key, point in self.map.roles:
            table = "meters" if key == "meter" else "air_handlers" if zone in self.air_handlers else "zones"
            where = f"bacnet.{table}.{zone}.{key}" if zone else f"bacnet.{key}"
            is_output, quantity = ROLES[key].is_output, ROLES[key].quantity
            if (uses[point] > 1 and (is_output or key == "meter")) or keys[point] != key:
                raise InputError(f"{where}: {point} is mapped twice. Only zones' readings may be shared.")
            if is_output and object_of(point)[0].endswith(("input", "accumulator")):
                raise InputError(f"{where}: {point.name} is an input, which cannot be commanded.")
            wanted, is_right = {
                "switch": ("a binary", point.is_binary),
                "state": ("a binary or multi-state", point.has_states),
                "count": ("an analog or binary", point.is_binary or not point.has_states),
            }.get(quantity, ("an analog", not point.has_states))
            if not is_right:
                raise InputError(f"{where} must be {wanted} point.")
        if self.switchback and not (self.until and self.switchback.first_day < self.until and self.meters):
            raise InputError("bacnet.switchback needs bacnet.meters, and bacnet.until after its first_day.")
        return self

    @cached_property
    def map(self) -> SiteMap:
        others = _points(self, self.device)
        zones = tuple(self._zone(name, zone, others.get("heartbeat")) for name, zone in self.zones.items())
        air_handlers = (self._air_handler(name, zones, others.get("heartbeat")) for name in self.air_handlers)
        meters = {
            name: Meter(parse_point(each.point, self.device), each.fuel, each.rolls_over_at)
            for name, each in self.meters.items()
        }
        return SiteMap(zones, tuple(air_handlers), others, meters)

    def require_site(self) -> None:
        if not self.zones:
            raise InputError(
                "This needs a site file, as --config. `zonepilot bacnet check ADDRESS` drafts one."
            )
        if not self.time_zone:
            raise InputError('The site file needs bacnet.time_zone, such as "Europe/Berlin".')

    def _zone(self, name: str, zone: ZoneSettings, heartbeat: Point | None) -> Zone:
        try:
            points = _points(zone, zone.device or self.device)
            check_kind(points.keys(), zone.dead_band_k is not None)
            if zone.air_handler is not None and zone.air_handler not in self.air_handlers:
                raise InputError(f"bacnet.air_handlers has no {zone.air_handler!r}.")
            if zone.minimum_flow and not (zone.air_handler and zone.ventilation_share):
                raise InputError("minimum_flow needs air_handler and ventilation_share.")
        except InputError as error:
            raise InputError(f"bacnet.zones.{name}: {error}") from None
        heartbeat = points.pop("heartbeat", heartbeat)
        occupied = 1 if zone.occupied_state is None else zone.occupied_state
        share = 1.0 if zone.dead_band_each_side else 0.5
        states = {
            key: (occupied, 1 - occupied if points[key].is_binary else zone.unoccupied_state or 2)
            for key in points.keys() & {OCCUPANCY, OCCUPANCY_COMMAND}
        }
        if any(len(set(each)) < 2 or min(each) < (not points[key].is_binary) for key, each in states.items()):
            raise InputError(
                f"bacnet.zones.{name}: occupied_state and unoccupied_state do not fit its points."
            )
        return Zone(
            name=name,
            points=points,
            writable=zone.write,
            heartbeat=heartbeat,
            states=states,
            half_band_k=share * (zone.dead_band_k or 0.0),
            band_share=share,
            max_offset_k=zone.max_offset_k,
            ventilation_share=zone.ventilation_share,
        )

    def _air_handler(self, name: str, zones: tuple[Zone, ...], heartbeat: Point | None) -> AirHandler:
        own = self.air_handlers[name]
        served = tuple(each for each in zones if self.zones[each.name].air_handler == name)
        try:
            points = _points(own, own.device or self.device)
            if name in self.zones:
                raise InputError("A zone has the same name.")
            if not served:
                raise InputError("No zone names it as its air_handler.")
            if own.zones_served and own.zones_served < len(served):
                raise InputError(f"zones_served is {own.zones_served}, but {len(served)} zones name it.")
        except InputError as error:
            raise InputError(f"bacnet.air_handlers.{name}: {error}") from None
        heartbeat = points.pop("heartbeat", heartbeat)
        return AirHandler(
            name=name,
            points=points,
            writable=own.write,
            heartbeat=heartbeat,
            zones=served,
            has_all_zones=own.zones_served == len(served),
        )


def _points(table: Section, device: str | None) -> dict[str, Point]:
    given = {key: text for key in ROLES if (text := getattr(table, key, None)) is not None}
    return {key: parse_point(text, device) for key, text in given.items() if text or key == "sensor"}
