"""The `[models]` tables, and their defaults."""

import re
from ipaddress import ip_address
from urllib.parse import SplitResult, urlsplit

from msgspec.structs import replace

from unitledger.events.model_settings import Model
from unitledger.runtime.jobfile.tables import Table, convert, mistake

_LOOPBACK_CONCURRENCY = 2  # parallel calls make a local server time out
_DEFAULTS: dict[str, Table] = {
    "embedded": {"concurrency": 1, "max_tokens": 80, "retries": 1, "price": {"input": 0, "output": 0}},
    "recorded": {"concurrency": 256, "retries": 0},
    "function": {"concurrency": 16},
}
_NEEDS = {"function": "function", "recorded": "replies"}


def resolve_models(given: dict[str, Table]) -> dict[str, Model]:
    given = given or {"embedded": {"provider": "embedded"}}
    return {name: _model(keys, f"models.{name}") for name, keys in given.items()}


def _model(keys: Table, key: str) -> Model:
    host = _host(keys, key)
    provider = keys.get("provider") or _provider(keys, host)
    defaults = dict(_DEFAULTS.get(str(provider), {}))
    if _is_loopback(host):
        defaults["concurrency"] = _LOOPBACK_CONCURRENCY
    if provider == "embedded":
        from unitledger.runtime.models.embedded import DEFAULT_MODEL

        defaults["model"] = DEFAULT_MODEL
    model = convert(defaults | keys | {"provider": provider or "openai"}, Model, key)
    if not provider:
        raise mistake(key, 'say where the model is: with url, function, replies, or provider = "embedded"')
    if not getattr(model, needed := _NEEDS.get(model.provider, "model")):
        raise mistake(f"{key}.{needed}", f"missing. Add {needed} = … under [{key}]")
    if model.api_key_env and not re.fullmatch(r"[A-Za-z_]\w*", model.api_key_env):
        raise mistake(f"{key}.api_key_env", "give the name of an environment variable, never the key itself")
    if model.price is None and model.is_endpoint and not _is_loopback(host):
        from unitledger.runtime.models.prices import known_price

        return replace(model, price=known_price(model))
    return model


def _host(keys: Table, key: str) -> str:
    try:
        url = urlsplit(str(keys.get("url", "")))
    except ValueError:
        raise mistake(f"{key}.url", "expected an address such as http://localhost:11434/v1") from None
    if holds_credential(url):
        raise mistake(f"{key}.url", "it would put a credential in the log. Name its variable in api_key_env")
    return url.hostname or ""


def holds_credential(url: SplitResult) -> bool:
    return "@" in url.netloc or re.search("key|token|secret|sig", url.query, re.IGNORECASE) is not None


def _provider(keys: Table, host: str) -> str:
    if keys.get("function"):
        return "function"
    if keys.get("replies"):
        return "recorded"
    if host == "api.anthropic.com":
        return "anthropic"
    if keys.get("api_version") or host.endswith(".azure.com"):
        return "azure"
    return "openai" if keys.get("url") else ""


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host == "localhost"
