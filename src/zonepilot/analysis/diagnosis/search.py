"""Follows a building hour by hour, and keeps each fault from its first sign to its end."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from zonepilot.analysis.diagnosis.costs import Account
from zonepilot.analysis.diagnosis.diagnoses import Diagnosis
from zonepilot.analysis.diagnosis.hours import HOUR, Hours, hours_of
from zonepilot.analysis.diagnosis.models import Terms
from zonepilot.analysis.diagnosis.residuals import ResidualChecks
from zonepilot.analysis.diagnosis.rules import Finding, Rules
from zonepilot.core.arrays import Bools
from zonepilot.core.observation import Site
from zonepilot.core.units import SCALES, Scale
from zonepilot.runs.record.source import Record

LOOK_H = 4
# A drift and a rogue zone may take days to show, and at first look like these.
_AT_FIRST = {
    "drifting_sensor": ("leaking_valve", "open_window"),
    "rogue_zone": ("lost_capacity", "stuck_valve"),
}
LEARNS_FROM, _LOOKS_BACK, _LOOKS_ON = timedelta(weeks=3), timedelta(weeks=8), timedelta(days=3)
_RECENT_H, _FIRST_H = 60, 72  # the hours before today that are looked at, and those that only teach
_UNSEEN_H = 5 * 24  # after which a fault that has shown no sign is taken to be over
_SETTLES_H, _SENSOR_SETTLES_H, _TOGETHER = 8, 36, timedelta(hours=6)


@dataclass
class _Episode:
    """Its `finding` counts hours from the search's first. `rank` is that of the check that named it."""

    finding: Finding
    rank: int
    account: Account
    since: datetime
    until: datetime | None = None


