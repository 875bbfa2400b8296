"""How many injected faults `zonepilot diagnose` finds and names, and its false alarms.

python benchmarks/faults.py tuning|scored

`fault_records.py` makes the records, and says when a fault matters. They are kept in build/faults, and the
scored ones take about ten minutes to make, and five to score. A fault counts by what the service would have
shown a day after it mattered, and by its first name alone. A record on setpoints is diagnosed twice: with
each zone's heat, and with the one meter alone. Meters get 3% of noise, and EnergyPlus's sensors the
simulator's.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime, timedelta
from functools import reduce

import fault_records
import numpy as np
from fault_records import HOURS, records
from scipy import stats

from zonepilot.analysis.diagnosis import NAMES
from zonepilot.analysis.diagnosis.hours import Hours, hours_of
from zonepilot.analysis.diagnosis.search import LOOK_H, Search
from zonepilot.core.comfort import band_error_k
from zonepilot.core.units import CELSIUS

WITHIN_H, AFTERMATH_H = 24, 48
SOUND_WEEKS = HOURS / 168 - 1  # the first week's alarms count, though it does not
BAND_K, BAND_H = 1.0, 2  # the plain alarm: so far outside the band, for so many hours of use
SHOWS_K, SHOWS_H = 0.5, 3  # a fault shows if its zone reads so far from its twin, for so many hours
PLANTS = {"simulator": "Simulator", "energyplus": "EnergyPlus"}
POINTS = {
    "valve": {"valves": True},
    "setpoint": {"setpoints and zones' heat": True, "setpoints and one meter": False},
    "system": {"air handlers": True},
}


def reported(case, site, injected, steps, has_heat):
    """The hours, as a real building would report them."""
    random = np.random.default_rng([case.seed, 3])
    noise_k = (0.03, 0.07, 0.12)[case.seed % 3] * (case.plant == "energyplus")
    errors_k = random.normal(0, noise_k, (len(steps) + 1, len(site.zones)))
    for each in (each for each in injected if each.kind == "stuck_sensor"):
        first, last = (round(hour * 3600 / site.step_s) for hour in (each.start_h, each.end_h))
        errors_k[first + 1 : last + 1, site.zones.index(each.zone)] = 0

    def read(seen):
        return replace(seen, zone_temp_c=(seen.zone_temp_c + errors_k[seen.step]).round(2))

    seen = (
        replace(
            step,
            observation=read(step.observation),
            next_observation=read(step.next_observation),
            energy_kwh=step.energy_kwh * random.normal(1, 0.03),
            hvac_power_w=step.hvac_power_w if has_heat else None,
            true_zone_temp_c=None,
        )
        for step in steps
    )
    return reduce(Hours.followed_by, hours_of(seen, site))


def diagnosed(site, hours, injected, look_h=LOOK_H):
    """Each fault's diagnosis when it was due and at the end, or None, and the diagnoses of no fault."""
    search, first, due, raised = Search(site, CELSIUS, look_h), hours.time[0].item(), {}, {}

    def of(fault, found):
        start, end = (first + timedelta(hours=each) for each in (fault.start_h, fault.end_h + AFTERMATH_H))
        return [
            each
            for each in found
            if (fault.zone in each.zones or not each.zones)
            and start - timedelta(hours=AFTERMATH_H) < each.since < end
            and (each.until or datetime.max) > start
            and not any((zone, each.since) in raised[fault] for zone in each.zones or [""])
        ]

    edges = {each.start_h // look_h * look_h for each in injected}
    dues = {each: (each.matters_h + WITHIN_H) // look_h * look_h for each in injected if each.matters_h}
    stops = sorted({int(each) for each in (*edges, *dues.values(), HOURS) if each <= HOURS})
    for start, stop in zip([0, *stops], stops, strict=False):
        search.add(hours[start:stop])
        found = search.diagnoses()
        for fault in injected:
            if stop <= fault.start_h:  # an alarm from before a fault began has not found it
                raised[fault] = {(zone, each.since) for each in found for zone in each.zones or [""]}
            elif stop <= dues.get(fault, 0):
                due[fault] = max(
                    of(fault, found), key=lambda each: (len(each.zones) > 0, each.since), default=None
                )
    final = {fault: of(fault, found) for fault in injected}
    return due, final, [each for each in found if not any(each in own for own in final.values())]


def band_alarms(hours):
    """The hour and the zone of each. A zone's alarm is raised again only after a day within the band."""
    is_out = (np.abs(band_error_k(hours.end_c, hours.low_c, hours.high_c)) > BAND_K) & (hours.occupied > 0)
    lasts = np.all([np.roll(is_out, lag, axis=0) for lag in range(BAND_H)], axis=0)
    return [np.flatnonzero(each) + 1 for each in lasts.T]


def is_found(fault, found):
    """Only the meter's own kind counts without its zone."""
    return bool(found and (found.zones or fault.kind == "heating_and_cooling"))


def results(cases):
    """A row for each fault that mattered, and one for each sound record."""
    faults, sound = [], []
    for case in cases:
        site, runs = records(case)
        for points, has_heat in POINTS[case.actuation].items():
            key = {"plant": f"{PLANTS[case.plant]}, {points}", "building": (case.plant, case.building)}
            for injected, steps in runs:
                hours = reported(case, site, injected, steps, has_heat)
                if not injected:
                    twin_c = hours.end_c
                (due, final, others), alarms = diagnosed(site, hours, injected), band_alarms(hours)
                weeks = SOUND_WEEKS * len(site.zones)
                plain = sum((np.diff(each, prepend=-HOURS) > 24).sum() for each in alarms)
                row = {"weeks": weeks, "false": sum(len(each.zones) or 1 for each in others), "plain": plain}
                sound.append(key | row | {"faults": len(injected), "mattered": len(due)})
                for fault, found in due.items():
                    zone, until = site.zones.index(fault.zone), int(fault.matters_h + WITHIN_H)
                    own, moved_k = alarms[zone], np.abs(hours.end_c - twin_c)[fault.start_h : until, zone]
                    kwh = [each.energy_kwh for each in final[fault] if each.kind == fault.kind]
                    row = {
                        "kind": NAMES[fault.kind],
                        "named": found and found.name,
                        "has_heat": has_heat,
                        "shows": (moved_k > SHOWS_K).sum() >= SHOWS_H,
                        "found": is_found(fault, found),
                        "right": is_found(fault, found) and found.kind == fault.kind,
                        "listed": is_found(fault, found) and fault.kind in (found.kind, *found.alternatives),
                        "plain": ((own > fault.start_h) & (own <= fault.matters_h + WITHIN_H)).any(),
                        "kwh": (fault.kwh, kwh[0]) if len(kwh) == 1 else None,
                    }
                    faults.append(key | row)
    return faults, sound


def share(rows, key):
    test = stats.binomtest(sum(int(each[key]) for each in rows), len(rows))
    return "{:.0%} ({:.0%} to {:.0%})".format(test.statistic, *test.proportion_ci(method="wilson"))


def rate(rows, key):
    """In 100 zone-weeks, with Poisson's exact interval."""
    count, weeks = (sum(each[name] for each in rows) for name in (key, "weeks"))
    low, high = np.nan_to_num(stats.gamma.ppf((0.025, 0.975), (count, count + 1))) * 100 / weeks
    return f"{100 * count / weeks:.2f} ({low:.2f} to {high:.2f})"


def by_building(rows, part, whole):
    """A ratio's 95% interval when whole buildings are drawn again, since their records are alike."""
    sums = np.array(
        [[sum(map(f, each)) for f in (part, whole)] for each in grouped(rows, "building").values()]
    )
    drawn = sums[np.random.default_rng(0).integers(len(sums), size=(10_000, len(sums)))].sum(axis=1)
    return np.quantile(drawn[:, 0] / drawn[:, 1], (0.025, 0.975))


def grouped(rows, key):
    groups = defaultdict(list)
    for each in rows:
        groups[each[key]].append(each)
    return groups


def table(heading, rows):
    print(
        "",
        *(f"| {' | '.join(map(str, each))} |" for each in (heading, ["---"] * len(heading), *rows)),
        sep="\n",
    )


def report(faults, records):
    sound, plants = [each for each in records if not each["faults"]], sorted(grouped(faults, "plant").items())
    shares = {"right": "Found and named", "found": "Found", "plain": "Found by the band alarm"}
    heading = ["Faults", *shares.values()]
    by_heat = grouped(faults, "has_heat")
    totals = ("All with each zone's heat or valve", by_heat[True]), ("All", faults)
    rows = [[name, len(each), *(share(each, key) for key in shares)] for name, each in (*plants, *totals)]
    table(["Plant and points", *heading], rows)
    kinds = sorted(grouped(faults, "kind").items())
    table(
        ["Kind", *heading], [[name, len(each), *(share(each, key) for key in shares)] for name, each in kinds]
    )
    cells = [
        [[one["right"] for one in each if one["plant"] == plant] for plant, _ in plants] for _, each in kinds
    ]
    rows = [
        [name, *(f"{sum(c)}/{len(c)}" if c else "" for c in row)]
        for (name, _), row in zip(kinds, cells, strict=True)
    ]
    table(["Found and named", *(name for name, _ in plants)], rows)
    groups = (*sorted(grouped(sound, "plant").items()), ("All", sound))
    rows = [
        [name, f"{sum(one['weeks'] for one in each):,.0f}", sum(one["false"] for one in each)]
        + [rate(each, key) for key in ("false", "plain")]
        for name, each in groups
    ]
    table(["Plant and points", "Sound zone-weeks", "False alarms", "In 100", "The band alarm's"], rows)
    right = by_building(faults, lambda each: each["right"], lambda each: 1)
    false = 100 * by_building(sound, lambda each: each["false"], lambda each: each["weeks"])
    faulty = [each for each in records if each["faults"]]
    costs = [each["kwh"] for each in faults if each["kwh"] and each["kwh"][0] > fault_records.MATTERS_KWH]
    errors = [abs(said / true - 1) for true, said in costs if said is not None]
    print(
        f"\nDrawing whole buildings again, the totals' intervals are {right[0]:.0%} to {right[1]:.0%}, and "
        f"{false[0]:.2f} to {false[1]:.2f}. {len(faults)} of {sum(each['faults'] for each in faulty)} faults "
        f"mattered. The right name was first or among the alternatives for {share(faults, 'listed')}. "
        f"Records with faults had {rate(faulty, 'false')} alarms in 100 zone-weeks that belonged to none. "
        f"Of {len(costs)} rightly named faults that added over 5 kWh, {len(errors)} were given an energy, "
        f"with a median error of {np.median(errors):.0%}."
    )
    missed = [each for each in by_heat[False] if not each["right"]]
    wrong = Counter((each["kind"], each["named"]) for each in faults if each["found"] and not each["right"])
    print(
        f"\nOf {len(missed)} faults missed or misnamed with one meter, "
        f"{sum(not each['shows'] for each in missed)} moved their zone's reading by {SHOWS_K} K from the "
        f"sound twin's in fewer than {SHOWS_H} hours. The wrong names, in all records:",
        "; ".join(f"{true} as {said} ({count})".lower() for (true, said), count in wrong.most_common()) + ".",
    )


if __name__ == "__main__":
    report(*results({"tuning": fault_records.TUNING, "scored": fault_records.SCORED}[sys.argv[1]]))
