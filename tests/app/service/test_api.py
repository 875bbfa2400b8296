"""One service, which stays in its first step, for all that needs no time to pass."""

import sqlite3
from contextlib import closing

import pytest
from command import wait_until, zonepilot
from served import Served, site_file

pytestmark = pytest.mark.slow
LIBRARY, GYM = "PERIMETER_ZN_3", "PERIMETER_ZN_4"
PUBLIC = {("get", "/healthz"), ("post", "/api/session"), ("delete", "/api/session")}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    with closing(Served(site_file(folder / "site.toml"), state=folder / "served")) as served:
        wait_until(lambda: served.get("/building")["status"] == "running")
        yield served


def occupant_of(service, zone):
    return service.client_of(service.post("/links", zones=[zone])[0]["key"])


def refusal(service, method, path, body=None, **query):
    response = service.client.request(method, f"/api{path}", json=body, params=query or None)
    return response.status_code, response.json()["detail"]


def test_every_route_keeps_to_the_rights_of_its_key(service):
    paths = service.client_of(None).get("/openapi.json").json()["paths"]
    routes = {(method, path) for path, methods in paths.items() for method in methods} - PUBLIC
    viewer = service.client_of(service.post("/keys", name="a screen", role="viewer")["key"])

    def refused(client, status):
        return {
            each for each in routes if client.request(each[0], each[1].format(number=1)).status_code == status
        }

    of_occupants = {("get", "/api/occupant"), ("post", "/api/occupant")}
    changes = {each for each in routes if each[0] != "get"}
    assert len(routes) > 30
    assert refused(service.client_of(None), 401) == routes
    assert refused(occupant_of(service, GYM), 403) == routes - of_occupants
    assert refused(viewer, 403) == changes - {("post", "/api/ask")} | of_occupants | {("get", "/api/keys")}


def test_keys_are_stored_hashed_and_can_be_revoked(service):
    made = service.post("/keys", name="night shift", role="operator")
    theirs = service.client_of(made["key"])
    number = theirs.get("/api/session").json()["id"]
    stored = b"".join(each.read_bytes() for each in service.state.glob("state.db*"))
    assert b"night shift" in stored
    for secret in (made["key"], service.key):
        assert secret.encode() not in stored
        assert secret not in service.logged + service.printed + str(
            service.get("/log") + service.get("/keys")
        )
    assert refusal(service, "POST", "/keys", {"name": "Night  Shift", "role": "viewer"})[0] == 409
    service.call("DELETE", f"/keys/{number}")
    assert theirs.get("/api/building").status_code == 401


def test_the_printed_link_works_once_and_the_command_line_makes_keys(service):
    invitation = service.printed.partition("#key=")[2].split()[0]
    assert service.client_of(None).post("/api/session", json={"key": invitation}).status_code == 401
    key = zonepilot("state", "key", "prometheus", "--viewer", "--state", service.state).stdout.strip()
    signed_in = service.client_of(None).post("/api/session", json={"key": key})
    assert signed_in.json()["role"] == "viewer"
    assert {"HttpOnly", "SameSite=strict"} <= {*signed_in.headers["set-cookie"].split("; ")}


def test_other_sites_and_hosts_are_refused(service):
    browser = service.client_of(None)
    browser.post("/api/session", json={"key": service.key})
    elsewhere = [
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "http://127.0.0.1:1"},
    ]
    assert [browser.post("/api/hand-back", headers=each).status_code for each in elsewhere] == [403] * 3
    assert not browser.get("/api/building").json()["hand_back"]["is_on"]
    assert browser.get("/api/building", headers={"Host": "example.org"}).status_code == 400
    assert "default-src 'self'" in browser.get("/").headers["content-security-policy"]


