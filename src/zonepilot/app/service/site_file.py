"""The service's settings: read from the site file and the files that it names, and watched for edits."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from zonepilot.core.errors import InputError, explain_missing_extras
from zonepilot.core.files import Contents, pinned, read_toml
from zonepilot.core.fingerprint import fingerprint
from zonepilot.core.safety import SafetyLimits
from zonepilot.core.units import SCALES
from zonepilot.io.catalogue import office_hours_path
from zonepilot.io.tariff_file import read_tariff
from zonepilot.notes.processor import cause_of
from zonepilot.notes.reader import site_context_of
from zonepilot.plants.registry import PLANTS, plant_kind
from zonepilot.plants.settings import MAX_STEPS
from zonepilot.plants.terms import load_comfort_and_tariff
from zonepilot.runs.config import load_settings
from zonepilot.runs.settings import Settings, resolved
from zonepilot.runs.setup import refuse_mismatch

DEMO = Path(__file__).with_name("demo") / "site.toml"
_NAMING_TOML = ("comfort", "present_schedule", "thermal_model", "building", "boptest_map")
_SIMULATED_DEADLINE_S, _WATCH_S = 120.0, 0.5
Made = TypeVar("Made")


class SiteVersion(NamedTuple):
    """`files` has a hash of what each key names. `contents` has those files and the site file, as read.

    A session is made from `contents`, so a later edit cannot break it, however often it is made again.
    """

    settings: Settings
    files: dict[str, str]
    contents: Contents


class SiteFile:
    def __init__(self, path: Path, write: bool) -> None:
        self.path, self._write = path.absolute(), write
        self.name = "" if self.path == DEMO else str(self.path)  # an upgrade may move the built-in one
        self._watched: Contents = {self.path: None}
        self._read = self._seen = self._stamps()

    def read(self) -> SiteVersion:
        before, self._watched = self._stamps(), {}
        try:
            return self._version(self._watched)
        finally:
            self._read = self._stamps()
            self._read |= {path: each for path, each in before.items() if path in self._read}

    def as_stored(self, contents: Contents) -> SiteVersion | None:
        """None if they are of another site file, or will no longer do."""
        with suppress(InputError):
            return self._version(contents.copy()) if self.path in contents else None
        return None

    def was_edited(self) -> bool:
        """Since it was read, and not since the last call: an editor may save in several writes."""
        before, self._seen = self._seen, self._stamps()
        return self._read != self._seen == before

    @explain_missing_extras()
    def _version(self, contents: Contents) -> SiteVersion:
        """Checked as far as it can be with the plant unopened."""
        with pinned(contents):
            settings, files = _for_the_service(self.path, self._write), {}
            refuse_mismatch(settings)
            others = {self.path}
            for key in _NAMING_TOML:
                if (path := Path(getattr(settings, key) or "")).suffix.lower() == ".toml":
                    _read_filled(path)
                    files[key], others = fingerprint(contents[path]), {*others, path}
            if settings.tariff:  # which may name a file of prices
                read_tariff(settings.tariff, settings.price_file, None, settings.time_zone)
                files["tariff"] = fingerprint([each for at, each in contents.items() if at not in others])
            if (kind := plant_kind(settings.plant)).zones:
                zones, priced = kind.zones(settings), {"objective": "energy"} if kind.has_prices else {}
                load_comfort_and_tariff(
                    settings.model_copy(update=priced), zones, wall_clock=settings.time_zone
                )
                limits = SafetyLimits.of(settings.safety, zones)
                site_context_of(settings.aliases, zones, limits, SCALES[settings.units])
        return SiteVersion(settings, files, contents)

    def _stamps(self) -> dict[Path, object]:
        return {each: _stamp(each) for each in self._watched}


class Versions:
    """Which version is in force: an `edit` once it works, and else the last one that did, as `stored`.

    `on_refusal` is given an alarm's key, and its text if there is one.
    """

    def __init__(
        self, site_file: SiteFile, stored: SiteVersion | None, on_refusal: Callable[[str, str], None]
    ) -> None:
        self._site_file, self._stored, self._on_refusal = site_file, stored, on_refusal
        self._good = site_file.as_stored(stored.contents) if stored else None
        self.edit: SiteVersion | None = None
        self._refusal, self._watched_at = "", 0.0
        self._read()

    @property
    def latest(self) -> SiteVersion:
        latest = self.edit or self._good
        assert latest is not None
        return latest

    def watch(self) -> bool:
        """Whether the files have been edited, and so read again."""
        if time.monotonic() - self._watched_at < _WATCH_S:
            return False
        self._watched_at = time.monotonic()
        if not self._site_file.was_edited():
            return False
        before = self.edit
        self._read()
        self._on_refusal("site file", self._refusal)
        return self.edit != before

    def apply(self, make: Callable[[SiteVersion], Made]) -> Made:
        """An edit is at fault only if the last good version works. While neither does, both are tried."""
        try:
            try:
                made, self._good = make(self.latest), self.latest
            except Exception as error:
                if not (self.edit and self._good):
                    raise
                try:
                    made = make(self._good)
                except InputError:
                    raise error from None
                self._refuse(error)
            self.edit = None
            return made
        finally:
            self._on_refusal("site file", self._refusal)

    def _read(self) -> None:
        try:
            read = self._site_file.read()
            if earlier := self._good or self._stored:
                _refuse_change(earlier.settings, read.settings, self._site_file.path in earlier.contents)
        except Exception as error:
            if not (self._good or self.edit):
                raise
            self.edit = None if self._good else self.edit
            self._refuse(error)
        else:
            self._refusal = ""
            self.edit = None if self._good and read.contents == self._good.contents else read

    def _refuse(self, error: Exception) -> None:
        self._refusal = f"An edit was refused, and the earlier settings stay in force. {cause_of(error)}"


def _refuse_change(old: Settings, new: Settings, is_an_edit: bool) -> None:
    """Of what the record and all that was learnt depend on. `is_an_edit` if both came from one file."""
    before, after = _identity(old), _identity(new)
    changed = [key for key in before if before[key] != after[key]]
    if is_an_edit and len(changed) == 1 and "." in changed[0]:  # of its name and address, it keeps one
        return
    for key in changed:
        raise InputError(
            f"{key} is {before[key] or 'unset'} in this service's record. To change it, use another --state."
        )


def _identity(settings: Settings) -> dict[str, object]:
    return settings.model_dump(include={"plant", "step_s", "actuation", "testcase"}) | {
        "building": None if plant_kind(settings.plant).live else Path(settings.building).stem,
        "bacnet.name": settings.bacnet.name,
        "bacnet.device": settings.bacnet.device,
        "homeassistant.name": settings.homeassistant.name,
        "homeassistant.url": settings.homeassistant.url,
    }


def _for_the_service(path: Path, write: bool) -> Settings:
    given, defaults = _read_filled(path), dict[str, Any]()
    settings = load_settings(path, {})
    kind = plant_kind(settings.plant)
    if settings.controller in ("supervisor", "patterns") or not given.keys() & {"controller", "preset"}:
        defaults["controller"] = settings.supervisor.controller or "adaptive"
    if settings.controller == "patterns":
        defaults["supervisor.reader"] = "none"
    if "setpoint" in kind.actuations:
        defaults["actuation"] = settings.actuation or (None if kind.actuation else "setpoint")
    if kind.has_physics:
        defaults["comfort"] = settings.comfort or office_hours_path()
    if not kind.live:
        defaults["safety.deadline_s"] = settings.safety.deadline_s or _SIMULATED_DEADLINE_S
    if settings.plant not in PLANTS:
        defaults["steps"] = given.get("steps", MAX_STEPS)
    settings = resolved(load_settings(path, defaults))
    problems = {
        "The service drives setpoints, so leave out actuation = valve.": settings.actuation == "valve",
        "The service always has the guard on. Leave out guard.": settings.guard is False,
        "true_facts and true_comfort are for runs and studies.": settings.true_facts or settings.true_comfort,
        "[forecast] is for a live plant.": not kind.live and settings.forecast != Settings().forecast,
        "The service never ends, so a sensor_drift needs end_h.": any(
            each.kind == "sensor_drift" and not each.end_h for each in settings.faults
        ),
        "service.switchback and service.skip_to are for a simulation.": kind.live
        and (settings.service.switchback or settings.service.skip_to),
    }
    for problem in (problem for problem, is_met in problems.items() if is_met):
        raise InputError(f"{path}: {problem}")
    return settings.model_copy(update={"write": write or not kind.live})


def _read_filled(path: Path) -> dict[str, Any]:
    """An editor that is cut short leaves an empty file, which would mean every default."""
    if not (values := read_toml(path)):
        raise InputError(f"{path} is empty. Save it again.")
    return values


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size
