import json
from pathlib import Path

import numpy as np
import pytest
import torch
from command import invoked
from noted import MONDAY, SITE_CONTEXT
from parts import ScriptedModel, quick, written
from tiny_models import tiny_llama, tiny_t5

from zonepilot import ChatReply, NumberList, Settings, parse_reply, run
from zonepilot.agents.taught.readers import Answer, Reader
from zonepilot.agents.taught.words import LOW, OPENING, RISE
from zonepilot.llm.backends import open_model
from zonepilot.llm.note_model import Wording
from zonepilot.llm.taught_folder import CHECKPOINT, read_description
from zonepilot.notes.reader import Reader as NoteReader
from zonepilot.notes.statements import statements_in
from zonepilot.plants.scenario import build_scenario
from zonepilot.thermal.weather import made_up_year
from zonepilot.training.teaching import control, control_scores, reading, rounds
from zonepilot.training.teaching.cases import draw_cases
from zonepilot.training.teaching.marking import TUNING_FOLDER, read_cases
from zonepilot.training.teaching.note_lessons import Augmenter, read_lessons, shipped_lesson_files
from zonepilot.training.teaching.note_loss import loss_of, narrow_head
from zonepilot.training.teaching.practice import STEPS, play, regret_loss

LESSONS = [each for path in shipped_lesson_files() for each in read_lessons(path)]
MOVE = NumberList(count=1, low=-200, high=200, decimals=2, label="Move:")


def teach(*arguments):
    return invoked("teach", *arguments)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return f"hf:{tiny_llama(tmp_path_factory.mktemp('llama'))}"


@pytest.mark.slow
def test_control_is_taught_on_a_users_building_scored_and_run(llama, monkeypatch):
    monkeypatch.setattr(control_scores, "_DAYS", control_scores._DAYS[:1])
    monkeypatch.setattr(control, "_EXPORTED", 20)
    monkeypatch.setattr(control, "_PRACTICE_ZONES", 1)
    own = written("shed.toml", "[zones.shed]\nfloor_m2 = 20\n")
    flags = (
        "--building",
        own,
        "--weather",
        "Hot_Dry",
        "--steps",
        4,
        "--teacher-steps",
        1,
        "--scored-steps",
        2,
    )
    result = teach(
        "control", "--out", "mine", "--model", llama, "--layers", 1, "--export", "lessons.jsonl", *flags
    )
    assert "offices, median" in result.stdout, result.exception
    described = read_description(Path("mine"))
    assert (described["base"]["name"], described["settings"]["seed"]) == (llama[3:], 0)
    assert [each["building"] for each in described["scores"]] == ["OfficeSmall", "OfficeMedium", "shed.toml"]
    assert run(quick(preset="taught", model="hf:mine")).summary["decisions"]["model"] == 4

    # What is exported is what a hosted model is sent, and its replies are understood.
    chats = [json.loads(line)["messages"] for line in Path("lessons.jsonl").read_text().splitlines()]
    hosted = ScriptedModel([chats[0][2]["content"]])
    run(quick(preset="taught", building="OneRoom", steps=1), model=hosted)
    assert hosted.requests[0].messages[0].content == chats[0][0]["content"]
    for _, log, reply in chats:
        assert log["content"].startswith(OPENING)
        parse_reply(ChatReply(text=reply["content"]), MOVE)


@pytest.mark.slow
def test_a_stopped_teaching_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_ROUND_STEPS", 2)
    monkeypatch.setattr(reading, "shipped_lesson_files", list)
    monkeypatch.setattr("zonepilot.llm.note_model._MOST_TOKENS", 4)
    lessons = "The snug is Baltic => cold; in snug\nGym shut Friday => closed; in Gym; on fri\n"
    own, save = written("own.txt", lessons), rounds._save
    flags = ("--model", f"hf:{tiny_t5(tmp_path / 't5')}", "--steps", 4, "--scored-notes", 2, "--lessons", own)
    assert "2 declined" in teach("notes", "--out", "whole", *flags).stdout

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(rounds, "_save", save_and_stop)
        teach("notes", "--out", "cut", *flags)
    assert Path("cut", CHECKPOINT).exists()
    written("own.txt", "The snug is a sauna => warm; in snug\n")
    assert "changed after it began" in str(teach("notes", "--resume", "cut").exception)
    written("own.txt", lessons)
    assert teach("notes", "--resume", "cut").exit_code == 0
    whole, cut = (Path(each, "adapter_model.safetensors").read_bytes() for each in ("whole", "cut"))
    assert whole == cut


