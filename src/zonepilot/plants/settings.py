import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from zonepilot.core.action import Actuation
from zonepilot.core.errors import InputError
from zonepilot.core.names import match_name
from zonepilot.core.safety import SafetySettings
from zonepilot.core.section import Section
from zonepilot.core.units import UnitSystem
from zonepilot.io import catalogue
from zonepilot.io.settings import PriceFileSettings, UValueSettings, WeatherFileSettings
from zonepilot.io.sources import is_file_name
from zonepilot.plants.bacnet.settings import BacnetSettings
from zonepilot.plants.boptest.settings import PERIOD_S, BoptestSettings
from zonepilot.plants.homeassistant.settings import HomeAssistantSettings
from zonepilot.plants.live.settings import LiveSettings, SiteSettings
from zonepilot.plants.live.trial import Switchback
from zonepilot.thermal.calendar import parse_start

MAX_STEPS = 200_000
MAX_ZONE_STEPS = 25_000_000
_LEAP_YEAR = 2000
_OUTLOOK_STEPS = 24
_People = Annotated[float, Field(ge=0, le=10_000)]


_FAULT_SIZES = {
    "stuck_valve": (-1, 1, "the valve's position, negative for cooling"),
    "leaking_valve": (-1, 1, "the share of full power that gets through, negative for cooling"),
    "lost_capacity": (0, 1, "the share of power lost"),
    "sensor_drift": (-20, 20, "the kelvins by which it ends up too high"),
    "stuck_sensor": (1, 50, "the reading at which it sticks, in °C"),
    "heating_and_cooling": (0, 1, "the share of full power, or of a box's airflow, that is cancelled"),
    "out_of_hours": (0, 10, "the kelvins from 22 °C within which the zone is kept at all hours"),
    "open_window": (0, 100_000, "W/K to the outdoors"),
    "extra_people": (0, 10_000, "people in each zone"),
}


class Fault(Section):
    kind: Literal[
        "stuck_valve", "leaking_valve", "lost_capacity", "sensor_drift", "open_window", "extra_people",
        "stuck_sensor", "heating_and_cooling", "out_of_hours",
    ]  # fmt: skip
    """What goes wrong."""
    size: float
    """The fault's severity, in the unit of its kind."""
    zones: tuple[str, ...] | None = Field(default=None, min_length=1)
    """The zones affected. Unset, all."""
    start_h: float = Field(default=0, ge=0, le=1e9)
    """Hours from the run's start."""
    end_h: float | None = Field(default=None, le=1e9)
    """Hours from the run's start. Unset, the run's end."""

    @field_validator("zones", mode="before")
    @classmethod
    def _one_or_many(cls, zones: Any) -> Any:
        return [zones] if isinstance(zones, str) else zones

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        low, high, meaning = _FAULT_SIZES[self.kind]
        if not low <= self.size <= high:
            raise InputError(
                f"faults: the size of {self.kind} is {meaning}. "
                f"Give one from {low} to {high:,}, not {self.size:g}."
            )
        if self.end_h is not None and self.end_h <= self.start_h:
            raise InputError(
                f"faults: {self.kind} has end_h = {self.end_h:g}, which is not after start_h = "
                f"{self.start_h:g}. Both count hours from the run's start."
            )
        return self


class NoiseSettings(Section):
    """Apart from the scenario, so that nothing which plans, tunes or trains on that can know of them."""

    weather_noise_k: float = Field(default=0, ge=0, le=20)
    """Disturb the outdoor temperature by spells of this standard deviation, which no forecast shows."""
    sensor_noise_k: float = Field(default=0, ge=0, le=20)
    """Add noise of this standard deviation to each zone's reading. Scores use the true temperatures."""
    forecast_error_k: float = Field(default=0, ge=0, le=20)
    """The standard deviation of the forecast's error a day ahead. Its sun is wrong by 10% for each kelvin."""
    faults: tuple[Fault, ...] = Field(default=(), max_length=100)
    """Tables of `kind`, `size`, `zones`, `start_h` and `end_h`: faults, hidden from every controller."""


