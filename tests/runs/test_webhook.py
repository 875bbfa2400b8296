"""Alarms as each chat service's documents say that it takes them."""

import logging

import httpx2
import pytest
from chat_server import ChatServer, Response
from command import PATIENCE_S

from zonepilot.runs.webhook import Webhook

SLACK = "/services/T0/B0/s3cret"
GOOGLE_CHAT = "/v1/spaces/AAAA/messages?key=k&token=s3cret"
TEAMS = [
    "/workflows/0a/triggers/manual/paths/invoke?api-version=2016-06-01&sig=s3cret",
    "/powerautomate/automations/direct/workflows/0a/triggers/manual/paths/invoke?sig=s3cret",
]
MARKUP = {"limits": "R&D <!channel> <users/all> <at>Al</at> @here ``` *lab* [a](b) is cold."}


@pytest.fixture
def posted(monkeypatch):
    def post(path, raised=MARKUP, answer=None):
        with ChatServer([answer or Response({})]) as server:
            monkeypatch.setenv("HOOK", server.url.removesuffix("/v1") + path)
            webhook = Webhook("HOOK")
            webhook.start()
            webhook.post("Annex", raised, {"silent": "The device does not answer."})
            webhook.close()
        assert server.requests[0].path == path
        return server.requests[0].body

    return post


def test_slack_gets_escaped_text_and_a_program_the_alarms_whole(posted):
    body = posted(SLACK)
    assert (body["mrkdwn"], body["site"], body["raised"]) == (False, "Annex", MARKUP)
    assert "R&amp;D &lt;!channel&gt;" in body["text"]
    assert "@here" not in body["text"]


def test_google_chat_gets_one_code_block_and_no_other_field(posted):
    (field, text), *others = posted(GOOGLE_CHAT).items()
    before, block, after = text.split("```")
    assert (field, others, before, after) == ("text", [], "", "")
    assert ("Alarm: R&D" in block, "Cleared: The device" in block, "<" in block) == (True, True, False)


@pytest.mark.parametrize("path", TEAMS)
def test_teams_gets_a_card_of_text_runs(posted, path):
    body = posted(path)
    (card,) = body["attachments"]
    assert (body["type"], card["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    runs = [run for block in card["content"]["body"] for run in block["inlines"]]
    assert [run["type"] for run in runs] == ["TextRun"] * 3
    assert ("*lab* [a](b) is cold." in runs[1]["text"], "<at>" in runs[1]["text"]) == (True, False)


def test_a_whole_buildings_alarms_fit_one_message(posted):
    text = posted(GOOGLE_CHAT, {str(n): f"Zone {n} is beyond its safety limits." for n in range(900)})["text"]
    assert len(text) < 4096
    assert f"And {901 - text.count('Alarm:')} more" in text


@pytest.mark.parametrize(
    "answer",
    [Response({}), Response({}, 400), Response({}, 302, {"location": SLACK}), Response(fault="drop")],
)
def test_no_log_at_any_level_holds_the_address(posted, caplog, answer):
    caplog.set_level(1)
    posted(SLACK, answer=answer)
    assert ("s3cret" in caplog.text, "127.0.0.1" in caplog.text) == (False, False)
    assert ("could not be posted" in caplog.text) == (answer != Response({}))


def test_a_programs_own_requests_are_still_logged(posted, caplog):
    posted(SLACK)
    caplog.set_level(logging.INFO)
    with ChatServer([Response({})]) as server:
        httpx2.post(server.url, json={}, timeout=PATIENCE_S)
    assert server.url in caplog.text
