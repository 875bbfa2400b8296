"""Writing to devices that have no priority arrays, where nothing expires and a person shares our point."""

import logging
from collections.abc import Set
from dataclasses import replace
from math import inf
from typing import NamedTuple

from zonepilot.plants.live.claims import Override, PointClaims
from zonepilot.plants.live.driver import Claim, Driver, Failure, Point, Reading
from zonepilot.plants.live.outputs import (
    DIFFERS,
    KEPT,
    SAME,
    Outputs,
    Released,
    about,
    is_near,
    some_names,
    without,
)
from zonepilot.plants.live.site_map import PointSite

_NOT_TAKEN = "it has not taken the value that we wrote"
_WATCH_S = 3600.0
_log = logging.getLogger(__name__)


class _Sent(NamedTuple):
    """A write that has yet to show. `first` and `last` are the timestamps of its tries."""

    value: float
    before: float
    first: float
    last: float
    is_release: bool
    refusal: str


class RestoringOutputs(Outputs):
    """With no priority arrays, a release writes back the value that was saved before our first write.

    A point of ours that shows another value was changed by a person. It keeps that value, and is
    overridden until it has stayed unchanged for the site's `override_h`.
    """

    def __init__(self, site: PointSite, driver: Driver, point_claims: PointClaims) -> None:
        super().__init__(site, driver, point_claims)
        self._now = driver.clock().now().timestamp()
        self._sent: dict[Point, _Sent] = {}
        self._unseen = {point for point, _ in self.claims}  # since they were last read
        # Those that we have just let go, and may take again at the next step, each as it was left.
        self._watched: dict[Point, Override] = {}
        self._siblings = {
            at: [*unit.commands.values()] for unit in site.map.units for at in unit.commands.values()
        }

    def with_overrides(self, readings: dict[Point, Reading], now: float) -> dict[Point, Reading]:
        self._now, claims = now, self._point_claims
        self._watched = {at: each for at, each in self._watched.items() if now < each.since + _WATCH_S}
        found = self._look(
            {point for point, _ in claims.claims} | claims.overrides.keys() | self._watched.keys()
        )
        lasts_s = 3600 * self._site.override_h
        over = {
            at: Override(each.value, now)
            for at, each in claims.overrides.items()
            if now >= each.since + lasts_s
        }
        claims.set_overrides({at: each for at, each in claims.overrides.items() if at not in over})
        self._watched |= over
        ours = {point: each for point, each in found.items() if claims.owns((point, 0), each)}
        return {
            point: replace(
                reading,
                command=ours.get(point),
                overridden=reading.overridden or point in claims.overrides,
                problem=reading.problem or _NOT_TAKEN * self._is_lost(point),
            )
            for point, reading in readings.items()
        }

    def keep_alive(self) -> None:
        self._driver.keep_alive(bool(self.claims))

    def command(self, values: dict[Point, float]) -> dict[Point, str]:
        """A point that has its value already, or must wait its turn, is claimed and not written."""
        claims, found = self._point_claims, self._look(values.keys())
        unwritten = {point: each.cause for point, each in found.items() if isinstance(each, Failure)}
        unwritten |= dict.fromkeys(values.keys() & claims.overrides.keys(), "a person has just changed it")
        present = {
            at: each for at in without(values, unwritten) if not isinstance(each := found[at], Failure)
        }
        coming = present | {at: each.value for at, each in self._sent.items()}
        new = {at: values[at] for at in present if not is_near(coming[at], values[at], SAME)}
        least_s = self._site.min_write_s
        self.waiting = {at for at in new if 0 <= self._now - claims.commanded.get(at, -inf) < least_s}
        new = without(new, dict.fromkeys(self.waiting))
        if least_s:
            claims.commanded = claims.commanded | {
                at: self._now for each in new for at in self._siblings[each]
            }
        as_found = {(point, 0): about(value, SAME) for point, value in present.items()}
        unwritten |= claims.claim(as_found | self._ranges(new), present)
        # Until the write shows, the value from before it is no sign of a person.
        claims.extend({claim: each for claim, each in as_found.items() if claim[0] not in unwritten})
        if not (new := without(new, unwritten)):
            return unwritten
        self.keep_alive()
        failures = {}
        for point, shown in self._send(new, present, is_release=False).items():
            if isinstance(shown, Failure):
                failures[point] = shown.cause
            elif point in self._sent and not (self._site.settle_s and shown == present[point]):
                claims.extend({(point, 0): about(shown, SAME)})  # the device altered our value
                failures[point] = DIFFERS
        return failures | unwritten

    def release(self, claims: Set[Claim], force: bool = False) -> Released:
        """`force` adds nothing: without a claim there is no value to go back to.

        A value that is on its way back is neither freed nor stuck, for the site's `settle_s`.
        """
        listed, book = self.claims & claims, self._point_claims
        found = self._look({point for point, _ in listed})
        ours = listed & self.claims
        present = {point: each for point, _ in sorted(ours) if not isinstance(each := found[point], Failure)}
        due = {point: book.saved[point] for point in present if self._needs_restoring(point, present[point])}
        book.extend({(point, 0): about(value, SAME) for point, value in due.items()})
        found |= self._send(due, present, is_release=True)
        freed, stuck = dict[Point, Override](), dict[Claim, str]()
        for point, _ in ours:
            sent = self._sent.get(point)
            if isinstance(shown := found[point], Failure):
                stuck[point, 0] = shown.cause
            elif is_near(shown, book.saved[point], SAME) and not sent:
                freed[point] = Override(shown, self._now)
            elif not sent or sent.refusal or self._is_late(sent):
                stuck[point, 0] = (sent and sent.refusal) or KEPT
        book.drop({(point, 0) for point in freed})
        self._watched |= freed
        return Released(len(freed), stuck, set(listed - ours))

    def release_all(self, beside: Set[Claim] = frozenset(), force: bool = False) -> Released:
        self._sent.clear()  # so that nothing waits for another try
        try:
            released = super().release_all(beside, force)
        finally:
            self.keep_alive()
        if self.claims:
            _log.warning(
                "Sent back, and slow to show it: %s. The next start checks.", some_names(self.claims)
            )
        return released

    def _ranges(self, values: dict[Point, float]) -> dict[Claim, tuple[float, float]]:
        return {(point, 0): about(value, self._site.rounding) for point, value in values.items()}

    def _needs_restoring(self, point: Point, shown: float) -> bool:
        """Even if it shows the saved value, so long as a write of ours may yet arrive."""
        saved, sent = self._point_claims.saved[point], self._sent.get(point)
        if sent and sent.is_release:
            return self._now >= sent.last + self._site.settle_s
        return not (is_near(shown, saved, SAME) and self._point_claims.is_settled((point, 0)))

    def _is_late(self, sent: _Sent) -> bool:
        return self._now >= sent.first + self._site.settle_s

    def _is_lost(self, point: Point) -> bool:
        sent = self._sent.get(point)
        return sent is not None and not sent.is_release and self._is_late(sent)

    def _send(
        self, values: dict[Point, float], present: dict[Point, float], is_release: bool
    ) -> dict[Point, float | Failure]:
        """Returns what each then shows."""
        refused = self._driver.write(values)
        for point, value in values.items():
            first = old.first if (old := self._sent.get(point)) and old.value == value else self._now
            refusal = refused[point].cause if point in refused else ""
            self._sent[point] = _Sent(value, present[point], first, self._now, is_release, refusal)
        shown = self._driver.values(without(values, refused))
        for point, each in shown.items():
            self._note_shown(point, each)
        return shown | refused

    def _note_shown(self, point: Point, value: float | Failure) -> None:
        """A command may be rounded, even to the value that was there, which only time can tell."""
        if (sent := self._sent.get(point)) and not isinstance(value, Failure):
            may_be_rounded = not sent.is_release and (value != sent.before or self._is_late(sent))
            if is_near(value, sent.value, self._site.rounding if may_be_rounded else SAME):
                self._point_claims.confirm({(point, 0): about(value, SAME)})
                del self._sent[point]

    def _look(self, points: Set[Point]) -> dict[Point, float | Failure]:
        """Their values. A claim on one that a person has changed becomes an override.

        One that is back at its saved value after we could not see it was reset, as by a restart.
        """
        claims, found = self._point_claims, self._driver.values(sorted(points))
        changed, reset = dict[Point, Override](), set[Point]()
        for point, value in found.items():
            if isinstance(value, Failure):
                self._unseen.add(point)
                self._watched.pop(point, None)
                continue
            self._note_shown(point, value)
            if (point, 0) in claims.claims:
                self._watched.pop(point, None)
                is_changed = not claims.owns((point, 0), value)
                if is_changed and point in self._unseen and is_near(value, claims.saved[point], SAME):
                    reset.add(point)
                    is_changed = False
            else:
                left = claims.overrides.get(point) or self._watched.get(point)
                is_changed = left is not None and not is_near(value, left.value, SAME)
            if is_changed:
                changed[point] = Override(value, self._now)
            self._unseen.discard(point)
        claims.set_overrides(claims.overrides | changed)
        claims.drop({(point, 0) for point in reset | claims.overrides.keys()})
        self._sent = {point: each for point, each in self._sent.items() if (point, 0) in claims.claims}
        return found
