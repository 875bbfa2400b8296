"""What the record holds that bears on a zone's temperature, or on the building's energy, in a period."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from zonepilot.analysis.asking.measures import Measure
from zonepilot.analysis.asking.results import CANNOT_SAY, Result, chart_of, currency_of, listed, moment_words
from zonepilot.analysis.asking.series import OUT_OF_BAND_K, OUTSIDE, READINGS, TOTALS, Period, series_of
from zonepilot.analysis.diagnosis import Diagnosis, diagnose
from zonepilot.core.decision import Transition
from zonepilot.core.errors import InputError
from zonepilot.core.facts import Fact, Kind
from zonepilot.core.plan import REASONS
from zonepilot.core.text import as_quotation, one_line
from zonepilot.core.units import SCALES
from zonepilot.notes.answers import in_words
from zonepilot.notes.interpreting import SiteContext
from zonepilot.notes.journal import FactState
from zonepilot.runs.record.scores import departing
from zonepilot.runs.record.source import Record, wall
from zonepilot.thermal.calendar import step_times

_MOST_CHANGES, _YEAR = 5, timedelta(days=366)
_STATES = {"waiting": " It waits for approval.", "withdrawn": " It was withdrawn."}


def faults(record: Record, zones: Sequence[str], period: Period) -> dict[str, Diagnosis]:
    """By their words."""
    (start, end), currency = period.within(record), currency_of(record.settings)
    return {
        _fault_words(each, currency): each
        for each in diagnose(record, min(start, end - timedelta(seconds=1)), end)
        if not zones or {*zones} & {*each.zones}
    }


def facts(
    record: Record,
    site: SiteContext,
    zones: Sequence[str],
    period: Period,
    kind: Kind | None = None,
    or_sent: bool = False,
) -> list[str]:
    """Those that hold at some time in the period or, with `or_sent`, whose note came then."""
    entries, start = record.journal(), period.start or record.span()[0]
    state, end = FactState(entries), min(period.end or start + _YEAR, start + 10 * _YEAR)
    times = step_times(start, max((end - start) // timedelta(minutes=15), 1), 900)
    times, told = times[period.weekly.period.covers(times)], []
    for entry, item in ((one, each) for one in entries for each in one.get("items", ()) if each["fact"]):
        fact, sent = Fact.from_stored(item["fact"]), datetime.fromisoformat(entry["time"])
        is_then = period == Period() or fact.span.covers(times).any() or (or_sent and start <= sent < end)
        if is_then and kind in (None, fact.kind) and (not zones or {*zones} & {*fact.zones}):
            said = f"A note of {moment_words(sent)} says {as_quotation(one_line(entry['note'], 200))}."
            told.append(f"{said} {in_words(fact, site)}{_STATES.get(state.state(item), '')}")
    return told


def of_zone(record: Record, zone: str, period: Period, known: Sequence[str]) -> Result:
    """`known` has the words of the faults and notes that bear on it."""
    names = ("temperature", "band_low", "band_high")
    temp, low, high = (series_of(record, READINGS[each], [zone], period) for each in names)
    outside = series_of(record, OUTSIDE, [zone], period)
    limit = OUT_OF_BAND_K * SCALES[record.settings.units].per_k
    hours = {
        side: outside.hours @ (sign * outside.values[:, 0] > limit)
        for side, sign in (("below", -1), ("above", 1))
    }
    sides = [f"{side} its band for {each:g} h" for side, each in hours.items() if each]
    opening = f"{zone} read {Measure(temp, 'mean').told()} {period.words(record)}"
    opening += (
        f", {listed(sides)} while occupied."
        if sides
        else ". At no time was it both in use and outside its band."
    )
    start, end = period.within(record)
    causes = [
        *known,
        *_how_set(record, zone, period),
        *_changes(record, start - timedelta(days=1), end, zone),
    ]
    opening = opening if causes or not sides else f"{CANNOT_SAY} why. {opening}"
    if sides and not known:
        causes.append("No fault or note accounts for its leaving the band.")
    lines = {"temperature": temp.values[:, 0], "band low": low.values[:, 0], "band high": high.values[:, 0]}
    text = " ".join([opening, *causes, *_outdoors(record, period)])
    return Result(text=text, chart=chart_of(temp.unit, temp.times, lines))


def of_building(record: Record, period: Period, known: Sequence[str]) -> Result:
    energy, start = series_of(record, TOTALS["energy"], (), period), period.within(record)[0]
    text = [f"The building used {Measure(energy, 'total').told()} {period.words(record)}."]
    text += [*_outdoors(record, period), *(known or ["No fault or note bears on it."])]
    with suppress(InputError):
        before = Period(start=start - timedelta(days=14), end=start)
        usual = Measure(series_of(record, TOTALS["energy"], (), before), "daily_mean").told()
        text += [f"Before that, {before.words(record)}, it used {usual} a day.", *_outdoors(record, before)]
    return Result(text=" ".join(text), chart=chart_of("kWh", energy.times, energy.lines))


def of_control(record: Record, period: Period) -> Result:
    sources, released = Counter[str](), 0.0
    for step in _steps(record, period):
        sources[step.decision.source] += 1
        released += 0 if step.applied.released is None else float(step.applied.released.mean())
    text = (
        f"Of {sources.total()} steps {period.words(record)}, the guard changed {sources['guard']}, "
        f"and a fallback took {sources['fallback']}. "
        f"Zones were left to the building {released / max(sources.total(), 1):.0%} of the time."
    )
    return Result(text=" ".join([text, *_changes(record, *period.within(record))]))


def _fault_words(fault: Diagnosis, currency: str) -> str:
    where = f" in {listed(fault.zones)}" if fault.zones else ""
    until = f"and ended on {moment_words(fault.until)}" if fault.until else "and is still present"
    costs = [
        words.format(abs(value), currency, "more" if value > 0 else "less")
        for value, words in ((fault.energy_kwh, "used {0:,.0f} kWh {2}"), (fault.cost, "cost {:,.2f}{} {}"))
        if value is not None
    ]
    effect = f" It has {listed(costs)}." if costs else ""
    return f"{fault.name}{where}. It began on {moment_words(fault.since)}, {until}. {fault.evidence}{effect}"


def _steps(record: Record, period: Period) -> Iterator[Transition]:
    start, end = period.within(record)
    return record.transitions(min(start, end - timedelta(seconds=record.site.step_s)), end)


def _how_set(record: Record, zone: str, period: Period) -> Iterator[str]:
    place, starts = record.site.zones.index(zone), defaultdict[str, list[datetime]](list)
    for step in _steps(record, period):
        occupied, released, decision = step.comfort.occupied, step.applied.released, step.decision
        source = decision.sources[place] if decision.sources else "model"
        why = one_line(decision.reasons[place], 100) if decision.reasons else ""
        happened = {
            "it was unoccupied, and so on setback": occupied is not None and not occupied[place],
            "it was left to the building's own controls": released is not None and released[place],
            f"the {source} set it ({why})": source in ("guard", "fallback"),
            **{f"the plan {REASONS[key]}": place in zones for key, zones in departing(step).items()},
        }
        for words in (words for words, holds in happened.items() if holds):
            starts[words].append(wall(step.observation.time))
    for words, times in sorted(starts.items(), key=lambda pair: -len(pair[1]))[:4]:
        length_h = round(len(times) * record.site.step_s / 3600, 2)
        yield f"For {length_h:g} h, first at {times[0]:%H:%M}, {words}."


def _changes(record: Record, start: datetime, end: datetime, zone: str = "") -> list[str]:
    entries = [(time, text) for time, text in record.changes(start, end) if zone in text]
    return [f"On {moment_words(time)}, {one_line(text, 200)}" for time, text in entries[-_MOST_CHANGES:]]


def _outdoors(record: Record, period: Period) -> Iterator[str]:
    with suppress(InputError):
        yield f"Outdoors it was {Measure(series_of(record, READINGS['outdoor'], (), period), 'mean').told()}."
