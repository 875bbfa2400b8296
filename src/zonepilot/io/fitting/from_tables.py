"""A log from the CSV files that a building system exports."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from zonepilot.core.errors import InputError
from zonepilot.core.notices import Notices
from zonepilot.core.text import one_line
from zonepilot.io.column_units import Unit, split_unit
from zonepilot.io.fitting.headings import guess_columns
from zonepilot.io.quantities import impossible, in_celsius, in_si, in_w_m2
from zonepilot.io.resampling import Signal, outages, usual_interval_s
from zonepilot.io.settings import (
    HVAC_KINDS,
    METER_KINDS,
    FitSettings,
    HistoryFileSettings,
    LogSettings,
    TrendSettings,
)
from zonepilot.io.trends import Points, Trend, on_one_clock, tell
from zonepilot.thermal.fitting.log import MAX_FIT_STEPS, MAX_FIT_ZONES, Log

_NO_COLUMN = "none"
_AIR_J_M3K = 1206.0  # at 20 °C and sea level, to which flow sensors are set
_SETPOINTS, _HVAC = ("heating_setpoint", "cooling_setpoint"), ("hvac", "cooling", "airflow")
_AIR = {
    "damper": "damper",
    "discharge": "discharge_c",
    "air_handler_supply": "supply_c",
    "fan": "fan",
}  # in a log
_SHARED = ("supply", *_SETPOINTS, "air_handler_supply", "fan")  # one column may serve every zone
_Trends = dict[tuple[str, int], Trend]  # by the key that named each, and its zone


def read_log(paths: Sequence[Path], settings: FitSettings, notices: Notices) -> Log:
    """To fit, at the step that the settings or the readings call for."""
    points = Points(paths, settings, settings.point_column, settings.value_column)
    if not (settings.zone and settings.outdoor and (settings.hvac or settings.cooling or settings.airflow)):
        raise InputError(f"Name the columns with --zone, --outdoor and --hvac. {_listed(points)}")
    zones, trends = _trends(points, settings, notices)
    if len(zones) > MAX_FIT_ZONES:
        raise InputError(f"{len(zones)} zones pass the limit of {MAX_FIT_ZONES} in one fit.")
    finest_s = _finest_s(trends)
    step_s = 60.0 * (settings.step_minutes or (15 if finest_s <= 900 else 30 if finest_s <= 1800 else 60))
    return _on_grid(paths[0].stem, zones, trends, settings, step_s, 60)


def read_history(
    paths: Sequence[Path], settings: HistoryFileSettings, step_s: float, notices: Notices
) -> Log:
    """For a controller to learn from, on the steps of its run."""
    points = Points(paths, settings, settings.point_column, settings.value_column)
    if not (settings.zone and settings.outdoor):
        raise InputError(
            f'Name the columns of {paths[0]}, as in --set history_file.zone="* temp" and '
            f"--set history_file.outdoor=NAME. {_listed(points)}"
        )
    if not any(getattr(settings, each) for each in (*_SETPOINTS, *_HVAC)):
        raise InputError(
            f"With neither setpoints nor HVAC, {paths[0]} teaches nothing. Name its columns as "
            f"history_file.heating_setpoint and cooling_setpoint, or as history_file.hvac. {_listed(points)}"
        )
    zones, trends = _trends(points, settings, notices)
    driven = {index for flag, index in trends if flag in (*_SETPOINTS, *_HVAC)}
    if idle := [zone for index, zone in enumerate(zones) if index not in driven]:
        notices.warnings.append(
            f"{paths[0].name} has no setpoint or HVAC of {one_line(', '.join(idle), 300)}."
        )
    if (finest_s := _finest_s(trends)) > 1.5 * step_s and not settings.on_change:
        raise InputError(
            f"{paths[0]} has a temperature every {finest_s:g} s, too few for steps of {step_s:g} s. Raise "
            "step_s or, if they are logged only when they change, add --set history_file.on_change=true."
        )
    return _on_grid(paths[0].stem, zones, trends, settings, step_s, step_s)


def read_trends(paths: Sequence[Path], settings: TrendSettings, notices: Notices) -> Log:
    """To diagnose. With no zone named, the headings say what the columns are, but for any that is named."""
    points = Points(paths, settings, settings.point_column, settings.value_column)
    names: tuple[str, ...] = ()
    if not settings.zone:
        names, guessed = guess_columns(points.names)
        guessed = {key: each for key, each in guessed.items() if not getattr(settings, key)}
        settings = settings.model_copy(update=guessed)
        notices.notes.append(f"Went by the headings for: {', '.join(guessed).replace('_', ' ')}.")
        taken = {
            name for each in vars(settings).values() for name in (each if isinstance(each, tuple) else [each])
        }
        if passed_over := [each for each in points.names if each not in taken]:
            notices.notes.append(f"Not read, unless you named them: {one_line(', '.join(passed_over), 300)}.")
    if not (
        settings.zone and settings.outdoor and any(getattr(settings, each) for each in _SETPOINTS + _HVAC)
    ):
        raise InputError(
            'Name the columns, as in --zone "* temp" --outdoor NAME, with --heating-setpoint and '
            f"--cooling-setpoint, or --hvac. {_listed(points)}"
        )
    zones, trends = _trends(points, settings, notices, names)
    if (finest_s := _finest_s(trends)) > 5400 and not settings.on_change:
        raise InputError(
            f"{paths[0]} has a temperature every {finest_s:g} s, and diagnosis needs one an hour. "
            "If they are logged only when they change, add --set on_change=true."
        )
    return _on_grid(paths[0].stem, zones, trends, settings, 900 if finest_s <= 900 else 3600, 3600)


def _listed(points: Points) -> str:
    return f"The log has: {one_line(', '.join(points.names), 600)}."


def _finest_s(trends: _Trends) -> float:
    return min(usual_interval_s(each) for (flag, _), each in trends.items() if flag == "zone")


def _trends(
    points: Points, settings: LogSettings, notices: Notices, names: tuple[str, ...] = ()
) -> tuple[tuple[str, ...], _Trends]:
    """The zones' `names`, unless they are given, and every point in SI."""
    zones = _chosen(settings.zone, points)
    if "*" in "".join(settings.zone):  # `* temp` also fits `Outdoor temp`
        others = [
            str(settings.outdoor),
            *(p for key in (*_SHARED, "discharge") for p in getattr(settings, key, ())),
        ]
        taken = {column for _, column in _chosen(others, points)}
        zones = [each for each in zones if each[1] not in taken] or zones
    if by_file := len(zones) == 1 and bool(zones[0][1]) and points.differs_by_file(zones[0][1]):
        zones = _by_file(zones, points)
    names = names if len(names) == len(zones) else tuple(name for name, _ in zones)
    if len(set(names)) < len(names) or not all(column for _, column in zones):
        raise InputError(f"Each {settings.key('zone')} must name a column of its own.")

    def paired(flag: str) -> dict[int, Trend]:
        chosen = _chosen(getattr(settings, flag, ()), points)
        if by_file and len(chosen) == 1 and len(points.files_of(chosen[0][1] or zones[0][1])) > 1:
            chosen = _by_file(chosen, points)
        if flag in _SHARED and len(chosen) == 1 and chosen[0][0] not in names:
            chosen *= len(names)
        columns = _paired(settings.key(flag), chosen, names)
        return {i: points.read(column) for i, column in enumerate(columns) if column}

    trends = {("zone", i): in_celsius(points.read(column), settings) for i, (_, column) in enumerate(zones)}
    trends["outdoor", 0] = in_celsius(points.read(str(settings.outdoor)), settings)
    if settings.irradiance:
        trends["sun", 0] = in_w_m2(points.read(settings.irradiance), settings)
    if isinstance(settings, HistoryFileSettings):
        meters = {"electricity": settings.electricity, "gas": settings.gas}
        trends |= {(key, 0): _as_power(points.read(name), settings) for key, name in meters.items() if name}
    converters: dict[str, Callable[[Trend, LogSettings], Trend]] = {
        "hvac": _as_hvac,
        "cooling": _as_hvac,
        "airflow": _as_flow,
        **dict.fromkeys(("supply", *_SETPOINTS, "discharge", "air_handler_supply"), in_celsius),
        **dict.fromkeys(("damper", "fan"), _as_share),
    }
    for flag, convert in converters.items():
        trends |= {(flag, i): convert(each, settings) for i, each in paired(flag).items()}
    kinds = _hvac_kinds(trends)
    if len(kinds) > 1 or not (kinds or any(flag in _SETPOINTS for flag, _ in trends)):
        raise InputError("The HVAC columns must be all powers, or all valve positions.")
    trends = dict(zip(trends, on_one_clock(list(trends.values()), settings), strict=True))
    tell(trends.values(), notices)
    for trend in trends.values():
        if missing := np.isnan(trend.values).sum():
            line = trend.lines[np.isnan(trend.values).argmax()]
            notices.warnings.append(
                f"{trend.name!r} has {missing} missing or impossible reading(s), the first at line {line}."
            )
    for index in [i for flag, i in trends if flag == "airflow"]:
        if ("supply", index) not in trends:
            raise InputError(f"{names[index]} has {settings.key('airflow')} and no {settings.key('supply')}.")
        trends["hvac", index] = _heat(
            trends.pop(("airflow", index)), trends["supply", index], trends["zone", index]
        )
    return names, trends


