"""A prompt's length in tokens, for a model whose tokenizer we do not have.

Prompts are mostly numbers, and tokenizers spend a token on anything from one digit to three.
So there are three counts: a high one to fit a prompt by, a low one to notice that it was cut, and a ceiling
to reserve its cost by.
"""

import json
import re
from collections.abc import Sequence

from zonepilot.llm.chat import ChatRequest, Message

_TEMPLATE_TOKENS_PER_MESSAGE = 8
_SERVERS_OWN_TOKENS = 300  # of the instructions that a server may add
_TOOL_USE_TOKENS = 1000  # of those that it adds with tools
_TEMPLATE_TOKENS_PER_TOOL = 64  # around each schema, call and result

# Each match is one token. A space joins the word or sign after it, but not a digit.
_FINE_PIECE = re.compile(r" ?[A-Za-z]{1,7}| ?[^\w\s]|.", re.DOTALL)
_COARSE_PIECE = re.compile(r"[^\w\n]?[^\W\d]+|\d{1,3}| ?[^\w\s]+\n*|\s+")


def estimate_tokens(messages: Sequence[Message]) -> int:
    """About the count of a tokenizer that spends a token on every digit, erring high."""
    return sum(len(_FINE_PIECE.findall(_text(each))) + _TEMPLATE_TOKENS_PER_MESSAGE for each in messages)


def most_tokens(request: ChatRequest) -> int:
    """No token is shorter than a byte. A server may put the reply's schema in the prompt too."""
    texts = (*(message.content for message in request.messages), str(request.shape))
    sizes = (len(text.encode(errors="replace")) + _TEMPLATE_TOKENS_PER_MESSAGE for text in texts)
    calls = [call for message in request.messages for call in message.tool_calls]
    results = [each.tool_call_id for each in request.messages if each.role == "tool"]
    of_tools = [*map(vars, request.tools), *map(vars, calls), *results]
    tool_tokens = sum(len(json.dumps(each)) + _TEMPLATE_TOKENS_PER_TOOL for each in of_tools)
    return sum(sizes) + _SERVERS_OWN_TOKENS + tool_tokens + _TOOL_USE_TOKENS * bool(request.tools)


def fewest_tokens(messages: Sequence[Message]) -> int:
    """The count of a tokenizer that knows every word, run of signs and group of three digits."""
    return sum(len(_COARSE_PIECE.findall(_text(message))) for message in messages)


def _text(message: Message) -> str:
    return "".join([message.content, *(f" {call.name} {call.arguments}" for call in message.tool_calls)])
