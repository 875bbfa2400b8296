"""Reading notes and pricing them, beside the steps, so that a slow model delays none."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from importlib.util import find_spec

from zonepilot.app.service.assembly import Assembly
from zonepilot.app.service.audit import Audit
from zonepilot.app.service.note_views import Estimate
from zonepilot.app.service.notes import NOTES, NoteBook, items_of
from zonepilot.core.facts import Fact
from zonepilot.llm.backends import Backend
from zonepilot.llm.settings import READING_MODEL
from zonepilot.notes.journal import FactState
from zonepilot.notes.processor import NoteProcessor, cause_of
from zonepilot.runs.context import RunContext
from zonepilot.runs.controllers.supervisors import note_processor, note_reader, reader_name
from zonepilot.runs.fact_cost import FactCost

_POLL_S, _AFTER_FAILURE_S = 0.3, 60.0
_UNKNOWN = (
    "Its cost is unknown. That takes the controller adaptive on setpoints, a meter, and a time to come."
)
_log = logging.getLogger(__name__)


class NoteReading:
    """`with_others` adds the holidays, holds and votes to the notes' facts."""

    def __init__(
        self,
        book: NoteBook,
        audit: Audit,
        with_others: Callable[[list[Fact]], list[Fact]],
        on_alarms: Callable[[dict[str, str]], None],
    ) -> None:
        self._book, self._audit, self._with_others, self._on_alarms = book, audit, with_others, on_alarms
        self._made: tuple[RunContext, NoteProcessor] | None = None
        self._backends: dict[str, Backend] = {}  # so that a model outlasts an edit of the site file
        self._estimated = 0

    def work(self, assembly: Assembly) -> float:
        """Returns for how many seconds there is nothing more to do."""
        now = self._audit.now()
        try:
            processor, wall = self._processor(assembly), now.replace(tzinfo=None)
            # Each has come, whatever its stamp: a restart sets a simulation's clock back a little.
            is_busy = self._estimate_next(assembly) or processor.read_next(wall, datetime.max, now.tzinfo)
        except Exception as error:  # the building goes on without its notes
            self._on_alarms({"notes": f"No note can be read just now: {cause_of(error)}"})
            return _AFTER_FAILURE_S
        self._on_alarms(processor.alarms)
        return 0.0 if is_busy else _POLL_S

    def _processor(self, assembly: Assembly) -> NoteProcessor:
        if self._made and self._made[0] is assembly.context:
            return self._made[1]
        context, settings = replace(assembly.context, backends=self._backends), assembly.version.settings
        is_default = not settings.supervisor.reader and reader_name(settings, context.reads) == READING_MODEL
        if lacks_model := is_default and not find_spec("transformers"):
            _log.info('Patterns read the notes. For a model that reads many more, install the extra "local".')
        processor = note_processor(
            context, None if lacks_model else note_reader(context, context.reads), self._book, True
        )
        processor.journal = self._book
        self._book.watch(settings.notes, settings.supervisor.max_age_days)
        self._made = assembly.context, processor
        return processor

    def _estimate_next(self, assembly: Assembly) -> bool:
        query = f"{NOTES} WHERE notes.entry > ? AND estimate IS NULL ORDER BY notes.entry LIMIT 1"
        if not (assembly.latest and (rows := self._audit.database.rows(query, self._estimated))):
            return False
        state, items = self._book.state, items_of(rows[0])
        if waiting := [each["number"] for each in items if each["number"] in state.waiting]:
            before, after = map(self._facts, (state, state.plus({"approve": each} for each in waiting)))
            try:
                estimate = _in_words(assembly.cost(before, after))
            except Exception as error:
                estimate = Estimate(text=f"Its cost could not be worked out: {cause_of(error)}")
            with self._audit.database.writing() as connection:
                connection.execute(
                    "UPDATE notes SET estimate = ? WHERE id = ?", (estimate.model_dump_json(), rows[0]["id"])
                )
        self._estimated = rows[0]["entry"]
        return True

    def _facts(self, state: FactState) -> list[Fact]:
        return self._with_others(list(state.active.values()))


def _in_words(found: FactCost | None) -> Estimate:
    if found is None:
        return Estimate(text=_UNKNOWN)

    def change(value: float, unit: str, digits: int = 1) -> str:
        return f"{abs(value):,.{digits}f}{unit} {'more' if value > 0 else 'less'}"

    parts = [
        *([] if found.cost is None else [f"cost {change(found.cost, '', 2)}"]),
        f"use {change(found.electric_kwh, ' kWh')} electricity",
        f"and peak at {change(found.peak_kw, ' kW')}",
    ]
    is_nil = max(abs(found.cost or 0) * 10, abs(found.electric_kwh), abs(found.peak_kw)) < 0.05
    what = "cost and use about the same" if is_nil else ", ".join(parts)
    text = f"Roughly, in today's weather, the 24 hours from {found.start:%a %Y-%m-%d %H:%M} would {what}."
    return Estimate(text=text, cost=found.cost, electric_kwh=found.electric_kwh, peak_kw=found.peak_kw)
