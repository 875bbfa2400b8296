"""A chat model behind an OpenAI-compatible server, hosted or local."""

import os
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from zonepilot.core.errors import InputError, RunError
from zonepilot.llm.chat import (
    NOTHING_USED,
    CallFailedError,
    ChatReply,
    ChatRequest,
    JsonSchema,
    Message,
    PromptTooLongError,
    ReplyTooLongError,
    Usage,
    without_system_role,
)
from zonepilot.llm.completion import sent_message
from zonepilot.llm.connection import Connection
from zonepilot.llm.estimate import estimate_tokens, fewest_tokens
from zonepilot.llm.failures import Cause, Failure
from zonepilot.llm.portable import portable_schema
from zonepilot.llm.prices import Prices
from zonepilot.llm.profiles import CAP_FIELDS, NEW_CAP, OPENAI_URL, ServerKind, find_profile, read_key
from zonepilot.llm.settings import DEFAULT_MAX_TOKENS, LEAST_MAX_TOKENS, ChatSettings

# A server that counts less than this share of the fewest tokens possible has not read the whole prompt.
_CUT_SHARE = 0.8
_SYSTEM_ROLE = "system role"  # which a server may refuse, as it may a field
_REFUSALS = (Cause.REJECTED, Cause.NOT_FOUND)