def _hvac_kinds(trends: _Trends) -> set[str | None]:
    return {each.unit and each.unit.kind for (flag, _), each in trends.items() if flag in _HVAC}


def _by_file(chosen: list[tuple[str, str]], points: Points) -> list[tuple[str, str]]:
    """One file a zone, each with the same headings."""
    return [(file, f"{file}: {column}") for _, column in chosen for file in points.files_of(column)]


def _chosen(patterns: Sequence[str], points: Points) -> list[tuple[str, str]]:
    """Names and columns. A `*` matches anything, and what it matches is the name."""
    chosen, headings = [], points.names
    for pattern in patterns:
        if "*" in pattern and pattern not in headings:
            form = re.compile(
                ".*".join(map(re.escape, pattern.split("*"))).replace(".*", "(.*)", 1), re.IGNORECASE
            )
            matches = [
                (form.fullmatch(split_unit(each)[0]) or form.fullmatch(each), each) for each in headings
            ]
            if not any(match for match, _ in matches):
                raise InputError(f"No column matches {pattern!r}. {_listed(points)}")
            chosen += [(match[1].strip(" _-.:/") or each, each) for match, each in matches if match]
        else:
            column = "" if pattern == _NO_COLUMN else points.find(pattern)
            chosen.append((split_unit(column)[0], column))
    return chosen


