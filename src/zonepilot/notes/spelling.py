"""Shorthand and typos, written out before a note is read."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from importlib.resources import files

from zonepilot.core.periods import DAY_NAMES
from zonepilot.notes.text import TO, NoteText

# The English words that stand in two or more of the shipped reader's lessons.
_KNOWN = frozenset((files("zonepilot.notes") / "words.txt").read_text(encoding="utf-8").split())
_TIME_WORDS = (
    *(f"{day.casefold()}{end}" for day in (*DAY_NAMES, "weekday", "weekend") for end in ("", "s")),
    *("tomorrow", "tonight", "except", "january", "february", "september", "october", "november", "december"),
)
_SHORTHAND = {
    "tomorrow": "tmrw?|tmw|tmoro|2moro|2morrow|tomoz",
    "tonight": "tonite|2nite|2night",
    "today": "2day|tdy",
    "weekdays": "wkdays?|wkdys?",
    "weekends": "wkends|wknds",
    "weekend": "wkend|wknd",
    "except": "excl",
}
_CODES = ("Mo?", "Tu?", "We?", "Th|R|T", "Fr?", "Sa|S(?=S)", "Su|(?<=S)S")
_CODE_LIST = re.compile("[/,& ]*".join(f"({each})?" for each in _CODES), re.IGNORECASE)
_CODE = r"(?:Mo|Tu|We|Th|Fr|Sa|Su|[MTWR]|(?<![\d°] )F)"


def spelt_out(note: str, names: Sequence[str]) -> str:
    """With `M-F`, `MWF`, `tmrw` and `Wendesday` in full. `names` are the site's, and stay as they are."""
    own = " ".join(names).casefold()

    def replaced(match: re.Match[str], words: str | None) -> str:
        is_name = re.search(rf"(?<!\w){re.escape(match[0].casefold())}(?!\w)", own)
        return words if words and not is_name else match[0]

    def put(pattern: str, words_for: Callable[[re.Match[str]], str | None], flags: int = 0) -> str:
        whole = rf"(?<![\w'°/-])(?:{pattern})(?![\w'/]|-\w)"
        return re.sub(whole, lambda match: replaced(match, words_for(match)), note, flags=flags)

    note = NoteText(note).whole
    note = put(rf"({_CODE}){TO}({_CODE})", _day_range, re.IGNORECASE)
    note = put(rf"{_CODE}(?:[,& ]+{_CODE})+|(?i:{_CODE}(?:/{_CODE})+|(?:{_CODE}|S){{2,7}})", _day_list)
    note = put("Tu|Th|Sa|Su", lambda match: DAY_NAMES[_day(match[0])])
    return put(r"2?[a-z]{3,}", _word, re.IGNORECASE)


def respelt(note: str) -> str:
    """Each unknown word in lower case becomes a known one that is nearly the same, if there is one."""

    def known(match: re.Match[str]) -> str:
        word = match[0]
        alike = (
            ()
            if word in _KNOWN
            else (each for each in _KNOWN if each[0] == word[0] and 0 <= len(each) - len(word) < 2)
        )
        return next(iter(get_close_matches(word, list(alike), 1, 0.83)), word)

    return re.sub(r"\b[a-z]{5,}\b", known, note)


def unknown_words(text: str) -> list[str]:
    return [each for each in _words(text) if each not in _KNOWN]


def _words(text: str) -> list[str]:
    return re.findall(r"(?<![^\W_])[^\W\d_\u4e00-\u9fff]{2,}", text.casefold())


def _word(match: re.Match[str]) -> str | None:
    word = match[0].casefold()
    if full := next((full for full, short in _SHORTHAND.items() if re.fullmatch(short, word)), None):
        return full
    if word in _KNOWN or word in _TIME_WORDS or len(word) < 5:
        return None
    return next(iter(get_close_matches(word, [w for w in _TIME_WORDS if w[0] == word[0]], 1, 0.83)), None)


def _day(code: str) -> int:
    return next(day for day, each in enumerate(_CODES) if re.fullmatch(each, code, re.IGNORECASE))


def _day_range(match: re.Match[str]) -> str | None:
    first, last = _day(match[1]), _day(match[2])
    if first == last or match[2].upper() == "T":  # Tuesday, or Thursday
        return None
    return "weekdays" if (first, last) == (0, 4) else f"{DAY_NAMES[first]}-{DAY_NAMES[last]}"


def _day_list(match: re.Match[str]) -> str | None:
    """Two letters alone are mostly something else, such as Mr or megawatts."""
    found, code = _CODE_LIST.fullmatch(match[0]), match[0]
    days = [f"{day}s" for day, each in zip(DAY_NAMES, found.groups() if found else (), strict=False) if each]
    is_power = re.search(r"(?<![-:\d])\d{1,3} $", match.string[: match.start()])
    is_plain = re.fullmatch(r"(?i:tu?th)|TR|WF|MF|.*[/,& ].*|[A-Z][a-z]?[A-Z][a-z]|[A-Z][a-z][A-Z]", code)
    if len(days) > 2 or (len(days) == 2 and (is_plain or (code == "MW" and not is_power))):
        return f"{', '.join(days[:-1])} and {days[-1]}"
    return None
