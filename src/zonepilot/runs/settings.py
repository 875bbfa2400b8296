from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from zonepilot.control.settings import MpcSettings
from zonepilot.core.errors import InputError
from zonepilot.core.names import match_name
from zonepilot.language.settings import LanguageSettings
from zonepilot.models.settings import ModelSettings
from zonepilot.plants.settings import ScenarioSettings

CONTROLLERS = ("llm", "pi", "mpc", "nearest", "schedule", "off", "random")
_DEMO_WORDS = ("auto", "none")


class Settings(LanguageSettings, ModelSettings, ScenarioSettings):
    """All that describes a run. A flag, a TOML key and a keyword argument here share one name."""

    format: Literal[1] = 1
    """The version of the settings format."""
    controller: str = "llm"
    """`llm`, `pi`, `mpc`, `nearest`, `schedule`, `off`, `random`, or `MODULE:CLASS` for your own."""
    demos: str = "auto"
    """`auto`, `none`, or the path of a demonstration store."""
    demo_count: int | None = Field(default=None, ge=1, le=200_000)
    """How many demonstrations `auto` collects. Unset, as many as take seconds."""
    seed: int = Field(default=0, ge=0)
    """The source of all randomness."""
    max_failures: int = Field(default=3, ge=1)
    """Stop after the fallback has decided this many steps in a row."""
    compare: bool = True
    """Also run the baselines and the optimum."""
    out: Path | None = None
    """The run's folder, which must be new or empty. Unset, a new one under `runs/`."""
    mpc: MpcSettings = MpcSettings()

    @field_validator("format", mode="before")
    @classmethod
    def _known_format(cls, version: Any) -> Any:
        if version != 1:
            raise InputError(f"This zonepilot reads settings of format 1, not {version!r}. Upgrade it.")
        return version

    @field_validator("controller")
    @classmethod
    def _known_controller(cls, name: str) -> str:
        return name if ":" in name else match_name("controller", name, CONTROLLERS)

    @field_validator("demos", mode="before")
    @classmethod
    def _word_or_path(cls, demos: Any) -> Any:
        word = str(demos).strip().lower()
        return word if word in _DEMO_WORDS else str(demos)


def resolved(settings: Settings, *, own_model: bool = False) -> Settings:
    """With the preset spelt out and paths absolute, so that they mean the same later and elsewhere."""
    strong = own_model or settings.model.startswith(("openai:", "ollama:"))
    values = settings.model_dump() | {
        "prompt": settings.prompt.resolved(settings.preset, strong).model_dump()
    }
    return Settings(**anchored(values, Path.cwd()))


def anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Unchecked settings, with their relative paths taken from this folder."""

    def absolute(path: str | Path) -> str:
        return str(folder.absolute() / Path(path).expanduser())

    def name_or_folder(name: str) -> str:
        return absolute(name) if name and Path(absolute(name)).is_dir() else name

    values = dict(values)
    for key in ("out", "template", "demos"):
        value = values.get(key)
        if isinstance(value, str | Path) and not (
            key == "demos" and str(value).strip().lower() in _DEMO_WORDS
        ):
            values[key] = absolute(value)
    kind, _, name = str(values.get("model")).partition(":")
    if kind.lower() == "hf":
        values["model"] = f"hf:{name_or_folder(name)}"
    prompt = values.get("prompt")
    if isinstance(prompt, dict) and isinstance(prompt.get("sentence_model"), str):
        values["prompt"] = prompt | {"sentence_model": name_or_folder(prompt["sentence_model"])}
    return values
