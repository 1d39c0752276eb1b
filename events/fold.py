"""`evolve`: how each event changes an item. It serves live runs, resume, replay and every view."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from unitledger.errors import LogError
from unitledger.events import decisions, facts, supervision
from unitledger.events.codec import KINDS, Event
from unitledger.events.evidence import Document
from unitledger.events.header import Header
from unitledger.events.item import Call, Coverage, Item, Work
from unitledger.operators.constraints import question
from unitledger.operators.pool import Ballot, Proposal, ValueId
from unitledger.operators.residual import Gap
from unitledger.operators.table import Standing

Handler = TypeVar("Handler", bound=Callable[[Item, Any], None])
_handlers: dict[type, Callable[[Item, Any], None]] = {}


def evolve(item: Item, event: Event) -> None:
    _handlers[type(event)](item, event)


def fold(header: Header, events: Iterable[Event | None]) -> Item | None:
    """Fold one item's events. None if it has not been opened, or has been erased."""
    events = iter(events)
    if not isinstance(opened := next(events, None), facts.ItemOpened):
        return None
    item = Item(header, opened)
    try:
        for event in events:
            if event:
                evolve(item, event)
    except LookupError as error:
        raise LogError(f"the events of {opened.id!r} do not fit together: run `unitledger verify`") from error
    return item


def _on(*bases: type) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _handlers.update((kind, handler) for kind in KINDS.values() if issubclass(kind, bases))
        return handler

    return register


# Rounds


@_on(decisions.RoundOpened)
def _open_round(item: Item, event: decisions.RoundOpened) -> None:
    item.phase, item.round, item.round_start, item.selections = "asking", event.round, len(item.work), []
    if item.is_fresh:
        item.retry_wanted = False
    if any(task.retries is not None for task in event.tasks):
        item.known, item.known_ids = {}, {}  # or agreeing with the calls that did not fail would be an echo
    item.requests.update(item.requests_of(event.tasks))
    _add_tasks(item, event.tasks)


@_on(decisions.RoleSelected)
def _select(item: Item, event: decisions.RoleSelected) -> None:
    item.selections.append(event)
    for task in event.tasks:  # so that a role which is chosen again reads on
        _cover(item.dealt.setdefault(item.settings.roles[task.role].team, {}), task)
    _add_tasks(item, event.tasks)


@_on(decisions.ClaimsRaised)
def _raise_claims(item: Item, event: decisions.ClaimsRaised) -> None:
    for claim in filter(None, (task.claim for task in event.tasks)):
        item.pools[claim.slot].checked[claim.id] = None
    _add_tasks(item, event.tasks)


def _add_tasks(item: Item, tasks: Iterable[decisions.Task]) -> None:
    for task in tasks:
        alone = item.settings.roles[task.role].count == 1
        work = Work(task, item.round, task.role if alone else f"{task.role}#{task.worker + 1}", item.round)
        if task.retries is not None:
            failed = item.work[task.retries]
            failed.retried, work.voting_round = True, failed.voting_round
        item.work.append(work)
        item.pending.add(task.number)
        for slot in task.slots if item.reopened else ():
            item.reopened.pop(slot, None)


@_on(Standing, decisions.GroupSolved)
def _stage(item: Item, event: decisions.Decision) -> None:
    item.staged.append(event)


@_on(decisions.RoundMerged)
def _merge(item: Item, event: decisions.RoundMerged) -> None:
    for decision in item.staged:
        if isinstance(decision, Standing):
            item.table[decision.slot].put(decision)
    for name, pool in item.pools.items():
        pool.close_round(many=item.settings.slots[name].many)
    for work in item.work[item.round_start :]:
        item.tried.setdefault(work.task.role, set()).update(work.task.slots)
        if work.task.passages:
            _note_coverage(item, work)
    item.phase, item.supply, item.staged = "merged", event.supply, []


def _note_coverage(item: Item, work: Work) -> None:
    task, role = work.task, item.settings.roles[work.task.role]
    _cover(item.dealt.setdefault(role.team, {}), task)
    answered = work.read and not work.read.unreadable and work.reply and not work.reply.cut_off
    # Skipped passages are not dealt again, so that the other workers' requests stay as they were.
    if (answered or work.skipped) and role.duty == "propose" and role.shows("passages"):
        _cover(item.read, task)


def _cover(coverage: Coverage, task: decisions.Task) -> None:
    slots = frozenset(task.slots) if task.passages else frozenset()
    for passage in task.passages:
        before = coverage.setdefault(passage, slots)
        if before is not slots and not slots <= before:
            coverage[passage] = before | slots


@_on(decisions.ResidualFound)
def _aim(item: Item, event: decisions.ResidualFound) -> None:
    item.phase, item.gaps = "planning", event.gaps
    item.known = {slot: values for slot in item.table if (values := item.settled(slot))}
    item.known_ids = {slot: frozenset([(v.entity, v.key) for v in values]) for slot, values in item.known.items()}


@_on(decisions.ItemStopped)
def _stop(item: Item, event: decisions.ItemStopped) -> None:
    item.phase, item.stop = "stopped", event
    if item.is_fresh:  # it was reopened, and had nothing to ask
        item.reopened, item.retry_wanted = {}, False


