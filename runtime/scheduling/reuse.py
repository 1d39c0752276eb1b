"""Replies that other jobs in the log have already paid for."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from unitledger.events.codec import encode
from unitledger.events.facts import CallMade, CallReturned, CallReused
from unitledger.events.messages import Reply
from unitledger.events.model_settings import Model
from unitledger.events.settings import Settings
from unitledger.events.store.job_log import JobLog
from unitledger.runtime.models.base import Request


class Paid(NamedTuple):
    job: str
    reply: Reply


def request_bytes(request: Request) -> bytes:
    return encode((request.messages, request.schema, request.tools))


def digest(model: Model, request: Request, body: bytes) -> str:
    """Name a request by all that shapes its reply. Two workers are two samples, even of one prompt."""
    source = model.provider, model.model, model.url, model.function, model.replies
    sampling = (model.max_tokens, model.temperature, model.structured, model.extra, request.role, request.worker)
    if not request.tools:
        return sha256(encode((source, sampling)) + body).hexdigest()[:24]
    # Tools are named apart, after a dot: an offline fork starts none, so it cannot ask for their descriptions.
    bare = replace(request, tools=())
    return f"{digest(model, bare, request_bytes(bare))}.{sha256(encode(request.tools)).hexdigest()[:8]}"


def runnable(settings: Settings) -> Settings:
    """The settings, less all that a fork must not or need not load, start or connect to."""
    reuse = settings.reuse
    roles = {name: role for name, role in settings.roles.items() if role.model not in reuse.without_models}
    if reuse.live:
        return replace(settings, roles=roles)
    roles = {name: replace(role, tools=()) for name, role in roles.items()}
    return replace(settings, roles=roles, tools={}, constraints=() if reuse.foreign else settings.constraints)


def paid_replies(jobs: Iterable[JobLog], id: str) -> dict[str, Paid]:
    """By the digest of their requests."""
    paid: dict[str, Paid] = {}
    for log in jobs:
        if (number := log.items.number(id)) is None:
            continue
        requests: dict[int, str] = {}
        for record in log.records(item=number, kinds=("call.dispatched", "call.returned", "call.reused")):
            event = record.event()
            if isinstance(event, CallMade):
                requests[event.task] = event.request
            if isinstance(event, CallReturned | CallReused):
                paid.setdefault(requests[event.task], Paid(log.name, event.reply))
    return paid
