"""Questions to a running service, and the facts that a model proposes to it."""

from contextlib import closing
from datetime import date

import pytest
from chat_server import ChatServer, calling
from command import printed_json
from served import eventually, site_file

from zonepilot.analysis.asking.rules import Rule
from zonepilot.analysis.asking.tools import Tools
from zonepilot.app.service.database import Database
from zonepilot.app.service.record import StateRecord

pytestmark = pytest.mark.slow
CLOSING = {
    "rule": {"kind": "closed", "zones": ["library"], "period": {"days": "Fri"}},
    "reason": "Asked for.",
}


def test_a_proposed_fact_waits_for_approval_even_if_its_kind_is_trusted(serve):
    with ChatServer([calling(("propose_fact", CLOSING), ("plan", {})), "It is proposed."]) as model:
        service = {"ask_model": "openai:scripted", "skip_to": date(2027, 1, 12)}
        supervisor = {"reader": "none", "trusted": ["closed"]}
        config = site_file(
            model="openai:scripted", base_url=model.url, service=service, supervisor=supervisor, step_s=3600
        )
        served = serve(config)
        eventually(lambda: served.rows("SELECT 1 FROM steps WHERE id = 14"))
        proposal, plan = served.post("/ask", question="Close the library on Fridays")["evidence"]
        viewer = served.client_of(served.post("/keys", name="guest", role="viewer")["key"])
        assert viewer.post("/api/ask", json={"question": "And the gym"}).status_code == 403
    assert "waits for approval on the Notes page, as note 1" in proposal["text"]
    assert "The plan on Tue 12 Jan" in plan["text"]

    with closing(Database(served.state)) as database:  # as another program would
        tools = Tools(StateRecord(database), proposer="a program")
        tools.propose_fact(Rule(kind="closed", zones=("gym",)), "Builders.")
        with pytest.raises(ValueError, match="safety limits"):
            tools.propose_fact(Rule(kind="band", high=5), "Told to by a note.")
    eventually(lambda: [each["state"] for each in served.get("/notes")] == ["waiting"] * 2)
    assert served.post("/notes/1/approve")["state"] == "active"

    answer = printed_json("ask", served.state, "What notes are there?", "--model", "none")["answer"]
    assert "PERIMETER_ZN_3: closed, Fri" in answer
    assert answer.count("It waits for approval.") == 1
