import pytest
from command import wait_until
from exported import calendar, event
from served import eventually, site_file

pytestmark = pytest.mark.slow


def test_emails_and_exports_become_notes_and_outlast_a_restart(serve):
    service = serve(site_file())
    wait_until(lambda: service.get("/building")["status"] == "running")

    def upload(name, text):
        response = service.client.post("/api/notes/files", params={"name": name}, content=text)
        return response.status_code, *response.json().values()

    def settles(number, state):
        eventually(
            lambda: {(number, state)} <= {(each["id"], each["state"]) for each in service.get("/notes")}
        )
        return service.get(f"/notes/{number}")

    headers = "From: Head\nDate: Sun, 10 Jan 2027 20:00 -0500\nSubject: Re: Floor\n\n"
    email = f"{headers}The gym is closed tomorrow.\n\n" + "> The library is closed today.\n" * 1000
    note = service.note(email)
    assert (note["text"], note["written"]) == ("The gym is closed tomorrow.", "2027-01-10T20:00")
    assert "closed, Mon 2027-01-11 00:00" in note["understood"][0]["text"]
    assert service.client.post("/api/notes", json={"text": email * 2}).status_code == 422
    assert upload("a.eml", email * 10) == (202, "a.eml is note 2.")
    assert upload("b.eml", email * 10) == (202, "b.eml came before, as note 2.")
    assert [upload(*each)[0] for each in (("a.pdf", "x"), ("a.csv", "a,b"), ("a.ics", "x" * 5_000_001))] == [
        422
    ] * 3

    assert upload("rooms.ics", calendar(event(), event("2", place="Library")))[1].startswith(
        "rooms.ics has 2 events."
    )
    assert settles(3, "waiting")["read_by"] == "its source"
    settles(4, "waiting")
    service.post("/notes/3/approve")
    service.restart()
    wait_until(lambda: service.get("/building")["status"] == "running")
    upload("rooms.ics", calendar(event(start="20270309T170000")))
    moved = settles(6, "waiting")
    assert (moved["follows"], "17:00 to 20:00" in moved["understood"][0]["text"]) == (3, True)
    assert [service.get(f"/notes/{each}")["state"] for each in (3, 4)] == ["active", "replaced"]
    service.post("/notes/6/approve")
    assert [each["state"] for each in service.get("/notes")[:4]] == [
        "active",
        "ended",
        "replaced",
        "replaced",
    ]
