"""Comfort bands by zone and schedule, in TOML."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from zonepilot.core.errors import InputError
from zonepilot.core.names import match_name
from zonepilot.core.periods import When
from zonepilot.core.section import Section, UserFile
from zonepilot.core.terms import Rule
from zonepilot.core.units import FAHRENHEIT

MAX_BANDS = 5000
_RANGE_C = (-30.0, 45.0)


class Limits(Section):
    """Two temperatures, each of which may be left out, or given in either unit."""

    low_c: float | None = None
    high_c: float | None = None
    low_f: float | None = None
    high_f: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _unit_in_name(cls, values: Any) -> Any:
        for end in ("low", "high") if isinstance(values, dict) else ():
            if end in values:
                raise InputError(f"Write {end}_c or {end}_f, to say the unit.")
            if values.get(f"{end}_c") is not None and values.get(f"{end}_f") is not None:
                raise InputError(f"Give {end}_c or {end}_f, not both.")
        return values

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        low_c, high_c = self.ends_c
        for end_c in self.ends_c:
            if end_c is not None and not _RANGE_C[0] <= end_c <= _RANGE_C[1]:
                raise InputError(
                    f"{end_c:.0f} °C is no room's temperature. Keys end in _c for °C, and _f for °F."
                )
        if low_c is not None and high_c is not None and low_c > high_c:
            raise InputError("The low temperature is above the high one.")
        return self

    @property
    def ends_c(self) -> tuple[float | None, float | None]:
        return (
            self.low_c if self.low_f is None else FAHRENHEIT.to_c(self.low_f),
            self.high_c if self.high_f is None else FAHRENHEIT.to_c(self.high_f),
        )


class Band(Limits, When):
    zones: list[str] | None = Field(default=None, min_length=1)
    occupied: bool | None = None
    source: str | None = None

    @field_validator("zones", mode="before")
    @classmethod
    def _one_or_many(cls, zones: Any) -> Any:
        return [zones] if isinstance(zones, str) else zones

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.ends_c == (None, None) and self.occupied is None:
            raise InputError("A band needs low_c or high_c (or low_f, high_f).")
        return self


class ComfortFile(Limits, UserFile):
    occupied: bool | None = None
    band: list[Band] = Field(default_factory=list, max_length=MAX_BANDS)


def read_comfort(path: Path, zones: tuple[str, ...]) -> tuple[Rule, ...]:
    """A zone with an occupied band on a weekly schedule is unoccupied outside its bands."""
    file, rules = ComfortFile.read(path), []
    if file.ends_c == (None, None) and not file.band:
        raise InputError(f"{path} has no band. Give low_c and high_c, or [[band]] tables.")
    for number, band in enumerate(file.band, 1):
        try:
            named = [match_name("zone", name, zones) for name in band.zones] if band.zones else zones
        except InputError as error:
            raise InputError(f"{path}: band.{number}: {error}") from None
        occupied = True if band.occupied is None and band.period.is_weekly else band.occupied
        low_c, high_c = band.ends_c
        rules.append(
            Rule(
                zones=np.isin(zones, named), period=band.period, low_c=low_c, high_c=high_c, occupied=occupied
            )
        )
    low_c, high_c = file.ends_c
    first = [Rule(zones=np.ones(len(zones), bool), low_c=low_c, high_c=high_c, occupied=file.occupied)]
    scheduled = [rule.zones for rule in rules if rule.occupied and rule.period.is_weekly]
    if scheduled and file.occupied is None:
        first.append(Rule(zones=np.any(scheduled, axis=0), occupied=False))
    return (*first, *rules)
