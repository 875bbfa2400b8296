from typing import Protocol

from zonepilot.models.chat import ChatModel, Usage
from zonepilot.models.settings import ModelSettings


class Backend(ChatModel, Protocol):
    """A built-in model."""

    def cost_usd(self, usage: Usage) -> float | None:
        """None where its price is unknown."""

    @property
    def version(self) -> str | None:
        """What identifies its weights, where that is known before a call."""

    def prepare(self) -> None:
        """Do what can fail or take long, before a run starts."""


def open_model(settings: ModelSettings) -> Backend:
    """Each back end is imported only when named, since some take seconds."""
    kind, _, name = settings.model.partition(":")
    if kind == "hf":
        from zonepilot.models.local import LocalModel

        return LocalModel(name, settings.chat)
    if kind == "manual":
        from zonepilot.models.manual import ManualModel

        return ManualModel(settings.chat)
    from zonepilot.models.server import ServerModel

    return ServerModel("ollama" if kind == "ollama" else "openai", name, settings.base_url, settings.chat)
