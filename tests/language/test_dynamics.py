import numpy as np
import pytest
from parts import assemble

from zonepilot.language.dynamics import Dynamics

WEATHER = np.array([12.0, 100.0, 14.8])
TEMP_C = np.array([21.0, 22.0, 23.0, 22.0, 21.5, 20.0])


def learn(model, valves):
    dynamics, temp_c = Dynamics(6), TEMP_C
    for step, valve in enumerate(valves):
        weather = WEATHER + np.array([5 * np.sin(step), 100 * np.cos(step / 2), 0])
        next_c = model.step(temp_c, valve, weather)
        dynamics.add(temp_c[None], valve[None], weather[None], next_c[None])
        temp_c = next_c
    return dynamics


def test_demonstrations_reveal_response_and_drift():
    assembly = assemble()
    model, (demos,), dynamics = assembly.scenario.model, assembly._demos.sets, Dynamics(6)
    dynamics.add(demos.zone_temp_c, demos.valve, demos.weather, demos.next_zone_temp_c)
    estimate = dynamics.estimate(TEMP_C, WEATHER)
    assert estimate.alone_k == pytest.approx(np.diag(model.linear.from_drive), rel=0.01)
    assert estimate.together_k == pytest.approx(model.linear.from_drive.sum(axis=1), rel=0.01)
    assert estimate.drift_c == pytest.approx(model.step(TEMP_C, np.zeros(6), WEATHER), abs=0.01)


def test_a_short_history_gives_the_response_to_all_valves_together():
    model = assemble().scenario.model
    estimate = learn(model, np.random.default_rng(0).uniform(0, 0.3, (10, 1)) * np.ones(6)).estimate(
        TEMP_C, WEATHER
    )
    assert estimate.alone_k is None
    assert estimate.together_k == pytest.approx(model.linear.from_drive.sum(axis=1), rel=0.15)


@pytest.mark.parametrize("valves", [np.zeros((0, 6)), np.zeros((60, 6))])
def test_nothing_is_claimed_until_the_valves_have_moved(valves):
    assert learn(assemble().scenario.model, valves).estimate(TEMP_C, WEATHER) is None


def test_a_valve_that_never_moved_leaves_only_its_own_response_unknown():
    model = assemble().scenario.model
    valves = np.random.default_rng(0).uniform(0, 0.3, (60, 6)) * [1, 1, 1, 1, 1, 0]
    estimate = learn(model, valves).estimate(TEMP_C, WEATHER)
    assert np.isnan(estimate.alone_k).tolist() == [False] * 5 + [True]
    assert estimate.alone_k[:5] == pytest.approx(np.diag(model.linear.from_drive)[:5], rel=0.01)
