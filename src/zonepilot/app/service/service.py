"""The parts of a service, put together. The API reads and changes them, and a `Stepper` takes the steps."""

import json
import threading
from datetime import timedelta
from functools import partial

import numpy as np

from zonepilot.app.service.access import Keys
from zonepilot.app.service.alarms import AlarmBook
from zonepilot.app.service.assembly import Assembly
from zonepilot.app.service.audit import Audit
from zonepilot.app.service.database import Database, insert
from zonepilot.app.service.feedback import Feedback
from zonepilot.app.service.health import Health
from zonepilot.app.service.notes import NoteBook
from zonepilot.app.service.opening import Opener
from zonepilot.app.service.operating import Operating
from zonepilot.app.service.recorder import Recorder
from zonepilot.app.service.refusals import NotOpenError
from zonepilot.app.service.saving import Savings
from zonepilot.app.service.steps import StepRecord
from zonepilot.app.service.write_queue import WriteQueue
from zonepilot.core.fact_effects import current
from zonepilot.core.facts import Fact
from zonepilot.llm.meter import Entry, Meter
from zonepilot.plants.live.trial import HANDED_BACK, SHADOW
from zonepilot.runs.context import RunContext


class Service:
    """`assembly` is the latest, and is kept while the plant is closed after a failure."""

    def __init__(self, database: Database, speed: float) -> None:
        self.database, self.queue, self.steps = database, WriteQueue(database), StepRecord(database)
        self.recorder = Recorder(database, self.queue, self.steps)
        self.opener, self.health = Opener(self.recorder, self.steps, speed), Health()
        self.assembly: Assembly | None = None
        self.audit = Audit(database, self.opener.now)
        self.keys, self.alarms = Keys(self.audit), AlarmBook(self.audit, self.queue)
        self.queue.on_alarms = self.alarms.source("record")
        self.operating = Operating(self.audit, self.queue, self.context, self.withhold)
        self.notes, self.savings = NoteBook(self.audit), Savings(database, self.steps)
        self.feedback = Feedback(self.audit, self.context, self._would_act)
        self.meter, self._withholding = Meter(), threading.Lock()
        for (entry,) in database.rows("SELECT entry FROM calls ORDER BY id"):
            self.meter.post(json.loads(entry))
        self.meter.journal = self._add_call

    def opened(self) -> Assembly:
        if self.assembly is None:
            raise NotOpenError
        return self.assembly

    def context(self) -> RunContext:
        return self.opened().context

    def facts(self, of_notes: list[Fact] | None = None) -> list[Fact]:
        """A note wins over a holiday, and a hold over all."""
        told, zones = self.operating.instructions, self.assembly.context.site.zones if self.assembly else ()
        notes = self.notes.facts() if of_notes is None else of_notes
        return [*told.holidays(zones), *notes, *self.feedback.facts(), *told.holds()]

    def idle_zones(self) -> set[str]:
        """Those that the service is not to command."""
        context = self.context()
        if not context.settings.write:
            return {*context.site.zones}
        return {*context.read_only, *self.operating.instructions.withheld(context.site.zones)}

    def is_all_in_shadow(self) -> bool:
        context, told = self.context(), self.operating.instructions
        writable = {*context.site.zones} - {*context.read_only} if context.settings.write else set()
        return all(told.of(each).mode == "shadow" for each in writable)

    def withhold(self) -> None:
        """Tell the plant, at once, which zones to leave to the building."""
        with self._withholding:
            if plant := self.opener.plant:
                plant.withhold(self.operating.instructions.withheld(plant.site.zones))

    def _would_act(self, fact: Fact) -> bool:
        assembly, (zone,) = self.opened(), fact.zones
        if zone in self.idle_zones() or self.health.status != "running" or not assembly.latest:
            return False
        if assembly.plant.states()[zone].reason not in ("", HANDED_BACK, SHADOW):
            return False
        time = np.array(
            fact.span.start + timedelta(seconds=assembly.context.site.step_s - 1), "datetime64[s]"
        )
        usual, place = (
            assembly.context.comfort_and_tariff.comfort.at(time),
            assembly.context.site.zones.index(zone),
        )
        facts = current([each for each in self.facts() if zone in each.zones], fact.span.start)
        without, moved = (assembly.source.requested.at(time, each, usual) for each in (facts, [*facts, fact]))
        moves_k = moved.low_c - without.low_c if fact.offset_k > 0 else moved.high_c - without.high_c
        return bool(moves_k[place])

    def _add_call(self, entry: Entry) -> None:
        """A call that may cost money is not made unless its cost is on disk."""
        write = partial(
            insert, table="calls", time=self.audit.stamp(), entry=json.dumps(entry, default=float)
        )
        if entry.get("reserved_usd"):
            with self.database.writing() as connection:
                write(connection)
        else:
            self.queue.put(write)
