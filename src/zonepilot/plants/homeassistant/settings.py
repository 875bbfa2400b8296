from collections import Counter
from datetime import datetime
from functools import cached_property
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import AwareDatetime, Field, model_validator

from zonepilot.core.errors import InputError
from zonepilot.core.section import Section
from zonepilot.plants.live.clock import Clock
from zonepilot.plants.live.driver import Point
from zonepilot.plants.live.roles import BOTH, COOLING, HEATING
from zonepilot.plants.live.settings import VARIABLE, SiteSettings
from zonepilot.plants.live.site_map import Meter, SiteMap, Zone

MAX_ZONES = 200
Kind = Literal["heat", "cool", "range", "single"]
# A point is named `ENTITY/PART`. These are the parts that each kind of thermostat has, by role.
PARTS: dict[Kind, dict[str, str]] = {
    "heat": {HEATING: "heat"},
    "cool": {COOLING: "cool"},
    "range": {HEATING: "low", COOLING: "high"},
    "single": {BOTH: "single"},
}
HALF_BAND_K = 0.5  # taken to lie either side of a single setpoint
_ID = r"\.[a-z0-9_]{1,250}$"


class ThermostatSettings(Section):
    entity: str = Field(pattern=f"^climate{_ID}")
    """Such as `climate.lounge`."""
    kind: Kind
    """`heat` or `cool` or, for the mode `heat_cool`, `range` or `single`. In other modes it is left alone."""
    reports_action: bool = False
    """Its `hvac_action` says when it is heating or cooling, which helps `adaptive` to learn."""
    write: bool = True
    """False keeps this zone in shadow."""


class HomeAssistantSettings(SiteSettings):
    url: str | None = Field(default=None, pattern=r"^https?://([\w.-]{1,80}|\[[\da-fA-F:]+\])(:\d{1,5})?/?$")
    """Its address, such as `http://homeassistant.local:8123`."""
    token_env: str = Field(default="HASS_TOKEN", pattern=VARIABLE)
    """The name of the environment variable that holds a long-lived access token."""
    zones: dict[str, ThermostatSettings] = Field(default_factory=dict, max_length=MAX_ZONES)
    """A table for each thermostat, as `[homeassistant.zones.lounge]`."""
    weather: str | None = Field(default=None, pattern=f"^weather{_ID}")
    """The entity that gives the outdoor temperature and an hourly forecast."""
    outdoor: str | None = Field(default=None, pattern=f"^sensor{_ID}")
    """A sensor of the outdoor temperature, in place of the weather's."""
    meter: str | None = Field(default=None, pattern=f"^sensor{_ID}")
    """A sensor of electric power, or of energy so far."""
    price: str | None = Field(default=None, pattern=f"^(sensor|input_number){_ID}")
    """A sensor of the price of a kWh, which takes the place of the tariff's."""
    heartbeat: str = Field(default="input_number.zonepilot_heartbeat", pattern=f"^input_number{_ID}")
    """A helper that counts from 1 to 100 while we hold a thermostat, and is otherwise 0."""
    min_write_s: float = Field(default=1500, ge=60, le=6 * 3600)
    """The least time between two new setpoints for a thermostat. Giving its own back never waits."""
    settle_s: float = Field(default=600, ge=10, le=3600)
    """How long a thermostat may take to show a new setpoint."""
    override_h: float = Field(default=4, gt=0, le=168)
    """For how many hours a person's change of setpoint keeps us from that thermostat."""
    poll_s: float = Field(default=60, ge=1, le=600)
    """Seconds between readings, which ask only Home Assistant and never the thermostat."""
    stale_h: float = Field(default=24, gt=0)
    """A zone's reading that has not changed for this many hours is stale."""
    speed: float | None = Field(default=None, ge=1, le=1e5)
    """To rehearse on loopback only: the clock has run this many times as fast since `fast_from`."""
    fast_from: AwareDatetime | None = None
    """A time, with its offset from UTC."""

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        self.trial(0)
        if twice := [
            each for each, n in Counter(zone.entity for zone in self.zones.values()).items() if n > 1
        ]:
            raise InputError(f"homeassistant.zones has {twice[0]} twice.")
        if self.url and not 0 < int(self.device.rpartition(":")[2]) < 2**16:
            raise InputError("The port in homeassistant.url must be from 1 to 65535.")
        if self.speed and not (self.fast_from and self.device.startswith("127.0.0.1:")):
            raise InputError("homeassistant.speed is for rehearsing on 127.0.0.1, and needs fast_from.")
        if self.switchback and not self.meter:
            raise InputError("homeassistant.switchback needs homeassistant.meter.")
        return self

    def require_site(self) -> None:
        if not (self.url and self.zones and self.time_zone):
            raise InputError(
                "Give --config a site file with homeassistant.url, time_zone and zones. "
                "`zonepilot homeassistant discover` writes one."
            )

    @property
    def device(self) -> str:
        scheme, host, *_ = urlsplit(self.url or "")
        has_port = ":" in host.rpartition("]")[2]
        return host.lower() + ("" if has_port else ":443" if scheme == "https" else ":80")

    @cached_property
    def map(self) -> SiteMap:
        def point(entity: str, part: str) -> Point:
            return Point(self.device, f"{entity}/{part}")

        def zone(name: str, own: ThermostatSettings) -> Zone:
            parts = (
                {"sensor": "current"} | PARTS[own.kind] | ({"hvac": "action"} if own.reports_action else {})
            )
            points = {role: point(own.entity, part) for role, part in parts.items()}
            return Zone(name=name, points=points, writable=own.write, half_band_k=HALF_BAND_K)

        outdoor = self.outdoor or self.weather
        return SiteMap(
            tuple(zone(*each) for each in self.zones.items()),
            others={"outdoor": point(outdoor, "outdoor")} if outdoor else {},
            meters={"main": Meter(point(self.meter, "meter"))} if self.meter else {},
        )

    def clock(self) -> Clock:
        assert self.time_zone
        if not (self.speed and self.fast_from):
            return Clock(self.time_zone)
        now = self.fast_from + self.speed * (datetime.now().astimezone() - self.fast_from)
        return Clock(self.time_zone, now, self.speed)
