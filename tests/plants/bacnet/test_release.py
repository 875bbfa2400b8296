"""A release frees what is ours and nothing else, whatever the disk does."""

import errno
import json
import os
import shutil
import threading
from contextlib import closing
from pathlib import Path

import pytest
from bacpypes3.basetypes import PriorityValue
from command import wait_until, zonepilot
from parts import DATA
from rehearsed import ZONES

from zonepilot import Settings
from zonepilot.core.files import writing
from zonepilot.plants.bacnet.driver import point_site
from zonepilot.plants.live import claims
from zonepilot.plants.live.release import release_site
from zonepilot.runs.config import load_settings

CORE, OTHER = ZONES
HEATING = "heating_setpoint"


def point_claims(device):
    return Path(os.environ["ZONEPILOT_STATE"], device.server.address.replace(":", "-"), "held.json")


def abandon(device):
    """Leaves our setpoints on the device."""
    with pytest.raises(RuntimeError, match="may still be held"):
        device.trial(2, {1: "silent"}, bacnet={"heartbeat": None, "waive_heartbeat": True})
    device.command("clear")
    assert len(device.slots()) == 2


def release(device, **flags):
    return release_site(point_site(Settings(**device.values()).bacnet), **flags)


@pytest.fixture
def break_disk(monkeypatch):
    """From the call on, the state folder is full, or never answers."""
    mended = threading.Event()

    def fail(path, content, hangs):
        if hangs:
            mended.wait(60)
        with writing(path):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def start(hangs):
        monkeypatch.setattr(claims, "write_atomically", lambda *given: fail(*given, hangs))
        if hangs:
            monkeypatch.setattr("zonepilot.plants.live.disk._PATIENCE_S", 0.5)

    yield start
    mended.set()


@pytest.mark.slow
def test_release_leaves_another_systems_values_unless_forced(site):
    device = site()
    abandon(device)
    device.put(CORE, HEATING, 15.7)
    device.put("PERIMETER_ZN_2", HEATING, 19)
    device.table["zones"]["new"] = {"sensor": "AI5", HEATING: "AV5"}
    result = zonepilot("bacnet", "release", "--config", device.file())
    assert device.slots() == {CORE: [pytest.approx(15.7), None], "PERIMETER_ZN_2": [19, None]}
    assert result.returncode == 1
    for words in ("Released 3 point", "analog-value:1@", "--force"):
        assert words in result.stderr
    assert "Released 2 point" in zonepilot("bacnet", "release", "--config", "site.toml", "--force").stdout
    assert not device.slots()


@pytest.mark.slow
@pytest.mark.parametrize("steps", [2, 4])
def test_a_run_neither_overwrites_nor_erases_a_value_that_replaced_its_own(site, steps):
    device = site()
    done, _ = device.trial(steps, {1: lambda: device.put(CORE, HEATING, 19)})
    assert device.slots() == {CORE: [19, None]}
    assert "not known to be ours" in done[-1].release_reasons[0]


def test_a_value_that_the_device_changed_as_it_took_it_is_still_ours(site):
    device = site()

    async def clamp(apdu, usual):
        slots = device.server.rehearsal.zones[CORE][HEATING].priorityArray
        await usual(apdu)
        if slots[11].real:
            slots[11] = PriorityValue(real=17)

    device.intercept("do_WritePropertyRequest", clamp)
    steps, _ = device.trial(1)
    assert "reads back another value" in steps[0].release_reasons[0]
    assert not device.slots()


def test_claims_that_the_first_release_stored_are_read(monkeypatch):
    monkeypatch.setenv("ZONEPILOT_STATE", str(DATA / "format1/state"))
    site = point_site(load_settings(DATA / "format1/site.toml", {}).bacnet)
    with closing(site.connect()) as driver:
        assert claims.PointClaims(site, driver).claims == {(site.map.outputs[0], 12)}


def test_a_list_with_no_values_is_taken_at_its_word(site):
    device = site()
    device.put(CORE, HEATING, 19)
    point_claims(device).parent.mkdir(parents=True)
    point_claims(device).write_text(json.dumps({"format": 1, "held": [["analog-value:1", 12]]}))
    assert release(device) == 1
    assert not device.slots()


@pytest.mark.parametrize("hangs", [False, True])
def test_the_command_releases_when_the_disk_takes_no_writes(site, break_disk, hangs):
    device = site()
    abandon(device)
    break_disk(hangs)
    assert release(device) == 4
    assert not device.slots()


@pytest.mark.slow
@pytest.mark.parametrize("hangs", [False, True])
def test_a_run_releases_and_writes_nothing_unlisted_when_the_disk_takes_no_writes(site, break_disk, hangs):
    device = site()

    def disable():
        break_disk(hangs)
        device.command("disable")
        wait_until(lambda: not device.slots(), 10)
        device.command("clear")

    steps, seen = device.trial(3, {1: disable})
    assert (set(seen[0]), seen[1]) == (set(ZONES), {})
    assert f"held.json: the disk {'does not answer' if hangs else 'is full'}" in steps[2].release_reasons[0]


def test_a_lock_file_that_cannot_be_made_stops_writes_but_no_release(site):
    device = site()

    def restart(device):
        with pytest.raises(ValueError, match=r"Cannot write .*\.lock"):
            device.trial(1)

    for free in (release, restart):
        abandon(device)
        lock = point_claims(device).with_name(".lock")
        lock.unlink(missing_ok=True)
        lock.mkdir()
        free(device)
        assert not device.slots()
        lock.rmdir()


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["cut", "nested", "newer", "no folder", "hangs"])
def test_a_list_that_cannot_be_read_does_not_stop_a_forced_release(site, monkeypatch, caplog, damage):
    device = site()
    abandon(device)
    path = point_claims(device)
    if damage == "no folder":
        shutil.rmtree(path.parent)
        path.parent.touch()
    elif damage == "hangs":
        monkeypatch.setattr("zonepilot.plants.live.disk._PATIENCE_S", 0.5)
        path.unlink()
        os.mkfifo(path)
    else:
        path.write_text({"cut": '{"format', "nested": "[" * 10**5, "newer": '{"format": 2}'}[damage])
    with pytest.raises(RuntimeError, match="--force"):
        release(device)
    assert str(path) in caplog.text
    assert release(device, force=True) == 4
    assert not device.slots()
