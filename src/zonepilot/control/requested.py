"""The bands that facts ask for, apart from any controller, and the zones that miss them."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from zonepilot.core import fact_effects as effects
from zonepilot.core.arrays import Floats, Times
from zonepilot.core.comfort import Comfort, band_error_k
from zonepilot.core.comfort_and_tariff import Bands, ComfortSchedule
from zonepilot.core.decision import Transition
from zonepilot.core.facts import Fact
from zonepilot.core.observation import Site, usable_temp_c
from zonepilot.core.safety import SafetyLimits
from zonepilot.core.units import Scale

_SLACK_K = 0.5  # a thermostat cycles about its setpoint. An alarm clears within half of this.


class RequestedBands:
    LEARNT = ("_alarms",)

    def __init__(
        self, site: Site, schedule: ComfortSchedule, limits: SafetyLimits, scale: Scale, is_live: bool
    ) -> None:
        self.site, self.is_live, self._zones = site, is_live, site.zones
        self._limits, self._scale, self._usual = limits, scale, effects.usual_bands(schedule)
        self._schedule, self._alarms = schedule, dict[str, str]()

    def at(self, times: Times, facts: Sequence[Fact], under: Bands, shift_k: Floats | float = 0.0) -> Bands:
        """`under`, changed by the facts and then shifted, each as far as the safety limits allow."""
        rules = tuple(effects.band_rules(facts, self._zones, self._usual))
        edges = self._schedule.edges(times) if rules and under.occupied is not None else None
        *ends_c, occupied = ComfortSchedule(len(self._zones), rules).at(times, under, edges)
        widest_c = np.minimum(under.low_c, self._limits.low_c), np.maximum(under.high_c, self._limits.high_c)
        low_c, high_c = np.clip(np.clip(ends_c, *widest_c) + shift_k, *widest_c)
        return Bands(low_c, high_c, occupied)

    def of_step(self, start: datetime, end: datetime, band: Comfort, facts: Sequence[Fact]) -> Comfort:
        """For its end. A real building has only readings to score, so a sensor's error moves its band."""
        times, facts = _wall_clock(start, end), effects.current(facts, start)
        low_c, high_c, occupied = self.at(
            np.array(times[1]), facts, Bands(band.low_c, band.high_c, band.occupied)
        )
        error_k = effects.sensor_errors_k(facts, self._zones, times)[0] * self.is_live
        return Comfort(low_c=low_c + error_k, high_c=high_c + error_k, occupied=occupied)

    def alarms(self, step: Transition, facts: dict[int, Fact]) -> dict[str, str]:
        """Of zones beyond a stated limit, or outside their band while in use. Give it every step in turn."""
        ends = step.observation.time, step.next_observation.time
        times, band = _wall_clock(*ends), self.of_step(*ends, step.observation.comfort, list(facts.values()))
        error_k = effects.sensor_errors_k(list(facts.values()), self._zones, times)[0]
        temp_c, before, self._alarms = usable_temp_c(step.next_observation), self._alarms, {}
        dead_k = np.maximum(self._limits.dead_band_k - (band.high_c - band.low_c), 0) / 2
        for number, fact in facts.items():
            if fact.kind not in ("band", "use") or not fact.span.covers(times)[1]:
                continue
            low_c, high_c = band.low_c, band.high_c
            if fact.kind == "band":  # a later fact may have eased it
                low_c = np.minimum(low_c, error_k + (-np.inf if fact.low_c is None else fact.low_c))
                high_c = np.maximum(high_c, error_k + (np.inf if fact.high_c is None else fact.high_c))
            outside_k = band_error_k(temp_c, low_c - dead_k, high_c + dead_k)
            for i in np.flatnonzero(np.isin(self._zones, fact.zones)):
                key = f"requested {self._zones[i]}"
                if key in before and not abs(outside_k[i]) <= _SLACK_K / 2:  # or it has no reading
                    self._alarms[key] = before[key]
                elif abs(outside_k[i]) > _SLACK_K:
                    side, end_c = ("below", low_c[i]) if outside_k[i] < 0 else ("above", high_c[i])
                    now, asked = (
                        f"{self._scale.shown(each - error_k[i]):.1f} {self._scale.symbol}"
                        for each in (temp_c[i], end_c)
                    )
                    why = step.release_reasons[i] if step.release_reasons else ""
                    self._alarms[key] = (
                        f"{self._zones[i]} is at {now}, {side} the {asked} that fact {number} asks for."
                        + f" It is left to the building: {why}." * bool(why)
                    )
        return self._alarms


def _wall_clock(*times: datetime) -> Times:
    return np.array([each.replace(tzinfo=None) for each in times], "datetime64[s]")
