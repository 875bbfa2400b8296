"""The command, in a process of its own."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

from typer.testing import CliRunner

COMMAND = [str(Path(sys.executable).with_name("zonepilot"))]
MAIN = "zonepilot.app.cli.main:main"
PATIENCE_S = 400
CLEAN_PATH = list(sys.path)  # before any test has added a folder of its own modules

forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload(["preloaded", "command"])


def installed(*arguments, stdin="", **environment):
    """Started as a user starts it. For tests of what Python does at its start and its exit."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        env={**os.environ, **environment},
        timeout=PATIENCE_S,
    )


class Forked:
    """The command, under way, in a fork of a process that has done the imports: they take longer than most
    commands do. `program` is the entry point of another to run instead.
    """

    def __init__(self, *arguments, program=MAIN, cwd=".", **environment):
        self.argv, self._folder = [*COMMAND, *map(str, arguments)], tempfile.TemporaryDirectory()
        self._outputs = [Path(self._folder.name, each) for each in ("stdout", "stderr")]
        self._process = fork(self.argv, environment, self._outputs, program, cwd)

    def is_alive(self):
        return self._process.is_alive()

    def send_signal(self, number):
        os.kill(self._process.pid, number)

    def result(self):
        """Once it has ended."""
        self._process.join(PATIENCE_S)
        assert not self.is_alive(), "It never ended."
        printed = (path.read_text() for path in self._outputs)
        return subprocess.CompletedProcess(self.argv, self._process.exitcode, *printed)

    def kill(self):
        self._process.kill()
        self._process.join()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()


def zonepilot(*arguments, **environment):
    with Forked(*arguments, **environment) as command:
        return command.result()


def fork(argv, environment, outputs, program=MAIN, cwd="."):
    """A process that has started, and that writes its two streams to the files `outputs`."""
    given = (argv, {**os.environ, **environment}, CLEAN_PATH, outputs, program, cwd)
    _start_fork_server()
    process = forks.Process(target=_enter, args=given)
    process.start()
    return process


@cache
def _start_fork_server():
    with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(CLEAN_PATH)):  # it is not given `sys.path`
        forkserver.ensure_running()


def _enter(argv, environment, path, outputs, program, cwd):
    sys.argv, sys.path = argv, path
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, output in enumerate(outputs, 1):
        os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT), descriptor)
    assert "preloaded" in sys.modules, "The fork server passes over an import that fails: try preloaded.py."
    resolve_name(program)()


def invoked(*arguments):
    """In this process, which has PyTorch loaded already."""
    return CliRunner().invoke(resolve_name("zonepilot.app.cli.main:app"), [*map(str, arguments)])


def printed_json(*arguments, status=0):
    result = zonepilot(*arguments, "--json")
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def refusal(*arguments):
    """The one line with which bad input is refused."""
    result = zonepilot(*arguments)
    assert result.returncode == 2, result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


def wait_until(condition, seconds=120, pause_s=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(pause_s)
