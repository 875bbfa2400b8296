"""Work-order exports and calendars, and what becomes of their facts when they are exported again."""

import os
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from command import printed_json
from exported import calendar, event
from noted import MONDAY, SITE_CONTEXT, ZONES, saying
from parts import ScriptedModel, written

from zonepilot.core.errors import InputError
from zonepilot.notes.inbox import Inbox
from zonepilot.notes.journal import FactState, Journal, notes_and_states
from zonepilot.notes.processor import NoteProcessor
from zonepilot.notes.reader import Reader
from zonepilot.notes.work_orders import read_work_orders

HEADINGS = "WO #,Location,Description,Status,Date Reported,Assigned To\n"
BERLIN = ZoneInfo("Europe/Berlin")


class Site:
    """Each look at its folder is that of a process which has just started. Its model finds a heater out."""

    def __init__(self, needs_approval=(), time_zone=None, is_live=True):
        Path("inbox").mkdir()
        self._how, self._saves = (needs_approval, time_zone, is_live), count(1)

    def save(self, text, name="site.ics", now=MONDAY):
        os.utime(written(f"inbox/{name}", text), (saved := next(self._saves), saved))
        return self.look(now)

    def look(self, now=MONDAY):
        """The journal's new entries."""
        needs_approval, time_zone, is_live = self._how
        reader = Reader(SITE_CONTEXT, ScriptedModel([self._reply]))
        feasibility = SimpleNamespace(shortfall=lambda *_: None)
        self.processor = NoteProcessor(Inbox(Path("inbox"), is_live), reader, feasibility, needs_approval)
        self.processor.journal = Journal(Path())
        before = len(self.processor.journal.since(0))
        while self.processor.read_next(now, now, time_zone):
            pass
        return self.processor.journal.since(before)

    def _reply(self, request):
        note = request.messages[-1].content
        zone = "Gym" if "Gym" in note else "Lab" if "Lab" in note else "attic"
        return saying(f"out; in {zone}; what heating" + "; on tomorrow" * ("tomorrow" in note))

    @property
    def state(self):
        return FactState(Journal(Path()).since(0))

    @property
    def facts(self):
        return [
            (
                each.kind,
                *each.zones[:2],
                f"{each.span.start:%m-%d %H}",
                each.span.end and f"{each.span.end:%m-%d %H}",
            )
            for each in self.state.active.values()
        ]

    def decide(self, verb="approve"):
        for number in self.state.waiting:
            Journal(Path()).add({verb: number})

    def hours(self, last="2029-03-01"):
        """Each hour that a fact covers, as often as one does."""
        times = np.arange("2027-03-01", last, dtype="datetime64[h]")
        return sorted(
            time for each in self.state.active.values() for time in times[each.span.covers(times)].tolist()
        )


def row(status="Open", place="Gym", words="No heating", date="2027-02-26 09:00", who="Day shift", number=7):
    return f"{number},{place},{words},{status},{date},{who}\n"


def test_a_row_is_read_once_by_its_own_date_and_ends_when_it_closes():
    site = Site()
    (entry,) = site.save(HEADINGS + row() + row("Closed", "Lab", number=6), "orders.csv")
    assert (entry["note"], entry["time"]) == ("Location: Gym; Description: No heating", "2027-02-26 09:00")
    assert not site.save(HEADINGS + row("In progress", who="Night shift"), "export 2.csv")
    assert site.facts == [("out", "Gym", "02-26 09", None)]
    (entry,) = site.save(HEADINGS + row("Completed"), "export 3.csv")
    assert entry["note"] == "Closed: Location: Gym; Description: No heating"
    assert (site.facts, site.look()) == ([], [])
    site.save(HEADINGS + row("Reopened"), "export 4.csv")
    assert site.facts == [("out", "Gym", "02-26 09", None)]


