from contextlib import closing

import numpy as np
import pytest
from idf_models import hut
from parts import assemble, quick, written

from zonepilot import Action, Settings, run
from zonepilot.core.errors import InputError

# One massless room that settles within a step: it ends (power + gains) / conductance above the outdoors.
ROOM = "[zones.room]\ncapacity_j_k = 1000\noutdoor_w_k = 100\nheating_w = 2000\ncooling_w = 1000\n"


def room(*faults, **values):
    return assemble(building=written("room.toml", ROOM), controller="off", faults=faults, **values).plant


def rise_k(plant, action):
    outdoor_c = plant.observe().weather.outdoor_temp_c
    outcome = plant.apply(action)
    return outcome.observation.zone_temp_c[0] - outdoor_c, outcome


@pytest.mark.parametrize(
    ("kind", "size", "command", "expected_k", "effort", "energy_kwh"),
    [
        ("stuck_valve", 0.3, -1, 6, 0.3, 0.6),
        ("stuck_valve", -0.3, 1, -3, 0.3, 0.1),
        ("leaking_valve", 0.3, 0.1, 6, 0.3, 0.6),
        ("leaking_valve", 0.3, 0.5, 10, 0.5, 1.0),
        ("leaking_valve", 0.3, -0.6, 0, 0.9, 0.8),
        ("lost_capacity", 0.75, 0.8, 4, 0.2, 0.4),
        ("open_window", 300, 0.5, 2.5, 0.5, 1.0),
        ("extra_people", 10, 0, 7.8, 0, 0),
    ],
)
def test_a_fault_changes_the_heat_and_the_bill_but_not_the_report(
    kind, size, command, expected_k, effort, energy_kwh
):
    plant = room({"kind": kind, "size": size, "start_h": 1, "end_h": 2})
    before, (during_k, outcome), after = (rise_k(plant, Action(valve=[command])) for _ in range(3))
    asked_w = command * (2000 if command > 0 else 1000)
    assert [before[0], after[0]] == pytest.approx([asked_w / 100] * 2)
    assert during_k == pytest.approx(expected_k, abs=0.05)
    assert (outcome.effort, outcome.energy_kwh) == pytest.approx((effort, energy_kwh))
    assert (outcome.applied.valve[0], outcome.hvac_power_w[0]) == pytest.approx((command, asked_w))
    assert before[1].observation.occupant_power_w == 0


def test_a_thermostat_believes_its_drifting_sensor_and_the_score_does_not():
    fault = {"kind": "sensor_drift", "size": 2, "start_h": 1, "end_h": 3}
    done = run(quick(controller="schedule", actuation="setpoint", faults=[fault]))
    for step, true_c in zip(done.transitions(), (22, 21, 20, 22), strict=True):
        assert step.next_observation.zone_temp_c == pytest.approx(22, abs=1e-3)
        assert step.true_zone_temp_c == pytest.approx(true_c, abs=1e-3)
    assert done.summary["discomfort_kh"] == pytest.approx(3, abs=1e-2)


@pytest.mark.parametrize(
    ("kind", "size", "expected_k", "asked_w"),
    [("lost_capacity", 0.5, 4, 800), ("leaking_valve", 0.3, 4, -200), ("stuck_valve", 0.1, 2, 2000)],
)
def test_a_thermostat_makes_up_for_what_it_can(kind, size, expected_k, asked_w):
    plant = room({"kind": kind, "size": size}, actuation="setpoint")
    wanted_c = [plant.observe().weather.outdoor_temp_c + 4]
    got_k, outcome = rise_k(plant, Action(heating_setpoint_c=wanted_c, cooling_setpoint_c=wanted_c))
    assert (got_k, outcome.hvac_power_w[0]) == pytest.approx((expected_k, asked_w), abs=1e-3)


