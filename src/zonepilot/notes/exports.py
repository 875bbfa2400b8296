"""Work-order exports and calendars, compared with the journal: what is new, changed, closed or gone."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta, tzinfo
from functools import cached_property
from typing import NamedTuple

from zonepilot.core.errors import InputError
from zonepilot.core.facts import Fact
from zonepilot.core.text import one_line
from zonepilot.notes.event_titles import Described
from zonepilot.notes.ics import Event, Series, read_events
from zonepilot.notes.reader import MAX_NOTE_CHARACTERS
from zonepilot.notes.records import Known, RecordState, digest
from zonepilot.notes.stamps import stamp_of
from zonepilot.notes.text import UnclearError
from zonepilot.notes.work_orders import WorkOrder, read_work_orders

MAX_RECORDS = 20_000
_NOTICE = timedelta(days=14)  # how long before its entered occurrences run out a series is continued
_MOST_LISTED = 8
_COPY_MARK = re.compile(r"[ _-]*(?:\(\d+\)|20\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[T _-]?[\d.:-]{4,8}(?=\.))?)")


class Horizon(NamedTuple):
    """How far ahead events are entered, and how many facts one event may give at a time."""

    days: int = 360
    most_facts: int = 12


@dataclass(frozen=True, eq=False)
class Export:
    """One file. Where it `is_whole`, a record that it had before and lacks now has ended."""

    name: str
    text: str
    is_calendar: bool
    is_whole: bool
    orders: Sequence[WorkOrder] = ()
    events: Sequence[Event] = ()

    @cached_property
    def ids(self) -> set[str]:
        return {each.id for each in self.orders} | {each.id for each in self.events}

    def follows(self, name: str, ids: set[str]) -> bool:
        """Whether it is that file again: so named or, if they share a record, but for a date or `(1)`."""
        is_copy = _COPY_MARK.sub("", name) == _COPY_MARK.sub("", self.name) and not ids.isdisjoint(self.ids)
        return self.is_whole and (name == self.name or is_copy)


class Update(NamedTuple):
    """A record's next note. `records` explains the first five fields, and the last."""

    id: str
    file: str
    version: str
    how: str
    until: str
    text: str
    source: str
    stamp: datetime | None = None
    problem: str = ""
    facts: tuple[Fact, ...] = ()
    series: str = ""


def read_export(text: str, name: str, is_calendar: bool) -> Export:
    """An export that lists closed work orders says so of each, so that a missing row means nothing."""
    if "\0" in text:
        raise InputError(f"{name} is not text. Save it as {'iCalendar' if is_calendar else 'CSV'}.")
    if is_calendar:
        events, is_whole = read_events(text, name)
        export = Export(name, text, True, is_whole, events=events)
    else:
        orders = read_work_orders(text, name, MAX_NOTE_CHARACTERS)
        is_whole = not any(each.is_closed or each.closed for each in orders)
        export = Export(name, text, False, is_whole, orders=orders)
    if len(export.ids) > MAX_RECORDS:
        raise InputError(f"{name} has {len(export.ids):,} records, over the limit of {MAX_RECORDS:,}.")
    return export


