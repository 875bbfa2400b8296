from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from time import monotonic
from typing import Literal, NamedTuple

import numpy as np

from zonepilot.core.action import Action
from zonepilot.core.actions.registry import action_space
from zonepilot.core.arrays import Floats
from zonepilot.core.comfort_and_tariff import Rate
from zonepilot.core.decision import Outcome
from zonepilot.core.observation import Observation, Site, usable_temp_c
from zonepilot.core.protocols import Plant
from zonepilot.plants.live.clock import Clock
from zonepilot.plants.live.signals import signals_interrupt
from zonepilot.plants.live.trial import ENDED, SHADOW, UNCOMMANDED, Trial
from zonepilot.plants.traits import PlantTraits

Holder = Literal["zonepilot", "building", "override"]


class PointState(NamedTuple):
    """An output: its key in the site file, its address, and its value in SI. An override is a person's."""

    role: str
    address: str
    value: float
    holder: Holder


class UnitState(NamedTuple):
    """A zone or air handler as last read, with NaN for unknowns. `reason` is why it is not commanded."""

    temp_c: float
    heating_setpoint_c: float
    cooling_setpoint_c: float
    reason: str
    points: tuple[PointState, ...] = ()


class Forecast(NamedTuple):
    """`made` and `seconds` are timestamps. The sun is NaN where it has none."""

    made: float
    seconds: Floats
    outdoor_c: Floats
    ghi_w_m2: Floats


class LivePlant(ABC):
    """Its driver waits out each step, on the site's clock. Without `write`, every zone is released.

    `read_only` names the zones that are never written.
    `on_alarms` is told, from any thread, of all that is amiss with the plant.
    `own_forecast` asks the plant for one, and `own_price` gives what it has seen of electricity's, if any.
    """

    LEARNT = ("step",)

    traits = PlantTraits(live=True)

    def __init__(self, site: Site, clock: Clock, write: bool, trial: Trial) -> None:
        self.site, self.clock, self.step, self._write, self.trial = site, clock, 0, write, trial
        self.read_only: list[str] = []
        self.on_alarms: Callable[[dict[str, str]], None] = lambda alarms: None
        self.own_forecast: Callable[[], Forecast] | None = None
        self.own_price: Callable[[], Rate | None] = lambda: None
        self._observed, self._end = clock.step_start(site.step_s), 0.0

    def now(self) -> datetime:
        """On the clock that its observations go by."""
        return self.clock.now()

    def reason_to_stop(self) -> str | None:
        is_over = self._write and self.trial.is_over(self.clock.now())
        return ENDED.format(self.trial.until) if is_over else None

    def observe(self) -> Observation:
        self._observed = self.clock.step_start(self.site.step_s)
        return self._observe(self._observed)

    def write(self, action: Action) -> Callable[[], Outcome]:
        """Start a step. Returns what accounts for it, to be called once no seconds are left."""
        self._end = self.clock.step_start(self.site.step_s).timestamp() + self.site.step_s
        return partial(self._finish, self._begin(action, self._end))

    def seconds_left(self) -> float:
        """Of the step that was last written, in real time."""
        self._end = min(self._end, self.clock.now().timestamp() + self.site.step_s)  # the clock may go back
        return self.clock.wait_s(self._end)

    def sleep(self, seconds: float) -> None:
        """A failure of the plant's own thread is raised here."""
        self.clock.sleep(seconds)

    def _finish(self, account: Callable[[datetime, float], Outcome]) -> Outcome:
        """A step lasts from the last observation, so one that is late takes in those that it missed."""
        self.step += 1
        began, self._observed = self._observed, self.clock.step_start(self.site.step_s)
        duration_s = round(self._observed.timestamp() - began.timestamp(), 3)
        duration_s = duration_s if duration_s > 0 else self.site.step_s
        return replace(account(self._observed, duration_s), duration_s=duration_s)

    @abstractmethod
    def withhold(self, reasons: Mapping[str, str]) -> None:
        """From any thread: leave these zones to the building, for these reasons, until told otherwise."""

    @abstractmethod
    def states(self) -> dict[str, UnitState]:
        """From any thread, with no wait: the zones, and then any air handlers."""

    @abstractmethod
    def _begin(self, action: Action, end: float) -> Callable[[datetime, float], Outcome]:
        """Start a step that lasts until this timestamp. Returns what accounts for it, by end and length."""

    @abstractmethod
    def _observe(self, time: datetime) -> Observation: ...

    @abstractmethod
    def close(self) -> None: ...


