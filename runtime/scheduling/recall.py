"""Answering an item's tasks from what other jobs in the log have already paid for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from unitledger.events.codec import Event, encode
from unitledger.events.decisions import CheckRequested
from unitledger.events.facts import (
    CallFailed,
    CallMade,
    CallReturned,
    CallReused,
    CheckReturned,
    FailureReused,
    Part,
    ReplyMissing,
    TaskSkipped,
    ToolReturned,
)
from unitledger.events.header import Header
from unitledger.events.item import Item, Work
from unitledger.events.job_events import JOB, JobAmended, JobStarted
from unitledger.events.messages import Reply
from unitledger.events.model_settings import Model
from unitledger.events.settings import Settings
from unitledger.events.store.job_log import JobLog
from unitledger.operators.pool import PassageId
from unitledger.runtime.models.base import Request
from unitledger.runtime.scheduling.reuse import digest
from unitledger.runtime.scheduling.tool_steps import wants_tools

Fill = dict[str, tuple[Part, ...]]
Prepare = Callable[[Work, Sequence[PassageId]], tuple[Fill, Request, bytes]]

_RECALLED = ("call.dispatched", "call.returned", "call.failed", "call.reused", "failure.reused", "tool.returned")
_CHECKS = ("check.requested", "check.returned")
_UNCHECKED = "not checked: no answer was recorded, and a fork of an imported job runs no code"


class _Source(NamedTuple):
    log: JobLog
    until: int | None
    history: list[Settings]  # as the job started, and after each amendment


@dataclass(slots=True)
class _Outcome:
    source: _Source
    task: int
    request: str
    model_id: str = ""
    reply: Reply | None = None
    failure: str = ""
    tool_results: list[ToolReturned] = field(default_factory=list)


class Sources:
    """The jobs that a job reuses. It reads the log, so it is called from threads."""

    def __init__(self, logs: Sequence[JobLog], header: Header) -> None:
        self._logs, self._header = logs, header

    @cached_property
    def _sources(self) -> list[_Source]:
        limits = self._header.settings.reuse.until
        return [_Source(log, limits.get(log.name), list(_history(log, limits.get(log.name)))) for log in self._logs]

    @cached_property
    def _models(self) -> dict[str, list[Model]]:
        """A model that a fork has left as it was also stands for what the parent used before an amendment."""
        parent = self._header.started.parent
        history = next((s.history for s in self._sources if parent and s.log.uid == parent.uid), [])
        models = {name: [model] for name, model in self._header.settings.models.items()}
        for name, versions in models.items():
            used = [settings.models[name] for settings in history if name in settings.models]
            if used and used[-1] == self._header.started.settings.models.get(name):
                versions += [model for model in used if model != versions[0]]
        return models

    def recall(self, item: Item) -> "Recall":
        recall = Recall(item, self._models)
        for source in self._sources:
            recall.learn(source)
        return recall


def _history(log: JobLog, until: int | None) -> Iterator[Settings]:
    for record in log.records(item=JOB, until=until, kinds=("job.started", "job.amended")):
        match record.event():
            case JobStarted(settings=settings):
                yield settings
            case JobAmended() as amendment:
                yield amendment.applied_to(settings)


class Recall:
    """What became of one item's requests in other jobs."""

    def __init__(self, item: Item, models: dict[str, list[Model]]) -> None:
        self._item, self._models, self._reuse = item, models, item.settings.reuse
        self._outcomes: dict[str, list[_Outcome]] = {}  # by the request's digest, less its tools
        self._objections: dict[bytes, str] = {}

    def learn(self, source: _Source) -> None:
        if (number := source.log.items.number(self._item.opened.id)) is None:
            return
        latest: dict[int, _Outcome] = {}
        kinds, question = _RECALLED + _CHECKS * self._reuse.foreign, b""
        for record in source.log.records(item=number, until=source.until, kinds=kinds):
            event = record.event()
            if isinstance(event, CallMade | FailureReused):
                latest[event.task] = _Outcome(source, event.task, event.request, getattr(event, "model_id", ""))
                self._outcomes.setdefault(event.request.partition(".")[0], []).append(latest[event.task])
            match event:
                case CallReturned() | CallReused() if event.task in latest:
                    latest[event.task].reply = event.reply
                case CallFailed(final=True) | FailureReused() if event.task in latest:
                    latest[event.task].failure = event.reason
                case ToolReturned() if event.task in latest:
                    latest[event.task].tool_results.append(event)
                case CheckRequested():
                    question = _question(source.history[0], event)
                case CheckReturned():
                    self._objections[question] = event.objection

    def objection(self, check: CheckRequested) -> str:
        """For a fork that may run no check. Values that were never checked do not pass."""
        return self._objections.get(_question(self._item.settings, check), _UNCHECKED)

    def answer(
        self,
        work: Work,
        passages: Sequence[PassageId],
        models: Sequence[str],
        prepare: Prepare,
        record: Callable[[Event], None],
    ) -> bool:
        """Log how the task goes on without a call. False if the first of `models` must be called."""
        task, earlier = work.task.number, self._item.work if work.task.retries is not None else ()
        spoiled = [other.reply for other in earlier if other.retried and self._reuse.live]
        if reason := self._left_out(work, passages):
            record(TaskSkipped(task=task, reason=reason))
            return True
        while self._outcomes:
            fill, request, body = prepare(work, passages)
            matches = (match for match in self._matches(models, request, body) if match[2].reply not in spoiled)
            # The same task first: a request that was made twice had two outcomes.
            found = sorted(matches, key=lambda m: (m[2].task != task, m[2].reply is None))
            if not found:
                break
            model, own_digest, outcome = found[0]
            record(self._again(task, fill, model, own_digest, outcome))
            if self._reuse.live or not outcome.reply or not wants_tools(self._item, work):
                return True
            if len(outcome.tool_results) < len(outcome.reply.tool_calls):
                break
            for result in outcome.tool_results:  # offline no tool runs, so its results are reused too
                record(replace(result, task=task, call=len(work.calls) - 1))
        if not self._reuse.live:
            record(ReplyMissing(task=task))
        return not self._reuse.live

    def _left_out(self, work: Work, passages: Sequence[PassageId]) -> str:
        item, reuse = self._item, self._reuse
        if work.worker in reuse.without_workers or work.task.role in reuse.without_workers:
            return f"the worker {work.worker} was left out"
        if (model := item.settings.roles[work.task.role].model) in reuse.without_models:
            return f"the model {model} was left out"
        blank = [not item.document(number).text for number, _ in passages]
        if any(blank) and (all(blank) or not reuse.live):
            return f"{work.worker} read a document that was left out"
        return ""

    def _matches(self, models: Sequence[str], request: Request, body: bytes) -> Iterator[tuple[str, str, _Outcome]]:
        """Each outcome that fits, after the model's name and the request's digest in this job."""
        settings, live = self._item.settings, self._reuse.live
        first_choice: set[str] = set()
        for name in models:
            digests = [digest(model, request, body).partition(".") for model in self._models[name]]
            own, _, tools = digests[0]
            for outcome in (outcome for key, _, _ in digests for outcome in self._outcomes.get(key, ())):
                _, dot, its_tools = outcome.request.partition(".")
                if live:
                    fits = outcome.reply is not None and tools == its_tools
                else:
                    same_tools = _tools(settings, request.role) == _tools(outcome.source.history[0], request.role)
                    fits = bool(outcome.reply or outcome.failure) and same_tools
                # A fallback's outcome counts only where it stood in for the same model.
                if fits and not (first_choice and first_choice.isdisjoint(_asked_first(outcome.source, request, body))):
                    yield name, own + dot + its_tools, outcome
            first_choice = first_choice or {key for key, _, _ in digests}

    def _again(self, task: int, fill: Fill, model: str, request: str, outcome: _Outcome) -> Event:
        job, reply = outcome.source.log.name, outcome.reply
        if reply is None:
            return FailureReused(task=task, request=request, job=job, reason=outcome.failure)
        price, model_id = self._models[model][0].price, outcome.model_id
        return CallReused(
            task=task, model=model, model_id=model_id, request=request, fill=fill, price=price, job=job, reply=reply
        )


def _asked_first(source: _Source, request: Request, body: bytes) -> Iterator[str]:
    """The request's digests, less tools, for the model that its role had in the source."""
    for settings in source.history:
        if role := settings.roles.get(request.role):
            yield digest(settings.models[role.model], request, body).partition(".")[0]


def _tools(settings: Settings, role: str) -> list[object]:
    return [(name, settings.tools.get(name)) for name in settings.roles[role].tools] if role in settings.roles else []


def _question(settings: Settings, check: CheckRequested) -> bytes:
    return encode((settings.constraints[check.constraint : check.constraint + 1], check.values))
