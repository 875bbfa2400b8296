import numpy as np
import pytest
from parts import ScriptedModel, quick

from zonepilot import run
from zonepilot.models.embedding import Embedder

NAME = "sentence-transformers/all-MiniLM-L6-v2"


def test_like_texts_lie_close_and_each_is_computed_once():
    texts = ["The room is warm.", "It is hot indoors.", "Interest rates fell.", "The room is warm."]
    vectors = Embedder(NAME).embed(texts)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    later = Embedder(NAME)
    later._compute = None  # a second computation would raise
    assert later.embed(texts).tolist() == vectors.tolist()


def test_the_end_of_a_long_state_is_not_lost():
    rooms = "".join(f"Room {room}: 22 degrees Celsius\n" for room in range(118))
    cold, hot = Embedder(NAME).embed([f"{rooms}Outside: {degrees} degrees" for degrees in (-20, 35)])
    assert np.linalg.norm(cold - hot) > 0.005


def test_the_paper_preset_retrieves_by_sentence_embeddings():
    done = run(
        quick(preset="paper", steps=1, demo_count=40, start="01-20"),
        model=ScriptedModel(["[5, 5, 5, 5, 5, 5]"]),
    )
    trace = next(done.transitions()).decision.trace
    assert done.settings.prompt.encoder == "sentence"
    assert (len(trace["nearest"]), len(trace["representative"])) == (2, 2)
