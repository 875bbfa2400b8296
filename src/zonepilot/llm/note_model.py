"""A model taught to read notes, with the interface of a chat model."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from zonepilot.core.errors import InputError
from zonepilot.llm.chat import NOTHING_USED, UNREADABLE, ChatReply, ChatRequest, Message, Usage
from zonepilot.llm.hub import loading
from zonepilot.llm.note_request import ENGLISH, NoteRequest
from zonepilot.llm.settings import ChatSettings
from zonepilot.llm.shutdown import stop_if_exiting
from zonepilot.llm.taught_model import TaughtModel
from zonepilot.llm.weights import best_dtype, device_of, load_tokenizer, load_weights, with_adapter

_MOST_TOKENS, _BATCH = 160, 32
_BEAMS, _LEAST_CHANCE = 4, 0.02
# Signs that T5's vocabulary lacks.
_SPELT = str.maketrans({"<": " under ", "≤": " at most ", "≥": " at least ", "±": "+/-", "~": " about "})


class Wording:
    """How a note and its answer become tokens, for an encoder-decoder or for a model that continues text."""

    def __init__(self, name: str, revision: str | None) -> None:
        self._name, self._options = name, {"revision": revision, "trust_remote_code": False}
        with loading(name):
            self._config = AutoConfig.from_pretrained(name, **self._options)
            self.tokenizer = load_tokenizer(name, revision)
        self.has_encoder: bool = self._config.is_encoder_decoder
        if getattr(self._config, "dense_act_fn", None) == "gelu_new":
            self._config.dense_act_fn = "gelu_pytorch_tanh"  # the same function in one kernel

    def model(self, **options: Any) -> Any:
        kind = AutoModelForSeq2SeqLM if self.has_encoder else AutoModelForCausalLM
        with loading(self._name):
            return load_weights(
                kind, self._name, config=self._config, dtype=torch.float32, **self._options, **options
            ).eval()

    def prompt(self, note: str) -> list[int]:
        text = " ".join(note.translate(_SPELT).split())
        return list(self.tokenizer(text if self.has_encoder else f"{text}\n=>").input_ids)

    def answer(self, text: str) -> list[int]:
        tokens = self.tokenizer(text if self.has_encoder else f" {text}", add_special_tokens=False).input_ids
        return [*tokens, self.tokenizer.eos_token_id]


class NoteModel(TaughtModel):
    """It was taught its task, so it reads the note and skips the instructions. It offers several answers.

    The description's `languages` has a confidence threshold for each language that it was taught. An older
    folder has none: its reader knows English alone, and takes a note as it was written.
    """

    def __init__(self, name: str, folder: Path, description: dict[str, Any], settings: ChatSettings) -> None:
        super().__init__(name, folder, description, settings)
        self._wording = Wording(description["base"]["name"], description["base"]["revision"])
        self._least_sure = description.get("languages") or {ENGLISH: description["least_sure"]}
        self._read_ahead: dict[str, dict[str, float]] = {}

    def prepare(self) -> None:
        _ = self._model

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return len(self._wording.prompt(messages[-1].content))

    def complete(self, request: ChatRequest) -> ChatReply:
        if not isinstance(request, NoteRequest):
            raise InputError(
                f"{self._name} was taught to read notes, and nothing else. Use --controller supervisor."
            )
        if (note := self._note(request)) is None:
            return ChatReply(text="", finish_reason=UNREADABLE, model=self._name, usage=NOTHING_USED)
        chances = self._read_ahead[note] if note in self._read_ahead else self.read_all([note])[note]
        usage = Usage(
            prompt_tokens=len(self._wording.prompt(note)),
            completion_tokens=max((len(self._wording.answer(each)) for each in chances), default=0),
            cost_usd=0.0,
        )
        offer = {"chances": chances, "least_sure": self._least_sure[request.prepared.language]}
        offer["knows_stand_ins"] = "languages" in self._description
        return ChatReply(text=json.dumps(offer), usage=usage, model=self._name)

    def read_ahead(self, requests: Iterable[NoteRequest]) -> None:
        """Reads them in batches, which is several times quicker, and keeps the answers for `complete`."""
        self._read_ahead |= self.read_all(list(filter(None, map(self._note, requests))))

    def read_all(self, notes: Sequence[str]) -> dict[str, dict[str, float]]:
        """Of each, the likeliest answers, the likeliest first, with the chance that the model gives each."""
        prompts = {each: self._wording.prompt(each) for each in notes}
        ordered = sorted(prompts, key=lambda note: len(prompts[note]))
        size = _BATCH if self._wording.has_encoder else 1  # padding would move a decoder's positions
        found: dict[str, dict[str, float]] = {}
        for batch in (ordered[at : at + size] for at in range(0, len(ordered), size)):
            with torch.inference_mode():
                found |= zip(batch, self._answers([prompts[each] for each in batch]), strict=True)
        return found

    def _answers(self, prompts: list[list[int]]) -> list[dict[str, float]]:
        """A beam search that drops what is unlikely, so that a plain note costs one beam."""
        tokenizer, model, end = self._wording.tokenizer, self._model, self._wording.tokenizer.eos_token_id
        given = pad_sequence(list(map(torch.tensor, prompts)), batch_first=True).to(model.device)
        if self._wording.has_encoder:
            mask = pad_sequence([torch.ones(len(each)) for each in prompts], batch_first=True).to(given)
            encoded = model.get_encoder()(input_ids=given, attention_mask=mask).last_hidden_state
            given = torch.full_like(given[:, :1], model.config.decoder_start_token_id)
        beams, cache = [_Beam(1.0, note, note, ()) for note in range(len(prompts))], None
        found = [defaultdict[str, float](float) for _ in prompts]
        for _ in range(_MOST_TOKENS):
            stop_if_exiting()
            inputs = {"input_ids": given}
            if self._wording.has_encoder:
                own = [each.note for each in beams]
                inputs = {"decoder_input_ids": given, "attention_mask": mask[own]}
                inputs["encoder_outputs"] = (encoded[own],)
            output = model(**inputs, cache=cache, use_cache=True)
            before, longer = len(beams), _extended(beams, output.logits[:, -1].float().softmax(-1))
            for each in (each for each in longer if each.tokens[-1] == end):
                text = tokenizer.decode(each.tokens[:-1], clean_up_tokenization_spaces=False)
                found[each.note][text.strip()] += each.chance
            if not (beams := [each for each in longer if each.tokens[-1] != end]):
                break
            cache, given = output.cache, torch.tensor([each.tokens[-1:] for each in beams]).to(given)
            if (rows := [each.row for each in beams]) != list(range(before)):
                cache.reorder_cache(torch.tensor(rows).to(given))
        return [dict(sorted(each.items(), key=lambda answer: -answer[1])) for each in found]

    def _note(self, request: NoteRequest) -> str | None:
        """None where the model does not know its language."""
        if request.prepared.language not in self._least_sure:
            return None
        is_older = "languages" not in self._description
        return str(json.loads(request.messages[-1].content)) if is_older else request.prepared.text

    @cached_property
    def _model(self) -> Any:
        device = device_of(self._settings.device)
        model = with_adapter(self._wording.model(), str(self._folder))
        return model.to(device, getattr(torch, best_dtype(device)))


class _Beam(NamedTuple):
    """The start of an answer to this `note` of the batch. It continues that `row` of the last step."""

    chance: float
    note: int
    row: int
    tokens: tuple[int, ...]


def _extended(beams: list[_Beam], chances: Any) -> list[_Beam]:
    """Each note's likeliest beams, one token longer."""
    best = chances.topk(_BEAMS)
    by_note = defaultdict[int, list[_Beam]](list)
    for row, (beam, shares, tokens) in enumerate(
        zip(beams, best.values.tolist(), best.indices.tolist(), strict=True)
    ):
        by_note[beam.note] += [
            _Beam(beam.chance * share, beam.note, row, (*beam.tokens, token))
            for share, token in zip(shares, tokens, strict=True)
        ]
    return [
        each
        for own in by_note.values()
        for each in sorted(own, reverse=True)[:_BEAMS]
        if each.chance >= _LEAST_CHANCE
    ]
