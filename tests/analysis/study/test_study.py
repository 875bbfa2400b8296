import json
from pathlib import Path

import pytest
from chat_server import ChatServer
from command import printed_json, refusal, zonepilot
from parts import written
from scipy import stats
from studies import HEAD, OWN, READER, episodes, untimed, write

from zonepilot import load_run
from zonepilot.analysis.glossary import COLUMNS, ROWS
from zonepilot.analysis.study.definition import find_study, read_study, shipped_names

ONE_WORKER = ("--jobs", "1")  # each more has its own imports to do


@pytest.mark.slow
def test_differences_are_paired_and_a_failing_run_stops_no_other():
    study = write(HEAD + '[controllers]\n"=pi" = {controller = "pi"}\n"mine:Broken" = {}\n"mine:Steady" = {}')
    pi, broken, own = printed_json("study", study, *ONE_WORKER, status=1)["rows"]
    regrets = [float(row["regret_per_step"]) for row in episodes() if not row["problem"]]
    expected = stats.ttest_rel(regrets[2:], regrets[:2]).confidence_interval()
    assert (own["difference"] - own["difference_ci95"], own["difference"] + own["difference_ci95"]) == (
        pytest.approx(tuple(expected))
    )
    assert (pi["n"], own["pairs"], broken["n"], broken["failed_runs"]) == (2, 2, 0, 2)
    assert "exit status 7" in episodes()[2]["problem"]
    assert episodes()[0]["controller"] == "'=pi"
    markdown = Path("studies/trial/results.md").read_text()
    assert all(
        each in markdown for each in ("| mine:Steady | 2 |", f"=pi: (pi) {ROWS['pi']}", COLUMNS["Regret"])
    )


@pytest.mark.slow
def test_seeds_vary_the_start_and_the_demonstrations_and_runs_on_one_worker_share_no_state():
    controllers = 'seeds = [0, 1]\ncontrollers = ["nearest", "mine:Unseeded"]\n'
    study = write(controllers + 'settings = {steps = 1, demo_count = 100, compare = "optimum"}')
    printed_json("study", study, *ONE_WORKER)
    steps = (next(load_run(f"studies/trial/runs/{row['run']}").transitions()) for row in episodes())
    first, second, own_first, own_second = steps
    assert (first.observation.zone_temp_c != second.observation.zone_temp_c).all()
    assert first.decision.trace != second.decision.trace
    assert own_first.decision.trace["decisions"] == own_second.decision.trace["decisions"] == 1
    assert own_first.decision.trace["draw"] != own_second.decision.trace["draw"]


@pytest.mark.slow
def test_finished_runs_are_skipped_and_an_edit_makes_new_runs_of_own_controllers_alone():
    def runs_to_do():
        return printed_json("study", study, "--dry-run")["runs_to_do"]

    study = write(READER + 'controllers.off = {}\nvariants.a = {inputs = ["more"]}')
    Path("files/more").mkdir()
    before = printed_json("study", study, *ONE_WORKER)["rows"]
    Path("files/mine.py").write_text(OWN.replace("0.05", "0.125"))
    assert runs_to_do() == 1
    Path("files/mine.py").write_text(OWN)
    assert runs_to_do() == 0
    Path("files/more/new.txt").touch()
    assert runs_to_do() == 1
    Path("files/more/new.txt").unlink()
    Path("files/data/valve.txt").write_text("0.25")
    after = printed_json("study", study, *ONE_WORKER)["rows"]
    assert after[0]["energy_kwh"] > before[0]["energy_kwh"]
    assert after[1]["seconds_per_decision"] == before[1]["seconds_per_decision"] > 0  # it was not run again
    Path("files/data/valve.txt").unlink()
    assert "no file or folder" in printed_json("study", study, "--dry-run", status=2)["warnings"][0]


@pytest.mark.slow
def test_force_makes_a_finished_run_again_and_keeps_the_old_one():
    study = write('settings.steps = 2\ncontrollers = ["mine:Reader"]')
    (before,) = printed_json("study", study, *ONE_WORKER)["rows"]
    Path("files/data/valve.txt").write_text("0.25")
    assert printed_json("study", study, "--force", "--dry-run")["runs_to_do"] == 1
    (after,) = printed_json("study", study, "--force")["rows"]
    (old,) = Path("studies/trial/discarded").glob("*/1")
    assert load_run(old).summary["energy_kwh"] == before["energy_kwh"] < after["energy_kwh"]


@pytest.mark.slow
def test_whatever_is_damaged_is_made_again():
    study = write('seeds = [0, 1, 2, 3]\nsettings = {steps = 2, building = "OneRoom"}\ncontrollers = ["off"]')
    before = printed_json("study", study, *ONE_WORKER)["rows"]
    cut, gutted, unresumable, sound = (Path("studies/trial/runs", row["run"]) for row in episodes())
    (cut / "run.json").write_text('{"format": 1, "sett')
    for folder, change in ((gutted, {"summary": {"steps": 2}}), (unresumable, {"status": "stopped"})):
        (folder / "run.json").write_text(json.dumps(json.loads((folder / "run.json").read_text()) | change))
    (unresumable / "steps.jsonl").write_text("nonsense\n")
    Path("studies/trial/study.json").write_text("{")
    again = zonepilot("study", study, *ONE_WORKER, "--json")
    assert untimed(json.loads(again.stdout)["rows"]) == untimed(before)
    assert again.stderr.count("its record cannot be read") == 3
    assert not Path("studies/trial/discarded", sound.name).exists()


def test_another_programs_study_json_is_not_written_over():
    Path("theirs").mkdir()
    Path("theirs/study.json").write_text("[]")
    assert "damaged" in refusal("study", write('controllers = ["off"]'), "--out", "theirs")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('controllers = ["mcp"]', "Did you mean 'mpc'"),
        ('controllers = ["pi"]\nseed = [1]', "Did you mean 'seeds'"),
        ('controllers = ["pi"]\nseeds = [1, 1]', "listed twice"),
        ('controllers = ["pi"]\ncompare_to = {controller = "mpc"}', "names no controller"),
        ('controllers.pi = {controller = "pi", inputs = "gains.json"}', "inputs is a list"),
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


@pytest.mark.slow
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
    with ChatServer(['{"facts": ["none"]}']) as server:
        flags = ("study", "notes.toml", "--model", "openai:any", "--base-url", server.url, *ONE_WORKER)
        assert printed_json(*flags, "--dry-run")["notes_to_read"] == 1
        untold, told, read = (row["regret_per_step"] for row in printed_json(*flags)["rows"])
        assert printed_json(*flags, "--dry-run")["runs_to_do"] == 0
    assert len(server.requests) == 5
    assert told < 0.02 < untold == pytest.approx(read)


@pytest.mark.slow
def test_a_cost_that_lacks_a_price_for_gas_says_so():
    pytest.importorskip("pyenergyplus")
    written("tariff.toml", "price_per_kwh = 0.1\n")
    settings = (
        'plant = "energyplus", weather = "Cool_Humid", start = "01-16", steps = 8, tariff = "tariff.toml"'
    )
    written("gas.toml", f'controllers = ["off"]\nsettings = {{ {settings} }}\n')
    assert "no price for gas" in zonepilot("study", "gas.toml").stdout
