"""The requests that a search's log has answered, so that none is paid for again."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from unitledger.events.chain import Record
from unitledger.events.codec import Event
from unitledger.events.facts import CallFailed, CallMade, CallReturned, CallReused, FailureReused, ItemOpened
from unitledger.events.item import Item, Work
from unitledger.events.messages import Reply, Usage
from unitledger.events.store.job_log import JobLog
from unitledger.operators.pool import PassageId
from unitledger.runtime.budget import charge_for
from unitledger.runtime.models.base import Request
from unitledger.runtime.scheduling.recall import Fill, Prepare, Recall
from unitledger.runtime.scheduling.reuse import digest

_KINDS = ("item.opened", "call.dispatched", "call.returned", "call.failed", "call.reused")


class _Outcome(NamedTuple):
    job: str
    reply: Reply | None = None
    tokens: Usage | None = None
    failure: str = ""


class Replies:
    """It holds the replies of the sample, which `--items` and the budget bound."""

    def __init__(self, log: JobLog, reused: Sequence[JobLog]) -> None:
        self._log, self._reused, self._position = log, reused, 0
        self._outcomes: dict[tuple[str, str], _Outcome] = {}  # by the item's id and the request's digest
        self._ids: dict[tuple[str, int], str] = {}  # by job and item number
        self._requests: dict[tuple[str, int, int], str] = {}  # by those and the task, until it has an outcome
        self._borrowed: set[str] = set()
        self.numbers: dict[str, int] = {}  # of the search's items, by name

    def catch_up(self) -> None:
        until = self._log.tally().position
        self._learn(self._log, self._log.records(after=self._position, until=until, kinds=_KINDS))
        self._position = until

    def borrow(self, id: str) -> None:
        """Learn what the jobs that the search reuses were told about an item."""
        for log in self._reused if id not in self._borrowed else ():
            for number in copies(log, id):
                self._learn(log, log.records(item=number, kinds=_KINDS))
        self._borrowed.add(id)

    def _learn(self, log: JobLog, records: Iterable[Record]) -> None:
        for record in records:
            item, event = (log.name, record.item), record.event()
            if isinstance(event, ItemOpened):
                self._ids[item] = event.id
                if log is self._log:
                    self.numbers[event.name] = record.item
            if isinstance(event, CallMade):
                self._requests[*item, event.task] = event.request
            if isinstance(event, CallReturned | CallReused) or (isinstance(event, CallFailed) and event.final):
                key = self._ids[item], self._requests.pop((*item, event.task))
                self._outcomes[key] = self._better(self._outcomes.get(key), log, event)

    def _better(self, known: _Outcome | None, log: JobLog, event: CallReturned | CallReused | CallFailed) -> _Outcome:
        """The first reply stands. Once this log holds it too, it is this log's."""
        if known and known.reply:
            return known._replace(job=log.name) if log is self._log else known
        if isinstance(event, CallFailed):
            return _Outcome(log.name, failure=event.reason)
        charged = (
            Usage(event.charge.input_tokens, event.charge.output_tokens) if isinstance(event, CallReturned) else None
        )
        return _Outcome(log.name, event.reply, event.reply.usage or charged)

    def again(
        self, item: Item, work: Work, name: str, fill: Fill, request: Request, body: bytes, *, in_memory: bool
    ) -> CallReused | FailureReused | None:
        """What is not logged may rest only on this log. A trial that is logged asks again where a call failed.

        Only the named model's reply counts: its fallback's may be from a candidate that never asked it.
        """
        task, model = work.task.number, item.settings.models[name]
        key = digest(model, request, body)
        known = self._outcomes.get((item.opened.id, key))
        if known is None or (in_memory and known.job != self._log.name):
            return None
        if known.reply is None:
            return FailureReused(task=task, request=key, job=known.job, reason=known.failure) if in_memory else None
        return CallReused(
            task=task,
            model=name,
            model_id=model.model,
            request=key,
            fill=fill,
            price=model.price,
            job=known.job,
            reply=known.reply,
        )

    def cost(self, item: Item, works: Iterable[Work]) -> int:
        """At list price, with no discount for a provider's cache. Unknown tokens count as the most allowed."""
        total = 0
        for call in (call for work in works for call in work.calls if call.reply):
            model = item.settings.models[call.made.model]
            tokens = self._outcomes[item.opened.id, call.made.request].tokens or Usage(0, model.max_tokens)
            total += charge_for(Usage(tokens.input_tokens, tokens.output_tokens), model.price).cost_nano_usd
        return total


class Recollection(Recall):
    """Answers a trial's tasks from the other trials."""

    def __init__(self, item: Item, replies: Replies) -> None:
        super().__init__(item, {})
        self._replies = replies

    def answer(
        self,
        work: Work,
        passages: Sequence[PassageId],
        models: Sequence[str],
        prepare: Prepare,
        record: Callable[[Event], None],
    ) -> bool:
        if reused := self._replies.again(self._item, work, models[0], *prepare(work, passages), in_memory=False):
            record(reused)
        return reused is not None


def copies(log: JobLog, id: str) -> Iterator[int]:
    """The numbers of an item and of its trials."""
    if number := log.items.number(id):
        yield number
    for entry in takewhile(lambda entry: entry.id.startswith(f"{id}@"), log.items.entries(after_id=f"{id}@")):
        opened = next(log.records(item=entry.number, kinds=[ItemOpened.kind])).event()
        if isinstance(opened, ItemOpened) and opened.id == id:
            yield entry.number
