"""Names a model's residuals by the fault that would have made them.

Each kind leaves its own mark. A window loses heat with the outdoor temperature, lost capacity with the heat
asked for, and a leak while the valve is shut, which the meter sees too. Every kind is tried at many sizes and
times, against no fault and against people, who bring heat that no schedule shows.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from zonepilot.analysis.diagnosis.models import Residuals, ZoneModel
from zonepilot.core.arrays import Bools, Floats

PEOPLE = "people"
_SIZES = np.geomspace(0.05, 2, 28)  # as shares of a large residual
_LOST = np.linspace(0.25, 0.95, 15)
_TAILS, _MISFIT = 10, 0.01  # degrees of freedom, and the share of a fault's mark that no kind may explain
_LONGEST_VISIT_H, _ENDED, _CLOSE = 6, 5.0, 2.5  # the last two are log likelihoods
_METER_WEIGHT, _HELD_AGAINST_STUCK = 0.5, 1.0


class Errors:
    """Residuals with their precision, which is zero in hours that are unknown."""

    def __init__(self, missed: Floats, cov: Floats) -> None:
        self.is_known = np.isfinite(missed)
        self.missed, known = np.nan_to_num(missed), np.ix_(self.is_known, self.is_known)
        self.precision = np.zeros(cov.shape)
        self.precision[known] = np.linalg.inv(cov[known])
        self.weighted = self.precision @ self.missed
        self.squares = float(self.missed @ self.weighted)

    def products(self, marks: Floats) -> tuple[Floats, Floats]:
        """Of each mark, a row, with the residuals and with itself."""
        return marks @ self.weighted, np.einsum("hi,hi->h", marks @ self.precision, marks) + 1e-9

    def evidence(self, marks: Floats, least: float = 1.0, most: float = 1.0) -> Floats:
        """The log likelihood of each against none, at its best scale within those bounds."""
        shared, own = self.products(marks)
        scale, floor = np.clip(shared / own, least, most), _TAILS + _MISFIT * self.squares
        left = np.maximum(self.squares - 2 * scale * shared + scale**2 * own, 0)
        return (_TAILS + self.is_known.sum()) / 2 * np.log((floor + self.squares) / (floor + left))

    def span(self, mark: Floats) -> tuple[float, int, int]:
        """The squares that some multiple of this mark explains, over the hours in which it does best."""
        shared = np.r_[0, np.cumsum(mark * self.weighted)]
        sums = np.zeros((len(shared), len(shared)))
        sums[1:, 1:] = (self.precision * np.outer(mark, mark)).cumsum(axis=0).cumsum(axis=1)
        own = np.add.outer(sums.diagonal(), sums.diagonal()) - 2 * sums
        fits = np.triu(np.subtract.outer(shared, shared) ** 2 / (own + 1e-6), 1)
        first, stop = np.unravel_index(fits.argmax(), fits.shape)
        return fits[first, stop], int(first), max(int(stop), 1)


class Match(NamedTuple):
    """`evidence` is its log likelihood over that of no fault or of people. `mark` is its residuals.

    `size` is a share of power lost, a sensor's error, or else in the residuals' unit.
    """

    kind: str
    evidence: float
    first: int
    stop: int
    has_ended: bool
    size: float
    mark: Floats
    alternatives: tuple[str, ...] = ()


class _Family(NamedTuple):
    """One kind at many `sizes`, each with its mark, and what it adds to the meter in proportion to."""

    kind: str
    log_prior: float
    sizes: Floats
    marks: Floats
    bought: Any = 0.0


class Window(NamedTuple):
    """A zone's recent hours. `kw_per_k` has by side what the meter pays to move it by a kelvin, if known."""

    seen: Residuals
    errors: Errors
    occupied: Bools
    is_held: Bools
    temp_c: Floats
    outdoor_c: Floats
    meter: Errors | None
    kw_per_k: Floats | None


def best_match(model: ZoneModel, window: Window, drifting_from: int | None) -> Match:
    """`drifting_from` is the hour at which a known drift began, which may be before the window's first."""
    errors, (heating_k, cooling_k) = window.errors, window.seen.heat_k
    shapes = [
        1 + 0 * heating_k,
        heating_k - cooling_k,
        window.outdoor_c - window.temp_c,
        1.0 * window.occupied,
    ]
    fits = [errors.span(each) for each in shapes]
    spans = {each[1:] for each in fits if each[0] >= max(fits)[0] / 2}
    matches = _matches(list(_families(model, window)), spans, errors, window)
    return _ranked([*matches, _drift(model, errors, drifting_from)])


def meter_match(errors: Errors, occupied: Bools) -> Match:
    """Energy that no zone accounts for."""
    sizes = _SIZES * np.abs(errors.missed).max()
    shapes = {"heating_and_cooling": np.ones(len(occupied)), "out_of_hours": 1.0 - occupied, PEOPLE: occupied}
    families = [_Family(kind, 0, sizes, np.outer(sizes, shape)) for kind, shape in shapes.items()]
    return _ranked(
        list(_matches(families, {errors.span(1.0 * each)[1:] for each in shapes.values()}, errors))
    )


