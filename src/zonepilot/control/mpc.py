"""Model predictive control: the run's own reward, maximised over a short horizon."""

from typing import Any

import numpy as np
import osqp
from scipy import sparse

from zonepilot.core.arrays import Floats
from zonepilot.core.decision import Action, Decision, Transition
from zonepilot.core.errors import RunError
from zonepilot.core.observation import Observation, Outlook
from zonepilot.core.reward import ERROR_DIVISOR
from zonepilot.physics.model import LinearModel
from zonepilot.physics.weather import as_row


class Planner:
    """One OSQP problem, factorised once; each plan changes only its bounds.

    Every solve starts cold, with a fixed step size, so that a plan depends on nothing but its arguments.
    """

    def __init__(self, model: LinearModel, alpha: float, horizon: int) -> None:
        self.model, self.horizon = model, horizon
        nodes, zones = model.from_valve.shape
        self._zones, count = zones, horizon * zones
        # A valve is solved for in kelvins of its own zone, or small zones would wreck the conditioning.
        self._gain_k = np.diag(model.from_valve).copy()
        self._limit_k = np.tile(self._gain_k, horizon)

        # The variables: valves, their sizes, band errors, and node temperatures.
        each_step, one = sparse.identity(horizon), sparse.identity(count)
        drive = sparse.kron(each_step, _thinned(model.from_valve / self._gain_k))
        carry = sparse.kron(sparse.eye(horizon, k=-1), _thinned(model.from_temp))
        zone_temps = sparse.kron(each_step, sparse.eye(zones, nodes))
        blocks: Any = [
            [-drive, None, None, sparse.identity(horizon * nodes) - carry],
            [None, None, -one, zone_temps],
            [-one, one, None, None],
            [one, one, None, None],
            [None, one, None, None],
        ]
        none, temps = np.zeros(count), np.zeros(horizon * nodes)
        self._low = np.concatenate([temps, none, none, none, none])
        self._high = np.concatenate([temps, none, none + np.inf, none + np.inf, self._limit_k])
        scale = ERROR_DIVISOR / max(
            alpha, 1e-3
        )  # gives squared errors the weight 1, which the step size suits
        self._solver = osqp.OSQP()
        self._solver.setup(
            sparse.csc_matrix(
                sparse.diags(np.r_[none, none, none + 2 * scale * alpha / ERROR_DIVISOR, temps])
            ),
            np.r_[none, scale / self._limit_k, none, temps],
            sparse.csc_matrix(sparse.bmat(blocks)),
            self._low,
            self._high,
            verbose=False,
            warm_starting=False,
            adaptive_rho=False,
            rho=0.5,
            eps_abs=2e-3,
            eps_rel=2e-3,
            max_iter=1000,
            scaling=0,
            check_termination=5,
            check_dualgap=False,
        )

    def first_valve(self, temp_c: Floats, weather: Floats, low_c: Floats, high_c: Floats) -> Floats:
        """`weather` has a row for each step of the horizon, and so have the band's ends."""
        # Temperatures are measured from the first band, so that the solver's tolerance is one of errors.
        origin_c = np.full(len(temp_c), (low_c[0] + high_c[0]).mean() / 2)
        added = self.model.disturbance(weather) - origin_c
        added[0] += self.model.from_temp @ temp_c
        added[1:] += self.model.from_temp @ origin_c
        given = added.size + low_c.size
        self._low[:given] = np.concatenate([added.ravel(), low_c.ravel() - origin_c[0]])
        self._high[:given] = np.concatenate([added.ravel(), high_c.ravel() - origin_c[0]])
        self._solver.update(l=self._low, u=self._high)
        result = self._solver.solve(raise_error=False)
        valve: Floats = np.clip(result.x[: self._zones] / self._gain_k, -1, 1)
        if not np.isfinite(valve).all():
            raise RunError(f"MPC's solver failed: {result.info.status}.")
        return valve


class Mpc:
    """Plans on the plant's outlook, and takes the last known weather and band to hold beyond it."""

    def __init__(self, model: LinearModel, alpha: float, horizon: int) -> None:
        self._planner = Planner(model, alpha, horizon)

    def decide(self, observation: Observation) -> Decision:
        outlook, horizon = observation.outlook or Outlook(), self._planner.horizon
        weather = [observation.weather, *outlook.weather[: horizon - 1]]
        comfort = [observation.comfort, *outlook.comfort[: horizon - 1]]
        weather += weather[-1:] * (horizon - len(weather))
        comfort += comfort[-1:] * (horizon - len(comfort))
        valve = self._planner.first_valve(
            observation.zone_temp_c,
            np.array([as_row(each) for each in weather]),
            np.array([each.low_c for each in comfort]),
            np.array([each.high_c for each in comfort]),
        )
        return Decision(action=Action(valve=valve))

    def observe(self, transition: Transition) -> None:
        pass


def _thinned(matrix: Floats) -> Floats:
    """Distant zones barely feel each other within a step; dropping that keeps large buildings sparse."""
    return np.where(np.abs(matrix) > 1e-3, matrix, 0.0)
