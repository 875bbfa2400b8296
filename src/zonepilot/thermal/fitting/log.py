from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from zonepilot.core.arrays import Bools, Floats, Times

MAX_FIT_ZONES = 200
MAX_FIT_STEPS = 400_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Log:
    """A building's history on an even grid, with NaN for what is unknown.

    Temperatures are those at `time`, and the rest are means over the step that follows. Heating and
    cooling are both positive, in watts or, where `in_valves`, as shares of full power.
    `without_hvac` names the zones that are known to have none.
    A fit does not use the setpoints in force, or the meters' `electric_w` and `gas_w`, or the air side:
    each zone's `damper` and `discharge_c`, and the name, `supply_c` and `fan` of its `air_handler`.
    """

    name: str
    zones: tuple[str, ...]
    step_s: float
    time: Times
    zone_temp_c: Floats
    outdoor_temp_c: Floats
    ghi_w_m2: Floats
    heating: Floats
    cooling: Floats
    in_valves: bool
    without_hvac: tuple[str, ...] = ()
    heating_setpoint_c: Floats | None = None
    cooling_setpoint_c: Floats | None = None
    electric_w: Floats | None = None
    gas_w: Floats | None = None
    air_handler: tuple[str, ...] = ()
    damper: Floats | None = None
    discharge_c: Floats | None = None
    supply_c: Floats | None = None
    fan: Floats | None = None

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, steps: slice) -> Self:
        parts: Any = {key: each[steps] for key, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **parts)

    @property
    def driven(self) -> Bools:
        """The steps whose weather and HVAC are all known."""
        driven: Bools = np.isfinite(
            self.outdoor_temp_c + self.ghi_w_m2 + (self.heating + self.cooling).sum(axis=1)
        )
        return driven

    @property
    def read(self) -> Bools:
        """The times at which every zone's temperature is known."""
        read: Bools = np.isfinite(self.zone_temp_c.sum(axis=1))
        return read

    @property
    def whole(self) -> Bools:
        """The steps, but the last, of which the temperatures before and after are known too."""
        return self.driven[:-1] & self.read[:-1] & self.read[1:]

    @property
    def complete(self) -> Bools:
        """The steps at which every point is known."""
        return self.driven & self.read

    @property
    def complete_days(self) -> float:
        return float(self.complete.sum() * self.step_s / 86_400)

    def steps_in(self, hours: float) -> int:
        return max(round(hours * 3600 / self.step_s), 1)
