"""How near the what-ifs come to what the plant then does.

python benchmarks/what_if.py record       a change to the last week of a three-week record
python benchmarks/what_if.py adaptive     the same where `adaptive` ran the building
python benchmarks/what_if.py energyplus   the same on EnergyPlus's offices
python benchmarks/what_if.py rollout      a controller's own plans, 1, 6 and 24 steps ahead
python benchmarks/what_if.py speed

Add `--tuning` for the buildings and weeks on which the method was chosen. A true saving is that of a second
run with the change, over its week and the next, so it allows for warming up again.
"""

import argparse
import pickle
import tempfile
import time
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from datetime import timedelta
from itertools import product
from pathlib import Path

import numpy as np
import tomli_w

from zonepilot import Action, Horizon, PlanSimulator, Settings, run
from zonepilot.control.facts import TrueFacts
from zonepilot.core.errors import InputError
from zonepilot.core.facts import Fact, Span
from zonepilot.core.learnt import decoded, encoded
from zonepilot.core.periods import Period
from zonepilot.io.catalogue import office_hours_path
from zonepilot.runs.controllers.kind import controller_kind
from zonepilot.runs.controllers.supervisors import requested_bands
from zonepilot.runs.record.source import RunRecord
from zonepilot.runs.settings import resolved
from zonepilot.runs.setup import Setup
from zonepilot.runs.what_if import Shift, what_if
from zonepilot.thermal.model import ThermalModel

WEEK = 168
SEASONS = {
    "tuning": (("Cool_Dry", "01-23"), ("Warm_Humid", "07-10")),
    "scored": (("Cool_Humid", "01-09"), ("Hot_Dry", "06-26")),
}
NAMED = {"tuning": ("OfficeSmallMass", "OfficeSmall"), "scored": ("OfficeMediumMass", "RetailStripmall")}
SEEDS = {"tuning": range(4), "scored": range(100, 106)}
CONTROLLERS = ("schedule", "ramp", "mpc", "schedule", "pi", "ramp")
CLOSED = {"Closed on Friday": Period(days=(4,)), "Closing at 15:00": Period(tuple(range(5)), 900, 540)}
SHIFTS = {"1 K up": 1.0, "1 K down": -1.0}


def made_up_building(folder, seed, count=8):
    """A row of rooms. Its insulation, air changes, mass, gains and efficiencies are drawn from the seed."""
    random = np.random.default_rng(seed)
    wall_u, changes, mass, coupling, gain, heating, cooling = np.exp(
        random.uniform(
            *np.log([(0.2, 1.5), (0.2, 1.5), (4e4, 4e5), (3, 15), (4, 25), (0.85, 3.5), (2.5, 4.5)]).T
        )
    )
    zones = {}
    for index in range(count):
        floor = random.uniform(30, 200)
        wall, own = 3 * floor**0.5 * random.uniform(1, 2), random.uniform(0.7, 1.4, 3)
        schedule = [
            {"gain_w": floor * gain / 6},
            {
                "days": "Mon-Fri",
                "hours": "08:00-17:00",
                "people": floor / 20,
                "gain_w": floor * gain * own[0],
            },
        ]
        zones[f"room{index}"] = {
            **{"floor_m2": floor, "wall_m2": wall, "window_m2": wall * random.uniform(0.1, 0.5)},
            **{"roof_m2": floor * (index % 2), "ground_m2": floor * (1 - index % 2), "wall_u": wall_u},
            **{"air_changes_per_h": changes, "mass_j_k": floor * mass * own[1], "schedule": schedule},
            **{"mass_w_k": floor * coupling * own[2], "heating_w": 130 * floor, "cooling_w": 110 * floor},
            **{"heating_efficiency": heating, "cooling_efficiency": cooling},
            "neighbours": {f"room{index - 1}": 20} if index else {},
        }
    path = folder / f"rooms{seed}x{count}.toml"
    path.write_text(tomli_w.dumps({"zones": zones}))
    return str(path)


def episodes(folder, which):
    """Each building in each season. The controllers take turns."""
    buildings = [*NAMED[which], *(made_up_building(folder, each) for each in SEEDS[which])]
    for (place, building), (turn, (weather, start)) in product(
        enumerate(buildings), enumerate(SEASONS[which])
    ):
        controller = CONTROLLERS[(place + turn) % len(CONTROLLERS)]
        actuation = "valve" if controller in ("mpc", "pi") else "setpoint"
        yield Settings(
            **{"building": building, "weather": weather, "start": start, "steps": 4 * WEEK},
            **{"controller": controller, "actuation": actuation, "comfort": office_hours_path()},
            capacity="auto" if building in ("OfficeSmall", "RetailStripmall") else None,
            sensor_noise_k=0.1,
            demos="none",
        )


