"""What a tool gives back, and how its figures and times are worded."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from zonepilot.core.arrays import Floats, Times
from zonepilot.core.errors import InputError
from zonepilot.core.files import read_text, read_toml
from zonepilot.runs.settings import Settings

CANNOT_SAY = "The record cannot say"
MOST_ROWS, _MOST_POINTS, _MOST_LINES = 60, 400, 4
_PRICE_UNIT = re.compile(r"((?<![A-Za-z])[A-Z]{3}|[$€£¥₹])[ _]?(?:/|per)[ _]?(?i:[km]wh)")
Row = dict[str, str | float | None]


class Chart(BaseModel):
    """`lines` has, by name, a value for each of the `times`, which are on the site's clock."""

    unit: str
    times: list[datetime]
    lines: dict[str, list[float | None]]


class Result(BaseModel):
    """`text` answers by itself, and `table` has the detail. The `chart` is for people alone."""

    text: str
    table: list[Row] | None = None
    chart: Chart | None = Field(default=None, exclude=True)


def chart_of(unit: str, times: Times, lines: Mapping[str, Floats]) -> Chart | None:
    """A long period is drawn by the means of neighbouring steps."""
    if len(times) < 3 or len(lines) > _MOST_LINES:
        return None
    firsts = np.arange(0, len(times), -(-len(times) // _MOST_POINTS))
    counts = np.diff(firsts, append=len(times))
    means = {name: np.add.reduceat(values, firsts) / counts for name, values in lines.items()}
    return Chart(
        unit=unit,
        times=times[firsts].tolist(),
        lines={name: [rounded(each, 2) for each in values] for name, values in means.items()},
    )


def currency_of(settings: Settings) -> str:
    """With a space before it, or empty. A URDB rate is in dollars, and a price series has it in its unit."""
    with suppress(InputError):
        path = settings.tariff
        if path and path.suffix.lower() == ".toml" and (named := read_toml(path).get("electricity")):
            path = path.parent / Path(named).expanduser()
        if path and path.suffix.lower() == ".json":
            return " USD"
        if path and path.suffix.lower() in (".csv", ".tsv"):
            found = _PRICE_UNIT.search(f"{read_text(path)[:2000]} {settings.price_file.price_unit}")
            return f" {found[1]}" if found else ""
    return ""


def rounded(value: float | None, decimals: int) -> float | None:
    return None if value is None or not np.isfinite(value) else round(float(value), decimals) + 0.0


def day_words(day: date) -> str:
    return f"{day:%a} {day.day} {day:%b}"


def moment_words(time: datetime) -> str:
    return f"{day_words(time)} at {time:%H:%M}"


def span_words(start: datetime, end: datetime) -> str:
    if start == end:
        return f"on {moment_words(start)}"
    last = end - timedelta(seconds=1)
    if not (start.hour or start.minute or end.hour or end.minute):
        is_one = start.date() == last.date()
        return f"on {day_words(start)}" if is_one else f"from {day_words(start)} to {day_words(last)}"
    if start.date() == last.date():
        return f"on {day_words(start)} from {start:%H:%M} to {end:%H:%M}"
    return f"from {moment_words(start)} to {moment_words(end)}"


def listed(items: Iterable[str], most: int = 8) -> str:
    *first, last = each = list(items)
    if len(each) > most:
        return f"{', '.join(first[:most])} and {len(each) - most} more"
    return f"{', '.join(first)} and {last}" if first else last
