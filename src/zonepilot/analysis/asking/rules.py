"""A fact as a model states one: for a what-if, or to propose."""

from datetime import datetime
from typing import Literal

import numpy as np
from pydantic import Field

from zonepilot.analysis.asking.places import zones_named
from zonepilot.analysis.asking.series import Period
from zonepilot.core.errors import InputError
from zonepilot.core.facts import Fact, Side, Span
from zonepilot.core.section import Section
from zonepilot.notes.answers import in_words
from zonepilot.notes.interpreting import SiteContext

_LARGEST_ERROR_K = 6.0


class Rule(Section):
    """Temperatures are in the site's units."""

    kind: Literal["closed", "use", "band", "out", "sensor", "shed"]
    """Nobody there; people there; a temperature to keep; equipment off; a wrong reading; cut demand."""
    zones: tuple[str, ...] = ()
    period: Period = Field(default_factory=Period)
    low: float | None = None
    """Of a band."""
    high: float | None = None
    people: int | None = Field(default=None, ge=1, le=10_000)
    side: Side = "both"
    """Of what is out."""
    reads_high_by: float = 0
    """Of a sensor; negative if it reads low."""

    def words(self, site: SiteContext) -> str:
        """Where and what it is, and its days and hours."""
        where, _, what = in_words(self.fact(site, datetime.min), site).partition(": ")
        return " ".join(filter(None, (f"{where}:", what.split(", ")[0], self.period.days, self.period.hours)))

    def fact(self, site: SiteContext, earliest: datetime, words: str = "") -> Fact:
        zones, period, scale = zones_named(site, self.zones) or site.zones, self.period, site.scale
        span = Span(max(period.start or earliest, earliest), period.end, period.weekly.period)
        if span.end and span.end <= span.start:
            raise InputError("That period has passed, or ends before it starts.")
        low_c, high_c = (None if each is None else scale.to_c(each) for each in (self.low, self.high))
        ends_c, inside = [each for each in (low_c, high_c) if each is not None], np.isin(site.zones, zones)
        if bool(ends_c) != (self.kind == "band") or ends_c != sorted(ends_c):
            raise InputError("A band, and nothing else, needs `low` or `high`, or both in that order.")
        if any(
            not site.limits.low_c[inside].max() <= each <= site.limits.high_c[inside].min() for each in ends_c
        ):
            raise InputError("That temperature passes the safety limits.")
        error_k = self.reads_high_by / scale.per_k * (self.kind == "sensor")
        if self.kind == "sensor" and not 0 < abs(error_k) <= _LARGEST_ERROR_K:
            raise InputError(f"A sensor needs `reads_high_by`, of at most {_LARGEST_ERROR_K:g} K.")
        return Fact(
            kind=self.kind,
            zones=zones,
            span=span,
            low_c=low_c,
            high_c=high_c,
            relaxes=self.kind == "band",
            people=self.people if self.kind == "use" else None,
            side=self.side,
            offset_k=error_k,
            words=words,
        )
