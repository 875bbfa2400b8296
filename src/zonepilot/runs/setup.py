"""Opening a run's plant, and making sessions on it."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from zonepilot.agents.note_source import NoteSource
from zonepilot.control.daily import DailyStrategy
from zonepilot.control.guard.guard import Guard
from zonepilot.control.look_ahead import OutlookSource
from zonepilot.control.strategies import STRATEGIES
from zonepilot.core.actions.registry import SPACES
from zonepilot.core.comfort_and_tariff import ComfortAndTariff, ComfortSchedule
from zonepilot.core.decision import Transition
from zonepilot.core.errors import InputError
from zonepilot.core.notices import Notices
from zonepilot.core.protocols import Controller, Plant
from zonepilot.io.catalogue import office_hours_path
from zonepilot.llm.chat import ChatModel
from zonepilot.plants.live.forecast import LiveForecast
from zonepilot.plants.live.plant import LivePlant, OwnLivePlant
from zonepilot.plants.live.trial import GUARD_NEEDED, deadline_s
from zonepilot.plants.registry import PLANTS, plant_kind
from zonepilot.plants.scenario import Scenario
from zonepilot.plants.terms import Terms, load_comfort_and_tariff
from zonepilot.plants.traits import traits_of
from zonepilot.runs.context_builder import build_context, check_thermal_model
from zonepilot.runs.controllers.kind import ControllerKind, controller_kind, refuse_other_actions
from zonepilot.runs.controllers.supervisors import note_reader, note_source
from zonepilot.runs.session import Session
from zonepilot.runs.settings import Settings

_OWN_BANDS = (
    "Zones that do not keep office hours have their own thermostats' setpoints as bands. "
    "To change them, edit a copy of {} and give it as --comfort."
)
_OFFICE_HOURS = (
    "The bands are 21 to 24 °C on weekdays from 07:00 to 18:00, else 15.6 to 29.4. --comfort sets others."
)
_log = logging.getLogger(__name__)


class Served(NamedTuple):
    """The service's `plant`, which it opens and closes itself, and its changes to the comfort `schedule`."""

    plant: LivePlant
    schedule: Callable[[ComfortSchedule], ComfortSchedule]


class Setup:
    """`settings` are resolved. The caller closes it.

    `scenario` is the simulator's truth, which no other plant has. `live` is the plant, if it is a real one.
    Without `own_bands`, office hours take the place of the bands that an EnergyPlus model keeps by itself.
    """

    def __init__(
        self,
        settings: Settings,
        plant: Plant | None = None,
        model: ChatModel | None = None,
        own_bands: bool = True,
        served: Served | None = None,
    ) -> None:
        self.settings, self.notices, self._served = settings, Notices(), served
        self._is_own = plant is not None or settings.plant not in PLANTS
        is_live = plant_kind(settings.plant).live if plant is None else traits_of(plant).live
        if settings.write and not (is_live or served):
            raise InputError(
                "--write goes with --plant bacnet or homeassistant, or with your own plant if it is live."
            )
        if settings.thermal_model and not self._is_own:  # before a building is touched
            check_thermal_model(settings.thermal_model, settings.write, self.notices)
        opened = served.plant if served else open_plant(settings, self.notices) if plant is None else plant
        self.traits = traits_of(opened)
        if self.traits.live and not isinstance(opened, LivePlant):
            opened = OwnLivePlant(opened, settings.write)
        self.plant, self.live = opened, opened if isinstance(opened, LivePlant) else None
        self.forecast: LiveForecast | None = None
        self.has_own_bands = False
        self.scenario = self.traits.thermal_model if isinstance(self.traits.thermal_model, Scenario) else None
        self.is_guarded = next(
            each for each in (settings.guard, self.traits.guard, self.traits.live) if each is not None
        )
        try:
            if self.live and not served and (ended := self.live.reason_to_stop()):
                raise InputError(f"{ended} Change {settings.plant}.until to go on.")
            if settings.write and not self.is_guarded:
                raise InputError(GUARD_NEEDED)
            has_forecast = settings.forecast.open_meteo or settings.forecast.file
            if (has_forecast or settings.webhook_env) and not self.live:
                raise InputError("[forecast] and webhook_env are for a live plant, such as --plant bacnet.")
            if self.live and (has_forecast or self.live.own_forecast):
                self.forecast = LiveForecast(self.live, settings)
            start = opened.observe().time
            self.comfort_and_tariff = self._load_comfort_and_tariff(start, own_bands)
            if served:
                edited = served.schedule(self.comfort_and_tariff.comfort)
                self.comfort_and_tariff = replace(self.comfort_and_tariff, comfort=edited)
            given = settings.thermal_model or self.traits.thermal_model
            if self._is_own and given and not isinstance(given, Scenario):
                may_be_real = settings.write or not (self.traits.live or self.traits.copy)
                check_thermal_model(Path(given), may_be_real, self.notices)
            told = self.comfort_and_tariff.as_told
            self.context = build_context(
                settings, opened, self.traits, start, told, model, self._other_days, self.notices
            )
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self.forecast:
            self.forecast.close()
        if not self._served:
            self.plant.close()

    def session(self, kind: ControllerKind, name: str = "") -> Session:
        """The run's own, with its notes and its guard."""
        context, settings = self.context, self.settings
        refuse_other_actions(name or settings.controller, kind, type(context.actions), context.site.name)
        sources = kind.sources(context)
        if settings.notes and "notes" not in kind.reads:
            sources.insert(0, note_source(context, note_reader(context, kind.reads)))
        session = self.session_of(kind.build(context), self.plant, sources, self._guard())
        # A truth comes before the notes, so that no reader sets its own bar where there is one.
        if settings.supervisor.score_by_notes and not (settings.true_facts or settings.true_comfort):
            session.scored_band = next((each.requested_band for each in note_sources(session)), None)
        return session

    def session_of(
        self,
        controller: Controller,
        plant: Plant | LivePlant,
        sources: Sequence[OutlookSource] = (),
        guard: Guard | None = None,
    ) -> Session:
        """Of any controller on this plant or a copy of it, under the run's comfort bands and tariff."""
        truth = self.comfort_and_tariff
        has_terms = truth.comfort.rules or truth.true_comfort or truth.true_facts or self.settings.tariff
        return Session(
            plant=plant,
            controller=controller,
            objective=self.context.objective,
            terms=Terms(plant.site, truth, self.settings.outlook_steps, self.notices) if has_terms else None,
            forecast=self.forecast,
            sources=sources,
            guard=guard,
        )

    def _guard(self) -> Guard | None:
        context, safety, step_s = self.context, self.settings.safety, self.context.site.step_s
        if not self.is_guarded:
            return None
        if self.scenario and not (context.actions.is_power or self.settings.comfort):
            _log.warning(
                "The guard's dead band leaves no room in a target of 22 °C. Give bands with --comfort."
            )
        return Guard(
            actions=context.actions,
            fallback=context.controller(context.actions.fallback),
            on_failure=context.controller(context.stand_in),
            limits=context.limits,
            has_own_controls=context.has_own_controls,
            objective=context.objective,
            deadline_s=deadline_s(safety, step_s, self.live.clock.speed)
            if self.live
            else safety.deadline_s or step_s / 2,
        )

    def _load_comfort_and_tariff(self, start: datetime, own_bands: bool) -> ComfortAndTariff:
        settings, comfort = self.settings, self.settings.comfort
        if not (self._is_own or comfort) and (comfort := usual_comfort(settings)):
            comfort = comfort if own_bands else office_hours_path()
            self.has_own_bands = comfort != office_hours_path()
            self.notices.notes.append(_OWN_BANDS.format(comfort) if self.has_own_bands else _OFFICE_HOURS)
        if self.scenario:
            return self.scenario.comfort_and_tariff
        chosen, clock = settings.model_copy(update={"comfort": comfort}), getattr(start.tzinfo, "key", None)
        if not self._is_own and PLANTS[settings.plant].has_prices:
            chosen = chosen.model_copy(update={"objective": "energy"})
        return load_comfort_and_tariff(chosen, self.plant.site.zones, (), self.notices, clock)

    def _other_days(self, start: str, steps: int, name: str) -> list[Transition]:
        """Under the sequence with the strategy of this name, or else under the controller."""
        assert self.traits.other_days is not None
        context, is_strategy = self.context, name in STRATEGIES
        sources = [DailyStrategy(lambda day: name, context.site.step_s)] if is_strategy else []
        controller = context.controller(context.actions.fallback if is_strategy else name)
        with closing(self.traits.other_days.open(start, steps)) as plant:
            return list(self.session_of(controller, plant, sources).steps(steps))


