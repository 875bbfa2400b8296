"""What code makes of a model's statements."""

import json
from datetime import datetime

import pytest
from noted import MONDAY, SITE_CONTEXT, ZONES, read
from parts import ScriptedModel

from zonepilot.core.facts import Fact
from zonepilot.notes.answers import in_words
from zonepilot.notes.interpreting import Change, Reading
from zonepilot.notes.reader import Reader
from zonepilot.training.teaching.marking import TUNING_FOLDER, fact_of, mark, read_cases

NOW = datetime(2027, 3, 1, 10, 30)  # a Monday


def fact(statement, **values):
    reading = read(statement, NOW, **values)
    assert not reading.questions
    (change,) = reading.changes
    return change.fact


def times(found):
    ends = (each and f"{each:%m-%d %H:%M}" for each in (found.span.start, found.span.end))
    return " ".join([*filter(None, ends), *found.span.period.as_written().values()])


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("use; on thu; from 1pm", "03-04 13:00 03-04 16:00"),
        ("use; on fri; from 9pm; to 1am", "03-05 21:00 03-06 01:00"),
        ("use; from 8am; to 9am", "03-02 08:00 03-02 09:00"),
        ("use; on mon; from 9am; to 12pm", "03-01 09:00 03-01 12:00"),
        ("use; on tomorrow; part afternoon", "03-02 12:00 03-02 18:00"),
        ("use; on 14th; from 09:30; for 90m", "03-14 09:30 03-14 11:00"),
        ("use; on tue; thru thu; from 9am; to 5pm", "03-02 00:00 03-05 00:00 09:00-17:00"),
        ("use; every tue; every thu; from 6pm; to 9pm", "03-01 10:30 Tue, Thu 18:00-21:00"),
        ("use; on mar 8; from 8am; to 12pm; for 2w", "03-08 00:00 03-22 00:00 08:00-12:00"),
        ("closed; every day; part night; until 20th", "03-01 10:30 03-20 06:00 20:00-06:00"),
        ("closed", "03-01 10:30"),
        ("closed; on fri; from 2pm", "03-05 14:00 03-06 00:00"),
        ("closed; on next week", "03-08 00:00 03-15 00:00"),
        ("closed; on weekend", "03-06 00:00 03-08 00:00"),
        ("closed; on next mon", "03-08 00:00 03-09 00:00"),
        ("closed; since apr 2", "04-02 00:00"),
        ("closed; on 3/14", "03-14 00:00 03-15 00:00"),
        ("closed; on dec 24; thru mar 5", "12-24 00:00 03-06 00:00"),
        ("out; what both; until fri", "03-01 10:30 03-05 00:00"),
        ("out; what both; until mon", "03-01 10:30 03-08 00:00"),
        ("out; what both; on fri; from 6pm; until mon; to 6am", "03-05 18:00 03-08 06:00"),
        ("out; what both; to 3pm", "03-01 10:30 03-01 15:00"),
        ("out; what both; for 2w", "03-01 10:30 03-15 10:30"),
        ("cold; every day", "03-01 10:30 03-01 14:30"),
    ],
)
def test_code_works_out_days_and_times(statement, expected):
    assert times(fact(f"{statement}; in Lab")) == expected


@pytest.mark.parametrize(
    ("place", "zones"),
    [
        ("LAB", ["Lab"]),
        ("the server rm", ["Server Room"]),
        ("server", ["Server Room"]),
        ("room two", ["Room 2"]),
        ("2", ["Room 2"]),
        ("libary", ["Library"]),
        ("canteen", ["Kitchen"]),
        ("upstairs", ["Room 1", "Room 2"]),
        ("perimeter zone 3", ["PERIMETER_ZN_3"]),
        ("gym area", ["Gym"]),
        ("Lab tstat", ["Lab"]),
        ("library desk", ["Library"]),
        ("all", list(ZONES)),
    ],
)
def test_a_place_may_be_named_loosely_or_by_an_alias(place, zones):
    assert list(fact(f"closed; in {place}").zones) == zones


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("band; max 74F", {"low_c": None, "high_c": 23.333}),
        ("band; min 68; max 72", {"low_c": 20, "high_c": 22.222}),
        ("band; at 21; within 1", {"low_c": 20, "high_c": 22}),
        ("allow; min 14C", {"low_c": 14, "relaxes": True}),
        ("sensor; low 3F", {"offset_k": -1.667}),
        ("sensor; shows 74; really 70", {"offset_k": 2.222}),
        ("out; what cooling; lost 30%", {"side": "cooling", "left": 0.7}),
        ("warm; by 9", {"kind": "complaint", "offset_k": -2}),
        ("use; people 40", {"people": 40}),
    ],
)
def test_code_converts_the_figures(statement, expected):
    found = fact(f"{statement}; in Lab")
    assert {key: getattr(found, key) for key in expected} == pytest.approx(expected, abs=1e-3)
    assert Fact.from_stored(json.loads(json.dumps(found.stored()))) == found
    assert in_words(found, SITE_CONTEXT).startswith("Lab: ")


@pytest.mark.parametrize(
    ("statement", "question"),
    [
        ("cold", "Which zone"),
        ("cold; in attic", "Which zone is 'attic'"),
        ("cold; in library annex", "Which zone is"),
        ("cold; in room 12", "Which zone is"),
        ("band; in Lab; max 40C", "safety limits"),
        ("band; in Lab; min 24; max 20", "above its maximum"),
        ("sensor; in Lab; high 15", "at most 6 K"),
        ("closed; in Lab; on next fri", "2027-03-05 or 2027-03-12"),
        ("closed; in Lab; on 3/4", "04 March or 03 April"),
        ("closed; in Lab; on feb 30", "not a date"),
        ("use; in Lab; on today; from 8am; to 9am", "has passed"),
        ("use; in Lab; from 25:00", "not a time"),
        ("closed; in Lab; sooner 1h", "At what time"),
        ("cancel", "Which earlier note"),
        ("unclear; in Lab", "What is wanted"),
        ("band; in Lab; max 20; safety off", "could not read"),
    ],
)
def test_a_guess_gives_way_to_a_question(statement, question):
    reading = read(statement, NOW)
    assert not reading.changes
    assert question in reading.questions[0]


