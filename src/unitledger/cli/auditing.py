"""Commands for audits and retention: keygen, seal, export, import, erase, delete, scrub."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import unitledger
from unitledger.cli.app import USAGE, AsJson, By, Db, Name, Reason, open_job, show, show_json, tell
from unitledger.errors import InputError

if TYPE_CHECKING:
    from unitledger.runtime.audit.erasure import Loss

commands = typer.Typer()

Out = Annotated[Path, typer.Option(metavar="FILE", help="The file to write. It must not exist.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do it. Without this, only say what would go.")]
_MOST_LISTED = 20


@commands.command()
def keygen(private: Annotated[Path, typer.Argument(metavar="FILE", help="Where the private key goes.")]) -> None:
    """Make a key pair for seals."""
    public = unitledger.make_key_pair(private)
    tell(f"Keep {private} from whoever can write the log. Give {public} to whoever checks the seals.")


@commands.command()
def seal(
    name: Name,
    key: Annotated[Path, typer.Option(metavar="PRIVATE", help="The key to sign with.")],
    out: Out,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Sign a job's head into a small file, to keep elsewhere."""
    sealed = unitledger.seal_job(open_job(name, db), key, out)
    show_json(sealed) if as_json else show(f"sealed {sealed.position:,} events in {out}\nhead {sealed.head}")


@commands.command()
def export(
    name: Name,
    out: Out,
    item: Annotated[list[str] | None, typer.Option(metavar="ID", help="Disclose only this item. Repeatable.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Write a job as one file, which can be checked without the log."""
    done = unitledger.export_job(open_job(name, db), out, item or None)
    withheld = _withheld(done.withheld)
    show_json(done) if as_json else show(f"exported {done.events:,} events to {out}{withheld}\nhead {done.head}")
    if done.remarks:
        tell(f"Before you send it: a reason names a withheld item, at position {_listed(done.remarks)}.")


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A bundle.")],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Default: the name it had.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Add a bundle's job to the log, with its hashes intact."""
    from unitledger.events.store.salts import withheld_items

    job = unitledger.import_bundle(unitledger.Ledger(db), file, name)
    status, withheld = job.status(), sorted(withheld_items(job.log))
    if as_json:
        show_json({"job": job.name, "events": status.position, "head": status.head, "withheld": withheld})
    else:
        show(f"imported {status.position:,} events as {job.name}{_withheld(withheld)}\nhead {status.head}")


@commands.command()
def erase(
    name: Name,
    item: Annotated[str | None, typer.Argument(metavar="ITEM", help="The item's id.")] = None,
    document: Annotated[str | None, typer.Option(metavar="NAME", help="A shared document instead.")] = None,
    yes: Yes = False,
    reason: Reason = "",
    by: By = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Remove an item for good, from a job and all jobs related to it."""
    if (item is None) == (document is None):
        raise InputError("name either an item or, with --document, a shared document")
    act = unitledger.erase_item if document is None else unitledger.erase_document
    losses = act(open_job(name, db), item or document or "", reason=reason, by=by, dry_run=not yes)
    if as_json:
        show_json({"done": yes, "losses": losses})
    else:
        show("\n".join(_loss_lines(losses, "erased" if yes else "would erase")) or "it was already erased")
    for loss in losses:
        if loss.remarks:
            tell(f"In {loss.job}, a reason at position {_listed(loss.remarks)} names it. Only `delete` removes those.")
    _stop_unless(yes)
    tell("Your input files, and any bundles, reports or backups, still hold it.")


def _loss_lines(losses: list["Loss"], verb: str) -> Iterator[str]:
    for loss in losses:
        if loss.documents:
            yield f"{verb} from {loss.job}: shared document {_listed(loss.documents)}"
        if loss.items:
            whose = ", whose calls were sent it" * bool(loss.documents)
            yield f"{verb} from {loss.job}: item {_listed(loss.items)}{whose}"


@commands.command()
def delete(name: Name, yes: Yes = False, by: By = None, db: Db = None, as_json: AsJson = False) -> None:
    """Remove a whole job for good. Its forks stay whole."""
    from unitledger.runtime.views.text import count, usd

    job = open_job(name, db)
    status = job.status()
    relatives = unitledger.delete_job(job, by=by, dry_run=not yes)
    if as_json:
        figures = {"items": status.items, "events": status.position, "cost_usd": status.cost_usd}
        show_json({"done": yes, "job": job.name, **figures, "relatives": relatives})
    else:
        held = f"{count(status.items, 'item')}, {count(status.position, 'event')}, {usd(status.cost_usd)} of calls"
        show(f"{'deleted' if yes else 'would delete'} {job.name}: {held}")
        if relatives:
            show(f"related jobs keep their own copies: {_listed(relatives)}")
    _stop_unless(yes)


@commands.command()
def scrub(db: Db = None) -> None:
    """Clear removed rows from the log's files, after an erase or delete that was cut short."""
    ledger = unitledger.Ledger(db)
    if "://" not in ledger.location and not Path(ledger.location).exists():
        raise InputError(f"there is no log at {ledger.location}")
    ledger.store.database.scrub()
    tell("The log's files are rewritten.")


def _stop_unless(yes: bool) -> None:
    if not yes:
        tell("Nothing was changed. This cannot be undone: to go ahead, add --yes.")
        raise typer.Exit(USAGE)


def _withheld(numbers: Collection[int]) -> str:
    from unitledger.runtime.views.text import items_and_documents

    return f", with {items_and_documents(numbers)} withheld" if numbers else ""


def _listed(names: Sequence[object]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" * (len(names) > _MOST_LISTED)
    return ", ".join(map(repr, names[:_MOST_LISTED])) + more
