"""Holds each zone's model, and the meter's, and says which of their residuals are faults."""

from collections.abc import Container, Iterator

import numpy as np
from scipy.linalg import toeplitz

from zonepilot.analysis.diagnosis.models import LEAST_ROWS, PAST_K, MeterModel, Residuals, Terms, ZoneModel
from zonepilot.analysis.diagnosis.rules import Finding
from zonepilot.analysis.diagnosis.signatures import Errors, Match, Window, best_match, meter_match
from zonepilot.core.arrays import Bools, Floats
from zonepilot.core.observation import Site
from zonepilot.core.units import Scale

# Log likelihoods to raise a fault. They are higher for the kinds that a sound zone's upsets resemble.
_RAISES = {"leaking_valve": 14, "stuck_valve": 14, "open_window": 12, "drifting_sensor": 9}
_RAISES_OTHERS, _RAISES_CROWDED, _RAISES_COLD, _RAISES_UNTAUGHT, _KEEPS = 10.5, 16.0, 3.5, 60.0, 5.0
_MOST_LOST = 0.8  # a load beyond what its box can meet looks like the loss of nearly all its cooling
_DAY_H = 12  # longer than a meeting, or a night's cycling
_MATURE_H = 9 * 24  # a model that has learnt for less needs more
_LEAST_K, _LEAST_KH = 0.4, 6.0  # a fault's heat, as the warming that it would soon lead to, and its sum
_LEAST_DRIFT_K, _MOST_COMMON_K = 1.0, 0.7
_METER_RAISES, _METER_SHARE, _METER_H, _METER_LEARNS_H = 11.0, 0.15, 12, 6 * 24
_NEIGHBOUR_PULL, _UNREAD_K, _ODD_K = 0.1, 10.0, 1.5
_NEW_WEATHER = 0.2  # how far a model may err for each kelvin that it has never seen
_RELEARNT_H = 48  # once it has learnt for two weeks
_WORDS = {
    "stuck_valve": "Its heating or cooling did not follow the demand, and was out by about {rate}",
    "leaking_valve": "It {gained} about {rate} more than its demand explains",
    "heating_and_cooling": "The meter ran high, and part of its heating or cooling had no effect",
    "out_of_hours": "It was held at {temp}, although its setpoints were set back",
    "lost_capacity": "Its {weak} delivered about {size:.0%} less than it used to",
    "open_window": "It {gained} about {rate} more than usual, in step with the outdoor air at {outdoor}",
    "drifting_sensor": "Its sensor reads about {error} {too}, judging by its heat, neighbours and weather",
}


