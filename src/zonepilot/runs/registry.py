"""Every controller, by group and name. They are listed, and baselines are run, in this order."""

from typing import Any

from zonepilot.core.registry import Registry

_ADAPTIVE, _NUMERIC, _AGENTS, _SUPERVISORS = (
    f"zonepilot.runs.controllers.{each}" for each in ("adaptive", "numeric", "agents", "supervisors")
)
GROUPS = {
    "To run a building": {
        "adaptive": f"{_ADAPTIVE}:ADAPTIVE",
        "supervisor": f"{_SUPERVISORS}:SUPERVISOR",
        "mpc": f"{_NUMERIC}:MPC",
    },
    "The paper's method and its relatives": {
        "llm": f"{_AGENTS}:LLM",
        "agent": f"{_AGENTS}:AGENT",
        "taught": f"{_AGENTS}:TAUGHT",
        "teacher": f"{_AGENTS}:TEACHER",
        "ppo": f"{_AGENTS}:PPO",
    },
    "Baselines": {
        "patterns": f"{_SUPERVISORS}:PATTERNS",
        "truth": f"{_SUPERVISORS}:TRUTH",
        "nearest": f"{_AGENTS}:NEAREST",
        "fixed": f"{_AGENTS}:FIXED",
        "hindsight": f"{_AGENTS}:HINDSIGHT",
        "pi": f"{_NUMERIC}:PI",
        "sequence": f"{_NUMERIC}:SEQUENCE",
        "schedule": f"{_NUMERIC}:SCHEDULE",
        "ramp": f"{_NUMERIC}:RAMP",
        "off": f"{_NUMERIC}:OFF",
        "present": f"{_NUMERIC}:PRESENT",
        "random": f"{_NUMERIC}:RANDOM",
    },
}
CONTROLLERS: Registry[Any] = Registry(
    "controller",
    {name: place for group in GROUPS.values() for name, place in group.items()},
    " ".join(f"{title}: {', '.join(group)}." for title, group in GROUPS.items()),
)
