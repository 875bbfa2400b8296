"""The demonstrations that a run may be shown, and the means of searching them."""

import logging
from functools import cached_property
from pathlib import Path

import numpy as np

from zonepilot.core.errors import InputError
from zonepilot.demos.encoders import Encoder, NumericEncoder, SentenceEncoder
from zonepilot.demos.filters import barred_days, wanted, without_days
from zonepilot.demos.hindsight import Recall
from zonepilot.demos.selection import Selector
from zonepilot.demos.store import DemoSet, load_store
from zonepilot.experts.auto import auto_demos
from zonepilot.language.prompt import state_text
from zonepilot.language.settings import USE_MODEL
from zonepilot.models.embedding import Embedder
from zonepilot.physics.calendar import step_times
from zonepilot.runs import plugins
from zonepilot.runs.beliefs import zone_weight
from zonepilot.runs.stage import Stage

_log = logging.getLogger(__name__)


class DemoSupply:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def of_this_building(self) -> list[DemoSet]:
        return [each for each in self.sets if self._is_this_building(each)]

    @cached_property
    def sets(self) -> list[DemoSet]:
        settings = self._stage.settings
        if settings.demos == "none":
            return []
        if settings.demos != "auto":
            sets = wanted(load_store(Path(settings.demos)), self._stage.site, settings, settings.seed)
            if not sets:
                raise InputError(
                    f"{settings.demos} has no demonstrations with demo_building = {settings.demo_building} "
                    f"and demo_climate = {settings.demo_climate}. `zonepilot demos describe` lists them."
                )
        elif self._stage.known:
            count, horizon = settings.demo_count, settings.mpc.horizon
            sets = [auto_demos(self._stage.known, horizon=horizon, count=count, seed=settings.seed)]
        else:
            _log.warning(
                "There are no demonstrations: auto needs a thermal model, and this plant has none. "
                "--thermal-model gives one."
            )
            return []
        if self._stage.live:  # no demonstration has a real building's coming days
            return sets
        scored = (
            self._stage.scenario.times()
            if self._stage.scenario
            else step_times(self._stage.start, settings.steps, self._stage.site.step_s)
        )
        kept = without_days(
            sets,
            self._stage.site.climate,
            self._stage.known.weather if self._stage.known else None,
            barred_days(scored),
        )
        if left_out := sum(map(len, sets)) - sum(map(len, kept)):
            _log.info(
                "Left out %d demonstrations from the days being scored; %d remain.",
                left_out,
                sum(map(len, kept)),
            )
        return kept

    def recall(self, steps: int) -> Recall:
        return Recall(self._stage.site, self.selector, self._encoder, steps, self._stage.settings.alpha)

    @cached_property
    def selector(self) -> Selector:
        return Selector(self.sets, self._encoder)

    @cached_property
    def _encoder(self) -> Encoder:
        parts = self._stage.settings.prompt
        if parts.encoder == "numeric":
            return NumericEncoder(self._stage.site, zone_weight(self._stage.known))
        if parts.encoder in ("sentence", "use"):
            name = USE_MODEL if parts.encoder == "use" else parts.sentence_model
            return SentenceEncoder(state_text, Embedder(name).embed)
        own: Encoder = plugins.instantiate(str(parts.encoder), self._stage.site, ("encode",))
        return own

    def _is_this_building(self, demos: DemoSet) -> bool:
        theirs, ours = demos.site, self._stage.site
        if (theirs.name, theirs.zones, theirs.step_s) != (ours.name, ours.zones, ours.step_s):
            return False
        if self._stage.known is None or not demos.hvac_w:
            return self._stage.known is None
        return np.allclose(demos.hvac_w, self._stage.known.hvac_w)
