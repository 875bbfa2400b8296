"""The built-in buildings, climates and cities."""

import json
import lzma
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from zonepilot.core.names import match_name
from zonepilot.physics.geometry import UValues, ZoneBox
from zonepilot.physics.weather import WeatherYear

_DATA = files("zonepilot.inputs") / "data"
_EPW_HEADER_LINES = 8
_EPW_TIME_ZONE, _EPW_DRY_BULB, _EPW_GHI = 8, 6, 13  # fields of the first line, and of each row


def building_names() -> list[str]:
    return list(_table("catalogue")["buildings"])


def climate_names() -> list[str]:
    return list(_table("catalogue")["climates"])


def city_names() -> list[str]:
    return list(_table("catalogue")["monthly_ground_temp_c"])


def own_city(climate: str) -> str:
    """The city where the climate's weather was recorded."""
    return str(_climate(climate)["city"])


def zone_boxes(building: str) -> list[ZoneBox]:
    return [ZoneBox(**zone) for zone in _table("zones")[match_name("building", building, building_names())]]


def u_values(building: str) -> UValues:
    entry = _table("catalogue")["buildings"][match_name("building", building, building_names())]
    return UValues(**entry["u_w_per_m2k"])


@cache
def weather_year(climate: str, city: str) -> WeatherYear:
    """The climate's weather over the city's ground."""
    packed = (_DATA / "weather" / f"{_climate(climate)['file']}.xz").read_bytes()
    lines = lzma.decompress(packed).decode("latin-1").splitlines()
    hourly = np.loadtxt(lines[_EPW_HEADER_LINES:], delimiter=",", usecols=(_EPW_DRY_BULB, _EPW_GHI))
    ground_c = _table("catalogue")["monthly_ground_temp_c"][match_name("city", city, city_names())]
    return WeatherYear(
        name=match_name("weather", climate, climate_names()),
        outdoor_temp_c=hourly[:, 0],
        ghi_w_m2=hourly[:, 1],
        monthly_ground_temp_c=np.array(ground_c),
        time_zone_h=float(lines[0].split(",")[_EPW_TIME_ZONE]),
    )


def _climate(name: str) -> Any:
    return _table("catalogue")["climates"][match_name("weather", name, climate_names())]


@cache
def _table(name: str) -> Any:
    return json.loads((_DATA / f"{name}.json").read_bytes())
