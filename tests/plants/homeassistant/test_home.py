"""Against the real Home Assistant, which `make homeassistant` installs. One serves all these tests."""

import json
import signal
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import httpx2
import numpy as np
import pytest
import tomli_w
from command import refusal, zonepilot
from home import METER, PRICE, PYTHON, ROOMS, Home, price_ct
from served import Served, eventually

from zonepilot import Action, Settings, check_plant, load_run
from zonepilot.core.files import read_toml
from zonepilot.core.notices import Notices
from zonepilot.io.catalogue import office_hours_path
from zonepilot.runs.setup import open_plant

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PYTHON.exists(), reason="Run `make homeassistant`.")]
OWN = {"lounge": 19.0, "study": 20.0}
DEMOS = {"ecobee": "range", "heatpump": "heat", "hvac": "cool"}
SPEED = 3600


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with closing(Home(tmp_path_factory.mktemp("home"))) as home:
        yield home


@pytest.fixture
def home(shared, monkeypatch):
    monkeypatch.setenv("ZONEPILOT_STATE", str(Path("claims").absolute()))
    monkeypatch.setenv("HASS_TOKEN", f"{shared.token}\n")
    for room, setpoint in OWN.items():
        shared.turn(room, setpoint)
    yield shared
    shared.slow_down()


def opened(home, kinds, **values):
    zones = {name: {"entity": f"climate.{name}", "kind": kind} for name, kind in kinds.items()}
    site = {"url": home.url, "time_zone": "UTC", "zones": zones, "poll_s": 600}
    given = {"plant": "homeassistant", "homeassistant": site, "write": True, "comfort": office_hours_path()}
    return closing(open_plant(Settings(**given, **values), Notices()))


def command(plant, heating_c, cooling_c):
    """Returns why each zone is left alone."""
    count = len(plant.site.zones)
    plant.write(Action(heating_setpoint_c=[heating_c] * count, cooling_setpoint_c=[cooling_c] * count))
    return [each.reason for each in plant.states().values()]


def dials(home, names):
    """Each one's mode and setpoints."""
    states = [home.state(f"climate.{name}") for name in names]
    keys = ("temperature", "target_temp_low", "target_temp_high")
    return [(each["state"], *filter(None, map(each["attributes"].get, keys))) for each in states]


def setpoints(home):
    return {room: home.setpoint(room) for room in ROOMS}


def files_with(secret):
    return [each for each in Path().rglob("*") if each.is_file() and secret.encode() in each.read_bytes()]


def test_discovery_finds_areas_kinds_weather_a_meter_a_price_and_the_usual_hours(home):
    home.set_state("sensor.tv_power", 90, unit_of_measurement="W")
    result = zonepilot("homeassistant", "discover", HASS_SERVER=home.url)
    assert result.returncode == 0, result.stderr
    site = read_toml(Path("home.toml"))["homeassistant"]
    kinds = {name: each["kind"] for name, each in site["zones"].items()}
    assert kinds == {
        "Ecobee": "range",
        "HeatPump": "heat",
        "Hvac": "cool",
        "Lounge": "heat",
        "Study west": "heat",
    }
    assert (site["weather"], site["meter"], site["price"]) == ("weather.cottage", METER, PRICE)
    assert "# meter might also be sensor.tv_power" in Path("home.toml").read_text()
    bands = [each for each in read_toml(Path("home-comfort.toml"))["band"] if each["zones"] == "Lounge"]
    assert {(each["low_c"], each["high_c"], each["occupied"]) for each in bands} >= {
        (17, 24, False),
        (21, 24, True),
    }
    assert setpoints(home) == OWN
    assert "exists" in refusal("homeassistant", "discover", home.url)

    flags = ("homeassistant", "discover", home.url, "--out", "other.toml")
    assert "neither of power nor of energy" in refusal(*flags, "--meter", PRICE)
    assert "administrator" in zonepilot(*flags, HASS_TOKEN=home.tokens["user"]["access"]).stderr
    assert "Lounge radiator" in read_toml(Path("other.toml"))["homeassistant"]["zones"]
    pasted = zonepilot(*flags[:3], "--out", "third.toml", HASS_TOKEN=f"Bearer {home.token}")
    assert (pasted.returncode, home.token in pasted.stderr, "HASS_TOKEN" in pasted.stderr) == (2, False, True)


