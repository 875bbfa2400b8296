import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from command import invoked, printed_json, refusal, zonepilot

from zonepilot import Settings, run
from zonepilot.agents.demos.store import load_store
from zonepilot.agents.policy import load_policy
from zonepilot.training.experts import learner, training
from zonepilot.training.experts.settings import TrainingSettings
from zonepilot.training.experts.training import stored_settings, train

pytestmark = pytest.mark.slow

TIMESTEPS = 200_000


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "policy"
    train(TrainingSettings(timesteps=TIMESTEPS), folder)
    return folder


def test_ppo_learns(policy):
    summary = printed_json("run", "--controller", "ppo", "--policy", policy, "--demos", "none")
    assert summary["regret_per_step"] < 0.03 < 1 < summary["baselines"]["off"]["regret_per_step"]
    assert {path.suffix for path in policy.glob("[!.]*")} == {".json", ".safetensors"}


def test_a_training_that_dies_resumes_to_the_same_policy(monkeypatch):
    def trial_then_death(*arguments):
        if Path("again/policy.json").exists():
            raise MemoryError
        return trial_reward(*arguments)

    monkeypatch.setattr(training, "_ROLLOUTS_A_TRIAL", 1)
    arguments, trial_reward = ["train", "--timesteps", 10_000, "--out"], learner.trial_reward
    assert invoked(*arguments, "whole").exit_code == 0
    with monkeypatch.context() as patch:
        patch.setattr(learner, "trial_reward", trial_then_death)
        assert isinstance(invoked(*arguments, "again").exception, MemoryError)
    assert load_policy(Path("again")).training["steps"] < load_policy(Path("whole")).training["steps"]
    assert "--resume" in refusal(*arguments, "again")
    assert invoked("train", "--resume", "again").exit_code == 0
    assert Path("again/policy.safetensors").read_bytes() == Path("whole/policy.safetensors").read_bytes()
    assert stored_settings(Path("again"))["timesteps"] == 10_000


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"building": "OfficeMedium"}, r"OfficeSmall \(6 zones\), not OfficeMedium \(18 zones\)"),
        ({"step_s": 900}, "steps of 3600 s, not 900 s"),
        ({"capacity": 4000}, "another HVAC capacity"),
        ({"policy": "nowhere"}, "not a policy's folder"),
        ({"policy": None}, "needs --policy"),
    ],
)
def test_a_policy_for_something_else_is_refused(policy, settings, cause):
    with pytest.raises(ValueError, match=cause):
        run(Settings(**{"controller": "ppo", "policy": policy, **settings}))
    assert not Path("runs").exists()


def test_a_damaged_or_newer_policy_is_named_so(policy):
    copy = Path(shutil.copytree(policy, "copy"))
    (copy / "policy.safetensors").write_bytes(b"cut")
    with pytest.raises(ValueError, match="damaged"):
        load_policy(copy)
    (copy / "policy.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ValueError, match="newer zonepilot"):
        load_policy(copy)


def test_stores_are_collected_from_each_source_and_merged(policy):
    size = ["--steps", "400", "--keep", "100"]
    places = [
        "--building",
        "OfficeSmall",
        "--building",
        "Warehouse",
        "--weather",
        "hot dry",
        "--weather",
        "cool dry",
    ]
    run(Settings(controller="pi", steps=5, compare=False, out="run"))
    for arguments in (
        ["collect", "--policy", policy, *size, "--out", "ppo.npz"],
        ["collect", "--expert", "mpc", *places, *size, "--out", "mpc.npz"],
        ["from-runs", "run", "--out", "pi.npz"],
        ["merge", "ppo.npz", "mpc.npz", "pi.npz", "ppo.npz", "--out", "all.npz"],
    ):
        result = zonepilot("demos", *arguments)
        assert result.returncode == 0, result.stderr
    sets = load_store(Path("all.npz"))
    assert [(each.expert, len(each)) for each in sets] == [("ppo", 100), *[("mpc", 100)] * 4, ("pi", 5)]
    assert len(np.unique(sets[0].time.astype("datetime64[M]"))) == 12
    assert "505 demonstrations" in zonepilot("demos", "describe", "all.npz").stdout
    assert "exists already" in refusal("demos", "merge", "ppo.npz", "--out", "all.npz")
