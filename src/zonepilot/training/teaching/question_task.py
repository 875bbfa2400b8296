"""`zonepilot teach questions`: fine-tunes a sentence encoder to tell what a question asks."""

import re
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from zonepilot.agents.intents import PICKS, STATISTICS, TOPICS, Intent, by_keywords, confidence
from zonepilot.core.errors import InputError
from zonepilot.core.files import read_text
from zonepilot.core.fingerprint import fingerprint
from zonepilot.llm.chat import Message
from zonepilot.llm.question_model import Classifier, QuestionModel
from zonepilot.llm.settings import ChatSettings
from zonepilot.llm.taught_folder import HEADS, QUESTIONS, read_description
from zonepilot.training.teaching.fine_tuning import (
    adapter_weights,
    export_chats,
    save_adapter,
    save_weights,
    with_new_adapter,
)
from zonepilot.training.teaching.rounds import Stage, optimisers, train_stage
from zonepilot.training.teaching.settings import QuestionsTeaching

_SHIPPED = Path(str(files("zonepilot.training.teaching") / "questions"))
_LABELS = (TOPICS, STATISTICS, PICKS)
_BATCH, _ROUND_STEPS, _RATE, _HEAD_RATE = 32, 16, 4e-3, 1e-2
_HELD_OUT, _MOST_WRONG = 12, 0.02  # every twelfth lesson sets the threshold, and teaches nothing
_SMOOTHING = 0.05  # or it is as sure of its mistakes as of the rest
Lesson = tuple[str, Intent]


class QuestionsTask:
    task: ClassVar[str] = QUESTIONS

    def __init__(self, settings: QuestionsTeaching) -> None:
        lessons = [
            each
            for path in (*sorted(_SHIPPED.glob("*.txt")), *settings.lessons)
            for each in read_lessons(path)
        ]
        self._settings, self.data = settings, fingerprint(lessons)
        self._held_out = lessons[::_HELD_OUT]
        self._lessons = [each for number, each in enumerate(lessons) if number % _HELD_OUT]

    def teach(self, folder: Path, device: Any, export: Path | None) -> dict[str, Any]:
        settings = self._settings
        if export:
            self.export(export)
        torch.manual_seed(settings.seed)
        model = Classifier(settings.base, None, _LABELS)
        model.encoder = with_new_adapter(model.encoder, settings.rank)
        model.to(device).eval()

        smoothed = nn.CrossEntropyLoss(label_smoothing=_SMOOTHING)

        def losses(steps: range, random: np.random.Generator) -> Iterator[Tensor]:
            drawn = [
                self._lessons[each] for each in random.integers(len(self._lessons), size=len(steps) * _BATCH)
            ]
            drawn.sort(key=lambda lesson: len(lesson[0]))
            for first in random.permutation(len(steps)) * _BATCH:
                questions, intents = zip(*drawn[first : first + _BATCH], strict=True)
                wanted = torch.tensor([[*map(tuple.index, _LABELS, each)] for each in intents], device=device)
                scores = model([_mistyped(each, random) for each in questions])
                yield sum(map(smoothed, scores, wanted.T), torch.zeros((), device=device))

        stage = Stage(
            name="Questions",
            learner=model,
            optimisers=optimisers(
                adapter_weights(model.encoder), _RATE, [([*model.head.parameters()], _HEAD_RATE)]
            ),
            losses=losses,
            steps=settings.steps,
            round_steps=_ROUND_STEPS,
            largest_gradient=1.0,
        )
        train_stage(stage, folder, settings.seed)
        save_adapter(model.encoder, folder)
        save_weights(model.head.state_dict(), folder / HEADS)
        return {"questions": len(self._lessons), "labels": _LABELS, "least_sure": 0.0}

    def export(self, path: Path) -> None:
        chats = (
            (
                Message(role="user", content=question),
                Message(role="assistant", content=" ".join(filter(None, intent))),
            )
            for question, intent in self._lessons
        )
        export_chats(chats, path)

    def scores(self, folder: Path) -> dict[str, Any]:
        """Of the topic. The threshold is the lowest at which few enough are mistaken."""
        model = QuestionModel(str(folder), folder, read_description(folder), ChatSettings())
        found = []
        for question, intent in self._held_out:
            labels, chance = model.likeliest(question)
            found.append((labels, confidence(question, Intent(*labels), chance), intent.topic))
        wrong = sorted((chance for labels, chance, topic in found if labels[0] != topic), reverse=True)
        least_sure = min(round([*wrong[int(_MOST_WRONG * len(found)) :], 0][0] + 1e-3, 3), 1.0)
        marks = Counter(
            "declined" if chance < least_sure else "right" if labels[0] == topic else "wrong"
            for labels, chance, topic in found
        )
        keywords = sum(by_keywords(question).topic == intent.topic for question, intent in self._held_out)
        scores = {key: marks[key] for key in ("right", "wrong", "declined")} | {"right_by_keywords": keywords}
        return {"least_sure": least_sure, "scores": scores}


def read_lessons(path: Path) -> list[Lesson]:
    """A line is `QUESTION => TOPIC`, then any statistic and pick. One that starts with `# ` is a comment."""
    lessons = []
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if line and not line.startswith("# "):
            question, _, answer = line.rpartition("=>")
            labels = [next((word for word in answer.split() if word in names), "") for names in _LABELS]
            if not (question.strip() and labels[0]) or sorted(filter(None, labels)) != sorted(answer.split()):
                raise InputError(f"{path}, line {number}: write QUESTION => TOPIC, of: {', '.join(TOPICS)}.")
            lessons.append((question.strip(), Intent(*labels)))
    return lessons


def _mistyped(question: str, random: np.random.Generator) -> str:
    """Now and then with a letter dropped, or with no punctuation."""
    if random.random() < 0.15:
        at = random.integers(len(question))
        question = question[:at] + question[at + 1 :]
    return re.sub(r"[?,.']", "", question) if random.random() < 0.15 else question
