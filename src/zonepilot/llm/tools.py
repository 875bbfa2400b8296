"""Plain typed functions as a model's tools, and the loop in which it calls them."""

import inspect
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic_core import to_json

from zonepilot.core.errors import InputError
from zonepilot.core.text import one_line
from zonepilot.llm.chat import ChatModel, ChatReply, ChatRequest, Message, Tool, ToolCall
from zonepilot.llm.reasoning import UNUSABLE_ENDINGS

_ARGUMENTS = ConfigDict(extra="forbid", allow_inf_nan=False, protected_namespaces=())
_MOST_MISTAKES_SHOWN = 5
_NO_CALLS_LEFT = "The limit on tool calls is reached. {} now, from the results that you have."


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """What came of a `call`: the function's own return `value`, and the JSON `text` that the model reads.

    A call that was refused has no value, and `error` says why.
    """

    call: ToolCall
    text: str
    value: Any = None
    error: str | None = None


class Toolbox:
    """Each function is a tool, described by its name, docstring and signature.

    Describe a parameter with `Annotated[int, Field(description=...)]`. Return a pydantic model, or any JSON.
    Raise `InputError` to tell the model what was wrong with its call.
    """

    def __init__(self, functions: Iterable[Callable[..., Any]]) -> None:
        self._functions = {each.__name__: (each, _arguments_of(each)) for each in functions}
        self.tools = tuple(
            Tool(name, inspect.getdoc(function) or "", _plain(schema := kind.model_json_schema(), schema))
            for name, (function, kind) in self._functions.items()
        )

    def call(self, call: ToolCall) -> ToolResult:
        if call.name not in self._functions:
            return _refusal(call, f"There is no tool {call.name!r}. Use: {', '.join(self._functions)}.")
        function, kind = self._functions[call.name]
        try:
            value = function(**dict(kind.model_validate_json(call.arguments)))
        except ValidationError as error:
            mistakes = error.errors()[:_MOST_MISTAKES_SHOWN]
            said = (f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}." for each in mistakes)
            return _refusal(call, " ".join(said))
        except InputError as error:
            return _refusal(call, str(error))
        text = to_json(value, exclude_none=True, inf_nan_mode="null").decode()
        return ToolResult(call=call, value=value, text=text)


@dataclass(kw_only=True)
class Conversation:
    """Every turn so far (`messages`), the model's `replies`, and the result of each of its `calls`."""

    messages: list[Message] = field(default_factory=list)
    replies: list[ChatReply] = field(default_factory=list)
    calls: list[ToolResult] = field(default_factory=list)

    @property
    def reply(self) -> ChatReply:
        """The last. It has `tool_calls` if the model never stopped calling, or was cut off."""
        return self.replies[-1]


def converse(
    model: ChatModel,
    messages: Sequence[Message],
    toolbox: Toolbox,
    most_calls: int = 8,
    timeout_s: float | None = None,
    *,
    last_tool: str | None = None,
    into: Conversation | None = None,
) -> Conversation:
    """Run the model's tool calls until it answers, all within `timeout_s` or `TimeoutError` is raised.

    Calls past `most_calls` are refused, and the model then has one more turn. No call is run from a reply
    that was cut off. The model's own errors are raised; `into`, an empty conversation, keeps the rest.
    A call of `last_tool` is never past the limit, and ends the conversation if it succeeds.
    """
    talk = into or Conversation()
    talk.messages += messages
    start, no_calls_left = (
        time.monotonic(),
        _NO_CALLS_LEFT.format(f"Call {last_tool}" if last_tool else "Answer"),
    )
    while True:
        left_s = None if timeout_s is None else timeout_s - (time.monotonic() - start)
        if left_s is not None and left_s <= 0:
            raise TimeoutError(f"The model gave no answer in {timeout_s:g} s. Raise chat.timeout_s.")
        reply = model.complete(
            ChatRequest(messages=tuple(talk.messages), tools=toolbox.tools, timeout_s=left_s)
        )
        talk.replies.append(reply)
        is_last = len(talk.calls) > most_calls
        calls = () if reply.finish_reason in UNUSABLE_ENDINGS else reply.tool_calls
        calls = tuple(each for each in calls if not is_last or each.name == last_tool)
        talk.messages.append(
            Message(role="assistant", content=reply.text or "-" * (not calls), tool_calls=calls)
        )
        for call in calls:
            is_allowed = len(talk.calls) < most_calls or call.name == last_tool
            result = toolbox.call(call) if is_allowed else _refusal(call, no_calls_left)
            is_last |= call.name == last_tool and not result.error
            talk.calls.append(result)
            talk.messages.append(Message(role="tool", content=result.text, tool_call_id=call.id))
        if is_last or not calls:
            return talk


def _refusal(call: ToolCall, why: str) -> ToolResult:
    error = one_line(why, 1000)
    return ToolResult(call=call, text=to_json({"error": error}).decode(), error=error)


def _arguments_of(function: Callable[..., Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name, each in inspect.signature(function, eval_str=True).parameters.items():
        if each.annotation is each.empty or each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise InputError(
                f"The tool {function.__name__} needs a named, typed parameter in place of {name}."
            )
        fields[name] = (each.annotation, ... if each.default is each.empty else each.default)
    return create_model(function.__name__, __config__=_ARGUMENTS, **fields)


def _plain(schema: dict[str, Any], whole: dict[str, Any]) -> dict[str, Any]:
    """With no titles, references or `or null`, which cost tokens, and which some servers drop or refuse."""
    rest = {key: value for key, value in schema.items() if key not in ("title", "$defs")}
    if rest.get("default", ...) is None:
        del rest["default"]
        choices = [each for each in rest.get("anyOf", ()) if each != {"type": "null"}]
        if len(choices) == 1:
            del rest["anyOf"]
            rest = choices[0] | rest
    if reference := rest.pop("$ref", None):
        return _plain(whole["$defs"][reference.rpartition("/")[2]] | rest, whole)
    for key in rest.keys() & {"anyOf", "oneOf", "prefixItems"}:
        rest[key] = [_plain(each, whole) for each in rest[key]]
    for key in ("items", "additionalProperties"):
        if isinstance(rest.get(key), dict):
            rest[key] = _plain(rest[key], whole)
    if "properties" in rest:
        rest["properties"] = {name: _plain(each, whole) for name, each in rest["properties"].items()}
    return rest
