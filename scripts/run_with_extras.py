"""The `zonepilot` command for make: it installs an extra that the job lacks, and starts again.

A missing extra is found before any long work, and before a run's folder is made.
"""

import importlib
import os
import subprocess
import sys
from pathlib import Path

from zonepilot.app.cli.main import invoke, main
from zonepilot.core.errors import MissingExtraError, RunError, require

ROOT = Path(__file__).parents[1]


def invoke_with_extras() -> int | None:
    try:
        return invoke()
    except MissingExtraError as missing:
        print(f'Installing the extra "{missing.extra}", which this job needs.', file=sys.stderr)
        pip = [sys.executable, "-m", "pip", "install", "--constraint", "constraints.txt"]
        if subprocess.call([*pip, "--editable", f".[{missing.extra}]"], cwd=ROOT, stdout=sys.stderr):
            raise RunError(f'pip could not install the extra "{missing.extra}". See above.') from None
        importlib.invalidate_caches()
        require(missing.name)  # or it would start again for ever
        os.execv(sys.executable, [sys.executable, *sys.argv])


if __name__ == "__main__":
    main(invoke_with_extras)
