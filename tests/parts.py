"""A user's own model and plant, and short ways to set up a run."""

import json
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from zonepilot import (
    Action,
    ChatReply,
    Comfort,
    Observation,
    Outcome,
    PlantTraits,
    Settings,
    Site,
    ToolCall,
    Usage,
    Weather,
)
from zonepilot.runs.settings import resolved
from zonepilot.runs.setup import Setup

DATA = Path(__file__).parent / "data"
OPTIMA = json.loads((DATA / "optima.json").read_text())
GOOD = "Actions: [3, 6, 4, 6, 5, 7]"


def shared_input(name):
    """Other people's files, which are not part of the project."""
    path = Path(__file__).parents[2] / "shared/inputs" / name
    if not path.exists():
        pytest.skip(f"{name} is not here")
    return path


def written(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def quick(**values):
    return Settings(**{"steps": 4, "demo_count": 200, "compare": False, **values})


def assemble(model=None, **values):
    return Setup(resolved(quick(**values)), model=model or ScriptedModel([GOOD]))


def scenario_of(case):
    return {key: value for key, value in case.items() if key in Settings.model_fields}


def text_of(messages):
    return "\n".join(message.content for message in messages)


class ScriptedModel:
    """Gives its replies in turn, then repeats the last. One may be a tool call, exception or function."""

    def __init__(self, replies, context_tokens=None, cost_usd=0.01):
        self.replies = replies
        self.context_tokens = context_tokens
        self.cost_usd = cost_usd
        self.requests = []

    def count_tokens(self, messages):
        return len(text_of(messages)) // 2

    def complete(self, request):
        self.requests.append(request)
        reply = self.replies[min(len(self.requests), len(self.replies)) - 1]
        if isinstance(reply, BaseException):
            raise reply
        usage = Usage(prompt_tokens=100, completion_tokens=10, cost_usd=self.cost_usd)
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, ToolCall):
            return ChatReply(text="", tool_calls=(reply,), usage=usage)
        return ChatReply(text=reply, usage=usage)


class Cabin:
    """Two rooms with a comfort band and no meter. It measures outdoor temperature alone."""

    traits = PlantTraits(simulated=True)

    def __init__(self, actuation="valve", blind_at=None):
        self.site = Site(name="Cabin", zones=["hall", "loft"], actuation=actuation, step_s=1800)
        self.temp_c = np.array([18.0, 19.0])
        self.blind_at = blind_at
        self.step = 0
        self.closed = 0

    def observe(self):
        return Observation(
            step=self.step,
            time=datetime(2020, 1, 6) + self.step * timedelta(minutes=30),
            zone_temp_c=[self.temp_c[0], np.nan] if self.step == self.blind_at else self.temp_c,
            comfort=Comfort(low_c=[20, 20], high_c=[24, 25]),
            weather=Weather(outdoor_temp_c=5.0),
        )

    def apply(self, action: Action):
        if action.valve is None:
            self.temp_c = np.clip(self.temp_c, action.heating_setpoint_c, action.cooling_setpoint_c)
        else:
            self.temp_c = self.temp_c + 0.1 * (5 - self.temp_c) + 10 * action.valve
        self.step += 1
        return Outcome(applied=action, observation=self.observe())

    def close(self):
        self.closed += 1


class Rig(Cabin):
    """A cabin that says it is real equipment, with steps of a second."""

    traits = PlantTraits(live=True)

    def __init__(self):
        super().__init__("setpoint")
        self.site = replace(self.site, step_s=1)
        self.in_force = Action(heating_setpoint_c=[18, 18], cooling_setpoint_c=[26, 26])
        self.sent = []

    def observe(self):
        return replace(super().observe(), time=datetime.now(), in_force=self.in_force)

    def apply(self, action):
        self.sent.append(action)
        self.in_force = action
        return super().apply(action)
