import threading
from collections import deque
from concurrent.futures import Future
from typing import Any

from zonepilot.core.actions.space import ActionSpace
from zonepilot.core.decision import Decision, Transition
from zonepilot.core.errors import InputError, OverBudgetError, RunError
from zonepilot.core.observation import Observation
from zonepilot.core.protocols import Controller
from zonepilot.core.text import one_line

_MOST_UNOBSERVED = 1000  # steps kept for a controller that is still busy


class Deadline:
    """Gives a controller's decision in time, or says why there is none.

    The controller works in a thread of its own, one call at a time. One that is late is left to finish,
    and is asked nothing more until it has.
    """

    # While the controller is busy, `_late` cannot be saved, and so nothing is.
    LEARNT = ("_late", "_controller", "_unobserved")

    def __init__(self, controller: Controller, actions: ActionSpace, deadline_s: float) -> None:
        self._controller, self._actions, self._deadline_s = controller, actions, deadline_s
        self._unobserved: deque[Transition] = deque(maxlen=_MOST_UNOBSERVED)
        self._late: Future[Decision] | None = None

    def decide(self, observation: Observation) -> Decision | str:
        if self._late:
            return "The controller is still busy with an earlier step."
        future: Future[Decision] = Future()
        unobserved, self._unobserved = self._unobserved, deque(maxlen=_MOST_UNOBSERVED)
        threading.Thread(target=self._work, args=(future, unobserved, observation), daemon=True).start()
        try:
            error = future.exception(min(self._deadline_s, threading.TIMEOUT_MAX))
        except TimeoutError:
            self._late = future
            return f"The controller missed its deadline of {self._deadline_s:g} s."
        if error is None:
            return future.result()
        if isinstance(error, OverBudgetError):
            raise error
        # Only our own messages are known to hold no secret.
        return (
            one_line(error)
            if isinstance(error, InputError | RunError)
            else f"The controller raised {type(error).__name__}."
        )

    def late_trace(self) -> dict[str, Any] | None:
        """Of a late decision that has now come, for the record."""
        if not (self._late and self._late.done()):
            return None
        late, self._late = self._late, None
        return None if late.exception() else late.result().trace

    def observe(self, transition: Transition) -> None:
        self._unobserved.append(transition)

    def catch_up(self) -> None:
        """Have the controller observe now what it would before its next decision, unless it is busy."""
        while self._unobserved and not self._late:
            self._controller.observe(self._unobserved.popleft())

    def _work(
        self, future: Future[Decision], unobserved: deque[Transition], observation: Observation
    ) -> None:
        try:
            for transition in unobserved:
                self._controller.observe(transition)
            decision = self._controller.decide(observation)
            self._actions.check(decision)
            future.set_result(decision)
        except BaseException as error:
            future.set_exception(error)
