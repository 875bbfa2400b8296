"""One step's exchange with the model: fit the prompt, ask, and after a bad reply ask once more."""

from dataclasses import asdict, dataclass, field
from typing import Any

from zonepilot.agents.language.parser import Answer, number_lists, parse_reply
from zonepilot.agents.language.prompt import Examples, Question
from zonepilot.agents.language.template import numbers
from zonepilot.core.action import Action
from zonepilot.core.errors import InputError
from zonepilot.core.text import one_line
from zonepilot.llm.chat import (
    NOTHING_USED,
    CallFailedError,
    ChatModel,
    ChatReply,
    ChatRequest,
    Message,
    PromptTooLongError,
)
from zonepilot.llm.reasoning import BadReplyError
from zonepilot.llm.settings import ChatSettings

_QUOTED_CHARACTERS = 300  # of a bad reply, when asking again
_RECORDED_CHARACTERS = 100_000


@dataclass(kw_only=True)
class Exchange:
    """With no `answer`, `problem` says why. A step sends so many `requests` like `prompt`."""

    examples: Examples
    dropped: int = 0
    requests: int = 1
    prompt: tuple[Message, ...] = ()
    calls: list[dict[str, Any]] = field(default_factory=list)
    answer: Answer | None = None
    action: Action | None = None
    repaired: bool = False
    problem: str = ""

    def trace(self) -> dict[str, Any]:
        shown = [values for message in self.prompt for values in number_lists(message.content)]
        return {
            "prompt": [message.as_dict() for message in self.prompt],
            "nearest": [each.source for each in self.examples.nearest],
            "representative": [each.source for each in self.examples.representative],
            "passages": [asdict(each) for each in self.examples.passages],
            "dropped_examples": self.dropped,
            "calls": self.calls,
            "reason": self.answer and self.answer.reason,
            "copied": None if self.answer is None else self.answer.values in shown,
        }


class Asker:
    def __init__(self, model: ChatModel, settings: ChatSettings) -> None:
        self._model = model
        self._settings = settings

    def fit(self, question: Question, examples: Examples, tail: tuple[Message, ...] = ()) -> Exchange:
        """Drop examples until the prompt, the tail and a reply fit the model's context.

        Where a strong model's prompt is too long even with none, the small model's takes its place.
        """
        offered = examples
        context = self._settings.context_tokens or self._model.context_tokens
        while True:
            prompt = question.messages(examples)
            needed = context and self._model.count_tokens(prompt + tail) + question.reply_tokens
            fits = not context or not needed or needed <= context
            if not fits and not examples and (shorter := question.shorter):
                question, examples = shorter, offered
                continue
            if fits or (tail and not examples):
                return Exchange(
                    examples=examples, dropped=len(question.examples) - len(examples), prompt=prompt
                )
            if not examples:
                raise InputError(
                    f"Even with no examples, the prompt and its reply need {needed:,} tokens, and the model "
                    f"takes {context:,}. Use a model with a larger context, or a smaller building."
                )
            examples = examples.without_least_useful()

    def ask(self, question: Question, seed: int) -> Exchange:
        calls: list[dict[str, Any]] = []
        examples = question.examples
        tail: tuple[Message, ...] = ()
        while True:
            exchange = self.fit(question, examples, tail)
            exchange.calls, exchange.repaired, examples = calls, bool(tail), exchange.examples
            call: dict[str, Any] = {"follow_up": [message.as_dict() for message in tail]} if tail else {}
            calls.append(call)
            try:
                reply = self._model.complete(self._request(question, exchange, tail, seed))
                call.update(recorded(reply))
                answer = parse_reply(reply, question.answer)
                exchange.action, exchange.answer = question.translator.action(answer.values), answer
            except BadReplyError as error:
                call["problem"] = exchange.problem = str(error)
                if not tail:
                    quoted = Message(
                        role="assistant", content=reply.text[-_QUOTED_CHARACTERS:].strip() or "-"
                    )
                    tail = (quoted, *question.correction(exchange.problem))
                    continue
            except OSError as error:
                call["problem"] = exchange.problem = one_line(error) or type(error).__name__
                if isinstance(error, CallFailedError) and error.usage and error.usage != NOTHING_USED:
                    call["usage"] = asdict(error.usage)
                if isinstance(error, PromptTooLongError) and examples:
                    examples = self._smaller(question, examples)
                    continue
            return exchange

    def _smaller(self, question: Question, examples: Examples) -> Examples:
        """What fits the size that a refusal revealed or, where it revealed none, half the examples."""
        fitted = self.fit(question, examples).examples
        if len(fitted) < len(examples):
            return fitted
        while len(fitted) > len(examples) // 2:
            fitted = fitted.without_least_useful()
        return fitted

    def _request(
        self, question: Question, exchange: Exchange, tail: tuple[Message, ...], seed: int
    ) -> ChatRequest:
        answer, shown = question.answer, exchange.examples
        likely = [each.actions for each in (*shown.nearest[:1], *shown.history[-1:]) if each.actions]
        drafts = [
            f"{answer.label} [{numbers(each, answer.decimals)}]"
            for each in likely
            if len(each) == answer.count
        ]
        return ChatRequest(
            messages=exchange.prompt + tail,
            shape=question.shape,
            draft=drafts[0] if drafts and not question.with_reason else None,
            timeout_s=self._settings.timeout_s,
            seed=seed,
        )


def recorded(reply: ChatReply) -> dict[str, Any]:
    return {
        "reply": reply.text[:_RECORDED_CHARACTERS],
        "finish_reason": reply.finish_reason,
        "model": reply.model,
        "usage": asdict(reply.usage),
    }
