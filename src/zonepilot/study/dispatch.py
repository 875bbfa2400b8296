"""Making a study's runs, several at once, within one budget."""

import logging
import math
import threading
from collections import deque
from pathlib import Path
from queue import SimpleQueue

from zonepilot.core.text import one_line
from zonepilot.study.places import Place
from zonepilot.study.plan import Job
from zonepilot.study.record import stored_summary

OVER_BUDGET = "Not finished within --max-cost."
_log = logging.getLogger(__name__)


class Budget:
    """Each paid run is lent a share of what is left. Once a share proves too small, they go one by one."""

    def __init__(self, limit_usd: float, shares: int) -> None:
        self._limit_usd = limit_usd
        self._shares = shares
        self._spent: dict[Job, float] = {}
        self._lent: dict[Job, tuple[float, int]] = {}

    def note(self, job: Job, folder: Path) -> None:
        summary = stored_summary(folder)
        cost = summary["model_cost_usd"] if summary and summary["steps"] else 0.0
        calls_unpriced = cost is None and summary is not None and summary["decisions"]["model"] > 0
        self._spent[job] = math.inf if calls_unpriced else cost or 0.0

    @property
    def all_lent(self) -> bool:
        return len(self._lent) >= self._shares

    def lend(self, job: Job) -> float | None:
        """The run's own `max_cost`, or None where its share would not buy one step."""
        free = self._limit_usd - sum(self._spent.values()) - sum(usd for usd, _ in self._lent.values())
        share = free / (self._shares - len(self._lent))
        if share < job.step.usd:
            return None
        self._lent[job] = (share, self._shares)
        return self._spent[job] + share

    def settle(self, job: Job, folder: Path) -> bool:
        """Whether the run had only a part of what was left."""
        self.note(job, folder)
        return self._lent.pop(job)[1] > 1

    def narrow(self) -> bool:
        """Go one by one from now on. False if that was so already."""
        was_wide, self._shares = self._shares > 1, 1
        return was_wide


class Dispatcher:
    """`problems` says, by a run's key, why it is not done."""

    def __init__(self, place: Place, runs: Path, at_once: int, max_cost: float | None) -> None:
        self._place, self._runs, self._at_once = place, runs, at_once
        self._budget = None if max_cost is None else Budget(max_cost, at_once)
        self._going = 0
        self._ended: SimpleQueue[tuple[Job, str | None]] = SimpleQueue()
        self.problems: dict[str, str] = {}

    def run(self, every: list[Job], to_do: list[Job]) -> None:
        for job in every:
            if budget := self._budget_of(job):
                budget.note(job, self._runs / job.key)
        waiting, count = deque(to_do), 0
        while self._launch_from(waiting):
            job, problem = self._ended.get()
            self._going -= 1
            budget, summary = self._budget_of(job), stored_summary(self._runs / job.key)
            had_a_part = budget is not None and budget.settle(job, self._runs / job.key)
            if summary and summary["status"] == "done":
                result = "done" if (regret := summary["regret_per_step"]) is None else f"regret {regret:z.4f}"
            elif budget and had_a_part and not problem:
                budget.narrow()
                waiting.appendleft(job)
                continue
            else:
                result = self.problems[job.key] = problem or OVER_BUDGET
            count += 1
            _log.info("%d/%d %s: %s", count, len(to_do), job.name, result)

    def _launch_from(self, waiting: deque[Job]) -> bool:
        """Start all that there is room for, and say whether any run is going."""
        while waiting and self._going < self._at_once:
            job, max_cost = waiting[0], None
            if budget := self._budget_of(job):
                if budget.all_lent:
                    break
                max_cost = budget.lend(job)
                if max_cost is None:
                    if not budget.narrow():
                        self.problems[waiting.popleft().key] = OVER_BUDGET
                    continue
            self._going += 1
            threading.Thread(target=self._make, args=(waiting.popleft(), max_cost), daemon=True).start()
        return self._going > 0

    def _make(self, job: Job, max_cost: float | None) -> None:
        settings = job.settings.model_copy(update={"out": self._runs / job.key, "max_cost": max_cost})
        problem: str | None = "The study could not start it."
        try:
            problem = self._place.run(job, settings)
        except OSError as error:
            problem = one_line(error)
        finally:
            self._ended.put((job, problem))

    def _budget_of(self, job: Job) -> Budget | None:
        return self._budget if job.step.usd else None