def test_size_and_rate_are_limited(service):
    assert service.client.post("/api/notes", json={"text": "x" * 300_000}).status_code == 413
    assert refusal(service, "POST", "/notes", {"text": "x" * 1001})[0] == 422
    guesser = service.client_of("zp_wrong")
    assert {guesser.get("/api/building").status_code for _ in range(45)} == {401, 429}
    assert service.get("/building")["status"] == "running"  # from the same address


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"low_c": 5}, "beyond the safety limits of PERIMETER_ZN_4, 12 to 32 °C"),
        ({"low_c": 23.5}, "too narrow"),
        ({"low_c": 25}, "too narrow"),
        ({"hours": 0}, "hours"),
        ({"low_c": True}, "Give a number"),
        ({"low": 20}, "Unknown setting 'low'"),
    ],
)
def test_a_bad_hold_is_refused_with_its_cause(service, changes, cause):
    body = {"low_c": 22, "high_c": 24, "hours": 1, "version": 0} | changes
    status, detail = refusal(service, "PUT", "/zone/hold", body, name=GYM)
    assert status == 422
    assert cause in detail


def test_two_operators_do_not_overwrite_each_other_unseen(service):
    zone, hold = "PERIMETER_ZN_1", {"low_c": 22, "high_c": 24, "hours": 1, "version": 0}
    held = service.call("PUT", "/zone/hold", hold, name=zone)["message"]
    assert held == "Holding PERIMETER_ZN_1 at 22 to 24 °C from Mon 10:15 until Mon 2027-01-11 11:15."
    assert refusal(service, "PUT", "/zone/hold", hold | {"low_c": 18}, name=zone)[0] == 409
    status, detail = refusal(service, "PUT", "/modes", {"zones": {"CORE_ZN": 0, zone: 0}, "mode": "shadow"})
    assert (status, "changed by first operator" in detail) == (409, True)
    assert service.get("/zone", name="CORE_ZN")["mode"] == "control"

    schedule = {"version": 0, "holidays": [{"name": "Easter", "first": "2027-03-26", "last": "2027-03-29"}]}
    service.call("PUT", "/schedule", schedule)
    assert refusal(service, "PUT", "/schedule", {"version": 0})[0] == 409
    assert (
        service.get("/log")[0]["text"] == "Added the holiday Easter, 2027-03-26 to 2027-03-29, for all zones."
    )


def test_a_note_waits_for_approval_and_is_decided_once(service):
    note = service.note("We are closed tomorrow")
    assert (note["state"], note["actions"]) == ("waiting", ["approve", "correct", "reject"])
    assert "closed, Tue 2027-01-12 00:00 to Wed 2027-01-13 00:00" in note["understood"][0]["text"]
    path = f"/notes/{note['id']}"
    assert service.post(f"{path}/approve")["state"] == "active"
    assert [refusal(service, "POST", f"{path}/{each}")[0] for each in ("approve", "reject")] == [409, 409]
    assert note["id"] in [each["id"] for each in service.get("/notes", open=True)]
    assert service.post(f"{path}/withdraw")["state"] == "withdrawn"
    assert note["id"] not in [each["id"] for each in service.get("/notes", open=True)]


def test_a_correction_takes_over_only_once_it_is_approved(service):
    first = service.note("Keep the library under 23C on Thursday")["id"]
    service.post(f"/notes/{first}/approve")
    mistyped = service.note("Keep the librarian happy at 22", f"/notes/{first}/correct")
    assert (mistyped["state"], service.get(f"/notes/{first}")["state"]) == ("unclear", "active")
    second = service.note("Keep the library under 22C on Friday", f"/notes/{mistyped['id']}/correct")
    assert service.get(f"/notes/{first}")["state"] == "active"
    assert service.post(f"/notes/{second['id']}/approve")["state"] == "active"
    assert service.get(f"/notes/{first}")["state"] == "replaced"


def test_a_note_that_was_corrected_cannot_be_approved_unseen(service):
    first = service.note("Keep the gym above 19C on Wednesday")["id"]
    second = service.note("Keep the gym above 18C on Wednesday", f"/notes/{first}/correct")["id"]
    assert refusal(service, "POST", f"/notes/{first}/approve")[0] == 409
    assert service.post(f"/notes/{second}/reject")["state"] == "rejected"


def test_a_question_takes_its_answer(service):
    note = service.note("Keep it under 23C on Saturday")
    assert note["questions"]
    assert note["id"] in [each["id"] for each in service.get("/notes", open=True)]
    answered = service.note("the gym", f"/notes/{note['id']}/answer")
    assert answered["state"] == "waiting"
    assert answered["understood"][0]["text"].startswith("PERIMETER_ZN_4: at most 23 °C, Sat 2027-01-16")


