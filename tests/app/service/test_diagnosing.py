import pytest
from command import printed_json
from served import eventually, site_file

pytestmark = pytest.mark.slow
KEY = "stuck_sensor CORE_ZN"


def test_a_fault_is_an_alarm_until_it_ends_even_through_a_restart(serve):
    fault = {"kind": "stuck_sensor", "zones": "CORE_ZN", "size": 30, "start_h": 14, "end_h": 44}
    site = {"controller": "schedule", "step_s": 3600, "sensor_noise_k": 0.03, "faults": [fault]}
    service = serve(site_file(**site, service={"skip_to": "2027-01-13"}))
    eventually(lambda: KEY in service.alarms())
    assert service.alarms()[KEY].startswith(
        "Stuck sensor in CORE_ZN, since Tue 2027-01-12 01:00. Its reading"
    )

    site_file(**site, service={"skip_to": "2027-01-14"})
    service.restart()
    eventually(lambda: service.rows(f"SELECT 1 FROM alarms WHERE key = '{KEY}' AND cleared IS NOT NULL"))
    assert service.rows("SELECT count(*) FROM alarms WHERE source = 'faults'") == [(1,)]
    (found,) = printed_json("diagnose", service.state)["faults"]
    assert (found["zones"], found["until"]) == (["CORE_ZN"], "2027-01-13T06:00:00")
