"""A run's progress on standard error: a live bar on a terminal, and a line now and then elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from unitledger.cli.app import tell
from unitledger.events.tally import NANO, Tally
from unitledger.runtime.views.text import count, spend

_LINE_EVERY_S = 5.0


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(f"warning: {record.getMessage()}")  # to standard error as it is now, which a live bar redirects


@contextmanager
def warnings_told() -> Iterator[None]:
    logger, handler = logging.getLogger("unitledger"), _Notices()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress(name: str) -> Iterator[Callable[[Tally], None]]:
    with warnings_told(), _bar(name) if sys.stderr.isatty() else _lines(name) as update:
        yield update


def _asked(tally: Tally) -> int:
    return tally.count("approval.requested", "gate.reached") - tally.count("approval.answered")


def _summary(tally: Tally) -> str:
    asked = _asked(tally)
    parts = [
        f"{tally.items_done:,} of {count(tally.items, 'item')}",
        count(tally.calls, "call"),
        spend(tally.cost_nano_usd / NANO, tally.unpriced),
        f"{asked:,} waiting for a person (`unitledger approve`)" * (asked > 0),
        "halting" * bool(tally.halt),
    ]
    return ", ".join(filter(None, parts))


@contextmanager
def _lines(name: str) -> Iterator[Callable[[Tally], None]]:
    due, waiting = 0.0, False

    def update(tally: Tally) -> None:
        nonlocal due, waiting
        # A job that waits commits nothing more, so a line that is put off would never come.
        if time.monotonic() >= due or waiting != (_asked(tally) > 0):
            due, waiting = time.monotonic() + _LINE_EVERY_S, _asked(tally) > 0
            tell(f"{name}: {_summary(tally)}")

    yield update


@contextmanager
def _bar(name: str) -> Iterator[Callable[[Tally], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), BarColumn(20), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(f"{name}: starting", total=None)
        yield lambda t: bar.update(task, total=t.items, completed=t.items_done, description=f"{name}: {_summary(t)}")
