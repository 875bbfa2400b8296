"""Where a statement says the opposite of its own part of the note."""

import re
from collections.abc import Iterator, Sequence

from zonepilot.notes.relevance import SENTENCE_END, own_part
from zonepilot.notes.statements import Statement
from zonepilot.notes.temperatures import Temperature, stated_bound

ONLY_COOLS = "air conditioning may mean cooling alone"
_AC = r"\ba/?c\b|air.?con"
_HEATING = r"heat(?!wave| pump)|radiat|boiler|\brads?\b|\bhtg|furnace|warm|steam"
_COOLING = r"cool|\ba/?c\b|air.?con|chill|\bclg|\bcrac\b|cold"
_EITHER = r"hvac|ahu|rtu|fcu|vav|vrf|vrv|air handl|fan|unit|plant|pump|power|both|all\b|everything|system"
_BOTH = r"heat\w* ?(?:or|and|nor|&|/|, no) ?(?:no )?(?:cool|a/?c\b)|(?:cool\w*|a/?c) (?:or|and|nor|&) heat"
_EXCEPT = r"exc|but|apart|other|not\b|n't|spare|leave"
_ORDER = r"(?:\b(?:no|not|never|keep|stay|at (?:least|most))|n't)\b(?:(?!but)[^,.;])*$"
_ERROR = r"(?:read\w*|show\w*|stat|sensor)(?: is)? \S+ (?:(?:deg\w*|°?[cfk]) )?(?:too )?(high|low)\b(?!er)"
_TRUTH = r"(?:actually|really) \S+ (?:deg\w* )?(warm|hott|cold|cool)er than"


def contradictions(statements: Sequence[Statement], note: str) -> Iterator[str]:
    last = re.split(rf"{SENTENCE_END}|(?i:\b(?:thanks|regards|cheers))[,.!]? ", note)[1:][-1:]
    for statement in statements:
        if any([each] == last and note.count(each) == 1 for each in statement.all("in")):
            yield "the place may be a signature"
        if statement.kind == "shed" and statement.has("not") and not re.search(_EXCEPT, note, re.IGNORECASE):
            yield "an exception is not written"
        own = own_part(statement, statements, note).casefold()
        if (check := _CHECKS.get(statement.kind)) and (found := check(statement, own)):
            yield found


def _of_a_band(statement: Statement, note: str) -> str | None:
    if not statement.has("min", "max", "at"):
        return "a temperature is left out"
    if statement.has("thru", "until") and "from now on" in note:
        return "an end is not written"
    if statement.kind != "band" or statement.has("min") == statement.has("max"):
        return None
    value = str(statement.get("min") or statement.get("max"))
    found = list(re.finditer(rf"(?<![\d:.]){value.rstrip('CF')}(?![\d:])(?: ?°?[cf]\b|°| deg\w*)?", note))
    if len(found) != 1:
        return None
    is_order = re.search(_ORDER, note[: found[0].start()]) or note.startswith(" or ", found[0].end())
    side = stated_bound(note, Temperature(found[0][0], found[0].start(), (), None))
    return (
        f"{value} may be a {side}"
        if is_order and side in ("minimum", "maximum") and not statement.has(side[:3])
        else None
    )


def _of_an_outage(statement: Statement, note: str) -> str | None:
    heats, cools = (bool(re.search(each, note)) for each in (_HEATING, _COOLING))
    is_both = bool(re.search(_BOTH, note))
    if statement.get("what") == "both" and re.search(_AC, note) and not (heats or re.search(_EITHER, note)):
        return ONLY_COOLS
    is_other = {
        "both": heats and not cools and not re.search(_EITHER, note),
        "heating": is_both or (cools and not heats),
        "cooling": is_both or (heats and not cools),
    }
    return "heating and cooling may be confused" if is_other.get(statement.get("what") or "") else None


def _of_a_sensor(statement: Statement, note: str) -> str | None:
    shown = re.findall(r"(?:stat|sensor) (?:says|shows|reads|displays) (\d+(?:\.\d+)?)", note)
    if len(shown) == 1 and (statement.get("really") or "").rstrip("CF") == shown[0]:
        return "the reading and the truth may be confused"
    stated = {*re.findall(_ERROR, note)}
    stated |= {"low" if each in ("warm", "hott") else "high" for each in re.findall(_TRUTH, note)}
    stated |= {"high"} if re.search(r"(?:by|reads|error:?) \+\d", note) else set()
    is_other = len(stated) == 1 and statement.has("high", "low") and not statement.has(*stated)
    return "high and low may be confused" if is_other else None


def _of_a_change(statement: Statement, note: str) -> str | None:
    is_of_the_end = re.search(r"extend|\bend(?! stay)|finish", note) and not re.search(
        "start|from|begin", note
    )
    return (
        "a start is not written"
        if is_of_the_end and statement.has("from") and not statement.has("to")
        else None
    )


_CHECKS = {
    "band": _of_a_band,
    "allow": _of_a_band,
    "out": _of_an_outage,
    "sensor": _of_a_sensor,
    "change": _of_a_change,
}
