"""A study's folder: `study.json` says which run stands for each cell, and the runs hold the figures."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from zonepilot.core.errors import InputError
from zonepilot.core.files import refuse_newer, write_atomically
from zonepilot.runs.record import load_run

FORMAT = 1
HEADER, RUNS = "study.json", "runs"


@dataclass(frozen=True, kw_only=True)
class Episode:
    """`run` names a folder under `runs/`, and `problem` says why that run is not done."""

    scenario: str
    controller: str
    variant: str
    start: str
    seed: int
    run: str
    problem: str | None = None


@dataclass(frozen=True, kw_only=True)
class StudyRecord:
    """`reference` names the controller and variant that differences are from; None is a row's own."""

    title: str
    reference: dict[str, str | None]
    episodes: list[Episode]


def save_study(folder: Path, record: StudyRecord) -> None:
    content = json.dumps({"format": FORMAT, **asdict(record)}, indent=1)
    write_atomically(folder / HEADER, content.encode() + b"\n")


def load_study(folder: Path) -> StudyRecord:
    path = folder / HEADER
    try:
        header = json.loads(path.read_bytes())
        refuse_newer(path, header["format"], FORMAT)
        episodes = [Episode(**each) for each in header["episodes"]]
        return StudyRecord(title=header["title"], reference=header["reference"], episodes=episodes)
    except OSError as error:
        raise InputError(
            f"{folder} is not a study's folder: cannot read {HEADER} ({error.strerror})."
        ) from None
    except (KeyError, TypeError, UnicodeDecodeError, json.JSONDecodeError):
        raise InputError(f"{path} is damaged.") from None


def stored_summary(run: Path) -> dict[str, Any] | None:
    """None where the run has not begun, or cannot be read."""
    try:
        return load_run(run).summary
    except InputError:
        return None
