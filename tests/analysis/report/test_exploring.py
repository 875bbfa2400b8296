"""From a report's figures to their cause, on any screen and on paper."""

import io
from datetime import date

import numpy as np
import pytest
from browser import PHONE, TRACES, opened, page_of, plot, shows_step
from parts import DATA, ScriptedModel, quick, written
from pypdf import PdfReader
from trials import trial_days

from zonepilot import run
from zonepilot.analysis.report.savings_page import write_savings
from zonepilot.analysis.savings.findings import findings
from zonepilot.core.units import SCALES
from zonepilot.io.catalogue import office_hours_path

pytestmark = pytest.mark.slow

FAULT = {"kind": "stuck_valve", "zones": ["PERIMETER_TOP_ZN_2"], "start_h": 30, "end_h": 34, "size": 1}
HOURS_SHOWN = "(overTime.range[1] - overTime.range[0]) / 36e5"


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """Two runs of one episode, of which only the first has an optimum."""
    shared = {
        "building": "OfficeMedium",
        "steps": 48,
        "comfort": office_hours_path(),
        "faults": [FAULT],
        "demos": "none",
    }
    folder = tmp_path_factory.mktemp("faulty")
    return [
        run(quick(**shared, controller=name, compare=compare, out=folder / name))
        for name, compare in (("pi", "optimum"), ("mpc", False))
    ]


def zoom(page, first, last):
    area = plot(page)
    page.mouse.move(area["x"] + area["width"] * first / 48, area["y"] + 20)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] * last / 48, area["y"] + 20, steps=3)
    page.mouse.up()
    page.wait_for_function(f"() => Math.abs({HOURS_SHOWN} - {last - first}) < 0.2")
    return area


def test_the_worst_step_and_zone_lead_to_the_fault(browser, faulty):
    table = faulty[0].to_pandas()
    with np.load(faulty[0].path / "comparison.npz") as stored:
        regret = stored["optimum.reward"] - table["reward"]
    with page_of(browser, faulty[0].path) as page:
        page.click("#worst-steps button")
        shows_step(page, regret.argmax() + 1)
        assert f"Regret {regret.max():.4f}" in page.inner_text("#step")
        heat = page.evaluate(f"{TRACES}.find((trace) => trace.z)")
        errors = [
            np.abs(
                each.next_observation.zone_temp_c
                - np.clip(each.next_observation.zone_temp_c, each.comfort.low_c, each.comfort.high_c)
            )
            * each.comfort.occupied
            for each in faulty[0].transitions()
        ]
        assert heat["y"][0] == faulty[0].site.zones[np.sum(errors, axis=0).argmax()]
        assert (heat["z"][0][2], heat["z"][0][10] is None) == (None, False)
        area = plot(page, 2)
        page.mouse.click(area["x"] + area["width"] * 31.5 / 48, area["y"] + area["height"] * 17.5 / 18)
        shows_step(page, 32)
        assert "A fault: stuck valve of size 1, in PERIMETER_TOP_ZN_2" in page.inner_text("#step")
        assert page.inner_text("#zone option:checked").startswith(f"{heat['y'][-1]} (")
        assert page.inner_text("tr[aria-current=true] td") == heat["y"][-1]


def test_a_zoom_a_zone_and_a_scroll_outlast_each_other(browser, faulty):
    with page_of(browser, *(each.path for each in faulty)) as page:
        area = zoom(page, 10, 14)
        page.mouse.click(area["x"] + area["width"] * 2.5 / 4, area["y"] + 3)
        shows_step(page, 13)
        page.locator("#step tr").last.click()
        zone = page.inner_text("tr[aria-current=true] td")
        top = page.evaluate("document.querySelector('#step .scroll').scrollTop")
        for _ in range(4):
            page.keyboard.press("ArrowRight")
        shows_step(page, 17)
        assert page.locator("#timeline .cursor").first.is_visible()
        assert page.evaluate("document.querySelector('#step .scroll').scrollTop") == top > 0
        page.click("nav button:has-text('2. mpc')")
        page.wait_for_selector(f"#timeline .legendtext:text-is('{zone}')")
        assert page.evaluate(HOURS_SHOWN) == pytest.approx(4, abs=0.2)
        area = plot(page)
        page.mouse.dblclick(area["x"] + 30, area["y"] + 30)
        page.wait_for_function(f"() => {HOURS_SHOWN} === 48")
        page.wait_for_timeout(400)
        assert "Step 17 of" in page.inner_text("#step-title")


