"""The long runs of docs/reliability.md. Each prints its figures, and exits with 1 if a promise was broken.

python benchmarks/faults.py simulate [--first 0] [--seeds 10000]
python benchmarks/faults.py kill [--kills 200]
python benchmarks/faults.py fill FOLDER     on a small file system of its own, which this fills up
"""

import argparse
import json
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from unitledger import Ledger

CONCURRENCY = 8
LARGEST_DISK = 2**28
JOB = f"""
input.path = "items.jsonl"
slots.word = {{ ask = "Name words.", many = true }}
models.fake = {{ function = "fake.py:answer", concurrency = {CONCURRENCY} }}
roles.reader.count = 3
run = {{ rounds = 3, supply = 0 }}
"""
FAKE_MODEL = """
import asyncio, os, random

calls = os.open("calls.txt", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

async def answer(request):
    os.write(calls, f"{request.item} {(request.round - 1) * 3 + request.worker}\\n".encode())
    await asyncio.sleep(random.uniform(0, 0.04))
    words = random.Random(f"{request.item} {request.worker} {request.prompt}")
    return {"word": [f"word {words.randrange(9)} of round {request.round}" for _ in range(4)]}
"""


def simulate(scratch: Path, first: int, seeds: int) -> Counter[str]:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from simulation import checks, scenario

    with Ledger(empty_log := scratch / "empty.db") as ledger:
        ledger.reindex()
    figures: Counter[str] = Counter(seeds=seeds, broken=0)
    for seed in range(first, first + seeds):
        verdict = checks.simulate(scenario.draw(seed), scratch / "seed", empty_log)
        for check, complaint in verdict.complaints.items():
            print(f"seed {seed}: {check}: {complaint}", flush=True)
        figures.update(verdict.faults, broken=bool(verdict.complaints), compared=verdict.compared)
        figures.update(events=verdict.kinds.total(), calls=verdict.kinds["call.dispatched"])
        figures.update(runners=verdict.kinds["runner.started"])
    figures["processor_s"] = round(time.process_time())
    return figures


class Trial:
    """One job on the real command line, with a fake model that notes each call in a file."""

    def __init__(self, folder: Path, log_folder: Path | None = None) -> None:
        self.folder, self.log = folder, (log_folder or folder) / "log.db"
        folder.mkdir()
        (folder / "job.toml").write_text(JOB)
        (folder / "fake.py").write_text(FAKE_MODEL)
        (folder / "calls.txt").touch()
        (folder / "items.jsonl").write_text("".join(f'{{"id": "item-{n}"}}\n' for n in range(100)))

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "unitledger", *arguments, "--db", str(self.log)]
        with (self.folder / "out.txt").open("w") as out, (self.folder / "err.txt").open("w") as err:
            return subprocess.Popen(command, cwd=self.folder, stdout=out, stderr=err)

    def go(self) -> subprocess.Popen[bytes]:
        return self.start("resume", "job") if self.remains() else self.start("run", "job.toml", "--name", "job")

    def sent(self) -> list[str]:
        return (self.folder / "calls.txt").read_text().splitlines()

    def await_calls(self, runner: subprocess.Popen[bytes], calls: int) -> None:
        while runner.poll() is None and len(self.sent()) < calls:
            time.sleep(0.005)

    def remains(self) -> list[tuple]:
        """The events in a copy of the files, so that recovering the real ones is left to the next runner."""
        with tempfile.TemporaryDirectory() as copy:
            for file in self.log.parent.glob("log.db*"):
                if file.is_file():
                    shutil.copy(file, copy)
            return events_in(Path(copy, "log.db"))

    def table(self) -> str:
        """Of a job that runs to its end from here, and then verifies and replays."""
        assert self.go().wait() == 0, (self.folder / "err.txt").read_text()
        for command in (["verify"], ["replay"], ["table", "--format", "jsonl"]):
            assert self.start(*command, "job").wait() == 0, f"{command[0]} failed"
        assert tasks(self.remains(), "call.returned") == Counter(set(self.sent())), "a task has no reply, or two"
        return (self.folder / "out.txt").read_text()


def events_in(log: Path) -> list[tuple]:
    with closing(sqlite3.connect(log)) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'events'").fetchall():
            return []
        return connection.execute("SELECT kind, item, body, hash FROM events ORDER BY position").fetchall()


