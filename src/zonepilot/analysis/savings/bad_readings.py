"""Readings that say nothing of a building's use: a meter that is dead or stuck."""

import numpy as np
import pandas as pd
from scipy import stats

from zonepilot.core.arrays import Bools, Floats

_CATCH_UP = 1.8  # times the next reading
_NOTHING, _IN_USE = 0.02, 0.2  # of the meter's mean
_SIMILAR_DAYS = 9
_LONGEST_REST_DAYS = 4  # a long weekend
_SHORTEST_STUCK_S = 6 * 3600


def dead(steps: pd.DataFrame, meter: str) -> Bools:
    """Steps with no use, at times when similar days had some.

    Similar days are of the same kind, on the same side of the trial if it has enough, and nearest in weather.
    So plant that is off at night, at weekends or in summer is not taken for a dead meter.
    """
    used, dates = steps[meter].abs(), steps.time.dt.normalize()
    mean = used[used > 0].mean()
    # A meter that exports passes near zero on its way.
    is_zero = (used == 0) | (used < _NOTHING * mean * (steps[meter].min() >= 0))
    if is_zero.sum() in (0, used.count()):
        return np.array(is_zero, bool)
    hours = used.mask(is_zero, 0).groupby([dates, steps.time.dt.hour]).mean().unstack()
    days = steps.groupby(dates)[["on", "outdoor_c", "is_workday"]].mean()
    has_use = hours.sum(axis=1) > 0
    spell_days = (~has_use).groupby(has_use.cumsum()).transform("sum")
    is_sound = has_use | ((days.is_workday == 0) & (spell_days <= _LONGEST_REST_DAYS))
    is_dead = pd.Series(False, steps.index)
    for date, zeros in steps.time[is_zero].groupby(dates):
        day = days.loc[date]
        others = days[is_sound & (days.is_workday == day.is_workday) & (days.index != date)]
        if (others.on == day.on).sum() >= _SIMILAR_DAYS / 2:
            others = others[others.on == day.on]
        nearest = (others.outdoor_c - day.outdoor_c).abs().dropna().nsmallest(_SIMILAR_DAYS).index
        usual, zero_hours = hours.loc[nearest].median(), zeros.dt.hour.unique()
        if not usual[zero_hours].mean() > _IN_USE * mean:  # as on most days, and the rest only lowers it
            continue
        if days.outdoor_c[nearest].nunique() > 2 and usual.mean() > 0:  # use may run down with the weather
            levels = hours.loc[nearest].mean(axis=1)
            level = stats.siegelslopes(levels, days.outdoor_c[nearest] - day.outdoor_c).intercept
            usual *= min(level / usual.mean(), 1)
        lost = usual[zero_hours]
        # Plant that rests every day may start later on one, so it must lose half of that day's use.
        if lost.mean() > _IN_USE * mean and (usual.min() > 0 or lost.sum() > usual.sum() / 2):
            is_dead[zeros.index] = True
    return is_dead.to_numpy()


def stuck(steps: pd.DataFrame, meter: str, step_s: float) -> Bools:
    """Spells of one value but zero, over twice as long as the longest on a usual day of their kind."""
    known = steps[steps[meter].notna()]
    values = known[meter].to_numpy()
    spells = np.cumsum(_changes(values))
    by_spell = known.groupby(spells)
    length_s = (by_spell[meter].transform("size") * step_s).where(values != 0, 0)
    if "reading" in known:  # one reading that was spread over many steps repeats nothing
        length_s = length_s.where(by_spell.reading.transform("nunique") > 1, 0)
    is_long = length_s > _LONGEST_REST_DAYS * 86_400
    longest_s = length_s.mask(is_long).groupby(known.time.dt.normalize()).transform("max")
    usual_s = (
        longest_s.groupby([known.on, known.is_workday]).transform("median").groupby(spells).transform("max")
    )
    is_stuck = is_long | ((length_s > 2 * usual_s + 3600) & (length_s >= _SHORTEST_STUCK_S))
    return np.array(is_stuck.reindex(steps.index, fill_value=False), bool)


def catching_up(values: Floats, stood_still: Bools) -> Bools:
    """A meter that stood still may put all that it missed into its next reading."""
    firsts = np.flatnonzero(_changes(values))
    is_high = values[firsts] > _CATCH_UP * np.r_[values[firsts[1:]], np.nan]
    follows = np.r_[False, stood_still][firsts] & ~stood_still[firsts]
    return np.repeat(is_high & follows, np.diff(firsts, append=len(values)))


def _changes(values: Floats) -> Bools:
    is_same: Bools = np.isclose(values, np.r_[np.nan, values][:-1], rtol=1e-7, atol=0)
    return ~is_same
