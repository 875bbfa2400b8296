"""Our end of the engine's process: its folder, its pipes, and why it stopped."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.core.errors import InputError, RunError
from zonepilot.core.text import one_line
from zonepilot.plants.energyplus import engine
from zonepilot.plants.energyplus.formats import Model

_ERROR = re.compile(r"\*\* +(?:Severe|Fatal) +\*\* (.*(?:\n.*\*\* +~~~ +\*\*.*){0,2})")
_NOISE = re.compile(
    "Errors occurred on processing|Final processing|Preceding condition|Program terminat|following line|^~~~",
    re.IGNORECASE,
)
_RUN = (
    "import sys; from pyenergyplus.api import EnergyPlusAPI; api = EnergyPlusAPI(); "
    "sys.exit(api.runtime.run_energyplus(api.state_manager.new_state(), sys.argv[1:]))"
)
_PLACE_IN_OUR_COPY = re.compile(r"^Line: \d+(?: Index: \d+)?(?: -)? *")


class EngineProcess:
    """`path` is the user's file, from which `model` was made. `air` has the arguments of `engine_air.Air`."""

    def __init__(self, path: Path, model: Model, epw: bytes, step_s: int, air: dict[str, Any] | None) -> None:
        self._path, self._model, self._version = path, model, ""
        folder = self._folder = Path(tempfile.mkdtemp(prefix="zonepilot-"))
        (folder / "air.json").write_text(json.dumps(air), encoding="utf-8")
        arguments = [str(step_s), str(folder / "air.json"), *_inputs(folder, model, epw)]
        with (folder / "console.txt").open("w") as console:
            self._process = subprocess.Popen(
                [sys.executable, "-P", engine.__file__, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=console,
                cwd=path.parent,  # where the files that a model names are looked for
                text=True,
                start_new_session=True,  # Ctrl-C is the run's to handle
            )
        self.close = weakref.finalize(self, _stop_and_clean_up, self._process, folder)

    def start(self) -> Any:
        """Waits for sizing and warm-up, and gives the building as they leave it."""
        self._version = _minor(self._reply(InputError)["version"])
        return self._reply(InputError)

    def step(self, **commands: object) -> Any:
        """They are as `engine.py` reads them."""
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # its error file then says why
            print(json.dumps(commands), file=self._process.stdin, flush=True)
        return self._reply(RunError)

    @property
    def version_mismatch(self) -> str:
        """Empty where there is none. The engine tries any model, though fields move between versions."""
        own = _minor(self._model.version)
        if not own or not self._version or own == self._version:
            return ""
        is_older = [*map(int, own.split("."))] < [*map(int, self._version.split("."))]
        fix = "Convert it with EnergyPlus's IDFVersionUpdater" if is_older else f"Save it for {self._version}"
        return f"{self._path.name} is for EnergyPlus {own}, and this engine is {self._version}. {fix}."

    def _reply(self, failure: type[Exception]) -> Any:
        assert self._process.stdout is not None
        if line := self._process.stdout.readline():
            return json.loads(line)
        status = self._process.wait()
        cause = one_line(self._cause(), 600) or f"exit status {status}"
        raise failure(f"{self.version_mismatch} EnergyPlus stopped on {self._path.stem}: {cause}".lstrip())

    def _cause(self) -> str:
        log = "".join(path.read_text(errors="replace") for path in self._folder.glob("eplusout.err"))
        errors = [" ".join(re.sub(r"\*\* +~~~ +\*\*", "", each).split()) for each in _ERROR.findall(log)]
        causes = [each for each in errors if not _NOISE.search(each)] or errors
        located = [self._located(each) for each in causes[:2]]
        return " ".join(located) or (self._folder / "console.txt").read_text(errors="replace")[-300:]

    def _located(self, error: str) -> str:
        line = self._model.line_of(error)
        return (f"{self._path.name}, line {line}: " if line else "") + _PLACE_IN_OUR_COPY.sub("", error)


def schedule_values(path: Path, model: Model, epw: bytes) -> dict[str, Floats]:
    """By name, the schedules that a model reports. `path` is the user's file, from which it was made."""
    with tempfile.TemporaryDirectory(prefix="zonepilot-") as name:
        folder = Path(name)
        arguments = [sys.executable, "-P", "-c", _RUN, *_inputs(folder, model, epw)]
        if subprocess.run(arguments, cwd=path.parent, capture_output=True, check=False).returncode:
            raise InputError(
                f"EnergyPlus cannot work out the schedules of {path.name} alone. Give --comfort."
            )
        report = (folder / "eplusout.eso").read_text(encoding="utf-8", errors="replace")
    heading, _, rows = report.partition("End of Data Dictionary")
    numbers, values = np.array(re.findall(r"(?m)^(\d+),([^,\n]+)$", rows), float).reshape(-1, 2).T
    names = re.findall(r"(?m)^(\d+),1,(.+),Schedule Value ", heading)
    return {schedule.upper(): values[numbers == int(number)] for number, schedule in names}


def _inputs(folder: Path, model: Model, epw: bytes) -> list[str]:
    """Writes them, and gives the engine's arguments."""
    copy = folder / f"model{model.suffix}"
    copy.write_text(model.text(), encoding="utf-8")
    (folder / "weather.epw").write_bytes(epw)
    return ["-d", str(folder), "-w", str(folder / "weather.epw"), str(copy)]


def _minor(version: str) -> str:
    """25.2, from 25.2.0 and whatever follows."""
    match = re.match(r"(\d{1,4})(?:\.(\d{1,4}))?", version)
    return f"{int(match[1])}.{int(match[2] or 0)}" if match else ""


def _stop_and_clean_up(process: subprocess.Popen[str], folder: Path) -> None:
    process.kill()
    with suppress(OSError):
        process.communicate()
    shutil.rmtree(folder, ignore_errors=True)
