"""Why a cell holds what it holds: the winner, its rivals, their sources, and the calls behind them."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from msgspec import Struct
from msgspec.structs import asdict

from unitledger.errors import LogError
from unitledger.events.evidence import Span
from unitledger.events.facts import CallFailed, CallReused
from unitledger.events.item import Item, Work
from unitledger.events.job_events import JobHalted
from unitledger.events.prompt import as_text, exact_prompt, field_texts, substitute
from unitledger.events.supervision import CellOverridden, overrides
from unitledger.events.tally import NANO
from unitledger.operators.calibrated import Signals
from unitledger.operators.identity import Identity, mentions_of
from unitledger.operators.poll import Poll
from unitledger.operators.pool import Mention, Proposal
from unitledger.operators.rules import ONE
from unitledger.operators.slots import Json
from unitledger.operators.table import ADMITTED, Standing, best_first
from unitledger.runtime.deciding.merging import poll_of
from unitledger.runtime.views.table import Cell, Row, cell_of, cell_values, standings


class Evidence(Struct, frozen=True):
    """The span that code found for a value. `before + text + after` is its passage."""

    document: str
    page: int | None
    start: int
    end: int
    before: str
    text: str
    after: str
    match: str


class Source(Struct, frozen=True):
    """One worker's proposal of a value."""

    task: int  # its key in `Explanation.calls`
    worker: str
    round: int
    value: Json
    vote: float
    note: str  # why it has no vote
    evidence: Evidence | None


class Contender(Struct, frozen=True):
    value: Json
    entity: str
    admitted: bool
    verdict: str
    detail: str
    score: float
    checked: bool | None  # the checker's answer, if there was one
    sources: tuple[Source, ...]
    signals: dict[str, float | bool | None] = {}  # behind a calibrated score


class Exchange(Struct, frozen=True, kw_only=True):
    """A task's calls, added up."""

    worker: str
    round: int
    model: str
    model_id: str
    fallback: bool  # the role's own model did not answer
    reused_from: str | None
    outcome: str
    failures: tuple[str, ...]
    prompt: str
    reply: str | None
    reasoning: str
    tools: tuple[str, ...]
    input_tokens: int
    output_tokens: int
    cost_usd: float


class Explanation(Struct, frozen=True):
    item: str
    slot: str
    ask: str
    cell: Cell
    contenders: tuple[Contender, ...]  # the admitted first, then by score
    calls: dict[int, Exchange]  # every task that was asked for this slot
    overrides: tuple[CellOverridden, ...]
    stop: str | None


def explain(item: Item, slot: str, halt: JobHalted | None = None, most: int | None = None) -> Explanation:
    """With `most`, only the first so many contenders."""
    return _explain(item, slot, cell_of(item, slot, halt), _calls(item, [slot])[slot], most)


def explain_row(item: Item, row: Row) -> Iterator[Explanation]:
    """Each cell of an item's row. A call that was asked for many slots is put together once."""
    calls = _calls(item, row.cells)
    return (_explain(item, slot, cell, calls[slot]) for slot, cell in row.cells.items())


def _explain(item: Item, slot: str, cell: Cell, calls: dict[int, Exchange], most: int | None = None) -> Explanation:
    opened = item.opened
    try:
        contenders = tuple(islice(_contenders(item, slot), most))
    except LookupError as error:
        raise _misfit(item) from error
    return Explanation(
        opened.name,
        slot,
        substitute(item.settings.slots[slot].ask, field_texts(opened.id, opened.fields)),
        cell,
        contenders,
        calls,
        tuple(mail for mail in item.inbox if isinstance(mail, CellOverridden) and mail.slot == slot),
        item.stop.reason if item.stop else None,
    )


def _calls(item: Item, slots: Iterable[str]) -> dict[str, dict[int, Exchange]]:
    calls: dict[str, dict[int, Exchange]] = {slot: {} for slot in slots}
    for work in item.work:
        if work.calls and (asked := calls.keys() & work.task.slots):
            try:
                call = exchange(item, work)
            except LookupError as error:
                raise _misfit(item) from error
            for slot in asked:
                calls[slot][work.task.number] = call
    return calls


def _misfit(item: Item) -> LogError:
    """A bundle's events may cite passages, texts or proposals that it lacks."""
    return LogError(f"the events of {item.opened.id!r} do not fit together: no runner wrote them")


