"""Changing the instructions. Each change is checked against the site, and logged in the same transaction."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import partial

from zonepilot.app.service.audit import Audit
from zonepilot.app.service.database import Connection, put_document
from zonepilot.app.service.instructions import HandBack, Hold, Instructions, Mode
from zonepilot.app.service.refusals import ConflictError, NotFoundError
from zonepilot.app.service.schedule import Band, Holiday, Schedule, WeeklyHours
from zonepilot.app.service.write_queue import WriteQueue
from zonepilot.core.errors import InputError, WriteError
from zonepilot.core.names import suggest
from zonepilot.core.units import SCALES, Scale
from zonepilot.notes.answers import named
from zonepilot.runs.context import RunContext
from zonepilot.thermal.calendar import time_after

_NAME = "instructions"


def require_zone(zone: str, context: RunContext) -> int:
    """Its place."""
    if zone not in context.site.zones:
        raise NotFoundError(f"There is no zone {zone!r}. {suggest(zone, context.site.zones)}")
    return context.site.zones.index(zone)


def next_step(now: datetime, step_s: float) -> datetime:
    """When it starts."""
    now = now.replace(microsecond=0)
    since_midnight_s = (now - now.replace(hour=0, minute=0, second=0)).total_seconds()
    return time_after(now, step_s - since_midnight_s % step_s)


class Operating:
    """`instructions` is replaced and never changed, so a step reads it with no lock.

    `context` gives the site as it is now, and `on_change` is called after each change. Every method returns
    what will happen, in words.
    """

    def __init__(
        self,
        audit: Audit,
        queue: WriteQueue,
        context: Callable[[], RunContext],
        on_change: Callable[[], object],
    ) -> None:
        self._audit, self._queue, self._context, self._on_change = audit, queue, context, on_change
        self.instructions = Instructions(**audit.database.document(_NAME) or {})
        self._lock = threading.Lock()

    def set_mode(self, author: str, versions: Mapping[str, int], mode: Mode) -> str:
        context = self._context()
        if mode == "control" and not context.settings.write:
            raise ConflictError(
                "This service only shadows the building. Start it with --write to control it."
            )
        if mode == "control" and (read_only := [each for each in versions if each in context.read_only]):
            raise ConflictError(f"The site file has write = false for {named(read_only)}.")
        self._change_zones(author, versions, f"Put {named([*versions])} in {mode}.", mode=mode)
        if mode == "shadow":
            return f"{named([*versions])}: left to the building's own control."
        waits = "once control is resumed" if self.instructions.hand_back.is_on else "from the next step"
        return f"{named([*versions])}: under control {waits}."

    def hold(self, author: str, zone: str, version: int, band: Band, hours: float) -> str:
        context = self._context()
        scale, step_s = SCALES[context.settings.units], context.site.step_s
        band.check((zone,), context.site.zones, context.limits, scale)
        start = next_step(self._audit.now(), step_s)
        until = time_after(start, math.ceil(hours * 3600 / step_s) * step_s)
        hold = Hold(low_c=band.low_c, high_c=band.high_c, start=start, until=until, author=author)
        words = f"{zone} at {band.in_words(scale)} from {start:%a %H:%M} until {until:%a %Y-%m-%d %H:%M}."
        self._change_zones(author, {zone: version}, f"Held {words}", hold=hold)
        is_idle = (
            not context.settings.write or self.instructions.withheld((zone,)) or zone in context.read_only
        )
        return f"Holding {words}" + " That has no effect while it is left to the building." * bool(is_idle)

    def end_hold(self, author: str, zone: str, version: int) -> str:
        self._change_zones(author, {zone: version}, f"Ended the hold on {zone}.", hold=None)
        return f"{zone} is back on its schedule from the next step."

    def hand_back(self, author: str) -> str:
        """It is never refused, and acts before it is saved, so that it works on a full disk."""
        done, entry = "Everything is handed back to the building.", "Handed everything back to the building."
        with self._lock:
            pressed = HandBack(version=self.instructions.hand_back.version + 1, is_on=True, author=author)
            self.instructions = self.instructions.model_copy(update={"hand_back": pressed})
            self._on_change()
            try:
                self._keep(author, entry, self.instructions)
            except WriteError as error:
                self._queue.put(self._save_latest, replacing=_NAME)
                self._queue.put(self._audit.entry(author, entry))
                return f"{done} Until that can be saved, a restart would undo it. {error}"
        return done

    def resume(self, author: str, version: int) -> str:
        with self._lock:
            if (last := self.instructions.hand_back).version != version:
                raise _changed("The hand-back", last.author)
            resumed = HandBack(version=version + 1, author=author)
            self._keep(
                author, "Resumed control.", self.instructions.model_copy(update={"hand_back": resumed})
            )
        return "Zones that are not in shadow are under control from the next step."

    def set_schedule(self, author: str, schedule: Schedule) -> str:
        context = self._context()
        zones, scale = context.site.zones, SCALES[context.settings.units]
        for zone in {zone for each in _entries(schedule) for zone in each.zones} - {*zones}:
            raise InputError(f"There is no zone {zone!r}. {suggest(zone, zones)}")
        if schedule.weekly and not context.comfort_and_tariff.comfort.rules:
            raise ConflictError(
                "This plant gives its own bands. To schedule it, set comfort in the site file."
            )
        for hours in schedule.weekly:
            for band in (hours.occupied, hours.unoccupied):
                band.check(hours.zones or zones, zones, context.limits, scale)
        with self._lock:
            if (old := self.instructions.schedule).version != schedule.version:
                raise _changed("The schedule", "another operator")
            new = schedule.model_copy(update={"version": old.version + 1})
            words = " ".join(_differences(old, new, scale)) or "Saved the schedule."
            self._keep(author, words, self.instructions.model_copy(update={"schedule": new}))
        return "The schedule is saved, and holds from the next step."

    def _change_zones(self, author: str, versions: Mapping[str, int], words: str, **changes: object) -> None:
        with self._lock:
            zones = dict(self.instructions.zones)
            for zone, version in versions.items():
                require_zone(zone, self._context())
                if (old := self.instructions.of(zone)).version != version:
                    raise _changed(zone, old.author)
                zones[zone] = old.model_copy(update=changes | {"version": version + 1, "author": author})
            self._keep(author, words, self.instructions.model_copy(update={"zones": zones}))

    def _keep(self, author: str, words: str, instructions: Instructions) -> None:
        with self._audit.database.write_lock:  # or `_save_latest` might save the ones before over these
            with self._audit.change(author, words) as connection:
                _save(instructions, connection)
            self.instructions = instructions
        self._on_change()

    def _save_latest(self, connection: Connection) -> None:
        _save(self.instructions, connection)


def _save(instructions: Instructions, connection: Connection) -> None:
    put_document(connection, _NAME, instructions.model_dump(mode="json"))


def _changed(what: str, author: str) -> ConflictError:
    return ConflictError(
        f"{what} was changed by {author or 'someone else'} since you last saw it. Look at it, and try again."
    )


def _entries(schedule: Schedule) -> list[WeeklyHours | Holiday]:
    return [*schedule.weekly, *schedule.holidays]


def _differences(old: Schedule, new: Schedule, scale: Scale) -> Iterator[str]:
    before, after = ([*map(partial(_in_words, scale), _entries(each))] for each in (old, new))
    yield from (f"Removed {each}." for each in before if each not in after)
    yield from (f"Added {each}." for each in after if each not in before)


def _in_words(scale: Scale, entry: WeeklyHours | Holiday) -> str:
    where = named(entry.zones) or "all zones"
    if isinstance(entry, Holiday):
        return f"the holiday {entry.name}, {entry.first} to {entry.last}, for {where}"
    occupied = f"{entry.hours} at {entry.occupied.in_words(scale)}, otherwise " * bool(entry.hours.strip())
    return f"{entry.days} for {where}: {occupied}{entry.unoccupied.in_words(scale)}"
