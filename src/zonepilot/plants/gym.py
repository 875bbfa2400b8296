"""The simulator as a Gymnasium environment, single and batched."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from zonepilot.core.arrays import Bools, Floats
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.reward import reward
from zonepilot.plants.scenario import build_scenario, require_weather
from zonepilot.plants.settings import ScenarioSettings

Vector = NDArray[np.float32]
Info = dict[str, Any]


class _Episode:
    """Buildings that share one clock. `batch` is empty for a single one."""

    def __init__(self, batch: tuple[int, ...], options: dict[str, Any]) -> None:
        settings = ScenarioSettings(**options)
        self.scenario = build_scenario(settings)
        require_weather(self.scenario.weather, settings.weather, self.scenario.times())
        self.scenario.remarks.announce()
        self._alpha = settings.alpha
        self._model = self.scenario.model
        self._batch = batch
        self._course = self.scenario.course(self.scenario.times(beyond=1))
        network, rows = self._model.network, self._course.weather
        self._people_w = network.people_w(self._course.time)
        self._is_papers = network.equipment.is_symmetric and not (network.gains or self.scenario.terms.vary)
        self._weather = np.broadcast_to(rows.reshape(-1, *(1 for _ in batch), 3), (len(rows), *batch, 3))
        self._temp_c: Floats | None = None
        self._step = 0

        zones, largest = self._model.zones, np.finfo(np.float32).max
        self._mean = np.full(zones, 1 / zones)
        self.action_space = Box(-1.0, 1.0, (zones,), np.float32)
        self.observation_space = Box(-largest, largest, (zones + 4,), np.float32)

    @property
    def over(self) -> bool:
        return self._step >= self.scenario.steps

    def reset(self, random: np.random.Generator) -> tuple[Vector, Info]:
        self._temp_c = self.scenario.start_temp_c(random, *self._batch)
        self._step = 0
        return self._observe(self._temp_c)

    def step(self, action: Any) -> tuple[Vector, Floats, Info]:
        if self._temp_c is None or self.over:
            raise gymnasium.error.ResetNeeded("Call reset() before the first step and after the last.")
        valve = np.asarray(action, dtype=float)
        shape = (*self._batch, self._model.zones)
        if valve.shape != shape or not np.isfinite(valve).all():
            raise ValueError(f"An action must be finite numbers of shape {shape}.")
        valve = np.minimum(np.maximum(valve, -1.0), 1.0)
        if not self._is_papers:
            now = self._course[self._step]
            observation, info = self._advance(self._temp_c, valve, now.gain_w)
            terms = (now.low_c, now.high_c, now.effort_weight)
            return observation, self.scenario.objective.reward(valve, info["zone_temp_c"], *terms), info
        observation, info = self._advance(self._temp_c, valve, None)  # the same, in half the time
        return (
            observation,
            reward(np.abs(valve) @ self._mean, info["zone_temp_c"] - TARGET_C, self._alpha),
            info,
        )

    def _advance(self, temp_c: Floats, valve: Floats, gain_w: Floats | None) -> tuple[Vector, Info]:
        self._temp_c = self._model.step(temp_c, valve, self._weather[self._step], gain_w)
        self._step += 1
        return self._observe(self._temp_c)

    def _observe(self, temp_c: Floats) -> tuple[Vector, Info]:
        n = self._model.zones
        observation = np.empty((*self._batch, n + 4), np.float32)
        observation[..., :n] = temp_c[..., :n]
        observation[..., n:-1] = self._weather[self._step]
        observation[..., -1] = self._model.occupant_power_w(temp_c) + self._people_w[self._step]
        return observation, {"zone_temp_c": temp_c[..., :n].copy()}


class BuildingEnv(gymnasium.Env[Vector, Vector]):
    """`zonepilot/Building-v0`. Its arguments are the scenario's settings.

    Action: one valve a zone, from -1 (full cooling) to 1 (full heating); values beyond are clipped.
    Observation: the zone temperatures (°C), then outdoor temperature (°C), irradiance (W/m²), ground
        temperature (°C) and occupant power (W). `info["zone_temp_c"]` has the zones in float64.
    Reward: `(1 - mean|a|) + alpha * (1 - mean((t - 22)²) / 22)`, on the temperatures after the step.
        With `comfort`, the error is the distance to the band.
    Start: midnight of `start`, every zone at 22 °C give or take `start_spread_k`.
    End: truncated after `steps`; never terminated.
    """

    def __init__(self, render_mode: None = None, **settings: Any) -> None:
        self._episode = _Episode((), settings)
        self.site = self._episode.scenario.site
        self.action_space = self._episode.action_space
        self.observation_space = self._episode.observation_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Vector, Info]:
        super().reset(seed=seed)
        return self._episode.reset(self.np_random)

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, Info]:
        observation, step_reward, info = self._episode.step(action)
        return observation, float(step_reward), False, self._episode.over, info


class BuildingVectorEnv(VectorEnv[Vector, Vector, Any]):
    """Copies of `BuildingEnv`, stepped in one matrix product. They end together, and reset a step later."""

    metadata: ClassVar[Info] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, num_envs: int = 1, render_mode: None = None, **settings: Any) -> None:
        self._episode = _Episode((num_envs,), settings)
        self.site = self._episode.scenario.site
        self.num_envs = num_envs
        self.single_action_space = self._episode.action_space
        self.single_observation_space = self._episode.observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Vector, Info]:
        super().reset(seed=seed)
        observation, info = self._episode.reset(self.np_random)
        return observation, self._masked(info)

    def step(self, actions: Vector) -> tuple[Vector, Floats, Bools, Bools, Info]:
        if self._episode.over:
            observation, info = self._episode.reset(self.np_random)
            rewards = np.zeros(self.num_envs)
        else:
            observation, rewards, info = self._episode.step(actions)
        truncated = np.full(self.num_envs, self._episode.over)
        return observation, rewards, np.zeros(self.num_envs, bool), truncated, self._masked(info)

    def _masked(self, info: Info) -> Info:
        return {**info, "_zone_temp_c": np.ones(self.num_envs, bool)}
