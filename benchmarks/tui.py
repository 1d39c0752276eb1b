"""How fast `unitledger tui` opens and answers keys: on a job of a million events, or on each of the large shapes.

The first run builds the logs in FOLDER, with fake models. The real command then runs on a pseudo-terminal, and
each key is timed until its answer is on the screen: once with the job halted, and once on a copy of the log while
a runner in another process works at full speed. With --shapes, a key's CPU time is counted until the UI is idle
again. Linux only.
"""

import argparse
import fcntl
import json
import os
import pty
import re
import select
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from benchmarks.speed.jobs import save
from benchmarks.speed.measuring import print_table
from benchmarks.speed.shapes import SHAPES
from unitledger import Ledger

ITEMS, CALLS = 150_000, 63_000  # 16 events a call; the rest of the items are for the live run
COLUMNS, LINES = 120, 40
COMMAND = [sys.executable, "-m", "unitledger"]
ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=$ ]*[A-Za-z]")
DOWN, RIGHT, ESCAPE = "\x1b[B", "\x1b[C", "\x1b[27u"
IDLE_S = 0.005  # of CPU in a tenth of a second

FAKE_MODEL = """
async def answer(request):
    return {slot: f"{slot} {len(request.slots)}" for slot in request.slots}
"""
JOB = f"""
input.path = "items.jsonl"
slots = {{ colour.ask = "Colour?", shape.ask = "Shape?", size.ask = "Size?", weight.ask = "Weight?" }}
models.fake = {{ function = "fake.py:answer", concurrency = 256 }}
run = {{ rounds = 1, items_in_flight = 256 }}
limits.calls = {CALLS}
"""


def build(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "fake.py").write_text(FAKE_MODEL)
    (folder / "job.toml").write_text(JOB)
    with (folder / "items.jsonl").open("w") as items:
        items.writelines(json.dumps({"id": f"item-{n:06}", "thing": f"Thing {n}."}) + "\n" for n in range(ITEMS))
    with Ledger(folder / "building.db") as ledger:
        ledger.run(folder / "job.toml", name="big")
    (folder / "building.db").rename(folder / "unitledger.db")


