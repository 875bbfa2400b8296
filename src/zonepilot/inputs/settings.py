from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field, field_validator

from zonepilot.core.errors import InputError
from zonepilot.core.names import match_name
from zonepilot.core.section import Section
from zonepilot.inputs.column_units import TEMPERATURE, unit_named

UValue = Annotated[float, Field(gt=0, le=50)]
TimeZone = Annotated[
    str, AfterValidator(lambda name: match_name("time zone", name, sorted(available_timezones())))
]


class TableSettings(Section):
    """What a CSV file may leave in doubt."""

    time: str | None = None
    """The column of times. Unset, the first that holds dates."""
    dates: Literal["dmy", "mdy", "ymd", "unix", "excel"] | None = None
    """The order of day, month and year; or times in seconds since 1970, or as Excel's day numbers."""
    time_zone: TimeZone | None = None
    """Such as `Europe/Berlin`, for a clock that changes for summer. `UTC` says that it does not."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    temp_unit: str | None = None
    """`C`, `F` or `K`, where the file does not say."""
    outdoor: str | None = None
    """The column of outdoor temperatures."""
    irradiance: str | None = None
    """The column of global horizontal irradiance, in W/m² unless the file says otherwise."""

    @field_validator("temp_unit")
    @classmethod
    def _known_temp_unit(cls, unit: str | None) -> str | None:
        if unit is not None and unit_named(unit) not in TEMPERATURE:
            raise InputError(f"The temperature unit {unit!r} is not C, F or K.")
        return unit and unit_named(unit)

    def flag(self, key: str) -> str:
        """How a user sets this key, up to its value."""
        return f"--{key.replace('_', '-')} "


class WeatherFileSettings(TableSettings):
    def flag(self, key: str) -> str:
        return f"--set weather_file.{key}="


class UValueSettings(Section):
    """W/m²K, in place of those of a built-in building or an EnergyPlus report."""

    exterior_wall: UValue | None = None
    """Of outer walls."""
    window: UValue | None = None
    """Of windows."""
    roof: UValue | None = None
    """Of roofs."""
    ground_floor: UValue | None = None
    """Of floors on the ground."""
    interior_wall: UValue | None = None
    """Of walls between zones."""
    floor: UValue | None = None
    """Of a floor between levels, which is in series with the ceiling below."""
    ceiling: UValue | None = None
    """Of that ceiling."""
