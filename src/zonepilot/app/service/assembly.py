"""The session for one version of the site file, and how what was learnt passes from one to the next."""

import threading
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import asdict, replace
from itertools import groupby
from typing import Any, NamedTuple

from zonepilot.app.service.fact_source import FactSource
from zonepilot.app.service.schedule import Schedule, rules_in_words
from zonepilot.app.service.site_file import SiteVersion
from zonepilot.core.comfort import Comfort
from zonepilot.core.comfort_and_tariff import ComfortSchedule
from zonepilot.core.decision import Decision, Transition
from zonepilot.core.errors import InputError
from zonepilot.core.facts import Fact
from zonepilot.core.fingerprint import code_fingerprint, fingerprint
from zonepilot.core.learnt import NotSavableError, decoded, packed, unpacked
from zonepilot.core.observation import Observation, Site
from zonepilot.core.safety import SafetyLimits
from zonepilot.core.units import SCALES
from zonepilot.llm.meter import Meter
from zonepilot.plants.live.plant import LivePlant
from zonepilot.runs.alarms import FailureStreak, LimitAlarm
from zonepilot.runs.controllers.kind import controller_kind
from zonepilot.runs.controllers.supervisors import requested_bands
from zonepilot.runs.execute import library_versions
from zonepilot.runs.fact_cost import FactCost, fact_cost
from zonepilot.runs.head_start import of_other_zones
from zonepilot.runs.record.reader import FORMAT
from zonepilot.runs.setup import Served, Setup

_SIMULATED = "The building is a simulation, which the service ran as it runs a real one."
_SHAPING = {"controller", "controller_args", "model", "preset", "prompt", "demos", "policy", "history"}


class Checkpoint(NamedTuple):
    """`learnt` fits a session of the same `shape`. Its peaks are those under the demand `charges`."""

    step: int
    shape: str
    charges: str
    learnt: bytes


class UnfitError(Exception):
    """A checkpoint is damaged, or is of a user's controller that has changed."""


class Latest(NamedTuple):
    """Of the step under way. `band` is the one to be in at its end."""

    observation: Observation
    decision: Decision
    band: Comfort


class Assembly:
    """`lock` is held while the session decides or learns. `is_restored` if the `checkpoint` fitted."""

    def __init__(
        self,
        version: SiteVersion,
        plant: LivePlant,
        schedule: Schedule,
        meter: Meter,
        facts: Callable[[], list[Fact]],
        is_all_in_shadow: Callable[[], bool],
        checkpoint: Checkpoint | None,
    ) -> None:
        self.version, self.plant, self.schedule, self.lock = version, plant, schedule, threading.Lock()
        self.latest: Latest | None = None
        self.schedule_problem = ""
        settings, site = version.settings.model_copy(update={"notes": None}), plant.site
        self.setup = Setup(settings, served=Served(plant, self._scheduled))
        try:
            self._shape = fingerprint(
                code_fingerprint(),
                replace(site, name=""),
                settings.model_dump_json(include=_SHAPING),
                version.files.get("thermal_model"),
                bool(settings.tariff or self.setup.comfort_and_tariff.comfort.rules),
            )
            self._charges = fingerprint(self.setup.comfort_and_tariff.tariff.demand)
            fitting = checkpoint if checkpoint and checkpoint.shape == self._shape else None
            self.is_restored, self.has_peaks = (
                bool(fitting),
                bool(fitting and fitting.charges == self._charges),
            )
            # A head start is among what was learnt. Its files may have been moved since.
            history = tuple(each for each in settings.history if not plant.step or each.exists())
            head_start = {"history": (), "thermal_model": None} if fitting else {"history": history}
            told = self.setup.context.settings.model_copy(update=head_start)
            context = self.context = self.setup.context = replace(
                self.setup.context, settings=told, meter=meter
            )
            self.source, kind = (
                FactSource(facts, is_all_in_shadow, requested_bands(context)),
                controller_kind(settings.controller),
            )
            self.session = self.setup.session(
                replace(kind, sources=lambda context: [self.source, *kind.sources(context)])
            )
            self.session.scored_band = self.source.band
            context.prepare_models()
            if fitting:
                self._restore(fitting.learnt)
        except BaseException:
            self.setup.close()
            raise
        self.limit_alarm = LimitAlarm(site, context.limits, SCALES[settings.units])
        self.streak = FailureStreak(settings.max_failures, is_fatal=False)

    def _restore(self, learnt: bytes) -> None:
        try:
            header, arrays = unpacked(learnt)
            decoded(header["parts"], arrays, [self.session])
        except Exception as error:  # a library can meet damage with any
            raise UnfitError from error

    def _scheduled(self, comfort: ComfortSchedule) -> ComfortSchedule:
        """Weekly hours that an edit has put beyond the safety limits are left out: the limits must win."""
        settings, zones, kept = self.version.settings, self.plant.site.zones, []
        limits, scale = SafetyLimits.of(settings.safety, zones), SCALES[settings.units]
        self.file_rules = rules_in_words(comfort, zones, scale)
        for hours in self.schedule.weekly:
            try:
                for band in (hours.occupied, hours.unoccupied):
                    band.check(hours.zones or zones, zones, limits, scale)
                kept.append(hours)
            except InputError as error:
                self.schedule_problem = f"The weekly hours for {hours.days} are not followed: {error}"
        return self.schedule.model_copy(update={"weekly": tuple(kept)}).over(comfort, zones)

    def header(self, is_simulated: bool) -> dict[str, Any]:
        """As a run's, once that is done."""
        notices = self.setup.notices
        return {
            "format": FORMAT,
            "settings": self.version.settings.model_dump(mode="json"),
            "site": asdict(self.context.site),
            "notes": [_SIMULATED] * is_simulated + list(dict.fromkeys(notices.notes + notices.warnings)),
            "guarded": True,
            "live": True,
            "served": True,
            "own_bands": self.setup.has_own_bands,
            "uses_model": bool(self.context.backends),
            "versions": library_versions(),
            "status": "done",
            "own": {},
            "inputs": {},
            "warnings": [],
            **dict.fromkeys(
                ("hvac_w", "cooling_w", "heating_w", "site_file", "message", "summary", "baselines")
            ),
        }

    def checkpoint(self, step: int) -> Checkpoint | None:
        """None while the controller is busy, or if it does not say what it learns."""
        try:
            return Checkpoint(step, self._shape, self._charges, packed([self.session]))
        except NotSavableError:
            return None

    def learn(self, steps: Iterable[tuple[Site, Transition]]) -> None:
        for zones, group in groupby(steps, lambda each: each[0].zones):
            same = (step for _, step in group)
            for step in (
                same if zones == self.context.site.zones else of_other_zones(same, zones, self.context)
            ):
                self.session.replay(step)

    def cost(self, before: list[Fact], after: list[Fact]) -> FactCost | None:
        """From any thread. It plans on a copy, and only with a controller that calls no model."""
        if self.context.settings.controller != "adaptive" or not (self.latest and self.session.terms):
            return None
        with self.lock:
            (controller, terms), now = (
                deepcopy((self.session.controller, self.session.terms)),
                self.latest.observation,
            )
        return fact_cost(controller, terms, self.source.requested, now, before, after)
