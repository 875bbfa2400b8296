"""The few figures of a step from which a saving is estimated."""

from datetime import timedelta

import numpy as np

from zonepilot.core.comfort import band_error_k
from zonepilot.core.decision import Transition, electric_kwh, energy_span_s
from zonepilot.core.observation import usable_temp_c
from zonepilot.thermal.calendar import instant_s

METERED = ["energy_kwh", "electric_kwh", "gas_kwh", "energy_cost"]
ALL_IN_SHADOW = (
    "all_in_shadow"  # in the trace of a service, which may shadow on one day and write on the next
)


def step_row(step: Transition, step_s: float, is_on: bool) -> dict[str, float]:
    """Its energy and discomfort are scaled to `step_s`."""
    time, end_s = step.observation.time, instant_s(step.next_observation.time)
    band, weather = step.comfort, step.observation.weather
    outside_k = np.abs(band_error_k(usable_temp_c(step.next_observation), band.low_c, band.high_c))
    in_use = np.ones(len(outside_k), bool) if band.occupied is None else band.occupied
    counted_k = (outside_k * in_use)[~np.isnan(outside_k)]
    cost = None if step.energy_cost is None else step.energy_cost - (step.demand_cost or 0.0)
    metered = np.array([step.energy_kwh, electric_kwh(step), step.gas_kwh, cost], float)
    figures = {
        "start_s": instant_s(time),
        "end_s": end_s,
        "metered_from_s": end_s - step.metered_s if step.metered_s else instant_s(time),
        "offset_s": (time.utcoffset() or timedelta()).total_seconds(),
        "on": is_on and not step.decision.trace.get(ALL_IN_SHADOW),
        "in_use": in_use.mean(),
        "outdoor_c": weather.outdoor_temp_c,
        "sun_w_m2": weather.ghi_w_m2,
        "discomfort_kh": counted_k.mean() * step_s / 3600 if counted_k.size else None,
        **dict(zip(METERED, metered * step_s / energy_span_s(step, step_s), strict=True)),
    }
    return {key: np.nan if each is None else float(each) for key, each in figures.items()}
