"""Each kind of plant, served."""

import json
import signal
from datetime import datetime, timedelta
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import pytest
import tomli_w
from command import refusal
from parts import written
from served import eventually, site_file

pytestmark = pytest.mark.slow
FAST = 1e9
OWN = """
import json
from dataclasses import replace
from datetime import datetime, timedelta
from parts import Cabin, Rig

class Unsaid(Cabin):
    traits = None

class Abroad(Rig):
    def __init__(self):
        super().__init__()
        self.site = replace(self.site, step_s=86_400)

    def observe(self):
        return replace(super().observe(), time=datetime.now() + timedelta(days=400))

    def apply(self, action):
        with open("sent.jsonl", "a") as file:
            print(json.dumps(action.released is not None and action.released.tolist()), file=file)
        return super().apply(action)
"""


def only(**values):
    return written("site.toml", tomli_w.dumps({"supervisor": {"reader": "none"}} | values))


def gaps(service):
    """Between the starts of its steps."""
    starts = [datetime.fromisoformat(each) for (each,) in service.rows("SELECT start FROM steps")]
    return {later - earlier for earlier, later in pairwise(starts)}


@pytest.mark.skipif(not find_spec("pyenergyplus"), reason="There is no engine for this platform.")
@pytest.mark.parametrize(("actuation", "start"), [("setpoint", "2027-12-31"), ("system", "11-13")])
def test_energyplus_goes_on_after_a_restart(serve, actuation, start):
    building = "OfficeMedium" if actuation == "system" else "OfficeSmall"
    values = {
        "controller": "schedule" if actuation == "setpoint" else "adaptive",
        "building": building,
        "weather": "Cool_Humid",
        "start": start,
        "actuation": actuation,
    }
    service = serve(only(plant="energyplus", **values), speed=72_000)
    service.wait_steps(26 if actuation == "setpoint" else 3)
    service.restart(signal.SIGTERM)
    service.wait_steps(2)
    assert gaps(service) == {timedelta(hours=1)}
    assert not service.alarms().keys() & {"stopped", "controller"}
    assert "Learning again" not in service.logged
    assert service.stop() == 0


def test_boptest_starts_its_scenario_again_and_time_goes_on(serve, boptest):
    server = boptest()
    service = serve(only(**server.values(controller="schedule", step_s=21_600)), speed=FAST)
    service.wait_steps(60)
    assert (service.stop(), server.active) == (0, [])
    assert gaps(service) == {timedelta(hours=6)}
    service.start()
    service.wait_steps(2)
    assert (min(gaps(service)), service.alarms().get("stopped")) == (timedelta(hours=6), None)


def test_a_users_simulation_never_ends_and_must_say_that_it_is_one(serve):
    written("own.py", OWN)
    service = serve(only(plant="parts:Cabin"), speed=FAST)
    service.wait_steps(30)
    assert (service.stop(), gaps(service)) == (0, {timedelta(minutes=30)})
    service.start()
    service.wait_steps(2)
    assert (min(gaps(service)), service.alarms().get("controller")) == (timedelta(minutes=30), None)
    assert "simulated=True" in refusal("serve", "--config", only(plant="own:Unsaid"), "--port", 0)


def test_a_users_equipment_keeps_its_own_time_and_is_handed_back_in_mid_step(serve):
    def sent():
        path = Path("sent.jsonl")
        return [*map(json.loads, path.read_text().splitlines())] if path.exists() else []

    written("own.py", OWN)
    service = serve(only(plant="own:Abroad", controller="schedule"), speed=None)
    eventually(lambda: service.client.get("/healthz").is_success)
    assert datetime.fromisoformat(service.get("/building")["time"]) > datetime.now() + timedelta(days=399)
    service.post("/hand-back")
    service.post("/resume", version=1)
    assert (service.stop(), sent()) == (0, [])
    service.flags.append("--write")
    service.start()
    eventually(sent)
    service.post("/hand-back")
    eventually(lambda: sent()[1:] == [[True, True]])
    assert sent()[0] in (False, [False, False])


def test_the_simulator_passes_a_leap_day(serve):
    service = serve(site_file(start="2028-02-22", step_s=21_600, controller="schedule"), speed=FAST)
    service.wait_steps(40)
    assert gaps(service) == {timedelta(hours=6)}
