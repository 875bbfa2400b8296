from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from zonepilot.core.arrays import Bools, Times
from zonepilot.core.errors import InputError
from zonepilot.core.periods import Period
from zonepilot.core.safety import SafetySettings
from zonepilot.core.section import Section

SHADOW = "shadow mode"
HANDED_BACK = "an operator has handed everything back"
UNCOMMANDED = "the controller left it to the building"
BASELINE_DAY = "it is a baseline day of the switchback"
ENDED = "The trial ended on {}."
GUARD_NEEDED = "--write always has the guard on. Leave out --no-guard."
_LONGEST_DEADLINE_S = 120.0


class Switchback(Section):
    first_day: date
    """Of the first block. Nothing is written before it."""
    block_days: int = Field(default=3, ge=1, le=28)
    """Blocks come in pairs, one on and one off, in an order that is drawn from `seed`. Unset, 3."""
    washout_days: int = Field(default=1, ge=0)
    """The days after a switch that are not counted, while the building's mass settles. Unset, 1."""
    last_day: date | None = None
    """After it, every day is on, and none is counted. Unset, the blocks go on."""

    @model_validator(mode="after")
    def _leaves_days(self) -> Self:
        if self.washout_days >= self.block_days:
            raise InputError("switchback: washout_days must be less than block_days.")
        if self.last_day and self.last_day <= self.first_day:
            raise InputError("switchback: last_day must be after first_day.")
        return self

    def block_of(self, day: date) -> int:
        return (day - self.first_day).days // self.block_days

    def pair_of(self, day: date) -> int:
        return self.block_of(day) // 2

    def is_on(self, day: date, seed: int) -> bool:
        """Each pair has a draw of its own, so that a trial can be lengthened."""
        if day > (self.last_day or date.max):
            return True
        pair, place = divmod(self.block_of(day), 2)
        return pair >= 0 and bool(place == np.random.default_rng([seed, 8, pair]).integers(2))

    def covers(self, day: date) -> bool:
        return self.first_day <= day <= (self.last_day or date.max)

    def counts(self, day: date, seed: int) -> bool:
        """Whole days are washed out: a few hours would hide a night's pre-heating."""
        earlier = day - timedelta(self.washout_days)
        return self.covers(day) and self.is_on(day, seed) == self.is_on(earlier, seed)


@dataclass(frozen=True)
class Trial:
    """When a building may be written to: in this period, up to the last day, in the blocks that are on."""

    period: Period = Period()
    until: date | None = None
    switchback: Switchback | None = None
    seed: int = 0

    def is_on(self, day: date) -> bool:
        return self.switchback is None or self.switchback.is_on(day, self.seed)

    def blocks(self) -> list[tuple[date, date, bool]]:
        """Each stretch of the switchback: its first and last days, and whether it is on."""
        if not (self.switchback and self.until):
            return []
        first = self.switchback.first_day
        days = (first + timedelta(each) for each in range((self.until - first).days + 1))
        stretches = [(list(group), is_on) for is_on, group in groupby(days, self.is_on)]
        return [(each[0], each[-1], is_on) for each, is_on in stretches]

    def is_over(self, now: datetime) -> bool:
        return self.until is not None and now.date() > self.until

    def covers(self, now: datetime) -> bool:
        return not self.is_over(now) and bool(
            self.period.covers(np.array(now.replace(tzinfo=None), "datetime64[s]"))
        )

    def unwritten_times(self, times: Times) -> Iterator[tuple[str, Bools]]:
        """Each reason for which nothing is written, with the times at which it holds."""
        hours = " ".join(self.period.as_written().values())
        yield f"nothing is written outside the site's writing hours ({hours})", ~self.period.covers(times)
        days, day_of = np.unique(times.astype("datetime64[D]"), return_inverse=True)
        is_over = days > np.datetime64(self.until or "9999", "D")
        yield f"nothing is written after the trial's last day ({self.until})", is_over[day_of]
        is_on = np.array([self.is_on(day) for day in days.tolist()], bool)
        yield "nothing is written on the switchback's baseline days", (~is_on & ~is_over)[day_of]


def deadline_s(safety: SafetySettings, step_s: float, speed: float | None) -> float:
    """In real seconds, on a clock that runs at this speed."""
    return safety.deadline_s or min(step_s / (speed or 1) / 2, _LONGEST_DEADLINE_S)
