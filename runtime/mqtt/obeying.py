"""The bridge's side of a command: check it, carry it out, and say what came of it."""

import time

from unitledger.errors import InputError, UnitledgerError
from unitledger.runtime.api import Job, Ledger
from unitledger.runtime.detach import detach
from unitledger.runtime.mqtt.broker import KEY_VARIABLE, Broker
from unitledger.runtime.mqtt.commands import (
    FRESH_S,
    MOST_BYTES,
    Acknowledgement,
    Command,
    RefusedError,
    digest,
    read_signed,
)
from unitledger.runtime.mqtt.memory import Memory
from unitledger.runtime.notices import warn


def obey(
    ledger: Ledger, broker: Broker, memory: Memory, topic: str, payload: bytes, *, retained: bool
) -> Acknowledgement:
    try:
        command = _admit(broker, memory, topic, payload, retained=retained)
        return Acknowledgement(digest(payload), None, _carry_out(ledger, command))
    except RefusedError as error:
        warn("a command was refused", topic=topic[:300], refusal=error.refusal, cause=str(error.__cause__ or error))
        return Acknowledgement(digest(payload), error.refusal, str(error))


def _admit(broker: Broker, memory: Memory, topic: str, payload: bytes, *, retained: bool) -> Command:
    if not broker.key:
        raise RefusedError("off", f"commands are off, as the bridge was started without {KEY_VARIABLE}")
    if len(payload) > MOST_BYTES:
        raise RefusedError("oversized", f"it is longer than {MOST_BYTES:,} bytes")
    command = read_signed(broker.key, topic, payload, Command)
    if command.job != broker.job_of(topic):
        raise RefusedError("malformed", "it names one job, and its topic another")
    age_s = time.time() - command.time
    stale = age_s > FRESH_S or command.time < memory.state.remembers_from
    # Noted before anything else, so that neither a crash nor a refusal leaves a command good for a second try.
    new = not stale and memory.first_sight(command.nonce, command.time)
    if retained:
        raise RefusedError("retained", "it was published as a retained message")
    if stale:
        raise RefusedError("stale", f"it is {age_s:.0f} s old, too old to tell from a repeat. Do the clocks agree?")
    if not new:
        raise RefusedError("repeated", "its nonce has been used before")
    if -age_s > FRESH_S:
        raise RefusedError("future", f"it is dated {-age_s:.0f} s ahead. Do the clocks agree?")
    return command


def _carry_out(ledger: Ledger, command: Command) -> str:
    by = f"{command.by} via MQTT"
    try:
        job = _find(ledger, command.job)
        if command.action in ("approve", "deny"):
            return _answer(job, command, by)
        if command.action == "resume":
            return _resume(job, by)
        if job.halt(command.reason, drain=command.action == "drain", by=by):
            return "The halt is logged, and no call starts after it."
        return f"{job.name} has already finished."
    except RefusedError:
        raise
    except (UnitledgerError, OSError) as error:  # these may quote paths, items or documents
        raise RefusedError("failed", f"the {command.action} failed. The bridge's standard error says why") from error


def _find(ledger: Ledger, name: str) -> Job:
    try:
        return ledger.job(name)
    except InputError:
        raise RefusedError("failed", f"the bridge's log has no job named {name!r}") from None


def _answer(job: Job, command: Command, by: str) -> str:
    waiting = [request.id for request in job.requests()]
    chosen = command.requests or (waiting if command.all else ())
    if not waiting:
        raise RefusedError("failed", f"nothing in {job.name!r} waits for an answer")
    if not chosen or not set(chosen) <= set(waiting):
        cause = "a request that it names does not wait" if chosen else "name the requests to answer, or ask for all"
        raise RefusedError("failed", f"{cause}. These wait: {', '.join(waiting[:20])}")
    answer, done = (job.approve, "Approved") if command.action == "approve" else (job.deny, "Denied")
    answer(*chosen, reason=command.reason, by=by)
    idle = not job.status().goes_on
    return f"{done} {', '.join(chosen[:20])}{' and more' * (len(chosen) > 20)}.{' No runner is at work.' * idle}"


def _resume(job: Job, by: str) -> str:
    if job.log.imported:
        raise RefusedError("failed", f"{job.name!r} was imported, so it runs only from a job file named on its machine")
    before = job.log.tally()
    if job.log.database.is_owned(job.log.uid):
        raise RefusedError("failed", f"{job.name!r} still has a runner")
    detach(job.ledger.location, job.log, [f"--by={by}"])
    if job.log.tally().epoch == before.epoch:
        return f"{job.name} has already finished."
    return f"{job.name} is resumed, on the bridge's machine."
