"""A taught reader offers several answers, and the note's words choose among them."""

import json

import pytest
from noted import MONDAY, SITE_CONTEXT, read
from parts import ScriptedModel

from zonepilot.notes.clarifying import read_with_answer
from zonepilot.notes.evidence import doubts
from zonepilot.notes.inbox import Note
from zonepilot.notes.reader import Reader
from zonepilot.notes.repairs import repaired
from zonepilot.notes.statements import parse_statement


def offer(chances, **others):
    return json.dumps({"chances": chances, "least_sure": 0.5, **others})


def offered(note, chances):
    return Reader(SITE_CONTEXT, ScriptedModel([offer(chances)])).read(note, MONDAY, {})


@pytest.mark.parametrize(
    ("note", "right", "wrong", "doubt"),
    [
        ("Gym in use from 3", "use; in Gym; from 3pm", "use; in Gym; from 4pm", "an hour is not written"),
        ("30 in the gym", "use; in gym; people 30", "use; in gym; people 3", "a head count is not written"),
        ("Lab shut 9 Aug", "closed; in Lab; on aug 9", "closed; in Lab; on apr 9", "a month is not written"),
        ("Lab shut Weds", "closed; in Lab; on wed", "closed; in Lab; on fri", "a weekday is not written"),
        ("Lab: 2 of 5 fans dead", "out; in Lab; left 60%", "out; in Lab; left 25%", "a share is not written"),
        ("Lab is cold", "cold; in Lab", "cold; in all", "everywhere is not written"),
        ("Lab shut until noon", "closed; in Lab; to 12pm", "closed; in Lab", "an hour is left out"),
        ("Lab shut Friday", "closed; in Lab; on fri", "closed; in Lab", "a weekday is left out"),
        ("Lab shut in July", "closed; in Lab; on jul", "closed; in Lab", "a month is left out"),
        ("Lab must be 23C", "band; in Lab; at 23C", "use; in Lab", "a temperature is left out"),
        ("Lab shut tomorrow", "closed; in Lab; on tomorrow", "closed; in Lab", "a day is left out"),
        ("Lab shut to 5.45", "closed; in Lab; to 5:45pm", "closed; in Lab; to 5pm", "a minute is left out"),
        (
            "Lab shut next week",
            "closed; in Lab; on next week",
            "closed; in Lab; on week",
            "a week is left out",
        ),
        ("Cut demand in the gym", "shed; in gym", "shed", "a zone is left out"),
        ("Lab + gym are cold", "cold; in Lab; in gym", "cold; in Lab", "a zone is left out"),
        (
            "Event to 6, Lab over 19 during it",
            "shed; to 6pm | band; in Lab; min 19; to 6pm",
            "shed; to 6pm | band; in Lab; min 19",
            "another fact's time is left out",
        ),
    ],
)
def test_what_is_invented_or_left_out_is_doubted(note, right, wrong, doubt):
    assert not doubts(list(map(parse_statement, right.split("|"))), note, SITE_CONTEXT.places)
    assert doubt in doubts(list(map(parse_statement, wrong.split("|"))), note, SITE_CONTEXT.places)


@pytest.mark.parametrize("likeliest", ["closed; in Lab", "closed; in attic; on fri", "closed; on on"])
def test_a_likelier_answer_is_passed_over_if_it_does_not_fit(likeliest):
    reading = offered("Lab shut Friday", {likeliest: 0.6, "closed; in Lab; on fri": 0.4})
    assert (reading.statements, reading.rank) == (("closed; in Lab; on fri",), 2)


def test_answers_with_one_meaning_count_together_and_rivals_make_a_question():
    note = "Lab isn't right"
    assert offered(note, {"cold; in Lab": 0.45, "cold; in the lab": 0.45}).changes
    rivals = offered(note, {"cold; in Lab": 0.45, "warm; in Lab": 0.45})
    assert (bool(rivals.questions), rivals.changes) == (True, ())
    assert offered(note, {}).questions


def test_an_unknown_place_is_asked_about_and_not_swapped_for_a_known_one():
    reading = offered("The attic over the lab is cold", {"cold; in attic": 0.95, "cold; in lab": 0.05})
    assert (reading.changes, "'attic'" in reading.questions[0]) == ((), True)


