"""What the first release stored opens, whole, for good."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from command import invoked, zonepilot
from parts import DATA, ScriptedModel, assemble, quick, text_of

from zonepilot import load_run, run
from zonepilot.agents.demos.store import load_store
from zonepilot.agents.policy import load_policy
from zonepilot.analysis.study.definition import read_study
from zonepilot.analysis.study.record import load_study
from zonepilot.analysis.study.statistics import read_summaries, tabulate
from zonepilot.runs.config import load_settings
from zonepilot.runs.record.reader import parts_of


def test_a_run_of_format_1():
    stored = load_run(DATA / "format1/run")
    first, second = stored.transitions()
    assert (stored.status, stored.settings.building, stored.site.city) == ("done", "Warehouse", "Tucson")
    assert first.applied.valve.tolist() == [0.05, 0.2, 0.4]
    assert first.decision.trace["calls"][0]["reply"] == "5, 20, 40"
    assert second.decision.source == "repaired"
    assert stored.summary["reward_per_step"] == pytest.approx((first.reward + second.reward) / 2)
    assert stored.summary["baselines"]["optimum"]["regret_per_step"] == 0


def test_a_run_of_format_1_gains_what_it_did_not_say():
    asked, shadow = (load_run(DATA / "format1" / name) for name in ("run", "shadow"))
    assert (parts_of(asked).is_live, parts_of(asked).uses_model, parts_of(shadow).is_live) == (
        False,
        True,
        True,
    )
    assert asked.summary["demand_cost"] is asked.summary["baselines"]["optimum"]["demand_cost"] is None


def test_a_policy_of_format_1():
    policy = load_policy(DATA / "format1/policy")
    assert (policy.site.name, policy.training["steps"]) == ("OneRoom", 1024)
    assert policy.valve(np.array([[20.0, 10, 0, 15, 0]])) == pytest.approx(0.024758, abs=1e-6)


def test_a_study_of_format_1():
    folder = DATA / "format1/study"
    record = load_study(folder)
    (row,) = tabulate(record, read_summaries(folder, record))
    assert (row.controller, row.regret.n) == ("off", 1)
    assert len(read_study(folder / "study.toml", {}).cells(folder, {})) == 1


def test_a_building_comfort_and_tariff_of_format_1():
    files = {key: DATA / f"format1/{key}.toml" for key in ("building", "comfort", "tariff")}
    scenario = assemble(**files).scenario
    assert (scenario.model.zones, scenario.model.nodes, scenario.comfort_and_tariff.tariff.price.usual) == (
        5,
        10,
        0.12,
    )
    assert scenario.conditions(scenario.times()).low_c[0].tolist() == [16] * 5


def test_a_demonstration_store_of_format_1():
    (demos,) = load_store(DATA / "format1/demos.npz")
    assert (len(demos), demos.site.name, demos.expert, demos.hvac_w) == (8, "Warehouse", "mpc", (8000,) * 3)
    assert demos.demonstration(0).label.startswith("mpc, Warehouse, Hot_Dry, 04-")


def test_a_site_and_its_shadow_run_of_format_1():
    site = load_settings(DATA / "format1/site.toml", {}).bacnet
    stored = load_run(DATA / "format1/shadow")
    assert stored.settings.bacnet.map == site.map
    assert next(stored.transitions()).release_reasons == ("shadow mode",)


def test_unfinished_runs_of_format_1_are_finished():
    shutil.copytree(DATA / "format1", ".", dirs_exist_ok=True)
    summary = run(load_run("unfinished-mpc")).summary
    assert (summary["status"], summary["steps"]) == ("done", 4)
    assert (summary["reward_per_step"], summary["energy_cost"]) == pytest.approx((1.8472, 0.3335), abs=2e-3)
    model = ScriptedModel(["Actions: [6]"])
    summary = run(load_run("unfinished-llm"), model=model).summary
    assert (summary["status"], len(model.requests), summary["prompt_tokens"]) == ("done", 2, 400)
    assert load_run("unfinished-llm").settings.prompt.strong is False


@pytest.mark.slow
@pytest.mark.parametrize("name", ["run", "shadow", "unfinished-llm", "unfinished-mpc", "study"])
def test_a_folder_of_format_1_is_reported(name):
    shutil.copytree(DATA / "format1", ".", dirs_exist_ok=True)
    result = zonepilot("report", name)
    assert (result.returncode, Path(name, "report.html").exists()) == (0, True), result.stderr


@pytest.mark.slow
def test_a_checkpoint_of_format_1_is_trained_on():
    shutil.copytree(DATA / "format1/training", "training")
    assert invoked("train", "--resume", "training").exit_code == 0
    assert load_policy(Path("training")).training["steps"] == 1024


def test_a_template_of_format_1():
    model = ScriptedModel(["Actions: [5]"])
    run(quick(building="OneRoom", template=DATA / "format1/template.jinja", steps=2), model=model)
    prompt = text_of(model.requests[-1].messages)
    assert "00:00 rooms 22.0; ground 15; sun 0; outside 18.5 -> used [5]" in prompt
    assert "With no action, this step would end at about 2" in prompt


def test_a_fitted_building_of_format_1():
    fitted = DATA / "format1/fitted.toml"
    done = run(quick(building="OneRoom", thermal_model=fitted, controller="mpc", compare=True))
    assert done.summary["regret_per_step"] < 0.02