def tasks(events: list[tuple], wanted: str) -> Counter[str]:
    """As the fake model names them."""
    ids = {item: json.loads(body)["id"] for kind, item, body, _ in events if kind == "item.opened"}
    return Counter(f"{ids[item]} {json.loads(body)['task']}" for kind, item, body, _ in events if kind == wanted)


def kill(scratch: Path, kills: int) -> Counter[str]:
    rng, figures = random.Random(0), Counter[str]()
    expected = Trial(scratch / "calm").table()
    while figures["kills"] < kills:
        trial, start_s = Trial(scratch / str(figures["jobs"])), 1.0
        while figures["kills"] < kills:
            before, calls, began = trial.remains(), len(trial.sent()), time.monotonic()
            runner, seen = trial.go(), before
            if rng.random() < 0.4:  # late in its start, when it creates the log or recovers it
                time.sleep(start_s * rng.uniform(0.6, 1))
            else:
                trial.await_calls(runner, calls + 1)
                start_s = time.monotonic() - began
                trial.await_calls(runner, calls + rng.randint(1, 150))
                seen = events_in(trial.log)
                time.sleep(rng.uniform(0, 0.02))
            runner.kill()
            if runner.wait() >= 0:
                assert runner.returncode == 0, (trial.folder / "err.txt").read_text()
                break
            after, sent = trial.remains(), trial.sent()
            assert after[: len(seen)] == seen, "a committed event was lost"
            assert Counter(sent) <= tasks(after, "call.dispatched"), "a call was sent that the log does not have"
            assert tasks(before, "call.returned").keys().isdisjoint(sent[calls:]), "a logged reply was bought again"
            unanswered = len(set(sent[calls:]) - tasks(after, "call.returned").keys())
            assert unanswered <= CONCURRENCY, "more calls were lost than may be in flight"
            moment = "amid_calls" if sent[calls:] else "before_any_commit" if after == before else "before_any_call"
            figures.update(["kills", f"kills_{moment}"])
            figures["most_calls_lost_to_a_kill"] = max(figures["most_calls_lost_to_a_kill"], unanswered)
        assert trial.table() == expected, "the table differs"
        figures.update(jobs=1, calls=len(trial.sent()), calls_sent_again=len(trial.sent()) - len(set(trial.sent())))
    return figures


def fill(scratch: Path, folder: Path) -> Counter[str]:
    if shutil.disk_usage(folder).total > LARGEST_DISK:
        sys.exit(f"{folder} must be on a file system of its own, of at most {LARGEST_DISK >> 20} MiB")
    expected, figures = Trial(scratch / "calm").table(), Counter[str]()
    for ending in ("freed", "stopped"):
        with tempfile.TemporaryDirectory(dir=folder) as small:
            trial, ballast = Trial(scratch / ending, Path(small)), Path(small, "ballast")
            trial.await_calls(runner := trial.go(), 20)
            with suppress(OSError), ballast.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(2**16))
            while "the log is away" not in (trial.folder / "err.txt").read_text():
                assert runner.poll() is None, "the runner did not wait for the disk"
                time.sleep(0.05)
            time.sleep(0.5)
            calls = len(trial.sent())
            time.sleep(5)
            assert len(trial.sent()) == calls, "a call was sent while nothing could be logged"
            if ending == "stopped":
                runner.terminate()
                runner.wait()
                print((trial.folder / "err.txt").read_text().splitlines()[-1])
            ballast.unlink()
            figures[f"{ending}: exit status"] = runner.wait()
            assert trial.table() == expected, "the table differs"
            figures[f"{ending}: calls sent again"] = len(trial.sent()) - len(set(trial.sent()))
    assert not figures["freed: calls sent again"], "a reply was not held"
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    runs = parser.add_subparsers(required=True)
    simulating, killing, filling = (runs.add_parser(run.__name__) for run in (simulate, kill, fill))
    simulating.add_argument("--first", type=int, default=0)
    simulating.add_argument("--seeds", type=int, default=10_000)
    simulating.set_defaults(run=simulate)
    killing.add_argument("--kills", type=int, default=200)
    killing.set_defaults(run=kill)
    filling.add_argument("folder", type=Path)
    filling.set_defaults(run=fill)
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as scratch:
        figures = options.pop("run")(Path(scratch), **options)
    print(json.dumps(figures, indent=2, sort_keys=True))
    sys.exit(bool(figures["broken"]))


if __name__ == "__main__":
    main()
