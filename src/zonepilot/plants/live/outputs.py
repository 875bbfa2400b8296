"""The only code that writes to a device. Every write and release is read back."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Set
from contextlib import closing
from dataclasses import replace
from time import time
from typing import Any, NamedTuple

from zonepilot.core.errors import RunError
from zonepilot.plants.live.claims import Override, PointClaims, lock_devices
from zonepilot.plants.live.driver import SILENT, Claim, Driver, Failure, Point, PriorityDriver, Reading
from zonepilot.plants.live.roles import BEATS
from zonepilot.plants.live.site_map import PointSite

_ROUNDING = 0.26  # some devices keep half degrees
_SAME = 0.01  # of a value that the device has already rounded
_DIFFERS, _KEPT = "it reads back another value than we wrote", "it kept our value"
_log = logging.getLogger(__name__)


class StillHeldError(RunError):
    """A point could not be released."""


class Released(NamedTuple):
    """`stuck` may still be held, and say why. `others` hold a value that is not known to be ours."""

    freed: int
    stuck: dict[Claim, str]
    others: set[Claim]


class Outputs(ABC):
    """Values are in the devices' own units."""

    def __init__(self, site: PointSite, driver: Driver, point_claims: PointClaims) -> None:
        self._site, self._driver, self._point_claims = site, driver, point_claims
        self.priority = driver.priority

    @property
    def claims(self) -> frozenset[Claim]:
        return self._point_claims.claims

    def with_overrides(self, readings: dict[Point, Reading], now: float) -> dict[Point, Reading]:
        """Sets `command` and `overridden` where the protocol cannot tell them. `now` is a timestamp."""
        return readings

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
        return _mismatches(values, self._driver.values(_without(values, refused)) | refused) | unlisted

    def release_all(self, beside: Set[Claim] = frozenset(), force: bool = False) -> Released:
        """Every claim, and those `beside`. Raises if any may still be held."""
        first = self.release(self.claims | beside, force)
        self._driver.forget_silence()
        second = self.release(first.stuck.keys(), force)
        if others := first.others | second.others:
            _log.warning("Not known to be ours, and so left as it is: %s.", _some(others))
        if second.stuck:
            (point, _), cause = min(second.stuck.items())
            raise StillHeldError(
                f"{len(second.stuck)} point(s) may still be held, such as {point}: {cause}. "
                f"When that is mended, run `zonepilot {self._site.plant} release`."
            )
        return Released(first.freed + second.freed, {}, others)

    def _new_ranges(self, values: dict[Point, float]) -> dict[Claim, tuple[float, float]]:
        return {
            (point, self.priority): _about(value, _ROUNDING)
            for point, value in values.items()
            if not self._point_claims.owns((point, self.priority), value)
        }


class PriorityOutputs(Outputs):
    """A release empties our slot of the priority array, and the device goes by the next."""

    _driver: PriorityDriver

    def command(self, values: dict[Point, float]) -> dict[Point, str]:
        unlisted = self._point_claims.claim(self._new_ranges(values))
        values = _without(values, unlisted)
        refused = self._driver.write(values)
        slots = self._driver.slots([(point, self.priority) for point in _without(values, refused)])
        # Whatever a device made of a write that it took, that is what we must release.
        known = {claim: value for claim, value in slots.items() if isinstance(value, int | float)}
        self._point_claims.confirm({claim: _about(value, _SAME) for claim, value in known.items()})
        failures = refused | {
            point: each if isinstance(each, Failure) else Failure(_DIFFERS)
            for (point, priority), each in slots.items()
            if (point, priority) not in known
        }
        return _mismatches(values, self._driver.values(_without(values, failures)) | failures) | unlisted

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
                stuck[claim] = value.cause if isinstance(value, Failure) else _KEPT
        self._point_claims.drop(set(claims - stuck.keys()))
        return Released(len(filled - others - stuck.keys()), stuck, others)


