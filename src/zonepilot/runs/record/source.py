"""What diagnosis and the agent's tools read: a run's folder, or a service's state."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Protocol

from zonepilot.core.decision import Transition
from zonepilot.core.errors import InputError
from zonepilot.core.observation import Site
from zonepilot.core.plan import Plan
from zonepilot.notes.inbox import Note
from zonepilot.notes.journal import Entry, Journal
from zonepilot.runs.record.plans import read_plans
from zonepilot.runs.record.reader import Run, read_header
from zonepilot.runs.settings import Settings


def wall(time: datetime) -> datetime:
    """As the site's clock shows it."""
    return time.replace(tzinfo=None)


class Record(Protocol):
    """It may be growing. Times are on the site's clock, with no time zone."""

    @property
    def site(self) -> Site: ...

    @property
    def settings(self) -> Settings: ...

    def span(self) -> tuple[datetime, datetime]:
        """The first step's start, and the last one's end. Raises `InputError` if there is no step."""

    def transitions(
        self, start: datetime = datetime.min, end: datetime = datetime.max
    ) -> Iterator[Transition]:
        """The steps that begin from `start` and before `end`, under the present zones."""

    def plan_at(self, time: datetime) -> Plan | None:
        """The last that was kept, of those made by then."""

    def journal(self) -> list[Entry]:
        """As in `notes.jsonl`."""

    def propose(self, note: Note) -> str:
        """Hand a proposal to whatever runs the building. Returns where it waits for approval."""


class RunRecord:
    def __init__(self, folder: Path) -> None:
        run = Run(folder)
        self._run, self.site, self.settings = run, run.site, run.settings

    def span(self) -> tuple[datetime, datetime]:
        times = [(each.observation.time, each.next_observation.time) for each in self._run.transitions()]
        if not times:
            raise InputError(f"{self._run.path} has no steps yet.")
        return wall(times[0][0]), wall(times[-1][1])

    def transitions(
        self, start: datetime = datetime.min, end: datetime = datetime.max
    ) -> Iterator[Transition]:
        return (each for each in self._run.transitions() if start <= wall(each.observation.time) < end)

    def plan_at(self, time: datetime) -> Plan | None:
        latest = None
        for _, plan in read_plans(self._run.path, len(self.site.zones)):
            if wall(plan.start) > time:
                break
            latest = plan
        return latest

    def journal(self) -> list[Entry]:
        return Journal(self._run.path).since(0)

    def propose(self, note: Note) -> str:
        header = read_header(self._run.path)
        if header.get("served") or header["status"] != "running" or not self.settings.notes:
            raise InputError("Only a service, or a run that is going and takes notes, can take a fact.")
        Journal(self._run.path).add({"propose": note._asdict() | {"stamp": str(note.stamp)}})
        return "in `zonepilot facts`"
