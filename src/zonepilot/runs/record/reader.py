"""Reading a run's folder."""

import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from zonepilot.core.decision import Transition
from zonepilot.core.errors import InputError, explain_missing_extras
from zonepilot.core.files import reading, refuse_newer
from zonepilot.core.migration import migrate_run
from zonepilot.core.observation import Site
from zonepilot.core.plan import Plan
from zonepilot.llm.meter import Meter
from zonepilot.plants.registry import PLANTS
from zonepilot.runs.record import calls
from zonepilot.runs.record.header import Header
from zonepilot.runs.record.plans import plan_table, read_plans
from zonepilot.runs.record.progress import read_progress
from zonepilot.runs.record.scores import Tally
from zonepilot.runs.record.step_lines import from_line
from zonepilot.runs.settings import Settings

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT = 1
HEADER, COMPARISON = "run.json", "comparison.npz"
CALLS, STEPS = calls.CALLS, calls.STEPS


class Run:
    """A stored run, as `run` and `load_run` return it: its folder `path`, its `settings` and its `site`.

    `summary` is the object that `--json` prints, and `status` is `running`, `done`, `stopped` or `failed`.
    A run that was killed stays `running` until it is resumed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        header = read_header(self.path)
        with reading(self.path / HEADER):
            self.settings = Settings(**header["settings"])
            self.site = Site(**header["site"])
            self.status: str = header["status"]
            figures = header["summary"] or summary_so_far(self.path, self.site)
            self.summary: dict[str, Any] = {
                "status": self.status,
                "run_dir": str(self.path),
                **figures,
                **{key: header[key] for key in ("baselines", "message", "warnings", "notes")},
            }

    def transitions(self) -> Iterator[Transition]:
        """Every recorded step, read from disk one at a time."""
        return read_steps(self.path)

    @explain_missing_extras()
    def to_pandas(self) -> "DataFrame":
        """A row a step, in SI. A zone's figures are in columns such as `zone_temp_c.NAME`."""
        from zonepilot.runs.record.step_table import step_table

        return step_table(self.site, self.transitions())

    def plans(self) -> Iterator[Plan]:
        """The controller's first plan in each quarter of a day, and a live run's latest."""
        return (plan for _, plan in read_plans(self.path, len(self.site.zones)))

    @explain_missing_extras()
    def plans_to_pandas(self) -> "DataFrame":
        """A row for each plan, period and zone, in SI. Power and costs are the whole building's."""
        return plan_table(self.site.zones, read_plans(self.path, len(self.site.zones)))


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a run's folder, finished or not."""
    return Run(Path(path).expanduser())


def read_header(folder: Path) -> dict[str, Any]:
    path = folder / HEADER
    if not path.is_file():
        raise InputError(
            f"{folder} is not a run's folder: it has no {HEADER}. "
            "If a run was stopped before it began, give its command again."
        )
    with reading(path, "is damaged, or is not a zonepilot run"):
        header: dict[str, Any] = json.loads(path.read_bytes())
        refuse_newer(path, int(header["format"]), FORMAT)
        migrate_run(header)
        if not Header.model_validate_json(json.dumps(header)).site.zones:
            raise ValueError("no zones")
    return header


def refuse_export(folder: Path) -> None:
    """Of what would change it, as though that reached the building."""
    if read_header(folder).get("served"):
        raise InputError(f"{folder} is an export from a service, and only a record. Use `zonepilot serve`.")


class Parts(NamedTuple):
    """What a run says of its plant and controller."""

    controller: str
    is_live: bool
    uses_model: bool
    baselines_note: str | None


def parts_of(run: Run) -> Parts:
    header, plant = read_header(run.path), PLANTS.get(run.settings.plant)
    return Parts(
        controller=header["own"].get("controller") or run.settings.controller,
        is_live=header["live"],
        uses_model=header["uses_model"] or run.summary["prompt_tokens"] is not None,
        baselines_note=plant.baselines_note if plant and "plant" not in header["own"] else None,
    )


def read_steps(folder: Path, skipped: int = 0) -> Iterator[Transition]:
    """A last line with no end was cut off as it was written, and is not a step."""
    path = folder / STEPS
    if not path.exists():
        raise InputError(f"{path} is missing.")
    site = Site(**read_header(folder)["site"])
    with path.open("rb") as lines:
        for number, line in islice(enumerate(lines, 1), skipped, None):
            if not line.endswith(b"\n"):
                return
            with reading(f"{path}, line {number},", "is damaged. Remove it and the lines after it"):
                transition = from_line(line, site)
            yield transition


def summary_so_far(folder: Path, site: Site) -> dict[str, Any]:
    progress, path = read_progress(folder), folder / STEPS
    if path.exists() and progress.get("steps_bytes") == path.stat().st_size:
        return dict(progress["summary"]) | calls.read_calls(folder, Meter()).summary()
    tally = Tally(site.step_s)
    for transition in read_steps(folder):
        tally.add(transition)
    return tally.summary() | calls.read_calls(folder, Meter()).summary()
