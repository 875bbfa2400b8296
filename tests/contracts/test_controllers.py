"""What every controller must do. A new one in the registry is tested here without more ado."""

import json

import numpy as np
import pytest
from parts import DATA, ScriptedModel, assemble, quick, written

from zonepilot import Action, Decision, NumberList, Site, ToolCall, check_controller
from zonepilot.core.actions.registry import SPACES
from zonepilot.core.learnt import decoded, encoded
from zonepilot.runs.registry import CONTROLLERS


def answer(request):
    if request.tools:
        return acts(request)
    if not isinstance(request.shape, NumberList):
        return '{"facts": ["band; in all; min 23C"]}'
    if request.shape.label == "Move:":
        return "[5]"
    return "[20, 24]" if "setpoints" in request.messages[0].content else "[5]"


def acts(request):
    """It tries a plan, and then acts on the temperature that the what-if gave."""
    if request.messages[-1].role != "tool":
        return ToolCall("1", "try_plan", json.dumps({"stages": [chosen(request, 0.05) | {"steps": 2}]}))
    (end_c,) = json.loads(request.messages[-1].content)["stages"][0]["zone_temp_c"]
    return ToolCall("2", "act", json.dumps({"settings": chosen(request, end_c / 400)}))


def chosen(request, share):
    is_valve = "valve" in str(request.tools)
    return (
        {"valve": [share]} if is_valve else {"heating_setpoint_c": [21 + share], "cooling_setpoint_c": [24]}
    )


def settings_of(name, actuation, guard):
    return {
        "controller": name,
        "building": "OneRoom",
        "actuation": actuation,
        "guard": guard,
        "steps": 8,
        "policy": DATA / "format1/policy",
        "present_schedule": written("present.toml", "low_c = 20\nhigh_c = 25\n"),
        "tariff": written("tariff.toml", "price_per_kwh = 0.1\ndemand_per_kw = 10\n"),
        "demo_count": 40,
        "prompt": {"strong": False, "reason": False},
        "supervisor": {"reader": None if name == "supervisor" else "none"},
        "notes": written("notes.txt", "2017-04-11 01:00 Keep the whole building above 23 °C\n"),
        "true_facts": written(
            "true.toml", '[[fact]]\nkind = "out"\nleft = 0.5\nstart = 2017-04-11 02:00:00\n'
        ),
    }


def drives(name, actuation):
    return issubclass(SPACES[actuation], CONTROLLERS[name].drives or object)


PAIRS = [(name, actuation) for name in CONTROLLERS for actuation in ("valve", "setpoint")]


def marked(pairs):
    """The adapter needs PyTorch, which is slow to load."""
    return [
        pytest.param(*each, marks=[pytest.mark.slow] * (each[0] in ("taught", "teacher"))) for each in pairs
    ]


@pytest.mark.parametrize("guard", [False, True], ids=["bare", "guarded"])
@pytest.mark.parametrize(("name", "actuation"), marked(PAIRS))
def test_a_controller_keeps_its_contract(name, actuation, guard):
    settings, model = quick(**settings_of(name, actuation, guard)), ScriptedModel([answer])
    if drives(name, actuation):
        check_controller(name, settings, model=model)
        return
    with pytest.raises(ValueError, match=f"{name} drives .*, but OneRoom takes {SPACES[actuation].noun}"):
        check_controller(name, settings, model=model)


@pytest.mark.parametrize(("name", "actuation"), marked(each for each in PAIRS if drives(*each)))
def test_a_session_that_loads_what_another_learnt_goes_on_alike(name, actuation):
    first, second = (
        assemble(ScriptedModel([answer]), **settings_of(name, actuation, True)).session(CONTROLLERS[name])
        for _ in range(2)
    )
    for step in first.steps(5):
        second.plant.apply(step.decision.action)
    arrays = []
    decoded(json.loads(json.dumps(encoded(first, arrays))), arrays, second)
    for ours, theirs in zip(first.steps(3), second.steps(3), strict=True):
        assert np.array_equal(ours.proposed.rows(actuation), theirs.proposed.rows(actuation))
        assert (ours.reward, ours.energy_cost) == (theirs.reward, theirs.energy_cost)


ROOM = Site(name="OneRoom", zones=["room"])


class Counting:
    def __init__(self, site):
        self.calls, self.zones = 0, len(site.zones)

    def decide(self, observation):
        self.calls += 1
        return Decision(action=Action(valve=np.full(self.zones, self.calls / 100)))

    def observe(self, transition):
        pass


class Trusting(Counting):
    def decide(self, observation):
        return Decision(action=Action(valve=np.clip(0.03 * (22 - observation.zone_temp_c), -1, 1)))


class Peeking(Counting):
    def decide(self, observation):
        return Decision(action=Action(valve=np.full(self.zones, len(observation.outlook.weather) / 1000)))


class Careful(Counting):
    def decide(self, observation):
        error_k = np.nan_to_num(observation.comfort.low_c - observation.zone_temp_c)
        return Decision(action=Action(valve=np.clip(0.03 * error_k, -1, 1)))


def test_an_object_is_checked_by_copies_and_never_on_a_live_plant():
    check_controller(Careful(ROOM), quick(building="OneRoom", steps=1))
    with pytest.raises(ValueError, match="bacnet is live"):
        check_controller(Careful, quick(plant="bacnet", write=True))


@pytest.mark.parametrize(
    ("controller", "rule"),
    [
        (Counting, "only in observe"),
        (Counting(ROOM), "only in observe"),
        (Trusting, "no reading.*nan_to_num"),
        (Peeking, "no outlook"),
    ],
)
def test_a_broken_rule_is_named(controller, rule):
    with pytest.raises(ValueError, match=rule):
        check_controller(controller, quick(building="OneRoom"))
