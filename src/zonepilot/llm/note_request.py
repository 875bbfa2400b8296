"""A request to read a note, which any chat model can answer, with what a taught reader needs besides."""

from dataclasses import dataclass
from typing import Protocol

from zonepilot.llm.chat import ChatRequest

ENGLISH = "en"


class PreparedNote(Protocol):
    @property
    def language(self) -> str:
        """Its ISO 639 code."""

    @property
    def text(self) -> str:
        """The note in the form that a taught reader learnt from."""


@dataclass(frozen=True, kw_only=True)
class NoteRequest(ChatRequest):
    """The last message quotes the note in its own words."""

    prepared: PreparedNote
