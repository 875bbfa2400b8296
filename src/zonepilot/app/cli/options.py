"""The flags that commands share. Each has the name of its setting, and None means "not given"."""

from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zonepilot.core.errors import InputError
from zonepilot.core.files import parse_toml

if TYPE_CHECKING:
    from zonepilot.runs.settings import Settings
    from zonepilot.training.experts.settings import TrainingSettings


def option(metavar: str, text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False, **limits)


Plant = Annotated[
    str | None,
    option("simulator|energyplus|boptest|bacnet|homeassistant", "What is controlled. Default: simulator."),
]
BoptestUrl = Annotated[str | None, option("URL", "The BOPTEST server, such as http://127.0.0.1:8000.")]
Testcase = Annotated[str | None, option("NAME", "The BOPTEST test case, such as bestest_air.")]
Scenario = Annotated[
    str | None, option("PERIOD", "Its 14 days, such as peak_heat_day; all are run unless --steps is given.")
]
Price = Annotated[
    str | None, option("constant|dynamic|highly_dynamic", "Its electricity prices. Default: constant.")
]
BoptestMap = Annotated[Path | None, option("FILE", "A map of its points. Default: the one shipped for it.")]
Actuation = Annotated[
    str | None, option("valve|setpoint|system", "system adds air handlers. Default: the plant's first.")
]
Building = Annotated[
    str | None,
    option(
        "NAME|FILE", "From `zonepilot list`, TOML, an EnergyPlus report, or an IDF. Default: OfficeSmall."
    ),
]
Weather = Annotated[str | None, option("NAME|FILE", "A climate, or an EPW or CSV file. Default: Hot_Dry.")]
City = Annotated[str | None, option("NAME", "Whose ground temperatures to use. Default: the climate's own.")]
Start = Annotated[
    str | None, option("[YYYY-]MM-DD", "The first day; an hour may follow, as 06:00. Default: 04-11.")
]
Steps = Annotated[int | None, option("N", "How many steps, of an hour each. Default: 24.")]
Alpha = Annotated[float | None, option("X", "The weight of comfort in the reward. Default: 1.")]
Capacity = Annotated[str | None, option("WATTS|auto", "Each zone's HVAC power. Default: the building's own.")]
Comfort = Annotated[Path | None, option("FILE", "Comfort bands by zone and schedule. Default: 22 °C.")]
Tariff = Annotated[Path | None, option("FILE", "Prices and demand charges: TOML, CSV or URDB JSON.")]
Objective = Annotated[str | None, option("energy|cost", "What the reward's effort counts. Default: energy.")]
TradeComfortK = Annotated[
    float | None, option("K", "How far setpoints may leave the band, where that saves. Default: 0.")
]
ThermalModel = Annotated[Path | None, option("FILE", "A TOML building for controllers to plan with.")]
History = Annotated[
    list[Path] | None, option("PATH", "A shadow run or trend export for adaptive to learn from. Repeatable.")
]
Units = Annotated[str | None, option("si|ip", "ip shows °F. Default: si.")]
Model = Annotated[
    str | None,
    option(
        "SPEC", "hf:NAME, openai:NAME, ollama:NAME, manual or MODULE:CLASS. Default: a small local model."
    ),
]
BaseUrl = Annotated[str | None, option("URL", "The server's address, for openai: and ollama:.")]
Preset = Annotated[
    str | None, option("informed|paper|taught", "The prompt and its parts. Default: informed.")
]
Template = Annotated[Path | None, option("FILE", "A prompt template in place of the preset's.")]
Docs = Annotated[Path | None, option("FOLDER", "Markdown, text and PDF, whose passages join the prompt.")]
Demos = Annotated[str | None, option("auto|none|PATH", "Expert demonstrations. Default: auto.")]
Policy = Annotated[Path | None, option("PATH", "A PPO policy, from `zonepilot train`.")]
Timesteps = Annotated[
    int | None, option("N", "Steps of training. Default: 1,000,000; the paper's: 100000000.")
]
# No real day is trained on, so a run's flags for its days are taken and make no difference.
UnusedStart = Annotated[str | None, typer.Option(hidden=True)]
UnusedSteps = Annotated[int | None, typer.Option(hidden=True)]
Seed = Annotated[int | None, option("N", "The source of all randomness. Default: 0.")]
Dates = Annotated[str | None, option("ORDER", "dmy, mdy or ymd; or unix or excel for plain numbers.")]
TimeZone = Annotated[str | None, option("NAME", "Such as Europe/Berlin, if the clock changes for summer.")]
Decimal = Annotated[str | None, option(".|,", "The decimal mark, where the file leaves it in doubt.")]
Where = Annotated[
    str | None, option("COLUMN=VALUE", "Take only these rows, in the files that have the column.")
]
Totals = Annotated[
    str | None, option("starting|ending|counter", "What a row's energy, power or run time is, if in doubt.")
]
Config = Annotated[Path | None, option("FILE", "Settings in TOML. Flags win over it.")]
Assignments = Annotated[
    list[str] | None, option("KEY=VALUE", "Any setting, such as prompt.nearest=8. May be repeated.", "--set")
]


def settings_from(flags: dict[str, Any]) -> "Settings":
    """From a command's parameters, of which those that are not settings are passed over."""
    from zonepilot.runs.config import load_settings
    from zonepilot.runs.settings import Settings

    return load_settings(flags["config"] and Path(flags["config"]), given(flags, Settings.model_fields))


def training_from(flags: dict[str, Any]) -> "TrainingSettings":
    from zonepilot.runs.settings import anchored
    from zonepilot.training.experts.settings import TrainingSettings

    shared = anchored(settings_from(flags).model_dump(include=set(TrainingSettings.model_fields)), Path.cwd())
    length = {} if flags["timesteps"] is None else {"timesteps": flags["timesteps"]}
    return TrainingSettings.checked(shared | length)


def given(flags: dict[str, Any], names: Container[str]) -> dict[str, Any]:
    """What `--set` gives and, winning over that, those of these flags that were given."""
    assigned = dict(_assignment(text) for text in flags["assignments"] or ())
    return assigned | {
        key: value for key, value in flags.items() if key in names and value not in (None, (), [])
    }


def refuse_beside_resume(flags: dict[str, Any], *allowed: str) -> None:
    for name, value in flags.items():
        if name not in ("resume", *allowed) and value not in (None, (), []):
            flag = "set" if name == "assignments" else name.replace("_", "-")
            raise InputError(f"--resume keeps the stored settings, so --{flag} cannot go with it.")


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError("--set takes KEY=VALUE, such as prompt.nearest=8.")
    try:
        return key, parse_toml(f"value = {value}")["value"]
    except ValueError:  # a bare word
        return key, value
