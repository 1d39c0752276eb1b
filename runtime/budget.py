"""What calls cost, and whether the next one fits. The scheduler enforces this, and replay checks it."""

from math import ceil
from typing import Literal, NamedTuple

from unitledger.events.facts import CallDispatched, Charge, ToolStarted
from unitledger.events.messages import Usage
from unitledger.events.model_settings import Model, Price
from unitledger.events.settings import Gates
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


class Obstacle(NamedTuple):
    kind: Literal["halt", "used_up", "no_room", "gate", "pace"]
    reason: str
    request: str = ""  # of a gate


def obstacle(tally: Tally, call: CallDispatched | ToolStarted, gates: Gates, now_us: int) -> Obstacle | None:
    """What stands in a call's way, if it and all calls in flight met their worst case."""
    if tally.halt:
        return Obstacle("halt", "the job was halted")
    if isinstance(call, ToolStarted):
        return None
    limits, worst = tally.limits, call.reserved
    if limits.calls is not None and tally.calls >= limits.calls:
        return Obstacle("used_up", f"limits.calls = {limits.calls} is used up")
    if reason := out_of_time(tally):
        return Obstacle("used_up", reason)
    tokens = tally.input_tokens + tally.output_tokens + tally.reserved_tokens + worst.tokens
    if limits.tokens is not None and tokens > limits.tokens:
        return Obstacle("no_room", f"limits.tokens = {limits.tokens} has no room for up to {worst.tokens} more")
    cost = tally.cost_nano_usd + tally.reserved_nano_usd + worst.cost_nano_usd
    if limits.cost is not None and cost > round(limits.cost * NANO):
        dearest = f"${worst.cost_nano_usd / NANO:.4g}"
        return Obstacle("no_room", f"limits.cost = {limits.cost:g} has no room for a call of up to {dearest}")
    if tally.asking:
        return Obstacle("gate", tally.asking.question, tally.asking.request)
    for usd in sorted(gates.spend):
        if cost > usd * NANO and (request := f"spend-{usd:g}") not in tally.approved:
            return Obstacle("gate", f"Go on past a spend of ${usd:g}?", request)
    if not tally.loads[call.model].has_room(call, now_us):
        return Obstacle("pace", "the model's concurrency or rate allows no more")
    return None


def out_of_time(tally: Tally, more_us: int = 0) -> str:
    limit = tally.limits.seconds
    used_up = limit is not None and tally.running_us + more_us >= limit * 1e6
    return f"limits.seconds = {limit:g} is used up" if used_up else ""


def charge_of(call: CallDispatched, usage: Usage | None, *, billed: bool) -> Charge:
    """An unknown cost counts as its reservation, never as zero."""
    return charge_for(usage, call.price) if usage else call.reserved if billed else Charge()
