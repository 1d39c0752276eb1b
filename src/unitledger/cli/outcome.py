"""The end of a run: the table, what became of the job, and what to try next."""

from collections import Counter
from collections.abc import Iterator

import typer

from unitledger import Job, Row, Status
from unitledger.cli.app import FAILED, HALTED, command_line, tell
from unitledger.cli.tables import PRINTERS
from unitledger.events.facts import CallFailed
from unitledger.runtime.views.text import count, duration, halt_text, one_line, spaced, spend


def report_outcome(job: Job, status: Status, db: str | None, *, as_json: bool) -> None:
    tour = _Tour()
    PRINTERS["json" if as_json else "text"](list(job.settings.slots), map(tour.see, job.rows()))
    spent = ", ".join(
        [count(status.calls, "call"), spend(status.cost_usd, status.unpriced), duration(status.running_s)]
    )
    tell(f"\n{job.name} {status.state}: {status.items_done:,} of {count(status.items, 'item')}, {spent}.")
    if tour.empty:
        tell(f"Empty cells: {', '.join(f'{n:,} {spaced(reason)}' for reason, n in tour.empty.most_common())}.")
    if tour.partial:
        tell(f"Partial: {count(tour.partial, 'set')} may lack members, as some passages went unread.")
    if status.halt:
        tell(halt_text(status.halt))
    if failure := _total_failure(job, status, tour):
        tell(f"error: {failure}")
    tell("Try next:")
    for words, purpose in _suggestions(job.name, status, tour):
        tell(f"  {command_line(db, *words)}   # {purpose}")
    raise typer.Exit(HALTED if status.state != "finished" else FAILED if failure else 0)


def _total_failure(job: Job, status: Status, tour: "_Tour") -> str:
    """A job with too few items to be halted for its failures finishes, but must not pass for done."""
    if status.state != "finished":
        return ""
    if tour.empty.keys() == {"unreadable_file"} and True not in tour.examples:
        return "no file of the input could be read."
    if not status.calls_failed or job.log.tally().count("call.returned", "call.reused"):
        return ""
    causes = [entry.body.reason for entry in job.events(kinds=["call.failed"]) if isinstance(entry.body, CallFailed)]
    last = f" The last: {one_line(causes[-1], 300)}" if causes else ""  # an erasure takes the cause with it
    return f"no call gave a reply, and {status.calls_failed:,} failed.{last}"


class _Tour:
    """Notes, as the rows go by, what is worth a closer look."""

    def __init__(self) -> None:
        self.empty: Counter[str] = Counter()
        self.failed_calls = self.partial = 0
        self.examples: dict[bool, tuple[str, str]] = {}  # a filled cell, and an empty one

    def see(self, row: Row) -> Row:
        self.failed_calls += row.failed_calls
        for slot, cell in row.cells.items():
            self.examples.setdefault(bool(cell.entries), (row.item, slot))
            self.partial += cell.state == "partial"
            self.empty.update([cell.reason] if cell.reason else [])
        return row


def _suggestions(name: str, status: Status, tour: _Tour) -> Iterator[tuple[list[str], str]]:
    if status.halt and status.halt.cause == "budget":
        limit = status.halt.reason.split()[0]
        yield ["resume", name, "--set", f"{limit}=MORE"], "raise the limit and go on"
    elif status.halt:
        yield ["resume", name], "go on from here"
    if tour.failed_calls:
        yield ["resume", name, "--retry-failed"], f"ask again for {count(tour.failed_calls, 'failed call')}"
    elif tour.empty["cut_off"]:
        yield ["resume", name, "--retry-failed", "--set", "models.NAME.max_tokens=MORE"], "ask for whole replies"
    for filled, cell in sorted(tour.examples.items(), reverse=True):
        yield ["why", name, *cell], "its source and rivals" if filled else "why it is empty"
    yield ["table", name, "--format", "csv"], "for a spreadsheet"
    yield ["replay", name], "decide it all again from the log"
