"""The times of day that a question names."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from zonepilot.analysis.asking.series import Hours
from zonepilot.core.periods import DAY_NAMES
from zonepilot.notes.text import NoteText

PARTS = {"morning": (6, 12), "afternoon": (12, 18), "evening": (18, 22), "night": (20, 30)}
SURE_CLOCK = (
    r"\b(?:noon|midday|midnight|lunchtime)\b"
    r"|\b\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b\.?|\b\d\d?:\d\d\b|\b[01]\d[03]0\b"
)
_BARE = (
    r"\b(?<![\d.])(?:1[0-2]|[1-9])(?:\.[0-5]\d)?\b(?: o'?clock)?"
    r"(?![\d/%°]|\.\d| ?(?:deg|[kcfh]\b|hr|hour|day|week|peop|kw|°))"
)
# A bare number is a time only beside these.
_BEFORE = r"\b(?:at|by|for|from|between|and|to|until|till?|before|after|since|around|about) $|[-\x00,] ?$"
_AFTER = r" ?(?:-|to|till?|until) ?[\d\x00]"
_HOURS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_SPOKEN = (
    rf"(?i)\b(half |half past |(?:at|to|from|between|and|until|till) )({_HOURS}|\d\d?)\b(?! (?:of|point))"
)


class Clock(NamedTuple):
    """`hour` is on the 24-hour clock, by a guess unless it `is_sure`. `lead` is the word before it."""

    at: int
    hour: float
    is_sure: bool
    lead: str


def in_figures(question: str) -> str:
    """With times such as "half past ten" and "Monday PM" as the readers take them."""

    def clock(match: re.Match[str]) -> str:
        hour = match[2] if match[2].isdigit() else _HOURS.split("|").index(match[2].casefold()) + 1
        return f"{hour}:30" if "half" in match[1].casefold() else f"{match[1]}{hour}"

    return re.sub(r"(?i)(?<=day )pm\b", "afternoon", re.sub(_SPOKEN, clock, question))


def take_clocks(text: NoteText, part: str | None = None) -> list[Clock]:
    """In order. One with no am or pm takes it from the `part` of the day, its neighbour, or office hours."""
    matches = [*text.take(SURE_CLOCK)]
    for match in [*re.finditer(_BARE, text.left, re.IGNORECASE)]:
        before, after = text.left[: match.start()], text.left[match.end() :]
        if re.search(_BEFORE, before, re.IGNORECASE) or re.match(_AFTER, after):
            text.left = before + "\x00" * len(match[0]) + after
            matches.append(match)
    clocks = sorted(clock for each in matches if (clock := _clock(each, part)))
    for place, (first, last) in enumerate(pairwise(clocks)):
        if not last.is_sure and last.hour <= first.hour < last.hour + 12 < 24 and part != "morning":
            clocks[place + 1] = last._replace(hour=last.hour + 12)
        elif not first.is_sure and first.hour >= last.hour > first.hour - 12 >= 0 and part != "night":
            clocks[place] = first._replace(hour=first.hour - 12)
    return clocks


def hours_words(start_h: float, end_h: float) -> str:
    """As a comfort file has them."""
    minutes = (round(60 * (each if each == 24 else each % 24)) for each in (start_h, end_h))
    return "-".join(f"{each // 60:02}:{each % 60:02}" for each in minutes)


def days_words(days: Iterable[int]) -> str:
    return ", ".join(DAY_NAMES[each][:3] for each in days)


def days_by_hours(week: dict[int, Hours]) -> dict[Hours, tuple[int, ...]]:
    return {hours: tuple(day for day in week if week[day] == hours) for hours in week.values()}


def _clock(match: re.Match[str], part: str | None) -> Clock | None:
    words, before = match[0].casefold(), match.string[: match.start()].casefold()
    lead = re.sub("^till?$", "until", "".join(re.findall(r"(\w+) $", before)))
    if not words[0].isdigit():
        return Clock(match.start(), 0 if words == "midnight" else 12, True, lead)
    hour, minute, *_ = (*map(int, re.findall(r"\d\d?", words)), 0)
    if hour > 24 or minute > 59:
        return None
    is_sure = hour > 12 or words[0] == "0"
    if half := re.search(r"([ap])\.?m", words):
        hour, is_sure = hour % 12 + 12 * (half[1] == "p"), True
    elif not is_sure:
        is_small = hour % 12 < 7
        is_late = {"morning": False, "night": not is_small, None: is_small}.get(part, True)
        hour = hour % 12 + 12 * is_late
    return Clock(match.start(), hour + minute / 60, is_sure, lead)
