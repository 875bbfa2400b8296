"""The driver. It calls two services: `climate.set_temperature`, with no mode, and the heartbeat's."""

import logging
from collections.abc import Collection, Mapping

from zonepilot.core.units import CELSIUS
from zonepilot.plants.homeassistant import entities
from zonepilot.plants.homeassistant.api import Api, ApiError, TokenError
from zonepilot.plants.homeassistant.entities import HIGH, LOW, TARGET, State
from zonepilot.plants.homeassistant.prices import Prices
from zonepilot.plants.homeassistant.settings import HomeAssistantSettings
from zonepilot.plants.live.clock import Clock
from zonepilot.plants.live.driver import Driver, Failure, Point, Reading
from zonepilot.plants.live.roles import BEATS

_RESTARTED = "Home Assistant has restarted."
_NO_HEARTBEAT = "Home Assistant has no %s, so nothing restores the thermostats if this machine dies."
_log = logging.getLogger(__name__)


class HomeAssistantDriver(Driver):
    """Once a request has found it gone, no other is made until the next `read`."""

    def __init__(self, site: HomeAssistantSettings, write: bool, prices: Prices | None = None) -> None:
        self._site, self._api, self._clock, self._prices = site, Api(site), site.clock(), prices
        self._states: dict[str, State] = {}
        self._scale, self._alarms, self._beat = CELSIUS, dict[str, str](), -1.0
        self._failure: Failure | None = None
        try:
            self._refresh()
            if prices:
                prices.recall(self._api, self._clock.now())
        except BaseException:
            self.close()
            raise
        if write and site.heartbeat not in self._states:
            _log.warning(_NO_HEARTBEAT, site.heartbeat)

    def clock(self) -> Clock:
        return self._clock

    def close(self) -> None:
        self._api.close()

    def point(self, name: str, device: str) -> Point:
        if name.partition("/")[2] not in entities.SETPOINTS or not name.startswith("climate."):
            raise ValueError(name)
        return Point(device, name)

    def forget_silence(self) -> None:
        self._failure = None

    def alarms(self) -> dict[str, str]:
        return self._alarms

    def read(self) -> dict[Point, Reading]:
        """A restart since the last is taken as an outage, as a thermostat may have lost our value in it."""
        points, before = [point for _, _, point in self._site.map.roles], self._states
        self._failure, self._alarms = None, {}
        try:
            self._refresh()
            if _has_restarted(before, self._states):
                self._fail("restart", _RESTARTED)
        except ApiError as error:
            self._lose(error)
        if self._failure:
            return dict.fromkeys(points, Reading(problem=self._failure.cause))
        for entity in filter(None, dict.fromkeys([*(_parts(each)[0] for each in points), self._site.price])):
            if failure := entities.absence(self._states.get(entity)):
                self._alarms[f"entity {entity}"] = f"{entity} cannot be read: {failure.cause}."
        if self._prices:
            self._prices.add(self._states.get(self._prices.entity), self._clock.now())
        return {
            point: entities.reading(self._states.get(entity), part, self._scale)
            for point, (entity, part) in zip(points, map(_parts, points), strict=True)
        }

    def values(self, points: Collection[Point]) -> dict[Point, float | Failure]:
        states = {entity: self._state(entity) for entity in {_parts(each)[0] for each in points}}
        return {
            point: state if isinstance(state := states[entity], Failure) else entities.setpoint(state, part)
            for point, (entity, part) in zip(points, map(_parts, points), strict=True)
        }

    def write(self, values: Mapping[Point, float]) -> dict[Point, Failure]:
        failures: dict[Point, Failure] = {}
        for entity in dict.fromkeys(_parts(each)[0] for each in values):
            own = {point: value for point, value in values.items() if _parts(point)[0] == entity}
            if failure := self._set(entity, {_parts(point)[1]: value for point, value in own.items()}):
                failures |= dict.fromkeys(own, failure)
        return failures

    def keep_alive(self, is_holding: bool) -> None:
        beat = max(self._beat, 0) % BEATS + 1 if is_holding else 0
        if beat != self._beat and self._site.heartbeat in self._states and not self._failure:
            try:
                self._api.post(
                    "services/input_number/set_value", {"entity_id": self._site.heartbeat, "value": beat}
                )
                self._beat = beat
            except ApiError as error:
                self._alarms["heartbeat"] = f"{self._site.heartbeat} must take 0 to {BEATS}, and {error}"

    def _refresh(self) -> None:
        self._scale = entities.SCALES[self._api.config()["unit_system"]["temperature"]]
        self._states = self._api.states()

    def _set(self, entity: str, values: dict[str, float]) -> Failure | None:
        """Its mode is looked at first, since a setpoint would switch some thermostats on."""
        if isinstance(state := self._state(entity), Failure):
            return state
        data = {}
        for part, value in values.items():
            if isinstance(name := entities.setpoint_attribute(state, part), Failure):
                return name
            data[name] = value
        if state and TARGET not in data:  # a range is set whole
            data = {name: state["attributes"].get(name) for name in (LOW, HIGH)} | data
        try:
            self._api.post("services/climate/set_temperature", {"entity_id": entity, **data})
        except ApiError as error:
            return Failure(str(error).rstrip("."))
        return None

    def _state(self, entity: str) -> State | Failure | None:
        if not self._failure:
            try:
                return dict(self._api.get(f"states/{entity}"))
            except ApiError as error:
                if error.status == 404:
                    return None
                self._lose(error)
        return self._failure

    def _lose(self, error: ApiError) -> None:
        self._fail("token" if isinstance(error, TokenError) else "connection", str(error))

    def _fail(self, key: str, text: str) -> None:
        self._alarms[key], self._failure = text, Failure(text.partition(". ")[0].rstrip("."))


def _parts(point: Point) -> tuple[str, str]:
    entity, _, part = point.name.partition("/")
    return entity, part


def _has_restarted(before: dict[str, State], now: dict[str, State]) -> bool:
    """Every state is made anew at a start. Times are all in UTC, and so sort as text."""
    newest = max((each["last_updated"] for each in before.values()), default=None)
    return newest is not None and all(each["last_changed"] > newest for each in now.values())
