"""The standard job: what a simulated model replies, and so what every system must end with."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple
from zlib import crc32

SLOT = "finding"
PROPOSALS = 10  # in a reply
STRIDE = 3  # between neighbouring workers' proposals, so that ten workers cover the whole pool
POOL = 30  # distinct values in a round
NEW = 20  # of those, how many the round before did not have


class Size(NamedTuple):
    items: int = 100
    rounds: int = 3
    workers: int = 10
    at_once: int = 50  # items

    @property
    def calls(self) -> int:
        return self.items * self.rounds * self.workers

    def ids(self) -> Iterator[str]:
        return (f"item-{number}" for number in range(self.items))

    def every_call(self) -> Iterator[tuple[str, int, int]]:
        rounds, workers = range(1, self.rounds + 1), range(self.workers)
        return ((item, round, worker) for item in self.ids() for round in rounds for worker in workers)


@dataclass
class Checksum:
    """Of a bag of things in any order, in constant memory."""

    count: int = 0
    total: int = 0

    def add(self, *parts: object) -> None:
        self.count += 1
        self.total += crc32(repr(parts).encode())

    @classmethod
    def of(cls, things: Iterable[tuple[object, ...]]) -> "Checksum":
        checksum = cls()
        for thing in things:
            checksum.add(*thing)
        return checksum


def proposals(item: str, round: int, worker: int) -> list[str]:
    numbers = ((round - 1) * NEW + (worker * STRIDE + place) % POOL for place in range(PROPOSALS))
    return [f"Clause {number} of {item} binds the supplier to give notice" for number in numbers]


def reply(item: str, round: int, worker: int) -> str:
    return json.dumps({SLOT: proposals(item, round, worker)})


def parse(text: str) -> list[str]:
    values: list[str] = json.loads(text)[SLOT]
    return values


calls: list[tuple[str, int, int]] = []  # a list, as threads may append to it without a lock


def call(item: str, round: int, worker: int) -> str:
    calls.append((item, round, worker))
    return reply(item, round, worker)


async def model(request: Any) -> str:
    """For the command line, where a list of calls would count as unitledger's memory."""
    return reply(request.item, request.round, request.worker)


def require_calls(size: Size, made: Checksum) -> None:
    if made != Checksum.of(size.every_call()):
        raise SystemExit(f"these were not the job's {size.calls} calls: {made.count} were made")


def require_values(size: Size, found: Checksum) -> None:
    def values(item: str) -> set[str]:
        return {value for _, *seat in size._replace(items=1).every_call() for value in proposals(item, *seat)}

    expected = Checksum.of((item, value) for item in size.ids() for value in values(item))
    if found != expected:
        raise SystemExit(f"these were not the job's {expected.count} values: {found.count} were found")
