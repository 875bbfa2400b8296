"""`plans.jsonl` has a few of the controller's plans a day, one a line. `plan.json` has a live run's latest.

Each has `format`, `step`, `start`, `time_zone` and the costs. Its `arrays` are JSON, under gzip and base64.
"""

import base64
import gzip
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import numpy as np

from zonepilot.core.files import append, reading, refuse_newer, write_atomically, writing
from zonepilot.core.plan import REASONS, Plan
from zonepilot.core.plan_shape import BY_PERIOD, BY_ZONE, COSTS, plan_problem
from zonepilot.runs.record.step_lines import to_line
from zonepilot.thermal.calendar import time_after

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT, PLANS, LATEST = 1, "plans.jsonl", "plan.json"
HOURS_A_PLAN = 6


class PlanRecorder:
    """Keeps the first plan of each quarter of the day. Those of steps beyond `steps` are made again."""

    def __init__(self, folder: Path, steps: int, is_live: bool) -> None:
        self._folder, self._is_live = folder, is_live
        self._quarter: tuple[date, int] | None = None
        if not (path := folder / PLANS).exists():
            return
        with writing(path), path.open("r+b") as file:
            (folder / LATEST).unlink(missing_ok=True)
            kept = 0
            for line in file:
                with suppress(ValueError, LookupError, TypeError):  # no damage here may prevent a restart
                    if line.endswith(b"\n") and (entry := json.loads(line))["step"] < steps:
                        self._quarter, kept = quarter_of(datetime.fromisoformat(entry["start"])), file.tell()
            file.truncate(kept)

    def add(self, step: int, plan: Plan) -> None:
        is_due = quarter_of(plan.start) != self._quarter
        if not (is_due or self._is_live):
            return
        line = plan_line(step, plan)
        if is_due:
            append(self._folder / PLANS, line)
            self._quarter = quarter_of(plan.start)
        if self._is_live:
            write_atomically(self._folder / LATEST, line)


def read_plans(folder: Path, zones: int, first: int = 0) -> Iterator[tuple[int, Plan]]:
    """Each with its step, from the `first` on. A last line with no end was cut off as it was written."""
    for path in (folder / PLANS, folder / LATEST):
        with suppress(FileNotFoundError), path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if not line.endswith(b"\n"):
                    break
                with reading(f"{path}, line {number},", "is damaged. Remove that line"):
                    entry = json.loads(line)
                    refuse_newer(path, entry["format"], FORMAT)
                    if entry["step"] < first:
                        continue
                    plan, first = plan_from_entry(entry, zones), entry["step"] + 1
                yield entry["step"], plan


def period_edges(plan: Plan) -> list[datetime]:
    """On the site's wall clock."""
    return [time_after(plan.start, float(each)).replace(tzinfo=None) for each in (0, *plan.end_s)]


def plan_table(zones: tuple[str, ...], plans: Iterable[tuple[int, Plan]]) -> "DataFrame":
    import pandas as pd

    def rows(step: int, plan: Plan) -> "DataFrame":
        edges = np.array(period_edges(plan), "datetime64[s]")
        shared = {"step": step, "plan_start": edges[0], "period_start": edges[:-1], "period_end": edges[1:]}
        columns = {key: each[:, None] if np.ndim(each) else each for key, each in shared.items()}
        columns |= {"zone": np.arange(len(zones))} | {key: getattr(plan, key) for key in (*BY_ZONE, *COSTS)}
        columns |= {key: each[:, None] for key in BY_PERIOD if (each := getattr(plan, key)) is not None}
        shape = plan.reasons.shape
        flat = {
            key: np.broadcast_to(each, shape).ravel() for key, each in columns.items() if each is not None
        }
        return pd.DataFrame(flat)

    order = ["step", "plan_start", "period_start", "period_end", "zone", *BY_ZONE, *BY_PERIOD, *COSTS]
    table = pd.concat([rows(*each) for each in plans] or [pd.DataFrame()], ignore_index=True)
    table = table.reindex(columns=order).rename(columns={"reasons": "reason"})
    for key, names in (("zone", zones), ("reason", tuple(REASONS))):
        table[key] = pd.Categorical.from_codes(table[key].astype(int), pd.Index(names))
    return table


def packed(text: bytes) -> str:
    return base64.b64encode(gzip.compress(text, 6, mtime=0)).decode()


def quarter_of(time: datetime) -> tuple[date, int]:
    return time.date(), time.hour // HOURS_A_PLAN


def plan_line(step: int, plan: Plan) -> bytes:
    """A zone's values stand together, which compresses best."""
    arrays = {
        key: np.asarray(each).T.round(3 if key in BY_PERIOD else 2)
        for key in ("end_s", *BY_ZONE, *BY_PERIOD)
        if (each := getattr(plan, key)) is not None
    }
    when = {"step": step, "start": plan.start, "time_zone": getattr(plan.start.tzinfo, "key", None)}
    costs = {key: getattr(plan, key) for key in COSTS}
    return to_line({"format": FORMAT, **when, **costs, "arrays": packed(to_line(arrays))})


def plan_from_entry(entry: dict[str, Any], zones: int) -> Plan:
    start, zone = datetime.fromisoformat(entry["start"]), entry["time_zone"]
    arrays = json.loads(gzip.decompress(base64.b64decode(entry["arrays"])))
    values = {key: np.array(each, int if key == "reasons" else float).T for key, each in arrays.items()}
    fields: dict[str, Any] = values | {key: entry[key] for key in COSTS}
    plan = Plan(start=start.astimezone(ZoneInfo(zone)) if zone else start, **fields)
    if problem := plan_problem(plan, zones):
        raise ValueError(problem)
    return plan
