"""Which language a note is in.

Notes are short, and full of names and shorthand, which mislead a detector. So a note of familiar English
words is English, and the share of familiar words settles what the detector finds close.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from zonepilot.llm.note_request import ENGLISH
from zonepilot.notes.lexicon import CHINESE, WORD, lexicon_of
from zonepilot.notes.spelling import unknown_words
from zonepilot.notes.text import HAN, NoteText

READ = {ENGLISH: "English", CHINESE: "Chinese", "es": "Spanish", "de": "German", "fr": "French"}
GLOSSED = tuple(each for each in READ if each != ENGLISH)
OTHER = "und"
_KANA_OR_HANGUL = "[\u3040-\u30ff\uac00-\ud7af]"
_ANY_LANGUAGE = ("min", "max", "temp", "ok", "ca", "pax")
_SURELY_ENGLISH = 0.8  # of its words
_FAMILIAR_BONUS = 12  # to the detector's log likelihood, where all words are familiar
# What the detector takes shorthand for: no language, creoles, and small neighbours of those that are read.
_UNLIKELY = {"zxx", "pcm", "la", "vo", "wa", "br", "oc", "an", "ext", "lb", "fy", "gcf", "gcr", "lij", "vec"}


def language_of(note: str, names: Sequence[str]) -> str:
    """One of `READ`, or `OTHER`. `names` are the site's, which may be in any language."""
    text = NoteText(note).whole.casefold()
    for name in sorted((NoteText(each).whole.casefold() for each in names), key=len, reverse=True):
        if name and name in text:
            text = re.sub(rf"(?<![a-z]){re.escape(name)}(?![a-z])", " ", text)
    words = [each for each in _words(text) if each not in _ANY_LANGUAGE]
    english = len(words) - len(unknown_words(" ".join(words)))
    if len(re.findall(HAN, text)) > english:
        return OTHER if re.search(_KANA_OR_HANGUL, text) else CHINESE
    if english >= _SURELY_ENGLISH * len(words):
        site = _of_the_site(" ".join(names).casefold())
        return site if site == ENGLISH or all(map(lexicon_of(site).has, words)) else ENGLISH
    from py3langid import rank

    familiar = {each: sum(map(lexicon_of(each).has, words)) for each in GLOSSED if each != CHINESE}
    familiar[ENGLISH] = english
    best, _ = max(
        (each for each in rank(text) if each[0] not in _UNLIKELY),
        key=lambda each: each[1] + _FAMILIAR_BONUS * familiar.get(each[0], 0) / len(words),
    )
    if best == ENGLISH and 2 * english < len(words):  # and another language may know more of them
        best = max(reversed(familiar), key=familiar.__getitem__)
    return best if best in familiar and (familiar[best] or len(words) < 3) else OTHER


@lru_cache(maxsize=8)
def _of_the_site(text: str) -> str:
    """By its names, for a note with no word that only English has. Most codes are in no language."""
    words, unknown = _words(text), [each for each in unknown_words(text) if len(each) > 3]
    counts = {ENGLISH: len(words) - len(unknown_words(text)), CHINESE: len(re.findall(f"{HAN}+", text))}
    counts |= {each: sum(map(lexicon_of(each).has, unknown)) for each in GLOSSED if each != CHINESE}
    return max(counts, key=lambda each: counts[each] / (2 if each == ENGLISH else 1))


def _words(text: str) -> list[str]:
    return [each for each in re.findall(WORD, re.sub(HAN, " ", text)) if len(each) > 1]
