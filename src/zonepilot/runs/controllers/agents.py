"""The controllers that ask a language model, copy demonstrations or run a policy."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from zonepilot.agents.language.asking import Asker
from zonepilot.agents.language.controller import LanguageController
from zonepilot.agents.language.prompt import PromptGenerator
from zonepilot.agents.language.template import Template, built_in
from zonepilot.agents.language.wording import ActionTranslator
from zonepilot.agents.nearest import Nearest
from zonepilot.agents.policy import Policy, Ppo, load_policy
from zonepilot.agents.tool_use.controller import Agent, AgentSettings
from zonepilot.control.daily import DailyStrategy
from zonepilot.control.look_ahead import OutlookSource
from zonepilot.control.strategies import Day, Demonstration, best_throughout, like_nearest
from zonepilot.core.actions.air_handling import AirHandling
from zonepilot.core.actions.valves import Valves
from zonepilot.core.errors import InputError
from zonepilot.core.files import read_bytes
from zonepilot.core.protocols import Controller
from zonepilot.core.units import SCALES
from zonepilot.llm import taught_folder
from zonepilot.llm.chat import Message
from zonepilot.llm.embedding import Embedder
from zonepilot.notes.passages import PassageIndex
from zonepilot.runs.context import RunContext
from zonepilot.runs.controllers.kind import ControllerKind

_ZONES_FOR_QUICK_DEMOS = 50
_RETRIEVAL = ("demos", "prompt.encoder", "prompt.sentence_model")
_log = logging.getLogger(__name__)


def _llm(context: RunContext) -> LanguageController:
    settings, parts, scale = context.settings, context.settings.prompt, SCALES[context.settings.units]
    wording = ActionTranslator(context.actions, parts, scale, context.limits, context.is_exact)
    template = context.once(_template)
    return LanguageController(
        actions=context.actions,
        parts=parts,
        wording=wording,
        generator=PromptGenerator(context.site, template, parts, context.objective, scale, wording),
        asker=Asker(context.model, settings.chat),
        demos=context.demos,
        library=_library(context),
        fallback=context.controller(context.stand_in),
        seed=settings.seed,
    )


def _agent(context: RunContext) -> Agent:
    settings = context.settings
    most_tries = AgentSettings.checked(settings.controller_args).most_tries
    context.model.require_tools()
    fallback = context.controller(context.stand_in)
    return Agent(context.model, context.what_if(), fallback, most_tries, settings.chat.timeout_s)


def _template(context: RunContext) -> Template:
    path = context.settings.template
    return Template.from_file(path) if path else built_in(context.settings.built_in_template)


def _library(context: RunContext) -> PassageIndex | None:
    settings, model = context.settings, context.model
    if settings.docs is None:
        return None
    if "passages" not in context.once(_template).source:
        raise InputError(f"{settings.template} never shows `passages`, so --docs would do nothing.")

    def count_tokens(text: str) -> int:
        whole, frame = (model.count_tokens([Message(role="user", content=each)]) for each in (text, ""))
        return whole - frame

    embed = Embedder(settings.prompt.sentence_model).embed
    return PassageIndex(settings.docs, context.site, context.start.date(), embed, count_tokens)


def _taught(context: RunContext) -> Controller:
    from zonepilot.agents.taught.controller import ZoneByZone

    settings = context.settings
    if settings.template:
        raise InputError("--preset taught takes no --template: its model knows one form of log.")
    if settings.objective == "cost":
        _log.warning("A zone's log shows no prices, so --preset taught saves energy whatever it costs.")
    fallback, timeout_s = context.controller(context.stand_in), settings.chat.timeout_s
    return ZoneByZone(context.model, context.actions, context.limits, fallback, timeout_s, settings.seed)


def _teacher(context: RunContext) -> Controller:
    from zonepilot.agents.taught.teacher import TeacherController

    return TeacherController(_teacher_weights(context), context.actions, context.limits)


def _teacher_weights(context: RunContext) -> Path:
    """Those of the adapter that `--model` names, else the shipped one's."""
    folder = taught_folder.folder_of(context.settings.model) or taught_folder.shipped(taught_folder.CONTROL)
    return folder / taught_folder.TEACHER


def _policy(context: RunContext) -> Policy:
    if context.settings.policy is None:
        raise InputError("The controller ppo needs --policy PATH. `zonepilot train` makes one.")
    policy = load_policy(context.settings.policy)
    policy.require_fit(context.site, context.hvac_w, context.comfort_and_tariff.vary)
    return policy


def _nearest(context: RunContext) -> Controller:
    if context.actions.is_chosen_daily:
        return context.controller(context.actions.fallback)
    if not context.demos.sets:
        raise InputError("The controller nearest needs demonstrations, and there are none.")
    return Nearest(context.actions, context.demos.retriever(0), context.is_exact)


def _daily(context: RunContext, pick: Callable[[Sequence[Demonstration], Day], str]) -> list[OutlookSource]:
    if not context.actions.is_chosen_daily:
        return []
    if not (days := context.demos.days):
        raise InputError("This controller needs --demos auto, and an engine on which to try other weeks.")
    return [DailyStrategy(lambda day: pick(days, day), context.site.step_s)]


def _has_demonstrations(context: RunContext) -> object:
    """Collecting can take minutes, and is then done only for a run that uses them itself."""
    if context.actions.is_chosen_daily:
        return "demos" in context.reads and context.demos.days
    is_affordable = "demos" in context.reads or len(context.site.zones) <= _ZONES_FOR_QUICK_DEMOS
    return (
        is_affordable and (context.thermal_model or context.settings.demos != "auto") and context.demos.sets
    )


LLM = ControllerKind(
    build=_llm,
    has_prompt=True,
    reads=("model", "prompt", "demos"),
    inputs=lambda context: {"template": context.once(_template).source},
)
AGENT = ControllerKind(build=_agent, reads=("model", "controller_args"))
TAUGHT = ControllerKind(build=_taught, reads=("model",), has_prompt=True)
TEACHER = ControllerKind(
    build=_teacher,
    reads=("adapter",),
    inputs=lambda context: {"teacher": read_bytes(_teacher_weights(context), taught_folder.MAX_BYTES)},
)
PPO = ControllerKind(
    build=lambda context: Ppo(context.once(_policy)),
    drives=Valves,
    reads=("policy",),
    inputs=lambda context: {"policy": context.once(_policy)},
)
NEAREST = ControllerKind(
    build=_nearest,
    sources=lambda context: _daily(context, like_nearest),
    reads=_RETRIEVAL,
    is_baseline=_has_demonstrations,
)
FIXED = ControllerKind(
    build=_nearest,
    sources=lambda context: _daily(context, lambda days, day: best_throughout(days)),
    drives=AirHandling,
    reads=("demos",),
    is_baseline=_has_demonstrations,
)
HINDSIGHT = ControllerKind(
    build=lambda context: Nearest(
        context.actions, context.demos.retriever(context.settings.prompt.hindsight or 0), context.is_exact
    ),
    drives=Valves,
    reads=(*_RETRIEVAL, "prompt.hindsight"),
    is_baseline=lambda context: "prompt" in context.reads and context.demos.hindsight_steps,
)
