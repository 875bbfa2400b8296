"""The operator's and the occupant's pages, in Chromium, against real services."""

import re
import zipfile
from contextlib import chdir, closing
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
from browser import CHROMIUM, Visitor, chromium
from command import wait_until
from parts import written
from playwright.sync_api import expect
from served import OFFICE, Served, site_file

from zonepilot.core.units import SCALES

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed.")]
LIBRARY, GYM = "PERIMETER_ZN_3", "PERIMETER_ZN_4"
HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>"
MORNING, SPEED, STEP_S = "2027-01-11 08:00", 200, 300


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens a service's page, signed in with any key. A request may be refused only as `refusals` allow."""
    visitors = []

    def visit(served, key=None, by="mouse", refusals=()):
        visitors.append((visitor := Visitor(browser, served.url, by), {*refusals}))
        if key:
            visitor.page.goto(f"{served.url}/#key={key}")
            visitor.sees("Sign out", "#page")
        return visitor

    yield visit
    for visitor, _ in visitors:
        visitor.page.close()
    for visitor, refusals in visitors:
        assert not visitor.problems
        assert visitor.refused <= refusals


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """It has a trial behind it, and its clock all but stands."""
    trial = {
        "switchback": {"first_day": date(2027, 1, 5), "last_day": date(2027, 1, 28)},
        "skip_to": date(2027, 1, 29),
        "ask_model": "none",
    }
    with chdir(tmp_path_factory.mktemp("office")):
        config = site_file(
            start="2027-01-04",
            step_s=3600,
            controller="schedule",
            service=trial,
            aliases={HOSTILE: GYM, "library": LIBRARY},
        )
        served = Served(config, speed=1800)
    with closing(served):
        wait_until(lambda: served.get("/saving")["as_of"] == "2027-01-29")  # which takes a step of that day
        served.stop()
        served.speed = 1
        served.start()
        yield served


def key_for(served, name, role="operator"):
    return served.post("/keys", name=name, role=role)["key"]


def zone_row(visitor, name):
    return visitor.page.locator(".zones tbody tr", has_text=name)


def open_zone(visitor, name):
    visitor.go("Building")
    visitor.press(name, role="link")
    visitor.sees("Comfort band", ".tiles")