@_on(decisions.ItemReopened)
def _reopen(item: Item, _: decisions.ItemReopened) -> None:
    item.stop, item.supply, item.last_round = None, None, max(item.last_round, item.round + 1)
    _aim(item, decisions.ResidualFound(item.round, (item.gaps if item.retry_wanted else {}) | item.reopened))


# Calls and replies


@_on(facts.ItemClaimed)
def _change_hands(item: Item, event: facts.ItemClaimed) -> None:
    """No decision depends on where an item runs."""


@_on(facts.TextStored)
def _store_text(item: Item, event: facts.TextStored) -> None:
    item.texts.append(event.text)


@_on(facts.CallMade)
def _call(item: Item, event: facts.CallMade) -> None:
    item.work[event.task].calls.append(Call(event))


@_on(facts.CallEnded)
def _end_call(item: Item, event: facts.CallEnded) -> None:
    work = item.work[event.task]
    work.calls[-1].ended = event
    if isinstance(event, facts.CallFailed) and event.final:
        work.failure = event
        item.pending.remove(event.task)


@_on(facts.ReplyMissing)
def _miss(item: Item, event: facts.ReplyMissing) -> None:
    item.work[event.task].missing = True
    item.pending.remove(event.task)


@_on(facts.FailureReused)
def _fail_again(item: Item, event: facts.FailureReused) -> None:
    item.work[event.task].failure = event
    item.pending.remove(event.task)


@_on(facts.TaskSkipped)
def _skip(item: Item, event: facts.TaskSkipped) -> None:
    item.work[event.task].skipped = event.reason
    item.pending.remove(event.task)


@_on(facts.ValueProposed)
def _propose(item: Item, event: facts.ValueProposed) -> None:
    item.work[event.task].proposals.append(event)


@_on(facts.ReplyRead)
def _cast_ballot(item: Item, event: facts.ReplyRead) -> None:
    work = item.work[event.task]
    task, role = work.task, item.settings.roles[work.task.role]
    work.read = event
    item.pending.remove(event.task)
    if task.claim:
        pool = item.pools[task.claim.slot]
        pool.checked[task.claim.id] = {"yes": True, "no": False}.get(event.choice)
        pool.stale = True
    if event.unreadable or role.duty != "propose":
        return
    lists: dict[str, list[Proposal]] = {slot: [] for slot in task.slots}
    for proposal in work.proposals:
        lists[proposal.slot].append(proposal)
    known = item.known_ids if role.shows("known") else {}
    passed_on: dict[str, set[ValueId]] = {}
    for upstream in task.after:
        for seen in item.work[upstream].proposals:
            if not seen.fault:
                passed_on.setdefault(seen.slot, set()).add(seen.id)
    ballot = Ballot(task.number, work.voting_round, work.worker, work.calls[-1].made.model, task.passages)
    for slot, values in lists.items():
        shown = known.get(slot, frozenset())
        item.pools[slot].add(ballot, values, shown | passed_on[slot] if slot in passed_on else shown)


# Tools and checks


@_on(facts.ToolStarted)
def _start_tool(item: Item, event: facts.ToolStarted) -> None:
    starts = item.work[event.task].calls[event.call].tool_starts
    starts[event.index] = starts.get(event.index, 0) + 1


@_on(facts.ToolReturned)
def _end_tool(item: Item, event: facts.ToolReturned) -> None:
    work = item.work[event.task]
    work.calls[event.call].tool_results[event.index] = event
    if not event.failed:
        item.documents.append(Document(f"tool {event.name}", event.text, ((0, len(event.text)),)))
        work.tool_passages.append((len(item.documents), 0))


@_on(decisions.CheckRequested)
def _request_check(item: Item, event: decisions.CheckRequested) -> None:
    item.check = event


@_on(facts.CheckReturned)
def _answer_check(item: Item, event: facts.CheckReturned) -> None:
    if item.check is None:
        raise LookupError("no check was requested")
    item.check_answers[question(item.check.constraint, item.check.values)] = event.objection
    item.check = None


# People


@_on(supervision.ApprovalRequested, decisions.GateReached)
def _ask(item: Item, event: supervision.ApprovalRequested | decisions.GateReached) -> None:
    item.questions[event.request] = event.question


@_on(supervision.Mail)
def _deliver(item: Item, event: supervision.Mail) -> None:
    item.inbox.append(event)


@_on(supervision.InboxRead)
def _hear(item: Item, event: supervision.InboxRead) -> None:
    for index in range(item.heard, item.heard + event.count):
        match mail := item.inbox[index]:
            case supervision.ApprovalAnswered():
                item.answers[mail.request] = mail
            case supervision.RetryRequested():
                item.retry_wanted = True
            case supervision.CellOverridden():
                pool = item.pools[mail.slot]
                pool.stale = True
                if mail.reopen:
                    refused = ", ".join(f'"{value.value}"' for value in mail.values)
                    item.reopened[mail.slot] = Gap("reopened", f"a person rejected {refused or 'the answer'}")
    item.heard += event.count
    item.overrides = supervision.overrides(item.inbox[: item.heard])
