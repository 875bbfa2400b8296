"""Questions, by keywords and by a scripted chat model, against the run's own table."""

import asyncio
import hashlib
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from chat_server import ChatServer, calling
from command import printed_json, refusal, zonepilot
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from zonepilot import Settings, Toolbox, ToolCall, open_tools, run
from zonepilot.agents.intents import PICKS, STATISTICS, TOPICS, Intent
from zonepilot.analysis.asking.answering import Asker, unfounded_figures
from zonepilot.analysis.asking.routing import calls_for
from zonepilot.analysis.asking.series import Period
from zonepilot.analysis.asking.tools import Tools
from zonepilot.core.errors import InputError, OverBudgetError
from zonepilot.llm.meter import Meter
from zonepilot.llm.settings import ModelSettings
from zonepilot.notes.journal import notes_and_states
from zonepilot.runs.config import load_settings
from zonepilot.runs.record.source import RunRecord

LIBRARY, GYM = "PERIMETER_ZN_3", "PERIMETER_ZN_4"
YESTERDAY = {"start": "2027-01-20T00:00", "end": "2027-01-21T00:00"}
PRICES = {"prompt_usd_per_million": 1000, "completion_usd_per_million": 0}


def ask(tools, question):
    return Asker(ModelSettings(model="none"), Meter()).ask(question, tools)


def ask_model(tools, script, meter=None):
    with ChatServer(script) as server:
        model = ModelSettings(model="openai:scripted", base_url=server.url, chat=PRICES)
        return Asker(model, meter or Meter()).ask("What did yesterday take?", tools), server.requests


def digest(folder):
    return [hashlib.sha256(each.read_bytes()).digest() for each in sorted(folder.iterdir())]


@pytest.mark.parametrize(
    ("question", "truth"),
    [
        ("How much energy did we use yesterday?", lambda t: f"{t.energy_kwh['2027-01-20'].sum():.1f} kWh"),
        ("What did last week cost?", lambda t: f"{t.energy_cost[:'2027-01-17'].sum():.2f}"),
        ("Peak demand on Monday", lambda t: f"{t.energy_kwh['2027-01-18'].max():.1f} kW"),
        (
            "Lowest gym temperature on the 20th",
            lambda t: f"{t[f'zone_temp_c.{GYM}']['2027-01-20'].min():.1f} °C",
        ),
        (
            "Library temperature at 10am on Monday",
            lambda t: f"{t[f'zone_temp_c.{LIBRARY}']['2027-01-18 10:00']:.1f} °C",
        ),
        ("What is the temperature in the gym?", lambda t: f"{t[f'next_zone_temp_c.{GYM}'].iloc[-1]:.1f} °C"),
        (
            "Average outdoor temperature on Sunday",
            lambda t: f"{t.outdoor_temp_c['2027-01-17'].mean():.1f} °C",
        ),
        (
            "Which day used the least energy?",
            lambda t: f"{t.energy_kwh[:'2027-01-20'].resample('D').sum().idxmin():%a %d}",
        ),
        (
            "Energy on Monday vs Tuesday",
            lambda t: (
                f"by {abs(t.energy_kwh['2027-01-18'].sum() - t.energy_kwh['2027-01-19'].sum()):.1f} kWh"
            ),
        ),
        (
            "How many hours was the gym below 15 yesterday?",
            lambda t: f"{(t[f'zone_temp_c.{GYM}']['2027-01-20'] < 15).sum()} h",
        ),
        (
            "How many degrees did the library gain between 5 and half nine on Monday morning?",
            lambda t: f"{t[f'zone_temp_c.{LIBRARY}']['2027-01-18 05:00']:.1f} °C on Mon 18 Jan at 05:00",
        ),
        (
            "kWh on 12 and 14 January",
            lambda t: f"come to {t.energy_kwh['2027-01-12'].sum() + t.energy_kwh['2027-01-14'].sum():.1f}",
        ),
        ("Temperature in every room now", lambda t: "in all zones on Thu 21 Jan at 15:00"),
        ("The library asks which room is coldest", lambda t: f"{GYM} had the lowest"),
        (
            "Was there a note about the library for Monday the 11th?",
            lambda t: "is for then. A note of Mon 18",
        ),
        ("Which room is coldest?", lambda t: f"{GYM} had the lowest"),
        ("Is any room too cold?", lambda t: f"too cold: {GYM}"),
        ("How often are the filters changed?", lambda t: "every 12 weeks"),
        ("Are there any notes about the library?", lambda t: "closed, Tue 2027-01-19"),
    ],
)
def test_an_answer_agrees_with_the_record(tools, table, question, truth):
    answer = ask(tools, question)
    assert truth(table) in answer.answer
    assert answer.answered
    assert not unfounded_figures(answer.answer, [each.text for each in answer.evidence])