class Walk:
    """Every job, each checked at the service. `held` gives the zones whose points a device has from it."""

    def __init__(self, visit, served, config, by, units, held=None):
        self.served, self.config, self.scale, self.held = served, Path(config), SCALES[units], held
        self.me = visit(served, served.key, by, refusals={401, 422})
        self.occupant = visit(served, by=by, refusals={401})
        self.today = date.fromisoformat(served.get("/building")["time"][:10])

    def everything(self):
        for job in (
            self.make_a_lasting_key,
            self.vote_as_an_occupant,
            self.watch_the_building,
            self.hold_a_zone,
            self.shadow_and_hand_back,
            self.handle_notes,
            self.set_the_schedule,
            self.acknowledge_an_alarm,
            self.export_and_read_the_log,
            self.revoke_and_sign_out,
        ):
            job()

    def zone(self, name):
        return self.served.get("/zone", name=name)

    def typed(self, temp_c):
        return f"{self.scale.shown(temp_c):g}"

    def make_a_lasting_key(self):
        me = self.me
        assert "zp_" not in me.page.url
        me.press("Make a lasting key in your own name", role="link")
        me.fill("Name", "day shift")
        me.press("Make a key")
        self.key = me.page.get_by_label("New key").input_value()
        me.press("Use it in this browser")
        me.sees("day shift · operator", ".who")
        expect(me.page.locator(".banners")).not_to_contain_text("lasting key")

    def vote_as_an_occupant(self):
        me, occupant = self.me, self.occupant
        me.activate(me.page.locator("summary"))
        me.activate(me.page.get_by_label(f"{LIBRARY} (library)"), "Space")
        me.press("Make links")
        expect(me.page.get_by_alt_text(f"QR code for {LIBRARY}")).not_to_have_js_property("naturalWidth", 0)
        occupant.page.goto(me.page.locator(".posters a").get_attribute("href"))
        change = f"{self.scale.per_k:g} {self.scale.symbol}"
        occupant.sees(f"A vote makes it up to {change} warmer or cooler")
        occupant.sees(re.compile(rf"^\d+\.\d {self.scale.symbol}$"), ".big")
        wait_until(lambda: self.zone(LIBRARY)["holder"] == "zonepilot")
        occupant.fill("Anything to tell", "It is draughty by the door.")
        occupant.press("Too cold")
        occupant.sees(f"will be set {change} warmer", "[role=status]")
        assert self.zone(LIBRARY)["vote"]["offset_k"] == 1
        assert "_ZN" not in occupant.page.content()

    def watch_the_building(self):
        me, symbol = self.me, self.scale.symbol
        me.go("Building")
        me.sees("Controlling", "header")
        me.sees(f"Vote: {self.scale.per_k:.1f} {symbol} warmer", zone_row(me, LIBRARY))
        me.sees(
            f"{self.scale.shown(21):.1f} \N{EN DASH} {self.scale.shown(24):.1f}",
            zone_row(me, GYM).locator(".limits"),
        )
        stamp, shown = me.page.locator("header time").evaluate("(time) => [time.dateTime, time.textContent]")
        assert shown == "{0:%a} {0.day} {0:%b %Y %H:%M}".format(datetime.fromisoformat(stamp))
        me.fill("Search the zones", "gym")
        expect(me.page.locator(".zones tbody tr")).to_have_count(1)
        me.press(GYM, role="link")
        me.sees("would cost", me.part("Plan"))
        me.sees(re.compile(r"\w{3} \d\d:\d\d to \w{3} \d\d:\d\d [A-Z]"), ".reasons")
        me.sees(re.compile(rf"{symbol} ± \d"), me.part("Plan"))
        me.sees(f"band {self.scale.shown(21):.1f} to {self.scale.shown(24):.1f} {symbol}", me.part("Past"))

    def hold_a_zone(self):
        me = self.me
        me.press("Set a hold")
        me.fill("Low", self.typed(20))
        me.fill("High", self.typed(20))
        me.fill("Hours", "48")
        me.press("Hold")
        me.is_told("too narrow")
        me.fill("High", self.typed(25))
        me.press("Hold")
        me.sees(f"day shift holds it at {self.scale.shown(20):.1f} to {self.scale.shown(25):.1f}")
        assert [self.zone(GYM)["hold"][each] for each in ("low_c", "high_c")] == [20, 25]
        me.press("End the hold")
        me.sees("No hold")
        assert self.zone(GYM)["hold"] is None

    def shadow_and_hand_back(self):
        me, zones = self.me, {each["name"] for each in self.served.get("/building")["zones"]}

        def ours():
            return {
                each["name"]
                for each in self.served.get("/building")["zones"]
                if each["holder"] == "zonepilot"
            }

        def comes_to_hold(wanted):
            wait_until(lambda: (self.held or ours)() == wanted or me.page.wait_for_timeout(200))

        comes_to_hold(zones)
        if self.held:
            me.sees(re.compile(r"Heating setpoint.*?zonepilot"), me.part("Points"))
        me.press("Shadow")
        me.is_told("left to the building")
        comes_to_hold(zones - {GYM})
        me.sees("Shadow mode", ".tiles")
        if self.held:
            me.sees(re.compile(r"Heating setpoint.*?Building"), me.part("Points"))
        me.press("Hand everything back")
        me.sees("day shift handed everything back", ".banners")
        comes_to_hold(set())
        me.go("Building")
        me.press("Control all shown")  # the search is still for the gym
        me.confirm("Put 1 zone in control")
        me.is_told("once control is resumed")
        me.press("Resume control")
        me.confirm("Resume")
        me.is_told("under control from the next step")
        comes_to_hold(zones)

    def handle_notes(self):
        me = self.me

        def write(text):
            me.fill("Write or paste", text)
            me.press("Read the note")

        def settles(number, words, state):
            me.sees(words, me.part(f"Note {number}").locator(".tag").first)
            assert self.served.get(f"/notes/{number}")["state"] == state
            return me.part(f"Note {number}")

        me.go("Notes")
        me.press("Start a note from this")
        expect(me.page.get_by_label("Write or paste")).to_have_value(
            f"{LIBRARY}: It is draughty by the door."
        )
        write("The gym is closed tomorrow.")
        note = settles(1, "Waits for approval", "waiting")
        me.sees(
            re.compile(
                f"read by patterns.*{GYM}: closed.*{self.today + timedelta(1)}.*Cost(Roughly|Its cost)"
            ),
            note,
        )
        me.press("Approve", note)
        me.press("Correct", settles(1, "In force", "active"))
        me.fill("Corrected note", "The library is closed tomorrow.")
        me.press("Read it again")
        me.press("Approve", settles(2, "Waits for approval", "waiting"))
        settles(1, "Replaced", "replaced")
        me.press("Withdraw", settles(2, "In force", "active"))
        me.confirm("Withdraw")
        settles(2, "Withdrawn", "withdrawn")
        write("The blue room is closed tomorrow.")
        note = settles(3, "Not understood", "unclear")
        me.sees(self.served.get("/notes/3")["questions"][0], note)
        me.fill("Your answer", "the gym", note)
        me.press("Answer", note)
        me.sees(f"{GYM}: closed", me.part("Note 4"))
        me.press("Reject", settles(4, "Waits for approval", "waiting"))
        settles(4, "Rejected", "rejected")
        chooser = me.page.get_by_label("Or upload")
        chooser.set_input_files(written("plan.ics", "Not a calendar."))
        me.is_told("Cannot read plan.ics as a calendar")
        chooser.set_input_files(written("gym.eml", "Subject: Gym\n\nThe gym is closed tomorrow.\n"))
        me.is_told("gym.eml is note 5.")
        me.press("Reject", settles(5, "Waits for approval", "waiting"))
        settles(5, "Rejected", "rejected")

    def set_the_schedule(self):
        me, day = self.me, str(self.today + timedelta(30))
        me.go("Schedule")
        me.sees("07:00-18:00", me.part("The comfort file"))
        me.press("Add weekly hours")
        me.fill("Days", "Sat")
        me.fill("Occupied low", self.typed(20))
        me.press("Save")
        me.sees(f"{self.scale.shown(20):.1f} to {self.scale.shown(24):.1f}", me.part("Weekly hours"))
        me.press("Add a holiday")
        for label, text in {"Name": "Founders' Day", "First day": day, "Last day": day}.items():
            me.fill(label, text)
        me.press("Save")
        me.sees("Founders' Day", me.part("Holidays"))
        me.press("Remove the hours of Sat")
        saved = self.served.get("/schedule")["schedule"]
        assert [(each["days"], each["occupied"]) for each in saved["weekly"]] == [
            ("Sat", {"low_c": 20, "high_c": 24})
        ]
        me.confirm("Remove")
        me.sees("None yet", me.part("Weekly hours"))
        saved = self.served.get("/schedule")["schedule"]
        assert (saved["weekly"], saved["holidays"]) == (
            [],
            [{"name": "Founders' Day", "first": day, "last": day, "zones": []}],
        )

    def acknowledge_an_alarm(self):
        me = self.me
        self.config.write_text("not a site file")
        me.go("Alarms")
        alarm = me.part("Open").locator("tr", has_text="An edit was refused")
        me.press("Acknowledge", alarm)
        me.sees("By day shift", alarm)
        assert "day shift" in [each["acknowledged_by"] for each in self.served.get("/alarms")["open"]]

    def export_and_read_the_log(self):
        me = self.me
        me.go("Saving")
        me.sees("saving", ".headline")
        with me.page.expect_download() as download:
            me.press("Export")
        with zipfile.ZipFile(download.value.path()) as archive:
            assert {"run.json", "steps.jsonl"} <= {Path(each).name for each in archive.namelist()}
        me.go("Log")
        me.sees(re.compile("day shiftWithdrew note 2.*day shiftHanded everything back"))

    def revoke_and_sign_out(self):
        me = self.me
        me.go("Access")
        me.press(f"Revoke the key of occupants of {LIBRARY}")
        me.confirm("Revoke")
        me.sees("No link is in use")
        self.occupant.press("Too warm")
        self.occupant.sees("This link no longer works")
        expect(self.occupant.page.get_by_role("button")).to_have_count(0)
        me.press("Sign out")
        me.sees("Sign in to zonepilot")
        me.fill("Key", self.key)
        me.press("Sign in")
        me.sees("day shift (you)")