def _paired(flag: str, chosen: list[tuple[str, str]], zones: tuple[str, ...]) -> list[str]:
    """By name where patterns gave the zones' names, and otherwise in order."""
    if all(name in zones for name, _ in chosen):
        return [dict(chosen).get(zone, "") for zone in zones]
    if len(chosen) != len(zones):
        raise InputError(
            f"There are {len(zones)} zones and {len(chosen)} {flag} columns. "
            f"Give one a zone, in order, with `{_NO_COLUMN}` for a zone that has none."
        )
    return [column for _, column in chosen]


def _as_hvac(trend: Trend, settings: LogSettings) -> Trend:
    """In watts, or as a share of full power."""
    flag = settings.key("hvac_unit")
    si = in_si(trend, settings, HVAC_KINDS, settings.hvac_unit, f"{flag}, such as W, kW, kWh, percent or s")
    if si.unit and si.unit.kind == "share" and (beyond := np.abs(si.values) > 1.1).any():
        line = si.lines[beyond.argmax()]
        raise InputError(
            f"{trend.path}, line {line}: {trend.name!r} is {trend.values[trend.lines == line][0]:g}, "
            f"which in {si.unit.name} is more than fully open. Check {flag}."
        )
    return si


def _as_share(trend: Trend, settings: LogSettings) -> Trend:
    """With no unit, it must keep within 0 and 1."""
    given = "fraction" if np.nanmax(trend.values) <= 1 else None
    return in_si(trend, settings, ("share",), given, "(%) to its heading")


def _as_flow(trend: Trend, settings: LogSettings) -> Trend:
    flag = f"{settings.key('airflow_unit')}, such as cfm or L/s"
    return in_si(trend, settings, ("flow",), settings.airflow_unit, flag)


