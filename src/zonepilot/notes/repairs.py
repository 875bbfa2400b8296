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
_ENDS = ("thru", "until", "for", "to")
_LATE_MIN = 20 * 60  # few events start later
_STAMP = re.compile(
    r"(?:[a-z]{3,9},? )?(\d{4}-\d\d-\d\d|\d\d?/\d\d?(?:/\d{2,4})?|\d\d? [a-z]{3,9}(?: \d{4})?"
    r"|[a-z]{3,9} \d\d?(?:,? \d{4})?|\w+day|tomorrow)"
    r"(?:,? (?:at )?|T)(\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d)(?::00)?",
    re.IGNORECASE,
)
_WEEKDAY, _HOURS = "|".join(WEEKDAYS), r"\d ?(?:[ap]m)? ?(?:-|to|until) ?\d"
_LAST = r"\b(?:through|thru|last|end(?:s|ing)?|inclusive|except|not)\b|[a-z]{3} \d+ (?:to|until) [a-z]|[a-z] (?:to|until) \d+ [a-z]{3}"
_NO_PLACE = r"(?:the |same |that |this )?(?:all|t?here|it|room|place|unit|out(?: \w+ing)?)"
_MOVED = r"\b(?:(?:mov|push|p\w+pon|chang|shift|switch|reschedul|bump)\w*|put back|brought forward)\b[^,.;]{0,30}\b(?:to|on|at) "
_START_FIELD = re.compile(r"\b(?:start|from|begin)", re.IGNORECASE)
_END_FIELD = re.compile(
    r"\b(?:end|to|until|finish|restor\w+|back on|return.*"
    r"|(?:est|expected)\w*\W+(?:\w+ )?(?:complet|repair|fix)\w*)$",
    re.IGNORECASE,
)


def repaired(statements: Sequence[Statement], note: str, names: tuple[str, ...]) -> list[Statement]:
    mended = []
    for statement in _with_year_and_zone(statements, note, names):
        own = own_part(statement, statements, note).casefold()
        statement = _of_the_right_kind(statement)
        for mend in _MENDS:
            statement = mend(statement, own)
        mended.append(statement)
    if len(mended := [each for each in mended if not _is_headline(each, mended)]) == 1:
        return [_with_the_rows_times(_as_a_series(mended[0], note.casefold()), note)]
    return mended


def well_formed(answer: str) -> str:
    """It puts a day or a time where a length belongs, and leaves the minutes off a 24-hour time."""
    answer = re.sub(
        r"/(?=;|$)|,(?= (?:really|max|from|to) \d)|(?<=both)(?= left)", lambda m: ";" * (m[0] != "/"), answer
    )
    answer = re.sub(r"\b(from|to|longer) (1[3-9]|2[0-3])(?=;| \||$)", r"\1 \2:00", answer)
    answer = re.sub(rf"; (?:later|sooner) (?={_WEEKDAY}|tomorrow)", "; on ", answer)
    return re.sub(r"; longer (?=\d+(?::\d|[ap]m))", "; to ", answer)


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
    if statement.has("within") and statement.has("min") != statement.has("max") and not statement.has("at"):
        return _with(statement, at=statement.get("min") or statement.get("max"), min=None, max=None)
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
        if clock == "12am" and re.search(r"\bnoon|midday", note) and "midnight" not in note:
            statement = _with(statement, **{name: "12pm"})
        elif int(hour) > 12:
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


def _with_open_end(statement: Statement, note: str) -> Statement:
    """`From Monday`, with no end, is not for Monday alone."""
    days = statement.all("on")
    if statement.kind not in _TIMED_KINDS or len(days) != 1 or statement.has(*_ENDS, "from", "part", "since"):
        return statement
    word = re.escape(days[0].split()[0])
    is_open = re.search(rf"\b(?:from|starting|as of|effective) (?:\d+\w* )?{word}|\b{word}\w* onwards?", note)
    return _with(statement, on=None, since=days[0]) if is_open else statement


def _with_last_day(statement: Statement, note: str) -> Statement:
    """`Until 9am on Monday` begins now."""
    days = statement.all("on")
    if statement.kind not in ("band", "allow", "out") or len(days) != 1 or days == ["today"]:
        return statement
    if not statement.has("to") or statement.has("from", "part", "until", "thru", "every"):
        return statement
    word = re.escape(days[0].removeprefix("next ").split()[0])
    is_last = re.search(rf"\b(?:until|till?|ending) (?:[\w:.]+ ){{0,3}}{word}", note)
    return _with(statement, on=None, until=days[0]) if is_last else statement


def _as_a_list(statement: Statement, note: str) -> Statement:
    """`The 16th and 18th` leaves out the 17th."""
    ends = re.findall(
        r"(?:^| )(\d\d?)(?:\D\D)?$", f"{statement.get('on')}\n{statement.get('thru')}", re.MULTILINE
    )
    listed = r"\b{}(?:\D\D)?(?: [a-z]+)?(?:,| and| &| \+) (?:[a-z]+ )?{}(?!\d)"
    if len(ends) != 2 or "between" in note or not re.search(listed.format(*ends), note):
        return statement
    return replace(statement, fields=tuple(("on" if k == "thru" else k, v) for k, v in statement.fields))


def _for_the_whole_day(statement: Statement, note: str) -> Statement:
    """It lends one fact's hours to another."""
    is_whole = re.search(r"\b(?:all|whole) day\b", note) and not re.search(
        r"\d ?[ap]m|\d:\d|\d ?(?:-|to) ?\d|noon", note
    )
    return (
        _with(statement, to=None, **{"from": None}) if is_whole and statement.kind == "closed" else statement
    )


