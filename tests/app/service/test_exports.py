"""A service's record, as the other commands take it."""

import csv
import json
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from command import printed_json, refusal, zonepilot
from parts import written
from served import eventually, site_file

pytestmark = pytest.mark.slow


def succeeds(*arguments):
    result = zonepilot(*arguments)
    assert result.returncode == 0, result.stderr
    return result


def test_an_export_is_a_run_for_every_command(serve):
    trial = {"first_day": "2027-01-12", "block_days": 1, "washout_days": 0}
    skipping = {"switchback": trial, "skip_to": "2027-01-30"}
    own = written("own.toml", "low_c = 22\nhigh_c = 24")
    ours = written("ours.toml", "low_c = 21\nhigh_c = 25")
    bands = {"comfort": str(ours), "present_schedule": str(own)}
    service = serve(site_file(step_s=7200, controller="schedule", service=skipping, **bands))
    eventually(lambda: len(service.rows("SELECT id FROM steps")) == 223)
    service.post(f"/notes/{service.note('The gym is closed on 2027-02-01.')['id']}/approve")
    service.stop()
    service.speed = 7200
    service.start()
    eventually(lambda: service.get("/saving")["as_of"] == "2027-01-30")
    saving = service.get("/saving")["result"]
    answer = service.client.get("/api/export", params={"first": "2027-01-01", "last": "2027-01-29"})
    zipfile.ZipFile(BytesIO(answer.content)).extractall()
    succeeds("state", "export", "--state", service.state, "--last", "2027-01-29", "--out", "run")
    succeeds("state", "export", "--state", service.state, "--first", "2027-01-30", "--out", "today")
    service.stop()

    def files(folder):
        return {each.name: each.read_bytes() for each in Path(folder).iterdir()}

    assert files("zonepilot-2027-01-01-to-2027-01-29") == files("run")
    assert saving["estimates"]
    assert printed_json("savings", "run") == saving
    succeeds("report", "run", "--csv", "steps.csv")
    assert len([*csv.DictReader(Path("steps.csv").read_text(encoding="utf-8").splitlines())]) >= 223
    assert printed_json("status", "run", status=3)["steps"] == 223
    assert "PERIMETER_ZN_4" in succeeds("facts", "today").stdout
    assert "export" in refusal("facts", "today", "--withdraw", 1)
    assert "export" in refusal("run", "--resume", "run")
    assert "export" in refusal("run", "--resume", "run", "--write")
    flags = ["--controller", "adaptive", "--history", "run", "--steps", 1, "--set", "compare=false"]
    later = site_file("later.toml", step_s=7200, start="2027-02-01", actuation="setpoint")
    succeeds("run", "--config", later, *flags, "--out", "later")
    assert "Learnt from 223 steps" in str(json.loads(Path("later/run.json").read_bytes())["notes"])


def test_an_export_is_split_where_the_zones_change_and_not_where_a_zone_goes_into_shadow(serve):
    def edit(*zones):
        written("house.toml", "".join(f"[zones.{each}]\nfloor_m2 = 20\n" for each in zones))
        skip = {"skip_to": "2027-01-19"}
        return site_file(building="house.toml", aliases={}, controller="schedule", step_s=3600, service=skip)

    service = serve(edit("hall", "loft"), speed=36_000)
    eventually(lambda: not service.get("/building")["site"]["is_skipping"])
    service.call("PUT", "/modes", {"zones": {"hall": 0, "loft": 0}, "mode": "shadow"})
    service.wait_steps(2)
    edit("hall", "cellar", "shed")
    eventually(lambda: "shed" in service.zones())
    service.wait_steps(2)
    service.stop()
    folders = succeeds("state", "export", "--state", service.state, "--out", "all").stdout.split()
    assert folders == ["all/1", "all/2"]
    lines = [Path(each, "steps.jsonl").read_text().count("\n") for each in folders]
    assert [(sum(lines),)] == service.rows("SELECT count(*) FROM steps")
    for each in folders:
        succeeds("report", each)
    succeeds("fit", folders[0], "--out", "fitted.toml")
    assert "No step was recorded" in refusal(
        "state", "export", "--state", "served", "--last", "2020-01-01", "--out", "x"
    )
