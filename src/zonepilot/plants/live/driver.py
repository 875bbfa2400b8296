"""The interface to a building's protocol: read, write and release named points."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from zonepilot.core.units import Scale
from zonepilot.plants.live.clock import Clock


class Point(NamedTuple):
    """`name` is unique on its `device`, which is what gets locked, and what can fall silent."""

    device: str
    name: str
    sort: Literal["analog", "binary", "multi-state"] = "analog"

    @property
    def is_binary(self) -> bool:
        return self.sort == "binary"

    @property
    def has_states(self) -> bool:
        """And so no units."""
        return self.sort != "analog"

    def __str__(self) -> str:
        return f"{self.name}@{self.device}"


Claim = tuple[Point, int]  # and its priority, which is 0 where the protocol has none


@dataclass(frozen=True)
class Failure:
    cause: str


SILENT = Failure("the device does not answer")
SWITCHED_OFF = Failure("it is off, or in another mode")  # which is no fault, though a release must wait


@dataclass(frozen=True)
class Reading:
    """A point as it was last read. Most drivers set only `value` or `problem`, and `scale` or `factor`."""

    value: float = math.nan
    """In SI, with a percentage as a share and a counter in kWh. NaN where there is a problem."""
    problem: str = ""
    """Why it cannot be used: `SILENT.cause` if its device does not answer."""
    units: str = ""
    """As the device names them."""
    scale: Scale | None = None
    """Of a temperature."""
    factor: float = 1.0
    """From the device's units to SI, where it has no scale."""
    step: float = 0.0
    """Of a setpoint that takes only its multiples, in the device's units."""
    ends: tuple[float, float] = (-math.inf, math.inf)
    """The lowest and highest that such a setpoint takes."""
    degrees: str = ""
    """The symbol of its units, if those are degrees, whatever the point is mapped as."""
    is_percent: bool = False
    is_power: bool = False
    """Of a meter that gives watts, and is no counter."""
    is_counter: bool = False
    """Of a zone's HVAC point that gives kWh so far."""
    commandable: bool = True
    command: Any = None
    """What our priority holds, in the device's units. It need not be ours."""
    overridden: bool = False
    """By a person or another system."""
    delays_commands: bool = False
    """It is in a minimum on or off time, and will obey when that is up."""
    implausible: bool = False
    """The reading is sound, but suggests that the wrong point is mapped."""

    def to_device(self, value: float) -> float:
        return self.scale.shown(value) if self.scale else value / self.factor

    def from_device(self, value: float) -> float:
        return self.scale.to_c(value) if self.scale else value * self.factor


class Driver(ABC):
    """One connection, used by one thread. A device's failure is returned, and never raised.

    Values are in the device's units, except in a `Reading`. A point is released by writing back the value
    that it had, unless this is a `PriorityDriver`.
    """

    priority = 0

    @abstractmethod
    def read(self) -> dict[Point, Reading]:
        """Every mapped point."""

    @abstractmethod
    def values(self, points: Collection[Point]) -> dict[Point, float | Failure]:
        """Read afresh, to see whether a write took. A point may be one that an earlier site file mapped."""

    @abstractmethod
    def write(self, values: Mapping[Point, float]) -> dict[Point, Failure]:
        """In this order. Returns those that failed."""

    @abstractmethod
    def clock(self) -> Clock:
        """The site's."""

    @abstractmethod
    def close(self) -> None: ...

    def point(self, name: str, device: str) -> Point:
        """As a claim stored it, and equal to the mapped one. Raises `ValueError` if no point is so named."""
        return Point(device, name)

    def forget_silence(self) -> None:  # noqa: B027
        """If it skips devices that were silent, the next call must ask them all."""

    def alarms(self) -> dict[str, str]:
        """Of faults that only this protocol has, each by a key of its own, as of the last `read`."""
        return {}

    def keep_alive(self, is_holding: bool) -> None:  # noqa: B027
        """With no priority arrays: called each round, and last of all, with whether any point is ours."""


class PriorityDriver(Driver):
    """Of a protocol with priority arrays. It writes at `priority`, and a release empties that slot."""

    @abstractmethod
    def slots(self, claims: Collection[Claim]) -> dict[Claim, Any]:
        """What each of these priorities holds: a value, None, or a `Failure`."""

    @abstractmethod
    def relinquish(self, claims: Collection[Claim]) -> dict[Claim, Failure]:
        """Returns those that failed."""
