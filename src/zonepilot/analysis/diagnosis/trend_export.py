"""A building system's trend export, as hours."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from zonepilot.analysis.diagnosis.hours import Hours
from zonepilot.core.arrays import Floats, Times
from zonepilot.core.comfort_and_tariff import Bands, ComfortSchedule
from zonepilot.core.notices import Notices
from zonepilot.core.observation import Site
from zonepilot.io.comfort_file import read_comfort
from zonepilot.io.fitting.from_tables import read_trends
from zonepilot.io.resampling import local_times
from zonepilot.io.settings import TrendSettings
from zonepilot.io.tariff_file import read_tariff
from zonepilot.thermal.fitting.log import Log

_SET_BACK_K = 1.5


def read_export(
    paths: Sequence[Path], settings: TrendSettings, notices: Notices
) -> tuple[Site, Iterator[Hours]]:
    log = read_trends(paths, settings, notices)
    times, rows = local_times(log.time.astype(float), settings.time_zone), slice(len(log) - 1)
    site = Site(name=log.name, zones=log.zones, step_s=log.step_s, air_handler=log.air_handler)
    if settings.comfort:
        schedule = ComfortSchedule(len(log.zones), read_comfort(settings.comfort, log.zones))
        bands = schedule.at(times + np.timedelta64(int(log.step_s), "s"))
    else:
        bands = _of_setpoints(log)
        notices.notes.append("With no --comfort, a zone counts as in use unless its setpoints are set back.")
    meters = {"electricity": log.electric_w, "gas": log.gas_w}
    kw = {fuel: each / 1000 for fuel, each in meters.items() if each is not None}
    if not kw:
        notices.notes.append("No meter was read, so energy is unknown. Name one with --electricity.")
    zeros, unmetered = (
        np.zeros(log.zone_temp_c.shape),
        np.where(np.isin(log.zones, log.without_hvac), np.nan, 0),
    )
    columns = {
        "start_c": log.zone_temp_c,
        "heating_c": log.heating_setpoint_c,
        "cooling_c": log.cooling_setpoint_c,
        "low_c": bands.low_c,
        "high_c": bands.high_c,
        "occupied": zeros + (1 if bands.occupied is None else bands.occupied),
        "heating": log.heating + unmetered,
        "cooling": log.cooling + unmetered,
        "in_valves": zeros + log.in_valves,
        "ours": zeros,
        "outdoor_c": log.outdoor_temp_c,
        "sun_w_m2": log.ghi_w_m2,
        "kw": np.sum([*kw.values()], axis=0) if kw else np.full(len(log), np.nan),
        "price": _prices(settings, times, log.step_s, kw, notices),
        **{name: getattr(log, name) for name in ("damper", "discharge_c", "supply_c", "fan")},
    }
    known = {name: each[rows] for name, each in columns.items() if each is not None}
    return site, Hours.of_steps(times[rows], end_c=log.zone_temp_c[1:], **known)


def _of_setpoints(log: Log) -> Bands:
    assert log.heating_setpoint_c is not None
    assert log.cooling_setpoint_c is not None
    outward_c = np.nan_to_num([-log.heating_setpoint_c, log.cooling_setpoint_c], nan=99)
    is_set_back = (outward_c > np.quantile(outward_c, 0.1, axis=1, keepdims=True) + _SET_BACK_K) & (
        outward_c < 99
    )
    return Bands(log.heating_setpoint_c, log.cooling_setpoint_c, ~(is_set_back[0] | is_set_back[1]))


def _prices(
    settings: TrendSettings, times: Times, step_s: float, kw: dict[str, Floats], notices: Notices
) -> Floats:
    """Of each step's mix of fuels."""
    unknown = np.full(len(times), np.nan)
    if not (settings.tariff and kw):
        return unknown
    rates = read_tariff(settings.tariff, None, notices, settings.time_zone).rates("cost")
    electric = rates.electricity
    price = {
        "electricity": np.where(electric.lacks(times), np.nan, electric.over(times, step_s))
        if electric
        else unknown
    }
    cost = sum(each * price.get(fuel, rates.fuels.get(fuel, np.nan)) for fuel, each in kw.items())
    total = sum(kw.values())
    return np.asarray(np.divide(cost, total, out=unknown, where=np.not_equal(total, 0)))
