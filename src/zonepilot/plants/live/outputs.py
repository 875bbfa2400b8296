"""With `restoring.py`, the only code that writes to a device. Every write and release is read back."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

from zonepilot.core.errors import RunError
from zonepilot.plants.live.claims import PointClaims
from zonepilot.plants.live.driver import SILENT, Claim, Driver, Failure, Point, PriorityDriver, Reading
from zonepilot.plants.live.roles import BEATS
from zonepilot.plants.live.site_map import PointSite

SAME = 0.01  # of a value that the device has already rounded
DIFFERS, KEPT = "it reads back another value than we wrote", "it kept our value"
_log = logging.getLogger(__name__)


class StillHeldError(RunError):
    """A point could not be released."""


class Released(NamedTuple):
    """`stuck` may still be held, and say why. `others` hold a value that is not known to be ours."""

    freed: int
    stuck: dict[Claim, str]
    others: set[Claim]


class Outputs(ABC):
    """Values are in the devices' own units. `waiting` has the points that the last command put off."""

    def __init__(self, site: PointSite, driver: Driver, point_claims: PointClaims) -> None:
        self._site, self._driver, self._point_claims = site, driver, point_claims
        self.priority, self.waiting = driver.priority, set[Point]()

    @property
    def claims(self) -> frozenset[Claim]:
        return self._point_claims.claims

    def with_overrides(self, readings: dict[Point, Reading], now: float) -> dict[Point, Reading]:
        """Sets `command` and `overridden` where the protocol cannot tell them. `now` is a timestamp."""
        return readings

    def keep_alive(self) -> None:  # noqa: B027
        """After each round."""

    def is_foreign(self, point: Point, reading: Reading) -> bool:
        """Whether our priority holds a value that is not known to be ours."""
        value = reading.command
        return value is not None and not self._point_claims.owns((point, self.priority), value)

    @abstractmethod
    def command(self, values: dict[Point, float]) -> dict[Point, str]:
        """In this order. Returns the points that did not take, and why."""

    @abstractmethod
    def release(self, claims: Set[Claim], force: bool = False) -> Released:
        """Looks first, since someone else may have written there. With `force`, any slot is emptied."""

    def beat(self, last: dict[Point, Reading]) -> dict[Point, str]:
        """Moves each heartbeat on from its last reading. Returns those that did not take, and why."""
        in_slots = [point for point, reading in last.items() if self.priority and reading.commandable]
        unlisted = self._point_claims.claim({(point, self.priority): (0, BEATS) for point in in_slots})
        values = {
            point: 1 - reading.value if point.is_binary else reading.value // 1 % BEATS + 1
            for point, reading in last.items()
            if point not in unlisted
        }
        refused = self._driver.write(values)
        return self._mismatches(values, refused) | unlisted

    def release_all(self, beside: Set[Claim] = frozenset(), force: bool = False) -> Released:
        """Every claim, and those `beside`. Raises if any may still be held."""
        first = self.release(self.claims | beside, force)
        self._driver.forget_silence()
        second = self.release(first.stuck.keys(), force)
        if others := first.others | second.others:
            _log.warning("Not known to be ours, and so left as it is: %s.", some_names(others))
        if second.stuck:
            (point, _), cause = min(second.stuck.items())
            raise StillHeldError(
                f"{len(second.stuck)} point(s) may still be held, such as {point}: {cause}. "
                f"When that is mended, run `zonepilot {self._site.plant} release`."
            )
        return Released(first.freed + second.freed, {}, others)

    def _mismatches(self, written: dict[Point, float], failures: dict[Point, Failure]) -> dict[Point, str]:
        shown = self._driver.values(without(written, failures)) | failures
        return {
            point: answer.cause if isinstance(answer, Failure) else DIFFERS
            for point, value in written.items()
            if not is_near(answer := shown[point], value, self._site.rounding)
        }


class PriorityOutputs(Outputs):
    """A release empties our slot of the priority array, and the device goes by the next."""

    _driver: PriorityDriver

    def command(self, values: dict[Point, float]) -> dict[Point, str]:
        unlisted = self._point_claims.claim(
            {
                (point, self.priority): about(value, self._site.rounding)
                for point, value in values.items()
                if not self._point_claims.owns((point, self.priority), value)
            }
        )
        values = without(values, unlisted)
        refused = self._driver.write(values)
        slots = self._driver.slots([(point, self.priority) for point in without(values, refused)])
        # Whatever a device made of a write that it took, that is what we must release.
        known = {claim: value for claim, value in slots.items() if isinstance(value, int | float)}
        self._point_claims.confirm({claim: about(value, SAME) for claim, value in known.items()})
        failures = refused | {
            point: each if isinstance(each, Failure) else Failure(DIFFERS)
            for (point, priority), each in slots.items()
            if (point, priority) not in known
        }
        return self._mismatches(values, failures) | unlisted

    def release(self, claims: Set[Claim], force: bool = False) -> Released:
        listed, found = self.claims, self._driver.slots(claims)
        unread = {claim: each.cause for claim, each in found.items() if isinstance(each, Failure)}
        filled = {claim for claim, each in found.items() if each is not None} - unread.keys()
        others = {claim for claim in filled if not (force or self._point_claims.owns(claim, found[claim]))}
        # An empty slot of ours too, as a write that got no answer may still be on its way.
        ours = {
            claim
            for claim in claims - others
            if found[claim] != SILENT and (claim in listed or (force and found[claim] is not None))
        }
        silent = {claim for claim, each in self._driver.relinquish(sorted(ours)).items() if each == SILENT}
        stuck = {claim: cause for claim, cause in unread.items() if claim not in ours}
        for claim, value in (dict.fromkeys(silent, SILENT) | self._driver.slots(ours - silent)).items():
            if value is not None:
                stuck[claim] = value.cause if isinstance(value, Failure) else KEPT
        self._point_claims.drop(set(claims - stuck.keys()))
        return Released(len(filled - others - stuck.keys()), stuck, others)


def without(values: dict[Point, float], points: Mapping[Point, object]) -> dict[Point, float]:
    return {point: value for point, value in values.items() if point not in points}


def about(value: float, margin: float) -> tuple[float, float]:
    return value - margin, value + margin


def is_near(answer: Any, value: float, margin: float) -> bool:
    return isinstance(answer, int | float) and abs(answer - value) <= margin


def some_names(claims: Iterable[Claim]) -> str:
    names = [f"{point} at priority {level}" if level else str(point) for point, level in sorted(claims)]
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