def as_facts(change, zones, start, end):
    if change in CLOSED:
        return [Fact(kind="closed", zones=zones, span=Span(start, end, CLOSED[change]))]
    span = Span(start, end, Period(tuple(range(5)), 420, 661))  # the occupied band, with both its ends
    return [Fact(kind="complaint", zones=zones, span=span, offset_k=SHIFTS[change])]


def played(settings):
    """The site, three weeks' steps, and by change and whether people leave, the kWh truly saved."""
    kind, is_simulator = controller_kind(settings.controller), settings.plant == "simulator"

    def opened():
        setup = Setup(resolved(settings))
        session = setup.session_of(kind.build(setup.context), setup.plant)
        return setup, session, list(session.steps(2 * WEEK))

    def kwh(setup, session, facts, people_leave):
        plant, controller = session.plant, session.controller
        if is_simulator:
            arrays = []
            learnt = encoded(controller, arrays)
            plant, controller = deepcopy(plant), decoded(learnt, deepcopy(arrays), kind.build(setup.context))
        if people_leave:
            middles = np.array(plant._times, "datetime64[s]") + np.timedelta64(30, "m")
            plant._gain_w[facts[0].span.covers(middles)] = plant._gain_w.min(axis=0)
        told = TrueFacts(
            [(each.span.start - timedelta(days=1), each) for each in facts], requested_bands(setup.context)
        )
        return list(setup.session_of(controller, plant, [told]).steps(2 * WEEK))

    setup, session, before = opened()
    with closing(setup):
        base, site, saved = kwh(setup, session, [], False), setup.plant.site, {}
    start, end = base[0].observation.time, base[WEEK].observation.time
    changes = [*CLOSED, *SHIFTS][:: 2 if settings.controller == "adaptive" else 1]
    has_people = is_simulator and setup.plant._gain_w is not None and settings.controller != "adaptive"
    for change, people_leave in [
        *product(changes, [False]),
        *product(CLOSED, [True] * has_people),
    ]:
        if not is_simulator:
            setup, session, _ = opened()
        with closing(setup):
            other = kwh(setup, session, as_facts(change, site.zones, start, end), people_leave)
        saved[change, people_leave] = sum(
            a.energy_kwh - b.energy_kwh for a, b in zip(base, other, strict=True)
        )
    kept = [
        replace(
            each,
            decision=replace(each.decision, plan=None),
            observation=replace(each.observation, outlook=None),
            next_observation=replace(each.next_observation, outlook=None),
        )
        for each in before + base[:WEEK]
    ]
    return site, kept, saved


class Kept:
    """A record in memory."""

    def __init__(self, site, settings, steps):
        self.site, self.settings, self.steps = site, settings, steps

    def transitions(self, start, end):
        return (each for each in self.steps if start <= each.observation.time < end)


def yardsticks(steps, change):
    """With no model. A closure saves all its hours' energy, or that less the same hours' at the weekend.

    A kelvin changes the week's energy by its share of the difference from outdoors, or by a rule of thumb.
    """
    week = steps[-WEEK:]
    kwh = np.array([each.energy_kwh for each in week])
    if change in SHIFTS:
        warmer_k = np.mean(
            [each.observation.zone_temp_c.mean() - each.observation.weather.outdoor_temp_c for each in week]
        )
        heats = np.sign(sum(each.hvac_power_w.sum() for each in week))
        shares = np.array([1 / max(abs(warmer_k), 10), 0.07])
        return -SHIFTS[change] * heats * kwh.sum() * shares
    times = np.array([each.observation.time for each in week], "datetime64[s]")
    closed = CLOSED[change].covers(times) & np.array([each.comfort.occupied.any() for each in week])
    weekend = np.tile(kwh[120:].reshape(2, 24).mean(axis=0), 7)
    return kwh[closed].sum(), (kwh - weekend)[closed].sum()


def estimates(settings, site, steps, change, people_leave):
    start, end = steps[-WEEK].observation.time, steps[-1].next_observation.time
    facts = as_facts(change, site.zones, start, end) if change in CLOSED else []
    unmetered = [replace(each, hvac_power_w=None) for each in steps]
    records = [Kept(site, settings, steps), Kept(site, settings, unmetered)]
    if settings.building.endswith(".toml"):
        records.append(
            Kept(site, settings.model_copy(update={"thermal_model": Path(settings.building)}), unmetered)
        )
    said = [np.nan] * 3
    for index, record in enumerate(records):
        try:
            shift = Shift(SHIFTS.get(change, 0), SHIFTS.get(change, 0))
            said[index] = what_if(record, start, end, facts, shift, people_leave=people_leave).saved_kwh
        except InputError as error:
            print(f"Refused, {settings.building} {settings.weather} {change}: {error}")
            said[index] = 0.0
    return [*said, *yardsticks(steps, change)]


