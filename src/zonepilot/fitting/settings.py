from typing import Self

from pydantic import Field, field_validator, model_validator

from zonepilot.core.errors import InputError
from zonepilot.inputs.column_units import POWER_W, VALVE, unit_named
from zonepilot.inputs.settings import TableSettings


class FitSettings(TableSettings):
    """The flags of `zonepilot fit`."""

    zone: tuple[str, ...] = ()
    hvac: tuple[str, ...] = ()
    cooling: tuple[str, ...] = ()
    hvac_unit: str | None = None
    point_column: str | None = None
    value_column: str | None = None
    on_change: bool | None = None
    step_minutes: int | None = Field(default=None, ge=1, le=60)
    hold_out: float = Field(default=0.3, ge=0.05, le=0.8)
    capacity: float | None = Field(default=None, ge=1, le=1e8)

    @field_validator("hvac_unit")
    @classmethod
    def _known_hvac_unit(cls, unit: str | None) -> str | None:
        if unit is not None and unit_named(unit) not in POWER_W | VALVE:
            raise InputError(f"--hvac-unit takes one of {', '.join(POWER_W | VALVE)}, not {unit!r}.")
        return unit and unit_named(unit)

    @model_validator(mode="after")
    def _whole_steps_an_hour(self) -> Self:
        if 60 % (self.step_minutes or 60):
            raise InputError("--step-minutes must divide an hour, as 5, 15 and 60 do.")
        return self
