"""A note in the form that a taught reader takes: in English words, and without what cannot hold a fact."""

import re
from calendar import month_name
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cached_property, lru_cache, partial
from itertools import chain, product

from zonepilot.llm.note_request import ENGLISH
from zonepilot.notes.gloss import glossed
from zonepilot.notes.lexicon import WORD, folded
from zonepilot.notes.relevance import row_fields
from zonepilot.notes.spelling import respelt, spelt_out, unknown_words
from zonepilot.notes.statements import MONTHS, WEEKDAYS
from zonepilot.notes.text import HAN, NoteText

# What stands for the site's own names in a foreign note, since a model cannot copy what it cannot spell.
_STAND_INS = tuple(
    f"{each} Room" for each in ("Oak", "Pine", "Rose", "Maple", "Cedar", "Lake", "Hill", "Palm")
)
_FIRST_MARK = 0xE000
_TWO_ROOMS = rf"({WORD}) (\d+|[A-Z])( (?:and|und|et|y) | ?[&+/] ?)(\d+|[A-Z])\b"
_SIGNS = {"→|➡|->|=>|⇒": " to ", "🥶|🧊|❄": " cold ", "🥵|🔥": " hot ", "<=": "≤", ">=": "≥", "✅|✔": " OK "}
_RANGE = r"(?:(?<=[\d°])|(?<=[\d°]C)|(?<=\d[ap]m))(?:~ ?| ~ )(?=\d)"  # elsewhere, ~ is "about"
_CONTACT = (
    r"\S+@[a-z][\w.-]*\.[a-z]{2,}|https?://\S+|\b(?:ext|extn|tel|phone|mob)\b[.:]? ?\d[\d -]{2,}\d|\bx\d{4}\b"
    r"|(?<![\w:/.-])(?:\+\d[\d ]{8,}\d|0\d{1,4} \d{3,4} ?\d{3,4}"
    r"|(?:\d{3}-)?\d{3}-\d{4}(?<!00)(?<![134][05])|1\d{10})\b"
)
_HOURS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_MONTH, _WEEKDAY = rf"\b(?:{'|'.join(MONTHS)})[a-z]*", rf"\b(?:{'|'.join(WEEKDAYS)})[a-z]*"
_DAILY_BUT = r"(?:every day|daily),? exc\w* (?:on )?"
_JOINT = r"(?: ?[-,&+] ?| (?:to|until|till|through|and) )"


def _other_days(match: re.Match[str]) -> str:
    day = WEEKDAYS.index(match[1][:3].lower())
    return f"every {WEEKDAYS[day - 6].title()}-{WEEKDAYS[day - 1].title()}"


def _spoken_time(match: re.Match[str]) -> str:
    hour = int(match[2]) if match[2].isdigit() else _HOURS.index(match[2].lower()) + 1
    is_before = match[1].lower().endswith("to")
    return f"{hour - is_before or 12}:{45 if is_before else 30 if match[1][0] in 'hH' else 15}"


