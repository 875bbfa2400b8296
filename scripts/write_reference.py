"""Write docs/reference.md from the real commands and settings, describing each flag and key once."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel

from zonepilot import Settings
from zonepilot.agents.language.settings import PromptSettings
from zonepilot.analysis.study.definition import Study
from zonepilot.app.cli.main import app
from zonepilot.io.building_file import Zone
from zonepilot.plants.bacnet.tables import AirHandlerSettings, MeterSettings, ZoneSettings
from zonepilot.plants.boptest.point_map import PointMap, ZonePoints
from zonepilot.plants.homeassistant.settings import ThermostatSettings
from zonepilot.plants.live.trial import Switchback
from zonepilot.training.experts.settings import DatabaseSettings

PAGE = Path(__file__).parents[1] / "docs/reference.md"
MARK = "<!-- `make reference` writes everything below this line. -->\n"


def leaves(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each command that can be run, with its whole name."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaves(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def one_line(text: str) -> str:
    return " ".join(text.split())


def commands() -> Iterator[str]:
    every = dict(leaves(typer.main.get_command(app)))
    run_settings = [each for each in every["run"].params if each.name in Settings.model_fields]
    described = {(each.opts[0], each.help) for each in run_settings}
    yield "\n## Commands"
    for name, command in every.items():
        arguments, named, items = [], [], []
        for each in command.params:
            flag = "/".join([*each.opts, *each.secondary_opts])
            if each.param_type_name == "argument":
                arguments.append(f"`{each.metavar}`: {one_line(each.help)}")
            elif (each.opts[0], each.help) in described:
                named.append(f"`{flag}`")
            elif not each.hidden:
                described.add((each.opts[0], each.help))
                usage = " ".join(filter(None, (flag, each.metavar)))
                default = f" ({each.default})" if each.show_default and each.default else ""
                items.append(f"- `{usage}`{default}: {one_line(each.help)}")
        shared = [f"Takes {', '.join(named)}."] if named else []
        yield f"\n### {name}\n\n{' '.join([one_line(command.help), *arguments, *shared])}"
        if items:
            yield "\n" + "\n".join(items)


def settings() -> Iterator[str]:
    yield from keys("## Settings", Settings, Settings())
    presets = [("informed", False), ("informed", True), ("paper", False)]
    yield from keys(
        "### [prompt]",
        PromptSettings,
        *(PromptSettings().resolved(preset, strong_model=strong) for preset, strong in presets),
        lead="Three defaults are those of `informed`, its strong prompt, and `paper`.",
    )
    for name, section in Settings():
        if isinstance(section, BaseModel) and name != "prompt":
            like = ("weather_file", type(Settings().weather_file)) if name == "price_file" else None
            yield from keys(f"### [{name}]", type(section), section, like=like)
    yield from keys("### [bacnet.zones.NAME]", ZoneSettings)
    yield from keys("### [bacnet.air_handlers.NAME]", AirHandlerSettings)
    yield from keys("### [bacnet.meters.NAME]", MeterSettings)
    yield from keys("### [bacnet.switchback]", Switchback)
    yield from keys("### [homeassistant.zones.NAME]", ThermostatSettings)
    yield from keys("## Building files", Zone, Zone())
    yield from keys("## BOPTEST maps", PointMap)
    yield from keys("### [zones.NAME]", ZonePoints)
    yield from keys("## Study files", Study)
    yield from keys("### [database]", DatabaseSettings, DatabaseSettings())


def keys(
    heading: str,
    section: type[BaseModel],
    *defaults: BaseModel,
    lead: str = "",
    like: tuple[str, type[BaseModel]] | None = None,
) -> Iterator[str]:
    """Keys that mean the same in the earlier table `like` are only named."""
    meanings = descriptions(section)
    if like:
        same = [key for key, meaning in descriptions(like[1]).items() if meanings.get(key) == meaning]
        meanings = {key: meaning for key, meaning in meanings.items() if key not in same}
        lead = f"Takes {', '.join(f'`{key}`' for key in same)} as `[{like[0]}]` does."
    yield f"\n{heading}\n"
    if lead:
        yield f"{lead}\n"
    for key, meaning in meanings.items():
        values = [getattr(each, key) for each in defaults]
        shown = [f"`{json.dumps(value)}`" for value in values if value not in (None, {}, [], ())]
        default = ", ".join(shown if len(set(shown)) > 1 else shown[:1])
        yield f"- `{key}`{default and f' ({default})'}: {meaning}"


def descriptions(section: type[BaseModel]) -> dict[str, str]:
    return {key: one_line(each.description) for key, each in section.model_fields.items() if each.description}


def page() -> str:
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return introduction + MARK + "\n".join([*commands(), *settings()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
