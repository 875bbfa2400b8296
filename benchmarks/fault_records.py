"""The records that `faults.py` diagnoses: five weeks of a sound building, and the same weeks with faults.

Faults come five days apart from the tenth day, each in a zone of its own, and last three days (a window, from
8 hours). All records have meetings that no schedule shows. A fault *matters* from the first hour at which,
against the sound twin and by true temperatures, it has added 3 K·h of discomfort in its zone, or has used
half of an average zone's daily energy and at least 5 kWh. A zone's extra load matters by discomfort alone.
"""

import pickle
import time
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tomli_w

from zonepilot import Settings
from zonepilot.core.comfort import band_error_k
from zonepilot.core.decision import scored_temp_c
from zonepilot.io.catalogue import office_hours_path
from zonepilot.runs.controllers.kind import controller_kind
from zonepilot.runs.settings import resolved
from zonepilot.runs.setup import Setup

KEPT = Path(__file__).parents[1] / "build/faults"
MODELS = Path(find_spec("pyenergyplus").origin).parent / "data/model"
HOURS, FIRST_H, APART_H, LASTS_H, SLOTS = 35 * 24, 9 * 24, 5 * 24, 72, 5
MATTERS_KH, MATTERS_ZONE_DAYS, MATTERS_KWH = 3.0, 0.5, 5.0
ANYWHERE = ("stuck_valve", "leaking_valve", "stuck_sensor", "drifting_sensor", "lost_capacity", "open_window")
KINDS = {
    ("simulator", "valve"): (*ANYWHERE, "heating_and_cooling"),
    ("simulator", "setpoint"): (*ANYWHERE, "heating_and_cooling", "out_of_hours"),
    ("energyplus", "setpoint"): (*ANYWHERE, "out_of_hours"),
    ("energyplus", "system"): (*ANYWHERE, "heating_and_cooling", "out_of_hours", "rogue_zone"),
}


class Case(NamedTuple):
    """A `building` that is a number is drawn from it. There are `runs` with faults, and one without."""

    plant: str
    actuation: str
    building: str | int
    weather: str
    start: str
    controller: str
    seed: int
    runs: int = 2
    step_s: int = 3600


class Injected(NamedTuple):
    """`matters_h` is None if it never did. `kwh` is the energy that it added while it lasted."""

    kind: str
    zone: str
    start_h: int
    end_h: int
    size: float
    matters_h: float | None = None
    kwh: float = 0.0


def drawn_building(seed):
    """A ring of offices with mass, of any size, insulation and equipment."""
    random, zones = np.random.default_rng([seed, 1]), {}
    draw, count = random.uniform, random.integers(6, 13)
    defaults = {"wall_u": draw(0.25, 1), "window_u": draw(1.2, 3), "roof_u": draw(0.15, 0.5), "ground_u": 0.3}
    defaults |= {"heating_efficiency": random.choice([0.9, 3.0]), "cooling_efficiency": draw(2.5, 4.5)}
    heavy, opens = draw(8e4, 3e5), random.integers(7, 10)
    for place in range(count):
        m2, is_outside = draw(20, 150), random.random() < 0.85
        day = {"days": "Mon-Fri", "hours": f"{opens:02}:00-{random.integers(15, 19)}:00"}
        zones[f"Room {place + 1}"] = {
            "floor_m2": m2,
            "wall_m2": m2 * draw(0.3, 0.8) * is_outside,
            "window_m2": m2 * draw(0.05, 0.25) * is_outside,
            "roof_m2": m2 * random.integers(2),
            "ground_m2": m2 * random.integers(2),
            "air_changes_per_h": draw(0.3, 1),
            "mass_j_k": m2 * heavy,
            "mass_w_k": m2 * draw(3, 8),
            "heating_w": m2 * draw(60, 130),
            "cooling_w": m2 * draw(50, 110),
            "neighbours_w_k": {f"Room {(place + 1) % count + 1}": draw(20, 80)},
            "schedule": [{"gain_w": m2 * draw(1, 4)}, day | {"people": m2 / draw(8, 25), "gain_w": m2 * 8}],
        }
    (path := KEPT / f"drawn-{seed}.toml").write_text(tomli_w.dumps({"defaults": defaults, "zones": zones}))
    return path


