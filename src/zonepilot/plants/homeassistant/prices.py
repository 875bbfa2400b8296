"""The price of electricity, from a sensor's past and present values and any that it lists for later."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from zonepilot.core.comfort_and_tariff import Rate
from zonepilot.core.units import CELSIUS
from zonepilot.plants.homeassistant import entities
from zonepilot.plants.homeassistant.api import Api
from zonepilot.plants.homeassistant.entities import State
from zonepilot.plants.homeassistant.history import recorded

_QUARTER_S, _A_DAY, _KEPT_DAYS = 900, 96, 7
_TURNS_OVER_S = 20  # for so long into a quarter, a sensor may still show the last one's
# Home Assistant has no standard for prices to come. These are the keys of the usual integrations' lists.
_STARTS = ("start", "time", "hour", "from", "valid_from", "start_time", "startsAt")
_PRICES = ("value", "price", "value_inc_vat", "total", "per_kwh")


class Prices:
    """By the quarter of an hour. One thread adds, and any may take the `rate`, which repeats last week's."""

    def __init__(self, entity: str) -> None:
        self.entity, self._known, self._earliest = entity, dict[int, float](), 0
        self.rate: Rate | None = None

    def recall(self, api: Api, now: datetime) -> None:
        quarters = now.timestamp() // _QUARTER_S + np.arange(-_KEPT_DAYS * _A_DAY, 0)
        (prices,) = recorded(api, self.entity, ["price"], (quarters + 0.5) * _QUARTER_S, CELSIUS)
        self._update(dict(zip(map(int, quarters), prices.tolist(), strict=True)), now)

    def add(self, state: State | None, now: datetime) -> None:
        price = entities.reading(state, "price", CELSIUS).value
        quarter, into_s = divmod(int(now.timestamp()), _QUARTER_S)
        if state and not math.isnan(price) and into_s >= _TURNS_OVER_S:
            self._update(_to_come(state, quarter) | {quarter: price}, now)

    def _update(self, found: dict[int, float], now: datetime) -> None:
        known = self._known | {quarter: each for quarter, each in found.items() if not math.isnan(each)}
        if known == self._known:
            return
        end = max(known) + 1
        self._earliest = min(*known, self._earliest or end)
        days = min(max((end - self._earliest) // _A_DAY, 1), _KEPT_DAYS)
        first = min(end - days * _A_DAY, int(now.timestamp()) // _QUARTER_S - _A_DAY // 4)
        self._known = {
            quarter: each for quarter, each in known.items() if quarter >= end - _KEPT_DAYS * _A_DAY
        }
        figures = np.array([known.get(each, np.nan) for each in range(first, end)])
        if not np.nansum(np.abs(figures)):  # plans weigh a price against the mean
            return
        starts = [datetime.fromtimestamp(each * _QUARTER_S, UTC) for each in range(first, end + 1)]
        in_utc, local = (
            np.array([each.astimezone(zone).replace(tzinfo=None) for each in starts], "datetime64[s]")
            for zone in (UTC, now.tzinfo)
        )
        usual = float(np.nanmean(figures))
        twin = Rate(usual, series=(in_utc, figures))
        self.rate = Rate(usual, series=(np.maximum.accumulate(local), figures), in_utc=twin)


def _to_come(state: State, present: int) -> dict[int, float]:
    """For two days. Only if their price for now is the sensor's own, since they may leave out tax or fees."""
    listed = sorted(dict(_listed(state["attributes"])).items())
    found: dict[int, float] = {}
    for (start, price), (end, _) in zip(listed, [*listed[1:], (math.inf, 0.0)], strict=False):
        found |= dict.fromkeys(range(start, int(min(end, start + 4))), price)
    if not math.isclose(
        found.get(present, math.nan), entities.number(state["state"]), rel_tol=0.01, abs_tol=6e-4
    ):
        return {}
    return {
        quarter: entities.reading(state | {"state": price}, "price", CELSIUS).value
        for quarter, price in found.items()
        if present < quarter <= present + 2 * _A_DAY
    }


def _listed(attributes: dict[str, Any]) -> Iterator[tuple[int, float]]:
    rows = (row for each in attributes.values() if isinstance(each, list) for row in each)
    for row in (each for each in rows if isinstance(each, dict)):
        start, price = (next((row[key] for key in keys if key in row), None) for keys in (_STARTS, _PRICES))
        try:
            time = datetime.fromisoformat(str(start))
        except ValueError:
            continue
        if time.tzinfo:
            yield int(time.timestamp()) // _QUARTER_S, entities.number(price)
