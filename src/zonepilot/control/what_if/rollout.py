"""A controller's own what-if: what a sequence of actions would do from here, as far as it may know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from zonepilot.control.adaptive.setpoint_costs import tariff_prices
from zonepilot.control.adaptive.valves import ValvePlanner
from zonepilot.control.observer import Observer, filled, gains_ahead_w
from zonepilot.control.planning.learnt import LearntResponse
from zonepilot.control.planning.periods import Periods
from zonepilot.control.what_if.replay import thermostats
from zonepilot.core.action import Action
from zonepilot.core.actions.space import ActionSpace
from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import band_error_k
from zonepilot.core.decision import Decision, Transition
from zonepilot.core.errors import InputError
from zonepilot.core.horizon import Horizon
from zonepilot.core.objective import Objective
from zonepilot.core.observation import Observation
from zonepilot.thermal.calendar import step_times
from zonepilot.thermal.model import ThermalModel
from zonepilot.thermal.thermostats.building import LearntBuilding

_RELEASED = {True: [[0.0]], False: [[-np.inf], [np.inf]]}  # no HVAC, as valves and as setpoints


@dataclass(frozen=True, kw_only=True, eq=False)
class Rollout:
    """By step: `zone_temp_c` at its end, by zone too, and the zones' mean `discomfort_kh` while occupied.

    `energy_kwh` is None until a learnt model has seen a meter, and its `cost` is also None with no tariff.
    `demand_cost` is what the steps would add to the month's demand charges, which `reward` leaves out.
    `reward` is None where the effort is unknown, as under setpoints with a learnt model.
    """

    zone_temp_c: Floats
    discomfort_kh: Floats
    energy_kwh: Floats | None
    cost: Floats | None
    demand_cost: float | None
    reward: Floats | None


class _Run(NamedTuple):
    """By step. `meter_kw` has a row for electricity and one for other fuels."""

    temp_c: Floats
    meter_kw: Floats | None
    effort: Floats | None


class _Building(Protocol):
    def observe(self, transition: Transition) -> None: ...

    def run(self, observation: Observation, horizon: Horizon, rows: Floats) -> _Run:
        """`rows` are by step, channel and zone."""


class PlanSimulator:
    """Pass it every transition, by which it follows the mass that no sensor reads, or learns the building.

    `model` says whether it runs on a `given` thermal model or a `learnt` one.
    """

    LEARNT = ("_building",)

    def __init__(
        self, actions: ActionSpace, objective: Objective, model: ThermalModel | None, is_exact: bool
    ) -> None:
        self.actions, self._objective = actions, objective
        self.model: Literal["given", "learnt"] = "given" if model else "learnt"
        self._building: _Building
        if model:
            self._building = _Given(model, objective, is_exact)
        else:
            self._building = _Valves(actions, objective) if actions.is_power else _Setpoints(actions.site)

    def observe(self, transition: Transition) -> None:
        self._building.observe(transition)

    def simulate(self, observation: Observation, actions: Sequence[Action]) -> Rollout:
        """An action a step, in the observation's forecast, bands and facts. It changes nothing.

        Beyond the outlook, its last step holds. Released zones get no HVAC, and `extra` is passed over.
        """
        if not actions:
            raise InputError("Give at least one action to simulate.")
        space, rows = self.actions, []
        for action in actions:
            space.check(Decision(action=action))
            is_released = False if action.released is None else action.released
            rows.append(np.where(is_released, _RELEASED[space.is_power], space.rows(action)))
        horizon, step_h = Horizon.of(observation, len(actions)), space.site.step_s / 3600
        temp_c, meter_kw, effort = self._building.run(observation, horizon, np.array(rows))
        error_k = band_error_k(temp_c, horizon.low_c, horizon.high_c)
        counted_k = np.abs(error_k) * (True if horizon.occupied is None else horizon.occupied)
        cost, demand_cost = (
            (None, None) if meter_kw is None else _bill(observation, horizon, meter_kw, step_h)
        )
        return Rollout(
            zone_temp_c=temp_c,
            discomfort_kh=counted_k.mean(axis=1) * step_h,
            energy_kwh=None if meter_kw is None else meter_kw.sum(axis=0) * step_h,
            cost=cost,
            demand_cost=demand_cost,
            reward=None
            if effort is None
            else self._objective.reward_of(effort * horizon.effort_weight, error_k),
        )


def _bill(
    observation: Observation, horizon: Horizon, meter_kw: Floats, step_h: float
) -> tuple[Floats | None, float | None]:
    if not (horizon.price_per_kwh and observation.outlook):
        return None, None
    steps, demand_cost = np.arange(meter_kw.shape[1]), 0.0
    for each in observation.outlook.demand:
        counted_kw = meter_kw[0, np.take(each.counts, steps, mode="clip")]
        demand_cost += each.per_kw * float(counted_kw.max(initial=each.peak_kw) - each.peak_kw)
    return (meter_kw * tariff_prices(horizon)).sum(axis=0) * step_h, demand_cost


class _Given:
    """All that a thermal model's equipment buys counts as electricity."""

    LEARNT = ("_observer",)

    def __init__(self, model: ThermalModel, objective: Objective, is_exact: bool) -> None:
        self._model, self._objective, self._observer = model, objective, Observer(model, is_exact)
        self._stiffness = np.linalg.inv(model.linear.from_drive[: model.zones])

    def observe(self, transition: Transition) -> None:
        self._observer.add(transition)

    def run(self, observation: Observation, horizon: Horizon, rows: Floats) -> _Run:
        model, n, equipment = self._model, self._model.zones, self._model.network.equipment
        nodes_c, bias_k = self._observer.temp_c(observation), self._observer.bias_k
        gains_w = gains_ahead_w(model, horizon.people, step_times(observation.time, len(rows), model.step_s))
        temp_c, valves = np.empty((2, len(rows), n))
        for step, (row, left) in enumerate(zip(rows, horizon.power_left, strict=True)):
            given = filled(horizon.weather[step]), None if gains_w is None else gains_w[step]
            valve = row[0]
            if len(row) > 1:
                idle_c = (model.step(nodes_c, np.zeros(n), *given) + bias_k)[:n]
                most = left * equipment.shares
                valve = equipment.valve(
                    thermostats(self._stiffness, -self._stiffness @ idle_c, row, most, idle_c)[1]
                )
            valves[step] = np.clip(
                valve, left[1] * equipment.valve_range[0], left[0] * equipment.valve_range[1]
            )
            nodes_c = model.step(nodes_c, valves[step], *given) + bias_k
            temp_c[step] = nodes_c[:n]
        kw = (np.abs(valves) * np.where(valves > 0, *equipment.bought_w)).sum(axis=1) / 1000
        return _Run(temp_c, np.array([kw, 0 * kw]), self._objective.effort(valves))


