import json
import shutil
import signal
import subprocess
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest
from command import COMMAND, Forked, printed_json, refusal, wait_until, zonepilot
from rehearsed import ZONES

from zonepilot import Settings, load_run, run
from zonepilot.plants.bacnet.draft import draft
from zonepilot.plants.bacnet.points import point_of
from zonepilot.plants.bacnet.stack import bound_socket
from zonepilot.plants.bacnet.survey import Found
from zonepilot.runs.config import load_settings

PEER = Path(__file__).parent / "peer"
WAIVED = {"heartbeat": None, "waive_heartbeat": True}


@contextmanager
def writing(device, config, *flags):
    with Forked("run", "--config", config, "--controller", "schedule", "--write", *flags) as process:
        wait_until(lambda: len(device.slots()) == 2 or not process.is_alive())
        assert process.is_alive(), process.result().stderr
        yield process


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_releases_and_the_run_resumes(site, number):
    device = site()
    with writing(device, device.file(), "--out", "run", "--steps", "12") as process:
        process.send_signal(number)
        assert process.result().returncode == 0
    assert not device.slots()
    assert load_run("run").status == "stopped"
    if number == signal.SIGINT:
        device.clock.advance(4 * 3600)
        assert "with --write" in refusal("run", "--resume", "run")
        assert printed_json("run", "--resume", "run", "--write")["status"] == "done"
        assert [step.observation.step for step in load_run("run").transitions()] == list(range(12))


@pytest.mark.slow
def test_one_run_at_a_time_and_release_after_a_kill(site):
    device = site()
    config = device.file(bacnet=WAIVED)
    with writing(device, config):
        assert "Another run" in refusal("run", "--config", config, "--controller", "schedule", "--write")
        assert (
            "Another run"
            in zonepilot("bacnet", "release", "--config", config, ZONEPILOT_STATE="other").stderr
        )
    assert len(device.slots()) == 2
    assert "Released 4 point" in zonepilot("bacnet", "release", "--config", config).stdout
    assert not device.slots()


@pytest.mark.slow
def test_a_restart_frees_what_a_killed_run_left_even_if_the_site_file_has_changed(site):
    device = site()
    with writing(device, device.file(bacnet=WAIVED)):
        pass
    assert len(device.slots()) == 2
    del device.table["zones"][ZONES[1]]
    _, seen = device.trial(2, bacnet={"priority": 13})
    assert seen == [{}]


@pytest.mark.slow
def test_the_building_takes_over_by_the_heartbeat_after_a_kill(site):
    device = site()
    with writing(device, device.file()):
        pass
    assert "priority 12" in device.command("show")
    device.clock.advance(6 * 3600)
    assert "priority" not in device.command("show")


@pytest.mark.slow
def test_an_independent_client_sees_our_writes_and_releases(site):
    if not (shutil.which("node") and (PEER / "node_modules").exists()):
        pytest.skip("The independent client is not installed: make peer")
    device = site(speed=1800)

    def slots():
        port = device.server.address.partition(":")[2]
        with bound_socket("127.0.0.1", 0) as free:
            own = str(free.getsockname()[1])
        return json.loads(subprocess.check_output(["node", PEER / "slots.js", own, port, "1"], timeout=30))

    during = []
    device.trial(2, {1: lambda: during.extend(slots())})
    assert during == [None] * 11 + [pytest.approx(15.6)] + [None] * 4
    assert slots() == [None] * 16


@pytest.mark.slow
def test_a_rehearsal_takes_two_commands():
    serve = [*COMMAND, "bacnet", "serve", "--port", "0", "--speed", "3600", "--building", "OneRoom"]
    with subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        try:
            wait_until(Path("site.toml").exists)
            flags = ("--plant", "bacnet", "--config", "site.toml", "--controller", "schedule", "--steps", "2")
            assert printed_json("run", *flags)["released_share"] == 1
            print("show", file=server.stdin, flush=True)
            assert "2017-04-11" in server.stdout.readline()
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.mark.slow
def test_check_drafts_the_site_and_never_writes(site):
    device = site(zones=None)
    listed = zonepilot("bacnet", "check", device.server.address, "--out", "draft.toml")
    assert "CORE_ZN Heating Setpoint" in listed.stdout
    drafted = tomllib.loads(Path("draft.toml").read_text())["bacnet"]
    assert "Electricity Meter" in listed.stdout.splitlines()[-2]
    assert "1 point(s) are unmapped" in listed.stderr
    assert list(drafted["zones"].values()) == [
        each | {"write": False} for each in device.table["zones"].values()
    ]
    assert all(drafted[key] == device.table[key] for key in ("outdoor", "irradiance", "enable", "heartbeat"))
    flags = ("--model", "openai:gpt-5", "--controller", "adaptive", "--notes", "notes.txt")
    page = zonepilot("bacnet", "check", "--config", "draft.toml", *flags)
    assert page.returncode == 0
    for words in (
        "Priority 12",
        "note, to openai:gpt-5 at api.openai.com",
        "needs bacnet.until",
        "device's clock says 2017",
    ):
        assert words in page.stdout
    assert not device.writes