class SteppedPlant(LivePlant):
    """One that is read and commanded only as a step begins. Subclasses keep `_seen` and `_action`."""

    def __init__(self, site: Site, clock: Clock, write: bool, trial: Trial) -> None:
        super().__init__(site, clock, write, trial)
        self._actions, self._withheld = action_space(site), dict[str, str]()
        self._seen: Observation | None = None
        self._action: Action | None = None
        self._reasons = (UNCOMMANDED if write else SHADOW,) * len(site.zones)

    def withhold(self, reasons: Mapping[str, str]) -> None:
        self._withheld = dict(reasons)

    def states(self) -> dict[str, UnitState]:
        if (seen := self._seen) is None:
            return {}
        rows = np.full((2, len(self.site.zones)), np.nan)
        if not self._actions.is_power:
            theirs = np.array(self._reasons) != ""
            rows = np.where(theirs, self._actions.rows(seen.in_force), self._actions.rows(self._action))
        columns = zip(usable_temp_c(seen).tolist(), *rows.tolist(), self._reasons, strict=True)
        return {zone: UnitState(*each) for zone, each in zip(self.site.zones, columns, strict=True)}

    def _take(self, action: Action, general: str = "") -> None:
        """Note a step's action, and why each zone is not commanded in it."""
        released = np.zeros(len(self.site.zones), bool) if action.released is None else action.released
        self._action = action
        self._reasons = tuple(
            self._withheld.get(zone) or general or UNCOMMANDED * bool(left)
            for zone, left in zip(self.site.zones, released, strict=True)
        )

    def _without_withheld(self, action: Action) -> Action:
        """A zone under the building's own control must get the air that the building would give it."""
        if all(each in ("", UNCOMMANDED) for each in self._reasons):
            return action
        return replace(action, released=np.array(self._reasons) != "", extra=None)


class OwnLivePlant(SteppedPlant):
    """A user's plant that says it is live. In shadow mode, its `apply` is never called."""

    def __init__(self, plant: Plant, write: bool) -> None:
        super().__init__(plant.site, Clock("UTC"), write, Trial())
        self._plant, self._closing = plant, ExitStack()
        self._closing.enter_context(signals_interrupt())
        self._closing.callback(plant.close)
        self._seen_at = 0.0

    def now(self) -> datetime:
        return (
            self._seen.time + timedelta(seconds=monotonic() - self._seen_at) if self._seen else super().now()
        )

    def sleep(self, seconds: float) -> None:
        """A zone that is withheld during a step is released by one more `apply`, whose outcome is unused."""
        reasons = tuple(map(self._withheld.get, self.site.zones, self._reasons))
        if self._action and [*map(bool, reasons)] != [*map(bool, self._reasons)]:
            self._reasons = reasons
            self._plant.apply(self._without_withheld(self._action))
        super().sleep(seconds)

    def _observe(self, time: datetime) -> Observation:
        self._seen, self._seen_at = replace(self._plant.observe(), step=self.step), monotonic()
        return self._seen

    def close(self) -> None:
        self._closing.close()

    def _begin(self, action: Action, end: float) -> Callable[[datetime, float], Outcome]:
        if self._write:
            self._take(action)
            outcome = self._plant.apply(self._without_withheld(action))
        else:
            actions, now = action_space(self.site), self._plant.observe()
            theirs = actions.action(
                actions.rows(now.in_force),
                released=np.ones(actions.zones, bool),
                extra=now.in_force and now.in_force.extra,
            )
            outcome = Outcome(applied=theirs, observation=now, release_reasons=(SHADOW,) * actions.zones)
        return partial(self._account, action, outcome)

    def _account(self, action: Action, outcome: Outcome, time: datetime, duration_s: float) -> Outcome:
        if self._write and (allowed := self._without_withheld(action)) is not action:
            applied = replace(outcome.applied, released=allowed.released)
            outcome = replace(outcome, applied=applied, release_reasons=self._reasons)
        return replace(outcome, observation=self._observe(time))
