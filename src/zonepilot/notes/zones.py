"""Which of a site's zones a note names. A name that fits none, or several, is asked about."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from unicodedata import normalize

from zonepilot.core.text import one_line
from zonepilot.notes.text import NoteText, UnclearError

_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_RANKS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_SAME = {
    **{word: str(number) for words in (_COUNTS, _RANKS) for number, word in enumerate(words, 1)},
    **{"rm": "room", "rms": "rooms", "zn": "zone", "fl": "floor", "flr": "floor", "laboratory": "lab"},
    **{"conf": "conference", "mtg": "meeting", "ofc": "office", "whse": "warehouse", "exec": "executive"},
    **{"bsmt": "basement", "assy": "assembly", "lvl": "level", "bldg": "building"},
}
_STOP_WORDS = {"the", "our", "and", "of"}
# Words that a writer adds to a name, or drops from it, and that make it no other place.
_PLAIN = {"room", "rooms", "zone", "area", "space", "main", "whole", "entire", "both", "all", "unit", "stat"}
# What a zone's name may have beside it where the note is of its equipment, a part of it or its people.
_QUALIFIERS = {
    *("thermostat", "tstat", "sensor", "aircon", "ac", "heater", "heaters", "heating", "cooling", "hvac"),
    *("radiator", "radiators", "rads", "vav", "fcu", "ahu", "rtu", "split", "temp", "units"),
    *("suite", "desk", "wall", "probe", "team", "department", "dept"),
    *(
        "guests",
        "staff",
        "people",
        "sir",
        "v",
        "very",
        "pls",
        "period",
        "comma",
        "punkt",
        "coma",
    ),  # not a place's
}
_EVERYWHERE = {"building", "site", "campus", "premises", "facility", "everywhere", "zones"}
_WORK_ORDER = re.compile(r"^(?:wo|w/o|ticket|job|ref)[\s#:-]*\d+\W+(?=\w)", re.IGNORECASE)
_MOST_LISTED = 6
_SPELLINGS = {
    **{str(number): f"0*{number}|{word}" for number, word in enumerate(_COUNTS, 1)},
    **{"room": "room|rm", "zn": "zn|zone", "zone": "zn|zone", "lab": "lab|laboratory"},
}
_COMMON = {"room", "zone", "zn", "area", "open", "main", "floor", "the", "top", "mid", "bot"}
_EVERY = (
    r"\b(?:all|every|each|any|no) (?:\w+ )?(?:zones?|rooms?|spaces?|areas?)\b"
    r"|\bbuilding\b|\beverywhere\b|所有|全部|全楼"
)


class Places:
    def __init__(self, zones: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> None:
        self._zones = tuple(zones)
        names = {**{zone: (zone,) for zone in zones}, **aliases}
        self._names = [(_words(name), tuple(named)) for name, named in names.items()]

    def all_of(self, places: Sequence[str]) -> tuple[str, ...]:
        named = {zone for each in places for zone in self.zones_of(each)}
        return tuple(zone for zone in self._zones if zone in named)

    def named_in(self, note: str) -> list[tuple[str, ...]]:
        """The zones of each name or alias that stands in the note."""
        words = f" {' '.join(_words(note))} "
        plain = _PLAIN - {"main"}  # "waiting" alone is not the Waiting Room, nor "hall" the Main Hall
        cores = (
            (" ".join(name if name[1:] == ["room"] else [each for each in name if each not in plain]), zones)
            for name, zones in self._names
        )
        return [zones for core, zones in cores if len(core) > 2 and f" {core} " in words]

    def zones_of(self, place: str) -> tuple[str, ...]:
        words = _words(_WORK_ORDER.sub("", place))
        core = [each for each in words if each not in _PLAIN]
        singular = [each.removesuffix("s") if len(each) > 3 else each for each in words]
        matches = (
            lambda name: name == words,
            lambda name: "".join(name) == "".join(words) or sorted(name) == sorted(words),
            lambda name: core and [each for each in name if each not in _PLAIN] == core,
            lambda name: core and _is_within(core, name),
            lambda name: len(core) and _is_within([each for each in singular if each not in _PLAIN], name),
            lambda name: _is_typo(words, name),
        )
        for is_match in matches:
            found = list(dict.fromkeys(zones for name, zones in self._names if is_match(name)))
            named = tuple(zone for zone in self._zones if any(zone in each for each in found))
            if len(found) == 1 or (found and (singular != words or {"both", "all"} & set(words))):
                return named
            if found:
                raise UnclearError(f"Which is {one_line(place, 60)!r}: {' or '.join(named[:_MOST_LISTED])}?")
        if (bare := [each for each in words if each not in _QUALIFIERS]) and bare != words:
            with suppress(UnclearError):
                return self.zones_of(" ".join(bare))
        if place == "all" or (core and set(core) <= _EVERYWHERE):
            return self._zones
        raise UnclearError(f"Which zone is {one_line(place, 60)!r}? The site has no such name or alias.")


def _words(name: str) -> list[str]:
    plain = re.sub(r"['\u2019]s\b|(?<=\d)(?:st|nd|rd|th)\b|['\u2019]", "", normalize("NFKD", name).casefold())
    found = re.findall(r"\d+|[^\W\d_]+", re.sub(r"[\u0300-\u036f]", "", plain))
    return [
        str(int(each)) if each.isdecimal() else _SAME.get(each, each)
        for each in found
        if each not in _STOP_WORDS
    ]


def _is_within(words: list[str], name: list[str]) -> bool:
    """Each word is one of the name's, or how one begins, as `conf` and `gym` are."""

    def is_same(word: str, own: str) -> bool:
        return word == own or (word.isalpha() and len(word) > 2 and own.startswith(word))

    return all(any(is_same(word, own) for own in name) for word in words)


