"""The adaptive controller from a cold start. Each table takes several minutes.

python benchmarks/adaptive.py cold   regret on valves, in the cases that score it and in some that tuned it
python benchmarks/adaptive.py time   CPU time and memory to decide and to learn; set OMP_NUM_THREADS=1

PI is tuned on the true building, and MPC plans on it. Adaptive reads the floor areas, neighbours and rated
powers that the site declares; "no sizes" is the same with all those withheld.
"""

import os
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from zonepilot import Settings
from zonepilot.control.open_loop import Playback
from zonepilot.control.optimum import solve_optimum
from zonepilot.core.observation import ZONE_FACTS
from zonepilot.io.catalogue import office_hours_path
from zonepilot.runs.record.scores import Tally
from zonepilot.runs.settings import resolved
from zonepilot.runs.setup import Setup

SCORED_DAYS = (
    ("Hot_Dry", "04-11"),
    ("Cool_Humid", "01-16"),
    ("Hot_Humid", "07-17"),
    ("Mixed_Marine", "10-16"),
)
TUNING_DAYS = (
    ("Warm_Dry", "03-20"), ("Mixed_Humid", "02-03"), ("Very_Hot_Humid", "08-08"),
    ("Cool_Marine", "09-25"), ("Warm_Humid", "05-09"), ("Mixed_Dry", "11-02"),
)  # fmt: skip
TUNING_BUILDINGS = (
    ("RestaurantSitDown", None), ("RestaurantFastFood", 16_000), ("RetailStandalone", None),
    ("RetailStandalone", 30_000), ("RetailStripmall", None), ("RetailStripmall", 3000), ("Warehouse", 30_000),
    ("HotelLarge", None), ("HotelLarge", 20_000), ("ApartmentMidRise", 2000), ("RetailStandalone", "auto"),
    ("House", None),
)  # fmt: skip
TARIFF = 'price_per_kwh = 0.12\ndemand_per_kw = 20\n[[period]]\nhours = "13:00-18:00"\nprice_per_kwh = 0.33\n'
ROOM = 'floor_m2 = 30\nwindow_m2 = 3\nschedule = [{ hours = "07:00-18:00", people = 2, gain_w = 250 }]\n'
TIMED_STEPS = 5


def assemble(building, day, **values):
    given = {"building": building, "weather": day[0], "start": day[1], "steps": 48, "controller": "adaptive"}
    return Setup(resolved(Settings(**given | values)))


def played(setup, controller):
    tally = Tally(setup.plant.site.step_s)
    for step in setup.session_of(controller, setup.traits.copy()).steps(setup.settings.steps):
        tally.add(step)
    return tally.scores()


def regrets(building, day, watts):
    """Of adaptive with and without the sizes, PI and MPC; and then their discomfort."""
    setup = assemble(building, day, capacity=watts)
    truth, context = setup.scenario, setup.context
    start_c, conditions = truth.start_temp_c(np.random.default_rng(0)), truth.conditions(truth.times())
    best = played(
        setup, Playback(solve_optimum(truth.model.linear, start_c, conditions, truth.objective).valve)
    )
    bare = replace(context, site=replace(context.site, **dict.fromkeys(ZONE_FACTS, ())))
    rivals = ((context, "adaptive"), (bare, "adaptive"), (context, "pi"), (context, "mpc"))
    scores = [played(setup, each.controller(name)) for each, name in rivals]
    lost = [best["reward_per_step"] - each["reward_per_step"] for each in scores]
    return lost + [each["discomfort_kh"] for each in scores]


def cold_starts():
    pairs = product(enumerate(TUNING_BUILDINGS), (0, 2, 3))
    sets = {
        "8 office cases": product(("OfficeSmall", "OfficeMedium"), SCORED_DAYS, [None]),
        "118 zones, 4 cases": product(["OutPatientHealthCare"], SCORED_DAYS, [None]),
        "36 tuning cases": [(name, TUNING_DAYS[(i + j) % 6], watts) for (i, (name, watts)), j in pairs],
    }
    print(
        "| Set | | Regret: `adaptive` | No sizes | `pi` | `mpc` | K·h: `adaptive` | No sizes | `pi` | `mpc` |"
    )
    print("|---|---|" + "---:|" * 8)
    for title, cases in sets.items():
        rows, cells = [regrets(*each) for each in cases], "| {} | {} |" + " {:.4f} |" * 4 + " {:.1f} |" * 4
        for name, of in (("Median", np.median), ("Worst", np.max)):
            print(cells.format(title, name, *of(rows, axis=0)), flush=True)


def tower(zones):
    """A building file: floors of 10 by 5 rooms with mass, each touching up to six others."""
    text, places = f"[defaults]\n{ROOM}", list(product(range(zones // 50), range(10), range(5)))
    for a, b, c in places:
        touching = {(a - 1, b, c): 30, (a, b - 1, c): 14, (a, b, c - 1): 14}
        listed = ", ".join("z{}_{}_{} = {}".format(*at, m2) for at, m2 in touching.items() if min(at) >= 0)
        text += f"[zones.z{a}_{b}_{c}]\nwall_m2 = {8 + 3 * ((a + b + c) % 4)}\nneighbours = {{ {listed} }}\n"
    return text


def tower_steps(zones, actuation):
    with tempfile.TemporaryDirectory() as folder:
        building, tariff = Path(folder, "tower.toml"), Path(folder, "tariff.toml")
        building.write_text(tower(zones))
        tariff.write_text(TARIFF)
        terms = {"tariff": tariff, "objective": "cost", "comfort": office_hours_path(), "step_s": 900}
        terms["actuation"] = actuation
        setup = assemble(str(building), ("Warm_Dry", "06-20 06:30"), steps=TIMED_STEPS, **terms)
    context = setup.context
    steps = list(setup.session_of(context.controller("adaptive"), setup.plant).steps(TIMED_STEPS))
    return context.controller("adaptive"), steps


def replayed(controller, steps):
    """The solver may have a process of its own, which counts too."""
    spent_s = []
    for step in steps:
        began = sum(os.times()[:4])
        controller.decide(step.observation)
        controller.observe(step)
        spent_s.append(sum(os.times()[:4]) - began)
    return spent_s, sum(
        resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )


def cpu_time():
    print("| Takes | Zones | Mean, s | Longest, s | Peak memory, MB |\n|---|---:|---:|---:|---:|")
    for actuation, zones in product(("setpoint", "valve"), (100, 300, 1000)):
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # so that the simulator's memory is apart
            recorded = pool.submit(tower_steps, zones, actuation).result()
            spent_s, peak_kib = pool.submit(replayed, *recorded).result()
        print(
            f"| `{actuation}` | {zones:,} | {np.mean(spent_s):.2f} | {max(spent_s):.2f} | "
            f"{peak_kib * 1024 / 1e6:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    tables = {"cold": cold_starts, "time": cpu_time}
    if len(sys.argv) != 2 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    tables[sys.argv[1]]()