def test_runs_are_of_one_episode_by_their_inputs_and_then_share_an_optimum(browser, faulty):
    with page_of(browser, *(each.path for each in faulty)) as page:
        assert "different episodes" not in page.inner_text("body")
        assert (
            page.evaluate("together.panels.map((panel) => panel.traces.map((trace) => trace.name))")
            == [["1. pi", "2. mpc"]] * 3
        )
    wide = written("wide.toml", "low_c = 15\nhigh_c = 30")
    paths = [run(quick(controller="pi", comfort=each)).path for each in (wide, office_hours_path())]
    with page_of(browser, *paths) as page:
        assert "They differ in: comfort or tariff." in page.inner_text(".alert")


def test_on_a_phone_and_on_paper(browser, faulty):
    with page_of(browser, faulty[0].path, viewport={"width": 390, "height": 800}) as page:
        assert plot(page)["width"] > 300
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator("#step-title").bounding_box()["y"] < 800
        assert (
            page.locator("#timeline .xaxislayer-above:has(.xtick)").count()
            == page.locator("#timeline figure").count()
        )
        first = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages[0].extract_text()
        assert "Zone temperatures" in first
        with page.expect_download() as saved:
            page.click("#timeline figcaption button")
        assert "Zone temperatures" in saved.value.path().read_text(encoding="utf-8")


def swipe(page, x, y, right, down):
    session = page.context.new_cdp_session(page)
    for kind, share in [("touchStart", 0), *(("touchMove", each / 5) for each in range(1, 6))]:
        point = {"x": x + right * share, "y": y + down * share}
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_a_tap_selects_a_swipe_scrolls_and_buttons_zoom(browser, faulty):
    with page_of(browser, faulty[0].path, **PHONE) as page:
        assert "Tap a chart" in page.inner_text("#explorer")
        heat = page.locator("#timeline .nsewdrag").nth(2)
        heat.evaluate("(area) => scrollBy(0, area.getBoundingClientRect().top)")
        area, names = heat.bounding_box(), page.evaluate(f"{TRACES}.find((trace) => trace.z).y")
        page.touchscreen.tap(area["x"] + area["width"] * 31.5 / 48, area["y"] + area["height"] * 4.8 / 18)
        shows_step(page, 32)
        assert page.inner_text("tr[aria-current=true] td") == names[4]
        page.tap("#zoom-in")
        assert page.evaluate("overTime.range.map(timeText)") == ["2017-04-12 01:30:00", "2017-04-12 13:30:00"]
        page.tap("#zoom-reset")
        top = page.evaluate("scrollY")
        swipe(page, 100, 200, 150, 0)
        swipe(page, 100, 300, 60, -200)
        page.wait_for_function(f"() => scrollY > {top + 100}")
        assert page.evaluate(HOURS_SHOWN) == 48
        assert "Step 32 of" in page.inner_text("#step-title")


@pytest.mark.parametrize(
    ("building", "zone", "units"),
    [("OfficeSmall", "CORE_ZN", "si"), ("OfficeMedium", "CORE_MID", "ip")],
)
def test_a_wrong_sensor_is_drawn_beside_the_truth_which_ranks_and_colours(browser, building, zone, units):
    fault = {"kind": "sensor_drift", "zones": [zone], "size": 20}
    settings = {"building": building, "units": units, "faults": [fault], "aliases": {"lobby": zone.lower()}}
    done, scale = run(quick(controller="pi", steps=12, **settings)), SCALES[units]
    at, name, steps = done.site.zones.index(zone), f"lobby ({zone})", list(done.transitions())
    true_c = np.array([each.true_zone_temp_c[at] for each in steps])
    read_c = np.array([each.next_observation.zone_temp_c[at] for each in steps])
    with page_of(browser, done.path, done.path) as page:
        drawn = {each.get("name"): each for each in reversed(page.evaluate(TRACES))}
        assert drawn[f"{name}: true"]["y"][1:] == pytest.approx(scale.shown(true_c), abs=0.01)
        assert drawn[f"{name}: sensor reading"]["y"][1:] == pytest.approx(scale.shown(read_c), abs=0.01)
        heat = page.evaluate(f"{TRACES}.find((trace) => trace.z)")
        assert heat["y"][0] == name
        assert heat["z"][0] == pytest.approx((true_c - 22) * scale.per_k, abs=0.01)
        worst = done.summary["worst_zone_discomfort_kh"] * scale.per_k
        assert page.inner_text("#worst-zones button") == f"{name}: {worst:.2f}"
        cells = page.locator("#step tr").nth(1).locator("td").all_inner_texts()
        assert [float(each) for each in cells[4:6]] == pytest.approx(
            scale.shown(np.array([read_c[0], true_c[0]])), abs=0.06
        )
        assert f"of size {20 * scale.per_k:g} {scale.change_symbol}" in page.inner_text("#step")
        means = page.evaluate("together.panels[0].traces.map((trace) => [trace.name, trace.y[0]])")
        true_mean = scale.shown(steps[0].true_zone_temp_c.mean())
        assert means[0] == ["1. pi: true", pytest.approx(true_mean, abs=0.02)]
        assert means[1][0] == "1. pi: sensor readings"


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["laptop", "phone"])
def test_long_names_are_whole_and_within_their_charts(browser, screen):
    names = [f"North_Campus/Science_Building/Floor_{each}/AHU-2/VAV-14_Seminar_Room_Zone" for each in "123"]
    building = written("b.toml", "".join(f'[zones."{each}"]\nfloor_m2 = 20\n' for each in names))
    done = run(quick(controller="off", building=building, aliases={"upstairs": names[1:], "lost": "nowhere"}))
    with page_of(browser, done.path, **screen) as page:
        assert f"Aliases: upstairs = {names[1]}, {names[2]}\n" in page.inner_text("body")
        assert all(each in page.inner_text("#worst-zones") for each in names)
        for number, kind in enumerate((".legendtext", ".ytick text")):
            chart = page.locator("#timeline .chart").nth(number)
            frame, texts = chart.bounding_box(), chart.locator(kind)
            assert set(names) <= set(texts.all_text_contents())
            for box in (each.bounding_box() for each in texts.all()):
                for start, size in (("x", "width"), ("y", "height")):
                    assert 0 <= box[start] - frame[start] <= frame[size] - box[size]