def _contenders(item: Item, slot: str) -> Iterator[Contender]:
    poll, override = poll_of(item, slot), overrides(item.inbox).get(slot)
    ranked = sorted(standings(item, slot), key=best_first)
    winning = {(standing.entity, standing.score) for standing in ranked if standing.verdict in ADMITTED}
    held = {value.id for value in cell_values(item, slot) if isinstance(value, Standing)}
    for standing in chain((s for s in ranked if s.id in held), (s for s in ranked if s.id not in held)):
        verdict: str = standing.verdict
        remarks = list(_remarks(standing, poll))
        if override and standing.is_among(override.vetoed, standing.members):
            verdict = "vetoed"
        elif override and override.pinned is not None and verdict in ADMITTED:
            verdict = "overridden"
        elif verdict == "outscored" and (standing.entity, standing.score) in winning:  # the log has one word for both
            verdict, remarks = "lost_the_tie", ["it is later in alphabetical order of the normalized values", *remarks]
        yield Contender(
            standing.value,
            standing.label,
            verdict in ADMITTED,
            verdict,
            "; ".join(remarks),
            standing.score / ONE,
            poll.pool.checked.get(standing.id),
            tuple(_sources(item, standing, poll)),
            _readable(standing.signals) if standing.signals else {},
        )


def _remarks(standing: Standing, poll: Poll) -> Iterator[str]:
    if standing.detail:
        yield standing.detail
    if standing.members:
        others = (poll.pool.mentions[standing.entity, key] for key in standing.members)
        yield "also proposed as " + ", ".join(min(as_text(m.proposal.value) for m in said) for said in others)
    if signals := standing.signals:
        yield (
            f"{signals.agreement / ONE:.0%} of the votes, {signals.silence / ONE:.0%} for none, "
            f"mean 1/rank {signals.rank / ONE:.2f}" + ", in the passages" * signals.in_passages
        )


def _readable(signals: Signals) -> dict[str, float | bool | None]:
    return {name: value / ONE if type(value) is int else value for name, value in asdict(signals).items()}


def _sources(item: Item, standing: Standing, poll: Poll) -> Iterator[Source]:
    identity = Identity(standing.id, standing.members)
    _, sound, weights = poll.backing(identity)
    faulty = ((mention, 0) for mention in mentions_of(poll.pool, identity) if mention.proposal.fault)
    for mention, weight in (*zip(sound, weights, strict=True), *faulty):
        ballot, proposal = mention.ballot, mention.proposal
        note = "" if weight else _no_vote(mention, poll)
        yield Source(
            ballot.task, ballot.worker, ballot.round, proposal.value, weight / ONE, note, _evidence(item, proposal)
        )


def _no_vote(mention: Mention, poll: Poll) -> str:
    if mention.proposal.fault:
        return mention.proposal.detail
    if poll.fit and not poll.fit.trust.of(mention.ballot):
        return "the calibration gives it no trust"
    return "it repeats what it was shown" if mention.echo else "this model has voted on this evidence"


def _evidence(item: Item, proposal: Proposal) -> Evidence | None:
    if proposal.passage is None or proposal.span is None:
        return None
    passage, (start, end) = item.span(proposal.passage), proposal.span
    document = item.document(passage.document)
    cuts = (passage.start, start), (start, end), (end, passage.end)
    before, text, after = (item.text(Span(passage.document, *cut)) for cut in cuts)
    return Evidence(document.name, document.page_at(start), start, end, before, text, after, proposal.match)


def exchange(item: Item, work: Work) -> Exchange:
    last, reply = work.calls[-1], work.reply
    charges = [call.ended.charge for call in work.calls if call.ended]
    return Exchange(
        worker=work.worker,
        round=work.round,
        model=last.made.model,
        model_id=(reply.model if reply else "") or last.made.model_id,
        fallback=last.made.model != item.settings.roles[work.task.role].model,
        reused_from=last.made.job if isinstance(last.made, CallReused) else None,
        outcome=_outcome(work),
        failures=tuple(call.ended.reason for call in work.calls if isinstance(call.ended, CallFailed)),
        prompt=exact_prompt(item, work, last.made.fill),
        reply=reply.text if reply else None,
        reasoning=reply.reasoning if reply else "",
        tools=tuple(
            f"{result.name}({call.reply.tool_calls[index].arguments}) -> {result.text}"
            for call in work.calls
            for index, result in call.tool_results.items()
            if call.reply
        ),
        input_tokens=sum(charge.input_tokens for charge in charges),
        output_tokens=sum(charge.output_tokens for charge in charges),
        cost_usd=sum(charge.cost_nano_usd for charge in charges) / NANO,
    )


def _outcome(work: Work) -> str:
    last = work.calls[-1]
    if work.reply and work.reply.cut_off:
        return "cut off"
    if work.read and work.read.unreadable:
        return f"unreadable: {work.read.unreadable}"
    if work.reply:
        return "returned"
    return last.ended.kind.removeprefix("call.") if last.ended else "in flight"
