"""A few of the benchmark's kills."""

import random
import runpy
from collections import Counter
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
BENCHMARK = str(Path(__file__).parents[3] / "benchmarks" / "kills.py")


def test_kills_at_random_moments_lose_nothing():
    tally = Counter()
    assert runpy.run_path(BENCHMARK)["one_state"](3, random.Random(1), tally) == []
    assert tally["acknowledged: note"]


def test_the_benchmark_sees_what_is_lost():
    def tamper(service):
        service.rows("UPDATE keys SET revoked = 1 WHERE role != 'operator'")
        service.rows("UPDATE checkpoint SET step = step - 1")

    problems = " ".join(runpy.run_path(BENCHMARK)["one_state"](2, random.Random(1), Counter(), tamper=tamper))
    assert "('link', " in problems
    assert "What was learnt" in problems
