"""A language model controls a building's heating and cooling, scored against the true optimum.

The names exported here are public and stay working. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from zonepilot.agents.demos.encoders import Encoder, State
from zonepilot.core.action import Action, Channel
from zonepilot.core.comfort import Comfort
from zonepilot.core.decision import Decision, Outcome, Transition
from zonepilot.core.horizon import Horizon
from zonepilot.core.observation import Observation, Outlook, Site, Weather
from zonepilot.core.plan import REASONS, Plan
from zonepilot.core.protocols import Controller, Plant
from zonepilot.core.version import __version__
from zonepilot.llm.chat import (
    ChatModel,
    ChatReply,
    ChatRequest,
    JsonSchema,
    Message,
    NumberList,
    Tool,
    ToolCall,
    Usage,
)

if TYPE_CHECKING:
    from zonepilot.agents.language.parser import parse_reply
    from zonepilot.agents.tool_use.tools import PlanTools
    from zonepilot.analysis.study.api import run_study
    from zonepilot.app.tools import open_tools
    from zonepilot.control.what_if.rollout import PlanSimulator, Rollout
    from zonepilot.llm.tools import Toolbox, converse
    from zonepilot.plants.traits import PlantTraits
    from zonepilot.runs.context import RunContext
    from zonepilot.runs.contracts import check_controller, check_plant
    from zonepilot.runs.execute import run
    from zonepilot.runs.record.reader import Run, load_run
    from zonepilot.runs.settings import Settings

__all__ = [
    "REASONS",
    "Action",
    "Channel",
    "ChatModel",
    "ChatReply",
    "ChatRequest",
    "Comfort",
    "Controller",
    "Decision",
    "Encoder",
    "Horizon",
    "JsonSchema",
    "Message",
    "NumberList",
    "Observation",
    "Outcome",
    "Outlook",
    "Plan",
    "PlanSimulator",
    "PlanTools",
    "Plant",
    "PlantTraits",
    "Rollout",
    "Run",
    "RunContext",
    "Settings",
    "Site",
    "State",
    "Tool",
    "ToolCall",
    "Toolbox",
    "Transition",
    "Usage",
    "Weather",
    "__version__",
    "check_controller",
    "check_plant",
    "converse",
    "load_run",
    "open_tools",
    "parse_reply",
    "run",
    "run_study",
]

# These bring in scipy and pydantic, which would slow `zonepilot --help`.
_LAZY = {
    "PlanSimulator": "control.what_if.rollout",
    "PlanTools": "agents.tool_use.tools",
    "PlantTraits": "plants.traits",
    "Rollout": "control.what_if.rollout",
    "Run": "runs.record.reader",
    "RunContext": "runs.context",
    "Settings": "runs.settings",
    "Toolbox": "llm.tools",
    "check_controller": "runs.contracts",
    "check_plant": "runs.contracts",
    "converse": "llm.tools",
    "load_run": "runs.record.reader",
    "open_tools": "app.tools",
    "parse_reply": "agents.language.parser",
    "run": "runs.execute",
    "run_study": "analysis.study.api",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'zonepilot' has no attribute {name!r}")
    return getattr(import_module(f"zonepilot.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)


gymnasium.register(
    "zonepilot/Building-v0",
    entry_point="zonepilot.plants.gym:BuildingEnv",
    vector_entry_point="zonepilot.plants.gym:BuildingVectorEnv",
)
