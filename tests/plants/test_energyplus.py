import json
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from bad_answers import BadModel, guarded
from command import printed_json, refusal
from idf_models import hut, prototype_text
from parts import quick, written

from zonepilot import Action, Decision, load_run, run
from zonepilot.io.catalogue import epw_bytes

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("engines")]
WINTER = {"plant": "energyplus", "weather": "Cool_Humid", "start": "01-16", "steps": 24}


def worst_k(done):
    """By step and zone, how far an occupied zone is from its band."""
    rows = [(step.next_observation.zone_temp_c, step.comfort) for step in done.transitions()]
    return np.array(
        [np.abs(now - np.clip(now, band.low_c, band.high_c)) * band.occupied for now, band in rows]
    )


def test_a_prototype_follows_our_setpoints_and_is_metered():
    done = run(quick(**WINTER, controller="schedule", compare=True))
    assert len(done.site.zones) == 5  # the attic has no thermostat
    steps, own = list(done.transitions()), done.summary["baselines"]["off"]
    assert np.allclose(steps[10].applied.rows("setpoint").T, [21, 24])
    assert np.allclose(steps[10].next_observation.zone_temp_c, 22.5, atol=1.6)
    assert 0 < done.summary["gas_kwh"] < done.summary["energy_kwh"]
    assert done.summary["energy_kwh"] == pytest.approx(own["energy_kwh"], rel=0.2)
    assert done.summary["regret_per_step"] is None


def test_a_users_idf_and_epjson_give_one_result():
    Path("site.epw").write_bytes(epw_bytes("Cool_Humid"))
    Path("My office.idf").write_text(prototype_text(), encoding="cp1252", newline="\r\n")
    convert = (
        "from pyenergyplus.api import EnergyPlusAPI as A; a = A(); "
        "a.runtime.run_energyplus(a.state_manager.new_state(), ['--convert-only', 'My office.idf'])"
    )
    subprocess.run([sys.executable, "-c", convert], check=True, capture_output=True)
    flags = (
        "run",
        "--plant",
        "energyplus",
        "--weather",
        "site.epw",
        "--controller",
        "schedule",
        "--no-compare",
    )
    idf, epjson = (printed_json(*flags, "--building", f"My office.{kind}") for kind in ("idf", "epJSON"))
    assert idf["energy_kwh"] == pytest.approx(epjson["energy_kwh"], rel=0.01)
    assert idf["energy_kwh"] > 1


def test_an_engine_failure_gives_its_cause():
    broken = written("broken.idf", prototype_text() + "\nZone, Extra, north;\n")
    with pytest.raises(ValueError, match=r"EnergyPlus stopped on broken.*north"):
        run(quick(**WINTER, building=broken, controller="schedule"))


@pytest.mark.parametrize("failure", [None, KeyboardInterrupt, OSError])
def test_the_engine_ends_with_its_run_while_other_child_processes_go_on(engines, failure):
    counts = []

    def on_step(step):
        counts.append(len(engines()))
        if failure:
            raise failure

    settings = quick(**WINTER | {"steps": 1}, building=written("hut.idf", hut()), controller="schedule")
    with subprocess.Popen(
        [sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE
    ) as other:
        # What is kept holds the plant, so that garbage collection cannot be what ends the engine.
        with pytest.raises(failure) if failure else nullcontext() as kept:
            kept = run(settings, on_step=on_step)
        assert (counts, engines(), other.poll()) == ([1], [], None)
        del kept


def test_the_engine_ends_when_its_model_is_refused_after_warm_up(engines):
    with pytest.raises(ValueError, match="multiple of the model's own timestep") as kept:
        run(quick(**WINTER, building=written("hut.idf", hut()), controller="schedule", step_s=700))
    assert kept.tb is not None  # which holds the plant, so that it is not collected
    assert engines() == []


def test_an_engine_that_dies_midway_fails_the_run(engines):
    class Killer:
        def decide(self, observation):
            if observation.step == 2:
                (engine,) = engines()
                engine.kill()
            return Decision(action=Action(heating_setpoint_c=[20] * 2, cooling_setpoint_c=[25] * 2))

        def observe(self, transition):
            pass

    with pytest.raises(RuntimeError, match="EnergyPlus stopped"):
        run(quick(**WINTER, building=written("hut.idf", hut()), out="run"), controller=Killer())
    assert load_run("run").summary["steps"] == 2


def test_resume_gives_the_unbroken_result():
    whole = run(quick(**WINTER, building=written("hut.idf", hut()), controller="random", out="run")).summary
    header, steps = Path("run/run.json"), Path("run/steps.jsonl")
    header.write_text(json.dumps(json.loads(header.read_text()) | {"status": "running", "summary": None}))
    steps.write_bytes(b"".join(steps.read_bytes().splitlines(keepends=True)[:10]))
    assert run(load_run("run")).summary["energy_kwh"] == pytest.approx(whole["energy_kwh"], abs=1e-9)


def test_inputs_hash_as_in_the_first_release_so_that_its_runs_resume():
    run(quick(**WINTER | {"steps": 12}, controller="schedule", out="run"))
    inputs = json.loads(Path("run/run.json").read_text())["inputs"]
    assert (inputs["site"][:16], inputs["model or weather"][:16]) == ("69eb6b9687e7ca73", "dca5a96a6abc7b90")


def test_bad_answers_leave_no_occupied_zone_much_worse_off():
    shared = WINTER | {"steps": 48, "compare": False}
    plain_k = worst_k(run(quick(**shared, controller="schedule")))
    for kind in ("full heat", "full cooling", "zero"):
        assert (worst_k(run(guarded(**shared), model=BadModel(kind))) - plain_k).max() <= 1, kind


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--actuation", "valve"), "never valve"),
        (("--capacity", "auto"), "is for the simulator"),
        (("--building", "House"), "an IDF or an epJSON"),
        (("--controller", "mpc"), "--thermal-model"),
    ],
)
def test_what_the_engine_cannot_do_is_refused(flags, message):
    assert message in refusal("run", "--plant", "energyplus", *flags)
