"""The one parser of dates and times: from a note's text to a statement's fields, and from those to values.

What could be two dates is asked about, not guessed.
"""

import calendar
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from dateutil.relativedelta import relativedelta

from zonepilot.core.periods import parse_days
from zonepilot.notes.statements import MONTHS, WEEKDAYS, Statement
from zonepilot.notes.text import TO, NoteText, UnclearError

Fields = list[tuple[str, str]]
_MONTH = (
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b\.?"
)
_NTH = r"\d\d?(?:st|nd|rd|th)?\b(?![:.]\d| ?[ap]\.?m\b)"
_NTHS = rf"{_NTH}(?:{TO}{_NTH}|(?:, ?{_NTH})*,? (?:and|&) {_NTH})?"
_DAY = (
    r"\b(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?\b|(?:周|星期)[一二三四五六日天]"
)
_DATES = (
    rf"(?:(?:{_DAY})(?<!days),? (?:the )?)?"  # Thursday 4 March
    r"(?:\b\d{4}-\d\d?-\d\d?\b"
    rf"|(?:(?<![\w:.]){_NTHS} (?:of )?{_MONTH}"
    rf"|{_MONTH} {_NTHS}(?! {_MONTH}))(?:,? (?![01]\d[0-5]\d|2[1-3][0-5]\d)\d{{4}}\b(?!{TO}\d{{4}}))?)"
)
_DAYS = rf"\b(?:week|work(?:ing)? ?|business )days?\b|工作日|\bweekends?\b|周末|(?:{_DAY})(?:{TO}(?:{_DAY}))?"
_NEAR = r"\b(?:today|tonight|this (?=morning|afternoon|evening)|tomorrow)\b|今[天晚]|明天"
_CLOCK = (
    r"\b(?:noon|midday|midnight)|(?:[上下中晚早][午上])?\d\d?点半?"
    r"|(?<![\d.])(?:\d{4}|\d\d?(?:[:.]\d\d)?)(?!\d)(?:\s*[ap]\.?m\b\.?)?"
)
_SURE_CLOCK = r"\b(?:noon|midday|midnight)|\d\d?(?:[:.]\d\d)?\s*[ap]\.?m\b\.?|\d\d?:\d\d"
_ALWAYS = r"24/7|all (?:day|times|hours|year)|throughout the year|year[ -]round|day and night"
_DAILY = r"\b(?:every|each) (?:day(?: of the week)?|(?=night|morning|afternoon|evening))|daily|nightly|每天"
_PART_OF_DAY = (
    r"\b(?:morning|afternoon|evening|(?:over|to)?night|lunch(?:time)?)s?\b|[上下晚早][午上]|今晚|夜"
)
# Recurrences and exceptions that no statement can hold, and day letters that could be either of two days.
IRREGULAR = (
    r"\b(?:every (?:other|second|third|\d\w*|two|three) |alternate )(?:week|mon|tue|wed|thu|fri"
    r"|sat|sun|day)\w*"
    rf"|\b(?:first|second|third|fourth|last|\d(?:st|nd|rd|th)) (?:{_DAY}) (?:of|in|each|every)\b"
    rf"|\b(?:except|apart from|other than|but not) (?:on |for |from )?(?:{_NEAR}|{_DATES}|{_SURE_CLOCK})"
    r"|\b(?:[kc]w ?\d\d?|in week \d\d)\b"
    r"|\b(?:fortnightly|bi-?weekly|(?:every|each) (?:month|year))\b|(?-i:\b(?:[MTWF]-S|S-[SMTWF]|M-T)\b)"
)
_UNREAD = (
    rf"{_SURE_CLOCK}|\d/\d|\d(?:st|nd|rd|th)\b|\b(?!may\b){_MONTH}"
    r"|\b(?:(?:un)?occupied|hours?|minutes|daytime|winter|summer|spring|autumn|season|term"
    r"|week\w*|month\w*|years?"
    r"|yearly|annually|yesterday|later|soon|except|excluding|unless|if|when(?:ever)?|while|during|until|till"
    r"|starting|since|end of|before|after|other|first|last|next|second|third)\b|除|假|季|如果|月"
)
_NEXT_WEEK = "next week|下个?(?:周|週|星期|礼拜|禮拜)"
_UNDATED = r"\b(?:days?|holidays?|christmas|xmas|easter|thanksgiving|break|vacation)\b"
DAY_MIN, _ONE_DAY = 1440, timedelta(days=1)
_UNITS = {"m": timedelta(minutes=1), "h": timedelta(hours=1), "d": _ONE_DAY, "w": 7 * _ONE_DAY}
RECENT = 14 * _ONE_DAY  # a date this far back is of something that has begun, and not of next year
_SOON = 60 * _ONE_DAY
_MOST_YEARS = 10  # a date further from the note's own is a typo


