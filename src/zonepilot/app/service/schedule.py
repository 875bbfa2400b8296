"""The operators' weekly hours and holidays, which stand over the comfort file's."""

from datetime import date, datetime, time, timedelta
from itertools import compress
from typing import Annotated, Self, cast

import numpy as np
from pydantic import Field, model_validator

from zonepilot.core.comfort_and_tariff import ComfortSchedule, Rule
from zonepilot.core.errors import InputError
from zonepilot.core.facts import Fact, Span
from zonepilot.core.periods import Period, When
from zonepilot.core.safety import SafetyLimits
from zonepilot.core.section import Section
from zonepilot.core.units import Scale
from zonepilot.notes.answers import named

Zones = Annotated[tuple[str, ...], Field(max_length=1000)]
Day = Annotated[date, Field(ge=date(1900, 1, 1), le=date(2999, 12, 31))]


class Band(Section):
    low_c: float
    high_c: float

    def in_words(self, scale: Scale) -> str:
        return f"{scale.shown(self.low_c):.3g} to {scale.shown(self.high_c):.3g} {scale.symbol}"

    def check(
        self, zones: tuple[str, ...], every: tuple[str, ...], limits: SafetyLimits, scale: Scale
    ) -> None:
        """That it suits these of the site's zones."""
        for place in np.flatnonzero(np.isin(every, zones)):
            safe = Band(low_c=limits.low_c[place], high_c=limits.high_c[place])
            if self.low_c < safe.low_c - 0.01 or self.high_c > safe.high_c + 0.01:
                raise InputError(
                    f"{self.in_words(scale)} is beyond the safety limits of {every[place]}, "
                    f"{safe.in_words(scale)}."
                )
            if self.high_c - self.low_c < (gap_k := limits.dead_band_k[place]) - 0.01:
                raise InputError(
                    f"{self.in_words(scale)} is too narrow. The high end must be at least "
                    f"{gap_k * scale.per_k:.2g} {scale.change_symbol} above the low end."
                )


class WeeklyHours(Section):
    zones: Zones = ()
    """Empty for all."""
    days: str = Field(max_length=100)
    """Such as `Mon-Fri`."""
    hours: str = Field(default="", max_length=200)
    """When they are occupied, as `07:00-12:00, 13:00-18:00`. Empty for days that are unoccupied."""
    occupied: Band
    unoccupied: Band

    @model_validator(mode="after")
    def _readable(self) -> Self:
        _ = self.periods
        return self

    @property
    def periods(self) -> list[Period]:
        """The whole days, and then their occupied hours."""
        spells = [None, *filter(str.strip, self.hours.split(","))]
        return [When.checked({"days": self.days, "hours": each}).period for each in spells]

    def rules(self, zones: tuple[str, ...]) -> list[Rule]:
        inside, (days, *hours) = np.isin(zones, self.zones or zones), self.periods
        return [
            Rule(zones=inside, period=days, occupied=False, **self.unoccupied.model_dump()),
            *(Rule(zones=inside, period=each, occupied=True, **self.occupied.model_dump()) for each in hours),
        ]


class Holiday(Section):
    name: str = Field(min_length=1, max_length=100)
    first: Day
    last: Day
    zones: Zones = ()
    """Empty for all."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.last < self.first:
            raise InputError(f"The holiday {self.name} ends before it begins.")
        return self

    def fact(self, zones: tuple[str, ...]) -> Fact:
        start, end = (datetime.combine(each, time()) for each in (self.first, self.last + timedelta(1)))
        return Fact(kind="closed", zones=self.zones or zones, span=Span(start, end), words=self.name)


class Schedule(Section):
    version: int = 0
    """As it was last read. An edit of an older one is refused."""
    weekly: tuple[WeeklyHours, ...] = Field(default=(), max_length=200)
    """Each takes the place of the comfort file's hours, and of earlier ones, on its days."""
    holidays: tuple[Holiday, ...] = Field(default=(), max_length=500)
    """Their zones are set back."""

    def over(self, comfort: ComfortSchedule, zones: tuple[str, ...]) -> ComfortSchedule:
        """The comfort file's dates and its limits still win."""
        if not (self.weekly and comfort.rules):
            return comfort
        kept = [each for each in comfort.rules if each.only_tighten or getattr(each.period, "dates", None)]
        ours = [rule for each in self.weekly for rule in each.rules(zones)]
        return ComfortSchedule(comfort.zones, (*comfort.rules, *ours, *kept))


def rules_in_words(comfort: ComfortSchedule, zones: tuple[str, ...], scale: Scale) -> list[str]:
    lines = []
    for rule in comfort.rules:
        ends = (("at least", rule.low_c), ("at most", rule.high_c))
        if band := [
            f"{words} {scale.shown(end):.3g} {scale.symbol}" for words, end in ends if end is not None
        ]:
            where = "All zones" if rule.zones.all() else named([*compress(zones, rule.zones)])
            when = (
                " ".join(cast(Period, rule.period).as_written().values())
                or "unless a later line says otherwise"
            )
            lines.append(f"{where}, {when}: {' and '.join(band)}.")
    return lines