def test_every_job_can_be_done_on_a_phone_in_fahrenheit_on_a_simulation(visit, serve):
    config = site_file(start=MORNING, step_s=STEP_S, units="ip")
    Walk(visit, serve(config, speed=SPEED), config, "touch", "ip").everything()


def test_every_job_can_be_done_by_keyboard_in_celsius_on_a_bacnet_device(visit, serve, site):
    device = site(zones=(LIBRARY, GYM), speed=SPEED, start=MORNING)
    shared = {key: OFFICE[key] for key in ("objective", "tariff", "supervisor", "aliases")}
    config = device.file(bacnet={"time_zone": "America/Chicago", "poll_s": 300}, step_s=STEP_S, **shared)
    served = serve(config, "--write", speed=None)
    Walk(visit, served, config, "keyboard", "si", held=lambda: {*device.slots()}).everything()


def test_two_operators_do_not_overwrite_each_other_unseen(visit, office):
    me = visit(office, key_for(office, "late shift"), refusals={409})
    open_zone(me, LIBRARY)
    me.press("Set a hold")
    me.fill("Low", "19.5")
    office.call("PUT", "/zone/hold", {"low_c": 18, "high_c": 26, "hours": 5, "version": 0}, name=LIBRARY)
    me.returns()
    me.sees("first operator holds it at 18.0 to 26.0 °C")
    expect(me.page.get_by_label("Low")).to_be_focused()
    me.press("Hold")
    me.is_told(f"{LIBRARY} was changed by first operator")
    assert office.get("/zone", name=LIBRARY)["hold"]["low_c"] == 18
    me.press("Hold")
    me.sees("late shift holds it at 19.5")
    assert me.page.evaluate("document.activeElement.ariaLabel") == "Hold"  # where the form was

    me.go("Schedule")
    me.press("Add a holiday")
    me.fill("Name", "Mine")
    me.fill("Last day", "2027-01-30")
    theirs = {"name": "Theirs", "first": "2027-05-01", "last": "2027-05-01"}
    office.call("PUT", "/schedule", office.get("/schedule")["schedule"] | {"holidays": [theirs]})
    me.returns()
    me.sees("Theirs")
    me.press("Save")
    me.is_told("The schedule was changed by another operator")
    me.press("Save")
    me.is_told("The schedule is saved")
    assert [each["name"] for each in office.get("/schedule")["schedule"]["holidays"]] == ["Theirs", "Mine"]


