"""What a service keeps through a kill, an upgrade and a backup."""

import signal
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from chat_server import ChatServer
from command import refusal, zonepilot
from noted import saying
from parts import written
from served import eventually, site_file

from zonepilot.app.service import database
from zonepilot.app.service.database import Database
from zonepilot.core.errors import InputError, RunError
from zonepilot.core.files import sole_writer

LIBRARY, GYM, FAST = "PERIMETER_ZN_3", "PERIMETER_ZN_4", 1e9
MEANINGS = {
    "The library is closed tomorrow.": "closed; in library; on tomorrow",
    "The gym is closed tomorrow.": "closed; in gym; on tomorrow",
    "The gym is too cold.": "cold; in gym",
}
TRAIL = "SELECT start, electric_kw, demand_cost FROM steps"


@pytest.fixture
def reader():
    def answer(request):
        note = max(MEANINGS, key=request.prompt.rfind)
        return saying(MEANINGS[note])

    with ChatServer(answer) as server:
        yield server


def run_to(service, day, number=signal.SIGKILL, **values):
    """Restart it, to skip to this day and wait there."""
    service.stop(number)
    site_file(service={"skip_to": day}, **values)
    service.start()
    eventually(lambda: service.rows(f"SELECT 1 FROM samples WHERE time >= '{day}'"))


def lows_c(service, zone, day, hours):
    past = service.get("/zone/history", name=zone, last=day, days=1)
    return [past["low_c"][past["time"].index(f"{day}T{hour:02}:00:00")] for hour in hours]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["api", "file"])
def test_notes_keep_their_dates_and_their_fates_through_restarts(serve, reader, source):
    values = {"step_s": 3600, "controller": "schedule", "notes": "notes.txt", "base_url": reader.url}
    values, texts = values | {"model": "openai:m", "supervisor": {}}, [*MEANINGS]
    written("notes.txt", "\n".join(texts) * (source == "file"))
    service = serve(site_file(**values))
    for text in texts * (source == "api"):
        service.post("/notes", text=text)
    eventually(lambda: [each["state"] for each in service.get("/notes")] == ["waiting"] * 3)
    for number in (1, 2, 3):
        service.post(f"/notes/{number}/approve")
    service.post("/notes/2/withdraw")
    run_to(service, "2027-01-12", **values)
    run_to(service, "2027-01-13", signal.SIGTERM, **values)
    run_to(service, "2027-01-14", **values)

    notes = service.get("/notes")[::-1]
    assert [(each["written"], each["state"]) for each in notes] == [
        ("2027-01-11T10:00", state) for state in ("ended", "withdrawn", "ended")
    ]
    days = ["2027-01-11", "2027-01-12", "2027-01-13"]
    assert [lows_c(service, LIBRARY, day, [12]) for day in days] == [[21], [15.6], [21]]
    assert [lows_c(service, GYM, day, [12]) for day in days] == [[22], [21], [21]]


@pytest.mark.slow
def test_a_killed_simulation_takes_the_same_steps_as_an_unbroken_one(serve):
    """With noise and faults, over the end of a year and of the simulator's week."""
    faults = [
        {"kind": "open_window", "size": 200, "zones": GYM, "start_h": 150, "end_h": 180},
        {"kind": "sensor_drift", "size": 2, "zones": LIBRARY, "start_h": 100, "end_h": 200},
    ]
    noise = {"sensor_noise_k": 0.05, "weather_noise_k": 1, "forecast_error_k": 1, "faults": faults}
    site = site_file(step_s=7200, start="2027-12-27", service={"skip_to": "2028-01-05"}, **noise)
    unbroken = serve(site, state="unbroken")
    eventually(lambda: len(unbroken.rows(TRAIL)) == 108)
    broken = serve(site)
    for count in (20, 55, 90):
        eventually(lambda count=count: len(broken.rows(TRAIL)) >= count)
        broken.restart()
        assert "Learning again" not in broken.logged
    eventually(lambda: len(broken.rows(TRAIL)) == 108)

    def course(service):
        return [(each["decision"], each["next_observation"]) for each in service.steps()]

    assert broken.rows(TRAIL) == unbroken.rows(TRAIL)
    assert course(broken) == course(unbroken)
    assert unbroken.logged.count("\n") == 1, "Only that it started."