_USUAL_FORMS: dict[str, str | Callable[[re.Match[str]], str]] = {
    _CONTACT: "",
    r"\b24 ?h? ?[/x\xd7] ?(?:7|24)\b(?!/)|\b7 ?[x\xd7*] ?24 ?h?\b": "24/7",
    r"(?<![\d,:/.])(\d\d?),(\d)(?![\d,:/]| ?(?:and|&) \d\b(?!,))": r"\1.\2",
    r"\b(\d\d?(?::\d\d)?)([ap])(?= ?(?:-|to) ?\d\d?(?::\d\d)?[ap]\b)": r"\1\2m",
    r"(?<=[ap]m)( ?(?:-|to) ?\d\d?(?::\d\d)?[ap])\b(?!\.m)": r"\1m",
    r"\b([01]?\d|2[0-3])h([0-5]\d)\b": r"\1:\2",
    rf"\b(half|half past|quarter past|quarter to) ({'|'.join(_HOURS)}|(?<!half )\d\d?)\b": _spoken_time,
    r"\b(?:w/c|(?:for )?(?:the )?week (?:commencing|of)) (\w+ \w+|\d+/\d+)(?![^,.;])": r"from \1 for 1 week",
    rf"(\bfrom [^.]{{1,25}} (?:to|through) (?:\d|{_WEEKDAY}|{_MONTH} \d)[^.]{{0,70}}?)"
    r",? (?:and )?(?:we |it )?(?:will )?re-?open[^.,;]*": r"\1",  # it only says the end again
    r"\b(?:not|never) (?:go|be) above (\d\S*) n?or (?:\w+ )?below (\d+°?[CF]?)": r"be between \2 and \1",
    r"\b(?:up )?(?:to|until|till) and including\b": "through",
    r"\b(?:(?:also|even) (?:not )?|not even |including )(?:at |in the |during the |over)night\b"
    r"|\bnights and weekends (?:included|too)": "at all times",
    r"\b(failed|broke|died|tripped|split|burst|blew|quit|seized|packed up|went down)"
    r" (?:overnight|last night|at \d[\d:.]* ?[ap]m)": r"\1",
    r"(?:(?<=\bon )|(?<=day )|(?<=\b(?:mon|tue|wed|thu|fri|sat|sun) )"
    r"|(?<![\d.])(?=\d\d?\.(?:0[1-46-9]|1[12])\.)|(?=\S+ ?[-+&] ?\d\d?\.\d\d?\.))"
    r"(3[01]|[0-2]?\d)\.(1[0-2]|0?[1-9])\.(?!\d)": lambda m: f"{int(m[1])} {month_name[int(m[2])]}",
    rf"({_MONTH} ?(?:[-+&]|to|and|until) ?)(\d\d?)\.(1[0-2]|0?[1-9])\.(20\d\d)?": (
        lambda m: f"{m[1]}{int(m[2])} {month_name[int(m[3])]} {m[4] or ''}"
    ),
    rf"({_WEEKDAY} (?:the )?)(\d\d?)(?:st|nd|rd|th)?({_JOINT}{_WEEKDAY} (?:the )?(\d\d?)\w* ({_MONTH}))": (
        lambda m: f"{m[1]}{m[2]} {m[5]}{m[3]}" if int(m[2]) < int(m[4]) else m[0]
    ),
    rf"(({_MONTH}) (\d\d?){_JOINT})(\d\d?)(?:st|nd|rd|th)\b(?! (?:fl|of|{_MONTH}))": (
        lambda m: f"{m[1]}{m[2]} {m[4]}" if int(m[3]) < int(m[4]) else m[0]
    ),
    rf"(?<=day) ~ ?(?={_WEEKDAY})": "-",
    r"(?<=\w) (?:comma|full stop)\b": ",",
    r"\b(\d\d?)([.-])(\d\d?)\2(20\d\d)\b": r"\1/\3/\4",
    r"(?<![\d.£$€])(\d\d?)\.([0-5][05]) ?- ?(\d\d?)\.([0-5][05])\b(?! ?(?:°|deg))": r"\1:\2-\3:\4",
    rf"{_DAILY_BUT}(?:sat\w* ?(?:and|[&/+,-]|) ?sun\w*|(?:the |at )?weekends?)": "weekdays",
    rf"{_DAILY_BUT}({_WEEKDAY})\b(?! ?(?:and|[&/+-]|,? ?{_WEEKDAY}))": _other_days,
    r"((?:until|till) \w+) lunchtime": r"\1 noon",
    r"\b(?:two|2)[ -]thirds\b": "67%",
    r"\b(?:three|3)[ -]quarters\b(?! of an)": "75%",
    r"\b(?:a|one)[ -]third(?= of| capacity| power| output)": "33%",
    r"\b(?:a|one)[ -]quarter(?= of (?!an)| capacity| power| output)": "25%",
    r"(?<=\S) ([,.;:])(?= |$)": r"\1",
}
_HOLIDAYS = {
    "(?:christmas|xmas) eve": "24 December",
    "(?:christmas|xmas) day": "25 December",
    "boxing day": "26 December",
    "new year'?s eve": "31 December",
    "new year'?s day": "1 January",
}
# The fields of a work order that never hold its fact, each with the values that show it to be such a field.
_WHEN = r"(?=.*(?:\d|day))(?!.*(?:°|\d ?[cf]\b|deg|cold|hot|warm))\S+(?: \S+){0,2}"
_ID = r"\S*\d{3}\S*"
_CLERICAL = {
    r"(?![^:]*(?:room|rm|zone|area|loc|asset|unit|space|equip|office|suite|flat|apt|ward|floor|people))[^:]*"
    r"\b(?:wo|sr|id|no|ref|number|ticket|job|call|order|request|task|card|permit|log|code)\W*": _ID,
    r"priority|urgency|severity|sla|ans|nte|time (?:on \w+|spent|taken)|labou?r|cost.*|phone|contact"
    r"|assigned.*|owner|technician|tech|vendor|contractor"
    r"|request[eo]r|reporter|caller|(?:raised|reported|requested|submitted|logged|attended|approved) by": (
        r"\S+(?: \S+){0,2}"
    ),
    r"(?:date )?(?:raised|reported|logged|opened|created|submitted|issued|approved|entered|filed|updated"
    r"|printed|received|sent|posted|published|recorded|generated|notified)(?: on| at| date)?|booked on"
    r"|target(?: date)?|(?:respond|resolve|attend) by|(?:response )?due(?: date)?|sla \w+": _WHEN,
}


