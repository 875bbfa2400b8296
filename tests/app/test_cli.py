import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from chat_server import ChatServer, Response, failure
from command import Forked, installed, zonepilot
from parts import GOOD

from zonepilot import load_run

QUICK = ["--steps", "4", "--set", "demo_count=200", "--set", "prompt.representative=0"]
PRICES = ["--set", "chat.prompt_usd_per_million=10", "--set", "chat.completion_usd_per_million=0"]


def on(server):
    return ["run", "--model", "openai:scripted", "--base-url", server.url, "--out", "run", *QUICK]


@pytest.mark.slow
def test_the_real_local_model_controls_the_small_office():
    result = installed("run", "--steps", "2", "--json")
    assert result.returncode == 0, result.stderr
    summary = json.loads(result.stdout)
    assert summary["decisions"] == {"model": 2, "repaired": 0, "fallback": 0, "guard": 0}
    assert summary["regret_per_step"] < 0.01 < summary["baselines"]["off"]["regret_per_step"]
    assert summary["prompt_tokens"] > 1000
    assert "2/2 04-11 01:00" in result.stderr
    assert len(json.loads(Path(summary["run_dir"], "run.json").read_text())["inputs"]["model"]) == 40


@pytest.mark.slow
def test_a_run_ends_cleanly_while_a_late_local_model_is_still_thinking():
    late = ["--guard", "--set", "safety.deadline_s=0.2", "--demos", "none", "--no-compare", "--steps", "1"]
    result = installed("run", *late, "--json")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["decisions"]["fallback"] == 1


@pytest.mark.slow
def test_a_run_prints_one_json_object():
    result = zonepilot("run", "--controller", "PI", "--json", *QUICK)
    assert set(json.loads(result.stdout)) >= {
        *("status", "run_dir", "steps", "seconds_per_decision", "reward_per_step", "optimum_per_step"),
        *("regret_per_step", "energy_kwh", "discomfort_kh", "decisions", "copy_rate"),
        *("prompt_tokens", "completion_tokens", "model_cost_usd"),
    }


@pytest.mark.slow
def test_the_manual_model_reads_standard_input_and_even_an_ascii_terminal_shows_what_it_did():
    typed = f"{GOOD}\nwhat?\n{GOOD}\n\x1b[2J\nno\n{GOOD}\n"
    result = installed("run", "--model", "manual", *QUICK, stdin=typed, PYTHONIOENCODING="ascii")
    assert result.returncode == 0, result.stderr
    rows = {name.strip(): cells for name, *cells in (line.split("|") for line in result.stdout.splitlines())}
    assert rows.keys() >= {"llm", "optimum", "mpc", "nearest", "pi", "off", "random"}
    assert rows["llm"][5].strip() == "1"
    assert "model: 2; after a retry: 1; by the fallback: 1" in result.stdout
    assert "You run the heating" in result.stderr
    assert "(fallback: " in result.stderr
    assert "\x1b" not in result.stderr + result.stdout


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGKILL, "running"), (signal.SIGINT, "stopped"), (signal.SIGTERM, "stopped")]
)
@pytest.mark.slow
def test_a_killed_run_resumes_without_asking_again(sent, status):
    waiting = threading.Event()

    def script(request):
        if len(server.requests) != 3:
            return GOOD
        waiting.set()
        return Response(fault="hang")

    with ChatServer(script) as server, Forked(*on(server)) as process:
        assert waiting.wait(120)
        process.send_signal(sent)
        result = process.result()
        assert (load_run("run").status, load_run("run").summary["steps"]) == (status, 2)
        assert sent == signal.SIGKILL or (result.returncode == 1 and "--resume" in result.stderr)
        summary = json.loads(zonepilot("run", "--resume", "run", "--json").stdout)
    assert (summary["status"], summary["steps"], len(server.requests)) == ("done", 4, 5)
    assert server.requests[3].body == server.requests[2].body


