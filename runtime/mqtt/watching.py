"""Following jobs from the broker alone: repeats are dropped, and gaps and absent bridges are reported."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NoReturn, TypeVar

import anyio
import msgspec
from msgspec import Struct

from unitledger.runtime.mqtt.broker import Broker
from unitledger.runtime.mqtt.connection import Connection, connect, keep_trying
from unitledger.runtime.mqtt.messages import EventMessage, Presence, StatusMessage
from unitledger.runtime.notices import warn

T = TypeVar("T")


class JobSeen(Struct, frozen=True):
    status: StatusMessage
    bridge_online: bool  # if not, the status is only the last that is known


Update = JobSeen | EventMessage


async def watch_jobs(
    url: str, on_update: Callable[[Update], None], name: str | None = None, *, events: bool = True
) -> NoReturn:
    """Report the named job, or all, until cancelled. A broker that cannot be reached at the start is an error."""
    broker, watcher = Broker.at(url), _Watcher(on_update)
    topics = [broker.presence_topic(), broker.topic(name, "status")]
    if events:
        topics.insert(0, broker.topic(name, "events"))

    async def session() -> None:
        async with connect(broker) as connection:
            await connection.listen(topics)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(watcher.receive, connection)
                tasks.start_soon(watcher.mind_the_time, broker.topic(name, "status"))

    async with connect(broker):
        pass
    await keep_trying(session)


class _Watcher:
    def __init__(self, on_update: Callable[[Update], None]) -> None:
        self._on_update = on_update
        self._online: dict[str, bool] = {}  # by presence topic
        self._statuses: dict[str, StatusMessage] = {}  # by topic
        self._reported: dict[str, object] = {}
        self._last: dict[str, EventMessage] = {}  # by uid

    async def receive(self, connection: Connection) -> None:
        broker = connection.broker
        async for message in connection.messages:
            topic, payload = message.topic.value, message.payload
            if not payload:
                self._statuses.pop(topic, None)
            elif message.topic.matches(broker.presence_topic()):
                if presence := _read(topic, payload, Presence):
                    self._online[topic] = presence.online
                    self._report(*self._statuses.values())
            elif topic.endswith("/status"):
                if status := _read(topic, payload, StatusMessage):
                    self._statuses[topic] = status
                    self._report(status)
            elif event := _read(topic, payload, EventMessage):
                self._pass_on(event)

    async def mind_the_time(self, topic: str) -> NoReturn:
        """A broker that crashes sends no will, so a status can also just run out."""
        await anyio.sleep(2)
        if not self._statuses:
            warn("no bridge has published a status here yet", topic=topic)
        while True:
            self._report(*self._statuses.values())
            await anyio.sleep(1)

    def _report(self, *statuses: StatusMessage) -> None:
        for status in statuses:
            online = self._online.get(status.bridge, False) and datetime.now(UTC) < status.valid_until
            if self._reported.get(status.uid) != (gist := (status.head, status.state, online)):
                self._reported[status.uid] = gist
                self._on_update(JobSeen(status, online))

    def _pass_on(self, event: EventMessage) -> None:
        if last := self._last.get(event.uid):
            # An old position with a later time is no repeat: the log was restored from a backup, and went on.
            if event.position <= last.position and event.time <= last.time:
                return
            if event.position > last.position + 1:
                warn("events were missed", job=event.job, first=last.position + 1, last=event.position - 1)
        self._last[event.uid] = event
        self._on_update(event)


def _read(topic: str, payload: bytes, kind: type[T]) -> T | None:
    try:
        return msgspec.convert(json.loads(payload), kind)  # msgspec's own reader refuses lone surrogates
    except (ValueError, RecursionError, msgspec.ValidationError):
        warn("a message is not a bridge's, and is skipped", topic=topic[:300])
        return None
