"""Names a model's residuals by the fault that would have made them.

Each kind leaves its own mark. A window loses heat with the outdoor temperature, lost capacity with the heat
asked for, and a leak while the valve is shut, which the meter sees too. Every kind is tried at many sizes and
times, against no fault and against people, who bring heat that no schedule shows.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from zonepilot.analysis.diagnosis.models import IDLE_K, Residuals, ZoneModel
from zonepilot.core.arrays import Bools, Floats
from zonepilot.core.comfort import TARGET_C

PEOPLE = "people"
_SIZES = np.geomspace(0.05, 2, 28)  # as shares of a large residual
_BETWEEN = 1.07  # the scale by which a mark reaches the sizes between those tried
_FASTEST_DRIFT_K = 0.15  # in an hour; a faster one is much less likely
_LOST = np.array([0.25, 0.29, 0.33, 0.38, 0.44, 0.5, 0.58, 0.66, 0.76, 0.87])
_TAILS, _MISFIT = 10, 0.01  # degrees of freedom, and the share of a fault's mark that no kind may explain
_MENDED_H = 24  # sooner than this, a repair is unlikely
_LONGEST_VISIT_H, _MOST_VISITS, _MOST_PEOPLE_K = 8, 2, 4.0
_VISIT, _ENDED, _CLOSE = 4.0, 5.0, 2.5  # log likelihoods: to believe in a visit, or an end; and of a rival
_METER_WEIGHT, _MOST_AGAINST, _CROWD, _LATE = 0.5, 10.0, 0.2, 0.7


class Errors:
    """Residuals with their precision, which is zero in hours that are unknown, and any `bounds`.

    What is left `without` a mark keeps the whole's `scale`, so that marks in turn count as their sum.
    """

    def __init__(
        self,
        missed: Floats,
        precision: Floats,
        bounds: Floats | None,
        scale: tuple[float, float] | None = None,
    ) -> None:
        self._bounds = bounds
        self.missed, self.precision, self.is_known = missed, precision, precision.diagonal() > 0
        self.weighted = precision @ missed
        self.squares = float(missed @ self.weighted)
        self._scale = scale or ((_TAILS + np.count_nonzero(missed)) / 2, _TAILS + _MISFIT * self.squares)

    @classmethod
    def of(cls, missed: Floats, cov: Floats, bounds: Floats | None = None) -> "Errors":
        precision, known = np.zeros(cov.shape), np.ix_(*[np.isfinite(missed)] * 2)
        precision[known] = np.linalg.inv(cov[known])
        return cls(
            np.nan_to_num(missed),
            precision,
            None if bounds is None else np.where(np.isnan(missed), 0, bounds),
        )

    def without(self, mark: Floats) -> "Errors":
        if self._bounds is None:
            return Errors(self.missed - mark, self.precision, None, self._scale)
        return Errors(np.clip(0, *self._bounds - mark), self.precision, self._bounds - mark, self._scale)

    def visit(self, most: float) -> Floats:
        """The few hours that most look like extra heat, as a mark."""
        hours = np.arange(len(self.missed))
        _, first, stop = self.span(np.ones(len(hours)), _LONGEST_VISIT_H)
        mark: Floats = ((hours >= first) & (hours < stop)).astype(float)
        shared, own = self.products(mark[None])
        return mark * float(np.clip(shared[0] / own[0], 0, most))

    def products(self, marks: Floats) -> tuple[Floats, Floats]:
        """Of each mark, a row, with the residuals and with itself."""
        return marks @ self.weighted, np.einsum("hi,hi->h", marks @ self.precision, marks) + 1e-9

    def evidence(self, marks: Floats, least: float = 1.0, most: float = 1.0) -> Floats:
        """The log likelihood of each against none, at its best scale within those bounds."""
        if self._bounds is not None:  # whatever falls within them is explained
            marks = self.missed + marks - np.clip(marks, *self._bounds)
        shared, own = self.products(marks)
        scale, (weight, floor) = np.clip(shared / own, least, most), self._scale
        left = np.maximum(self.squares - 2 * scale * shared + scale**2 * own, 0)
        return weight * np.log((floor + self.squares) / (floor + left))

    def span(self, mark: Floats, longest: int | None = None) -> tuple[float, int, int]:
        """The squares that some multiple of this mark explains, over the hours in which it does best.

        Given their `longest`, the multiple is positive.
        """
        if not mark.any():
            return 0.0, 0, 1
        shared = np.r_[0, np.cumsum(mark * self.weighted)]
        sums = np.zeros((len(shared), len(shared)))
        sums[1:, 1:] = (self.precision * np.outer(mark, mark)).cumsum(axis=0).cumsum(axis=1)
        own = np.add.outer(sums.diagonal(), sums.diagonal()) - 2 * sums
        gains = shared - shared[:, None]
        fits = np.triu(gains**2 / (own + 1e-6), 1)
        fits = np.tril(fits * (gains > 0), longest) if longest else fits
        first, stop = np.unravel_index(fits.argmax(), fits.shape)
        unmarked = (mark[first:] != 0).argmax()  # hours that could not have shown it do not date it
        return fits[first, stop], int(first + unmarked), max(int(stop), int(first + unmarked) + 1)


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
    log_prior: Floats | float
    sizes: Floats
    marks: Floats
    bought: Any = 0.0
    against: Any = 0.0  # by hour: the log likelihood that it loses by lasting through it


class Window(NamedTuple):
    """A zone's recent hours. `kw_per_k` has by side what the meter pays to move it by a kelvin, if known."""

    seen: Residuals
    errors: Errors
    occupied: Bools
    slack_k: Floats
    is_mild: Bools
    has_air_handler: bool
    temp_c: Floats
    outdoor_c: Floats
    meter: Errors | None
    kw_per_k: Floats | None


