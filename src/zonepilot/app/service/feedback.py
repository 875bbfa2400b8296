"""Occupants' votes and comments. A vote can move a band a little, for a while. No model reads a comment."""

import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from pydantic import BaseModel

from zonepilot.app.service.audit import Audit
from zonepilot.app.service.database import insert
from zonepilot.app.service.instructions import wall_span
from zonepilot.app.service.operating import next_step
from zonepilot.core.facts import Fact
from zonepilot.core.units import SCALES
from zonepilot.runs.context import RunContext
from zonepilot.thermal.calendar import time_after

Vote = Literal["too_warm", "too_cold"]
MOVES_A_DAY = 2
_DAY = timedelta(days=1)


class Move(NamedTuple):
    """A band is `offset_k` higher from `start` `until` then. One that was cancelled ends early."""

    id: int
    zone: str
    offset_k: float
    start: datetime
    until: datetime

    @property
    def fact(self) -> Fact:
        span = wall_span(self.start, self.until)
        return Fact(kind="complaint", zones=(self.zone,), span=span, offset_k=self.offset_k)


class Comment(BaseModel):
    """`offset_k` is by how much the vote moved the band, if it did."""

    id: int
    time: str
    zone: str
    vote: Vote | None
    text: str
    offset_k: float | None
    until: str | None


class Feedback:
    """`would_act` says whether a fact would change what is done in its zone."""

    def __init__(
        self, audit: Audit, context: Callable[[], RunContext], would_act: Callable[[Fact], bool]
    ) -> None:
        self._audit, self._database, self._context, self._would_act = (
            audit,
            audit.database,
            context,
            would_act,
        )
        self._lock = threading.Lock()
        rows = self._database.rows(
            "SELECT id, zone, offset_k, start, until FROM feedback WHERE start IS NOT NULL "
            "AND start > (SELECT date(max(start), '-2 days') FROM feedback WHERE start IS NOT NULL)"
        )
        self._moves = [Move(*each[:3], *map(datetime.fromisoformat, each[3:])) for each in rows]

    def facts(self) -> list[Fact]:
        return [each.fact for each in self._moves]

    def moves(self, now: datetime) -> dict[str, Move]:
        """By zone, those that are under way or about to begin."""
        return {each.zone: each for each in self._moves if max(now, each.start) < each.until}

    def latest(self, before: int, most: int) -> list[Comment]:
        query = "SELECT * FROM feedback WHERE id < ? ORDER BY id DESC LIMIT ?"
        return [Comment(**each) for each in self._database.rows(query, before, most)]

    def rule(self) -> str:
        """What a vote can do, for those who cast it."""
        settings = self._context().settings
        if not settings.service.occupant_k:
            return "Your vote goes to the building's operators."
        return (
            f"A vote makes it up to {self._degrees(settings.service.occupant_k)} warmer or cooler for "
            f"{settings.service.occupant_h:g} hours, at most {MOVES_A_DAY} times in a day. "
            "Voting again adds nothing."
        )

    def add(self, zone: str, vote: Vote | None, text: str) -> str:
        """Returns what will happen."""
        passed_on = "Your message has gone to the building's operators." * bool(text)
        with self._lock:
            now = self._audit.now()
            move, answer = self._answer(zone, vote, now) if vote else (None, "")
            with self._database.writing() as connection:
                said = {"time": self._audit.stamp(), "zone": zone, "vote": vote, "text": text}
                number = insert(connection, "feedback", "ABORT", **said)
                if move:
                    move = move._replace(id=move.id or number)
                    connection.execute(
                        "UPDATE feedback SET offset_k = ?, start = ?, until = ? WHERE id = ?",
                        (move.offset_k, move.start.isoformat(), move.until.isoformat(), move.id),
                    )
                    self._audit.entry(f"occupants of {zone}", f"Voted {vote}. {answer}".replace("_", " "))(
                        connection
                    )
            if move:
                recent = (each for each in self._moves if each.id != move.id and each.start > now - _DAY)
                self._moves = [*recent, move]
        return f"{answer} {passed_on}".strip()

    def _answer(self, zone: str, vote: Vote, now: datetime) -> tuple[Move | None, str]:
        """With the move that begins, or the one that is cut short."""
        context, sign = self._context(), 1 if vote == "too_cold" else -1
        allowed, step_s = context.settings.service, context.site.step_s
        start, side = next_step(now, step_s), "warmer" if sign > 0 else "cooler"
        told = "The building's operators can see your vote."
        if (present := self.moves(now).get(zone)) and present.until > start:
            if present.offset_k * sign > 0:
                return None, f"It is already set {side} until {present.until:%H:%M}. {told}"
            return present._replace(until=start), f"That cancels an earlier vote, from {start:%H:%M}."
        if sum(each.zone == zone and each.start > now - _DAY for each in self._moves) >= MOVES_A_DAY:
            return None, f"Nothing will change, as it has been moved {MOVES_A_DAY} times in a day. {told}"
        until = time_after(start, allowed.occupant_h * 3600 // step_s * step_s)
        move = Move(0, zone, sign * allowed.occupant_k, start, until)
        if until == start or not self._would_act(move.fact):
            return None, f"The temperature cannot be changed from here just now. {told}"
        change = f"{self._degrees(allowed.occupant_k)} {side}"
        return move, f"Its temperature range will be set {change} from {start:%H:%M} to {until:%H:%M}."

    def _degrees(self, kelvins: float) -> str:
        scale = SCALES[self._context().settings.units]
        return f"{kelvins * scale.per_k:.2g} {scale.symbol}"
