import json
import re

# Control characters but newline and tab, the marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BRACKETS = str.maketrans("[]", "()")


def printable(text: str) -> str:
    """Text that a terminal shows and cannot obey."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def no_formula(text: str) -> str:
    """Text that a spreadsheet shows and does not compute."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def one_line(text: object, limit: int = 500) -> str:
    line = " ".join(str(text).split())
    return printable(line if len(line) <= limit else line[: limit - 1] + "…")


def as_quotation(text: str) -> str:
    """For a prompt: one JSON string, in which nothing can pass for a chat template's marks or a reply."""
    flat = printable(" ".join(text.split()))
    return json.dumps(re.sub(r"<(?=[|/A-Za-z\uff5c])", "< ", flat).translate(_BRACKETS), ensure_ascii=False)
