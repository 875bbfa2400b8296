"""A change, as the bands, setpoints, gains and capacities with which a history is taken again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zonepilot.control.what_if.fitting import Response
from zonepilot.control.what_if.history import History, has_equipment, in_use
from zonepilot.control.what_if.replay import Inputs, held_setpoints_c, setpoint_moves_k
from zonepilot.core import fact_effects as effects
from zonepilot.core.arrays import Floats, Ints
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.comfort_and_tariff import Bands, ComfortSchedule, Edges
from zonepilot.core.errors import InputError
from zonepilot.core.facts import Fact
from zonepilot.core.names import match_name
from zonepilot.core.periods import Period
from zonepilot.core.safety import SafetyLimits
from zonepilot.thermal.people import sensible_heat_w
from zonepilot.thermal.thermostats.situation import by_side

_MOST_SHIFT_K = 5.0
_HEADROOM, _UNTRIED_K = 1.5, 2.0  # of equipment of unknown size: times its most so far, and kelvins a step
_MATERIAL, _SEEN_TIMES = 0.1, 5.0  # a side may gain this share of all load, or this many times its own
_SIDE_NAMES = ("heating", "cooling")


@dataclass(frozen=True)
class Shift:
    """Kelvins added to the low (`heating_k`) and high (`cooling_k`) ends of the occupied band.

    It holds in `zones`, or with none in all, and within `period`.
    """

    heating_k: float = 0.0
    cooling_k: float = 0.0
    zones: tuple[str, ...] = ()
    period: Period = Period()


def check_change(zones: tuple[str, ...], facts: Sequence[Fact], shift: Shift) -> None:
    for name in (*shift.zones, *(zone for each in facts for zone in each.zones)):
        if (meant := match_name("zone", name, zones)) != name:
            raise InputError(f"Write the zone {name!r} as {meant!r}.")
    if any(each.kind == "sensor" for each in facts):
        raise InputError("A sensor's error cannot be tried in a what-if. Shift its zone's band instead.")
    if not (np.abs([shift.heating_k, shift.cooling_k]) <= _MOST_SHIFT_K).all():
        raise InputError(f"A what-if can move a band by at most {_MOST_SHIFT_K:g} K.")


def changed_bands(history: History, facts: Sequence[Fact], shift: Shift, limits: SafetyLimits) -> Bands:
    """As far as the safety limits allow."""
    was, zones, ends = history.bands, history.site.zones, history.times[1:]
    ends_c, width_k, each = np.array(was[:2]), was.high_c - was.low_c, np.arange(len(zones))
    used_c, vacant_c = ends_c[:, width_k.argmin(axis=0), each], ends_c[:, width_k.argmax(axis=0), each]
    if not np.ptp(width_k, axis=0).any():
        vacant_c = effects.usual_bands(ComfortSchedule(len(zones)))[1]
    rules = effects.band_rules(facts, zones, (used_c, vacant_c))
    low_c, high_c, occupied = ComfortSchedule(len(zones), tuple(rules)).at(ends, was, _edges(was))
    is_timely = shift.period.covers(ends) | shift.period.covers(ends - np.timedelta64(1, "s"))
    where = np.outer(is_timely, np.isin(zones, shift.zones or zones)) & (
        True if occupied is None else occupied
    )
    low_c, high_c = low_c + shift.heating_k * where, high_c + shift.cooling_k * where
    if abs(shift.heating_k) >= abs(shift.cooling_k):  # the end that moves more pushes the other
        high_c = np.maximum(low_c, high_c)
    widest_c = np.minimum(was.low_c, limits.low_c), np.maximum(was.high_c, limits.high_c)
    return Bands(np.clip(np.minimum(low_c, high_c), *widest_c), np.clip(high_c, *widest_c), occupied)


def _edges(bands: Bands) -> Edges | None:
    """To the nearest step. An hour of use that stands alone has only its end."""
    if bands.occupied is None:
        return None
    around = np.pad(bands.occupied, ((1, 1), (0, 0)), "edge")
    ends = bands.occupied & ~around[2:]
    return Edges(bands.occupied & ~around[:-2] & ~ends, ends)


def week_after(history: History, last: int) -> Ints:
    """A week of steps. Where the record ends sooner, its last week, or its last whole days, come again."""
    count, day = len(history.is_read), max(round(24 / history.step_h), 1)
    cycle, steps = day * min(count // day, 7), last + 1 + np.arange(7 * day)
    return np.where(steps < count, steps, count - cycle + (steps - count) % cycle)


def changed_inputs(
    history: History,
    response: Response,
    taken: Ints,
    count: int,
    bands: Bands,
    facts: Sequence[Fact],
    people_leave: bool,
) -> Inputs:
    """Of the steps `taken`. The change holds in the first `count` of them."""
    site, loads_kw, is_changed = (
        history.site,
        by_side(response.load_kw),
        (np.arange(len(taken)) < count)[:, None],
    )
    middles = effects.middles(history.times[taken], site.step_s)
    rated_kw = np.array(
        [each or [None] * len(site.zones) for each in (site.heating_w, site.cooling_w)], float
    )
    seen_kw = loads_kw.max(axis=1, keepdims=True)
    guessed_kw = np.maximum(_HEADROOM * seen_kw, _UNTRIED_K * np.diag(response.stiffness))
    is_rated = ~np.isnan(rated_kw[:, None] + history.heat_kw).all(axis=1, keepdims=True)
    full_kw = np.where(is_rated, np.maximum(rated_kw[:, None] / 1000, seen_kw), guessed_kw) * has_equipment(
        site
    )
    left = np.where(is_changed, effects.power_left(facts, site.zones, middles).swapaxes(0, 1), 1)
    most_kw = np.minimum(np.where(history.has_missed, loads_kw, full_kw)[:, taken], left * full_kw)
    opened = 1.0 * in_use(bands)[taken] - in_use(history.bands)[taken]
    gain_kw = effects.head_counts(facts, site.zones, middles) * sensible_heat_w(TARGET_C) / 1000
    gain_kw = np.where(gain_kw > 0, gain_kw, people_leave * opened * response.use_kw)
    moves_k = setpoint_moves_k(history, bands)[:, taken] * is_changed
    return Inputs(
        held_setpoints_c(history, response.load_kw)[:, taken] + moves_k, most_kw, gain_kw * is_changed
    )


def refuse_unseen_side(seen_kw: Floats, was_kw: Floats, changed_kw: Floats) -> None:
    seen, was, changed = (by_side(each).sum(axis=(1, 2)) for each in (seen_kw, was_kw, changed_kw))
    for name, is_new in zip(
        _SIDE_NAMES, changed - was > np.maximum(_MATERIAL * was.sum(), _SEEN_TIMES * seen) + 1e-6, strict=True
    ):
        if is_new:
            raise InputError(
                f"That change needs {name}, which the record has seldom or never seen running, "
                "so what it would use is not known."
            )
