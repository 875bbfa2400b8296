"""What the models that `zonepilot teach` makes have in common."""

from pathlib import Path
from typing import Any

from zonepilot.llm.chat import Usage
from zonepilot.llm.settings import ChatSettings
from zonepilot.llm.weights import version_of


class TaughtModel:
    """It runs in this process, and costs nothing. `description` is that of its folder."""

    context_tokens = None
    calls_tools = False

    def __init__(self, name: str, folder: Path, description: dict[str, Any], settings: ChatSettings) -> None:
        self._name, self._folder, self._description, self._settings = name, folder, description, settings
        self.version = version_of(str(folder))

    def cost_usd(self, usage: Usage) -> float:
        return 0.0

    def most_cost_usd(self, prompt_tokens: int, completion_tokens: int) -> float:
        return 0.0
