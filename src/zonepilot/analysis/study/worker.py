"""Each run of a study has a process of its own, with one maths thread.

So a run that crashes takes no other with it, and gives the same result wherever it is made. Importing takes
longer than many runs do, so on Linux a worker imports once, and forks for each run that it is sent.
"""

import gc
import json
import os
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from zonepilot.core.errors import InputError, RunError
from zonepilot.core.text import one_line
from zonepilot.llm.settings import ModelSettings
from zonepilot.runs.execute import run
from zonepilot.runs.record.reader import HEADER, load_run
from zonepilot.runs.settings import Settings

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
) | {"TOKENIZERS_PARALLELISM": "false"}
_LIBRARIES = ("bs4", "genai_prices.data", "scipy.optimize", "sklearn.cluster")  # slow, and safe to fork


class WorkerPool:
    """It has as many workers as threads have called `run` at once."""

    def __init__(self) -> None:
        self._idle: list[subprocess.Popen[str]] = []
        self._imports: list[str] = []

    def run(self, settings: dict[str, Any], module_folders: list[str], cwd: str = ".") -> str | None:
        """Start or resume the run in `settings["out"]`. Returns what went wrong, if anything did."""
        worker = self._take()
        assert worker.stdout is not None
        # Standard input stays open: when it closes, the run knows that the study has died.
        print(json.dumps([settings, module_folders, cwd, self._imports]), file=worker.stdin, flush=True)
        reply: dict[str, Any] = {}
        for line in worker.stdout:
            reply |= json.loads(line)
            if "status" in reply:
                self._idle.append(worker)
                break
        else:
            reply["status"] = worker.wait()
        self._imports = reply.get("imports", self._imports)
        problem: str | None = reply.get("problem", f"The run's process died (exit status {reply['status']}).")
        return problem

    def close(self) -> None:
        while self._idle:
            self._idle.pop().communicate()

    def _take(self) -> subprocess.Popen[str]:
        try:
            return self._idle.pop()
        except IndexError:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | _ONE_THREAD,
                text=True,
            )


def _serve() -> None:
    """A run replies with its problem, and then the worker with the run's exit status."""
    reply = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a user's controller prints is no part of the reply
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run, which must record that it stopped
    for request in sys.stdin.buffer:
        values, module_folders, cwd, imports = json.loads(request)
        if ModelSettings(model=values["model"]).is_served:
            imports += ["zonepilot.llm.server", "openai.resources.chat"]
        for name in imports:
            with suppress(ImportError):  # which the run reports
                import_module(name)
        gc.freeze()  # or every run would copy the memory that it shares with this process
        if sys.platform != "linux" or not (child := os.fork()):  # macOS's libraries are not safe to fork
            problem = _attempt(values, module_folders, cwd)
            print(json.dumps({"problem": problem, "imports": _imported()}), file=reply, flush=True)
            return
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(json.dumps({"status": status}), file=reply, flush=True)


def _imported() -> list[str]:
    """What this run has imported, for the workers to import before the next. PyTorch is left to each run."""
    own = [] if "torch" in sys.modules else [each for each in [*sys.modules] if each.startswith("zonepilot.")]
    return own + [each for each in _LIBRARIES if each in sys.modules]


def _attempt(values: dict[str, Any], module_folders: list[str], cwd: str) -> str | None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_with_study, daemon=True).start()
    np.random.seed()  # noqa: NPY002  # or a user's unseeded draws would be the same in every fork
    os.chdir(cwd)
    sys.path += module_folders
    try:
        _start_or_resume(Settings(**values), Path(values["out"]))
    except KeyboardInterrupt:
        return "Interrupted."
    except (InputError, RunError) as error:
        return one_line(error)
    except Exception as error:  # only our own messages are known to hold no secret
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}."
    return None


def _stop_with_study() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGINT)


def _start_or_resume(settings: Settings, folder: Path) -> None:
    if (folder / HEADER).exists():
        stored = load_run(folder)
        stored.settings = settings  # the same but for the budget, and where its inputs lie
        run(stored)
    else:
        run(settings)


if __name__ == "__main__":
    _serve()
