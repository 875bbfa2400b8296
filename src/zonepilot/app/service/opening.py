"""Opening the plant for a version of the site file, and making a session that knows what the last one did."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, cast
from zoneinfo import ZoneInfo

from zonepilot.app.service.assembly import Assembly, Checkpoint, UnfitError
from zonepilot.app.service.recorder import Recorder
from zonepilot.app.service.site_file import SiteVersion
from zonepilot.app.service.steps import StepRecord
from zonepilot.core.errors import InputError
from zonepilot.core.files import pinned
from zonepilot.core.notices import Notices
from zonepilot.core.protocols import Plant
from zonepilot.notes.processor import cause_of
from zonepilot.plants.live.outputs import StillHeldError
from zonepilot.plants.live.plant import LivePlant, OwnLivePlant
from zonepilot.plants.paced import PacedPlant
from zonepilot.plants.registry import PLANTS, plant_kind
from zonepilot.plants.settings import PlantSettings
from zonepilot.runs.head_start import KEPT_DAYS

_THE_PLANTS: dict[str, Any] = dict.fromkeys(
    PlantSettings.model_fields.keys()
    - {
        "tariff",
        "price_file",
        "alpha",
        "trade_comfort_k",
        "units",
        "thermal_model",
        "forecast",
        "webhook_env",
    },
    True,
) | {"service": {"switchback", "skip_to"}, "present_schedule": True}
_log = logging.getLogger(__name__)


class Opener:
    """It keeps the plant open through an edit that does not bear on it. `speed` is a simulation's.

    `still_held` says why points could not be released, until the plant has been opened again.
    """

    def __init__(self, recorder: Recorder, steps: StepRecord, speed: float) -> None:
        self._recorder, self._steps, self._speed = recorder, steps, speed
        self.plant: LivePlant | None = None
        self.still_held: StillHeldError | None = None
        self._opened_with: object = None
        self._now: Callable[[], datetime] | None = None
        self._time_zone: str | None = None

    def now(self) -> datetime:
        """By the site's clock, or as near as is known before the plant has answered."""
        if self._now:
            return self._now()
        return datetime.now(ZoneInfo(self._time_zone)) if self._time_zone else self._steps.now()

    def open(self, version: SiteVersion) -> LivePlant:
        settings = version.settings
        files = {key: each for key, each in version.files.items() if key in _THE_PLANTS}
        key = settings.model_dump(include=_THE_PLANTS), settings.outlook_steps, files
        if self.plant and key == self._opened_with:
            return self.plant
        self.close()
        self._time_zone, self._opened_with = settings.time_zone, None
        with self._noting_held():
            plant = self.plant = self._opened(version)
        self.still_held = None
        if config := self._recorder.config:
            is_renamed = settings.plant not in PLANTS and config.site.name != plant.site.name
            if is_renamed or not {*config.site.zones} & {*plant.site.zones}:
                what = config.site.name if is_renamed else "a building with other zones"
                raise InputError(f"This state is of {what}. Use another --state for this one.")
        if isinstance(plant, OwnLivePlant):
            plant.observe()  # for its time
        self._opened_with, self._now = key, plant.now
        return plant

    def close(self) -> None:
        plant, self.plant = self.plant, None
        if plant:
            with self._noting_held():
                plant.close()

    def restored(self, make: Callable[[Checkpoint | None], Assembly]) -> Assembly:
        """From the checkpoint and the few steps after it or, where that does not fit, from the record."""
        checkpoint, count, plant = self._recorder.checkpoint, self._recorder.count, self.plant
        assert plant is not None
        plant.step = count
        try:
            assembly = make(checkpoint)
        except UnfitError:
            assembly = make(None)
        try:
            kept = round(KEPT_DAYS * 86_400 / plant.site.step_s)
            first = max(checkpoint.step if checkpoint and assembly.is_restored else 0, count - kept) + 1
            if count and not assembly.is_restored:
                _log.info("Learning again from the record's last %d steps.", count - first + 1)
            try:
                assembly.learn(self._steps.transitions(first, count))
            except Exception as error:  # or one damaged step would stop the service for good
                _log.warning("Some of the record could not be learnt from. %s", cause_of(error))
                assembly.has_peaks = False
            if assembly.session.terms and not assembly.has_peaks:
                assembly.session.terms.recall_peaks(self._steps.powers_kw(self.now().date().replace(day=1)))
        except BaseException:
            assembly.setup.close()
            raise
        plant.step = count
        return assembly

    def _opened(self, version: SiteVersion) -> LivePlant:
        settings, notices = version.settings, Notices()
        if (kind := plant_kind(settings.plant)).live:
            opened = kind.open(settings, notices)
            notices.announce()
            return opened if isinstance(opened, LivePlant) else OwnLivePlant(opened, settings.write)
        simulate = cast(Callable[[PlantSettings, Notices], Plant], pinned(version.contents.copy())(kind.open))
        own_schedule = settings.present_schedule or settings.comfort
        return PacedPlant(simulate, settings, own_schedule, self._speed, self._recorder.position)

    @contextmanager
    def _noting_held(self) -> Iterator[None]:
        try:
            yield
        except StillHeldError as error:
            self.still_held = error
            raise
