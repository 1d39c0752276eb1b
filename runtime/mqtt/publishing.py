"""Publishing a log's jobs over one connection. Each job gets a batch in turn, so that no backlog starves another."""

from collections.abc import Collection
from typing import NoReturn

import anyio
from anyio.to_thread import run_sync

from unitledger.errors import LogError
from unitledger.runtime.api import Job, Ledger
from unitledger.runtime.mqtt.connection import Connection
from unitledger.runtime.mqtt.feed import Feed, News
from unitledger.runtime.mqtt.memory import Cursor, Memory

TICK_S = 0.05  # between looks at the jobs that are running
SURVEY_S = 1.0  # between looks at all jobs, and for new ones
_HEADER_BYTES = 16  # of a PUBLISH packet, beside its topic


class Publisher:
    def __init__(
        self, ledger: Ledger, names: Collection[str], connection: Connection, memory: Memory, *, bodies: bool
    ) -> None:
        self._ledger, self._names, self._memory, self._bodies = ledger, names, memory, bodies
        self._connection, self._broker = connection, connection.broker
        self._feeds: dict[str, Feed] = {}  # by uid

    async def run(self) -> NoReturn:
        next_survey = 0.0
        try:
            while True:
                if thorough := anyio.current_time() >= next_survey:
                    next_survey = anyio.current_time() + SURVEY_S
                    await self._survey()
                for feed in await run_sync(self._due, thorough):
                    if news := await run_sync(self._read, feed, thorough):
                        await self._publish(feed.job, news)
                if not any(feed.behind for feed in self._feeds.values()):
                    await anyio.sleep(TICK_S)
        finally:
            for feed in self._feeds.values():
                feed.close()

    async def _survey(self) -> None:
        """Take up new jobs, and withdraw the retained status of deleted ones."""
        jobs = {job.log.uid: job for job in await self._ledger.ajobs()}
        for uid in self._feeds.keys() - jobs.keys():
            self._feeds.pop(uid).close()
        for uid, job in jobs.items():
            if uid not in self._feeds and (not self._names or job.name in self._names):
                self._feeds[uid] = await run_sync(self._feed, job)
        announced = self._memory.state.announced
        deleted = announced - {job.name for job in jobs.values()}
        for name in deleted:
            await self._connection.send(self._broker.topic(name, "status"), b"", retain=True)
        if (names := announced - deleted | {feed.job.name for feed in self._feeds.values()}) != announced:
            await run_sync(self._memory.announce, names)

    def _feed(self, job: Job) -> Feed:
        state = self._memory.state
        room = self._connection.largest_packet - len(self._broker.topic(job.name, "events").encode()) - _HEADER_BYTES
        cursor = state.cursors.get(job.log.uid, Cursor())
        return Feed(job, cursor, self._broker.presence_topic(state.id), room, bodies=self._bodies)

    def _due(self, thorough: bool) -> list[Feed]:
        return [feed for feed in self._feeds.values() if thorough or feed.stirred()]

    def _read(self, feed: Feed, thorough: bool) -> News | None:
        try:
            return feed.read(thorough=thorough)
        except LogError:
            if any(job.log.id == feed.job.log.id for job in self._ledger.jobs()):
                raise
            return None  # it was deleted since the last survey

    async def _publish(self, job: Job, news: News) -> None:
        if news.events:
            await self._connection.send(self._broker.topic(job.name, "events"), *news.events)
            await run_sync(self._memory.advance, job.log.uid, news.cursor)
        if news.status:
            await self._connection.send(self._broker.topic(job.name, "status"), news.status, retain=True)
