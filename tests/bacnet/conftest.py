import gc
from contextlib import ExitStack, closing

import pytest
from rehearsed import Rehearsed


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Serves a device, with whatever is given, and closes it after the test."""
    monkeypatch.setenv("ZONEPILOT_STATE", str(tmp_path / "state"))
    # The device keeps real time, and a full garbage collection of the suite can stall it for three steps.
    gc.freeze()
    with ExitStack() as stack:
        stack.callback(gc.unfreeze)
        yield lambda **values: stack.enter_context(closing(Rehearsed(**values)))