def test_what_plans_and_trains_is_the_same_with_faults():
    faults = [{"kind": "open_window", "size": 500, "zones": "core_zn"}]
    sound, faulty = (assemble(**values) for values in ({}, {"faults": faults, "forecast_error_k": 2}))
    first, second = (each.context.planning_model.model.linear.from_temp for each in (sound, faulty))
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"kind": "stuck", "size": 0}, "stuck_valve"),
        ({"kind": "lost_capacity", "size": 30}, "from 0 to 1, not 30"),
        ({"kind": "open_window", "size": 1, "start_h": 3, "end_h": 2}, "not after start_h"),
        ({"kind": "open_window"}, "faults.1.size"),
    ],
)
def test_an_impossible_fault_is_refused(fault, words):
    with pytest.raises(InputError, match=words):
        Settings.checked({"faults": [fault]})


def test_a_fault_in_no_zone_or_on_another_plant_is_refused_and_one_too_late_is_warned_of():
    fault = {"kind": "open_window", "size": 1}
    with pytest.raises(InputError, match=r"faults\.1\.zones.*CORE_ZN"):
        assemble(faults=[fault | {"zones": ["CORE"]}])
    with pytest.raises(InputError, match="faults is for the simulator"):
        assemble(faults=[fault], plant="boptest")
    assert "covers no step" in assemble(faults=[fault | {"start_h": 9}]).notices.warnings[0]


def test_heating_and_cooling_at_once_cancel_and_are_both_paid_for():
    idle_k, outcome = rise_k(room({"kind": "heating_and_cooling", "size": 0.3}), Action(valve=[0]))
    assert (idle_k, outcome.energy_kwh) == pytest.approx((0, 0.3 + 0.1), abs=1e-6)


@pytest.mark.parametrize(
    ("kind", "size", "reads_c", "power_w"), [("stuck_sensor", 4, 4, 2000), ("out_of_hours", 1, 21, None)]
)
def test_a_faulty_thermostat_still_reports_the_setpoints_that_it_was_given(kind, size, reads_c, power_w):
    plant = room({"kind": kind, "size": size}, actuation="setpoint")
    outcome = plant.apply(Action(heating_setpoint_c=[5], cooling_setpoint_c=[40]))
    assert outcome.observation.zone_temp_c[0] == pytest.approx(reads_c, abs=0.01)
    assert outcome.applied.heating_setpoint_c[0] == 5
    assert outcome.hvac_power_w[0] == power_w if power_w else outcome.hvac_power_w[0] > 0


@pytest.mark.slow
def test_energyplus_gives_each_fault_its_physics_and_hides_it_from_the_report():
    sizes = {
        "open_window": 100,
        "lost_capacity": 0.5,
        "leaking_valve": 0.1,
        "stuck_valve": 0,
        "sensor_drift": 2,
    }
    faults = [
        {"kind": kind, "size": size, "zones": "A", "start_h": 4 * n, "end_h": 4 * n + 3}
        for n, (kind, size) in enumerate(sizes.items())
    ]
    values = {"plant": "energyplus", "weather": "Subarctic/Arctic", "start": "01-16", "steps": 20}
    building = written("hut.idf", hut())
    with closing(assemble(building=building, controller="off", faults=faults, **values).plant) as plant:
        steps = [
            plant.apply(Action(heating_setpoint_c=[21] * 2, cooling_setpoint_c=[30] * 2)) for _ in range(20)
        ]
        leak_w = 10 * plant.site.floor_m2[0]
    window, lost, leak, stuck, drift = steps[2::4]
    below_k = 21 - window.observation.weather.outdoor_temp_c
    assert -np.diff(window.hvac_power_w) == pytest.approx(100 * below_k, rel=0.2)
    assert np.divide(*lost.hvac_power_w) == pytest.approx(2, rel=0.05)
    assert np.diff(leak.hvac_power_w) == pytest.approx(leak_w, rel=0.1)
    assert (stuck.hvac_power_w[0], stuck.applied.heating_setpoint_c[0]) == (0, 21)
    assert (drift.observation.zone_temp_c[0], drift.true_zone_temp_c[0]) == pytest.approx((21, 19), abs=0.05)
