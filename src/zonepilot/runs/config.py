"""Settings from a TOML file and overrides, with every mistake as one line."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from zonepilot.core.errors import InputError
from zonepilot.core.files import read_text
from zonepilot.runs.settings import Settings, anchored


def load_settings(config: Path | None, overrides: dict[str, Any]) -> Settings:
    """`overrides` win over the file. Their keys may be dotted, as `prompt.nearest`."""
    values: dict[str, Any] = {}
    if config is not None:
        try:
            values = anchored(tomllib.loads(read_text(config)), config.parent)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{config} is not valid TOML: {error}.") from None
    for key, value in overrides.items():
        section, dot, name = key.partition(".")
        if dot:
            table = values.get(section)
            values[section] = {**(table if isinstance(table, dict) else {}), name: value}
        else:
            values[key] = value
    try:
        return Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        key = _key(first["loc"])
        in_file = config is not None and key not in overrides and (key or not overrides)
        cause = first.get("ctx", {}).get("error")
        message = str(cause) if isinstance(cause, InputError) else f"{key}: {first['msg']}."
        raise InputError(f"{config}: {message}" if in_file else message) from None


def _key(location: tuple[int | str, ...]) -> str:
    """The dotted key, without the union members and list indices that pydantic appends."""
    tables = {name for name, field in Settings.model_fields.items() if hasattr(field.default, "model_dump")}
    return ".".join(map(str, location[: 2 if location and location[0] in tables else 1]))
