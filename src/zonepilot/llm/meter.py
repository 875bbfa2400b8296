"""The one way to a chat model. Every call is counted, and its worst case is reserved before it is made."""

import logging
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from typing import Any

from zonepilot.core.errors import InputError, OverBudgetError, RunError
from zonepilot.llm.chat import NOTHING_USED, ChatModel, ChatReply, ChatRequest, Message, ReplyTooLongError
from zonepilot.llm.estimate import fewest_tokens, most_tokens
from zonepilot.llm.settings import LEAST_MAX_TOKENS

Entry = dict[str, Any]
MostCost = Callable[[int, int], float | None]  # of so many prompt and completion tokens; None if unknown
_SLACK_TOKENS = 8  # some servers count the marks that end a reply on top of its cap
_CONCURRENT_CALLS = 8
_log = logging.getLogger(__name__)


class Meter:
    """The account of a run's calls, in US dollars. `journal` is given each entry before it counts.

    An entry reserves a call's cost, or settles that reservation with what the call used. A call that is never
    settled, or whose usage is not reported, stays at its reservation.
    """

    def __init__(self, limit_usd: float | None = None) -> None:
        self.limit_usd = limit_usd
        self.journal: Callable[[Entry], None] = lambda entry: None
        self.refusal: str | None = None
        self.failures = 0  # of the last calls, in a row
        self.lock = threading.RLock()
        self._totals: dict[str, Any] = {}
        self._spent_usd, self._reserved_usd = 0.0, 0.0
        self.highest_overrun_usd, self.longest_reply_tokens = 0.0, 0

    @property
    def committed_usd(self) -> float:
        """Spent, or may have been."""
        return self._spent_usd + self._reserved_usd

    def post(self, entry: Entry) -> None:
        with self.lock:
            self.journal(entry)
            self._reserved_usd += entry.get("reserved_usd", 0.0)
            if (usage := entry.get("usage")) is None:
                return
            for key in ("prompt_tokens", "completion_tokens", "cost_usd"):
                total = self._totals.get(key, 0)
                self._totals[key] = None if total is None or usage[key] is None else total + usage[key]
            self.longest_reply_tokens = max(self.longest_reply_tokens, usage["completion_tokens"] or 0)
            cost_usd, settled_usd = usage["cost_usd"], entry.get("settles_usd", 0.0)
            if cost_usd is None:
                self._spent_usd += 0.0 if entry.get("bounded") else math.inf
                return
            self._spent_usd += cost_usd
            self._reserved_usd = round(self._reserved_usd - settled_usd, 12) + 0.0
            if cost_usd > settled_usd:
                self.highest_overrun_usd = max(self.highest_overrun_usd, cost_usd)

    def summary(self) -> dict[str, Any]:
        return {
            "prompt_tokens": self._totals.get("prompt_tokens"),
            "completion_tokens": self._totals.get("completion_tokens"),
            "model_cost_usd": self._totals.get("cost_usd"),
            "unconfirmed_cost_usd": self._reserved_usd,
        }


