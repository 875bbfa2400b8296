"""Requests to Home Assistant. No error repeats what was sent, since that has the token."""

import os
import re
import time
from typing import Any, ClassVar

import httpx2

from zonepilot.core.errors import InputError, RunError
from zonepilot.core.text import one_line
from zonepilot.plants.homeassistant.settings import HomeAssistantSettings

_TIMEOUT = httpx2.Timeout(30, connect=5)
_REFUSAL_STANDS_S = 6 * 3600


class ApiError(RunError):
    """Home Assistant answered that it would not, with this HTTP `status`."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class UnreachableError(ApiError):
    pass


class TokenError(ApiError):
    pass


class Api:
    """Any thread may use it. It follows no redirect and uses no proxy, so the token goes nowhere else."""

    # By address. Each try with a bad token is a failed login, and a few may get this machine banned.
    _refused_at: ClassVar[dict[tuple[str, str], float]] = {}

    def __init__(self, site: HomeAssistantSettings) -> None:
        self._url, self._variable = str(site.url).rstrip("/"), site.token_env
        self._token = os.environ.get(site.token_env, "").strip()
        if not re.fullmatch(r"[\w.~+/=-]+", self._token, re.ASCII):
            raise InputError(
                f"Set {site.token_env} to a long-lived access token, and nothing else. "
                "Make one in Home Assistant, under your profile's Security tab."
            )
        self._client = httpx2.Client(
            base_url=f"{self._url}/api/",
            headers={"Authorization": f"Bearer {self._token}"},
            timeout=_TIMEOUT,
            transport=httpx2.HTTPTransport(),
        )

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **query: str) -> Any:
        return self._request("GET", path, params=query or None)

    def post(self, path: str, body: dict[str, Any]) -> Any:
        """A user who may only read gets an `ApiError`, since the token is sound."""
        return self._request("POST", path, json=body)

    def _request(self, method: str, path: str, **content: Any) -> Any:
        refusal = TokenError(
            f"Home Assistant refuses the token in {self._variable}. Make a new one, and start again."
        )
        if time.monotonic() < self._refused_at.get((self._url, self._token), -1e9) + _REFUSAL_STANDS_S:
            raise refusal
        try:
            response = self._client.request(method, path, **content)
        except httpx2.HTTPError as error:
            raise UnreachableError(
                f"Home Assistant cannot be reached at {self._url} ({type(error).__name__})."
            ) from None
        status = response.status_code
        if status == 401 and method == "GET":
            self._refused_at[self._url, self._token] = time.monotonic()
            raise refusal
        if status == 403:
            raise TokenError("Home Assistant has banned this machine. Take it out of its ip_bans.yaml.")
        if status in (502, 503, 504):  # from a proxy in front of it
            raise UnreachableError(f"Home Assistant cannot be reached at {self._url} (status {status}).")
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not response.is_success or answer is None:
            why = answer.get("message", "") if isinstance(answer, dict) else ""
            why = one_line(str(why).replace(self._token, ""), 200).rstrip(".")
            raise ApiError(f"{self._url} answers with status {status}{why and ': '}{why}.", status)
        return answer

    def config(self) -> dict[str, Any]:
        try:
            config = self.get("config")
        except (UnreachableError, TokenError):
            raise
        except ApiError as error:
            raise UnreachableError(f"{error} It is starting, or that is not its own address.") from None
        if not isinstance(config, dict) or config.get("state") != "RUNNING":
            raise UnreachableError(f"Home Assistant at {self._url} is starting or stopping.")
        return config

    def states(self) -> dict[str, Any]:
        return {each["entity_id"]: each for each in self.get("states")}
