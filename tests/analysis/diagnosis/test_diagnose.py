import json
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import tomli_w
from command import printed_json, refusal, zonepilot
from parts import quick

from zonepilot import run
from zonepilot.analysis.diagnosis import diagnose
from zonepilot.io.catalogue import office_hours_path
from zonepilot.runs.record.source import RunRecord

pytestmark = pytest.mark.slow
FIRST = datetime(2027, 1, 4)  # a Monday
ROOM = {"floor_m2": 40, "wall_m2": 25, "window_m2": 6, "mass_j_k": 8e6, "mass_w_k": 250}
ROOM["schedule"] = [{"days": "Mon-Fri", "hours": "07:00-18:00", "gain_w": 600}]
# By the zone that has it: the diagnosis, the fault, its size, and its hours.
FAULTS = {
    "A": ("open_window", "open_window", 120, 200, 212),
    "B": ("stuck_valve", "stuck_valve", 0.5, 222, None),
    "C": ("lost_capacity", "lost_capacity", 0.7, 240, None),
    "D": ("leaking_valve", "leaking_valve", -0.2, 260, None),
    "E": ("stuck_sensor", "stuck_sensor", 22, 100, 130),
    "F": ("drifting_sensor", "sensor_drift", 4, 230, 288),
    "G": ("out_of_hours", "out_of_hours", 1, 250, None),
}


def hour(count):
    return FIRST + timedelta(hours=count)


def office(folder, faults, closed=""):
    (folder / "rooms.toml").write_text(tomli_w.dumps({"zones": dict.fromkeys("ABCDEFGH", ROOM)}))
    (folder / "comfort.toml").write_text(office_hours_path().read_text() + closed)
    (folder / "tariff.toml").write_text("price_per_kwh = 0.25")
    files = {"building": str(folder / "rooms.toml"), "tariff": folder / "tariff.toml", "out": folder / "run"}
    days = {
        "weather": "Mixed_Marine",
        "start": f"{FIRST:%F}",
        "steps": 288,
        "comfort": folder / "comfort.toml",
    }
    return run(
        quick(
            controller="schedule", actuation="setpoint", sensor_noise_k=0.05, faults=faults, **files, **days
        )
    )


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    keys = ("kind", "size", "start_h", "end_h")
    faults = [dict(zip(keys, each[1:], strict=True), zones=zone) for zone, each in FAULTS.items()]
    return office(tmp_path_factory.mktemp("faulty"), faults)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    meeting = {"kind": "extra_people", "zones": "H", "size": 12, "start_h": 226, "end_h": 229}
    closed = '[[band]]\ndates = "2027-01-14..2027-01-14"\nlow_c = 15.6\nhigh_c = 29.4\noccupied = false'
    return office(tmp_path_factory.mktemp("sound"), [meeting], closed)


def test_each_fault_is_named_with_its_zone_its_times_and_its_cost(faulty, sound):
    found = {"".join(each["zones"]): each for each in printed_json("diagnose", faulty.path)["faults"]}
    assert {zone: each["kind"] for zone, each in found.items()} == {z: each[0] for z, each in FAULTS.items()}
    for zone in "ABE":
        assert abs(datetime.fromisoformat(found[zone]["since"]) - hour(FAULTS[zone][3])) <= timedelta(hours=2)
    assert [found[zone]["until"] for zone in "AEB"] == [hour(212).isoformat(), hour(130).isoformat(), None]
    assert "22.0 °C" in found["E"]["evidence"]
    assert found["E"]["discomfort_kh"] is None
    window_kwh = np.subtract(
        *(sum(each.energy_kwh for each in list(done.transitions())[200:212]) for done in (faulty, sound))
    )
    assert found["A"]["energy_kwh"] == pytest.approx(window_kwh, rel=0.25)
    assert found["A"]["cost"] == pytest.approx(0.25 * found["A"]["energy_kwh"], abs=0.01)


def test_a_sound_building_with_a_crowded_meeting_and_a_closure_whose_gains_go_on_has_none(sound):
    assert diagnose(RunRecord(sound.path)) == []


