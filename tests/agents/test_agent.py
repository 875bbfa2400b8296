"""The controller that tries plans, through the real client."""

import json

import pytest
from chat_server import ChatServer, calling, failure
from command import zonepilot
from parts import quick

from zonepilot import load_run, run

TRY = ("try_plan", {"stages": [{"steps": 1, "valve": [0.1]}, {"steps": 3, "valve": [0]}]})
ACT = ("act", {"settings": {"valve": [0.1]}, "reason": "As tried."})
PRICES = {"prompt_usd_per_million": 1, "completion_usd_per_million": 1, "retries": 0, "max_tokens": 256}


def settings_at(server, **values):
    served = {"model": "openai:m", "base_url": server.url, "chat": PRICES}
    return quick(**{"controller": "agent", "building": "House", "steps": 1} | served | values)


def played(script, **values):
    with ChatServer(script) as server:
        return run(settings_at(server, **values)), server.requests


@pytest.mark.slow
def test_what_it_tried_comes_true_and_is_recorded_and_counted():
    done, requests = played(lambda request: calling(ACT if request.results else TRY), steps=3)
    last = list(done.transitions())[-1]
    (tried,), (acted,) = (each["tool_calls"] for each in last.decision.trace["calls"])
    foreseen_c = json.loads(tried["result"])["stages"][0]["zone_temp_c"]
    assert last.next_observation.zone_temp_c == pytest.approx(foreseen_c, abs=0.006)
    assert (acted["name"], last.decision.reasons[0], len(requests)) == ("act", "As tried.", 6)
    assert (done.summary["decisions"]["model"], done.summary["prompt_tokens"]) == (3, 6000)


@pytest.mark.parametrize(
    ("script", "source", "requests"),
    [
        ([calling(("act", {"settings": {"valve": [0, 0]}})), calling(ACT)], "repaired", 2),
        (["I would heat.", calling(ACT)], "repaired", 2),
        ([calling(TRY)] * 5 + [calling(ACT)], "model", 6),
        ([calling(TRY)], "fallback", 7),
        ([calling(("act", {"settings": {"valve": [7]}}))], "fallback", 7),
        ([calling(ACT, finish_reason="length")], "fallback", 2),
        ([calling(TRY), failure(503)], "fallback", 2),
    ],
)
def test_repairs_and_fallbacks_are_counted(script, source, requests):
    done, sent = played(script)
    (step,) = done.transitions()
    assert (step.decision.source, len(sent)) == (source, requests)
    assert ("problem" in step.decision.trace["calls"][-1]) == (source == "fallback")


def test_the_guard_checks_it_and_it_can_be_kept_from_the_what_if():
    hot = ("act", {"settings": {"heating_setpoint_c": [45], "cooling_setpoint_c": [50]}})
    done, (request,) = played(
        [calling(hot)], actuation="setpoint", guard=True, controller_args={"most_tries": 0}
    )
    (step,) = done.transitions()
    assert (step.decision.source, step.proposed.heating_setpoint_c[0]) == ("guard", 45)
    assert step.applied.heating_setpoint_c.max() < 32
    assert [each["function"]["name"] for each in request.body["tools"]] == ["act"]


@pytest.mark.slow
def test_it_stops_at_the_cost_cap_and_resumes_without_asking_again():
    with ChatServer(lambda request: calling(ACT if request.results else TRY)) as server:
        stopped = run(settings_at(server, steps=6, max_cost=0.012))
        assert (stopped.status, 0 < stopped.summary["steps"] < 6) == ("stopped", True)
        assert zonepilot("run", "--resume", stopped.path, "--max-cost", 1).returncode == 0
        assert load_run(stopped.path).summary["decisions"]["model"] == 6
        assert len(server.requests) <= 13


def test_a_model_with_no_tool_calls_is_refused_before_the_run():
    with pytest.raises(ValueError, match="cannot call tools"):
        run(quick(controller="agent", model="manual"))
