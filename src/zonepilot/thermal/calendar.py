"""Clock times, and where they fall in a typical year of 365 days."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from zonepilot.core.arrays import Floats, Ints, Times
from zonepilot.core.errors import InputError

YEAR = 2017  # starts on a Sunday, as the typical-year files do, and no leap day follows for three years
DAYS = 365
HOURS = 24 * DAYS
MONTH_OF_DAY = np.repeat(np.arange(12), [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_FIRST_DAY_OF_MONTH = np.searchsorted(MONTH_OF_DAY, np.arange(12))


def parse_start(text: str, year: int = YEAR) -> datetime:
    """`[YYYY-]MM-DD[ HH:MM]`, in `year` if it names none, and at midnight if it names no time."""
    match = re.fullmatch(r"(?:([12]\d{3})-)?(\d\d?)-(\d\d?)(?:(?: +|T)(\d\d?):(\d\d)(?::00)?)?", text.strip())
    if not match:
        raise InputError(
            f"The start {text!r} is not MM-DD or YYYY-MM-DD, such as 04-11 for 11 April. "
            "HH:MM may follow, with no time zone."
        )
    year, hour, minute = int(match[1] or year), int(match[4] or 0), int(match[5] or 0)
    if hour > 23 or minute > 59:
        raise InputError(f"The start {text!r} has no time of day. Give one from 00:00 to 23:59.")
    try:
        return datetime(year, int(match[2]), int(match[3]), hour, minute)
    except ValueError:
        raise InputError(f"The start {text!r} is no day of {year}. The month comes first: MM-DD.") from None


def step_times(start: datetime, count: int, step_s: float) -> Times:
    """On the wall clock. If `start` has a time zone, they skip or repeat an hour where its clocks change."""
    if start.tzinfo:
        aware = (time_after(start, each) for each in step_offsets(count, step_s).astype(float).tolist())
        return np.array([each.replace(tzinfo=None) for each in aware], "datetime64[s]")
    times: Times = np.datetime64(start, "s") + step_offsets(count, step_s)
    return times


def time_after(time: datetime, seconds: float) -> datetime:
    """So many seconds really later. Python's own sum takes no account of a change of the clocks."""
    length = timedelta(seconds=seconds)
    return (time.astimezone(UTC) + length).astimezone(time.tzinfo) if time.tzinfo else time + length


def instant_s(time: datetime) -> float:
    """A timestamp that does not depend on this machine's time zone. A simulation's clock counts as UTC."""
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def step_offsets(count: int, step_s: float) -> NDArray[np.timedelta64]:
    return np.round(np.arange(count) * step_s).astype("timedelta64[s]")


def day_of_year(times: Times) -> Ints:
    """0..364. A typical year has no 29 February, so that day counts as the 28th again."""
    months = times.astype("datetime64[M]")
    month = months.astype(np.int64) % 12
    day = (times.astype("datetime64[D]") - months).astype(np.int64)
    days: Ints = _FIRST_DAY_OF_MONTH[month] + np.where(month == 1, np.minimum(day, 27), day)
    return days


def hour_of_year(times: Times) -> Floats:
    since_midnight = times - times.astype("datetime64[D]")
    hours: Floats = 24.0 * day_of_year(times) + since_midnight / np.timedelta64(1, "h")
    return hours
