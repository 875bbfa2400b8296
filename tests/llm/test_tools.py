"""Tool calls, through the real client and the meter."""

import json
import time
from typing import Annotated

import pytest
from chat_server import ChatServer, calling, completion, failure
from pydantic import BaseModel, Field
from server_calls import model_at

from zonepilot import ChatRequest, Message, Toolbox, ToolCall, converse
from zonepilot.core.errors import InputError, OverBudgetError, RunError
from zonepilot.llm.estimate import most_tokens
from zonepilot.llm.manual import ManualModel
from zonepilot.llm.meter import Meter, MeteredModel
from zonepilot.llm.settings import ChatSettings


class Hours(BaseModel):
    first: int
    title: str = ""


class Reading(BaseModel):
    temp_c: float
    remark: str | None = None


def reading(zone: Annotated[str, Field(description="Its name")] = "Hall", hours: Hours | None = None):
    """A zone's temperature."""
    if zone != "Hall":
        raise InputError(f"There is no zone {zone}.")
    return Reading(temp_c=20.5 + (hours.first if hours else 0))


TOOLS = Toolbox([reading])
ASKED = (Message(role="system", content="Be brief."), Message(role="user", content="How warm?"))


def talk_to(script, meter=None, **limits):
    with ChatServer(script) as server:
        model = model_at(server, prompt_usd_per_million=1, completion_usd_per_million=1)
        metered = MeteredModel(model, meter or Meter(), model.most_cost_usd, 256, True)
        return converse(metered, ASKED, TOOLS, **limits), server.requests


def test_a_function_is_described_with_no_reference_or_null():
    (tool,) = TOOLS.tools
    assert (tool.name, tool.description) == ("reading", "A zone's temperature.")
    assert tool.parameters["properties"] == {
        "zone": {"type": "string", "description": "Its name", "default": "Hall"},
        "hours": {
            "type": "object",
            "properties": {"first": {"type": "integer"}, "title": {"type": "string", "default": ""}},
            "required": ["first"],
        },
    }
    with pytest.raises(InputError, match="typed parameter in place of zone"):
        Toolbox([lambda zone: zone])


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("write", "{}", "Use: reading"),
        ("reading", '{"zone": "Attic"}', "no zone Attic"),
        ("reading", '{"zone": ', "Invalid JSON"),
        ("reading", '{"room": 1}', "room: Extra"),
        ("reading", '{"hours": {}}', "hours.first: Field required"),
    ],
)
def test_a_bad_call_gives_a_result_that_says_why(name, arguments, said):
    result = TOOLS.call(ToolCall("1", name, arguments))
    assert result.value is None
    assert said in json.loads(result.text)["error"]


def test_results_go_back_to_the_model_and_every_turn_is_counted():
    meter = Meter()
    script = [calling(("reading", {"hours": {"first": 1}}), ("reading", "{oops")), "It is 21.5."]
    talk, (first, second) = talk_to(script, meter)
    assert (talk.reply.text, talk.calls[0].value) == ("It is 21.5.", Reading(temp_c=21.5))
    assert first.body["tools"] == [{"type": "function", "function": vars(TOOLS.tools[0])}]
    assert first.body["messages"][1] == {"role": "user", "content": "How warm?"}
    assistant, result, _ = second.body["messages"][2:]
    assert assistant["content"] is None
    assert assistant["tool_calls"][1]["function"] == {"name": "reading", "arguments": "{}"}
    assert result == {"role": "tool", "content": '{"temp_c":21.5}', "tool_call_id": "call_0"}
    assert meter.summary()["prompt_tokens"] == 2000


def test_signatures_and_reasoning_go_back_and_odd_calls_are_read():
    signature, details = {"google": {"thought_signature": "c2ln"}}, [{"type": "reasoning.encrypted"}]
    odd = [
        {"id": "", "function": {"name": "reading", "arguments": ""}, "extra_content": signature},
        {"id": "a", "function": {"name": "reading", "arguments": {"zone": "Hall"}}},
        {"id": "a", "function": {"name": "reading"}},
    ]
    reply = completion("", tool_calls=odd, reasoning_content="Hm.", reasoning_details=details)
    talk, requests = talk_to([reply, failure(400, "System role not supported"), "Done."])
    assert [each.value for each in talk.calls] == [Reading(temp_c=20.5)] * 3
    _, sent, *results = requests[2].body["messages"]
    assert (sent["reasoning_content"], sent["reasoning_details"]) == ("Hm.", details)
    assert [each.get("extra_content") for each in sent["tool_calls"]] == [signature, None, None]
    ids = [each["tool_call_id"] for each in results]
    assert ids == [each["id"] for each in sent["tool_calls"]]
    assert len(set(filter(None, ids))) == 3


def test_a_model_that_never_stops_calling_is_stopped():
    talk, requests = talk_to([calling(("reading", {}))], most_calls=2)
    assert [each.error is None for each in talk.calls] == [True, True, False]
    assert len(requests) == 4
    assert talk.reply.tool_calls


def test_no_call_is_run_from_a_cut_reply():
    talk, _ = talk_to([calling(("reading", {}), finish_reason="length")])
    assert (talk.calls, talk.reply.finish_reason) == ([], "length")


def test_the_time_limit_is_for_the_whole_conversation():
    def slowly(request):
        time.sleep(0.04)
        return calling(("reading", {}))

    with pytest.raises(OSError, match=r"chat\.timeout_s"):
        talk_to(slowly, most_calls=100, timeout_s=0.15)


def test_the_worst_case_counts_schemas_calls_and_reasoning():
    bare = most_tokens(ChatRequest(messages=ASKED))
    assert most_tokens(ChatRequest(messages=ASKED, tools=TOOLS.tools)) > bare + len(str(TOOLS.tools[0]))
    script = [calling(("reading", {"zone": "Hall" + " " * 5000}), reasoning_content="x" * 5000), "Done."]
    assert talk_to(script, Meter(0.02))[0].reply.text == "Done."
    with pytest.raises(OverBudgetError):
        talk_to(script, Meter(0.01))


def test_a_model_that_cannot_call_tools_says_so():
    with pytest.raises(RunError, match=r"does not support tools.*Choose a model that can call tools"):
        talk_to([failure(400, "gemma3:1b does not support tools")])
    manual = MeteredModel(ManualModel(ChatSettings()), Meter(), lambda *tokens: None, 256, False)
    with pytest.raises(InputError, match="cannot call tools"):
        converse(manual, ASKED, TOOLS)
