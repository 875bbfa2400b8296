from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from zonepilot.core.errors import InputError
from zonepilot.core.names import suggest


class SettingError(InputError):
    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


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
    def checked(cls, values: dict[str, Any]) -> Self:
        """With the first mistake as one line."""
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            # Pydantic appends the members of a union, which are no keys.
            key = ".".join(_keys_present(values, first["loc"])) or ".".join(map(str, first["loc"]))
            cause = first.get("ctx", {}).get("error")
            message = str(cause) if isinstance(cause, InputError) else f"{key}: {first['msg']}."
            raise SettingError(message, key) from None

    @classmethod
    def _key_paths(cls) -> list[str]:
        paths = list(cls.model_fields)
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Section):
                paths += [f"{name}.{key}" for key in field.default._key_paths()]
        return paths


def _keys_present(values: Any, location: tuple[int | str, ...]) -> list[str]:
    if not location or not isinstance(values, dict) or location[0] not in values:
        return []
    return [str(location[0]), *_keys_present(values[location[0]], location[1:])]
