"""States as vectors, in which near means alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.observation import Observation, Site, Weather


@dataclass(frozen=True, kw_only=True, eq=False)
class State:
    """What a demonstration and an observation have in common. An unusable reading is NaN."""

    site: Site
    zone_temp_c: Floats
    weather: Weather
    occupant_power_w: float | None = None

    @classmethod
    def of(cls, site: Site, observation: Observation) -> Self:
        return cls(
            site=site,
            zone_temp_c=np.where(observation.usable, observation.zone_temp_c, np.nan),
            weather=observation.weather,
            occupant_power_w=observation.occupant_power_w,
        )


class Encoder(Protocol):
    def encode(self, states: Sequence[State]) -> Floats:
        """One row a state, all of one length whatever the number of zones. Distance is Euclidean.

        A NaN in the present state's row leaves that column out of the search.
        """


class NumericEncoder:
    """Each figure weighted by about how many outdoor kelvins would move the right action as much."""

    _ZONE_PER_K = 0.6
    _GHI_PER_W_M2 = 1 / 200
    _GROUND_PER_K = 0.2

    def __init__(self, zones: int) -> None:
        self._zones = zones

    def encode(self, states: Sequence[State]) -> Floats:
        weather = np.array(
            [
                (each.weather.outdoor_temp_c, each.weather.ghi_w_m2, each.weather.ground_temp_c)
                for each in states
            ],
            dtype=float,
        )
        zones_k = np.array([self._resized(each.zone_temp_c) for each in states]) - TARGET_C
        return np.hstack(
            [
                weather * (1.0, self._GHI_PER_W_M2, self._GROUND_PER_K),
                zones_k * (self._ZONE_PER_K / np.sqrt(self._zones)),
            ]
        )

    def _resized(self, temp_c: Floats) -> Floats:
        """Another building's zones, stretched over ours; both run from the ground floor up."""
        if len(temp_c) == self._zones:
            return temp_c
        return np.interp(np.linspace(0, 1, self._zones), np.linspace(0, 1, len(temp_c)), temp_c)


class SentenceEncoder:
    """The paper's way: translate the state, then embed the text."""

    def __init__(self, to_text: Callable[[State], str], embed: Callable[[Sequence[str]], Floats]) -> None:
        self._to_text = to_text
        self._embed = embed

    def encode(self, states: Sequence[State]) -> Floats:
        return self._embed([self._to_text(state) for state in states])
