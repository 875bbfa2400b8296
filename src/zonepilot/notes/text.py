"""A note's text as the patterns consume it, and the wording that several of them share."""

import re
from collections.abc import Iterator
from unicodedata import normalize

TO = r"\s*(?:-|~|to\b|until\b|till\b|through\b|thru\b|到|至)\s*"
CLOSURE = (
    r"\b(?:clos(?:ed(?![ -]loop)|es|ing|ures?|e(?! to| by))|shut"
    r"|empty|vacant|unoccupied|unused|nobody|no one)\b|关闭|无人"
)
NEGATION = (
    r"\b(?:no|not|never|nothing|nowhere|forbidden|cannot|neither|nor|avoid|stop|prevent|(?:do|does|is|are|wo|ca|must|should|need)nt)\b"
    r"|n't\b|不|没|别"
)
HAN = "[\u3400-\u9fff]"
_TAKEN = "\x00"
_DASHES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-") | {"\u2019": "'"})


class UnclearError(Exception):
    """The message says why a note cannot be acted on, or asks what would settle it."""


class NoteText:
    """A note, from which each reader takes what it understands. What is left over can then be seen."""

    def __init__(self, note: str) -> None:
        self.whole = normalize("NFKC", note.replace("º", "°")).translate(_DASHES)
        self.left = self.whole

    def find(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.left, re.IGNORECASE | re.ASCII)

    def take(self, pattern: str) -> Iterator[re.Match[str]]:
        for match in list(re.finditer(pattern, self.left, re.IGNORECASE | re.ASCII)):
            self.left = self.left[: match.start()] + _TAKEN * len(match[0]) + self.left[match.end() :]
            yield match

    def discard(self, pattern: str) -> None:
        list(self.take(pattern))
