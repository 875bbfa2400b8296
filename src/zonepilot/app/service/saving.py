"""The saving so far, as `zonepilot savings` would find it. It is worked out once a day, beside the steps."""

import json
from datetime import date
from typing import Any

from pydantic import BaseModel

from zonepilot.app.service.database import Database, put_document
from zonepilot.app.service.steps import Config, StepRecord
from zonepilot.core.errors import InputError

_NAME, _A_QUERY = "saving", 1000
_NO_METER = "No saving can be estimated: that takes a meter and an outdoor temperature."


class Saving(BaseModel):
    """Of the days before `as_of`. `result` is what `zonepilot savings --json` prints."""

    as_of: date | None = None
    headline: str = "The saving has not been worked out yet."
    table: dict[str, list[str]] = {}
    remarks: list[str] = []
    result: dict[str, Any] | None = None


class Savings:
    def __init__(self, database: Database, steps: StepRecord) -> None:
        self._database, self._steps = database, steps
        self.latest = Saving(**database.document(_NAME) or {})

    def refresh(self, today: date) -> None:
        if self.latest.as_of != today and self._steps.between(today, date.max):
            self.latest = self._worked_out(today)
            with self._database.writing() as connection:
                put_document(connection, _NAME, self.latest.model_dump(mode="json"))

    def _worked_out(self, today: date) -> Saving:
        """By the latest switchback and the steps taken under it or, with none, by shadow against control."""
        import pandas as pd

        from zonepilot.analysis.savings.days import days_of_steps
        from zonepilot.analysis.savings.findings import findings

        query = "SELECT config, min(id), max(id) FROM steps WHERE day < ? GROUP BY 1 ORDER BY 1"
        stretches = self._database.rows(query, str(today))
        configs = [self._steps.config(each[0]) for each in stretches]
        if not configs:
            return Saving(as_of=today, headline="No saving can be estimated before a day has passed.")
        latest = next((each for each in reversed(configs) if trial_of(each)), configs[-1])
        tables = [
            pd.DataFrame(json.loads(self._figures(start, min(start + _A_QUERY - 1, last))), dtype=float)
            for config, (_, first, last) in zip(configs, stretches, strict=True)
            if trial_of(config) == trial_of(latest)
            for start in range(first, last + 1, _A_QUERY)
        ]
        plan, settings = trial_of(latest) and latest.settings.switchback, configs[-1].settings
        steps = pd.concat(tables, ignore_index=True)
        if steps.energy_kwh.isna().all() or steps.outdoor_c.isna().all():
            return Saving(as_of=today, headline=_NO_METER)
        try:
            trial = (plan, latest.settings.seed) if plan else None
            found = findings(
                days_of_steps(steps, latest.site.step_s, trial, latest.site.name, settings.units)
            )
        except InputError as error:
            return Saving(as_of=today, headline=f"No saving can be estimated. {error}")
        return Saving(
            as_of=today,
            headline=found.headline,
            table=found.table() if found.estimates else {},
            remarks=found.total_lines() + found.remarks,
            result=found.as_json(),
        )

    def _figures(self, first: int, last: int) -> str:
        query = "SELECT json_group_array(json(figures)) FROM steps WHERE id BETWEEN ? AND ?"
        return str(self._database.value(query, first, last))


def trial_of(config: Config) -> tuple[object, ...]:
    """What draws the days of its switchback. Empty if it has none, or only shadows."""
    plan = config.settings.switchback if config.settings.write else None
    return (plan.first_day, plan.block_days, config.settings.seed) if plan else ()
