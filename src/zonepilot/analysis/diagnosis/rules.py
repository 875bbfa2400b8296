"""Faults that the points show outright. The air side's rules are after ASHRAE Guideline 36.

Each rule marks the hours that show its fault, and those that would have shown it and did not.
"""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from zonepilot.analysis.diagnosis.models import IDLE_K, PAST_K, Terms
from zonepilot.core.arrays import Bools, Floats
from zonepilot.core.observation import Site
from zonepilot.core.units import Scale

_FAR_K, _COLD_KH = 1.0, 2.0  # past a setpoint, or inside both; and the sum of that in a zone gone cold
_REHEAT_K = 3.0  # the Guideline's rise across a coil that should be shut
_WIDE_OPEN, _REQUEST_SHARE = 0.9, 0.7  # its request for colder air, and its alarm on the hours with one
_HOT_K = 1.7  # its request by temperature, for a box that ventilation alone holds open
_HABIT = 0.1  # the share of earlier hours beyond which a zone is just like that


class Finding(NamedTuple):
    """A fault in one zone, over some rows of the hours. `error_k` is its sensor's, where that is known."""

    kind: str
    zone: int
    first: int
    stop: int
    has_ended: bool
    evidence: str
    alternatives: tuple[str, ...] = ()
    error_k: float = 0.0


class _Rule(NamedTuple):
    """It takes `least` hours that it `shows` in, with no `gap` hours between in which it is `absent`.

    `words` are given the rows and the zone. A rule that `is_relative` passes over a zone's old habits.
    """

    kind: str
    shows: Any
    absent: Bools
    least: Any
    gap: int
    words: Callable[[Any], str]
    alternatives: tuple[str, ...] = ()
    is_relative: bool = False


