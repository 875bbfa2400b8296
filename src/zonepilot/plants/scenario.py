from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.comfort import TARGET_C
from zonepilot.core.errors import InputError
from zonepilot.core.observation import Site
from zonepilot.inputs import catalogue
from zonepilot.physics.calendar import HOURS, YEAR, Times, parse_start, step_times
from zonepilot.physics.geometry import network_from_boxes
from zonepilot.physics.model import ThermalModel
from zonepilot.physics.network import sized_to_peak_load
from zonepilot.physics.weather import WeatherYear
from zonepilot.plants.settings import ScenarioSettings


@dataclass(frozen=True, kw_only=True, eq=False)
class Scenario:
    """A building, its weather and a period: all that a simulated episode needs but a seed."""

    site: Site
    model: ThermalModel
    weather: WeatherYear
    start: datetime
    steps: int
    alpha: float
    start_spread_k: float

    def times(self, beyond: int = 0) -> Times:
        """When each step starts, and `beyond` more."""
        return step_times(self.start, self.steps + beyond, self.site.step_s)

    def any_times(self, random: np.random.Generator, count: int) -> Times:
        """Starts of steps, from all over the year."""
        step_s = int(self.site.step_s)
        offsets = random.integers(HOURS * 3600 // step_s, size=count) * step_s
        times: Times = np.datetime64(f"{YEAR}-01-01", "s") + offsets.astype("timedelta64[s]")
        return times

    def start_temp_c(self, random: np.random.Generator, *batch: int) -> Floats:
        spread = self.start_spread_k
        return TARGET_C + random.uniform(-spread, spread, (*batch, self.model.nodes))


def build_scenario(settings: ScenarioSettings) -> Scenario:
    city = settings.city or catalogue.own_city(settings.weather)
    weather = catalogue.weather_year(settings.weather, city)
    boxes = catalogue.zone_boxes(settings.building)
    network = network_from_boxes(boxes, catalogue.u_values(settings.building), weather.time_zone_h)

    zones = len(network.zones)
    if isinstance(settings.occupants, tuple) and len(settings.occupants) != zones:
        raise InputError(
            f"occupants has {len(settings.occupants)} numbers, but {settings.building} has {zones} zones."
        )
    network = replace(network, occupants=np.zeros(zones) + settings.occupants)
    if settings.capacity == "auto":
        network = sized_to_peak_load(network, weather.at(step_times(datetime(YEAR, 1, 1), HOURS, 3600)))
    else:
        network = replace(network, hvac_w=np.full(zones, settings.capacity))

    return Scenario(
        site=Site(
            name=settings.building,
            zones=network.zones,
            step_s=settings.step_s,
            climate=settings.weather,
            city=city,
        ),
        model=ThermalModel(network, settings.step_s),
        weather=weather,
        start=parse_start(settings.start),
        steps=settings.steps,
        alpha=settings.alpha,
        start_spread_k=settings.start_spread_k,
    )