def mean_with_interval(values, groups, digits=1):
    """Buildings are resampled."""
    names = np.unique(groups[~np.isnan(values)])
    if not len(names):
        return ""
    sums, counts = np.array([(values[groups == each].sum(), (groups == each).sum()) for each in names]).T
    drawn = np.random.default_rng(0).integers(len(names), size=(2000, len(names)))
    low, high = np.percentile(sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1), [2.5, 97.5])
    return f"{np.nanmean(values):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def score_records(all_settings, folder, is_verbose):
    rows, labels = [], []
    for settings in all_settings:
        name = f"{settings.plant}-{Path(settings.building).stem}"
        if not (path := folder / f"{name}-{settings.weather}-{settings.controller}.pickle").exists():
            path.write_bytes(pickle.dumps(played(settings)))
        site, steps, saved = pickle.loads(path.read_bytes())
        week_kwh = sum(each.energy_kwh for each in steps[-WEEK:])
        for (change, people_leave), true_kwh in saved.items():
            rows.append(
                100 * np.r_[true_kwh, estimates(settings, site, steps, change, people_leave)] / week_kwh
            )
            labels.append(
                (
                    change + ", people gone" * people_leave,
                    name,
                    "Winter" if settings.start < "04" else "Summer",
                )
            )
            if is_verbose:
                print(*labels[-1], settings.controller, rows[-1].round(1))
    table, (changes, buildings, seasons) = np.array(rows), np.array(labels).T
    print("|Change|Cases|Mean true change|Learnt|Learnt, no heat meters|Given model|Yardstick 1|Yardstick 2|")
    print("|---|" + "---:|" * 7)
    for name in [*dict.fromkeys(changes), "Winter", "Summer", "All"]:
        kept = (changes == name) | (seasons == name) | (name == "All")
        errors = np.abs(table[kept, 1:] - table[kept, :1]).T
        cells = [mean_with_interval(each, buildings[kept]) for each in errors]
        print(f"|{name}|{kept.sum()}|{np.abs(table[kept, 0]).mean():.1f}|{'|'.join(cells)}|")


def on_energyplus(folder, which):
    for building, (weather, start) in product(
        ("OfficeSmall",) if which == "tuning" else ("OfficeMedium",), SEASONS[which]
    ):
        yield Settings(
            **{"plant": "energyplus", "building": building, "weather": weather, "start": start},
            **{"controller": "schedule", "comfort": office_hours_path(), "steps": 4 * WEEK, "demos": "none"},
        )


def from_documented_parts(model, observation, plan):
    """With `thermal_model.step` alone. No sensor reads the mass, so it starts at the zones' mean."""
    temp_c = observation.zone_temp_c
    nodes_c = [np.r_[temp_c, np.full(model.nodes - model.zones, temp_c.mean())]]
    for action, weather in zip(plan, Horizon.of(observation, len(plan)).weather, strict=True):
        nodes_c.append(model.step(nodes_c[-1], action.valve, np.array(list(vars(weather).values()))))
    return np.array(nodes_c)[1:, : model.zones]


def some_plan(steps, random):
    """Yesterday's actions, moved for six hours at a time."""
    zones = len(steps[0].observation.zone_temp_c)
    moves = np.repeat(random.uniform(-1, 1, (4, 1)) + random.uniform(-0.5, 0.5, (4, zones)), 6, axis=0)
    if steps[0].applied.valve is not None:
        return [
            Action(valve=(a.applied.valve + 0.1 * b).clip(-1, 1)) for a, b in zip(steps, moves, strict=True)
        ]
    rows = [a.applied.rows("setpoint") + 2 * b for a, b in zip(steps, moves, strict=True)]
    return [Action(heating_setpoint_c=each[0], cooling_setpoint_c=each[1]) for each in rows]