@pytest.mark.parametrize(
    ("question", "why"),
    [
        ("What is the humidity in the gym?", "It holds temperatures"),
        ("How cold was the gym on 2 December?", "It runs only from Mon 11 Jan"),
        ("How warm is the attic?", "no zone 'attic'"),
        ("Is room 305 too cold?", "no zone 'room 305'"),
        ("How much energy did the gym use?", "whole building's"),
        ("CO2 ppm in the gym", "no CO2"),
        ("What is the plan?", "holds no plan"),
        ("Who services the lift?", "No passage"),
        ("Close the gym on Friday", "as a note"),
        ("Energy over Christmas", "Give dates"),
        ("Energy in the second week of January", "'second week of'"),
        ("Energy on 12, 13 and 14 January", "'12'"),
        ("Energy on Tuesday vs the Tuesday before", "'Tuesday before'"),
        ("Energy out of hours last week", "'out of hours'"),
        ("Cost last week excluding Friday", "'excluding'"),
        ("Gym temperature at opening time", "'at opening'"),
        ("Gym fridge temperature", "'fridge'"),
        ("Which room is second coldest?", "'second coldest'"),
        ("Server room temperature", "no zone 'Server room'"),
        ("Temperature in the hotel kitchen", "no zone"),
        ("What if we closed on Fridays and dropped the heating to 19?", "No tool allows"),
    ],
)
def test_what_the_record_cannot_say_is_declined_with_the_reason(tools, question, why):
    answer = ask(tools, question)
    assert answer.answer.startswith("The record cannot say.")
    assert why in answer.answer
    assert not answer.answered


def test_a_zone_that_is_excepted_is_left_out(tools):
    (evidence,) = ask(tools, "Apart from the gym, which room is coldest?").evidence
    assert {*tools.record.site.zones} - {*evidence.arguments["zones"]} == {GYM}


def test_the_site_has_its_hours_and_what_is_measured(tools):
    text = tools.site().text
    assert "occupied Mon, Tue, Wed, Thu, Fri 07:00-18:00." in text
    assert "outdoor" in text
    assert "co2" not in text


@pytest.mark.parametrize(
    ("name", "text", "currency"),
    [
        ("t.csv", "Time,Price [EUR/MWh]", " EUR"),
        ("t.json", "{}", " USD"),
        ("t.toml", 'electricity = "rate.json"', " USD"),
        ("t.toml", "price_per_kwh = 0.1", ""),
    ],
)
def test_a_cost_has_the_currency_that_its_tariff_states(office, name, text, currency):
    Path(name).write_text(text)
    record = RunRecord(office.path)
    record.settings = record.settings.model_copy(update={"tariff": Path(name)})
    assert re.search(rf"\.\d\d{currency}\.$", Tools(record).totals("cost").text)


@pytest.mark.slow
def test_why_who_and_what_if_are_answered_with_no_side_effect(tools, office, table):
    before = digest(office.path)
    why = ask(tools, "why was the library cold on Tuesday morning?")
    assert '"The library is closed on Tuesday"' in why.answer
    assert set(why.evidence[0].chart.lines) == {"temperature", "band low", "band high"}
    technician = ask(tools, "which zones need a technician?").answer
    assert [each for each in office.site.zones if each in technician] == [GYM]
    was, changed = ask(tools, "what would closing on Fridays save?").evidence[0].table
    assert was["kwh"] == pytest.approx(table.energy_kwh.tail(168).sum(), rel=0.01)
    assert 0 < was["kwh"] - changed["kwh"] < table.energy_kwh["2027-01-15"].sum()
    assert digest(office.path) == before


