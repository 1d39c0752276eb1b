"""What a job would cost, found without a call."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import ceil
from typing import Literal

from msgspec import Struct

from unitledger.events.decisions import Task
from unitledger.events.facts import Charge
from unitledger.events.messages import Usage
from unitledger.events.settings import Settings
from unitledger.events.tally import NANO
from unitledger.runtime.budget import charge_for, worst_case
from unitledger.runtime.collector import collecting_seldom
from unitledger.runtime.jobfile.loading import Changes, JobSource, load_job
from unitledger.runtime.models.base import Request
from unitledger.runtime.preflight.rehearsal import Rehearsal
from unitledger.runtime.scheduling.reuse import request_bytes
from unitledger.runtime.tools.toolbox import LONGEST_RESULT

BYTES_A_TOKEN = 4
REPLY_TOKENS_A_SLOT = 40

_Calls = Sequence[tuple[Task, Request]]


class Spend(Struct, frozen=True):
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None  # None if a model has no price


class LimitOutlook(Struct, frozen=True):
    name: str
    limit: float
    verdict: Literal["enough", "may_halt", "too_low", "no_room_for_a_call"]


class FirstPrompt(Struct, frozen=True):
    item: str
    role: str
    model: str
    text: str


class Estimate(Struct, frozen=True, kw_only=True):
    items: int
    sampled: int  # the figures are scaled up from this many items
    first_round: Spend  # likely
    most: Spend  # over all rounds, with each call at its worst case
    limits: tuple[LimitOutlook, ...]
    notes: tuple[str, ...]  # what the figures assume, or leave out
    prompts: tuple[FirstPrompt, ...]  # exactly as they would be sent


class _Sum:
    def __init__(self) -> None:
        self.calls = self.input_tokens = self.output_tokens = self.cost_nano_usd = 0

    def add(self, charges: Iterable[Charge], times: int = 1) -> None:
        for charge in charges:
            self.calls += times
            self.input_tokens += charge.input_tokens * times
            self.output_tokens += charge.output_tokens * times
            self.cost_nano_usd += charge.cost_nano_usd * times

    def scaled(self, factor: float, *, priced: bool) -> Spend:
        calls, read, written = (round(n * factor) for n in (self.calls, self.input_tokens, self.output_tokens))
        return Spend(calls, read, written, round(self.cost_nano_usd * factor) / NANO if priced else None)


@collecting_seldom()
def estimate(job: JobSource, changes: Changes | None = None) -> Estimate:
    """Plan a job on a sample of its items. It makes no call, starts no server and writes no log."""
    rehearsal = Rehearsal(load_job(job, changes))
    settings = rehearsal.settings
    first, most, sampled, unreadable, largest = _Sum(), _Sum(), 0, 0, Charge()
    prompts: tuple[FirstPrompt, ...] = ()
    for opened in rehearsal.sample():
        sampled, unreadable = sampled + 1, unreadable + bool(opened.unreadable)
        calls = list(rehearsal.calls(opened))
        first.add(_likely(settings, calls))
        prompts = prompts or _first_prompts(settings, calls)
        reservations = (worst_case(settings.models[_model(settings, t)], len(request_bytes(r))) for t, r in calls)
        largest = max([largest, *reservations], key=lambda charge: (charge.cost_nano_usd, charge.tokens))
        for round, times in _alike_rounds(settings):
            routes = [calls if round == 1 else list(rehearsal.calls(opened, round))]
            routes += [list(rehearsal.calls(opened, round, choice)) for choice in settings.graph[0].choices]
            longest: list[Charge] = max((list(_worst(settings, route)) for route in routes), key=len)
            most.add(longest, times)

    unpriced = sorted({role.model for role in settings.roles.values() if not settings.models[role.model].price})
    first_round, all_rounds = (total.scaled(rehearsal.items / sampled, priced=not unpriced) for total in (first, most))
    return Estimate(
        items=rehearsal.items,
        sampled=sampled,
        first_round=first_round,
        most=all_rounds,
        limits=tuple(_outlooks(settings, first_round, all_rounds, largest)),
        notes=tuple(_notes(settings, unpriced, unreadable)),
        prompts=prompts,
    )


def _model(settings: Settings, task: Task) -> str:
    return settings.roles[task.role].model


def _alike_rounds(settings: Settings) -> Iterator[tuple[int, int]]:
    """The first of each stretch of rounds in which the same roles work, and the stretch's length."""
    end = settings.run.rounds + 1
    edges = {edge for role in settings.roles.values() for edge in (role.from_round, (role.to_round or end) + 1)}
    return ((start, stop - start) for start, stop in pairwise(sorted({1, end} | {e for e in edges if e < end})))


