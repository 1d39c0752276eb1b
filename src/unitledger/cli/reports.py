"""A status, an explanation and an event, in words."""

import textwrap
from collections.abc import Iterator

from unitledger.events.codec import encode
from unitledger.events.prompt import as_text
from unitledger.runtime.views.entries import LogEntry
from unitledger.runtime.views.provenance import Contender, Evidence, Exchange, Explanation
from unitledger.runtime.views.status import Status
from unitledger.runtime.views.text import MARKS, STOPS, count, duration, entry_text, one_line, reason_text, usd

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
        "halted": halt and f"by {halt.by}: {halt.reason or 'no reason was given'}",
        "runner": status.runner,
        "items": f"{status.items_done:,} of {status.items:,} done",
        "calls": ", ".join([_of(status.calls, limits.calls), *(f"{n:,} {what}" for what, n in notes.items() if n)]),
        "tokens": _of(status.input_tokens + status.output_tokens, limits.tokens),
        "spend": usd(status.cost_usd)
        + (f" of {usd(limits.cost)}" if limits.cost is not None else "")
        + (f", and {usd(status.reserved_usd)} reserved" if status.reserved_usd else ""),
        "time": duration(status.running_s) + (f" of {duration(limits.seconds)}" if limits.seconds else ""),
        "rate": f"{status.calls_per_minute:,.1f} calls a minute",
        "time left": status.time_left_s is not None and f"about {duration(status.time_left_s)}",
        "oldest call": oldest and f"{duration(oldest.age_s)}, to {oldest.model} for {oldest.item}",
        "head": f"{status.head} at position {status.position:,}",
    }
    yield from (f"{name:<12} {one_line(fact)}" for name, fact in facts.items() if fact)
    for request in status.waiting:
        yield f"{'waiting':<12} {request.id}  {one_line(request.item or 'the job')}: {one_line(request.question)}"


def _of(used: int, limit: int | None) -> str:
    return f"{used:,}" if limit is None else f"{used:,} of {limit:,}"


def explanation_lines(why: Explanation, *, prompts: bool) -> Iterator[str]:
    cell = why.cell
    held = "; ".join(map(entry_text, cell.entries)) or reason_text(cell)
    yield f"{one_line(why.item)}, {why.slot}: {one_line(why.ask)}"
    yield f"{MARKS[cell.state]} {cell.state}: {one_line(held)}" + f" ({one_line(cell.detail)})" * bool(cell.detail)
    for override in why.overrides:
        values = "".join(f" {one_line(as_text(value.value))}" for value in override.values)
        yield f"  {one_line(override.by)}: {override.action}{values}, because {one_line(override.reason)}"
    for contender in why.contenders:
        yield ""
        yield from _contender_lines(contender, why)
    total = usd(sum(call.cost_usd for call in why.calls.values()))
    stop = f"The item stopped: {STOPS[why.stop]}." if why.stop else "The item has not stopped."
    yield f"\nAsked {count(len(why.calls), 'time')}, for {total} in all. {stop}"
    for call in why.calls.values():
        tokens = f"{call.input_tokens:,} + {call.output_tokens:,} tokens"
        outcome = f"{one_line(call.outcome)}, {tokens}, {usd(call.cost_usd)}"
        yield f"  round {call.round}, {call.worker}, {_model(call)}: {outcome}"
        yield from (f"      failed: {one_line(failure)}" for failure in call.failures)
        yield from (f"      tool: {one_line(tool, 200)}" for tool in call.tools)
        texts = {"prompt": call.prompt, "reasoning": call.reasoning, "reply": call.reply} if prompts else {}
        yield from (
            f"    {name}:\n{textwrap.indent(text, '      │ ', lambda _: True)}" for name, text in texts.items() if text
        )


def _contender_lines(contender: Contender, why: Explanation) -> Iterator[str]:
    name = one_line(f"{contender.entity}: " * bool(contender.entity) + as_text(contender.value))
    verdict = contender.verdict.replace("_", " ") + f": {one_line(contender.detail)}" * bool(contender.detail)
    checked = {True: ", confirmed by the checker", False: ", denied by the checker", None: ""}[contender.checked]
    yield f"{'✓' if contender.admitted else '✗'} {name}   score {contender.score:g}, {verdict}{checked}"
    for source in contender.sources:
        vote = f"no vote, as {source.note}" if source.note else f"vote {source.vote:g}"
        yield f"    {source.worker}, {_model(why.calls[source.task])}, round {source.round}: {vote}"
        if source.evidence:
            yield from _evidence_lines(source.evidence)


def _evidence_lines(found: Evidence) -> Iterator[str]:
    page = f"page {found.page}, " if found.page else ""
    yield f"      {one_line(found.document)}, {page}characters {found.start} to {found.end} ({found.match})"
    before = "…" * (len(found.before) > _CONTEXT) + found.before[-_CONTEXT:]
    after = found.after[:_CONTEXT] + "…" * (len(found.after) > _CONTEXT)
    yield textwrap.indent(textwrap.fill(one_line(f"{before}«{found.text}»{after}"), 92), "      │ ")


def _model(call: Exchange) -> str:
    notes = [call.model_id * (call.model_id != call.model), "fallback" * call.fallback]
    notes += [f"reused from {call.reused_from}"] if call.reused_from else []
    return one_line(call.model + f" ({', '.join(filter(None, notes))})" * any(notes))


def entry_line(entry: LogEntry) -> str:
    body = encode(entry.body).decode() if entry.body else "(erased)"
    item = f"#{entry.item}" if entry.item else ""
    return (
        f"{entry.position:>7}  {entry.time:%Y-%m-%d %H:%M:%S}  {item:<6} {entry.kind:<18} {one_line(body[:400], 160)}"
    )