class ServerModel:
    """Only `complete` makes requests, and only it and `prepare` need a key."""

    version = None

    def __init__(self, kind: ServerKind, name: str, base_url: str | None, settings: ChatSettings) -> None:
        self._name = name
        self._settings = settings
        self._profile = find_profile(kind, base_url, settings.api_key_env)
        self._assumes_openai = kind == "openai" and base_url is None
        self._prices = Prices(self._profile, name, settings)
        self._connection: Connection | None = None
        self._context_tokens = settings.context_tokens
        self._refused_fields: set[str] = set()
        self._highest_cap = sys.maxsize  # until the server refuses one as too high
        self._cut_to_tokens: int | None = None

    @property
    def context_tokens(self) -> int | None:
        """The setting, lowered by what the server showed when a prompt was too long."""
        return self._context_tokens

    def cost_usd(self, usage: Usage) -> float | None:
        return self._prices.cost_usd(usage)

    def most_cost_usd(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        return self._prices.most_cost_usd(prompt_tokens, completion_tokens)

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return estimate_tokens(messages)

    def prepare(self) -> None:
        """Raise `InputError` if the key is missing, or the address is in doubt."""
        self._connect()

    def complete(self, request: ChatRequest) -> ChatReply:
        """Raises `CallFailedError` when a later call may work, and `RunError` when none will."""
        timeout_s = self._settings.timeout_s if request.timeout_s is None else request.timeout_s
        result = self._send(request, time.monotonic() + timeout_s)
        if isinstance(result, Failure):
            self._learn_context(result.context_tokens)
            if result.cause is Cause.REJECTED and result.about_cap and request.max_tokens:
                fix = "Run without --max-cost" if result.refused_cap else "Set a lower chat.max_tokens"
                raise RunError(
                    f"The server at {self._profile.host} refused the cap on a reply, which --max-cost needs "
                    f"({result.detail}). {fix}."
                )
            if request.tools and "tool" in result.detail and result.cause in _REFUSALS:
                raise RunError(
                    f"The server at {self._profile.host} refused the tools ({result.detail}). Choose a model "
                    "that can call tools. vLLM needs --enable-auto-tool-choice, and llama-server --jinja."
                )
            raise self._error(result)
        usage = replace(result.usage, cost_usd=self._prices.cost_usd(result.usage, result.model))
        if self._profile.provider == "ollama":
            self._refuse_cut_prompt(request.messages, usage)
        return replace(result, usage=usage)

    def _connect(self) -> Connection:
        if self._connection is None:
            # With that variable set, OPENAI_API_KEY may be another provider's key, and the user may
            # not expect prompts to reach OpenAI. Following it would leave the address out of the record.
            ambient_url = os.environ.get("OPENAI_BASE_URL", "").rstrip("/")
            if self._assumes_openai and ambient_url not in ("", OPENAI_URL):
                raise InputError(
                    "OPENAI_BASE_URL is set, but is not followed. Give the address with --base-url, "
                    "or unset the variable to use OpenAI."
                )
            self._connection = Connection(self._profile, read_key(self._profile), self._settings.retries)
        return self._connection

    def _send(self, request: ChatRequest, deadline: float) -> ChatReply | Failure:
        """Change what the user did not ask for, one thing at a time, until the server takes the rest."""
        refused, is_capped = set(self._refused_fields), request.max_tokens is not None
        wanted = request.max_tokens or self._settings.max_tokens or DEFAULT_MAX_TOKENS
        cap = first_cap = min(wanted, self._highest_cap)
        while True:
            messages = without_system_role(request.messages) if _SYSTEM_ROLE in refused else request.messages
            body = self._body(replace(request, messages=messages, max_tokens=cap))
            sent = {field: value for field, value in body.items() if field not in refused}
            result = self._connect().send(sent, deadline, pay_once=is_capped)
            if isinstance(result, ChatReply):  # only an answer shows that the changes were needed
                self._refused_fields = refused
                self._highest_cap = cap if cap < first_cap else self._highest_cap
                return result
            is_free = result.usage == NOTHING_USED or (result.usage is None and not is_capped)
            if not is_free or result.cause not in (Cause.REJECTED, Cause.TOO_LONG):
                return result
            caps = sent.keys() & CAP_FIELDS
            if field := _suspect_field(result, sent):
                refused.add(field)
            elif not (caps and result.about_cap) or self._settings.max_tokens:
                return result
            elif not is_capped:
                refused |= caps
            elif cap > LEAST_MAX_TOKENS and not result.refused_cap:
                cap = max(cap // 2, LEAST_MAX_TOKENS)
            else:
                return result

    def _body(self, request: ChatRequest) -> dict[str, Any]:
        settings, profile = self._settings, self._profile
        body: dict[str, Any] = {
            "model": self._name,
            "messages": [sent_message(message) for message in request.messages],
            "tools": [{"type": "function", "function": vars(tool)} for tool in request.tools] or None,
            **dict.fromkeys(profile.cap_fields, request.max_tokens),
            "temperature": profile.temperature if settings.temperature is None else settings.temperature,
            "reasoning_effort": settings.reasoning_effort,
        }
        if isinstance(request.shape, JsonSchema):
            schema = portable_schema(request.shape.schema)
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": request.shape.name, "strict": True, "schema": schema},
            }
        return {field: value for field, value in body.items() if value is not None}

    def _refuse_cut_prompt(self, messages: Sequence[Message], usage: Usage) -> None:
        """Ollama cuts a long prompt and answers as if nothing had happened. Only its count tells."""
        read, estimate = usage.prompt_tokens, estimate_tokens(messages)
        if not read:
            return
        fewest = fewest_tokens(messages)
        cut_again = read == self._cut_to_tokens and read < fewest
        if read >= _CUT_SHARE * fewest and not cut_again:
            return
        # From a conversation it drops whole turns, and then the count says nothing of the context.
        if sum(message.role != "system" for message in messages) == 1:
            # It keeps half a context, or in older versions a whole one, which shows as a second cut.
            kept_half = not cut_again and 2 * read < estimate
            self._learn_context(2 * read - 4 if kept_half else read)  # half is reported as n / 2 + 2
            self._cut_to_tokens = read
        raise PromptTooLongError(
            f"Ollama read only {read} tokens of a prompt of about {estimate}. "
            "Restart it with a larger OLLAMA_CONTEXT_LENGTH.",
            usage,
        )

    def _learn_context(self, tokens: int | None) -> None:
        if tokens is not None and tokens > 0:
            self._context_tokens = min(tokens, self._context_tokens or tokens)

    def _error(self, failure: Failure) -> Exception:
        host, key_env, detail = self._profile.host, self._profile.key_env, failure.detail
        usage = failure.usage
        if usage and usage.cost_usd is None:
            usage = replace(usage, cost_usd=self.cost_usd(usage))
            failure = replace(failure, cause=Cause.TRANSIENT)  # the model ran, so the request was taken
        match failure.cause:
            case Cause.BUSY | Cause.TRANSIENT:
                return CallFailedError(f"The server at {host} gave no answer ({detail}).", usage)
            case Cause.TOO_LONG:
                return PromptTooLongError(
                    f"The prompt is too long for {self._name} at {host} ({detail}).", usage
                )
            case Cause.CAP_REACHED:
                return ReplyTooLongError(
                    f"The reply of {self._name} reached its cap ({detail}). "
                    "Raise chat.max_tokens, or lower chat.reasoning_effort."
                )
            case Cause.KEY if key_env:
                cause, fix = "refused the key", f"Check {key_env}, and that it may use {self._name}."
            case Cause.KEY:
                cause, fix = "wants a key", "Name the variable that holds it in chat.api_key_env."
            case Cause.QUOTA:
                cause, fix = (
                    "says that the quota is spent",
                    "Add credit or raise the limit, then resume the run.",
                )
            case Cause.NOT_FOUND if self._profile.provider == "ollama":
                cause, fix = (
                    f"did not find {self._name}",
                    f"Run `ollama pull {self._name}`, or check --base-url.",
                )
            case Cause.NOT_FOUND:
                cause, fix = f"did not find {self._name}", "Check the name, and the path in --base-url."
            case Cause.REDIRECT:
                cause, fix = "redirected the request", "Give the final address with --base-url."
            case Cause.REJECTED:
                cause, fix = "refused the request", "Check the model's name and the chat settings."
        return RunError(f"The server at {host} {cause} ({detail}). {fix}")


def _suspect_field(failure: Failure, sent: dict[str, Any]) -> str | None:
    """One that the request can do without.

    A cap that is refused for its size is never one, since the server may ignore the cap's other name.
    """
    if failure.cause is not Cause.REJECTED:
        return None
    has_both_caps = sent.keys() >= set(CAP_FIELDS)
    if failure.about_cap and sent.keys() & CAP_FIELDS:
        return failure.refused_cap if has_both_caps else None
    if failure.about_role and any(message["role"] == "system" for message in sent["messages"]):
        return _SYSTEM_ROLE
    # Whatever the message: some say only "invalid argument".
    if "response_format" in sent:
        return "response_format"
    is_unexplained = not any(each in failure.detail for each in ("model", "temperature", "reasoning_effort"))
    return NEW_CAP if has_both_caps and is_unexplained else None
