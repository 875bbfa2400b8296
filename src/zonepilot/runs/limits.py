"""What ends a run early."""

import logging

from zonepilot.core.decision import Transition
from zonepilot.core.errors import RunError
from zonepilot.runs.scores import Tally

_log = logging.getLogger(__name__)


def over_budget(tally: Tally, max_cost: float | None) -> str | None:
    """A step is taken to cost as much as the dearest so far."""
    if max_cost is None:
        return None
    if tally.cost_usd.has_gap:
        return "The model reported no usage, so its cost is unknown and --max-cost cannot be kept."
    spent = tally.cost_usd.total or 0.0
    if spent + tally.dearest_step_usd > max_cost:
        return f"The model has cost ${spent:.4g}, and another step could pass --max-cost {max_cost:g}."
    return None


class FailureStreak:
    """Ends a run in which the fallback, and not the model, is doing the work, or else warns of it."""

    def __init__(self, limit: int, is_fatal: bool) -> None:
        self._limit, self._is_fatal = limit, is_fatal
        self._length = 0

    def add(self, transition: Transition) -> None:
        decision, before = transition.decision, self._length
        self._length = before + 1 if set(decision.sources) == {"fallback"} else 0
        cause = decision.reasons[0] if decision.reasons else "It gave no reason."
        if self._is_fatal and self._length >= self._limit:
            raise RunError(f"The model failed {self._length} steps in a row. The last cause: {cause}")
        if not self._is_fatal and self._length == 1:
            _log.warning("The controller failed, and is passed over until it answers. %s", cause)
        elif not self._is_fatal and before and not self._length:
            _log.info("The controller answers again.")