def best_match(model: ZoneModel, window: Window, drifting_from: int | None) -> Match:
    """`drifting_from` is the hour at which a known drift began, which may be before the window's first.

    A meeting may have come as well as a fault, so each kind is tried again with the likeliest left out.
    """
    errors, (heating_k, cooling_k) = window.errors, window.seen.heat_k
    every, families = np.ones(len(heating_k)), list(_families(model, window))
    shapes: list[Any] = [
        every,
        heating_k - cooling_k,
        window.outdoor_c - window.temp_c,
        1.0 * window.occupied,
    ]
    # A thermostat keeps a drifting reading at its setpoint.
    unmet = 0 if model.has_signal else min(np.count_nonzero(heating_k - cooling_k) / 4, 3)
    matches, gained = [], 0.0
    for _ in range(1 + _MOST_VISITS):
        fits = [errors.span(each) for each in shapes]
        spans = {each[1:] for each in fits if each[0] >= max(fits)[0] / 2}
        drift = _drift(model, errors, drifting_from)
        found = [*_matches(families, spans, errors, window), drift._replace(evidence=drift.evidence - unmet)]
        matches += [each._replace(evidence=each.evidence + gained) for each in found]
        visit = errors.visit(_MOST_PEOPLE_K * model.pull)
        odds = _VISIT + _CROWD * visit @ visit / model.pull**2 + _LATE * (visit[~window.occupied] > 0).sum()
        if (gain := errors.evidence(visit[None])[0] - odds) < 1:
            break
        errors, gained = errors.without(visit), gained + gain
        matches.append(Match(PEOPLE, gained, 0, 0, True, 0, visit))
    return _ranked(matches)


def meter_match(errors: Errors, occupied: Bools) -> Match:
    """Energy that no zone accounts for."""
    sizes = _SIZES * np.abs(errors.missed).max()
    shapes: dict[str, Any] = {
        "heating_and_cooling": np.ones(len(occupied)),
        "out_of_hours": 1.0 - occupied,
        PEOPLE: occupied,
    }
    families = [_Family(kind, 0, sizes, np.outer(sizes, shape)) for kind, shape in shapes.items()]
    return _ranked(
        list(_matches(families, {errors.span(1.0 * each)[1:] for each in shapes.values()}, errors))
    )


def _families(model: ZoneModel, window: Window) -> Iterator[_Family]:
    (heating_k, cooling_k), largest_k = window.seen.heat_k, np.sort(np.abs(window.errors.missed))[-3:][0]
    sizes = _SIZES * max(largest_k, model.pull / 2)
    level, signed, heat_k = sizes[:, None], np.r_[sizes, -sizes], heating_k - cooling_k
    heats, cools = (1, 1) if window.kw_per_k is None else window.kw_per_k
    steady, paid = np.outer(signed, np.ones(len(heat_k))), heats * heating_k + cools * cooling_k
    people = np.clip(
        signed, -model.pull, np.inf if window.has_air_handler else _MOST_PEOPLE_K / 2 * model.pull
    )
    crowded = 0 if window.has_air_handler else -2 * (people / model.pull) ** 2
    yield _Family(PEOPLE, crowded, people, np.outer(people, window.occupied))
    if not model.has_signal:
        yield from _kept(window, model.pull, (heats, cools))
    forced = np.maximum(heats * steady, -cools * steady)
    # A stuck valve holds no setpoint, and a thermostat can fight a leak.
    is_held, is_lost = np.abs(window.slack_k) < IDLE_K / 2, window.slack_k < -2
    is_met = bool((window.slack_k > -1).all())  # with no setpoints, it is not known to be
    yield _Family("stuck_valve", -1 - 2 * is_met, signed, steady - heat_k, forced - paid, is_held)
    if model.has_signal and not model.in_valves and not is_met:  # metered heat shows no demand
        responds = (window.seen.heat_k > 0.4 * model.peak_k[:, None]).any(axis=0)
        yield _Family("stuck_valve", -1.5, signed, steady, forced, is_held | responds)
    heated, cooled = np.maximum(level - heating_k, 0), np.maximum(level - cooling_k, 0)
    small = -np.minimum(np.abs(signed / model.pull / 3.3) ** 3, 4)
    yield _Family(
        "leaking_valve", small, signed, np.r_[heated, -cooled], np.r_[heats * heated, cools * cooled], is_lost
    )
    outside_k = window.outdoor_c - window.temp_c
    opened = sizes / max(np.quantile(np.abs(outside_k), 0.8), 3)
    yield _Family("open_window", 0, opened, np.outer(opened, outside_k))
    if not (model.has_signal or heat_k.any()):
        return  # the rest would leave no mark, or one of those above
    yield _Family("leaking_valve", small - 0.5, signed, steady, forced, is_lost)
    yield _Family("stuck_valve", 1, np.zeros(1), -heat_k[None], -paid[None], is_held)
    if window.meter and model.has_signal and not window.has_air_handler:
        yield _Family("heating_and_cooling", -1, sizes, heated - cooled, heats * heated + cools * cooled)
    for bought in (-np.outer(_LOST, paid), 0.0):  # a weak unit, or a leaking duct
        yield _Family("lost_capacity", 0, _LOST, -np.outer(_LOST, heat_k), bought)


