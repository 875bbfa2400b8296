"""Claims, overrides and release over a protocol that has no priority arrays."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest
from rehearsed import ManualClock

from zonepilot import Action
from zonepilot.core.units import FAHRENHEIT
from zonepilot.plants.live.driver import SILENT, Driver, Point, Reading
from zonepilot.plants.live.point_plant import PointPlant
from zonepilot.plants.live.release import release_site
from zonepilot.plants.live.setpoints import WriteLimits
from zonepilot.plants.live.site_map import PointSite, SiteMap, Zone

KEYS = ("sensor", "heating_setpoint", "cooling_setpoint")
OWN, OURS = [64, 80], [68, 77]  # in °F


class House(Driver):
    """Two thermostats in °F, whose writes never expire. `take` is what they make of a write."""

    def __init__(self, device):
        self.zones = {zone: [Point(device, f"{zone}.{key}") for key in KEYS] for zone in ("den", "loft")}
        self.state = {
            at: each for row in self.zones.values() for at, each in zip(row, [70, *OWN], strict=True)
        }
        self.beat = Point(device, "beat")
        self.state[self.beat], self.silent, self.take = 0, False, lambda point, value: value
        self.time, self.held = ManualClock("UTC", datetime(2027, 1, 4), 1), Path("state", device, "held.json")
        zones = [
            Zone(name=name, points=dict(zip(KEYS, row, strict=True)), heartbeat=self.beat)
            for name, row in self.zones.items()
        ]
        self.site = PointSite(
            plant="house",
            name="House",
            map=SiteMap(tuple(zones)),
            connect=lambda: self,
            poll_s=600,
            stale_h=48,
        )

    def read(self):
        if self.silent:
            return dict.fromkeys(self.state, Reading(problem=SILENT.cause))
        readings = {at: Reading(FAHRENHEIT.to_c(each), scale=FAHRENHEIT) for at, each in self.state.items()}
        return readings | {self.beat: Reading(self.state[self.beat])}

    def values(self, points):
        return {point: SILENT if self.silent else self.state[point] for point in points}

    def write(self, values):
        if self.silent:
            return dict.fromkeys(values, SILENT)
        self.state |= {point: self.take(point, value) for point, value in values.items()}
        return {}

    def clock(self):
        return self.time

    def close(self):
        pass

    def setpoints(self, zone):
        return [round(self.state[point], 3) for point in self.zones[zone][1:]]

    def turn(self, zone, heating_f):
        self.state[self.zones[zone][1]] = heating_f

    def open(self, write=True):
        return closing(PointPlant(self.site, 3600, write, 60, {}))


@pytest.fixture
def house(monkeypatch):
    monkeypatch.setenv("ZONEPILOT_STATE", str(Path("state").absolute()))
    return House(f"house{os.getpid()}")


def step(plant, heating_c=20, meanwhile=lambda: None):
    """Why each zone was left to the building."""
    finish = plant.write(Action(heating_setpoint_c=[heating_c] * 2, cooling_setpoint_c=[25, 25]))
    meanwhile()
    plant.sleep(plant.seconds_left())
    return finish().release_reasons


def test_a_release_writes_back_the_value_from_before_the_first_write(house):
    with house.open() as plant:
        assert step(plant, 19) == step(plant) == ("", "")
        assert house.setpoints("den") == house.setpoints("loft") == OURS
        assert house.state[house.beat] > 1
    assert house.setpoints("den") == house.setpoints("loft") == OWN
    assert json.loads(house.held.read_text())["held"] == []


def test_the_old_value_is_on_the_disk_before_the_write(house):
    def take(point, value):
        if point != house.beat:
            assert json.loads(house.held.read_text())["saved"][point.name] in OWN
        return value

    house.take = take
    with house.open() as plant:
        assert step(plant) == ("", "")


@pytest.mark.parametrize("turned_f", [72, OWN[0]])
def test_a_turn_of_the_dial_wins_for_some_hours_and_is_what_a_later_release_returns_to(house, turned_f):
    with house.open() as plant:
        reasons = [step(plant, meanwhile=lambda: house.turn("den", turned_f))]
        reasons += [step(plant) for _ in range(4)]
        assert all("overrides" in den and not loft for den, loft in reasons)
        assert (house.setpoints("den"), house.setpoints("loft")) == ([turned_f, OWN[1]], OURS)
        assert step(plant) == ("", "")
        assert house.setpoints("den") == OURS
    assert house.setpoints("den") == [turned_f, OWN[1]]


def test_an_override_is_seen_on_the_way_out_outlasts_a_restart_and_is_prolonged_by_another_turn(house):
    with house.open() as plant:
        step(plant)
        house.turn("den", 72)
    assert (house.setpoints("den"), house.setpoints("loft")) == ([72, OWN[1]], OWN)
    with house.open() as plant:
        reasons = [step(plant), step(plant, meanwhile=lambda: house.turn("den", 73))]
        reasons += [step(plant) for _ in range(4)]
        assert all("overrides" in den for den, _ in reasons)
        assert house.setpoints("den") == [73, OWN[1]]


def test_the_buildings_own_schedule_is_no_override_of_a_point_that_we_do_not_hold(house):
    with house.open() as plant:
        house.turn("den", 62)
        assert step(plant) == ("", "")
    assert house.setpoints("den") == [62, OWN[1]]


KILLED = """
import os, runpy, signal, sys
tests = runpy.run_path(sys.argv[1])
house = tests["House"](sys.argv[2])
with house.open() as plant:
    tests["step"](plant)
    print(house.setpoints("den"), flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.slow
def test_after_a_kill_a_restart_or_a_release_restores_all_that_no_person_has_changed(house):
    path = os.pathsep.join(sys.path)
    command = [sys.executable, "-c", KILLED, __file__, house.beat.device]
    killed = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONPATH": path})
    assert (killed.returncode, json.loads(killed.stdout)) == (-9, OURS), killed.stderr
    shutil.copy(house.held, "left.json")

    def as_left():
        shutil.copy("left.json", house.held)
        house.state |= {
            at: each for row in house.zones.values() for at, each in zip(row[1:], OURS, strict=True)
        }
        house.turn("den", 72)

    as_left()
    with house.open(write=False):
        assert house.setpoints("loft") == OURS
    assert release_site(house.site) == 3
    assert (house.setpoints("den"), house.setpoints("loft")) == ([72, OWN[1]], OWN)
    as_left()
    with house.open() as plant:
        assert (house.setpoints("den"), house.setpoints("loft")) == ([72, OWN[1]], OWN)
        assert "overrides" in step(plant)[0]


def test_a_silent_house_raises_alarms_and_keeps_its_saved_values(house):
    alarms = {}
    with house.open() as plant:
        plant.on_alarms = alarms.update
        step(plant, meanwhile=lambda: setattr(house, "silent", True))
        assert "does not answer" in step(plant)[0]
        assert {key.split()[0] for key in alarms} == {"silent", "held"}
        house.silent = False
        plant.observe()
        assert house.setpoints("den") == OWN
        assert step(plant) == ("", "")
    assert house.setpoints("den") == OWN


@pytest.mark.parametrize("shown_f", [66, OWN[0]], ids=["clamped", "ignored"])
def test_a_write_that_does_not_read_back_is_undone_and_is_no_override(house, shown_f):
    house.take = lambda point, value: shown_f if point == house.zones["den"][1] and value > 65 else value
    with house.open() as plant:
        assert "reads back another value" in step(plant)[0]
        assert (house.setpoints("den"), house.setpoints("loft")) == (OWN, OURS)
        house.take = lambda point, value: value
        assert step(plant) == ("", "")


def test_a_release_that_is_ignored_fails_the_run_and_can_be_made_later(house):
    def ignoring():
        with house.open() as plant:
            step(plant)
            house.take = lambda point, value: house.state[point]

    with pytest.raises(RuntimeError, match=r"kept our value.*zonepilot house release"):
        ignoring()
    house.take = lambda point, value: value
    assert release_site(house.site) == 4
    assert house.setpoints("den") == OWN


def test_claims_with_no_saved_value_stop_all_writing(house):
    house.held.parent.mkdir(parents=True)
    house.held.write_text(json.dumps({"format": 1, "held": [["den.heating_setpoint", 0]]}))
    with pytest.raises(ValueError, match=r"held\.json is damaged"), house.open():
        pass


class Slow(House):
    """As over a cloud: a write shows only when it is delivered. Its dials have whole °F, 60 to 86."""

    def __init__(self, device):
        super().__init__(device)
        zones = tuple(replace(each, heartbeat=None) for each in self.site.map.zones)
        self.site = replace(self.site, map=SiteMap(zones), min_write_s=7300, settle_s=5000, rounding=1)
        self.writes, self.on_the_way, self.is_holding = [], {}, None

    def read(self):
        return {at: replace(each, step=1, ends=(60, 86)) for at, each in super().read().items()}

    def write(self, values):
        self.writes += [value for point, value in values.items() if point == self.zones["den"][1]]
        self.on_the_way |= values
        return {}

    def deliver(self):
        self.state, self.on_the_way = self.state | self.on_the_way, {}

    def keep_alive(self, is_holding):
        self.is_holding = is_holding


@pytest.fixture
def slow(house):
    return Slow(house.beat.device)


def test_a_slow_thermostat_is_waited_for_and_written_seldom_even_across_a_restart(slow):
    with slow.open() as plant:
        assert step(plant, 20.2, slow.deliver) == ("", "")
        assert step(plant, 21) == ("", "")
        assert (slow.writes, slow.is_holding) == ([68], True)
        assert step(plant, 10, slow.deliver) == ("", "")
        assert slow.writes == [68, 60]
    assert (slow.writes, slow.is_holding) == ([68, 60, OWN[0]], True)  # until it is seen to be back
    slow.deliver()
    with slow.open() as plant:
        assert slow.is_holding is False
        assert step(plant) == ("", "")
    assert set(slow.writes[3:]) <= {OWN[0]}


def test_a_write_that_never_shows_is_told_of_and_is_no_override(slow):
    with slow.open() as plant:
        assert step(plant) == ("", "")
        assert "has not taken" in step(plant)[0]
        assert step(plant) == step(plant, meanwhile=slow.deliver) == ("", "")
        assert slow.setpoints("den") == OURS


def test_a_turn_back_to_the_old_value_wins_once_ours_has_shown(slow):
    with slow.open() as plant:
        step(plant, meanwhile=slow.deliver)
        assert "overrides" in step(plant, meanwhile=lambda: slow.turn("den", OWN[0]))[0]


def test_a_thermostat_with_no_setpoint_within_the_safety_limits_is_never_written(slow):
    limits = dict.fromkeys(slow.zones, WriteLimits(31, 35))
    with closing(PointPlant(slow.site, 3600, True, 60, limits)) as plant:
        assert "no setpoint within the safety limits" in step(plant)[0]
    assert slow.writes == []


@pytest.mark.parametrize(("found_f", "is_override"), [(OWN[0], False), (72, True)], ids=["reset", "turned"])
def test_after_an_outage_the_old_value_is_no_override_and_any_other_is(house, found_f, is_override):
    with house.open() as plant:
        step(plant, meanwhile=lambda: setattr(house, "silent", True))
        house.turn("den", found_f)
        house.silent = False
        assert ("overrides" in step(plant)[0]) == is_override


def test_a_turn_between_a_release_and_the_next_step_wins(house):
    with house.open() as plant:
        step(plant, meanwhile=lambda: setattr(house, "silent", True))
        house.silent = False
        plant.observe()
        house.turn("den", 72)
        assert "overrides" in step(plant)[0]
    assert house.setpoints("den") == [72, OWN[1]]