class Search:
    """It looks every `look_h` hours, and what it says then rests on no later hour."""

    def __init__(self, site: Site, scale: Scale, look_h: int = LOOK_H) -> None:
        self._site, self._scale, self._look_h = site, scale, look_h
        self._checks = ResidualChecks(site, scale)
        self._hours: Hours | None = None
        self._dropped = self._looked = 0  # counts of hours
        self._episodes: list[_Episode] = []

    def add(self, hours: Hours) -> None:
        """An unbroken stretch, later than all before."""
        self._hours = self._hours.followed_by(hours) if self._hours else hours
        while (due := (self._looked // self._look_h + 1) * self._look_h) <= self._dropped + len(self._hours):
            self._look(due)
        spare = max(self._recent(self._looked + 1) - LEARNS_FROM // timedelta(hours=1) - self._dropped, 0)
        self._hours, self._dropped = self._hours[spare:], self._dropped + spare

    def look(self) -> None:
        """At the hours since the last look, without waiting for the next."""
        if self._hours and (now := self._dropped + len(self._hours)) > self._looked:
            self._look(now)

    @property
    def unlearnt(self) -> list[str]:
        """The zones that have no model yet, so that only the rules watch them."""
        return [zone for zone, model in zip(self._site.zones, self._checks.zones, strict=True) if not model]

    def diagnoses(self) -> list[Diagnosis]:
        """In order of time. Zones in which the same fault began and ended together are one diagnosis."""
        found: list[Diagnosis] = []
        for each in sorted(self._episodes, key=lambda each: each.since):
            kind, zone, first, stop, _, evidence, alternatives, _ = each.finding
            zones = self._site.zones[zone : zone + 1]
            totals = each.account.totals(first, stop if each.until else self._looked)
            new = Diagnosis(kind, zones, each.since, each.until, evidence, *totals, alternatives)
            lately = range(bisect_left(found, new.since - _TOGETHER, key=lambda old: old.since), len(found))
            place = next((place for place in lately if _is_same(found[place], new)), None)
            if place is None:
                found.append(new)
            else:
                found[place] = _joined(found[place], new)
        return found

    @staticmethod
    def _recent(now: int) -> int:
        """The first hour that is looked at. It moves once a day, and the models learn from those before."""
        return max((now - 1) // 24 * 24 - _RECENT_H, 0)

    def _look(self, now: int) -> None:
        assert self._hours
        start = max(self._recent(now) - LEARNS_FROM // timedelta(hours=1), self._dropped)
        terms = Terms(self._hours[start - self._dropped : now - self._dropped])
        recent, self._looked = self._recent(now) - start, now
        is_sound, counts = self._masks(start, now)
        counts[:recent] = False
        lasting = {each.finding.zone: each for each in self._episodes if each.until is None}
        rules, zones = Rules(self._site, terms, is_sound[:, :-1], recent, self._scale), counts[:, :-1]
        known = {zone: _moved(each.finding, -start) for zone, each in lasting.items()}
        ruled, modelled = list(rules.first(zones, known.keys())), list[Finding]()
        if now > (learnt := max(recent, _FIRST_H - start)) + start:
            is_usual = ~np.column_stack([terms.is_unusual, terms.is_unusual.any(axis=1)])
            self._checks.learn(terms, (is_sound & is_usual)[:learnt], start + learnt, known.keys())
            doubted, cold = {each.zone: each for each in reversed(ruled)} | known, rules.gone_cold(zones)
            modelled += self._checks.findings(terms, counts & is_usual, learnt, doubted, cold, rules.is_flat)
        # A box that is wide open to cold air is doing what it can, so the load is the likelier cause.
        rogues = {each.zone: each for each in rules.last(zones)}
        modelled = [rogues.get(each.zone, each) if _may_be_a_load(each) else each for each in modelled]
        best: dict[int, tuple[int, Finding]] = {}
        for rank, findings in enumerate((ruled, modelled, rogues.values())):
            for each in findings:
                best.setdefault(each.zone, (rank, _moved(each, start)))
        for zone, (rank, finding) in best.items():
            since = terms.hours.time[max(finding.first - start, 0)].item()
            if zone not in lasting:
                is_meter = zone == len(self._site.zones)
                sound = is_sound[: max(finding.first - start, 0), zone]
                account = Account(None if is_meter else zone, terms, self._checks.meter, sound)
                self._episodes.append(lasting.setdefault(zone, _Episode(finding, rank, account, since)))
            _update(lasting[zone], finding, rank, since, start + recent)
        if (unplaced := lasting.get(len(self._site.zones))) and any(
            abs(each.finding.first - unplaced.finding.first) < 24
            for each in lasting.values()
            if each is not unplaced
        ):  # the meter's fault has shown its zone
            self._episodes.remove(lasting.pop(len(self._site.zones)))
        metered = sum(each.account.needs_meter(each.finding.kind) for each in lasting.values())
        for episode in lasting.values():
            self._settle(episode, terms, start, recent, metered == 1)

    def _settle(self, episode: _Episode, terms: Terms, start: int, recent: int, is_alone: bool) -> None:
        finding, now = episode.finding, self._looked
        hours = np.arange(start + recent, now)
        error_k = finding.error_k * np.clip(
            (hours - finding.first) / max(finding.stop - finding.first, 1), 0, 1
        )
        episode.account.add(terms, slice(recent, None), start + recent, finding.kind, error_k, is_alone)
        if finding.has_ended or now - finding.stop >= _UNSEEN_H:
            episode.until = (terms.hours.time[max(finding.stop - 1 - start, 0)] + HOUR).item()

    def _masks(self, start: int, now: int) -> tuple[Bools, Bools]:
        """By hour and zone, and then for the meter: where there is no fault, and where none has ended."""
        is_sound, counts = np.ones((2, now - start, len(self._site.zones) + 1), bool)
        for each in self._episodes:
            finding = each.finding
            settles_h = _SENSOR_SETTLES_H if finding.kind.endswith("sensor") else _SETTLES_H
            stop = max(finding.stop + settles_h - start, 0) if each.until else None
            is_sound[max(finding.first - start, 0) : stop, [finding.zone, -1]] = False
            if each.until:
                counts[:stop, finding.zone] = counts[max(finding.first - start, 0) : stop, -1] = False
        return is_sound, counts


def _may_be_a_load(finding: Finding) -> bool:
    return finding.kind == "stuck_valve" or "rogue_zone" in finding.alternatives


def _moved(finding: Finding, hours: int) -> Finding:
    return finding._replace(first=int(finding.first + hours), stop=int(finding.stop + hours))


def _update(episode: _Episode, finding: Finding, rank: int, since: datetime, recent: int) -> None:
    """A fault can be named again, by as good a check, for as long as its beginning is in view."""
    old = episode.finding
    is_late = old.kind in _AT_FIRST.get(finding.kind, ())
    is_late &= finding.kind == "rogue_zone" or old.kind not in finding.alternatives
    if rank < episode.rank or (rank == episode.rank and (old.first >= recent or is_late)):
        episode.finding, episode.rank = finding, rank
        if (rank == 1 and old.first >= recent) or finding.first < old.first:
            episode.since = since
        else:
            episode.finding = finding._replace(first=old.first)
    elif rank == episode.rank:
        episode.finding = old._replace(stop=finding.stop, has_ended=finding.has_ended)


def _is_same(old: Diagnosis, new: Diagnosis) -> bool:
    is_together = abs((old.until or datetime.max) - (new.until or datetime.max)) <= _TOGETHER
    return old.kind == new.kind and is_together and bool(old.zones and new.zones)


def _joined(old: Diagnosis, new: Diagnosis) -> Diagnosis:
    def total(name: str) -> float | None:
        one, other = getattr(old, name), getattr(new, name)
        return None if None in (one, other) else round(one + other, 2)

    return replace(
        old,
        zones=old.zones + new.zones,
        evidence=old.evidence if old.zones[1:] else f"In {old.zones[0]}, for example: {old.evidence}",
        energy_kwh=total("energy_kwh"),
        cost=total("cost"),
        discomfort_kh=total("discomfort_kh"),
    )


def searched(site: Site, scale: Scale, stretches: Iterable[Hours]) -> Search:
    search = Search(site, scale)
    for each in stretches:
        search.add(each)
    search.look()
    return search


def record_hours(record: Record, start: datetime, end: datetime) -> Iterator[Hours]:
    is_band_known = not (record.settings.true_comfort or record.settings.true_facts)
    return hours_of(record.transitions(start, end), record.site, is_band_known)


def diagnose(record: Record, start: datetime = datetime.min, end: datetime = datetime.max) -> list[Diagnosis]:
    """The faults present at any time in that period, each with its whole cost.

    It reads from eight weeks before, to learn the building, to three days after, to settle their names.
    """
    first, last = max(start, datetime.min + _LOOKS_BACK), min(end, datetime.max - _LOOKS_ON)
    hours = record_hours(record, first - _LOOKS_BACK, last + _LOOKS_ON)
    found = searched(record.site, SCALES[record.settings.units], hours).diagnoses()
    return [each for each in found if each.since < end and (each.until or datetime.max) > start]