def _kept(window: Window, pull: float, kw_per_k: Any) -> Iterator[_Family]:
    """A thermostat that we cannot see brings whatever heat keeps its zone at one comfortable temperature."""
    missed, temp_c = window.errors.missed, window.temp_c
    is_free = window.is_mild & (window.slack_k > IDLE_K) & (missed * (TARGET_C - temp_c) > 0)
    is_kept, is_level = is_free & (np.abs(missed) > 0.3 * pull), np.zeros(len(missed), bool)
    for side in (missed > 0, missed < 0):
        if (is_kept & side).sum() >= 3:
            is_level |= is_free & side & (np.abs(temp_c - np.median(temp_c[is_kept & side])) < 0.25)
    if (is_level & ~window.occupied).sum() >= 4:
        mark = missed * (is_kept | is_level)
        bought, against = (
            np.maximum(kw_per_k[0] * mark, -kw_per_k[1] * mark),
            np.where(is_level, 0.2, 0.8 * is_kept),
        )
        yield _Family("out_of_hours", -2, np.zeros(1), mark[None], bought[None], against)


def _matches(
    families: list[_Family], spans: set[tuple[int, int]], errors: Errors, window: Window | None = None
) -> Iterator[Match]:
    """Each family's best. A fault has ended only if the hours since speak against it."""
    hours = np.arange(len(errors.missed))
    edges = np.array(sorted(spans | {(first, len(hours)) for first, _ in spans}))
    during = (hours >= edges[:, :1]) & (hours < edges[:, 1:])
    unseen: Any = 0.0  # what the meter pays for each kelvin of a mark that a thermostat makes up for
    if window and window.kw_per_k is not None and window.seen.bounds is not None:
        unseen = np.array([-1, 1]) * window.kw_per_k @ np.isinf(window.seen.bounds)
    for kind, log_prior, sizes, marks, bought, against in families:
        tried = during[:, None] * marks
        scores = (
            errors.evidence(tried.reshape(-1, len(hours)), 1 / _BETWEEN, _BETWEEN).reshape(tried.shape[:2])
            + log_prior
        )
        if window and window.meter and (np.ndim(bought) or np.ndim(unseen)):
            paid = during * (bought + unseen * marks)[scores.argmax(axis=1)]
            metered = _METER_WEIGHT * window.meter.evidence(paid, 0.4, 4)[:, None]
            # The meter cannot say which zone it was, so it no more than doubles a zone's own evidence.
            scores += np.minimum(metered, scores.max(axis=1, keepdims=True).clip(0))
        scores -= np.minimum((during * against).sum(axis=1, keepdims=True), _MOST_AGAINST)
        if kind not in (PEOPLE, "open_window"):
            is_brief = (edges[:, 0] > 0) & (during.sum(axis=1) < _MENDED_H)
            scores -= (~during[:, -1] * np.where(is_brief, 6, 2))[:, None]  # equipment seldom mends itself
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
    if not model.has_signal:  # least squares takes a thermostat's hours for no error, and so falls short
        tried = np.clip(np.outer([1, 1.4, 2, 3], sizes), -6, 6)
        fits = errors.evidence((marks * tried[..., None]).reshape(-1, count)).reshape(tried.shape)
        sizes = tried[fits.argmax(axis=0), np.arange(len(sizes))]
    is_sudden = np.abs(sizes) * np.diff(shapes, axis=0, prepend=0).max(axis=0) > _FASTEST_DRIFT_K
    scores = errors.evidence(marks * sizes[:, None]) + 0.5 - 4 * (shapes[-1] == 0) - 8 * is_sudden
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
