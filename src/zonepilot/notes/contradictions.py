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
_PARTS = r"\bair|vent|compress|coil|valve|split|refrig|burner|climat|condens|gas|hot|ptac|evap|electrici"
_BOTH = r"heat\w* ?(?:or|and|nor|&|/|, no) ?(?:no )?(?:cool|a/?c\b)|(?:cool\w*|a/?c) (?:or|and|nor|&) heat"
_EXCEPT = r"exc|but|apart|other|not\b|n't|spare|leave"
_ORDER = r"(?:\b(?:no|not|never|keep|stay|at (?:least|most))|n't)\b(?:(?!but)[^,.;])*$"
_ERROR = r"(?:read\w*|show\w*|stat|sensor)(?: is)? \S+ (?:(?:deg\w*|°?[cfk]) )?(?:too )?(high|low)\b(?!er)"
_COMPARED = r"\b(?:read|show|think)\w*\b[^,.;]{0,40}\b(warmer|higher|more|colder|cooler|lower|less) than"
_UNHARMED = r"\b(heat|cool)\w*(?: side| is| still)* (?:ok|fine|unaffected|not affected|works)\b"
_TRUTH = r"(?:actually|really) \S+ (?:deg\w* )?(warm|hott|cold|cool)er than"
_COLD = (
    r"cold|freez|froz|chill|\bic[ey]|nippy|baltic|arctic|shiver|brr|fridge|locker|perish|coats|blanket|numb\b"
)
_WARM = r"\bhot|warm\b|stuffy|boiling|roast|sauna|oven|swelter|sweat|melt|baking|toasty|stifl|suffoc|airless"
_REVERSING = rf"{NEGATION}|enough|barely|hardly|luke|\b(?:up|down|bit|more|less|need|want)|(?:cold|cool)er"
_APPLIANCE = r".*(?:washer|dryer|fridge|freezer|kettle)(?: is)?(?: not|n't) (?:heat|cool)"
# What a statement says, what its part of the note must have, and the doubt. Both share their groups.
_CONTRARY = (
    ("^cold", rf"(?!.*(?:{_COLD}|{_REVERSING})).*(?:{_WARM})", "cold and warm may be confused"),
    ("^warm", rf"(?!.*(?:{_WARM}|{_REVERSING})).*(?:{_COLD})", "cold and warm may be confused"),
    ("^warm", r".*(?:not|anything but) (?:very )?(?:warm|hot)\b", "cold and warm may be confused"),
    (
        "^(?:cold|warm)",
        rf"(?!.*(?:{_COLD}|{_WARM})).*(?:\b(?:same|stat|thermostat|sensor|moving|also|as well)\b|too\W*$)",
        "a complaint is not written",
    ),
    ("^out", rf"{_APPLIANCE}|(?!.*heating).*water heater", "the equipment may be no zone's"),
    (r"from (\d+)\w*; to (\d+)", r".*\b\1 ?- ?(?!\2)\d+ (?:and|&) \d+ ?- ?\2\b", "a break is left out"),
    (
        r"^use.*from ([\d:]+)\w*; until .*; to ([\d:]+)",
        r".*\b\1 ?(?:-|to|until) ?\2\b",
        "an end is not written",
    ),
    ("^sensor", ".*feels like", "a feeling is taken for a measurement"),
    (
        r"really ([\d.]+)(?![\d.])",
        r".*(?:stat|sensor|system|bms|wall|dial|panel) (?:says|shows|reads|displays) \1(?!\.?\d)",
        "the reading and the truth may be confused",
    ),
    (r"^shed.*; in ([^;\n]+)(?![^;\n])", r".*(?:leave|except|spare) (?:the )?\1", "an exception is left out"),
    (r"^(?!.*; not ).*every day", r".*\bexcept", "an exception is left out"),
    ("; within", r"(?!.*(?:±|\+|within|plus|toler|either|give or|margin))", "a tolerance is not written"),
    (r"^(?:band|allow).*; (?:thru|until) ", ".*from now on", "an end is not written"),
    (r"^change.*people (\d+)\b", r".*(?:\b\1 (?:more|extra|fewer)|another \1\b)", "a total is not written"),
    (
        "^change(?!.*; to ).*; from ",
        r"(?!.*(?:start|from|begin)).*(?:extend|\bend(?! stay)|finish)",
        "a start is not written",
    ),
)


def contradictions(statements: Sequence[Statement], note: str) -> Iterator[str]:
    last = re.split(rf"{SENTENCE_END}|(?i:\b(?:thanks|regards|cheers))[,.!]? ", note)[1:][-1:]
    for statement in statements:
        if any([each] == last and note.count(each) == 1 for each in statement.all("in")):
            yield "the place may be a signature"
        if statement.kind == "shed" and statement.has("not") and not re.search(_EXCEPT, note, re.IGNORECASE):
            yield "an exception is not written"
        own = own_part(statement, statements, note).casefold()
        both = f"{str(statement).casefold()}\n{' '.join(own.split())}"
        yield from (doubt for said, has, doubt in _CONTRARY if re.search(rf"{said}.*\n(?:{has})", both))
        if statement.kind == "out" and not re.search(f"(?i){_HEATING}|{_COOLING}|{_EITHER}|{_PARTS}", note):
            yield "heating or cooling is not written"
        if (check := _CHECKS.get(statement.kind)) and (found := check(statement, own)):
            yield found


def _of_a_band(statement: Statement, note: str) -> str | None:
    if not statement.has("min", "max", "at"):
        return "a temperature is left out"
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


def _of_an_outage(statement: Statement, note: str) -> str | None:
    heats, cools = (bool(re.search(each, note)) for each in (_HEATING, _COOLING))
    is_both = bool(re.search(_BOTH, note))
    if statement.get("what") == side_of(note):
        return None
    is_other = {
        "both": heats and not cools and not re.search(_EITHER, note),
        "heating": is_both or (cools and not heats),
        "cooling": is_both or (heats and not cools),
    }
    return "heating and cooling may be confused" if is_other.get(statement.get("what") or "") else None


def _of_a_sensor(statement: Statement, note: str) -> str | None:
    stated = {*re.findall(_ERROR, note)}
    stated |= {"low" if each in ("warm", "hott") else "high" for each in re.findall(_TRUTH, note)}
    stated |= {"low" if each[0] in "cl" else "high" for each in re.findall(_COMPARED, note)}
    stated |= {"high"} if re.search(r"(?:by|reads|error:?) \+\d", note) else set()
    is_other = len(stated) == 1 and statement.has("high", "low") and not statement.has(*stated)
    return "high and low may be confused" if is_other else None


_CHECKS = {"band": _of_a_band, "allow": _of_a_band, "out": _of_an_outage, "sensor": _of_a_sensor}
