"""What an endpoint's error means: try again, give up this call, or halt the job."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from msgspec import Struct

from unitledger.events.messages import Usage
from unitledger.runtime.models.base import CallError, Remedy
from unitledger.runtime.models.http import Response

_LONGEST_WAIT_S = 24 * 3600
_LONGEST_TEXT = 4000

# Causes that no status tells apart, so they are known by their words. The first match holds.
_BY_WORDS: tuple[tuple[str, Remedy, str], ...] = (
    (
        "The account has no credit left, or has reached its spending limit",
        "halt",
        r"insufficient[_ ](quota|credit|balance)|credit[_ ]balance|spend(ing)?[_ ](limit|cap)|billing_error"
        r"|billing_hard_limit|usage_limit_exceeded|api usage (limit|threshold)",
    ),
    (
        "The prompt is too long for the model's context",
        "skip",
        r"context[_ ](length|size|window|limit)|(prompt|input) is too (long|large|big)|maximum model length",
    ),
    ("The call is larger than the account's rate limit", "skip", r"request too large for"),
    (
        "The provider's content filter blocked the call",
        "skip",
        r"content[_ ](filter|policy|management policy|exists risk)|flagged",
    ),
    (
        "The endpoint does not know the model",
        "halt",
        r"model_not_found|invalid[_ ]model|unknown[_ ]model|not a valid model|model not exist"
        r"|\bmodel \S+ (not found|does not exist)",
    ),
    ("The endpoint did not accept the key", "halt", r"invalid_api_key|api key not valid"),
)
_BY_STATUS: dict[int, tuple[str, Remedy]] = {
    401: ("The endpoint did not accept the key; check api_key_env", "halt"),
    402: ("The account has no credit left", "halt"),
    403: ("The endpoint denied access", "halt"),
    404: ("The endpoint does not know the model or the path; check model and url", "halt"),
    405: ("The address takes no calls; check url", "halt"),
    407: ("The proxy did not accept its credentials", "halt"),
    408: ("The endpoint timed out", "retry"),
    409: ("The endpoint was busy", "retry"),
    410: ("The model has been retired", "halt"),
    413: ("The prompt is too large for the endpoint", "skip"),
    429: ("The endpoint's rate limit was reached", "retry"),
    529: ("The endpoint is overloaded", "retry"),
}
_STATUS_OF_TYPE = {
    "authentication_error": 401,
    "rate_limit_error": 429,
    "api_error": 500,
    "server_error": 500,
    "overloaded_error": 529,
}
_DOWN = (502, 503)  # not 504: one slow prompt can cause that
_TURNED_AWAY = (501, 503, 529)  # the server errors that come before any work
# Other fields can quote the prompt, and a document's words must not decide what an error means.
_TELLING_FIELDS = ("error", "message", "detail", "msg", "metadata", "raw", "details", "error_code")
_NAMING_FIELDS = ("type", "code", "param", "loc")


class Fault(Struct, frozen=True):
    """An error as the endpoint reported it."""

    response: Response
    status: int  # the one in the body, when an error comes under HTTP 200
    text: str

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.text, re.IGNORECASE) is not None

    @property
    def has_known_cause(self) -> bool:
        return any(self.says(pattern) for _, _, pattern in _BY_WORDS)

    def diagnose(self) -> tuple[str, Remedy]:
        for cause, remedy, pattern in _BY_WORDS:
            if self.status not in (401, 402) and self.says(pattern):
                return cause, remedy
        cause, remedy = self._by_status()
        match self.response.headers.get("x-should-retry"):
            case "true":
                return cause, "retry"
            case "false" if remedy == "retry":
                return cause, "halt" if self.status == 429 else "skip"
        return cause, remedy

    def _by_status(self) -> tuple[str, Remedy]:
        if self.status in _BY_STATUS:
            return _BY_STATUS[self.status]
        if 300 <= self.status < 400:
            target = self.response.headers.get("location", "").partition("?")[0]
            return f"The endpoint redirects to {target}; if you trust that address, put it in url", "halt"
        if self.status >= 500:
            return "The endpoint failed", "retry"
        return "The endpoint rejected the call", "skip"

    def error(self, cause: str, remedy: Remedy, usage: Usage | None, wait_s: float | None) -> CallError:
        if remedy == "retry" and (wait_s or 0) > _LONGEST_WAIT_S:
            cause, remedy = "The endpoint asks for a wait of more than a day", "halt"
        status = self.response.status
        began = status < 300 or status == 408 or (status >= 500 and status not in _TURNED_AWAY)
        return CallError(
            f"{cause} (HTTP {self.status}).",
            remedy,
            said=self.text,
            wait_s=wait_s if remedy == "retry" else None,
            usage=usage,
            maybe_billed=began and (status < 300 or not self.has_known_cause),
            unreachable=remedy == "retry" and self.status in _DOWN,
            maybe_this_request=self.status == 403 and not self.has_known_cause,  # as from a firewall
        )


def find_fault(response: Response, data: Any) -> Fault | None:
    """The error that a response reports, by its status or, under HTTP 200, in its body."""
    if response.status >= 300:
        text = _describe(data) or response.body[:_LONGEST_TEXT].decode(errors="replace")
        return Fault(response, response.status, text)
    match data:
        case {"error": error} if error:
            pass
        case {"choices": [{"error": error}, *_]} if error:
            pass
        case _:
            return None
    return Fault(response, _status_in(error) or response.status, _describe(error))


def _status_in(error: Any) -> int | None:
    if not isinstance(error, dict):
        return None
    for field in ("code", "status", "type"):
        value = str(error.get(field))
        if re.fullmatch(r"[45]\d\d", value):
            return int(value)
        if value in _STATUS_OF_TYPE:
            return _STATUS_OF_TYPE[value]
    return None


def _describe(error: Any) -> str:
    message, *names = dict.fromkeys(_phrases(error, depth=6)) or [""]
    return (f"{message} [{', '.join(names)}]" if names else message)[:_LONGEST_TEXT]


def _phrases(value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, str) and value not in ("", "error"):
        yield value
    elif isinstance(value, list) and depth:
        for part in value:
            yield from _phrases(part, depth - 1)
    elif isinstance(value, dict) and depth:
        for field in _TELLING_FIELDS + _NAMING_FIELDS:
            yield from _phrases(value.get(field), depth - 1)


def asked_wait_s(headers: Mapping[str, str]) -> float | None:
    """The wait in `retry-after-ms`, or else in `retry-after`, as seconds or a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            wait_s = float(headers.get(name, "")) / per_second
        except ValueError:
            continue
        if 0 <= wait_s < math.inf:
            return wait_s
    until = _timestamp(headers.get("retry-after", ""))
    if until is None:
        return None
    now = _timestamp(headers.get("date", "")) or time.time()  # the server's clock, as ours may be wrong
    return max(0.0, until - now)


def _timestamp(http_date: str) -> float | None:
    parts = parsedate_tz(http_date)
    try:
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None
