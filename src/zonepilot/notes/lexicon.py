"""The words of German, Spanish, French and Chinese that notes use, each with its English."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache, cached_property
from importlib.resources import files
from unicodedata import normalize

CHINESE = "zh"
WORD = r"[^\W\d_]+"
_ENDINGS = {
    "de": "ungen|ung|ern|est|en|er|em|es|et|te|e|n|s|t",
    "es": "aremos|ieron|iendo|ados|adas|idos|idas|amos|emos|imos|aron|ando|aran|ara|ado|ada|ido|ida"
    "|ar|er|ir|an|en|as|os|es|a|e|o|s",
    "fr": "erons|eront|aient|erait|era|ees|ait|ent|ons|ant|ez|er|ee|es|e|s|x",
}
_LEAST_STEM, _LEAST_TYPO = 4, 6  # letters


def folded(text: str) -> str:
    """As it is typed in haste: in lower case, with no accents."""
    return re.sub("[\u0300-\u036f]", "", normalize("NFKD", text.casefold())).replace("œ", "oe")


class Lexicon:
    """`lexicons/de.txt` has lines such as `closed = geschlossen, bleibt zu`. Articles mean nothing."""

    def __init__(self, language: str) -> None:
        self._language = language
        text = (files("zonepilot.notes") / f"lexicons/{language}.txt").read_text(encoding="utf-8")
        lines = (each.partition("= ") for each in text.splitlines() if not each.startswith("#"))
        self.entries = {
            " ".join(re.findall(WORD, phrase)): english.strip()
            for english, _, phrases in lines
            for phrase in phrases.split(", ")
        }
        # Of `à` and `a`, one with no accent keeps its own sense.
        accented_first = sorted(self.entries, key=str.isascii)
        self._loose = {self._key(each): self.entries[each] for each in accented_first}
        self._words = {word for each in self._loose for word in each.split()}

    def phrase(self, words: str) -> str | None:
        return self.entries.get(words.lower(), self._loose.get(self._key(words)))

    def has(self, word: str) -> bool:
        return self._key(word) in self._words

    def word(self, word: str) -> str | None:
        """Also where it is inflected, a German compound, or mistyped."""
        return next((each for each in self._guesses(self._key(word)) if each), None)

    def _guesses(self, key: str) -> Iterator[str | None]:
        yield self._stems.get(self._stem(key))
        for cut in range(len(key) - 3, 2, -1) if self._language == "de" else ():
            head = self._loose.get(key[:cut].removesuffix("s")) or self._stems.get(self._stem(key[:cut]))
            tail = self._loose.get(key[cut:]) or self._stems.get(self._stem(key[cut:]))
            yield head and tail and f"{head} {tail}"
        if len(key) >= _LEAST_TYPO:
            alike = [each for each in self._loose if each[0] == key[0] and abs(len(each) - len(key)) < 2]
            yield from (self._loose[each] for each in get_close_matches(key, alike, 1, 0.88))

    def _key(self, words: str) -> str:
        return re.sub("(?<=[aou])e", "", folded(words)) if self._language == "de" else folded(words)

    def _stem(self, key: str) -> str:
        return re.sub(rf"(?<=\w{{{_LEAST_STEM}}})(?:{_ENDINGS[self._language]})$", "", key)

    @cached_property
    def _stems(self) -> dict[str, str]:
        """Not of days and months, since a name may begin as one does."""
        longest_first = sorted(self._loose.items(), key=lambda entry: -len(entry[0]))
        return {
            self._stem(key): english
            for key, english in longest_first
            if len(key) >= _LEAST_STEM and " " not in key and not english.istitle()
        }


@cache
def lexicon_of(language: str) -> Lexicon:
    return Lexicon(language)
