"""Reports, and the service's pages, in headless Chromium."""

import json
import os
import re
import shutil
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from zonepilot import load_run
from zonepilot.analysis.report.html import write_page
from zonepilot.analysis.report.runs_view import runs_view

CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
TRACES = "[...document.querySelectorAll('#timeline .chart')].flatMap((chart) => chart.data)"
_PATIENCE_MS = 60_000
_PLOTLY = (files("zonepilot_assets") / "plotly.min.js").as_uri()
# The address bar's pop-ups cost each new page 0.7 s. This list replaces Playwright's, so it repeats those
# that keep the browser off the network and its input reliable.
_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,"
    "SpareRendererForSitePerProcess,AimEnabled,DestroyProfileOnBrowserClose,HttpsUpgrades,LensOverlay,"
    "HttpsFirstBalancedModeAutoEnable,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,"
    "PreconnectToSearch"
)
# About how many presses of Tab lead to a control, or if negative of Shift+Tab.
_STOPS_AWAY = """(control) => {
  const here = document.activeElement, FOLLOWING = Node.DOCUMENT_POSITION_FOLLOWING;
  if (here === control) return 0;
  const stops = [...document.querySelectorAll("a, button, input, select, textarea, summary, [tabindex='0']")]
    .filter((each) => !each.disabled && each.checkVisibility());
  const next = stops.filter((each) => !(here.compareDocumentPosition(each) & FOLLOWING)).length;
  const away = stops.indexOf(control) - next;
  return away >= 0 ? away + 1 : away + stops.includes(here) || -1;
}"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM,
            args=["--disable-gpu", "--disable-quic", f"--disable-features={_FEATURES}"],
        )
        yield browser
        browser.close()


@cache
def _tab(browser, options):
    """One for each kind of screen, kept with the scripts that it has compiled."""
    return browser.new_page(
        **{"viewport": {"width": 1366, "height": 768}, "offline": True, **json.loads(options)}
    )


@contextmanager
def opened(browser, path, **options):
    """On a laptop's screen, offline. Any error, warning, dialog or request fails."""
    page, problems, own = _tab(browser, json.dumps(options)), [], ("file:", "data:", "blob:")
    listeners = {
        "console": lambda message: message.type in ("error", "warning") and problems.append(message.text),
        "pageerror": lambda error: problems.append(str(error)),
        "dialog": lambda dialog: (problems.append("a dialog"), dialog.dismiss()),
        "request": lambda request: request.url.startswith(own) or problems.append(request.url),
    }
    with ExitStack() as stack:
        for event, listener in listeners.items():
            page.on(event, listener)
            stack.callback(page.remove_listener, event, listener)
        stack.callback(page.goto, "about:blank")
        page.goto(Path(path).absolute().as_uri())
        assert not problems, problems
        page.wait_for_selector("body[data-ready]")
        yield page
    assert not problems, problems


def page_of(browser, *folders, **options):
    """Of runs. As for a study's episodes, Plotly is a file of its own, so the tab compiles it once."""
    view = runs_view([load_run(each) for each in folders])
    write_page("runs", view, Path("report.html"), library_file=_PLOTLY)
    return opened(browser, "report.html", **options)


def plot(page, number=0):
    area = page.locator("#timeline .nsewdrag").nth(number)
    area.scroll_into_view_if_needed()
    return area.bounding_box()


def shows_step(page, number):
    page.wait_for_selector(f"#step-title:has-text('Step {number} of')")


class Visitor:
    """Someone at a service's pages, by mouse, touch or keyboard, in a time zone that is no site's.

    `problems` has every script error, console message, dialog and request that leaves the service. Chromium
    logs each refused request, so those are kept apart: `refused` has their statuses, and 0 for no answer.
    """

    def __init__(self, browser, url, by="mouse"):
        options = PHONE if by == "touch" else {"viewport": {"width": 1366, "height": 768}}
        self.page = browser.new_page(timezone_id="Pacific/Chatham", locale="en-US", **options)
        self.url, self.by, self.problems, self.refused = url, by, [], set()
        self.width = options["viewport"]["width"]
        self.page.set_default_timeout(_PATIENCE_MS)
        self.page.on("console", self._logged)
        self.page.on("pageerror", lambda error: self.problems.append(error.stack))
        self.page.on("dialog", lambda dialog: (self.problems.append("a dialog"), dialog.dismiss()))
        own = (f"{url}/", f"blob:{url}/", "data:")
        self.page.on(
            "request", lambda request: request.url.startswith(own) or self.problems.append(request.url)
        )

    def _logged(self, message):
        if failure := re.match(r"Failed to load resource: (?:.* status of (\d+))?", message.text):
            self.refused.add(int(failure[1] or 0))
        elif message.type in ("error", "warning"):
            self.problems.append(message.text)

    def part(self, label):
        return self.page.locator(f'section[aria-label="{label}"], article[aria-label="{label}"]')

    def sees(self, text, where="main"):
        """And the page does not scroll sideways."""
        where = self.page.locator(where) if isinstance(where, str) else where
        expect(where).to_contain_text(text, timeout=_PATIENCE_MS)
        assert self.page.evaluate("document.documentElement.scrollWidth") <= self.width

    def is_told(self, text):
        self.sees(text, "#message")

    def press(self, name, within=None, role="button"):
        self.activate((within or self.page).get_by_role(role, name=name, exact=isinstance(name, str)).first)

    def activate(self, control, key="Enter"):
        if self.by == "keyboard":
            expect(control).to_be_enabled(timeout=_PATIENCE_MS)
            self._tab_to(control)
            self.page.keyboard.press(key)
        else:
            control.tap() if self.by == "touch" else control.click()

    def confirm(self, name):
        self.press(name, self.page.locator("dialog"))

    def go(self, tab):
        self.press(re.compile(f"^{tab}"), self.page.locator("nav"), "link")
        expect(self.page.locator("h1")).to_have_text(tab)

    def fill(self, label, text, within=None):
        control = (within or self.page).get_by_label(label).first
        if self.by != "keyboard":
            control.fill(text)
        elif date := re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)", text):
            self._tab_to(control)
            for key in ("ArrowLeft", "ArrowLeft", *date[2], *date[3], *date[1]):
                self.page.keyboard.press(key)
        else:
            self._tab_to(control)
            self.page.keyboard.press("Control+a")
            self.page.keyboard.insert_text(text)

    def returns(self):
        """To the tab, which makes the page ask at once."""
        self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def _tab_to(self, control):
        for _ in range(12):
            if not (stops := control.evaluate(_STOPS_AWAY)):
                assert control.evaluate("(control) => getComputedStyle(control).outlineStyle") != "none"
                return
            for _ in range(abs(stops)):
                self.page.keyboard.press("Tab" if stops > 0 else "Shift+Tab")
        raise AssertionError(f"Tab never reaches {control}.")
