from typing import Annotated

from pydantic import Field

from zonepilot.core.limits import Limits

Kelvins = Annotated[float, Field(ge=0, le=30)]


class ZoneSafety(Limits):
    max_change_k: Annotated[Kelvins, Field(gt=0)] | None = None
    """The most that a setpoint may move in a step. Unset, 6."""
    max_valve_change: Annotated[float, Field(gt=0, le=2)] | None = None
    """The most that a valve may move in a step. Unset, 1."""
    dead_band_k: Kelvins | None = None
    """The least between heating and cooling. Unset, 1."""


class SafetySettings(ZoneSafety):
    """Unset, the safety limits are 12 and 32 °C."""

    deadline_s: float | None = Field(default=None, gt=0)
    """The longest wait for a decision. Unset, half a step, and on a real building at most two minutes."""
    zones: dict[str, ZoneSafety] = Field(default_factory=dict)
    """Other values for named zones, as in `[safety.zones.lab]`."""

    def __hash__(self) -> int:
        return hash(self.model_dump_json())
