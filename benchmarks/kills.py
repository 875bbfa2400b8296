"""Kills `zonepilot serve` at random moments, amid every kind of change, and checks what is kept.

Usage: kills.py [KILLS [SEED]]. A state lasts for ten kills, and every third is of `zonepilot bacnet serve`,
with --write. Services are forked with their imports done, so a start from cold is timed apart.
"""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date, timedelta
from itertools import count
from pathlib import Path

import httpx2
import numpy as np
import tomli_w

from zonepilot.core.files import read_toml
from zonepilot.core.learnt import decoded, unpacked
from zonepilot.io.catalogue import office_hours_path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from command import wait_until
from served import OFFICE, Served, site_file

COMMAND, ZONES = [sys.executable, "-m", "zonepilot"], [f"PERIMETER_ZN_{each}" for each in range(1, 5)]
KILLS_A_STATE, MOST_RESUME_S, STEP_H = 10, 30, 0.25


class Clients:
    """`acknowledged` has each thing's value as the service last confirmed it, and `sent` any since."""

    def __init__(self, service, chance):
        self.service, self.chance, self._numbers = service, chance, count(1)
        self.acknowledged, self.sent, self.made = {}, {}, Counter()

    def change(self, name, value, method, path, body=None, /, **query):
        self.sent[name] = value
        response = self.service.client.request(method, f"/api{path}", json=body, params=query or None)
        assert response.status_code < 500, response.text
        del self.sent[name]
        if response.is_success:
            self.acknowledged[name] = value
            self.made[name[0]] += 1
            return response.json()
        return None

    def notes(self):
        def text():
            return f"The gym is closed on {date(2028, 1, 1) + timedelta(next(self._numbers))}."

        words = self.chance.choice([text(), text(), f"The gym is odd, for reason {next(self._numbers)}."])
        if note := self.change(("note", words), True, "POST", "/notes", {"text": words}):
            self.acknowledged["date", note["id"]] = note["written"]
        for note in self.service.get("/notes", most=5):
            if note["actions"] and note["state"] != "reading" and self.chance.random() < 0.5:
                action = self.chance.choice(note["actions"])
                fates = {"approve": "active", "reject": "rejected", "withdraw": "withdrawn"}
                name = ("fate" if action in fates else "followed", note["id"])
                body = None if action in fates else {"text": text()}
                if not (note["follows"] and action == "approve"):  # which would change the earlier one's fate
                    self.change(name, fates.get(action, True), "POST", f"/notes/{note['id']}/{action}", body)

    def zones(self):
        zone = self.service.get("/zone", name=self.chance.choice(ZONES))
        name, version, low_c = zone["name"], zone["version"], self.chance.choice([None, 19, 20, 21, 22])
        if self.chance.random() < 0.4:
            mode = self.chance.choice(["shadow", "control", "control"])
            self.change(("mode", name), mode, "PUT", "/modes", {"zones": {name: version}, "mode": mode})
        elif low_c:
            hold = {"low_c": low_c, "high_c": 25, "hours": 336, "version": version}
            self.change(("hold", name), low_c, "PUT", "/zone/hold", hold, name=name)
        else:
            self.change(("hold", name), None, "DELETE", "/zone/hold", name=name, version=version)

    def building(self):
        view = self.service.get("/building")
        self.acknowledged["peak", view["time"][:7]] = view["month"]["peak_kw"] or 0
        if view["hand_back"]["is_on"]:
            self.change(("hand-back",), False, "POST", "/resume", {"version": view["hand_back"]["version"]})
        elif self.chance.random() < 0.15:
            self.change(("hand-back",), True, "POST", "/hand-back")
        schedule, name = self.service.get("/schedule")["schedule"], f"holiday {next(self._numbers)}"
        schedule["holidays"] = [{"name": name, "first": "2029-01-01", "last": "2029-01-02"}]
        if self.chance.random() < 0.1:
            band = {"low_c": self.chance.choice([18, 19, 20]), "high_c": 26}
            schedule["weekly"] = [{"days": "Sun", "occupied": band, "unoccupied": band}]
        weekly = [each["occupied"] for each in schedule["weekly"]]
        self.change(("schedule",), [name, weekly], "PUT", "/schedule", schedule)
        for alarm in self.service.get("/alarms")["open"][:1]:
            self.change(("alarm", alarm["id"]), True, "POST", f"/alarms/{alarm['id']}/acknowledge")

    def people(self):
        name, zone = f"person {next(self._numbers)}", self.chance.choice(ZONES)
        self.change(("key", name), True, "POST", "/keys", {"name": name, "role": "viewer"})
        key = self.chance.choice(self.service.get("/keys"))
        if key["role"] == "viewer":
            self.change(("key", key["name"]), None, "DELETE", f"/keys/{key['id']}")
        for link in self.change(("link", zone), True, "POST", "/links", {"zones": [zone]}) or ():
            ballot = {"vote": self.chance.choice(["too_warm", "too_cold"]), "text": name}
            headers = {"Authorization": f"Bearer {link['key']}"}
            if self.service.client.post("/api/occupant", json=ballot, headers=headers).is_success:
                self.acknowledged["vote", name] = True
                self.made["vote"] += 1

    def until_killed(self, work):
        with suppress(httpx2.TransportError):
            while True:
                work()
                time.sleep(0.05)

    def found(self):
        """By the API."""

        def every(path, key=None):
            items = []
            while True:
                page = self.service.get(path, most=100, **({"before": items[-1]["id"]} if items else {}))
                if not (page := page[key] if key else page):
                    return items
                items += page

        view, schedule = self.service.get("/building"), self.service.get("/schedule")["schedule"]
        found = {("hand-back",): view["hand_back"]["is_on"]}
        for holiday in schedule["holidays"]:
            found["schedule",] = [holiday["name"], [each["occupied"] for each in schedule["weekly"]]]
        for zone in view["zones"]:
            found["mode", zone["name"]] = zone["mode"]
            found["hold", zone["name"]] = zone["hold"] and zone["hold"]["low_c"]
        notes = every("/notes")
        for note in notes:
            found["note", note["text"]], found["followed", note["follows"]] = True, True
            found["date", note["id"]], found["fate", note["id"]] = note["written"], note["state"]
        for alarm in self.service.get("/alarms")["open"] + every("/alarms", "cleared"):
            found["alarm", alarm["id"]] = bool(alarm["acknowledged_by"])
        for key in self.service.get("/keys"):
            found[("link", key["zone"]) if key["zone"] else ("key", key["name"])] = True
        for month, peak_kw in self.service.rows(
            "SELECT substr(day, 1, 7), max(electric_kw) FROM steps GROUP BY 1"
        ):
            found["peak", month] = min(peak_kw or 0, self.acknowledged.get(("peak", month), 0))
        return found | {("vote", each["text"]): True for each in every("/feedback")}

    def losses(self):
        found, losses = self.found(), []
        for name, value in self.acknowledged.items():
            now = found.get(name, 0 if name[0] == "peak" else None)
            if now not in (value, self.sent.get(name, value)):
                losses.append(f"{name} was {value}, and is {now}.")
            self.acknowledged[name] = now
        self.sent.clear()
        return losses


