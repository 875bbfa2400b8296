"""Wording that must draw a question, and shorthand that must be read whole."""

import json
from datetime import datetime
from pathlib import Path

import pytest
from command import printed_json
from noted import MONDAY, SITE_CONTEXT, read
from parts import ScriptedModel

from zonepilot.notes.reader import Reader
from zonepilot.notes.spelling import spelt_out
from zonepilot.notes.zones import Places

PATTERNS = Reader(SITE_CONTEXT, None)


def taught(answer):
    return Reader(SITE_CONTEXT, ScriptedModel([json.dumps({"chances": {answer: 1.0}, "least_sure": 0.674})]))


def when(reading):
    """Of each fact, its weekly pattern or else its start and end."""
    spans = [each.fact.span for each in reading.changes]
    return [
        " ".join(each.period.as_written().values()) or f"{each.start:%y-%m-%d %H} to {each.end:%m-%d %H}"
        for each in spans
    ]


@pytest.mark.parametrize(
    ("note", "misreading"),
    [
        ("The gym is not closed today", "closed; in gym; on today"),
        ("gym isnt shut tomorrow", "closed; in gym; on tomorrow"),
        ("No meeting in the lab Friday 2-4pm", "use; in lab; on fri; from 2pm; to 4pm"),
        ("Do not keep the lab at 18 °C", "band; in lab; at 18C"),
        ("The lab does not need to stay above 20 C", "allow; in lab; min 20C"),
        ("The lab sensor does not read 2 degrees high", "sensor; in lab; high 2"),
        ("The lab is not cold", "cold; in lab"),
        ("Keep the lab abvoe 20 C", "band; in lab; max 20C"),
        ("Keep the lab blw 24 C", "band; in lab; at 24C"),
        ("Keep the lab above 20 C if it snows", "band; in lab; min 20C"),
        ("Library holds at most 25 students", "band; in Library; max 25"),
        ("Keep the gym under 25 visitors on Friday", "band; in gym; max 25; on fri"),
        ("Library capacity: max 24", "band; in Library; max 24"),
        ("What if we kept the lab at 18 C?", "band; in lab; at 18C"),
        ("Should we keep the lab above 21 C?", "band; in lab; min 21C"),
        ("is the gym closed tomorrow", "closed; in gym; on tomorrow"),
        ("I wonder whether the lab should be 19 C", "band; in lab; at 19C"),
        ("Will the gym be closed tomorrow", "closed; in gym; on tomorrow"),
        ("No more than 20 in the library", "band; in library; max 20"),
        ("Lab is at 25 C", "band; in Lab; at 25C"),
        ("Lab above 20 C but not tomorrow", "band; in Lab; min 20C; on tomorrow"),
        ("Lab above 20C weekdays and below 25C weekends", "band; in Lab; min 20C; every weekday"),
        ("Gym closed Monday and library closed Tuesday", "closed; in Gym; on mon"),
        ("Gym closed Monday 2pm-4pm and Tuesday", "closed; in Gym; on mon; from 2pm; to 4pm"),
        ("Lab above 20 C every other Friday", "band; in Lab; min 20C; every fri"),
        ("Lab above 20 C in winter", "band; in Lab; min 20C"),
        ("Lab above 20 C M-S", "band; in Lab; min 20C"),
        ("Gym closed 0001-01-01", "closed; in Gym; on 0001-01-01"),
        ("Gym closed 9999-12-31", "closed; in Gym; on 12/31"),
        ("Gym closed 31 December 9999", "closed; in Gym; on dec 31"),
        ("Gym closed 12/31/9999", "closed; in Gym; on 12/31/9999"),
    ],
)
def test_what_could_be_misread_draws_a_question_from_either_reader(note, misreading):
    for reader in (PATTERNS, taught(misreading)):
        reading = reader.read(note, MONDAY, {})
        assert (reading.changes, len(reading.questions)) == ((), 1)


@pytest.mark.parametrize(
    ("note", "answer"),
    [
        ("Don't let the lab go below 18 C", "band; in lab; min 18C"),
        ("Could you keep the lab above 20 C?", "band; in lab; min 20C"),
        ("Why is the lab so cold?", "cold; in lab"),
        ("Any news? The gym is closed tomorrow, no exceptions.", "closed; in gym; on tomorrow"),
        ("No heating in the gym tomorrow", "out; in gym; what heating; on tomorrow"),
    ],
)
def test_requests_complaints_and_negative_limits_are_still_taken(note, answer):
    assert taught(answer).read(note, MONDAY, {}).statements == (answer,)
    assert taught(answer).read(note, MONDAY, {}).changes