def test_two_systems_may_use_the_same_number():
    site = Site()
    site.save(HEADINGS + row(), "orders.csv")
    site.save("Ticket,Room,Problem\n7,Lab,No heating", "desk.csv")
    assert [each[1] for each in site.facts] == ["Gym", "Lab"]


def test_a_changed_row_replaces_its_fact_only_if_it_says_something_else():
    site = Site()
    site.save(HEADINGS + row(), "orders.csv")
    site.save(HEADINGS + row(words="No heating. Part ordered"), "orders.csv")
    assert notes_and_states(Path())[-1]["answer"] == ["Fact 1 stays as it is."]
    assert site.save(HEADINGS + row(place="Attic"), "orders.csv")[0]["questions"]
    assert list(site.state.active) == [1]
    site.save(HEADINGS + row(place="Lab", words="No heating tomorrow", date="28/02/2027"), "orders.csv")
    assert site.facts == [("out", "Lab", "03-01 00", "03-02 00")]


def test_a_missing_row_has_ended_only_where_the_export_lists_open_orders_alone():
    site, other = Site(), row(place="Lab", number=8)
    site.save(HEADINGS + row() + other, "orders.csv")
    assert not site.save(HEADINGS + row("Closed", number=5), "orders.csv")
    site.save(HEADINGS + other, "orders.csv")
    assert [each[1] for each in site.facts] == ["Lab"]


def test_a_simulation_has_an_order_open_between_its_dates():
    site = Site(is_live=False)
    assert not site.save(
        "ID,Room,Fault,Status,Created,Closed\n1,Gym,No heat,Done,2027-03-02,2027-03-04", "a.csv"
    )
    for day, facts in ((1, 1), (2, 1), (3, 0)):
        site.look(MONDAY + timedelta(day))
        assert len(site.facts) == facts


@pytest.mark.parametrize(
    ("text", "note", "opened", "is_closed"),
    [
        ('WONUM,DESCRIPTION,LOCATION,STATUS,REPORTDATE\n1,"No heat,\nat all",Gym,COMP,3/14/27 9:00 AM',
         "DESCRIPTION: No heat, at all; LOCATION: Gym", "2027-03-14 09:00", True),
        ("Offene Aufträge\n\nAuftrag;Raum;Kurztext;Status;Erstellt am;Priorität\n"
         "1;Aula;kalt;nicht erledigt;01.03.2027;2\nSumme;;",
         "Raum: Aula; Kurztext: kalt", "2027-03-01", False),
        ("N° DI\tLocal\tConstat\tDébut\tÉtat\tDate\n1\tHall\tfroid\t02/03/2027\tClôturé\t25/02/2027",
         "Local: Hall; Constat: froid; Début: 2027-03-02", "2027-02-25", True),
        ("ID,Fault,Start date\n1.0,<p>No heat&nbsp;</p>,46450.5",
         "Fault: No heat; Start date: 2027-03-04 12:00", "", None),
        ("工单号,地点,故障描述,状态\n1,礼堂,无暖气,未完成", "地点: 礼堂; 故障描述: 无暖气", "", False),
    ],
)  # fmt: skip
def test_columns_are_known_by_their_headings(text, note, opened, is_closed):
    (order,) = read_work_orders(text, "a.csv", 1000)
    assert (order.id[-2:], order.text, order.opened, order.is_closed) == (" 1", note, opened, is_closed)


def test_a_long_row_is_shortened_after_a_sentence_and_says_so():
    (order,) = read_work_orders(f"Notes,GL code,Room\n{'It reads 21 C. ' * 99},4410,Gym", "a.csv", 1000)
    assert 800 < len(order.text) <= 1000
    assert (order.text[-25:], order.source) == ("It reads 21 C.; Room: Gym", "a.csv, line 2, shortened")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "Time,kW\n2027-03-01,4", "needs a column headed Description"),
        ("a.csv", HEADINGS + row(words='"No heat') + row(number=8), "line 2: a quotation mark is left open"),
        ("a.ics", calendar(event())[:-20], "Cannot read a.ics as a calendar"),
        ("a.ics", "", "Cannot read a.ics as a calendar"),
        ("a.xlsx", "", r"\.eml, \.csv or \.ics"),
    ],
)
def test_a_file_that_is_something_else_is_refused(name, text, cause):
    with pytest.raises(InputError, match=cause):
        Inbox(Path(written(name, text)))


