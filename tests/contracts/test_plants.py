"""What every plant must do. A new one in the registry is tested here without more ado.

Home Assistant takes long to start, so its contract is checked among its own tests.
"""

from dataclasses import replace

import pytest
from parts import Cabin, Rig, quick

from zonepilot import Action, PlantTraits, check_plant
from zonepilot.plants.registry import PLANTS

NAMES = [name for name in PLANTS if name != "homeassistant"]


@pytest.mark.parametrize("name", NAMES)
def test_a_built_in_plant_keeps_its_contract(name, site, boptest):
    device = site() if PLANTS[name].live else None
    server = boptest() if name == "boptest" else device
    check_plant(settings=quick(**(server.values() if server else {}) | {"plant": name}))
    assert not (device and device.writes)


@pytest.mark.parametrize("name", [name for name in NAMES if PLANTS[name].live])
def test_a_live_plant_keeps_it_with_writing_on(name, site):
    device = site()
    check_plant(settings=quick(**device.values() | {"plant": name, "write": True}))
    assert {name for name, _ in device.writes} > {"analog-value:9001"}  # more than the heartbeat
    assert not device.slots()


@pytest.mark.parametrize("write", [False, True])
@pytest.mark.slow
def test_a_users_live_plant_is_written_to_only_when_asked(write):
    check_plant(rig := Rig(), quick(write=write))
    assert (len(rig.sent), rig.closed) == (2 * write, 1)


class Stuck(Cabin):
    def observe(self):
        return replace(super().observe(), step=0)


class Mute(Cabin):
    def apply(self, action):
        return replace(super().apply(action), applied=Action())


class Unrepeatable(Cabin):
    traits = PlantTraits(copy=lambda: Cabin(blind_at=2))


@pytest.mark.parametrize(
    ("plant", "rule"),
    [(Stuck, "add 1"), (Mute, "Outcome.applied"), (Unrepeatable, "same episode"), (object, "lacks 'site'")],
)
def test_a_broken_rule_is_named(plant, rule):
    check_plant(Cabin())
    with pytest.raises(ValueError, match=rule):
        check_plant(plant())
