import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from zonepilot.core.text import one_line
from zonepilot.runs.webhook import Webhook

Alarms = dict[str, dict[str, Any]]
"""By key: its `source`, its `text`, and the timestamp `since` which it has been open."""
_log = logging.getLogger(__name__)


class OpenAlarms:
    """Logs and posts each alarm as it is raised and as it clears. Any thread may tell it, and none waits.

    `on_change` is given those that were raised and those that cleared, in order, and must not wait either.
    """

    def __init__(self, earlier: Alarms, on_change: Callable[[Alarms, Alarms], object]) -> None:
        self.open, self._on_change, self._lock = earlier, on_change, threading.Lock()
        self.site = ""
        self.webhook: Webhook | None = None

    def source(self, name: str, is_logged: bool = False) -> Callable[[dict[str, str]], None]:
        """To be called with all of one source's open alarms. `is_logged` if it logs them itself."""
        return partial(self._update, name, is_logged)

    def _update(self, source: str, is_logged: bool, alarms: dict[str, str]) -> None:
        with self._lock:
            before = {key: each for key, each in self.open.items() if each["source"] == source}
            cleared = {key: each for key, each in before.items() if key not in alarms}
            raised: Alarms = {
                key: {"source": source, "text": one_line(text), "since": time.time()}
                for key, text in alarms.items()
                if key not in before
            }
            if not (raised or cleared):
                return
            self.open = {key: each for key, each in self.open.items() if key not in cleared} | raised
            self._on_change(raised, cleared)
        new, gone = ({key: each["text"] for key, each in group.items()} for group in (raised, cleared))
        for text in () if is_logged else new.values():
            _log.warning("%s", text)
        for text in () if is_logged else gone.values():
            _log.info("Cleared: %s", text)
        if self.webhook:
            self.webhook.post(one_line(self.site), new, gone)
