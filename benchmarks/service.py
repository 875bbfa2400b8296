"""`zonepilot serve` with a year of 200 zones at 15 minutes, under 50 clients. Run it on an idle machine.

python benchmarks/service.py

It takes under four minutes, and a few more the first time, to fill build/service. Delete that after a change
to what is stored. The year is one simulated week under `schedule`, repeated with its times moved, with a
note, ten votes and three alarms a day. `adaptive` then takes a step every 10 s, and midnight, with its
working-out of the saving, falls where the clients do not pause. Memory is resident, with child processes'.
"""

import http.client
import json
import logging
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import psutil
import tomli_w
from adaptive import TARIFF, tower

from zonepilot.app.service.access import Keys
from zonepilot.app.service.audit import Audit
from zonepilot.app.service.database import Database, put_document
from zonepilot.app.service.feedback import Feedback
from zonepilot.app.service.service import Service
from zonepilot.app.service.steps import step_writer
from zonepilot.runs.controllers.supervisors import note_processor
from zonepilot.runs.setup import Setup

KEPT = Path(__file__).parents[1] / "build/service"
ZONES, CLIENTS, STEP_S, REAL_STEP_S, PAGE_PAUSE_S = 200, 50, 900, 10, 2.0
STEP, WEEK = timedelta(seconds=STEP_S), timedelta(weeks=1)
FIRST = datetime(2027, 6, 28)
NOW = FIRST + timedelta(
    days=365, hours=22, minutes=45
)  # late in a month, whose totals are then the most work
STANDING, SMALL_STEPS = 0.001, 3000  # a speed at which no step ends
PHASES = {"A page's pace": (PAGE_PAUSE_S, 30), "No pause": (0, 40), "Pace, exporting": (PAGE_PAUSE_S, 30)}
TOWER = re.sub(r"z(\d)_(\d)_(\d)", r"room_\1\2\3", tower(ZONES))
SITE = {
    "weather": "Warm_Dry",
    "start": f"{FIRST:%F}",
    "step_s": STEP_S,
    "objective": "cost",
    "tariff": str(KEPT / "tariff.toml"),
    "supervisor": {"reader": "none"},
}
NOTES = ("{} is closed tomorrow.", "Keep {} between 21 and 23 C tomorrow.", "{} is closed on Friday.")
READS = {
    "The building": "/api/building",
    "A zone": "/api/zone?name={zone}",
    **{f"History, {n} days": f"/api/zone/history?name={{zone}}&days={n}&last={{day}}" for n in (2, 7, 31)},
    "Plan": "/api/zone/plan?name={zone}",
    "Points": "/api/zone/points?name={zone}",
    "Notes": "/api/notes",
    "Open notes": "/api/notes?open=true",
    **{
        each.title(): f"/api/{each}"
        for each in ("feedback", "alarms", "saving", "log", "schedule", "occupant")
    },
    "Metrics": "/metrics",
}
CHANGE, CHANGE_SHARE = "A hold or a vote", 0.03


def site_file(path, **values):
    path.write_text(tomli_w.dumps(SITE | values), encoding="utf-8")
    return path


def tower_site(controller):
    service = {"switchback": {"first_day": FIRST.date()}, "skip_to": (FIRST + WEEK).date()}
    building = str(KEPT / "tower.toml")
    return site_file(KEPT / "site.toml", building=building, controller=controller, service=service)


class Client:
    def __init__(self, port, key):
        self._connection, self.key = http.client.HTTPConnection("127.0.0.1", port, timeout=120), key

    def open(self, path, method="GET", body=None, key=None):
        headers = {"Authorization": f"Bearer {key or self.key}", "Content-Type": "application/json"}
        self._connection.request(method, path, body and json.dumps(body).encode(), headers)
        if (response := self._connection.getresponse()).status >= 300:
            raise RuntimeError(f"{path}: {response.status} {response.read()}")
        return response

    def close(self):
        self._connection.close()