def note_sources(session: Session) -> list[NoteSource]:
    return [each for each in session.sources if isinstance(each, NoteSource)]


def usual_comfort(settings: Settings) -> Path | None:
    kind = plant_kind(settings.plant)
    return settings.comfort or (None if kind.has_bands else kind.usual_comfort(settings))


def zones_of(settings: Settings) -> tuple[str, ...]:
    if zones := plant_kind(settings.plant).zones:
        return zones(settings)
    with closing(open_plant(settings, Notices())) as plant:
        return plant.site.zones


def refuse_mismatch(settings: Settings) -> None:
    """Of the plant, the controller and their settings, as far as can be told without opening the plant."""
    _refuse_foreign_settings(settings)
    if settings.plant not in PLANTS:
        return
    plant, kind = PLANTS[settings.plant], controller_kind(settings.controller)
    space = SPACES[
        plant.actuation(settings) if plant.actuation else settings.actuation or plant.actuations[0]
    ]
    refuse_other_actions(settings.controller, kind, space, f"the {settings.plant} plant here")
    has_model = settings.thermal_model or (plant.has_physics and settings.physics_known)
    if kind.needs_thermal_model and not has_model:
        raise InputError(f"The controller {settings.controller} needs a thermal model. Set thermal_model.")


def open_plant(settings: Settings, notices: Notices) -> Plant | LivePlant:
    _refuse_foreign_settings(settings)
    return plant_kind(settings.plant).open(settings, notices)


def _refuse_foreign_settings(settings: Settings) -> None:
    for name, kind in PLANTS.items():
        for key in (
            each for each in kind.own_settings if each not in plant_kind(settings.plant).own_settings
        ):
            if attrgetter(key)(settings) != attrgetter(key)(Settings()):
                raise InputError(
                    f"{key} is for the {name} plant, and has no meaning for --plant {settings.plant}. "
                    f"Leave it out, or add --plant {name}."
                )
    if settings.plant_args and settings.plant in PLANTS:
        raise InputError("plant_args are for a plant's class, as MODULE:CLASS.")
    if settings.actuation not in (None, *(taken := plant_kind(settings.plant).actuations)):
        takes = f"takes --actuation {' or '.join(taken)}" if taken else "says itself what it takes"
        raise InputError(f"--plant {settings.plant} {takes}, and never {settings.actuation}.")