def settings_of(case, faults):
    building = drawn_building(case.building) if isinstance(case.building, int) else case.building
    values = {key: getattr(case, key) for key in Case._fields if key not in ("runs", "building")}
    if case.plant == "simulator":
        values |= {"comfort": office_hours_path(), "sensor_noise_k": (0.03, 0.07, 0.12)[case.seed % 3]}
        is_bear = isinstance(building, str) and not building.endswith(("Mass", "House"))
        values |= {"weather_noise_k": 1, "forecast_error_k": 1} | ({"capacity": "auto"} if is_bear else {})
    elif building.endswith(".idf"):
        building = MODELS / building
    steps = HOURS * 3600 // case.step_s
    return resolved(Settings(building=str(building), steps=steps, faults=faults, **values))


def simulated(case, faults):
    with closing(Setup(settings_of(case, faults))) as setup:
        steps = setup.session(controller_kind(case.controller)).steps(setup.settings.steps)
        return [
            replace(
                each,
                observation=replace(each.observation, outlook=None),
                next_observation=replace(each.next_observation, outlook=None),
                decision=replace(each.decision, plan=None, trace={}),
            )
            for each in steps
        ]


def meetings(site, first, random):
    """Sixty, of up to eight hours, in working time. Each brings 3 to 15 W/m² of people."""
    days = [day for day in range(HOURS // 24) if (first.weekday() + day) % 7 < 5]
    for _ in range(min(60, 8 * len(site.zones))):
        zone, hour = random.integers(len(site.zones)), random.integers(8, 16)
        start_h, people = 24 * random.choice(days) + hour, site.floor_m2[zone] * random.uniform(0.04, 0.2)
        end_h = start_h + min(random.choice([1, 1, 2, 2, 3, 8]), 18 - hour)
        yield fault("extra_people", site.zones[zone], start_h, end_h, people)


def fault(kind, zone, start_h, end_h, size):
    return {"kind": kind, "zones": zone, "start_h": int(start_h), "end_h": int(end_h), "size": float(size)}


def draw(kind, zone, slot, site, twin, random):
    start_h = FIRST_H + slot * APART_H + random.integers(24)
    between, sign, m2 = random.uniform, random.choice([-1, 1]), site.floor_m2[zone]
    size = {
        "stuck_valve": random.choice([0, 1, -1]) * between(0.2, 0.6),
        "leaking_valve": sign * between(0.1, 0.3),
        "stuck_sensor": round(twin[int(start_h * 3600 / site.step_s)].observation.zone_temp_c[zone], 1),
        "drifting_sensor": sign * between(2, 4),
        "lost_capacity": between(0.5, 0.9),
        "open_window": m2 * between(0.7, 3),
        "heating_and_cooling": between(0.7, 1) if site.air_handler else between(0.15, 0.3),
        "out_of_hours": between(0.5, 1.5),
        "rogue_zone": m2 * between(0.8, 1.3),  # people
    }[kind]
    lasts_h = random.integers(8, LASTS_H) if kind == "open_window" else LASTS_H
    return Injected(kind, site.zones[zone], int(start_h), int(start_h + lasts_h), float(size))


def as_faults(each):
    if each.kind != "rogue_zone":
        return [fault(each.kind.replace("drifting_sensor", "sensor_drift"), *each[1:5])]
    days = [(max(each.start_h, h + 7), min(each.end_h, h + 18)) for h in range(0, HOURS, 24)]
    return [fault("extra_people", each.zone, *day, each.size) for day in days if day[0] < day[1]]


def judged(each, site, steps, twin):
    zone, step_h = site.zones.index(each.zone), site.step_s / 3600

    def totals(step):
        band, temp_c = step.comfort, scored_temp_c(step.next_observation, step.true_zone_temp_c)
        is_counted = band.occupied is None or band.occupied[zone]
        return abs(band_error_k(temp_c, band.low_c, band.high_c)[zone]) * step_h * is_counted, step.energy_kwh

    during = slice(int(each.start_h / step_h), int(each.end_h / step_h))
    faulty, sound = (np.cumsum([*map(totals, run[during])], axis=0) for run in (steps, twin))
    zone_day_kwh = sum(step.energy_kwh for step in twin) / len(site.zones) / (HOURS / 24)
    most_kwh = np.inf if each.kind == "rogue_zone" else max(MATTERS_ZONE_DAYS * zone_day_kwh, MATTERS_KWH)
    matters = (faulty - sound >= (MATTERS_KH, most_kwh)).any(axis=1)
    matters_h = each.start_h + (matters.argmax() + 1) * step_h if matters.any() else None
    return each._replace(matters_h=matters_h, kwh=(faulty - sound)[-1, 1])


def records(case):
    """The site, and each run's faults and steps. The first is sound. They are simulated once."""
    KEPT.mkdir(parents=True, exist_ok=True)
    path = KEPT / f"{'-'.join(map(str, case)).replace('/', '')}.pickle"
    if not path.exists():
        began, random = time.monotonic(), np.random.default_rng([case.seed, 2])
        with closing(Setup(settings_of(case, ()))) as setup:
            site, first = setup.plant.site, setup.plant.observe().time
        benign = list(meetings(site, first, random))
        runs = [([], twin := simulated(case, benign))]
        kinds = cycle(random.permutation(KINDS[case.plant, case.actuation]).tolist())
        fit = [
            i
            for i, zone in enumerate(site.zones)
            if zone not in (*site.unheated, *site.uncooled) and (not site.air_handler or site.air_handler[i])
        ]
        for _ in range(case.runs):
            zones = cycle(random.permutation(fit))
            injected = [draw(next(kinds), next(zones), slot, site, twin, random) for slot in range(SLOTS)]
            steps = simulated(case, benign + [each for one in injected for each in as_faults(one)])
            runs.append(([judged(each, site, steps, twin) for each in injected], steps))
        path.write_bytes(pickle.dumps((site, runs)))
        print(f"Simulated {path.stem} in {time.monotonic() - began:.0f} s", flush=True)
    return pickle.loads(path.read_bytes())


SIM, EPLUS = "simulator", "energyplus"
OLD = "RefBldg{}New2004_Chicago.idf".format
TUNING = [
    Case(SIM, "valve", "OfficeSmallMass", "Cool_Dry", "01-09", "pi", 1, 3),
    Case(SIM, "valve", 2, "Hot_Dry", "06-05", "mpc", 2, 3),
    Case(SIM, "valve", "OfficeSmall", "Mixed_Humid", "03-06", "pi", 3),
    Case(SIM, "setpoint", "OfficeSmallMass", "Mixed_Humid", "10-09", "adaptive", 4),
    Case(SIM, "setpoint", 5, "Cool_Dry", "01-16", "ramp", 5, 4),
    Case(SIM, "setpoint", 6, "Hot_Dry", "07-03", "schedule", 6, 4),
    Case(SIM, "setpoint", 7, "Mixed_Humid", "03-13", "schedule", 7, 3, 900),
    Case(SIM, "setpoint", "House", "Cool_Marine", "11-06", "ramp", 8, 3),
    Case(SIM, "setpoint", "OfficeMedium", "Warm_Marine", "05-08", "schedule", 9),
    Case(EPLUS, "setpoint", "OfficeSmall", "Cool_Dry", "01-09", "ramp", 10, 3),
    Case(EPLUS, "setpoint", "OfficeSmall", "Hot_Dry", "06-05", "schedule", 11, 3),
    Case(EPLUS, "setpoint", "RetailStandalone", "Mixed_Humid", "03-06", "schedule", 12, 3),
    Case(EPLUS, "system", "OfficeMedium", "Cool_Dry", "02-06", "sequence", 13),
    Case(EPLUS, "system", "OfficeMedium", "Mixed_Humid", "08-21", "sequence", 14),
    # Once scored, and then studied.
    Case(EPLUS, "system", OLD("LargeOffice"), "Cool_Humid", "04-03", "sequence", 101, 4),
    Case(EPLUS, "system", "SchoolPrimary", "Mixed_Dry", "09-11", "sequence", 104, 1),
    Case(EPLUS, "system", OLD("MediumOffice"), "Cold_Dry", "11-06", "sequence", 141),
    Case(EPLUS, "system", OLD("PrimarySchool"), "Warm_Humid", "01-16", "sequence", 142, 1),
    Case(EPLUS, "system", OLD("MediumOffice"), "Warm_Dry", "05-15", "sequence", 143, 1),
    Case(EPLUS, "setpoint", "RetailStripmall", "Cold_Humid", "02-06", "ramp", 102, 3),
    Case(EPLUS, "setpoint", "RestaurantSitDown", "Warm_Dry", "10-02", "schedule", 103),
    Case(SIM, "valve", 106, "Cold_Dry", "02-06", "pi", 106, 3),
    Case(SIM, "valve", 107, "Hot_Humid", "08-07", "pi", 107),
    Case(SIM, "valve", "RetailStripmall", "Cool_Humid", "04-03", "pi", 109),
    Case(SIM, "setpoint", 110, "Cold_Humid", "01-02", "schedule", 110),
    Case(SIM, "setpoint", 111, "Warm_Dry", "08-14", "ramp", 111),
    Case(SIM, "setpoint", 112, "Mixed_Dry", "04-10", "ramp", 112),
    Case(SIM, "setpoint", 113, "Cool_Humid", "11-06", "adaptive", 113, 1),
    *(Case(SIM, "valve", 120 + n, "Very_Cold", f"{5 + 5 * n:02}-06", "pi", 120 + n, 0) for n in range(2)),
    *(
        Case(SIM, "setpoint", 130 + n, "Warm_Humid", f"{1 + 5 * n:02}-09", "ramp", 130 + n, 0)
        for n in range(2)
    ),
]
# No building model or seed of these is among those above, though the large office is a later edition of one.
# The air handlers are one of each type of building with boxes and under 50 zones that has a model left.
SCORED = [
    Case(EPLUS, "system", "OfficeLarge", "Cold_Humid", "10-16", "sequence", 241),
    Case(EPLUS, "system", OLD("SecondarySchool"), "Mixed_Marine", "02-13", "sequence", 242, 1),
    Case(EPLUS, "system", OLD("LargeHotel"), "Hot_Humid", "05-01", "sequence", 243, 1),
    Case(EPLUS, "setpoint", OLD("SuperMarket"), "Cool_Marine", "01-23", "ramp", 202, 3),
    Case(EPLUS, "setpoint", "RestaurantFastFood", "Mixed_Dry", "09-04", "schedule", 203),
    Case(SIM, "valve", 206, "Very_Cold", "11-13", "pi", 206, 3),
    Case(SIM, "valve", 207, "Warm_Humid", "07-10", "pi", 207),
    Case(SIM, "valve", "RetailStandalone", "Mixed_Marine", "10-02", "pi", 209),
    Case(SIM, "setpoint", 210, "Cold_Dry", "11-20", "schedule", 210),
    Case(SIM, "setpoint", 211, "Hot_Humid", "06-12", "ramp", 211),
    Case(SIM, "setpoint", 212, "Warm_Marine", "09-25", "ramp", 212),
    Case(SIM, "setpoint", 213, "Mixed_Humid", "01-30", "adaptive", 213, 1),
    # Sound records alone, for the rate of false alarms.
    *(Case(SIM, "valve", 220 + n, "Cool_Dry", f"{4 + 5 * n:02}-10", "pi", 220 + n, 0) for n in range(2)),
    *(
        Case(SIM, "setpoint", 230 + n, "Mixed_Dry", f"{2 + 5 * n:02}-13", "ramp", 230 + n, 0)
        for n in range(2)
    ),
]