@pytest.mark.parametrize(
    ("system", "ours"),
    [
        ("metric", [("heat_cool", 16.5, 25.5), ("heat", 16.5), ("cool", 25.5), ("heat", 17)]),
        ("us_customary", [("heat_cool", 62, 78), ("heat", 62), ("cool", 78), ("heat", 63)]),
    ],
)
def test_each_kind_keeps_its_mode_step_and_limits_in_either_unit(home, system, ours):
    kinds = DEMOS | {"study_radiator": "heat"}
    home.call("peer.use_units", system=system)
    try:
        own = dials(home, kinds)
        with opened(home, kinds) as plant:
            assert plant.observe().zone_temp_c[:3] == pytest.approx([23, 25, 22], abs=0.3)
            assert command(plant, 16.4, 25.6) == [""] * 4
            assert (dials(home, kinds), home.heartbeat() > 0) == (ours, True)
            assert command(plant, 19, 24) == [""] * 4
            assert dials(home, kinds) == ours  # it is too soon for another
        assert (dials(home, kinds), home.heartbeat()) == (own, 0)
    finally:
        home.call("peer.use_units", system="metric")


@pytest.mark.parametrize("write", [False, True])
def test_it_keeps_the_contract_of_every_plant(home, write):
    zones = {room: {"entity": f"climate.{room}_radiator", "kind": "heat"} for room in ROOMS}
    site = {"url": home.url, "time_zone": "UTC", "zones": zones, **home.hurry(SPEED)}
    given = {"plant": "homeassistant", "homeassistant": site, "comfort": office_hours_path(), "step_s": 900}
    check_plant(settings=Settings(**given, write=write))
    assert setpoints(home) == OWN


def test_a_thermostat_that_is_off_or_unavailable_is_left_alone_and_restored_when_it_is_back(home):
    alarms, kinds = {}, {"lounge_radiator": "heat", "study_radiator": "heat"}
    with opened(home, kinds) as plant:
        plant.on_alarms = alarms.update
        command(plant, 22, 28)
        home.call("climate.set_hvac_mode", entity_id="climate.lounge_radiator", hvac_mode="off")
        assert command(plant, 22, 28) == ["its setpoint cannot be used: it is off, or in another mode", ""]
        assert (dials(home, kinds), alarms) == ([("off", 22), ("heat", 22)], {})
        home.call("climate.set_hvac_mode", entity_id="climate.lounge_radiator", hvac_mode="heat")
        home.set_state("climate.study_radiator", "unavailable")
        plant.observe()
        assert home.setpoint("lounge") == OWN["lounge"]
        assert alarms["entity climate.study_radiator"].endswith("it is unavailable.")
        home.call("peer.use_units", system="metric")  # by which each entity shows its true state again
    assert setpoints(home) == OWN


def test_a_revoked_token_is_an_alarm_and_is_not_tried_until_the_machine_is_banned(home, monkeypatch, caplog):
    doomed, alarms = home.tokens["doomed"], {}
    monkeypatch.setenv("HASS_TOKEN", doomed["access"])
    caplog.set_level("DEBUG")

    def revoked_midway():
        with opened(home, {"lounge_radiator": "heat"}) as plant:
            plant.on_alarms = alarms.update
            command(plant, 22, 28)
            httpx2.post(f"{home.url}/auth/revoke", data={"token": doomed["refresh"]}, timeout=60)
            for _ in range(4):
                assert np.isnan(plant.observe().zone_temp_c[0])

    with pytest.raises(RuntimeError, match=r"refuses the token.*zonepilot homeassistant release"):
        revoked_midway()
    assert "refuses the token in HASS_TOKEN" in alarms["token"]
    assert (doomed["access"] in caplog.text, home.setpoint("lounge")) == (False, 22)

    zones = {"lounge": {"entity": "climate.lounge_radiator", "kind": "heat"}}
    Path("home.toml").write_text(
        tomli_w.dumps({"homeassistant": {"url": home.url, "time_zone": "UTC", "zones": zones}})
    )
    released = zonepilot("homeassistant", "release", "--config", "home.toml", HASS_TOKEN=home.token)
    assert (released.stdout.split()[:2], setpoints(home), home.heartbeat()) == (["Released", "1"], OWN, 0)


