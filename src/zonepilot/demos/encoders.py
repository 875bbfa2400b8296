"""States as vectors, in which near means alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.observation import Observation, Site, Weather, usable_temp_c
from zonepilot.physics.weather import as_row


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
            zone_temp_c=usable_temp_c(observation),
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
    _WEATHER = (1.0, 1 / 200, 0.2)  # outdoors, for a W/m² of sun, and for the ground
    _OTHER_BUILDING = 20.0

    def __init__(self, site: Site) -> None:
        self._site = site

    def encode(self, states: Sequence[State]) -> Floats:
        return np.vstack(
            [
                self.encode_rows(each.site, each.zone_temp_c[None], as_row(each.weather)[None])
                for each in states
            ]
        )

    def encode_rows(self, site: Site, zone_temp_c: Floats, weather: Floats) -> Floats:
        zones = len(self._site.zones)
        foreign = (site.name, site.zones) != (self._site.name, self._site.zones)
        return np.column_stack(
            [
                weather * self._WEATHER,
                (stretched(zone_temp_c, zones) - TARGET_C) * (self._ZONE_PER_K / np.sqrt(zones)),
                np.full(len(weather), foreign * self._OTHER_BUILDING),
            ]
        )


def stretched(values: Floats, zones: int) -> Floats:
    """Another building's zones, on the last axis, spread over ours; both run from the ground floor up."""
    if values.shape[-1] == zones:
        return values
    place = np.linspace(0, values.shape[-1] - 1, zones)
    below, above = values[..., np.floor(place).astype(int)], values[..., np.ceil(place).astype(int)]
    spread: Floats = below + (above - below) * (place % 1)
    return spread


class SentenceEncoder:
    """The paper's way: translate the state, then embed the text."""

    def __init__(self, to_text: Callable[[State], str], embed: Callable[[Sequence[str]], Floats]) -> None:
        self._to_text = to_text
        self._embed = embed

    def encode(self, states: Sequence[State]) -> Floats:
        return self._embed([self._to_text(state) for state in states])
