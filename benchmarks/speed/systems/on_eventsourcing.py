"""eventsourcing with a hash chain: the same event bodies as a unitledger log, kept as text and not parsed."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import UUID

from eventsourcing.application import Application

JOB = UUID(int=1)
PAGE = 1000


@dataclass(frozen=True)
class Chained:
    originator_id: UUID
    originator_version: int
    timestamp: datetime
    kind: str
    body: str
    hash: str


def _open(path: Path) -> Any:
    return Application(env={"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": str(path)})


def _link(previous: str, version: int, kind: str, body: str) -> str:
    return sha256(f"{previous}{version}{kind}{body}".encode()).hexdigest()


def write(path: Path, events: Iterable[tuple[str, str]]) -> None:
    head, chain = "", []
    for version, (kind, body) in enumerate(events, 1):
        head = _link(head, version, kind, body)
        chain.append(Chained(JOB, version, datetime.now(UTC), kind, body, head))
    application = _open(path)
    application.events.put(chain)
    application.close()


def verify(path: Path, events: int) -> float:
    """Events a second."""
    application, head, version = _open(path), "", 0
    start = time.perf_counter()
    while page := list(application.events.get(JOB, gt=version, limit=PAGE)):
        for event in page:
            version += 1
            if (head := _link(head, version, event.kind, event.body)) != event.hash:
                raise SystemExit(f"eventsourcing's chain breaks at {version}")
    seconds = time.perf_counter() - start
    application.close()
    if version != events:
        raise SystemExit(f"eventsourcing read {version} events of {events}")
    return events / seconds