@pytest.mark.parametrize("place", ["WO#4471 gym", "wo 88213: Gym", "Ticket 12 - gym"])
def test_a_work_orders_number_is_no_part_of_a_place(place):
    assert SITE_CONTEXT.places.zones_of(place) == ("Gym",)


@pytest.mark.parametrize(
    ("note", "answer"),
    [
        ("We lost stock on Monday, so keep the Lab under 20C", "band; in Lab; max 20C"),
        ("Room: Lab; Fault: No heat; Booked: 3 May 09:15; Status: Open", "out; in Lab; what heating"),
        ("The Sun Lounge is shut except Sat and Sun", "closed; in Sun Lounge; every weekday"),
        ("15 pupils and 2 staff in the Lab today", "use; in Lab; people 17; on today"),
    ],
)
def test_reasons_clerical_fields_and_names_raise_no_doubt(note, answer):
    assert not doubts([parse_statement(answer)], note, SITE_CONTEXT.places)


@pytest.mark.parametrize(
    ("note", "slip", "mended"),
    [
        ("Lab out till 4:00 PM", "out; in Lab; to 4am", "out; in Lab; to 4pm"),
        ("Film in Lab 7-10pm", "use; in Lab; from 7am; to 10pm", "use; in Lab; from 7pm; to 10pm"),
        ("Lab in use 7am-10pm", "use; in Lab; from 7am; to 10pm", "use; in Lab; from 7am; to 10pm"),
        ("Lab in use 7:00-21:00", "use; in Lab; from 7am; to 21:00", "use; in Lab; from 7am; to 21:00"),
        ("Lab shut from Friday", "closed; in Lab; on fri", "closed; in Lab; since fri"),
        ("Lab shut Tue 16 March", "closed; in Lab; on tue", "closed; in Lab; on mar 16"),
        ("Lab shut 8 Nov 2200", "closed; in Lab; on nov 8", "closed; in Lab; on nov 8"),
        (
            "Lab in use Mon-Fri 9-5",
            "use; on mon; from 9am; thru fri; to 5pm",
            "use; every mon-fri; from 9am; to 5pm",
        ),
        (
            "Choir Tue + Thu 6-8",
            "use; on tue; on thu; from 6pm; to 8pm",
            "use; every tue; every thu; from 6pm; to 8pm",
        ),
        ("Shut 16th and 18th", "closed; on 16th; thru 18th", "closed; on 16th; on 18th"),
        ("Shut until the 19th inclusive", "closed; until 19th", "closed; thru 19th"),
        ("AC is down to 25%", "out; what both; lost 25%", "out; what cooling; left 25%"),
        ("Heating is down by 25%", "out; what heating; lost 25%", "out; what heating; lost 25%"),
        ("They pushed it to Friday", "change; in there; until fri", "change; on fri"),
        ("Reopening is put back to Friday", "change; until fri", "change; until fri"),
        ("Shut all day", "closed; from 9am; to 11am", "closed"),
        ("No heat until 9am Monday", "out; on mon; to 9am", "out; until mon; to 9am"),
        ("Peak. Cut load from 3pm", "shed | shed; from 3pm", "shed; from 3pm"),
        (
            "Area: Lab; Job: No heat; End: 3/9/2027 15:00",
            "out; in Lab; what heating",
            "out; in Lab; what heating; until 3/9/2027; to 15:00",
        ),
    ],
)
def test_a_slip_is_mended_only_where_the_note_settles_it(note, slip, mended):
    statements = repaired(list(map(parse_statement, slip.split("|"))), note, SITE_CONTEXT.names)
    assert list(map(str, statements)) == [mended]


def test_a_follow_up_whose_old_day_fits_nothing_has_a_new_day():
    (earlier,) = read("use; in Lab; on thu; from 9am; to 11am").changes
    reader = Reader(SITE_CONTEXT, ScriptedModel([offer({"change; of use; was fri": 0.9})]))
    reading = reader.read("The talk is Friday now", MONDAY, {1: earlier.fact})
    assert (f"{reading.changes[0].fact.span.start:%a %H}", reading.is_repaired) == ("Fri 09", True)


