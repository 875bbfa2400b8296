"""What diagnosis and the agent's tools read: a run's folder, or a service's state."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, takewhile
from pathlib import Path
from typing import Protocol

from zonepilot.core.decision import Transition
from zonepilot.core.errors import InputError
from zonepilot.core.files import reading
from zonepilot.core.observation import Site
from zonepilot.core.plan import Plan
from zonepilot.notes.inbox import Note
from zonepilot.notes.journal import Entry, Journal
from zonepilot.runs.record.plans import read_plans
from zonepilot.runs.record.reader import STEPS, Run, read_header, read_steps
from zonepilot.runs.settings import Settings

_KEPT_BYTES = 20_000_000  # the steps of a smaller run are read once, and stay in memory
_START = re.compile(rb'"time": ?"([^"]+)')  # a line's first time is its step's start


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

    def changes(self, start: datetime, end: datetime) -> list[tuple[datetime, str]]:
        """What people changed on a service's page, in words."""

    def saving(self) -> str:
        """The saving so far, in words. Raises `InputError` if none is worked out."""

    def propose(self, note: Note) -> str:
        """Hand a proposal to whatever runs the building. Returns where it waits for approval."""


class RunRecord:
    def __init__(self, folder: Path) -> None:
        run = Run(folder)
        self._run, self.site, self.settings = run, run.site, run.settings
        self._starts, self._end, self._bytes_read = list[datetime](), datetime.min, 0
        self._kept: list[Transition] = []

    def span(self) -> tuple[datetime, datetime]:
        if not self._step_starts():
            raise InputError(f"{self._run.path} has no steps yet.")
        return self._starts[0], self._end

    def transitions(
        self, start: datetime = datetime.min, end: datetime = datetime.max
    ) -> Iterator[Transition]:
        inside = [number for number, each in enumerate(self._step_starts()) if start <= each < end]
        if len(self._kept) == len(self._starts):
            return map(self._kept.__getitem__, inside)
        return (
            islice(read_steps(self._run.path, inside[0]), inside[-1] - inside[0] + 1) if inside else iter(())
        )

    def plan_at(self, time: datetime) -> Plan | None:
        latest, first = None, bisect_left(self._step_starts(), time - timedelta(days=2))
        for _, plan in read_plans(self._run.path, len(self.site.zones), first):
            if wall(plan.start) > time:
                break
            latest = plan
        return latest

    def journal(self) -> list[Entry]:
        return Journal(self._run.path).since(0)

    def changes(self, start: datetime, end: datetime) -> list[tuple[datetime, str]]:
        return []

    def saving(self) -> str:
        raise InputError(
            "For a run, `zonepilot savings` works out the saving, and its report has the baselines."
        )

    def propose(self, note: Note) -> str:
        header = read_header(self._run.path)
        if header.get("served") or header["status"] != "running" or not self.settings.notes:
            raise InputError("Only a service, or a run that is going and takes notes, can take a fact.")
        Journal(self._run.path).add({"propose": note._asdict() | {"stamp": str(note.stamp)}})
        return "in `zonepilot facts`"

    def _step_starts(self) -> list[datetime]:
        with reading(path := self._run.path / STEPS):
            size = path.stat().st_size
        if size != self._bytes_read:
            if size >= _KEPT_BYTES:
                self._skim(path)
            for step in read_steps(self._run.path, len(self._starts)):
                self._starts.append(wall(step.observation.time))
                self._end = wall(step.next_observation.time)
                self._kept += [step] * (size < _KEPT_BYTES)
            self._bytes_read = size
        return self._starts

    def _skim(self, path: Path) -> None:
        """Takes only each new step's start. The last whole step, and any damaged one, are left to be read."""
        with reading(path), path.open("rb") as lines:
            found = (
                line.endswith(b"\n") and _START.search(line)
                for line in islice(lines, len(self._starts), None)
            )
            starts = [
                wall(datetime.fromisoformat(each[1].decode())) for each in takewhile(bool, found) if each
            ]
        self._starts += starts[:-1]