class Rules:
    """`is_sound` marks, by zone, the rows before `recent` that no fault covers."""

    def __init__(self, site: Site, terms: Terms, is_sound: Bools, recent: int, scale: Scale) -> None:
        self._site, self._terms, self._hours, self._scale = site, terms, terms.hours, scale
        self._recent, self._was_sound = recent, is_sound[:recent]
        self._heat = np.array([self._hours.heating, self._hours.cooling])

    def first(self, counts: Bools, faulty: Collection[int]) -> Iterator[Finding]:
        """Those that win over the model's name, in order. Only hours that `counts` marks are looked at."""
        return self._findings(counts, self._stuck_sensor(), *self._of_heat(), *self._of_air(), faulty=faulty)

    def last(self, counts: Bools) -> Iterator[Finding]:
        """What another fault in the zone would explain."""
        return self._findings(counts, *self._rogue_zone())

    def gone_cold(self, counts: Bools) -> Bools:
        """The zones that have lately been under their setpoints by far more than on any sound day."""
        under_k = np.fmax(self._terms.past_k[0] - _FAR_K / 3, 0).clip(max=_FAR_K)
        sums = np.pad((under_k[: self._recent] * self._was_sound).cumsum(axis=0), ((25, 0), (0, 0)))
        usual_kh = (sums[24:] - sums[:-24]).max(axis=0)
        is_cold: Bools = (under_k[-48:] * counts[-48:]).sum(axis=0) > 2 * usual_kh + _COLD_KH
        return is_cold

    @cached_property
    def is_flat(self) -> Bools:
        """Readings that stand still where nothing holds them."""
        hours = self._hours
        held_c = (hours.heating_c, hours.cooling_c, hours.low_c, hours.high_c)
        near_k = np.where(self._is_exact, 0.15, 0.002)  # any sensor may read just what its zone is set to
        is_held = np.any([np.abs(hours.end_c - each) < near_k for each in held_c], axis=0)
        is_flat: Bools = (hours.end_c == hours.start_c) & ~is_held
        return is_flat

    @cached_property
    def _is_exact(self) -> Bools:
        """The sensors that have no noise to tell a steady zone by."""
        hours = self._hours
        is_still = _run_lengths(hours.end_c == hours.start_c) > 1  # rounded noise often repeats once
        return self._share(is_still, np.isfinite(hours.end_c) & ~(hours.slack_k > 0.1), 1) > 0.04

    def _stuck_sensor(self) -> _Rule:
        """A coarse sensor may stand for hours. So may an exact one under a thermostat that we cannot see."""
        hours, change_k = self._hours, np.abs(self._hours.end_c - self._hours.start_c)
        moves_k = np.sort(np.where(change_k > 1e-4, change_k, np.inf), axis=0)
        finest_k = np.take_along_axis(moves_k, np.isfinite(moves_k).sum(axis=0)[None] // 40, axis=0)[0]
        runs = _run_lengths(self.is_flat[: self._recent] & self._was_sound).max(axis=0, initial=0)
        least = np.maximum(
            np.clip(80 * np.where(finest_k < 2, finest_k, np.median(finest_k)), 5, 80), 2 * runs
        )
        is_driven = (np.abs(np.diff(self._heat, axis=1, prepend=0)) > 1e-3).any(axis=0)
        weight = np.where(self._is_exact & (finest_k < 0.05) & (hours.slack_k > 0), 0.25 * ~is_driven, 1.0)

        def words(at: Any) -> str:
            return f"Its reading has stood at exactly {self._degrees(hours.end_c[at])}"

        return _Rule("stuck_sensor", self.is_flat * weight, change_k > 0, least, 1, words)

    def _of_heat(self) -> Iterator[_Rule]:
        hours, heat, occupied = self._hours, self._heat, self._terms.occupied
        is_set = np.array([hours.heating_c - hours.low_c, hours.high_c - hours.cooling_c]) > 2 * _FAR_K
        is_left = is_set.any(axis=0) & ~occupied & (hours.ours == 0)
        yield _Rule(
            "out_of_hours",
            is_left & (hours.slack_k < IDLE_K),
            ~occupied & ~is_left,
            8,
            2,
            lambda at: f"It was not set back, and was kept at {self._degrees(hours.end_c[at])} unoccupied",
        )
        if np.isnan(heat).all():
            return
        earlier = np.nan_to_num(heat[:, : self._recent])
        most = np.quantile(earlier, 0.97, axis=1, keepdims=True) if self._recent else 0 * heat[:, :1]
        usual = np.where(hours.in_valves > 0, np.maximum(most.max(axis=0), 0.3), most.max(axis=0))
        is_on = (heat > 0.05 * usual) & (usual > 0)
        is_both = (hours.overlap > np.where(hours.in_valves > 0, 0.1, 0.1 * usual)) & (usual > 0)
        yield _Rule(
            "heating_and_cooling",
            is_both,
            is_on.any(axis=0) & ~is_both,
            3,
            4,
            lambda at: "Its heating and its cooling were on together",
        )

        is_past = (self._terms.past_k > _FAR_K) & occupied & ~(hours.fan < 0.5)
        is_met = occupied & ~(self._terms.past_k > _FAR_K).any(axis=0)

        def given(share: str) -> Callable[[Any], str]:
            past_k = np.fmax(*self._terms.past_k)
            return lambda at: f"It was {self._kelvins(past_k[at])} past its setpoint, with {share}"

        is_dead = (is_past & (heat <= 0.2 * usual)).any(axis=0)
        is_given = (is_past & (heat > 0.4 * usual)).any(axis=0)
        words = given("almost no heating or cooling")
        yield _Rule("stuck_valve", is_dead, is_met | is_given, 4, 4, words, ("lost_capacity",), True)

        is_inside, end_c = (hours.slack_k > _FAR_K) & ~occupied, self._terms.end_c
        is_level = np.abs(end_c - hours.start_c) + np.abs(end_c - np.roll(end_c, 3, axis=0)) < 0.5
        is_modulated = np.abs(np.diff(heat.sum(axis=0), axis=0, prepend=0)) > 0.1 * usual
        is_kept = is_inside & self._terms.is_mild & is_on.any(axis=0) & (is_level | is_modulated)
        yield _Rule(
            "out_of_hours",
            is_kept & np.isnan(hours.fan),
            is_inside & ~is_on.any(axis=0),
            5,
            12,
            lambda at: f"Though set back, it was heated or cooled to {self._degrees(end_c[at])}",
            is_relative=True,
        )
        is_warm = np.minimum(hours.start_c, hours.end_c) > hours.heating_c + 2 * _FAR_K
        is_unasked = is_warm & (heat[0] > 0.25 * usual) & (usual > 0) & ~is_kept & ~is_level
        yield _Rule(
            "leaking_valve",
            is_unasked,
            is_warm & ~is_on[0],
            6,
            2,
            lambda at: f"It was heated at {self._kelvins((end_c - hours.heating_c)[at])} above its setpoint",
            ("stuck_valve",),
            True,
        )

    def _of_air(self) -> Iterator[_Rule]:
        hours, occupied = self._hours, self._terms.occupied
        if not self._site.air_handler:
            return
        rise_k, is_blowing = hours.discharge_c - hours.supply_c, ~(hours.fan < 0.99) & ~(hours.damper < 0.05)
        is_needed = occupied | (hours.people > 0) | (hours.asked_fan > 0) | (hours.slack_k < _FAR_K)
        is_spare = is_needed @ self._shares_air == 0
        yield _Rule(
            "out_of_hours",
            is_spare & (hours.fan > 0.99),
            is_spare & (hours.fan < 0.5),
            6,
            2,
            lambda at: "Its air handler ran while unoccupied, with no zone near a setpoint,",
        )
        is_warm = is_blowing & (np.minimum(hours.start_c, hours.end_c) > hours.heating_c + _FAR_K)
        yield _Rule(
            "leaking_valve",
            is_warm & (rise_k > _REHEAT_K),
            is_warm & (rise_k < _REHEAT_K),
            4,
            2,
            lambda at: f"Its box warmed the air by {self._kelvins(rise_k[at])} with no call for heat",
            ("stuck_valve",),
        )
        under_k, over_k = hours.heating_c - hours.end_c, hours.end_c - hours.cooling_c
        is_heated = rise_k > np.where(under_k > -IDLE_K, _FAR_K, _REHEAT_K)
        is_reheating = is_blowing & is_heated & (hours.discharge_c < hours.end_c + 5)
        is_wide = hours.damper > np.fmax(self._needed + 0.25, 0.55)
        yield _Rule(
            "heating_and_cooling",
            is_reheating & is_wide,
            is_blowing & ~is_wide,
            4,
            2,
            lambda at: (
                f"Its box was {hours.damper[at].mean():.0%} open to air at "
                f"{self._degrees(hours.supply_c[at])}, and reheated it by {self._kelvins(rise_k[at])}"
            ),
        )
        # Between its setpoints a box rests at its minimum. One that moves is following other setpoints.
        least = np.where((hours.ours > 0) & np.isfinite(hours.asked_flow), hours.asked_flow, self._needed)
        is_idle = is_blowing & (hours.slack_k > _FAR_K)
        is_still = np.abs(np.diff(hours.damper, axis=0, prepend=0)) < 0.01
        yield _Rule(
            "out_of_hours",
            is_idle & ~occupied & self._terms.is_mild & (hours.damper > least + 0.15) & ~is_still,
            ~occupied & ~(hours.damper > least + 0.05),
            5,
            4,
            lambda at: f"Though set back, its box kept it at {self._degrees(hours.end_c[at])}",
            is_relative=True,
        )
        yield _Rule(
            "heating_and_cooling",
            is_idle & is_wide & is_still & (hours.discharge_c < hours.end_c),
            is_blowing & ~is_wide,
            6,
            2,
            lambda at: f"Its box stayed {hours.damper[at].mean():.0%} open to cold air with no call for it",
            ("stuck_valve",),
            True,
        )
        is_cold, is_hot = (is_blowing & occupied & (each > PAST_K) for each in (under_k, over_k))
        is_cold &= (is_blowing & (rise_k > _REHEAT_K)).any(axis=0)  # some boxes have no coil
        is_raised = hours.damper > self._needed + 0.15
        yield _Rule(
            "stuck_valve",
            (is_cold & (rise_k < _FAR_K)) | (is_hot & (hours.damper < 0.5) & ~is_raised),
            is_blowing & ((rise_k > _REHEAT_K) | is_raised),
            4,
            2,
            lambda at: (
                f"Its box did not respond at {self._kelvins(np.fmax(under_k, over_k)[at])} past its setpoint"
            ),
            is_relative=True,
        )

    def _rogue_zone(self) -> Iterator[_Rule]:
        hours = self._hours
        if not self._site.air_handler:
            return
        runs, over_k = self._terms.occupied & ~(hours.fan < 0.5), hours.end_c - hours.cooling_c
        requests = runs & (hours.damper > _WIDE_OPEN) & (over_k > -IDLE_K)
        others = (requests @ self._shares_air - requests) / np.maximum(self._shares_air.sum(axis=0) - 1, 1)
        requests &= ~(self._needed > _WIDE_OPEN) | (over_k > _HOT_K)
        is_alone = requests & (others < 0.3) & (self._shares_air.sum(axis=0) > 2)
        share = is_alone[-24:].sum(axis=0) / np.maximum(runs[-24:].sum(axis=0), 1)
        yield _Rule(
            "rogue_zone",
            is_alone,
            runs & ~requests,
            np.where(share >= _REQUEST_SHARE, 9, 24),
            5,
            lambda at: (
                f"It alone kept its damper wide open, asking for supply air colder than "
                f"{self._degrees(hours.supply_c[at])}"
            ),
            ("lost_capacity",),
        )

    @cached_property
    def _needed(self) -> Floats:
        """The share of each box's flow that ventilation takes."""
        needed: Floats = np.fmax(self._hours.asked_flow, np.array(self._site.ventilation or np.nan, float))
        return needed

    @cached_property
    def _shares_air(self) -> Floats:
        names = np.array(self._site.air_handler)
        shares: Floats = 1.0 * (np.equal.outer(names, names) & (names != ""))
        return shares

    def _findings(self, counts: Bools, *rules: _Rule, faulty: Collection[int] = ()) -> Iterator[Finding]:
        for rule in rules:
            shows, least = rule.shows * counts, np.broadcast_to(rule.least, counts.shape[1])
            is_suspect = shows.sum(axis=0) >= least
            if rule.is_relative and is_suspect.any():
                unknown = ~np.isin(np.arange(len(least)), [*faulty])  # a long fault leaves no sound hours
                is_suspect &= self._share(rule.shows, rule.shows | rule.absent, unknown) < _HABIT
            for zone in np.flatnonzero(is_suspect).tolist():
                rows, absences = np.flatnonzero(shows[:, zone]), rule.absent[:, zone].cumsum()
                streaks = np.split(rows, np.flatnonzero(np.diff(absences[rows]) >= rule.gap) + 1)
                for rows in [each for each in streaks if shows[each, zone].sum() >= least[zone]][-1:]:
                    has_ended = absences[-1] - absences[rows[-1]] >= rule.gap
                    words = f"{rule.words((rows, zone))} for {len(rows)} hours."
                    yield Finding(rule.kind, zone, rows[0], rows[-1] + 1, has_ended, words, rule.alternatives)

    def _share(self, part: Bools, whole: Bools, otherwise: Bools | float) -> Floats:
        """By zone, in the earlier sound hours."""
        whole = whole[: self._recent] & self._was_sound
        count = whole.sum(axis=0)
        return np.where(count >= 10, (part[: self._recent] & whole).sum(axis=0) / count.clip(1), otherwise)

    def _degrees(self, temp_c: Floats) -> str:
        known = temp_c[np.isfinite(temp_c)]
        return (
            f"{self._scale.shown(known.mean()):.1f} {self._scale.symbol}"
            if known.size
            else "an unread temperature"
        )

    def _kelvins(self, change_k: Floats) -> str:
        return f"{change_k.mean() * self._scale.per_k:.1f} {self._scale.change_symbol}"


def _run_lengths(marks: Bools) -> Any:
    """At each hour, for how many in a row it has been marked."""
    counts = marks.cumsum(axis=0)
    return counts - np.maximum.accumulate(np.where(marks, 0, counts), axis=0)
