import pytest
from genai_prices import Usage, calc_price

from unitledger.events.model_settings import Model
from unitledger.runtime.models.prices import known_price


def listed_rate(model, provider_id, tokens, **more):
    cost = calc_price(Usage(input_tokens=tokens), model, provider_id=provider_id, **more).total_price
    return float(cost / tokens * 10**6)


@pytest.mark.parametrize(
    ("provider", "url"),
    [("openai", ""), ("openai", "https://api.openai.com:443/v1"), ("azure", "https://firm.openai.azure.com")],
)
def test_a_model_at_its_providers_own_address_has_its_list_price(provider, url):
    price = known_price(Model(provider=provider, url=url, model="gpt-4o-mini"))
    assert price.input == listed_rate("gpt-4o-mini", provider, 1000)
    assert price.cached_input < price.input < price.output


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "http://localhost:11434/v1"},
        {"url": "https://gateway.example/v1"},
        {"url": "https://api.openai.com.gateway.example/v1"},
        {"url": "https://gateway.example/api.openai.com"},
        {"url": "https://gateway/x.openai.azure.com"},
        {"model": "no-such-model"},
        {"provider": "embedded"},
    ],
)
def test_any_other_model_has_no_known_price(settings):
    assert known_price(Model(**{"provider": "openai", "model": "gpt-4o-mini"} | settings)) is None


def test_a_tiered_price_is_its_dearest_tier():
    short, long = (listed_rate("claude-sonnet-4-5", "anthropic", tokens) for tokens in (1000, 900_000))
    assert short < long == known_price(Model(provider="anthropic", model="claude-sonnet-4-5")).input


def test_a_dearer_service_tier_is_priced_as_such():
    usual = known_price(Model(provider="openai", model="gpt-5"))
    priority = known_price(Model(provider="openai", model="gpt-5", extra={"service_tier": "priority"}))
    assert priority.output > usual.output
