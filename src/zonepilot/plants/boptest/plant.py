"""A BOPTEST test case as a plant: overwrites in, measurements, forecasts and the server's KPIs out."""

import logging
from dataclasses import replace
from datetime import datetime, timedelta
from math import isfinite
from typing import Any

import numpy as np

from zonepilot.core.action import Action
from zonepilot.core.decision import Outcome, effort_of
from zonepilot.core.errors import InputError, RunError
from zonepilot.core.names import match_name
from zonepilot.core.notices import Notices
from zonepilot.core.observation import Observation, Outlook, Site
from zonepilot.plants.boptest.client import Client, RefusedError
from zonepilot.plants.boptest.forecast import Forecast, celsius
from zonepilot.plants.boptest.overwrites import Overwrites
from zonepilot.plants.boptest.point_map import PointMap, Points, map_path
from zonepilot.plants.boptest.settings import PERIOD_S
from zonepilot.plants.kind import OpeningError, PlantKind
from zonepilot.plants.settings import PlantSettings
from zonepilot.plants.traits import PlantTraits
from zonepilot.thermal.calendar import hour_of_year, parse_start, step_times

_WARM_UP_S = 7 * 86_400  # as in the server's own scenarios
_log = logging.getLogger(__name__)


class Boptest:
    """It holds one of the server's workers until it is closed. What is released has the built-in control.

    A step has the energy of the map's meters. Cost is the server's to add up, so a step has none.
    """

    def __init__(self, settings: PlantSettings, notices: Notices) -> None:
        self._settings, self._map = settings, _read_map(settings)
        assert settings.boptest_url is not None
        self.site = Site(
            name=str(settings.testcase),
            zones=tuple(self._map.zones),
            actuation=self._map.actuation,
            step_s=settings.step_s,
        )
        self._client = Client(settings.boptest_url, settings.boptest)
        try:
            self._start(notices)
        except BaseException as error:
            self.close()
            if isinstance(error, RunError):
                raise OpeningError(str(error), self.site) from None
            raise
        self.traits = PlantTraits(
            copy=lambda: Boptest(settings, Notices()),
            guard=True,
            inputs={"map": self._map.model_dump_json()},
            has_own_controls=True,
            baselines=("off",),
            scores=lambda: {"boptest": self._kpis()},
        )

    def observe(self) -> Observation:
        return self._observation

    def apply(self, action: Action) -> Outcome:
        before, values = self._observation, self._overwrites.values(action)
        state = self._numbers(
            self._client.call("POST", "advance", self._overwrites.request(values)), "advance"
        )
        expected_s = self._start_s + (before.step + 1) * self.site.step_s
        if not abs(state.get("time", np.nan) - expected_s) < 1:
            raise RunError(
                f"BOPTEST did not advance to {expected_s:.0f} s at step {before.step + 1}. Its scenario has "
                "ended, or another client is driving this test. Start a new run."
            )
        used_kwh = self._metered(expected_s)
        self._read(before.step + 1, state, used_kwh)
        applied = self._overwrites.action(state | values, released=action.released)
        others = {fuel: kwh for fuel, kwh in used_kwh.items() if fuel not in ("electricity", "gas")}
        outcome = Outcome(
            applied=applied,
            observation=self._observation,
            energy_kwh=sum(used_kwh.values()) if used_kwh else None,
            gas_kwh=used_kwh.get("gas"),
            other_fuels_kwh=others or None,
        )
        effort, weight = effort_of(outcome), before.effort_weight
        return outcome if effort is None or weight is None else replace(outcome, effort=effort * weight)

    def close(self) -> None:
        self._client.close()

    def _start(self, notices: Notices) -> None:
        settings, client, channels = self._settings, self._client, _chosen_channels(self._settings, self._map)
        start_s = None if settings.scenario else _seconds_into_year(settings.start, self._map.year)
        client.select(self.site.name)
        points = Points(*map(self._listing, Points._fields))
        try:
            self._map.check(points, settings.price)
        except InputError as error:
            raise InputError(f"{map_path(settings)} does not fit {self.site.name}. {error}") from None
        self._overwrites = Overwrites(self._map, points.inputs, channels)
        self.site = replace(self.site, **self._overwrites.site_fields)
        notices.notes.append(f"BOPTEST {client.version()}: {_title(settings)}.")
        _log.info("BOPTEST is simulating the warm-up of %s.", self.site.name)
        client.call("PUT", "step", {"step": settings.step_s})
        state = self._set_scenario(start_s)
        if not isfinite(state.get("time", np.nan)):
            raise client.unexpected("did not say when the scenario starts")
        self._start_s = state["time"]
        self._forecast = Forecast(client, self._map, points.forecast_points, settings)
        self._read(0, state, {})

    def _set_scenario(self, start_s: float | None) -> dict[str, float]:
        """The state after the warm-up, at the period's start or else at `start_s`."""
        client, scenario = self._client, {"electricity_price": self._settings.price}
        if start_s is not None:
            client.call("PUT", "scenario", scenario)
            times = {"start_time": start_s, "warmup_period": _WARM_UP_S}
            return self._numbers(client.call("PUT", "initialize", times), "initialize")
        try:
            answer = client.call("PUT", "scenario", scenario | {"time_period": self._settings.scenario})
        except RefusedError as error:
            if error.status == 400 and "time_period" in error.reason:
                raise InputError(f"BOPTEST refuses this --scenario: {error.reason}.") from None
            raise
        return self._numbers(isinstance(answer, dict) and answer.get("time_period"), "scenario")

    def _metered(self, end_s: float) -> dict[str, float]:
        """The step's kWh by fuel, added up as the KPIs are. A reading at its end would miss what cycles."""
        if not (names := [name for each in self._map.power.values() for name in each]):
            return {}
        span = {"start_time": end_s - self.site.step_s, "final_time": end_s}
        answer = self._client.call("PUT", "results", {"point_names": names, **span})
        try:
            joules = {name: np.trapezoid(np.array(answer[name], float), answer["time"]) for name in names}
        except (KeyError, IndexError, TypeError, ValueError):
            joules = {}
        if not joules or not np.isfinite([*joules.values()]).all():
            raise self._client.unexpected("gave results with values missing")
        return {
            fuel: float(sum(joules[name] for name in each)) / 3.6e6 for fuel, each in self._map.power.items()
        }

    def _read(self, step: int, state: dict[str, float], used_kwh: dict[str, float]) -> None:
        forecast, is_for_cost = self._forecast, self._settings.objective == "cost"
        forecast.move_to(step, used_kwh)
        self._observation = Observation(
            step=step,
            time=datetime(self._map.year, 1, 1) + timedelta(seconds=round(state["time"])),
            zone_temp_c=celsius(
                np.array([state.get(zone.temperature, np.nan) for zone in self._map.zones.values()])
            ),
            comfort=forecast.comfort[0],
            weather=forecast.weather[0],
            effort_weight=forecast.effort_weight[0] if is_for_cost else None,
            outlook=Outlook(
                weather=tuple(forecast.weather[1:]),
                comfort=tuple(forecast.comfort[1:]),
                effort_weight=tuple(forecast.effort_weight[1:]) if is_for_cost else (),
                price_per_kwh=forecast.price_per_kwh if is_for_cost else None,
            ),
            in_force=self._overwrites.action(state),
        )

    def _kpis(self) -> dict[str, float | None]:
        """Under the server's own keys. One that does not apply to the case is None."""
        answer = self._client.call("GET", "kpi")
        if not (numbers := self._numbers(answer, "kpi")):
            raise self._client.unexpected("gave no KPIs")
        return {key: numbers.get(key) for key in answer}

    def _listing(self, route: str) -> dict[str, Any]:
        answer = self._client.call("GET", route)
        if not (isinstance(answer, dict) and all(isinstance(each, dict) for each in answer.values())):
            raise self._client.unexpected(f"gave no list of points at /{route}")
        return answer

    def _numbers(self, answer: object, route: str) -> dict[str, float]:
        """Those of the answer's values that are finite."""
        if not isinstance(answer, dict):
            raise self._client.unexpected(f"gave no values at /{route}")
        return {key: each for key, each in answer.items() if isinstance(each, int | float) and isfinite(each)}


