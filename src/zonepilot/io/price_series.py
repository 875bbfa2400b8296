"""Prices as a time series in CSV, such as a day-ahead market's."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from zonepilot.core.comfort_and_tariff import Rate, Tariff
from zonepilot.core.errors import InputError
from zonepilot.core.notices import Notices
from zonepilot.io.column_units import OTHER, Unit
from zonepilot.io.price_units import price_unit
from zonepilot.io.resampling import lengths_s
from zonepilot.io.settings import PriceFileSettings
from zonepilot.io.trends import Points, tell

_PRICE = re.compile(r"price|preis|prix|precio|prezzo|prijs|pris|lb?mp|^rrp$|rate|/ ?[km]wh", re.IGNORECASE)


def read_price_series(
    path: Path, settings: PriceFileSettings, notices: Notices, wall_clock: str | None
) -> Tariff:
    """In standard time, as weather is, or on the `wall_clock` of a real site."""
    points = Points([path], settings.model_copy(update={"time_zone": settings.time_zone or wall_clock}))
    named_as_prices = [each for each in points.names if _PRICE.search(each)]
    likely = [settings.price] if settings.price else named_as_prices or points.names
    if len(likely) != 1:
        raise InputError(
            f"{path}: say which column to use, with {settings.flag('price')}NAME. "
            f"It has: {', '.join(likely)}."
        )
    trend = points.read(likely[0])
    texts = trend.name, trend.unknown_unit, settings.price_unit
    unit = next(filter(None, (price_unit(each or "") for each in texts)), None)
    if unit is None:
        raise InputError(
            f"{path} does not say whether {trend.name!r} is for a kWh or a MWh. "
            f"Add {settings.flag('price_unit')}EUR/MWh, or the like."
        )
    if len(trend.seconds) < 2:
        raise InputError(f"{path} needs at least two prices.")
    if trend.seems_to_end and trend.ends is None and not settings.stamps:
        raise InputError(
            f"{path} runs from one interval past midnight to midnight, so its times may end their intervals. "
            f"Add {settings.flag('stamps')}ending, or starting; or head the times End or Start."
        )
    stamps = settings.stamps or ("ending" if trend.ends else "starting")
    tell([replace(trend, unit=Unit(f"{unit.name} for the interval {stamps} at each row", OTHER))], notices)
    prices = trend.values / unit.in_one
    each_s = lengths_s(trend, stamps == "ending")
    seconds = trend.seconds - each_s * (stamps == "ending")
    # A price holds until the next, but not for over an hour across rows that are missing.
    held_s = seconds + np.maximum(each_s, 3600)
    ends = [*held_s[:-1][held_s[:-1] < seconds[1:]], seconds[-1] + each_s[-1]]
    series = pd.concat([pd.Series(prices, seconds), pd.Series(np.nan, ends)]).sort_index()
    starts = pd.to_datetime(series.index - ((trend.offset_s or 0) if wall_clock else 0), unit="s")
    usual, figures, in_utc = float(np.nanmean(prices)), np.array(series, float)[:-1], None
    if wall_clock:
        in_utc = Rate(usual, series=(starts.to_numpy("datetime64[s]"), figures))
        starts = starts.tz_localize("UTC").tz_convert(wall_clock).tz_localize(None)
    times = np.maximum.accumulate(starts.to_numpy("datetime64[s]"))
    return Tariff(price=Rate(usual, series=(times, figures), in_utc=in_utc))