class PreparedNote:
    """`names` are the site's zones and aliases.

    An English note keeps its own words, since `the office` may be a signature's. `reworded` gives it
    stand-ins too, and mends its spelling, for a second look.
    """

    def __init__(self, note: str, names: Sequence[str], language: str, is_reworded: bool = False) -> None:
        self.language, self.note, self._names = language, note, names
        self._has_stand_ins = is_reworded or language != ENGLISH

    def reworded(self) -> "PreparedNote":
        return PreparedNote(self.note, self._names, self.language, is_reworded=True)

    @cached_property
    def text(self) -> str:
        text = self._marked[0] if self._has_stand_ins else self.note
        if self.language != ENGLISH:
            text = glossed(text, self.language)
        else:
            text = spelt_out(_in_digits(respelt(text)) if self._has_stand_ins else text, self._names)
        for number, stand_in in enumerate(self.stand_ins):
            text = text.replace(chr(_FIRST_MARK + number), stand_in)
        for pattern, words in _USUAL_FORMS.items():
            text = re.sub(pattern, words, text, flags=re.IGNORECASE)
        for holiday, date in _HOLIDAYS.items():
            if not re.search(rf"(?<!\d)0?{date.split()[0]}(?!:?\d| ?[ap]m)", text):  # else it has its date
                text = re.sub(rf"{holiday}\b", date, text, flags=re.IGNORECASE)
        return _in_ascii(_without_clerical_fields(text))

    @cached_property
    def stand_ins(self) -> dict[str, str]:
        """The site's name for each that `text` has."""
        return dict(zip(_STAND_INS, self._marked[1], strict=False)) if self._has_stand_ins else {}

    def worded(self, name: str) -> str:
        """A place as `text` would have it, were it not one of the site's names."""
        return _in_ascii(name if self.language == ENGLISH else glossed(NoteText(name).whole, self.language))

    @cached_property
    def _marked(self) -> tuple[str, list[str]]:
        """With a mark for each name in it, and those names. A longer name wins."""
        text, found = re.sub("[\ue000-\uf8ff]", "", NoteText(self.note).whole), list[str]()
        names = sorted(self._names, key=len, reverse=True)
        text = re.sub(_TWO_ROOMS, partial(_each_in_full, {folded(each) for each in names}), text)
        finders = (_written, _mistyped) if self.language == ENGLISH else (_written, _inflected, _mistyped)
        for find, name in product(finders, names):
            if (spans := find(NoteText(name).whole, text)) and len(found) < len(_STAND_INS):
                found += [] if name in found else [name]
                for start, end in reversed(spans):
                    text = f"{text[:start]} {chr(_FIRST_MARK + found.index(name))} {text[end:]}"
        return text, found