class RestoringOutputs(Outputs):
    """With no priority arrays, a release writes back the value that was saved before our first write.

    A point of ours that shows another value was changed by a person. It keeps that value, and is
    overridden until it has stayed unchanged for the site's `override_h`.
    """

    def __init__(self, site: PointSite, driver: Driver, point_claims: PointClaims) -> None:
        super().__init__(site, driver, point_claims)
        self._now = time()

    def with_overrides(self, readings: dict[Point, Reading], now: float) -> dict[Point, Reading]:
        self._now, claims = now, self._point_claims
        found = self._look({point for point, _ in claims.claims} | claims.overrides.keys())
        lasts_s = 3600 * self._site.override_h
        claims.set_overrides(
            {at: each for at, each in claims.overrides.items() if now < each.since + lasts_s}
        )
        ours = {point: each for point, each in found.items() if claims.owns((point, 0), each)}
        return {
            point: replace(
                reading, command=ours.get(point), overridden=reading.overridden or point in claims.overrides
            )
            for point, reading in readings.items()
        }

    def command(self, values: dict[Point, float]) -> dict[Point, str]:
        claims, found = self._point_claims, self._look(values.keys())
        unwritten = {point: each.cause for point, each in found.items() if isinstance(each, Failure)}
        unwritten |= dict.fromkeys(values.keys() & claims.overrides.keys(), "a person has just changed it")
        values = _without(values, unwritten)
        saved = {point: each for point in values if not isinstance(each := found[point], Failure)}
        unwritten |= claims.claim(self._new_ranges(values), saved)
        values = _without(values, unwritten)
        # Until the write shows, the value from before it is no sign of a person.
        claims.extend({(point, 0): _about(saved[point], _SAME) for point in values})
        refused = self._driver.write(values)
        shown = self._driver.values(_without(values, refused))
        failures = _mismatches(values, shown | refused)
        kept = {(at, 0): _about(each, _SAME) for at, each in shown.items() if not isinstance(each, Failure)}
        claims.extend(kept)  # the device may have altered our value, or may yet take it
        claims.confirm({claim: each for claim, each in kept.items() if claim[0] not in failures})
        return failures | unwritten

    def release(self, claims: Set[Claim], force: bool = False) -> Released:
        """`force` adds nothing: without a claim there is no value to go back to."""
        listed = self.claims & claims
        found = self._look({point for point, _ in listed})
        ours = listed & self.claims
        failures = {point: each.cause for point, each in found.items() if isinstance(each, Failure)}
        saved = {point: self._point_claims.saved[point] for point, _ in sorted(ours) if point not in failures}
        self._point_claims.extend({(point, 0): _about(value, _SAME) for point, value in saved.items()})
        refused = self._driver.write(saved)
        shown = self._driver.values(_without(saved, refused))
        failures |= _mismatches(saved, shown | refused, _SAME, _KEPT)
        stuck = {(point, 0): cause for point, cause in failures.items()}
        self._point_claims.drop(set(ours - stuck.keys()))
        return Released(len(ours) - len(stuck), stuck, set(listed - ours))

    def _look(self, points: Set[Point]) -> dict[Point, float | Failure]:
        """Their values. A claim on one that a person has changed becomes an override."""
        claims, found, changed = self._point_claims, self._driver.values(sorted(points)), {}
        for point, value in found.items():
            if isinstance(value, Failure):
                continue
            if point in claims.overrides:
                is_changed = not _is_near(value, claims.overrides[point].value, _SAME)
            else:
                is_changed = (point, 0) in claims.claims and not claims.owns((point, 0), value)
            if is_changed:
                changed[point] = Override(value, self._now)
        claims.set_overrides(claims.overrides | changed)
        claims.drop({(point, 0) for point in claims.overrides})
        return found


def outputs_of(site: PointSite, driver: Driver, point_claims: PointClaims) -> Outputs:
    kind = PriorityOutputs if isinstance(driver, PriorityDriver) else RestoringOutputs
    return kind(site, driver, point_claims)


def release_site(site: PointSite, force: bool = False) -> int:
    """After a run was killed. Returns how many points were held. Raises if any is left at our priority."""
    with (
        lock_devices(site.map.commanded_devices),
        closing(site.connect()) as driver,
        closing(PointClaims(site, driver)) as point_claims,
    ):
        try:
            mapped = {(point, driver.priority) for point in site.map.outputs}
            count, _, others = outputs_of(site, driver, point_claims).release_all(mapped, force)
        finally:
            for problem in dict.fromkeys(point_claims.unread.values()):
                _log.warning("%s", problem)
    if others and driver.priority:
        raise RunError(
            f"Released {count} point(s), and left {len(others)} that may be another system's. "
            "If they are ours, as after a run by another user or machine, add --force."
        )
    return count


def _without(values: dict[Point, float], points: Mapping[Point, object]) -> dict[Point, float]:
    return {point: value for point, value in values.items() if point not in points}


def _about(value: float, margin: float) -> tuple[float, float]:
    return value - margin, value + margin


def _is_near(answer: Any, value: float, margin: float) -> bool:
    return isinstance(answer, int | float) and abs(answer - value) <= margin


def _mismatches(
    written: dict[Point, float], shown: Mapping[Point, Any], margin: float = _ROUNDING, cause: str = _DIFFERS
) -> dict[Point, str]:
    return {
        point: answer.cause if isinstance(answer, Failure) else cause
        for point, value in written.items()
        if not _is_near(answer := shown[point], value, margin)
    }


def _some(claims: Iterable[Claim]) -> str:
    names = [f"{point} at priority {level}" if level else str(point) for point, level in sorted(claims)]
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
