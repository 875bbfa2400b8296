"""The flags that commands share. Each has the name of its setting, and None means "not given"."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zonepilot.core.errors import InputError

if TYPE_CHECKING:
    from zonepilot.runs.settings import Settings


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


Building = Annotated[str | None, option("NAME", "A building; see `zonepilot list`. Default: OfficeSmall.")]
Weather = Annotated[str | None, option("NAME", "A climate. Default: Hot_Dry.")]
City = Annotated[str | None, option("NAME", "Whose ground temperatures to use. Default: the climate's own.")]
Start = Annotated[str | None, option("[YYYY-]MM-DD", "The first day. Default: 04-11.")]
Steps = Annotated[int | None, option("N", "How many steps, of an hour each. Default: 24.")]
Alpha = Annotated[float | None, option("X", "The weight of comfort in the reward. Default: 1.")]
Capacity = Annotated[str | None, option("WATTS|auto", "Each zone's HVAC power. Default: 8000.")]
Model = Annotated[
    str | None, option("SPEC", "hf:NAME, openai:NAME, ollama:NAME or manual. Default: a small local model.")
]
BaseUrl = Annotated[str | None, option("URL", "The server's address, for openai: and ollama:.")]
Preset = Annotated[str | None, option("informed|paper", "The prompt and its parts. Default: informed.")]
Template = Annotated[Path | None, option("FILE", "A prompt template in place of the preset's.")]
Demos = Annotated[str | None, option("auto|none|PATH", "Expert demonstrations. Default: auto.")]
Seed = Annotated[int | None, option("N", "The source of all randomness. Default: 0.")]
Config = Annotated[Path | None, option("FILE", "Settings in TOML. Flags win over it.")]
Assignments = Annotated[
    list[str] | None, option("KEY=VALUE", "Any setting, such as prompt.nearest=8. May be repeated.", "--set")
]


def settings_from(flags: dict[str, Any]) -> "Settings":
    """From a command's parameters, of which those that are not settings are passed over."""
    from zonepilot.runs.config import load_settings
    from zonepilot.runs.settings import Settings

    overrides = dict(_assignment(text) for text in flags["assignments"] or ())
    overrides |= {
        key: value for key, value in flags.items() if key in Settings.model_fields and value is not None
    }
    return load_settings(flags["config"] and Path(flags["config"]), overrides)


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError("--set takes KEY=VALUE, such as prompt.nearest=8.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:  # a bare word
        return key, value
