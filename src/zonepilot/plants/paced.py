"""A simulation in the place of a real building: it keeps a clock, has controls of its own, and never ends."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zonepilot.core.action import Action
from zonepilot.core.actions.registry import action_space
from zonepilot.core.comfort_and_tariff import ComfortSchedule
from zonepilot.core.decision import Outcome
from zonepilot.core.errors import InputError
from zonepilot.core.notices import Notices
from zonepilot.core.observation import Observation
from zonepilot.core.protocols import Plant
from zonepilot.io.comfort_file import read_comfort
from zonepilot.plants.live.clock import Clock
from zonepilot.plants.live.plant import SteppedPlant
from zonepilot.plants.live.trial import BASELINE_DAY, Trial
from zonepilot.plants.registry import PLANTS
from zonepilot.plants.settings import PlantSettings
from zonepilot.plants.simulator import Simulator
from zonepilot.plants.traits import PlantTraits, traits_of

_WEEK = timedelta(weeks=1)
# The simulator keeps its state from one episode to the next, and the others must warm up again.
_EPISODE_S, _LONG_EPISODE_S = 7 * 86_400, 91 * 86_400


class Position(NamedTuple):
    """How far a simulation has come since `first`. Only the simulator can give the rest of its state."""

    first: datetime
    time: datetime
    nodes_c: list[float]
    setpoints_c: list[list[float]]


class SimulationClock(Clock):
    """It waits at the end of a step for as long as the controller takes, so no speed makes a step late."""

    def __init__(self, start: datetime, step_s: float, speed: float, skip_to: datetime) -> None:
        super().__init__("UTC")
        self._step_s, self._pace, self._skip_to = step_s, speed, skip_to
        self._step = start, self._monotonic()

    @property
    def pace(self) -> float:
        return math.inf if self._step[0] < self._skip_to else self._pace

    def begin_step(self, start: datetime) -> None:
        self._step = start, self._monotonic()

    def now(self) -> datetime:
        start, began = self._step
        return start + timedelta(seconds=min((self._monotonic() - began) * self._pace, self._step_s - 1) // 1)

    def step_start(self, step_s: float) -> datetime:
        return self._step[0]

    def seconds_left(self) -> float:
        return self._step[1] + self._step_s / self.pace - self._monotonic()


class PacedPlant(SteppedPlant):
    """It goes on from `position`, through one episode of the plant after another.

    The simulator has no controls of its own, so its released zones keep the comfort file `own_schedule`.
    A step is simulated as it ends, so a zone that is withheld during a step is released for all of it.
    """

    clock: SimulationClock
    _now: Observation
    _steps_left: int  # of the episode

    def __init__(
        self,
        open_plant: Callable[[PlantSettings, Notices], Plant],
        settings: PlantSettings,
        own_schedule: Path | None,
        speed: float,
        position: Position | None,
    ) -> None:
        self._open_plant, self._settings = open_plant, settings
        self._open(position)
        site, skip_to = self._plant.site, datetime.combine(settings.service.skip_to or datetime.min, time())
        clock = SimulationClock(self._now.time, site.step_s, speed, skip_to)
        super().__init__(site, clock, True, Trial(switchback=settings.switchback, seed=settings.seed))
        self.traits = PlantTraits(live=True, has_own_controls=traits_of(self._plant).has_own_controls)
        self._own: ComfortSchedule | None = None
        if own_schedule and isinstance(self._plant, Simulator):
            self._own = ComfortSchedule(len(site.zones), read_comfort(own_schedule, site.zones))
            if position and (rows := np.array(position.setpoints_c)).shape == (2, len(site.zones)):
                self._now = replace(self._now, in_force=self._actions.action(rows))

    @property
    def position(self) -> Position:
        if not isinstance(self._plant, Simulator):
            return Position(self._first, self._now.time, [], [])
        in_force = self._actions.rows(self._now.in_force)
        return Position(self._first, self._now.time, self._plant.nodes_c.tolist(), in_force.tolist())

    def seconds_left(self) -> float:
        return self.clock.seconds_left()

    def close(self) -> None:
        self._plant.close()

    def _observe(self, time: datetime) -> Observation:
        self._seen = replace(self._now, step=self.step)
        return self._seen

    def withhold(self, reasons: Mapping[str, str]) -> None:
        super().withhold(reasons)
        self._reasons = tuple(map(reasons.get, self.site.zones, self._reasons))

    def write(self, action: Action) -> Callable[[], Outcome]:
        return partial(self._begin(action, 0.0), self._now.time, self.site.step_s)

    def _begin(self, action: Action, end: float) -> Callable[[datetime, float], Outcome]:
        self._take(action, "" if self.trial.is_on(self._now.time.date()) else BASELINE_DAY)
        if self._own and self._seen:
            self._seen = replace(self._seen, in_force=self._own_setpoints())
        return lambda time, duration_s: self._simulate(action)

    def _simulate(self, action: Action) -> Outcome:
        action = self._without_withheld(action)
        released = np.array(self._reasons) != ""
        if self._own:
            rows = np.where(released, *map(self._actions.rows, (self._own_setpoints(), action)))
            action = self._actions.action(rows)
        outcome = self._plant.apply(action)
        self.step, self._steps_left = self.step + 1, self._steps_left - 1
        self._now = self._shifted(outcome.observation)
        if self._steps_left <= 0:
            position = self.position
            self._plant.close()
            self._open(position)
        self.clock.begin_step(self._now.time)
        applied = replace(outcome.applied, released=released)
        self._now = replace(self._now, in_force=applied) if self._own else self._now
        return replace(outcome, applied=applied, observation=self.observe(), release_reasons=self._reasons)

    def _own_setpoints(self) -> Action:
        assert self._own is not None
        middle = np.array(self._now.time + timedelta(seconds=self.site.step_s / 2), "datetime64[s]")
        return self._actions.action(np.array(self._own.at(middle)[:2]))

    def _open(self, position: Position | None) -> None:
        settings, notices = self._episode(position), Notices()
        self._plant, self._steps_left = self._open_plant(settings, notices), settings.steps
        try:
            traits = traits_of(self._plant)
            if settings.plant not in PLANTS and (traits.live or not (traits.simulated or traits.copy)):
                raise InputError(
                    f"To be served, the class {settings.plant} must say what it is: give it the attribute "
                    "`traits = PlantTraits(simulated=True)`, or live=True for real equipment."
                )
            self._go_to(position)
        except BaseException:
            self._plant.close()
            raise
        if position is None:  # a fault that misses this episode is for a later one
            notices.warnings[:] = [each for each in notices.warnings if not each.startswith("faults.")]
            notices.announce()

    def _episode(self, position: Position | None) -> PlantSettings:
        """The simulator's begin at fixed times, so that a restart moves no noise and no fault."""
        settings = self._settings
        if settings.plant not in PLANTS or settings.scenario:
            return settings
        if settings.plant != "simulator":
            start = f"{position.time:%Y-%m-%d}" if position else settings.start
            return settings.model_copy(update={"steps": _LONG_EPISODE_S // settings.step_s, "start": start})
        settings = settings.model_copy(update={"steps": _EPISODE_S // settings.step_s})
        if not position:
            return settings
        length = timedelta(seconds=settings.steps * settings.step_s)
        number = (position.time - position.first) // length
        passed_h = number * length / timedelta(hours=1)
        faults = tuple(
            each.model_copy(
                update={"start_h": each.start_h - passed_h, "end_h": each.end_h and each.end_h - passed_h}
            )
            for each in settings.faults
            if not each.end_h or each.end_h > passed_h
        )
        start = f"{position.first + number * length:%Y-%m-%d %H:%M}"
        return settings.model_copy(update={"start": start, "faults": faults, "seed": settings.seed + number})

    def _go_to(self, position: Position | None) -> None:
        """A plant that cannot start at any day starts afresh, and its times are moved on by whole weeks."""
        plant = self._plant
        seen, self._shift = plant.observe(), timedelta()
        self._first = position.first if position else seen.time.replace(tzinfo=None)
        behind = position.time - seen.time.replace(tzinfo=None) if position else timedelta()
        steps = round(behind.total_seconds() / plant.site.step_s)
        if position and isinstance(plant, Simulator) and self._settings.plant in PLANTS:
            plant.go_to(steps, np.array(position.nodes_c))
            seen, self._steps_left = plant.observe(), self._steps_left - steps
        elif not timedelta() <= behind < timedelta(days=1) or self._settings.plant not in PLANTS:
            self._shift = math.ceil(behind / _WEEK) * _WEEK
        else:  # from midnight, under its own controls
            for _ in range(steps):
                seen = plant.apply(action_space(plant.site).idle(seen.comfort)).observation
            self._steps_left -= steps
        self._now = self._shifted(seen)

    def _shifted(self, seen: Observation) -> Observation:
        return replace(seen, time=seen.time.replace(tzinfo=None) + self._shift)
