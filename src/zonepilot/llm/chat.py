"""The interface between the language controller and any chat model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Protocol

Role = Literal["system", "user", "assistant"]


@dataclass(frozen=True)
class Tool:
    """A function that a model may call. `parameters` is the JSON schema of its arguments, as one object."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """A model's call of the tool `name`. `arguments` is JSON as the model wrote it, so it may be invalid.

    `server_state` is what a server needs back with the call, such as signed reasoning. It is opaque.
    """

    id: str
    name: str
    arguments: str
    server_state: str = field(default="", repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Message:
    """One turn: its `role`, which is `system`, `user`, `assistant` or `tool`, and its text.

    An assistant's turn may have `tool_calls`. A `tool` turn has the result of the call `tool_call_id`.
    """

    role: Role | Literal["tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None

    def as_dict(self) -> dict[str, Any]:
        """For a record. A plain turn has only `role` and `content`."""
        return {key: value for key, value in asdict(self).items() if value or key == "content"}


@dataclass(frozen=True, kw_only=True)
class NumberList:
    """A reply such as `Actions: [12, -5]`: the label, then `count` numbers in `low..high`."""

    count: int
    low: int
    high: int
    decimals: int = 0
    label: str = "Actions:"


@dataclass(frozen=True, kw_only=True)
class JsonSchema:
    """A reply that is one JSON value, of this `schema`. A back end may enforce less than the whole schema."""

    name: str
    schema: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ChatRequest:
    """`messages` to answer in this `shape`, within `timeout_s` seconds.

    With no shape, the reply is free text. The model may call any of the `tools` in place of an answer.
    `draft` is a guess at the reply, which may speed a model up and never changes its answer.
    `seed` is for back ends that sample in process. `recurring` is how many of the first messages the next
    request will have too, where that is more than the system message. `max_tokens` caps the reply,
    reasoning included; it is set where cost is capped, and must then be kept to.
    """

    messages: tuple[Message, ...]
    shape: NumberList | JsonSchema | None = None
    draft: str | None = None
    timeout_s: float | None = None
    seed: int = 0
    recurring: int | None = None
    max_tokens: int | None = None
    tools: tuple[Tool, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Counts of tokens, and `cost_usd` in US dollars. What is unknown is None.

    Tokens read from the cache, written to it, or spent on reasoning are parts of the two totals.
    """

    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    cache_write_tokens: int | None = None


UNREADABLE = "unreadable"  # the finish reason of a model that does not know the note's script
NOTHING_USED = Usage(prompt_tokens=0, completion_tokens=0, cost_usd=0.0)


@dataclass(frozen=True, kw_only=True)
class ChatReply:
    """`text` is the answer alone, never separate reasoning.

    No action is taken when `finish_reason` is `length`, `refusal` or `content_filter`.
    `model` is the name or version that the back end reports. With `tool_calls`, the model waits for results.
    """

    text: str
    finish_reason: str = "stop"
    usage: Usage = Usage()
    model: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()


class ChatModel(Protocol):
    """Any chat model."""

    @property
    def context_tokens(self) -> int | None:
        """The most tokens that a prompt and its reply may take together, where known."""

    def count_tokens(self, messages: Sequence[Message]) -> int:
        """The prompt's length, exact or estimated, without asking the model."""

    def complete(self, request: ChatRequest) -> ChatReply:
        """Answer. An `OSError` (`TimeoutError`, `ConnectionError`) fails this call; others end the run."""


class CallFailedError(OSError):
    """This call gave no reply, but the next one may. `usage` is what it consumed, where that is known."""

    def __init__(self, message: str, usage: Usage | None = None) -> None:
        super().__init__(message)
        self.usage = usage


class PromptTooLongError(CallFailedError):
    """The server refused the prompt for its length, or cut it."""


class ReplyTooLongError(CallFailedError):
    """The reply reached its cap, and the server sent an error in its place."""


def without_system_role(messages: Sequence[Message]) -> tuple[Message, ...]:
    """For a model that has none: its text opens the user's turn."""
    turns: list[Message] = []
    for message in messages:
        role = "user" if message.role == "system" else message.role
        before = [turns.pop().content] if turns and turns[-1].role == role != "tool" else []
        turns.append(replace(message, role=role, content="\n\n".join([*before, message.content])))
    return tuple(turns)
