"""Commands that check a log: verify, replay, reindex."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import unitledger
from unitledger.cli.app import FAILED, AsJson, Db, Name, open_job, show, show_json, tell
from unitledger.errors import InputError

if TYPE_CHECKING:
    from unitledger.events.verify import Verification

commands = typer.Typer()


@commands.command()
def verify(
    name: Name,
    head: Annotated[str | None, typer.Option(metavar="HASH", help="A head that was noted earlier.")] = None,
    seal: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A seal of the job. Repeatable.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="PUBLIC", help="The key that the seals must match.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Check the hash chain, and print its head."""
    from unitledger.events.store.bundle_reader import BadBundleError

    if bool(seal) != bool(key):
        raise InputError("--seal and --key go together: a seal proves nothing without the signer's public key")
    try:
        job = open_job(name, db)
        result = unitledger.verify_seals(job, seal, key, head) if seal and key else job.verify(head)
    except BadBundleError as error:
        result = error.verification
    if as_json:
        show_json(result)
    elif result.ok:
        show("\n".join(_verified_lines(result)))
    else:
        show(f"NOT VERIFIED at position {result.position}: {result.problem}")
    raise typer.Exit(0 if result.ok else FAILED)


def _verified_lines(result: "Verification") -> Iterator[str]:
    from unitledger.runtime.views.text import items_and_documents

    bodiless = f", {result.erased:,} of them erased{' or withheld' * bool(result.withheld)}" * bool(result.erased)
    yield f"verified {result.events:,} events{bodiless}"
    if result.withheld:
        yield f"withheld: {items_and_documents(result.withheld)}"
    if result.sealed is not None:
        later = f"; no seal covers the {result.events - result.sealed:,} after it" * (result.sealed < result.events)
        yield f"sealed up to position {result.sealed:,}{later}"
    yield f"head {result.head}"


@commands.command()
def replay(name: Name, db: Db = None, as_json: AsJson = False) -> None:
    """Decide everything again from the recorded replies."""
    from unitledger.runtime.views.text import count

    result = open_job(name, db).replay()
    if as_json:
        show_json(result)
    elif result.ok:
        show(f"replayed {result.events:,} events: all {result.decisions:,} decisions came out the same")
        if result.unchecked_items:
            show(f"not checked: the decisions of {count(result.unchecked_items, 'erased or withheld item')}")
    else:
        show(f"DIFFERS at position {result.position}" + f", item {result.item}" * bool(result.item))
        show(f"  expected: {result.expected[:2000]}\n  recorded: {result.recorded[:2000]}")
    raise typer.Exit(0 if result.ok else FAILED)


@commands.command()
def reindex(db: Db = None) -> None:
    """Rebuild the log's caches from its events."""
    unitledger.Ledger(db).reindex()
    tell("The caches are rebuilt.")
