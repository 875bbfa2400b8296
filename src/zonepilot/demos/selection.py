"""Which demonstrations a step is shown."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from zonepilot.core.arrays import Bools, Floats, Ints
from zonepilot.demos.encoders import Encoder, State
from zonepilot.demos.store import Demonstration, DemoSet
from zonepilot.physics.calendar import DAYS, Times, day_of_year


def barred_days(scored: Times) -> Bools:
    """The days of the year being scored, and the day before each, whose expert saw them in its forecast."""
    days = np.zeros(DAYS, bool)
    days[day_of_year(scored)] = True
    return days | np.roll(days, -1)


def without_days(sets: Sequence[DemoSet], weather_name: str | None, days: Bools) -> list[DemoSet]:
    """Drop what was recorded on these days of this weather, in whatever building or city."""
    kept = [
        each.where(~days[day_of_year(each.time)]) if each.weather_name == weather_name else each
        for each in sets
    ]
    return [each for each in kept if len(each)]


class Selector:
    """Nearest and representative demonstrations. Nothing is encoded until one is asked for."""

    def __init__(self, sets: Sequence[DemoSet], encoder: Encoder) -> None:
        self.sets = sets
        self._encoder = encoder
        sizes = [len(each) for each in sets]
        self._starts = np.cumsum([0, *sizes])
        self._zones = np.repeat([len(each.site.zones) for each in sets], sizes)

    def __len__(self) -> int:
        return int(self._starts[-1])

    @cached_property
    def vectors(self) -> Floats:
        states = [each.state(row) for each in self.sets for row in range(len(each))]
        return np.nan_to_num(self._encoder.encode(states))

    def nearest(self, state: State, count: int, *, same_size: bool = False) -> list[Demonstration]:
        """The closest first. `same_size` keeps to buildings with the state's number of zones."""
        count = min(count, len(self))
        if not count:
            return []
        query = self._encoder.encode([state])[0]
        known = ~np.isnan(query)
        apart = self.vectors - query if known.all() else self.vectors[:, known] - query[known]
        distance = np.einsum("ij,ij->i", apart, apart)
        if same_size:
            distance[self._zones != len(state.zone_temp_c)] = np.inf
        close = np.flatnonzero(distance <= np.partition(distance, count - 1)[count - 1])
        return self._fetch(close[np.argsort(distance[close], kind="stable")[:count]])

    def representative(self, count: int, seed: int) -> list[Demonstration]:
        """From each K-means cluster, the real demonstration closest to its centre."""
        if not count or not len(self):
            return []
        from sklearn.cluster import KMeans

        count = min(count, len(np.unique(self.vectors, axis=0)))
        clusters = KMeans(count, n_init=3, random_state=seed % 2**32).fit(self.vectors)
        distance = clusters.transform(self.vectors)
        distance[clusters.labels_[:, None] != np.arange(count)] = np.inf
        return self._fetch(np.sort(distance.argmin(axis=0)))

    def _fetch(self, indices: Ints) -> list[Demonstration]:
        owners = np.searchsorted(self._starts, indices, side="right") - 1
        return [
            self.sets[owner].demonstration(index - self._starts[owner])
            for owner, index in zip(owners, indices, strict=True)
        ]
