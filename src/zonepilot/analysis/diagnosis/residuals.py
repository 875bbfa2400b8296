"""Holds each zone's model, and the meter's, and says which of their residuals are faults."""

from collections.abc import Container, Iterator

import numpy as np
from scipy.linalg import toeplitz

from zonepilot.analysis.diagnosis.models import IDLE_K, PAST_K, MeterModel, Residuals, Terms, ZoneModel
from zonepilot.analysis.diagnosis.rules import Finding
from zonepilot.analysis.diagnosis.signatures import Errors, Match, Window, best_match, meter_match
from zonepilot.core.arrays import Bools, Floats
from zonepilot.core.observation import Site
from zonepilot.core.units import Scale

# Log likelihoods: to raise a fault, to raise one in a zone that misses its setpoint, and to keep one.
_RAISES, _EXPLAINS, _KEEPS = 16.0, 5.0, 5.0
_LEAST_KH, _LEAST_DRIFT_K = 12.0, 1.2  # a fault's heat, as the warming that it would lead to; and a drift
_METER_RAISES, _METER_SHARE, _METER_H = 20.0, 0.15, 12
_NEIGHBOUR_PULL, _UNREAD_K, _ODD_K = 0.1, 10.0, 1.5
_RELEARNT_H = 48  # once it has learnt for two weeks
_WORDS = {
    "stuck_valve": "It got the same whatever was asked for, and went {rate} off course",
    "leaking_valve": "It was {warmed} by {rate} more than its equipment was asked for",
    "heating_and_cooling": "The meter ran high, and part of the heat that it asked for was cancelled",
    "lost_capacity": "Its equipment gave about {size:.0%} less than it used to",
    "open_window": "It was drawn towards the outdoor air's {outdoor}, by {rate} more than usual",
    "drifting_sensor": "Its reading has come to be about {error} {too} for its heat, neighbours and weather",
}


