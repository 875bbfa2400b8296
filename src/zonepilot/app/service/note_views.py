"""A note as its readers see it: what was understood, what that would cost, and what can be done with it."""

import json
import sqlite3
from collections.abc import Container
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from zonepilot.app.service.notes import arrival_of, items_of
from zonepilot.core.fact_effects import current
from zonepilot.core.facts import Fact
from zonepilot.notes.answers import named
from zonepilot.notes.journal import FactState, ItemState

State = Literal[
    "reading", "waiting", "unclear", "active", "ended", "no_effect", "replaced", "rejected", "withdrawn"
]
_REPLACED: State = "replaced"  # by a later note that changed all its facts
Action = Literal["approve", "reject", "withdraw", "correct", "answer"]


class Estimate(BaseModel):
    """How much more the first day of a note's effect would take. The figures are null where unknown."""

    text: str
    cost: float | None = None
    electric_kwh: float | None = None
    peak_kw: float | None = None


class Understood(BaseModel):
    number: int
    text: str
    state: ItemState


class NoteView(BaseModel):
    """`written` is the date that "tomorrow" goes by. `read_by` is `model`, `patterns` or `its source`.

    A correction, an answer, or a later state of a work order or an event `follows` another note, which is
    `followed_by` it. `estimate` is null until it has been worked out.
    `caveat` says where the note can have no effect just now.
    """

    id: int
    author: str
    text: str
    written: str
    state: State
    read_by: str
    understood: list[Understood]
    questions: list[str]
    estimate: Estimate | None
    caveat: str
    follows: int | None
    followed_by: int | None
    actions: list[Action]


def note_view(row: sqlite3.Row, facts: FactState, now: datetime, idle_zones: Container[str]) -> NoteView:
    arrival, items = arrival_of(row), items_of(row)
    reading = json.loads(row["reading"] or "{}")
    states, questions = [facts.state(each) for each in items], reading.get("questions", [])
    standing = [facts.active[each["number"]] for each in items if each["number"] in facts.active]
    waiting = [
        Fact.from_stored(each["fact"]) for each in items if each["fact"] and each["number"] in facts.waiting
    ]
    is_open, in_force = not (row["closed"] or row["followed_by"]), current(standing, now)
    verdicts: dict[State, object] = {
        "reading": not reading,
        "waiting": "waiting" in states,
        "active": in_force,
        "replaced": row["followed_by"],
        "unclear": questions,
        "ended": standing or "done" in states,
        "no_effect": not items,
    }
    state: State = row["closed"] or next((name for name, holds in verdicts.items() if holds), _REPLACED)
    allowed: dict[Action, object] = {
        "approve": state == "waiting",
        "answer": is_open and questions and arrival.how not in ("given", "added"),
        "correct": is_open and state in ("waiting", "unclear", "active", "no_effect"),
        "reject": is_open and state in ("reading", "waiting", "unclear") and not standing,
        "withdraw": in_force,
    }
    idle = [*dict.fromkeys(zone for each in waiting + in_force for zone in each.zones if zone in idle_zones)]
    return NoteView(
        id=row["id"],
        author=row["author"],
        text=reading.get("note") or f"{arrival.text} {arrival.answer}".strip(),
        written=datetime.fromisoformat(reading.get("time") or str(arrival.stamp)).isoformat(
            timespec="minutes"
        ),
        state=state,
        read_by=reading.get("by", ""),
        understood=[
            Understood(number=each["number"], text=each["text"], state=its_state)
            for each, its_state in zip(items, states, strict=True)
        ],
        questions=questions,
        estimate=row["estimate"] and Estimate.model_validate_json(row["estimate"]),
        caveat=f"It has no effect in {named(idle)} while left to the building." * bool(idle),
        follows=row["follows"],
        followed_by=row["followed_by"],
        actions=[name for name, holds in allowed.items() if holds],
    )
