import pytest
import tomli_w
from command import wait_until
from parts import written
from prometheus_client.parser import text_string_to_metric_families
from served import site_file

pytestmark = pytest.mark.slow
ZONES = ('say "hi" {x=1}', "back\\slash, <b>", "Büro # 2")


def samples(service):
    families = text_string_to_metric_families(service.client.get("/metrics").text)
    return {(each.name, each.labels.get("zone")): each.value for one in families for each in one.samples}


def test_metrics_agree_with_the_building_whatever_its_zones_are_called_and_show_a_change_at_once(serve):
    zones = {each: {"floor_m2": 30, "wall_m2": 12} for each in ZONES}
    building = written("rooms.toml", tomli_w.dumps({"zones": zones}))
    service = serve(site_file(building=building, aliases={}, controller="schedule"))
    wait_until(lambda: service.get("/building")["status"] == "running")
    found, views = samples(service), service.get("/building")["zones"]
    assert [each["name"] for each in views] == [*ZONES]
    assert found["zonepilot_stepping", None] == 1
    for view in views:
        assert service.get("/zone", name=view["name"]) == view
        assert found["zonepilot_zone_temperature_celsius", view["name"]] == view["temp_c"]
        assert found["zonepilot_zone_band_high_celsius", view["name"]] == view["high_c"]
        within_c = min(max(view["temp_c"], view["low_c"]), view["high_c"])
        assert view["outside_k"] == pytest.approx(view["temp_c"] - within_c, abs=0.011)
    assert [found["zonepilot_zone_controlled", each] for each in ZONES] == [1, 1, 1]

    service.call("PUT", "/modes", {"zones": {ZONES[1]: 0}, "mode": "shadow"})
    found = samples(service)
    assert [found["zonepilot_zone_controlled", each] for each in ZONES] == [1, 0, 1]
    assert [each["mode"] for each in service.get("/building")["zones"]] == ["control", "shadow", "control"]