def _likely(settings: Settings, calls: _Calls) -> Iterator[Charge]:
    written: dict[int, int] = {}
    for task, request in calls:
        model = settings.models[_model(settings, task)]
        written[task.number] = min(model.max_tokens, REPLY_TOKENS_A_SLOT * len(task.slots))
        heard = sum(written[number] for number in (*task.after, *task.critiques))
        read = ceil(len(request.prompt.encode(errors="replace")) / BYTES_A_TOKEN) + heard
        yield charge_for(Usage(read, written[task.number]), model.price)


def _worst(settings: Settings, calls: _Calls) -> Iterator[Charge]:
    written: dict[int, int] = {}
    for task, request in calls:
        role, model = settings.roles[task.role], settings.models[_model(settings, task)]
        written[task.number] = model.max_tokens
        size = len(request_bytes(request)) + sum(written[number] for number in (*task.after, *task.critiques))
        for step in range(role.tool_steps + 1 if role.tools else 1):
            yield worst_case(model, size + step * (model.max_tokens + LONGEST_RESULT))


def _first_prompts(settings: Settings, calls: _Calls) -> tuple[FirstPrompt, ...]:
    """One for each role that waits for no reply: the others' prompts are not known yet."""
    selector = settings.graph[0].role if settings.graph[0].choices else None
    prompts: dict[str, FirstPrompt] = {}
    for task, request in calls:
        if not (task.after or task.critiques or task.claim) and selector in (None, task.role):
            prompts.setdefault(task.role, FirstPrompt(request.item, task.role, _model(settings, task), request.prompt))
    return tuple(prompts.values())


def _outlooks(settings: Settings, first: Spend, most: Spend, largest: Charge) -> Iterator[LimitOutlook]:
    needs: dict[str, tuple[float, float, float]] = {
        "calls": (min(1, first.calls), first.calls, most.calls),
        "tokens": (largest.tokens, first.input_tokens + first.output_tokens, most.input_tokens + most.output_tokens),
        "cost": (largest.cost_nano_usd / NANO, first.cost_usd or 0, most.cost_usd or 0),
    }
    for name, (one_call, one_round, every_round) in needs.items():
        if (limit := getattr(settings.limits, name)) is None:
            continue
        if limit < one_call:
            yield LimitOutlook(name, limit, "no_room_for_a_call")
        elif limit < one_round:
            yield LimitOutlook(name, limit, "too_low")
        else:
            yield LimitOutlook(name, limit, "may_halt" if limit < every_round else "enough")


def _notes(settings: Settings, unpriced: Sequence[str], unreadable: int) -> Iterator[str]:
    yield (
        f"Round one assumes {BYTES_A_TOKEN} bytes a token, and replies of {REPLY_TOKENS_A_SLOT} tokens a slot "
        "with no reasoning."
    )
    yield (
        "The most assumes that no slot ever settles, a token for each byte, and replies that reach max_tokens. "
        "It leaves out retries, fallbacks, and the values and objections that later prompts repeat."
    )
    if unpriced:
        yield f"The cost is unknown: set price for {', '.join(f'models.{name}' for name in unpriced)}."
    if unreadable:
        yield f"{unreadable} of the sampled items cannot be read, and would make no call."
    if any(role.tools for role in settings.roles.values()):
        yield "Round one counts no tool step, and the most one result a step. Neither counts tools' descriptions."
    if settings.graph[0].choices:
        yield "Round one assumes that the selector picks each role once."
    if settings.merge.checker:
        yield "Both count one check for each slot of each reply. Agreement makes fewer, and sets make more."
    if settings.reuse.jobs:
        yield "Replies that can be reused are counted as calls."
    if settings.limits.seconds is not None:
        yield "The running time is not estimated."
