"""Writes that a step must not wait for."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from itertools import count, islice
from typing import NamedTuple

from zonepilot.app.service.database import Connection, Database
from zonepilot.core.text import one_line

_MOST_BYTES, _JOB_BYTES, _BATCH, _RETRY_S = 50_000_000, 1000, 200, 2.0
_log = logging.getLogger(__name__)


class _Job(NamedTuple):
    write: Callable[[Connection], object]
    size: int


class WriteQueue:
    """They are made in order. While the disk is full they wait in memory, until that is full too."""

    def __init__(self, database: Database) -> None:
        self._database, self._changed = database, threading.Condition()
        self._jobs: dict[object, _Job] = {}
        self._numbers, self._bytes, self._is_over = count(), 0, False
        self.problem = ""
        self.on_alarms: Callable[[dict[str, str]], None] = lambda alarms: None
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def put(self, write: Callable[[Connection], object], size: int = 0, replacing: str = "") -> None:
        """It takes the place of any that waits under the name `replacing`, and is then never dropped."""
        with self._changed:
            if not replacing and self._bytes > _MOST_BYTES:
                return
            self._remove(replacing)
            self._jobs[replacing or next(self._numbers)] = _Job(write, size + _JOB_BYTES)
            self._bytes += size + _JOB_BYTES
            self._changed.notify_all()

    def wait(self, seconds: float) -> None:
        """Until all are on disk, unless the disk is failing."""
        with self._changed:
            self._changed.wait_for(lambda: not self._jobs or self.problem, seconds)

    def close(self) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify_all()
        self._thread.join(30)
        if self._jobs:
            _log.warning("%d record(s) could not be saved. %s", len(self._jobs), self.problem)

    def _remove(self, key: object) -> None:
        if job := self._jobs.pop(key, None):
            self._bytes -= job.size

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._is_over)
                batch, is_last = dict(islice(self._jobs.items(), _BATCH)), self._is_over
            if not batch:
                return
            problem = self._write(batch)
            with self._changed:
                for key in (key for key, job in batch.items() if not problem and self._jobs.get(key) is job):
                    self._remove(key)
                self.problem = problem
                self._changed.notify_all()
            kept = "Control goes on, and its record waits in memory. Free some space."
            lost = "Memory is full too, so steps are being left out of the record."
            alarms = {"disk": f"{problem} {kept}"} | (
                {"unrecorded": lost} if self._bytes > _MOST_BYTES else {}
            )
            self.on_alarms(alarms if problem else {})
            if problem and is_last:
                return
            with self._changed:
                self._changed.wait_for(lambda: self._is_over or not self.problem, _RETRY_S)

    def _write(self, batch: dict[object, _Job]) -> str:
        try:
            with self._database.writing() as connection:
                for job in batch.values():
                    try:
                        job.write(connection)
                    except (sqlite3.IntegrityError, TypeError, ValueError) as error:
                        # No retry would mend it, and it must not hold up the rest.
                        _log.warning("A record was left out: %s", one_line(error))
        except Exception as error:
            return one_line(error)
        return ""
