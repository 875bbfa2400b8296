"""A what-if over a record, against a second run of the simulator."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from parts import assemble, quick, written

from zonepilot import run
from zonepilot.control.facts import TrueFacts
from zonepilot.control.what_if.change import changed_bands
from zonepilot.core.errors import InputError
from zonepilot.core.facts import Fact, Span
from zonepilot.core.periods import Period
from zonepilot.io.catalogue import office_hours_path
from zonepilot.runs.controllers.supervisors import requested_bands
from zonepilot.runs.record.source import RunRecord
from zonepilot.runs.what_if import Shift, what_if
from zonepilot.thermal.calendar import time_after

HOUSE = office_hours_path().parent / "examples/House.toml"
WINTER = {"building": "House", "weather": "Cool_Dry", "start": "01-09", "comfort": office_hours_path()}
WINTER |= {"controller": "schedule", "actuation": "setpoint", "demos": "none"}
ZONES = ("living", "kitchen", "bedroom", "study", "bathroom")
START, END = datetime(2017, 1, 16), datetime(2017, 1, 23)
FRIDAY = Fact(kind="closed", zones=ZONES, span=Span(START, END, Period(days=(4,))))
WARMER = Fact(kind="band", zones=ZONES, span=Span(START, END, Period((0, 1, 2, 3, 4), 420, 661)), low_c=22)


@cache
def played(*facts):
    """Three weeks, of which the record has two."""
    setup = assemble(**WINTER, steps=504)
    told = TrueFacts([(datetime.min, each) for each in facts], requested_bands(setup.context))
    session = setup.session_of(setup.context.controller("schedule"), setup.plant, [told])
    return setup.plant.site, list(session.steps(504))


def record(edit=lambda step: step, count=336, **settings):
    site, steps = played()
    kept = [each for each in map(edit, steps[:count]) if each]
    return SimpleNamespace(site=site, settings=quick(**WINTER | settings), transitions=lambda *span: kept)


def truly_saved_kwh(fact):
    return sum(a.energy_kwh - b.energy_kwh for a, b in zip(played()[1], played(fact)[1], strict=True))


@pytest.mark.slow
@pytest.mark.parametrize(("model", "error"), [(None, 0.2), (HOUSE, 0.1)], ids=["learnt", "given"])
def test_a_saving_is_near_the_simulators_own(model, error):
    closed = what_if(record(thermal_model=model), START, END, [FRIDAY])
    assert closed.model == ("given" if model else "learnt")
    assert closed.saved_kwh == pytest.approx(truly_saved_kwh(FRIDAY), rel=error)
    assert closed.later_kwh > 0
    assert closed.changed.hourly_kw[:96] == pytest.approx(closed.as_was.hourly_kw[:96], abs=1e-3)
    warmer = what_if(record(thermal_model=model), START, END, shift=Shift(heating_k=1))
    assert warmer.saved_kwh == pytest.approx(truly_saved_kwh(WARMER), rel=error)


@pytest.mark.slow
def test_other_changes_go_the_right_way():
    def tried(*facts, **others):
        return what_if(record(), START, END, facts, **others)

    assert tried(FRIDAY, people_leave=True).saved_kwh < tried(FRIDAY).saved_kwh
    assert tried(replace(FRIDAY, kind="use", span=Span(START, END, Period((5,), 540, 480)))).saved_kwh < 0
    assert 0 < tried(shift=Shift(-1, zones=("study",))).saved_kwh < tried(shift=Shift(-1)).saved_kwh
    out = tried(replace(FRIDAY, kind="out"))
    assert out.changed.discomfort_kh > out.as_was.discomfort_kh + 10
    assert max(out.changed.hourly_kw[96:120]) < 0.05 * max(out.as_was.hourly_kw)


@pytest.mark.slow
def test_a_stored_run_as_it_was_is_its_own_bill_and_is_left_alone():
    tariff = written("tariff.toml", "price_per_kwh = 0.1\ndemand_per_kw = 10\n")
    valves = {"controller": "pi", "actuation": "valve", "thermal_model": HOUSE, "tariff": tariff}
    done = run(quick(**WINTER | valves, steps=96, step_s=1800))
    files = {each: each.read_bytes() for each in done.path.iterdir()}
    found = what_if(RunRecord(done.path), datetime.min, datetime.max)
    summary, was = done.summary, found.as_was
    assert (was.kwh, was.cost, was.demand_cost, was.peak_kw, was.discomfort_kh) == pytest.approx(
        [
            summary[key]
            for key in ("energy_kwh", "energy_cost", "demand_cost", "peak_electric_kw", "discomfort_kh")
        ]
    )
    assert (found.saved_kwh, found.saved_cost) == pytest.approx((0, 0), abs=1e-3)
    assert len(found.hours) == len(was.hourly_kw) == 48
    assert files == {each: each.read_bytes() for each in done.path.iterdir()}


@pytest.mark.slow
def test_gaps_and_a_dead_sensor_change_little_and_are_told_of():
    def damaged(step):
        dead = [replace(each, valid=np.arange(5) != 4) for each in (step.observation, step.next_observation)]
        return (
            None
            if step.observation.step % 100 < 5
            else replace(step, observation=dead[0], next_observation=dead[1])
        )

    found = what_if(record(damaged), START, END, shift=Shift(heating_k=1))
    assert found.saved_kwh == pytest.approx(truly_saved_kwh(WARMER), rel=0.35)
    assert any("6% of the period was not metered" in each for each in found.assumed)
    assert found.as_was.cost is None


@pytest.mark.slow
def test_gas_is_priced_apart_on_a_clock_that_changes():
    def on_gas(step):
        """The second week ends as the clocks go forward."""
        before, after = (
            replace(
                each,
                time=time_after(datetime(2017, 3, 13, tzinfo=ZoneInfo("Europe/Berlin")), 3600 * each.step),
            )
            for each in (step.observation, step.next_observation)
        )
        return replace(step, observation=before, next_observation=after, gas_kwh=step.energy_kwh)

    tariff = written("tariff.toml", "price_per_kwh = 1\ngas_price_per_kwh = 0.05\n")
    week = datetime(2017, 3, 20), datetime(2017, 3, 27)
    found = what_if(record(on_gas, tariff=tariff), *week, shift=Shift(heating_k=1))
    assert (len(found.hours), found.start, found.end) == (167, *week)
    assert found.saved_kwh == pytest.approx(truly_saved_kwh(WARMER), rel=0.2)
    assert found.saved_cost == pytest.approx(0.05 * found.saved_kwh, rel=0.02)


@pytest.mark.slow
def test_what_the_record_cannot_say_is_refused():
    def refused(why, kept, start=START, **change):
        with pytest.raises(InputError, match=why):
            what_if(kept, start, start + timedelta(days=7), **change)

    refused("needs 7 days .* has 3 ", record(count=72), START - timedelta(days=7))
    refused("no step in that period", record(), END)
    refused("no energy meter", record(lambda step: replace(step, energy_kwh=None)))
    refused("Only 57%", record(lambda step: None if 200 <= step.observation.step < 272 else step))
    refused("Attic", record(), shift=Shift(1, zones=("Attic",)))
    refused("at most 5 K", record(), shift=Shift(float("nan")))
    cold = Fact(kind="band", zones=("living", "bedroom"), span=Span(START), low_c=12, high_c=12)
    refused("needs cooling", record(), facts=[cold])


@pytest.mark.parametrize(
    ("minutes", "left"), [((420, 180), (10, 18)), ((900, 180), (7, 15))], ids=["late", "early"]
)
def test_a_closure_from_opening_or_to_closing_time_leaves_no_instant_of_it_occupied(minutes, left):
    context, times = assemble(**WINTER).context, np.datetime64(START, "s") + np.arange(25) * 3600
    usual = context.comfort_and_tariff.comfort.at(times[1:])
    facts = [Fact(kind="closed", zones=ZONES, span=Span(START, END, Period((0,), *minutes)))]
    history = SimpleNamespace(bands=usual, site=context.site, times=times)
    in_use = (np.arange(1, 25) >= left[0]) & (np.arange(1, 25) <= left[1])
    for bands in (
        requested_bands(context).at(times[1:], facts, usual),
        changed_bands(history, facts, Shift(), context.limits),
    ):
        assert bands.occupied[:, 0].tolist() == in_use.tolist()
        assert bands.low_c[:, 0].tolist() == np.where(in_use, 21, 15.6).tolist()