def test_a_second_look_is_given_the_sites_names_and_outvotes_an_unsure_first():
    replies = [offer({"none": 0.3}, knows_stand_ins=True), offer({"cold; in Oak Room": 0.95})]
    model = ScriptedModel(replies)
    assert Reader(SITE_CONTEXT, model).read("archive is freezin", MONDAY, {}).statements == (
        "cold; in Archive",
    )
    assert [each.prepared.text for each in model.requests] == ["archive is freezin", "Oak Room is freezing"]


def test_an_unsure_reading_is_put_to_the_writer_and_taken_on_a_yes():
    reader = Reader(SITE_CONTEXT, ScriptedModel([offer({"cold; in Lab": 0.45, "warm; in Lab": 0.4})]))
    (question,) = reader.read("Lab is grim", MONDAY, {}).questions
    assert question.startswith("Is this right? Lab: too cold")
    note = Note(key="", text="Lab is grim", source="", stamp=None, question=question, answer="Yes")
    assert read_with_answer(reader, note, MONDAY, {})[1].changes[0].fact.kind == "complaint"


@pytest.mark.parametrize(
    ("note", "question"),
    [
        ("Keep it at 21C tomorrow", "Which zone"),
        ("Lab, 21C, you know the drill", "a minimum, a maximum"),
        ("The lab thermostat is way out", "By how much"),
        ("We need the gym one evening", "On which day"),
        ("We might need the gym on Friday", "once it is settled"),
    ],
)
def test_a_question_asks_for_what_is_missing(note, question):
    assert question in offered(note, {"unclear": 0.9}).questions[0]


@pytest.mark.parametrize(
    ("note", "right", "wrong"),
    [
        ("Gym needs to be 20 or lower", "band; in Gym; max 20", "band; in Gym; min 20"),
        ("Gym: no heat, no AC", "out; in Gym; what both", "out; in Gym; what heating"),
        ("Gym stat reads 2 degrees high", "sensor; in Gym; high 2", "sensor; in Gym; low 2"),
        ("Gym is a meat locker", "cold; in Gym", "warm; in Gym"),
        ("Cut load, but leave the gym", "shed; not gym", "shed; in gym"),
        ("Shut Thursday 18 March 2027", "closed; on 2027-03-18", "closed; on 2027-04-18"),
        ("It is extended to 7", "change; to 7pm", "change; from 7pm"),
        ("So cold. Thanks, Carys", "cold", "cold; in Carys"),
    ],
)
def test_what_contradicts_the_note_is_doubted(note, right, wrong):
    assert not doubts([parse_statement(right)], note, SITE_CONTEXT.places)
    assert doubts([parse_statement(wrong)], note, SITE_CONTEXT.places)


def test_an_excepted_zone_is_never_taken_for_the_one_that_is_closed():
    assert not offered("Closed Friday apart from the gym", {"closed; in all; on fri": 0.9}).changes


@pytest.mark.parametrize(
    ("earlier", "note", "answer", "span", "replaces"),
    [
        ("closed; in Lab; on thu", "Friday as well", "change; on fri", "Fri 00 Sat 00", None),
        ("out; in Lab; until tue", "Make that Friday 10am", "change; on fri; from 10am", "Fri 10", 1),
        (
            "use; in Lab; on thu; from 6pm; to 9pm",
            "An hour later, same end",
            "change; later 1h",
            "19 Thu 21",
            1,
        ),
        ("use; in Lab; on thu; from 6pm; to 9pm", "Extended to 10pm", "change; longer 10pm", "18 Thu 22", 1),
        ("out; in Lab; what heating", "Lab heat at 60%", "out; in Lab; what heating; left 60%", "", 1),
    ],
)
def test_a_follow_up_changes_only_what_it_says(earlier, note, answer, span, replaces):
    reader = Reader(SITE_CONTEXT, ScriptedModel([offer({answer: 0.9})]))
    (change,) = reader.read(note, MONDAY, {1: read(earlier).changes[0].fact}).changes
    ends = " ".join(f"{each:%a %H}" for each in (change.fact.span.start, change.fact.span.end) if each)
    assert (ends.endswith(span), change.replaces) == (True, replaces)


def test_a_subjects_day_gives_way_to_the_messages_hours():
    reading = offered(
        "Peak on Tuesday. Cut load tomorrow 4-7pm", {"shed; on tue | shed; on tomorrow; from 4pm; to 7pm": 1}
    )
    assert [each.fact.span.start.hour for each in reading.changes] == [16]
