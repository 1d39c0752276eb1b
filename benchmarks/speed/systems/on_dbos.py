"""DBOS: a workflow for each item and a step for each call. With no key, it does not contact Conductor."""

import asyncio
import sqlite3
from contextlib import closing

from dbos import DBOS

from benchmarks.speed import standard
from benchmarks.speed.systems.driving import Sets, asking, in_tasks, in_threads
from benchmarks.speed.trial import Trial


def run(trial: Trial) -> Sets:
    with closing(sqlite3.connect(trial.db)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")  # DBOS would leave it on the slower rollback journal
    DBOS(
        config={
            "name": "standard",
            "system_database_url": f"sqlite:///{trial.db}",
            "enable_otlp": False,
            "log_level": "ERROR",
            # Threads that queue for one connection lose less time than those that sleep on SQLite's lock.
            "sys_db_pool_size": 1 if trial.style == "sync" else None,
        }
    )
    try:
        return in_order(trial) if trial.style == "sync" else asyncio.run(gathered(trial))
    finally:
        DBOS.destroy()


def in_order(trial: Trial) -> Sets:
    """A round's calls go one after another, which costs nothing when the model answers at once."""
    call = DBOS.step()(standard.call)

    @DBOS.workflow()
    def do(item: str) -> set[str]:
        values: set[str] = set()
        for round in range(1, trial.size.rounds + 1):
            for worker in range(trial.size.workers):
                values.update(standard.parse(call(item, round, worker)))
        return values

    DBOS.launch()
    return in_threads(trial, do)


async def gathered(trial: Trial) -> Sets:
    @DBOS.step()
    async def call(item: str, round: int, worker: int) -> str:
        return await ask(item, round, worker)

    @DBOS.workflow()
    async def do(item: str) -> set[str]:
        values: set[str] = set()
        for round in range(1, trial.size.rounds + 1):
            replies = await asyncio.gather(*(call(item, round, worker) for worker in range(trial.size.workers)))
            values.update(*map(standard.parse, replies))
        return values

    DBOS.launch()
    async with asking(trial.url) as ask:
        return await in_tasks(trial, do)
