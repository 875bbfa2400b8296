"""Who may command a device, and which of its points may hold a value of ours."""

import json
import logging
import math
import os
import socket
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
from filelock import FileLock, Timeout

from zonepilot.core.errors import InputError, WriteError
from zonepilot.core.files import refuse_newer, write_atomically
from zonepilot.plants.live.disk import Disk
from zonepilot.plants.live.driver import Claim, Driver, Point
from zonepilot.plants.live.site_map import PointSite

FORMAT = 1
Ranges = tuple[tuple[float, float], ...]  # in which a value there is ours, in the device's units
_ANY: Ranges = ((-math.inf, math.inf),)  # for a claim that was stored with no values
_log = logging.getLogger(__name__)


class Override(NamedTuple):
    """The value that a person gave a point, and the timestamp at which we first saw it."""

    value: float
    since: float


class _Stored(NamedTuple):
    held: dict[Claim, Ranges]
    saved: dict[Point, float]
    overrides: dict[Point, Override]
    commanded: dict[Point, float]


class PointClaims:
    """A claim reaches the disk before its write, and leaves after its release is read back.

    So whatever ends the process, the file names all that may be left. Only a new claim waits for the disk.
    `unread` says, by device, why its file could not be read. Such a file is never replaced.
    With no priority arrays, `saved` has the value from before each claim, and `overrides` outlast a restart,
    as does the timestamp at which each point was last `commanded`.
    """

    def __init__(self, site: PointSite, driver: Driver) -> None:
        self._disk = Disk()
        self._paths = {device: _folder(device) / "held.json" for device in site.map.commanded_devices}
        # These are replaced and never changed, since the disk's thread reads them.
        self._held: dict[Claim, Ranges] = {}
        self.saved: dict[Point, float] = {}
        self.overrides: dict[Point, Override] = {}
        self.commanded: dict[Point, float] = {}
        self._unsaved: dict[str, OSError] = {}
        self.unread: dict[str, str] = {}
        for device, path in self._paths.items():
            try:
                stored = self._disk.do(partial(_load, path, device, driver, site.plant))
                self._held |= stored.held
                self.saved |= stored.saved
                self.overrides |= stored.overrides
                self.commanded |= stored.commanded
            except OSError as error:
                self.unread[device] = f"Cannot read {path}: {error.strerror}."
            except InputError as error:
                self.unread[device] = str(error)

    @property
    def claims(self) -> frozenset[Claim]:
        return frozenset(self._held)

    def owns(self, claim: Claim, value: Any) -> bool:
        """Whether this value, found at the claim's priority, is one that we wrote."""
        return isinstance(value, int | float) and any(
            low <= value <= high for low, high in self._held.get(claim, ())
        )

    def is_settled(self, claim: Claim) -> bool:
        """Whether just one value is ours there, as after a write that has been read back."""
        return len(self._held[claim]) == 1

    def claim(
        self, ranges: Mapping[Claim, tuple[float, float]], present: Mapping[Point, float] | None = None
    ) -> dict[Point, str]:
        """Beside what is ours there already. Returns the points that must not be written, and why.

        Of the `present` values, those of points that are not yet ours are saved.
        """
        before, new, failures = self._held, self._extended(ranges), dict[Point, str]()
        self.saved = self.saved | {at: each for at, each in (present or {}).items() if (at, 0) not in before}
        self._held = before | new
        for device in {point.device for point, _ in new}:
            try:
                self._disk.do(partial(self._save, device))
            except OSError as error:
                cause = self._unwritten(device, error)
                failures |= {point: cause for point, _ in new if point.device == device}
        self._held = before | {claim: each for claim, each in new.items() if claim[0] not in failures}
        return failures

    def extend(self, ranges: Mapping[Claim, tuple[float, float]]) -> None:
        """These too are ours, at points that are claimed already."""
        self._change(self._held | self._extended(ranges))

    def confirm(self, ranges: Mapping[Claim, tuple[float, float]]) -> None:
        """Only these are ours there now."""
        self._change(self._held | {claim: (each,) for claim, each in ranges.items()})

    def drop(self, claims: set[Claim]) -> None:
        self._change({claim: each for claim, each in self._held.items() if claim not in claims})

    def set_overrides(self, overrides: dict[Point, Override]) -> None:
        devices = {point.device for point, _ in overrides.items() ^ self.overrides.items()}
        self.overrides = overrides
        for device in devices:
            self._disk.start(partial(self._save, device))

    def close(self) -> None:
        """A file that stays behind names too much, which is harmless: a release looks before it writes."""
        try:
            self._disk.do(lambda: None)
        except OSError as error:
            self._unsaved |= dict.fromkeys(self._paths.keys() - self.unread.keys(), error)
        if unsaved := self._unsaved.copy():
            device = min(unsaved)
            _log.warning("%s. No release depends on it.", self._unwritten(device, unsaved[device]))

    def _extended(self, ranges: Mapping[Claim, tuple[float, float]]) -> dict[Claim, Ranges]:
        return {
            claim: (*self._held.get(claim, ()), each)
            for claim, each in ranges.items()
            if each not in self._held.get(claim, ())
        }

    def _unwritten(self, device: str, error: OSError) -> str:
        if isinstance(error, WriteError):
            return str(error).removesuffix(".")
        return f"Cannot write {self._paths[device]}: {error.strerror}"

    def _change(self, held: dict[Claim, Ranges]) -> None:
        devices = {point.device for (point, _), _ in held.items() ^ self._held.items()}
        self._held = held
        for device in devices:
            self._disk.start(partial(self._save, device))

    def _save(self, device: str) -> None:
        held = sorted(each for each in self._held.items() if each[0][0].device == device)
        content = {
            "format": FORMAT,
            "held": [(point.name, priority) for (point, priority), _ in held],
            "values": [None if _ANY[0] in ranges else ranges for _, ranges in held],
        }
        if saved := {point.name: self.saved[point] for (point, priority), _ in held if not priority}:
            content["saved"] = saved
        if overrides := {at.name: each for at, each in self.overrides.items() if at.device == device}:
            content["overrides"] = overrides
        if commanded := {at.name: each for at, each in self.commanded.items() if at.device == device}:
            content["commanded"] = commanded
        try:
            write_atomically(self._paths[device], json.dumps(content).encode())
        except OSError as error:
            self._unsaved[device] = error
            raise
        self._unsaved.pop(device, None)