class ResidualChecks:
    """A zone's model is None until it has hours enough, and is not refitted while the zone has a fault."""

    def __init__(self, site: Site, scale: Scale) -> None:
        self._site, self._scale, self._learnt_to = site, scale, 0
        self.zones: list[ZoneModel | None] = [None] * len(site.zones)
        self.meter: MeterModel | None = None
        self._outdoor_c = 0.0, 0.0  # the range that the models have learnt from

    def learn(self, terms: Terms, is_sound: Bools, up_to: int, faulty: Container[int]) -> None:
        if up_to < self._learnt_to + (_RELEARNT_H if self._learnt_to > 2 * 168 else 1):
            return
        self._learnt_to, outdoor_c = up_to, terms.outdoor_c[: len(is_sound)]
        self._outdoor_c = outdoor_c.min(), outdoor_c.max()
        for zone in (each for each in range(len(self.zones)) if each not in faulty):
            if (model := ZoneModel(self._site, zone, terms, is_sound[:, zone])).fit:
                self.zones[zone] = model
        if (meter := MeterModel(terms, is_sound[:, -1], self.zones)).fit:
            self.meter = meter

    def findings(
        self,
        terms: Terms,
        counts: Bools,
        recent: int,
        known: dict[int, Finding],
        cold: Bools,
        is_flat: Bools,
    ) -> Iterator[Finding]:
        """Of the rows from `recent` that `counts` marks. `known` has the faults that last, by zone."""
        rows, meter, is_explained = slice(recent, None), None, bool(known.keys() - {len(self.zones)})
        new_k = terms.outdoor_c[rows] - np.clip(terms.outdoor_c[rows], *self._outdoor_c)
        new_weather = np.outer(new_k, new_k) * _NEW_WEATHER**2
        if self.meter:
            seen = self.meter.residuals(terms, rows)
            cov = self.meter.error_cov(seen) + self.meter.usual_kw**2 * new_weather
            meter = Errors.of(np.where(counts[rows, -1], seen.missed, np.nan), cov)
        odd_k, unread_k = self._upsets(terms, recent, known, is_flat)
        models, pulled, suspects = [each for each in self.zones if each], [], []
        for place, model in enumerate(models):
            seen = model.residuals(terms, rows)
            seen.missed[~counts[rows, model.zone]] = np.nan
            pulled.append(seen.missed / model.pull)
            is_suspect = model.zone in known or cold[model.zone] or _is_odd(model, seen)
            suspects += [(place, model, seen)] * bool(is_suspect and np.isfinite(seen.missed).any())
        slowly = toeplitz(np.exp(-np.arange(len(new_k)) / 24))
        caution = 1 + 3 * max(1 - self._learnt_to / _MATURE_H, 0) ** 2
        by_zone = np.array(pulled)
        for place, model, seen in suspects:
            zone, old = model.zone, known.get(model.zone)
            common = model.pull * _common(np.delete(by_zone, place, axis=0))
            # A neighbour's fault reaches this zone, by a pull that sound hours hardly show.
            odd, unread = (_NEIGHBOUR_PULL * each[:, model.may_touch] for each in (odd_k, unread_k))
            doubt = model.pull**2 * (new_weather + odd @ odd.T + unread @ unread.T * slowly)
            window = self._window(model, terms, rows, seen, common, doubt, meter)
            drifting = old.first - recent if old and old.kind == "drifting_sensor" else None
            match = best_match(model, window, drifting)
            is_cold = bool(cold[zone] and match.mark @ (terms.past_k[0, rows, zone] > PAST_K) < 0)
            least = _least_evidence(match, model, window, is_cold)
            is_new = match.evidence > caution * least and (is_cold or _is_large(match, model, window))
            if is_new or (old and match.evidence > _KEEPS):
                if (
                    window.has_air_handler
                    and match.kind == "lost_capacity"
                    and match.size > _MOST_LOST
                    and match.mark.sum() > 0
                ):
                    match = match._replace(alternatives=(*match.alternatives, "rogue_zone"))
                is_explained, error_k = True, match.size * (match.kind == "drifting_sensor")
                yield _finding(match, zone, recent, self._words(match, window, model), error_k)
        if meter and not is_explained and self._learnt_to >= _METER_LEARNS_H:
            yield from self._of_meter(meter, terms, recent, len(self.zones) in known)

    def _of_meter(self, errors: Errors, terms: Terms, recent: int, is_known: bool) -> Iterator[Finding]:
        assert self.meter
        least_kw = _METER_SHARE * self.meter.usual_kw
        if not is_known and (errors.missed > least_kw / 2).sum() < _METER_H / 2:
            return
        match = meter_match(errors, terms.in_use[recent:])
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
        unread_k = np.where(is_flat & np.roll(is_flat, 1, axis=0), _UNREAD_K, 0.0)[recent:]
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
        common: Floats,
        doubt: Floats,
        meter: Errors | None,
    ) -> Window:
        """`doubt` is a covariance to add to the model's own."""
        hours, zone = terms.hours[rows], model.zone
        cov = model.error_cov(seen) + np.outer(common, common) + doubt
        bounds = None if seen.bounds is None else seen.bounds - common / 2
        kw_per_k = self.meter.kw_per_k(model) if self.meter else None
        missed = seen.missed - common / 2 if bounds is None else np.clip(0, *bounds) + 0 * seen.missed
        return Window(
            seen=seen,
            errors=Errors.of(missed, cov, bounds),
            occupied=terms.occupied[rows, zone],
            slack_k=hours.slack_k[:, zone],
            is_mild=terms.is_mild[rows, zone],
            has_air_handler=bool(self._site.air_handler),
            temp_c=terms.mean_c[rows, zone],
            outdoor_c=terms.outdoor_c[rows],
            meter=None if kw_per_k is None else meter,
            kw_per_k=kw_per_k,
        )

    def _words(self, match: Match, window: Window, model: ZoneModel) -> str:
        scale, at = self._scale, (match.mark != 0) & window.errors.is_known
        at = at if at.any() else window.errors.is_known
        missed_k = window.errors.missed[at]
        heat = np.abs(missed_k).mean() / model.gain_k[int(missed_k.mean() < 0)]
        rate = f"{heat:.0%} of its full output" if model.in_valves else f"{heat / 1000:,.1f} kW"
        if not model.has_signal:
            rate = f"{np.abs(missed_k).mean() * scale.per_k:.1f} {scale.change_symbol} an hour"
        words = _WORDS[match.kind].format(
            rate=rate,
            gained="gained" if missed_k.mean() > 0 else "lost",
            weak="cooling" if missed_k.mean() > 0 else "heating",
            size=match.size,
            temp=f"{scale.shown(window.temp_c[at].mean()):.1f} {scale.symbol}",
            outdoor=f"{scale.shown(window.outdoor_c[at].mean()):z.0f} {scale.symbol}",
            error=f"{abs(match.size) * scale.per_k:.1f} {scale.change_symbol}",
            too="too high" if match.size > 0 else "too low",
        )
        return f"{words}, over {at.sum()} hours."


