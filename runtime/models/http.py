"""One POST of JSON to an endpoint, and the ways in which the connection can fail."""

import json
import urllib.request
from typing import Any

import aiohttp
import httpx
import msgspec
from httpx_aiohttp import AiohttpTransport

from unitledger.errors import InputError
from unitledger.runtime.models.base import CallError

MAX_RESPONSE_BYTES = 16 * 2**20

# Only connecting is timed here: the scheduler puts a deadline on the whole call.
_TIMEOUT = {"timeout": {"connect": 20.0}}
# Common servers close an idle connection after 5 s, and a call that races with that looks lost.
_LIMITS = httpx.Limits(max_connections=None, keepalive_expiry=4.0)
_HEADERS = {"content-type": "application/json", "accept": "application/json", "user-agent": "unitledger"}
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


class Response(msgspec.Struct, frozen=True):
    status: int
    headers: httpx.Headers
    body: bytes


class Connection:
    """Posts to one URL, and follows no redirect.

    It drives httpx's transport itself, because httpx's client would add work to every call for
    cookies, redirects and URL merging, none of which is wanted.
    """

    def __init__(self, url: httpx.URL, headers: dict[str, str]) -> None:
        self._url = url
        self._headers = httpx.Headers(_HEADERS | headers)
        proxy = _proxy_for(url)
        self._place = url.netloc.decode()
        if proxy:
            self._place += f" through the proxy {proxy.url.netloc.decode()}"
        # Loading the authorities takes tens of milliseconds, and plain HTTP has no use for them.
        uses_tls = url.scheme == "https" or (proxy is not None and proxy.url.scheme == "https")
        try:
            self._transport = AiohttpTransport(verify=uses_tls, limits=_LIMITS, proxy=proxy)
        except OSError as error:
            raise InputError(f"Cannot load the certificates that SSL_CERT_FILE names: {error}") from None

    async def post(self, body: dict[str, Any]) -> Response:
        request = httpx.Request("POST", self._url, headers=self._headers, content=encode(body), extensions=_TIMEOUT)
        try:
            response = await self._transport.handle_async_request(request)
            try:
                return Response(response.status_code, response.headers, await _read(response))
            finally:
                await response.aclose()
        except (httpx.RequestError, aiohttp.ClientError, UnicodeError) as error:
            raise self._failure(error) from None

    async def aclose(self) -> None:
        await self._transport.aclose()

    def _failure(self, error: Exception) -> CallError:
        # The transport says ConnectError for a connection lost in mid-call too. The cause tells them apart.
        cause = error.__cause__
        if isinstance(cause, aiohttp.ClientConnectorCertificateError):
            advice = "For a private authority, set SSL_CERT_FILE"
            return CallError(f"The certificate of {self._place} is not trusted. {advice}. {error}", "halt")
        if isinstance(cause, _NEVER_SENT):
            return CallError(f"Cannot connect to {self._place}: {error}", "retry", unreachable=True)
        return CallError(f"The connection to {self._place} broke: {error}", "retry", maybe_billed=True)


async def _read(response: httpx.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            raise CallError(f"The response is over {MAX_RESPONSE_BYTES >> 20} MiB.", "skip", maybe_billed=True)
    return bytes(body)


def parse_url(text: str) -> httpx.URL:
    """A model's `url`. Errors do not repeat it, since a wrong one may hold a password."""
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise InputError("A model's url must be an address such as http://localhost:11434/v1.")
    if url.userinfo:
        raise InputError("A model's url must not hold a name or password. Give the key through api_key_env.")
    return url


def _proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or urllib.request.proxy_bypass(f"{url.host}:{url.port}" if url.port else url.host):
        return None
    try:
        proxy = httpx.Proxy(address if "://" in address else f"http://{address}")
    except (ValueError, httpx.InvalidURL):
        proxy = None
    if proxy is None or proxy.url.scheme not in ("http", "https"):
        raise InputError(
            f"The proxy for {url.host} is not an http:// or https:// address. "
            f"Set {url.scheme.upper()}_PROXY to one, or add the host to NO_PROXY."
        )
    return proxy


def encode(value: Any) -> bytes:
    """JSON in UTF-8. A lone surrogate, which UTF-8 cannot hold, becomes a question mark."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace")


def decode(body: bytes) -> Any:
    """The JSON value, or None. A model can stop in mid-character, and its reply is paid for all the same."""
    try:
        try:
            return msgspec.json.decode(body)
        except ValueError:
            lenient = json.loads(body.decode("utf-8-sig", "replace"), parse_constant=lambda _: None)
            return msgspec.json.decode(encode(lenient))
    except (ValueError, RecursionError):
        return None
