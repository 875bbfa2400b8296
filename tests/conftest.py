import gc
import signal
from contextlib import ExitStack, closing

import pytest
from boptest_server import StandIn
from rehearsed import Rehearsed

# In the background or under nohup, the runner ignores or blocks signals, and so would the commands that
# it starts. A handler is not inherited, and one that does nothing leaves the runner itself as deaf as it was.
SENT = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]
for number in SENT:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.default_int_handler if number == signal.SIGINT else lambda *_: None)
if hasattr(signal, "pthread_sigmask"):
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SENT)

gc.set_threshold(20_000)  # the usual 700 has the imports' objects searched again and again


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZONEPILOT_CACHE", str(folder))
        yield folder


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def boptest():
    """Serves a stand-in for BOPTEST, with whatever is given, and closes it after the test."""
    with ExitStack() as stack:
        yield lambda **values: stack.enter_context(closing(StandIn(**values)))


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Serves a device, with whatever is given, and closes it after the test."""
    monkeypatch.setenv("ZONEPILOT_STATE", str(tmp_path / "state"))
    with ExitStack() as stack:
        yield lambda **values: stack.enter_context(closing(Rehearsed(**values)))
