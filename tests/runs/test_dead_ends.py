"""Damage, absurd input and a full disk end in one plain line, and leave a way to go on."""

import logging
import random
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from command import COMMAND, invoked, refusal
from parts import DATA, Cabin, quick, written

from zonepilot import load_run, run
from zonepilot.agents.demos.store import load_store
from zonepilot.agents.language import sandbox
from zonepilot.agents.language.template import Template
from zonepilot.analysis.report.page import write_report
from zonepilot.core.files import append, read_toml


@pytest.fixture
def stored():
    return Path(shutil.copytree(DATA / "format1/run", "run"))


def test_any_damage_to_a_store_is_named():
    whole, draw, messages = (DATA / "format1/demos.npz").read_bytes(), random.Random(1), set()
    for _ in range(200):
        content = bytearray(whole)
        for _ in range(3):
            content[draw.randrange(len(content))] = draw.randrange(256)
        Path("d.npz").write_bytes(content)
        try:
            load_store(Path("d.npz"))
        except ValueError as error:
            messages.add(str(error))
    assert messages == {"d.npz is not a demonstration store, or is damaged."}


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("comparison.npz", b"PK", b"XX", r"comparison\.npz is damaged\. Delete it"),
        ("steps.jsonl", b'"valve":[', b'"valve":[0,', "line 1, is damaged"),
        ("steps.jsonl", b'"decision_s":', b'"decision_s":"slow","x":', "line 1, is damaged"),
        ("steps.jsonl", b'"usage":{', b'"usage":7,"x":{', "line 1, is damaged"),
        ("steps.jsonl", b'{"observation"', b"[" * 100_000, "line 1, is damaged"),
        ("steps.jsonl", b"\n", b" ", "lacks some of the run's 2 steps"),
        ("run.json", b'"decisions"', b'"choices"', r"run\.json is damaged"),
    ],
    ids=["archive", "zones", "kind", "usage", "depth", "lost lines", "header"],
)
def test_damage_to_a_run_is_named(stored, name, old, new, message):
    (stored / name).write_bytes((stored / name).read_bytes().replace(old, new))
    with pytest.raises(ValueError, match=message):
        write_report([stored], Path("report.html"))


@pytest.mark.parametrize("text", ["a = " + "[" * 5000 + "]" * 5000, "a" + ".a" * 400 + " = 1"])
def test_deep_toml_is_refused(text):
    with pytest.raises(ValueError, match=r"deep\.toml is not valid TOML: it is nested more than 20 deep"):
        read_toml(Path(written("deep.toml", text)))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ " + "(" * 2000 + "1" + ")" * 2000 + " }}", "nested too deeply"),
        ("{% for a in [1] %}" * 30 + "{% endfor %}" * 30, "nested too deeply"),
        (
            "{% set r = range(99999) %}\n{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
            "line 2.*ran for",
        ),
        ("{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(60) }}", "ran for"),
        ("{{ 9 ** (9 ** 9) }}", "number that is too large"),
        ("{{ 'a' * 10 ** 12 }}", "longer than the limit"),
        (
            "{% set n = namespace(s='a') %}{% for i in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
            "longer",
        ),
    ],
    ids=["brackets", "blocks", "loops", "recursion", "power", "product", "doubling"],
)
def test_a_template_cannot_run_for_ever(source, message, monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_RUN_S", 0.2)
    with pytest.raises(ValueError, match=message):
        Template(source, "mine.jinja").messages()


def test_an_endless_deadline_is_simply_never_missed():
    done = run(quick(controller="pi", guard=True, safety={"deadline_s": 1e300}))
    assert (done.status, done.summary["decisions"]["fallback"]) == ("done", 0)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named():
    with pytest.raises(RuntimeError, match="Cannot write /dev/full: the disk is full"):
        append(Path("/dev/full"), b"step")


@pytest.mark.slow
def test_a_run_whose_disk_takes_no_more_says_so_and_can_be_resumed():
    flags = ["--controller", "pi", "--no-compare", "--json", "--out", "run"]
    result = subprocess.run(
        [*COMMAND, "run", *flags],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    error, advice = result.stderr.splitlines()[-2:]
    assert (result.returncode, error) == (
        1,
        f"Error: Cannot write {Path.cwd()}/run/steps.jsonl: File too large.",
    )
    assert "--resume" in advice
    assert run(load_run("run")).summary["steps"] == 24


@pytest.mark.slow
@pytest.mark.parametrize("command", [["run", "--controller", "off"], ["train", "--timesteps", "1024"]])
def test_a_folder_that_was_abandoned_at_the_start_is_used_again(command):
    Path("out").mkdir()
    for name in (".lock", "steps.jsonl", ".run.json.0a.partial"):
        Path("out", name).touch()
    assert "it has no" in refusal(command[0], "--resume", "out")
    assert invoked(*command, "--building", "OneRoom", "--out", "out").exit_code == 0


def test_a_zone_beyond_its_safety_limits_is_warned_of_once(caplog):
    caplog.set_level(logging.INFO)
    cabin = Cabin("setpoint")
    cabin.temp_c[:] = 9, 19
    limits = {"low_c": 12, "zones": {"loft": {"high_c": 18}}}
    done = run(quick(controller="schedule", guard=True, safety=limits), plant=cabin)
    said = [each for each in caplog.messages if "safety limits" in each]
    assert said == [
        "Beyond the safety limits: hall 9.0 °C, loft 19.0 °C.",
        "Back within the safety limits: hall, loft.",
    ]
    assert done.summary["warnings"] == []


def test_the_summary_counts_steps_beyond_the_safety_limits():
    done = run(quick(controller="pi", guard=True, building="OneRoom", capacity=1, safety={"low_c": 21.9}))
    assert load_run(done.path).summary["warnings"] == ["Steps that ended beyond the safety limits: room (4)."]
