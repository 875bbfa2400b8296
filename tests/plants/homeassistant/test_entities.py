"""What needs no Home Assistant: its states as integrations give them, and a site file's mistakes."""

import socket
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from zonepilot.core.errors import InputError
from zonepilot.core.units import CELSIUS
from zonepilot.plants.homeassistant.api import Api, UnreachableError
from zonepilot.plants.homeassistant.entities import reading
from zonepilot.plants.homeassistant.prices import Prices
from zonepilot.plants.homeassistant.settings import HomeAssistantSettings

NOW = datetime(2027, 1, 4, 10, 5, tzinfo=ZoneInfo("Europe/Oslo"))
LOUNGE = {"entity": "climate.lounge", "kind": "heat"}


def state(value, entity="sensor.a", **attributes):
    return {"entity_id": entity, "state": value, "attributes": attributes}


@pytest.mark.parametrize(
    ("given", "part", "wanted"),
    [
        (state("1.5", unit_of_measurement="kW"), "meter", 1500),
        (state("1500", unit_of_measurement="Wh"), "meter", 1.5),
        (state("unknown", unit_of_measurement="W"), "meter", None),
        (state("inf", unit_of_measurement="W"), "meter", None),
        (state("-20", unit_of_measurement="EUR/MWh"), "price", -0.02),
        (state("31", unit_of_measurement="Øre/kWh"), "price", 0.31),
        (state("50", unit_of_measurement="°F"), "outdoor", 10),
        (state("rainy", "weather.a", temperature=50, temperature_unit="°F"), "outdoor", 10),
        (state("heat", temperature=None, target_temp_low=19, target_temp_high=25), "heat", 19),
        (state("cool", temperature=24), "heat", None),
        (state("auto", temperature=21), "single", None),
        (state("off", current_temperature=18), "current", 18),
        (state("unavailable", current_temperature=18), "current", None),
        (state("cool", hvac_action="cooling"), "action", -1),
        (state("heat"), "action", None),
    ],
)
def test_a_state_gives_its_value_in_si_or_a_problem(given, part, wanted):
    found = reading(given, part, CELSIUS)
    assert (None if found.problem else found.value) == (wanted and pytest.approx(wanted))


@pytest.mark.parametrize(("shown", "at_five"), [("20", 0.9), ("25", 0.25)], ids=["the same", "with fees"])
@pytest.mark.parametrize("keys", [("start", "value"), ("time", "price")])
def test_prices_to_come_are_taken_only_if_they_agree_with_the_sensor(keys, shown, at_five):
    hours = [NOW.replace(minute=0) + timedelta(hours=each) for each in range(12)]
    listed = [
        dict(zip(keys, (each.isoformat(), 90 if each.hour == 17 else 20), strict=True)) for each in hours
    ]
    prices = Prices("sensor.a")
    prices.add(
        state(shown, unit_of_measurement="c/kWh", prices=listed, today=[1, 2], odd=[{"start": 3}]), NOW
    )
    times = np.array(["2027-01-04T10:10", "2027-01-04T17:40"], "datetime64[s]")
    assert prices.rate.at(times) == pytest.approx([float(shown) / 100, at_five])


def test_with_no_list_plans_go_by_the_same_time_a_week_before():
    prices = Prices("sensor.a")
    for hours in (-8 * 24, -7 * 24 + 7, -24 + 7, 0):
        time = NOW + timedelta(hours=hours)
        prices.add(state(str(time.day + time.hour / 100), unit_of_measurement="$/kWh"), time)
    assert prices.rate.at(np.array(["2027-01-04T17:10"], "datetime64[s]")) == pytest.approx([28.17])


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"url": "http://user:secret@127.0.0.1"}, "url"),
        ({"url": "http://127.0.0.1:99999"}, "port"),
        ({"zones": {"a": LOUNGE, "b": LOUNGE}}, "twice"),
        ({"zones": {"a": LOUNGE | {"entity": "climate.a/../../services"}}}, "entity"),
        ({"token_env": "eyJhbGci.secret"}, "token_env"),
        ({"speed": 10}, "127.0.0.1"),
    ],
)
def test_a_mistake_in_the_site_file_is_named_and_no_secret_is_echoed(values, cause):
    with pytest.raises(InputError, match=cause) as caught:
        HomeAssistantSettings.checked(values)
    assert "secret" not in str(caught.value)


def test_an_address_where_nothing_listens_is_named(monkeypatch):
    monkeypatch.setenv("HASS_TOKEN", "a.b.c")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(UnreachableError, match=f"cannot be reached at {url}"):
            Api(HomeAssistantSettings(url=url)).config()