def test_hostile_text_stays_text_and_keeps_to_a_phones_width(visit, office):
    long = HOSTILE + "W" * 200
    (link,) = office.post("/links", zones=[GYM])
    occupant = visit(office, by="touch")
    occupant.page.goto(link["link"])
    occupant.sees(HOSTILE, "h1")
    occupant.fill("Anything to tell", long)
    occupant.press("Send the message")
    occupant.sees("Your message has gone")
    office.note(long)
    holiday = {"name": HOSTILE, "first": "2027-06-01", "last": "2027-06-01"}
    office.call("PUT", "/schedule", office.get("/schedule")["schedule"] | {"holidays": [holiday]})
    me = visit(office, key_for(office, HOSTILE), "touch")
    places = {
        "Building": [".zones", ".who"],
        "Notes": [".notes", ".comments"],
        "Schedule": ["main"],
        "Log": ["main"],
        "Access": ["main"],
    }
    for tab, parts in places.items():
        me.go(tab)
        for part in parts:
            me.sees(HOSTILE, part)
        expect(me.page.locator("body img, body script")).to_have_count(0)


def test_a_viewer_sees_the_past_the_saving_and_the_log_and_no_control(visit, office):
    office.note("The library is closed tomorrow.")
    for version in range(50):
        office.call("PUT", "/modes", {"zones": {"CORE_ZN": version}, "mode": "control"})
    me = visit(office, key_for(office, "finance", "viewer"), refusals={401, 422})

    def offers(*names):
        expect(me.page.locator("#page button:not(th *)")).to_have_text(["Sign out", *names])

    offers()
    open_zone(me, "CORE_ZN")
    offers("1 day", "2 days", "7 days", "31 days", "Earlier", "Later")
    me.press("7 days")
    me.press("Earlier")
    me.sees("Sat 16 Jan 2027 to Fri 22 Jan 2027")
    past = office.get("/zone/history", name="CORE_ZN", days=7, last="2027-01-22")
    me.page.get_by_role("slider").first.press("Home")
    me.sees(f"Sat 16 Jan 2027 01:00 · {past['temp_c'][0]:.1f} °C", me.part("Past"))
    for tab, text in {"Notes": "Waits for approval", "Schedule": "Holidays", "Alarms": "Cleared"}.items():
        me.go(tab)
        me.sees(text)
        offers()
    me.go("Saving")
    saving = office.get("/saving")
    for text in (saving["headline"], saving["table"]["95% confidence interval"][0], saving["remarks"][-1]):
        me.sees(text)
    me.fill("First day", "2026-01-01")
    me.fill("Last day", "2026-01-02")
    me.press("Export")
    me.is_told("No step was recorded")
    me.go("Log")
    me.press("Older")
    me.sees(office.get("/log", most=51)[-1]["text"], "tbody tr:first-child")
    expect(me.page.locator("tbody")).not_to_contain_text("Made a key for finance")
    expect(me.page.locator("nav")).not_to_contain_text("Access")

    (number,) = (each["id"] for each in office.get("/keys") if each["name"] == "finance")
    office.call("DELETE", f"/keys/{number}")
    me.sees("Sign in to zonepilot")


