"""One system does the standard job once, in this process: `python -m benchmarks.speed.trial unitledger`."""

import argparse
import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import standard
from benchmarks.speed.standard import Checksum, Size

FULL = 2


@dataclass
class Trial:
    size: Size
    folder: Path
    style: str  # of a peer: sync or async
    url: str  # of the model; empty if it is in this process
    db: str
    seconds: float = 0.0

    @contextmanager
    def timed(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - start


@contextmanager
def durable_sqlite() -> Iterator[None]:
    """Fail unless each connection that wrote was closed, with `synchronous=FULL` and a write-ahead log."""
    still_open: set[int] = set()
    writers: set[tuple[int, str]] = set()

    class Watched(sqlite3.Connection):
        def __init__(self, *arguments: str, **options: object) -> None:
            super().__init__(*arguments, **options)  # type: ignore[arg-type]
            still_open.add(id(self))

        def close(self) -> None:
            if id(self) in still_open and self.total_changes:
                level, mode = (self.execute(f"PRAGMA {name}").fetchone()[0] for name in ("synchronous", "journal_mode"))
                writers.add((level, mode))
            still_open.discard(id(self))
            super().close()

    sqlite3.connect = sqlite3.dbapi2.connect = partial(sqlite3.connect, factory=Watched)
    yield
    if still_open or writers != {(FULL, "wal")}:
        raise SystemExit(f"not shown to be durable: wrote with {writers}, and left {len(still_open)} connections open")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", choices=["unitledger", "langgraph", "dbos", "activegraph"])
    parser.add_argument("style", nargs="?", choices=["sync", "async"], default="async")
    for name, default in Size._field_defaults.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=default)
    parser.add_argument("--url", default="")
    parser.add_argument("--db", default="", help="unitledger's log; by default a file that is then removed")
    parser.add_argument("--scratch", type=Path)
    given = parser.parse_args()
    size = Size(*(getattr(given, name) for name in Size._fields))

    with TemporaryDirectory(dir=given.scratch) as name:
        folder = Path(name)
        trial = Trial(size, folder, given.style, given.url, given.db or str(folder / "log.db"))
        with nullcontext() if "://" in trial.db else durable_sqlite():
            sets = import_module(f"benchmarks.speed.systems.on_{given.system}").run(trial)
        disk = sum(file.stat().st_size for file in folder.glob("log.db*") if file.is_file())
    values = Checksum.of((item, value) for item, found in sets.items() for value in found)
    if not trial.url:  # or else the caller checks, outside the time of this command
        standard.require_calls(size, Checksum.of(standard.calls))
        standard.require_values(size, values)
    figures = {"calls_per_s": size.calls / trial.seconds, "bytes_per_call": disk / size.calls}
    print(json.dumps(figures | {"values": asdict(values)}))


if __name__ == "__main__":
    main()
