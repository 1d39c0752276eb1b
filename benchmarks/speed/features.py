"""Every command, and the main methods, on each shape at two sizes: what grows faster than its job?"""

import gc
import json
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import unitledger
from benchmarks.speed.databases import empty_log, postgres_server
from benchmarks.speed.jobs import save, write_jsonl
from benchmarks.speed.measuring import HALTED, Options, cli, figure, fresh, print_table
from benchmarks.speed.shapes import SHAPES
from benchmarks.speed.standard import SLOT

T = TypeVar("T")

ITEM = "item-0"
NOISE_S = {"cli": 0.1, "api": 0.005}  # less time than this, past the floor, cannot be told from none
MERGED_WORKERS = 3
SUSPECT = 15  # where linear growth is 10

# In order: some need what an earlier one wrote.
COMMANDS = {
    "dry run": "run job.toml --dry-run",
    "run": "run job.toml --name a",
    "status": "status a",
    "table text": "table a",
    "table csv": "table a --format csv",
    "table jsonl": "table a --format jsonl",
    "table xlsx": "table a --out a.xlsx",
    "why": f"why a {ITEM} {SLOT}",
    "log": "log a",
    "log json": "log a --json",
    "verify": "verify a",
    "replay": "replay a",
    "export": "export a --out a.bundle",
    "import": "import a.bundle",
    "fork": "fork a --name b --set merge.min_score=0.001",
    "diff": "diff a b",
    "report": "report a",
    "eval": "eval a --gold gold.jsonl",
    "erase": f"erase a {ITEM} --yes",
    "merge": "merge replies.jsonl --job job.toml --name merged",
    "resume": "resume halted --set limits.calls=1000000000",
}


class Times(NamedTuple):
    of: dict[tuple[str, str], float]  # seconds, by interface and feature
    calls: int
    events: int


def _through_api(folder: Path, db: str) -> Times:
    """Also leaves the gold labels and the replies that some commands read."""
    times: dict[tuple[str, str], float] = {}

    def timed(name: str, do: Callable[[], T]) -> T:
        gc.collect()  # or one method would pay for another's garbage
        start = time.perf_counter()
        result = do()
        times["api", name] = time.perf_counter() - start
        return result

    (small := folder / "warm-up").mkdir()  # its pass loads all that is imported on first use
    for path, log in ((save(small, SHAPES["pages"].job(small, 1)), str(small / "log.db")), (folder / "job.toml", db)):
        with unitledger.Ledger(log) as ledger:
            _use(ledger, path, timed)
            status = ledger.job("a").status()
    return Times(times, status.calls, status.position)


def _use(ledger: unitledger.Ledger, path: Path, timed: Callable[[str, Callable[[], T]], T]) -> None:
    timed("estimate", lambda: unitledger.estimate(path))
    job = timed("run", lambda: ledger.run(path, name="a"))
    table = timed("table", job.table)
    if job.status().calls_failed or not all(cell.values for row in table.values() for cell in row.cells.values()):
        raise SystemExit("the job did not fill its table")
    labels = (
        {"item": item, "gold": {slot: cell.values for slot, cell in row.cells.items()}} for item, row in table.items()
    )
    gold = write_jsonl(path.with_name("gold.jsonl"), labels)
    write_jsonl(path.with_name("replies.jsonl"), _replies(table))
    timed("why", lambda: job.why(ITEM, SLOT))
    timed("events", lambda: deque(job.events(), maxlen=0))
    if not (timed("verify", job.verify).ok and timed("replay", job.replay).ok):
        raise SystemExit("the job did not verify or replay")
    timed("evaluate", lambda: unitledger.evaluate(job, gold))


def _replies(table: dict[str, unitledger.Row]) -> Iterator[dict[str, object]]:
    """In a merge every worker has read the whole item, so more workers on a longer one would square the job."""
    for item, row in table.items():
        text = json.dumps({slot: cell.values for slot, cell in row.cells.items()})
        yield from ({"item": item, "worker": f"worker-{number}", "text": text} for number in range(MERGED_WORKERS))


def measure(options: Options, server: str, shape: str, size: int) -> Times:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(dir=options.scratch)))

        def new_log(name: str) -> str:
            return stack.enter_context(empty_log(server)) if server else str(folder / f"{name}.db")

        save(folder, SHAPES[shape].job(folder, size))
        times = fresh(_through_api, folder, new_log("api"))
        shared = new_log("shared")
        for name, command in COMMANDS.items():
            db = new_log(name) if name in ("import", "merge", "resume") else shared
            if name == "resume":
                half = f"limits.calls={times.calls // 2}"
                cli(folder, "run", "job.toml", "--name", "halted", "--set", half, "--db", db, status=HALTED)
            times.of["cli", name] = cli(folder, *command.split(), "--db", db).seconds
        return times


def _rows(floor: Times, small: Times, large: Times) -> Iterator[list[str]]:
    yield ["events in the log", "", f"{small.events:,}", f"{large.events:,}", f"{large.events / small.events:.1f}"]
    for (interface, name), seconds in large.of.items():
        least, before = floor.of[interface, name], small.of[interface, name]
        start_up = least if interface == "cli" else 0
        growth = max(seconds - start_up, 0) / max(before - start_up, NOISE_S[interface])
        shown = f"{'≥ ' * (before - start_up < NOISE_S[interface])}{growth:.1f}"
        label = f"`{name}`" if interface == "cli" else f"`{name}()`"
        times = map(figure, (least, before, seconds))
        yield [label, *times, f"**{shown}**" if growth > SUSPECT else shown]


def _report(options: Options, database: str, server: str) -> None:
    floor = measure(options, server, "items", 1)
    for shape in options.shapes:
        large = SHAPES[shape].large // (10 if options.quick else 1)
        small, big = (measure(options, server, shape, size) for size in (large // 10, large))
        sizes = [f"s at {large // 10:,}", f"s at {large:,}"]
        print_table([f"{shape}, on {database}", "floor", *sizes, "growth"], _rows(floor, small, big))


def features(options: Options) -> None:
    _report(options, "SQLite", "")
    if options.postgres is not None:
        with postgres_server(options.postgres) as server:
            _report(options, "Postgres", server)
