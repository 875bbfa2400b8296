"""On a real Dask scheduler and workers, on loopback, each in a folder of its own."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest
from chat_server import ChatServer, Response
from command import Forked, printed_json, refusal, wait_until, zonepilot
from distributed import Client
from studies import CENT, HEAD, PAID, READER, episodes, priced, untimed, write

pytestmark = pytest.mark.slow


class Dask:
    def __init__(self, folder, stack):
        self.gate, self._folder, self._stack, self.processes = folder / "gate", folder, stack, []
        self.gate.mkdir()
        self._file = folder / "scheduler.json"
        self._start("scheduler", "--port", "0")
        wait_until(lambda: self._file.exists() and self._file.read_text().rstrip().endswith("}"))
        self.address = json.loads(self._file.read_text())["address"]

    def workers(self, count):
        started = [self._start("worker", "--nthreads", "1", "--no-nanny") for _ in range(count)]
        with Client(self.address) as client:
            client.wait_for_workers(count, timeout=100)
        return started

    def wait_at_gate(self, worker):
        wait_until((self.gate / str(self.processes.index(worker))).exists)

    def study(self, *arguments, **environment):
        flags = ("--cluster", self.address, "--json")
        return self._stack.enter_context(Forked("study", *arguments, *flags, **environment))

    def _start(self, role, *arguments):
        own = self._folder / f"{role}-{len(self.processes)}"
        own.mkdir()
        process = Forked(
            *("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
            *("--scheduler-file", self._file, *arguments),
            program=f"distributed.cli.dask_{role}:main",
            cwd=own,
            GATE=str(self.gate),
            WORKER=str(len(self.processes)),
            ZONEPILOT_CACHE=str(own),
        )
        self.processes.append(self._stack.enter_context(process))
        return process


@pytest.fixture
def dask(tmp_path):
    with ExitStack() as stack:
        yield Dask(tmp_path, stack)


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(dask):
    own = 'controllers.own = {controller = "mine:Reader", inputs = ["data"]}'
    study = write(HEAD + 'controllers."mine:Steady" = {}\ncontrollers.nearest = {}\n' + own)
    here = printed_json("study", study, "--out", "here", "--jobs", "1")["rows"]
    doomed, _ = dask.workers(2)
    there = dask.study(study)
    dask.wait_at_gate(doomed)
    doomed.kill()
    (dask.gate / "open").touch()
    result = there.result()
    assert result.returncode == 0, result.stderr
    assert untimed(json.loads(result.stdout)["rows"]) == untimed(here)


def test_a_dead_workers_allowance_counts_as_spent_then_and_later(dask):
    with ChatServer([CENT, CENT, Response(fault="hang"), CENT]) as server:
        arguments = [write(PAID), *priced(server), "--max-cost"]
        (doomed,) = dask.workers(1)
        study = dask.study(*arguments, "0.035")
        wait_until(lambda: len(server.requests) == 3)
        doomed.kill()
        dask.workers(1)
        result = study.result()
        assert "Its worker died" in result.stderr
        assert (result.returncode, episodes()[0]["problem"]) == (1, "Not finished within --max-cost.")
        printed_json("study", *arguments, "0.035", status=1)
        assert len(server.requests) == 3
        said = dask.study(*arguments, "1").result().stderr
        assert "Counted against --max-cost 1: $0.065." in said
        assert len(server.requests) == 6


def test_a_cluster_with_no_workers_is_named_at_the_start_and_later(dask):
    study = write(HEAD + 'controllers = ["mine:Steady"]')
    assert "has no workers" in zonepilot("study", study, "--cluster", dask.address).stderr
    (doomed,) = dask.workers(1)
    going = dask.study(study, DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT="1s")
    dask.wait_at_gate(doomed)
    doomed.kill()
    result = going.result()
    assert "no workers left. Waiting 1 s" in result.stderr
    assert result.returncode == 1
    assert ["has no workers" in row["problem"] for row in episodes()] == [True, True]


def test_an_input_outside_the_studys_folder_is_refused():
    Path("outside.txt").touch()
    arguments = [write(READER), "--set", 'inputs=["../outside.txt"]', "--cluster", "no address"]
    assert "../outside.txt cannot be sent" in refusal("study", *arguments)
