"""Commands by which a person steps in: halt, approve, deny, override."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

import unitledger
from unitledger.cli.app import By, Db, Name, Reason, command_line, open_job, tell
from unitledger.cli.bridging import Via, send_via
from unitledger.errors import InputError

if TYPE_CHECKING:
    from unitledger.runtime.control import Action

commands = typer.Typer()

Requests = Annotated[list[str] | None, typer.Argument(metavar="REQUEST", help="As `status` lists them.")]
Every = Annotated[bool, typer.Option("--all", help="Every request that is waiting now.")]


@commands.command()
def halt(
    name: Name,
    reason: Reason = "",
    drain: Annotated[bool, typer.Option("--drain", help="Let the calls in flight finish.")] = False,
    by: By = None,
    db: Db = None,
    via: Via = None,
) -> None:
    """Stop a job, whichever process runs it."""
    if via is not None:
        send_via(via, db, name, "drain" if drain else "halt", reason=reason, by=by)
    elif open_job(name, db).halt(reason, drain=drain, by=by):
        tell(f"The halt is logged, and no call starts after it. To go on: {command_line(db, 'resume', name)}")
    else:
        tell(f"{name} has already finished.")


def _answering(action: Literal["approve", "deny"], done: str, summary: str) -> None:
    def command(
        name: Name,
        requests: Requests = None,
        every: Every = False,
        reason: Reason = "",
        by: By = None,
        db: Db = None,
        via: Via = None,
    ) -> None:
        if via is not None:
            send_via(via, db, name, action, requests=requests or (), every=every, reason=reason, by=by)
            return
        job = open_job(name, db)
        chosen = _chosen(job, requests, every=every)
        (job.approve if action == "approve" else job.deny)(*chosen, reason=reason, by=by)
        _done(job, db, f"{done} {', '.join(chosen)}.")

    command.__doc__ = summary
    commands.command(action)(command)


_answering("approve", "Approved", "Let a tool call, a round or more spend go ahead.")
_answering("deny", "Denied", "Refuse a tool call, a round or more spend.")


def _chosen(job: "unitledger.Job", named: list[str] | None, *, every: bool) -> list[str]:
    if named:
        return named
    if not (waiting := job.requests()):
        raise InputError(f"nothing in {job.name!r} waits for an answer")
    if not every:
        lines = (f"\n  {request.id}  {request.item or 'the job'}: {request.question}" for request in waiting[:20])
        raise InputError(f"name the requests to answer, or give --all. These wait:{''.join(lines)}")
    return [request.id for request in waiting]


def _done(job: "unitledger.Job", db: str | None, message: str) -> None:
    if not job.status().goes_on:
        message += f" No runner is at work: {command_line(db, 'resume', job.name)}"
    tell(message)


@commands.command()
def override(
    name: Name,
    item: str,
    slot: str,
    reason: Reason,
    values: Annotated[
        list[str] | None, typer.Option("--set", metavar="VALUE", help="The cell's value. Repeat it for a set.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Leave the cell empty.")] = False,
    reject: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="A value that may never be admitted. Repeatable.")
    ] = None,
    reopen: Annotated[bool, typer.Option("--reopen", help="Ask the models about the slot again.")] = False,
    by: By = None,
    db: Db = None,
) -> None:
    """Set, clear or reject a cell. A person outranks every model."""
    from unitledger.cli.progress import warnings_told

    if sum(map(bool, (values, clear, reject))) != 1:
        raise InputError("give one of --set, --clear and --reject")
    job = open_job(name, db)
    action: Action = "set" if values else "clear" if clear else "reject"
    with warnings_told():
        job.override(item, slot, action, *(values or reject or ()), reason=reason, reopen=reopen, by=by)
    if reopen:
        _done(job, db, "The slot is back in the residual.")
    else:
        tell("The override is logged.")
