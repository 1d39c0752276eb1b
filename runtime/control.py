"""What people do to a job. Each is one commit, made without owning the job, from any process."""

import getpass
import hmac
import socket
from collections.abc import Sequence
from functools import partial
from typing import Literal

from unitledger.errors import InputError, did_you_mean
from unitledger.events.fold import evolve
from unitledger.events.item import Item
from unitledger.events.job_events import JOB, JobHalted
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.salts import FINGERPRINT_KEY
from unitledger.events.supervision import ApprovalAnswered, CellOverridden, RetryRequested
from unitledger.operators.pool import Value
from unitledger.operators.slots import Json
from unitledger.runtime.audit.seals import seal_if_configured
from unitledger.runtime.notices import warn
from unitledger.runtime.views.conflicts import conflicts
from unitledger.runtime.views.requests import open_requests
from unitledger.runtime.views.table import cell_values, find_item

Action = Literal["set", "clear", "reject"]


def whoami() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = "unknown"
    return f"{user}@{socket.gethostname()}"


def fingerprint(log: JobLog, id: str) -> str:
    """What an erasure keeps of an id. Without the key, which is outside the chain, no guess can be tested on it."""
    return hmac.new(log.salt(FINGERPRINT_KEY) or b"", id.encode(errors="surrogatepass"), "sha256").hexdigest()[:16]


def halt(log: JobLog, by: str, reason: str, *, drain: bool) -> bool:
    """False if the job had already finished."""
    with log.transaction() as transaction:
        if transaction.tally.finished:
            return False
        transaction.append(JobHalted(by, reason, drain=drain))
    seal_if_configured(log)
    return True


def answer(log: JobLog, ids: Sequence[str], by: str, reason: str, *, approved: bool) -> None:
    with log.transaction() as transaction:
        waiting = {request.id: request for request in open_requests(log)}
        for id in ids:
            if (request := waiting.pop(id, None)) is None:
                raise InputError(f"nothing named {id!r} waits for an answer. {did_you_mean(id, waiting)}")
            transaction.append(
                ApprovalAnswered(by=by, reason=reason, request=request.name, approved=approved), request.number
            )
            if request.number == JOB and not approved:
                transaction.append(JobHalted(by, f"{request.name} was denied. {reason}".strip(), drain=True))


def override(
    log: JobLog, id: str, slot: str, action: Action, values: Sequence[Json], by: str, reason: str, *, reopen: bool
) -> None:
    """To reject no value in particular is to reject all that the cell holds."""
    if not reason.strip():
        raise InputError("an override needs a reason")
    if action == "set" and reopen:
        raise InputError("a cell that a person has set is not asked again: reject or clear it to reopen it")
    with log.transaction() as transaction:
        number, item = find_item(log, id, slot)
        if item.opened.unreadable and reopen:
            raise InputError(f"{id!r} cannot be asked again: {item.opened.unreadable}")
        chosen = _typed(item, slot, values, checked=action == "set")
        if action != "set" and not values and (reopen or action == "reject"):
            held = cell_values(item, slot)
            action, chosen = ("reject", [Value(slot=slot, value=v.value, key=v.key, entity=v.entity) for v in held])
        event = CellOverridden(by=by, reason=reason, slot=slot, action=action, values=tuple(chosen), reopen=reopen)
        transaction.append(event, number)
    if not reopen:  # else the next merge answers for the constraints
        evolve(item, event)
        for conflict in conflicts(item, slot, partial(cell_values, item)):
            warn(f"the override stands, but {conflict}")


def _typed(item: Item, name: str, values: Sequence[Json], *, checked: bool) -> list[Value]:
    from unitledger.operators.values import InvalidValueError
    from unitledger.runtime.replies import typed

    slot = item.settings.slots[name]
    if checked and (not values or (len(values) > 1 and not slot.is_set)):
        raise InputError(f"{name} takes {'at least' if slot.is_set else 'exactly'} one value")
    chosen: dict[object, Value] = {}
    for raw in values:
        entity = ""
        if slot.keyed:
            entity, _, raw = str(raw).partition("=")
        try:
            value = Value(**typed(item.settings, name, raw, entity.strip()))
        except InvalidValueError as error:
            raise InputError(f"{raw!r} does not fit {name}: {error}" + ". Write ENTITY=VALUE" * slot.keyed) from None
        if not checked and value.id not in item.pools[name].mentions.keys() | {v.id for v in cell_values(item, name)}:
            raise InputError(f"{raw!r} was never proposed for {name}, so there is nothing to reject")
        chosen[value.id] = value
    return list(chosen.values())


def request_retries(log: JobLog, by: str) -> None:
    """Mark each item that has a failed call or a spoiled reply, so that the next runner asks for it again."""
    header = log.header()
    for number in [entry.number for entry in log.items.entries()]:
        item = log.item(header, number)
        if item and any(work.needs_retry for work in item.work):
            log.append(RetryRequested(by=by), number)
