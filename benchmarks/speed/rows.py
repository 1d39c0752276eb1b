"""The rows that have targets. Each yields its results."""

import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from hashlib import sha256
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import unitledger
from benchmarks.speed import standard
from benchmarks.speed.jobs import save, standard_job
from benchmarks.speed.measuring import HALTED, ROOT, Options, cli, figure, fresh, medians, trial
from benchmarks.speed.server import serving
from benchmarks.speed.standard import SLOT, Checksum, Size
from benchmarks.speed.systems import bare
from benchmarks.speed.targets import OURS, Result, against_the_best, listed, peers_of, verdict

Results = Iterator[Result]

PEERS = ("LangGraph sync", "LangGraph async", "DBOS sync", "DBOS async", "ActiveGraph")
OVERLAPPING = ("LangGraph async", "DBOS async")  # only these keep all of a round's calls in flight on one thread


def _side_by_side(options: Options, peers: tuple[str, ...], measure: Callable[[str], float]) -> dict[str, float]:
    systems = (OURS, *peers) if options.peers else (OURS,)
    return medians({system: partial(measure, system) for system in systems}, options.repeats)


def _in_process(options: Options, at_once: int, times: int) -> Results:
    size = Size(items=4 if options.quick else 100, at_once=at_once)
    figures = _side_by_side(options, PEERS, lambda system: trial(options, system, size)[1]["calls_per_s"])
    yield against_the_best(f"calls/s in process, {size.items} items, {at_once} at a time", figures, times)


def _found(folder: Path) -> Checksum:
    with unitledger.Ledger(folder / "unitledger.db") as ledger:
        return Checksum.of((row.item, value) for row in ledger.job("a").rows() for value in row.cells[SLOT].values)


def _over_http(options: Options, system: str, size: Size, delay_s: float) -> tuple[float, float]:
    """The seconds of the whole command, and of those the server's."""
    with TemporaryDirectory(dir=options.scratch) as name, serving(delay_s) as served:
        if system == OURS:
            job = save(Path(name), standard_job(Path(name), size, {"url": served.url, "model": "simulated"}))
            done, found = cli(job.parent, "run", job, "--name", "a"), fresh(_found, job.parent)
        else:
            done, figures = trial(options, system, size, "--url", served.url)
            found = Checksum(**figures["values"])
    standard.require_calls(size, served.calls)
    standard.require_values(size, found)
    return done.seconds, served.busy_s


def http(options: Options) -> Results:
    size = Size(items=4 if options.quick else 200)
    figures = _side_by_side(options, OVERLAPPING, lambda system: _over_http(options, system, size, 0)[0])
    yield against_the_best(f"whole command, {size.calls:,} calls over HTTP, s", figures, 3, best_is_low=True)


def in_flight(options: Options) -> Results:
    size = Size(items=4, at_once=4) if options.quick else Size(items=500, at_once=100)
    limit = size.at_once * size.workers
    figures = _side_by_side(options, OVERLAPPING, lambda system: size.calls / _over_http(options, system, size, 1)[1])
    share, what = figures[OURS] / limit, f"calls/s with {limit:,} in flight, 1 s each"
    yield Result(what, figure(figures[OURS]), listed(peers_of(figures)), f"{share:.1%}", "90%", verdict(share >= 0.9))


def _check(db: Path, method: str) -> float:
    with unitledger.Ledger(db) as ledger:
        getattr(ledger.job("warm-up"), method)()  # for its imports
        job = ledger.job("standard")
        start = time.perf_counter()
        result = getattr(job, method)()
        seconds = time.perf_counter() - start
        if not result.ok or result.events != job.status().position:
            raise SystemExit(f"{method} failed: {result}")
        return float(result.events / seconds)


def _copy_to_eventsourcing(db: Path, copy: Path) -> int:
    from benchmarks.speed.systems import on_eventsourcing

    with unitledger.Ledger(db) as ledger:
        job = ledger.job("standard")
        on_eventsourcing.write(copy, ((record.kind, record.body.decode()) for record in job.log.records()))
        return job.status().position


def audit(options: Options) -> Results:
    with TemporaryDirectory(dir=options.scratch) as name:
        folder, size = Path(name), Size(items=4 if options.quick else 300)
        trial(options, OURS, size, "--db", db := folder / "log.db")
        cli(folder, "run", save(folder, standard_job(folder, Size(items=1))), "--name", "warm-up", "--db", db)
        measurements = {method: partial(fresh, _check, db, method) for method in ("verify", "replay")}
        if options.peers:
            from benchmarks.speed.systems import on_eventsourcing

            events = fresh(_copy_to_eventsourcing, db, copy := folder / "copy.db")
            measurements["eventsourcing"] = partial(fresh, on_eventsourcing.verify, copy, events)
        figures = medians(measurements, options.repeats)
    verify, replay = figures.pop("verify"), figures.pop("replay")
    yield against_the_best("verify, events/s", figures | {OURS: verify}, 6)
    yield against_the_best("replay with every decision made again, events/s", figures | {OURS: replay}, 2)


