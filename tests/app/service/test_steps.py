"""What is read back from the record of steps."""

import json
from contextlib import closing
from dataclasses import asdict, replace
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from parts import assemble

from zonepilot.app.service.database import Database, insert
from zonepilot.app.service.site_file import DEMO
from zonepilot.app.service.steps import SERIES, StepRecord, step_writer
from zonepilot.io.catalogue import office_hours_path
from zonepilot.runs.record.reader import FORMAT

HOUR, BERLIN = timedelta(hours=1), ZoneInfo("Europe/Berlin")
FIRST, SECOND = date(2027, 1, 31), date(2027, 2, 1)


class Record(StepRecord):
    """Of six real steps, at any times and under any zones' names."""

    def __init__(self, database):
        super().__init__(database)
        terms = {"tariff": DEMO.with_name("tariff.toml"), "objective": "cost", "comfort": office_hours_path()}
        self._setup = assemble(
            controller="schedule", actuation="setpoint", steps=6, step_s=3600, start="07-12 09:00", **terms
        )
        context = self._setup.context
        self.steps = list(self._setup.session_of(context.controller("schedule"), self._setup.plant).steps(6))
        self.database, self.zones = database, context.site.zones

    def add(self, steps, start, zones=None):
        site = replace(self._setup.context.site, zones=zones or self.zones)
        settings = self._setup.settings.model_dump(mode="json")
        unused = {"own": {}, "summary": None, "baselines": None}
        header = json.dumps({"format": FORMAT, "site": asdict(site), "settings": settings} | unused)
        with self.database.writing() as connection:
            config = insert(connection, "configs", header=header, files="{}")
        for hours, step in enumerate(steps):
            began, ended = (
                (start.astimezone(UTC) + each * HOUR).astimezone(start.tzinfo) for each in (hours, hours + 1)
            )
            ends = replace(step.observation, time=began), replace(step.next_observation, time=ended)
            moved = replace(step, observation=ends[0], next_observation=ends[1])
            write, _ = step_writer(self.last() + 1, self.config(config), moved)
            with self.database.writing() as connection:
                write(connection)


@pytest.fixture
def record(tmp_path):
    with closing(Database(tmp_path, is_new_allowed=True)) as database:
        yield Record(database)


def at(day, hour):
    return datetime(day.year, day.month, day.day, hour, tzinfo=BERLIN)


def temps_c(steps, place):
    return pytest.approx([each.next_observation.zone_temp_c[place] for each in steps], abs=0.005)


def test_a_zones_history_is_that_of_its_steps_with_nothing_for_a_lost_reading(record):
    first, lost = record.steps[:2]
    unread = replace(lost.next_observation, zone_temp_c=np.full(len(record.zones), np.nan))
    released = replace(lost.applied, released=np.arange(len(record.zones)) == 2)
    record.add([first, replace(lost, next_observation=unread, applied=released)], at(FIRST, 8))
    series = record.series(record.zones[2], FIRST, FIRST)
    expected = (
        first.next_observation.zone_temp_c,
        first.comfort.low_c,
        first.comfort.high_c,
        first.applied.heating_setpoint_c,
        first.applied.cooling_setpoint_c,
    )
    assert [series[key][0] for key in SERIES[:5]] == pytest.approx([each[2] for each in expected], abs=0.005)
    assert (series["temp_c"][1], series["is_controlled"]) == (None, [1, 0])
    assert record.series(record.zones[2], SECOND, SECOND) == {key: [] for key in ("time", *SERIES)}


def test_history_follows_a_zone_that_moves_and_has_a_gap_while_it_is_gone(record):
    zone, *others = record.zones
    record.add(record.steps[:2], at(FIRST, 8))
    record.add(record.steps[2:4], at(FIRST, 10), ("another", *others))
    record.add(record.steps[4:], at(FIRST, 12), (*others, zone))
    series = record.series(zone, FIRST, FIRST)
    assert [each[11:13] for each in series["time"]] == ["09", "10", "13", "14"]
    assert series["temp_c"][:2] == temps_c(record.steps[:2], 0)
    assert series["temp_c"][2:] == temps_c(record.steps[4:], -1)


def test_history_has_both_of_the_hours_that_the_clocks_repeat(record):
    day = date(2027, 10, 31)
    record.add(record.steps[:4], at(day, 0))
    series = record.series(record.zones[0], day, day)
    assert [each[11:13] + each[19:22] for each in series["time"]] == ["01+02", "02+02", "02+01", "03+01"]
    assert series["temp_c"] == temps_c(record.steps[:4], 0)


def test_totals_are_of_the_steps_that_began_on_those_days_and_have_the_latest(record):
    def totals_of(steps):
        figures = {
            "energy_kwh": sum(each.energy_kwh for each in steps),
            "cost": sum(each.energy_cost - each.demand_cost for each in steps),
            "demand_cost": sum(each.demand_cost for each in steps),
            "peak_kw": max(each.energy_kwh - (each.gas_kwh or 0) for each in steps),
        }
        assert all(figures.values())
        return pytest.approx(figures)

    assert record.totals(SECOND, SECOND).energy_kwh is None
    record.add(record.steps[:5], at(FIRST, 21))
    assert record.totals(FIRST, FIRST).model_dump() == totals_of(record.steps[:3])
    assert record.totals(SECOND, SECOND).model_dump() == totals_of(record.steps[3:5])
    record.add(record.steps[5:], at(SECOND, 2))
    assert record.totals(SECOND, SECOND).model_dump() == totals_of(record.steps[3:])
    assert record.totals(FIRST, SECOND).model_dump() == totals_of(record.steps)
