"""Replies that other jobs in the log have already paid for."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from unitledger.events.codec import encode
from unitledger.events.facts import CallMade, CallReturned, CallReused
from unitledger.events.messages import Reply
from unitledger.events.model_settings import Model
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
    return sha256(encode((source, sampling)) + body).hexdigest()[:24]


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
