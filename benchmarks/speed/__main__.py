"""Run unitledger and its peers side by side, and print Markdown tables."""

import argparse
import os
import platform
import re
import resource
import sqlite3
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from benchmarks.speed.features import features
from benchmarks.speed.measuring import ROOT, Options, print_table
from benchmarks.speed.postgres_log import postgres_log
from benchmarks.speed.rows import ROWS
from benchmarks.speed.shapes import SHAPES

GROUPS = {"features": features, "postgres-log": postgres_log}
PEERS = ("langgraph", "langgraph-checkpoint-sqlite", "dbos", "activegraph", "eventsourcing")
OPEN_FILES = 4096  # a socket for each call in flight


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    memory_gb = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (
        f"{cores} cores of {model[1] if model else platform.machine()}, {memory_gb:.0f} GiB, {platform.system()}, "
        f"load {os.getloadavg()[0]:.1f} at the start. "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)} (the default); {', '.join(GROUPS)}")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, once: it only shows that all of it runs")
    parser.add_argument("--repeats", type=int, help="default: 3")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--scratch", type=Path, default=ROOT / "build" / "speed", help="for logs, on a real disk")
    parser.add_argument("--postgres", nargs="?", const="", metavar="URL", help="with no URL, a server of its own")
    parser.add_argument("--shape", action="append", choices=SHAPES, help="of `features`; repeatable")
    given = parser.parse_args()
    if unknown := set(given.rows) - {*ROWS, *GROUPS}:
        parser.error(f"there is no row {min(unknown)!r}: choose from {', '.join([*ROWS, *GROUPS])}")
    rows = [ROWS[name] for name in given.rows or ROWS if name in ROWS]
    peers = bool(rows) and not given.alone
    try:
        versions = ", ".join(f"{name} {version(name)}" for name in ("unitledger", *(PEERS if peers else ())))
    except PackageNotFoundError as missing:
        parser.error(f"{missing.name} is not installed: use `uv run --group peers`, or pass --alone")

    repeats = given.repeats or (1 if given.quick else 3)
    options = Options(given.scratch.resolve(), given.quick, repeats, peers, given.postgres, given.shape or list(SHAPES))
    options.scratch.mkdir(parents=True, exist_ok=True)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES), hard))

    print(f"{_machine()}, {versions}. Repeats: {repeats}.")
    if given.quick:
        print("These sizes are tiny, so the figures and verdicts mean nothing.")
    if rows:
        heading = ["what", "unitledger", "beside", "ratio", "target", ""]
        print_table(heading, (result for row in rows for result in row(options)))
    for name in given.rows:
        if name in GROUPS:
            GROUPS[name](options)


if __name__ == "__main__":
    main()
