"""The baselines and the optimum, on the run's own episode."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zonepilot.control.open_loop import Playback
from zonepilot.control.optimum import TOLERANCE, solve_optimum
from zonepilot.core.arrays import Floats
from zonepilot.core.decision import Transition, scored_temp_c
from zonepilot.core.protocols import Controller
from zonepilot.runs.assembly import Assembly
from zonepilot.runs.loop import run_loop
from zonepilot.runs.scores import Tally

_PINNED_SHARE = 0.02  # of a zone's steps
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """`series` has `NAME.valve`, `NAME.zone_temp_c` and `NAME.reward`, a row a step."""

    scores: dict[str, dict[str, Any]]
    series: dict[str, Floats]
    warnings: list[str]


def compare(assembly: Assembly, steps: int) -> Comparison:
    """Over the episode's first `steps` steps."""
    scenario = assembly.scenario
    assert scenario is not None
    _log.info("Running the baselines and the optimum.")
    simulator = assembly.simulator()
    truth = replace(scenario.terms, comfort=scenario.terms.true_comfort or scenario.terms.comfort)
    course = replace(scenario, terms=truth).course(scenario.times()[:steps])
    course = replace(course, weather=simulator.true_weather[:steps])
    optimum = solve_optimum(scenario.model.linear, simulator.start_temp_c, course, scenario.objective)
    names = ["mpc", *assembly.copiers, "pi", "off", "random"]
    series: dict[str, Floats] = {}
    tallies = {"optimum": _play(assembly, "optimum", Playback(optimum.valve), steps, series)}
    for name in names:
        tallies[name] = _play(assembly, name, assembly.controller(name), steps, series)
    best = tallies["optimum"].scores()["reward_per_step"]

    warnings = []
    pinned = (np.abs(optimum.valve) > 0.999).mean(axis=0)
    if pinned.max() >= _PINNED_SHARE:
        warnings.append(
            f"Even the optimum is pinned at full power in {(pinned >= _PINNED_SHARE).sum()} of "
            f"{len(pinned)} zones, "
            f"for up to {pinned.max():.0%} of the steps. --capacity auto sizes each zone to its peak load."
        )
    if optimum.gap > TOLERANCE:
        warnings.append(
            f"The optimum did not converge: the true one may be up to {optimum.gap:.1g} a step higher."
        )
    scores = {name: tally.scores(best) for name, tally in tallies.items()}
    return Comparison(scores=scores, series=series, warnings=warnings)


def _play(
    assembly: Assembly, name: str, controller: Controller, steps: int, series: dict[str, Floats]
) -> Tally:
    tally = Tally(assembly.site.step_s)
    valve, temp_c = np.empty((2, steps, len(assembly.site.zones)))
    reward = np.empty(steps)

    def on_step(transition: Transition) -> None:
        valve[tally.steps] = transition.applied.valve
        temp_c[tally.steps] = scored_temp_c(transition.next_observation, transition.true_zone_temp_c)
        reward[tally.steps] = transition.reward
        tally.add(transition)

    plant = assembly.under_terms(assembly.simulator())
    run_loop(plant, controller, steps=steps, alpha=assembly.settings.alpha, on_step=on_step)
    series.update({f"{name}.valve": valve, f"{name}.zone_temp_c": temp_c, f"{name}.reward": reward})
    return tally
