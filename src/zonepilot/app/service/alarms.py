"""Alarms, with who has acknowledged each. The open ones are in memory too, so a full disk can be one."""

from functools import partial

from pydantic import BaseModel

from zonepilot.app.service.audit import Audit
from zonepilot.app.service.database import Connection, insert
from zonepilot.app.service.refusals import ConflictError, NotFoundError
from zonepilot.app.service.write_queue import WriteQueue
from zonepilot.core.text import one_line
from zonepilot.runs.open_alarms import Alarms, OpenAlarms


class Alarm(BaseModel):
    """`key` is the same each time that the same thing is amiss. `cleared` is null while it is open."""

    id: int
    key: str
    source: str
    text: str
    raised: str
    cleared: str | None = None
    acknowledged_by: str | None = None


class AlarmBook(OpenAlarms):
    def __init__(self, audit: Audit, queue: WriteQueue) -> None:
        self._audit, self._database, self._queue = audit, audit.database, queue
        rows = self._database.rows("SELECT * FROM alarms WHERE cleared IS NULL")
        self._alarms = {each["key"]: Alarm(**each) for each in rows}
        self._last_id = self._database.value("SELECT max(id) FROM alarms") or 0
        super().__init__({key: each.model_dump() for key, each in self._alarms.items()}, self._keep)

    def opened(self) -> list[Alarm]:
        return sorted(self._alarms.values(), key=lambda each: -each.id)

    def cleared(self, before: int, most: int) -> list[Alarm]:
        query = "SELECT * FROM alarms WHERE cleared IS NOT NULL AND id < ? ORDER BY id DESC LIMIT ?"
        return [Alarm(**each) for each in self._database.rows(query, before, most)]

    def only(self, source: str, key: str, text: str) -> None:
        """For a source that has one alarm or, with no text, none. Another text is another alarm."""
        if key in self.open and self.open[key]["text"] != one_line(text):
            self.source(source)({})
        self.source(source)({key: text} if text else {})

    def acknowledge(self, author: str, number: int) -> None:
        known = [*self.opened(), *self.cleared(number + 1, 1)]
        if not (alarm := next((each for each in known if each.id == number), None)):
            raise NotFoundError(f"There is no alarm {number}.")
        with self._audit.change(author, f"Acknowledged alarm {number}: {alarm.text}") as connection:
            if earlier := self._database.value("SELECT acknowledged_by FROM alarms WHERE id = ?", number):
                raise ConflictError(f"{earlier} has acknowledged it already.")
            _add(alarm, connection)
            connection.execute("UPDATE alarms SET acknowledged_by = ? WHERE id = ?", (author, number))
        alarm.acknowledged_by = author

    def _keep(self, raised: Alarms, cleared: Alarms) -> None:
        now, alarms = self._audit.stamp(), dict(self._alarms)
        for key in cleared:
            self._queue.put(partial(_clear, alarms.pop(key).id, now))
        for key, each in raised.items():
            self._last_id += 1
            alarms[key] = Alarm(
                id=self._last_id, key=key, source=each["source"], text=each["text"], raised=now
            )
            self._queue.put(partial(_add, alarms[key]))
        self._alarms = alarms


def _add(alarm: Alarm, connection: Connection) -> None:
    insert(connection, "alarms", "IGNORE", **alarm.model_dump())


def _clear(number: int, time: str, connection: Connection) -> None:
    connection.execute("UPDATE alarms SET cleared = ? WHERE id = ?", (time, number))
