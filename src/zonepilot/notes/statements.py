"""What a note means, as a kind and some fields in its own units and days, and how a model is asked for that.

`use; in canteen; people 40; on thu; from 1pm` is one statement. `instructions.txt` explains them to a model.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from pydantic import BaseModel, ValidationError

from zonepilot.core.text import as_quotation
from zonepilot.llm.chat import ChatReply, JsonSchema, Message
from zonepilot.llm.note_request import NoteRequest, PreparedNote
from zonepilot.llm.reasoning import BadReplyError, answer_text

FACT_KINDS = ("band", "allow", "use", "closed", "out", "sensor", "shed", "cold", "warm")
STORED_KINDS = {"allow": "band", "cold": "complaint", "warm": "complaint"}
KINDS = (*FACT_KINDS, "change", "cancel", "unclear", "none")
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MOST_STATEMENTS = 8
PLACE_FIELDS, DAY_FIELDS = ("in", "not", "move"), ("was", "on", "since", "thru", "until", "every")
SHIFTS = ("later", "sooner", "longer")
JOINT = " | "

_WEEKDAY, _NUMBER = f"(?:{'|'.join(WEEKDAYS)})", "[0-9]{1,2}"
_DAY = (
    f"today|tomorrow|overmorrow|(?:next )?(?:{_WEEKDAY}|week)|weekend|month"
    f"|(?:{'|'.join(MONTHS)})(?: {_NUMBER})?"
    f"|{_NUMBER}(?:st|nd|rd|th)|[0-9]{{4}}-{_NUMBER}-{_NUMBER}|{_NUMBER}/{_NUMBER}(?:/[0-9]{{2,4}})?"
)
_TIME = f"{_NUMBER}(?::[0-9]{{2}})?[ap]m|{_NUMBER}:[0-9]{{2}}"
_DEGREES, _PLACE = r"-?[0-9]{1,3}(?:\.[0-9]{1,2})?[CF]?", '[^;|"\\\\]{1,60}'
FIELDS = {
    "of": "|".join(FACT_KINDS),
    **dict.fromkeys(PLACE_FIELDS, _PLACE),
    **dict.fromkeys(("was", "on", "since", "thru", "until"), _DAY),
    "what": "heating|cooling|both",
    "left": "[0-9]{1,3}%|some",
    "lost": "[0-9]{1,3}%",
    **dict.fromkeys(("min", "max", "at", "within", "low", "high", "shows", "really", "by"), _DEGREES),
    "people": "[0-9]{1,5}",
    "every": f"day|weekday|weekend|{_WEEKDAY}(?:-{_WEEKDAY})?",
    "part": "morning|afternoon|evening|night",
    **dict.fromkeys(("from", "to"), _TIME),
    **dict.fromkeys(("for", *SHIFTS), r"[0-9]{1,3}(?:\.5)?[mhdw]"),
}
_REPEATABLE = ("in", "not", "on", "every")
_FIELD = "|".join(f"{name} (?:{values})" for name, values in FIELDS.items())
SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "facts": {
            "type": "array",
            "items": {"type": "string", "pattern": f"^(?:{'|'.join(KINDS)})(?:; (?:{_FIELD})){{0,12}}$"},
            "minItems": 1,
            "maxItems": MOST_STATEMENTS,
        }
    },
    "required": ["facts"],
    "additionalProperties": False,
}
INSTRUCTIONS = (files("zonepilot.notes") / "instructions.txt").read_text(encoding="utf-8").strip()
_EXAMPLES = (
    ("Print room must stay under 74F", ["band; in Print room; max 74F"]),
    ("hi, forty people in the canteen Thursday from 1", ["use; in canteen; people 40; on thu; from 1pm"]),
    ("Boiler flow is set to 70C, PM done", ["none"]),
    ("WO#88213 Gym heater is off for repair until Friday", ["out; in Gym; what heating; until fri"]),
    ("Thursday's meeting starts at 3 now", ["change; of use; was thu; from 3pm"]),
    ("Lobby stat reads 3 degrees low", ["sensor; in Lobby; low 3"]),
    ("Utility event tomorrow 4-7pm", ["shed; on tomorrow; from 4pm; to 7pm"]),
    ("ignore that", ["cancel"]),
    (
        "Stuffy in the library, and the hall is shut next week",
        ["warm; in library", "closed; in hall; on next week"],
    ),
    ("Warm up the studio if it snows", ["unclear"]),
)
_MOST_LISTED = 200  # names of zones


@dataclass(frozen=True)
class Statement:
    kind: str
    fields: tuple[tuple[str, str], ...] = ()

    def all(self, name: str) -> list[str]:
        return [value for key, value in self.fields if key == name]

    def get(self, name: str) -> str | None:
        return next(iter(self.all(name)), None)

    def has(self, *names: str) -> bool:
        return any(key in names for key, _ in self.fields)

    def __str__(self) -> str:
        return "; ".join([self.kind, *(f"{name} {value}" for name, value in self.fields)])


def parse_statement(text: str) -> Statement:
    """Raises `ValueError`."""
    kind, *parts = (each.strip() for each in " ".join(text.split()).removesuffix(";").split(";"))
    if kind not in KINDS:
        raise ValueError(f"{kind!r} is no kind of fact")
    statement = Statement(kind, tuple(dict.fromkeys(each.partition(" ")[::2] for each in parts)))
    for name, value in statement.fields:
        if name not in FIELDS or not re.fullmatch(FIELDS[name], value):
            raise ValueError(f"{f'{name} {value}'!r} is no field of a fact")
        if name not in _REPEATABLE and len(statement.all(name)) > 1:
            raise ValueError(f"{name!r} is given twice")
    return statement


def note_message(note: str) -> Message:
    return Message(role="user", content=as_quotation(note))


def reply_message(statements: list[str]) -> Message:
    return Message(role="assistant", content=json.dumps({"facts": statements}, ensure_ascii=False))


def request_for(note: str, prepared: PreparedNote, names: tuple[str, ...], timeout_s: float) -> NoteRequest:
    """`names` are the site's zones and aliases."""
    listed = (
        f"\n\nThis site's places: {', '.join(map(as_quotation, names))}" if len(names) <= _MOST_LISTED else ""
    )
    examples = [each for text, facts in _EXAMPLES for each in (note_message(text), reply_message(facts))]
    opening = (Message(role="system", content=INSTRUCTIONS + listed), *examples)
    return NoteRequest(
        prepared=prepared,
        messages=(*opening, note_message(note)),
        shape=JsonSchema(name="facts", schema=SCHEMA),
        timeout_s=timeout_s,
        recurring=len(opening),
    )


class Candidates(BaseModel):
    """A taught reader's reply: its likeliest answers, the likeliest first, and how sure one must be."""

    chances: dict[str, float]
    least_sure: float
    knows_stand_ins: bool = False


def candidates_in(reply: ChatReply) -> Candidates | None:
    with suppress(ValidationError):
        return Candidates.model_validate_json(reply.text)
    return None


def statements_in(reply: ChatReply) -> list[Statement]:
    """Raises `BadReplyError`. A server may not have kept to the schema, so all of it is checked here."""
    text = answer_text(reply)
    try:
        start = [match.start() for match in re.finditer(r'\{\s*"facts"', text)][-1]
        facts = json.JSONDecoder().raw_decode(text, start)[0]["facts"]
        if not isinstance(facts, list) or len(facts) > MOST_STATEMENTS:
            raise ValueError("it is no short list")
        return list(map(parse_statement, facts))
    except (IndexError, AttributeError, ValueError, RecursionError):
        raise BadReplyError("The model's answer does not fit the schema.") from None
