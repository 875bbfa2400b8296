from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.observation import Weather
from zonepilot.physics.calendar import DAYS, HOURS, MONTH_OF_DAY, Times, day_of_year, hour_of_year

OUTDOOR, GHI, GROUND = range(3)  # the columns of a weather row
_SPELL_S = 6 * 3600


@dataclass(frozen=True, kw_only=True, eq=False)
class WeatherYear:
    """A typical year that wraps round: 8,760 hourly values, and 12 of the ground."""

    name: str
    outdoor_temp_c: Floats
    ghi_w_m2: Floats
    monthly_ground_temp_c: Floats
    time_zone_h: float

    def at(self, times: Times) -> Floats:
        """One row a time, interpolated between hours."""
        hours, known = hour_of_year(times), np.arange(HOURS)
        return np.column_stack(
            [
                np.interp(hours, known, self.outdoor_temp_c, period=HOURS),
                np.interp(hours, known, self.ghi_w_m2, period=HOURS),
                self.monthly_ground_temp_c[MONTH_OF_DAY[day_of_year(times)]],
            ]
        )


def made_up_year(year: WeatherYear, seed: int) -> WeatherYear:
    """Weather that never happened, drawn from each month's mean day and its spread between days."""
    random = np.random.default_rng(seed)
    temp_c, ghi = year.outdoor_temp_c.reshape(DAYS, 24), year.ghi_w_m2.reshape(DAYS, 24)
    months = [month == MONTH_OF_DAY for month in range(12)]
    mean_temp_c = np.array([temp_c[days].mean(axis=0) for days in months])[MONTH_OF_DAY]
    spread_k = np.array([temp_c[days].mean(axis=1).std() for days in months])[MONTH_OF_DAY]
    clear_ghi = np.array([np.quantile(ghi[days], 0.9, axis=0) for days in months])[MONTH_OF_DAY]
    # Interpolating between days narrows the spread, so the draws are a little wider than the real ones.
    daily_k = 1.3 * spread_k * random.standard_normal(DAYS)
    spells_k = np.interp(np.arange(HOURS), 24 * np.arange(DAYS) + 12, daily_k, period=HOURS)
    return replace(
        year,
        name=f"made up like {year.name}",
        outdoor_temp_c=mean_temp_c.ravel() + spells_k,
        ghi_w_m2=(clear_ghi * random.beta(3, 1, (DAYS, 1))).ravel(),
    )


def spells(random: np.random.Generator, steps: int, step_s: float) -> Floats:
    """Noise of standard deviation 1 that lingers for some hours."""
    kept = np.exp(-step_s / _SPELL_S)
    draws = random.standard_normal(steps).tolist()
    return np.array(list(accumulate(draws, lambda last, new: kept * last + np.sqrt(1 - kept**2) * new)))


def as_row(weather: Weather) -> Floats:
    """NaN stands for what is not measured."""
    return np.array([weather.outdoor_temp_c, weather.ghi_w_m2, weather.ground_temp_c], dtype=float)


def from_row(row: Floats) -> Weather:
    outdoor, ghi, ground = (None if value != value else value for value in row.tolist())
    return Weather(outdoor_temp_c=outdoor, ghi_w_m2=ghi, ground_temp_c=ground)
