"""What a change of the facts would cost, by the controller's own plans with it and without."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from zonepilot.control.facts import FaultCorrected, with_facts
from zonepilot.control.requested import RequestedBands
from zonepilot.core.facts import Fact
from zonepilot.core.horizon import Horizon
from zonepilot.core.observation import Observation, Outlook
from zonepilot.core.protocols import Controller
from zonepilot.plants.terms import Terms
from zonepilot.thermal.calendar import time_after

_LEAD_S, _DAY_S = 6 * 3600, 86_400


class FactCost(NamedTuple):
    """How much more the 24 hours from `start` would take. `cost` has their share of any demand charge."""

    start: datetime
    electric_kwh: float
    peak_kw: float
    cost: float | None


def fact_cost(
    controller: Controller,
    terms: Terms,
    requested: RequestedBands,
    now: Observation,
    before: Sequence[Fact],
    after: Sequence[Fact],
) -> FactCost | None:
    """For the first day on which they differ, in the weather of the coming 24 hours.

    None if that is over a year away, or if the controller gives no plan with the meter's power in it.
    """
    step_s, changed = requested.site.step_s, set(before) ^ set(after)
    ahead_s = np.arange(0, 366 * _DAY_S, min(step_s, 900)).astype("timedelta64[s]")
    times = np.datetime64(now.time.replace(tzinfo=None), "s") + ahead_s
    if not (acts := np.flatnonzero(np.any([each.span.covers(times) for each in changed], axis=0))).size:
        return None
    later = _moved_on(now, int(max(ahead_s[acts[0]].astype(float) - _LEAD_S, 0) // step_s), step_s, terms)
    old, new = (
        FaultCorrected(controller).decide(with_facts(later, each, requested)).plan for each in (before, after)
    )
    if not (old and new) or old.electric_kw is None or new.electric_kw is None:
        return None
    old_kwh = np.diff(old.end_s, prepend=0) @ old.electric_kw / 3600
    new_kwh = np.diff(new.end_s, prepend=0) @ new.electric_kw / 3600
    return FactCost(
        start=later.time,
        electric_kwh=float(new_kwh - old_kwh),
        peak_kw=float(new.electric_kw.max() - old.electric_kw.max()),
        cost=None if old.cost is None or new.cost is None else new.cost - old.cost,
    )


def _moved_on(now: Observation, steps: int, step_s: float, terms: Terms) -> Observation:
    """Each hour of the day keeps its weather, and each zone its temperature as far as its band allows."""
    if not steps:
        return now
    day = Horizon.of(now, max(round(_DAY_S / step_s), 1)).weather
    first, *rest = (day[(steps + each) % len(day)] for each in range(len(day) + 1))
    time = time_after(now.time, steps * step_s)
    later = terms.look_ahead(replace(now, time=time, weather=first, outlook=Outlook(weather=tuple(rest))))
    return replace(later, zone_temp_c=np.clip(now.zone_temp_c, later.comfort.low_c, later.comfort.high_c))
