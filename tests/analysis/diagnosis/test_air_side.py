from types import SimpleNamespace

import numpy as np
import pytest

from zonepilot.analysis.diagnosis.hours import HOUR, Hours
from zonepilot.analysis.diagnosis.models import Terms
from zonepilot.analysis.diagnosis.residuals import _is_large
from zonepilot.analysis.diagnosis.rules import Rules
from zonepilot.analysis.diagnosis.signatures import Match
from zonepilot.core.observation import Site
from zonepilot.core.units import CELSIUS

SITE = Site(name="Boxes", zones=tuple("ABCD"), air_handler=("Main",) * 4, ventilation=(0.2,) * 4)
COUNT = np.arange(96)
DAY, LATE = (COUNT % 24 >= 7) & (COUNT % 24 < 18), COUNT >= 48


def boxes(when, **changes):
    """Four days of boxes that reheat each morning and rest at night. The first has `changes` at `when`."""
    is_morning = DAY & (COUNT % 24 < 13)
    points = {
        "end_c": np.where(is_morning, 21, 22.5),
        "heating_c": np.where(DAY, 21, 16),
        "cooling_c": np.where(DAY, 24, 29),
        "occupied": DAY,
        "damper": 0.2 * DAY,
        "asked_flow": 0.2 * DAY,
        "discharge_c": np.where(is_morning, 25, 13),
    } | {"supply_c": 13, "fan": 1, "asked_fan": 1, "ours": 1}
    points = {name: np.outer(each * np.ones(96), np.ones(4)) for name, each in points.items()}
    for name, value in changes.items():
        points[name][:, 0] = np.where(when, value, points[name][:, 0])
    points["end_c"] += np.random.default_rng(0).normal(0, 0.03, (96, 4))
    points |= {"start_c": np.roll(points["end_c"], 1, axis=0)}
    points |= {"low_c": points["heating_c"], "high_c": points["cooling_c"]}
    points |= dict.fromkeys(("outdoor_c", "sun_w_m2", "kw", "price"), np.zeros(96))
    return Terms(next(Hours.of_steps(np.datetime64("2027-01-04T00:00:00") + COUNT * HOUR, **points)))


@pytest.mark.parametrize(
    ("kind", "when", "changes"),
    [
        (None, LATE, {}),
        ("rogue_zone", LATE & DAY, {"end_c": 24.8, "damper": 1, "discharge_c": 13}),
        (None, LATE & DAY, {"end_c": 24.8, "damper": 1, "discharge_c": 13, "asked_flow": 1}),
        ("rogue_zone", LATE & DAY, {"end_c": 26.5, "damper": 1, "discharge_c": 13, "asked_flow": 1}),
        ("heating_and_cooling", LATE & DAY, {"end_c": 21, "damper": 0.9, "discharge_c": 15}),
        ("heating_and_cooling", LATE, {"end_c": 22.5, "damper": 0.9, "discharge_c": 13}),
        (None, LATE, {"end_c": 22.5, "damper": 0.9, "discharge_c": 13, "asked_flow": 0.9}),
        ("out_of_hours", LATE & ~DAY, {"damper": 0.7 - COUNT % 12 / 30}),
        ("stuck_valve", LATE & DAY, {"end_c": 20, "discharge_c": 13}),
        ("stuck_valve", LATE & DAY, {"end_c": 25, "discharge_c": 13}),
        (None, True, {"end_c": np.where(LATE, 20, 22.5), "discharge_c": 13}),  # it has no coil
    ],
)
def test_a_box_is_judged_by_what_it_was_asked_for(kind, when, changes):
    every = np.ones((96, 4), bool)
    rules = Rules(SITE, boxes(when, **changes), every, 48, CELSIUS)
    counts = every & LATE[:, None]
    found = [(each.kind, each.zone) for each in (*rules.first(counts, ()), *rules.last(counts))]
    assert found == ([(kind, 0)] if kind else [])


def test_the_models_pass_over_a_doors_gust_but_not_a_lasting_draught():
    gust, draught = (boxes((COUNT >= 55) & (stop > COUNT), end_c=13).is_unusual for stop in (56, 64))
    assert np.argwhere(gust).tolist() == [[55, 0], [56, 0], [57, 0]]
    assert not draught.any()


@pytest.mark.parametrize(("hours", "is_large"), [(1, False), (2, False), (4, True)])
def test_an_upset_of_an_hour_or_two_is_no_open_window(hours, is_large):
    mark = -8.0 * (LATE & (48 + hours > COUNT))
    match = Match("open_window", 50, 48, 48 + hours, True, 1, mark)
    window = SimpleNamespace(errors=SimpleNamespace(missed=mark), occupied=DAY)
    assert _is_large(match, SimpleNamespace(pull=1, has_signal=True), window) == is_large
