"""The loss on a batch of notes, with little arithmetic spent on padding or on tokens that cannot occur."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

Pair = tuple[list[int], list[int]]  # the tokens of a note, and of its answer
_UNLABELLED = -100
_NOTES_A_ROW, _SHUFFLES = 4, 300
_OTHER_TOKENS = 500


@contextmanager
def narrow_head(model: Any, pairs: Sequence[Pair], random: np.random.Generator) -> Iterator[Tensor]:
    """The model scores only the tokens of these pairs and a sample of the rest. Gives their ids, sorted."""
    whole = model.get_output_embeddings()
    others = random.permutation(whole.out_features)[:_OTHER_TOKENS].tolist()
    kept = torch.tensor(sorted({token for pair in pairs for each in pair for token in each} | {*others}))
    narrow = nn.Linear(whole.in_features, len(kept), whole.bias is not None, device="meta")
    narrow.load_state_dict({name: each[kept] for name, each in whole.state_dict().items()}, assign=True)
    model.set_output_embeddings(narrow.requires_grad_(False))
    try:
        yield kept.to(model.device)
    finally:
        model.set_output_embeddings(whole)


def loss_of(model: Any, pairs: Sequence[Pair], kept: Tensor, random: np.random.Generator) -> Tensor:
    """Per note. `kept` is what `narrow_head` gave."""
    if model.config.is_encoder_decoder:
        logits, labels = _packed(model, _rows(model, pairs, random))
    else:
        labels = _padded(model, ([_UNLABELLED] * (len(note) - 1) + own for note, own in pairs), _UNLABELLED)
        given = _padded(model, (note + answer[:-1] for note, answer in pairs), 0)
        logits = model(input_ids=given, use_cache=False).logits
    is_labelled = labels != _UNLABELLED
    wanted = torch.searchsorted(kept, labels[is_labelled])
    return nn.functional.cross_entropy(logits[is_labelled].float(), wanted, reduction="sum") / len(pairs)


def _rows(model: Any, pairs: Sequence[Pair], random: np.random.Generator) -> list[list[Pair]]:
    """Rows of nearly equal length. Notes can share one only where positions are relative, as in T5."""
    if not hasattr(model.config, "relative_attention_num_buckets") or len(pairs) % _NOTES_A_ROW:
        return [[each] for each in pairs]
    lengths = np.array([list(map(len, each)) for each in pairs])
    orders = np.argsort(random.random((_SHUFFLES, len(pairs)))).reshape(_SHUFFLES, -1, _NOTES_A_ROW)
    best = orders[lengths[orders].sum(axis=2).max(axis=1).sum(axis=1).argmin()]
    return [[pairs[index] for index in row] for row in best]


def _packed(model: Any, rows: list[list[Pair]]) -> tuple[Tensor, Tensor]:
    """Logits and labels. Masks keep each note from its neighbours in the row."""

    def joined(part: Any, filler: int) -> Tensor:
        return _padded(
            model, ([x for n, pair in enumerate(row) for x in part(n, *pair)] for row in rows), filler
        )

    def mask(is_seen: Tensor) -> Tensor:
        return (~is_seen[:, None]).to(model.dtype) * torch.finfo(model.dtype).min

    start = model.config.decoder_start_token_id
    reads = joined(lambda number, note, _: [number] * len(note), -1)
    writes = joined(lambda number, _, answer: [number] * len(answer), -1)
    encoded = model.get_encoder()(
        input_ids=joined(lambda _, note, answer: note, 0),
        attention_mask=mask(reads[:, :, None] == reads[:, None]),
    )
    logits = model(
        encoder_outputs=encoded,
        attention_mask=mask(writes[:, :, None] == reads[:, None]),
        decoder_input_ids=joined(lambda _, note, answer: [start, *answer[:-1]], 0),
        decoder_attention_mask=mask((writes[:, :, None] == writes[:, None]).tril()),
        use_cache=False,
    ).logits
    return logits, joined(lambda _, note, answer: answer, _UNLABELLED)


def _padded(model: Any, rows: Iterable[list[int]], filler: int) -> Tensor:
    return nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True, filler).to(model.device)
