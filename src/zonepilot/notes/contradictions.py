"""Where a statement says the opposite of its own part of the note."""

import re
from collections.abc import Iterator, Sequence

from zonepilot.notes.relevance import SENTENCE_END, own_part
from zonepilot.notes.statements import Statement
from zonepilot.notes.temperatures import Temperature, stated_bound
from zonepilot.notes.text import NEGATION

_AC = r"\ba/?c\b|air.?con"
_HEATING = r"heat(?!wave| pump)|radiat|boiler|\brads?\b|\bhtg|furnace|warm|steam"
_COOLING = r"cool|\ba/?c\b|air.?con|chill|\bclg|\bcracs?\b|cold"
_EITHER = r"hvac|ahu|rtu|fcu|vav|vrf|vrv|air handl|fan|unit|plant|pump|power|both|all\b|everything|system"
_PARTS = (
    r"\bair|vent|compress|coil|valve|split|refrig|burner|climat|condens|damper|gas|hot|\b[mer]au|dx|ptac|evap"
)
_APPLIANCE = (
    r"(?:washer|dryer|oven|fridge|freezer|kettle|urn|water (?:heat|cool)er)(?: is)?(?: not|n't) (?:heat|cool)"
)
_APPLIANCE += r"|^(?!.*heating).*water heater"
_BOTH = r"heat\w* ?(?:or|and|nor|&|/|, no) ?(?:no )?(?:cool|a/?c\b)|(?:cool\w*|a/?c) (?:or|and|nor|&) heat"
_EXCEPT = r"exc|but|apart|other|not\b|n't|spare|leave"
_ORDER = r"(?:\b(?:no|not|never|keep|stay|at (?:least|most))|n't)\b(?:(?!but)[^,.;])*$"
_ERROR = r"(?:read\w*|show\w*|stat|sensor)(?: is)? \S+ (?:(?:deg\w*|°?[cfk]) )?(?:too )?(high|low)\b(?!er)"
_COMPARED = (
    r"\b(?:read|show|think|say|display)\w*\b[^,.;]{0,40}\b(warmer|higher|more|colder|cooler|lower|less) than"
)
_FELT = {
    "cold": r"cold|freez|froz|chill|\bic[ey]|nippy|baltic|arctic|shiver|brr|fridge|meat locker|perish|coats?\b"
    r"|blanket|parky|numb\b|draught|drafty|frigid|jacket|gloves",
    "warm": r"\bhot|warm|stuffy|boil|roast|sauna|oven|swelter|sweat|melt|bak(?:e|ing)|cook(?:ed|ing)|toasty|stifl"
    r"|suffoc|airless|muggy|furnace|greenhouse|tropic|of heat",
}
_REVERSING = r"enough|barely|hardly|luke|\b(?:up|down|bit|more|less|need|want)|er\b"
_UNHARMED = r"\b(heat|cool)\w*(?: side| is| still)* (?:ok|fine|unaffected|not affected|works)\b"
_TRUTH = r"(?:actually|really) \S+ (?:deg\w* )?(warm|hott|cold|cool)er than"


def contradictions(statements: Sequence[Statement], note: str) -> Iterator[str]:
    last = re.split(rf"{SENTENCE_END}|(?i:\b(?:thanks|regards|cheers))[,.!]? ", note)[1:][-1:]
    for statement in statements:
        if any([each] == last and note.count(each) == 1 for each in statement.all("in")):
            yield "the place may be a signature"
        if statement.kind == "shed" and statement.has("not") and not re.search(_EXCEPT, note, re.IGNORECASE):
            yield "an exception is not written"
        if (
            statement.has("from")
            and statement.has("in")
            and len({each for each in statements if _start(each) == _start(statement)}) > 1
        ):
            yield "two spans of hours may be confused"
        own = own_part(statement, statements, note).casefold()
        if (check := _CHECKS.get(statement.kind)) and (found := check(statement, own)):
            yield found


def _start(statement: Statement) -> object:
    return statement.kind, [
        each for each in statement.fields if each[0] in ("in", "on", "every", "from", "min", "max")
    ]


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