def _common(others: Floats) -> Floats:
    """By hour, the middle residual of these zones: what the wind or the ground has done to all."""
    counts, ordered = (
        np.isfinite(others).sum(axis=0),
        np.sort(np.vstack([others, np.zeros(others.shape[1])]), axis=0),
    )
    middles = np.take_along_axis(ordered, np.array([counts // 2, (counts + 1) // 2]), axis=0).mean(axis=0)
    return np.clip(np.where(counts >= 3, np.nan_to_num(middles), 0), -_MOST_COMMON_K, _MOST_COMMON_K)


def _least_evidence(match: Match, model: ZoneModel, window: Window, is_cold: bool) -> float:
    if model.taught_h < LEAST_ROWS / 4:  # it has hardly ever been between its setpoints
        return _RAISES_UNTAUGHT
    if is_cold:  # which no meeting does
        return _RAISES_COLD
    if match.kind in ("lost_capacity", "stuck_valve") and (match.mark.sum() > 0 or window.has_air_handler):
        return _RAISES_CROWDED  # people, or the air handler's other zones, would look much the same
    return _RAISES.get(match.kind, _RAISES_OTHERS)


def _is_large(match: Match, model: ZoneModel, window: Window) -> bool:
    """Whether it would be worth a visit."""
    if match.kind == "drifting_sensor":
        return abs(match.size) > _LEAST_DRIFT_K and match.stop - match.first > 6
    if match.stop - match.first < _DAY_H:
        may_be_people = match.size > 0 and window.occupied[match.first : match.stop - 1].all()
        if match.kind == "leaking_valve" and may_be_people:
            return False
        if match.kind == "stuck_valve" and not model.has_signal:
            return False
    seen_k = np.clip(window.errors.missed * np.sign(match.mark), 0, np.abs(match.mark)) / model.pull
    mark_k = np.minimum(seen_k, np.sort(seen_k)[-3:][0])  # a door or a burst of air upsets an hour or two
    least_kh = _LEAST_KH if model.has_signal else _LEAST_KH * 2 / 3  # a thermostat hides the rest
    is_long = match.kind == "open_window" or (mark_k > _LEAST_K / 2).sum() >= 5
    return bool(is_long and mark_k.sum() > least_kh and mark_k @ mark_k > _LEAST_K * mark_k.sum())


def _is_odd(model: ZoneModel, seen: Residuals) -> bool:
    """A cheap test of the last hours, which a fault passes and most sound ones do not."""
    assert model.fit
    scaled = seen.missed / model.fit.noise[seen.groups]
    sums = np.r_[0, np.nancumsum(scaled)]
    seen_h = 24 if model.has_signal else np.count_nonzero(scaled[-24:])  # a thermostat hides the others
    tests = ((3, 11), (24, 30 * max(seen_h / 24, 0.4) ** 0.5))
    return any(np.abs(sums[n:] - sums[:-n])[-8:].max(initial=0) > least for n, least in tests)


def _finding(match: Match, zone: int, recent: int, words: str, error_k: float = 0.0) -> Finding:
    first, stop = recent + match.first, recent + match.stop
    return Finding(match.kind, zone, first, stop, match.has_ended, words, match.alternatives, error_k)
