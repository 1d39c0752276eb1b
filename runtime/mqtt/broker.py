"""A broker's URL: where it is, how to get in, and the topics under its prefix."""

import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from unitledger.errors import InputError

KEY_VARIABLE = "UNITLEDGER_MQTT_KEY"
PASSWORD_VARIABLE = "UNITLEDGER_MQTT_PASSWORD"
_SHORTEST_KEY = 32  # whoever sees one command can test guesses at leisure
_PORTS = {"mqtt": 1883, "mqtts": 8883}

Channel = Literal["status", "events", "commands", "acks"]


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    prefix: str
    tls: ssl.SSLContext | None
    user: str | None
    password: str | None = field(repr=False)
    key: bytes | None = field(repr=False)  # signs commands and acknowledgements

    @classmethod
    def at(cls, url: str) -> Self:
        """Read `mqtt[s]://[USER@]HOST[:PORT][/PREFIX][?OPTION=…]`. No error quotes it, as it may hold a secret."""
        malformed = InputError("a broker's URL is mqtt://[USER@]HOST[:PORT][/PREFIX], or mqtts://… for TLS")
        try:
            parts = urlsplit(url, allow_fragments=False)
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port or _PORTS[parts.scheme]
        except (ValueError, KeyError):
            raise malformed from None
        if parts.scheme not in _PORTS or not host or not url.isprintable():
            raise malformed
        if parts.password is not None:
            raise InputError(f"others can read a command line: put the broker's password in {PASSWORD_VARIABLE}")
        options = dict(parse_qsl(parts.query, keep_blank_values=True))
        if options.keys() - {"ca", "key_env", "password_env"}:
            raise InputError("a broker's URL takes only the options ca, key_env and password_env")
        if "ca" in options and parts.scheme == "mqtt":
            raise InputError("mqtt:// is not encrypted, so it has no use for a CA: write mqtts://")
        key = _secret(options, "key_env", KEY_VARIABLE)
        if key and len(key := key.strip()) < _SHORTEST_KEY:
            raise InputError(f"the command key needs {_SHORTEST_KEY} characters or more: try `openssl rand -hex 32`")
        return cls(
            host,
            port,
            _prefix(unquote(parts.path)),
            _tls(options.get("ca")) if parts.scheme == "mqtts" else None,
            unquote(parts.username) if parts.username else None,
            _secret(options, "password_env", PASSWORD_VARIABLE),
            os.fsencode(key) if key else None,
        )

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}/{self.prefix}"

    def topic(self, job: str | None, channel: Channel) -> str:
        """With no job, the filter for every job. A name is one level, whatever it holds."""
        level = "+" if job is None else quote(job, safe="", errors="replace")
        return f"{self.prefix}/jobs/{level}/{channel}"

    def job_of(self, topic: str) -> str:
        return unquote(topic.split("/")[-2])

    def presence_topic(self, bridge: str = "+") -> str:
        return f"{self.prefix}/bridges/{bridge}"


def _prefix(path: str) -> str:
    prefix = path.strip("/") or "unitledger"
    if re.search(r"^\$|[+#]", prefix) or not prefix.isprintable() or len(prefix) > 200:
        raise InputError("a topic prefix has up to 200 printable characters, with no + or #, and no $ at its start")
    return prefix


def _secret(options: dict[str, str], option: str, default: str) -> str | None:
    secret = os.environ.get(options.get(option, default))
    if option in options and not secret:  # not quoted: it may be the secret itself
        raise InputError(f"{option} must name an environment variable, and the one that it names is unset or empty")
    return secret or None


def _tls(authority: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=Path(authority).expanduser() if authority else None)
    except OSError as error:
        raise InputError(f"{authority} cannot be read as a CA's certificate in PEM form: {error}") from None
