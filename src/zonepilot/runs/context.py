from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from zonepilot.agents.demos.supply import DemoSupply
from zonepilot.control.what_if.rollout import PlanSimulator
from zonepilot.core.actions.registry import action_space
from zonepilot.core.actions.space import ActionSpace
from zonepilot.core.arrays import Floats
from zonepilot.core.comfort_and_tariff import ComfortAndTariff
from zonepilot.core.objective import Objective
from zonepilot.core.observation import Site
from zonepilot.core.protocols import Controller
from zonepilot.core.safety import SafetyLimits
from zonepilot.llm.backends import Backend, OwnModel, metered, open_model
from zonepilot.llm.chat import ChatModel
from zonepilot.llm.meter import Meter, MeteredModel
from zonepilot.llm.settings import ModelSettings
from zonepilot.plants.live.trial import Trial
from zonepilot.plants.scenario import Scenario
from zonepilot.runs.settings import Settings
from zonepilot.thermal.model import ThermalModel

Part = TypeVar("Part")


@dataclass(frozen=True, kw_only=True, eq=False)
class RunContext:
    """What a controller may know and use. A controller's class is given it as its parameter `context`.

    Public, and so here to stay, are `site`, `settings`, `objective`, `thermal_model`, `model`,
    `open_model`, `controller` and `what_if`. Each part is made when it is first needed.
    """

    site: Site
    settings: Settings
    start: datetime
    comfort_and_tariff: ComfortAndTariff  # as told, which need not be what scores the run
    planning_model: Scenario | None
    is_exact: bool  # the planning model is the plant's own physics
    is_live: bool
    is_simulated: bool
    is_failed_fit: bool
    has_own_controls: bool  # which take over a released valve
    hvac_w: Floats | None
    stand_in: str
    reads: tuple[str, ...]  # of the run's controller
    limits: SafetyLimits
    demos: DemoSupply
    trial: Trial
    read_only: list[str]  # zones
    make_controller: Callable[["RunContext", str], Controller]
    own_model: ChatModel | None
    meter: Meter
    backends: dict[str, Backend] = field(default_factory=dict)  # all that have been opened
    _made: dict[Any, Any] = field(default_factory=dict)

    @property
    def objective(self) -> Objective:
        """The reward: `alpha`, `comfort_weight`, and `reward_of(effort, error_k)`."""
        return self.planning_model.objective if self.planning_model else Objective(self.settings.alpha)

    @property
    def thermal_model(self) -> ThermalModel | None:
        """The building's physics, where known: `zones`, `nodes`, `step` and `linear`."""
        return self.planning_model.model if self.planning_model else None

    @cached_property
    def model(self) -> MeteredModel:
        """The run's chat model. Its tokens and cost are counted, and `max_cost` is kept."""
        if self.own_model is None:
            return self.open_model(self.settings.model)
        self.backends[""] = OwnModel(self.own_model, self.settings.chat)
        return metered(self.backends[""], self.settings, self.meter)

    def open_model(self, spec: str, **settings: Any) -> MeteredModel:
        """A model such as `ollama:NAME`, on the same meter. `settings` may be `base_url` and `chat`."""
        chosen: ModelSettings = self.settings
        if settings or spec != chosen.model:
            chosen = ModelSettings.checked({"model": spec, **settings})
        key = chosen.model_dump_json(include={"model", "base_url", "chat"})
        if key not in self.backends:
            self.backends[key] = open_model(chosen)
        return metered(self.backends[key], chosen, self.meter)

    def controller(self, name: str) -> Controller:
        """A new one, by its name in `zonepilot list`. Pass it every transition, as a session would."""
        return self.make_controller(self, name)

    def what_if(self) -> PlanSimulator:
        """A new one, on `thermal_model` or else on what it learns. Pass it every transition."""
        return PlanSimulator(self.actions, self.objective, self.thermal_model, self.is_exact)

    def prepare_models(self) -> None:
        """Do now whatever can fail or take long in the models that have been opened."""
        for backend in self.backends.values():
            backend.prepare()

    def once(self, make: Callable[["RunContext"], Part]) -> Part:
        """What all the controllers of a run can share."""
        if make not in self._made:
            self._made[make] = make(self)
        part: Part = self._made[make]
        return part

    def made(self, make: Callable[["RunContext"], Part]) -> Part | None:
        """What `once` has made, if a controller has asked for it."""
        return self._made.get(make)

    @property
    def actions(self) -> ActionSpace:
        return action_space(self.site)
