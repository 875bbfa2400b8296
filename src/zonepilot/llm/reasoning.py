"""A reply's answer, apart from the reasoning that a server left in it. Every pattern takes linear time."""

import re

from zonepilot.llm.chat import ChatReply

MAX_REPLY_CHARS = 200_000
UNUSABLE_ENDINGS = {
    "length": "The reply was cut off at the token limit, so answer more briefly.",
    "refusal": "The reply was a refusal, not a list of actions.",
    "content_filter": "The reply was blocked by a content filter.",
}
_NO_ANSWER = "The reply ended inside its reasoning, before any answer."
_REASONING_TAG = re.compile(r"[<\[](/?)(?:think|thinking|thought|reasoning)[>\]]", re.IGNORECASE)
# gpt-oss's channels, as they reach us with their marks, or with those stripped.
_CHANNEL = re.compile(r"<\|channel\|>\s*+([a-z]++)(?:(?:[^<]|<\|constrain\|>){0,80}+<\|message\|>)?")
_BARE_FINAL, _BARE_ANALYSIS = "assistantfinal", re.compile(r"\s*+analysis(?=[A-Z\[{])")
_MESSAGE_END = re.compile(r"<\|(?:end|return|call|start)\|>")


class BadReplyError(ValueError):
    """The message is one sentence, written for the model to read when it is asked again."""


def answer_text(reply: ChatReply) -> str:
    """Of a whole reply, without its reasoning."""
    if reply.finish_reason in UNUSABLE_ENDINGS:
        raise BadReplyError(UNUSABLE_ENDINGS[reply.finish_reason])
    if len(reply.text) > MAX_REPLY_CHARS:
        raise BadReplyError(f"The reply is longer than {MAX_REPLY_CHARS} characters.")
    return _without_reasoning(_final_channel(reply.text))


def _final_channel(text: str) -> str:
    channels = list(_CHANNEL.finditer(text))
    if finals := [each for each in channels if each[1] == "final"]:
        return _MESSAGE_END.split(text[finals[-1].end() :], maxsplit=1)[0]
    if not channels and _BARE_FINAL in text:
        return text.rpartition(_BARE_FINAL)[2]
    if channels or _BARE_ANALYSIS.match(text):
        raise BadReplyError(_NO_ANSWER)
    return text


def _without_reasoning(text: str) -> str:
    kept: list[str] = []
    position, inside = 0, False
    for tag in _REASONING_TAG.finditer(text):
        closes = bool(tag[1])
        if not inside and closes:
            kept.clear()  # the chat template opened the block, so all before was reasoning
        elif not inside:
            kept.append(text[position : tag.start()])
        position, inside = tag.end(), not closes
    if inside:
        raise BadReplyError(_NO_ANSWER)
    return "\n".join([*kept, text[position:]])
