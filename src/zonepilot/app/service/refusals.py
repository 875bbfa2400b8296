"""Why a request is turned down, where its own content is not at fault."""

from zonepilot.core.errors import InputError


class ConflictError(InputError):
    """What it would change is no longer as its sender saw it, or cannot be changed so just now."""


class NotFoundError(InputError):
    pass


class NotOpenError(Exception):
    def __init__(self) -> None:
        super().__init__("The building has not answered yet. See the alarms.")
