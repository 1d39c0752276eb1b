"""The bridge: a process of its own between a log and a broker."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import NoReturn

import anyio
from anyio.to_thread import run_sync

from unitledger.events.codec import encode
from unitledger.runtime.api import Ledger
from unitledger.runtime.mqtt.broker import Broker
from unitledger.runtime.mqtt.commands import sign
from unitledger.runtime.mqtt.connection import Connection, connect, keep_trying
from unitledger.runtime.mqtt.memory import Memory, open_memory
from unitledger.runtime.mqtt.messages import Presence
from unitledger.runtime.mqtt.obeying import obey
from unitledger.runtime.mqtt.publishing import Publisher

_MOST_BYTES_RECEIVED = 2**17  # well over a command's limit, so that a long one still gets its refusal


async def run_bridge(
    ledger: Ledger,
    url: str,
    names: Collection[str] = (),
    *,
    bodies: bool = False,
    state: Path | None = None,
    on_connect: Callable[[Broker, Path], None] | None = None,
) -> NoReturn:
    """Serve the named jobs, or all, until cancelled. `on_connect` is given the broker and the state file."""
    broker = Broker.at(url)
    command_topics = [broker.topic(name, "commands") for name in names] or [broker.topic(None, "commands")]

    async def session(memory: Memory) -> None:
        presence = broker.presence_topic(memory.state.id)
        # Under the same identifier, the broker ends a former connection, and sends its will, before it accepts ours.
        identifier, will = f"unitledger{memory.state.id}", (presence, encode(Presence(online=False)))
        async with connect(broker, identifier=identifier, will=will, most_bytes=_MOST_BYTES_RECEIVED) as connection:
            await connection.listen(command_topics)
            await connection.send(presence, encode(Presence(online=True)), retain=True)
            if on_connect:
                on_connect(broker, memory.path)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_take_commands, ledger, connection, memory)
                tasks.start_soon(Publisher(ledger, names, connection, memory, bodies=bodies).run)

    with open_memory(broker, state) as memory:
        await keep_trying(partial(session, memory))


async def _take_commands(ledger: Ledger, connection: Connection, memory: Memory) -> None:
    """One at a time, so that a halt sent after a resume also acts after it."""
    broker = connection.broker
    async for message in connection.messages:
        if not message.payload:  # someone cleared a retained message
            continue
        topic = message.topic.value
        answer = await run_sync(partial(obey, ledger, broker, memory, topic, message.payload, retained=message.retain))
        reply_topic = f"{topic.removesuffix('commands')}acks"
        await connection.send(reply_topic, sign(broker.key, reply_topic, answer))
