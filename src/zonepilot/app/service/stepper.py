"""Takes the steps, for ever. Whatever fails, it releases the building, raises an alarm and starts again."""

import logging
import math
import time
from collections.abc import Callable
from functools import partial

from zonepilot.app.service.assembly import Assembly, Latest
from zonepilot.app.service.audit import SERVICE
from zonepilot.app.service.health import heartbeat_url
from zonepilot.app.service.schedule import Schedule
from zonepilot.app.service.service import Service
from zonepilot.app.service.site_file import SiteFile, SiteVersion, Versions
from zonepilot.core.decision import Decision, Transition
from zonepilot.core.errors import InputError, OverBudgetError, explain_missing_extras
from zonepilot.core.files import pinned
from zonepilot.core.observation import Observation
from zonepilot.notes.processor import cause_of
from zonepilot.plants.paced import PacedPlant
from zonepilot.plants.registry import plant_kind
from zonepilot.runs.webhook import Webhook

_SLEEP_S = 0.2
_PAUSES_S = (2.0, 20.0)  # before the first try after a failure, and the longest
_log = logging.getLogger(__name__)


class Stepper:
    """An edit of the site file, or of the weekly hours, waits for the end of the step under way."""

    def __init__(self, service: Service, site_file: SiteFile) -> None:
        self._service, self._site_file, self._recorder = service, site_file, service.recorder
        self.versions = Versions(site_file, self._recorder.version, partial(service.alarms.only, "site file"))
        self._schedule, self._webhook_env = Schedule(), ""

    def run(self, on_open: Callable[[], object]) -> None:
        """Until Ctrl-C. `on_open` is called after each try to open, unless the settings prove wrong."""
        pause_s, service = _PAUSES_S[0], self._service
        try:
            while True:
                count = self._recorder.count
                try:
                    while True:
                        assembly = self.versions.apply(self._assemble)
                        on_open()
                        self._steps(assembly)
                except Exception as error:
                    if isinstance(error, InputError) and service.assembly is None:
                        raise
                    self._stop_after(error)
                on_open()
                pause_s = _PAUSES_S[0] if self._recorder.count > count else min(2 * pause_s, _PAUSES_S[1])
                end = time.monotonic() + pause_s
                while time.monotonic() < end and not self.versions.watch():
                    time.sleep(_SLEEP_S)
        except KeyboardInterrupt:
            pass
        finally:
            self._close()
        if service.opener.still_held:
            raise service.opener.still_held

    def _steps(self, assembly: Assembly) -> None:
        """Until the session must be made again."""
        operating = self._service.operating
        self._step(assembly)
        while not self.versions.edit and operating.instructions.schedule.weekly == self._schedule.weekly:
            self._step(assembly)
        self._recorder.save_learnt(assembly, at_once=True)
        assembly.setup.close()

    def _step(self, assembly: Assembly) -> None:
        health, plant, step_s = self._service.health, assembly.plant, assembly.context.site.step_s
        with assembly.lock:
            assembly.session.begin()
        assert assembly.latest is not None
        assert assembly.session.guard is not None
        is_overdue = (
            isinstance(plant, PacedPlant) and plant.clock.pace < math.inf and plant.seconds_left() <= 0
        )
        health.stepped(step_s / plant.clock.pace, assembly.session.guard.deadline_s)
        ended = plant.reason_to_stop()
        over = f"{ended} Nothing is written. To go on, change until in the site file."
        self._service.alarms.only("service", "ended", over if ended else "")
        self._recorder.add_plan(assembly.latest.decision)
        self._recorder.save_learnt(assembly)
        self.versions.watch()
        while (left_s := plant.seconds_left()) > 0:
            plant.sleep(min(left_s, _SLEEP_S))
            self.versions.watch()
        with assembly.lock:
            step = assembly.session.finish()
        health.late_steps += is_overdue or (step.duration_s or step_s) > step_s
        health.decisions[step.decision.source] += 1
        health.decision_s = step.decision_s

    def _on_command(self, assembly: Assembly, observation: Observation, decision: Decision) -> None:
        assembly.latest = Latest(observation, decision, assembly.source.shown or observation.comfort)
        if assembly.context.settings.write and not isinstance(assembly.plant, PacedPlant):
            self._recorder.add_command(observation, decision)

    def _on_step(self, assembly: Assembly, step: Transition) -> None:
        alarms, meter = self._service.alarms, self._service.meter
        self._recorder.add_step(assembly, step)
        assembly.limit_alarm.announce(step.next_observation)
        assembly.streak.add(step)
        is_failing = meter.failures >= assembly.context.settings.max_failures
        alarms.source("zones", is_logged=True)(assembly.limit_alarm.open)
        alarms.source("controller")(
            assembly.streak.open or ({"controller": "The model keeps failing."} if is_failing else {})
        )
        alarms.source("requests")(assembly.source.requested.alarms(step, self._service.notes.state.active))

    @explain_missing_extras()
    def _assemble(self, version: SiteVersion) -> Assembly:
        service, settings, earlier = self._service, version.settings, self._recorder.version
        heartbeat_url(settings.service.heartbeat_env)
        self._set_webhook(settings.webhook_env or "")
        service.alarms.site = service.alarms.site or plant_kind(settings.plant).title(settings)
        if service.meter.limit_usd != settings.max_cost:
            service.meter.limit_usd, service.meter.refusal = settings.max_cost, None
        with pinned(version.contents.copy()):
            plant = service.opener.open(version)
            service.withhold()
            plant.on_alarms, service.alarms.site = service.alarms.source("plant"), plant.site.name
            service.queue.wait(5.0)  # for the steps that are to be learnt from
            self._schedule = service.operating.instructions.schedule
            parts = self._schedule, service.meter, service.facts, service.is_all_in_shadow
            assembly = service.opener.restored(partial(Assembly, version, plant, *parts))
        service.alarms.only("schedule", "schedule", assembly.schedule_problem)
        assembly.session.on_command = partial(self._on_command, assembly)
        assembly.session.on_step = partial(self._on_step, assembly)
        if assembly.setup.forecast:
            assembly.setup.forecast.on_alarms = service.alarms.source("forecast")
        else:
            service.alarms.source("forecast")({})
        if service.assembly is None:
            assembly.setup.notices.announce()
        self._recorder.use(assembly, self._site_file.name)
        for words in _changes(earlier, version, is_first=service.assembly is None):
            service.queue.put(service.audit.entry(SERVICE, words))
            _log.info("%s", words)
        service.assembly = assembly
        return assembly

    def _set_webhook(self, variable: str) -> None:
        alarms = self._service.alarms
        if variable != self._webhook_env:
            old, alarms.webhook = alarms.webhook, Webhook(variable) if variable else None
            self._webhook_env = variable
            if alarms.webhook:
                alarms.webhook.start()
            if old:
                old.close()

    def _stop_after(self, error: Exception) -> None:
        text = f"No step is being taken, and it keeps trying. {cause_of(error)}"
        if isinstance(error, OverBudgetError):
            text = f"No step is taken until max_cost is raised in the site file. {error}"
        try:
            self._close()
        except Exception as failure:
            text += "" if failure is error else f" {cause_of(failure)}"
        self._service.alarms.only("service", "stopped", text)

    def _close(self) -> None:
        self._service.health.stopped()
        try:
            self._service.opener.close()
        finally:
            if self._service.assembly:
                self._service.assembly.setup.close()


def _changes(old: SiteVersion | None, new: SiteVersion, is_first: bool) -> list[str]:
    """For the log."""
    started = [
        f"Started, {'controlling' if new.settings.write else 'only shadowing'} the building."
    ] * is_first
    if old is None:
        return started
    before, after = (each.settings.model_dump(mode="json", exclude={"write"}) for each in (old, new))
    keys = [key for key in after if (before[key], old.files.get(key)) != (after[key], new.files.get(key))]
    return started + [f"Took up the site file's changes to {', '.join(keys)}."] * bool(keys)