def _read_map(settings: PlantSettings) -> PointMap:
    """And refuse all that can be refused without the server."""
    path, usual = map_path(settings), PlantSettings()
    if not settings.boptest_url:
        raise InputError("Give the BOPTEST server's address, as --boptest-url http://127.0.0.1:8000.")
    # A thermal model's demonstrations are simulated in a climate of ours.
    for key in ("building", "tariff", *(() if settings.thermal_model else ("weather", "city"))):
        if getattr(settings, key) != getattr(usual, key):
            raise InputError(f"The test case has its own building, weather and prices. Leave out --{key}.")
    if settings.scenario and settings.start != usual.start:
        raise InputError("--scenario says when the run starts. Leave out that, or --start.")
    if settings.scenario and PERIOD_S % settings.step_s:
        raise InputError(f"step_s must divide a scenario's 14 days, as 900 does, and is {settings.step_s}.")
    if settings.scenario and settings.steps > (most := PERIOD_S // settings.step_s):
        raise InputError(f"A scenario ends after {most} steps. Lower --steps, or leave it out.")
    point_map = PointMap.read(path)
    if settings.actuation not in (None, point_map.actuation):
        raise InputError(f"{path} maps each zone's {point_map.actuation}. Leave out --actuation.")
    return point_map


def _chosen_channels(settings: PlantSettings, point_map: PointMap) -> list[str]:
    chosen, known = settings.boptest.channels, point_map.channels
    if chosen and not known:
        raise InputError(f"{map_path(settings)} has no channels. Leave out boptest.channels.")
    return list(known) if chosen is None else [match_name("channel", name, known) for name in chosen]


def _seconds_into_year(start: str, year: int) -> float:
    return float(round(3600 * hour_of_year(step_times(parse_start(start, year), 1, 1))[0]))


def _title(settings: PlantSettings) -> str:
    return f"{settings.testcase}, {settings.scenario or f'from {settings.start}'}, {settings.price} prices"


BOPTEST = PlantKind(
    open=Boptest,
    own_settings=("boptest_url", "testcase", "scenario", "price", "boptest_map", "boptest"),
    actuations=("setpoint", "valve"),
    actuation=lambda settings: _read_map(settings).actuation,
    has_bands=True,
    has_prices=True,
    zones=lambda settings: tuple(_read_map(settings).zones),
    title=_title,
    baselines_note="The row off is the test case's built-in control, on the same scenario.",
)