def test_a_link_leaves_the_history_and_a_spent_one_signs_nobody_out(visit, office):
    me = visit(office, office.key, refusals={401})
    me.page.goto(f"{office.url}/#key=zp_spent")
    me.is_told("You are still signed in as first operator")
    history = me.page.context.new_cdp_session(me.page).send("Page.getNavigationHistory")["entries"]
    assert [each["url"] for each in history] == ["about:blank", f"{office.url}/", f"{office.url}/"]


def test_only_the_posters_are_printed(visit, office):
    me = visit(office, office.key)
    me.go("Access")
    me.press("Make links")
    me.is_told("Made 5 links")
    me.page.emulate_media(media="print")
    expect(me.page.locator(".posters img:visible")).to_have_count(5)
    expect(me.page.locator(":is(header, table, button, .banner):visible")).to_have_count(0)


def test_an_hour_that_comes_twice_is_drawn_twice(visit, office):
    times = [f"2027-11-07T0{hour}:00:00-0{behind}:00" for hour, behind in ("04", "14", "15", "25", "35")]
    series = dict.fromkeys(office.get("/zone/history", name=GYM), (20, 21, 22, 23, 24)) | {"time": times}
    me = visit(office, office.key)
    me.page.route("**/api/zone/history?*", lambda route: route.fulfill(json=series))
    open_zone(me, GYM)
    past = me.part("Past")
    expect(past.locator(".x")).to_have_text(["7 Nov", "01:00", "01:00", "02:00", "03:00"])
    assert re.findall(r"[ML]([\d.]+),", past.locator("path.line").get_attribute("d")) == [
        "0",
        "25",
        "50",
        "75",
        "100",
    ]
    for key, reading in (
        ("Home", "00:00 (UTC-04:00)"),
        ("ArrowRight", "01:00 (UTC-04:00)"),
        ("ArrowRight", "01:00 (UTC-05:00)"),
    ):
        past.get_by_role("slider").press(key)
        me.sees(reading, past)