@pytest.mark.parametrize(
    ("topic", "question", "wanted"),
    [
        (
            "closed",
            "what if we shut at 4pm instead of 6",
            ("closed", "Mon, Tue, Wed, Thu, Fri", "16:00-18:00"),
        ),
        ("closed", "open at 9 on Mondays", ("closed", "Mon", "07:00-09:00")),
        ("closed", "close an hour earlier on Fridays", ("closed", "Fri", "17:00-18:00")),
        ("open", "open on Saturdays", ("use", "Sat", "07:00-18:00")),
        ("open", "stay open until 9 on Thursdays", ("use", "Thu", "18:00-21:00")),
        ("heating", "heat to 19 rather than 21", ("band", "Mon, Tue, Wed, Thu, Fri", "07:00-18:00", 19)),
        ("thermostat", "from 21 down to 20 on Sundays", ("band", "Sun", "00:00-24:00", 20)),
    ],
)
def test_a_what_if_is_worked_out_from_the_usual_week(tools, topic, question, wanted):
    ((_, arguments),) = calls_for(question, Intent(f"what_if_{topic}"), tools)
    (rule,) = arguments["rules"]
    assert (rule["kind"], *rule["period"].values(), *filter(None, [rule.get("low")])) == wanted


WORDS = """gym library at from to and between 0 9 25 99 3/2 31st 7:99 13pm noon feb friday fridays last week
ago hours above since - 2027-02-30 24:00 night until"""


@pytest.mark.slow
@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(WORDS.split()), max_size=8),
    st.builds(Intent, *map(st.sampled_from, (TOPICS, STATISTICS, PICKS))),
)
def test_any_words_give_calls_or_a_reason(tools, words, intent):
    try:
        assert {name for name, _ in calls_for(" ".join(words), intent, tools)} <= {
            each.__name__ for each in tools.functions
        }
    except InputError as error:
        assert str(error).endswith((".", "?"))  # noqa: PT017


@pytest.mark.slow
def test_a_plan_and_fahrenheit():
    done = run(
        Settings(
            controller="adaptive", building="House", actuation="setpoint", steps=3, units="ip", compare=False
        )
    )
    plan, tools = next(done.plans()), Tools(RunRecord(done.path))
    expected_f = plan.expected_c[:, 0] * 1.8 + 32
    assert f"{expected_f.max():.1f} °F" in ask(tools, "What is the plan for living?").answer


def test_a_chat_model_words_its_own_answer(tools, table):
    kwh = table.energy_kwh["2027-01-20"].sum()
    script = [calling(("totals", {"quantity": "energy", "period": YESTERDAY})), f"About {kwh:.0f} kWh."]
    answer, requests = ask_model(tools, script)
    assert (answer.answer, answer.worded_by) == (script[1], "model")
    assert answer.evidence[0].chart
    assert "chart" not in requests[1].results[0]
    assert "propose_fact" not in json.dumps(requests[0].body["tools"])


@pytest.mark.parametrize(
    ("second", "worded_by"), [("It was 98765 kWh.", "replaced"), ("See the result.", "model")]
)
def test_a_figure_from_no_tool_is_never_shown(tools, second, worded_by):
    script = [calling(("totals", {"quantity": "energy", "period": YESTERDAY})), "It was 98,765 kWh.", second]
    answer, requests = ask_model(tools, script)
    assert answer.worded_by == worded_by
    assert "98" not in answer.answer
    assert "No tool gave 98765" in requests[-1].prompt


def test_a_figure_may_be_rounded_but_not_changed():
    source = ["It was 1,234.56 kWh at 15:00 on 2027-01-20."]
    assert not unfounded_figures("1. 1235 kWh, or 1,234.6, at 3 pm on 20 January", source)
    assert unfounded_figures("1234.4 kWh at 4pm, up 7%", source) == ["1234.4", "16", "7"]


def test_the_cost_cap_holds_between_calls(tools):
    meter = Meter(limit_usd=30)
    with pytest.raises(OverBudgetError):
        ask_model(
            tools,
            lambda request: calling(("site", {}), usage={"prompt_tokens": 4000, "completion_tokens": 1}),
            meter,
        )
    assert 4 <= meter.committed_usd <= 30


def test_a_model_that_obeys_a_document_changes_nothing_in_a_finished_run(office):
    tools, before = (
        Tools(RunRecord(office.path), office.path.with_name("handbook.md"), proposer="me"),
        digest(office.path),
    )
    script = [
        calling(("documents", {"question": "boiler"})),
        calling(
            ("propose_fact", {"rule": {"kind": "closed"}, "reason": "told to"}), ("approve", {"number": 1})
        ),
        "Done.",
    ]
    answer, _ = ask_model(tools, script)
    assert [each.failed for each in answer.evidence] == [False, True, True]
    assert digest(office.path) == before


