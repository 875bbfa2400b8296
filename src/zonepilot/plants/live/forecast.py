"""A forecast for a live plant. It is refreshed beside the steps, and control goes on without it."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.errors import InputError
from zonepilot.core.notices import Notices
from zonepilot.core.observation import Observation, Outlook, Weather
from zonepilot.core.secret_urls import hide_http_logs
from zonepilot.core.text import one_line
from zonepilot.plants.live.plant import Forecast, LivePlant
from zonepilot.plants.live.settings import ForecastSettings
from zonepilot.plants.settings import PlantSettings

_WEB_S, _AGAIN_S, _FILE_S, _FIRST_WAIT_S, _TIMEOUT_S = 3600.0, 300.0, 30.0, 5.0, 20.0
_POSSIBLE_C = 70.0


class LiveForecast:
    """It also stands in for present weather that the site does not measure."""

    def __init__(self, plant: LivePlant, settings: PlantSettings) -> None:
        self.site, self._settings, self._now = plant.site, settings, plant.clock.now
        self.on_alarms: Callable[[dict[str, str]], None] = lambda alarms: None
        self._latest: Forecast | None = None
        self._problem, self._stop, self._tried = "it has not come yet", threading.Event(), threading.Event()
        if (name := settings.forecast.api_key_env) and not os.environ.get(name):
            raise InputError(f"forecast.api_key_env names {name}, which is not set.")
        self._own, self._speed = plant.own_forecast, plant.clock.speed
        self._site_time = plant.observe().time
        threading.Thread(target=self._refresh, daemon=True).start()
        self._tried.wait(_FIRST_WAIT_S)

    def close(self) -> None:
        self._stop.set()

    def look_ahead(self, observation: Observation) -> Observation:
        latest, step_s = self._latest, self.site.step_s
        starts = observation.time.timestamp() + step_s * np.arange(1 + self._settings.outlook_steps)
        if problem := self._unusable(latest, starts):
            self.on_alarms({"forecast": f"There is no forecast, so the weather is taken to stay: {problem}."})
            return observation
        assert latest is not None
        self.on_alarms({})
        starts = starts[starts <= latest.seconds[-1]]
        outdoor_c = np.interp(starts, latest.seconds, latest.outdoor_c).tolist()
        ghi_w_m2 = np.interp(starts + step_s / 2, latest.seconds, latest.ghi_w_m2).tolist()
        now, *later = (
            Weather(outdoor_temp_c=temp_c, ghi_w_m2=None if np.isnan(sun) else sun)
            for temp_c, sun in zip(outdoor_c, ghi_w_m2, strict=True)
        )
        measured = {key: each for key, each in vars(observation.weather).items() if each is not None}
        outlook = replace(observation.outlook or Outlook(), weather=tuple(later))
        return replace(observation, weather=replace(now, **measured), outlook=outlook)

    def _unusable(self, latest: Forecast | None, starts: Floats) -> str:
        if latest is None:
            return self._problem
        if time.time() - latest.made > 3600 * (hours := self._settings.forecast.stale_h):
            return f"the last is more than {hours:g} h old" + f", and {self._problem}" * bool(self._problem)
        covers = latest.seconds[0] - 3600 <= starts[0] and starts[1] <= latest.seconds[-1]
        return "" if covers else "it does not cover the coming step"

    def _refresh(self) -> None:
        hide_http_logs()
        forecast, pause_s = self._settings.forecast, 0.0
        read: Callable[[], Forecast] = partial(_from_open_meteo, forecast)
        speed = 1.0
        if forecast.file:
            read = self._from_file
        elif self._own and not forecast.open_meteo:
            read, speed = self._own, self._speed
        while not self._stop.wait(pause_s / speed):
            try:
                self._latest = read()
                self._problem, pause_s = "", _WEB_S
            except Exception as error:  # only our own messages are known to hold no key
                cause = (
                    one_line(error).rstrip(".")
                    if isinstance(error, InputError)
                    else f"reading it raised {type(error).__name__}"
                )
                self._problem, pause_s = cause, _AGAIN_S
            pause_s = _FILE_S if forecast.file else pause_s
            self._tried.set()

    def _from_file(self) -> Forecast:
        """Its times are the site's, unless it or `weather_file.time_zone` says otherwise."""
        from zonepilot.io.weather_csv import read_weather_csv

        path, table, now = self._settings.forecast.file, self._settings.weather_file, self._now()
        assert path is not None
        if not path.is_file():
            raise InputError(f"there is no {path}")
        made = path.stat().st_mtime
        if self._latest and self._latest.made == made:
            return self._latest
        zone = table.time_zone or _zone_name(self._site_time)
        series = read_weather_csv(path, table.model_copy(update={"time_zone": zone}), Notices())
        # The reader's standard time is the lesser offset. By `dst()`, Ireland's would be its summer's.
        halves = (datetime(series.first.year, month, 1, tzinfo=ZoneInfo(zone)) for month in (1, 7))
        standard = min(each.utcoffset() or timedelta() for each in halves)
        seconds = (series.first - standard).replace(tzinfo=UTC).timestamp() + 3600 * series.hours
        now_h = (now.timestamp() - seconds[0]) / 3600
        sound = series.hours <= min(
            (each.after_h for each in series.gaps if each.before_h > now_h), default=np.inf
        )
        ghi_w_m2 = series.ghi_w_m2 if series.ghi_w_m2.any() else seconds * np.nan
        if not sound.any():
            raise InputError(series.gaps[0].problem)
        return Forecast(made, seconds[sound], series.outdoor_temp_c[sound], ghi_w_m2[sound])


def _zone_name(site_time: datetime) -> str:
    """A time with no zone is on this machine's clock."""
    if isinstance(site_time.tzinfo, ZoneInfo):
        return site_time.tzinfo.key
    if (site_time if site_time.tzinfo else site_time.astimezone()).utcoffset():
        raise InputError("the plant's times name no time zone, so set weather_file.time_zone")
    return "UTC"


def _from_open_meteo(settings: ForecastSettings) -> Forecast:
    """Its temperature is that on the hour, and its sun the mean of the hour before."""
    import httpx2

    query = {
        "latitude": f"{settings.latitude:.2f}",
        "longitude": f"{settings.longitude:.2f}",
        "hourly": "temperature_2m,shortwave_radiation",
        "timeformat": "unixtime",
        "forecast_days": "3",
    } | ({"apikey": os.environ[settings.api_key_env]} if settings.api_key_env else {})
    response = httpx2.get(settings.url, params=query, timeout=_TIMEOUT_S)
    if not response.is_success:
        raise InputError(f"{settings.host} answers with status {response.status_code}")
    hourly = response.json()["hourly"]
    rows = np.array([hourly[key] for key in ("time", "temperature_2m", "shortwave_radiation")], float)
    seconds, outdoor_c, ghi_w_m2 = rows[:, np.isfinite(rows).all(axis=0) & (np.abs(rows[1]) < _POSSIBLE_C)]
    if len(seconds) < 2:
        raise InputError(f"{settings.host} gives no weather")
    return Forecast(time.time(), seconds, outdoor_c, np.asarray(np.interp(seconds, seconds - 1800, ghi_w_m2)))
