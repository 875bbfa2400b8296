"""A trial as a table of whole days, from live runs or from a meter's file.

A row has `on`, its `block`, the day's mean `outdoor_c` and `sun_w_m2`, `is_workday`, and those of `MEASURES`
and `discomfort_kh` that are known.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd

from zonepilot.analysis.savings.bad_readings import catching_up, dead, stuck
from zonepilot.analysis.savings.step_row import METERED, step_row
from zonepilot.core.arrays import Bools
from zonepilot.core.errors import InputError
from zonepilot.core.units import KELVIN, UnitSystem
from zonepilot.io.quantities import impossible
from zonepilot.plants.live.trial import Switchback
from zonepilot.runs.record.reader import Run, parts_of

# Per day, each with its title and its unit.
MEASURES = {
    "energy_kwh": ("Energy", "kWh"),
    "electric_kwh": ("Electricity", "kWh"),
    "gas_kwh": ("Gas", "kWh"),
    "energy_cost": ("Cost of energy", ""),
    "peak_kw": ("Electric peak", "kW"),
}
_WHOLE = 0.9  # of a day's steps
_LONGEST_SPLIT_S = 6 * 3600  # of a reading that is shared between two days
_COLDEST_C = -60.0  # above the code -99 °F
Faults = dict[str, list[date]]


@dataclass(frozen=True, kw_only=True)
class Days:
    """`left_out` counts days by the reason. `counted_share` is of the calendar's days, as a trial goes on.

    `faults` gives the dates of each kind of bad reading.
    """

    name: str
    table: pd.DataFrame
    is_randomised: bool
    left_out: dict[str, int]
    faults: Faults = field(default_factory=dict)
    counted_share: float = 1.0
    units: UnitSystem = "si"


def days_of_runs(runs: Sequence[Run]) -> Days:
    """A switchback's day is on or off as planned, whatever was written (intention to treat)."""
    for run in runs:
        if not parts_of(run).is_live:
            raise InputError(
                f"{run.path} is a simulation, whose own table has its baselines on the same days."
            )
        if (run.site.name, run.site.step_s) != (runs[0].site.name, runs[0].site.step_s):
            raise InputError(f"{run.path} and {runs[0].path} differ in their site or their step.")
    plans = {
        (plan, run.settings.seed) for run in runs if run.settings.write and (plan := run.settings.switchback)
    }
    if len(plans) > 1:
        raise InputError("These runs have different switchbacks or seeds. Give those of one.")
    step_s, rows = runs[0].site.step_s, []
    for run in runs:
        is_on = run.settings.write and bool(run.settings.switchback or not plans)
        rows += [step_row(step, step_s, is_on) for step in run.transitions()]
    trial = plans.pop() if plans else None
    return days_of_steps(pd.DataFrame(rows), step_s, trial, runs[0].site.name, runs[0].settings.units)


def days_of_steps(
    steps: pd.DataFrame, step_s: float, trial: tuple[Switchback, int] | None, name: str, units: UnitSystem
) -> Days:
    """`steps` has a `step_row` each, and `trial` is their switchback with its seed."""
    if steps.empty or steps.energy_kwh.isna().all() or steps.outdoor_c.isna().all():
        raise InputError(
            "No step has both a metered energy and an outdoor temperature. "
            "A site file maps them as bacnet.meters and bacnet.outdoor, "
            "or as homeassistant.meter and weather."
        )
    if (again := steps.duplicated("start_s")).mean() > 0.01:
        first = pd.Timestamp((steps.start_s + steps.offset_s)[again].iloc[0], unit="s")
        raise InputError(f"These runs cover {first:%Y-%m-%d} twice. Give one run for each day.")
    steps = _resampled(steps[~again].sort_values("start_s"), step_s)
    meters = {"electric_kwh": "The electricity meter", "gas_kwh": "The gas meter"}
    codes = {key: impossible(steps[key].to_numpy()) for key in meters}
    table, left_out, faults = whole_days(steps, step_s, meters, codes)
    share = 1.0
    if trial:
        plan, seed = trial
        is_in = table.on & np.array([plan.covers(day) for day in table.index], bool)
        table, left_out["outside the switchback"] = table[is_in], int((~is_in).sum())
        counts = np.array([plan.counts(day, seed) for day in table.index], bool)
        table = table.assign(
            on=[plan.is_on(day, seed) for day in table.index], block=list(map(plan.pair_of, table.index))
        )[counts]
        left_out["washed out"], share = int((~counts).sum()), 1 - 0.75 * plan.washout_days / plan.block_days
    return Days(
        name=name,
        table=table,
        is_randomised=bool(trial),
        left_out=left_out,
        faults=faults,
        counted_share=share,
        units=units,
    )


