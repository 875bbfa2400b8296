"""Whether steps are being taken, and on time."""

import logging
import os
import time
from collections import Counter
from typing import Literal

from zonepilot.core.errors import InputError
from zonepilot.core.secret_urls import hide_http_logs
from zonepilot.llm.settings import is_web_address

Status = Literal["starting", "running", "stalled", "stopped"]
_GRACE_S, _HEARTBEAT_S, _TIMEOUT_S = 10.0, 60.0, 10.0
_log = logging.getLogger(__name__)


class Health:
    """The counts are since the process began. A step is late if it was commanded only after its end."""

    def __init__(self) -> None:
        self._status: Status = "starting"
        self._due = self.stepped_at = self.decision_s = 0.0
        self.late_steps, self.decisions = 0, Counter[str]()

    @property
    def status(self) -> Status:
        return "stalled" if self._status == "running" and time.monotonic() > self._due else self._status

    def stepped(self, real_step_s: float, deadline_s: float) -> None:
        """The next is due after this one and a decision, which has a deadline."""
        self._due = time.monotonic() + real_step_s + deadline_s + _GRACE_S
        self._status, self.stepped_at = "running", time.time()

    def stopped(self) -> None:
        self._status = "stopped"


def heartbeat_url(variable: str | None) -> str | None:
    """It is a secret, so it comes from the environment and is never logged."""
    if variable and not is_web_address(os.environ.get(variable, "").strip()):
        raise InputError(f"service.heartbeat_env names {variable}, which must hold an http(s) address.")
    return variable and os.environ[variable].strip()


def beat(url: str | None, health: Health) -> float:
    """Returns the seconds until the next."""
    if not (url and health.status == "running"):
        return 1.0
    import httpx2

    hide_http_logs()
    try:
        with httpx2.stream("GET", url, timeout=_TIMEOUT_S) as response:
            problem = "" if response.is_success else f"it answers with status {response.status_code}"
    except Exception as error:
        problem = type(error).__name__
    if problem:
        _log.warning("The heartbeat URL could not be called: %s.", problem)
    return _HEARTBEAT_S
