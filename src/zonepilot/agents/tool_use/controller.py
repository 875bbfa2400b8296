"""The controller `agent`."""

from dataclasses import asdict
from typing import Any

from pydantic import Field

from zonepilot.agents.language.asking import recorded
from zonepilot.agents.tool_use.tools import ACT, REMINDER, PlanTools
from zonepilot.control.what_if.rollout import PlanSimulator
from zonepilot.core.decision import Decision, Source, Transition
from zonepilot.core.observation import Observation
from zonepilot.core.protocols import Controller
from zonepilot.core.section import Section
from zonepilot.core.text import one_line
from zonepilot.llm.chat import NOTHING_USED, CallFailedError, ChatModel, Message
from zonepilot.llm.tools import Conversation, converse

_RECORDED_CHARACTERS = 100_000


class AgentSettings(Section):
    most_tries: int = Field(default=4, ge=0, le=50)
    """How many plans it may try in a step. At 0 it has no what-if."""


class Agent:
    """A step is `repaired` if the model had to be reminded to act, or to correct its action."""

    LEARNT = ("_what_if", "_fallback")

    def __init__(
        self,
        model: ChatModel,
        what_if: PlanSimulator,
        fallback: Controller,
        most_tries: int,
        timeout_s: float,
    ) -> None:
        self._model, self._what_if, self._fallback = model, what_if, fallback
        self._most_tries, self._timeout_s = most_tries, timeout_s

    def decide(self, observation: Observation) -> Decision:
        tools, talk = PlanTools(self._what_if, observation, self._most_tries > 0), Conversation()
        source: Source = "model"
        failure: dict[str, Any] = {}
        try:
            for messages in (tools.messages, [Message(role="user", content=REMINDER)]):
                converse(
                    self._model,
                    messages,
                    tools.toolbox,
                    self._most_tries,
                    self._timeout_s,
                    last_tool=ACT,
                    into=talk,
                )
                if tools.action:
                    break
                source = "repaired"
            else:
                failure["problem"] = "The model chose no action that could be used."
        except OSError as error:
            failure["problem"] = one_line(error) or type(error).__name__
            if isinstance(error, CallFailedError) and error.usage and error.usage != NOTHING_USED:
                failure["usage"] = asdict(error.usage)
        action, reason, zones = tools.action, tools.reason, self._what_if.actions.zones
        if action is None:
            action, source, reason = self._fallback.decide(observation).action, "fallback", failure["problem"]
        elif any(each.error and each.call.name == ACT for each in talk.calls):
            source = "repaired"
        trace = {
            "prompt": [each.as_dict() for each in tools.messages],
            "calls": _recorded_calls(talk) + [failure] * bool(failure),
            "reason": tools.reason,
            "copied": None,
            "dropped_examples": 0,
        }
        reasons = (reason,) * zones if reason else ()
        return Decision(action=action, sources=(source,) * zones, reasons=reasons, trace=trace)

    def observe(self, transition: Transition) -> None:
        self._what_if.observe(transition)
        self._fallback.observe(transition)


def _recorded_calls(talk: Conversation) -> list[dict[str, Any]]:
    """Each reply, as `llm` records one, with its tool calls. One that was not run has no result."""
    results = {id(each.call): each.text for each in talk.calls}
    return [
        recorded(reply)
        | {
            "tool_calls": [
                {
                    "name": each.name,
                    "arguments": each.arguments[:_RECORDED_CHARACTERS],
                    "result": results.get(id(each)),
                }
                for each in reply.tool_calls
            ]
        }
        for reply in talk.replies
    ]
