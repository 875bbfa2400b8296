"""The service's settings: read from the site file, watched for edits, and kept for when that is broken."""

from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from zonepilot.core.errors import InputError
from zonepilot.core.files import make_folder, read_text, read_toml, write_atomically
from zonepilot.core.safety import SafetyLimits
from zonepilot.core.units import SCALES
from zonepilot.io.catalogue import office_hours_path
from zonepilot.notes.reader import site_context_of
from zonepilot.plants.registry import plant_kind
from zonepilot.plants.terms import load_comfort_and_tariff
from zonepilot.runs.config import load_settings
from zonepilot.runs.settings import Settings, resolved
from zonepilot.runs.setup import refuse_mismatch

DEMO = Path(__file__).with_name("demo") / "site.toml"
_SMALL_FILES = ("comfort", "tariff", "present_schedule", "thermal_model")
_FIXED = ("plant", "step_s", "actuation")  # what has been learnt and recorded depends on them
_SIMULATED_DEADLINE_S = 120.0


class SiteVersion(NamedTuple):
    """`files` has the text of the TOML files that the settings name, by key, and a stamp of any other."""

    settings: Settings
    files: dict[str, str]


class SiteFile:
    def __init__(self, path: Path, write: bool) -> None:
        self.path, self._write = path.absolute(), write
        self.name = "" if self.path == DEMO else str(self.path)  # an upgrade may move the built-in one
        self._watched = [self.path]
        self._read = self._seen = self._stamps()

    def read(self) -> SiteVersion:
        """Checked as far as it can be with the plant unopened."""
        self._read = self._stamps()
        settings = _for_the_service(self.path, self._write)
        named = {key: path for key in _SMALL_FILES if (path := getattr(settings, key))}
        self._watched = [self.path, *named.values()]
        self._read = self._read[:1] + self._stamps()[1:]
        refuse_mismatch(settings)
        if zones_of := plant_kind(settings.plant).zones:
            zones = zones_of(settings)
            load_comfort_and_tariff(settings, zones, wall_clock=settings.time_zone)
            site_context_of(settings.aliases, zones, SafetyLimits.of(settings.safety, zones), SCALES["si"])
        return SiteVersion(settings, {key: _content(path) for key, path in named.items()})

    def was_edited(self) -> bool:
        """Since it was read, and not since the last call: an editor may save in several writes."""
        before, self._seen = self._seen, self._stamps()
        return self._read != self._seen == before

    def last_good(self, stored: SiteVersion, folder: Path) -> SiteVersion:
        """The files that have changed since are put in this folder as they were, and read from there."""
        changes: dict[str, Any] = {"write": stored.settings.write and self._writes(stored.settings)}
        for key, text in stored.files.items():
            path = getattr(stored.settings, key)
            if path.suffix == ".toml" and not (path.is_file() and _content(path) == text):
                make_folder(folder)
                write_atomically(copy := folder / f"{key}.toml", text.encode())
                changes[key] = copy.absolute()
        return SiteVersion(stored.settings.model_copy(update=changes), stored.files)

    def _writes(self, settings: Settings) -> bool:
        return self._write or not plant_kind(settings.plant).live

    def _stamps(self) -> list[str]:
        return [_stamp(each) for each in self._watched]


def refuse_change(old: Settings, new: Settings) -> None:
    for key in _FIXED:
        if (was := attrgetter(key)(old)) != attrgetter(key)(new):
            raise InputError(f"{key} is {was} in this service's record. To change it, use another --state.")


def _for_the_service(path: Path, write: bool) -> Settings:
    given, defaults = read_toml(path), dict[str, Any]()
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
    settings = resolved(load_settings(path, defaults))
    problems = {
        "The service drives setpoints, so leave out actuation = valve.": settings.actuation == "valve",
        "The service always has the guard on. Leave out guard.": settings.guard is False,
        "true_facts and true_comfort are for runs and studies.": settings.true_facts or settings.true_comfort,
        "[forecast] is for a live plant.": not kind.live and settings.forecast != Settings().forecast,
        "service.switchback and service.skip_to are for a simulation.": kind.live
        and (settings.service.switchback or settings.service.skip_to),
    }
    for problem in (problem for problem, is_met in problems.items() if is_met):
        raise InputError(f"{path}: {problem}")
    return settings.model_copy(update={"write": write or not kind.live})


def _content(path: Path) -> str:
    return read_text(path) if path.suffix == ".toml" else _stamp(path)


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size}"
