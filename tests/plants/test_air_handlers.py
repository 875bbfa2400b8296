"""Air handlers on the engine: found from the model, really driven, and never at the occupants' cost."""

import json
import re
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from parts import quick, written

from zonepilot import Action, Decision, run
from zonepilot.control.strategies import STRATEGIES
from zonepilot.io.catalogue import epw_bytes
from zonepilot.plants.energyplus.formats import THERMOSTAT, Idf

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("engines")]
MONDAY = {
    "plant": "energyplus",
    "building": "OfficeMedium",
    "weather": "Cool_Humid",
    "start": "11-13",
    "steps": 24,
    "actuation": "system",
}


class Fixed:
    def __init__(self, **channels):
        self.extra = {
            name: np.full(15 if name == "minimum_flow" else 3, each) for name, each in channels.items()
        }

    def decide(self, observation):
        band = observation.comfort
        return Decision(
            action=Action(heating_setpoint_c=band.low_c, cooling_setpoint_c=band.high_c, extra=self.extra)
        )

    def observe(self, transition):
        pass


def test_wiring_changes_little_and_the_sequence_and_the_supervisor_save_with_fresh_air():
    """One test, since the baselines take an engine each."""
    tariff = written("tariff.toml", "price_per_kwh = 0.2\ngas_price_per_kwh = 0.04\n")
    done = run(
        quick(**MONDAY, controller="supervisor", tariff=tariff, objective="cost", compare=True)
    ).summary
    baselines = done["baselines"]
    assert not {"nearest", "fixed"} & baselines.keys()
    assert done["energy_cost"] < 0.95 * min(baselines[name]["energy_cost"] for name in ("sequence", "off"))
    assert done["discomfort_kh"] < baselines["off"]["discomfort_kh"]
    assert done["highest_co2_ppm"] < 1000

    plain = run(quick(**MONDAY | {"actuation": None}, controller="off")).summary
    assert baselines["off"]["energy_kwh"] == pytest.approx(plain["energy_kwh"], rel=4e-3)

    sequence = run(quick(**MONDAY, controller="sequence")).summary
    assert sequence["energy_kwh"] < 0.95 * baselines["schedule"]["energy_kwh"]
    assert 600 < sequence["highest_co2_ppm"] < 1100
    assert sequence["worst_zone_discomfort_kh"] > sequence["discomfort_kh"]
    assert sequence["decisions"]["guard"] == 0


def test_each_write_has_its_effect_in_a_model_with_names_of_its_own():
    folder = Path(find_spec("pyenergyplus").origin).parent / "data/model"
    text = (folder / "ASHRAE901_OfficeMedium_STD2019_Denver.idf").read_text(encoding="latin-1")
    Path("site.epw").write_bytes(epw_bytes("Cool_Humid"))
    own = {"building": written("mine.idf", re.sub("(?i)PACU_VAV", "Roof", text)), "weather": "site.epw"}
    controller = Fixed(fan_on=1, ventilation_on=0, supply_temp_c=18, heating_limit_c=18, minimum_flow=0.6)
    done = run(quick(**MONDAY | own | {"steps": 3}, guard=False), controller=controller)
    air = list(done.transitions())[-1].next_observation.air
    assert set(done.site.air_handler) == {"ROOF_BOT", "ROOF_MID", "ROOF_TOP"}
    assert air["damper"] == pytest.approx(0.6, abs=0.01)
    assert air["supply_temp_c"] == pytest.approx(18, abs=0.5)
    assert not done.summary["warnings"]


def test_the_guard_keeps_the_ventilation_on_while_anyone_is_in():
    controller = Fixed(fan_on=0, ventilation_on=0, minimum_flow=0)
    guarded, bare = (run(quick(**MONDAY, guard=each), controller=controller) for each in (True, False))
    for step in guarded.transitions():
        if (step.next_observation.air["people"] > 0).any():
            assert (step.next_observation.air["outdoor_air_m3_s"] > 0).all()
    assert guarded.summary["highest_co2_ppm"] < 1200 < 2000 < bare.summary["highest_co2_ppm"]


def test_a_model_with_no_vav_says_why():
    with pytest.raises(ValueError, match=r"has none. PSZ-AC.* is left to its own controls: it has"):
        run(quick(**MONDAY | {"building": "OfficeSmall"}, controller="sequence"))


def test_nearest_copies_the_nearest_days_strategy(monkeypatch):
    for name in STRATEGIES.keys() - {"usual", "lean"}:
        monkeypatch.delitem(STRATEGIES, name)
    assert run(quick(**MONDAY, controller="nearest", demo_count=7)).summary["strategies"] == {"lean": 1}


def test_an_air_handler_is_not_stopped_while_it_serves_a_zone_that_is_not_ours():
    """A zone of the bottom floor has no thermostat, and one of the middle floor is released."""
    folder = Path(find_spec("pyenergyplus").origin).parent / "data/model"
    model = Idf((folder / "ASHRAE901_OfficeMedium_STD2019_Denver.idf").read_text(encoding="latin-1"))
    model.objects.remove(next(each for each in model.of(THERMOSTAT) if "CORE_BOTTOM" in each.name))

    class Stopping(Fixed):
        def decide(self, observation):
            action = super().decide(observation).action
            return Decision(action=replace(action, released=np.arange(14) == 0))  # the middle floor's core

    values = {"building": written("mine.idf", model.text()), "steps": 10, "guard": False}
    done = run(quick(**MONDAY | values), controller=Stopping(fan_on=0, ventilation_on=0))
    applied = list(done.transitions())[-1].applied.extra
    assert done.site.zones[0] == "CORE_MID"
    assert applied["fan_on"].tolist() == applied["ventilation_on"].tolist() == [1, 1, 0]
    assert "PACU_VAV_BOT also serves CORE_BOTTOM" in " ".join(
        json.loads((done.path / "run.json").read_text())["notes"]
    )