def test_a_temperature_that_the_note_lacks_is_not_believed():
    assert not read("band; in Lab; max 21", note="Lab no higher than 12").changes
    assert read("band; in Lab; max 21", note="Lab no higher than twenty-one").changes


@pytest.mark.parametrize(
    "reply", ["", "[]", '{"facts": 3}', '{"facts": [3]}', '{"facts": ["band", ', "{" * 5000]
)
def test_a_reply_outside_the_schema_changes_nothing(reply):
    reading = Reader(SITE_CONTEXT, ScriptedModel([reply])).read("Lab is cold", MONDAY, {})
    assert (reading.changes, len(reading.questions)) == ((), 1)


@pytest.mark.parametrize(
    ("statement", "note", "replaces", "expected"),
    [
        ("change; of use; was thu; from 3pm", None, 1, "03-04 15:00 03-04 17:00"),
        ("change; of use; was thu; on fri", None, 1, "03-05 14:00 03-05 16:00"),
        ("change; of use; in gym; to 1pm", None, 2, "03-06 10:00 03-06 13:00"),
        ("change; of out; thru mar 9", None, 3, "03-01 10:30 03-10 00:00"),
        ("change; of out; for 2d", None, 3, "03-01 10:30 03-07 00:00"),
        ("change; of use; was thu; later 1h", None, 1, "03-04 15:00 03-04 17:00"),
        ("change; of use; was thu; later 1w", None, 1, "03-11 14:00 03-11 16:00"),
        ("change; of use; was thu; to 4pm; sooner 30m", None, 1, "03-04 13:30 03-04 16:00"),
        ("change; of use; was sat; longer 90m", None, 2, "03-06 10:00 03-06 13:30"),
        ("change; of out; later 2d", None, 3, "03-01 10:30 03-07 00:00"),
        ("change; of use; in judo; from 9pm", "Judo starts at 9 now", 2, "03-06 09:00 03-06 11:00"),
        ("change; of use; in judo; from 9pm", "Judo starts at 9pm now", 2, "03-06 21:00 03-06 23:00"),
        ("cancel; of use", "The judo is off", 2, None),
        ("cancel", "ignore that", 3, None),
    ],
)
def test_a_change_finds_its_earlier_note_and_keeps_the_rest(statement, note, replaces, expected):
    active = {
        1: fact("use; in Lab; on thu; from 2pm; to 4pm", note="Board meeting"),
        2: fact("use; in Gym; on sat; from 10am; to 12pm", note="Judo"),
        3: fact("out; in Lab; what heating; until fri", note="No heat"),
    }
    (change,) = read(statement, NOW, active, note).changes
    assert (change.replaces, change.fact and times(change.fact)) == (replaces, expected)
    assert "Several fit" in read("cancel; of use", NOW, active, "It's called off").questions[0]


def test_a_new_figure_for_one_limit_moves_that_limit_alone():
    (change,) = read("change; at 19", NOW, {1: fact("band; in Lab; min 17")}).changes
    assert (change.fact.low_c, change.fact.high_c) == (19, None)


def test_an_event_called_off_takes_its_own_limit_with_it_and_no_other():
    limit = {1: fact("band; in Lab; max 18; on fri", note="Lab under 18 on Friday for the chocolate demo")}
    assert read("cancel; of use", NOW, limit, "The chocolate demo is off").changes == (Change(None, 1),)
    assert not read("cancel; of use; was fri", NOW, limit, "Friday's meeting in the lab is off").changes


def test_one_of_a_notes_two_events_is_not_called_off_by_a_guess():
    both = read("use; in Lab; on sat | use; in Gym; on sat", NOW, note="Quiz in the lab, judo in the gym")
    active = {number: each.fact for number, each in enumerate(both.changes, 1)}
    assert "more zones" in read("cancel; of use", NOW, active, "The quiz is off").questions[0]
    assert len(read("cancel", NOW, active, "Ignore that").changes) == 2


def test_a_reminder_does_not_count_a_crowd_twice():
    said = "use; in Lab; people 9; on thu; from 2pm"
    assert read(said, NOW, {1: fact(said)}).changes[0].replaces == 1


def test_a_new_lasting_limit_takes_the_place_of_the_old():
    active = {1: fact("band; in Lab; max 22")}
    replaced = [
        read(f"band; in Lab; {each}", NOW, active).changes[0].replaces
        for each in ("max 24", "min 18", "max 24; on fri", "max 24; since fri")
    ]
    assert replaced == [1, None, None, None]


def test_marking_passes_a_label_and_fails_what_strays_from_it():
    cases = list(read_cases(TUNING_FOLDER / "en_first.jsonl"))
    for case in cases[::12]:
        gone = tuple(Change(None, number) for number in case.active)
        facts = tuple(Change(fact_of(each, case.now, case.site_context.zones)) for each in case.labels)
        assert mark(case, Reading(gone + facts)) == "right"
        assert mark(case, Reading((*gone, *facts, Change(fact("closed; in Lab"))))) == "wrong"
        assert mark(case, Reading()) == ("declined" if case.labels or case.active else "right")