@pytest.mark.slow
def test_check_names_each_point_that_will_not_do(site):
    device = site()
    device.table["zones"][ZONES[0]] |= {
        "sensor": "AI6",
        "heating_setpoint": "AV9001",
        "cooling_setpoint": "AV77",
    }
    device.server.call(lambda: setattr(device.server.rehearsal.others["heartbeat"], "presentValue", 20.0))
    page = zonepilot("bacnet", "check", "--config", device.file(bacnet=WAIVED | {"temp_unit": "C"}))
    assert page.returncode == 1
    for words in ("its units are watts", "not commandable", "unknown-object", "THERE IS NO HEARTBEAT"):
        assert words in page.stdout


def test_a_draft_leaves_out_what_is_not_a_zones():
    names = [
        "VAV-1.ZN-T",
        "VAV-1.DA-T",
        "VAV-1.HTG-SP",
        "VAV-1.CLG-SP",
        "AHU SupplyAirTemp",
        "AHU Supply Air Setpoint",
    ]
    points = [
        Found(point_of("", "analog-value", i), name, 70, "degrees-fahrenheit", True)
        for i, name in enumerate(names)
    ]
    keys = {"sensor": 0, "heating_setpoint": 2, "cooling_setpoint": 3}
    expected = {key: f"analog-value:{i}" for key, i in keys.items()} | {"write": False}
    assert draft(points) == {"zones": {"VAV 1": expected}}


def test_a_rehearsals_meter_rises_before_the_room_does(site):
    device = site(zones=None, building="OneRoom", start="01-16", weather="Cool_Humid")
    (points,) = device.server.rehearsal.zones.values()

    def read_after(minutes):
        device.clock.advance(60 * minutes)
        device.command("show")
        return device.server.call(lambda: (points["sensor"].presentValue, points["hvac"].presentValue))

    (night_c, night_w), (morning_c, morning_w) = read_after(295), read_after(5)
    assert morning_c == pytest.approx(night_c, abs=0.1)
    assert morning_w > 1.5 * night_w > 0


@pytest.mark.slow
def test_a_shadow_run_is_fitted_and_the_saving_estimated(site):
    device = site(zones=None, building="OneRoom", start="01-16", weather="Cool_Humid")
    run(Settings(**device.values(controller="schedule", step_s=1800, steps=192, out="shadow")))
    fitted = zonepilot("fit", "shadow")
    assert fitted.returncode == 0, fitted.stderr
    bands = tomllib.loads(Path("shadow-schedule.toml").read_text())["band"]
    assert {(band["low_c"], band["high_c"]) for band in bands} == {(18, 27), (21.5, 23.5)}
    flags = [*fitted.stdout.partition("To run it: zonepilot ")[2].split(), "--controller", "schedule"]
    flags += ["--start", "02-06", "--weather", "Cool_Humid", "--steps", "72", "--demos", "none"]
    estimate, truth = printed_json(*flags), printed_json(*flags, "--building", "OneRoom")
    savings = [
        1 - each["energy_kwh"] / each["baselines"]["present"]["energy_kwh"] for each in (estimate, truth)
    ]
    assert savings[0] == pytest.approx(savings[1], abs=0.06)
    assert savings[0] > 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({"heartbeat": None}, (), "waive_heartbeat"),
        ({"until": None}, (), "bacnet.until"),
        ({}, ("--no-guard",), "always has the guard on"),
        ({}, ("--actuation", "valve"), "never valve"),
        ({}, ("--plant", "simulator"), "--write goes with --plant bacnet"),
    ],
)
def test_writing_is_refused_without_its_safeguards(site, changes, flags, message):
    device = site()
    assert message in refusal("run", "--config", device.file(bacnet=changes), "--write", *flags)
    assert not device.writes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("write = true", "Give --write"),
        ("bacnet.priority = 8", "belong to life safety and operators"),
        ('bacnet.time_zone = "CEST"', "Unknown time zone"),
        ('bacnet.hours = "9-5"', "two ways"),
        ('bacnet.outdoor = "AI1"', "has no device"),
        ('bacnet.outdoor = "AI1@255.255.255.255"', "not one device's address"),
        ('bacnet.outdoor = "AI1@2001:5"', "router of network 2001"),
        ('bacnet = {outdoor = "AI1@192.0.2.1", speed = 60}', "for rehearsing"),
        ('bacnet.enable = "AV1@127.0.0.1"', "must be a binary point"),
        ('bacnet.zones.a = {device = "127.0.0.1", sensor = "AI1"}', "zones.a: Give heating_setpoint"),
        ('bacnet.zones.a = {device = "127.0.0.1", sensor = "AI1", setpoint = "AI2"}', "is an input"),
        ('bacnet.zones.a = {device = "127.0.0.1", sensor = "AV1", setpoint = "av:1"}', "mapped twice"),
    ],
)
def test_mistakes_in_a_site_file_are_named(text, message):
    Path("site.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        load_settings(Path("site.toml"), {})
