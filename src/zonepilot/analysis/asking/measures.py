"""A series in words: one statistic, the zone or day at its extreme, or two periods side by side."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from zonepilot.analysis.asking.results import (
    MOST_ROWS,
    Result,
    Row,
    chart_of,
    day_words,
    listed,
    moment_words,
    rounded,
)
from zonepilot.analysis.asking.series import Series
from zonepilot.core.arrays import Bools, Floats
from zonepilot.core.errors import InputError

Statistic = Literal["mean", "min", "max", "total", "daily_mean", "hours_above", "hours_below"]
Pick = Literal["zone_high", "zone_low", "day_high", "day_low"]
_WORDS = {"mean": "mean", "min": "lowest", "max": "highest", "total": "total", "daily_mean": "daily mean"}
_MOST_SIDE_BY_SIDE = 4


class Measure:
    """A `statistic` of a series. Hours are counted beyond the `threshold`."""

    def __init__(self, series: Series, statistic: Statistic, threshold: float | None = None) -> None:
        self.series, self.statistic, self._threshold = series, statistic, threshold
        self._counts_hours = statistic.startswith("hours")
        if self._counts_hours and threshold is None:
            raise InputError(f"{statistic} needs a threshold.")
        if self._counts_hours:
            self.title = (
                f"time with the {series.quantity.name} {statistic[6:]} {series.figure(threshold or 0)}"
            )
        else:
            is_bare = len(series.times) == 1 or statistic == "total"
            self.title = f"{_WORDS[statistic]} " * (not is_bare) + series.quantity.name

    def value(self, steps: Bools | slice = slice(None), column: int | None = None) -> float:
        """Of all the columns together, unless one is given. NaN where nothing was read."""
        columns = slice(None) if column is None else [column]
        values, hours = self.series.values[steps][:, columns], self.series.hours[steps]
        if np.isnan(values).all():
            return np.nan
        limit, read_h = self._threshold or 0.0, hours @ np.isfinite(values).any(axis=1)
        ways: dict[Statistic, Callable[[], Any]] = {
            "mean": lambda: np.nanmean(values),
            "min": lambda: np.nanmin(values),
            "max": lambda: np.nanmax(values),
            "total": lambda: np.nansum(values),
            "daily_mean": lambda: np.nansum(values) * 24 / read_h,
            "hours_above": lambda: hours @ (values > limit).any(axis=1),
            "hours_below": lambda: hours @ (values < limit).any(axis=1),
        }
        return float(ways[self.statistic]())

    def figure(self, value: float) -> str:
        return f"{round(value, 2):g} h" if self._counts_hours else self.series.figure(value)

    def by_zone(self) -> dict[str, float]:
        found = {name: self.value(column=place) for place, name in enumerate(self.series.names)}
        return {name: value for name, value in found.items() if np.isfinite(value)}

    def by_day(self, whole: bool = False) -> dict[str, float]:
        """With `whole`, an amount leaves out days that are recorded in part, which would seem low."""
        days = self.series.times.astype("datetime64[D]")
        hours = {day: self.series.hours[days == day].sum() for day in np.unique(days)}
        least_h = max(hours.values()) - 1.5 if whole and self.statistic in ("total", "daily_mean") else 0
        found = {day_words(day.item()): self.value(days == day) for day, h in hours.items() if h >= least_h}
        return {day: value for day, value in found.items() if np.isfinite(value)}

    def told(self, column: int | None = None) -> str:
        """Its figure, with where and when an extreme was, or the range about a mean."""
        series, figure = self.series, self.figure(self.value(column=column))
        values = series.values if column is None else series.values[:, [column]]
        if self.statistic in ("min", "max"):
            at = (np.nanargmin if self.statistic == "min" else np.nanargmax)(values)
            step, place = np.unravel_index(at, values.shape)
            figure += f" in {series.names[int(place)]}" if values.shape[1] > 1 else ""
            return f"{figure}, on {moment_words(series.times[step].item())}" if len(values) > 1 else figure
        low, high = series.figure(np.nanmin(values)), series.figure(np.nanmax(values))
        return f"{figure} (from {low} to {high})" if self.statistic == "mean" and low != high else figure

    def table(self) -> list[Row] | None:
        """By zone where there are several, and otherwise by day."""
        key, found = ("zone", self.by_zone()) if len(self.series.names) > 1 else ("day", self.by_day())
        rows: list[Row] = [{key: name, self.title: rounded(each, 2)} for name, each in found.items()]
        return rows if 1 < len(rows) <= MOST_ROWS else None


def described(measure: Measure, when: str, pick: Pick | None, is_whole_site: bool) -> Result:
    series, names = measure.series, measure.series.names
    subject = (
        "" if not series.quantity.is_by_zone else " in all zones" if is_whole_site else f" in {listed(names)}"
    )
    chart = chart_of(series.unit, series.times, _lines(series))
    if pick:
        if pick.startswith("zone") and not series.quantity.is_by_zone:
            raise InputError(
                f"The {series.quantity.name} is measured for the whole building, and not by zone."
            )
        found = measure.by_zone() if pick.startswith("zone") else measure.by_day(whole=True)
        best = (max if pick.endswith("high") else min)(found.values())
        winners = [name for name, each in found.items() if measure.figure(each) == measure.figure(best)]
        subject = "" if pick.startswith("zone") else subject
        rank = f"{'highest' if pick.endswith('high') else 'lowest'} {measure.title}"
        rank = rank.replace("highest highest", "highest").replace("lowest lowest", "lowest")
        rank = rank.replace("lowest highest", "lowest peak")
        told = measure.told(names.index(winners[0])) if winners[0] in names else measure.figure(best)
        text = f"{listed(winners)} had the {rank}{subject} {when}: {told}."
    elif 1 < len(names) <= _MOST_SIDE_BY_SIDE and not is_whole_site:
        found = measure.by_zone()
        each_told = (f"{measure.told(names.index(name))} in {name}" for name in found)
        text = f"The {measure.title} {when} was {listed(each_told)}."
        text += _difference(measure, found) if len(found) == 2 else ""
    else:
        text = f"The {measure.title}{subject} {when} was {measure.told()}."
        if measure.title.startswith("time") and len(names) > 1:
            beyond = [f"{name} {measure.figure(each)}" for name, each in measure.by_zone().items() if each]
            text += f" By zone: {listed(beyond)}." if beyond else ""
    return Result(text=text + _gaps(series), table=measure.table(), chart=chart)


def compared(measures: dict[str, Measure], zones: tuple[str, ...]) -> Result:
    """`measures` are by their periods' words."""
    (first, *_), found = measures.values(), {when: each.value() for when, each in measures.items()}
    subject = f" in {listed(zones)}" if zones else ""
    text = (
        f"The {first.title}{subject} was {listed(f'{first.figure(v)} {when}' for when, v in found.items())}."
    )
    text += _difference(first, dict(zip(("the first", "the second"), found.values(), strict=True)))
    times = np.concatenate([each.series.times for each in measures.values()])
    if first.statistic in ("total", "hours_above", "hours_below") and len(np.unique(times)) == len(times):
        text += f" Together they come to {first.figure(sum(found.values()))}."
    return Result(text=text)


