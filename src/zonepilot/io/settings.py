"""Settings for reading users' files."""

import re
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from zonepilot.core.errors import InputError
from zonepilot.core.names import match_name
from zonepilot.core.section import Section
from zonepilot.io.column_units import unit_named

HVAC_KINDS = ("power", "energy", "share", "time")
METER_KINDS = ("power", "energy")
UValue = Annotated[float, Field(gt=0, le=50)]
TimeZone = Annotated[
    str, AfterValidator(lambda name: match_name("time zone", name, sorted(available_timezones())))
]


def unit_of(what: str, *kinds: str) -> Any:
    """A validator, which spells a temperature's unit as its letter."""

    def check(text: str) -> str:
        if (unit := unit_named(text)) is None or unit.kind not in kinds:
            raise InputError(f"{text!r} is not {what}.")
        return unit.name

    return AfterValidator(check)


_SolarUnit = Annotated[str, unit_of("a unit of sunshine, such as W/m2 or MJ/m2", "irradiance", "irradiation")]
_FlowUnit = Annotated[str, unit_of("a unit for --airflow-unit, such as cfm or L/s", "flow")]
_HvacUnit = Annotated[
    str, unit_of("a unit for --hvac-unit, such as W, kW, kWh, ton, percent or s", *HVAC_KINDS)
]
_MeterUnit = Annotated[str, unit_of("a meter's unit, such as kW or kWh", *METER_KINDS)]
ONE_OR_MANY = BeforeValidator(lambda given: [given] if isinstance(given, str | PathLike) else given)
_Columns = Annotated[tuple[str, ...], ONE_OR_MANY]


class TableSettings(Section):
    """How to read a CSV file where it is ambiguous."""

    table: ClassVar[str] = ""  # of the settings, where its keys have no flags
    has_currency: ClassVar[bool] = False  # whether cells may be formatted as money

    time: str | None = None
    """The column of times. Unset, the first that holds dates."""
    dates: Literal["dmy", "mdy", "ymd", "unix", "excel"] | None = None
    """The order of day, month and year; or times counted since 1970, or as Excel's day numbers."""
    time_zone: TimeZone | None = None
    """Such as `Europe/Berlin`, for a clock that changes for summer. `UTC` says that it does not."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    where: str | None = Field(default=None, pattern=".=")
    """`COLUMN=VALUE`, to take only those rows from the files that have the column. Commas join several."""

    @property
    def conditions(self) -> dict[str, str]:
        pairs = (
            each.partition("=") for each in re.findall(r"([^=]+=.*?)(?:,(?=[^,=]+=)|$)", self.where or "")
        )
        return {name.strip(): value.strip() for name, _, value in pairs}

    def flag(self, key: str) -> str:
        """How a user sets this key, up to its value."""
        return f"--set {self.table}.{key}=" if self.table else f"--{key.replace('_', '-')} "


class ReadingSettings(TableSettings):
    temp_unit: Annotated[str, unit_of("a temperature unit: C, F or K", "temperature")] | None = None
    """`C`, `F` or `K`, where the file does not say."""
    outdoor: str | None = None
    """The column of outdoor temperatures."""
    irradiance: str | None = None
    """The column of global horizontal irradiance, in W/m² unless the file says otherwise."""
    irradiance_unit: _SolarUnit | None = None
    """Its unit, where the file has one that is not understood."""
    totals: Literal["starting", "ending", "counter"] | None = None
    """Whether energy, power or run time is of the interval starting or ending at its row, or is a counter."""


class WeatherFileSettings(ReadingSettings):
    table = "weather_file"


class PriceFileSettings(TableSettings):
    table = "price_file"
    has_currency = True

    price: str | None = None
    """The column of prices."""
    price_unit: str | None = None
    """Such as `EUR/MWh` or `ct/kWh`, where the file does not say."""
    stamps: Literal["starting", "ending"] | None = None
    """Whether a price is of the interval starting or ending at its row's time. Unset, as the file says."""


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


class LogSettings(ReadingSettings):
    """The columns of a building system's trend export."""

    zone: _Columns = ()
    """The zones' temperatures. What a `*` matches names the zone."""
    hvac: _Columns = ()
    """Each zone's power or valve, positive to heat. A column may be `none`, here and below."""
    cooling: _Columns = ()
    """Each zone's cooling, if it has its own column."""
    airflow: _Columns = ()
    """In place of those, each zone's airflow."""
    supply: _Columns = ()
    """That air's temperature: one for each, or one for all."""
    hvac_unit: _HvacUnit | None = None
    """Power, energy, run time, percent or fraction, where the file does not say."""
    airflow_unit: _FlowUnit | None = None
    """Such as `cfm`, likewise."""
    point_column: str | None = None
    """In time/point/value rows, the points' names."""
    value_column: str | None = None
    """In those rows, their values."""
    on_change: bool | None = None
    """A reading holds until the next. Unset, in all but a full, wide table."""

    def key(self, key: str) -> str:
        """What a user calls this key."""
        return self.flag(key).removeprefix("--set ").strip("= ")

    @model_validator(mode="after")
    def _check_air(self) -> Self:
        if bool(self.airflow) != bool(self.supply) or (self.airflow and (self.hvac or self.cooling)):
            airflow, supply, hvac, cooling = map(self.key, ("airflow", "supply", "hvac", "cooling"))
            raise InputError(f"{airflow} goes with {supply}, in place of {hvac} and {cooling}.")
        return self


class HistoryFileSettings(LogSettings):
    table = "history_file"

    heating_setpoint: _Columns = ()
    """Each zone's heating setpoint in force, or one for all."""
    cooling_setpoint: _Columns = ()
    """Its cooling setpoint. Name a single setpoint as both."""
    electricity: str | None = None
    """The electricity meter that the run also reads: power, energy or a counter."""
    gas: str | None = None
    """Its gas meter."""
    meter_unit: _MeterUnit | None = None
    """Such as `kW` or `kWh`, where the file does not say."""


class TrendSettings(HistoryFileSettings):
    """The flags of `zonepilot diagnose`, and its keys for `--set`."""

    table = ""
    _FLAGS: ClassVar = {
        *("zone", "outdoor", "heating_setpoint", "cooling_setpoint", "hvac", "cooling", "electricity"),
        *("temp_unit", "dates", "time_zone", "decimal"),
    }

    damper: _Columns = ()
    """Each zone's box's damper."""
    discharge: _Columns = ()
    """The temperature of the air that leaves it."""
    air_handler_supply: _Columns = ()
    """That of the air from its air handler: one for each zone, or one for all."""
    fan: _Columns = ()
    """That air handler's fan status, likewise."""
    comfort: Path | None = None
    tariff: Path | None = None

    def flag(self, key: str) -> str:
        return super().flag(key) if key in self._FLAGS else f"--set {key}="


class FitSettings(LogSettings):
    """The flags of `zonepilot fit`."""

    step_minutes: int | None = Field(default=None, ge=1, le=60)
    hold_out: float = Field(default=0.3, ge=0.05, le=0.8)
    capacity: float | None = Field(default=None, ge=1, le=1e8)

    @model_validator(mode="after")
    def _check_step(self) -> Self:
        if 60 % (self.step_minutes or 60):
            raise InputError("--step-minutes must divide an hour, as 5, 15 and 60 do.")
        return self