class ScenarioSettings(Section):
    building: str = "OfficeSmall"
    """A built-in building, a building in TOML, or an EnergyPlus report in HTML."""
    weather: str = "Hot_Dry"
    """A built-in climate, an EPW file, or a CSV file."""
    city: str | None = None
    """Whose ground temperatures to use. Unset, the weather's own."""
    start: str = "04-11"
    """The first day, `[YYYY-]MM-DD`, and then `HH:MM` unless it is midnight."""
    steps: int = Field(default=24, ge=1, le=MAX_STEPS)
    """How many steps to run."""
    step_s: int = Field(default=3600, ge=60, le=86_400)
    """Seconds a step."""
    alpha: float = Field(default=1.0, ge=0, le=10_000)
    """The weight of comfort against effort in the reward."""
    capacity: Annotated[float, Field(ge=1, le=1e8)] | Literal["auto"] | None = None
    """Each zone's HVAC power in watts, or `auto` for its peak load. Unset, a TOML building's own, or 8000."""
    occupants: _People | tuple[_People, ...] = 0
    """People in every zone, or a list with one number a zone."""
    start_spread_k: float = Field(default=0, ge=0, le=20)
    """Zones start within this many kelvins of the target, drawn from the seed."""
    comfort: Path | None = None
    """A comfort file: bands by zone and schedule. Unset, 22 °C at all times."""
    true_comfort: Path | None = None
    """A comfort file that scores the run and makes its optimum, and that no controller is told."""
    true_facts: Path | None = None
    """A file of what really happens in the simulator, such as an outage. Only `truth` is told."""
    tariff: Path | None = None
    """A tariff file: the price and the carbon of a kWh, by schedule."""
    objective: Literal["energy", "cost"] = "energy"
    """What the reward's effort counts: the share of rated power, or what that costs under the tariff."""
    weather_file: WeatherFileSettings = WeatherFileSettings()
    price_file: PriceFileSettings = PriceFileSettings()
    u_values: UValueSettings = UValueSettings()

    @field_validator("building", mode="before")
    @classmethod
    def _known_building(cls, given: Any) -> str:
        name = str(given)
        if is_file_name(name):
            return name
        return match_name("building", name, catalogue.building_names() + catalogue.example_names())

    @field_validator("weather", mode="before")
    @classmethod
    def _known_weather(cls, given: Any) -> str:
        name = str(given)
        return name if is_file_name(name) else match_name("weather", name, catalogue.climate_names())

    @field_validator("city")
    @classmethod
    def _known_city(cls, name: str | None) -> str | None:
        return None if name is None else match_name("city", name, catalogue.city_names())

    @field_validator("start", mode="before")
    @classmethod
    def _real_day(cls, start: Any) -> str:
        text = str(start)  # TOML has bare dates and times
        parse_start(text, _LEAP_YEAR)  # the weather may be a leap year's
        return re.sub(r"(?: +|T)(\d+:\d+)(:00)?", r" \1", text.strip())

    @field_validator("capacity", mode="before")
    @classmethod
    def _watts_or_auto(cls, capacity: Any) -> Any:
        if not isinstance(capacity, str):
            return capacity
        if capacity.strip().lower() == "auto":
            return "auto"
        try:
            return float(capacity)
        except ValueError:
            raise InputError(f"The capacity {capacity!r} is neither watts, such as 8000, nor auto.") from None


class PlantSettings(BoptestSettings, LiveSettings, NoiseSettings, ScenarioSettings):
    """All that opening any plant takes."""

    plant: str = "simulator"
    """What is controlled: one from `zonepilot list`, or your own `MODULE:CLASS`."""
    plant_args: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments for your own plant. They are stored with the run, so give no secret."""
    write: bool = False
    """Command a live plant, which is otherwise only shadowed. No file may set it."""
    actuation: Actuation | Literal["system"] | None = None
    """`valve`, `setpoint`, or `system` for setpoints and air handlers. Unset, the plant's first."""
    guard: bool | None = None
    """Have the guard check each decision. Unset, everywhere but on the simulator."""
    trade_comfort_k: float = Field(default=0, ge=0, le=10)
    """How many kelvins beyond its band a zone's setpoints may go, where that saves. At 0, comfort is kept."""
    thermal_model: Path | None = None
    """A building in TOML for MPC, PI and `--demos auto` to go by, in place of the plant's own physics."""
    units: UnitSystem = "si"
    """`ip` shows °F in the terminal and in prompts. What is stored stays in SI."""
    seed: int = Field(default=0, ge=0)
    """The source of all randomness."""
    safety: SafetySettings = SafetySettings()
    bacnet: BacnetSettings = BacnetSettings()
    homeassistant: HomeAssistantSettings = HomeAssistantSettings()

    @model_validator(mode="after")
    def _with_the_test_cases_defaults(self) -> Self:
        defaults: dict[str, object] = {"objective": "cost"} if self.testcase else {}
        if self.scenario:
            defaults["steps"] = PERIOD_S // self.step_s
        vars(self).update({key: each for key, each in defaults.items() if key not in self.model_fields_set})
        return self

    @property
    def real_site(self) -> SiteSettings:
        return self.homeassistant if self.plant == "homeassistant" else self.bacnet

    @property
    def time_zone(self) -> str | None:
        """A real building's."""
        return self.real_site.time_zone

    @property
    def switchback(self) -> Switchback | None:
        return self.real_site.switchback or self.service.switchback

    @property
    def first_day(self) -> str:
        """`start`, or nothing where a BOPTEST scenario says when the run starts."""
        return "" if self.scenario else self.start

    @property
    def outlook_steps(self) -> int:
        """How far ahead an observation looks: a day at least, since loads are shifted within one."""
        return max(_OUTLOOK_STEPS, -(-86_400 // self.step_s))
