"""The sender's side of a command. It needs the broker and the key, and no access to the log."""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress

import anyio

from unitledger.errors import InputError, UnitledgerError
from unitledger.runtime.control import whoami
from unitledger.runtime.mqtt.broker import KEY_VARIABLE, Broker
from unitledger.runtime.mqtt.commands import (
    MOST_BYTES,
    Acknowledgement,
    Action,
    Command,
    RefusedError,
    digest,
    read_signed,
    read_unchecked,
    sign,
)
from unitledger.runtime.mqtt.connection import Connection, connect

PATIENCE_S = 10.0
RESUME_PATIENCE_S = 60.0  # a runner has to start first


async def send_command(
    url: str,
    job: str,
    action: Action,
    *,
    reason: str = "",
    requests: Sequence[str] = (),
    every: bool = False,
    by: str | None = None,
) -> str:
    """Return what the bridge did. Raises RefusedError if it refuses, and UnitledgerError if no answer is authentic."""
    broker = Broker.at(url)
    if not broker.key:
        raise InputError(f"a command must be signed: put the bridge's key in {KEY_VARIABLE}")
    command = Command(
        job=job,
        action=action,
        by=by or whoami(),
        time=int(time.time()),
        nonce=secrets.token_hex(16),
        reason=reason,
        requests=tuple(requests),
        all=every,
    )
    payload = sign(broker.key, broker.topic(job, "commands"), command)
    if len(payload) > MOST_BYTES:
        raise InputError(f"a command may take {MOST_BYTES:,} bytes, and this one takes {len(payload):,}")
    async with connect(broker) as connection:
        await connection.listen([broker.topic(job, "acks")])
        await connection.send(broker.topic(job, "commands"), payload)
        if connection.unheard:
            raise UnitledgerError(f"no acknowledgement: no bridge at {broker} serves {job!r}, so nothing was done")
        answer = await _acknowledgement(connection, broker.key, command, digest(payload))
    if answer.refusal:
        raise RefusedError(answer.refusal, f"the bridge refused the {action}: {answer.detail}")
    return answer.detail


async def _acknowledgement(connection: Connection, key: bytes, command: Command, sent: str) -> Acknowledgement:
    """A forged answer must not end the wait for the true one."""
    patience_s = RESUME_PATIENCE_S if command.action == "resume" else PATIENCE_S
    hint = f"Is a bridge serving {command.job!r}?"
    with anyio.move_on_after(patience_s):
        async for message in connection.messages:
            with suppress(RefusedError):
                if (claim := read_unchecked(message.payload, Acknowledgement)).command != sent:
                    continue
                hint = "An answer came that your key does not authenticate. " + (
                    "It says that commands are off." if claim.refusal == "off" else "Has the bridge the same key?"
                )
                return read_signed(key, message.topic.value, message.payload, Acknowledgement)
    raise UnitledgerError(
        f"no acknowledgement from {connection.broker} in {patience_s:g} s, so the {command.action} is in doubt. {hint}"
    )
