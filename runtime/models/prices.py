"""List prices, from the data that genai-prices ships. Nothing is fetched."""

import re
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from unitledger.events.model_settings import Model, Price
from unitledger.runtime.models.base import DEFAULT_URLS

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_PRICE_OPTIONS = ("service_tier", "speed")  # fields of `extra` that choose another price list
_FEES = ("requests_kcount", "output_citation_mtok")  # charges that a Price cannot express


def known_price(model: Model) -> Price | None:
    """The most that the provider lists for this model, or None if the url is not a known provider's own.

    Where the rate depends on a prompt's length or the hour, it is the dearest, so that a cost limit holds.
    """
    if model.provider not in (*DEFAULT_URLS, "azure"):
        return None
    listed = _find(model.url.strip() or DEFAULT_URLS.get(model.provider, ""), model.model)
    if listed is None:
        return None
    options = {name: str(model.extra[name]) for name in _PRICE_OPTIONS if name in model.extra}
    now = datetime.now(UTC)
    lists = [listed.get_prices(now + timedelta(minutes=30 * step), options) for step in range(48)]
    # Writing to a cache costs more than plain input, and some providers do it unasked.
    caches = "cache_control" in model.extra or model.provider != "anthropic"
    writes = ("cache_write_mtok", "cache_write_1h_mtok") if caches else ()
    input_rate = _dearest(lists, "input_mtok", *writes)
    output_rate = _dearest(lists, "output_mtok", "output_reasoning_mtok")
    if input_rate is None or output_rate is None or _dearest(lists, *_FEES):
        return None
    return Price(input=input_rate, output=output_rate, cached_input=_dearest(lists, "cache_read_mtok"))


def _find(url: str, name: str) -> "ModelInfo | None":
    origin = re.match(r"https://[^/?#]*", url)
    if origin is None:
        return None
    from genai_prices.data import providers

    host_end = len(origin[0].removesuffix(":443"))
    for provider in providers:
        # The patterns alone would take api.openai.com.example.org, or a provider's name in a path.
        match = re.match(provider.api_pattern, url)
        if match and match.end() >= host_end and "." in origin[0]:
            return provider.find_model(name, all_providers=providers)
    return None


def _dearest(lists: "list[ModelPrice]", *units: str) -> float | None:
    from genai_prices.types import TieredPrices

    rates = []
    for rate in (vars(prices).get(unit) for prices in lists for unit in units):
        if isinstance(rate, TieredPrices):
            rates += [rate.base, *(tier.price for tier in rate.tiers)]
        elif rate is not None:
            rates.append(rate)
    return float(max(rates)) if rates else None