def rollout_errors(settings):
    """Eight plans, from the fifth day on. Each gives its errors at three steps, and in energy."""
    setup, random = Setup(resolved(settings)), np.random.default_rng(0)
    context, network = setup.context, setup.context.thermal_model.network
    wrong = replace(
        network, capacity_j_k=1.3 * network.capacity_j_k, outdoor_w_k=0.8 * network.outdoor_w_k, gains=()
    )
    simulators = {
        "Given, the true one": context.what_if(),
        "Given, a poor one": PlanSimulator(
            context.actions, context.objective, ThermalModel(wrong, 3600), False
        ),
        "Learnt": PlanSimulator(context.actions, context.objective, None, False),
    }
    session, steps = setup.session(controller_kind(settings.controller)), []
    for count in (4 * 24, *[17] * 7):
        for step in session.steps(count):
            steps.append(step)
            for each in simulators.values():
                each.observe(replace(step, true_zone_temp_c=None))
        now, plan, plant = session.read(), some_plan(steps[-24:], random), deepcopy(setup.plant)
        outcomes = [plant.apply(each) for each in plan]
        true_c, true_kwh = (
            np.array([each.true_zone_temp_c for each in outcomes]),
            sum(each.energy_kwh for each in outcomes),
        )
        found = {name: each.simulate(now, plan) for name, each in simulators.items()}
        said = {name: (each.zone_temp_c, each.energy_kwh.sum()) for name, each in found.items()}
        yesterday_c = np.array([each.next_observation.zone_temp_c for each in steps[-24:]])
        held_c = np.tile(now.zone_temp_c, (24, 1))
        if settings.actuation == "valve":
            said["The true one, from the documented parts"] = (
                from_documented_parts(context.thermal_model, now, plan),
                np.nan,
            )
        else:
            ends_c = np.array([each.rows("setpoint") for each in plan]).swapaxes(0, 1)
            yesterday_c, held_c = yesterday_c.clip(*ends_c), held_c.clip(*ends_c)
        said["None: as now"] = held_c, np.nan
        said["None: as yesterday"] = yesterday_c, sum(each.energy_kwh for each in steps[-24:])
        for name, (temp_c, kwh) in said.items():
            errors_k = np.abs(temp_c - true_c)
            yield name, [*errors_k[[0, 5, 23]].mean(axis=1), errors_k[0].max(), abs(kwh - true_kwh), true_kwh]


def score_rollouts(folder, which):
    print(
        "|Actions|Model|1 step, K|6 steps|24 steps|Worst at 1 step|A day's energy, %|\n|---|---|"
        + "---:|" * 5
    )
    for actuation, controller in (("valve", "pi"), ("setpoint", "schedule")):
        changes = {"actuation": actuation, "controller": controller, "steps": 240, "forecast_error_k": 1.0}
        rows = {}
        for settings in episodes(folder, which):
            if settings.capacity is None:  # those with mass
                for name, errors in rollout_errors(settings.model_copy(update=changes)):
                    rows.setdefault(name, {}).setdefault(settings.building, []).append(errors)
        for name, by_building in rows.items():
            errors = np.array(list(by_building.values()))
            means, groups = errors.mean(axis=1), np.arange(len(errors))
            cells = [mean_with_interval(each, groups, 2) for each in means.T[:3]]
            energy = mean_with_interval(100 * means[:, 4] / means[:, 5], groups, 0)
            print(f"|{actuation}|{name}|{'|'.join(cells)}|{errors[..., 3].max():.1f}|{energy}|")


def under_adaptive(folder, which):
    """Apart from the rest, since each takes minutes."""
    for settings in list(episodes(folder, which))[4:6]:
        yield settings.model_copy(update={"controller": "adaptive", "actuation": "setpoint"})


def speed(folder):
    print("|Zones|Step, s|Seconds|\n|---:|---:|---:|")
    for zones, step_s in ((8, 3600), (8, 900), (200, 3600)):
        steps, out = 3 * WEEK * 3600 // step_s, folder / f"speed-{zones}-{step_s}"
        values = {
            "controller": "schedule",
            "actuation": "setpoint",
            "comfort": office_hours_path(),
            "start": "01-09",
        }
        if not out.exists():
            building = made_up_building(folder, 0, zones)
            run(Settings(building=building, step_s=step_s, steps=steps, out=out, compare=False, **values))
        record = RunRecord(out)
        end = record.span()[1]
        start, began = end - timedelta(days=7), time.process_time()
        what_if(record, start, end, as_facts("Closed on Friday", record.site.zones, start, end))
        print(f"|{zones}|{step_s}|{time.process_time() - began:.1f}|")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=("record", "adaptive", "energyplus", "rollout", "speed"))
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--folder", type=Path, help="keeps the runs, for another time")
    options = parser.parse_args()
    folder, which = options.folder or Path(tempfile.mkdtemp()), "tuning" if options.tuning else "scored"
    folder.mkdir(exist_ok=True)
    if options.mode == "speed":
        speed(folder)
    elif options.mode == "rollout":
        score_rollouts(folder, which)
    else:
        cases = {"record": episodes, "adaptive": under_adaptive, "energyplus": on_energyplus}[options.mode](
            folder, which
        )
        score_records(cases, folder, options.verbose)


if __name__ == "__main__":
    main()
