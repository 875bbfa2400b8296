from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from zonepilot.core.facts import Kind
from zonepilot.core.section import Section


class SupervisorSettings(Section):
    controller: str | None = None
    """What does the steps. Unset, `adaptive`."""
    reader: str | None = None
    """The model that reads notes, or `none`. Unset, `model`, or `taught:notes` if that one controls."""
    trusted: tuple[Kind, ...] = ()
    """The kinds of fact that need no approval under `--write`, such as `["use", "complaint"]`."""
    max_age_days: float | None = Field(default=None, gt=0, le=36_500)
    """A note whose stamp is older than this when it is first seen is passed over. Unset, all are read."""
    score_by_notes: bool = True
    """Score a run by the bands that its notes ask for. Never in a study, or with `true_facts`."""


class NoteSettings(Section):
    notes: Path | None = None
    """A file or folder of notes: one a line, or e-mails, work-order exports and calendars."""
    aliases: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """What notes call zones, as in `canteen = "ZN_3"` or `upstairs = ["ZN_4", "ZN_5"]`."""
    supervisor: SupervisorSettings = SupervisorSettings()

    @field_validator("aliases", mode="before")
    @classmethod
    def _one_or_many(cls, aliases: Any) -> Any:
        if not isinstance(aliases, dict):
            return aliases
        return {name: [zones] if isinstance(zones, str) else zones for name, zones in aliases.items()}