class Served:
    """The real command. `ready_s` is from its start until it has commanded a step."""

    def __init__(self, site, state, speed):
        state.mkdir(exist_ok=True)
        with closing(Database(state, is_new_allowed=True)) as database:
            self.key = Keys(Audit(database, lambda: NOW)).add("benchmark", f"{time.time()}", "operator")
        flags = ["--config", site, "--state", state, "--port", 0, "--speed", speed]
        self._began = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "zonepilot", "serve", *map(str, flags)], stdout=subprocess.PIPE, text=True
        )

    def __enter__(self):
        try:
            self.port = int(re.search(r"127\.0\.0\.1:(\d+)", self.process.stdout.readline())[1])
            self.wait_until(lambda: self.get("/api/building")["status"] == "running")
        except BaseException:
            self.process.kill()
            raise
        self.ready_s = time.monotonic() - self._began
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.communicate()

    def get(self, path, method="GET", body=None):
        with closing(Client(self.port, self.key)) as client:
            text = client.open(path, method, body).read().decode()
        return json.loads(text) if path.startswith("/api") else text

    def count(self, name):
        return int(float(re.search(rf"^zonepilot_{re.escape(name)} (\S+)", self.get("/metrics"), re.M)[1]))

    def wait_until(self, is_met):
        while not is_met():  # which raises if the service has died
            time.sleep(0.25)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def memory_mb(self):
        process = psutil.Process(self.process.pid)
        total = process.memory_info().rss
        for child in process.children():
            with suppress(psutil.NoSuchProcess):
                # Until it has started its own program, a child shows its parent's memory.
                total += child.memory_info().rss * (child.cmdline() != process.cmdline())
        return total / 1e6

    @contextmanager
    def memory_samples(self):
        samples, over = [], threading.Event()

        def sample():
            while not over.wait(0.1):
                samples.append(self.memory_mb())

        threading.Thread(target=sample, daemon=True).start()
        try:
            yield samples
        finally:
            over.set()