@pytest.mark.parametrize(
    ("title", "place", "meant"),
    [
        ("Building closed", "", ("closed", ZONES)),
        ("Office closed - staff training", "", ("closed", ZONES)),
        ("Christmas Day (observed)", "", ("closed", ZONES)),
        ("Spring bank holiday", "", ("closed", ZONES)),
        ("Closed for Founders Day", "", ("closed", ZONES)),
        ("Karfreitag", "", ("closed", ZONES)),
        ("Library and gym closed for painting", "", ("closed", ("Library", "Gym"))),
        ("Closed: canteen", "", ("closed", ("Kitchen",))),
        ("Closed", "Library", ("closed", ("Library",))),
        ("Holiday club", "Gym", ("use", ("Gym",))),
        ("Exams", "Room 1; Room 2; Microsoft Teams Meeting", ("use", ("Room 1", "Room 2"))),
        ("Book fair in the library", "", ("use", ("Library",))),
        *((title, "", None) for title in (
            "Car park closed", "Closed: car park", "Library and pool closed", "Holiday", "Head on holiday",
            "Valentine's Day", "Building closed?", "Building not closed", "Building closed - except the lab",
            "Office closed from 2pm", "Christmas party", "Bank holiday - open as usual", "Room closed",
            "Bank holiday - Scotland", "Building closed - Leeds branch", "Training closed",
        )),
        ("Closed", "Town hall", None),
        ("Closed session", "Library", None),
        ("Heating off", "Gym", None),
        ("Yoga", "Room 3", None),
    ],
)  # fmt: skip
def test_only_a_title_that_is_understood_closes_anything(title, place, meant):
    site = Site()
    (entry,) = site.save(calendar(event("1", "20270309", "20270311", title, place)))
    assert [(each.kind, each.zones) for each in site.state.active.values()] == [meant] * bool(meant)
    assert all(each[-2:] == ("03-09 00", "03-11 00") for each in site.facts)
    assert bool(entry["questions"]) == (meant is None)


def test_a_calendar_of_public_holidays_closes_on_those_and_not_on_observances():
    site = Site()
    site.save(calendar(
        event("1", "20270309", "20270310", "Founders Day", "", "DESCRIPTION:Public holiday", "RRULE:"),
        event("2", "20270328", "20270329", "Easter", "", "DESCRIPTION:Observance"),
    ))  # fmt: skip
    assert [each[-2] for each in site.facts] == ["03-09 00"]


@pytest.mark.parametrize(
    ("name", "zones"), [("Gym bookings", [("Gym",)]), ("Holidays", [ZONES]), ("Pool", [])]
)
def test_a_bare_closure_is_of_the_place_that_its_calendar_is_named_for(name, zones):
    site = Site()
    site.save(calendar(f"X-WR-CALNAME:{name}", event(title="Closed", place="")))
    assert [each.zones for each in site.state.active.values()] == zones


def test_events_that_are_not_understood_make_one_note_and_count_once_they_are():
    site, calls = Site(), [event(f"c{n}", title=f"Call {n}", place="Online") for n in range(30)]
    assert len(site.save(calendar(*calls[:20]))) == 1
    assert not site.save(calendar(*calls))
    (entry,) = site.save(calendar(*calls, event(place="Blue room")))
    assert entry["note"] == "Passed over: Yoga (Blue room)"
    site.save(calendar(*calls, event()))
    assert site.facts == [("use", "Gym", "03-09 18", "03-09 20")]