class ResidualChecks:
    """A zone's model is None until it has hours enough, and is not refitted while the zone has a fault."""

    def __init__(self, site: Site, scale: Scale) -> None:
        self._site, self._scale, self._learnt_to = site, scale, 0
        self.zones: list[ZoneModel | None] = [None] * len(site.zones)
        self.meter: MeterModel | None = None

    def learn(self, terms: Terms, is_sound: Bools, up_to: int, faulty: Container[int]) -> None:
        if up_to < self._learnt_to + (_RELEARNT_H if self._learnt_to > 2 * 168 else 1):
            return
        self._learnt_to = up_to
        for zone in (each for each in range(len(self.zones)) if each not in faulty):
            if (model := ZoneModel(self._site, zone, terms, is_sound[:, zone])).fit:
                self.zones[zone] = model
        if (meter := MeterModel(terms, is_sound[:, -1])).fit:
            self.meter = meter

    def findings(
        self,
        terms: Terms,
        counts: Bools,
        recent: int,
        known: dict[int, Finding],
        failing: Container[int],
        is_flat: Bools,
    ) -> Iterator[Finding]:
        """Of the rows from `recent` that `counts` marks. `known` has the faults that last, by zone."""
        rows, meter, is_explained = slice(recent, None), None, bool(known.keys() - {len(self.zones)})
        if self.meter:
            seen = self.meter.residuals(terms, rows)
            meter = Errors(np.where(counts[rows, -1], seen.missed, np.nan), self.meter.error_cov(seen))
        odd_k, unread_k = self._upsets(terms, recent, known, is_flat)
        for model in filter(None, self.zones):
            zone, seen = model.zone, model.residuals(terms, rows)
            seen = seen._replace(missed=np.where(counts[rows, zone], seen.missed, np.nan))
            old = known.get(zone)
            if not (old or zone in failing or _is_odd(model, seen)) or np.isnan(seen.missed).all():
                continue
            window = self._window(model, terms, rows, seen, odd_k, unread_k, meter)
            drifting = old.first - recent if old and old.kind == "drifting_sensor" else None
            match = best_match(model, window, drifting)
            least = _KEEPS if old else _EXPLAINS if zone in failing else _RAISES
            is_drift = match.kind == "drifting_sensor"
            size = (
                abs(match.size) / _LEAST_DRIFT_K
                if is_drift
                else np.abs(match.mark).sum() / model.pull / _LEAST_KH
            )
            if match.evidence > least and (old or size > 1):
                is_explained = True
                yield _finding(match, zone, recent, self._words(match, window), match.size * is_drift)
        if meter and not is_explained:
            yield from self._of_meter(meter, terms, recent, len(self.zones) in known)

    def _of_meter(self, errors: Errors, terms: Terms, recent: int, is_known: bool) -> Iterator[Finding]:
        assert self.meter
        least_kw = _METER_SHARE * self.meter.usual_kw
        if not is_known and (errors.missed > least_kw / 2).sum() < _METER_H / 2:
            return
        match = meter_match(errors, terms.occupied[recent:].any(axis=1))
        is_large = match.size > least_kw and np.count_nonzero(match.mark) >= _METER_H
        if match.evidence > (_KEEPS if is_known else _METER_RAISES) and (is_known or is_large):
            words = (
                f"The meter has run {match.size:.3g} kW above what the weather and the zones account for. "
                "No zone shows why, so it may also be a new load."
            )
            others = tuple({"heating_and_cooling", "out_of_hours"} - {match.kind})
            yield _finding(
                match._replace(alternatives=("leaking_valve", *others)), len(self.zones), recent, words
            )

    def _upsets(
        self, terms: Terms, recent: int, known: dict[int, Finding], is_flat: Bools
    ) -> tuple[Floats, Floats]:
        """By hour and zone: how far it is out of step with the others, and may be from its reading."""
        apart_k = terms.mean_c - terms.building_c[:, None]
        odd_k = apart_k[recent:] - apart_k[: max(recent, 1)].mean(axis=0)
        unread_k = _UNREAD_K * (is_flat & np.roll(is_flat, 1, axis=0))[recent:]
        unread_k[np.isnan(terms.hours.end_c[recent:])] = _ODD_K
        for zone, each in known.items():
            if each.kind.endswith("sensor"):
                unread_k[max(each.first - recent, 0) :, zone] = abs(each.error_k) or _UNREAD_K
        return odd_k * (np.abs(odd_k).max(axis=0) > _ODD_K), unread_k

    def _window(
        self,
        model: ZoneModel,
        terms: Terms,
        rows: slice,
        seen: Residuals,
        odd_k: Floats,
        unread_k: Floats,
        meter: Errors | None,
    ) -> Window:
        """A neighbour's fault reaches this zone, by a pull that sound hours hardly show."""
        hours, zone = terms.hours[rows], model.zone
        odd, unread = (_NEIGHBOUR_PULL * model.pull * each[:, model.may_touch] for each in (odd_k, unread_k))
        slowly = toeplitz(np.exp(-np.arange(len(hours)) / 24))
        cov = model.error_cov(seen) + odd @ odd.T + unread @ unread.T * slowly
        is_held = (hours.slack_k[:, zone] > -PAST_K / 2) & (hours.slack_k[:, zone] < IDLE_K)
        has_rates = self.meter and model.has_signal
        return Window(
            seen=seen,
            errors=Errors(seen.missed, cov),
            occupied=terms.occupied[rows, zone],
            is_held=is_held & (not model.has_signal),
            temp_c=terms.mean_c[rows, zone],
            outdoor_c=terms.outdoor_c[rows],
            meter=meter if has_rates else None,
            kw_per_k=self.meter.rates[:, zone] / model.gain_k if self.meter and has_rates else None,
        )

    def _words(self, match: Match, window: Window) -> str:
        scale, at = self._scale, (match.mark != 0) & window.errors.is_known
        at = at if at.any() else window.errors.is_known
        missed_k = window.errors.missed[at]
        words = _WORDS[match.kind].format(
            rate=f"{np.abs(missed_k).mean() * scale.per_k:.2g} {scale.change_symbol} an hour",
            warmed="warmed" if missed_k.mean() > 0 else "cooled",
            size=match.size,
            outdoor=f"{scale.shown(window.outdoor_c[at].mean()):.0f} {scale.symbol}",
            error=f"{abs(match.size) * scale.per_k:.1f} {scale.change_symbol}",
            too="too high" if match.size > 0 else "too low",
        )
        return f"{words}, over {at.sum()} hours."


def _is_odd(model: ZoneModel, seen: Residuals) -> bool:
    """A cheap test that any fault passes, and most sound hours do not."""
    assert model.fit
    sums = np.r_[0, np.nancumsum(seen.missed / model.fit.noise[seen.groups])]
    return any(np.abs(sums[n:] - sums[:-n]).max(initial=0) > least for n, least in ((3, 11), (24, 30)))


def _finding(match: Match, zone: int, recent: int, words: str, error_k: float = 0.0) -> Finding:
    first, stop = recent + match.first, recent + match.stop
    return Finding(match.kind, zone, first, stop, match.has_ended, words, match.alternatives, error_k)