@pytest.mark.parametrize(
    "refusal", [failure(401, "Bad key sk-secret-123456"), failure(429, code="insufficient_quota")]
)
@pytest.mark.slow
def test_a_wrong_key_or_a_spent_quota_stops_the_run(refusal):
    with ChatServer([GOOD, refusal]) as server:
        result = zonepilot(
            *on(server), "--json", "--set", "chat.api_key_env=MY_KEY", MY_KEY="sk-secret-123456"
        )
    summary = json.loads(result.stdout)
    assert (result.returncode, summary["status"], summary["decisions"]["fallback"]) == (1, "failed", 0)
    assert len(server.requests) == 2
    assert "sk-secret" not in result.stdout + result.stderr + "".join(
        path.read_text() for path in Path("run").iterdir()
    )


@pytest.mark.slow
def test_max_cost_stops_a_run_and_resume_can_raise_it():
    with ChatServer([GOOD]) as server:
        assert "price" in zonepilot(*on(server), "--max-cost", "1").stderr
        # A call costs 0.01, and reserves between 0.02 and 0.03.
        stopped = zonepilot(
            *on(server), *PRICES, "--set", "prompt.strong=false", "--max-cost", "0.04", "--json"
        )
        assert (stopped.returncode, json.loads(stopped.stdout)["steps"]) == (1, 2)
        resumed = zonepilot("run", "--resume", "run", "--max-cost", "1", "--json")
    assert json.loads(resumed.stdout)["model_cost_usd"] == pytest.approx(0.04)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --building OficeSmall", "Did you mean 'OfficeSmall'?"),
        ("run --controller mcp", "Did you mean 'mpc'?"),
        ("run --controller nowhere:Mine", "Cannot import"),
        ("run --steps many", "--steps"),
        ("run --steps 0", "steps"),
        ("run --stpes 3", "--steps"),
        ("run --start 31-01", "month comes first"),
        ("run --controller pi --demos missing.npz", "missing.npz"),
        ("run --model manual --template missing.jinja", "missing.jinja"),
        ("run --config missing.toml", "missing.toml"),
        ("run --resume nowhere", "not a run's folder"),
        ("run --resume nowhere --steps 3", "--steps cannot go with it"),
        ("list bildings", "Did you mean 'buildings'?"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(arguments, message):
    result = zonepilot(*arguments.split())
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert message in result.stderr
    assert not Path("runs").exists()


def test_a_users_controller_runs_from_the_working_folder():
    Path("mine.py").write_text(
        "from zonepilot import Action, Decision\nclass Half:\n"
        "    def __init__(self, site): self.zones = len(site.zones)\n"
        "    def decide(self, observation): return Decision(action=Action(valve=[0.5] * self.zones))\n"
        "    def observe(self, transition): print('debugging')\n"
    )
    result = zonepilot("run", "--controller", "mine:Half", "--no-compare", "--json", *QUICK)
    assert json.loads(result.stdout)["energy_kwh"] == 0.5 * 8 * 6 * 4


@pytest.mark.slow
def test_prompt_calls_no_model_and_an_exported_template_can_be_edited_and_run():
    assert zonepilot("prompt", "--export-template", "mine.jinja").returncode == 0
    template = Path("mine.jinja")
    template.write_text(template.read_text().replace("You run", "You govern"))
    assert zonepilot("prompt", "--export-template", "mine.jinja").returncode == 2
    with ChatServer([GOOD]) as server:
        shown = zonepilot("prompt", *on(server)[1:5], *QUICK, "--template", "mine.jinja").stdout
        assert server.requests == []
        assert zonepilot(*on(server), "--template", "mine.jinja").returncode == 0
    assert "You govern" in shown
    assert "tokens, estimated" in shown
    assert all(message["content"] in shown for message in server.requests[0].body["messages"])


def test_list_names_what_is_built_in():
    shown = zonepilot("list").stdout
    assert all(name in shown for name in ("118 zones", "Subarctic/Arctic", "HoChiMinh", "nearest"))


@pytest.mark.slow
def test_a_run_starts_with_no_slow_part_of_scipy():
    program = "import sys, zonepilot.runs.execute; print({'scipy.signal', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
