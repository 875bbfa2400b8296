"""A linear model of sound hours, which knows how far it errs on others, and how its errors run together."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import toeplitz

from zonepilot.core.arrays import Floats, Ints

GROUPS = 16  # of hours that err alike
_FOLDS, _LAGS_H, _OUTLIER, _POOLED_ROWS = 4, 24, 2.0, 6
_RUN_H = 3.0  # errors last about this long, so that an hour counts for less than one sample
_SLOW, _SLOW_H, _WHITE = 0.05, 24.0, 0.1  # variances that are added to those seen, as shares of them


class Fit(NamedTuple):
    """`noise` is the standard deviation in each group, and `correlation` that of errors by their lag.

    `slow` is a share of the variance that is added for errors of a day or so, of which few have been seen.
    """

    slopes: Floats
    cov: Floats
    noise: Floats
    correlation: Floats
    slow: float

    def error_cov(self, inputs: Floats, groups: Ints) -> Floats:
        """Of consecutive hours."""
        lags, noise = np.arange(len(groups)), self.noise[groups]
        seen = np.interp(lags, np.arange(_LAGS_H), self.correlation, right=0)
        by_lag = seen + self.slow * np.exp(-lags / _SLOW_H) + _WHITE * (lags == 0)
        cov: Floats = toeplitz(by_lag) * np.outer(noise, noise) + inputs @ self.cov @ inputs.T
        return cov


def fit(
    inputs: Floats, outputs: Floats, prior: Floats, groups: Ints, least_noise: float, held: float = 0.0
) -> Fit:
    """`prior` has the slopes' means and spreads. An output of NaN is left out. Errors are cross-validated.

    In the share `held` of the hours a thermostat chose the first input, which least squares would find weak.
    The likelihood of that input then adds the logarithm of its slope.
    """
    rows = np.flatnonzero(np.isfinite(outputs))
    if len(rows) < 2 * _FOLDS:  # the prior is all there is
        return Fit(prior[0], np.diag(prior[1] ** 2), np.full(GROUPS, least_noise), np.eye(_LAGS_H)[0], 1.0)
    (mean, spread), x, group = prior, inputs[rows], groups[rows]
    x, y = x * spread, outputs[rows] - x @ mean
    weights, one = np.full(len(rows), 1 / (3 * least_noise) / _RUN_H**0.5), np.eye(len(mean))

    def solved(gram: Floats, moment: Floats, squares: float) -> Floats:
        slopes, first = np.linalg.solve(gram + one, np.column_stack([moment, one[0]])).T
        if not held:
            return slopes  # type: ignore[no-any-return]
        gain, doubt = slopes[0] + mean[0] / spread[0], first[0] * max(squares - slopes @ moment, 0)
        middle = (2 * held - 1) * gain
        best = (np.sqrt(middle**2 + 4 * (1 - held) * held * (doubt + gain**2)) - middle) / (2 - 2 * held)
        return slopes + first * (best - gain) / first[0]  # type: ignore[no-any-return]

    def noise_of(errors: Floats) -> Floats:
        squares = np.minimum(errors**2, (8 * np.median(np.abs(errors)) + 3 * least_noise) ** 2)
        total = np.bincount(group, squares, GROUPS) + _POOLED_ROWS * squares.mean()
        noise: Floats = np.sqrt(
            total / (np.bincount(group, minlength=GROUPS) + _POOLED_ROWS) + least_noise**2
        )
        return noise

    wx, wy = x * weights[:, None], y * weights
    errors = y - x @ solved(wx.T @ wx, wx.T @ wy, wy @ wy)
    weights = 1 / np.maximum(noise_of(errors)[group], np.abs(errors) / _OUTLIER) / _RUN_H**0.5
    wx, wy = x * weights[:, None], y * weights
    folds = [slice(len(rows) * each // _FOLDS, len(rows) * (each + 1) // _FOLDS) for each in range(_FOLDS)]
    parts = [(wx[each].T @ wx[each], wx[each].T @ wy[each], wy[each] @ wy[each]) for each in folds]
    gram, moment, squares = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
    for each, part in zip(folds, parts, strict=True):
        errors[each] = y[each] - x[each] @ solved(gram - part[0], moment - part[1], squares - part[2])
    noise, scaled = noise_of(errors), np.zeros(len(outputs) + _LAGS_H)
    scaled[rows] = np.clip(errors / noise[group], -3, 3)
    products = np.correlate(scaled, scaled[: len(outputs)], "valid")[:_LAGS_H]
    half_days = np.convolve(scaled, np.full(12, 1 / 12))
    products[0] = max(products[0], 0.5 * len(rows))
    return Fit(
        slopes=mean + spread * solved(gram, moment, squares),
        cov=np.linalg.inv(gram + one) * np.outer(spread, spread),
        noise=noise,
        correlation=products / products[0] * np.linspace(1, 0, _LAGS_H),
        slow=_SLOW + float(half_days @ half_days) / len(rows),
    )
