import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from chat_server import ChatServer
from command import COMMAND, printed_json, refusal, wait_until, zonepilot
from parts import GOOD
from scipy import stats

from zonepilot import load_run
from zonepilot.study.definition import find_study, read_study, shipped_names

HEAD = 'starts = ["01-15", "07-15"]\nsettings = {steps = 3, demo_count = 100, prompt.representative = 0}\n'
OWN = """
import os, time
from pathlib import Path
from zonepilot import Action, Decision

class Steady:
    def decide(self, observation):
        gate = os.environ.get("GATE")
        if gate and observation.step == 2:
            Path(gate, str(os.getppid())).touch()
            while not Path(gate, "open").exists():
                time.sleep(0.02)
        return Decision(action=Action(valve=[0.05] * 6))

    def observe(self, transition):
        pass

class Broken(Steady):
    def decide(self, observation):
        os._exit(7)
"""


def write(text):
    Path("files").mkdir(exist_ok=True)
    Path("files/mine.py").write_text(OWN)
    Path("files/trial.toml").write_text(text)
    return "files/trial.toml"


def episodes(folder="studies/trial"):
    with Path(folder, "episodes.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_differences_are_paired_and_a_failing_run_stops_no_other():
    study = write(HEAD + '[controllers]\n"=pi" = {controller = "pi"}\n"mine:Steady" = {}\n"mine:Broken" = {}')
    pi, own, broken = printed_json("study", study, status=1)["rows"]
    regrets = [float(row["regret_per_step"]) for row in episodes()[:4]]
    expected = stats.ttest_rel(regrets[2:], regrets[:2]).confidence_interval()
    assert (own["difference"] - own["difference_ci95"], own["difference"] + own["difference_ci95"]) == (
        pytest.approx(tuple(expected))
    )
    assert (pi["n"], own["pairs"], broken["n"], broken["failed_runs"]) == (2, 2, 0, 2)
    assert "exit status 7" in episodes()[-1]["problem"]
    assert episodes()[0]["controller"] == "'=pi"
    assert "| mine:Steady | 2 |" in Path("studies/trial/results.md").read_text()


def test_finished_runs_are_skipped_and_an_edit_never_gives_a_stale_result():
    study = write(HEAD + 'controllers = ["off", "mine:Steady"]')
    before = printed_json("study", study)["rows"]
    assert printed_json("study", study, "--dry-run")["runs_to_do"] == 0
    Path("files/mine.py").write_text(OWN.replace("0.05", "0.125"))
    assert printed_json("study", study, "--dry-run")["runs_to_do"] == 2
    after = printed_json("study", study)["rows"]
    assert after[0] == before[0]
    assert after[1]["regret_per_step"] != before[1]["regret_per_step"]


def test_seeds_vary_the_start_and_the_demonstrations():
    printed_json(
        "study", write('seeds = [0, 1]\ncontrollers = ["nearest"]\nsettings = {steps = 1, demo_count = 100}')
    )
    first, second = (next(load_run(f"studies/trial/runs/{row['run']}").transitions()) for row in episodes())
    assert (first.observation.zone_temp_c != second.observation.zone_temp_c).all()
    assert first.decision.trace != second.decision.trace


def test_the_budget_bounds_the_whole_study_and_a_larger_one_finishes_it():
    study = write(HEAD + 'controllers = ["llm"]\n[variants]\nown = {template = "own.jinja"}\nbuilt_in = {}')
    Path("files/own.jinja").write_text("Rooms: {{ now.zone_temp_c | numbers }}")
    with ChatServer([GOOD]) as server:  # each call costs a cent
        prices = ["--set", "chat.prompt_usd_per_million=10", "--set", "chat.completion_usd_per_million=0"]
        arguments = ["study", study, "--model", "openai:scripted", "--base-url", server.url, *prices]
        forecast = printed_json(*arguments, "--dry-run")
        assert (forecast["runs"], server.requests) == (4, [])
        assert forecast["model_cost_usd"] == pytest.approx(forecast["prompt_tokens"] * 1e-5)
        printed_json(*arguments, "--max-cost", "0.085", "--jobs", "2", status=1)
        assert 5 <= len(server.requests) <= 8
        rows = printed_json(*arguments, "--max-cost", "1")["rows"]
    assert len(server.requests) == 12
    assert sum(request.prompt.startswith("Rooms: ") for request in server.requests) == 6
    assert sum(row["model_cost_usd"] for row in rows) == pytest.approx(0.12)


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(tmp_path):
    study = write(HEAD + 'controllers = ["mine:Steady", "nearest"]')
    here = printed_json("study", study, "--out", "here")["rows"]
    gate, address_file = tmp_path / "gate", tmp_path / "scheduler.json"
    gate.mkdir()

    def dask(role, *arguments, name):
        (tmp_path / name).mkdir()
        return subprocess.Popen(
            [
                *("env", f"GATE={gate}", f"ZONEPILOT_CACHE={tmp_path / name}"),
                *(Path(sys.executable).with_name("dask"), role, "--host", "127.0.0.1", "--no-dashboard"),
                *("--dashboard-address", "127.0.0.1:0", "--scheduler-file", address_file, *arguments),
            ],
            cwd=tmp_path / name,
            stderr=subprocess.DEVNULL,
        )

    processes = [dask("scheduler", "--port", "0", name="scheduler")]
    try:
        processes += [dask("worker", "--nthreads", "1", "--no-nanny", name=name) for name in "ab"]
        wait_until(lambda: address_file.exists() and address_file.read_text().rstrip().endswith("}"))
        address = json.loads(address_file.read_text())["address"]
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=100)
        command = [*COMMAND, "study", study, "--cluster", address, "--out", "there", "--json"]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE))
        wait_until((gate / str(processes[1].pid)).exists)
        processes[1].kill()
        (gate / "open").touch()
        there = json.loads(processes[-1].communicate(timeout=200)[0])["rows"]
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert there == here


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('controllers = ["mcp"]', "Did you mean 'mpc'"),
        ('controllers = ["pi"]\nseed = [1]', "Did you mean 'seeds'"),
        ('controllers = ["pi"]\nseeds = [1, 1]', "listed twice"),
        ('controllers = ["pi"]\ncompare_to = {controller = "mpc"}', "names no controller"),
        ('format = 2\ncontrollers = ["pi"]', "Upgrade"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_anything_runs(text, cause):
    assert cause in refusal("study", write(text))
    assert not Path("studies").exists()


@pytest.mark.parametrize("name", shipped_names())
def test_a_shipped_study_takes_any_model(name):
    path = find_study(name)
    cells = read_study(path, {}).cells(path.parent, {"model": "openai:other"})
    assert {cell.settings.model for cell in cells} == {"openai:other"}
    assert name in zonepilot("list", "studies").stdout


def test_the_documents_study_reads_its_notes_once_and_scores_by_the_truth():
    """The model is a mock that finds no rule, so MPC is left as untold as with no documents."""
    folder = find_study("documents").parent / "documents"
    study = f"""
        settings = {{ steps = 6, building = '{folder}/Institute.toml', weather = "Mixed_Humid" }}
        starts = ["01-19"]
        variants.notes = {{ docs = '{folder}/manuals/relevant', true_comfort = '{folder}/truth.toml' }}
        controllers.untold = {{ controller = "mpc", comfort = '{folder}/told.toml' }}
        controllers.told = {{ controller = "mpc", comfort = '{folder}/truth.toml' }}
        controllers.read = {{ controller = "mpc", comfort = '{folder}/told.toml', rules = true }}
    """
    Path("notes.toml").write_text(study)
    with ChatServer(['{"kind": "report", "room": "unknown"}']) as server:
        flags = ("study", "notes.toml", "--model", "openai:any", "--base-url", server.url)
        assert printed_json(*flags, "--dry-run")["notes_to_read"] == 1
        untold, told, read = (row["regret_per_step"] for row in printed_json(*flags)["rows"])
        assert printed_json(*flags, "--dry-run")["runs_to_do"] == 0
    assert len(server.requests) == 5
    assert told < 0.02 < untold == pytest.approx(read)
