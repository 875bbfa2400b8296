"""A study file, and the runs that it stands for."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import chain, product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from zonepilot.core.errors import InputError
from zonepilot.core.files import read_toml
from zonepilot.core.names import match_name, suggest
from zonepilot.core.section import Section, check_format
from zonepilot.plants.registry import PLANTS
from zonepilot.runs.config import layered
from zonepilot.runs.controllers.kind import controller_kind
from zonepilot.runs.registry import CONTROLLERS
from zonepilot.runs.settings import Settings, anchored
from zonepilot.training.experts.settings import DEFAULT_TIMESTEPS, DatabaseSettings, Timesteps

MAX_RUNS = 100_000
_SHIPPED = files("zonepilot.analysis.study") / "files"
_START_SPREAD_K, _DEMO_SHARE = 1.0, 0.8  # what a seed varies
_NOT_FOR_A_CELL = {
    "out": "Give the study --out.",
    "seed": "List them in seeds.",
    "max_cost": "Give the study --max-cost.",
    **dict.fromkeys(("bacnet", "homeassistant"), "A real building cannot repeat an episode."),
}
AXES = ("scenarios", "controllers", "variants")
_BY_SCENARIO = ("episodes", "baselines", "bill_against", "on_request")
Axis = dict[str, dict[str, Any]]


class Reference(Section):
    controller: str | None = None
    variant: str | None = None


class Study(Section):
    format: Literal[1] = 1
    """The version of the study format."""
    title: str = ""
    """Heads the tables."""
    version: int | None = Field(default=None, ge=1)
    """Of the study itself, for tables that are cited."""
    starts: tuple[Any, ...] = ()
    """The first days of the episodes. Unset, each scenario's own `start`."""
    episodes: dict[str, Annotated[tuple[dict[str, Any], ...], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    """By scenario, tables of settings that take the place of `starts`, each with a `start` of its own."""
    seeds: tuple[Annotated[int, Field(ge=0)], ...] = Field(default=(0,), min_length=1)
    """Each varies the starting temperatures, the demonstrations and any noise."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """What all runs share."""
    scenarios: Axis = Field(default={"default": {}}, min_length=1)
    """Named tables of settings. Runs are compared within a scenario."""
    controllers: Axis = Field(min_length=1)
    """Named tables of settings. A name such as `pi` needs no `controller` key."""
    variants: Axis = Field(default={"": {}}, min_length=1)
    """Named tables of settings, tried with every controller that they bear on."""
    compare_to: Reference = Reference()
    """The `controller` or `variant`, or both, that differences are taken from. Unset, the first of each."""
    baselines: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """By scenario, its baselines, which run only where listed. Differences are from the best."""
    bill_against: dict[str, str] = Field(default_factory=dict)
    """By scenario, a controller. The scenario is judged by the bill against that one's, and not by regret."""
    on_request: tuple[str, ...] = ()
    """Scenarios that a row other than a baseline enters only when `--task` names them."""
    quick: dict[str, Any] = Field(default_factory=dict)
    """What `--quick` changes: keys of the study, and shared settings. `without` lists scenarios to skip."""
    timesteps: Timesteps = DEFAULT_TIMESTEPS
    """How long to train each PPO policy that the study needs and is not given."""
    database: DatabaseSettings | None = None
    """A store to build, which is then the default `demos`."""
    _is_chosen: bool = False

    @field_validator("controllers", mode="before")
    @classmethod
    def _names_alone(cls, controllers: Any) -> Any:
        return {str(name): {} for name in controllers} if isinstance(controllers, list) else controllers

    @model_validator(mode="after")
    def _check(self) -> Self:
        for kind, name in vars(self.compare_to).items():
            if name is not None and name not in (known := getattr(self, f"{kind}s")):
                raise InputError(
                    f"compare_to names no {kind} of this study: {name!r}. {suggest(name, known)}"
                )
        named = [(key, name, self.scenarios) for key in _BY_SCENARIO for name in getattr(self, key)]
        named += [("baselines", name, self.controllers) for name in chain(*self.baselines.values())]
        named += [("bill_against", name, self.controllers) for name in self.bill_against.values()]
        for key, name, known in named:
            if name not in known:
                raise InputError(f"{key} names {name!r}, which this study lacks. {suggest(name, known)}")
        for scenario, name in self.bill_against.items():
            if self.baselines and name not in self.baselines.get(scenario, ()):
                raise InputError(f"bill_against names {name!r}, so list it in the baselines of {scenario}.")
        if sum(prod(map(len, self._axes(each))) for each in self.scenarios) > MAX_RUNS:
            raise InputError(f"A study may have at most {MAX_RUNS:,} runs.")
        return self

    def _axes(self, scenario: str) -> tuple[Any, ...]:
        episodes = self.episodes.get(scenario) or [{"start": each} for each in self.starts] or [{}]
        return (scenario,), self.controllers, self.variants, episodes, self.seeds

    @property
    def has_only_baselines(self) -> bool:
        return self.controllers.keys() <= set().union(*self.baselines.values())

    @property
    def reference(self) -> Reference:
        if self.compare_to.model_fields_set:
            return self.compare_to
        return Reference(controller=next(iter(self.controllers)), variant=next(iter(self.variants)))

    def only(self, tasks: Sequence[str]) -> Self:
        """With just these scenarios, if any are named."""
        chosen = {match_name("task", name, self.scenarios) for name in tasks} or set(self.scenarios)
        scenarios = {name: each for name, each in self.scenarios.items() if name in chosen}
        study = self.model_copy(update={"scenarios": scenarios})
        study._is_chosen = bool(tasks)
        return study

    def having(self, key: str, value: str) -> Self | None:
        """With just the scenarios or variants that have this value. None unless all set it themselves."""
        for axis in ("scenarios", "variants"):
            rows = getattr(self, axis)
            if all(key in row for row in rows.values()):
                value = match_name(key, value, dict.fromkeys(str(row[key]) for row in rows.values()))
                return self.model_copy(
                    update={axis: {name: row for name, row in rows.items() if row[key] == value}}
                )
        return None

    def cells(self, folder: Path, overrides: dict[str, Any]) -> list["Cell"]:
        """Paths in the file are taken from `folder`. `overrides` win over its shared settings."""
        shared = layered(anchored(self.settings, folder), overrides)
        cells, every_baseline = {}, set().union(*self.baselines.values())
        places = chain.from_iterable(product(*self._axes(each)) for each in self.scenarios)
        for scenario, controller, variant, episode, seed in places:
            if controller in every_baseline and controller not in self.baselines.get(scenario, ()):
                continue
            own = self.controllers[controller]
            tables = (self.scenarios[scenario], _implied(controller, own) | own, self.variants[variant])
            values = layered(shared, *(anchored(table, folder) for table in tables))
            has_two_starts = "start" in episode and "start" in values
            values = layered(values, anchored(episode, folder))
            values.pop("inputs", None)
            plant = PLANTS.get(str(values.get("plant", Settings().plant)))
            if plant and "start_spread_k" in plant.own_settings:
                values = {"start_spread_k": _START_SPREAD_K} | values
            values = {"demo_share": _DEMO_SHARE} | values
            names = ", ".join(filter(None, (scenario, controller, variant)))
            for key in values.keys() & _NOT_FOR_A_CELL.keys():
                raise InputError(f"{names}: {key} cannot be set here. {_NOT_FOR_A_CELL[key]}")
            if values.get("compare", True) not in (True, "optimum"):
                raise InputError(f'{names}: regret needs the optimum, so compare is true or "optimum" here.')
            if has_two_starts:
                raise InputError(f"{names}: set start or starts, not both.")
            values |= {"seed": seed}
            uses_rules = values.pop("rules", False)
            if not isinstance(uses_rules, bool):
                raise InputError(f"{names}: rules is true or false, and the notes are named by docs.")
            inputs = _inputs(names, folder, (self.settings, overrides, *tables, episode))
            uses_database = self.database is not None and "demos" not in values
            try:
                settings = Settings.checked(values | ({"demos": "database"} if uses_database else {}))
            except InputError as error:
                raise InputError(f"{names}: {error}") from None
            is_entry = bool(self.baselines) and controller not in every_baseline
            is_unasked = scenario in self.on_request and not self._is_chosen
            if is_entry and (is_unasked or not _enters(settings, self._is_chosen)):
                continue
            # A reader that is chosen for all the rows must not give notes to a baseline that has none.
            names_reader = settings.supervisor.reader is not None and (
                controller not in every_baseline or "reader" in own.get("supervisor", {})
            )
            place = (scenario, controller, variant, settings.start, seed)
            if place in cells:
                raise InputError("A start or a seed is listed twice, which would count one episode twice.")
            has_notes = bool(settings.notes) and (is_entry or "notes" in own or names_reader)
            cells[place] = Cell(
                scenario, controller, variant, settings, uses_database, uses_rules, has_notes, inputs
            )
        return list(cells.values())


@dataclass(frozen=True)
class Cell:
    """One episode of one controller. `Preparation` may still have to fill in its `demos` or its `comfort`.

    `inputs` are the files and folders that the user's own code reads, by the names that the study gives them.
    """

    scenario: str
    controller: str
    variant: str
    settings: Settings
    uses_database: bool
    uses_rules: bool
    is_given_notes: bool
    inputs: dict[str, Path]

    @property
    def reads(self) -> tuple[str, ...]:
        """The settings that its run reads, of those that only some do."""
        reads = controller_kind(self.settings.controller).reads
        return (*reads, "notes", "supervisor") if self.is_given_notes and "supervisor" not in reads else reads

    @property
    def has_reader(self) -> bool:
        """Whether `supervisor.reader` bears on its run. `patterns` reads notes in one way only."""
        return bool(self.settings.notes) and "notes" in self.reads and self.settings.controller != "patterns"


def _enters(settings: Settings, is_chosen: bool) -> bool:
    """Whether a row that is added to a benchmark runs this task. Few controllers can drive air handlers."""
    if settings.controller == "supervisor":
        return bool(settings.notes) or settings.actuation == "system"
    return is_chosen or settings.actuation != "system"


def shipped_names() -> list[str]:
    return sorted(each.name.removesuffix(".toml") for each in _SHIPPED.iterdir() if each.is_file())


def find_study(name: str) -> Path:
    """A file, or the name of a study in the package."""
    path = Path(name).expanduser()
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    return Path(str(_SHIPPED / f"{match_name('study', name, shipped_names())}.toml"))


def read_study(path: Path, changes: dict[str, Any], quick: bool = False) -> Study:
    values = read_toml(path)
    check_format(values.get("format", 1), str(path))
    if isinstance(database := values.get("database"), dict):
        for key in database.keys() & {"buildings", "weathers"}:
            if isinstance(database[key], list):
                database[key] = [anchored({key[:-1]: name}, path.parent)[key[:-1]] for name in database[key]]
    try:
        values = _quick(values) if quick else values
        for axis in AXES:
            if isinstance(changes.get(axis), dict):  # a row keeps the settings that are not named
                rows = values.get(axis, {})
                rows = {str(name): {} for name in rows} if isinstance(rows, list) else rows
                changes = changes | {
                    axis: rows | {name: _changed(rows.get(name), row) for name, row in changes[axis].items()}
                }
        return Study.checked(layered(values, changes))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _changed(row: Any, change: Any) -> Any:
    return layered(row, change) if isinstance(row, dict) and isinstance(change, dict) else change


def _quick(values: dict[str, Any]) -> dict[str, Any]:
    if not (changes := Study.checked(values).quick):
        raise InputError("It has no [quick] table, so --quick would change nothing.")
    changes, was = dict(changes), set(chain(*values.get("baselines", {}).values()))
    skipped = changes.pop("without", ())
    values = values | {
        key: _without(values[key], skipped) for key in values.keys() & {"scenarios", *_BY_SCENARIO}
    }
    own = {key: value for key, value in changes.items() if key in Study.model_fields}
    shared = {key: value for key, value in changes.items() if key not in own}
    idle = was.difference(*values.get("baselines", {}).values())  # the baselines that only they had
    values["controllers"] = _without(values["controllers"], idle)
    return layered(values, own, {"settings": shared, "title": f"{values.get('title', '')} (quick)".strip()})


def _without(named: Any, names: Container[str]) -> Any:
    kept = [name for name in named if name not in names]
    return {name: named[name] for name in kept} if isinstance(named, dict) else kept


def _inputs(cell: str, folder: Path, tables: tuple[dict[str, Any], ...]) -> dict[str, Path]:
    """Those of all the tables together: one that hid another's would bring back stale results."""
    lists = [table.get("inputs", []) for table in tables]
    if not all(isinstance(names, list) and all(isinstance(each, str) for each in names) for names in lists):
        raise InputError(f'{cell}: inputs is a list of files or folders, such as ["gains.json"].')
    paths = [Path(name).expanduser() for names in lists for name in names]
    return {path.as_posix(): folder.absolute() / path for path in paths}


def _implied(name: str, table: dict[str, Any]) -> dict[str, str]:
    """An empty table's name must be a controller. One with settings and another name is a language model."""
    return {"controller": name} if not table or ":" in name or name.casefold() in CONTROLLERS else {}
