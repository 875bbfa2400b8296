"""A plan, or a what-if, in words."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby

import numpy as np

from zonepilot.analysis.asking.results import Result, Row, chart_of, listed, moment_words, rounded, span_words
from zonepilot.analysis.asking.series import Period
from zonepilot.core.arrays import Floats, Ints
from zonepilot.core.errors import InputError
from zonepilot.core.plan import REASONS, Plan
from zonepilot.core.units import SCALES
from zonepilot.runs.record.plans import period_edges
from zonepilot.runs.record.source import Record
from zonepilot.runs.what_if import WhatIf

_MOST_ZONES = 3


def planned(record: Record, zones: Sequence[str], period: Period) -> Result:
    """By the plan that was in force as the period began, or by the latest."""
    now = record.span()[1]
    if (plan := record.plan_at(min(period.start or now, now))) is None:
        raise InputError("It holds no plan for then. Only some controllers, such as adaptive, make one.")
    edges, start, end = period_edges(plan), period.start or datetime.min, period.end or datetime.max
    ends = np.array(edges[1:], "datetime64[s]")
    kept = np.flatnonzero(
        [(a < end and b > start) or a < start == end <= b for a, b in zip(edges, edges[1:], strict=False)]
    )
    if not kept.size:
        raise InputError(f"Its plan runs only {span_words(edges[0], edges[-1])}.")
    when = span_words(start, end) if start == end else span_words(edges[kept[0]], edges[kept[-1] + 1])
    places = [record.site.zones.index(each) for each in zones]
    scale = SCALES[record.settings.units]
    if not 0 < len(zones) <= _MOST_ZONES:
        text = [*_of_building(plan, kept, edges), *_departures(record, plan, kept, edges, places)]
        powers = {"planned": plan.electric_kw, "under the schedule": plan.schedule_kw}
        lines = {name: each[kept] for name, each in powers.items() if each is not None}
        return Result(text=" ".join([f"The plan {when}:", *text]), chart=chart_of("kW", ends[kept], lines))

    def figures(values_c: Floats) -> str:
        low, high = (f"{scale.shown(each):.1f}" for each in (values_c.min(), values_c.max()))
        return f"{low if low == high else f'{low} to {high}'} {scale.symbol}"

    arrays = {
        "expected temperature": plan.expected_c,
        "heating setpoint": plan.heating_setpoint_c,
        "cooling setpoint": plan.cooling_setpoint_c,
    }
    text, table = [], list[Row]()
    for zone, place in zip(zones, places, strict=True):
        lines = {name: each[kept, place] for name, each in arrays.items() if each is not None}
        told = listed(f"{name} {figures(values)}" for name, values in lines.items())
        text += [f"The plan for {zone} {when}: {told}.", *_departures(record, plan, kept, edges, [place])]
        table += [
            {"zone": zone, "from": f"{edges[at]:%a %H:%M}", "reason": list(REASONS)[plan.reasons[at, place]]}
            | {name: rounded(scale.shown(values[row]), 1) for name, values in lines.items()}
            for row, at in enumerate(kept)
        ]
    shown = {name: scale.shown(values) for name, values in lines.items()}
    chart = chart_of(scale.symbol, ends[kept], shown) if len(zones) == 1 else None
    return Result(text=" ".join(text), table=table, chart=chart)


def simulated(found: WhatIf, change: str, when: str) -> Result:
    old, new = found.as_was, found.changed

    def difference(saved: float, decimals: int, unit: str = "") -> str:
        return f"{abs(saved):,.{decimals}f}{unit} {'more' if saved < 0 else 'less'}"

    share = f" ({abs(found.saved_kwh / old.kwh):.0%})" if old.kwh else ""
    parts = [f"used {difference(found.saved_kwh, 1, ' kWh')}{share}"]
    parts += [] if found.saved_cost is None else [f"cost {difference(found.saved_cost, 2)}"]
    parts.append(f"peaked at {new.peak_kw:,.1f} kW against {old.peak_kw:,.1f}")
    text = f"Simulated {when}, on the {found.model} model. {change}. The building would have {listed(parts)}."
    text = " ".join([text, *found.assumed])
    sides = {"as it was": old, "changed": new}
    keys = ("kwh", "cost", "peak_kw", "discomfort_kh")
    table: list[Row] = [
        {"case": name} | {key: rounded(getattr(each, key), 2) for key in keys} for name, each in sides.items()
    ]
    lines = {name: np.array(each.hourly_kw) for name, each in sides.items()}
    return Result(text=text, table=table, chart=chart_of("kW", np.array(found.hours, "datetime64[s]"), lines))


def _of_building(plan: Plan, kept: Ints, edges: list[datetime]) -> Iterator[str]:
    if plan.electric_kw is not None:
        kwh, top = (
            (np.diff(plan.end_s, prepend=0) * plan.electric_kw)[kept].sum() / 3600,
            plan.electric_kw[kept],
        )
        yield f"it expects {kwh:,.1f} kWh, with a peak of {top.max():,.1f} kW on {moment_words(edges[kept[top.argmax()]])}."
    if plan.cost is not None and plan.schedule_cost is not None:
        yield (
            f"All its {plan.end_s[-1] / 3600:g} h cost {plan.cost:,.2f}, against {plan.schedule_cost:,.2f} under "
            f"the schedule, which saves {plan.schedule_cost - plan.cost:z,.2f}."
        )


def _departures(
    record: Record, plan: Plan, kept: Ints, edges: list[datetime], places: list[int]
) -> list[str]:
    reasons, words = plan.reasons[kept][:, places or slice(None)], list(REASONS.values())
    names, told = [record.site.zones[each] for each in places] or record.site.zones, []
    for reason in np.unique(reasons[reasons > 0]):
        is_so = reasons == reason
        runs = [[*each] for holds, each in groupby(kept, lambda at: is_so[at - kept[0]].any()) if holds]  # noqa: B023
        spans = listed(f"{edges[each[0]]:%a %H:%M} to {edges[each[-1] + 1]:%H:%M}" for each in runs)
        where = f" in {listed(np.compress(is_so.any(axis=0), names))}" * (len(names) > 1)
        told.append(f"From {spans}{where}, it {words[reason]}.")
    return told or ["It keeps to the schedule."]
