from dataclasses import dataclass
from typing import Self

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import band_error_k
from zonepilot.core.reward import reward
from zonepilot.physics.network import Equipment


@dataclass(frozen=True, kw_only=True, eq=False)
class Objective:
    """The reward's weights: of comfort, and of each zone's full heating and full cooling in the effort."""

    alpha: float
    heating: Floats
    cooling: Floats

    @classmethod
    def of(cls, equipment: Equipment, alpha: float, minimise_cost: bool) -> Self:
        """The paper counts every valve alike. For cost, each counts by the energy that it buys."""
        low, high = equipment.valve_range
        if not minimise_cost:
            return cls(alpha=alpha, heating=high, cooling=-low)
        heating_w, cooling_w = equipment.bought_w
        mean_w = max(float(np.maximum(heating_w, cooling_w).mean()), 1.0)
        return cls(alpha=alpha, heating=heating_w / mean_w, cooling=cooling_w / mean_w)

    def effort(self, valve: Floats) -> Floats:
        effort: Floats = np.maximum(valve * self.heating, -valve * self.cooling).mean(axis=-1)
        return effort

    def reward(self, valve: Floats, temp_c: Floats, low_c: Floats, high_c: Floats, weight: Floats) -> Floats:
        return reward(weight * self.effort(valve), band_error_k(temp_c, low_c, high_c), self.alpha)
