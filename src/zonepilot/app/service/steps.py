"""The record of a service's steps."""

import json
import math
import zlib
from collections.abc import Iterator
from datetime import date, datetime
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from zonepilot.analysis.savings.step_row import step_row
from zonepilot.app.service.database import Connection, Database, insert
from zonepilot.core.decision import Transition, electric_kwh, energy_span_s
from zonepilot.core.files import reading
from zonepilot.core.migration import migrate_run
from zonepilot.core.observation import Site, usable_temp_c
from zonepilot.runs.record.step_lines import from_line, to_line
from zonepilot.runs.settings import Settings

SERIES = ("temp_c", "low_c", "high_c", "heating_setpoint_c", "cooling_setpoint_c", "is_controlled")
_SAMPLE, _UNKNOWN, _A_QUERY = np.dtype("<i2"), -32_768, 100


class Config(NamedTuple):
    id: int
    header: dict[str, Any]
    site: Site
    settings: Settings


class Totals(BaseModel):
    """Of the steps that were metered. `cost` leaves out `demand_cost`, which is the share so far."""

    energy_kwh: float | None
    cost: float | None
    demand_cost: float | None
    peak_kw: float | None


class StepRecord:
    """Steps are numbered from 1, and a step's `day` is that of its start on the site's clock."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.config, self._totals_up_to = lru_cache(8)(self._config), lru_cache(4)(self._totals)

    def last(self) -> int:
        return self._database.value("SELECT max(id) FROM steps") or 0

    def now(self) -> datetime:
        """By the site's clock, as near as the record tells: a simulation's stands at its last step."""
        latest = self._database.value("SELECT time FROM samples ORDER BY step DESC LIMIT 1")
        time = datetime.fromisoformat(latest) if latest else datetime.now().astimezone()
        return datetime.now(time.tzinfo) if time.tzinfo else time

    def between(self, first: date, last: date) -> tuple[int, int] | None:
        """The first and last steps of these days."""
        query = "SELECT min(id), max(id) FROM steps WHERE day BETWEEN ? AND ?"
        low, high = self._database.rows(query, str(first), str(last))[0]
        return low and (low, high)

    def lines(self, first: int, last: int) -> Iterator[tuple[int, Config, bytes]]:
        """Each with its number. A few are read at a time, so that others can read between."""
        query = "SELECT id, config, line FROM steps JOIN step_lines ON step = id WHERE id BETWEEN ? AND ?"
        for start in range(first, last + 1, _A_QUERY):
            for number, config, line in self._database.rows(query, start, min(start + _A_QUERY - 1, last)):
                yield number, self.config(config), zlib.decompress(line)

    def transitions(self, first: int, last: int) -> Iterator[tuple[Site, Transition]]:
        for number, config, line in self.lines(first, last):
            with reading(f"Step {number} in {self._database.path}"):
                step = from_line(line, config.site)
            yield config.site, step

    def totals(self, first: date, last: date) -> Totals:
        return self._totals_up_to(first, last, self.last())

    def powers_kw(self, since: date) -> list[tuple[datetime, float]]:
        query = "SELECT start, electric_kw FROM steps WHERE day >= ? AND electric_kw IS NOT NULL ORDER BY id"
        return [(datetime.fromisoformat(each), kw) for each, kw in self._database.rows(query, str(since))]

    def series(self, zone: str, first: date, last: date) -> dict[str, list[Any]]:
        """The `time` at which each step ended, and the zone's `SERIES`."""
        stretches = (
            "SELECT config, min(id), max(id) FROM steps WHERE day BETWEEN ? AND ? GROUP BY 1 ORDER BY 2"
        )
        # As one row: after each, SQLite's module would wait its turn for the interpreter lock.
        query = (
            "SELECT group_concat(time, ' '), group_concat(hex(substr(zones, ?, ?)), '') "
            "FROM samples WHERE step BETWEEN ? AND ?"
        )
        size, rows = len(SERIES) * _SAMPLE.itemsize, []
        for config, low, high in self._database.rows(stretches, str(first), str(last)):
            if zone in (zones := self.config(config).site.zones):
                rows += self._database.rows(query, 1 + size * zones.index(zone), size, low, high)
        times, samples = (" ".join(each[column] for each in rows) for column in (0, 1))
        stored = np.frombuffer(bytes.fromhex(samples), _SAMPLE).reshape(-1, len(SERIES)).T
        values = np.where(stored == _UNKNOWN, None, stored / 100)  # type: ignore[call-overload]
        return {"time": times.split(), **dict(zip(SERIES, values.tolist(), strict=True))}

    def _totals(self, first: date, last: date, last_step: int) -> Totals:
        """Steps are only ever added, so the answer holds for as long as this is the `last_step`."""
        query = (
            "SELECT sum(energy_kwh) AS energy_kwh, sum(cost - coalesce(demand_cost, 0)) AS cost, "
            "sum(demand_cost) AS demand_cost, max(electric_kw) AS peak_kw "
            "FROM steps WHERE day BETWEEN ? AND ?"
        )
        return Totals(**self._database.rows(query, str(first), str(last))[0])

    def _config(self, number: int) -> Config:
        header = json.loads(self._database.value("SELECT header FROM configs WHERE id = ?", number))
        migrate_run(header)
        return Config(number, header, Site(**header["site"]), Settings(**header["settings"]))


def step_writer(number: int, config: Config, step: Transition) -> tuple[partial[None], int]:
    """What writes the step, and how many bytes that holds. It keeps nothing of the step itself."""
    start, step_s, kwh = step.observation.time, config.site.step_s, electric_kwh(step)
    figures = step_row(step, step_s, config.settings.write)
    row = {
        "id": number,
        "config": config.id,
        "day": str(start.date()),
        "start": start.isoformat(),
        "energy_kwh": step.energy_kwh,
        "electric_kw": None if kwh is None else kwh * 3600 / energy_span_s(step, step_s),
        "cost": step.energy_cost,
        "demand_cost": step.demand_cost,
        "figures": json.dumps({key: None if math.isnan(each) else each for key, each in figures.items()}),
    }
    line, sample = zlib.compress(to_line(step)), _sample(step)
    return partial(_write, row, line, step.next_observation.time.isoformat(), sample), len(line) + len(sample)


def _write(row: dict[str, Any], line: bytes, end: str, sample: bytes, connection: Connection) -> None:
    insert(connection, "steps", "ABORT", **row)
    insert(connection, "step_lines", step=row["id"], line=line)
    insert(connection, "samples", step=row["id"], time=end, zones=sample)


def _sample(step: Transition) -> bytes:
    """In hundredths."""
    temp_c, applied = usable_temp_c(step.next_observation), step.applied
    is_controlled = True if applied.released is None else ~applied.released
    setpoints_c = (
        np.nan if each is None else each for each in (applied.heating_setpoint_c, applied.cooling_setpoint_c)
    )
    values = np.array(
        np.broadcast_arrays(temp_c, step.comfort.low_c, step.comfort.high_c, *setpoints_c, is_controlled)
    )
    return np.where(np.abs(values) < 300, np.round(100 * values), _UNKNOWN).astype(_SAMPLE).T.tobytes()
