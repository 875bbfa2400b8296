"""The rehearsal's device on loopback, with ways to look inside it."""

import inspect
import sys
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tomli_w
from bacpypes3.apdu import AbortPDU, AbortReason, ConfirmedRequestPDU
from bacpypes3.basetypes import PriorityValue

from zonepilot import Action, Decision, Settings, run
from zonepilot.app.cli.data_use import data_use
from zonepilot.core.units import SCALES
from zonepilot.io.catalogue import office_hours_path
from zonepilot.plants.bacnet import driver
from zonepilot.plants.bacnet.approval import check_site
from zonepilot.plants.bacnet.rehearsed_buildings import SimulatedBuilding
from zonepilot.plants.bacnet.rehearsed_thermostats import THERMOSTATS
from zonepilot.plants.bacnet.server import TIME_ZONE, Server
from zonepilot.plants.live.clock import Clock
from zonepilot.plants.scenario import build_scenario

ZONES = ("CORE_ZN", "PERIMETER_ZN_1")

if sys.version_info < (3, 12):  # which caches it too: bacpypes3 spends a quarter of its time there
    inspect._shadowed_dict = cache(inspect._shadowed_dict)


class ManualClock(Clock):
    """It stands still until it is advanced, or slept on."""

    elapsed_s = 0.0

    def advance(self, seconds):
        """By the site's time."""
        self.elapsed_s += seconds

    def sleep(self, seconds):
        self.advance(seconds * self.speed)

    def _monotonic(self):
        return self.elapsed_s / self.speed


def approval_of(settings):
    return check_site(settings, data_use(settings))


class Rehearsed:
    """By default the small office, with two zones mapped.

    A run in this process shares its `clock`, so steps take no time. One in another process keeps its own,
    at a step every quarter of a second. While the device is silent, a request is aborted at once as
    unanswered, unless `times_out` is set.
    """

    def __init__(self, zones=ZONES, speed=3600, units="si", behind=None, setpoints="pair", **scenario):
        behind = behind or SimulatedBuilding(
            build_scenario(Settings(step_s=300, **scenario)), THERMOSTATS[setpoints]
        )
        self.clock = ManualClock(TIME_ZONE, behind.start, speed)
        self.server = Server(behind, 0, self.clock, SCALES[units])
        self.table = self.server.site() | {"timeout_s": 5}
        if zones:
            self.table["zones"] = {zone: self.table["zones"][zone] for zone in zones}
        self.command, self.writes, self.times_out = self.server.command, [], False
        self.intercept("do_WritePropertyRequest", self._note)
        self.intercept("indication", self._abort_if_silent)
        self._usual_clock, self._sharing = driver.Clock, patch.object(driver, "Clock", self._shared_clock)
        self._sharing.start()

    def close(self):
        self._sharing.stop()
        self.server.close()

    def _shared_clock(self, *given):
        """That of the first device to show the time that the run has read."""
        usual = self._usual_clock(*given)
        is_mine = given[1] == self.clock.now().replace(tzinfo=None, microsecond=0)
        return self.clock if is_mine and not isinstance(usual, ManualClock) else usual

    def _abort_if_silent(self, apdu, usual):
        if self.server.rehearsal.silent and isinstance(apdu, ConfirmedRequestPDU) and not self.times_out:
            abort = AbortPDU(srv=True, reason=AbortReason.noResponse, context=apdu)
            return self.server.application.response(abort)
        return usual(apdu)

    def intercept(self, service, handler):
        """`handler(apdu, usual)` stands in for one of the device's services."""
        usual = getattr(self.server.application, service)
        setattr(self.server.application, service, lambda apdu: handler(apdu, usual))

    def _note(self, apdu, usual):
        self.writes.append(("{}:{}".format(*apdu.objectIdentifier), apdu.priority))
        return usual(apdu)

    def values(self, bacnet=(), **values):
        table = {key: value for key, value in (self.table | dict(bacnet)).items() if value is not None}
        shared = {
            "plant": "bacnet",
            "step_s": 900,
            "comfort": str(office_hours_path()),
            "safety": {"deadline_s": 20},
        }
        return shared | {"bacnet": table} | values

    def file(self, name="site.toml", bacnet=(), **values):
        """For another process, to which the readings seem never to change."""
        values["bacnet"] = {"stale_h": 1e6} | dict(bacnet)
        Path(name).write_text(tomli_w.dumps(self.values(**values)), encoding="utf-8")
        return name

    def put(self, zone, key, value, priority=12):
        """A command of another system's."""
        slots = self.server.rehearsal.zones[zone][key].priorityArray
        self.server.call(lambda: slots.__setitem__(priority - 1, PriorityValue(real=value)))

    def slots(self, priority=12):
        """The zones that hold values at this priority, and those values."""

        def look():
            held = {
                zone: [
                    each[key].priorityArray[priority - 1].real
                    for key in ("heating_setpoint", "cooling_setpoint")
                ]
                for zone, each in self.server.rehearsal.zones.items()
                if "heating_setpoint" in each
            }
            return {zone: values for zone, values in held.items() if values != [None, None]}

        return self.server.call(look)

    def held(self):
        """By key, the values in SI of the points that any priority holds, a zone each."""
        commanded = self.server.call(self.server.rehearsal.points.commanded)
        return {key: each.round(2).tolist() for key, each in commanded.items() if not np.isnan(each).all()}

    def trial(self, steps, script=(), **values):
        """A run that writes. `script` has what to do, or to type at the device, before each decision."""
        controller = Scripted(self, dict(script))
        done = run(
            Settings(**self.values(**{"write": True, "steps": steps, **values})), controller=controller
        )
        if controller.errors:  # which the guard took for a failed controller
            raise controller.errors[0]
        return list(done.transitions()), controller.seen


class Scripted:
    """Asks for the band. `seen` has the zones that were held at the end of each step."""

    def __init__(self, site, script):
        self.site, self.script, self.seen, self.errors = site, script, [], []

    def decide(self, observation):
        if observation.step:
            self.seen.append(self.site.slots())
        event = self.script.get(observation.step, lambda: None)
        try:
            self.site.command(event) if isinstance(event, str) else event()
        except Exception as error:
            self.errors.append(error)
        band = observation.comfort
        return Decision(action=Action(heating_setpoint_c=band.low_c, cooling_setpoint_c=band.high_c))

    def observe(self, transition):
        pass
