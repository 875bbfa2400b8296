"""The real Home Assistant on loopback, and a simulated house behind its two `generic_thermostat`s."""

import json
import math
import os
import re
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
from command import PATIENCE_S, wait_until

ROOT = Path(__file__).parents[1]
PEER = ROOT / "tests/plants/homeassistant/peer"
PYTHON = PEER / ".venv/bin/python"
ROOMS = ("lounge", "study")
HEAT_W, LOSS_W_K, MASS_J_K, COP = 3000, 70, 4e6, 3
METER, PRICE = "sensor.heat_pump_power", "sensor.spot_price"


def outdoor_c(time):
    return round(3 - 4 * math.cos(2 * math.pi * (time.timestamp() / 86_400 - 0.1)), 1)


def price_ct(time):
    return 45 if 16 <= time.astimezone(UTC).hour < 19 else 20


class House:
    def __init__(self):
        self.temp_c = dict.fromkeys(ROOMS, 20.0)

    def advance(self, time, seconds, is_on):
        for room, temp_c in self.temp_c.items():
            settled_c = outdoor_c(time) + is_on[room] * HEAT_W / LOSS_W_K
            self.temp_c[room] = settled_c + (temp_c - settled_c) * math.exp(-seconds * LOSS_W_K / MASS_J_K)

    def past(self, days):
        """As Home Assistant would have recorded it: 21 °C from 06:00 to 22:00 UTC, and 17 °C at night."""
        now, is_on = datetime.now(UTC), dict.fromkeys(ROOMS, False)
        for ago in range(days * 144, 0, -1):
            time = now - timedelta(minutes=10 * ago)
            target_c, stamp = 21 if 6 <= time.hour < 22 else 17, time.isoformat()
            for room, temp_c in self.temp_c.items():
                is_on[room] = temp_c < target_c + (0.3 if is_on[room] else -0.3)
                shown = {"current_temperature": round(temp_c, 1), "temperature": target_c}
                shown["hvac_action"] = "heating" if is_on[room] else "idle"
                yield f"climate.{room}_radiator", "heat", shown, stamp
            yield (
                "weather.cottage",
                "cloudy",
                {"temperature": outdoor_c(time), "temperature_unit": "°C"},
                stamp,
            )
            yield METER, str(sum(is_on.values()) * HEAT_W / COP), {"unit_of_measurement": "W"}, stamp
            yield PRICE, str(price_ct(time)), {"unit_of_measurement": "ct/kWh"}, stamp
            self.advance(time, 600, is_on)


def documented_automation():
    page = (ROOT / "docs/homeassistant.md").read_text(encoding="utf-8")
    return re.search(r"```yaml\n(.*?)```", page, re.S)[1]


class Home:
    """The house's clock is the real one until `hurry`."""

    def __init__(self, folder):
        self.folder, self.house = Path(folder), House()
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self._port = spare.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        shutil.copy(PEER / "configuration.yaml", self.folder)
        (self.folder / "past.json").write_text(json.dumps([*self.house.past(2)]))
        automation = documented_automation().replace("climate.lounge", "climate.lounge_radiator")
        automation = automation.replace("minutes: /1", "seconds: /1").replace("minutes=15", "seconds=1")
        automation = f"initial_state: false\n{automation}".replace("\n", "\n  ")
        (self.folder / "automations.yaml").write_text(f"- {automation}", encoding="utf-8")
        self.speed, self.fast_from, self._over, self._thread = 1, datetime.now(UTC), threading.Event(), None
        self.start()
        yesterday = f"history/period/{(self.fast_from - timedelta(days=1)).isoformat()}"
        query = {"filter_entity_id": PRICE, "end_time": (self.fast_from - timedelta(hours=1)).isoformat()}
        wait_until(lambda: self.client.get(yesterday, params=query).json(), pause_s=0.2)  # it is committed

    def start(self):
        environment = {key: each for key, each in os.environ.items() if not key.startswith("PYTHON")}
        with (self.folder / "output.txt").open("w") as output:
            self.process = subprocess.Popen(
                [PYTHON, PEER / "launch.py", self.folder, str(self._port)],
                stdout=output,
                stderr=output,
                env=environment,
            )
        try:
            wait_until(self._is_running, PATIENCE_S, 0.1)
            self.report(self.now())
        except BaseException:
            self.process.kill()
            raise

    def _is_running(self):
        assert self.process.poll() is None, (self.folder / "output.txt").read_text()
        with suppress(FileNotFoundError, ValueError, httpx2.TransportError):
            self.tokens = json.loads((self.folder / "tokens.json").read_text())
            self.token = self.tokens["admin"]["access"]
            headers = {"Authorization": f"Bearer {self.token}"}
            if (
                httpx2.get(f"{self.url}/api/config", headers=headers, verify=False).json()["state"]
                == "RUNNING"
            ):
                self.client = httpx2.Client(
                    base_url=f"{self.url}/api/", headers=headers, timeout=PATIENCE_S, verify=False
                )
                return True
        return False

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE_S)

    def close(self):
        self.slow_down()
        self.process.kill()
        self.process.wait()

    def call(self, service, **data):
        self.client.post(f"services/{service.replace('.', '/')}", json=data).raise_for_status()

    def state(self, entity):
        return self.client.get(f"states/{entity}").raise_for_status().json()

    def set_state(self, entity, value, **attributes):
        self.client.post(
            f"states/{entity}", json={"state": value, "attributes": attributes}
        ).raise_for_status()

    def setpoint(self, room):
        return self.state(f"climate.{room}_radiator")["attributes"]["temperature"]

    def turn(self, room, temperature):
        self.call("climate.set_temperature", entity_id=f"climate.{room}_radiator", temperature=temperature)

    def heartbeat(self):
        return float(self.state("input_number.zonepilot_heartbeat")["state"])

    def now(self):
        return self.fast_from + self.speed * (datetime.now(UTC) - self.fast_from)

    def report(self, now, is_on=None):
        for room, temp_c in self.house.temp_c.items():
            self.set_state(f"sensor.{room}_temperature", round(temp_c, 1), unit_of_measurement="°C")
        self.set_state(METER, sum((is_on or {}).values()) * HEAT_W / COP, unit_of_measurement="W")
        hours = [now.replace(minute=0, second=0, microsecond=0) + timedelta(hours=each) for each in range(30)]
        listed = [{"start": each.isoformat(), "value": price_ct(each)} for each in hours]
        self.set_state(PRICE, price_ct(now), unit_of_measurement="ct/kWh", raw_today=listed)
        forecast = [{"datetime": each.isoformat(), "temperature": outdoor_c(each)} for each in hours]
        self.set_state("sensor.garden", outdoor_c(now), hours=forecast)

    def hurry(self, speed):
        """Returns the site file's keys for the same clock."""
        self.speed, self.fast_from = speed, datetime.now(UTC)
        self._over.clear()
        self._thread = threading.Thread(target=self._live, daemon=True)
        self._thread.start()
        return {"speed": speed, "fast_from": self.fast_from}

    def slow_down(self):
        self._over.set()
        if self._thread:
            self._thread.join()
        self.speed = 1

    def _live(self):
        last, is_on = self.now(), dict.fromkeys(ROOMS, False)
        while not self._over.wait(0.1):
            before, last = last, self.now()
            self.house.advance(last, (last - before).total_seconds(), is_on)
            try:
                is_on = {room: self.state(f"input_boolean.{room}_valve")["state"] == "on" for room in ROOMS}
                self.report(last, is_on)
            except httpx2.HTTPError:
                is_on = dict.fromkeys(ROOMS, False)
