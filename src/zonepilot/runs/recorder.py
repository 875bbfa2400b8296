"""Writing a run's folder, so that a kill at any moment leaves one that can be resumed."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.decision import Transition
from zonepilot.core.errors import InputError
from zonepilot.core.files import refuse_occupied, write_atomically
from zonepilot.runs.record import COMPARISON, FORMAT, HEADER, STEPS
from zonepilot.runs.step_lines import to_line


def refuse_taken(out: Path | None) -> None:
    if out is not None and (out / HEADER).exists():
        raise InputError(f"{out} already holds a run. Choose another --out, or finish it with --resume.")
    if out is not None:
        refuse_occupied(out, "Choose another --out.")


def claim_folder(out: Path | None, label: str) -> Path:
    """A folder that no other run has, with an empty steps file."""
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{re.sub(r'[^A-Za-z0-9_]+', '-', label)[:60]}"
    for attempt in count(1):
        folder = out or Path.cwd() / "runs" / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / STEPS).touch(exist_ok=False)
            break
        except OSError as error:
            if not (folder / STEPS).is_file():
                raise InputError(f"Cannot create the run's folder {folder}: {error.strerror}.") from None
            refuse_taken(out)
    return folder


class Recorder:
    def __init__(self, folder: Path, header: dict[str, Any], steps: BinaryIO) -> None:
        self.folder = folder
        self._header = header
        self._steps = steps

    def add(self, transition: Transition) -> None:
        self._steps.write(to_line(transition))
        self._steps.flush()

    def set_status(self, status: str, message: str | None = None, **results: Any) -> None:
        state: dict[str, Any] = {
            "status": status,
            "message": message,
            "summary": None,
            "baselines": None,
            "warnings": [],
        }
        header = {"format": FORMAT, **self._header, **state, **results}
        write_atomically(self.folder / HEADER, json.dumps(header, indent=1).encode() + b"\n")

    def save_series(self, series: dict[str, Floats]) -> None:
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, format=np.array(FORMAT), **series)
        write_atomically(self.folder / COMPARISON, content.getvalue())


@contextmanager
def recording(folder: Path, header: dict[str, Any]) -> Iterator[Recorder]:
    """Mark the run as running, and append after its last whole line."""
    with (folder / STEPS).open("r+b") as steps:
        steps.seek(sum(len(line) for line in steps if line.endswith(b"\n")))
        steps.truncate()
        (folder / COMPARISON).unlink(missing_ok=True)
        recorder = Recorder(folder, header, steps)
        recorder.set_status("running")
        yield recorder
