from datetime import date
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from zonepilot.core.errors import InputError
from zonepilot.core.periods import When
from zonepilot.core.section import Section
from zonepilot.plants.live.trial import Switchback, Trial

VARIABLE = r"^[A-Z_][A-Z0-9_]*$"  # capitals only: many keys are valid identifiers, and settings are stored


class SiteSettings(Section):
    """What the table of every protocol has."""

    name: str = "Site"
    """What prompts and reports call the building."""
    time_zone: str | None = None
    """The site's, such as `Europe/Berlin`. Required."""
    days: str | None = None
    """On which we may write, as `Mon-Fri`. Unset, all."""
    hours: str | None = None
    """In which we may write, as `06:00-19:00`. Unset, all."""
    until: date | None = None
    """The last day on which we may write. Unset, there is none."""
    switchback: Switchback | None = None
    """Randomised blocks of days on and off, as for BACnet. It needs a meter."""

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @field_validator("time_zone")
    @classmethod
    def _known_time_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name.strip()).key
        except (KeyError, ValueError, OSError):
            raise InputError(f"Unknown time zone {name!r}. Write one such as America/Chicago.") from None

    def trial(self, seed: int) -> Trial:
        period = When.checked({"days": self.days, "hours": self.hours}).period
        return Trial(period, self.until, self.switchback, seed)


class ForecastSettings(Section):
    """For a live plant, from Open-Meteo or from a file."""

    open_meteo: bool = False
    """Ask Open-Meteo each hour. It needs `latitude` and `longitude`."""
    latitude: float | None = Field(default=None, ge=-90, le=90)
    """In degrees north. It is sent to two decimals."""
    longitude: float | None = Field(default=None, ge=-180, le=180)
    """In degrees east, likewise."""
    url: str = Field(
        default="https://api.open-meteo.com/v1/forecast", pattern=r"^https?://[^\s@?#\\/]+(/[^\s?#]*)?$"
    )
    """Its address, which differs for a subscription or for a server of your own."""
    api_key_env: str | None = Field(default=None, pattern=VARIABLE)
    """The name of the environment variable that holds a subscription's key."""
    file: Path | None = None
    """In its place, weather in CSV that another program refreshes. `[weather_file]` settles its doubts."""
    stale_h: float = Field(default=12, gt=0)
    """A forecast that has not been refreshed for so many hours is not used."""

    @property
    def host(self) -> str | None:
        return urlsplit(self.url).hostname

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.open_meteo and (self.file or None in (self.latitude, self.longitude)):
            raise InputError("forecast.open_meteo needs latitude and longitude, and no file.")
        return self


class ServiceSettings(Section):
    """For `zonepilot serve`."""

    url: str | None = Field(default=None, pattern=r"^https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?/?$")
    """The address that people use, as `https://hvac.example.org`. Links have it, and its host is allowed."""
    heartbeat_env: str | None = Field(default=None, pattern=VARIABLE)
    """The name of the environment variable that holds a URL to call each minute while steps are taken."""
    occupant_k: float = Field(default=1, ge=0, le=2)
    """How far an occupant's vote moves a band."""
    occupant_h: float = Field(default=2, gt=0, le=8)
    """For how many hours. A zone is moved at most twice in 24 hours."""
    ask_model: str | None = None
    """What answers on the Ask page, as for `zonepilot ask --model`. Unset, `taught:questions`."""
    switchback: Switchback | None = None
    """A simulation's trial, with the keys of `[bacnet.switchback]`."""
    skip_to: date | None = None
    """A simulation runs at full speed until this day."""


class LiveSettings(Section):
    webhook_env: str | None = Field(default=None, pattern=VARIABLE)
    """The name of the environment variable that holds an address, to which a live run posts its alarms."""
    forecast: ForecastSettings = ForecastSettings()
    service: ServiceSettings = ServiceSettings()
