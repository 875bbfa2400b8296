"""The step, for every plant and controller: read, look ahead, decide, guard, record, write, wait, score."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from zonepilot.control.facts import FaultCorrected
from zonepilot.control.guard.deadline import Deadline
from zonepilot.control.guard.guard import Guard
from zonepilot.control.look_ahead import OutlookSource, as_shown, look_ahead
from zonepilot.core.action import Action
from zonepilot.core.actions.registry import action_space
from zonepilot.core.comfort import Comfort
from zonepilot.core.decision import Decision, Outcome, Transition
from zonepilot.core.errors import InputError
from zonepilot.core.objective import Objective
from zonepilot.core.observation import Observation
from zonepilot.core.plan_shape import departures
from zonepilot.core.protocols import Controller, Plant
from zonepilot.plants.live.forecast import LiveForecast
from zonepilot.plants.live.plant import LivePlant
from zonepilot.plants.terms import Terms
from zonepilot.runs.scoring import as_sensed, check_temperatures, scored_step

_LONGEST_SLEEP_S = 0.5  # so that a stop is noticed


class _Begun(NamedTuple):
    """A step that has been written. `outcome` is to be called once it has ended."""

    observation: Observation
    decision: Decision
    decision_s: float
    outcome: Callable[[], Outcome]


@dataclass(kw_only=True, eq=False)
class Session:
    """One controller on one plant. `step` is `begin`, `wait` and `finish`, which a driver may call itself.

    `terms` has the comfort schedule and the tariff. `scored_band` may replace the band that scores a step.
    `on_command` is given each decision before it is written, and `on_step` each step once it is scored.
    """

    plant: Plant | LivePlant
    controller: Controller
    objective: Objective
    terms: Terms | None = None
    forecast: LiveForecast | None = None
    sources: Sequence[OutlookSource] = ()
    guard: Guard | None = None
    scored_band: Callable[[Observation, Outcome], Comfort | None] | None = None
    on_command: Callable[[Observation, Decision], object] = lambda observation, decision: None
    on_step: Callable[[Transition], object] = lambda transition: None
    _stopping: threading.Event = field(default_factory=threading.Event, init=False)
    _observation: Observation | None = field(default=None, init=False)  # on which the last step ended
    _begun: _Begun | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self._actions = action_space(self.plant.site)
        self._decider = FaultCorrected(self.controller) if self.sources else self.controller
        self._deadline = self.guard and Deadline(self._decider, self._actions, self.guard.deadline_s)

    @property
    def LEARNT(self) -> tuple[str, ...]:
        """See `core/learnt.py`. A simulation's own state is not among it."""
        live = ("plant",) if isinstance(self.plant, LivePlant) else ()
        return *live, "terms", "sources", "guard", "_deadline" if self._deadline else "_decider"

    def steps(self, count: int) -> Iterator[Transition]:
        """This many more, unless it is stopped or a live plant's trial ends."""
        for _ in range(count):
            if isinstance(self.plant, LivePlant) and self.plant.reason_to_stop():
                return
            if (transition := self.step()) is None:
                return
            yield transition

    def step(self) -> Transition | None:
        """None if it was stopped before the step ended."""
        return self.finish() if self.begin() and self.wait() else None

    def stop(self) -> None:
        """From any thread. Nothing more is written, and a wait ends."""
        self._stopping.set()

    def read(self) -> Observation:
        """The plant's state now, with the forecast, the schedule and the tariff."""
        return self._with_outlook(self.plant.observe())

    def begin(self) -> bool:
        """Read, look ahead, decide, guard, record and write. False if it was stopped before the write.

        After an exception here or in `finish`, the next step reads the plant afresh.
        """
        if self._stopping.is_set():
            return False
        if self._begun:
            raise RuntimeError("A step has begun, and must be finished before the next.")
        observation, self._observation = self._observation or self.read(), None
        began = time.perf_counter()
        shown, trace = look_ahead(self.sources, observation)
        decision = self._decide(shown)
        decision_s = time.perf_counter() - began
        self._actions.check(decision)
        if decision.plan and (departing := departures(decision.plan)):
            trace["departures"] = departing
        if trace:
            decision = replace(decision, trace=decision.trace | trace)
        if self._stopping.is_set():
            return False
        self.on_command(observation, decision)
        self._begun = _Begun(observation, decision, decision_s, self._write(decision.action))
        return True

    def wait(self) -> bool:
        """Until a live plant's step ends. False if it was stopped first."""
        while isinstance(self.plant, LivePlant) and (left_s := self.plant.seconds_left()) > 0:
            if self._stopping.is_set():
                return False
            self.plant.sleep(min(left_s, _LONGEST_SLEEP_S))
        return True

    def finish(self) -> Transition:
        """Score the step that was begun, and learn from it."""
        begun, self._begun = self._begun, None
        if begun is None:
            raise RuntimeError("No step has begun.")
        before = begun.observation
        outcome = self._priced(before, begun.outcome())
        check_temperatures(outcome, self.plant.site)
        if self.scored_band:
            outcome = replace(outcome, comfort=self.scored_band(before, outcome))
        transition = scored_step(before, begun.decision, outcome, self.objective, begun.decision_s)
        self.on_step(transition)
        self._learn(transition)
        self._observation = outcome.observation
        return transition

    def replay(self, recorded: Transition) -> Transition:
        """Take up a step from the record. A simulation takes its action again, and a live plant does not."""
        if isinstance(self.plant, LivePlant):
            self.plant.step += 1
            if self.terms:
                self.terms.recall(recorded)
        else:
            before = self._observation or self.read()
            after = self._priced(before, self.plant.apply(recorded.decision.action)).observation
            expected_c = recorded.next_observation.zone_temp_c
            if not np.allclose(after.zone_temp_c, expected_c, rtol=0, atol=1e-6, equal_nan=True):
                number = recorded.observation.step + 1
                raise InputError(f"Cannot resume: the plant does not repeat recorded step {number}.")
            # The steps regain their outlooks, which are not stored.
            recorded, self._observation = replace(recorded, observation=before, next_observation=after), after
        self._learn(recorded)
        if self._deadline:
            self._deadline.catch_up()
        return recorded

    def _with_outlook(self, observation: Observation) -> Observation:
        if self.forecast:
            observation = self.forecast.look_ahead(observation)
        self._follow_prices()
        return self.terms.look_ahead(observation) if self.terms else observation

    def _follow_prices(self) -> None:
        if self.terms and isinstance(self.plant, LivePlant) and (price := self.plant.own_price()):
            self.terms.set_price(price)

    def _decide(self, shown: Observation) -> Decision:
        if not (self.guard and self._deadline):
            return self._decider.decide(shown)
        late, proposal = self._deadline.late_trace(), self._deadline.decide(shown)
        decision = self.guard.check(shown, proposal)
        return replace(decision, trace=decision.trace | {"late": late}) if late else decision

    def _write(self, action: Action) -> Callable[[], Outcome]:
        if isinstance(self.plant, LivePlant):
            return self.plant.write(action)
        outcome = self.plant.apply(action)
        return lambda: outcome

    def _priced(self, before: Observation, outcome: Outcome) -> Outcome:
        self._follow_prices()
        if self.terms:
            outcome = self.terms.price(before.time, outcome)
        after = self._with_outlook(outcome.observation)
        return outcome if after is outcome.observation else replace(outcome, observation=after)

    def _learn(self, transition: Transition) -> None:
        if transition.decision.plan:  # a replay has none, so nothing may be learnt from it, or keep it
            transition = replace(transition, decision=replace(transition.decision, plan=None))
        shown = as_shown(self.sources, as_sensed(transition, self.objective))
        if self.guard:
            self.guard.observe(shown)
        (self._deadline or self._decider).observe(shown)