def test_an_endless_weekly_event_is_entered_once_with_its_exceptions():
    site, berlin = Site(time_zone=BERLIN), {"zone": "Europe/Berlin"}
    moved = ("RECURRENCE-ID;TZID=Europe/Berlin:20270406T180000",)
    off = ("RECURRENCE-ID;TZID=Europe/Berlin:20270504T180000", "STATUS:CANCELLED")
    text = calendar(
        event("1", "20200107T180000", "20200107T190000", "Yoga", "Gym", "RRULE:FREQ=WEEKLY",
              "EXDATE;TZID=Europe/Berlin:20270330T180000", **berlin),
        event("1", "20270407T100000", "20270407T110000", "Yoga", "Gym", *moved, **berlin),
        event("1", "20270504T180000", "20270504T190000", "Yoga", "Gym", *off, **berlin),
    )  # fmt: skip
    (entry,) = site.save(text)
    tuesdays = {datetime(2027, 3, 2, 18) + timedelta(weeks=n) for n in range(105) if n not in (4, 5, 9)}
    assert site.hours() == sorted({*tuesdays, datetime(2027, 4, 7, 10)})
    assert len(entry["items"]) == 4
    assert not site.save(text.replace("Yoga", "Pilates"), now=MONDAY + timedelta(800))
    (entry,) = site.save(text.replace("20270407T1", "20270408T1"), now=MONDAY + timedelta(9))
    assert (len(entry["items"]), len(entry["keeps"])) == (1, 3)


@pytest.mark.parametrize(
    ("rule", "days", "most_notes"), [("WEEKLY;INTERVAL=2", 14, 4), ("DAILY;INTERVAL=5", 5, 14)]
)
def test_an_uneven_series_is_continued_without_a_gap_or_a_repeat(rule, days, most_notes):
    site = Site()
    entries = site.save(
        calendar(event("1", "20270309T180000", "20270309T190000", "Yoga", "Gym", f"RRULE:FREQ={rule}"))
    )
    entries += [each for day in range(13, 400, 13) for each in site.look(MONDAY + timedelta(day))]
    expected = [datetime(2027, 3, 9, 18) + timedelta(day) for day in range(0, 389, days)]
    assert site.hours("2028-04-01") == expected
    assert len(entries) <= most_notes
    assert max(len(each["items"]) for each in entries) == 12


def test_a_series_that_waits_or_was_rejected_is_not_continued():
    site = Site(["use"])
    site.save(calendar(event("1", "20270309T180000", "20270309T190000", "Yoga", "Gym", "RRULE:FREQ=MONTHLY")))
    assert not site.look(MONDAY + timedelta(355))
    site.decide("withdraw")
    assert not site.look(MONDAY + timedelta(355))


def test_stray_spaces_and_a_feeds_last_remark_change_nothing():
    site, text = (
        Site(),
        calendar(event("1", "20270309T180000", "20270309T190000", "Yoga", "Gym", "RRULE:FREQ=DAILY")),
    )
    site.save(text.replace("\n", " \r\n").replace("Gym", "G\r\n ym") + "X-COMMENT:Cached\n")
    assert (site.facts, site.save(text)) == ([("use", "Gym", "03-09 18", None)], [])


def test_times_follow_their_own_zones_clock_changes():
    site, weekly = Site(time_zone=BERLIN), ("Call", "Lab", "RRULE:FREQ=WEEKLY;COUNT=4")
    site.save(
        calendar(event("1", "20270309T090000", "20270309T100000", *weekly, zone="Eastern Standard Time"))
    )
    assert [each.hour for each in site.hours()] == [15, 14, 14, 15]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (event("2", "20270309T180000Z", "20270309T190000Z"), "this run has no time zone"),
        (event("2", zone="Mars/Base"), "'Mars/Base', is unknown"),
        (
            event("2", "20270309T180000", "20270309T190000", "Yoga", "Gym", "RRULE:FREQ=SECONDLY"),
            "more often",
        ),
        (event("2", "20271309T180000"), "DTSTART is mistyped"),
        (event("2", "20270309T180000", "20270309T170000"), "ends before it starts"),
    ],
)
def test_one_bad_event_is_asked_about_once_and_stops_no_other(broken, cause):
    site = Site()
    entries = site.save(calendar(event(), broken))
    assert cause in " ".join(question for each in entries for question in each["questions"])
    assert (len(site.facts), site.look()) == (1, [])


