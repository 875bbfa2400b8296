"""The best possible valves for a whole episode, with the weather known.

The problem is convex: squared band errors, plus |valve| in a box. It is too large for a general QP
solver, so accelerated proximal gradient runs on the valves and no matrix over time is formed. The
dual problem gives a bound, so the answer comes with proof of how close it is.
"""

from dataclasses import dataclass

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import band_error_k
from zonepilot.core.reward import ERROR_DIVISOR
from zonepilot.physics.course import Course
from zonepilot.physics.model import LinearModel
from zonepilot.physics.objective import Objective

TOLERANCE = 2e-5  # reward per step
_MAX_ITERATIONS = 20_000
_CHECK_EVERY = 20


@dataclass(frozen=True, kw_only=True, eq=False)
class Optimum:
    """No valves earn more than `gap` a step above these."""

    valve: Floats
    gap: float


def solve_optimum(model: LinearModel, start_temp_c: Floats, course: Course, objective: Objective) -> Optimum:
    response = _Response(model, len(course))
    zones = model.from_drive.shape[1]
    disturbance = model.disturbance(course.weather, course.gain_w)
    disturbance[0] += model.from_temp @ start_temp_c
    free_c = response.accumulate(disturbance)[:, :zones]
    low_k, high_k = course.low_c - free_c, course.high_c - free_c
    weight = objective.alpha / ERROR_DIVISOR
    most_heat, most_cool = model.equipment.shares
    heat_cost, cool_cost = (
        course.effort_weight[:, None] * cost / np.where(share > 0, share, 1)
        for cost, share in ((objective.heating, most_heat), (objective.cooling, most_cool))
    )

    def gap(drive: Floats) -> float:
        error = band_error_k(response.forward(drive), low_k, high_k)
        price = 2 * weight * error
        cost = np.maximum(drive * heat_cost, -drive * cool_cost).sum() + weight * np.square(error).sum()
        bound = -(weight * np.square(error) + price * np.where(price > 0, high_k, low_k)).sum()
        slope = response.backward(price)
        bound -= np.maximum(
            np.maximum((-slope - heat_cost) * most_heat, (slope - cool_cost) * most_cool), 0
        ).sum()
        return float(cost - bound) / drive.size

    drive = ahead = np.zeros((len(course), zones))
    if weight == 0:
        return Optimum(valve=drive, gap=0.0)
    step = 1 / (2 * weight * response.curvature())
    free_from, free_to = -step * cool_cost, step * heat_cost
    momentum = 1.0
    for iteration in range(_MAX_ITERATIONS):
        if iteration % _CHECK_EVERY == 0 and gap(drive) <= TOLERANCE:
            break
        error = band_error_k(response.forward(ahead), low_k, high_k)
        moved = ahead - (2 * weight * step) * response.backward(error)
        new = np.clip(moved - np.clip(moved, free_from, free_to), -most_cool, most_heat)
        change = new - drive
        if np.vdot((ahead - new) / step, change) > 0:  # the momentum points uphill
            momentum = 1.0
        following = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        drive, ahead, momentum = new, new + (momentum - 1) / following * change, following
    return Optimum(valve=model.equipment.valve(drive), gap=max(gap(drive), 0.0))


class _Response:
    """The linear map from an episode's drives to its zone temperatures, and its transpose."""

    def __init__(self, model: LinearModel, steps: int) -> None:
        self._from_drive = model.from_drive
        self._nodes, self._zones = model.from_drive.shape
        self._powers: list[tuple[int, Floats]] = []
        lag, power = 1, model.from_temp
        while lag < steps and np.abs(power).sum(axis=1).max() > 1e-10:
            self._powers.append((lag, power))
            lag, power = 2 * lag, power @ power

    def accumulate(self, added: Floats) -> Floats:
        """Run `x[t] = A x[t-1] + added[t]` in place, in log(steps) matrix products."""
        for lag, power in self._powers:
            added[lag:] += added[:-lag] @ power.T
        return added

    def forward(self, valve: Floats) -> Floats:
        return self.accumulate(valve @ self._from_drive.T)[:, : self._zones]

    def backward(self, price: Floats) -> Floats:
        total = np.zeros((len(price), self._nodes))
        total[:, : self._zones] = price
        for lag, power in self._powers:
            total[:-lag] += total[lag:] @ power
        return total @ self._from_drive

    def curvature(self) -> Floats:
        """For each drive, a bound that makes a step of its inverse safe (scaled Gershgorin discs)."""
        gain = np.abs(self._from_drive)
        for _, power in self._powers:
            gain = gain + np.abs(power) @ gain
        gain = gain[: self._zones]
        scale = 1 / np.linalg.norm(self._from_drive[: self._zones], axis=0)
        bound: Floats = gain.T @ (gain @ scale) / scale
        return bound
