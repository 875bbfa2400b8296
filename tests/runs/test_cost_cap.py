"""`max_cost` is never passed, by the count of the server that would send the bill."""

import time

import pytest
from chat_server import ChatServer, Response, completion, failure
from command import Forked, refusal, wait_until
from parts import GOOD, ScriptedModel, quick, written

from zonepilot import load_run, run
from zonepilot.runs.record.calls import committed_usd

PRICES = {"prompt_usd_per_million": 1, "completion_usd_per_million": 100}
OLD, NEW = "max_tokens", "max_completion_tokens"
CAP_REACHED = failure(
    400,
    "Could not finish the message because max_tokens or model output limit was reached. "
    "Please try again with higher max_tokens.",
)


class Biller:
    """Reads 500 tokens, and writes as many as it may, up to 2,000."""

    def __init__(self, respond):
        self.respond, self.usd = respond, 0.0

    def __call__(self, request):
        tokens = min(request.body["max_completion_tokens"], 2000)
        self.usd += (500 + 100 * tokens) / 1e6
        return self.respond({"prompt_tokens": 500, "completion_tokens": tokens})


def capped(server, usd=1.0, chat=(), **values):
    chat = PRICES | dict(chat)
    return quick(model="openai:m", base_url=server.url, max_cost=usd, chat=chat, demos="none", **values)


def late(usage):
    time.sleep(0.05)
    return completion("No list.", usage=usage)


ANSWERS = {
    "good": (lambda usage: completion(GOOD, usage=usage), {}),
    "late": (late, {"guard": True, "safety": {"deadline_s": 0.01}}),
    "no choices": (lambda usage: Response({"choices": [], "usage": usage}), {}),
    "an error with usage": (lambda usage: Response({"error": {"code": 503}, "usage": usage}), {}),
    "no usage": (lambda usage: completion(GOOD, usage=None), {}),
    "a gateway's timeout": (lambda usage: failure(504), {}),
    "an error for reaching the cap": (lambda usage: CAP_REACHED, {}),
    "dropped": (lambda usage: Response(fault="drop"), {}),
    "timed out": (lambda usage: Response(fault="hang"), {"chat": {"timeout_s": 0.3}}),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ANSWERS)
def test_the_bill_stays_under_the_cap(kind):
    respond, values = ANSWERS[kind]
    with ChatServer(biller := Biller(respond)) as server:
        done = run(capped(server, steps=20_000, max_failures=1000, **values))
        time.sleep(0.2)  # for a late decision that would ask again
    assert (done.status, "--max-cost 1" in done.summary["message"]) == ("stopped", True)
    assert 0.2 < biller.usd <= committed_usd(done.path) + 1e-9 <= 1 + 1e-9


def test_a_reply_with_usage_and_no_choices_is_counted():
    with ChatServer(biller := Biller(ANSWERS["no choices"][0])) as server:
        summary = run(capped(server, 10, steps=2)).summary
    assert (summary["completion_tokens"], summary["model_cost_usd"]) == (4000, pytest.approx(biller.usd))


@pytest.mark.parametrize("cut", [completion("Let me think", finish_reason="length"), CAP_REACHED])
def test_a_reply_that_the_cap_cut_short_is_not_held_against_the_model(cut):
    with ChatServer([cut]) as server:
        summary = run(capped(server, 0.1)).summary
    assert (summary["status"], summary["steps"], len(server.requests)) == ("stopped", 0, 1)


def test_a_cap_below_one_call_makes_none():
    with ChatServer([GOOD]) as server:
        done = run(capped(server, 0.001))
    assert (done.status, done.summary["steps"], server.requests) == ("stopped", 0, [])


def test_refused_calls_cost_nothing():
    with ChatServer([failure(429)] * 6 + [GOOD]) as server:
        summary = run(capped(server, chat={"retries": 2})).summary
    assert (summary["status"], summary["unconfirmed_cost_usd"]) == ("done", 0)
    assert summary["model_cost_usd"] == pytest.approx(2 * 0.003)


def test_the_cap_on_a_reply_is_never_dropped():
    with ChatServer([failure(400, "max_tokens is too large")]) as server:
        with pytest.raises(RuntimeError, match=r"Set a lower chat\.max_tokens"):
            run(capped(server))
        assert all({OLD, NEW} <= each.body.keys() for each in server.requests)


def forbidden(name):
    detail = [{"type": "extra_forbidden", "loc": ["body", name], "msg": "Extra inputs are not permitted"}]
    return Response({"object": "error", "message": {"detail": detail}}, 422)


def too_large(limit, requested):
    return failure(
        429,
        f"Request too large for m in organization o on tokens per min (TPM): Limit {limit}, "
        f"Requested {requested}. The input or output tokens must be reduced in order to run successfully.",
        code="rate_limit_exceeded",
    )