@dataclass
class Times:
    """`assumed` says how what could be read in two ways was read."""

    fields: Fields = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)


@dataclass
class DateParser:
    """For a note that arrived `now`. `assumed` collects the assumptions made where it left something open."""

    now: datetime
    is_month_first: bool = False  # as a site in °F is taken to write its dates
    note: str = ""  # whose other words may settle a date
    assumed: list[str] = field(default_factory=list)

    def days(self, words: str, earliest: date) -> tuple[date, date]:
        """The first and the last day that the words mean."""
        today = self.now.date()
        monday = today - today.weekday() * _ONE_DAY
        spans = {
            "weekend": (max(monday + 5 * _ONE_DAY, today), monday + 6 * _ONE_DAY),
            "week": (today, monday + 6 * _ONE_DAY),
            "next week": (monday + 7 * _ONE_DAY, monday + 13 * _ONE_DAY),
            "month": (today, today + relativedelta(day=31)),
        }
        if words in MONTHS:
            month = MONTHS.index(words) + 1
            first = date(earliest.year + (month < earliest.month), month, 1)
            return first, first + relativedelta(day=31)
        first, last = spans.get(words) or (self._day(words, earliest),) * 2
        if abs(first.year - today.year) > _MOST_YEARS:
            raise UnclearError(f"Is the year in {words} right? It is over {_MOST_YEARS} years from now.")
        return first, last

    def _day(self, words: str, earliest: date) -> date:
        today = self.now.date()
        if words in (relative := ("today", "tomorrow", "overmorrow")):
            return today + relative.index(words) * _ONE_DAY
        if words in WEEKDAYS:
            return earliest + relativedelta(weekday=WEEKDAYS.index(words))
        if words.startswith("next "):
            ahead = WEEKDAYS.index(words[5:]) - today.weekday()
            if ahead > 1 and earliest == today and not re.search(_NEXT_WEEK, self.note, re.IGNORECASE):
                both = " or ".join(f"{today + each * _ONE_DAY:%Y-%m-%d}" for each in (ahead, ahead + 7))
                raise UnclearError(f"Is next {calendar.day_name[today.weekday() + ahead]} {both}?")
            return today + (ahead + 7) * _ONE_DAY
        with suppress(ValueError, StopIteration):
            if "-" in words:
                return date(*map(int, words.split("-")))
            if "/" in words:
                return self._numeric(words, earliest)
            if words[:3] in MONTHS:
                return _next_date(MONTHS.index(words[:3]) + 1, int(words[4:]), earliest - RECENT)
            return next(day for n in range(63) if (day := earliest + n * _ONE_DAY).day == int(words[:-2]))
        raise UnclearError(f"{words!r} is not a date.")

    def _numeric(self, words: str, earliest: date) -> date:
        one, other, *year = map(int, words.split("/"))
        dates = set()
        for month, day in ((one, other), (other, one)):
            with suppress(ValueError, StopIteration):
                dates.add(
                    date(year[0] + 2000 * (len(words.split("/")[2]) == 2), month, day)
                    if year
                    else _next_date(month, day, earliest - RECENT)
                )
        near = [each for each in dates if -RECENT <= each - earliest <= _SOON]
        orders = {
            int(m[1]) <= 12
            for m in re.finditer(r"\b(\d\d?)/(\d\d?)\b", self.note)
            if max(map(int, m.groups())) > 12 and m[0] != "24/7"
        }
        if len(orders) == 1 or (self.is_month_first and len(near) != 1):
            near = [each for each in dates if each.month == (other if orders == {False} else one)]
        elif len(near) > 1:
            near = [each for each in near if each.day == one and timedelta() <= each - earliest <= RECENT]
        if len(dates) > 1 and len(near) != 1:
            raise UnclearError(f"Is {words} {min(dates):%d %B} or {max(dates):%d %B}?")
        self.assumed += [f"{words} is {near[0]:%d %B}"] if len(dates) > 1 else []
        return next(iter(near or dates))


