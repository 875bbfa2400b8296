"""`zonepilot serve` in a process of its own, on loopback, with a client that holds an operator's key."""

import json
import os
import re
import signal
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import httpx2
import tomli_w
from command import COMMAND, PATIENCE_S, fork, wait_until

from zonepilot.app.service.site_file import DEMO

# Mid-morning on a Monday. No model is loaded.
OFFICE = {
    "building": "OfficeSmallMass",
    "weather": "Cool_Humid",
    "start": "2027-01-11 10:00",
    "step_s": 900,
    "objective": "cost",
    "tariff": str(DEMO.with_name("tariff.toml")),
    "supervisor": {"reader": "none"},
    "aliases": {"library": "PERIMETER_ZN_3", "gym": "PERIMETER_ZN_4"},
}


def eventually(condition):
    """For one that takes a request, which costs both sides time."""
    wait_until(condition, pause_s=0.15)


def site_file(path="site.toml", **values):
    Path(path).write_text(tomli_w.dumps(OFFICE | values), encoding="utf-8")
    return path


class Served:
    """At the usual `speed`, a simulation stays in its first step. Give None for a live plant."""

    def __init__(self, config, *flags, state="served", speed=1, is_started=True, **environment):
        self.state, self._environment, self.key, self.port = Path(state).absolute(), environment, None, 0
        self.flags = [*(["--config", Path(config).absolute()] if config else []), *flags]
        self.speed, self._outputs = speed, [self.state.with_suffix(each) for each in (".out", ".err")]
        self.client = httpx2.Client(verify=False)
        if is_started:
            self.start()

    def launch(self):
        for each in self._outputs:
            each.write_text("")
        flags = [
            *self.flags,
            "--state",
            self.state,
            "--port",
            self.port,
            *["--speed", self.speed] * bool(self.speed),
        ]
        self.process = fork([*COMMAND, "serve", *map(str, flags)], self._environment, self._outputs)

    def start(self):
        """Until it has printed where it listens. A restart keeps the port and the key."""
        self.launch()
        wait_until(lambda: self.printed.count("\n") >= 2 or not self.process.is_alive())
        assert self.process.is_alive(), self.logged
        self.url, port, invitation = re.search(
            r"(http://[^\s/]+:(\d+))(?:/#key=(\S+))?", self.printed
        ).groups()
        self.port = int(port)
        if invitation:
            with self.client_of(None) as stranger:
                signed_in = stranger.post("/api/session", json={"key": invitation})
            self.key = signed_in.cookies[f"zonepilot_{port}"]
        self.client = self.client_of(self.key)

    @property
    def printed(self):
        return self._outputs[0].read_text()

    @property
    def logged(self):
        return self._outputs[1].read_text()

    def client_of(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx2.Client(base_url=self.url, headers=headers, timeout=PATIENCE_S, verify=False)

    def call(self, method, path, body=None, **query):
        """Under /api. It must succeed."""
        response = self.client.request(method, f"/api{path}", json=body, params=query or None)
        assert response.is_success, response.text
        return response.json()

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def post(self, path, **body):
        return self.call("POST", path, body)

    def note(self, text, path="/notes"):
        """Once it has been read."""
        number = self.post(path, text=text)["id"]
        wait_until(lambda: self.get(f"/notes/{number}")["state"] != "reading")
        return self.get(f"/notes/{number}")

    def alarms(self):
        """The text of each that is open, by its key."""
        return {each["key"]: each["text"] for each in self.get("/alarms")["open"]}

    def zones(self):
        return {each["name"]: each for each in self.get("/building")["zones"]}

    def restart(self, number=signal.SIGKILL):
        self.stop(number)
        self.start()

    def rows(self, query):
        with closing(sqlite3.connect(self.state / "state.db", timeout=PATIENCE_S)) as connection, connection:
            return connection.execute(query).fetchall()

    def steps(self):
        """As they are recorded."""
        return [json.loads(zlib.decompress(each)) for (each,) in self.rows("SELECT line FROM step_lines")]

    def wait_steps(self, count):
        """Until so many more are on disk."""
        last = self.get("/building")["steps"] + count
        eventually(lambda: self.rows(f"SELECT 1 FROM steps WHERE id >= {last} LIMIT 1"))

    def stop(self, number=signal.SIGTERM):
        """Returns its exit status."""
        self.client.close()
        if self.process.is_alive():
            os.kill(self.process.pid, number)
        self.process.join(PATIENCE_S)
        return self.process.exitcode

    def close(self):
        self.stop(signal.SIGKILL)
