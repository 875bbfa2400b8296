"""What was stored in a released format opens, whole, for good."""

import numpy as np
import pytest
from parts import DATA, assemble

from zonepilot import load_run
from zonepilot.control.policy import load_policy
from zonepilot.demos.store import load_store
from zonepilot.plants.bacnet.claims import Ledger
from zonepilot.runs.config import load_settings
from zonepilot.study.definition import read_study
from zonepilot.study.record import load_study
from zonepilot.study.statistics import read_summaries, tabulate


def test_a_run_of_format_1():
    stored = load_run(DATA / "format1/run")
    first, second = stored.transitions()
    assert (stored.status, stored.settings.building, stored.site.city) == ("done", "Warehouse", "Tucson")
    assert first.applied.valve.tolist() == [0.05, 0.2, 0.4]
    assert first.decision.trace["calls"][0]["reply"] == "5, 20, 40"
    assert second.decision.source == "repaired"
    assert stored.summary["reward_per_step"] == pytest.approx((first.reward + second.reward) / 2)
    assert stored.summary["baselines"]["optimum"]["regret_per_step"] == 0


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
    assert (scenario.model.zones, scenario.model.nodes, scenario.terms.tariff.price.usual) == (5, 10, 0.12)
    assert scenario.course(scenario.times()).low_c[0].tolist() == [16] * 5


def test_a_demonstration_store_of_format_1():
    (demos,) = load_store(DATA / "format1/demos.npz")
    assert (len(demos), demos.site.name, demos.expert, demos.hvac_w) == (8, "Warehouse", "mpc", (8000,) * 3)
    assert demos.demonstration(0).label.startswith("mpc, Warehouse, Hot_Dry, 04-")


def test_a_site_its_shadow_run_and_its_held_points_of_format_1(monkeypatch):
    site = load_settings(DATA / "format1/site.toml", {}).bacnet
    stored = load_run(DATA / "format1/shadow")
    assert stored.settings.bacnet.map == site.map
    assert next(stored.transitions()).release_reasons == ("shadow mode",)
    monkeypatch.setenv("ZONEPILOT_STATE", str(DATA / "format1/state"))
    assert Ledger([site.device]).claims == {(site.map.outputs[0], 12)}