def parse_clock(clock: str | None) -> int | None:
    """A statement's time, in minutes after midnight. With no am or pm, it is on the 24-hour clock."""
    if clock is None:
        return None
    hour, minute, half = _split_clock(clock)
    if minute > 59 or hour > (24 if half is None else 12):
        raise UnclearError(f"{clock!r} is not a time.")
    return (60 * (hour if half is None else hour % 12 + 12 * half) + minute) % DAY_MIN


def parse_length(statement: Statement, name: str = "for") -> timedelta | None:
    words = statement.get(name)
    return None if words is None else float(words[:-1]) * _UNITS[words[-1]]


def take_times(text: NoteText, kind: str, least_weekly: int = 5) -> Times:
    """For a fact of this `kind`. A band that names `least_weekly` days or more holds every week."""
    list(text.take(_ALWAYS))
    if odd := text.find(IRREGULAR):
        raise UnclearError(f"{odd[0]!r} cannot be put on a calendar: give the days or the dates")
    if once := text.find(rf"\bnext (?:{_DAYS})"):
        raise UnclearError(f"{once[0]!r} could be either of two dates")
    day = rf"(?:{_DATES}|{_DAYS}|{_NEAR})"
    lone = re.sub(
        rf"{day}{TO}{day}|(?:{_DAY}){TO}(?:{_DAY})|{_NTH}{TO}{_NTH} |{_MONTH} {_NTH}{TO}\d|apart from",
        "#",
        text.left,
        flags=re.IGNORECASE,
    )
    opening = r"from|starting|since|as of|beginning|effective|until|till?|to|by|through|thru|before|after"
    if NoteText(lone).find(rf"\b(?:{opening}) (?:on |the )?{day}|{day} on(?:wards?|\W*$)"):
        raise UnclearError("its dates have only one end")
    if text.find(rf"{day}.*(?:{_SURE_CLOCK}|{_PART_OF_DAY}).*\band (?:on |all )?{day}"):
        raise UnclearError("its days may have different hours: give each a sentence")
    times, has_part = Times(), text.find(_PART_OF_DAY)
    is_late, is_early = bool(text.find(r"evening|night")), bool(text.find("morning"))
    is_daily = list(text.take(_DAILY)) or text.find(r"\b(?:morning|afternoon|evening|night)s\b")
    dates = take_dates(text)
    for match in text.take(_NEAR):
        dates.append(("on", "tomorrow" if match[0].casefold() in ("tomorrow", "明天") else "today"))
    hours = _take_hours(text, times.assumed, 24 if is_late else 0 if is_early else 5 if kind == "band" else 7)
    days = take_days(text, 1 if is_daily else {"band": least_weekly, "use": 5}.get(kind, 8), kind == "band")
    is_stretch = any(name == "thru" or day in MONTHS for name, day in dates)
    if dates and days and (days[0][0] == "on" or not is_stretch):
        raise UnclearError("it has both days and dates: give each a sentence")
    if len(dates) > 2 and "thru" in dict(dates):
        raise UnclearError("it has several ranges of dates: give each a sentence")
    times.fields = [
        *dates,
        *(days or [("every", "day")] * bool(is_daily and (is_stretch or not dates))),
        *hours,
    ]
    list(text.take(r"\b(?:if|when|while)\b(?=.*(?:, so|\btherefore)\b)"))  # of a reason, not the rule
    if (
        left := text.find(_UNREAD)
        or (not hours and has_part)
        or (not dates and not days and text.find(_UNDATED))
    ):
        raise UnclearError(f"{left[0]!r} is a time or a condition that cannot be put on a calendar")
    return times


