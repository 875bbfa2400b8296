"""Mends the slips that a small model makes, where the note's own words settle them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from zonepilot.notes.contradictions import side_of
from zonepilot.notes.relevance import own_part, row_fields
from zonepilot.notes.statements import DAY_FIELDS, MONTHS, WEEKDAYS, Statement, parse_statement
from zonepilot.notes.text import NoteText, UnclearError
from zonepilot.notes.times import DAY_MIN, parse_clock, take_dates
from zonepilot.notes.zones import take_zones

WHOLE = (
    r"all\b|whole|entire|every|any|wide|through|building|site|campus|office|school|\bwe\b"
    r"|exc|but|rest|apart|other|besides|only|\bbar\b|\bsave\b"
)
_TIMED_KINDS = ("band", "allow", "use", "closed", "out", "shed")
_LATE_MIN = 20 * 60  # few events start later
_STAMP = re.compile(
    r"(?:[a-z]{3,9},? )?(\d{4}-\d\d-\d\d|\d\d?/\d\d?(?:/\d{2,4})?|\d\d? [a-z]{3,9}(?: \d{4})?"
    r"|[a-z]{3,9} \d\d?(?:,? \d{4})?|\w+day|tomorrow)"
    r"(?:,? (?:at )?|T)(\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d)(?::00)?",
    re.IGNORECASE,
)
_START_FIELD = re.compile(r"\b(?:start|from|begin)", re.IGNORECASE)
_END_FIELD = re.compile(
    r"\b(?:end|to|until|finish|restor\w+|back on|return.*"
    r"|(?:est|expected)\w*\W+(?:\w+ )?(?:complet|repair|fix)\w*)$",
    re.IGNORECASE,
)
_WEEKDAY, _TIMED, _END = "|".join(WEEKDAYS), "|".join(_TIMED_KINDS), r"(?![^;\n])"
_HOURS = r"\d ?(?:[ap]m)? ?(?:-|to|until) ?\d"
_MOVED = r"\b(?:mov|push|p\w+pon|chang|shift|switch|reschedul|bump|put back|brought)[^,.;]{0,35}\b(?:to|at) "
# What a statement says, what its part of the note must have, and what was meant. Both share their groups.
_SLIPS = (
    (r"^(?!.*; (?:at|max) )(.*; )min(?= .*within)", "", r"\1at"),
    ("(?<=to )12am", r"(?!.*midnight).*(?:\bnoon|midday)", "12pm"),
    (r"lost (\d+%)", r".*\b(?:at|to|so|only) (?:about |maybe )?\1(?! down| short| less)", r"left \1"),
    (  # "from Monday", with no end, is not for Monday alone
        rf"^((?:{_TIMED})(?!.*; (?:thru|until|for|to|from|part|since|on .*; on) ).*); on(?= ([^\s;]+))",
        r".*\b(?:(?:from|starting|as of|effective) (?:\d+\w* )?\2|\2\w* onwards?)",
        r"\1; since",
    ),
    (  # "until 9am on Monday" begins now
        r"^((?:band|allow|out)(?=.*; to )(?!.*; (?:from|part|until|thru|every|on .*; on) ).*); on"
        r"(?= (?:next )?(?!today|next)([^\s;]+))",
        r".*\b(?:until|till?|ending) (?:[\w:.]+ ){0,3}\2",
        r"\1; until",
    ),
    (  # it lends another fact's hours to a closure
        r"^(closed.*?)(?:; (?:from|to) [^;\n]+)+",
        rf"(?!.*(?:\d ?[ap]m|\d:\d|noon|{_HOURS})).*\b(?:all|whole) day\b",
        r"\1",
    ),
    (  # "the 16th and 18th" leaves out the 17th
        r"^((?!.*every).*; on (?:\w+ )?(\d+)(?:\D\D)?;.*)thru(?= (?:\w+ )?(\d+)(?![\d/]))",
        r"(?!.*between).*\b\2(?:\D\D)?(?: [a-z]+)?(?:,| and| ?[&+]) ?(?:[a-z]+ )?\3(?!\d)",
        r"\1on",
    ),
    (  # "Mon-Fri 9-5" repeats
        r"^((?:use|band|allow)(?=.*; from .*; to ).*?); (?:on|every) (mon|sun)(.*)"
        r"; (?:thru|until) (thu|fri|sat)",
        rf"(?!.*\b(?:this |next |except|from \2\w* \w+ thu))(?=.*{_HOURS})"
        r".*\b\2[a-z]* ?(?:-|to|thr\w+|until) ?\4",
        r"\1; every \2-\4\3",
    ),
    (
        rf"^(?!.*; (?:to|part|thru) )(.*); until ((?:\w+ )?(\w+)){_END}",
        r".*(?:end of \2|\b\3\w*(?: [a-z]+)?\W+inc(?:l|\b))",
        r"\1; thru \2",
    ),
    ("^(out.*); until next week", ".*(?:some ?time|some point|can'?t)", r"\1"),
    (
        r"^out(?!.*; (?:to|part|on) ).*until (\w+)(?=\n)",
        r".*\1\w* (?:afternoon|arvo)",
        r"\g<0>; part afternoon",
    ),
    (  # a follow-up's "there" is no place
        rf"^((?:change|cancel).*); in (?:the |same |that )?(?:all|t?here|it|room|unit|out(?: \w+ing)?){_END}",
        r"(?!.*(?:\ball\b|whole|entire|every))",
        r"\1",
    ),
    (  # the day that it is "moved to" is its new day
        rf"^(change(?!.*; to ).*?); (?:until|was) ([^;\n]+)(?:; on \2)?{_END}(?!.*; on )",
        rf"(?!.*(?:back on|reopen)).*{_MOVED}(?:the |this )?\2",
        r"\1; on \2",
    ),
    (
        r"^change((?:; (?:of|in|was) [^;\n]+)*).*",
        r".*postponed\D*(?:to follow|tb[acd]|notice)\D*$",
        r"cancel\1",
    ),
)
# Answers that would not parse: a lost semicolon, an hour with no minutes, and a day or a time for a length.
_MISSPELT = {
    r",(?= (?:really|max|from|to) \d)": ";",
    r"\b(from|to|longer) (1[3-9]|2[0-3])(?=;| \||$)": r"\1 \2:00",
    rf"; (?:later|sooner) (?={_WEEKDAY}|tomorrow)": "; on ",
    r"; longer (?=\d+(?::\d|[ap]m))": "; to ",
}


def well_formed(answer: str) -> str:
    for slip, meant in _MISSPELT.items():
        answer = re.sub(slip, meant, answer)
    return answer


def repaired(statements: Sequence[Statement], note: str, names: tuple[str, ...]) -> list[Statement]:
    mended = []
    for statement in _with_year_and_zone(statements, note, names):
        own = own_part(statement, statements, note).casefold()
        if statement.get("what") == "both":
            statement = _with(statement, what=side_of(own) or "both")
        text = f"{_with_halves_of_the_day(_of_the_right_kind(statement), own)}\n{' '.join(own.split())}"
        for said, written, meant in _SLIPS:
            text = re.sub(rf"{said}(?=.*\n{written})", meant, text, count=1)
        mended.append(parse_statement(text.partition("\n")[0]))
    if len(mended := [each for each in mended if not _is_headline(each, mended)]) == 1:
        return [_with_the_rows_times(_as_a_series(mended[0], note.casefold()), note)]
    return mended


def rewordings(statement: Statement) -> Iterator[Statement]:
    """What a follow-up may mean instead. The model never sees the earlier note, and mixes old and new."""
    if statement.kind not in ("change", "cancel"):
        return
    options = [statement]
    if statement.kind == "change":
        swaps = {"was": "on", "in": "move", "at": "people"}
        options += [
            _with(statement, **{old: None, new: statement.get(old)})
            for old, new in swaps.items()
            if len(statement.all(old)) == 1 and not statement.has(new)
        ]
    for option in [*options, *(_with(each, of=None) for each in options)][1:]:
        with suppress(ValueError):
            yield parse_statement(str(option))


def _with(statement: Statement, **values: str | None) -> Statement:
    """None removes a field."""
    kept = [(name, values.get(name, value)) for name, value in statement.fields]
    fields = dict.fromkeys([*kept, *values.items()])
    return replace(statement, fields=tuple((name, value) for name, value in fields if value is not None))


def _with_year_and_zone(
    statements: Sequence[Statement], note: str, names: tuple[str, ...]
) -> list[Statement]:
    """It loses a date's year, or the date after a weekday, and says `all` for the zone of a short note."""
    text = NoteText(note)
    zones, written = take_zones(text, names), {}
    for _, day in take_dates(text):
        if (parts := day.split("-"))[1:] and 0 < int(parts[1]) <= len(MONTHS):
            written["on", f"{MONTHS[int(parts[1]) - 1]} {int(parts[2])}"] = day
    for day in re.findall(r"\b\d\d?/\d\d?/\d{4}\b", note):
        written |= {("on", day[:-5]): day, ("on", day[:-2]): day}
    for weekday in WEEKDAYS:
        found = list(re.finditer(rf"\b{weekday}\w*,? (?:the )?(\d\d?/\d\d?\b|\S+ \S+)?", note, re.IGNORECASE))
        if len(found) == 1 and found[0][1] and (date := _day(found[0][1])):
            written["on", weekday] = written.get(("on", date), date)
    is_alone = len(statements) == len(zones.named) == 1 and not statements[0].has("not")
    if is_alone and not re.search(WHOLE, text.left.casefold()) and statements[0].kind != "shed":
        written["in", "all"] = zones.named[0]

    def value(name: str, own: str) -> str:
        return written.get(("on" if name in DAY_FIELDS and name != "every" else name, own), own)

    return [
        replace(each, fields=tuple((name, value(name, own)) for name, own in each.fields))
        for each in statements
    ]


