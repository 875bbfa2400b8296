"""Edits of the site file, and of the files that it names, under a running service."""

import signal
from pathlib import Path

import pytest
from command import refusal
from parts import written
from served import eventually, site_file

from zonepilot.app.service.site_file import SiteFile, Versions
from zonepilot.core.errors import InputError, RunError

QUICK = {"controller": "schedule", "step_s": 3600}
SPEED = 36_000  # ten steps a second
GYM = "PERIMETER_ZN_4"
BAND = "low_c = {}\nhigh_c = 25\n"
BACNET = """plant = "bacnet"
[bacnet]
name = "{}"
device = "127.0.0.1:{}"
time_zone = "UTC"
zones.hall = {{sensor = "analog-input:1", heating_setpoint = "analog-value:1"}}
"""


def prices(price):
    return f"time,price (EUR/kWh)\n2027-01-01 00:00,{price}\n2028-01-01 00:00,{price}\n"


def wait_for(service, what, expected):
    eventually(lambda: what() == expected)
    assert service.client.get("/healthz").status_code == 200


@pytest.mark.slow
def test_an_edit_takes_effect_and_a_bad_one_leaves_the_last_good_in_force(serve):
    def price():
        query = "SELECT cost / energy_kwh FROM steps WHERE energy_kwh > 0 ORDER BY id DESC LIMIT 1"
        return [round(each, 6) for (each,) in service.rows(query)]

    def low_c():
        return service.zones()[GYM]["low_c"]

    values = QUICK | {"comfort": "comfort.toml", "tariff": "tariff.toml"}
    written("comfort.toml", BAND.format(20))
    written("tariff.toml", 'electricity = "prices.csv"')
    written("prices.csv", prices(0.1))
    service = serve(site_file(**values), speed=SPEED)
    wait_for(service, price, [0.1])
    written("prices.csv", prices(0.3))
    written("comfort.toml", BAND.format(21))
    site_file(units="ip", **values)
    wait_for(
        service, lambda: (price(), low_c(), service.get("/building")["site"]["units"]), ([0.3], 21, "ip")
    )
    assert "Learning again" not in service.logged

    written("comfort.toml", BAND.format(19) + '[[band]]\nzones = ["attic"]\nlow_c = 10')
    eventually(lambda: "attic" in service.alarms().get("site file", ""))
    written("comfort.toml", "")
    eventually(lambda: "comfort.toml is empty" in service.alarms().get("site file", ""))
    (alarm,) = service.get("/alarms")["open"]
    service.post(f"/alarms/{alarm['id']}/acknowledge")
    Path("prices.csv").unlink()
    service.restart()
    service.wait_steps(3)
    assert (price(), low_c()) == ([0.3], 21)
    assert [each["acknowledged_by"] for each in service.get("/alarms")["open"]] == ["first operator"]

    written("comfort.toml", BAND.format(22))
    eventually(lambda: "prices.csv" in service.alarms().get("site file", ""))
    written("prices.csv", prices(0.2))
    wait_for(service, lambda: (price(), low_c(), service.alarms()), ([0.2], 22, {}))
    times = service.rows("SELECT start, time FROM steps JOIN samples ON step = id")
    assert [start for start, _ in times[1:]] == [end for _, end in times[:-1]]
    assert service.logged.count("Took up") == 1, "Only the mend, since the restart."


@pytest.mark.slow
def test_zones_come_and_go_and_limits_tighten_under_the_operators_instructions(serve):
    def edit(zones, **safety):
        written("house.toml", "".join(f"[zones.{each}]\nfloor_m2 = 20\n" for each in zones))
        return site_file(building="house.toml", aliases={}, safety=safety, step_s=3600)

    service = serve(edit(["hall", "loft"]), speed=SPEED)
    warm, cool = {"low_c": 27, "high_c": 29}, {"low_c": 17, "high_c": 25}
    weekly = [
        {"zones": [zone], "days": "Mon-Sun", "occupied": band, "unoccupied": band}
        for zone, band in (("hall", warm), ("loft", cool))
    ]
    holidays = [{"name": "works", "first": "2027-01-01", "last": "2027-12-31", "zones": ["loft"]}]
    service.call("PUT", "/schedule", {"weekly": weekly, "holidays": holidays})
    service.call("PUT", "/zone/hold", warm | {"hours": 300, "version": 0}, name="loft")
    service.post(f"/notes/{service.note('The loft is closed on 2027-03-01.')['id']}/approve")
    wait_for(service, lambda: service.zones()["hall"]["low_c"], 27)

    edit(["hall", "loft"], high_c=26)
    eventually(lambda: "beyond the safety limits of hall" in service.alarms().get("schedule", ""))
    service.wait_steps(8)
    assert all(each["heating_setpoint_c"] <= 26 for each in service.zones().values())
    edit(["cellar", "hall"])
    wait_for(service, lambda: [*service.zones()], ["cellar", "hall"])
    service.wait_steps(2)
    assert not service.alarms().keys() & {"schedule", "site file", "stopped", "controller"}
    assert "could not be learnt" not in service.logged
    assert service.get("/notes")[0]["id"] == 1
    count, month = service.rows("SELECT count(*), max(electric_kw), sum(demand_cost) FROM steps")[0], 31 * 24
    assert count[2] == pytest.approx(20 * count[1] * count[0] / month)

    edit(["stable"])
    eventually(lambda: "other zones" in service.alarms().get("site file", ""))
    service.wait_steps(2)
    assert service.stop(signal.SIGINT) == 0
    other = site_file("other.toml", step_s=3600)
    assert "building is house" in refusal("serve", "--config", other, "--state", service.state, "--port", 0)


def versions_of(text, stored=None, name="site.toml"):
    alarms = []
    return Versions(
        SiteFile(Path(written(name, text)), False), stored, lambda _, text: alarms.append(text)
    ), alarms


def test_a_real_building_is_known_by_its_name_and_its_device():
    stored = versions_of(BACNET.format("Annex", 1))[0].latest
    for name, port in (("New name", 1), ("Annex", 2)):
        assert versions_of(BACNET.format(name, port), stored)[0].edit
        with pytest.raises(InputError, match="use another --state"):
            versions_of(BACNET.format(name, port), stored, "other.toml")
    assert versions_of(BACNET.format("Annex", 1), stored, "moved.toml")[0].edit
    versions, alarms = versions_of(BACNET.format("Depot", 2), stored)
    assert versions.apply(lambda each: each.settings.bacnet.name) == "Annex"
    assert "bacnet.name is Annex" in alarms[-1]


def test_an_edit_is_not_blamed_while_the_last_good_version_fails_too():
    def silent(version):
        raise RunError("Nothing answers.")

    stored = versions_of(BACNET.format("Annex", 1))[0].latest
    versions, alarms = versions_of(BACNET.format("Annex", 2), stored)
    with pytest.raises(RunError):
        versions.apply(silent)
    assert versions.apply(lambda each: each.settings.bacnet.device) == "127.0.0.1:2"
    assert not any(alarms)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# nothing yet\n", "is empty"),
        ('actuation = "valve"', "drives setpoints"),
        ('faults = [{kind = "sensor_drift", size = 1}]', "needs end_h"),
    ],
)
def test_what_cannot_be_served_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        versions_of(text)
