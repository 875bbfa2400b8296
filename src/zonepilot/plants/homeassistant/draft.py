"""A site file for a home, with its comfort bands, tariff and history beside it."""

import csv
import io
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import tomli_w

from zonepilot.core.arrays import Floats
from zonepilot.core.files import refuse_existing, write_atomically
from zonepilot.core.safety import SafetyLimits, SafetySettings
from zonepilot.core.units import FAHRENHEIT
from zonepilot.plants.homeassistant import entities
from zonepilot.plants.homeassistant.api import Api
from zonepilot.plants.homeassistant.discovery import Home
from zonepilot.plants.homeassistant.history import recorded
from zonepilot.plants.homeassistant.settings import HALF_BAND_K
from zonepilot.plants.live.roles import BOTH, COOLING, HEATING

# Longer than `min_write_s`, so that no setpoint has to wait.
_STEP_S = 1800
_DAYS, _MINUTES_A_ROW, _LEAST_HOURS, _MOST_OTHERS = 10, 5, 6, 20
_SETBACK_K = 1.0
_ROOM_K = 3.0  # of the band of a thermostat with one side. Plans may store heat or cold in all of a band.
_NOMINAL_PRICE = 0.2


class _Past(NamedTuple):
    """Each minute's timestamp, and values in SI by zone and role. The site's own have no zone."""

    seconds: Floats
    values: dict[tuple[str, str], Floats]


def write_draft(api: Api, home: Home, out: Path) -> list[str]:
    """Returns what to tell the user. Nothing is written unless all can be."""
    past, remarks = _past(api, home), [*home.remarks]
    paths = {key: out.with_name(f"{out.stem}-{key}.toml") for key in ("comfort", "tariff")}
    paths["history"] = out.with_name(f"{out.stem}-history.csv")
    values: dict[str, Any] = {
        "format": 1,
        "plant": "homeassistant",
        "controller": "adaptive",
        "step_s": _STEP_S,
    }
    values |= {"units": "ip"} if home.scale == FAHRENHEIT else {}
    texts = {"comfort": _comfort(home, past)}
    if home.site.price:
        now = entities.reading(home.states[home.site.price], "price", home.scale).value
        price = round(abs(now), 4) if abs(now) > 0.001 else _NOMINAL_PRICE
        texts["tariff"] = (
            f"# {home.site.price} takes the place of this, once it has been read.\nprice_per_kwh = {price}\n"
        )
        values["objective"] = "cost"
        remarks.append(f"If you heat with gas, give its gas_price_per_kwh in {paths['tariff'].name}.")
    columns = _columns(home, past)
    if columns and find_spec("pandas"):
        texts["history"], values["history_file"] = _csv(past, columns), _history_file(columns)
    else:
        why = (
            "it needs the extra `data`"
            if columns
            else f"that needs {_LEAST_HOURS} h of a thermostat and the weather"
        )
        remarks.append(f"There is no head start from history: {why}.")
    values |= {key: paths[key].name for key in texts}
    values["homeassistant"] = home.site.model_dump(exclude_defaults=True)
    comments = [
        f"# {key} might also be {each}\n"
        for key, found in home.others.items()
        for each in found[:_MOST_OTHERS]
    ]
    files = {paths[key]: text for key, text in texts.items()} | {
        out: "".join(comments) + tomli_w.dumps(values)
    }
    for path in files:
        refuse_existing(path)
    for path, text in files.items():
        write_atomically(path, text.encode())
    return remarks


def _past(api: Api, home: Home) -> _Past:
    end = time.time() // (60 * _MINUTES_A_ROW) * 60 * _MINUTES_A_ROW
    seconds = end + 60.0 * np.arange(-_DAYS * 1440, 0)
    values: dict[tuple[str, str], Floats] = {}
    roles = [(zone, role, *point.name.split("/")) for zone, role, point in home.site.map.roles]
    for entity, group in groupby(roles, lambda each: each[2]):
        zones, keys, _, parts = zip(*group, strict=True)
        rows = recorded(api, entity, [*parts], seconds, home.scale)
        values |= {
            ("" if key == "meter" else zone, key): row
            for zone, key, row in zip(zones, keys, rows, strict=True)
        }
    if (meter := home.site.meter) and home.states[meter]["attributes"]["unit_of_measurement"] in entities.KWH:
        gains_kwh = np.diff(values["", "meter"], append=np.nan)
        values["", "meter"] = np.where(gains_kwh >= 0, gains_kwh * 60_000, np.nan)
    return _Past(seconds, values)


