"""The installed command, run as a user runs it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

COMMAND = [str(Path(sys.executable).with_name("zonepilot"))]


def zonepilot(*arguments, stdin="", **environment):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        env={**os.environ, **environment},
        timeout=400,
    )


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


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
