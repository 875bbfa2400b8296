"""The only code that writes to a device. Every write and release is read back."""

from contextlib import closing

from zonepilot.core.errors import RunError
from zonepilot.plants.bacnet.claims import Claim, Ledger, sole_commander
from zonepilot.plants.bacnet.link import SILENT, Ask, Failure, Link, Write
from zonepilot.plants.bacnet.points import Point
from zonepilot.plants.bacnet.readings import SLOTS, VALUE
from zonepilot.plants.bacnet.settings import BacnetSettings

_ROUNDING = 0.26  # some devices keep half degrees
_NO_SUCH = ("unknown-object", "unknown-property")


class Outputs:
    def __init__(self, link: Link, ledger: Ledger, priority: int) -> None:
        self._link, self._ledger, self._priority = link, ledger, priority

    @property
    def claims(self) -> frozenset[Claim]:
        return self._ledger.claims

    def command(self, values: dict[Point, float], commandable: bool = True) -> dict[Point, str]:
        """In the devices' own units, and in this order. Returns the points that did not take, and why."""
        if commandable:
            self._ledger.set(self.claims | {(point, self._priority) for point in values})
        results = self._link.write([Write(point, value, self._priority) for point, value in values.items()])
        failures = {write.point: result.cause for write, result in results.items() if result}
        for ask, answer in self._link.read(
            Ask(each, VALUE) for each in values if each not in failures
        ).items():
            if isinstance(answer, Failure):
                failures[ask.point] = answer.cause
            elif not abs(answer - values[ask.point]) <= _ROUNDING:
                failures[ask.point] = "it reads back another value than we wrote"
        return failures

    def release(self, claims: frozenset[Claim]) -> dict[Point, str]:
        """Returns the points that may still be held, and why."""
        results = self._link.write([Write(point, None, priority) for point, priority in sorted(claims)])
        failures = {write.point: SILENT.cause for write, result in results.items() if result == SILENT}
        asks = [Ask(point, SLOTS) for point, _ in claims if point not in failures]
        answers = self._link.read(asks)
        for point, priority in claims:
            slots = answers.get(Ask(point, SLOTS), SILENT)
            if isinstance(slots, Failure) and not slots.cause.endswith(_NO_SUCH):
                failures[point] = slots.cause
            elif not isinstance(slots, Failure) and slots[priority - 1] is not None:
                failures[point] = "it kept our value after the release"
        self._ledger.set(self.claims - {claim for claim in claims if claim[0] not in failures})
        return failures

    def release_all(self) -> None:
        if self.release(self.claims) and (stuck := self.release(self.claims)):
            point, cause = next(iter(stuck.items()))
            raise RunError(
                f"{len(stuck)} point(s) may still be held, such as {point}: {cause}. "
                "When that is mended, run `zonepilot bacnet release`."
            )


def release_site(settings: BacnetSettings) -> int:
    """Whatever the ledger says, since it may be another user's. Returns how many points were held."""
    points, priority = settings.map.outputs, settings.priority
    devices = settings.map.commanded_devices
    with sole_commander(devices), closing(Link(settings, settings.map.first_device)) as link:
        ledger = Ledger(devices)
        slots = link.read(Ask(point, SLOTS) for point in points)
        unsure = {ask.point for ask, each in slots.items() if each == SILENT}
        held = {
            ask.point
            for ask, each in slots.items()
            if isinstance(each, tuple) and each[priority - 1] is not None
        }
        ledger.set(ledger.claims | {(point, priority) for point in held})
        others = {point for point, at in ledger.claims if at != priority or point not in points}
        Outputs(link, ledger, priority).release_all()
    if unsure:
        raise RunError(f"{min(unsure).device} does not answer, so its points may still be held.")
    return len(held | others)