class Exports:
    """All that a site has at one time, the oldest first. Of a record in several, the latest counts."""

    def __init__(
        self,
        files: Sequence[Export],
        records: RecordState,
        time_zone: tzinfo | None,
        is_live: bool,
        horizon: Horizon,
    ) -> None:
        self._records, self._time_zone, self._is_live, self._horizon = records, time_zone, is_live, horizon
        self._files = [
            each
            for at, each in enumerate(files, 1)
            if not any(later.follows(each.name, each.ids) for later in files[at:])
        ]
        self._orders = {each.id: (file.name, each) for file in self._files for each in file.orders}
        events = defaultdict[str, list[Event]](list)
        for event in (each for file in self._files for each in file.events):
            events[event.id].append(event)
        self._series: dict[str, Series] = {}
        for record, alike in events.items():
            if all(each.instance for each in alike):  # with no word of the series, its other facts stay
                for event in alike:
                    same = [each for each in alike if each.instance == event.instance]
                    self._series[f"{record} {event.instance}"] = Series(same, records.site_context, time_zone)
            else:
                self._series[record] = Series(alike, records.site_context, time_zone)
        self._present = {*self._orders, *self._series, *events}
        self._day = datetime.min
        self._expanded: dict[str, tuple[list[Fact], list[Described], str]] = {}

    def updates(self, now: datetime) -> list[Update]:
        """Of facts that overlap the later wins, so a closure follows a series and precedes a single use."""
        if (day := datetime.combine(now, time())) != self._day:
            self._day, self._expanded = day, {}
        events = sorted(
            filter(None, (self._of_event(record, each, now) for record, each in self._series.items())),
            key=lambda each: (
                any(fact.kind == "closed" for fact in each.facts) or 2 * (not self._series[each.id].recurs)
            ),
        )
        orders = filter(None, (self._of_order(name, each, now) for name, each in self._orders.values()))
        return [*self._gone(now), *events, *self._passed_over(), *orders]

    def _known(self, record: str) -> Known:
        return self._records.known.get(record) or Known()

    def _ended(self, record: str, file: str, why: str, source: str, now: datetime) -> Update | None:
        known = self._known(record)
        if not (known.version and self._records.is_open(record, now)):
            return None
        return Update(record, file, "", "given", "", f"{why}: {known.text}", source)

    def _gone(self, now: datetime) -> Iterator[Update]:
        by_file = defaultdict[str, set[str]](set)
        for record, known in self._records.known.items():
            by_file[known.file].add(record)
        for name, ids in by_file.items():
            if later := next((each.name for each in self._files if each.follows(name, ids)), None):
                for record in sorted(ids - self._present - {f"unread {name}"}):
                    if update := self._ended(record, name, f"No longer in {later}", later, now):
                        yield update

    def _of_order(self, file: str, order: WorkOrder, now: datetime) -> Update | None:
        if self._is_closed(order, now):
            return self._ended(order.id, file, "Closed", order.source, now)
        known = self._known(order.id)
        if not order.text or known.version == order.version:
            return None
        update = Update(order.id, file, order.version, "read", "", order.text, order.source)
        try:
            if order.problem:
                raise UnclearError(order.problem)
            return update._replace(stamp=self._time(order.opened, now) if order.opened else None)
        except UnclearError as error:
            version = digest(order.version, error)
            return None if known.version == version else update._replace(version=version, problem=str(error))

    def _is_closed(self, order: WorkOrder, now: datetime) -> bool:
        """A simulation has it open until the date on which it closed."""
        if order.closed and order.is_closed is not False and not (self._is_live and order.is_closed):
            with suppress(UnclearError):
                return self._time(order.closed, now) <= now
        return bool(order.is_closed)

    def _time(self, text: str, now: datetime) -> datetime:
        return stamp_of(text, now, self._time_zone, self._is_live)

    def _of_event(self, record: str, series: Series, now: datetime) -> Update | None:
        known = self._known(record)
        is_same = known.version == series.version
        since = datetime.fromisoformat(known.until) if is_same and known.until else datetime.min
        if is_same and not (known.until and since - now <= _NOTICE and self._records.is_accepted(record)):
            return None
        found, _, problem = self._expand(record, series)
        facts = [_between(each, since) for each in found if (each.span.end or datetime.max) > max(since, now)]
        until, most = self._day + timedelta(days=self._horizon.days), self._horizon.most_facts
        if is_cut := len(facts) > most:
            until = facts[most].span.start
            if until - max(since, now) < _NOTICE:
                facts, problem = [], "It repeats too often and too unevenly. Can it be a weekly event?"
        if is_continued := not problem and (
            is_cut or (series.recurs and all(each.span.end for each in facts))
        ):
            facts = [_between(each, since, until) for each in facts if each.span.start < until]
        text = one_line(", ".join(filter(None, (series.title or "An event", series.location))), 300)
        how = "added" if is_same else "given"
        update = Update(
            record, series.file, series.version, how, str(until) * is_continued, text, series.file
        )
        if facts or problem:
            return update._replace(facts=tuple(facts), problem=problem, series="yes" * series.recurs)
        return None if is_same else self._ended(record, series.file, "Cancelled or moved", series.file, now)

    def _expand(self, record: str, series: Series) -> tuple[list[Fact], list[Described], str]:
        if record not in self._expanded:
            try:
                end = self._day + timedelta(days=self._horizon.days)
                self._expanded[record] = (*series.facts(self._day, end), "")
            except UnclearError as error:
                self._expanded[record] = [], [], str(error)
        return self._expanded[record]

    def _passed_over(self) -> Iterator[Update]:
        """One note for a calendar's events that were not understood, and another only for new names."""
        by_file = defaultdict[str, dict[str, Described]](dict)
        for record, (_, events, _) in self._expanded.items():
            for each in events[:1]:  # meetings that have no place count as one name
                name = digest(each.location, each.title * each.is_all_day)[:8]
                by_file[self._series[record].file].setdefault(name, each)
        for file, by_name in by_file.items():
            told = self._known(f"unread {file}").version.split()
            if new := [each for name, each in by_name.items() if name not in told]:
                listed = "; ".join(
                    one_line(each.title, 50) + f" ({one_line(each.location, 40)})" * bool(each.location)
                    for each in new[:_MOST_LISTED]
                )
                text = f"Passed over: {listed}" + f"; and {len(new) - _MOST_LISTED} more" * (
                    len(new) > _MOST_LISTED
                )
                problem = (
                    "These events, and any like them, name no zone or do not plainly say what is closed. "
                    "Can their places be given aliases, or their titles be such as 'Building closed'?"
                )
                version = " ".join(sorted({*told, *by_name}))
                yield Update(f"unread {file}", file, version, "given", "", text, file, problem=problem)


def _between(fact: Fact, since: datetime, until: datetime | None = None) -> Fact:
    end = min(filter(None, (fact.span.end, until)), default=None)
    return replace(fact, span=replace(fact.span, start=max(fact.span.start, since), end=end))
