"""A plan, or a what-if, in words."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np

from zonepilot.analysis.asking.results import (
    Result,
    Row,
    chart_of,
    currency_of,
    listed,
    moment_words,
    rounded,
    span_words,
)
from zonepilot.analysis.asking.series import Period
from zonepilot.core.arrays import Floats
from zonepilot.core.errors import InputError
from zonepilot.core.plan import REASONS, Plan
from zonepilot.core.units import SCALES
from zonepilot.runs.record.plans import period_edges
from zonepilot.runs.record.source import Record
from zonepilot.runs.what_if import WhatIf

_MOST_ZONES = 3
_BY_ZONE = {
    "expected temperature": "expected_c",
    "heating setpoint": "heating_setpoint_c",
    "cooling setpoint": "cooling_setpoint_c",
}


def planned(record: Record, zones: Sequence[str], period: Period) -> Result:
    """By the latest plan or, for a period that is over, by that in force as it began."""
    now = record.span()[1]
    if (plan := record.plan_at((period.start or now) if (period.end or now) < now else now)) is None:
        raise InputError("It holds no plan for then. Only some controllers, such as adaptive, make one.")
    view = _PlanView(record, plan, period.start or datetime.min, period.end or datetime.max)
    return view.of_zones(zones) if 0 < len(zones) <= _MOST_ZONES else view.of_building(zones)


class _PlanView:
    """The plan's periods that meet these times. A moment meets the periods on both sides of it."""

    def __init__(self, record: Record, plan: Plan, start: datetime, end: datetime) -> None:
        self._zones, self._scale, self._plan = record.site.zones, SCALES[record.settings.units], plan
        self._edges = edges = period_edges(plan)
        self._currency = currency_of(record.settings)
        self._kept = np.flatnonzero(
            [(a < end and b > start) or a <= start == end <= b for a, b in pairwise(edges)]
        )
        if not self._kept.size:
            raise InputError(f"Its plan runs only {span_words(edges[0], edges[-1])}.")
        self._when = span_words(edges[self._kept[0]], edges[self._kept[-1] + 1])
        self._ends = np.array(edges[1:], "datetime64[s]")[self._kept]

    def of_building(self, zones: Sequence[str]) -> Result:
        plan, kept, text = self._plan, self._kept, [f"The plan {self._when}:"]
        if plan.electric_kw is not None:
            kw, hours = plan.electric_kw[kept], np.diff(plan.end_s, prepend=0)[kept] / 3600
            top = moment_words(self._edges[kept[kw.argmax()]])
            text.append(f"it expects {kw @ hours:,.1f} kWh, with a peak of {kw.max():,.1f} kW on {top}.")
        if plan.cost is not None and plan.schedule_cost is not None:
            saved = round(plan.schedule_cost, 2) - round(plan.cost, 2)
            text.append(
                f"All its {plan.end_s[-1] / 3600:g} h cost {plan.cost:,.2f}{self._currency}, against "
                f"{plan.schedule_cost:,.2f} under the schedule, "
                f"{'an extra' if saved < 0 else 'a saving of'} {abs(saved):,.2f}."
            )
        powers = {"planned": plan.electric_kw, "under the schedule": plan.schedule_kw}
        lines = {name: each[kept] for name, each in powers.items() if each is not None}
        text += self._departures(zones or self._zones)
        return Result(text=" ".join(text), chart=chart_of("kW", self._ends, lines))

    def of_zones(self, zones: Sequence[str]) -> Result:
        text, table = [], list[Row]()
        for zone in zones:
            place = self._zones.index(zone)
            arrays = {name: getattr(self._plan, key) for name, key in _BY_ZONE.items()}
            lines = {
                name: self._scale.shown(each[self._kept, place])
                for name, each in arrays.items()
                if each is not None
            }
            told = listed(f"{name} {self._range(values)}" for name, values in lines.items())
            text += [f"The plan for {zone} {self._when}: {told}.", *self._departures([zone])]
            for row, at in enumerate(self._kept):
                figures: Row = {name: rounded(values[row], 1) for name, values in lines.items()}
                table.append({"zone": zone, "until": f"{self._edges[at + 1]:%a %H:%M}", **figures})
        chart = chart_of(self._scale.symbol, self._ends, lines) if len(zones) == 1 else None
        return Result(text=" ".join(text), table=table, chart=chart)

    def _range(self, values: Floats) -> str:
        ends = dict.fromkeys(f"{each:.1f}" for each in (values.min(), values.max()))
        return f"{' to '.join(ends)} {self._scale.symbol}"

    def _departures(self, zones: Sequence[str]) -> Iterator[str]:
        reasons = self._plan.reasons[self._kept][:, [*map(self._zones.index, zones)]]
        for reason in np.unique(reasons[reasons > 0]):
            is_so = reasons == reason
            changes = self._kept[0] + np.flatnonzero(np.diff(is_so.any(axis=1), prepend=False, append=False))
            spans = (
                f"{self._edges[a]:%a %H:%M} to {self._edges[b]:%H:%M}" for a, b in changes.reshape(-1, 2)
            )
            where = f" in {listed(np.compress(is_so.any(axis=0), zones))}" * (len(zones) > 1)
            yield f"From {listed(spans)}{where}, it {list(REASONS.values())[reason]}."
        if not reasons.any():
            yield "It keeps to the schedule."


def simulated(found: WhatIf, change: str, currency: str) -> Result:
    def difference(saved: float, decimals: int, unit: str = "") -> str:
        return f"{abs(saved):,.{decimals}f}{unit} {'more' if saved < 0 else 'less'}"

    old, new = found.as_was, found.changed
    parts = [f"used {difference(found.saved_kwh, 1, ' kWh')} ({abs(found.saved_kwh) / (old.kwh or 1):.0%})"]
    parts += [] if found.saved_cost is None else [f"cost {difference(found.saved_cost, 2, currency)}"]
    parts.append(f"peaked at {new.peak_kw:,.1f} kW against {old.peak_kw:,.1f}")
    text = (
        f"{change}. The building would have {listed(parts)}. That is an estimate for the days "
        f"{span_words(found.start, found.end)}, on the {found.model} model."
    )
    if round(found.later_kwh, 1):
        text += f" It counts {difference(-found.later_kwh, 1, ' kWh')} in the days after."
    if (worse_kh := new.discomfort_kh - old.discomfort_kh) >= 1:
        text += f" Zones would have missed their bands more, by {worse_kh:,.0f} K·h each on average."
    sides, keys = {"as it was": old, "changed": new}, ("kwh", "cost", "peak_kw", "discomfort_kh")
    table: list[Row] = [
        {"case": name, **{key: rounded(getattr(each, key), 2) for key in keys}}
        for name, each in sides.items()
    ]
    lines = {name: np.array(each.hourly_kw) for name, each in sides.items()}
    chart = chart_of("kW", np.array(found.hours, "datetime64[s]"), lines)
    return Result(text=" ".join([text, *found.assumed]), table=table, chart=chart)
