"""`zonepilot teach notes`: fine-tunes a small model on labelled notes, and sets its confidence threshold."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from peft import set_peft_model_state_dict
from peft.helpers import disable_input_dtype_casting
from safetensors.torch import load_file
from torch import Tensor

from zonepilot.core.fingerprint import fingerprint
from zonepilot.llm.chat import Message
from zonepilot.llm.note_model import NoteModel, Wording
from zonepilot.llm.note_request import ENGLISH
from zonepilot.llm.settings import ChatSettings
from zonepilot.llm.taught_folder import ADAPTER_WEIGHTS, NOTES, folder_of, read_description
from zonepilot.llm.weights import best_dtype, version_of
from zonepilot.notes.interpreting import Reading
from zonepilot.notes.languages import GLOSSED, READ
from zonepilot.notes.prepared import PreparedNote
from zonepilot.notes.reader import Reader
from zonepilot.notes.statements import INSTRUCTIONS, Candidates, candidates_in, note_message, reply_message
from zonepilot.notes.weighing import Weighed, Weigher
from zonepilot.training.teaching.fine_tuning import (
    adapter_weights,
    export_chats,
    save_adapter,
    with_new_adapter,
)
from zonepilot.training.teaching.marking import TUNING_FOLDER, Case, Mark, mark, read_cases
from zonepilot.training.teaching.note_lessons import (
    Augmenter,
    Lesson,
    read_lessons,
    shipped_lesson_files,
)
from zonepilot.training.teaching.note_loss import Pair, loss_of, narrow_head
from zonepilot.training.teaching.rounds import Stage, optimisers, train_stage
from zonepilot.training.teaching.settings import NotesTeaching

_BATCH, _ROUND_STEPS = 16, 32
_RATE = 5e-3
_OWN_TO_REVISED = 3
_log = logging.getLogger(__name__)
_MOST_WRONG, _MOST_WRONG_GLOSSED = 0.025, 0.015  # shares of the tuning notes
_LOWEST_THRESHOLD = 0.65  # since a few tuning notes can flatter a reader


class NotesTask:
    task: ClassVar[str] = NOTES

    def __init__(self, settings: NotesTeaching) -> None:
        self._settings = settings
        self._own = [each for path in settings.lessons for each in read_lessons(path)]
        shipped = [each for path in shipped_lesson_files() for each in read_lessons(path)]
        self._lessons = list(dict.fromkeys([*shipped, *self._own]))
        self.data = fingerprint([(each.note, each.answer) for each in self._lessons])

    def teach(self, folder: Path, device: Any, export: Path | None) -> dict[str, Any]:
        settings = self._settings
        if export:
            self.export(export)
        wording, start = Wording(settings.base, None), folder_of(settings.start or "")
        torch.manual_seed(settings.seed)
        dtype = getattr(torch, best_dtype(device))
        base = wording.model(attn_implementation="eager").to(dtype)  # the quicker, for texts so short
        model, learnt = with_new_adapter(base, settings.rank).eval().to(device), {}
        if start:
            set_peft_model_state_dict(model, load_file(start / ADAPTER_WEIGHTS))
            described = read_description(start)
            learnt["started_from"] = {"version": version_of(str(start))} | {
                key: described[key]
                for key in ("settings", "data", "notes", "started_from")
                if key in described
            }
        pairs_of = self._pairs(wording)

        def losses(steps: range, random: np.random.Generator) -> Iterator[Tensor]:
            pairs = pairs_of(range(steps.start * _BATCH, steps.stop * _BATCH), random)
            with narrow_head(model, pairs, random) as kept:
                for at in range(0, len(pairs), _BATCH):
                    halved = torch.autocast(device.type, torch.bfloat16, enabled=dtype is torch.bfloat16)
                    with halved, disable_input_dtype_casting(model):
                        loss = loss_of(model, pairs[at : at + _BATCH], kept, random)
                    yield loss

        stage = Stage(
            name="Reader",
            learner=model,
            optimisers=optimisers(adapter_weights(model), _RATE / 2 if start else _RATE, []),
            losses=losses,
            steps=settings.steps,
            round_steps=_ROUND_STEPS,
            largest_gradient=1.0,
            steady_share=0.0,
        )
        train_stage(stage, folder, settings.seed)
        save_adapter(model, folder)
        return learnt | {"notes": len(self._lessons), "languages": dict.fromkeys(READ, 0.0)}

    def _pairs(self, wording: Wording) -> Callable[[range, np.random.Generator], list[Pair]]:
        """The tokens of each turn's lesson. After a start, most turns go to the user's own lessons."""
        seed, own = self._settings.seed, set(self._own)
        others = [each for each in self._lessons if each not in own]
        pools = [self._lessons]
        if self._settings.start and own and others:
            pools = [*[self._own] * _OWN_TO_REVISED, others]
        augmenter = Augmenter([each for each in self._lessons if each.language == ENGLISH])
        order = cache(lambda size, epoch: np.random.default_rng([seed, epoch, 1]).permutation(size))

        def pair(turn: int, random: np.random.Generator) -> Pair:
            cycle, slot = divmod(turn, len(pools))
            pool = pools[slot]
            drawn = cycle * _OWN_TO_REVISED + slot if pool is self._own else cycle
            epoch, place = divmod(drawn, len(pool))
            lesson = augmenter.of(pool[order(len(pool), epoch)[place]], random)
            return wording.prompt(lesson.note), wording.answer(lesson.answer)

        return lambda turns, random: [pair(each, random) for each in turns]

    def export(self, path: Path) -> None:
        _log.info("Wrote %s lessons to %s", f"{export_chats(map(_chat, self._lessons), path):,}", path)

    def scores(self, folder: Path) -> dict[str, Any]:
        return calibrate(folder, self._settings.scored_notes)


def _chat(lesson: Lesson) -> tuple[Message, ...]:
    system = Message(role="system", content=INSTRUCTIONS)
    return system, note_message(lesson.note), reply_message(list(map(str, lesson.statements)))


def calibrate(folder: Path, count: int | None) -> dict[str, Any]:
    """For each language, the confidence below which the reader asks, and the marks that result."""
    cases = [each for path in sorted(TUNING_FOLDER.glob("*.jsonl")) for each in read_cases(path)][:count]
    _log.info("Scoring the adapter on %s tuning notes.", len(cases))
    model = NoteModel(str(folder), folder, described := read_description(folder), ChatSettings())
    marked = defaultdict[str, list[_Marked]](list)
    for case, (language, best) in zip(cases, weighed_ahead(model, cases), strict=True):
        marked[language].append(_Marked(best.confidence, mark(case, best.reading), mark(case, Reading())))
    # The glossed languages have few notes each, and the model meets them in one form, so they are pooled.
    glossed = _threshold([each for language in GLOSSED for each in marked[language]], _MOST_WRONG_GLOSSED)
    least_sure = {ENGLISH: _threshold(marked[ENGLISH], _MOST_WRONG)} | dict.fromkeys(GLOSSED, glossed)
    marks = Counter(
        each.taken if each.confidence >= least_sure.get(language, math.inf) else each.asked
        for language, own in marked.items()
        for each in own
    )
    thresholds: dict[str, Any] = (
        {"languages": least_sure} if "languages" in described else {"least_sure": least_sure[ENGLISH]}
    )
    return thresholds | {"scores": {key: marks[key] for key in ("right", "wrong", "declined")}}


def weighed_ahead(model: NoteModel, cases: Sequence[Case]) -> list[tuple[str, Weighed]]:
    """Each note's language and best reading. The model reads in batches, and keeps its answers."""
    readers = [Reader(each.site_context, model) for each in cases]

    def offers(notes: dict[int, PreparedNote]) -> dict[int, Candidates]:
        requests = {number: readers[number].request(note) for number, note in notes.items()}
        model.read_ahead(requests.values())
        return {n: offer for n, each in requests.items() if (offer := candidates_in(model.complete(each)))}

    notes = {n: readers[n].prepared(each.note) for n, each in enumerate(cases)}
    first = offers(notes)
    weighers = {n: Weigher(notes[n], cases[n].now, cases[n].site_context, cases[n].active) for n in first}
    chances = {n: each.chances for n, each in first.items()}
    looks = {n: weighers[n].second_look(each.chances) for n, each in first.items() if each.knows_stand_ins}
    for number, second in offers({n: note for n, note in looks.items() if note}).items():
        chances[number] = weighers[number].merged(chances[number], second.chances)
    best = {n: each.best_of(chances[n]) for n, each in weighers.items()}
    return [(note.language, best.get(n, Weighed(0.0, Reading()))) for n, note in notes.items()]


class _Marked(NamedTuple):
    """A note's marks if the best reading is `taken`, and if the reader has `asked` instead."""

    confidence: float
    taken: Mark
    asked: Mark


def _threshold(marked: list[_Marked], most_wrong: float) -> float:
    wrong = sorted((each.confidence for each in marked if each.taken == "wrong"), reverse=True)
    lowest = next((round(each + 1e-3, 3) for each in wrong[int(most_wrong * len(marked)) :]), 0.0)
    return max(lowest, _LOWEST_THRESHOLD)
