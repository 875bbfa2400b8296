"""A controller's what-if, against what the simulator then does."""

from copy import deepcopy

import numpy as np
import pytest
from parts import assemble, written

from zonepilot import Action
from zonepilot.core.learnt import packed
from zonepilot.io.catalogue import office_hours_path
from zonepilot.runs.controllers.kind import controller_kind

PLANS = {
    "valve": [Action(valve=np.full(5, each)) for each in (0.5, 0.5, 0.0, -0.2, 0.3, 0.3)],
    "setpoint": [
        Action(heating_setpoint_c=np.full(5, each), cooling_setpoint_c=np.full(5, 26.0))
        for each in (23.0, 23, 15, 15, 20, 20)
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("actuation", PLANS)
@pytest.mark.parametrize(("is_known", "error_k", "share"), [(True, 0.01, 0.001), (False, 0.6, 0.2)])
def test_a_plan_is_foreseen_in_a_building_with_mass_and_nothing_is_changed(
    actuation, is_known, error_k, share
):
    tariff = written("tariff.toml", "price_per_kwh = 0.2\n")
    winter = {"weather": "Cool_Dry", "start": "01-09", "comfort": office_hours_path(), "tariff": tariff}
    setup = assemble(building="House", actuation=actuation, physics_known=is_known, steps=70, **winter)
    what_if, session = setup.context.what_if(), setup.session(controller_kind(setup.context.actions.fallback))
    for step in session.steps(57):
        what_if.observe(step)
    learnt, plant = packed([what_if]), deepcopy(setup.plant)
    ahead = what_if.simulate(session.read(), PLANS[actuation])
    assert (what_if.model, packed([what_if])) == ("given" if is_known else "learnt", learnt)
    true = [plant.apply(each) for each in PLANS[actuation]]
    assert np.abs(ahead.zone_temp_c - [each.observation.zone_temp_c for each in true]).mean() < error_k
    assert ahead.energy_kwh.sum() == pytest.approx(sum(each.energy_kwh for each in true), rel=share)
    assert ahead.cost == pytest.approx(0.2 * ahead.energy_kwh)


def test_a_rollouts_reward_is_the_runs_and_a_bad_plan_is_refused():
    setup = assemble(building="House")
    what_if, session = setup.context.what_if(), setup.session(controller_kind("random"))
    steps = list(session.steps(4))
    ahead = what_if.simulate(steps[0].observation, [each.decision.action for each in steps])
    assert ahead.reward == pytest.approx([each.reward for each in steps])
    for plan, why in (
        ([], "at least one"),
        (PLANS["setpoint"], "takes valves"),
        ([Action(valve=[1])], "5 finite"),
    ):
        with pytest.raises(ValueError, match=why):
            what_if.simulate(steps[0].observation, plan)
