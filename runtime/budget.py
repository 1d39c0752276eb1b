"""What calls cost, and whether the next one fits. The scheduler enforces this, and replay checks it."""

from math import ceil

from unitledger.events.facts import Charge
from unitledger.events.messages import Usage
from unitledger.events.model_settings import Model, Price
from unitledger.events.tally import NANO, Tally

_FRAMING_TOKENS = 200  # a provider's chat template, and its own words about tools and schemas


def charge_for(usage: Usage, price: Price | None) -> Charge:
    if price is None:
        return Charge(usage.input_tokens, usage.output_tokens)
    cached_rate = price.input if price.cached_input is None else price.cached_input
    micro_usd = (
        (usage.input_tokens - usage.cached_tokens) * price.input
        + usage.cached_tokens * cached_rate
        + usage.output_tokens * price.output
    )
    return Charge(usage.input_tokens, usage.output_tokens, ceil(round(micro_usd * 1000, 3)))


def worst_case(model: Model, request_bytes: int) -> Charge:
    """No tokenizer makes more than one token of a byte."""
    return charge_for(Usage(request_bytes + _FRAMING_TOKENS, model.max_tokens), model.price)


def committed_nano_usd(tally: Tally, call: Charge) -> int:
    return tally.cost_nano_usd + tally.reserved_nano_usd + call.cost_nano_usd


def out_of_calls(tally: Tally) -> str:
    limit = tally.limits.calls
    return f"limits.calls = {limit} is used up" if limit is not None and tally.calls >= limit else ""


def out_of_time(tally: Tally, more_us: int = 0) -> str:
    limit = tally.limits.seconds
    used_up = limit is not None and tally.running_us + more_us >= limit * 1e6
    return f"limits.seconds = {limit:g} is used up" if used_up else ""


def out_of_room(tally: Tally, call: Charge) -> str:
    """Name the limit that the call could pass, if it and all calls in flight met their worst case."""
    tokens, cost = tally.limits.tokens, tally.limits.cost
    if tokens is not None and tally.input_tokens + tally.output_tokens + tally.reserved_tokens + call.tokens > tokens:
        return f"limits.tokens = {tokens} has no room for a call of up to {call.tokens} tokens"
    if cost is not None and committed_nano_usd(tally, call) > round(cost * NANO):
        return f"limits.cost = {cost:g} has no room for a call of up to ${call.cost_nano_usd / NANO:.4g}"
    return ""
