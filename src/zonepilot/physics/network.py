from dataclasses import dataclass, replace

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import TARGET_C
from zonepilot.physics.people import sensible_heat_w


@dataclass(frozen=True, kw_only=True, eq=False)
class Network:
    """Heat capacities joined by conductances.

    The first nodes are the zones; any others are mass with no sensor and no HVAC. `hvac_w` and
    `occupants` have one value a zone, and the other arrays one a node.
    """

    zones: tuple[str, ...]
    capacity_j_k: Floats
    between_w_k: Floats  # symmetric, with a zero diagonal
    outdoor_w_k: Floats
    ground_w_k: Floats
    solar_m2: Floats  # watts gained for each W/m² of irradiance
    hvac_w: Floats
    occupants: Floats

    @property
    def loss_w_k(self) -> Floats:
        """The matrix that turns node temperatures into heat lost."""
        total_w_k: Floats = self.between_w_k.sum(axis=1) + self.outdoor_w_k + self.ground_w_k
        return np.diag(total_w_k) - self.between_w_k

    @property
    def weather_gain(self) -> Floats:
        """The matrix that turns a weather row into heat gained."""
        return np.column_stack([self.outdoor_w_k, self.solar_m2, self.ground_w_k])

    def steady_load_w(self, weather: Floats, zone_temp_c: Floats) -> Floats:
        """The HVAC power that holds the zones at these temperatures, for a weather row or many."""
        n, loss = len(self.zones), self.loss_w_k
        gain_w = weather @ self.weather_gain.T
        mass_c = np.linalg.solve(loss[n:, n:], (gain_w[..., n:] - loss[n:, :n] @ zone_temp_c).T).T
        people_w = self.occupants * sensible_heat_w(float(zone_temp_c.mean()))
        load_w: Floats = loss[:n, :n] @ zone_temp_c + mass_c @ loss[:n, n:].T - gain_w[..., :n] - people_w
        return load_w


def sized_to_peak_load(network: Network, weather: Floats) -> Network:
    """Give each zone the power that holds the target through the worst of these weather rows.

    A zone with next to no load gets enough to move its own air by 1 K an hour.
    """
    n = len(network.zones)
    peak_w = np.abs(network.steady_load_w(weather, np.full(n, TARGET_C))).max(axis=0)
    return replace(network, hvac_w=np.maximum(peak_w, network.capacity_j_k[:n] / 3600))
