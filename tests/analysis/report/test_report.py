import csv
import json
from pathlib import Path

import numpy as np
import pytest
from bad_answers import BadModel, guarded
from browser import TRACES, opened, page_of, plot, shows_step
from command import refusal, zonepilot
from parts import DATA, GOOD, Cabin, ScriptedModel, quick, written

from zonepilot import Action, Decision, load_run, run
from zonepilot.analysis.report.page import write_report

pytestmark = pytest.mark.slow

HOSTILE = "=1+1</script><img src=x onerror=alert(1)><a href='https://x.invalid'>{{ 7 * 7 }}\x1b[31m"


def hostile_run():
    building = written(
        "odd.toml", f"[zones.{json.dumps(HOSTILE[:-5])}]\nfloor_m2 = 20\n[zones.plain]\nfloor_m2 = 9\n"
    )
    reply = HOSTILE + json.dumps({"reason": HOSTILE, "actions": [1, 2]})
    return run(quick(building=building, demos="none", out="odd"), model=ScriptedModel([reply]))


def test_a_click_and_the_arrow_keys_show_the_exact_prompt_and_reply(browser):
    model = ScriptedModel([GOOD] * 6 + ["Actions: [1, 2, 3, 4, 5, 6]", GOOD])
    done = run(quick(steps=12, compare=True, prompt={"reason": False}), model=model)
    with page_of(browser, done.path) as page:
        assert f"{done.summary['regret_per_step']:.4f}" in page.inner_text(".tiles")
        assert "optimum" in page.inner_text(".own-first")
        area = plot(page)
        page.mouse.click(area["x"] + area["width"] * 5.8 / 12, area["y"] + 50, delay=100)
        shows_step(page, 6)
        page.keyboard.press("ArrowRight")
        shows_step(page, 7)
        assert page.locator("pre.message").all_text_contents() == [
            each.content for each in model.requests[6].messages
        ]
        assert page.inner_text("pre.reply") == "Actions: [1, 2, 3, 4, 5, 6]"
        assert "nearest:" in page.inner_text("#step")
        page.click("#before")
        shows_step(page, 6)
        regret = page.evaluate(f"{TRACES}.find((trace) => trace.name === 'llm').y.at(-1)")
        assert regret == pytest.approx(12 * done.summary["regret_per_step"], abs=1e-4)


def test_the_guards_interventions_are_marked_with_their_reasons(browser):
    done = run(guarded(steps=3, demos="none", compare=False, units="ip"), model=BadModel("full heat"))
    with page_of(browser, done.path) as page:
        assert "The guard intervened: " in page.inner_text("#step")
        assert "71.6" in page.inner_text("#step table")
        assert {"guard", "°F"} <= set(page.locator("#timeline text").all_text_contents())


def test_a_guarded_run_is_never_charted_under_its_controllers_bare_name(browser, caplog):
    done = run(guarded(steps=3, demos="none", controller="mpc", actuation="setpoint"))
    assert "Give bands with --comfort" in caplog.text
    with page_of(browser, done.path) as page:
        assert {"mpc, guarded", "mpc"} <= set(page.locator("#timeline text").all_text_contents())


def test_names_and_replies_stay_text_in_the_page(browser):
    write_report([hostile_run().path], Path("report.html"))
    with opened(browser, "report.html") as page:
        page.select_option("#zone", "0")
        assert page.text_content("pre.reply").startswith(HOSTILE)
        assert HOSTILE[:-5] in page.text_content("#step table")
        assert not page.locator("img, a").count()


