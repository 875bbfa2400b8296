"""A live run's open alarms and its figures so far, kept where `zonepilot status` can see them."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from zonepilot.core.errors import WriteError
from zonepilot.runs.open_alarms import OpenAlarms
from zonepilot.runs.record.progress import read_progress, write_progress
from zonepilot.runs.webhook import Webhook


class Monitor:
    """Any thread may tell it of alarms, and none waits: a thread of its own does the writing.

    A resumed run takes up the alarms that were open, and so raises none twice.
    """

    def __init__(self, folder: Path, site: str, step_s: float, webhook: Webhook | None) -> None:
        self._folder, self._webhook = folder, webhook
        self._state: dict[str, Any] = {"alarms": {}} | read_progress(folder)
        self._lock, self._changed, self._is_over = threading.Lock(), threading.Event(), False
        self._alarms = OpenAlarms(self._state["alarms"], lambda raised, cleared: self._changed.set())
        self._alarms.site, self._alarms.webhook, self.source = site, webhook, self._alarms.source
        self.stepped(real_step_s=step_s)
        self._thread = threading.Thread(target=self._keep, daemon=True)
        self._thread.start()
        if webhook:
            webhook.start()

    def stepped(self, **figures: Any) -> None:
        with self._lock:
            self._state |= figures | {"acted": time.time()}
        self._changed.set()

    def close(self) -> None:
        self._is_over = True
        self._changed.set()
        self._thread.join(5)
        if self._webhook:
            self._webhook.close()

    def _keep(self) -> None:
        is_last = False
        while not is_last and self._changed.wait():
            self._changed.clear()
            is_last = self._is_over
            with self._lock:
                state = self._state | {"alarms": self._alarms.open}
            with suppress(WriteError):  # the record meets a full disk too, and tells of it
                write_progress(self._folder, state)
