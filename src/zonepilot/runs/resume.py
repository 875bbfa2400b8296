"""What a resumed run must have in common with its start, and how a live one follows its site file."""

import json
import logging
from operator import attrgetter
from pathlib import Path
from typing import Any, TypedDict

from zonepilot.core import plugins
from zonepilot.core.errors import InputError
from zonepilot.core.files import read_toml
from zonepilot.core.fingerprint import fingerprint
from zonepilot.runs.controllers.kind import ControllerKind
from zonepilot.runs.controllers.numeric import present_schedule
from zonepilot.runs.head_start import head_start
from zonepilot.runs.record.reader import Run, read_header, refuse_export
from zonepilot.runs.settings import Settings, anchored
from zonepilot.runs.setup import Setup

# A record is of one controller, under one plan.
_FIXED = (
    "write",
    "plant",
    "controller",
    "actuation",
    "step_s",
    "seed",
    "history",
    "bacnet.switchback",
    "homeassistant.switchback",
)
_NEW_WORDING = "The built-in prompt has been reworded since this run began. Its later steps have the new one."
_log = logging.getLogger(__name__)


class SiteFile(TypedDict):
    """As `run.json` keeps it: its absolute `path`, and its `values` when it was last read."""

    path: str
    values: dict[str, Any]


def input_hashes(setup: Setup, kind: ControllerKind) -> dict[str, str]:
    """Whatever, beside the settings, decides what this controller's run does."""
    settings, context = setup.settings, setup.context
    inputs = {"site": context.site, "comfort or tariff": setup.comfort_and_tariff, **setup.traits.inputs}
    if context.thermal_model and not context.is_exact:
        inputs["thermal model"] = context.thermal_model.network
    if settings.present_schedule:
        inputs["present schedule"] = present_schedule(context)
    if settings.history:
        inputs["history"] = context.once(head_start).digest
    if context.demos.are_loaded or settings.demos != "auto":
        inputs["demonstrations"] = context.demos.sets
    if ":" in (settings.prompt.encoder or ""):
        inputs["encoder"] = plugins.source_of(str(settings.prompt.encoder))
    weights = " ".join(each.version for each in context.backends.values() if each.version)
    hashes = {name: fingerprint(value) for name, value in (inputs | kind.inputs(context)).items()}
    return hashes | ({"model": weights} if weights else {})


def refuse_other_parts(folder: Path, earlier: dict[str, Any], own: dict[str, str], setup: Setup) -> None:
    """`earlier` is the stored header, and `own` has the names of the user's objects, by kind."""
    if earlier["own"] != own:
        objects = ", ".join(f"{kind}={name}(...)" for kind, name in earlier["own"].items()) or "no objects"
        raise InputError(f"Resume {folder} as it was made: by zonepilot.run(load_run(...)), with {objects}.")
    if earlier["live"] and not setup.live:
        raise InputError(f"{folder} was made on a live plant, and this one does not say that it is.")
    if not (setup.live or setup.traits.simulated or setup.traits.copy):
        raise InputError(
            f"Cannot resume {folder}: that would send every recorded action to the plant again. "
            "Give a simulation `traits = PlantTraits(simulated=True)`, and real equipment live=True."
        )


def resumed_header(folder: Path, earlier: dict[str, Any], header: dict[str, Any]) -> dict[str, Any]:
    """The new header, with the earlier one's notes. It is refused if an input has changed."""
    notes = [*earlier["notes"], *header["notes"]]
    for name, digest in earlier["inputs"].items():
        if header["inputs"].get(name) == digest:
            continue
        if name != "template" or header["settings"]["template"]:
            raise InputError(f"Cannot resume {folder}: its {name} changed after it began. Start a new run.")
        _log.warning(_NEW_WORDING)
        notes.append(_NEW_WORDING)
    return header | {"notes": list(dict.fromkeys(notes))}


def read_site_file(path: Path) -> SiteFile:
    values = anchored(read_toml(path), path.parent)
    return {"path": str(path.absolute()), "values": json.loads(json.dumps(values, default=str))}


def resumed_settings(run: Run, path: Path | None) -> tuple[Settings, SiteFile | None]:
    """The stored settings, with each key that has changed in the file. `path` says where that is now."""
    header = read_header(run.path)
    refuse_export(run.path)
    if not header["live"]:
        if path:
            raise InputError("--resume keeps a simulation's stored settings, so --config cannot go with it.")
        return run.settings, None
    before = header["site_file"] or {"path": None, "values": {}}
    if header["site_file"] and run.settings.write and not (before["path"] or path or header["own"]):
        raise InputError(f"{run.path} does not say which site file it was made from. Add --config FILE.")
    if not (path := path or (before["path"] and Path(before["path"]))):
        return run.settings, None
    if not path.is_file():
        raise InputError(f"There is no site file {path}. Say where it is now, with --config FILE.")
    now = read_site_file(path)
    try:
        settings = Settings.checked(_edited(run.settings.model_dump(), before["values"], now["values"]))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for key in _FIXED:
        if attrgetter(key)(settings) != attrgetter(key)(run.settings):
            raise InputError(f"Cannot resume {run.path}: {key} has changed in {path}. Start a new run.")
    if settings.model_dump() != run.settings.model_dump():
        _log.info("%s has been edited, and the run follows it from now on.", path)
    return settings, now


def _edited(stored: dict[str, Any], before: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """A key that was removed returns to its default. One that is as it was keeps what a flag made it."""
    values = dict(stored)
    for key in before | now:
        old, new = before.get(key, {}), now.get(key, {})
        if key in before and key in now and old == new:
            continue
        if all(isinstance(each, dict) for each in (stored.get(key), old, new)):
            values[key] = {name: each for name, each in stored[key].items() if name not in old or name in new}
            values[key] |= {name: each for name, each in new.items() if each != old.get(name)}
        elif key in now:
            values[key] = new
        else:
            values.pop(key, None)
    return values
