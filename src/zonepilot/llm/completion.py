"""The JSON of a chat completion, in which any field may be absent or of the wrong type, and of a turn."""

import json
import re
import secrets
from typing import Any

from zonepilot.llm.chat import ChatReply, Message, ToolCall, Usage
from zonepilot.llm.failures import quote

_FINISH_REASONS = {"max_tokens": "length", "model_length": "length", "safety": "content_filter"}

# A shorter key is a placeholder, such as "0", and hiding it would change the model's numbers.
_MIN_SECRET_CHARS = 8
# One JSON object, with not a word of thought around it. An end-of-text mark may have been left on.
_ANSWER_ALONE = re.compile(r"(?:```(?:json)?\s*+)?\{[^{}]*+\}\s*+(?:```)?(?:<[^<>]{1,40}>)?")
# A server that sends these with a tool call refuses the next turn without them: Gemini's thought signature,
# DeepSeek's reasoning and OpenRouter's. They go back only to a server that sent them.
_CALL_STATE = ("extra_content",)
_MESSAGE_STATE = ("extra_content", "reasoning_content", "reasoning_details")


def read_completion(body: object, key: str | None, has_tools: bool = False) -> ChatReply | None:
    """None when the body holds no reply."""
    choices = _field(body, "choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    if not isinstance(_field(choice, "message"), dict) or _field(choice, "finish_reason") == "error":
        return None
    secret = key if key and len(key) >= _MIN_SECRET_CHARS else None
    message = _field(choice, "message")
    text = _text(_field(message, "content")) if has_tools else _answer(message)
    finish_reason = quote(_text(_field(choice, "finish_reason")), secret).lower() or "stop"
    if refusal := _text(_field(choice, "message", "refusal")):
        text, finish_reason = refusal, "refusal"
    return ChatReply(
        text=text.replace(secret, "[key]") if secret else text,
        finish_reason=_FINISH_REASONS.get(finish_reason, finish_reason),
        usage=read_usage(body),
        model=quote(_text(_field(body, "model")), secret) or None,
        tool_calls=_tool_calls(message, secret) if has_tools else (),
    )


def sent_message(message: Message) -> dict[str, Any]:
    if not message.tool_calls:
        return message.as_dict()
    sent: dict[str, Any] = {"role": message.role, "content": message.content or None, "tool_calls": []}
    for call in message.tool_calls:
        of_call, of_message = json.loads(call.server_state or "[{}, {}]")
        # A server parses earlier calls for its template, and would refuse the turn that corrects a bad one.
        function = {"name": call.name, "arguments": call.arguments if _is_object(call.arguments) else "{}"}
        sent["tool_calls"].append({"id": call.id, "type": "function", "function": function} | of_call)
        sent |= of_message
    return sent


def _is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _tool_calls(message: object, secret: str | None) -> tuple[ToolCall, ...]:
    """Servers leave out or repeat ids, and give arguments as an object, or as nothing if there are none."""
    listed = _field(message, "tool_calls")
    calls: dict[str, ToolCall] = {}
    for each in listed if isinstance(listed, list) else ():
        given, call_id = _field(each, "function", "arguments"), _text(_field(each, "id"))
        arguments = _text(given).strip() if isinstance(given, str) else json.dumps(given)
        arguments = "{}" if arguments in ("", "null") else arguments
        state = [_kept(each, _CALL_STATE), {} if calls else _kept(message, _MESSAGE_STATE)]
        if not call_id or call_id in calls:
            call_id = secrets.token_hex(5)[:9]  # Mistral's templates take no other length
        calls[call_id] = ToolCall(
            call_id,
            quote(_text(_field(each, "function", "name")), secret) or "unnamed",
            arguments.replace(secret, "[key]") if secret else arguments,
            json.dumps(state) if any(state) else "",
        )
    return tuple(calls.values())


def _kept(value: object, names: tuple[str, ...]) -> dict[str, object]:
    return {name: kept for name in names if (kept := _field(value, name)) is not None}


def _answer(message: object) -> str:
    """With no content, a server may have filed the answer as its one tool call, or as reasoning."""
    content, calls = _text(_field(message, "content")), _field(message, "tool_calls")
    if content.strip():
        return content
    if isinstance(calls, list) and len(calls) == 1:
        return _text(_field(calls[0], "function", "arguments"))
    reasoning = _text(_field(message, "reasoning_content") or _field(message, "reasoning")).strip()
    return reasoning if _ANSWER_ALONE.fullmatch(reasoning) else content


def read_usage(body: object) -> Usage:
    usage = _field(body, "usage")
    prompt = _count(usage, "prompt_tokens")
    completion = _count(usage, "completion_tokens")
    total = _count(usage, "total_tokens")
    if prompt is not None and total is not None and total - prompt > (completion or 0):
        completion = total - prompt  # reasoning that is billed, but counted only in the total
    return Usage(
        prompt_tokens=prompt,
        completion_tokens=completion,
        cached_tokens=_count(usage, "prompt_tokens_details", "cached_tokens"),
        cache_write_tokens=_count(usage, "prompt_tokens_details", "cache_write_tokens")
        or _count(usage, "cache_creation_input_tokens"),
        reasoning_tokens=_count(usage, "completion_tokens_details", "reasoning_tokens"),
    )


def _field(value: object, *path: str) -> object:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _count(usage: object, *path: str) -> int | None:
    value = _field(usage, *path)
    return value if type(value) is int and 0 <= value < 2**53 else None


def _text(content: object) -> str:
    if isinstance(content, list):  # typed parts, of which some are reasoning
        parts = [_field(part, "text") for part in content if _field(part, "type") == "text"]
        content = "".join(part for part in parts if isinstance(part, str))
    # JSON can carry half a surrogate pair, which no file or terminal takes.
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""
