import time
from contextlib import closing
from datetime import datetime
from functools import partial

import numpy as np

from zonepilot.core.errors import InputError
from zonepilot.core.notices import Notices
from zonepilot.io.building_file import read_building
from zonepilot.plants.homeassistant import entities
from zonepilot.plants.homeassistant.api import Api, ApiError
from zonepilot.plants.homeassistant.driver import HomeAssistantDriver
from zonepilot.plants.homeassistant.prices import Prices
from zonepilot.plants.homeassistant.settings import HomeAssistantSettings
from zonepilot.plants.kind import PlantKind
from zonepilot.plants.live.plant import Forecast
from zonepilot.plants.live.point_plant import PointPlant
from zonepilot.plants.live.setpoints import write_limits
from zonepilot.plants.live.site_map import PointSite
from zonepilot.plants.live.trial import GUARD_NEEDED, deadline_s
from zonepilot.plants.settings import PlantSettings

HOURLY = 2  # of a weather entity's `supported_features`


def point_site(settings: PlantSettings, prices: Prices | None = None) -> PointSite:
    site = settings.homeassistant
    site.require_site()
    return PointSite(
        plant="homeassistant",
        name=site.name,
        map=site.map,
        connect=partial(HomeAssistantDriver, site, settings.write, prices),
        trial=site.trial(settings.seed),
        poll_s=site.poll_s,
        stale_h=site.stale_h,
        override_h=site.override_h,
        min_write_s=site.min_write_s,
        settle_s=site.settle_s,
        rounding=1.0,  # a thermostat may keep whole degrees of the other unit
    )


def _open(settings: PlantSettings, notices: Notices) -> PointPlant:
    site, limits = settings.homeassistant, write_limits(settings.safety, _zones(settings))
    needs = {
        GUARD_NEEDED: settings.guard is not False,
        "--write needs the home's own bands, as comfort = FILE.": settings.comfort,
        "--write needs a thermal_model whose fit passed, or none.": not (
            settings.write and settings.thermal_model and read_building(settings.thermal_model).fit_failure
        ),
    }
    if settings.write and (missing := [need for need, is_met in needs.items() if not is_met]):
        raise InputError(" ".join(missing))
    prices = Prices(site.price) if site.price else None
    grace_s = deadline_s(settings.safety, settings.step_s, site.speed) + site.poll_s
    plant = PointPlant(point_site(settings, prices), settings.step_s, settings.write, grace_s, limits)
    plant.own_forecast = partial(_forecast, site) if site.weather else None
    plant.own_price = lambda: prices.rate if prices else None
    return plant


def _forecast(site: HomeAssistantSettings) -> Forecast:
    """It has no irradiance."""
    try:
        with closing(Api(site)) as api:
            attributes = api.get(f"states/{site.weather}")["attributes"]
            if not attributes.get("supported_features", 0) & HOURLY:
                raise InputError(f"{site.weather} gives none by the hour")
            request = {"entity_id": site.weather, "type": "hourly"}
            answer = api.post("services/weather/get_forecasts?return_response", request)["service_response"]
    except ApiError as error:
        raise InputError(str(error)) from None
    hours = sorted(
        (datetime.fromisoformat(each["datetime"]).timestamp(), temperature)
        for each in answer.get(site.weather, {}).get("forecast", ())
        if np.isfinite(temperature := entities.number(each.get("temperature")))
    )
    if len(hours) < 2:
        raise InputError(f"{site.weather} gives none")
    seconds, outdoor = np.array(hours).T
    return Forecast(
        time.time(), seconds, entities.SCALES[attributes["temperature_unit"]].to_c(outdoor), seconds * np.nan
    )


def _zones(settings: PlantSettings) -> tuple[str, ...]:
    settings.homeassistant.require_site()
    return tuple(settings.homeassistant.zones)


HOME_ASSISTANT = PlantKind(
    open=_open,
    own_settings=("homeassistant.zones",),
    actuations=("setpoint",),
    live=True,
    zones=_zones,
    title=lambda settings: settings.homeassistant.name,
)
