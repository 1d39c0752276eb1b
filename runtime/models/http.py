"""One POST of JSON to an endpoint, and the ways in which the connection can fail."""

import json
import os
import ssl
import urllib.request
from base64 import b64encode
from collections.abc import Mapping
from ipaddress import IPv4Address
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from unitledger.errors import InputError
from unitledger.runtime.models.base import CallError

MAX_RESPONSE_BYTES = 16 * 2**20

_TIMEOUT = aiohttp.ClientTimeout(connect=20)  # the scheduler puts a deadline on the whole call
_KEEP_ALIVE_S = 4  # common servers close an idle connection after 5 s, and a call that races with that looks lost
_HEADERS = {"content-type": "application/json", "accept": "application/json", "user-agent": "unitledger"}
_NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
)


class Response(msgspec.Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Connection:
    """Posts to one URL, and follows no redirect."""

    def __init__(self, url: URL, headers: dict[str, str]) -> None:
        self._url, self._place = url, url.host_port_subcomponent
        headers, self._proxy_headers = _HEADERS | headers, dict[str, str]()
        if proxy := _proxy_for(url):
            self._place = f"{self._place} through the proxy {proxy.host_port_subcomponent}"
            if proxy.user or proxy.password:  # as a header, since aiohttp's errors quote the proxy's URL
                for_proxy = self._proxy_headers if url.scheme == "https" else headers
                credentials = f"{proxy.user or ''}:{proxy.password or ''}".encode()
                for_proxy["proxy-authorization"] = f"Basic {b64encode(credentials).decode()}"
        self._proxy = proxy.origin() if proxy else None
        # Loading the authorities takes tens of milliseconds, and plain HTTP has no use for them.
        tls = _authorities() if "https" in (url.scheme, proxy and proxy.scheme) else True
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_S, ssl=tls)
        self._session = aiohttp.ClientSession(
            connector=connector, timeout=_TIMEOUT, cookie_jar=aiohttp.DummyCookieJar()
        )
        self._headers = headers  # not the session's, which aiohttp would show to a proxy

    async def post(self, body: dict[str, Any]) -> Response:
        try:
            async with self._session.post(
                self._url,
                data=encode(body),
                headers=self._headers,
                allow_redirects=False,
                proxy=self._proxy,
                proxy_headers=self._proxy_headers,
            ) as response:
                return Response(response.status, response.headers, await _read(response.content))
        except aiohttp.ClientConnectorCertificateError as error:
            advice = "For a private authority, set SSL_CERT_FILE"
            raise CallError(f"The certificate of {self._place} is not trusted. {advice}. {error}", "halt") from None
        except aiohttp.ClientSSLError as error:
            reason = f"Cannot set up TLS with {self._place}: {error.os_error}. Should its url start with http://?"
            raise CallError(reason, "retry", unreachable=True) from None
        except _NEVER_SENT as error:
            raise CallError(f"Cannot connect to {self._place}: {error}", "retry", unreachable=True) from None
        except (aiohttp.ClientError, UnicodeError) as error:
            raise CallError(f"The connection to {self._place} broke: {error}", "retry", maybe_billed=True) from None

    async def aclose(self) -> None:
        await self._session.close()


async def _read(content: aiohttp.StreamReader) -> bytes:
    body = bytearray()
    while chunk := await content.readany():
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            raise CallError(f"The response is over {MAX_RESPONSE_BYTES >> 20} MiB.", "skip", maybe_billed=True)
    return bytes(body)


def parse_url(text: str) -> URL:
    """A model's `url`. Errors do not repeat it, since a wrong one may hold a password."""
    if (url := _web_address(text.strip())) is None:
        raise InputError("A model's url must be an address such as http://localhost:11434/v1.")
    if url.user or url.password:
        raise InputError("A model's url must not hold a name or password. Give the key through api_key_env.")
    return url


def _web_address(text: str) -> URL | None:
    try:
        url = URL(text)
        if url.host and url.host.replace(".", "").isdecimal():
            IPv4Address(url.host)  # 127.0.0.01 and the like mean different hosts to different programs
        return url if url.scheme in ("http", "https") and url.host else None
    except ValueError:
        return None


def _proxy_for(url: URL) -> URL | None:
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    hosts = f"{url.host}:{url.port}", url.host_port_subcomponent or ""  # NO_PROXY may say ::1 or [::1]
    if not address or any(map(urllib.request.proxy_bypass, hosts)):
        return None
    if (proxy := _web_address(address if "://" in address else f"http://{address}")) is None:
        raise InputError(
            f"The proxy for {url.host} is not an http:// or https:// address. "
            f"Set {url.scheme.upper()}_PROXY to one, or add the host to NO_PROXY."
        )
    return proxy


def _authorities() -> ssl.SSLContext:
    """By default certifi's, as some builds of Python come with none."""
    import certifi

    file, folder = os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None
    try:
        return ssl.create_default_context(cafile=file if file or folder else certifi.where(), capath=folder)
    except OSError as error:
        raise InputError(f"Cannot load the certificates that SSL_CERT_FILE names: {error}") from None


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
