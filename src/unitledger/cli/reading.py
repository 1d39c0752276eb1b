"""Commands that read a log: jobs, status, table, why, log."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

import unitledger
from unitledger.cli.app import AsJson, Db, Moment, Name, open_job, show, show_json, tell
from unitledger.errors import InputError, did_you_mean

commands = typer.Typer()


@commands.command()
def jobs(db: Db = None, as_json: AsJson = False) -> None:
    """List the jobs in the log."""
    from unitledger.cli.grid import print_grid
    from unitledger.events.store.store import is_url
    from unitledger.runtime.views.text import spend

    ledger = unitledger.Ledger(db)
    statuses = [job.status() for job in ledger.jobs()]
    if as_json:
        show_json(statuses)
    elif not statuses:
        where = "this database" if is_url(ledger.location) else ledger.location  # a URL may hold a password
        tell(f"There are no jobs yet in {where}. --db names another log, and `unitledger init` writes a job file.")
    else:
        rows = (
            [
                s.name,
                s.state,
                f"{s.items_done:,} of {s.items:,}",
                f"{s.calls:,}",
                spend(s.cost_usd, s.unpriced),
                f"{s.updated:%F %R}",
            ]
            for s in statuses
        )
        print_grid(["job", "state", "items", "calls", "spend", "updated (UTC)"], rows)


@commands.command()
def status(name: Name, db: Db = None, as_json: AsJson = False) -> None:
    """Show a job's progress and spend, and what it waits for."""
    from unitledger.cli.reports import status_lines

    found = open_job(name, db).status()
    show_json(found) if as_json else show("\n".join(status_lines(found)))


@commands.command()
def table(
    name: Name,
    at: Moment = None,
    format: Annotated[
        Literal["text", "csv", "jsonl", "xlsx"] | None,
        typer.Option(help="jsonl is one value a line. Default: by the ending of --out, or text."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it to this file.")] = None,
    db: Db = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a row a line, with every cell's state.")] = False,
) -> None:
    """Print a job's table, or save it."""
    from unitledger.cli.tables import put_table

    job = open_job(name, db)
    put_table(job, _position(job, at), "json" if as_json else format, out)
    if at is None and (now := job.status()).state != "finished":
        tell(f"The job is {now.state}: {now.items_done:,} of {now.items:,} items are done.")


def _position(job: "unitledger.Job", at: str | None) -> int | None:
    from unitledger.runtime.views.moments import position_at

    return None if at is None else position_at(job.log, at)


@commands.command()
def why(
    name: Name,
    item: str,
    slot: str,
    at: Moment = None,
    prompts: Annotated[bool, typer.Option("--prompts", help="Show each exact prompt and raw reply.")] = False,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Explain a cell: its winner, rivals, sources and cost."""
    from unitledger.cli.reports import explanation_lines

    job = open_job(name, db)
    found = job.why(item, slot, _position(job, at))
    show_json(found) if as_json else show("\n".join(explanation_lines(found, prompts=prompts)))


@commands.command()
def log(
    name: Name,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the job stops.")] = False,
    after: Annotated[int, typer.Option(metavar="POSITION", min=0, help="Start after this event.")] = 0,
    item: Annotated[str | None, typer.Option(metavar="ID", help="Only this item's events.")] = None,
    kind: Annotated[list[str] | None, typer.Option(help="Only events of this kind. Repeatable.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Print a job's events, one a line."""
    from unitledger.cli.reports import entry_line

    job, kinds = open_job(name, db), kind or ()
    _require_known(kinds)
    entries = job.follow(after, item=item, kinds=kinds) if follow else job.events(after=after, item=item, kinds=kinds)
    for entry in entries:
        show_json(entry) if as_json else print(entry_line(entry))
        if follow:
            sys.stdout.flush()


def _require_known(kinds: Sequence[str]) -> None:
    """A misspelt kind would pass for one that never happened."""
    from unitledger.events.codec import KINDS

    known = sorted({kind for kind, _ in KINDS})
    if unknown := [kind for kind in kinds if kind not in known]:
        raise InputError(f"there is no kind of event {unknown[0]!r}. {did_you_mean(unknown[0], known)}")
