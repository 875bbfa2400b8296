"""What was stored in a released format opens, whole, for good."""

import pytest
from parts import DATA

from zonepilot import load_run
from zonepilot.demos.store import load_store


def test_a_run_of_format_1():
    stored = load_run(DATA / "format1/run")
    first, second = stored.transitions()
    assert (stored.status, stored.settings.building, stored.site.city) == ("done", "Warehouse", "Tucson")
    assert first.applied.valve.tolist() == [0.05, 0.2, 0.4]
    assert first.decision.trace["calls"][0]["reply"] == "5, 20, 40"
    assert second.decision.source == "repaired"
    assert stored.summary["reward_per_step"] == pytest.approx((first.reward + second.reward) / 2)
    assert stored.summary["baselines"]["optimum"]["regret_per_step"] == 0


def test_a_demonstration_store_of_format_1():
    (demos,) = load_store(DATA / "format1/demos.npz")
    assert (len(demos), demos.site.name, demos.expert, demos.hvac_w) == (8, "Warehouse", "mpc", (8000,) * 3)
    assert demos.demonstration(0).label.startswith("mpc, Warehouse, Hot_Dry, 04-")