def _each_in_full(names: set[str], rooms: re.Match[str]) -> str:
    """`Raum 101 und 102` names two."""
    both = ((f"{word} {rooms[2]}", f"{word} {rooms[4]}") for word in (rooms[1], rooms[1][:-1]))
    return next((rooms[3].join(each) for each in both if set(map(folded, each)) <= names), rooms[0])


def _inflected(name: str, text: str) -> list[tuple[int, int]]:
    """Without its article, as in `au montage`, or with other endings, as in `im Großen Saal`."""
    words = re.findall(r"\w+", re.sub(r"^(?:l[aeo]s? |el |l'|d(?:er|ie|as) )", "", _folded_in_place(name)))
    if not (words and words[0][:3] in (plain := _folded_in_place(text)) and words[0].isalpha()):
        return []
    stems = [re.sub(r"(?<=\w{3})e[mnrs]?$", "e[mnrs]?", each) for each in words] if words[1:] else words
    return [
        each.span() for each in re.finditer(rf"(?<!sus )(?<!leurs )\b{' (?:de? )?'.join(stems)}\b", plain)
    ]


def _mistyped(name: str, text: str) -> list[tuple[int, int]]:
    """Where the name stands with a typo, or with a Chinese character of the same sound."""
    if re.fullmatch(f"{HAN}{{3,}}", name):
        slips = (re.finditer(f"{name[:at]}{HAN}{name[at + 1 :]}", text) for at in range(len(name)))
        return next(([each.span()] for each in chain(*slips) if _in_ascii(each[0]) == _in_ascii(name)), [])
    if not name.isalpha():
        return []
    words = {folded(each[0]): each.span() for each in re.finditer(WORD, text) if unknown_words(each[0])}
    alike = get_close_matches(folded(name), words, 1, 0.88)
    return [words[each] for each in alike if each[0] == folded(name)[0] and len(each) <= len(name)]


def _written(name: str, text: str) -> list[tuple[int, int]]:
    """Where the name stands, in any case and with or without its accents."""
    words = re.findall(rf"\d+|{WORD}", _folded_in_place(name))
    if not words or words[0] not in (plain := _folded_in_place(text)):
        return []
    before = "(?<![a-z0-9])" * words[0][0].isascii()
    after = r"(?![a-z0-9]|(?<=\d)\.\d)" * words[-1][-1].isascii()
    return [each.span() for each in re.finditer(before + r"[\s_#.'-]{0,3}".join(words) + after, plain)]


@lru_cache(maxsize=8)
def _folded_in_place(text: str) -> str:
    return "".join(folded(each)[:1] or each for each in text)


def _without_clerical_fields(text: str) -> str:
    if not row_fields(text):
        return text
    return "; ".join(
        each
        for each in text.split("; ")
        if not any(
            re.fullmatch(f"(?:{name}): ?(?:{value})?", each, re.IGNORECASE)
            for name, value in _CLERICAL.items()
        )
    )


def _in_digits(text: str) -> str:
    from text_to_num import alpha2digit

    return re.sub(r"\ba dozen\b", "12", alpha2digit(text, ENGLISH), flags=re.IGNORECASE)


def _in_ascii(text: str) -> str:
    """But for the signs that a reader knows. Chinese becomes pinyin, and most emoji nothing."""
    from anyascii import anyascii

    text = re.sub(_RANGE, "-", text)
    for sign, words in _SIGNS.items():
        text = re.sub(f"(?:(?:{sign})\ufe0f?)+", words, text)
    text = re.sub(r"[^\W\da-zA-Z_]+", lambda match: anyascii(match[0]), text)
    return " ".join(re.sub("[^ -~°±≤≥£€]", " ", text).split())