def test_print_keeps_the_worst_steps_and_zones_and_every_note(browser):
    notes = written("notes.txt", "".join(f"2017-04-11 00:{10 + each} Parcel {each}x\n" for each in range(14)))
    with page_of(browser, run(quick(controller="patterns", notes=notes)).path) as page:
        leads = page.locator(".leads button").all_inner_texts()
        printed = " ".join(each.extract_text() for each in PdfReader(io.BytesIO(page.pdf())).pages)
        assert len(leads) > 5
        assert [each for each in (*leads, "Parcel 0x", "Parcel 13x") if each not in printed] == []
        assert not page.locator("details.notes[open]").count()


def test_a_shadow_credits_the_building_with_nothing_of_the_controllers(browser):
    with page_of(browser, DATA / "format1/shadow") as page:
        assert "Fallbacks" not in page.inner_text(".own-first")
        assert "The controller's fallbacks" in page.inner_text(".tiles")
        assert "After the guard: heating" in page.evaluate(f"{TRACES}.map((trace) => trace.name)")
    released = run(quick(controller="off", actuation="setpoint"))
    with page_of(browser, released.path) as page:
        assert "Proposed: heating" not in page.evaluate(f"{TRACES}.map((trace) => trace.name)")
        assert "released" in page.inner_text("#step table")


def test_notes_and_the_bill_are_on_the_timeline(browser):
    notes = written("notes.txt", "2017-04-11 02:10 Utility event today 4-7pm <b>")
    tariff = written("tariff.toml", "price_per_kwh = 0.2\ndemand_per_kw = 10")
    model = ScriptedModel(['{"facts": ["shed; on today; from 4pm; to 7pm"]}'])
    done = run(quick(controller="supervisor", notes=notes, tariff=tariff, steps=24), model=model)
    with page_of(browser, done.path) as page:
        traces = {str(each["y"][0]): each for each in page.evaluate(TRACES)}
        assert (traces["note"]["x"][0], traces["shed"]["x"][:2]) == (
            "2017-04-11 02:10",
            ["2017-04-11 16:00", "2017-04-11 19:00"],
        )
        assert "&lt;b&gt;" in traces["note"]["text"][0]
        bill = page.evaluate(f"{TRACES}.find((trace) => trace.name === 'Bill').y.at(-1)")
        assert bill == pytest.approx(done.summary["energy_cost"], abs=1e-4)


@pytest.mark.parametrize(
    ("days", "charts", "words"), [(90, 3, "Energy use fell"), (10, 2, "No saving can be")]
)
def test_the_owners_page_has_the_saving_or_says_that_it_has_none(browser, tmp_path, days, charts, words):
    write_savings(findings(trial_days(0, 0.2, days, date(2017, 1, 2))), tmp_path / "savings.html")
    with opened(browser, "savings.html") as page:
        assert (page.locator("figure").count(), page.inner_text(".headline").startswith(words)) == (
            charts,
            True,
        )
