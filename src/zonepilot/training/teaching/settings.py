from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator

from zonepilot.core.errors import InputError
from zonepilot.core.section import Section
from zonepilot.llm.settings import DEFAULT_MODEL, ModelSettings
from zonepilot.llm.taught_folder import NOTES, folder_of, read_description
from zonepilot.plants.settings import ScenarioSettings
from zonepilot.runs.settings import anchored

TEACHING_BUILDINGS = (
    "ApartmentMidRise",
    "HotelLarge",
    "House",
    "OneRoom",
    "RestaurantFastFood",
    "RestaurantSitDown",
    "RetailStandalone",
    "RetailStripmall",
    "Warehouse",
)
_STEPS_AFTER_A_START = 100
_SCORING = ("Office", "School", "OutPatient")


class TeachingSettings(Section):
    model: str = DEFAULT_MODEL
    seed: int = Field(default=0, ge=0)
    rank: int = Field(default=32, ge=1, le=256)

    @field_validator("model")
    @classmethod
    def _runs_here(cls, model: str) -> str:
        model = ModelSettings.checked({"model": model}).model
        if not model.startswith("hf:"):
            raise InputError(
                f"Only an hf: model can be fine-tuned here, and not {model}. "
                "--export writes the lessons for a hosted service."
            )
        return model

    @classmethod
    def given(cls, flags: dict[str, Any]) -> Self:
        """From a command's flags, with paths made absolute, so that it can be resumed from anywhere."""

        def anchor(key: str, value: Any) -> Any:
            return anchored({key: value}, Path.cwd())[key]

        values = {key: value for key, value in flags.items() if key in cls.model_fields}
        for key in values.keys() & {"buildings", "weathers"}:
            values[key] = [anchor(key[:-1], each) for each in values[key]]
        return cls.checked(
            values | {"model": anchor("model", values.get("model", cls.model_fields["model"].default))}
        )

    @property
    def base(self) -> str:
        return self.model.removeprefix("hf:")


class NotesTeaching(TeachingSettings):
    """`lessons` are files of the user's own labelled notes, which join the shipped ones.

    `start` names a taught reader to go on from, whose model and rank then hold.
    """

    model: str = "hf:google/flan-t5-base"
    rank: int = Field(default=10, ge=1, le=256)
    start: str | None = None
    lessons: tuple[Path, ...] = ()
    steps: int = Field(default=2080, ge=1)
    scored_notes: int | None = Field(default=None, ge=1)

    @field_validator("lessons")
    @classmethod
    def _absolute(cls, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        return tuple(each.expanduser().absolute() for each in paths)

    @classmethod
    def given(cls, flags: dict[str, Any]) -> Self:
        if not (start := flags.get("start")):
            return super().given(flags)
        if clash := flags.keys() & {"model", "rank"}:
            raise InputError(f"--start brings its own model and rank, so --{min(clash)} cannot go with it.")
        folder = folder_of(start := anchored({"model": start}, Path.cwd())["model"])
        if folder is None or not folder.is_dir() or (described := read_description(folder))["task"] != NOTES:
            raise InputError(
                f"--start takes taught:notes, or hf:DIR from `zonepilot teach notes`, not {start}."
            )
        own = {"model": f"hf:{described['base']['name']}", "rank": described["settings"]["rank"]}
        return super().given({"steps": _STEPS_AFTER_A_START} | flags | own | {"start": start})


class QuestionsTeaching(TeachingSettings):
    """`lessons` are files of the user's own labelled questions, which join the shipped ones."""

    model: str = "hf:sentence-transformers/all-MiniLM-L6-v2"
    rank: int = Field(default=16, ge=1, le=256)
    lessons: tuple[Annotated[Path, AfterValidator(Path.absolute)], ...] = ()
    steps: int = Field(default=768, ge=1)


class ControlTeaching(TeachingSettings):
    """With no `weathers`, all the built-in climates."""

    buildings: tuple[str, ...] = Field(default=TEACHING_BUILDINGS, min_length=1)
    weathers: tuple[str, ...] = ()
    layers: int = Field(default=2, ge=1)
    steps: int = Field(default=3200, ge=1)
    teacher_steps: int = Field(default=1800, ge=0)
    scored_steps: int = Field(default=48, ge=1, le=1000)

    @field_validator("buildings")
    @classmethod
    def _may_teach(cls, given: tuple[str, ...]) -> Any:
        names = [ScenarioSettings.checked({"building": each}).building for each in given]
        if scoring := [name for name in names if name.startswith(_SCORING) and "." not in name]:
            raise InputError(
                f"{scoring[0]} is kept for scoring, so it never teaches. Give a building of your own."
            )
        return tuple(names)

    @field_validator("weathers")
    @classmethod
    def _known_weathers(cls, given: tuple[str, ...]) -> Any:
        return tuple(ScenarioSettings.checked({"weather": each}).weather for each in given)
