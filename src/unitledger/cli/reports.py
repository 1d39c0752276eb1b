"""A status, an explanation and an event, in words."""

import textwrap
from collections.abc import Iterator

from unitledger import Status
from unitledger.events.codec import encode
from unitledger.runtime.views.entries import LogEntry
from unitledger.runtime.views.provenance import Contender, Evidence, Explanation
from unitledger.runtime.views.text import (
    MARKS,
    charge_text,
    document_text,
    duration,
    entry_text,
    model_text,
    one_line,
    out_of,
    override_text,
    reason_text,
    ruling_text,
    span_text,
    spend,
    totals_text,
    usd,
    values_text,
    vote_text,
    who_and_why,
)

_CONTEXT = 120  # characters on either side of a span
_STATES = {
    "created": "created, and never started",
    "waiting": "waiting for a person",
    "halting": "halting: the runner has not stopped yet",
    "dead": "its runner is dead. Nothing logged is lost: resume it",
}


def status_lines(status: Status) -> Iterator[str]:
    limits, halt, oldest = status.limits, status.halt, status.oldest_call
    notes = {"in flight": status.calls_in_flight, "failed": status.calls_failed, "reused": status.calls_reused}
    facts = {
        "job": status.name,
        "state": _STATES.get(status.state, status.state),
        "halted": halt and who_and_why(halt),
        "runner": status.runner,
        "items": f"{status.items_done:,} of {status.items:,} done",
        "calls": ", ".join([out_of(status.calls, limits.calls), *(f"{n:,} {what}" for what, n in notes.items() if n)]),
        "tokens": out_of(status.input_tokens + status.output_tokens, limits.tokens),
        "spend": spend(status.cost_usd, status.unpriced)
        + (f" of {usd(limits.cost)}" if limits.cost is not None else "")
        + (f", and {usd(status.reserved_usd)} reserved" if status.reserved_usd else ""),
        "": status.calls > 0 and "A call of unknown cost is charged at its reservation, which is its worst case.",
        "time": duration(status.running_s) + (f" of {duration(limits.seconds)}" if limits.seconds else ""),
        "rate": f"{status.calls_per_minute:,.1f} calls a minute",
        "time left": status.time_left_s is not None and f"about {duration(status.time_left_s)}",
        "oldest call": oldest and f"{duration(oldest.age_s)}, to {oldest.model} for {oldest.item}",
        "head": f"{status.head} at position {status.position:,}",
    }
    yield from (f"{name:<12} {one_line(fact)}" for name, fact in facts.items() if fact)
    for request in status.waiting:
        yield f"{'waiting':<12} {request.id}  {one_line(request.item or 'the job')}: {one_line(request.question)}"


def explanation_lines(why: Explanation, *, prompts: bool) -> Iterator[str]:
    cell = why.cell
    held = values_text(cell) or reason_text(cell)
    yield f"{one_line(why.item)}, {why.slot}: {one_line(why.ask)}"
    yield f"{MARKS[cell.state]} {cell.state}: {one_line(held)}" + f" ({one_line(cell.detail)})" * bool(cell.detail)
    yield from (f"  {one_line(override_text(override))}" for override in why.overrides)
    for contender in why.contenders:
        yield ""
        yield from _contender_lines(contender, why)
    yield f"\n{totals_text(why)}"
    for call in why.calls.values():
        outcome = f"{one_line(call.outcome)}, {charge_text(call)}"
        yield f"  round {call.round}, {call.worker}, {one_line(model_text(call))}: {outcome}"
        yield from (f"      failed: {one_line(failure)}" for failure in call.failures)
        yield from (f"      tool: {one_line(tool, 200)}" for tool in call.tools)
        texts = {"prompt": call.prompt, "reasoning": call.reasoning, "reply": call.reply} if prompts else {}
        yield from (
            f"    {name}:\n{textwrap.indent(text, '      │ ', lambda _: True)}" for name, text in texts.items() if text
        )


def _contender_lines(contender: Contender, why: Explanation) -> Iterator[str]:
    yield f"{'✓' if contender.admitted else '✗'} {one_line(entry_text(contender))}   {one_line(ruling_text(contender))}"
    for source in contender.sources:
        model = one_line(model_text(why.calls[source.task]))
        yield f"    {source.worker}, {model}, round {source.round}: {vote_text(source)}"
        if source.evidence:
            yield from _evidence_lines(source.evidence)


def _evidence_lines(found: Evidence) -> Iterator[str]:
    yield f"      {one_line(document_text(found))}, {span_text(found)}"
    before = "…" * (len(found.before) > _CONTEXT) + found.before[-_CONTEXT:]
    after = found.after[:_CONTEXT] + "…" * (len(found.after) > _CONTEXT)
    yield textwrap.indent(textwrap.fill(one_line(f"{before}«{found.text}»{after}"), 92), "      │ ")


def entry_line(entry: LogEntry) -> str:
    body = encode(entry.body).decode() if entry.body else "(erased)"
    item = f"#{entry.item}" if entry.item else ""
    return f"{entry.position:>7}  {entry.time:%F %T}  {item:<6} {entry.kind:<18} {one_line(body[:400], 160)}"
