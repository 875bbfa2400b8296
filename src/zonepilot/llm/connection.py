"""Sends a chat request, and tries again while the server is busy, all before one deadline."""

import json
import random
import threading
import time
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import Any

import httpx2
import openai

from zonepilot.llm.chat import NOTHING_USED, ChatReply, Usage
from zonepilot.llm.completion import read_completion, read_usage
from zonepilot.llm.failures import Cause, Failure, quote, read_failure
from zonepilot.llm.profiles import Profile

MAX_BODY_BYTES = 8_000_000
_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 30.0
_TIMED_OUT = Failure(cause=Cause.TRANSIENT, detail="no reply in time; chat.timeout_s sets the limit")


class Connection:
    def __init__(self, profile: Profile, key: str | None, retries: int) -> None:
        self._key = key
        self._retries = retries
        self._client = openai.OpenAI(
            base_url=profile.base_url,
            api_key="unused",  # or the SDK reads OPENAI_API_KEY, whatever the address
            max_retries=0,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        self._headers: dict[str, str | openai.Omit] = {}
        if profile.provider != "openai":
            # The SDK adds OpenAI's organisation, project and custom headers from the environment.
            names = {name.title() for name in self._client.default_headers}
            self._headers = dict.fromkeys(names - {"Accept", "Content-Type", "User-Agent"}, openai.omit)
        self._headers["Authorization"] = f"Bearer {key}" if key else openai.omit

    def send(self, body: dict[str, Any], deadline: float, pay_once: bool) -> ChatReply | Failure:
        """`deadline` is on the clock of `time.monotonic`. `pay_once` retries only what was surely free."""
        tries = 0
        while True:
            result = self._try_before(body, deadline)
            tries += 1
            if isinstance(result, ChatReply) or result.cause is not Cause.BUSY:
                return result
            may_repeat = result.usage == NOTHING_USED or (result.usage is None and not pay_once)
            if tries > self._retries or not may_repeat:
                return replace(result, detail=f"{result.detail}; tries: {tries}")
            wait_s = result.retry_after_s
            if wait_s is None:
                wait_s = min(_FIRST_WAIT_S * 2 ** (tries - 1), _LONGEST_WAIT_S) * _jitter()
            if time.monotonic() + wait_s >= deadline:
                return replace(
                    result, detail=f"{result.detail}; a wait of {wait_s:.3g} s would pass chat.timeout_s"
                )
            time.sleep(wait_s)

    def _try_before(self, body: dict[str, Any], deadline: float) -> ChatReply | Failure:
        # The SDK's timeout is for each read, and does not cover a name look-up. Only a wait from
        # outside bounds the whole. The thread is a daemon so that Ctrl-C need not wait for it.
        timeout_s = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
        if timeout_s <= 0:
            return _TIMED_OUT
        result: Future[ChatReply | Failure] = Future()

        def work() -> None:
            try:
                result.set_result(self._try(body, timeout_s))
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return result.result() if wait([result], timeout_s).done else _TIMED_OUT

    def _try(self, body: dict[str, Any], timeout_s: float) -> ChatReply | Failure:
        deadline = time.monotonic() + timeout_s
        create = self._client.chat.completions.with_streaming_response.create
        data = bytearray()
        try:
            with create(**body, extra_headers=self._headers, timeout=timeout_s) as response:
                for chunk in response.iter_bytes():
                    data += chunk
                    if time.monotonic() > deadline:
                        return _TIMED_OUT
                    if len(data) > MAX_BODY_BYTES:
                        return Failure(
                            cause=Cause.TRANSIENT, detail=f"a reply of over {MAX_BODY_BYTES:,} bytes"
                        )
        except openai.APIStatusError as error:
            return read_failure(error.status_code, error.body, error.response.headers, self._key)
        except (openai.APITimeoutError, httpx2.TimeoutException):
            return _TIMED_OUT
        except (openai.APIConnectionError, httpx2.RequestError) as error:
            reason = quote(str(error.__cause__ or error), self._key)
            usage = NOTHING_USED if isinstance(error.__cause__, httpx2.ConnectError) else None
            return Failure(cause=Cause.BUSY, detail=f"the connection failed: {reason}", usage=usage)
        content = _decode(data)
        if reply := read_completion(content, self._key, has_tools="tools" in body):
            return reply
        failure, usage = read_failure(200, content, response.headers, self._key), read_usage(content)
        return failure if usage == Usage() else replace(failure, usage=usage)


def _decode(data: bytearray) -> object:
    text = data.decode(errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _jitter() -> float:
    """Keeps parallel runs from retrying in step. It leaves the global generator alone."""
    return random.SystemRandom().uniform(0.75, 1.0)
