"""The least that one hashed row for each event costs in Python: `sqlite3` and `hashlib`, and no runtime at all."""

import sqlite3
import time
from contextlib import closing
from hashlib import sha256
from pathlib import Path

COMMIT = 1000  # events
SALT = bytes(16)


def _open(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path)
    connection.executescript("""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = FULL;
        CREATE TABLE IF NOT EXISTS events (position INTEGER PRIMARY KEY, body TEXT, hash BLOB);
    """)
    return connection


def _link(previous: bytes, body: str) -> bytes:
    return sha256(previous + sha256(SALT + body.encode()).digest()).digest()


def write(path: Path, bodies: list[str]) -> float:
    """Seconds to chain and store bodies that are ready made, with no envelope and no index."""
    path.unlink(missing_ok=True)
    with closing(_open(path)) as connection:
        head, start = b"", time.perf_counter()
        for first in range(0, len(bodies), COMMIT):
            rows = [(body, bytearray(head := _link(head, body))) for body in bodies[first : first + COMMIT]]
            with connection:
                connection.executemany("INSERT INTO events (body, hash) VALUES (?, ?)", rows)
        return time.perf_counter() - start


def verify(path: Path) -> float:
    """Events a second."""
    with closing(_open(path)) as connection:
        head, events, start = b"", 0, time.perf_counter()
        for events, body, stored in connection.execute("SELECT position, body, hash FROM events"):
            if (head := _link(head, body)) != stored:
                raise SystemExit(f"the bare chain breaks at {events}")
        return events / (time.perf_counter() - start)