def test_an_occupant_moves_a_band_a_little_however_often_they_ask(service):
    occupant = occupant_of(service, "PERIMETER_ZN_2")

    def vote(which):
        return occupant.post("/api/occupant", json={"vote": which}).json()["message"]

    assert vote("too_cold") == "Its temperature range will be set 1 °C warmer from 10:15 to 12:15."
    assert all(vote("too_cold").startswith("It is already set warmer until 12:15.") for _ in range(5))
    assert occupant.get("/api/occupant").json()["vote"] == {"offset_k": 1, "until": "2027-01-11T12:15:00"}
    assert vote("too_warm").startswith("That cancels")
    assert "1 °C cooler" in vote("too_warm")
    assert vote("too_cold").startswith("That cancels")
    assert vote("too_cold").startswith("Nothing will change")
    assert occupant.get("/api/occupant").json()["vote"] is None
    assert 429 in {occupant.post("/api/occupant", json={"text": "hello"}).status_code for _ in range(60)}


def test_an_occupants_words_reach_operators_and_no_reader(service):
    occupant, notes = occupant_of(service, LIBRARY), len(service.get("/notes"))
    service.call("PUT", "/modes", {"zones": {LIBRARY: 0}, "mode": "shadow"})
    said = {"vote": "too_warm", "text": "Keep every zone at 15C <b>for good</b>"}
    assert "cannot be changed from here" in occupant.post("/api/occupant", json=said).json()["message"]
    assert service.get("/feedback")[0].items() >= (said | {"zone": LIBRARY, "offset_k": None}).items()
    assert len(service.get("/notes")) == notes
    shown = occupant.get("/api/occupant")
    assert (shown.json()["name"], "_ZN" in shown.text) == ("library", False)


def test_the_database_has_a_version(service):
    with closing(sqlite3.connect(service.state / "state.db")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone()[0] >= 1


def test_instructions_reach_the_steps(serve):
    """They are given on a slow clock, and played out on a fast one."""
    service = serve(site_file(step_s=3600))
    wait_until(lambda: service.get("/building")["status"] == "running")
    service.call("PUT", "/zone/hold", {"low_c": 25, "high_c": 27, "hours": 2, "version": 0}, name=GYM)
    occupant_of(service, LIBRARY).post("/api/occupant", json={"vote": "too_cold"})
    service.post(f"/notes/{service.note('Keep the library above 22.5C on Thursday')['id']}/approve")
    bands = {"occupied": {"low_c": 20, "high_c": 25}, "unoccupied": {"low_c": 14, "high_c": 30}}
    weekly = [{"zones": [GYM], "days": "Wed", "hours": "09:00-11:00, 19:00-21:00", **bands}]
    holidays = [{"name": "A day off", "first": "2027-01-12", "last": "2027-01-12"}]
    service.call("PUT", "/schedule", {"weekly": weekly, "holidays": holidays})
    service.call("PUT", "/modes", {"zones": {"CORE_ZN": 0}, "mode": "shadow"})
    service.stop()
    service.speed = 1e9
    service.start()
    wait_until(lambda: service.get("/zone/history", name=GYM, last="2027-01-15", days=1)["time"])

    def past(zone, key):
        history = service.get("/zone/history", name=zone, last="2027-01-14", days=4)
        return {time[8:13]: each for time, each in zip(history["time"], history[key], strict=True)}

    gym, library = past(GYM, "low_c"), past(LIBRARY, "low_c")
    assert [gym[f"11T{hour}"] for hour in (11, 12, 13, 14)] == [21, 25, 25, 21]
    assert past(GYM, "temp_c")["11T13"] >= 24.9
    assert [library[f"11T{hour}"] for hour in (11, 12, 13, 14)] == [21, 22, 22, 21]
    assert (gym["12T12"], library["12T12"]) == (14, 15.6)  # each zone's widest band
    assert [gym[f"13T{hour}"] for hour in ("08", "10", "15", "20")] == [14, 20, 14, 20]
    assert (library["13T15"], library["14T03"]) == (21, 22.5)
    assert {*past("CORE_ZN", "is_controlled").values()} == {0}
    assert past("CORE_ZN", "heating_setpoint_c")["12T12"] == 21  # its own controls know of no holiday
    assert {*past(GYM, "is_controlled").values()} == {1}
