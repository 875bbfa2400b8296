"""An expert's steps on the batched simulator, as demonstrations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zonepilot.control.mpc import Planner
from zonepilot.control.policy import Policy, inputs
from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import TARGET_C
from zonepilot.demos.store import DemoSet
from zonepilot.physics.calendar import Times
from zonepilot.physics.weather import WeatherYear
from zonepilot.plants.batch import Batch
from zonepilot.plants.scenario import Scenario

EPISODE_STEPS = 4  # one from a disturbed state, then three as it settles


@dataclass(frozen=True)
class Expert:
    name: str
    valves: Callable[[Batch], Floats]
    horizon: int = 0


def mpc_expert(scenario: Scenario, horizon: int) -> Expert:
    planner = Planner(scenario.model.linear, scenario.alpha, horizon)
    band_c = np.full((horizon, scenario.model.zones), TARGET_C)

    def valves(batch: Batch) -> Floats:
        states = zip(batch.temp_c, batch.weather_ahead(horizon), strict=True)
        return np.array([planner.first_valve(temp_c, ahead, band_c, band_c) for temp_c, ahead in states])

    return Expert("mpc", valves, horizon)


def ppo_expert(policy: Policy) -> Expert:
    return Expert("ppo", lambda batch: policy.valve(batch_inputs(batch)))


def batch_inputs(batch: Batch) -> Floats:
    return inputs(batch.zone_temp_c, batch.weather, batch.occupant_power_w)


def episodes_for(steps: int) -> int:
    return -(-steps // EPISODE_STEPS)


def collect(
    scenario: Scenario, year: WeatherYear, starts: Times, expert: Expert, random: np.random.Generator
) -> DemoSet:
    """An episode from each start, in their order."""
    batch = Batch(scenario, year, starts, EPISODE_STEPS + expert.horizon, random)
    steps = []
    for _ in range(EPISODE_STEPS):
        step = {name: getattr(batch, name) for name in ("time", "zone_temp_c", "weather", "occupant_power_w")}
        valve = expert.valves(batch)
        steps.append(
            step | {"valve": valve, "reward": batch.step(valve), "next_zone_temp_c": batch.zone_temp_c}
        )
    return DemoSet(
        site=scenario.site,
        weather_name=year.name,
        expert=expert.name,
        alpha=scenario.alpha,
        hvac_w=tuple(scenario.model.network.hvac_w.tolist()),
        **{
            name: np.stack([step[name] for step in steps], axis=1).reshape(-1, *first.shape[1:])
            for name, first in steps[0].items()
        },
    )
