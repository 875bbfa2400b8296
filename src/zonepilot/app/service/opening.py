"""Opening the plant for a version of the site file, and making a session that knows what the last one did."""

import logging
from collections.abc import Callable
from datetime import datetime
from typing import cast
from zoneinfo import ZoneInfo

from zonepilot.app.service.assembly import Assembly, Checkpoint
from zonepilot.app.service.recorder import Recorder
from zonepilot.app.service.site_file import SiteVersion
from zonepilot.app.service.steps import StepRecord
from zonepilot.core.errors import InputError
from zonepilot.core.notices import Notices
from zonepilot.core.protocols import Plant
from zonepilot.plants.live.clock import Clock
from zonepilot.plants.live.plant import LivePlant, OwnLivePlant
from zonepilot.plants.paced import PacedPlant
from zonepilot.plants.registry import plant_kind
from zonepilot.plants.settings import PlantSettings
from zonepilot.runs.head_start import KEPT_DAYS

_NOT_THE_PLANTS = {
    *("tariff", "price_file", "objective", "alpha", "trade_comfort_k", "units"),
    *("thermal_model", "forecast", "webhook_env"),
}
_log = logging.getLogger(__name__)


class Opener:
    """It keeps the plant open through an edit that does not bear on it. `speed` is a simulation's."""

    def __init__(self, recorder: Recorder, steps: StepRecord, speed: float) -> None:
        self._recorder, self._steps, self._speed = recorder, steps, speed
        self.plant: LivePlant | None = None
        self._opened_with: object = None
        self._clock: Clock | None = None
        self._time_zone: str | None = None

    def now(self) -> datetime:
        """By the site's clock, or as near as is known before the plant has answered."""
        if self._clock:
            return self._clock.now()
        return datetime.now(ZoneInfo(self._time_zone)) if self._time_zone else self._steps.now()

    def open(self, version: SiteVersion) -> LivePlant:
        settings = version.settings
        plants = settings.model_dump(include=PlantSettings.model_fields.keys() - _NOT_THE_PLANTS)
        key = (
            plants,
            settings.present_schedule,
            [version.files.get(each) for each in ("comfort", "present_schedule")],
        )
        if self.plant and key == self._opened_with:
            return self.plant
        self.close()
        self._time_zone, kind, notices = settings.time_zone, plant_kind(settings.plant), Notices()
        if kind.live:
            opened = kind.open(settings, notices)
            self.plant = opened if isinstance(opened, LivePlant) else OwnLivePlant(opened, settings.write)
            notices.announce()
        else:
            simulate = cast(Callable[[PlantSettings, Notices], Plant], kind.open)
            own_schedule = settings.present_schedule or settings.comfort
            self.plant = PacedPlant(simulate, settings, own_schedule, self._speed, self._recorder.position)
        plant, config = self.plant, self._recorder.config
        if config and not {*config.site.zones} & {*plant.site.zones}:
            self.close()
            raise InputError(
                "This state is of a building with other zones. Use another --state for this one."
            )
        self._opened_with, self._clock = key, plant.clock
        return plant

    def close(self) -> None:
        plant, self.plant = self.plant, None
        if plant:
            plant.close()

    def restored(self, make: Callable[[Checkpoint | None], Assembly]) -> Assembly:
        """From the checkpoint and the few steps after it or, where that does not fit, from the record."""
        checkpoint, count = self._recorder.checkpoint, self._recorder.count
        try:
            assembly = make(checkpoint)
        except (LookupError, AttributeError, TypeError):
            assembly = make(checkpoint and checkpoint._replace(shape=""))
        try:
            kept = round(KEPT_DAYS * 86_400 / assembly.context.site.step_s)
            first = max(checkpoint.step if checkpoint and assembly.is_restored else 0, count - kept) + 1
            if count and not assembly.is_restored:
                _log.info(
                    "Learning again from the last %d steps, as what was saved does not fit.",
                    count - first + 1,
                )
            assembly.learn(self._steps.transitions(first, count))
            if assembly.session.terms and not assembly.has_peaks:
                assembly.session.terms.recall_peaks(self._steps.powers_kw(self.now().date().replace(day=1)))
        except BaseException:
            assembly.setup.close()
            raise
        assembly.plant.step = count
        return assembly