def _is_typo(words: list[str], name: list[str]) -> bool:
    """A typo, in a long word. A number or a letter that differs makes another room."""
    return len(words) == len(name) and all(
        word == own or (len(own) > 4 and own.isalpha() and SequenceMatcher(None, word, own).ratio() >= 0.8)
        for word, own in zip(words, name, strict=True)
    )


@dataclass(frozen=True)
class Mentions:
    """`named` in full, or `hinted` at by a word that one zone alone has, or by a typo."""

    named: tuple[str, ...]
    hinted: tuple[str, ...]
    every: bool

    def __bool__(self) -> bool:
        return bool(self.named or self.hinted or self.every)


def take_zones(text: NoteText, zones: tuple[str, ...]) -> Mentions:
    parts = {zone: re.findall(r"\d+|[^\W\d_]+", NoteText(zone).whole.casefold()) for zone in zones}
    named = [
        zone
        for zone in sorted(zones, key=len, reverse=True)  # "Lab Annex" is not also "Lab"
        if parts[zone] and list(text.take(_pattern(parts[zone])))
    ]
    uses = Counter(word for words in parts.values() for word in set(words))
    own = {
        word: zone
        for zone, words in parts.items()
        for word in words
        if uses[word] == 1 and word not in _COMMON
    }
    long = [word for word in own if len(word) > 3]
    words = re.findall(r"[a-z]{4,}", text.left.casefold())
    hinted = {own[close] for word in words for close in get_close_matches(word, long, 1, 0.85)}
    return Mentions(tuple(named), tuple(sorted(hinted - set(named))), bool(text.find(_EVERY)))


def _pattern(words: list[str]) -> str:
    spelt = r"[\s_#.-]{0,3}".join(f"(?:{_SPELLINGS.get(word, re.escape(word))})" for word in words)
    return rf"(?<![a-z0-9]){spelt}s?(?![a-z0-9]|\.\d)" if words[-1].isascii() else spelt