def _bare(db: Path, copy: Path) -> tuple[float, float]:
    with unitledger.Ledger(db) as ledger:
        job = ledger.job("standard")
        seconds = bare.write(copy, [record.body.decode() for record in job.log.records()])
        return job.status().calls / seconds, bare.verify(copy)


def floor(options: Options) -> Results:
    with TemporaryDirectory(dir=options.scratch) as name:
        trial(options, OURS, Size(items=4 if options.quick else 300), "--db", db := Path(name) / "log.db")
        runs = [fresh(_bare, db, Path(name) / "copy.db") for _ in range(options.repeats)]
    for what, figures in zip(("calls/s written", "events/s verified"), zip(*runs, strict=True), strict=True):
        yield Result(f"{what} by bare sqlite3 and hashlib", "", figure(median(figures)), "", "", "")


def disk(options: Options) -> Results:
    systems = (OURS, "LangGraph sync", "DBOS sync", "ActiveGraph") if options.peers else (OURS,)
    for size in (Size(10), Size(1, rounds=30)) if options.quick else (Size(), Size(1, rounds=300)):
        figures = {system.split()[0]: trial(options, system, size)[1]["bytes_per_call"] for system in systems}
        ours, peers = figures[OURS], listed(peers_of(figures, best_is_low=True))
        yield Result(
            f"bytes a call, {size.rounds} rounds", figure(ours), peers, "", "at most 5,000", verdict(ours <= 5000)
        )


def _events(folder: Path) -> int:
    with unitledger.Ledger(folder / "unitledger.db") as ledger:
        return ledger.job("a").status().position


def _halted_log(options: Options, items: int) -> Path:
    """Kept between runs, until the code that lays out a log changes. Its limit halts it one call short."""
    sources = sorted([*ROOT.glob("events/*.py"), *ROOT.glob("migrations/versions/*.py"), Path(standard.__file__)])
    stamp = sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    folder, size = options.scratch / f"log-of-{items}-items", Size(items)
    if not (built := folder / stamp).exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        job = save(folder, standard_job(folder, size) | {"limits": {"calls": size.calls - 1}})
        cli(folder, "run", job, "--name", "a", status=HALTED)
        built.touch()
    return folder


def large_log(options: Options) -> Results:
    tiny, large = _halted_log(options, 2), _halted_log(options, 20 if options.quick else 2200)
    events, repeats = fresh(_events, large), 3 * options.repeats  # they are short, and so noisy

    def seconds(folder: Path, *arguments: str) -> Callable[[], float]:
        return lambda: cli(folder, *arguments).seconds

    for command in (("why", "a", "item-0", SLOT), ("status", "a"), ("halt", "a")):
        times = medians({"tiny": seconds(tiny, *command), "large": seconds(large, *command)}, repeats)
        ratio = times["large"] / times["tiny"]
        yield Result(
            f"`{command[0]}` on {events:,} events, s",
            figure(times["large"]),
            f"on a tiny log {figure(times['tiny'])}",
            f"{ratio:.2f}x",
            "within 1.3x, and the tiny under 1 s",
            verdict(ratio <= 1.3 and times["tiny"] < 1),
        )
    [help_s] = medians({"help": seconds(tiny, "--help")}, repeats).values()
    yield Result("`--help`, s", figure(help_s), "", "", "under 0.2", verdict(help_s < 0.2))


def memory(options: Options) -> Results:
    def peak_mb(items: int) -> float:
        with TemporaryDirectory(dir=options.scratch) as name:
            size = Size(items, rounds=1, workers=1)
            job = save(Path(name), standard_job(Path(name), size))
            done = cli(job.parent, "run", job, "--name", "a")
            standard.require_values(size, fresh(_found, job.parent))
            return done.peak_mb

    items = 1000 if options.quick else 100_000
    small, large = peak_mb(items // 10), peak_mb(items)
    yield Result(
        f"peak memory at {items:,} items, MB",
        figure(large),
        f"at {items // 10:,} items {figure(small)}",
        f"{large / small:.2f}x",
        "within 1.5x, and under 300",
        verdict(large <= 1.5 * small and large < 300),
    )


ROWS: dict[str, Callable[[Options], Results]] = {
    "calls": partial(_in_process, at_once=50, times=4),
    "serial": partial(_in_process, at_once=1, times=2),
    "http": http,
    "in-flight": in_flight,
    "audit": audit,
    "floor": floor,
    "disk": disk,
    "large-log": large_log,
    "memory": memory,
}
