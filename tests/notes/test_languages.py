"""A note in another language is glossed for a taught reader, sent whole to a chat model, or declined."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from noted import MONDAY, SITE_CONTEXT, saying
from parts import ScriptedModel

from zonepilot import ChatReply
from zonepilot.llm.chat import UNREADABLE
from zonepilot.notes.gloss import glossed
from zonepilot.notes.languages import OTHER, language_of
from zonepilot.notes.prepared import PreparedNote
from zonepilot.notes.reader import Reader

SCHOOL = replace(SITE_CONTEXT, aliases={"Große Küche": ("Kitchen",), "图书馆": ("Library",)})


def taught(answer):
    return Reader(SCHOOL, ScriptedModel([json.dumps({"chances": {answer: 1.0}, "least_sure": 0.5})]))


@pytest.mark.slow
def test_a_language_is_told_from_shorthand_names_and_its_neighbours():
    notes = {
        "en": ["Lab min 20C M-F", "dispach is freezin yall", "Große Küche is cold", "图书馆 closed today"],
        "de": ["Lab nicht unter 20 C", "Im Lab ist es zu kalt"],
        "es": ["Hace mucho frío en el Gym"],
        "fr": ["Gym fermé demain"],
        "zh": ["Lab明天不开", "圖書館太冷了"],
        OTHER: [
            "Lab chiuso domani per lavori",
            "Está muito frio no Lab",
            "Lab не ниже 20 C",
            "Labが寒いです",
        ],
    }
    for language, own in notes.items():
        assert {each: language_of(each, SCHOOL.names) for each in own} == dict.fromkeys(own, language)


@pytest.mark.parametrize(
    ("language", "note", "gloss"),
    [
        ("de", "vom 27.12. bis 5.1. zu", "from December 27 until January 5 closed"),
        ("de", "morgen um halb drei, 8 bis 12 Uhr", "tomorrow at 2:30, 8:00 until 12:00"),
        ("de", "es ist zu kalt, hoechstens 21,5 Grad", "it is too cold, at most 21.5 degrees"),
        ("de", "Heizungsausfall am 03.04.2027", "heating fault on 2027-04-03"),
        ("es", "mañana por la mañana, veintidós grados", "tomorrow morning, 22 degrees"),
        ("es", "L-V de 8 a 15 h", "Monday-Friday from 8:00 to 15:00"),
        ("fr", "le 3/4 de 9h à 17h30", "April 3 from 9:00 to 17:30"),
        ("fr", "la clim ne marche plus pendant 2h", "AC working no longer for 2 hours"),
        ("zh", "每周一三五下午五点半", "every Monday Wednesday Friday 5:30pm"),
        ("zh", "三月十四號一百二十人", "March 14 120 people"),
        ("zh", "制冷只剩七成,别超二十五度半", "cooling only left 70%, don't exceed 25.5 degrees"),
    ],
)
def test_a_gloss_has_english_dates_times_and_numerals(language, note, gloss):
    assert glossed(note, language) == gloss


def test_the_model_is_given_stand_ins_and_the_record_the_sites_own_names():
    reader = taught("closed; in Oak Room; on tomorrow")
    assert reader.prepared("图书馆明天闭馆").text == "Oak Room tomorrow closed"
    reading = reader.read("图书馆明天闭馆", MONDAY, {})
    ((fact, _),) = reading.changes
    assert (fact.zones, fact.words) == (("Library",), "图书馆明天闭馆")
    assert reading.statements == ("closed; in 图书馆; on tomorrow",)


@pytest.mark.slow
def test_an_inflected_name_is_found_by_its_gloss():
    reading = taught("cold; in big kitchen").read("In der großen Küche ist es zu kalt", MONDAY, {})
    assert reading.changes[0].fact.zones == ("Kitchen",)


@pytest.mark.slow
@pytest.mark.parametrize("note", ["Lab nicht unter 20 C", "Lab最高26度", "Lab niet onder 20 C"])
def test_a_foreign_note_never_goes_to_the_patterns(note):
    monoglot = SimpleNamespace(complete=lambda request: ChatReply(text="", finish_reason=UNREADABLE))
    for model in (None, monoglot):
        reading = Reader(SITE_CONTEXT, model).read(note, MONDAY, {})
        assert (reading.changes, reading.by) == ((), "")
        assert reading.questions[0].endswith("Can it be sent in English?")


@pytest.mark.slow
def test_a_chat_model_is_sent_any_language_as_it_was_written():
    note, model = "Lab: almeno venti gradi, per favore", ScriptedModel([saying("band; in Lab; min 20")])
    assert Reader(SITE_CONTEXT, model).read(note, MONDAY, {}).changes[0].fact.low_c == 20
    assert json.loads(model.requests[0].messages[-1].content) == note


def test_a_work_order_loses_its_clerical_fields_and_keeps_its_fact():
    row = (
        "WO: 60218; Room: Lab; Target: 21C; Reported: Too cold; Raised: 3 May 08:10; Priority: P2; End: 9 May"
    )
    assert PreparedNote(row, (), "en").text == "Room: Lab; Target: 21C; Reported: Too cold; End: 9 May"
    note = "Lab ≥19 0700-1800 🙏 call 0161 555 0183"
    assert PreparedNote(note, (), "en").text == "Lab ≥19 0700-1800 call"


def test_a_holiday_becomes_its_date_unless_the_note_has_that():
    assert PreparedNote("Shut from 1pm Christmas Eve", (), "en").text == "Shut from 1pm 24 December"
    assert PreparedNote("2025-12-25: Christmas Day", (), "en").text == "2025-12-25: Christmas Day"


@pytest.mark.slow
def test_a_note_of_names_and_figures_is_in_its_sites_language():
    assert language_of("机房 ≤24℃ max", ("机房", "食堂")) == "zh"
    assert language_of("Turnhalle: 20 °C ± 0,5", ("Turnhalle", "Küche", "Aula")) == "de"
    assert language_of("Turnhalle is freezing", ("Turnhalle", "Küche", "Aula")) == "en"
    assert language_of("Lab ≤ 24", SCHOOL.names) == "en"


@pytest.mark.parametrize(
    ("language", "note", "text"),
    [
        ("en", "19,5 to 20,5 24x7", "19.5 to 20.5 24/7"),
        ("en", "7a-9p every day except Fri", "7am-9pm every Sat-Thu"),
        ("en", "half twelve to quarter to one", "12:30 to 12:45"),
        ("en", "shut w/c 22 March", "shut from 22 March for 1 week"),
        ("en", "Thu 06.05. + Fri 07.05. shut", "Thu 6 May + Fri 7 May shut"),
        ("en", "from 2 May to let it dry, reopens 9 May", "from 2 May to let it dry, reopens 9 May"),
        ("fr", "du jeudi 6 au dimanche 9 mai", "from Thursday 6 May to Sunday 9 May"),
        ("de", "Raum 1 und 2 im Großen Saal", "Oak Room and Pine Room in Rose Room"),
        ("zh", "除了六、日以外,每天8点到晚上9点", "weekdays 8am to 9pm"),
    ],
)
def test_what_people_type_takes_the_form_that_the_model_knows(language, note, text):
    assert PreparedNote(note, ("Raum 1", "Raum 2", "Großer Saal"), language).text == text
