"""A reply's shape as a grammar for constrained decoding."""

from llguidance import LLMatcher

from zonepilot.llm.chat import JsonSchema, NumberList


def grammar(shape: NumberList | JsonSchema | None) -> str:
    if shape is None:
        return LLMatcher.grammar_from_regex("(?s:.*)")
    if isinstance(shape, JsonSchema):
        return LLMatcher.grammar_from_json_schema(
            shape.schema,
            defaults={"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "},
        )
    number = _number_pattern(shape)
    label = "".join(f"\\x{{{ord(character):x}}}" for character in shape.label + " ")
    return LLMatcher.grammar_from_regex(rf"{label}\[{number}(, {number}){{{shape.count - 1}}}\]")


def _number_pattern(shape: NumberList) -> str:
    choices = [str(whole) for whole in range(shape.low, shape.high + 1)]
    if shape.decimals:
        # The whole parts that stay in range whatever fraction follows.
        stems = [str(low) if low >= 0 else f"-{-low - 1}" for low in range(shape.low, shape.high)]
        digits = f"{{1,{shape.decimals}}}"
        choices += [rf"({'|'.join(stems)})\.[0-9]{digits}", rf"({shape.low}|{shape.high})\.0{digits}"]
    return f"({'|'.join(choices)})"