def learnt(stored, arrays, name):
    """The first attribute of this name in a checkpoint."""
    if isinstance(stored, dict) and name in stored:
        return decoded(stored[name], arrays)
    parts = stored.values() if isinstance(stored, dict) else stored if isinstance(stored, list) else ()
    return next((found for each in parts if (found := learnt(each, arrays, name)) is not None), None)


def damage(state):
    """On a copy, since opening the state would do the service's recovery for it.

    The controller counts the hours for which it has led each zone, so a step that it lost or learnt twice
    shows there. The tariff's meter must have the peak of the month's recorded steps.
    """
    shutil.rmtree("copy", ignore_errors=True)
    with closing(sqlite3.connect(Path(shutil.copytree(state, "copy"), "state.db"))) as copy:
        if (verdict := copy.execute("PRAGMA integrity_check").fetchall()) != [("ok",)]:
            return [f"The database is damaged: {verdict}"]
        if not copy.execute("PRAGMA user_version").fetchone()[0]:
            return []
        problems = ["Steps are missing."] * (
            copy.execute("SELECT count(*) < max(id) FROM steps").fetchone() == (1,)
        )
        for step, blob in copy.execute("SELECT step, learnt FROM checkpoint WHERE step > 0").fetchall():
            header, arrays = unpacked(zlib.decompress(blob))
            lines = copy.execute("SELECT line FROM step_lines WHERE step <= ?", (step,)).fetchall()
            released = [json.loads(zlib.decompress(each))["applied"]["released"] for (each,) in lines]
            led_h = (~np.array(released)).sum(axis=0) * STEP_H
            # One that is saved for an edit has a step that the controller has yet to be shown.
            is_pending = '"_unobserved": ["deque", []]' not in json.dumps(header["parts"])
            if not is_pending and not np.allclose(learnt(header["parts"], arrays, "_led_h"), led_h):
                problems.append(f"What was learnt by step {step} is not of the recorded steps.")
            month = "SELECT substr(day, 1, 7) FROM steps WHERE id = :step"
            query = f"SELECT max(electric_kw) FROM steps WHERE id <= :step AND substr(day, 1, 7) = ({month})"
            peak_kw = copy.execute(query, {"step": step}).fetchone()[0] or 0
            if not np.allclose(learnt(header["parts"], arrays, "_peaks"), peak_kw):
                problems.append(f"The peak at step {step} is not the record's, {peak_kw} kW.")
        return problems


