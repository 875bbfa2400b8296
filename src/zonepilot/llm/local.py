"""A Hugging Face chat model, run in this process."""

import json
import math
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import llguidance.hf
import torch
from jinja2 import TemplateError, TemplateSyntaxError
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils import find_adapter_config_file, has_file

from zonepilot.core.errors import InputError
from zonepilot.core.files import reading
from zonepilot.core.text import one_line
from zonepilot.llm.chat import ChatReply, ChatRequest, Message, Usage, without_system_role
from zonepilot.llm.decoding import Decoder
from zonepilot.llm.grammar import grammar
from zonepilot.llm.hub import DAMAGED, loading
from zonepilot.llm.settings import ChatSettings
from zonepilot.llm.taught_folder import ADAPTER_CONFIG
from zonepilot.llm.weights import (
    best_dtype,
    device_of,
    load_tokenizer,
    load_weights,
    version_of,
    with_adapter,
)


class LocalModel:
    """Counting tokens needs the tokenizer alone; the weights load in `prepare` or at the first call."""

    calls_tools = False  # few tokenizers say how to read their model's calls

    def __init__(self, name: str, settings: ChatSettings) -> None:
        self._name = name
        self._settings = settings
        self._base, self._adapter, self._revision, has_own_tokenizer = name, None, None, False
        with loading(name):
            if path := find_adapter_config_file(name):
                with reading(path, DAMAGED):
                    config = json.loads(Path(path).read_bytes())
                    self._base, self._revision = (
                        str(config["base_model_name_or_path"]),
                        config.get("revision"),
                    )
                self._adapter, has_own_tokenizer = name, has_file(name, "tokenizer_config.json")
        with loading(self._base, adapter=self._adapter):
            self._config = AutoConfig.from_pretrained(
                self._base, revision=self._revision, trust_remote_code=False
            )
        source, revision = (name, None) if has_own_tokenizer else (self._base, self._revision)
        with loading(source):
            self._tokenizer = load_tokenizer(source, revision)
        if not self._tokenizer.chat_template:
            raise InputError(
                f"{name} is not a chat model: it has no chat template. Use its Instruct version, "
                "or copy its chat_template.jinja again."
            )
        own_size = getattr(self._config.get_text_config(), "max_position_embeddings", None)
        self.context_tokens: int | None = settings.context_tokens or own_size

    @cached_property
    def version(self) -> str:
        adapter = [version_of(self._adapter, ADAPTER_CONFIG)] if self._adapter else []
        return " ".join([version_of(self._base, revision=self._revision), *adapter])

    def cost_usd(self, usage: Usage) -> float:
        return 0.0

    def most_cost_usd(self, prompt_tokens: int, completion_tokens: int) -> float:
        return 0.0

    def prepare(self) -> None:
        _ = self._decoder

    def count_tokens(self, messages: Sequence[Message]) -> int:
        return len(self._tokens(messages))

    def complete(self, request: ChatRequest) -> ChatReply:
        decoder = self._decoder
        prompt = self._tokens(request.messages)
        recurring = request.messages[: request.recurring or request.messages[0].role == "system"]
        opening = self._tokens([*recurring, Message(role="user", content="")])
        fixed = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(prompt, opening, strict=False))))
        room = (self.context_tokens or 2**20) - len(prompt)
        reply, whole = decoder.decode(
            prompt,
            grammar(request.shape),
            fixed=fixed if recurring else 0,
            draft=request.draft,
            pick=_picker(self._settings.temperature, request.seed),
            max_tokens=min(request.max_tokens or self._settings.max_tokens or room, room),
            deadline=time.monotonic() + (request.timeout_s or math.inf),
        )
        return ChatReply(
            text=self._tokenizer.decode(reply, skip_special_tokens=True),
            finish_reason="stop" if whole else "length",
            usage=Usage(prompt_tokens=len(prompt), completion_tokens=len(reply), cost_usd=0.0),
            model=self._name,
        )

    @cached_property
    def _decoder(self) -> Decoder:
        device = device_of(self._settings.device)
        dtype = self._settings.dtype or best_dtype(device)
        quantised = getattr(self._config, "quantization_config", None)
        with loading(self._base, quantised, self._adapter):
            model = load_weights(
                AutoModelForCausalLM,
                self._base,
                revision=self._revision,
                dtype=dtype,
                trust_remote_code=False,
            )
            vocabulary = llguidance.hf.from_tokenizer(self._tokenizer)
        if self._adapter:
            if len(self._tokenizer) > model.get_input_embeddings().num_embeddings:
                model.resize_token_embeddings(len(self._tokenizer), mean_resizing=False)
            model = with_adapter(model, self._adapter)
        return Decoder(model.to(device).eval(), vocabulary)

    def _tokens(self, messages: Sequence[Message]) -> list[int]:
        try:
            text = self._render(messages if self._has_system_role else without_system_role(messages))
        except TemplateSyntaxError:
            raise InputError(f"The chat template of {self._name} {DAMAGED}.") from None
        except TemplateError as error:
            raise InputError(f"{self._name} does not take these messages: {one_line(error, 200)}") from None
        return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    @cached_property
    def _has_system_role(self) -> bool:
        """A template without one either refuses the message or leaves it out."""
        probe = Message(role="system", content="Keep the rooms warm.")
        try:
            return probe.content in self._render([probe, Message(role="user", content="Now?")])
        except TemplateError:
            return False

    def _render(self, messages: Sequence[Message]) -> Any:
        return self._tokenizer.apply_chat_template(
            [each.as_dict() for each in messages],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )


def _picker(temperature: float | None, seed: int) -> Callable[[Any], int]:
    if not temperature:
        return lambda logits: int(logits.argmax())
    generator = torch.Generator().manual_seed(seed)
    return lambda logits: int(torch.multinomial((logits / temperature).softmax(-1), 1, generator=generator))
