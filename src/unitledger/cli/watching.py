"""The command that opens the terminal UI."""

import sys
from typing import Annotated

import typer

import unitledger
from unitledger.cli.app import Db
from unitledger.errors import InputError

commands = typer.Typer()

_SWITCH_S = 0.001  # the UI's thread waits this long for one that is folding the log; Python's default is 0.005


@commands.command()
def tui(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Open on this job's table.")] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Offer nothing that writes to the log.")] = False,
    db: Db = None,
) -> None:
    """Watch, halt, replay and inspect jobs in the terminal. Closing it stops nothing."""
    with unitledger.Ledger(db) as ledger:  # a wrong name or log is an error here, and not an empty screen
        ledger.job(name) if name is not None else ledger.jobs()
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("the terminal UI needs a terminal. For a pipe or a script, use `unitledger status` or `table`")
    from unitledger.tui.app import LedgerApp

    sys.setswitchinterval(_SWITCH_S)
    app = LedgerApp(ledger.location, name, read_only=read_only)
    app.run()
    raise typer.Exit(app.return_code or 0)
