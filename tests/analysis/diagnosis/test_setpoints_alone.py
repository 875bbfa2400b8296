from datetime import datetime

import numpy as np
import pytest

from zonepilot.analysis.diagnosis.hours import HOUR, Hours
from zonepilot.analysis.diagnosis.search import Search
from zonepilot.core.observation import Site
from zonepilot.core.units import CELSIUS

COUNT = np.arange(12 * 24)
DAY, LATE = (COUNT % 24 >= 7) & (COUNT % 24 < 18), COUNT >= 10 * 24 + 18


def found(loss=0.05, most_k=4.0, left=1.0, stuck_c=None):
    """In a room that has `left` of its heat, or reads `stuck_c`, at the end. No point shows its heat."""
    heating_c, outdoor_c = np.where(DAY, 21.11, 16), 3 * np.sin(COUNT / 9)
    temp_c = [16.0]
    for hour in COUNT:
        idle_c = temp_c[-1] + loss * (outdoor_c[hour] - temp_c[-1])
        temp_c.append(np.clip(heating_c[hour], idle_c, idle_c + most_k * (left if LATE[hour] else 1)))
    read_c = np.random.default_rng(0).normal(temp_c, 0.02).round(2)
    read_c[1:][LATE] = stuck_c or read_c[1:][LATE]
    points = {"start_c": read_c[:-1], "end_c": read_c[1:], "heating_c": heating_c, "low_c": heating_c}
    points |= {"cooling_c": 0 * COUNT + 28, "high_c": 0 * COUNT + 28, "occupied": DAY}
    points = {name: 1.0 * each[:, None] for name, each in points.items()}
    points |= dict.fromkeys(("sun_w_m2", "kw", "price"), np.nan * COUNT) | {"outdoor_c": outdoor_c}
    search = Search(Site(name="Room", zones=("A",)), CELSIUS, 24)
    search.add(next(Hours.of_steps(np.datetime64("2027-01-04T00:00:00") + COUNT * HOUR, **points)))
    return search.diagnoses()


@pytest.mark.parametrize("room", [{}, {"loss": 0.3, "most_k": 12}], ids=["floats", "never floats"])
def test_a_room_that_goes_cold_is_found_though_no_point_shows_its_heat(room):
    assert found(**room) == []
    (fault,) = found(**room, left=0.2)
    assert fault.since >= datetime(2027, 1, 14, 18)


def test_a_quiet_sensor_that_sticks_beside_its_setpoint_is_no_thermostats_doing():
    assert [each.kind for each in found(stuck_c=21.1)] == ["stuck_sensor"]
