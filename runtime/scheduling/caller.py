"""Getting one reply: write the call, then send it, with retries and fallback."""

from collections.abc import Sequence
from typing import NamedTuple

import anyio

from unitledger.events.facts import (
    CallAbandoned,
    CallCancelled,
    CallDispatched,
    CallFailed,
    CallReturned,
    Part,
)
from unitledger.events.item import Work
from unitledger.events.job_events import JobHalted
from unitledger.operators.pool import PassageId
from unitledger.runtime.budget import charge_of, worst_case
from unitledger.runtime.models.base import CallError, Request
from unitledger.runtime.notices import warn
from unitledger.runtime.prompts import Prompter
from unitledger.runtime.scheduling.clearance import RUNNER
from unitledger.runtime.scheduling.endpoint import Endpoint, NextStep, backoff_s, endpoint_wait_s
from unitledger.runtime.scheduling.journal import HaltedError
from unitledger.runtime.scheduling.recall import Recall
from unitledger.runtime.scheduling.reuse import digest, request_bytes
from unitledger.runtime.scheduling.scribe import Scribe
from unitledger.runtime.scheduling.services import Services


class _Prepared(NamedTuple):
    fill: dict[str, tuple[Part, ...]]
    request: Request
    body: bytes


class Caller:
    """Makes the calls of one item."""

    def __init__(self, services: Services, scribe: Scribe, recall: Recall | None) -> None:
        self._services, self._scribe, self._recall = services, scribe, recall
        self._journal, self._item = scribe.journal, scribe.item
        self._prompter = Prompter(services.prompts, scribe.item, scribe.record)

    async def ask(self, work: Work, passages: Sequence[PassageId]) -> None:
        """Log the task's next reply, or that it will have none. Raises HaltedError."""
        models = self._item.settings.models_for(work.task.role)
        for place, name in enumerate(models):
            if self._recall and self._recall.answer(work, passages, models[place:], self._prepare, self._scribe.record):
                return
            endpoint = self._services.endpoints[name]
            if not endpoint.is_down and await self._ask(endpoint, work, passages) != "fall_back":
                return

    async def _ask(self, endpoint: Endpoint, work: Work, passages: Sequence[PassageId]) -> NextStep | None:
        failures, replies = 0, endpoint.replies
        while True:
            step: NextStep | None = None
            # The next call in this place is logged after this one's outcome, which bounds what a crash loses.
            async with endpoint.places:
                try:
                    await self._attempt(endpoint, work, self._prepare(work, passages))
                except CallError as error:
                    failures += 1
                    if failures <= 2:  # replies until now may be from before an outage
                        replies = endpoint.replies
                    alone = endpoint.replies > replies or self._refused_again(work, error)
                    step, wait_s = self._fail(endpoint, work, error, failures, alone), backoff_s(error, failures)
                    await self._journal.committed()
            if step == "halt":
                raise HaltedError
            if step != "retry":
                return step
            await self._journal.pause(wait_s)

    async def _attempt(self, endpoint: Endpoint, work: Work, prepared: _Prepared) -> None:
        model = endpoint.model
        call = CallDispatched(
            task=work.task.number,
            model=endpoint.name,
            model_id=model.model,
            request=digest(model, prepared.request, prepared.body),
            fill=prepared.fill,
            price=model.price,
            reserved=worst_case(model, len(prepared.body)),
        )
        await self._scribe.dispatch(call)
        try:
            reply = await endpoint.complete(prepared.request)
        except anyio.get_cancelled_exc_class():
            # Charged at its reservation, since it may still be billed.
            self._scribe.record(call.ending(CallCancelled if endpoint.can_stop else CallAbandoned, call.reserved))
            raise
        self._scribe.record(call.ending(CallReturned, charge_of(call, reply.usage, billed=True), reply=reply))

    def _refused_again(self, work: Work, error: CallError) -> bool:
        """This request has halted the job before, though others have been answered."""
        before = (call.ended.reason for call in work.calls if isinstance(call.ended, CallFailed))
        repeated = error.maybe_this_request and any(reason.startswith(error.reason) for reason in before)
        return repeated and self._journal.tally.count(CallReturned.kind) > 0

    def _fail(self, endpoint: Endpoint, work: Work, error: CallError, failures: int, alone: bool) -> NextStep:
        call = work.calls[-1].made
        assert isinstance(call, CallDispatched)
        step = endpoint.next_step(error, failures, self._scribe.number, alone)
        charge, final = charge_of(call, error.usage, billed=error.maybe_billed), step == "give_up"
        self._scribe.record(
            call.ending(
                CallFailed, charge, reason=str(error), wait_s=endpoint_wait_s(error), final=final, usage=error.usage
            )
        )
        if step == "halt":
            # Other calls drain: they are paid for, and other endpoints may be well.
            self._journal.halt(JobHalted(RUNNER, f"model {endpoint.name!r}: {error.reason}", "endpoint", drain=True))
        if step != "retry":
            warn("a call failed", item=self._item.opened.id, model=endpoint.name, cause=str(error), next=step)
        return step

    def _prepare(self, work: Work, passages: Sequence[PassageId]) -> _Prepared:
        fill, request = self._prompter.request(work, passages, self._services.toolbox.specs(work.task.role))
        return _Prepared(fill, request, request_bytes(request))