def _families(model: ZoneModel, window: Window) -> Iterator[_Family]:
    (heating_k, cooling_k), largest_k = window.seen.heat_k, np.quantile(np.abs(window.errors.missed), 0.95)
    sizes = _SIZES * max(largest_k, model.pull / 2)
    level, signed, heat_k = sizes[:, None], np.r_[sizes, -sizes], heating_k - cooling_k
    heats, cools = (1, 1) if window.kw_per_k is None else window.kw_per_k
    steady, paid = np.outer(signed, np.ones(len(heat_k))), heats * heating_k + cools * cooling_k
    yield _Family(PEOPLE, 0, signed, steady * window.occupied)
    yield _Family("visit", 0, sizes, steady[: len(sizes)])
    forced = np.maximum(heats * steady, -cools * steady)
    yield _Family("stuck_valve", -1, signed, steady - heat_k, forced - paid)
    yield _Family("stuck_valve", 1, np.zeros(1), -heat_k[None], -paid[None])
    heated, cooled = np.maximum(level - heating_k, 0), np.maximum(level - cooling_k, 0)
    yield _Family("leaking_valve", 0, signed, np.r_[heated, -cooled], np.r_[heats * heated, cools * cooled])
    yield _Family("leaking_valve", -0.5, signed, steady, forced)
    if window.meter and model.has_signal:
        yield _Family("heating_and_cooling", -1, sizes, heated - cooled, heats * heated + cools * cooled)
    for bought in (-np.outer(_LOST, paid), 0.0):  # a weak unit, or a leaking duct
        yield _Family("lost_capacity", 0, _LOST, -np.outer(_LOST, heat_k), bought)
    outside_k = window.outdoor_c - window.temp_c
    opened = sizes / max(np.quantile(np.abs(outside_k), 0.8), 3)
    yield _Family("open_window", 0, opened, np.outer(opened, outside_k))


def _matches(
    families: list[_Family], spans: set[tuple[int, int]], errors: Errors, window: Window | None = None
) -> Iterator[Match]:
    """Each family's best. A fault has ended only if the hours since speak against it."""
    hours = np.arange(len(errors.missed))
    edges = np.array(sorted(spans | {(first, len(hours)) for first, _ in spans}))
    during = (hours >= edges[:, :1]) & (hours < edges[:, 1:])
    lengths, goes_on = during.sum(axis=1), during[:, -1]
    for kind, log_prior, sizes, marks, bought in families:
        tried = during[:, None] * marks
        scores = errors.evidence(tried.reshape(-1, len(hours))).reshape(tried.shape[:2]) + log_prior
        if window and window.meter and np.ndim(bought):
            paid = during * bought[scores.argmax(axis=1)]
            scores += _METER_WEIGHT * window.meter.evidence(paid, 0.4, 4)[:, None]
        if window and kind == "stuck_valve":
            scores -= _HELD_AGAINST_STUCK * (during & window.is_held).sum(axis=1, keepdims=True)
        if kind == "visit":
            kind, scores = PEOPLE, np.where((lengths <= _LONGEST_VISIT_H)[:, None], scores, -np.inf)
        elif kind not in (PEOPLE, "open_window"):
            scores[~goes_on] -= 2  # equipment seldom mends itself
        span, size = np.unravel_index(scores.argmax(), scores.shape)
        (first, stop), mark = edges[span], tried[span, size]
        ending, lasting = errors.evidence(np.array([mark, marks[size] * (hours >= first)]))
        yield Match(kind, scores[span, size], first, stop, ending > lasting + _ENDED, sizes[size], mark)


def _drift(model: ZoneModel, errors: Errors, known: int | None) -> Match:
    """A ramp from any hour, or a jump. At the largest jump it may also have been put right."""
    count = len(errors.missed)
    hours = np.arange(min(max(known or 0, -14 * 24), 0), count)[:, None]
    jump = int(np.abs(errors.weighted / np.sqrt(errors.precision.diagonal() + 1e-9)).argmax())
    firsts = np.r_[np.arange(0, count - 6, 4), hours[0]]
    ramps, start = np.maximum(hours - firsts + 1, 0), jump if known is None else known
    shapes = np.column_stack([ramps, hours >= start])
    shapes = np.column_stack([shapes, shapes * (hours < jump)])
    shapes = shapes / np.maximum(shapes.max(axis=0), 1)
    marks = model.sensor_response(shapes)[-count:].T
    shared, own = errors.products(marks)
    sizes = np.clip(shared / own, -6, 6)
    scores = errors.evidence(marks * sizes[:, None]) - 1 - 2 * (shapes[-1] == 0)
    best, half = int(scores.argmax()), len(scores) // 2
    has_ended = bool(best >= half and scores[best] > scores[:half].max() + _ENDED)
    first, stop = np.r_[firsts, start][best % half], jump if has_ended else count
    return Match(
        "drifting_sensor", scores[best], first, stop, has_ended, sizes[best], marks[best] * sizes[best]
    )


def _ranked(matches: list[Match]) -> Match:
    benign = max(0, *(each.evidence for each in matches if each.kind == PEOPLE))
    best, *others = sorted((each for each in matches if each.kind != PEOPLE), key=lambda each: -each.evidence)
    close = (
        each.kind for each in others if each.kind != best.kind and each.evidence > best.evidence - _CLOSE
    )
    return best._replace(evidence=best.evidence - benign, alternatives=tuple(dict.fromkeys(close)))