class MeteredModel:
    """Near the cap it asks for a shorter reply, and then raises `OverBudgetError` in place of a call.

    A model of unknown price, or one that has cost more than its worst case, is taken to cost as much again.
    One that writes past a reply's cap has no worst case, and is not asked again.
    """

    def __init__(
        self, model: ChatModel, meter: Meter, most_cost_usd: MostCost, max_tokens: int, is_served: bool
    ) -> None:
        self._model, self._meter, self._is_served = model, meter, is_served
        self._most_cost_usd, self._max_tokens = most_cost_usd, max_tokens

    @property
    def context_tokens(self) -> int | None:
        return self._model.context_tokens

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return self._model.count_tokens(messages)

    def require_tools(self) -> None:
        if not getattr(self._model, "calls_tools", True):
            raise InputError(
                "This model cannot call tools. Use a model on a chat server: --model openai:NAME or "
                "ollama:NAME, with --base-url for a server of your own, such as llama-server."
            )

    def complete(self, request: ChatRequest) -> ChatReply:
        if request.tools:
            self.require_tools()
        wanted = request.max_tokens or self._max_tokens
        with self._meter.lock:
            request, settlement = self._reserve(request)
        usage, was_lowered = None, (request.max_tokens or wanted) < wanted
        try:
            reply = self._model.complete(request)
            usage, self._meter.failures = reply.usage, 0
        except RunError:  # the server turned it away
            usage = NOTHING_USED
            self._meter.failures += 1
            raise
        except OSError as error:
            usage = getattr(error, "usage", None)
            self._meter.failures += 1
            if was_lowered and isinstance(error, ReplyTooLongError):
                raise self._over_budget() from None
            raise
        finally:
            if usage:
                self._meter.post(settlement | {"usage": asdict(usage)})
                self._check_cap(request, usage.completion_tokens or 0)
        if reply.usage.completion_tokens is None:
            written = Message(role="assistant", content=reply.text, tool_calls=reply.tool_calls)
            self._check_cap(request, fewest_tokens([written]))
        if was_lowered and reply.finish_reason == "length":
            raise self._over_budget()
        return reply

    def complete_all(self, requests: Sequence[ChatRequest]) -> list[ChatReply]:
        """The replies, in order. A server is sent several requests at once."""
        if batch := getattr(self._model, "complete_batch", None):  # one that runs here, and costs nothing
            replies: list[ChatReply] = batch(requests)
            usages = [asdict(each.usage) for each in replies]
            total = {
                key: None if each is None else sum(u[key] for u in usages) for key, each in usages[0].items()
            }
            self._meter.post({"usage": total})
            return replies
        if not self._is_served:
            return list(map(self.complete, requests))
        with ThreadPoolExecutor(_CONCURRENT_CALLS) as pool:
            return list(pool.map(self.complete, requests))

    def _over_budget(self) -> OverBudgetError:
        meter = self._meter
        meter.refusal = (
            meter.refusal or f"A reply needed more than was left of --max-cost {meter.limit_usd:g}."
        )
        return OverBudgetError(meter.refusal)

    def _check_cap(self, request: ChatRequest, written: int) -> None:
        cap = request.max_tokens
        if self._meter.limit_usd is not None and cap and written > cap + _SLACK_TOKENS:
            self._meter.refusal = (
                f"The model wrote {written:,} tokens under a cap of {cap:,}, so --max-cost cannot be kept. "
                "Set a spending limit with its provider instead."
            )
            _log.warning("%s", self._meter.refusal)

    def _reserve(self, request: ChatRequest) -> tuple[ChatRequest, Entry]:
        meter, prompt = self._meter, most_tokens(request)
        tokens = request.max_tokens or self._max_tokens
        most_usd = self._most_cost_usd(prompt, tokens)
        left_usd = math.inf if meter.limit_usd is None else meter.limit_usd - meter.committed_usd
        if most_usd and meter.limit_usd is not None:
            least = min(max(LEAST_MAX_TOKENS, 2 * meter.longest_reply_tokens), tokens)
            while most_usd and most_usd > left_usd and tokens > least:
                tokens = max(tokens * 3 // 4, least)
                most_usd = self._most_cost_usd(prompt, tokens)
            request = replace(request, max_tokens=tokens)
        reserved_usd = max(most_usd or 0.0, 0.0 if meter.limit_usd is None else meter.highest_overrun_usd)
        if meter.refusal:
            raise OverBudgetError(meter.refusal)
        if left_usd == -math.inf:
            meter.refusal = "The model reported no cost, so --max-cost cannot be kept."
        elif reserved_usd > left_usd:
            meter.refusal = (
                f"The model has cost up to ${meter.committed_usd:.4g}, and another call could cost "
                f"${reserved_usd:.4g} and pass --max-cost {meter.limit_usd:g}."
            )
        if meter.refusal:
            raise OverBudgetError(meter.refusal)
        if reserved_usd:
            meter.post({"reserved_usd": reserved_usd})
        return request, {"settles_usd": reserved_usd, "bounded": most_usd is not None}
