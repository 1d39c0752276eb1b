"""Measurements in fresh processes, one at a time."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from typing import Any, NamedTuple, TypeVar

from benchmarks.speed.standard import Size

T = TypeVar("T")

ROOT = Path(__file__).parents[2]
HALTED = 3  # unitledger's exit status
# Through these, a system could be sent to a proxy, a tracing service or someone's real log.
_UNSET = ("LANGSMITH", "LANGCHAIN", "DBOS", "OTEL", "UNITLEDGER", "HTTP_PROXY", "ALL_PROXY")
_UNSET += ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")  # containers set these, and they slow every command


@dataclass
class Options:
    scratch: Path
    quick: bool
    repeats: int
    peers: bool
    postgres: str | None  # a URL, or empty for a server of our own
    shapes: Sequence[str]


class Finished(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


def python(*arguments: object, cwd: Path = ROOT, status: int = 0, keep_output: bool = False) -> Finished:
    command = [sys.executable, "-m", *map(str, arguments)]
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith(_UNSET)}
    environment["PYTHONPATH"] = str(ROOT)
    with TemporaryFile("w+") as out, TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, env=environment, stdout=out, stderr=errors)
        _, ending, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(ending)
        out.seek(0)
        errors.seek(0)
        if process.returncode != status:
            raise SystemExit(f"{' '.join(command[2:5])} exited with {process.returncode}:\n{errors.read()[-3000:]}")
        peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Finished(seconds, peak_mb, out.read() if keep_output else "")


def cli(folder: Path, *arguments: object, status: int = 0) -> Finished:
    return python("unitledger", *arguments, cwd=folder, status=status)


def trial(options: Options, system: str, size: Size, *more: object) -> tuple[Finished, dict[str, Any]]:
    sizes = [f"--{name.replace('_', '-')}={value}" for name, value in size._asdict().items()]
    done = python(
        "benchmarks.speed.trial", *system.lower().split(), *sizes, "--scratch", options.scratch, *more, keep_output=True
    )
    return done, json.loads(done.output.splitlines()[-1])


def fresh(function: Callable[..., T], *arguments: object) -> T:
    """Call a function in a new process. That also keeps this one small, as a child's peak memory starts from it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def medians(measurements: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, float]:
    """They take turns, so that a slow spell of the machine falls on all alike."""
    figures: dict[str, list[float]] = {name: [] for name in measurements}
    for _ in range(repeats):
        for name, measure in measurements.items():
            figures[name].append(measure())
            print(f"  {name}: {figure(figures[name][-1])}", file=sys.stderr)
    return {name: median(values) for name, values in figures.items()}


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A row at a time, so that a failure loses none that were measured."""
    print(f"\n| {' | '.join(heading)} |\n|{' --- |' * len(heading)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