class Terminal:
    def __init__(self, log: Path) -> None:
        self.screen, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", LINES, COLUMNS, 0, 0))
        environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": str(COLUMNS), "LINES": str(LINES)}
        command = [*COMMAND, "tui", "big", "--db", str(log)]
        self.process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
        os.close(theirs)

    def until(self, text: str, keys: str = "") -> tuple[float, float]:
        """Wall and CPU seconds from typing `keys` until `text` is drawn."""
        start, cpu, drawn = time.perf_counter(), self.cpu_s(), b""
        os.write(self.screen, keys.encode())
        while text.encode() not in ESCAPES.sub(b"", drawn):
            if time.perf_counter() - start > 40:
                raise TimeoutError(f"{keys!r} never showed {text!r}. If the log's format has changed, empty the folder")
            if select.select([self.screen], [], [], 1)[0]:
                drawn = drawn[-200_000:] + os.read(self.screen, 1 << 16)
        return time.perf_counter() - start, self.cpu_s() - cpu

    def rest(self, seconds: float = 0.3) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self.screen], [], [], left)[0]:
                os.read(self.screen, 1 << 16)

    def cost(self, keys: str) -> float:
        """CPU seconds from typing `keys` until the UI is idle."""
        start = before = self.cpu_s()
        os.write(self.screen, keys.encode())
        while True:
            self.rest(0.1)
            if (now := self.cpu_s()) - before < IDLE_S and not self._is_busy():
                return now - start
            before = now

    def _is_busy(self) -> bool:
        """On a loaded machine a thread may have work, and yet get no time."""
        return any(stat.read_text().rpartition(") ")[2][0] == "R" for stat in self._proc.glob("task/*/stat"))

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.screen)

    def cpu_s(self) -> float:
        return sum(int(task.read_text().split()[0]) for task in self._proc.glob("task/*/schedstat")) / 1e9

    def peak_mb(self) -> float:
        return int((self._proc / "status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    @property
    def _proc(self) -> Path:
        return Path(f"/proc/{self.process.pid}")


def script() -> list[tuple[str, str, str]]:
    """What each key is for, the key, and the text that answers it."""
    moves = [("next cell, with its provenance", DOWN, f"item-{n:06} › colour") for n in range(1, 21)]  # noqa: RUF001
    tabs = [("change tab", "2", "Asked "), ("change tab", "4", "position"), ("change tab", "1", "▸item-")]
    halt = [("open the halt dialog", "h", "Halt big"), ("close it", ESCAPE, "▸item-")]
    jump = [("", "g", "Go to"), ("jump into the past", "500000\r", "PAST")]
    steps = [("step one event", ".", f"{500_000 + n:,}") for n in range(1, 21)]
    return [*moves, *tabs * 5, *halt * 5, *jump, *steps]


def measure(title: str, log: Path) -> None:
    with Ledger(log) as ledger:
        before = ledger.job("big").status().position
        start, terminal, times = time.perf_counter(), Terminal(log), defaultdict(list)
        try:
            terminal.until("✓ colour 4")
            opened = time.perf_counter() - start, terminal.cpu_s()
            for purpose, keys, answer in script():
                terminal.rest()
                times[purpose].append(terminal.until(answer, keys))
            terminal.until("▸item-", "n")
            times["plots of the present, after folding the rest of the log"].append(terminal.until("Stops", "3"))
            peak = terminal.peak_mb()
        finally:
            terminal.close()
        status = ledger.job("big").status()
    rate = (status.position - before) / (time.perf_counter() - start)
    print(f"{title}: {before:,} events, {rate:,.0f} more a second, and {status.state} at the end")
    print(f"  opens in {opened[0]:.2f} s ({opened[1]:.2f} s of CPU); peak memory {peak:.0f} MB")
    for purpose, samples in times.items():
        wall, cpu = ([1000 * seconds for seconds in column] for column in zip(*samples, strict=True))
        if purpose:
            figures = f"median {statistics.median(wall):.0f} ms, worst {max(wall):.0f} ms"
            print(f"  {purpose}: {figures} (CPU {statistics.median(cpu):.0f} and {max(cpu):.0f} ms, n={len(wall)})")


def shape_costs(folder: Path, shape: str, size: int) -> dict[str, float]:
    """Median CPU seconds, by what the keys are for. The steps are inside the log's last merge."""
    (folder := folder / f"{shape}-{size}").mkdir(parents=True, exist_ok=True)
    with Ledger(log := folder / "unitledger.db") as ledger:
        job = (ledger.jobs() or [ledger.run(save(folder, SHAPES[shape].job(folder, size)), name="big")])[0]
        *_, last = job.events(kinds=["value.admitted"])
    presses = {
        "next cell": [DOWN + RIGHT] * 5,
        "provenance tab": ["2"],
        "rounds tab": ["3"],
        "events tab": ["4"],
        "": ["1", "g", f"{last.position}\r"],
        "step back": [","] * 5,
        "step on": ["."] * 5,
        "round back": ["<"],
    }
    with closing(Terminal(log)) as terminal:
        terminal.until("▸item-")
        terminal.cost("")
        costs = {"open": terminal.cpu_s()}
        costs |= {purpose: statistics.median(map(terminal.cost, keys)) for purpose, keys in presses.items()}
        terminal.until("PAST", "t")  # so the keys were heard
    del costs[""]
    return costs


def shapes(folder: Path) -> None:
    sizes = [(name, size) for name, shape in SHAPES.items() for size in (shape.large // 10, shape.large)]
    costs = {f"{size:,} {name}": shape_costs(folder, name, size) for name, size in sizes}
    rows = ([job, *(f"{1000 * seconds:,.0f}" for seconds in of.values())] for job, of in costs.items())
    print_table(["CPU ms", *next(iter(costs.values()))], rows)


def million(folder: Path) -> None:
    log = folder / "unitledger.db"
    if not log.exists():
        build(folder)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    measure("halted", log)
    with tempfile.TemporaryDirectory(dir=folder) as scratch, Ledger(shutil.copy(log, scratch)) as ledger:
        resume = [*COMMAND, "resume", "big", "--db", ledger.location, "--set", f"limits.calls={ITEMS}"]
        runner = subprocess.Popen(resume, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            while runner.poll() is None and ledger.job("big").status().calls < CALLS + 1000:
                time.sleep(0.2)
            measure("running", Path(ledger.location))
        finally:
            runner.kill()
            runner.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tui", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--shapes", action="store_true", help="those of `benchmarks.speed features`, at both sizes")
    given = parser.parse_args()
    (shapes if given.shapes else million)(given.folder.absolute())