def _day(words: str) -> str | None:
    """One date, as a statement has it."""
    if re.fullmatch(r"\d\d?/\d\d?(?:/\d{2,4})?", words):
        return words
    dates = take_dates(NoteText(words))
    return dates[0][1] if len(dates) == 1 else None


def _of_the_right_kind(statement: Statement) -> Statement:
    if statement.kind in ("use", "cold", "warm") and statement.has("min", "max", "at"):
        return statement if statement.has("people") else replace(statement, kind="band")
    return _with(statement, part=None) if statement.kind == "sensor" else statement


def _with_halves_of_the_day(statement: Statement, note: str) -> Statement:
    """A written am or pm holds. Where one is not written, an event is the shorter that it could be."""
    unwritten, clocks = [], {name: statement.get(name) or "" for name in ("from", "to")}
    for name, clock in clocks.items():
        if not clock.endswith("m"):
            continue
        hour, _, minute = clock[:-2].partition(":")
        figures = f"0?{hour}[:.]?{minute}" if minute else f"0?{hour}(?:[:.]?00)?"
        halves = set(re.findall(rf"(?<![\d:./]){figures}(?![\d/]|[:.]\d) ?([ap](?=\.?m\b|[-,.]|$))?", note))
        if int(hour) > 12:
            statement = _with(statement, **{name: f"{hour}:{minute or '00'}"})
        elif halves in ({"a"}, {"p"}):
            statement = _with(statement, **{name: f"{clock[:-2]}{halves.pop()}m"})
        elif int(hour) < 9 and name == "from" and re.search(rf"clos(?:es|ing) at {figures}", note):
            statement = _with(statement, **{name: f"{clock[:-2]}pm"})
        elif halves == {""} and not re.search("morning|night", note):
            unwritten.append(name)
    is_event = statement.kind in ("use", "shed") and not statement.has("until")
    if not (is_event and unwritten and all(str(statement.get(name)).endswith("m") for name in clocks)):
        return statement
    with suppress(UnclearError):
        opens, closes = (parse_clock(statement.get(name)) or 0 for name in clocks)
        if (closes - opens) % DAY_MIN > DAY_MIN / 2:
            name = "to" if "to" in unwritten and opens < _LATE_MIN else unwritten[0]
            return _with(statement, **{name: clocks[name].translate(str.maketrans("ap", "pa"))})
    return statement


