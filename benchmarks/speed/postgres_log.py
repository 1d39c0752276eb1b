"""What one job's log can take on Postgres, where its commits take turns under one lock."""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from threading import Barrier
from typing import NamedTuple

import unitledger
from benchmarks.speed.databases import empty_log, postgres_server
from benchmarks.speed.measuring import Options, figure, print_table, trial
from benchmarks.speed.standard import Size
from benchmarks.speed.targets import OURS

PROCESSES = (1, 2, 4)
BATCHES = (100, 1000)  # events in a commit


class Commit(NamedTuple):
    locked: float  # by the monotonic clock, which processes share
    done: float


def _commit_share(source: str, target: str, share: slice, batch: int, start: Barrier) -> list[Commit]:
    """Append again the events of some of the items. This goes below the public API, which commits only by running."""
    with unitledger.Ledger(source) as ledger:
        job = ledger.job("standard")
        numbers = set(range(1, job.status().items + 1)[share])
        events = [(record.event(), record.item) for record in job.log.records() if record.item in numbers]
    locked, commits = [], []
    with unitledger.Ledger(target) as ledger:
        log = ledger.job("copy").log
        begin = log.database.begin

        def begin_and_note(job: int) -> None:
            begin(job)
            locked.append(time.monotonic())

        log.database.begin = begin_and_note
        start.wait()
        for first in range(0, len(events), batch):
            with log.transaction() as transaction:
                for event, item in events[first : first + batch]:
                    transaction.append(event, item)
            commits.append(Commit(locked[-1], time.monotonic()))
    return commits


def _contend(server: str, source: str, size: Size, processes: int, batch: int) -> list[float]:
    spawn = get_context("spawn")
    with empty_log(server) as target, unitledger.Ledger(source) as original, unitledger.Ledger(target) as ledger:
        with ledger.store.create("copy") as transaction:
            transaction.append(next(original.job("standard").log.records()).event())
        with spawn.Manager() as manager, ProcessPoolExecutor(processes, spawn) as pool:
            start = manager.Barrier(processes, timeout=120)
            shares = [slice(first, None, processes) for first in range(processes)]
            futures = [pool.submit(_commit_share, source, target, share, batch, start) for share in shares]
            commits = [commit for future in futures for commit in future.result()]
        copy = ledger.job("copy")
        if not (verified := copy.verify()).ok or copy.log.tally().count("call.returned") != size.calls:
            raise SystemExit(f"the commits do not add up to the job: {verified}")
    seconds = max(commit.done for commit in commits) - min(commit.locked for commit in commits)
    held = [commit.done - commit.locked for commit in commits]
    return [size.calls / seconds, (verified.events - 1) / seconds, 1000 * median(held), 100 * sum(held) / seconds]


def _rows(options: Options, server: str) -> Iterator[list[str]]:
    size = Size(items=8 if options.quick else 100)
    runs: list[float] = []
    contests: dict[tuple[int, int], list[list[float]]] = {(n, batch): [] for batch in BATCHES for n in PROCESSES}
    for _ in range(options.repeats):
        with empty_log(server) as source:
            runs.append(trial(options, OURS, size, "--db", source)[1]["calls_per_s"])
            with unitledger.Ledger(source) as ledger:
                times = [record.time_us for record in ledger.job("standard").log.records()]
            for (processes, batch), figures in contests.items():
                figures.append(_contend(server, source, size, processes, batch))
    per_commit = figure(len(times) / len(set(times)))  # a commit's events share their time
    yield [
        "the standard job",
        "1",
        per_commit,
        figure(median(runs)),
        figure(median(runs) * len(times) / size.calls),
        "",
        "",
    ]
    for (processes, batch), figures in contests.items():
        middles = (figure(median(column)) for column in zip(*figures, strict=True))
        yield ["its events, ready made", str(processes), f"{batch:,}", *middles]


def postgres_log(options: Options) -> None:
    heading = ["one job on Postgres", "processes", "events a commit", "calls/s", "events/s"]
    with postgres_server(options.postgres) as server:
        print_table([*heading, "lock held, ms a commit", "lock busy, %"], _rows(options, server))