UNSUPPORTED = failure(400, f"Unsupported parameter: '{OLD}' is not supported. Use '{NEW}' instead.")
NOT_BOTH = failure(400, f"Setting '{OLD}' and '{NEW}' at the same time is not supported.")
OUT_OF_RANGE = failure(400, f"Invalid {OLD} value, the valid range of {OLD} is [1, 1024]")
# The one name that each honours, and its refusal of a request's body, if it has one.
HOSTS = {
    "DeepSeek": (OLD, lambda body: None),
    "ignores the old name": (NEW, lambda body: None),
    "Mistral": (OLD, lambda body: NEW in body and forbidden(NEW)),
    "a proxy of a reasoning model": (NEW, lambda body: OLD in body and UNSUPPORTED),
    "takes one name at a time": (NEW, lambda body: OLD in body and NEW in body and NOT_BOTH),
    "gives no reason": (OLD, lambda body: NEW in body and failure(400, "Invalid argument.")),
    "has a lower ceiling": (OLD, lambda body: body.get(OLD, 0) > 1024 and OUT_OF_RANGE),
    "has a low rate limit": (NEW, lambda body: body.get(NEW, 0) > 1500 and too_large(90_000, 90_001)),
}


@pytest.mark.parametrize("host", HOSTS)
def test_the_bill_stays_under_the_cap_whichever_name_the_host_honours(host):
    (name, refusal_of), bills, refusals = HOSTS[host], [], []

    def script(request):
        if refused := refusal_of(request.body):
            refusals.append(len(bills))
            return refused
        tokens = min(request.body.get(name, 50_000), 50_000 if bills else 20)
        bills.append((500 + 100 * tokens) / 1e6)
        return completion(GOOD, usage={"prompt_tokens": 500, "completion_tokens": tokens})

    with ChatServer(script) as server:
        done = run(capped(server, 0.5, steps=50))
    assert (done.status, done.summary["steps"] >= 2, any(refusals)) == ("stopped", True, False)
    assert 0.2 < sum(bills) <= 0.5


def test_a_host_that_refuses_both_names_is_never_asked_without_a_cap():
    def script(request):
        return next((forbidden(name) for name in (NEW, OLD) if name in request.body), GOOD)

    with ChatServer(script) as server:
        with pytest.raises(RuntimeError, match="Run without --max-cost"):
            run(capped(server))
        assert len(server.requests) == 2
        assert run(capped(server, None)).status == "done"


@pytest.mark.parametrize(
    "long",
    [
        completion(GOOD, usage={"prompt_tokens": 500, "completion_tokens": 400}),
        completion("think " * 400 + f"\n{GOOD}", usage=None),
    ],
)
def test_a_host_that_ignores_both_names_is_not_asked_again(long):
    with ChatServer([long]) as server:
        done = run(capped(server, chat={"max_tokens": 300}))
    assert (done.status, done.summary["steps"], len(server.requests)) == ("stopped", 1, 1)
    assert "under a cap of 300, so --max-cost cannot be kept" in done.summary["message"]


@pytest.mark.parametrize("usd", [None, 10])
def test_a_reply_that_reached_its_cap_fails_one_step_and_the_cap_stays(usd):
    with ChatServer([CAP_REACHED, GOOD]) as server:
        done = run(capped(server, usd, steps=2))
    assert (done.status, [each.body[NEW] for each in server.requests]) == ("done", [8192, 8192])
    assert done.summary["unconfirmed_cost_usd"] > 0.8192


@pytest.mark.parametrize("usd", [None, 100])
def test_a_prompt_beyond_the_rate_limit_is_shortened_and_never_sent_again(usd):
    def script(request):
        size = len(request.prompt)
        return too_large(90_000, 90_001) if size > len(server.requests[0].prompt) + 300 else GOOD

    with ChatServer(script) as server:
        summary = run(capped(server, usd, steps=6)).summary
    bodies = [str(each.body) for each in server.requests]
    assert len(set(bodies)) == len(bodies) > 6
    assert (summary["status"], summary["trimmed_prompts"] > 0) == ("done", True)


@pytest.mark.slow
def test_a_call_that_a_kill_cut_off_still_counts():
    with ChatServer([Response(fault="hang"), GOOD]) as server:
        flags = [f"--set=chat.{key}={value}" for key, value in (PRICES | {"max_tokens": 200}).items()]
        flags += ["--model", "openai:m", "--base-url", server.url, "--demos", "none", "--out", "run"]
        with Forked("run", *flags, "--max-cost", "0.03"):
            wait_until(lambda: server.requests)
        resumed = run(load_run("run"))
    assert (resumed.status, len(server.requests)) == ("stopped", 1)
    assert 0.02 < resumed.summary["unconfirmed_cost_usd"] < 0.03


@pytest.mark.slow
def test_an_own_model_with_prices_is_capped_from_its_first_call(caplog):
    model = ScriptedModel([GOOD])
    assert run(quick(max_cost=0.005, chat=PRICES), model=model).status == "stopped"
    assert (model.requests, caplog.text.count("To make it strict")) == ([], 0)
    run(quick(max_cost=0.005), model=model)
    assert (len(model.requests), caplog.text.count("To make it strict")) == (1, 1)


@pytest.mark.slow
def test_a_cap_on_an_own_controller_is_refused():
    written("mine.py", "class Mine:\n    decide = observe = print\n")
    assert "cannot be kept" in refusal("run", "--controller", "mine:Mine", "--max-cost", "1")
