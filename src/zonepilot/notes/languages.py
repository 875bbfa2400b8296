"""Which language a note is in.

Notes are short, and full of names and shorthand, which mislead a detector. So a note of familiar English
words is English, and the share of familiar words settles what the detector finds close.
"""

import re
from collections.abc import Sequence

from zonepilot.llm.note_request import ENGLISH
from zonepilot.notes.lexicon import CHINESE, WORD, lexicon_of
from zonepilot.notes.spelling import unknown_words
from zonepilot.notes.text import HAN, NoteText

READ = {ENGLISH: "English", CHINESE: "Chinese", "es": "Spanish", "de": "German", "fr": "French"}
GLOSSED = tuple(each for each in READ if each != ENGLISH)
OTHER = "und"
_KANA_OR_HANGUL = "[\u3040-\u30ff\uac00-\ud7af]"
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
    words = [each for each in re.findall(WORD, re.sub(HAN, " ", text)) if len(each) > 1]
    english = len(words) - len(unknown_words(" ".join(words)))
    if len(re.findall(HAN, text)) > english:
        return OTHER if re.search(_KANA_OR_HANGUL, text) else CHINESE
    if english >= _SURELY_ENGLISH * len(words):
        return ENGLISH
    from py3langid import rank

    familiar = {each: sum(map(lexicon_of(each).has, words)) for each in GLOSSED if each != CHINESE}
    familiar[ENGLISH] = english
    best, _ = max(
        (each for each in rank(text) if each[0] not in _UNLIKELY),
        key=lambda each: each[1] + _FAMILIAR_BONUS * familiar.get(each[0], 0) / len(words),
    )
    return best if best in familiar and (familiar[best] or len(words) < 3) else OTHER
