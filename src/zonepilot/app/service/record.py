"""A service's state as a `Record`, whether or not the service is running."""

import json
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from zonepilot.app.service.audit import Audit
from zonepilot.app.service.database import DATABASE, Database
from zonepilot.app.service.notes import add_note
from zonepilot.app.service.saving import Savings
from zonepilot.app.service.steps import Config, StepRecord
from zonepilot.core.decision import Transition
from zonepilot.core.errors import InputError
from zonepilot.core.observation import Site
from zonepilot.core.plan import Plan
from zonepilot.core.text import one_line
from zonepilot.notes.inbox import Note
from zonepilot.notes.journal import Entry
from zonepilot.runs.record.plans import plan_from_entry
from zonepilot.runs.record.source import Record, RunRecord, wall
from zonepilot.runs.settings import Settings


class StateRecord:
    """Steps from before the zones last changed are left out."""

    def __init__(self, database: Database) -> None:
        self._database, self._steps = database, StepRecord(database)

    @property
    def site(self) -> Site:
        return self._config().site

    @property
    def settings(self) -> Settings:
        return self._config().settings

    def span(self) -> tuple[datetime, datetime]:
        start = self._database.value("SELECT start FROM steps WHERE id = ?", self._first_step())
        end = self._database.value("SELECT time FROM samples ORDER BY step DESC LIMIT 1")
        return wall(datetime.fromisoformat(start)), wall(datetime.fromisoformat(end))

    def transitions(
        self, start: datetime = datetime.min, end: datetime = datetime.max
    ) -> Iterator[Transition]:
        query = (
            "SELECT min(id), max(id) FROM steps "
            "WHERE day BETWEEN ? AND ? AND substr(start, 1, 19) BETWEEN ? AND ?"
        )
        times = [each.isoformat(timespec="seconds") for each in (start, end)]
        first, last = self._database.rows(query, str(start.date()), str(end.date()), *times)[0]
        steps = self._steps.transitions(max(first or 1, self._first_step()), last or 0)
        return (each for _, each in steps if start <= wall(each.observation.time) < end)

    def plan_at(self, time: datetime) -> Plan | None:
        query = (
            "SELECT line FROM plans WHERE step >= ? AND step <= "
            "(SELECT max(id) + (max(id) = ?) FROM steps WHERE substr(start, 1, 19) <= ?) "
            "ORDER BY step DESC LIMIT 1"
        )
        line = self._database.value(query, self._first_step(), self._steps.last(), time.isoformat())
        return line and plan_from_entry(json.loads(zlib.decompress(line)), len(self.site.zones))

    def journal(self) -> list[Entry]:
        return [json.loads(each[0]) for each in self._database.rows("SELECT entry FROM journal ORDER BY id")]

    def changes(self, start: datetime, end: datetime) -> list[tuple[datetime, str]]:
        query = "SELECT time, author, text FROM log WHERE substr(time, 1, 19) BETWEEN ? AND ? ORDER BY id"
        rows = self._database.rows(query, start.isoformat(), end.isoformat())
        return [(wall(datetime.fromisoformat(time)), f"{author}: {text}") for time, author, text in rows]

    def saving(self) -> str:
        return Savings(self._database, self._steps).latest.headline

    def propose(self, note: Note) -> str:
        words = f"Proposed a fact: {one_line(note.text, 300)}"
        with Audit(self._database, self._steps.now).change(note.source, words) as connection:
            return f"on the Notes page, as note {add_note(connection, note.source, note)}"

    def _config(self) -> Config:
        if not (number := self._database.value("SELECT config FROM steps ORDER BY id DESC LIMIT 1")):
            raise InputError("The service has taken no step yet.")
        return self._steps.config(number)

    def _first_step(self) -> int:
        latest = self._config()
        zones = latest.site.zones
        other = next((n for n in range(latest.id, 0, -1) if self._steps.config(n).site.zones != zones), 0)
        return int(self._database.value("SELECT id FROM steps WHERE config > ? ORDER BY id LIMIT 1", other))


@contextmanager
def open_record(folder: Path) -> Iterator[Record]:
    """A service's state, or a run."""
    if (folder / DATABASE).is_file():
        with closing(Database(folder)) as database:
            yield StateRecord(database)
    else:
        yield RunRecord(folder)