def test_the_documented_automation_restores_the_schedule_once_the_heartbeat_stops(home):
    automation = {"entity_id": "automation.restore_the_schedule_if_zonepilot_stops"}
    home.call("input_number.set_value", entity_id="input_number.zonepilot_heartbeat", value=0)
    home.call("automation.trigger", **automation, skip_condition=False)
    assert setpoints(home) == OWN
    home.call("input_number.set_value", entity_id="input_number.zonepilot_heartbeat", value=7)
    home.call("automation.turn_on", **automation)
    try:
        eventually(lambda: home.setpoint("lounge") in (18, 21))
    finally:
        home.call("automation.turn_off", **automation)
    assert home.heartbeat() == 0


def test_a_day_from_discovery_to_release_with_an_override_a_restart_and_a_kill(home):
    assert zonepilot("homeassistant", "discover", home.url).returncode == 0
    values = read_toml(Path("home.toml"))
    site, comfort = values["homeassistant"], read_toml(Path("home-comfort.toml"))
    for name in ("Ecobee", "HeatPump", "Hvac"):  # which have no rooms behind them
        del site["zones"][name]
    bands = (each for each in comfort["band"] if each["zones"] in site["zones"])
    comfort["band"] = [each | {"low_c": 22} if each["low_c"] == 21 else each for each in bands]
    Path("home-comfort.toml").write_text(tomli_w.dumps(comfort))
    Path("home-tariff.toml").write_text("price_per_kwh = 0.1")
    values |= {"safety": {"deadline_s": 60}, "supervisor": {"reader": "none"}}
    site |= home.hurry(SPEED) | {"stale_h": 1000}
    Path("home.toml").write_text(tomli_w.dumps(values))
    began = home.now()

    shadow = zonepilot("run", "--config", "home.toml", "--steps", 2, "--out", "shadow")
    assert (shadow.returncode, setpoints(home)) == (0, OWN), shadow.stderr
    assert "Learnt from" in shadow.stderr
    run = load_run(Path("shadow"))
    assert (run.summary["steps"], len(run.plans_to_pandas()) > 0) == (2, True)

    def is_held(room, name):
        return service.zones()[name]["holder"] == "zonepilot" and home.setpoint(room) != own[room]

    def has_alarm(*keys):
        listed = service.get("/alarms")
        return any(each["key"] in keys for each in (*listed["open"], *listed["cleared"]))

    own = dict(OWN)
    with closing(Served("home.toml", "--write", speed=None)) as service:
        eventually(lambda: is_held("lounge", "Lounge") and is_held("study", "Study west"))
        assert service.get("/zone/plan", name="Lounge")["cost"] > 0

        def is_overridden():  # our own write may cross the turn
            home.turn("lounge", 24.3)
            return service.zones()["Lounge"]["holder"] == "override"

        own["lounge"], turned = 24.3, home.now()
        eventually(is_overridden)
        eventually(lambda: is_held("lounge", "Lounge"))
        assert home.now() - turned > timedelta(hours=3.5)

        home.stop()
        eventually(lambda: has_alarm("connection"))
        home.start()
        eventually(
            lambda: is_held("lounge", "Lounge") and not {"connection", "restart"} & {*service.alarms()}
        )
        eventually(lambda: has_alarm("restart"))

        eventually(lambda: is_held("study", "Study west"))
        service.stop(signal.SIGKILL)
        assert all(12 <= each <= 32 for each in setpoints(home).values())
        assert (
            home.heartbeat() > 0,
            json.loads(next(Path("claims").glob("*/held.json")).read_text())["held"] != [],
        ) == (True, True)
        service.start()
        eventually(lambda: home.now() > began + timedelta(days=1) and is_held("study", "Study west"))
        assert service.stop() == 0, service.logged
        steps = service.steps()
    assert (setpoints(home), home.heartbeat()) == (own, 0)

    studies = {each["applied"]["heating_setpoint_c"][1] for each in steps} - {None}
    assert studies <= set(range(17, 25))
    billed = [each for each in steps if each.get("energy_kwh") and each.get("energy_cost")]
    prices = [
        (
            100 * each["energy_cost"] / each["energy_kwh"],
            price_ct(datetime.fromisoformat(each["observation"]["time"])),
        )
        for each in billed
    ]
    assert np.median([abs(ours - true) for ours, true in prices]) < 0.01
    assert files_with(home.token) == []
