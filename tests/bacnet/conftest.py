from contextlib import ExitStack, closing

import pytest
from rehearsed import Rehearsed


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Serves a device, with whatever is given, and closes it after the test."""
    monkeypatch.setenv("ZONEPILOT_STATE", str(tmp_path / "state"))
    with ExitStack() as stack:
        yield lambda **values: stack.enter_context(closing(Rehearsed(**values)))
