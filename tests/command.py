"""The command, in a process of its own."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from zonepilot.app.cli.main import main

COMMAND = [str(Path(sys.executable).with_name("zonepilot"))]
PATIENCE_S = 400
CLEAN_PATH = list(sys.path)  # before any test has added a folder of its own modules

forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload(
    [
        "zonepilot.app.cli.main",
        "zonepilot.app.service.serving",
        "zonepilot.analysis.study.api",
        "zonepilot.analysis.report.page",
        "zonepilot.plants.bacnet.opening",
        "zonepilot.plants.boptest.plant",
        "zonepilot.plants.energyplus.plant",
        "bs4",
        "openai",
        "pandas",
        "sklearn.cluster",
    ]
)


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


def zonepilot(*arguments, **environment):
    """Forked from a process that has done the imports, which take longer than most commands do."""
    argv = [*COMMAND, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "stdout"), Path(folder, "stderr")]
        process = forks.Process(target=enter, args=(argv, {**os.environ, **environment}, CLEAN_PATH, outputs))
        process.start()
        try:
            process.join(PATIENCE_S)
            assert process.exitcode is not None, "It never ended."
        finally:
            process.kill()
        return subprocess.CompletedProcess(argv, process.exitcode, *(path.read_text() for path in outputs))


def enter(argv, environment, path, outputs):
    sys.argv, sys.path = argv, path
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, output in enumerate(outputs, 1):
        os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT), descriptor)
    main()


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
