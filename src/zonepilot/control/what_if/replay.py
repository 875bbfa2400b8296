"""A history taken again under other bands, gains and capacities, by ideal thermostats."""

from typing import Any, NamedTuple

import numpy as np

from zonepilot.control.what_if.fitting import Response
from zonepilot.control.what_if.history import SIGNS, History
from zonepilot.core.arrays import Floats, Ints
from zonepilot.core.comfort_and_tariff import Bands
from zonepilot.thermal.thermostats.situation import by_side

_LONGEST_LEAD_H = 12.0  # by which setpoints are taken to anticipate, or outlast, a zone's use
_MOST_SWEEPS, _TOLERANCE_K = 300, 1e-4


class Inputs(NamedTuple):
    """By step and zone. `setpoints_c` and `most_kw` are by side first. `gain_kw` is beyond what was there."""

    setpoints_c: Floats
    most_kw: Floats
    gain_kw: Floats


def replay(history: History, response: Response, steps: Ints, inputs: Inputs) -> tuple[Floats, Floats]:
    """The loads, and the temperatures at the ends, of these steps of the history taken in turn."""
    load_kw, temp_c = response.load_kw[steps], history.temp_c[1:][steps]
    state, moved_k = np.zeros(response.pull.shape[1]), np.zeros(temp_c.shape[1])
    for row, step in enumerate(steps):
        free_kw = load_kw[row] - response.pull @ state - inputs.gain_kw[row]
        most_kw = np.where(history.is_read[step], inputs.most_kw[:, row], 0.0)
        wanted_k = inputs.setpoints_c[:, row] - temp_c[row]
        moved_k, load_kw[row] = thermostats(response.stiffness, free_kw, wanted_k, most_kw, moved_k)
        temp_c[row] += moved_k
        state = response.kept @ state + response.taken @ moved_k
    return load_kw, temp_c


def thermostats(
    stiffness: Any, base_kw: Floats, setpoints: Floats, most_kw: Floats, guess: Floats
) -> tuple[Floats, Floats]:
    """The temperatures, and the least heat, `base_kw + stiffness @ temperatures`, for these setpoints."""
    own, temp = np.diag(stiffness), guess
    for _ in range(_MOST_SWEEPS):
        floating = temp - (base_kw + stiffness @ temp) / own
        heat_kw = np.clip(own * (np.clip(floating, *setpoints) - floating), -most_kw[1], most_kw[0])
        temp, before = floating + heat_kw / own, temp
        if np.abs(temp - before).max() < _TOLERANCE_K:
            break
    return temp, heat_kw


def held_setpoints_c(history: History, load_kw: Floats) -> Floats:
    """Those with which an ideal thermostat would have done just what the real one did."""
    asked, reached = SIGNS * history.setpoints_c, SIGNS * history.temp_c[1:]
    held = np.where(by_side(load_kw) > 0, reached, np.minimum(asked, reached))
    held_c: Floats = SIGNS * np.where(history.has_missed, asked, held)
    return held_c


def setpoint_moves_k(history: History, bands: Bands) -> Floats:
    """How the setpoints would have followed these other bands.

    An early start or a late stop belongs to the nearest hour of use, and moves as that hour's band does.
    """
    was, asked = history.bands, SIGNS * history.setpoints_c
    old, new = SIGNS * was[:2], SIGNS * bands[:2]
    everywhere, rows = np.ones(old.shape[1:], bool), np.arange(old.shape[1])[:, None]
    was_used, is_used = (everywhere if each.occupied is None else each.occupied for each in (was, bands))
    last = np.maximum.accumulate(np.where(was_used, rows, -np.inf))
    coming = np.minimum.accumulate(np.where(was_used, rows, np.inf)[::-1])[::-1]
    nearest = np.where(rows - last < coming - rows, last, coming)
    nearest = np.where(np.abs(nearest - rows) * history.step_h <= _LONGEST_LEAD_H, nearest, rows).astype(int)
    old_aim, new_aim = (np.take_along_axis(each, nearest[None], axis=1) for each in (old, new))
    lead = np.clip((asked - old) / np.where(old_aim > old, old_aim - old, np.inf), 0, 1)
    moved = asked + (1 - lead) * (new - old) + lead * (new_aim - old_aim)
    is_dropped = np.take_along_axis(was_used & ~is_used, nearest, axis=0)
    moved = np.where(
        is_dropped, np.minimum(asked, new), np.where(is_used & ~was_used, np.maximum(asked, new), moved)
    )
    moves_k: Floats = SIGNS * (moved - asked)
    return moves_k