def _with_the_end_as_written(statement: Statement, note: str) -> Statement:
    """`Friday afternoon` is not when Friday begins, and `some time next week` is no end at all."""
    if not (day := statement.get("until")) or statement.has("to", "part", "thru"):
        return statement
    if re.search(rf"end of {day}|\b{day.split()[-1]}\w*(?: [a-z]+)?\W+(?:incl|inc\b)", note):
        return _with(statement, until=None, thru=day)
    if statement.kind != "out" or statement.has("on"):
        return statement
    if day == "next week" and re.search(r"some ?time|some point|can'?t|cannot", note):
        return _with(statement, until=None)
    part = re.search(rf"\b{re.escape(day)}\w* (afternoon|arvo|pm|evening)\b", note)
    return _with(statement, part="evening" if part[1] == "evening" else "afternoon") if part else statement


def _with_its_figures(statement: Statement, note: str) -> Statement:
    """It takes a cooler's outage for both sides', and garbles the second of a sensor's two readings."""
    if statement.get("what") == "both":
        statement = _with(statement, what=side_of(note) or "both")
    if (lost := statement.get("lost")) and re.search(rf"\b(?:at|to|so|only) (?:about |maybe )?{lost}", note):
        return _with(statement, lost=None, left=lost)
    if not (statement.has("shows") and statement.has("really")):
        return statement
    shows, really = (str(statement.get(name)) for name in ("shows", "really"))
    written = {float(each) for each in re.findall(r"(?<![\w.-])\d\d(?:\.\d)?(?![\d:/])", note)}
    near = [each for each in written if 0 < abs(each - float(shows.rstrip("CF"))) <= 10]
    if len(near) != 1 or float(really.rstrip("CF")) in written:
        return statement
    return _with(statement, really=f"{near[0]:g}{really.lstrip('-.0123456789')}")


def _as_a_follow_up(statement: Statement, note: str) -> Statement:
    """The day that it is `moved to` is its new day, and `there` is no place."""
    if statement.kind not in ("change", "cancel"):
        return statement
    if re.search(r"(?:postponed|on hold)\b\D*(?:to follow|tb[acd]|further notice|indefinitely)\D*$", note):
        return Statement("cancel", tuple(each for each in statement.fields if each[0] in ("of", "in", "was")))
    place = (statement.get("in") or "").casefold()
    if re.fullmatch(_NO_PLACE, place) and not (place == "all" and re.search(r"\ball\b|whole|every", note)):
        statement = _with(statement, **{"in": None})
    for name in ("until", "was") if statement.kind == "change" and not statement.has("to") else ():
        day = statement.get(name)
        if day and statement.get("on") in (None, day) and re.search(rf"{_MOVED}(?:the |this )?{day}", note):
            statement = _with(statement, **{name: None, "on": day})
    return statement


def _as_a_series(statement: Statement, note: str) -> Statement:
    """`Mon-Fri 9-5` repeats, from a first date to a last if there are any. The model keeps only some of that."""
    if statement.kind not in ("use", "band", "allow") or not (statement.has("from") and statement.has("to")):
        return statement
    dates = [day for _, day in take_dates(NoteText(note)) if day[-1].isdigit()]
    days = re.search(rf"\b({_WEEKDAY})[a-z]*(?: ?- ?| to | through | thru | until )({_WEEKDAY})[a-z]*", note)
    if _is_a_timetable(statement.all("on"), note) and not dates:
        fields = (("every" if name == "on" else name, value) for name, value in statement.fields)
        return replace(statement, fields=tuple(fields))
    if days and not statement.all("every")[1:] and not re.search(r"\b(?:this|next) |except", note):
        ends, every = (
            [statement.get("on"), statement.get("thru") or statement.get("until")],
            "-".join(days.groups()),
        )
        if not dates and ends[0] in (None, days[1]) and ends[1] == days[2] and re.search(_HOURS, note):
            return _with(statement, on=None, thru=None, until=None, every=every)
        if dates == ends and not statement.has("every"):
            statement = _with(statement, until=None, thru=ends[1], every=every)
    if not statement.has("every") or not re.search(r"\b(?:from|start|begin|first|effective)", note):
        return statement
    if len(dates) == 2 and statement.get("thru") in (None, dates[1]) and re.search(_LAST, note):
        return (
            statement if statement.has("until") else _with(statement, since=None, on=dates[0], thru=dates[1])
        )
    if len(dates) == 1 and not statement.has("on", "since", *_ENDS[:3]) and not re.search(_LAST, note):
        return _with(statement, since=dates[0])
    return statement


def _is_a_timetable(days: list[str], note: str) -> bool:
    """As `Training Tue + Thu` is."""
    is_regular = re.search(
        r"train|class|club|course|practice|rehears|choir|yoga|days are|timetable|usual|[a-z]/[a-z]", note
    )
    is_once = re.search(r"\b(?:this|next|only|extra)\b|\d/\d|\d(?:st|nd|rd|th)", note)
    is_spread = set(days) <= set(WEEKDAYS) and len(days) > 1 and " ".join(days) not in " ".join(WEEKDAYS)
    return bool(is_spread and (is_regular or days[2:]) and not is_once)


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


_MENDS = (
    _with_halves_of_the_day,
    _with_open_end,
    _with_last_day,
    _as_a_list,
    _for_the_whole_day,
    _with_the_end_as_written,
    _with_its_figures,
    _as_a_follow_up,
)