def test_a_moved_or_cancelled_event_waits_for_approval_and_leaves_nothing_stale():
    site, first = Site(["use"]), [("use", "Gym", "03-09 18", "03-09 20")]
    site.save(calendar(event()))
    site.decide()
    site.save(calendar(event(start="20270309T170000")))
    site.save(calendar(event(start="20270309T160000")))
    assert (site.facts, len(site.state.waiting)) == (first, 1)
    site.save(calendar())
    site.save(calendar(event()))
    assert (site.facts, site.state.waiting) == (first, {})
    site.save(calendar(event(start="20270309T170000")))
    site.decide()
    assert site.facts == [("use", "Gym", "03-09 17", "03-09 20")]
    site.save(calendar("METHOD:CANCEL", "BEGIN:VEVENT", "UID:1", "SEQUENCE:1", "END:VEVENT"), "cancel.ics")
    assert len(site.facts) == 1
    site.decide()
    assert (site.facts, site.look()) == ([], [])


def test_an_event_is_deleted_only_by_a_whole_new_export_of_its_calendar():
    site, other = Site(), event("2", place="Lab")
    site.save(calendar(event(), other))
    assert not site.save(calendar(event(), other)[:-30])
    assert "notes inbox/site.ics" in site.processor.alarms
    Path("inbox/site.ics").unlink()
    assert not site.save(calendar(other), "lab.ics")
    (entry,) = site.save(calendar(other), "site (1).ics")
    assert (entry["note"], [each[1] for each in site.facts]) == (
        "No longer in site (1).ics: Yoga, Gym",
        ["Lab"],
    )


def test_a_closure_wins_over_a_series_and_a_single_event_over_a_closure():
    site = Site()
    site.save(calendar(
        event("1", title="Repairs"),
        event("2", "20270309", "20270310", "Building closed", ""),
        event("3", "20270302T080000", "20270302T090000", "Yoga", "Gym", "RRULE:FREQ=WEEKLY"),
    ))  # fmt: skip
    assert [each.words for each in site.state.active.values()] == ["Yoga", "Building closed", "Repairs"]


def test_a_series_that_is_added_later_still_yields_to_a_closure():
    site = Site(needs_approval=("use",))
    site.save(calendar(event("2", "20270309", "20270310", "Building closed", "")), "holidays.ics")
    site.save(calendar(event("3", "20270302T080000", "20270302T090000", "Yoga", "Gym", "RRULE:FREQ=WEEKLY")))
    site.decide()
    assert [each.words for each in site.state.active.values()] == ["Yoga", "Building closed"]


@pytest.mark.slow
def test_rules_come_from_every_format():
    Path("inbox").mkdir()
    written("inbox/a.ics", calendar(event("1", "20251222", "20251225", "Building closed", "")))
    written(
        "inbox/b.eml", "Subject: Re: Hi\nDate: Wed, 12 Nov 2025 09:00 +0100\n\nThe study is closed tomorrow."
    )
    written(
        "inbox/c.csv", "Problem,Status\nKeep the kitchen above 18 C,Open\nKeep the study above 19 C,Closed"
    )
    flags = ("--building", "House", "--today", "2025-11-10", "--model", "none", "--json")
    rules = printed_json("rules", "inbox", *flags)["rules"]
    assert {(each["place"], each.get("dates")) for each in rules} == {
        ("a.ics", "2025-12-22..2025-12-24"), ("b.eml", "2025-11-13"), ("c.csv, line 2", None)
    }  # fmt: skip
