"""Where a live site's clock has summer time."""

import json
import shutil
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from parts import DATA, Cabin, written

from zonepilot import Settings, load_run
from zonepilot.plants.live.forecast import LiveForecast
from zonepilot.runs.record.as_log import log_of


class Abroad(Cabin):
    own_forecast = None

    def __init__(self, now):
        super().__init__()
        self.now, self.clock = now, SimpleNamespace(now=lambda: now.astimezone(UTC), speed=1)

    def observe(self):
        return replace(super().observe(), time=self.now)


@pytest.mark.parametrize("zone", ["Europe/Dublin", "Australia/Sydney", "Africa/Casablanca"])
@pytest.mark.parametrize("day", ["2027-01-15", "2027-03-27", "2027-07-15", "2027-10-30"])
@pytest.mark.parametrize("in_utc", [False, True])
def test_a_forecast_file_is_read_on_the_sites_clock(zone, day, in_utc):
    first = datetime.fromisoformat(day).replace(tzinfo=UTC)
    times = [(first + timedelta(hours=each)).astimezone(ZoneInfo(zone)) for each in range(48)]
    stamps = [f"{each.astimezone(UTC):%FT%H:%MZ}" if in_utc else f"{each:%F %H:%M}" for each in times]
    written(
        "ahead.csv", "time,temperature (°C)\n" + "".join(f"{at},{i / 2}\n" for i, at in enumerate(stamps))
    )
    settings = Settings(forecast={"file": "ahead.csv"})
    plant = Abroad(times[20])
    with closing(LiveForecast(plant, settings)) as forecast:
        ahead = forecast.look_ahead(plant.observe()).outlook.weather
    assert [each.outdoor_temp_c for each in ahead[:10]] == pytest.approx([i / 4 for i in range(41, 51)])


def test_a_log_keeps_the_wall_clock_across_a_change_and_fills_only_short_gaps():
    shutil.copytree(DATA / "format1/shadow", "run")
    step_s, steps = load_run("run").site.step_s, Path("run/steps.jsonl")
    step, first = json.loads(steps.read_text().splitlines()[0]), datetime(2027, 3, 28, tzinfo=UTC)
    with steps.open("w") as lines:
        for begins_s, ends_s in ((0, 7200), (7200, 28_800), (28_800, 28_800 + step_s)):
            for key, seconds in (("observation", begins_s), ("next_observation", ends_s)):
                there = (first + timedelta(seconds=seconds)).astimezone(ZoneInfo("Europe/Dublin"))
                step[key]["time"] = there.isoformat()
            print(json.dumps(step), file=lines)
    log = log_of(load_run("run"))
    assert log.time[-1].item() == datetime(2027, 3, 28, 9)
    assert log.whole.sum() * step_s == 7200