def test_names_and_replies_stay_text_in_the_csv():
    hostile_run()
    assert zonepilot("report", "odd", "--csv", "steps.csv").returncode == 0
    with Path("steps.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 4
    assert rows[0]["reply"].startswith("'=1+1")
    assert "\x1b" not in rows[0]["reason"]
    assert float(rows[0]["valve.plain"]) == 0.02


def test_the_steps_load_as_a_table():
    done = run(quick(controller="pi"))
    table = load_run(done.path).to_pandas()
    assert table["reward"].mean() == pytest.approx(done.summary["reward_per_step"])
    assert table["next_zone_temp_c.ATTIC"][:3].tolist() == table["zone_temp_c.ATTIC"][1:].tolist()
    assert table["time"].dt.hour.tolist() == [0, 1, 2, 3]


def test_runs_stand_side_by_side_even_unfinished_or_unlike(browser):
    run(quick(controller="pi", compare=True, out="pi"))
    run(quick(controller="schedule", out="cabin"), plant=Cabin("setpoint", blind_at=2))
    for name, kept in (("going", 2.5), ("begun", 0)):
        folder = run(quick(controller="off", out=name)).path
        header, steps = json.loads((folder / "run.json").read_text()), (folder / "steps.jsonl").read_bytes()
        (folder / "run.json").write_text(json.dumps(header | {"status": "running", "summary": None}))
        (folder / "steps.jsonl").write_bytes(steps[: int(len(steps) * kept / 4)])
    write_report([*map(Path, ("pi", "cabin", "going", "begun")), DATA / "format1/run"], Path("report.html"))
    with opened(browser, "report.html") as page:
        assert "different episodes" in page.inner_text("body")
        for name, words in (
            ("2. ", "Step 1 of 4"),
            ("3. ", "Step 1 of 2"),
            ("4. ", "No step has ended yet"),
        ):
            page.click(f"nav button:has-text('{name}')")
            page.wait_for_selector(f":text('{words}'):visible")


def test_a_shadow_run_shows_proposals_beside_the_buildings_own(browser):
    with page_of(browser, DATA / "format1/shadow") as page:
        assert {"Building: heating", "Proposed: heating"} <= set(
            page.locator("#timeline text").all_text_contents()
        )
        assert "would have intervened" in page.inner_text("#step")
        assert page.locator(".key dt").all_inner_texts() == ["Discomfort", "building"]  # it has no reward
        assert "18.0\u201327.0" in page.inner_text("#step table")


def test_a_large_building_gets_a_heat_map_and_no_tangle_of_lines(browser):
    with page_of(browser, run(quick(building="OutPatientHealthCare", controller="off")).path) as page:
        assert page.evaluate(f"{TRACES}.find((trace) => trace.z).z.length") == 30
        assert page.evaluate(f"{TRACES}.length") < 15


def test_a_long_run_is_drawn_with_few_points_but_every_extreme_and_zooms_to_single_steps(browser):
    class OneBadHour:
        steps = 0

        def decide(self, observation):
            self.steps += 1
            valve = 1.0 if self.steps == 1001 else np.clip(0.03 * (22 - observation.zone_temp_c), -1, 1)
            sources = ("fallback",) * 6 if self.steps == 1001 else ()
            return Decision(action=Action(valve=np.full(6, valve)), sources=sources)

        def observe(self, transition):
            pass

    done = run(quick(steps=2000), controller=OneBadHour())
    table = done.to_pandas()
    hottest_c = table.filter(like="next_zone_temp_c").max(axis=None)
    heat = f"{TRACES}.find((trace) => trace.z)"
    widths = (
        f"{heat}.x.slice(1).map((time, i) => (Date.parse(time + 'Z') - Date.parse({heat}.x[i] + 'Z')) / 36e5)"
    )
    with page_of(browser, done.path) as page:
        drawn = page.evaluate(TRACES + ".map(({ x, y, name }) => ({ x, y, name }))")
        assert max(len(trace["x"]) for trace in drawn) < 1000
        assert max(drawn[1]["y"]) == pytest.approx(hottest_c, abs=0.01)
        assert np.max(page.evaluate(f"{heat}.z")) == pytest.approx(hottest_c - 22, abs=0.01)
        (marks,) = (trace for trace in drawn if "fallback" in trace["y"])
        assert marks["x"][marks["y"].index("fallback")] == f"{table['time'][1000]:%Y-%m-%d %H:%M}"

        area = plot(page)
        x, y = area["x"] + area["width"] * 0.45, area["y"] + 50
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + area["width"] * 0.1, y, steps=3)
        page.mouse.up()
        page.wait_for_function(f"() => {widths}.filter((hours) => hours === 1).length >= 190")
        page.mouse.dblclick(x, y)
        page.wait_for_function(f"() => {widths}.every((hours) => hours === 5)")


def test_a_study_shows_differences_and_a_grid_and_leads_to_its_episodes_and_back(browser):
    written(
        "small.toml",
        'controllers = ["pi", "off"]\nstarts = ["01-15", "07-15"]\nsettings.steps = 2\n',
    )
    assert "Report: " in zonepilot("study", "small.toml", "--jobs", "1", "--out", "s #1").stdout
    (_, row) = csv.DictReader(Path("s #1/results.csv").read_text(encoding="utf-8-sig").splitlines())
    with opened(browser, "s #1/report.html") as page:
        assert page.locator("#differences .errorbar").count() == 1
        assert {"Regret", "Reward", "pi", "off"} <= set(page.locator(".key dt").all_inner_texts())
        assert f"{float(row['regret_per_step']):.4f}" in page.locator("#grid text").all_text_contents()
        page.click("summary:text-is('off')")
        page.click("details[open] a")
        shows_step(page, 1)
        assert page.inner_text("h1") == "off controls OfficeSmall"
        page.click("text=Back to the study")
        page.wait_for_selector("#grid .chart svg")


@pytest.mark.parametrize(
    ("units", "unit", "per_k", "more"),
    [("si", "K·h", 1, ""), ("ip", "°F·h", 1.8, ""), ("ip", "°F·h", 1.8, 'baselines.default = ["off"]')],
)
def test_a_study_shows_energy_and_discomfort_in_its_own_unit_beside_cost(units, unit, per_k, more):
    written("tariff.toml", "price_per_kwh = 0.2")
    settings = f'settings = {{steps = 2, units = "{units}", tariff = "tariff.toml", compare = "optimum"}}'
    study = written("s.toml", f'controllers = ["off"]\nstarts = ["01-15", "07-15"]\n{settings}\n{more}')
    printed = zonepilot("study", study, "--jobs", "1").stdout
    (row,), (first, _) = (
        csv.DictReader(Path("studies/s", name).read_text(encoding="utf-8-sig").splitlines())
        for name in ("results.csv", "episodes.csv")
    )
    mean = f"{float(row['discomfort_kh']) * per_k:,.2f}"
    if more:
        mean += f" ± {float(row['discomfort_kh_ci95']) * per_k:,.2f}"
    markdown, page = (
        Path("studies/s", name).read_text(encoding="utf-8").partition("<script")[0]
        for name in ("results.md", "report.html")
    )
    for text in (printed, markdown, page):
        assert all(each in text for each in ("kWh", "Cost", f"Discomfort, {unit}", mean))
        assert ("K·h" in text) == (units == "si")
    assert f">{float(first['discomfort_kh']) * per_k:,.2f}<" in page


def test_a_run_writes_its_report_and_only_a_report_is_written_over():
    path = (
        zonepilot("run", "--controller", "off", "--steps", "2", "--out", "run")
        .stdout.split("Report: ")[1]
        .strip()
    )
    assert Path(path).is_file()
    assert zonepilot("report", "run").returncode == 0
    assert "is not a report" in refusal("report", "run", "--out", "run/run.json")
    assert "not a run's folder" in refusal("report", ".")