def has_time(note: str) -> bool:
    return bool(NoteText(note).find(rf"{_DAYS}|{_DATES}|{_SURE_CLOCK}|{_NEAR}|点"))


def take_days(text: NoteText, least_weekly: int, dash_recurs: bool = False) -> Fields:
    """Days of the week: `every` one of them, or else `on` each once."""

    def numbers(words: str) -> list[int]:
        found = []
        for each in re.findall(_DAYS, words, re.IGNORECASE | re.ASCII):
            ends = [
                parse_days(day[:3])[0] if day.isascii() else min("一二三四五六日天".index(day[-1]), 6)
                for day in re.findall(_DAY, each, re.IGNORECASE | re.ASCII)
            ] or ([5, 6] if re.search("end|末", each, re.IGNORECASE) else [0, 4])
            found += [(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)]
        return list(dict.fromkeys(found))

    is_once = text.find(rf"\b(?:this|coming) (?:{_DAYS})")
    joint = r"(?:\s*(?:,|and|or|&|/)\s*)+"
    exceptions = text.take(
        rf"\b(?:except|excluding|but not|not|apart from|other than)(?: (?:on|at|for|the))* "
        rf"((?:{_DAYS})(?:{joint}(?:{_DAYS}))*)"
    )
    barred = numbers(" ".join(match[1] for match in exceptions))
    is_weekly = text.find(rf"\b(?:every|each) (?:{_DAYS})") or list(
        text.take(r"\bweekly\b|\bevery week\b|每")
    )
    words = ", ".join(match[0] for match in text.take(_DAYS))
    days = [each for each in numbers(words) or (range(7) if barred else ()) if each not in barred]
    if barred and (not days or is_once):
        raise UnclearError("its exceptions cannot be put on a calendar: give the days that it is for")
    recurs = is_weekly or barred or re.search(r"(?:days|ends|weekday)\b|工作日", words, re.IGNORECASE)
    if days and not is_once and (recurs or len(days) >= least_weekly or (dash_recurs and "-" in words)):
        return [("every", WEEKDAYS[each]) for each in days]
    if days == [5, 6]:
        return [("on", "weekend")]
    if len(days) > 1 and "," not in words:
        return [("on", WEEKDAYS[days[0]]), ("thru", WEEKDAYS[days[-1]])]
    return [("on", WEEKDAYS[each]) for each in days]


def take_dates(text: NoteText) -> Fields:
    """Each date is `on`, or `thru` where it ends a range. One with no year takes that of the next."""
    found: list[tuple[str, int, int, int | None]] = []
    before, ended = text.left, None
    for match in text.take(_DATES):
        gap, words = before[ended or 0 : match.start()].casefold(), match[0].casefold()
        is_between = re.search(r"between (?:the )?$", gap) or (gap == " and " and "between" in before)
        name = "thru" if ended and (re.fullmatch(TO, gap) or (is_between and gap == " and ")) else "on"
        numbers, ended = re.findall(r"\d+", words), match.end()
        year = next((int(each) for each in numbers if len(each) == 4), None)
        days = [int(each) for each in numbers if len(each) < 4]
        named = [number for number, each in enumerate(MONTHS, 1) if each in words]
        month, later = named[0] if named else days.pop(0), is_between or re.search(rf"\d\w*{TO}\d", words)
        found += [
            ("thru" if later else "on", month, day, year) if n else (name, month, day, year)
            for n, day in enumerate(days)
        ]
    if any(name == "thru" for name, *_ in found):
        list(text.take(rf"(?<=\0){TO}(?=\0)"))
    fields: Fields = []
    following = None
    for name, month, day, year in reversed(found):
        if year is None and following:
            year = following[0] - ((month, day) > following[1:])
        following = None if year is None else (year, month, day)
        fields.insert(
            0, (name, f"{MONTHS[month - 1]} {day}" if year is None else f"{year:04}-{month:02}-{day:02}")
        )
    for match in text.take(rf"\b(?:in|during|throughout) ({_MONTH})(?! \d{{4}})"):
        fields.append(("on", match[1][:3].casefold()))
    return fields


