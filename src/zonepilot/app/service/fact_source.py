from collections.abc import Callable
from typing import Any

from zonepilot.analysis.savings.step_row import ALL_IN_SHADOW
from zonepilot.control.facts import with_facts
from zonepilot.control.requested import RequestedBands
from zonepilot.core.comfort import Comfort
from zonepilot.core.decision import Outcome, Transition
from zonepilot.core.fact_effects import current
from zonepilot.core.facts import Fact
from zonepilot.core.observation import Observation


class FactSource:
    """Shows a step the `facts` of its start, which count until its end. `shown` is its band under them."""

    LEARNT = ()

    def __init__(
        self, facts: Callable[[], list[Fact]], is_all_in_shadow: Callable[[], bool], requested: RequestedBands
    ) -> None:
        self._all_facts, self._is_all_in_shadow, self.requested = facts, is_all_in_shadow, requested
        self.facts = facts()
        self.shown: Comfort | None = None

    def look_ahead(self, observation: Observation) -> tuple[Observation, dict[str, Any]]:
        self.facts = current(self._all_facts(), observation.time)
        trace = {ALL_IN_SHADOW: True} if self._is_all_in_shadow() else {}
        shown = with_facts(observation, self.facts, self.requested)
        self.shown = shown.comfort
        return shown, trace

    def observe(self, transition: Transition) -> Observation:
        return with_facts(transition.observation, self.facts, self.requested)

    def band(self, before: Observation, outcome: Outcome) -> Comfort | None:
        """The one that people asked for, to score this step by."""
        if not self.facts:
            return outcome.comfort
        usual = outcome.comfort or before.comfort
        return self.requested.of_step(before.time, outcome.observation.time, usual, self.facts)
