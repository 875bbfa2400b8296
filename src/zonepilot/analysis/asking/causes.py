"""What the record holds that bears on a zone's temperature, or on the building's energy, in a period."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np

from zonepilot.analysis.asking.measures import Measure
from zonepilot.analysis.asking.results import Result, chart_of, listed, moment_words
from zonepilot.analysis.asking.series import OUT_OF_BAND_K, OUTSIDE, READINGS, TOTALS, Period, series_of
from zonepilot.analysis.diagnosis import Diagnosis
from zonepilot.core.decision import Transition
from zonepilot.core.errors import InputError
from zonepilot.core.plan import REASONS
from zonepilot.core.text import one_line
from zonepilot.runs.record.scores import departing
from zonepilot.runs.record.source import Record, wall

_MOST_CHANGES = 3


def fault_words(fault: Diagnosis) -> str:
    where = f" in {listed(fault.zones)}" if fault.zones else ""
    until = f"until {moment_words(fault.until)}" if fault.until else "and still present"
    costs = [
        f"{abs(value):,.{decimals}f} {unit} {'more' if value > 0 else 'less'}"
        for value, decimals, unit in ((fault.energy_kwh, 0, "kWh"), (fault.cost, 2, "in cost"))
        if value is not None
    ]
    effect = f" It has meant {listed(costs)}." if costs else ""
    return f"{fault.name}{where}, since {moment_words(fault.since)} {until}. {fault.evidence}{effect}"


def of_zone(record: Record, zone: str, period: Period, known: Sequence[str]) -> Result:
    """`known` has the words of the faults and notes that bear on it."""
    temp, low, high = (
        series_of(record, READINGS[each], [zone], period) for each in ("temperature", "band_low", "band_high")
    )
    outside = series_of(record, OUTSIDE, [zone], period)
    limit = OUT_OF_BAND_K * (1.8 if temp.unit == "°F" else 1)
    cold_h, warm_h = (outside.hours @ (sign * outside.values[:, 0] > limit) for sign in (-1, 1))
    sides = [
        f"{what} for {h:g} h" for what, h in (("below its band", cold_h), ("above its band", warm_h)) if h
    ]
    opening = f"{zone} read {Measure(temp, 'mean').told()} {period.words(record)}"
    opening += f", {listed(sides)} while occupied." if sides else ", and was never occupied outside its band."
    start, end = period.within(record)
    steps = list(record.transitions(min(start, end - timedelta(seconds=record.site.step_s)), end))
    causes = [*known, *_of_control(record, zone, steps), *_changes(record, zone, start, end)]
    if sides and not known:
        causes.append("No fault or note accounts for its leaving the band.")
    lines = {"temperature": temp.values[:, 0], "band low": low.values[:, 0], "band high": high.values[:, 0]}
    text = " ".join([opening, *causes, *_outdoors(record, period)])
    return Result(text=text, chart=chart_of(temp.unit, temp.times, lines))


def of_building(record: Record, period: Period, known: Sequence[str]) -> Result:
    energy = series_of(record, TOTALS["energy"], (), period)
    start, _ = period.within(record)
    text = [f"The building used {Measure(energy, 'total').told()} {period.words(record)}."]
    with suppress(InputError):
        before = Period(start=start - timedelta(days=14), end=start)
        usual = Measure(series_of(record, TOTALS["energy"], (), before), "daily_mean").told()
        outdoor = series_of(record, READINGS["outdoor"], (), before)
        mean = outdoor.figure(float(np.nanmean(outdoor.values)))
        text.append(
            f"Before that, {before.words(record)}, it used {usual} a day at a mean of {mean} outdoors."
        )
    text += [*_outdoors(record, period), *(known or ["No fault or note bears on it."])]
    return Result(text=" ".join(text), chart=chart_of("kWh", energy.times, energy.lines))


def _of_control(record: Record, zone: str, steps: Sequence[Transition]) -> Iterator[str]:
    place, hours, firsts = record.site.zones.index(zone), Counter[str](), dict[str, datetime]()
    for step in steps:
        occupied, released = step.comfort.occupied, step.applied.released
        source = step.decision.sources[place] if step.decision.sources else "model"
        why = step.decision.reasons[place] if step.decision.reasons else ""
        happened = {
            "it was unoccupied, so the schedule had it on setback": occupied is not None
            and not occupied[place],
            "it was left to the building's own controls": released is not None and released[place],
            f"the {source} set it ({one_line(why, 100)})": source in ("guard", "fallback"),
            **{f"the plan {REASONS[key]}": place in zones for key, zones in departing(step).items()},
        }
        for words in (words for words, holds in happened.items() if holds):
            hours[words] += (step.duration_s or record.site.step_s) / 3600  # type: ignore[assignment]
            firsts.setdefault(words, wall(step.observation.time))
    for words, length_h in hours.most_common(4):
        yield f"For {round(length_h, 2):g} h, first at {firsts[words]:%H:%M}, {words}."


def _changes(record: Record, zone: str, start: datetime, end: datetime) -> list[str]:
    entries = [each for each in record.changes(start - timedelta(days=1), end) if zone in each[1]]
    return [f"On {moment_words(time)}, {one_line(text, 200)}" for time, text in entries[-_MOST_CHANGES:]]


def _outdoors(record: Record, period: Period) -> Iterator[str]:
    with suppress(InputError):
        yield f"Outdoors it was {Measure(series_of(record, READINGS['outdoor'], (), period), 'mean').told()}."