def _take_hours(text: NoteText, assumed: list[str], earliest: int) -> Fields:
    spans: list[tuple[int | None, int | None]] = []
    for pattern in (rf"(?<=between )({_CLOCK}) and ({_CLOCK})", rf"({_CLOCK}){TO}({_CLOCK})"):
        for match in list(re.finditer(pattern, text.left, re.IGNORECASE)):
            is_bare = match[1].isdigit() and match[2].isdigit() and len(match[1]) < 4
            if not is_bare or max(int(match[1]), int(match[2])) <= 12 or match[1].startswith("0"):
                list(text.take(re.escape(match[0])))
                spans.append(_span(match[1], match[2], assumed, earliest))
    for match in text.take(rf"\b(?:(after|from)|until|till|before) ({_SURE_CLOCK})"):
        minute = _minutes(match[2])[0]
        spans.append((minute, None) if match[1] else (None, minute))
    if len(spans) > 1:
        raise UnclearError("it has several spans of hours: give each a sentence")
    ends = zip(("from", "to"), spans[0], strict=True) if spans else ()
    return [(name, f"{minute // 60:02}:{minute % 60:02}") for name, minute in ends if minute is not None]


def _span(opening: str, closing: str, assumed: list[str], earliest: int) -> tuple[int, int]:
    """The shortest that the words allow. With no am or pm, a start before the hour `earliest` is pm."""
    starts, ends = _minutes(opening), _minutes(closing)
    if len(starts) == len(ends) == 2:
        starts = [starts[starts[0] < 60 * earliest]]
        assumed.append(f"{opening} is {starts[0] // 60:02}:{starts[0] % 60:02}")
    elif len(starts) == 2 and not re.search("[a-z]", closing, re.IGNORECASE):  # a 24-hour clock
        starts = [starts[opening.startswith("12")]]
    start, end = min(
        ((s, e) for s in starts for e in ends), key=lambda pair: (pair[1] - pair[0] - 1) % DAY_MIN
    )
    return start % DAY_MIN, end or DAY_MIN


def _minutes(clock: str) -> list[int]:
    """After midnight: one value, or the morning's and the evening's."""
    clock = clock.casefold()
    if clock.isalpha():
        return [0 if clock == "midnight" else 720]
    hour, minute, half = _split_clock(clock)
    if minute > 59 or 60 * hour + minute > DAY_MIN or (half == 0 and hour > 12):
        raise UnclearError(f"{clock!r} is not a time")
    if half is None and (hour > 12 or re.match(r"\D*0", clock)):
        return [60 * hour + minute]
    return [60 * (hour % 12 + 12 * each) + minute for each in ((0, 1) if half is None else (half,))]


def _split_clock(clock: str) -> tuple[int, int, int | None]:
    """The hour, the minute, and 0 for am, 1 for pm or None."""
    digits = re.findall(r"\d\d?", clock)
    half = 0 if re.search("a|上午|早", clock) else 1 if re.search("p|下午|晚|中", clock) else None
    return int(digits[0]), 30 if "半" in clock else int(digits[1]) if digits[1:] else 0, half


def _next_date(month: int, day: int, earliest: date) -> date:
    years = (
        year for year in range(earliest.year, earliest.year + 5) if day <= calendar.monthrange(year, month)[1]
    )
    return next(each for year in years if (each := date(year, month, day)) >= earliest)
