"""What the peers share: a limit on the items at a time, and the call to the model."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from benchmarks.speed import standard
from benchmarks.speed.trial import Trial

Sets = dict[str, Collection[str]]
Ask = Callable[[str, int, int], Awaitable[str]]


def in_threads(trial: Trial, do: Callable[[str], Collection[str]]) -> Sets:
    with trial.timed(), ThreadPoolExecutor(trial.size.at_once) as threads:
        return dict(zip(trial.size.ids(), threads.map(do, trial.size.ids()), strict=True))


async def in_tasks(trial: Trial, do: Callable[[str], Awaitable[Collection[str]]]) -> Sets:
    sets: Sets = {}
    waiting = trial.size.ids()

    async def lane() -> None:
        for item in waiting:
            sets[item] = await do(item)

    with trial.timed():
        await asyncio.gather(*(lane() for _ in range(trial.size.at_once)))
    return sets


@asynccontextmanager
async def asking(url: str) -> AsyncIterator[Ask]:
    async def in_process(item: str, round: int, worker: int) -> str:
        return standard.call(item, round, worker)

    async def over_http(item: str, round: int, worker: int) -> str:
        message = {"role": "user", "content": f"You are reader#{worker + 1}, on {item}. What must the supplier do?"}
        async with session.post(f"{url}/chat/completions", json={"model": "simulated", "messages": [message]}) as got:
            return str((await got.json())["choices"][0]["message"]["content"])

    if not url:
        yield in_process
        return
    import aiohttp

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        yield over_http
