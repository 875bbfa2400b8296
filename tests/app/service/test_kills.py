"""A few of the benchmark's kills."""

import random
import runpy
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from served import Served, eventually, site_file

pytestmark = pytest.mark.slow
BENCHMARK = str(Path(__file__).parents[3] / "benchmarks" / "kills.py")


def test_kills_at_random_moments_lose_nothing():
    tally = Counter()
    assert runpy.run_path(BENCHMARK)["one_state"](3, random.Random(1), tally) == []
    assert tally["acknowledged: note"]


def test_the_benchmark_sees_what_is_lost():
    benchmark = runpy.run_path(BENCHMARK)
    with closing(Served(site_file(), speed=18_000)) as service:
        clients = benchmark["Clients"](service, random.Random(1))
        clients.people()
        eventually(lambda: service.rows("SELECT 1 FROM checkpoint WHERE step > 1"))
        assert clients.losses() == []
        service.rows("UPDATE keys SET revoked = 1 WHERE role != 'operator'")
        assert "('link', " in " ".join(clients.losses())
        service.stop()
        assert benchmark["damage"](service.state) == []
        service.rows("UPDATE checkpoint SET step = step - 1")
        assert "What was learnt" in " ".join(benchmark["damage"](service.state))