def _load(path: Path, device: str, driver: Driver, plant: str) -> _Stored:
    version, priorities = FORMAT, range(1, 17) if driver.priority else range(1)
    try:
        stored = json.loads(path.read_bytes())
        version, held = int(stored["format"]), stored.get("held")
        claims = {
            (driver.point(name, device), priorities[priorities.index(priority)]): (
                _ANY if ranges is None else tuple((float(low), float(high)) for low, high in ranges)
            )
            for (name, priority), ranges in zip(held, stored.get("values", [None] * len(held)), strict=True)
        }
        saved = {point: float(stored["saved"][point.name]) for point, priority in claims if not priority}
        overrides = {
            driver.point(name, device): Override(float(value), float(since))
            for name, (value, since) in stored.get("overrides", {}).items()
        }
        commanded = {
            driver.point(name, device): float(at) for name, at in stored.get("commanded", {}).items()
        }
    except FileNotFoundError:
        return _Stored({}, {}, {}, {})
    except (ArithmeticError, AttributeError, KeyError, RecursionError, TypeError, ValueError):
        claims = None
    refuse_newer(path, version, FORMAT)
    if claims is None or any(point.device != device for point, _ in claims):
        raise InputError(f"{path} is damaged. Run `zonepilot {plant} release`, and then delete it.")
    return _Stored(claims, saved, overrides, commanded)


@contextmanager
def lock_devices(devices: Iterable[str]) -> Iterator[list[str]]:
    """The locks end with the process, however it dies.

    Gives what kept a lock file from being made, which is a reason not to write but none not to release.
    """
    disk, problems = Disk(), []
    with ExitStack() as locks:
        for device in sorted(set(devices)):
            taken = InputError(f"Another run on this machine commands {device}. Stop it first.")
            if sys.platform == "linux":  # unlike a file, this name is one for all users and services
                try:
                    locks.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0zonepilot {device}")
                except OSError:
                    raise taken from None
            path = _folder(device) / ".lock"
            try:
                locks.callback(_unlock, disk, disk.do(partial(_lock, path)))
            except Timeout:
                raise taken from None
            except OSError as error:
                problems.append(f"Cannot write {path}: {error.strerror}. Mend that, or set ZONEPILOT_STATE.")
        yield problems


def _lock(path: Path) -> Any:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, thread_local=False)
    lock.acquire(blocking=False)
    return lock


def _unlock(disk: Disk, lock: Any) -> None:
    with suppress(OSError):
        disk.do(lock.release)


def _folder(device: str) -> Path:
    state = os.environ.get("ZONEPILOT_STATE") or platformdirs.user_state_dir("zonepilot")
    return Path(state, device.replace(":", "-"))