def whole_days(
    steps: pd.DataFrame,
    step_s: float,
    meters: Mapping[str, str],
    codes: Mapping[str, Bools] | None = None,
) -> tuple[pd.DataFrame, dict[str, int], Faults]:
    """From even steps in local time: the days, how many were left out, and the dates of bad readings.

    `meters` names each column to check, and `codes` marks its steps that had an impossible reading. Bad
    readings count as missing, and a few missing steps as the mean. A block is a week's days of one kind.
    """
    dates, a_day = steps.time.dt.date, 86_400 / step_s
    in_use = steps.in_use.groupby(dates).transform("max") > 0 if "in_use" in steps else None
    has_days_off = in_use is not None and in_use.nunique() > 1
    steps = steps.assign(is_workday=in_use if has_days_off else steps.time.dt.day_of_week < 5)
    faults: Faults = {}
    if steps.outdoor_c.nunique() > 1:
        kelvins = steps.assign(outdoor_k=KELVIN.shown(steps.outdoor_c.to_numpy()))  # it may stick at 0 °C
        if (is_bad := stuck(kelvins, "outdoor_k", step_s) | (steps.outdoor_c < _COLDEST_C)).any():
            faults["The outdoor sensor was stuck or impossible"] = sorted(set(dates[is_bad]))
            steps.loc[is_bad, "outdoor_c"] = np.nan
    for key, name in meters.items():
        is_code = (codes or {}).get(key, np.zeros(len(steps), bool))
        steps.loc[is_code, key] = np.nan
        is_dead, is_stuck = dead(steps, key), stuck(steps, key, step_s)
        is_code = is_code | catching_up(steps[key].to_numpy(), is_dead | is_stuck)
        kinds = {"had impossible readings": is_code, "read zero": is_dead, "was stuck": is_stuck & ~is_dead}
        faults |= {f"{name} {kind}": sorted(set(dates[each])) for kind, each in kinds.items() if each.any()}
        steps.loc[is_code | is_dead | is_stuck, steps.columns.intersection(METERED)] = np.nan
    by_day = steps.groupby(dates)
    means, known = by_day.mean(numeric_only=True), by_day.count() / a_day
    table = means[["outdoor_c", "sun_w_m2"]].assign(on=means.on > 0.5, is_workday=means.is_workday > 0)
    for key in (each for each in (*METERED, "discomfort_kh") if each in means):
        table[key] = (means[key] * a_day).where(known[key] >= _WHOLE)
    table["peak_kw"] = by_day.electric_kwh.max().astype(float) * 3600 / step_s
    if "is_spread" in means:  # the peak may have been within a long reading
        table["peak_kw"] = table.peak_kw.where(means.is_spread <= 1 - _WHOLE)
    table["block"] = [2 * ((day - date.min).days // 7) + is_on for day, is_on in table.on.items()]  # type: ignore[operator]
    is_whole = (known.energy_kwh >= _WHOLE) & (known.outdoor_c >= _WHOLE / 2) & means.on.isin((0, 1))
    is_faulty = table.index.isin([day for each in faults.values() for day in each])
    left_out = {
        "not metered all day, or with no weather": int((~is_whole & ~is_faulty).sum()),
        "with bad readings": int((~is_whole & is_faulty).sum()),
    }
    return table[is_whole], left_out, faults


def _resampled(steps: pd.DataFrame, step_s: float) -> pd.DataFrame:
    """A row for each `step_s` of the runs. A late step, or a counter's reading after a gap, fills several.

    A long reading that passes midnight cannot be shared between its days.
    """
    middles_s = np.arange(steps.start_s.min() + step_s / 2, steps.end_s.max(), step_s)

    def covering(rows: pd.DataFrame, first: str) -> pd.DataFrame:
        found = rows.reset_index(drop=True).reindex(np.searchsorted(rows.end_s, middles_s, side="right"))
        return found.reset_index(names="reading").where(lambda each: each[first] <= middles_s)

    first_day, last_day = (
        (each + steps.offset_s) // 86_400 for each in (steps.metered_from_s, steps.end_s - 1)
    )
    span_s = steps.end_s - steps.metered_from_s
    is_usable = steps.energy_kwh.notna() & (
        (first_day == last_day) | (span_s <= max(_LONGEST_SPLIT_S, step_s))
    )
    metered = covering(
        steps.assign(is_spread=1.0 * (span_s > max(3600, 1.5 * step_s)))[is_usable], "metered_from_s"
    )
    even = covering(steps, "start_s").assign(**metered[[*METERED, "reading", "is_spread"]])
    even["time"] = pd.to_datetime(middles_s + even.offset_s, unit="s")
    return even[even.time.notna()].reset_index(drop=True)