def test_a_chat_model_is_checked_in_english_and_trusted_in_other_languages():
    assert not read("band; in lab; at 18C", note="Do not keep the lab at 18 °C").changes
    assert read("cold; in Lab", note="Im Lab ist es zu kalt").changes


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("0700-1800 M-F", ["Mon, Tue, Wed, Thu, Fri 07:00-18:00"]),
        ("MWF", ["Mon, Wed, Fri"]),
        ("m/w/f", ["Mon, Wed, Fri"]),
        ("TTh 1pm-3pm", ["Tue, Thu 13:00-15:00"]),
        ("TR", ["Tue, Thu"]),
        ("Mo-Th", ["Mon, Tue, Wed, Thu"]),
        ("weekdays 6.30-8.30", ["Mon, Tue, Wed, Thu, Fri 06:30-08:30"]),
        ("except Sat and Sun", ["Mon, Tue, Wed, Thu, Fri"]),
        ("tonight 7pm to 10pm", ["27-03-01 19 to 03-01 22"]),
        ("this evening, 7 to 10", ["27-03-01 19 to 03-01 22"]),
        ("on Wendesday", ["27-03-03 00 to 03-04 00"]),
        ("this weekend", ["27-03-06 00 to 03-08 00"]),
        ("tmrw", ["27-03-02 00 to 03-03 00"]),
        ("24 and 31 December", ["27-12-24 00 to 12-25 00", "27-12-31 00 to 01-01 00"]),
        ("between 3 and 7 May", ["27-05-03 00 to 05-08 00"]),
        ("Dec 24-26", ["27-12-24 00 to 12-27 00"]),
        ("Thursday 4 March", ["27-03-04 00 to 03-05 00"]),
        ("3 May to 7 May 2029", ["29-05-03 00 to 05-08 00"]),
    ],
)
def test_a_plain_notes_times_are_kept_though_the_model_drops_them(words, expected):
    for reader in (PATTERNS, taught("band; in Lab; min 20C")):
        assert when(reader.read(f"Lab above 20C {words}", MONDAY, {})) == expected


@pytest.mark.parametrize("note", ["Mr Lee cut 2 MW", "68 F, Sa", "MWF Hall is cold", "w/o heat", "a moth"])
def test_other_letters_are_not_taken_for_days(note):
    assert "days" not in spelt_out(note, ["MWF Hall"])


def test_a_model_that_drops_days_from_a_longer_note_is_asked_about_by_name():
    reading = taught("band; in Lab; min 20C; every mon").read("The resin needs Lab over 20C MWF", MONDAY, {})
    assert not reading.changes
    assert "a weekday is left out" in reading.questions[0]


def test_a_zone_and_a_year_that_the_model_loses_are_put_back():
    reading = taught("closed; in all; on mar 3").read("gym closed 3 March 2029 for painting", MONDAY, {})
    assert (reading.changes[0].fact.zones, when(reading)) == (("Gym",), ["29-03-03 00 to 03-04 00"])


def test_the_patterns_ask_about_the_sentence_that_they_leave():
    reading = PATTERNS.read("Gym closed tomorrow. Lab above 20 C when the laser is on.", MONDAY, {})
    assert len(reading.changes) == 1
    assert "Lab above 20 C" in reading.questions[0]


def test_a_closure_with_no_place_is_of_the_building_only_if_it_says_nothing_else():
    assert PATTERNS.read("Closed tomorrow", MONDAY, {}).changes[0].fact.zones == SITE_CONTEXT.zones
    assert not PATTERNS.read("Closed the ticket today", MONDAY, {}).changes


def test_a_note_at_the_end_of_the_calendar_draws_a_question():
    assert PATTERNS.read("Gym closed tomorrow", datetime(9999, 12, 31), {}).questions


def test_a_table_under_a_heading_of_closures_gives_a_closure_a_row():
    rows = "| Date | Holiday |\n|---|---|\n| 2025-11-27 | Thanksgiving |\n| 2025-12-25 | Christmas Day |\n"
    Path("days.md").write_text(f"# Days the building is closed\n\n{rows}")
    result = printed_json(
        "rules", "days.md", "--building", "House", "--model", "none", "--today", "2025-11-10"
    )
    closed = {(each["dates"], each["occupied"]) for each in result["rules"]}
    assert closed == {("2025-11-27", False), ("2025-12-25", False)}


@pytest.mark.parametrize("zone", ["VAV_1_2", "VAV_2_1", "VAV_12"])
def test_an_exact_name_wins_over_one_with_the_same_parts(zone):
    assert Places(["VAV_1_2", "VAV_2_1", "VAV_12"], {}).zones_of(zone) == (zone,)
