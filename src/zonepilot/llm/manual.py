"""A person, or a pipe, as the chat model."""

import re
import sys
from collections.abc import Sequence

from zonepilot.core.errors import RunError
from zonepilot.core.text import printable
from zonepilot.llm.chat import ChatReply, ChatRequest, Message, NumberList, Usage
from zonepilot.llm.estimate import estimate_tokens
from zonepilot.llm.settings import ChatSettings

_FENCE = "```"
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')


class ManualModel:
    """Prints each prompt on standard error, and waits without a time limit for standard input."""

    version = None
    calls_tools = False

    def __init__(self, settings: ChatSettings) -> None:
        self._settings = settings

    @property
    def context_tokens(self) -> int | None:
        return self._settings.context_tokens

    def cost_usd(self, usage: Usage) -> None:
        return None

    def most_cost_usd(self, prompt_tokens: int, completion_tokens: int) -> None:
        return None

    def prepare(self) -> None:
        pass

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return estimate_tokens(messages)

    def complete(self, request: ChatRequest) -> ChatReply:
        shape = request.shape
        wanted = (
            f"{shape.count} numbers from {shape.low} to {shape.high}"
            if isinstance(shape, NumberList)
            else "the JSON object, or just its numbers"
            if shape
            else "one line of text"
        )
        prompt = "".join(f"\n--- {message.role} ---\n{message.content}\n" for message in request.messages)
        print(printable(f"{prompt}\n--- your reply: {wanted} ---"), file=sys.stderr, flush=True)
        return ChatReply(text=_read_reply(), model="manual")


def _read_reply() -> str:
    """One line, and more only while a fence or bracket is open, so that the next reply stays unread."""
    lines: list[str] = []
    fenced, depth = False, 0
    for raw_line in iter(_read_line, ""):
        line = raw_line.strip()
        if not line and not lines:
            continue
        lines.append(line)
        fenced ^= line.count(_FENCE) % 2 == 1
        outside_strings = _STRING.sub("", line)
        depth += sum(map(outside_strings.count, "[{")) - sum(map(outside_strings.count, "]}"))
        # "[1, 2" is a mistake and "[1, 2," is a beginning. A blank line gives up on an open bracket.
        goes_on = bool(line) if len(lines) > 1 else line.endswith(("[", "{", ",", ":"))
        if not fenced and not (depth > 0 and goes_on):
            break
    if not lines:
        raise RunError(
            "Standard input ended before the manual model's reply. Give one reply for each prompt."
        )
    return "\n".join(lines).strip()


def _read_line() -> str:
    try:
        return sys.stdin.readline()
    except UnicodeDecodeError:
        raise RunError(
            f"Standard input is not {sys.stdin.encoding} text. Save the replies as that."
        ) from None