def _comfort(home: Home, past: _Past) -> str:
    limits = SafetyLimits.of(SafetySettings(), ("any",))
    ends_c = float(limits.low_c[0]), float(limits.high_c[0])
    unit = "f" if home.scale == FAHRENHEIT else "c"

    def band(low_c: float, high_c: float) -> dict[str, float]:
        sides = {
            "low": np.clip(low_c, ends_c[0], ends_c[1] - 1),
            "high": np.clip(high_c, ends_c[0] + 1, ends_c[1]),
        }
        return {f"{side}_{unit}": round(float(home.scale.shown(each)), 1) for side, each in sides.items()}

    bands = [
        {"zones": zone, **when, **band(*sides_c), "occupied": is_occupied}
        for zone in home.site.zones
        for when, sides_c, is_occupied in _usual(home, past, zone)
    ]
    lead = "# Each thermostat's usual setpoints by the hour, or its present ones. Make them what you want.\n"
    tables = (f"\n[[band]]\n{tomli_w.dumps(each)}" for each in bands)
    return lead + tomli_w.dumps(band(*ends_c)) + "".join(tables)


def _usual(home: Home, past: _Past, zone: str) -> Iterator[tuple[dict[str, str], tuple[float, float], bool]]:
    """The median setpoints of each stretch of hours, and whether they are no setback."""
    own = next(each for each in home.site.map.zones if each.name == zone)
    times = [
        datetime.fromtimestamp(each, ZoneInfo(str(home.site.time_zone))) for each in past.seconds[30::60]
    ]
    hours, is_weekend = np.array([(each.hour, each.weekday() > 4) for each in times]).T
    sides = np.full((2, 2, 24), np.nan)  # by side, weekend and hour
    for side, role, usual_c in ((0, HEATING, 20.0), (1, COOLING, 25.0)):
        if not (point := own.points.get(role) or own.points.get(BOTH)):
            continue
        entity, part = point.name.split("/")
        history_c = past.values[zone, role if role in own.points else BOTH][30::60]
        present_c = entities.reading(home.states[entity], part, home.scale).value
        for weekend, hour in np.ndindex(2, 24):
            choices = (
                history_c[(hours == hour) & (is_weekend == weekend)],
                history_c[hours == hour],
                [present_c, np.nan],
            )
            known = next(
                (found for each in choices if (found := sorted(filter(np.isfinite, each)))), [usual_c]
            )
            sides[side, weekend, hour] = known[(len(known) - side) // 2]
        sides[side] += (BOTH in own.points) * HALF_BAND_K * (2 * side - 1)
    sides[1] = np.where(np.isnan(sides[1]), sides[0].max() + _ROOM_K, sides[1])
    sides[0] = np.where(np.isnan(sides[0]), sides[1].min() - _ROOM_K, sides[0])
    is_setback = (sides[0] < sides[0].max() - _SETBACK_K) | (sides[1] > sides[1].min() + _SETBACK_K)
    is_same = np.array_equal(sides[:, 0], sides[:, 1])
    for weekend, days in enumerate(["Mon-Sun"] if is_same else ["Mon-Fri", "Sat-Sun"]):
        for _, group in groupby(range(24), lambda hour: sides[:, weekend, hour].tobytes()):  # noqa: B023
            first, *rest = group
            when = {"days": days, "hours": f"{first:02}:00-{first + len(rest) + 1:02}:00"}
            yield when, (sides[0, weekend, first], sides[1, weekend, first]), not is_setback[weekend, first]


def _columns(home: Home, past: _Past) -> dict[tuple[str, str], Floats]:
    """By their key in `[history_file]` and their zone. There are none unless they can teach something."""
    keys = {"sensor": ["zone"], BOTH: [HEATING, COOLING], "meter": ["electricity"]}
    has_outdoor = np.isfinite(past.values.get(("", "outdoor"), past.seconds * np.nan))
    lengths = {key: (np.isfinite(each) & has_outdoor).sum() / 60 for key, each in past.values.items()}
    columns = {
        (key, zone): values + (role == BOTH) * HALF_BAND_K * (1 if key == COOLING else -1)
        for (zone, role), values in past.values.items()
        if min(lengths[zone, role], lengths.get((zone, "sensor"), np.inf)) >= _LEAST_HOURS
        for key in keys.get(role, [role])
    }
    return columns if any(key in (HEATING, COOLING) for key, _ in columns) else {}


def _heading(key: str, zone: str) -> str:
    return f"{key} of {zone}" if zone else key


def _history_file(columns: dict[tuple[str, str], Floats]) -> dict[str, str]:
    return {key: _heading(key, zone and "*") for key, zone in columns}


def _csv(past: _Past, columns: dict[tuple[str, str], Floats]) -> str:
    """Power and run time are the means over the row's minutes, and the rest are as it starts."""
    units = {"electricity": "W", "hvac": "%"}
    rows = []
    for (key, _), values in columns.items():
        minutes = values.reshape(-1, _MINUTES_A_ROW)
        rows.append(minutes.mean(axis=1) * (100 if key == "hvac" else 1) if key in units else minutes[:, 0])
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["time", *(f"{_heading(*each)} [{units.get(each[0], '°C')}]" for each in columns)])
    for second, row in zip(past.seconds[::_MINUTES_A_ROW], np.array(rows).T, strict=True):
        if np.isfinite(row).any():
            cells = ("" if np.isnan(each) else round(float(each), 2) for each in row)
            writer.writerow([datetime.fromtimestamp(second, UTC).isoformat(), *cells])
    return text.getvalue()
