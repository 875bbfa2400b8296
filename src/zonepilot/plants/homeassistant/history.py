"""What the recorder has kept, ten days unless it is set otherwise."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.units import Scale
from zonepilot.plants.homeassistant import entities
from zonepilot.plants.homeassistant.api import Api, ApiError
from zonepilot.plants.homeassistant.entities import State

_DAY_S = 86_400


def recorded(api: Api, entity: str, parts: list[str], seconds: Floats, scale: Scale) -> Floats:
    """A row for each part: its value in SI at these timestamps, or NaN. Each holds until the next."""
    times, rows = [-np.inf], [[np.nan] * len(parts)]
    for state in _changes(api, entity, seconds[0], seconds[-1]):
        times.append(datetime.fromisoformat(state.get("last_updated") or state["last_changed"]).timestamp())
        rows.append([entities.reading(state, part, scale).value for part in parts])
    return np.array(rows)[np.searchsorted(np.maximum.accumulate(times), seconds, side="right") - 1].T


def _changes(api: Api, entity: str, first: float, last: float) -> Iterator[State]:
    """A day at a time, since a meter may change every second. A sensor's attributes come only once a day."""
    query = {"filter_entity_id": entity, "significant_changes_only": "0"}
    query |= {} if entity.startswith(("climate.", "weather.")) else {"minimal_response": ""}
    for start_s in np.arange(first, last, _DAY_S):
        start = datetime.fromtimestamp(start_s, UTC)
        end = start + timedelta(seconds=_DAY_S)
        try:
            found = api.get(f"history/period/{start.isoformat()}", end_time=end.isoformat(), **query)
        except ApiError as error:
            if error.status == 404:  # it keeps no history
                return
            raise
        for states in found:
            yield from (states[0] | {"last_updated": None} | each for each in states)
