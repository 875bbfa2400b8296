"""Logged points, from one wide table, from time/point/value rows, or from one file a point."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from zonepilot.core.arrays import Floats, Ints
from zonepilot.core.errors import InputError
from zonepilot.inputs.cell_times import WallClock
from zonepilot.inputs.column_units import IRRADIANCE_W_M2, TEMPERATURE, split_unit, unit_named
from zonepilot.inputs.settings import TableSettings
from zonepilot.inputs.table import Table, read_table

_POINT = re.compile(
    r"(?:point|tag|object|sensor|variable|entity|trend|signal|item|data ?point)?[ _]?(?:name|id|path)?|key",
    re.IGNORECASE,
)
_VALUE = re.compile(r"(?:present[ _]?)?(?:value|reading|val|state|wert)", re.IGNORECASE)
_UNIT = re.compile(r"units?", re.IGNORECASE)
_PLAUSIBLE_C = (-90.0, 70.0)
_PLAUSIBLE_W_M2 = (-50.0, 1600.0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Trend:
    """One point's readings in order of time. NaN is a reading marked as missing.

    `seconds` are in local standard time. A point that is `sparse` may be logged on change.
    """

    name: str
    path: Path
    seconds: Floats
    values: Floats
    lines: Ints
    unit: str | None
    offset_s: float | None
    sparse: bool


def read_points(
    paths: Sequence[Path], settings: TableSettings, point: str | None = None, value: str | None = None
) -> dict[str, Callable[[], Trend]]:
    """Each point is parsed when it is called for, so that junk in an unused column does no harm."""
    points: dict[str, list[Callable[[], Trend]]] = {}
    for path in paths:
        for name, read in _points_of(read_table(path, settings), len(paths) > 1, point, value).items():
            points.setdefault(name, []).append(read)
    return {name: cache(partial(_joined, parts)) for name, parts in points.items()}


def in_celsius(trend: Trend, settings: TableSettings) -> Trend:
    """A figure that no air ever has is a logger's code for a missing reading."""
    unit = settled_unit(trend, settings.temp_unit, TEMPERATURE, f"{settings.flag('temp_unit')}C or F")
    temp_c = TEMPERATURE[unit].to_c(trend.values)
    return _plausible(trend, temp_c, _PLAUSIBLE_C, f"air temperatures in {TEMPERATURE[unit].symbol}")


def in_w_m2(trend: Trend) -> Trend:
    unit = trend.unit if trend.unit in IRRADIANCE_W_M2 else "W/m2"
    plausible = _plausible(
        trend, trend.values * IRRADIANCE_W_M2[unit], _PLAUSIBLE_W_M2, f"irradiance in {unit}"
    )
    return replace(plausible, values=np.maximum(plausible.values, 0))


def settled_unit(trend: Trend, given: str | None, known: Collection[str], advice: str) -> str:
    """The file's own word wins: a flag is for the columns that have none."""
    unit = trend.unit or given
    if unit is None:
        raise InputError(f"{trend.path} does not say what unit {trend.name!r} is in. Add {advice}.")
    if unit not in known:
        raise InputError(
            f"{trend.path} has {trend.name!r} in {unit}, where one of {', '.join(known)} is needed."
        )
    return unit


def _plausible(trend: Trend, values: Floats, limits: tuple[float, float], what: str) -> Trend:
    wild = (values < limits[0]) | (values > limits[1])
    if wild.sum() > np.isfinite(values).sum() / 2:
        raise InputError(
            f"{trend.path}, line {trend.lines[wild.argmax()]}: {trend.name!r} is "
            f"{trend.values[wild.argmax()]:g}, and "
            f"most of its readings cannot be {what}. Check the column and its unit."
        )
    return replace(trend, values=np.where(wild, np.nan, values))


def _points_of(
    table: Table, one_of_many: bool, point: str | None, value: str | None
) -> dict[str, Callable[[], Trend]]:
    def column(given: str | None, usual: re.Pattern[str]) -> str | None:
        matching = [
            each
            for each in table.columns
            if (given in (each, split_unit(each)[0]) if given else usual.fullmatch(split_unit(each)[0]))
        ]
        return matching[0] if matching else None

    clock, every_row = WallClock(table), np.arange(len(table.times))
    points, values, units = column(point, _POINT), column(value, _VALUE), column(None, _UNIT)
    read = partial(_trend, table, clock, units)
    if points and values:
        groups = pd.Series(every_row).groupby(
            np.array([name.strip() for name in table.columns[points]], object), sort=False
        )
        return {str(name): partial(read, str(name), values, rows.to_numpy(), True) for name, rows in groups}
    if values or (one_of_many and len(table.columns) == 1):
        (heading,) = [values] if values else table.columns
        named = [] if values or heading.startswith("column ") else [heading]
        return {name: partial(read, name, heading, every_row, True) for name in (table.path.stem, *named)}
    return {heading: partial(read, heading, heading, every_row, False) for heading in table.columns}


def _trend(
    table: Table, clock: WallClock, units: str | None, name: str, heading: str, rows: Ints, own_rows: bool
) -> Trend:
    numbers, (seconds, offset_s) = table.numbers(heading, rows), clock.standard(rows)
    stated = unit_named(table.columns[units][rows[0]]) if units else None
    order = np.argsort(seconds, kind="stable")
    order = order[~numbers.blank[order]]
    if not np.isfinite(numbers.values).any():
        raise InputError(f"{table.path} has no reading of {name!r}.")
    return Trend(
        name=name,
        path=table.path,
        seconds=seconds[order],
        values=numbers.values[order],
        lines=table.lines[rows][order],
        unit=numbers.unit or stated or split_unit(name)[1] or split_unit(heading)[1],
        offset_s=offset_s,
        sparse=own_rows or bool(numbers.blank.mean() > 0.3),
    )


def _joined(parts: list[Callable[[], Trend]]) -> Trend:
    """A point may go on from one file into the next. Of two readings at one time, the later stands."""
    trends = on_one_clock([read() for read in parts])
    if len({each.unit for each in trends}) > 1:
        raise InputError(f"The files give {trends[0].name!r} in different units.")
    seconds, values, lines = (
        np.concatenate([getattr(each, key) for each in trends]) for key in ("seconds", "values", "lines")
    )
    last = len(seconds) - 1 - np.unique(seconds[::-1], return_index=True)[1]
    return replace(trends[0], seconds=seconds[last], values=values[last], lines=lines[last])


def on_one_clock(trends: Sequence[Trend]) -> list[Trend]:
    """That of the first."""
    first = trends[0]
    for each in trends:
        if (each.offset_s is None) != (first.offset_s is None):
            raise InputError(
                f"Only one of {first.path} and {each.path} gives offsets from UTC. Add --time-zone NAME."
            )
    return [
        replace(
            each, seconds=each.seconds + (first.offset_s or 0) - (each.offset_s or 0), offset_s=first.offset_s
        )
        for each in trends
    ]
