from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from zonepilot.core.errors import InputError
from zonepilot.core.names import suggest


class Section(BaseModel):
    """A part of the settings: immutable, and strict about unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        hide_input_in_errors=True,  # a misplaced key must not be echoed
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise InputError(f"Unknown setting {key!r}. {suggest(str(key), cls._key_paths())}")
        return data

    @classmethod
    def _key_paths(cls) -> list[str]:
        paths = list(cls.model_fields)
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Section):
                paths += [f"{name}.{key}" for key in field.default._key_paths()]
        return paths