def test_figures_never_look_live_when_they_are_not(visit, serve, site):
    device = site()
    served = serve(device.file(supervisor={"reader": "none"}, controller="schedule"), speed=None)
    me = visit(served, served.key, refusals={0})
    me.sees("Shadow only", "header")
    expect(me.page.locator("main")).not_to_have_class("stale")
    expect(me.page.get_by_role("button", name="Control all shown")).to_have_count(0)
    stalled = served.get("/building") | {"status": "stalled"}
    me.page.route("**/api/building", lambda route: route.fulfill(json=stalled))
    me.returns()
    me.sees("A step is overdue, so these figures are not live", ".banners")
    expect(me.page.locator("main")).to_have_class("stale")
    me.page.unroute("**/api/building")
    me.returns()
    me.sees("Shadow only", "header")
    served.close()
    me.sees("The service cannot be reached. These figures are from", ".banners")
    expect(me.page.locator("main")).to_have_class("stale")
    expect(me.page).to_have_title(re.compile("^Not live"))
    me.press("Hand everything back")
    me.is_told("That may not have been done")


def test_500_zones_can_be_sorted_searched_and_put_in_shadow(visit, serve):
    zones = "".join(
        f"[zones.floor{each // 100}_room{each % 100}]\noutdoor_w_k = {20 + each * 7 % 500}\n"
        for each in range(500)
    )
    Path("tower.toml").write_text(
        f"[defaults]\ncapacity_j_k = 3e5\nheating_w = 2000\ncooling_w = 2000\n{zones}"
    )
    service = {"skip_to": date(2027, 1, 11)}
    config = site_file(
        building="tower.toml", start="2027-01-10 23:30", controller="schedule", aliases={}, service=service
    )
    served = serve(config)
    wait_until(lambda: not served.get("/building")["site"]["is_skipping"])
    me = visit(served, served.key)
    me.sees("500 of 500 zones", ".heading [role=status]")
    names, heads = me.page.locator(".zones tbody a"), me.page.locator("thead")
    assert names.all_text_contents()[9:11] == ["floor0_room9", "floor0_room10"]
    temps_c = {each["name"]: each["temp_c"] for each in served.get("/building")["zones"]}
    assert len({*temps_c.values()}) > 100
    for is_falling in (True, False):
        me.press("Temperature", heads)
        assert [temps_c[each] for each in names.all_text_contents()] == sorted(
            temps_c.values(), reverse=is_falling
        )
    me.fill("Search the zones", "floor3")
    me.sees("100 of 500 zones", ".heading [role=status]")
    me.press("Shadow all shown", me.page.locator(".heading"))
    me.confirm("Put 100 zones in shadow")
    me.is_told("left to the building")
    in_shadow = {each["name"] for each in served.get("/building")["zones"] if each["mode"] == "shadow"}
    assert in_shadow == {f"floor3_room{each}" for each in range(100)}


@pytest.mark.parametrize("by", ["touch", "keyboard"])
def test_a_viewer_asks_and_sees_the_evidence(visit, office, by):
    me = visit(office, key_for(office, f"asker by {by}", "viewer"), by)
    me.go("Ask")
    me.fill("Your question", "Library temperature yesterday <b>please</b>")
    me.press("Ask")
    me.sees(f"The mean temperature in {LIBRARY} on Thu 28 Jan was", me.part("Answer 1"))
    me.sees("<b>please</b>", "blockquote")
    expect(me.page.get_by_role("slider", name="Chart of readings")).to_be_visible()
    me.activate(me.page.locator("summary"))
    expect(me.page.locator("details code")).to_be_visible()
