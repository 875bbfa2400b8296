from dataclasses import replace
from pathlib import Path

import numpy as np

from zonepilot.core.errors import InputError
from zonepilot.core.observation import Site
from zonepilot.core.protocols import Controller, Plant
from zonepilot.runs.record import read_steps
from zonepilot.runs.scores import Tally


def replay(folder: Path, plant: Plant, controller: Controller) -> Tally:
    """Bring a fresh plant and controller to where the record ends. The controller decides nothing."""
    tally = Tally(plant.site.step_s)
    before = plant.observe()
    for recorded in read_steps(folder):
        after = plant.apply(recorded.decision.action).observation
        expected_c = recorded.next_observation.zone_temp_c
        if not np.allclose(after.zone_temp_c, expected_c, rtol=0, atol=1e-6, equal_nan=True):
            raise InputError(
                f"Cannot resume {folder}: the plant does not repeat recorded step {tally.steps + 1}."
            )
        controller.observe(replace(recorded, observation=before, next_observation=after))
        tally.add(recorded)
        before = after
    return tally


def recall(folder: Path, site: Site, controller: Controller) -> Tally:
    """A real building cannot be replayed, so the controller alone goes through the record."""
    tally = Tally(site.step_s)
    for recorded in read_steps(folder):
        controller.observe(recorded)
        tally.add(recorded)
    return tally
