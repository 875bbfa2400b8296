"""The date of an e-mail or a work order, as mail programs and maintenance systems write it."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from unicodedata import normalize

from zonepilot.core.text import one_line
from zonepilot.notes.text import UnclearError

# How each month begins in English, German, French and Spanish.
_MONTHS = {
    **{"Jan": "jan|jän|ene", "Feb": "feb|f[ée]v", "Mar": "m[aä]r(?!tes|di)|mrz", "Apr": "apr|avr|abr"},
    **{"May": "may|mai", "Jun": "jun|juin", "Jul": "jul|juil", "Aug": "aug|ao[uû]|ago", "Sep": "sep|set"},
    **{"Oct": "o[ck]t", "Nov": "nov", "Dec": "d[eé][cz]|dic"},
}
_KEPT_WORDS = ("am", "pm", "t", "z", "utc", "gmt")
_EXCEL_EPOCH, _NEAR, _CLOCK_ERROR = datetime(1899, 12, 30), timedelta(days=60), timedelta(days=1)


@lru_cache(maxsize=100_000)
def readings(text: str) -> tuple[datetime | None, datetime | None]:
    """With the day first, and with the month first. They are the same where the text leaves no doubt."""
    from dateutil import parser

    if re.fullmatch(r"[45]\d{4}(?:[.,]\d+)?", text):
        time = _EXCEL_EPOCH + timedelta(minutes=round(1440 * float(text.replace(",", "."))))
        return time, time
    plain, found = _in_english(text[:100]), list[datetime]()
    is_year_first, is_dotted = re.match(r"\d{4}", plain), re.match(r"\d\d?\.\d\d?\.\d", plain)
    for is_day_first in (False,) if is_year_first else (True,) if is_dotted else (True, False):
        with suppress(ValueError, OverflowError):
            one, other = (
                parser.parse(plain, default=datetime(2000 + n, n, n), dayfirst=is_day_first) for n in (1, 3)
            )
            one.utcoffset()  # raises for an offset of a day or more
            if one == other and 1900 <= one.year < 2200:  # or a part of it is missing
                found.append(one.replace(second=0, microsecond=0))
    return (found[0], found[-1]) if found else (None, None)


def _in_english(text: str) -> str:
    def translated(word: re.Match[str]) -> str:
        months = (name for name, start in _MONTHS.items() if re.match(start, word[1]))
        return word[1].upper() if word[1] in _KEPT_WORDS else f" {next(months, '')} "

    text = re.sub(r"\(.*?\)|^mar\.?,? (?=\d+ [a-z])", "", normalize("NFKC", text).casefold())
    text = re.sub(r"(\d+) ?年 ?(\d+) ?月 ?(\d+) ?日", r"\1-\2-\3 ", text)
    text = re.sub(
        r"([上下])午 ?([\d:]+)", lambda each: f"{each[2]} {'am' if each[1] == '上' else 'pm'}", text
    )
    text = re.sub(r"\b([ap])\. ?m\b\.?", r"\1m", re.sub(r"(?<=\d) ?h ?(?=\d\d)", ":", text))
    text = re.sub(r"(?:utc|gmt) ?(?=[-+]\d)", "", text)  # whose sign the library would turn round
    text = re.sub(r"(?<=\d)\.(?= )", "", re.sub(r"([^\W\d]+)\.?", translated, text))
    return re.sub(r" *([-/]) +| +([-/])(?=\D)", r"\1\2", text).strip(" ,")


def stamp_of(text: str, now: datetime, time_zone: tzinfo | None, is_past: bool) -> datetime:
    """In the site's time. 3/4/2027 is whichever date is within 60 days and, if it `is_past`, has come."""
    times = [on_site_clock(each, time_zone) for each in dict.fromkeys(readings(text)) if each]
    if not times:
        raise UnclearError(f"Its date, {one_line(text, 60)!r}, cannot be read. Can it be 2027-03-04 15:30?")
    if len(times) > 1:
        times = [each for each in times if not is_past or each < now + _CLOCK_ERROR]
    if len(times) > 1:
        times = [each for each in times if abs(each - now) <= _NEAR]
    if len(times) != 1:
        raise UnclearError(
            f"Its date, {one_line(text, 60)!r}, may have the day or the month first. Can it be year first?"
        )
    return times[0]


def on_site_clock(time: datetime, time_zone: tzinfo | None) -> datetime:
    """Where the run has no time zone, the writer's clock is taken for the site's."""
    return (time.astimezone(time_zone) if time_zone and time.tzinfo else time).replace(tzinfo=None)
