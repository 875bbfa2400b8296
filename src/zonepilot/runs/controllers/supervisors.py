"""Notes for any controller, and the names that stand for a numeric controller with notes or true facts."""

from typing import get_args

from zonepilot.agents.note_source import NoteSource
from zonepilot.control.daily import DailyStrategy
from zonepilot.control.facts import TrueFacts
from zonepilot.control.look_ahead import OutlookSource
from zonepilot.control.requested import RequestedBands
from zonepilot.control.strategies import like_nearest
from zonepilot.core.actions.air_handling import AirHandling
from zonepilot.core.errors import InputError
from zonepilot.core.facts import Kind
from zonepilot.core.protocols import Controller
from zonepilot.core.units import SCALES
from zonepilot.io.facts_file import read_facts
from zonepilot.llm.chat import ChatModel
from zonepilot.llm.settings import DEFAULT_MODEL, NO_MODEL, READING_MODEL, ModelSettings
from zonepilot.notes.answers import FeasibilityCheck
from zonepilot.notes.inbox import Arrivals, Inbox
from zonepilot.notes.processor import NoteProcessor
from zonepilot.notes.reader import Reader, site_context_of
from zonepilot.runs.context import RunContext
from zonepilot.runs.controllers.kind import ControllerKind, controller_kind
from zonepilot.runs.settings import Settings


def note_source(context: RunContext, model: ChatModel | None) -> NoteSource:
    """With no model, patterns read the notes."""
    settings = context.settings
    inbox = Inbox(settings.notes, context.is_live, settings.supervisor.max_age_days)
    processor = note_processor(context, model, inbox, settings.write)
    return NoteSource(processor, requested_bands(context), context.start)


def note_processor(
    context: RunContext, model: ChatModel | None, inbox: Arrivals, acts: bool
) -> NoteProcessor:
    """Where facts may come to act on a live plant, they wait for approval."""
    settings, site = context.settings, context.site
    site_context = site_context_of(settings.aliases, site.zones, context.limits, SCALES[settings.units])
    feasibility = FeasibilityCheck(
        context.actions,
        context.limits,
        context.comfort_and_tariff.comfort,
        context.start,
        is_shadow=context.is_live and not acts,
        unwritten_times=context.trial.unwritten_times,
        read_only=context.read_only,
    )
    waiting = set(get_args(Kind)) - set(settings.supervisor.trusted) if acts else set()
    reader = Reader(site_context, model, settings.chat.timeout_s)
    return NoteProcessor(inbox, reader, feasibility, waiting)


def reader_name(settings: Settings, reads: tuple[str, ...], has_own_model: bool = False) -> str | None:
    """`supervisor.reader`, or None for the run's model, if one is named and the controller uses none."""
    is_named = has_own_model or settings.model != DEFAULT_MODEL
    is_the_runs = "notes" in reads or (is_named and not {"model", "adapter"} & {*reads})
    return settings.supervisor.reader or (None if is_the_runs else READING_MODEL)


def note_reader(context: RunContext, reads: tuple[str, ...]) -> ChatModel | None:
    settings = context.settings
    if (name := reader_name(settings, reads, context.own_model is not None)) is None:
        return context.model if context.own_model or settings.model != NO_MODEL else None
    return None if name == NO_MODEL else context.open_model(name, **reader_server(settings, name))


def reader_server(settings: Settings, name: str) -> dict[str, str]:
    """A run that names its server sends its notes there too, and not to the provider's own."""
    is_other = name != settings.model and ModelSettings.checked({"model": name}).is_served
    return {"base_url": settings.base_url} if settings.base_url and is_other else {}


def requested_bands(context: RunContext) -> RequestedBands:
    scale, schedule = SCALES[context.settings.units], context.comfort_and_tariff.comfort
    return RequestedBands(context.site, schedule, context.limits, scale, context.is_live)


def _numeric(context: RunContext) -> Controller:
    name = context.settings.supervisor.controller or "adaptive"
    if {"model", "supervisor"} & set(controller_kind(name).reads):
        raise InputError(f"supervisor.controller does the steps with no model, so it cannot be {name}.")
    return context.controller(name)


def _supervised(context: RunContext) -> list[OutlookSource]:
    """Where it is told to use `sequence`, that gets the strategy of the most similar day."""
    settings, sources = context.settings, list[OutlookSource]()
    if not (settings.notes or isinstance(context.actions, AirHandling)):
        raise InputError("The supervisor needs --notes FILE or FOLDER, or else --actuation system.")
    if settings.notes:
        sources.append(note_source(context, note_reader(context, SUPERVISOR.reads)))
        context.prepare_models()  # a missing key is found before demonstrations are collected
    if context.actions.is_chosen_daily and settings.supervisor.controller == "sequence":
        days = context.demos.days
        sources.append(DailyStrategy(lambda day: like_nearest(days, day), context.site.step_s))
    return sources


def _patterns(context: RunContext) -> list[OutlookSource]:
    if not context.settings.notes:
        raise InputError("The controller patterns needs --notes FILE or FOLDER.")
    return [note_source(context, None)]


def _truth(context: RunContext) -> list[OutlookSource]:
    if context.settings.true_facts is None:
        raise InputError("The controller truth needs the setting true_facts.")
    return [TrueFacts(read_facts(context.settings.true_facts, context.site.zones), requested_bands(context))]


SUPERVISOR = ControllerKind(
    build=_numeric, sources=_supervised, reads=("model", "notes", "supervisor", "demos", "history")
)
PATTERNS = ControllerKind(
    build=_numeric,
    sources=_patterns,
    reads=("notes", "supervisor", "history"),
    is_baseline=lambda context: context.settings.notes,
)
TRUTH = ControllerKind(
    build=_numeric,
    sources=_truth,
    reads=("supervisor", "history"),
    is_baseline=lambda context: context.settings.true_facts,
)