@pytest.mark.slow
def test_it_learns_again_from_the_record_when_the_checkpoint_will_not_do(serve):
    values = {"step_s": 7200, "service": {"skip_to": "2027-01-16"}}
    unbroken = serve(site_file("unbroken.toml", **values), state="unbroken")
    service = serve(site_file(step_s=7200, service={"skip_to": "2027-01-12"}))
    eventually(lambda: len(service.rows(TRAIL)) == 7)
    damages = ["shape = 'older'", "learnt = x'00ff'", f"learnt = x'{zlib.compress(b'no archive').hex()}'"]
    for day, damage in enumerate(damages, 13):
        service.stop()
        service.rows(f"UPDATE checkpoint SET {damage}")
        run_to(service, f"2027-01-{day}", step_s=7200)
        assert f"Learning again from the record's last {7 + 12 * (day - 13)} steps" in service.logged
    service.stop()
    service.rows("UPDATE checkpoint SET shape = 'older'")
    service.rows("UPDATE step_lines SET line = x'00' WHERE step = 40")
    run_to(service, "2027-01-16", step_s=7200)
    assert "could not be learnt from" in service.logged

    eventually(lambda: len(unbroken.rows(TRAIL)) == 55)
    assert service.rows(TRAIL)[:43] == unbroken.rows(TRAIL)[:43]
    month = service.get("/building")["month"]
    assert month["demand_cost"] == pytest.approx(20 * month["peak_kw"] * 55 / (31 * 12))


@pytest.mark.slow
def test_a_controller_that_lists_nothing_as_learnt_is_shown_the_record_again(serve):
    written(
        "counting.py",
        """
from zonepilot import Action, Decision
class Counting:
    seen = 0
    def observe(self, step):
        self.seen += 1
    def decide(self, observation):
        band = observation.comfort
        action = Action(heating_setpoint_c=band.low_c, cooling_setpoint_c=band.high_c)
        return Decision(action=action, trace={"seen": self.seen})
""",
    )
    values = {"step_s": 7200, "controller": "counting:Counting"}
    service = serve(site_file(service={"skip_to": "2027-01-12"}, **values))
    service.wait_steps(0)
    run_to(service, "2027-01-13", **values)
    assert [each["decision"]["trace"]["seen"] for each in service.steps()] == [*range(19)]
    month = service.get("/building")["month"]
    assert month["demand_cost"] == pytest.approx(20 * month["peak_kw"] * 19 / (31 * 12))


@pytest.mark.slow
def test_a_backup_of_a_running_service_serves_and_a_second_service_is_refused(serve):
    service = serve(site_file(controller="schedule"), speed=FAST)
    service.post("/notes", text="The library is closed on 2030-01-01.")
    service.wait_steps(5)
    assert "in use" in refusal("serve", "--state", service.state, "--port", 0)
    assert zonepilot("state", "backup", "--state", service.state, "--out", "copy").returncode == 0
    assert "not an empty folder" in refusal("state", "backup", "--state", service.state, "--out", "copy")
    assert service.stop(signal.SIGHUP) == 0
    Path("site.toml").unlink()

    copy = serve(None, state="copy", speed=FAST)
    copy.client = copy.client_of(service.key)
    copy.wait_steps(5)
    assert copy.rows("PRAGMA integrity_check") == [("ok",)]
    assert copy.rows(TRAIL)[:5] == service.rows(TRAIL)[:5]
    assert (
        copy.get("/notes/1")["written"]
        == service.rows("SELECT time FROM log WHERE author != 'zonepilot'")[1][0][:16]
    )
    assert "site.toml" in copy.alarms()["site file"]


def test_a_migration_is_applied_once_and_whole_and_a_newer_state_is_refused(tmp_path, monkeypatch):
    def with_migration(script):
        monkeypatch.setattr(database, "MIGRATIONS", [*known, Path(written("next.sql", script))])

    known = database.MIGRATIONS
    with closing(Database(tmp_path, is_new_allowed=True)) as first, first.writing() as connection:
        database.put_document(connection, "kept", 1)
    with_migration("CREATE TABLE later (a); SELECT * FROM missing;")
    with pytest.raises(RunError, match="no such table"):
        Database(tmp_path)
    with_migration("CREATE TABLE later (a); -- and a last word")
    with sole_writer(tmp_path), pytest.raises(InputError, match="in use"):  # as by an older service
        Database(tmp_path)
    for _ in range(2):
        with closing(Database(tmp_path)) as later:
            assert (later.value("PRAGMA user_version"), later.document("kept")) == (len(known) + 1, 1)
    monkeypatch.setattr(database, "MIGRATIONS", known)
    with pytest.raises(InputError, match="from a newer zonepilot"):
        Database(tmp_path)
    with closing(sqlite3.connect(tmp_path / "state.db")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (len(known) + 1,)
    (tmp_path / "state.db").write_bytes(b"no database" * 1000)
    with pytest.raises(InputError, match="Start from a backup"):
        Database(tmp_path)
