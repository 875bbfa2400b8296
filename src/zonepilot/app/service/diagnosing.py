"""Raises and clears the alarms of equipment faults, from the record and beside the steps."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta

from zonepilot.analysis.diagnosis.diagnoses import Diagnosis
from zonepilot.analysis.diagnosis.hours import hours_of
from zonepilot.analysis.diagnosis.search import LEARNS_FROM, LOOK_H, Search
from zonepilot.app.service.record import StateRecord
from zonepilot.app.service.service import Service
from zonepilot.core.decision import Transition
from zonepilot.core.text import one_line
from zonepilot.core.units import SCALES
from zonepilot.runs.record.source import wall

SOURCE = "faults"
_LOOK, _IDLE_S = timedelta(hours=LOOK_H), 1.0
_RESTS = 3  # times as long as it works, while it catches up, so that the pages stay prompt


class Diagnosing:
    """It stores nothing. After a start, or a change of site, it reads again from before any open fault.

    The alarms stay as they were until it has caught up.
    """

    def __init__(self, service: Service) -> None:
        self._service, self._record = service, StateRecord(service.database)
        self._searching: object = None

    def work(self) -> float:
        """Returns the seconds until it is worth doing again."""
        record, alarms = self._record, self._service.alarms
        if not self._service.steps.last() or (site := record.site).step_s > 3600:
            return _IDLE_S
        first, last = record.span()
        if (searching := (site, record.settings.units)) != self._searching:
            raised = (
                datetime.fromisoformat(each.raised) for each in alarms.opened() if each.source == SOURCE
            )
            start = max(min([last, *map(wall, raised)]) - LEARNS_FROM, first)
            self._search, self._searching = Search(site, SCALES[record.settings.units]), searching
            self._read_to = start.replace(minute=0, second=0, microsecond=0)
        if self._read_to + _LOOK > last:
            return _IDLE_S
        began_s = time.thread_time()
        for hours in hours_of(self._between_decisions(self._read_to, self._read_to + _LOOK), site):
            self._search.add(hours)
        self._read_to += _LOOK
        if self._read_to + _LOOK <= last:
            return _RESTS * (time.thread_time() - began_s)
        lasting = (each for each in self._search.diagnoses() if each.until is None)
        alarms.source(SOURCE)(dict(map(_alarm, lasting)))
        return _IDLE_S

    def _between_decisions(self, start: datetime, end: datetime) -> Iterator[Transition]:
        """A decision holds the lock, and so does not share the interpreter with this reading."""
        for step in self._record.transitions(start, end):
            with self._service.opened().lock:
                pass
            yield step


def _alarm(fault: Diagnosis) -> tuple[str, str]:
    where = one_line(", ".join(fault.zones), 120) or "the building"
    text = f"{fault.name} in {where}, since {fault.since:%a %Y-%m-%d %H:%M}. {fault.evidence} {fault.doubt}"
    return f"{fault.kind} {''.join(fault.zones[:1])}".strip(), text
