"""How near the service's estimate of a note's cost comes to what the simulator then bills.

python benchmarks/fact_costs.py

`adaptive` learns an office for ten days. Each fact is priced on a Wednesday morning, and the same 24 hours
are then run with it and without. The yardstick for the error is to say that nothing costs anything.
"""

from copy import deepcopy
from datetime import timedelta
from pathlib import Path

import numpy as np

from zonepilot.control.facts import TrueFacts
from zonepilot.core.facts import Fact, Span
from zonepilot.io.catalogue import office_hours_path
from zonepilot.runs.controllers.kind import controller_kind
from zonepilot.runs.controllers.supervisors import requested_bands
from zonepilot.runs.fact_cost import fact_cost
from zonepilot.runs.settings import Settings
from zonepilot.runs.setup import Setup

SEASONS = {"Cool_Humid": "01-08", "Mixed_Humid": "03-05", "Hot_Dry": "07-09", "Hot_Humid": "09-10"}
LEARNT_H = 10 * 24 + 9


def facts(zones, wednesday):
    def span(first_h, last_h):
        return Span(wednesday + timedelta(hours=first_h), wednesday + timedelta(hours=last_h))

    return {
        "Closed tomorrow": Fact(kind="closed", zones=zones, span=span(24, 48)),
        "Closing at 13:00 on Friday": Fact(kind="closed", zones=zones, span=span(61, 72)),
        "Open on Saturday": Fact(kind="use", zones=zones, span=span(81, 88)),
        "Two zones in use this evening": Fact(kind="use", zones=zones[1:3], span=span(18, 23)),
        "22 to 23 °C tomorrow": Fact(kind="band", zones=zones, span=span(31, 42), low_c=22, high_c=23),
    }


def cases(weather, start):
    tariff = Path(__file__).parents[1] / "examples/bill/tariff.toml"
    settings = Settings(
        building="OfficeSmallMass",
        controller="adaptive",
        actuation="setpoint",
        objective="cost",
        steps=LEARNT_H + 120,
        **{"weather": weather, "start": start, "comfort": office_hours_path(), "tariff": tariff},
    )
    setup = Setup(settings)
    session, requested = setup.session(controller_kind("adaptive")), requested_bands(setup.context)
    list(session.steps(LEARNT_H))
    now = session.read()

    def used(told, start):
        plant, controller, terms = deepcopy((session.plant, session.controller, session.terms))
        twin = setup.session_of(
            controller, plant, [TrueFacts([(now.time, each) for each in told], requested)]
        )
        twin.terms = terms
        day = list(twin.steps((start - now.time) // timedelta(hours=1) + 24))[-24:]
        return sum(each.energy_kwh for each in day)

    for name, fact in facts(setup.plant.site.zones, now.time.replace(hour=0)).items():
        found = fact_cost(session.controller, session.terms, requested, now, [], [fact])
        yield name, found.electric_kwh, used([fact], found.start) - used([], found.start)


def main():
    rows = [each for season in SEASONS.items() for each in cases(*season)]
    print("|Fact|Mean true change, kWh|Mean error, kWh|Right direction|\n|---|---:|---:|---:|")
    for name in [*dict.fromkeys(each[0] for each in rows), "All"]:
        said, true = np.array([each[1:] for each in rows if name in (each[0], "All")]).T
        right = f"{(np.sign(said) == np.sign(true)).sum()} of {len(true)}"
        print(f"|{name}|{np.abs(true).mean():.1f}|{np.abs(said - true).mean():.1f}|{right}|")


if __name__ == "__main__":
    main()
