"""A sentence encoder taught to tell what a question asks: one label from each of a few lists."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoModel

from zonepilot.core.errors import InputError
from zonepilot.core.files import reading
from zonepilot.llm.chat import ChatReply, ChatRequest, Message
from zonepilot.llm.hub import loading
from zonepilot.llm.taught_folder import HEADS
from zonepilot.llm.taught_model import TaughtModel
from zonepilot.llm.weights import load_tokenizer, load_weights, with_adapter

_MOST_TOKENS = 256


class Classifier(torch.nn.Module):  # type: ignore[misc]
    """One linear head on the mean of the tokens gives the scores of all the `labels`."""

    def __init__(self, name: str, revision: str | None, labels: Sequence[Sequence[str]]) -> None:
        super().__init__()
        with loading(name):
            self.tokenizer = load_tokenizer(name, revision)
            self.encoder = load_weights(AutoModel, name, revision=revision, trust_remote_code=False)
        self._sizes = [*map(len, labels)]
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, sum(self._sizes))

    def forward(self, questions: list[str]) -> tuple[Tensor, ...]:
        given = self.tokenizer(
            questions, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
        )
        given = given.to(self.head.weight.device)
        mask = given.attention_mask[..., None]
        means = (self.encoder(**given).last_hidden_state * mask).sum(1) / mask.sum(1)
        scores: tuple[Tensor, ...] = self.head(means).split(self._sizes, 1)
        return scores


class QuestionModel(TaughtModel):
    def prepare(self) -> None:
        _ = self._model

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return 0

    def complete(self, request: ChatRequest) -> ChatReply:
        raise InputError(f"{self._name} was taught to sort questions, and nothing else. Use `zonepilot ask`.")

    @property
    def least_sure(self) -> float:
        return float(self._description["least_sure"])

    def likeliest(self, question: str) -> tuple[list[str], float]:
        """With the chance of the first."""
        with torch.inference_mode():
            scores = self._model([question])
        labels = [
            names[each.argmax()] for names, each in zip(self._description["labels"], scores, strict=True)
        ]
        return labels, float(scores[0].softmax(1).max())

    @cached_property
    def _model(self) -> Any:
        base = self._description["base"]
        model = Classifier(base["name"], base["revision"], self._description["labels"])
        model.encoder = with_adapter(model.encoder, str(self._folder))
        with reading(self._folder / HEADS):
            model.head.load_state_dict(load_file(self._folder / HEADS))
        return model.eval()
