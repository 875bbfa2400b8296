import threading
from dataclasses import replace

import numpy as np
import pytest
from bad_answers import KINDS, BadModel, guarded
from parts import Cabin, ScriptedModel, quick, text_of

from zonepilot import Action, Decision, run
from zonepilot.control.guard import rules as guard_rules


class Fixed:
    def __init__(self, **action):
        self.action = Action(**action)

    def decide(self, observation):
        return Decision(action=self.action)

    def observe(self, transition):
        pass


def steps_of(controller, plant, **values):
    return list(run(quick(guard=True, **values), controller=controller, plant=plant).transitions())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_bad_answers_cost_little_more_than_pi(kind):
    shared = {"steps": 48, "compare": False, "demo_count": 200}
    bad = run(guarded(**shared), model=BadModel(kind)).summary
    assert run(quick(**shared, controller="pi")).summary["reward_per_step"] - bad["reward_per_step"] < 0.01
    assert bad["decisions"]["fallback" if kind == "nonsense" else "guard"] > 24


def test_the_same_bad_answers_do_harm_with_no_guard():
    assert (
        run(guarded(guard=False, compare=False), model=BadModel("full heat")).summary["reward_per_step"] < 0
    )


@pytest.mark.slow
def test_mpc_passes_once_the_guard_has_learnt():
    free, held = (run(quick(controller="mpc", steps=120, guard=each)) for each in (False, True))
    assert free.summary["reward_per_step"] - held.summary["reward_per_step"] < 0.005
    assert np.mean([np.equal(step.decision.sources, "model") for step in held.transitions()][48:]) > 0.8


def test_setpoints_stay_within_each_zones_limits_and_apart():
    safety = {"high_f": 77, "dead_band_k": 2, "zones": {"Loft": {"high_c": 23}}}
    hot = Fixed(heating_setpoint_c=[40, 40], cooling_setpoint_c=[40, 40])
    for step in steps_of(hot, Cabin("setpoint"), safety=safety):
        heating_c, cooling_c = step.applied.rows("setpoint")
        assert (cooling_c <= [25 + 1e-9, 23]).all()
        assert (cooling_c - heating_c >= 2 - 1e-9).all()
        assert step.proposed.heating_setpoint_c.tolist() == [40, 40]
        assert step.decision.sources == ("guard", "guard")


def test_a_setpoint_moves_no_faster_than_its_rate_limit():
    class Jumpy(Fixed):
        def decide(self, observation):
            heating_c = [20 + observation.step % 2 / 2] * 2
            return Decision(action=Action(heating_setpoint_c=heating_c, cooling_setpoint_c=[24, 25]))

    steps = steps_of(Jumpy(), Cabin("setpoint"), safety={"max_change_k": 0.2})
    assert np.abs(
        np.diff([step.applied.heating_setpoint_c for step in steps], axis=0)
    ).max() == pytest.approx(0.2)
    assert steps[1].decision.reasons[0] == guard_rules.TOO_FAST


class Scheduled(Cabin):
    """Its own setpoints are in force until a zone is commanded."""

    def __init__(self, heating_c, cooling_c):
        super().__init__("setpoint")
        self.own = self.rows = np.array([heating_c, cooling_c], float)

    def observe(self):
        in_force = Action(heating_setpoint_c=self.rows[0], cooling_setpoint_c=self.rows[1])
        return replace(super().observe(), in_force=in_force)

    def apply(self, action):
        released = False if action.released is None else action.released
        self.rows = np.where(released, self.own, action.rows("setpoint"))
        return super().apply(action)


@pytest.mark.parametrize(
    ("own", "first"),
    [
        ((18, 27), [18.2, 26.8]),
        ((11.9, 32.1), [12.1, 31.9]),
        ((22, 22), [21.8, 22.2]),
        ((18, np.nan), [18.2, 24]),
        ((26, np.nan), [25.8, 26.8]),
        ((11.7, 27), None),
        ((18, 40), None),
        ((25, 20), None),
    ],
)
def test_setpoints_are_paced_from_those_in_force_or_else_left_to_the_building(own, first):
    band = Fixed(heating_setpoint_c=[20, 20], cooling_setpoint_c=[24, 25])
    plant = Scheduled([own[0], 20], [own[1], 25])
    decision = steps_of(band, plant, steps=1, safety={"max_change_k": 0.2})[0].decision
    if first:
        assert decision.action.rows("setpoint")[:, 0] == pytest.approx(first)
        assert decision.action.released is None
    else:
        assert decision.action.released.tolist() == [True, False]
    assert decision.reasons == (guard_rules.TOO_FAST if first else guard_rules.TOO_FAR, "")


def test_a_zone_with_no_reading_is_released():
    band = Fixed(heating_setpoint_c=[20, 20], cooling_setpoint_c=[24, 25])
    step = steps_of(band, Cabin("setpoint", blind_at=2))[2]
    assert step.applied.released.tolist() == [False, True]
    assert step.decision.reasons == ("", guard_rules.NO_READING)


def test_the_fallback_acts_on_time_for_a_model_that_hangs():
    woken = threading.Event()
    model = ScriptedModel([lambda request: woken.wait(60) and "Actions: [0, 0, 0, 0, 0, 0]"])
    try:
        done = run(guarded(steps=3, demos="none", compare=False, safety={"deadline_s": 0.2}), model=model)
    finally:
        woken.set()
    assert done.summary["decisions"]["fallback"] == 3
    assert len(model.requests) <= 1
    assert "missed its deadline" in next(done.transitions()).decision.reasons[0]


def test_a_controller_that_raises_does_not_end_a_guarded_run_or_leak_its_message():
    class Broken(Fixed):
        def decide(self, observation):
            raise KeyError("sk-secret")

    steps = steps_of(Broken(), None, steps=5)
    assert {step.decision.reasons[0] for step in steps} == {"The controller raised KeyError."}


def test_the_model_is_told_what_the_guard_did():
    model = ScriptedModel(["Actions: [100, 100, 100, 100, 100, 100]"])
    first = next(run(guarded(steps=2, demos="none", compare=False), model=model).transitions())
    assert "guard" not in text_of(model.requests[0].messages)
    assert f"room 1, 2, 3, 4, 5, 6: {first.decision.reasons[0]}" in text_of(model.requests[1].messages)


@pytest.mark.parametrize(
    ("safety", "message"),
    [
        ({"zones": {"lofty": {"low_c": 15}}}, "Did you mean 'loft'"),
        ({"low_c": 20, "high_c": 20.5}, "no room for its dead band"),
        ({"high_c": 80}, "_f for °F"),
    ],
)
def test_limits_that_cannot_be_kept_are_refused(safety, message):
    with pytest.raises(ValueError, match=message):
        steps_of(Fixed(), Cabin("setpoint"), safety=safety)
