import json
from pathlib import Path

import numpy as np
import pytest
from parts import GOOD, Cabin, ScriptedModel, quick, text_of

import zonepilot
from zonepilot import Action, Decision, load_run, run
from zonepilot.core.errors import InputError


class Constant:
    def __init__(self, decision):
        self.decision = decision
        self.seen = []

    def decide(self, observation):
        return self.decision

    def observe(self, transition):
        self.seen.append(transition)


def holding(valve, **fields):
    return Constant(Decision(action=Action(valve=valve), **fields))


def test_every_public_name_exists():
    assert all(getattr(zonepilot, name) for name in zonepilot.__all__)


def test_the_summary_adds_up_the_steps():
    controller = holding([0.1, -0.2, 0, 0, 0, 0.3])
    summary = run(quick(step_s=1800, alpha=2), controller=controller).summary
    error_k = np.array([step.next_observation.zone_temp_c for step in controller.seen]) - 22
    assert summary["energy_kwh"] == pytest.approx(0.6 * 8 * 0.5 * 4)
    assert summary["discomfort_kh"] == pytest.approx(np.abs(error_k).mean() * 2)
    assert summary["reward_per_step"] == pytest.approx(0.9 + 2 * (1 - np.square(error_k).mean() / 22))
    unknown = (
        "optimum_per_step",
        "regret_per_step",
        "copy_rate",
        "prompt_tokens",
        "model_cost_usd",
        "baselines",
    )
    assert [summary[key] for key in unknown] == [None] * 6


def test_the_baselines_run_the_same_episode_and_are_stored():
    done = run(quick(controller="pi", compare=True, start_spread_k=3, seed=5, steps=12))
    baselines = done.summary["baselines"]
    assert set(baselines) == {"optimum", "mpc", "nearest", "pi", "off", "random"}
    assert baselines["pi"]["reward_per_step"] == done.summary["reward_per_step"]
    assert min(scores["regret_per_step"] for scores in baselines.values()) > -2e-5
    with np.load(done.path / "comparison.npz") as series:
        assert series["pi.valve"].tolist() == [step.applied.valve.tolist() for step in done.transitions()]
    assert load_run(done.path).summary == done.summary


def test_a_seed_repeats_a_run():
    first, other, again = (
        run(quick(controller="random", seed=seed)).summary["reward_per_step"] for seed in (0, 1, 0)
    )
    assert first == again != other


def test_an_existing_run_or_folder_is_never_overwritten():
    run(quick(controller="off", out="run"))
    Path("notes").mkdir()
    Path("notes/mine.txt").write_text("keep")
    before = Path("run/steps.jsonl").read_bytes()
    for out, cause in [
        ("run", "already holds a run"),
        ("notes", "not an empty"),
        ("notes/mine.txt", "not an empty"),
    ]:
        with pytest.raises(InputError, match=cause):
            run(quick(controller="pi", out=out))
    assert Path("run/steps.jsonl").read_bytes() == before
    assert len({run(quick(controller="off")).path for _ in range(3)}) == 3


def test_max_cost_stops_before_the_limit_and_compares_what_was_run():
    done = run(quick(steps=24, max_cost=0.035, compare=True), model=ScriptedModel([GOOD]))
    assert (done.status, done.summary["steps"]) == ("stopped", 3)
    assert done.summary["model_cost_usd"] == pytest.approx(0.03)
    short = run(quick(steps=3, controller="off", compare=True))
    assert done.summary["optimum_per_step"] == short.summary["optimum_per_step"]


def test_max_cost_stops_a_run_whose_cost_is_unknown():
    done = run(quick(max_cost=5), model=ScriptedModel([GOOD], cost_usd=None))
    assert (done.status, done.summary["steps"], done.summary["model_cost_usd"]) == ("stopped", 1, None)


@pytest.mark.parametrize(
    ("controller", "cause"),
    [
        (holding([0, 0]), "6 finite numbers"),
        (holding([np.nan] * 6), "6 finite numbers"),
        (holding([50] * 6), "within -1..1"),
        (holding(None), "has no valve"),
        (holding([0] * 6, sources=("me",) * 6), "sources"),
        (Constant([0] * 6), "not a zonepilot.Decision"),
        (object(), "lacks 'decide'"),
    ],
)
def test_a_bad_decision_is_refused_and_never_mended(controller, cause):
    with pytest.raises(InputError, match=cause):
        run(quick(), controller=controller)


def test_a_trace_is_stored_as_strict_json():
    trace = {"gain": np.float32(0.5), "plan": np.array([1.0, np.inf]), "text": "\ud800\n", "calls": 3}
    done = run(quick(steps=1), controller=holding([0] * 6, trace=trace))
    json.loads((done.path / "steps.jsonl").read_bytes(), parse_constant=pytest.fail)
    assert next(done.transitions()).decision.trace == {
        "gain": 0.5,
        "plan": [1.0, None],
        "text": "\ud800\n",
        "calls": 3,
    }


@pytest.mark.parametrize("preset", ["informed", "paper"])
def test_a_users_plant_with_gaps_in_what_it_measures(preset):
    plant, model = Cabin(blind_at=2), ScriptedModel(["[25, 20]", "[25, 20]", TimeoutError(), "[25, 20]"])
    done = run(quick(compare=True, preset=preset), plant=plant, model=model)
    steps = list(done.transitions())
    assert plant.closed == 1
    assert steps[0].reward == pytest.approx(1 - 0.225 + 1 - (0.8**2 + 0.4**2) / 44)
    assert steps[2].observation.usable.tolist() == [True, False]
    assert steps[0].observation.weather.ghi_w_m2 is None
    assert (done.summary["energy_kwh"], done.summary["optimum_per_step"]) == (None, None)
    assert "unknown" in text_of(model.requests[2].messages)
    assert "25" in text_of(model.requests[0].messages)  # the top of the loft's band


def test_a_setpoint_site_takes_the_schedule():
    done = run(quick(controller="schedule"), plant=Cabin("setpoint"))
    assert next(done.transitions()).applied.cooling_setpoint_c.tolist() == [24, 25]
    assert (done.summary["discomfort_kh"], done.summary["reward_per_step"]) == (0, None)


@pytest.mark.parametrize(
    ("name", "actuation", "cause"),
    [
        ("pi", "setpoint", "drives valves, but Cabin takes setpoints"),
        ("schedule", "valve", "drives setpoints, but Cabin takes valves"),
        ("mpc", "valve", "needs a thermal model"),
        ("nearest", "valve", "needs demonstrations"),
    ],
)
def test_a_controller_that_cannot_drive_a_site_is_refused(name, actuation, cause):
    plant = Cabin(actuation)
    with pytest.raises(InputError, match=cause):
        run(quick(controller=name), plant=plant)
    assert plant.closed == 1


def test_a_crash_is_recorded_without_its_text():
    with pytest.raises(KeyError):
        run(quick(out="run"), model=ScriptedModel([GOOD, KeyError("sk-secret")]))
    assert (load_run("run").status, load_run("run").summary["steps"]) == ("failed", 1)
    assert "sk-secret" not in Path("run/run.json").read_text()


def test_a_users_encoder_chooses_the_demonstrations():
    Path("my_encoder.py").write_text(
        "import numpy as np\nclass Sunniest:\n    def encode(self, states):\n"
        "        return np.array([[s.weather.ghi_w_m2 if len(states) > 1 else 2000] for s in states])\n"
    )
    done = run(quick(controller="nearest", steps=1, prompt={"encoder": "my_encoder:Sunniest"}))
    assert next(done.transitions()).decision.trace["demonstration"][-5:] in ("11:00", "12:00", "13:00")