def side_of(note: str) -> str | None:
    """Of an outage, where its words leave no doubt that it is of one side only."""
    if unharmed := re.search(_UNHARMED, note):
        return "heating" if unharmed[1] == "cool" else "cooling"
    is_named = re.search(r"cooling (?:at|cap|only)|no cooling", note) or (
        re.search(_AC, note) and not re.search(_EITHER, note)
    )
    return "cooling" if is_named and not re.search(f"{_HEATING}|heat pump|vent|hot", note) else None


def _of_a_complaint(statement: Statement, note: str) -> str | None:
    felt = {kind for kind, words in _FELT.items() if re.search(words, note)}
    is_other = felt and statement.kind not in felt and not re.search(rf"{NEGATION}|{_REVERSING}", note)
    if is_other or (
        statement.kind == "warm" and re.search(r"(?:not|anything but) (?:very )?(?:warm|hot)\b(?! w)", note)
    ):
        return "cold and warm may be confused"
    is_of_another = re.search(
        r"\b(?:same|stat|thermostat|sensor|moving|limits?|also|as well)\b|too\W*$", note
    )
    return "a complaint is not written" if is_of_another and not felt else None


def _of_an_outage(statement: Statement, note: str) -> str | None:
    heats, cools = (bool(re.search(each, note)) for each in (_HEATING, _COOLING))
    is_both = bool(re.search(_BOTH, note))
    if not (heats or cools or re.search(f"{_EITHER}|{_PARTS}", note)) or re.search(_APPLIANCE, note):
        return "heating or cooling is not written"
    if statement.get("what") == side_of(note):
        return None
    is_other = {
        "both": heats and not cools and not re.search(_EITHER, note),
        "heating": is_both or (cools and not heats),
        "cooling": is_both or (heats and not cools),
    }
    return "heating and cooling may be confused" if is_other.get(statement.get("what") or "") else None


def _of_a_sensor(statement: Statement, note: str) -> str | None:
    shown = re.findall(
        r"(?:stat|sensor|system|bms|wall|dial|panel) (?:says|shows|reads|displays) (\d+(?:\.\d+)?)", note
    )
    if "feels like" in note:
        return "a feeling is taken for a measurement"
    if len(shown) == 1 and (statement.get("really") or "").rstrip("CF") == shown[0]:
        return "the reading and the truth may be confused"
    stated = {*re.findall(_ERROR, note)}
    stated |= {"low" if each in ("warm", "hott") else "high" for each in re.findall(_TRUTH, note)}
    stated |= {"low" if each[0] in "cl" else "high" for each in re.findall(_COMPARED, note)}
    stated |= {"high"} if re.search(r"(?:by|reads|error:?) \+\d", note) else set()
    is_other = len(stated) == 1 and statement.has("high", "low") and not statement.has(*stated)
    return "high and low may be confused" if is_other else None


def _of_a_change(statement: Statement, note: str) -> str | None:
    if re.search(
        rf"\b{statement.get('people')} (?:more|extra|fewer|less)|another {statement.get('people')}\b", note
    ):
        return "a difference is taken for the head count"
    is_of_the_end = re.search(r"extend|\bend(?! stay)|finish", note) and not re.search(
        "start|from|begin", note
    )
    return (
        "a start is not written"
        if is_of_the_end and statement.has("from") and not statement.has("to")
        else None
    )


def _of_a_shed(statement: Statement, note: str) -> str | None:
    spared = (
        rf"(?:leave|except|spare) (?:the )?{re.escape(each.casefold())}" for each in statement.all("in")
    )
    return "an exception is left out" if any(re.search(each, note) for each in spared) else None


_CHECKS = {
    "shed": _of_a_shed,
    "band": _of_a_band,
    "allow": _of_a_band,
    "cold": _of_a_complaint,
    "warm": _of_a_complaint,
    "out": _of_an_outage,
    "sensor": _of_a_sensor,
    "change": _of_a_change,
}
