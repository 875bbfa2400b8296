"""Where a study's runs are made: here, or on a Dask cluster that shares no disk with us."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any, Protocol

from zonepilot.core.errors import InputError, RunError
from zonepilot.core.files import write_atomically
from zonepilot.core.fingerprint import code_fingerprint
from zonepilot.core.text import one_line
from zonepilot.runs.record import COMPARISON, HEADER, STEPS
from zonepilot.runs.settings import Settings
from zonepilot.study.plan import Job, portable
from zonepilot.study.worker import run_apart

Files = dict[str, bytes]
_RECORD = (STEPS, COMPARISON, HEADER)  # the header last, since it says that the rest is there


class Place(Protocol):
    @property
    def capacity(self) -> int:
        """How many runs it can make at once."""

    def run(self, job: Job, settings: Settings) -> str | None:
        """Make or finish the run in `settings.out`. Returns what went wrong, if anything did."""

    def close(self) -> None:
        """Stop whatever is still going."""


class Here:
    def __init__(self, module_folders: list[str]) -> None:
        self._module_folders = module_folders
        self.capacity = (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        )

    def run(self, job: Job, settings: Settings) -> str | None:
        return run_apart(settings.model_dump(mode="json"), self._module_folders)

    def close(self) -> None:
        pass


class Cluster:
    """A run's inputs travel with its task, and its record comes back with the result."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('--cluster needs Dask: install zonepilot with the extra "cluster".') from None
        try:
            self._client = Client(address, set_as_default=False, timeout=20)
        except ValueError as error:
            raise InputError(
                f"--cluster takes an address such as tcp://HOST:8786: {one_line(error)}"
            ) from None
        except OSError:
            raise RunError(f"No Dask scheduler answers at {address}.") from None
        self.capacity = sum(self._client.nthreads().values())
        if not self.capacity:
            self.close()
            raise RunError(f"The Dask scheduler at {address} has no workers.")

    def run(self, job: Job, settings: Settings) -> str | None:
        assert settings.out is not None
        inputs = {name: path.read_bytes() for name, path in job.files.items()}
        parcel = _Parcel(settings.model_dump(mode="json"), inputs, _read_record(settings.out))
        try:
            problem, record = self._client.submit(parcel, pure=False).result()
        except Exception as error:  # the task killed its workers, or the cluster went away
            return f"The cluster failed: {one_line(repr(error), 200)}"
        if HEADER in record:
            header = json.loads(record[HEADER]) | {"settings": settings.model_dump(mode="json")}
            _write_record(settings.out, record | {HEADER: json.dumps(header, indent=1).encode() + b"\n"})
        return str(problem) if problem else None

    def close(self) -> None:
        self._client.close()


class _Parcel:
    """A task. It runs on a worker, in a folder that it then removes."""

    def __init__(self, settings: dict[str, Any], inputs: Files, record: Files) -> None:
        self._settings, self._inputs, self._record = settings, inputs, record
        self._code = code_fingerprint()

    def __call__(self) -> tuple[str | None, Files]:
        if code_fingerprint() != self._code:
            return "The worker has another version of zonepilot. Install the same one there.", {}
        with tempfile.TemporaryDirectory() as temporary:
            root = Path(temporary)
            for name, content in self._inputs.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(content)
            out = root / ".run"
            _write_record(out, self._record)
            settings = portable(Settings(**self._settings), root) | {"out": str(out)}
            return run_apart(settings, [temporary]), _read_record(out)


def _read_record(folder: Path) -> Files:
    return {name: (folder / name).read_bytes() for name in _RECORD if (folder / name).exists()}


def _write_record(folder: Path, record: Files) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in _RECORD:
        if name in record:
            write_atomically(folder / name, record[name])