def test_a_period_has_the_faults_that_were_present_in_it(faulty):
    assert [each.kind for each in diagnose(RunRecord(faulty.path), hour(205), hour(206))] == ["open_window"]


def test_an_export_of_setpoints_in_fahrenheit_and_one_meter_is_read_by_its_headings(faulty):
    steps, columns = faulty.to_pandas().set_index("time"), {}
    names = {"zone_temp_c": "Temp", "heating_setpoint_c": "Htg SP", "cooling_setpoint_c": "Clg SP"}
    for zone in faulty.site.zones:
        columns |= {
            f"Room_{zone} {name} (°F)": steps[f"{key}.{zone}"] * 1.8 + 32 for key, name in names.items()
        }
    columns |= {"Outdoor Temp (°F)": steps.outdoor_temp_c * 1.8 + 32, "Electricity (kW)": steps.energy_kwh}
    pd.DataFrame(columns | {"GHI (W/m2)": steps.ghi_w_m2}).round(2).to_csv("trends.csv")
    printed = zonepilot("diagnose", "trends.csv", "--units", "ip").stdout
    assert "Stuck sensor in Room_E, from Fri 2027-01-08 05:00 to Sat 2027-01-09 10:00" in printed
    assert "71.6 °F" in printed
    assert "Stuck valve in Room_B" in printed
    assert "Running out of hours in Room_G" in printed
    assert "Room_H" not in printed


def test_an_air_handlers_points_show_faults_from_the_first_day(tmp_path):
    times = pd.date_range(FIRST, periods=48, freq="h")
    is_day, noise = (times.hour >= 7) & (times.hour < 18), np.random.default_rng(0).normal
    columns = {"Outdoor temp (C)": 20, "heat SP (C)": np.where(is_day, 21, 16), "Supply (C)": 13}
    columns |= {"cool SP (C)": np.where(is_day, 24, 29), "Fan": "on"}
    # The temperature, damper, discharge temperature, and heating and cooling valves.
    boxes = {
        "sound": (23, 40, 13, 0, 30),
        "leaks": (23.5, 40, 19, 0, 30),
        "fights": (21, 90, 19, 0, 0),
        "hot": (26, 100, 13, 0, 100),
        "both": (23, 40, 13, 30, 30),
    }
    for zone, (temp_c, damper, discharge_c, heating, cooling) in boxes.items():
        columns |= {f"{zone} temp (C)": noise(temp_c, 0.05, 48), f"{zone} discharge (C)": discharge_c}
        shares = {"damper": damper, "heating": heating, "cooling": cooling}
        columns |= {f"{zone} {name} (%)": each * is_day for name, each in shares.items()}
    pd.DataFrame(columns, times).to_csv("air.csv")
    flags = ["--zone", "* temp", "--outdoor", "Outdoor temp", "--hvac", "* heating", "--cooling", "* cooling"]
    flags += ["--heating-setpoint", "heat SP", "--cooling-setpoint", "cool SP"]
    for each in ("damper=* damper", "discharge=* discharge", "air_handler_supply=Supply"):
        flags += ["--set", each]

    def found(*more):
        done = zonepilot("diagnose", "air.csv", *flags, *more, "--json")
        result = json.loads(done.stdout)
        assert "No meter was read" in done.stderr
        assert result["warnings"][0].startswith("Only the rules could watch sound, leaks")
        return {(each["kind"], zone) for each in result["faults"] for zone in each["zones"]}

    assert found() == {
        ("leaking_valve", "leaks"),
        ("heating_and_cooling", "fights"),
        ("heating_and_cooling", "both"),
        ("rogue_zone", "hot"),
    }
    assert ("out_of_hours", "sound") in found("--set", "fan=Fan")


def test_what_cannot_be_diagnosed_is_refused_with_the_fix(sound, tmp_path):
    (tmp_path / "odd.csv").write_text("time,T1,T2\n2027-01-04 00:00,20,5\n2027-01-04 01:00,21,5\n")
    assert refusal("diagnose", "odd.csv").endswith("or --hvac. The log has: T1, T2.")
    assert "has its own columns" in refusal("diagnose", sound.path, "--zone", "A")
