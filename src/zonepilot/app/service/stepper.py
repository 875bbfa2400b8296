"""Takes the steps, for ever. Whatever fails, it releases the building, raises an alarm and starts again."""

import logging
import math
import time
from collections.abc import Callable
from functools import partial

from zonepilot.app.service.assembly import Assembly, Latest
from zonepilot.app.service.audit import SERVICE
from zonepilot.app.service.health import heartbeat_url
from zonepilot.app.service.service import Service
from zonepilot.app.service.site_file import SiteFile, SiteVersion, refuse_change
from zonepilot.core.decision import Decision, Transition
from zonepilot.core.errors import InputError, explain_missing_extras
from zonepilot.core.observation import Observation
from zonepilot.notes.processor import cause_of
from zonepilot.plants.paced import PacedPlant
from zonepilot.runs.webhook import Webhook

_SLEEP_S, _WATCH_S = 0.2, 0.5
_PAUSES_S = (2.0, 60.0)  # before the first try after a failure, and the longest
_log = logging.getLogger(__name__)


class Stepper:
    """`version` is the site file as it is in force. An edit waits for the end of the step under way."""

    def __init__(self, service: Service, site_file: SiteFile) -> None:
        self._service, self._site_file, self._recorder = service, site_file, service.recorder
        self._edited: SiteVersion | None = None
        self._watched_at, self._webhook_env = 0.0, ""
        self._refused, self._failed = (service.alarms.source(each) for each in ("site file", "service"))
        stored = self._recorder.version
        is_the_same_file = service.database.document("site_file") == site_file.name
        self._fallback = stored if is_the_same_file else None
        try:
            self.version = site_file.read()
            if stored:
                refuse_change(stored.settings, self.version.settings)
        except InputError as error:
            self._fall_back(error)
        else:
            self._refused({})

    def run(self, on_open: Callable[[], object]) -> None:
        """Until Ctrl-C. `on_open` is called after each try to open, unless the settings prove wrong."""
        pause_s, service = _PAUSES_S[0], self._service
        try:
            while True:
                count = self._recorder.count
                try:
                    assembly = self._first_assembly()
                    on_open()
                    while True:
                        self._step(assembly)
                        assembly = self._edited_assembly(assembly)
                except Exception as error:
                    if isinstance(error, InputError) and service.assembly is None:
                        raise
                    self._stop_after(error)
                on_open()
                pause_s = _PAUSES_S[0] if self._recorder.count > count else min(2 * pause_s, _PAUSES_S[1])
                self._pause(pause_s)
        finally:
            service.health.stopped()
            self._close()

    def _step(self, assembly: Assembly) -> None:
        health, plant, step_s = self._service.health, assembly.plant, assembly.context.site.step_s
        with assembly.lock:
            assembly.session.begin()
        assert assembly.latest is not None
        is_overdue = (
            isinstance(plant, PacedPlant) and plant.clock.pace < math.inf and plant.seconds_left() <= 0
        )
        health.stepped(step_s / plant.clock.pace)
        over = f"{plant.reason_to_stop()} Nothing is written. To go on, change until in the site file."
        self._failed({"ended": over} if plant.reason_to_stop() else {})
        self._recorder.add_plan(assembly.latest.decision)
        self._recorder.save_learnt(assembly)
        self._watch()
        while (left_s := plant.seconds_left()) > 0:
            plant.sleep(min(left_s, _SLEEP_S))
            self._watch()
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

    def _first_assembly(self) -> Assembly:
        """After a start or a failure."""
        if edited := self._edited:
            self._fallback, self.version, self._edited = self._recorder.version, edited, None
        try:
            return self._assemble(self.version)
        except InputError as error:
            self._fall_back(error)
            return self._assemble(self.version)

    def _edited_assembly(self, assembly: Assembly) -> Assembly:
        edited, self._edited = self._edited, None
        if not edited and assembly.schedule.weekly == self._service.operating.instructions.schedule.weekly:
            return assembly
        self._recorder.save_learnt(assembly, at_once=True)
        assembly.setup.close()
        try:
            return self._assemble(edited or self.version)
        except Exception as error:
            if not edited:
                raise
            self._fallback = self._recorder.version
            self._fall_back(error)
            return self._assemble(self.version)

    def _fall_back(self, error: Exception) -> None:
        """To the last version that worked, if it was of this file."""
        fallback, self._fallback = self._fallback, None
        if fallback is None:
            raise error
        self.version = self._site_file.last_good(fallback, self._service.database.path.with_name("last-good"))
        self._refuse(error)

    def _refuse(self, error: Exception) -> None:
        text = f"An edit was refused, and the earlier settings stay in force. {cause_of(error)}"
        self._refused({})
        self._refused({"site file": text})

    @explain_missing_extras()
    def _assemble(self, version: SiteVersion) -> Assembly:
        service, settings, earlier = self._service, version.settings, self._recorder.version
        heartbeat_url(settings.service.heartbeat_env)
        self._set_webhook(settings.webhook_env or "")
        plant = service.opener.open(version)
        plant.on_alarms, service.alarms.site = service.alarms.source("plant"), plant.site.name
        service.withhold()
        service.meter.limit_usd, schedule = settings.max_cost, service.operating.instructions.schedule
        service.queue.wait(5.0)  # for the steps that are to be learnt from
        assembly = service.opener.restored(
            partial(
                Assembly, version, plant, schedule, service.meter, service.facts, service.is_all_in_shadow
            )
        )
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
        self.version, self._fallback, service.assembly = version, None, assembly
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

    def _watch(self) -> None:
        if time.monotonic() - self._watched_at < _WATCH_S:
            return
        self._watched_at = time.monotonic()
        if self._site_file.was_edited():
            try:
                with explain_missing_extras():
                    edited = self._site_file.read()
                refuse_change(self.version.settings, edited.settings)
            except Exception as error:
                self._edited = None
                self._refuse(error)
            else:
                self._edited = edited
                self._refused({})

    def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end and not self._edited:
            time.sleep(_SLEEP_S)
            self._watch()

    def _stop_after(self, error: Exception) -> None:
        self._service.health.stopped()
        alarms = {"stopped": f"No step is being taken, and it keeps trying. {cause_of(error)}"}
        try:
            self._close()
        except Exception as failure:
            alarms |= {"unreleased": cause_of(failure)} if failure is not error else {}
        self._failed(alarms)

    def _close(self) -> None:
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
