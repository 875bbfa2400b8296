from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm

from zonepilot.core.arrays import Floats, Times
from zonepilot.core.comfort import TARGET_C
from zonepilot.physics import people
from zonepilot.physics.network import Equipment, Network


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearModel:
    """`next = from_temp @ temp + from_drive @ drive + disturbance`, over all nodes."""

    from_temp: Floats
    from_drive: Floats
    from_weather: Floats
    constant: Floats
    equipment: Equipment

    def disturbance(self, weather: Floats, gain_w: Floats | None = None) -> Floats:
        """What weather rows, people and scheduled gains add to the next temperatures."""
        added = weather @ self.from_weather.T + self.constant
        return added if gain_w is None else added + (gain_w / self.equipment.rated_w) @ self.from_drive.T


class ThermalModel:
    """A network stepped exactly, with its inputs held over each step.

    `linear` is for planning. It is exact in an empty building; with people, their heat is linearised
    at the target.
    """

    def __init__(self, network: Network, step_s: float) -> None:
        self.network = network
        self.step_s = step_s
        self.zones = n = len(network.zones)
        self.nodes = nodes = len(network.capacity_j_k)
        self._people = float(network.occupants.sum())

        into_zones = np.eye(nodes, n)
        occupants, zone_mean = into_zones @ network.occupants, into_zones.sum(axis=1) / n
        flows = np.hstack(
            [
                people.CONTINUOUS_W_PER_K * np.outer(occupants, zone_mean) - network.loss_w_k,
                into_zones * network.equipment.rated_w,
                network.weather_gain,
                occupants[:, None],
            ]
        )
        # Held inputs are states that do not change, so one exponential gives every matrix.
        rates = np.zeros((flows.shape[1], flows.shape[1]))
        rates[:nodes] = flows / network.capacity_j_k[:, None]
        exact = expm(rates * step_s)[:nodes]
        self._matrix = np.ascontiguousarray(exact[:, :-1].T)
        self._per_person_w = exact[:, -1]

        slope = people.held_slope_w_per_k(TARGET_C)
        self.linear = LinearModel(
            from_temp=exact[:, :nodes] + slope * np.outer(self._per_person_w, zone_mean),
            from_drive=exact[:, nodes : nodes + n],
            from_weather=exact[:, nodes + n : -1],
            constant=self._per_person_w * (people.held_heat_w(TARGET_C) - slope * TARGET_C),
            equipment=network.equipment,
        )

    def step(self, temp_c: Floats, valve: Floats, weather: Floats, gain_w: Floats | None = None) -> Floats:
        """The nodes' next temperatures, for one building or a batch in one matrix product."""
        equipment = self.network.equipment
        drive = equipment.drive(valve)
        if gain_w is not None:
            drive = drive + gain_w / equipment.rated_w
        next_c: Floats = np.concatenate((temp_c, drive, weather), axis=-1) @ self._matrix
        if self._people:
            mean_c = temp_c[..., : self.zones].mean(axis=-1, keepdims=True)
            next_c += people.held_heat_w(mean_c) * self._per_person_w
        return next_c

    def gain_w(self, starts: Times) -> Floats | None:
        """The gains that are held over the steps with these starts: those of their middles."""
        return self.network.gain_w(starts + np.timedelta64(int(self.step_s // 2), "s"))

    def occupant_power_w(self, temp_c: Floats) -> Floats | float:
        """The sensible heat of the occupants who never leave."""
        if not self._people:
            return 0.0
        return self._people * people.sensible_heat_w(temp_c[..., : self.zones].mean(axis=-1))
