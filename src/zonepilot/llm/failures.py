"""What a server's error means. Statuses alone do not say, and every vendor words its body differently."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from typing import Any

from zonepilot.core.text import one_line
from zonepilot.llm.chat import NOTHING_USED, Usage

MAX_QUOTE_CHARS = 300

_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|input token count"
    r"|input tokens exceed|maximum model length|model takes at most",
    re.IGNORECASE,
)
_CONTEXT_SIZE = re.compile(
    r"(?:context (?:length|size|window)(?: is(?: only)?| of)?|model length of|configured limit of"
    r"|tokens allowed|tokens >|model takes at most|\(TPM\): Limit) \(?(\d[\d,]{1,10})",
    re.IGNORECASE,
)
_ABOUT_KEY = re.compile(r"api[ _]key", re.IGNORECASE)
_ABOUT_QUOTA = re.compile(r"credit balance|usage limits|spend(ing)? (limit|cap)", re.IGNORECASE)
_CAP_NAME = re.compile(r"max_(?:completion_)?tokens")
_ABOUT_CAP = re.compile(rf"{_CAP_NAME.pattern}|in the completion|output tokens|tokens per min")
_CAP_REACHED = re.compile(r"could not finish the message|output limit was reached", re.IGNORECASE)
_ABOUT_NAME = re.compile(
    r"unsupported|unknown|unrecogni|unexpected|extra|not (support|permit|allow)|deprecated|same time|both",
    re.IGNORECASE,
)
_ABOUT_SIZE = re.compile(
    r"too (large|high|big)|at most|range|exceed|(less|greater)[ _]than|above|maximum|<=", re.IGNORECASE
)
_RATE = re.compile(r"Limit (\d{1,12}),.{0,40}Requested (\d{1,12})")
_GATEWAY_TIMEOUTS = (504, 524)  # the model behind the gateway may have run
_ABOUT_ROLE = re.compile(
    r"system['\"`]? (role|message|prompt|instruction)|role.{0,60}\bsystem|developer instruction"
    r"|roles must alternate|roles are supported",
    re.IGNORECASE,
)
_DELAY_S = re.compile(r'"retryDelay": "(\d{1,9}(?:\.\d+)?)s"|retry in (\d{1,9}(?:\.\d+)?)s')
_ABOUT_SCHEMA = re.compile(r"response_format|json_schema|--jinja")


class Cause(Enum):
    BUSY = auto()  # worth another try after a wait
    TRANSIENT = auto()  # this call is lost, and the next may not be
    TOO_LONG = auto()
    CAP_REACHED = auto()  # the model ran, and the reply is lost
    KEY = auto()
    QUOTA = auto()
    NOT_FOUND = auto()
    REDIRECT = auto()
    REJECTED = auto()  # this request will never be taken as it is


@dataclass(frozen=True, kw_only=True)
class Failure:
    """`detail` is one bounded line that holds no key. `usage` is None where the call may have been billed.

    `refused_cap` is a name for the cap that the server does not take, whatever its value.
    """

    cause: Cause
    detail: str
    retry_after_s: float | None = None
    context_tokens: int | None = None
    about_cap: bool = False
    refused_cap: str | None = None
    about_role: bool = False
    usage: Usage | None = None


def read_failure(status: int, body: object, headers: Mapping[str, str], key: str | None) -> Failure:
    error = _error_object(body)
    message = str(error.get("message") or error.get("detail") or json.dumps(error))
    codes = f"{error.get('type')} {error.get('code')}"
    # A gateway that has already sent 200 puts the real status in the body.
    code = error.get("code")
    meant_status = code if status == 200 and isinstance(code, int) and code >= 400 else status
    cause = _cause(meant_status, codes, message)
    named = _CAP_NAME.search(f"{message} {error.get('param')}")
    is_name_refused = _ABOUT_NAME.search(message) and not _ABOUT_SIZE.search(message)
    may_be_billed = status in (200, *_GATEWAY_TIMEOUTS) or cause is Cause.CAP_REACHED
    return Failure(
        cause=cause,
        detail=f"HTTP {status}: {quote(message, key) or 'no message'}",
        retry_after_s=_retry_after_s(headers, error),
        context_tokens=_context_tokens(error, message) if cause is Cause.TOO_LONG else None,
        about_cap=bool(named or _ABOUT_CAP.search(message)),
        refused_cap=named[0] if named and is_name_refused else None,
        about_role=bool(_ABOUT_ROLE.search(message)),
        usage=None if may_be_billed else NOTHING_USED,
    )


def quote(text: str, key: str | None) -> str:
    """A server's words as one short line of plain text. The key goes first, so that no half of it stays."""
    return one_line(text.replace(key, "[key]") if key else text, MAX_QUOTE_CHARS)


def _error_object(body: object) -> dict[str, Any]:
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    if isinstance(body, dict) and body.get("error"):
        body = body["error"]
    return body if isinstance(body, dict) else {"message": str(body or " ")}


def _cause(status: int, codes: str, message: str) -> Cause:
    if 300 <= status < 400:
        return Cause.REDIRECT
    if status in (401, 403) or (status == 400 and _ABOUT_KEY.search(message)):  # Gemini answers 400
        return Cause.KEY
    if status == 402 or "insufficient_quota" in codes or _ABOUT_QUOTA.search(message):
        return Cause.QUOTA
    if status == 404:
        return Cause.NOT_FOUND
    if _CAP_REACHED.search(message):
        return Cause.CAP_REACHED
    if status in (408, 409, 429):
        return Cause.TOO_LONG if _passes_rate_limit_alone(message) else Cause.BUSY
    # Some llama-server versions answer 500 to a long prompt, a schema or a role.
    if status == 413 or _TOO_LONG.search(f"{codes} {message}"):
        return Cause.TOO_LONG
    if status >= 500:
        return Cause.REJECTED if _ABOUT_SCHEMA.search(message) or _ABOUT_ROLE.search(message) else Cause.BUSY
    if status < 300 or "content_filter" in codes or "invalid_prompt" in codes:
        return Cause.TRANSIENT
    return Cause.REJECTED


def _passes_rate_limit_alone(message: str) -> bool:
    """No wait helps such a request."""
    rate = _RATE.search(message)
    return int(rate[2]) > int(rate[1]) if rate else "request too large" in message.lower()


def _context_tokens(error: dict[str, Any], message: str) -> int | None:
    size = error.get("n_ctx")  # llama-server
    if not isinstance(size, int):
        match = _CONTEXT_SIZE.search(message)
        size = int(match[1].replace(",", "")) if match else 0
    return size if size > 0 else None


def _retry_after_s(headers: Mapping[str, str], error: dict[str, Any]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            wait_s = float(headers.get(name, "")) / per_second
        except ValueError:
            continue
        if 0 <= wait_s < math.inf:
            return wait_s
    if delay := _DELAY_S.search(json.dumps(error)):  # Gemini sends no header
        return float(delay[1] or delay[2])
    try:
        date = parsedate_tz(headers.get("retry-after", ""))
        return max(0.0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None
