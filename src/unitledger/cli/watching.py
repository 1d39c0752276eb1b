"""The command that opens the terminal UI."""

import sys
from typing import Annotated

import typer

import unitledger
from unitledger.cli.app import Db, open_job
from unitledger.errors import InputError

commands = typer.Typer()

_SWITCH_S = 0.001  # the UI's thread waits this long for one that is folding the log; Python's default is 0.005


@commands.command()
def tui(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Open on this job, or bundle.")] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Offer nothing that writes to the log.")] = False,
    db: Db = None,
) -> None:
    """Watch, halt, replay and inspect jobs in the terminal. Closing it stops nothing."""
    job = None if name is None else open_job(name, db)
    ledger = job.ledger if job else unitledger.Ledger(db)
    ledger.jobs()  # a wrong log is an error here, and not an empty screen
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("the terminal UI needs a terminal. For a pipe or a script, use `unitledger status` or `table`")
    from unitledger.tui.app import LedgerApp

    sys.setswitchinterval(_SWITCH_S)
    app = LedgerApp(ledger, job.name if job else None, read_only=read_only)
    app.run()
    raise typer.Exit(app.return_code or 0)
