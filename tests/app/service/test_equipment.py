"""A service on a BACnet device: when it writes, and that it lets go."""

import signal
import threading
from datetime import date

import pytest
from chat_server import ChatServer, Response
from rehearsed import ZONES
from served import eventually

pytestmark = pytest.mark.slow
SLOW = {"speed": 1, "start": "2027-01-11 10:00"}  # it stays in its first step


def test_hand_back_and_shadow_release_in_mid_step_and_outlast_a_restart(serve, site):
    device = site(**SLOW)
    file, (first, second) = device.file(controller="schedule"), ZONES
    service = serve(file, speed=None)
    eventually(lambda: service.client.get("/healthz").is_success)
    assert (service.stop(), device.writes) == (0, []), "There is no --write."

    service.flags.append("--write")
    service.start()
    eventually(lambda: [*device.slots()] == [first, second])
    service.call("PUT", "/modes", {"zones": {first: 0}, "mode": "shadow"})
    eventually(lambda: [*device.slots()] == [second])
    assert (service.stop(signal.SIGHUP), device.slots()) == (0, {})
    device.writes.clear()
    service.start()
    eventually(lambda: [*device.slots()] == [second])
    assert not {point for point, _ in device.writes} & {*device.table["zones"][first].values()}

    service.post("/hand-back")
    eventually(lambda: not device.held() and not device.slots())
    eventually(lambda: service.zones()[second]["holder"] == "building")
    service.stop(signal.SIGKILL)
    device.writes.clear()
    service.start()
    eventually(lambda: service.client.get("/healthz").is_success)
    assert (service.get("/building")["steps"], service.stop(), device.writes) == (0, 0, [])


def test_a_signal_releases_while_a_model_is_deciding(serve, site):
    device, answers = site(start="2027-01-11 10:00"), threading.Event()
    answers.set()
    with ChatServer(
        lambda request: "Setpoints: [20, 25, 20, 25]" if answers.is_set() else Response(fault="hang")
    ) as model:
        values = {"controller": "llm", "model": "openai:m", "base_url": model.url, "demos": "none"}
        file = device.file(safety={"deadline_s": 1000}, supervisor={"reader": "none"}, **values)
        service = serve(file, "--write", speed=None)
        eventually(lambda: len(device.slots()) == 2)
        answers.clear()
        asked = len(model.requests)
        eventually(lambda: len(model.requests) > asked)
        assert len(device.slots()) == 2
        assert (service.stop(signal.SIGINT), device.slots()) == (0, {})


def test_a_point_left_held_is_status_1_and_a_silent_device_is_waited_for(serve, site):
    device = site(**SLOW)
    service = serve(device.file(controller="schedule", bacnet={"poll_s": 1}), "--write", speed=None)
    eventually(lambda: len(device.slots()) == 2)
    device.command("silent")
    assert service.stop() == 1
    assert "may still be held" in service.logged.splitlines()[-1]
    service.start()
    assert "may still be held" in service.alarms()["stopped"]
    assert service.client.get("/healthz").status_code == 503
    assert service.stop() == 1

    service.start()
    device.command("clear")
    eventually(lambda: service.client.get("/healthz").is_success and not service.alarms())
    assert (service.stop(), device.slots()) == (0, {})


def test_on_the_real_clock_a_silent_device_is_an_alarm_and_nothing_is_written_after_until(serve, site):
    device = site(**SLOW)
    device.command("silent")
    bacnet = {"speed": None, "poll_s": 1, "until": date(2020, 1, 1)}
    with ChatServer([Response({})]) as chat:
        file = device.file(bacnet=bacnet, webhook_env="HOOK")
        service = serve(file, "--write", speed=None, HOOK=f"{chat.url}/s3cret")
        silent = f"silent {device.server.address}"
        eventually(lambda: service.alarms().keys() == {silent, "ended"})
        assert [each["temp_c"] for each in service.zones().values()] == [None, None]
        device.command("clear")
        eventually(lambda: any(silent in each.body["cleared"] for each in chat.requests))
        assert all(each["temp_c"] for each in service.zones().values())
        assert (service.stop(), device.writes) == (0, [])
    assert "s3cret" not in service.logged


def test_a_zone_that_is_taken_out_of_the_site_file_is_released(serve, site):
    device = site(start="2027-01-11 10:00")
    service = serve(device.file(controller="schedule"), "--write", speed=None)
    eventually(lambda: len(device.slots()) == 2)
    del device.table["zones"][ZONES[0]]
    device.file(controller="schedule")
    eventually(lambda: [*service.zones()] == [*device.slots()] == [ZONES[1]])
    assert (service.stop(), device.slots()) == (0, {})