class _Valves(ValvePlanner):
    """What `adaptive` learns of valves."""

    def run(self, observation: Observation, horizon: Horizon, rows: Floats) -> _Run:
        periods = Periods(observation.time, len(rows), self._step_s, alone=np.arange(len(rows)))
        balance, most = self.balance, horizon.power_left.swapaxes(0, 1) * self._has[:, None]
        valve = np.clip(rows[:, 0], -most[1], most[0]) * balance.terms["health"]
        inputs = self._memory.inputs(observation, horizon, periods)
        inputs |= {"heating": np.maximum(valve, 0), "cooling": np.minimum(valve, 0)}
        temp_c, effort = (
            LearntResponse(balance, inputs, periods.steps, self._step_s).free_c,
            self._objective.effort(valve),
        )
        kw = self._bill.expected(observation, effort, periods)[0]
        return _Run(temp_c, None if kw is None else np.array([kw, 0 * kw]), effort)


class _Setpoints(LearntBuilding):
    """What `adaptive` learns of thermostats."""

    def observe(self, transition: Transition) -> None:
        released = transition.applied.released
        self.add(transition, is_own_control=released is not None and bool(released.all()))

    def run(self, observation: Observation, horizon: Horizon, rows: Floats) -> _Run:
        ahead = self.forecast(observation, horizon, rows.swapaxes(0, 1), is_wary=False)
        meter_kw = np.maximum([ahead.electricity.kw, ahead.fuel.kw], 0)
        return _Run(ahead.temp_c, meter_kw if self.has_meter else None, None)