def discomfort(series: Series, side: str, limit: float, when: str, pick: Pick | None) -> Result:
    """`series` is of the distance outside the band, which counts beyond the `limit`."""
    signed = {"cold": -series.values, "warm": series.values}.get(side, np.abs(series.values))
    measure = Measure(replace(series, values=signed), "hours_above", limit)
    what = {"cold": "too cold", "warm": "too warm"}.get(side, "outside the comfort band")
    by_day = bool(pick and pick.startswith("day"))
    found = dict(
        sorted((measure.by_day() if by_day else measure.by_zone()).items(), key=lambda pair: -pair[1])
    )
    chart = chart_of(series.unit, series.times, _lines(series))
    if not any(found.values()):
        subject = f"{series.names[0]} was not" if len(series.names) == 1 else "No zone was"
        return Result(text=f"{subject} {what} while occupied {when}: 0 h.", chart=chart)
    if pick:
        best = (max if pick.endswith("high") else min)(found.values())
        winners, most = [name for name, each in found.items() if each == best], pick.endswith("high")
        text = f"{listed(winners)} had the {'most' if most else 'least'} time {what} {when}: {best:g} h."
    else:
        worst = dict(zip(series.names, np.fmax.reduce(signed), strict=True))
        parts = (
            f"{name} for {h:g} h (by up to {series.figure(worst[name])})" for name, h in found.items() if h
        )
        text = f"While occupied {when}, {what}: {listed(parts)}."
        days = [day for day, h in measure.by_day().items() if h]
        text += f" That was on {listed(days)}." * (
            len(measure.by_day()) > 1 and len(days) <= _MOST_SIDE_BY_SIDE
        )
    rows: list[Row] = [{"day" if by_day else "zone": name, "hours": h} for name, h in found.items()]
    return Result(text=text, table=rows[:MOST_ROWS], chart=chart)


def _difference(measure: Measure, found: dict[str, float]) -> str:
    (_, low), (high_name, high) = sorted(found.items(), key=lambda pair: pair[1])
    if measure.figure(low) == measure.figure(high):
        return " They are the same."
    gap = measure.figure(high - low).replace("°C", "K")
    gap += f" ({high / low - 1:.0%})" if low > 0 and not measure.series.unit.startswith("°") else ""
    return f" {high_name[0].upper()}{high_name[1:]} is higher by {gap}."


def _lines(series: Series) -> dict[str, Floats]:
    if len(series.names) <= _MOST_SIDE_BY_SIDE:
        return series.lines
    return {"lowest zone": np.fmin.reduce(series.values, 1), "highest zone": np.fmax.reduce(series.values, 1)}


def _gaps(series: Series) -> str:
    missing_h = series.hours @ np.isnan(series.values).all(axis=1)
    is_amount = series.quantity.unit in ("kWh", "money", "kg CO2")
    return f" It leaves out {missing_h:g} h that were not metered." if missing_h and is_amount else ""