@contextmanager
def device():
    flags = ["--port", "0", "--out", "device.toml", "--speed", "2700", "--building", OFFICE["building"]]
    command = [*COMMAND, "bacnet", "serve", *flags, "--weather", "Cool_Humid", "--start", "2027-01-11"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        try:
            server.stderr.readline()
            values = {key: OFFICE[key] for key in ("step_s", "objective", "tariff", "supervisor", "aliases")}
            values |= {"plant": "bacnet", "comfort": str(office_hours_path()), "safety": {"deadline_s": 10}}
            yield tomli_w.dumps(read_toml(Path("device.toml")) | values)
        finally:
            server.terminate()


def one_state(kills, chance, tally, live_site=None):
    """In the current folder. Returns all that went wrong."""
    site = live_site or Path(site_file()).read_text()
    Path("site.toml").write_text(site)
    flags, speed = (["--write"], None) if live_site else ([], 18_000)
    service = Served(
        "site.toml", *flags, speed=speed, is_started=False, ZONEPILOT_STATE=str(Path("claims").absolute())
    )
    clients, problems, done = Clients(service, chance), [], 0

    def kill(when):
        nonlocal done
        os.kill(service.process.pid, signal.SIGKILL)
        service.process.join()
        done += 1
        tally[f"kills {when}"] += 1
        tally["kills on BACnet"] += bool(live_site)
        problems.extend(damage(service.state) if service.state.exists() else [])

    with closing(service):
        service.launch()
        while not (service.state / "state.db").exists():
            time.sleep(0.0005)
        time.sleep(chance.uniform(0, 0.015))
        kill("as the database is made")
        with closing(sqlite3.connect("copy/state.db")) as copy:
            tally["of them, before the migration was in"] += not copy.execute(
                "PRAGMA user_version"
            ).fetchone()[0]
        while True:
            began = time.monotonic()
            service.start()
            started_s = time.monotonic() - began
            wait_until(lambda: service.client.get("/healthz").is_success)
            service.wait_steps(1)
            tally["slowest resumption, s"] = max(
                tally["slowest resumption, s"], resume_s := time.monotonic() - began
            )
            problems += [f"It took {resume_s:.0f} s to step again."] * (resume_s > MOST_RESUME_S)
            problems += ["It replayed its history."] * ("Learning again" in service.logged)
            problems += clients.losses()
            if done >= kills:
                problems += ["It did not stop in order."] * bool(service.stop())
                tally.update({f"acknowledged: {kind}": number for kind, number in clients.made.items()})
                tally["steps"] += service.rows("SELECT count(*) FROM steps")[0][0]
                return problems + damage(service.state)
            clients.notes()  # so that there is something to lose, however slow the machine
            with ThreadPoolExecutor() as pool:
                jobs = [clients.notes, clients.zones, clients.building, clients.people]
                working = [pool.submit(clients.until_killed, each) for each in jobs]
                time.sleep(chance.uniform(0.1, 0.8))
                edit = chance.choice(["", "", 'units = "ip"\n', "half = [\n"])
                Path("site.toml").write_text(edit + site)
                time.sleep(chance.uniform(0, 0.8))
                kill("while stepping")
            for each in working:
                each.result()
            if done < kills and chance.random() < 0.25:
                service.launch()
                time.sleep(chance.uniform(0, started_s))
                kill("during a start")


def cold_start_s():
    command = [*COMMAND, "serve", "--state", "served", "--port", "0"]
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as service:
        service.stdout.readline()
        seconds = time.monotonic() - began
        service.terminate()
    return seconds


def main(kills=100, seed=0):
    chance, tally, problems = random.Random(seed), Counter(), []
    with tempfile.TemporaryDirectory() as folder:
        for number, first in enumerate(range(0, kills, KILLS_A_STATE)):
            os.chdir(tempfile.mkdtemp(dir=folder))
            with ExitStack() as stack:
                live_site = stack.enter_context(device()) if number % 3 == 1 else None
                problems += one_state(min(KILLS_A_STATE, kills - first), chance, tally, live_site)
            print(f"State {number + 1}: {len(problems)} problem(s) so far.", *problems[-1:], flush=True)
            if not number:
                tally["a start from cold, s"] = cold_start_s()
    print(*(f"{name}: {value:g}" for name, value in sorted(tally.items())), sep="\n")
    print(*problems or ["Nothing was lost."], sep="\n")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
