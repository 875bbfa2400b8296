"""`--demos auto`: MPC's steps in the scenario's building and season, on days that are not scored."""

import logging
from contextlib import suppress
from datetime import datetime

import numpy as np

from zonepilot.control.mpc import Planner
from zonepilot.core.arrays import Bools
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.errors import InputError
from zonepilot.core.files import cache_dir
from zonepilot.core.reward import reward
from zonepilot.core.version import __version__
from zonepilot.demos.selection import barred_days
from zonepilot.demos.store import DemoSet, load_store, save_store
from zonepilot.physics.calendar import DAYS, YEAR, Times, day_of_year, step_times
from zonepilot.physics.weather import WeatherYear, made_up_year
from zonepilot.plants.scenario import Scenario
from zonepilot.runs.fingerprint import fingerprint

_EPISODE_STEPS = 4  # one from a disturbed state, then three as it settles
_DISTURBANCE_K = 3.0
_MAX_SCORED_DAYS = 90  # beyond a season, the days that remain are unlike the scored ones
_log = logging.getLogger(__name__)


def auto_demos(scenario: Scenario, *, alpha: float, horizon: int, count: int | None, seed: int) -> DemoSet:
    zones = scenario.model.zones
    count = count or _affordable_count(zones)
    barred = barred_days(scenario.times())
    inputs = (scenario.site, scenario.model.network, scenario.weather, barred, alpha, horizon, count, seed)
    path = cache_dir() / f"demos-{fingerprint(__version__, *inputs)[:20]}.npz"
    with suppress(InputError):  # absent or damaged
        return load_store(path)[0]

    random = np.random.default_rng([seed, 2])
    starts = (
        _episode_starts(scenario, barred, horizon, count, random)
        if barred.sum() <= _MAX_SCORED_DAYS
        else None
    )
    weather = scenario.weather
    if starts is None:
        weather = made_up_year(weather, seed)
        starts = random.choice(scenario.times(), -(-count // _EPISODE_STEPS))
    _log.info("Collecting %s MPC demonstrations (weather: %s) into %s", f"{count:,}", weather.name, path)
    demos = _collect(scenario, weather, starts, Planner(scenario.model.linear, alpha, horizon), alpha, random)
    demos = demos.where(np.arange(len(demos)) < count)
    save_store(path, [demos])
    return demos


def _affordable_count(zones: int) -> int:
    """A plan's cost grows with the square of the zones; learning their dynamics takes two steps for each."""
    return min(max(1_000_000 // zones**2, 2 * zones + 40), 2880)


def _episode_starts(
    scenario: Scenario, barred: Bools, horizon: int, count: int, random: np.random.Generator
) -> Times | None:
    """The episodes closest in season whose steps and forecasts touch no barred day, if there are enough."""
    step_s, episodes = int(scenario.site.step_s), -(-count // _EPISODE_STEPS)
    spacing_s = _EPISODE_STEPS * max(step_s, 3600)
    starts = step_times(datetime(YEAR, 1, 1), int(DAYS * 86_400 // spacing_s), spacing_s)
    # Staggered, so that a disturbed state is seen at every time of day.
    starts += (random.integers(0, spacing_s // step_s, len(starts)) * step_s).astype("timedelta64[s]")
    days = day_of_year(starts[:, None] + _offsets(_EPISODE_STEPS + horizon, step_s))
    free = ~barred[days].any(axis=1)
    if free.sum() < episodes:
        return None
    apart = np.abs(days[free, :1] - np.flatnonzero(barred))
    order = np.argsort(np.minimum(apart, DAYS - apart).min(axis=1), kind="stable")
    chosen: Times = starts[free][order[:episodes]]
    return chosen


def _collect(
    scenario: Scenario,
    year: WeatherYear,
    starts: Times,
    planner: Planner,
    alpha: float,
    random: np.random.Generator,
) -> DemoSet:
    model, horizon = scenario.model, planner.horizon
    band_c = np.full((horizon, model.zones), TARGET_C)
    times = starts[:, None] + _offsets(_EPISODE_STEPS + horizon, scenario.site.step_s)
    weather = year.at(times.ravel()).reshape(*times.shape, 3)
    rows = []
    for ahead in weather:
        # Mostly small upsets, of the whole building and of single zones.
        size_k = _DISTURBANCE_K * random.random() ** 2
        temp_c = TARGET_C + size_k * (random.normal() + 0.5 * random.normal(size=model.nodes))
        for step in range(_EPISODE_STEPS):
            valve = planner.first_valve(temp_c, ahead[step : step + horizon], band_c, band_c)
            next_c = model.step(temp_c, valve, ahead[step])
            rows.append((temp_c[: model.zones], model.occupant_power_w(temp_c), valve, next_c[: model.zones]))
            temp_c = next_c
    zone_temp_c, occupant_power_w, valves, next_zone_temp_c = map(np.array, zip(*rows, strict=True))
    return DemoSet(
        site=scenario.site,
        weather_name=year.name,
        expert="mpc",
        alpha=alpha,
        hvac_w=tuple(model.network.hvac_w.tolist()),
        time=times[:, :_EPISODE_STEPS].ravel(),
        zone_temp_c=zone_temp_c,
        weather=weather[:, :_EPISODE_STEPS].reshape(-1, 3),
        occupant_power_w=occupant_power_w,
        valve=valves,
        next_zone_temp_c=next_zone_temp_c,
        reward=reward(np.abs(valves).mean(axis=1), next_zone_temp_c - TARGET_C, alpha),
    )


def _offsets(count: int, step_s: float) -> np.ndarray:
    return (np.arange(count) * step_s).astype("timedelta64[s]")