@pytest.mark.slow
def test_a_model_that_continues_text_learns_a_note_by_heart(tmp_path, monkeypatch):
    llama = f"hf:{tiny_llama(tmp_path / 'base', initializer_range=0.3)}"  # so that its fixed head can be sure
    monkeypatch.setattr(reading, "shipped_lesson_files", list)
    monkeypatch.setattr(reading, "_BATCH", 1)
    monkeypatch.setattr(reading, "_RATE", 0.1)
    monkeypatch.setattr("zonepilot.llm.note_model._LEAST_CHANCE", 1e-4)
    own = written("own.txt", "hello there => none\n")
    teach("notes", "--out", "mine", "--model", llama, "--lessons", own, "--steps", 60, "--scored-notes", 1)
    model = open_model(Settings(model="hf:mine"))
    assert next(iter(model.read_all(["hello there"])["hello there"])) == "none"

    # Another goes on from it: one step, which alone would teach nothing, and the record says where it began.
    teach("notes", "--out", "more", "--start", "hf:mine", "--lessons", own, "--steps", 1, "--scored-notes", 1)
    assert (
        next(iter(open_model(Settings(model="hf:more")).read_all(["hello there"])["hello there"])) == "none"
    )
    assert read_description(Path("more"))["started_from"]["settings"]["steps"] == 60

    # The last release's folders have one threshold. They are given English alone, as it was written.
    older = {key: each for key, each in read_description(Path("mine")).items() if key != "languages"}
    Path("mine/taught.json").write_text(json.dumps(older | {"least_sure": 0.25}))
    model, asked = open_model(Settings(model="hf:mine")), []
    monkeypatch.setattr(
        model, "read_all", lambda notes: asked.extend(notes) or {notes[0]: {"cold; in Lab": 0.1}}
    )
    reader = NoteReader(SITE_CONTEXT, model)
    assert reader.read("Lab → cold, call ext 4417", MONDAY, {}).changes
    assert "in English" in reader.read("Lab太冷了", MONDAY, {}).questions[0]
    assert asked == ["Lab → cold, call ext 4417"]


@pytest.mark.slow
def test_notes_that_share_a_row_have_the_loss_that_they_have_alone(tmp_path):
    model, random = Wording(str(tiny_t5(tmp_path / "t5")), None).model(), np.random.default_rng(0)
    pairs = [tuple(random.integers(2, 30, size).tolist() for size in (3 + n, 9 - n)) for n in range(8)]
    with narrow_head(model, pairs, random) as kept, torch.no_grad():
        alone = np.mean([loss_of(model, [each], kept, random) for each in pairs])
        assert loss_of(model, pairs, kept, random).item() == pytest.approx(alone, rel=1e-4)


@pytest.mark.slow
def test_the_notes_are_exported_with_the_users_own():
    own = written("own.txt", "The snug is Baltic => cold; in snug\n")
    assert teach("notes", "--export", "notes.jsonl", "--lessons", own).exit_code == 0
    *others, last = Path("notes.jsonl").read_text(encoding="utf-8").splitlines()
    reply = json.loads(last)["messages"][-1]["content"]
    assert (len(others), str(*statements_in(ChatReply(text=reply)))) == (len(set(LESSONS)), "cold; in snug")


@pytest.mark.slow
def test_a_varied_note_still_holds_its_places():
    lessons = LESSONS[::25]
    augmenter, random = Augmenter(lessons), np.random.default_rng(0)
    varied = [augmenter.of(each, random) for each in lessons]
    assert sum(old != new for old, new in zip(lessons, varied, strict=True)) > len(lessons) / 3
    for lesson in varied:
        places = [place for each in lesson.statements for place in each.all("in") if place != "all"]
        assert all(place in lesson.note for place in places), lesson


def test_a_lesson_from_a_word_processor_is_the_same_lesson():
    Path("own.txt").write_text("Cafe\u0301\xa0bar is cold\xa0=> cold; in Café bar\r\n", encoding="utf-8-sig")
    (lesson,) = read_lessons(Path("own.txt"))
    assert (lesson.note, lesson.answer) == ("Café bar is cold", "cold; in Café bar")


def test_no_scored_note_is_trained_on():
    taught = {each.note for each in LESSONS}
    for folder in (Path(__file__).parents[3] / "benchmarks/notes", TUNING_FOLDER):
        scored = {each.note for path in folder.glob("*.jsonl") for each in read_cases(path)}
        assert (len(scored) > 400, len(scored & taught)) == (True, 0)  # a count, which shows no test note


def test_practice_rewards_control_and_its_gradient_points_the_right_way():
    class Integral(Reader):
        def __init__(self, gain):
            self.gain = torch.tensor(gain, requires_grad=True)

        def begin(self, heading):
            pass

        def read(self, line):
            move = -self.gain * (line[:, LOW] + line[:, RISE]).nan_to_num()
            return Answer(move, torch.zeros(len(line), dtype=torch.bool))

    scenario = build_scenario(Settings(building="RetailStripmall"))
    years = [made_up_year(scenario.weather, 0)]
    cases = draw_cases(
        [scenario.model.network], years, np.random.default_rng(0), zones=10, copies=12, steps=STEPS
    )
    idle, gentle = Integral(0.0), Integral(0.003)
    losses = [regret_loss(cases, play(cases, each, 0.0), 0.02) for each in (idle, gentle)]
    losses[0].backward()
    assert losses[1] < losses[0]
    assert idle.gain.grad < 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("control",), "Give --out"),
        (("control", "--out", "a", "--building", "officesmall"), "kept for scoring"),
        (("control", "--out", "a", "--model", "openai:gpt"), "--export writes the lessons"),
        (("control", "--resume", "a", "--seed", 1), "--seed cannot go with it"),
        (("notes", "--out", "a", "--start", "taught:control"), "--start takes taught:notes"),
        (("notes", "--out", "a", "--start", "taught:notes", "--rank", 4), "--rank cannot go with it"),
        (("notes", "--resume", "a"), "no teaching to resume"),
        (("notes", "--out", "a", "--lessons", "bad.txt"), "bad.txt, line 2: 'chilly' is no kind"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_folder(arguments, message):
    written("bad.txt", "# mine\nBrr => chilly\n")
    assert message in str(teach(*arguments).exception)
    assert not Path("a").exists()