def _as_a_series(statement: Statement, note: str) -> Statement:
    """`Training Tue + Thu 6-8` repeats. Of a series' weekdays, first date and last date, it keeps two."""
    if statement.kind not in ("use", "band") or not (statement.has("from") and statement.has("to")):
        return statement
    dates, days = [day for _, day in take_dates(NoteText(note)) if day[-1].isdigit()], statement.all("on")
    is_spread = days[1:] and set(days) <= set(WEEKDAYS) and " ".join(days) not in " ".join(WEEKDAYS)
    is_regular = days[2:] or re.search("train|class|club|course|practi|rehears|choir|usual|[a-z]/[a-z]", note)
    if (
        is_spread
        and is_regular
        and not (dates or re.search(r"\b(?:this|next|only|extra)\b|\d(?:/\d|th)", note))
    ):
        return parse_statement(str(statement).replace("; on ", "; every "))
    weekly = re.search(rf"\b({_WEEKDAY})[a-z]*(?: ?- ?| to | through | until )({_WEEKDAY})[a-z]*", note)
    if len(dates) != 2 or dates[1] != statement.get("thru") or statement.all("every")[1:] or not weekly:
        return statement
    return _with(statement, since=None, on=dates[0], every="-".join(weekly.groups()))


def _is_headline(statement: Statement, statements: Sequence[Statement]) -> bool:
    """An e-mail's subject says vaguely what its message says in full."""
    return statement.kind in _TIMED_KINDS and any(
        other.kind == statement.kind
        and len(other.fields) > len(statement.fields)
        and {*statement.fields} - {("on", "today"), ("on", "tomorrow")} <= {*other.fields}
        and {*statement.all("on")} & {"today", "tomorrow"} <= {*other.all("on")}
        and not (other.has("every") or {*other.all("in")} - {*statement.all("in")})
        and (statement.kind not in ("band", "allow") or other.has("min") == statement.has("min"))
        for other in statements
    )


def _with_the_rows_times(statement: Statement, note: str) -> Statement:
    """A work order's start and end, where each has a day and an hour."""
    for name, value in (
        row_fields(note) if statement.kind in _TIMED_KINDS and not statement.has("every") else ()
    ):
        if not (stamp := _STAMP.fullmatch(value.strip(" ."))):
            continue
        words, clock = stamp[1].casefold(), stamp[2].replace(" ", "").casefold()
        day = words if words in ("today", "tomorrow") else words[:3] if words[:3] in WEEKDAYS else _day(words)
        if day and _START_FIELD.search(name):
            statement = _with(statement, since=None, part=None, on=day, **{"from": clock})
        elif day and _END_FIELD.search(name):
            statement = _with(statement, thru=None, until=day, to=clock, **{"for": None})
    return statement