def _as_power(trend: Trend, settings: HistoryFileSettings) -> Trend:
    def sound(each: Trend) -> Trend:
        return replace(each, values=np.where(impossible(each.values), np.nan, each.values))

    flag = f"{settings.key('meter_unit')}, such as kW or kWh"
    return sound(in_si(sound(trend), settings, METER_KINDS, settings.meter_unit, flag))


def _heat(flow: Trend, supply: Trend, zone: Trend) -> Trend:
    """The supply air's heat in W, at each time that its flow or temperature is logged."""
    seconds = np.union1d(flow.seconds, supply.seconds)
    finest_s = min(map(usual_interval_s, (flow, supply, zone)))
    m3_s, supply_c, zone_c = (
        Signal(each, each.sparse, finest_s).at(seconds) for each in (flow, supply, zone)
    )
    heat_w = _AIR_J_M3K * np.maximum(m3_s, 0) * (supply_c - zone_c)
    if not np.isfinite(heat_w).any():
        raise InputError(f"{flow.name!r}, {supply.name!r} and {zone.name!r} are never logged together.")
    return replace(
        flow, seconds=seconds, values=heat_w, lines=np.zeros(len(seconds), int), unit=Unit("W", "power")
    )


def _on_grid(
    name: str, zones: tuple[str, ...], trends: _Trends, settings: LogSettings, step_s: float, round_s: float
) -> Log:
    """The grid starts at a multiple of `round_s`."""
    usual_s = {key: usual_interval_s(each) for key, each in trends.items()}
    signals = {
        key: Signal(
            each, each.sparse if settings.on_change is None else settings.on_change, min(usual_s.values())
        )
        for key, each in trends.items()
    }
    first_s = min(each.seconds[0] for each in trends.values())
    last_s = max(each.seconds[-1] for each in trends.values())
    if (last_s - first_s) / step_s > MAX_FIT_STEPS:
        raise InputError(
            f"The log spans more than the limit of {MAX_FIT_STEPS:,} steps. Check its first and last dates."
        )
    grid_s = np.arange(np.ceil(first_s / round_s) * round_s, last_s + 1, step_s, dtype=float)
    lost = np.where(outages(list(trends.values()), grid_s), np.nan, 0.0)

    def mean(flag: str, index: int = 0, sign: int = 0, absent: float = 0.0) -> np.ndarray:
        signal = signals.get((flag, index))
        return lost + (absent if signal is None else signal.mean_over(grid_s, step_s, sign))

    each_zone = range(len(zones))
    heating_c, cooling_c = (
        np.column_stack([mean(flag, i, absent=np.nan) for i in each_zone]) for flag in _SETPOINTS
    )
    air: dict[str, Any] = {
        field: np.column_stack([mean(flag, i, absent=np.nan) for i in each_zone])
        for flag, field in _AIR.items()
        if any(key == flag for key, _ in trends)
    }
    if air:  # zones that share a supply or a fan share an air handler
        shared = [[trends[key, i].name for key in _SHARED[-2:] if (key, i) in trends] for i in each_zone]
        air["air_handler"] = tuple("".join(each[:1]) for each in shared)
    return Log(
        **air,
        name=name,
        zones=zones,
        step_s=step_s,
        time=grid_s.astype("datetime64[s]"),
        zone_temp_c=np.column_stack([signals["zone", i].at(grid_s) + lost for i in each_zone]),
        outdoor_temp_c=mean("outdoor"),
        ghi_w_m2=mean("sun"),
        heating=np.column_stack([mean("hvac", i, 1) for i in each_zone]),
        cooling=np.column_stack([mean("hvac", i, -1) + np.abs(mean("cooling", i)) for i in each_zone]),
        in_valves=_hvac_kinds(trends) == {"share"},
        without_hvac=tuple(zones[i] for i in each_zone if not {("hvac", i), ("cooling", i)} & trends.keys()),
        heating_setpoint_c=heating_c,
        cooling_setpoint_c=cooling_c,
        electric_w=mean("electricity") if ("electricity", 0) in trends else None,
        gas_w=mean("gas") if ("gas", 0) in trends else None,
    )
