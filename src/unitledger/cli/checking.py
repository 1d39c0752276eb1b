"""Commands that check a log: verify, replay, reindex."""

from typing import Annotated

import typer

import unitledger
from unitledger.cli.app import FAILED, AsJson, Db, Name, open_job, show, show_json, tell

commands = typer.Typer()


@commands.command()
def verify(
    name: Name,
    head: Annotated[str | None, typer.Option(metavar="HASH", help="A head that was noted earlier.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Check the hash chain, and print its head."""
    result = open_job(name, db).verify(head)
    if as_json:
        show_json(result)
    elif result.ok:
        erased = f", {result.erased:,} of them erased" * bool(result.erased)
        show(f"verified {result.events:,} events{erased}\nhead {result.head}")
    else:
        show(f"NOT VERIFIED at position {result.position}: {result.problem}")
    raise typer.Exit(0 if result.ok else FAILED)


@commands.command()
def replay(name: Name, db: Db = None, as_json: AsJson = False) -> None:
    """Decide everything again from the recorded replies."""
    result = open_job(name, db).replay()
    if as_json:
        show_json(result)
    elif result.ok:
        show(f"replayed {result.events:,} events: all {result.decisions:,} decisions came out the same")
        if result.unchecked_items:
            show(f"not checked: the decisions of {result.unchecked_items:,} erased or withheld items")
    else:
        show(f"DIFFERS at position {result.position}" + f", item {result.item}" * bool(result.item))
        show(f"  expected: {result.expected[:2000]}\n  recorded: {result.recorded[:2000]}")
    raise typer.Exit(0 if result.ok else FAILED)


@commands.command()
def reindex(db: Db = None) -> None:
    """Rebuild the log's caches from its events."""
    unitledger.Ledger(db).reindex()
    tell("The caches are rebuilt.")
