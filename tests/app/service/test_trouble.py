"""A full disk, models that are slow or dear, and steps that stop."""

import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from chat_server import ChatServer, Response, completion
from served import eventually, site_file

from zonepilot.app.service.health import Health, beat

SPEED, GYM = 18_000, "PERIMETER_ZN_4"  # twenty steps a second
BANDS = f"Setpoints: {[21, 24] * 5}"


@pytest.fixture
def heartbeat():
    """A secret address on loopback, and the paths that have been called there."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            calls.append(self.path)
            self.send_error(500)

        def log_message(self, *arguments):
            pass

    calls = []
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/s3cret", calls
        server.shutdown()


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="It sets another process's limit.")
def test_a_full_disk_stops_no_step_and_the_record_catches_up(serve):
    def steps():
        return service.get("/building")["steps"]

    service = serve(site_file(controller="schedule"), speed=SPEED)
    service.wait_steps(2)
    process = psutil.Process(service.process.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (4000, usual[1]))
    eventually(lambda: "disk" in service.alarms())
    assert service.client.post("/api/notes", json={"text": "The gym is closed."}).status_code == 507
    shadow = service.client.put("/api/modes", json={"zones": {GYM: 0}, "mode": "shadow"})
    assert (shadow.status_code, service.zones()[GYM]["mode"]) == (507, "control")
    assert "a restart would undo it" in service.post("/hand-back")["message"]
    first = steps()
    eventually(lambda: steps() > first + 5)
    assert {each["holder"] for each in service.zones().values()} == {"building"}
    assert service.client.get("/healthz").is_success

    process.rlimit(psutil.RLIMIT_FSIZE, usual)
    service.wait_steps(1)
    eventually(lambda: service.rows("SELECT 1 FROM alarms WHERE key = 'disk' AND cleared IS NOT NULL"))
    service.restart()
    assert (service.get("/building")["hand_back"]["is_on"], service.get("/notes")) == (True, [])
    assert service.rows("SELECT count(*) = max(id) FROM steps") == [(1,)]
    assert service.rows("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.slow
def test_models_that_hang_hold_up_no_step(serve):
    with ChatServer([Response(fault="hang")]) as model:
        values = {"controller": "llm", "model": "openai:m", "base_url": model.url, "demos": "none"}
        file = site_file(supervisor={"reader": "openai:reader"}, safety={"deadline_s": 0.2}, **values)
        service = serve(file, speed=SPEED)
        service.post("/notes", text="The gym is closed tomorrow.")
        eventually(lambda: {each.body["model"] for each in model.requests} == {"m", "reader"})
        service.wait_steps(10)
        assert service.get("/notes/1")["state"] == "reading"
        assert "keeps failing" in service.alarms()["controller"]
        assert service.stop(signal.SIGTERM) == 0


@pytest.mark.slow
def test_at_max_cost_it_stops_and_says_so_until_that_is_raised(serve, heartbeat):
    def edit(max_cost):
        values = {"controller": "llm", "model": "openai:m", "base_url": model.url, "demos": "none"}
        chat = {"prompt_usd_per_million": 0, "completion_usd_per_million": 100, "max_tokens": 100}
        watched = {"webhook_env": "HOOK", "service": {"heartbeat_env": "BEAT"}}
        return site_file(max_cost=max_cost, chat=chat, **values, **watched)

    reply = completion(BANDS, usage={"prompt_tokens": 1000, "completion_tokens": 100})  # a cent
    with ChatServer([reply]) as model, ChatServer([Response({})]) as hook:
        service = serve(edit(0.035), speed=SPEED, HOOK=hook.url, BEAT=heartbeat[0])
        eventually(
            lambda: any("max_cost" in each.body["raised"].get("stopped", "") for each in hook.requests)
        )
        assert (service.client.get("/healthz").status_code, len(model.requests)) == (503, 3)
        service.speed = 1
        service.restart(signal.SIGTERM)
        eventually(lambda: service.get("/building")["status"] == "stopped")
        assert len(model.requests) == 3
        heartbeat[1].clear()
        edit(1)
        eventually(lambda: service.client.get("/healthz").is_success and not service.alarms())
        eventually(lambda: "status 500" in service.logged)
    assert heartbeat[1] == ["/s3cret"]
    assert "s3cret" not in service.logged + str(service.get("/log"))
    assert [each["decision"]["sources"][0] for each in service.steps()] == ["model"] * 3


def test_the_heartbeat_stops_when_a_step_is_overdue(heartbeat, monkeypatch):
    health, (url, calls), now = Health(), heartbeat, time.monotonic()
    beat(url, health)
    health.stepped(900, 120)
    beat(url, health)
    monkeypatch.setattr(time, "monotonic", lambda: now + 1100)
    beat(url, health)
    assert (health.status, len(calls)) == ("stalled", 1)