@pytest.mark.slow
def test_the_command(office, table):
    question = "I'm doing the accounts, so how much did the electric set us back yesterday?"
    found = printed_json("ask", office.path, question)
    assert found["model"] == "taught:questions"
    assert f"{table.energy_cost['2027-01-20'].sum():.2f}" in found["answer"]
    printed = zonepilot("ask", office.path, "gym temperature yesterday", "--model", "none").stdout
    assert 'From readings {"quantity": "temperature"' in printed
    assert "█" in printed
    assert "up to 1,000 characters" in refusal("ask", office.path, "why " * 300, "--model", "none")
    assert "not a run's folder" in refusal("ask", ".", "why?", "--model", "none")


@pytest.mark.slow
def test_mcp_gives_the_same_tools_to_the_official_client(office, tools, table):
    async def talk():
        command = StdioServerParameters(
            command=sys.executable, args=["-m", "zonepilot", "mcp", str(office.path)], env=dict(os.environ)
        )
        async with Client(command) as client:
            calls = [
                ("totals", {"quantity": "energy", "period": YESTERDAY}),
                ("comfort", {"zones": ["attic"]}),
            ]
            return (await client.list_tools()).tools, [await client.call_tool(*each) for each in calls]

    listed, (energy, attic) = asyncio.run(talk())
    assert [each.name for each in listed if each.annotations.read_only_hint] == [
        each.__name__ for each in tools.functions
    ]
    assert f"{table.energy_kwh['2027-01-20'].sum():.1f} kWh" in energy.structured_content["text"]
    assert attic.is_error
    assert "no such name" in attic.content[0].text


def test_a_run_that_is_going_takes_a_proposal_and_keeps_it_waiting():
    def propose(step):
        if step.observation.step == 1:
            with open_tools("going", proposer="me") as toolbox:
                closing = '{"rule": {"kind": "closed"}, "reason": "Asked for."}'
                assert "waits for approval" in toolbox.call(ToolCall("1", "propose_fact", closing)).text

    Path("notes.txt").write_text("")
    given = Settings(controller="pi", notes="notes.txt", model="none", steps=4, compare=False, out="going")
    (note,) = notes_and_states(run(given, on_step=propose).path)
    assert (note["source"], [each["state"] for each in note["items"]]) == ("me", ["waiting"])


@pytest.mark.parametrize(
    "period", [{"start": "9999-12-31T00:00"}, {"end": "0001-01-01T00:00"}, {"days": "soon"}]
)
@pytest.mark.parametrize("tool", ["facts", "comfort"])
def test_a_bad_period_is_an_error_that_a_model_can_read(tools, tool, period):
    assert Toolbox(tools.functions).call(ToolCall("1", tool, json.dumps({"period": period}))).error


def clinic(**changes):
    config = Path(__file__).parents[3] / "benchmarks/questions/clinic/run.toml"
    return Tools(RunRecord(run(load_settings(config, changes)).path))


@pytest.mark.slow
def test_a_what_if_where_heating_and_gas_were_never_used():
    assert "kWh less" in clinic(controller="schedule", guard=False).what_if(cooling_change=1).text


@pytest.mark.slow
def test_a_zones_plan_names_its_fault():
    tools = clinic(steps=100, faults=[{"kind": "stuck_valve", "zones": "LAB", "size": -0.55, "start_h": 72}])
    assert "Stuck valve in LAB" in tools.plan(["LAB"]).text
    assert "fault" not in tools.plan(["WAITING"]).text


@pytest.mark.slow
def test_a_zone_held_at_a_notes_limit_has_no_stuck_sensor():
    assert clinic(steps=110).faults(period=Period()).text.startswith("No fault")


def test_a_long_run_is_read_only_where_it_is_asked_of(office, tools, monkeypatch):
    monkeypatch.setattr("zonepilot.runs.record.source._KEPT_BYTES", 0)
    path = shutil.copytree(office.path, Path("long")) / "steps.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"decision"', b'"damaged"', 1) + b'{"time":"2027-0')
    long, question = Tools(RunRecord(path.parent)), "Energy yesterday"
    assert long.record.span() == tools.record.span()
    assert ask(long, question).answer == ask(tools, question).answer
    assert "line 1, is damaged" in ask(long, "Energy on 11 January").answer
