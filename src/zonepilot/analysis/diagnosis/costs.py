"""What a fault has cost, hour by hour: the zone's heat beyond its usual, and what else the meter shows."""

import numpy as np

from zonepilot.analysis.diagnosis.models import LEAST_ROWS, MeterModel, Terms
from zonepilot.analysis.diagnosis.regression import fit
from zonepilot.core.arrays import Bools, Floats
from zonepilot.core.comfort import band_error_k

_SHOWN_BY_THE_ZONE = ("open_window", "drifting_sensor", "stuck_sensor")  # its heat is what it is said to be
_RUN_H = 6  # for which an error of these estimates lasts


class Account:
    """Of one zone or, with None, of the meter. It learns from the rows that `is_sound` marks."""

    def __init__(self, zone: int | None, terms: Terms, meter: MeterModel | None, is_sound: Bools) -> None:
        self._zone, self._meter, self._usual = zone, meter if meter and meter.fit else None, None
        self._by_hour: dict[int, Floats] = {}
        if zone is None or self._meter is None:
            return
        kw, inputs = self._zone_kw(terms)
        kw = np.where(is_sound, kw[: len(is_sound)], np.nan)
        if np.isfinite(kw).sum() >= LEAST_ROWS and (usual_kw := np.nanmean(kw)):
            spread = usual_kw * np.r_[[2] * (inputs.shape[1] - len(terms.spread)), terms.spread]
            groups = terms.groups(terms.occupied[:, zone])
            self._usual = fit(inputs, kw, np.array([0 * spread, spread]), groups, 0.05 * usual_kw)

    def needs_meter(self, kind: str) -> bool:
        """Whether such a fault buys energy that the zone's own heat does not show."""
        return not (self._usual and kind in _SHOWN_BY_THE_ZONE)

    def add(self, terms: Terms, rows: slice, first: int, kind: str, error_k: Floats, is_alone: bool) -> None:
        """`first` is the number of the first row's hour, and `error_k` the sensor's in each.

        Unless the fault `is_alone` in needing the meter, that cannot say what is its own.
        """
        hours, zone = terms.hours[rows], self._zone
        kw, noise_kw = np.zeros((2, len(hours)))
        if self._usual:
            zone_kw, inputs = (each[rows] for each in self._zone_kw(terms))
            kw += np.nan_to_num(zone_kw - np.maximum(inputs @ self._usual.slopes, 0))
            noise_kw += self._usual.noise.mean()
        if self.needs_meter(kind):
            if self._meter and self._meter.fit and is_alone:
                seen = self._meter.residuals(terms, rows)
                kw, noise_kw = kw + np.nan_to_num(seen.missed), noise_kw + self._meter.fit.noise[seen.groups]
            else:
                kw += np.nan
        outside_k = np.full(len(hours), np.nan)
        if zone is not None and kind != "stuck_sensor":
            outside_k = band_error_k(
                hours.end_c[:, zone] - error_k, hours.low_c[:, zone], hours.high_c[:, zone]
            )
            outside_k = np.nan_to_num(np.abs(outside_k) * hours.occupied[:, zone])
        priced = terms.hours.price[np.isfinite(terms.hours.price)]
        price = np.nan_to_num(hours.price, nan=priced.mean() if priced.size else np.nan)
        self._by_hour |= enumerate(np.column_stack([kw, kw * price, outside_k, noise_kw**2]), first)

    def totals(self, first: int, stop: int) -> tuple[float | None, float | None, float | None]:
        """The kWh, their cost, and the discomfort in K·h. Energy that its own error could undo is unknown."""
        rows = (row for hour, row in self._by_hour.items() if first <= hour < stop)
        kwh, cost, discomfort_kh, variance = sum(rows, np.zeros(4))
        if not abs(kwh) > np.sqrt(_RUN_H * variance):
            kwh = cost = np.nan
        return _known(kwh), _known(cost), _known(discomfort_kh)

    def _zone_kw(self, terms: Terms) -> tuple[Floats, Floats]:
        """What its heat takes at the meter, and what that would follow in a sound zone."""
        assert self._meter
        assert self._zone is not None
        hours, zone = terms.hours, self._zone
        kw = np.array([hours.heating, hours.cooling]) * self._meter.rates[:, None]
        others = np.nansum(np.delete(kw, zone, axis=2), axis=2) / self._meter.usual_kw
        harsh = np.maximum([15 - terms.outdoor_c, terms.outdoor_c - 15], 0) / 10
        use = terms.occupied[:, zone]
        return kw[..., zone].sum(axis=0), np.column_stack([*others, *harsh, *harsh * use, use, terms.shared])


def _known(figure: float) -> float | None:
    return round(float(figure), 2) if np.isfinite(figure) else None