def moved(step, by):
    ends = {key: getattr(step, key) for key in ("observation", "next_observation")}
    return replace(
        step,
        **{
            key: replace(each, time=each.time + by, step=each.step + by // STEP) for key, each in ends.items()
        },
    )


def add_steps(service):
    config, week = service.steps.config(1), [each for _, each in service.steps.transitions(1, WEEK // STEP)]
    with service.database.writing() as connection:
        for number in range(len(week), (NOW - FIRST) // STEP):
            weeks, place = divmod(number, len(week))
            step_writer(number + 1, config, moved(week[place], weeks * WEEK))[0](connection)
        put_document(connection, "position", service.recorder.position._replace(time=NOW))


def add_people(service):
    """Each day's note, votes and alarms, with their entries in the log."""
    chance, now = random.Random(0), FIRST
    service.audit.now = lambda: now
    settings = service.steps.config(1).settings.model_copy(update={"write": False})
    context, alarms = Setup(settings).context, service.alarms.source("benchmark")
    zones, feedback = context.site.zones, Feedback(service.audit, lambda: context, lambda fact: True)
    processor = note_processor(context, None, service.notes, True)
    processor.journal = service.notes
    for day in range(366):
        now = FIRST + timedelta(days=day, hours=9)
        note = service.notes.write("operator", chance.choice(NOTES).format(chance.choice(zones)))
        processor.read_next(now, now, None)
        if service.notes.state.waiting:  # or it only repeats one that is in force
            service.notes.approve("operator", note)
        for zone in chance.sample(zones, 10):
            feedback.add(zone, chance.choice(("too_warm", "too_cold")), "It has been like this all morning.")
        alarms({each: f"{each} has no reading." for each in chance.sample(zones, 3)})
        for alarm in service.alarms.opened():
            if not alarm.acknowledged_by:
                service.alarms.acknowledge("operator", alarm.id)


def fill():
    state = KEPT / "filling"
    logging.disable()  # or each alarm would be printed
    shutil.rmtree(KEPT, ignore_errors=True)
    KEPT.mkdir(parents=True)
    (KEPT / "tower.toml").write_text(TOWER)
    (KEPT / "tariff.toml").write_text(TARIFF)
    with Served(tower_site("schedule"), state, STANDING) as served:
        served.wait_until(lambda: served.get("/api/building")["steps"] == WEEK // STEP)
        served.stop()
    with closing(Database(state)) as database:
        service = Service(database, STANDING)
        add_people(service)
        add_steps(service)
        service.queue.close()
    learn(state)
    with closing(Database(state)) as database, database.writing() as connection:
        connection.execute(  # `adaptive` would have left four plans a day
            "INSERT OR IGNORE INTO plans SELECT id, (SELECT line FROM plans ORDER BY step DESC) "
            "FROM steps WHERE id % 24 = 1"
        )
    state.rename(KEPT / "year")


def learn(state):
    """Leaves a checkpoint of this code's. Without one, the service first learns from the record."""
    with Served(tower_site("adaptive"), state, STANDING) as served:
        served.wait_until(lambda: served.get("/api/saving")["as_of"] == f"{NOW:%F}")
        time.sleep(2)  # the checkpoint follows the command
        served.stop()


def keys(state, zones):
    """An operator's for each client, and an occupant's of the client's own zone."""
    with closing(Database(state)) as database:
        book = Keys(Audit(database, lambda: NOW))
        operators = [book.add("benchmark", f"client {each}", "operator") for each in range(CLIENTS)]
        return list(zip(operators, book.add_links("benchmark", zones[:CLIENTS], "some"), strict=True))


def browse(port, its_keys, zones, number, pause_s, seconds):
    """One client's requests, each with the seconds until its last byte."""
    chance, end, times = random.Random(f"{number} {time.time()}"), time.monotonic() + seconds, []
    own, occupant = f"name={zones[number]}", its_keys[1]
    time.sleep(chance.random() * pause_s)
    with closing(Client(port, its_keys[0])) as client:
        while time.monotonic() < end:
            if chance.random() > CHANGE_SHARE:
                name, day = chance.choice([*READS]), NOW - timedelta(chance.randrange(335))
                path = READS[name].format(zone=chance.choice(zones), day=day.date())
                request = path, "GET", None, occupant if name == "Occupant" else None
            elif chance.random() < 0.5:
                name, request = CHANGE, ("/api/occupant", "POST", {"vote": "too_warm"}, occupant)
            else:
                version = json.load(client.open(f"/api/zone?{own}"))["version"]
                hold = {"low_c": 21, "high_c": 24, "hours": 2, "version": version}
                name, request = CHANGE, (f"/api/zone/hold?{own}", "PUT", hold)
            began = time.monotonic()
            client.open(*request).read()
            times.append((name, time.monotonic() - began))
            time.sleep(pause_s)
    return times


def export(served, seconds):
    """As much of the year as comes in this time."""
    end = time.monotonic() + seconds
    with closing(Client(served.port, served.key)) as client:
        response = client.open(f"/api/export?first={FIRST:%F}&last={NOW:%F}")
        while time.monotonic() < end and response.read(2**16):
            pass


def phase(served, all_keys, zones, title):
    """A column of the table. An operator writes one note meanwhile, whose cost takes two plans."""
    (pause_s, seconds), by_name = PHASES[title], defaultdict(list)
    counted = {"Steps": "steps_total", "Late steps": "late_steps_total"}
    counted["Fallbacks"] = 'decisions_total{source="fallback"}'
    before = {name: served.count(each) for name, each in counted.items()}
    with ThreadPoolExecutor(CLIENTS + 1) as pool, served.memory_samples() as memory_mb:
        exporting = pool.submit(export, served, seconds) if "exporting" in title else None
        clients = [
            pool.submit(browse, served.port, each, zones, number, pause_s, seconds)
            for number, each in enumerate(all_keys)
        ]
        time.sleep(seconds / 4)
        served.get("/api/notes", "POST", {"text": NOTES[0].format(random.choice(zones))})
        for name, spent_s in (each for client in clients for each in client.result()):
            by_name[name].append(1000 * spent_s)
        if exporting:
            exporting.result()
    every_ms = np.concatenate([*by_name.values()])
    return {
        **{f"{name}, ms": np.percentile(by_name[name] or np.nan, 95) for name in (*READS, CHANGE)},
        "All requests, ms": np.percentile(every_ms, 95),
        "The slowest request, ms": every_ms.max(),
        "Requests": len(every_ms),
        **{name: served.count(each) - before[name] for name, each in counted.items()},
        "Memory at the end, MB": memory_mb[-1],
        "Peak memory, MB": max(memory_mb),
    }


def year(state):
    shutil.copytree(KEPT / "year", state)
    size_mb, site = sum(each.stat().st_size for each in state.iterdir()) / 1e6, tower_site("adaptive")
    zones = re.findall(r"^\[zones\.(\w+)", TOWER, re.M)
    all_keys = keys(state, zones)
    with Served(site, state, STEP_S / REAL_STEP_S) as served:
        columns = [phase(served, all_keys, zones, each) for each in PHASES]
        if (saving := served.get("/api/saving"))["as_of"] == f"{NOW:%F}" or not saving["table"]:
            sys.exit(f"The saving was not worked out at midnight: {saving['headline']}")
    print(f"| Times are 95th percentiles | {' | '.join(PHASES)} |\n|---|{'---:|' * len(PHASES)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(f'{each[name]:,.0f}' for each in columns)} |")
    with Served(site, state, STANDING) as served:
        print(f"\nThe year takes {size_mb:,.0f} MB on disk. After `kill -9`, the next step", end=" ")
        print(f"was commanded in {served.ready_s:.1f} s.", flush=True)


def small_and_fast(folder):
    site, memory_mb = site_file(folder / "small.toml", building="OfficeSmallMass", step_s=3600), {}
    with Served(site, folder / "small", 1e9) as served:
        for steps in range(SMALL_STEPS // 3, SMALL_STEPS + 1, SMALL_STEPS // 3):
            served.wait_until(lambda steps=steps: served.get("/api/building")["steps"] >= steps)
            memory_mb[steps] = served.memory_mb()
    figures = ", ".join(f"{mb:.0f} MB after {steps:,}" for steps, mb in memory_mb.items())
    return f"A small office at full speed took {figures} steps."


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(__doc__)
    if not (KEPT / "year").exists():
        fill()
    with tempfile.TemporaryDirectory(dir=KEPT) as scratch:
        with ThreadPoolExecutor(1) as pool:  # side by side, as neither is timed
            small = pool.submit(small_and_fast, Path(scratch))
            learn(KEPT / "year")
        year(Path(scratch, "year"))
        print(small.result())
