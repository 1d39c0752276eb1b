"""Commands that ask what if, and show the answer: fork, diff, report."""

import re
from pathlib import Path
from typing import Annotated

import typer

import unitledger
from unitledger.cli.app import (
    FAILED,
    AsJson,
    Changes,
    Db,
    Moment,
    Name,
    command_line,
    open_job,
    parse_changes,
    show,
    show_json,
    tell,
)
from unitledger.errors import InputError

commands = typer.Typer()


@commands.command()
def fork(
    parent: Name,
    at: Moment = None,
    changes: Changes = None,
    without_worker: Annotated[
        list[str] | None, typer.Option(metavar="WORKER", help="Such as reader#2, or a whole role. Repeatable.")
    ] = None,
    without_model: Annotated[list[str] | None, typer.Option(metavar="MODEL", help="Repeatable.")] = None,
    without_document: Annotated[
        list[str] | None, typer.Option(metavar="DOCUMENT", help="By the name that `why` shows. Repeatable.")
    ] = None,
    without_overrides: Annotated[bool, typer.Option("--without-overrides", help="Leave out people's values.")] = False,
    item: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this item. Repeatable.")] = None,
    live: Annotated[bool, typer.Option("--live", help="Make the calls that have no reply to reuse.")] = False,
    reread: Annotated[bool, typer.Option("--reread", help="Read the input files again, not the log.")] = False,
    job_file: Annotated[
        Path | None, typer.Option("--job", metavar="JOB.toml", help="Take the settings from this file.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Default: NAME-fork.")] = None,
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Run a job again with changes, reusing its replies."""
    from unitledger.cli.running import work_on
    from unitledger.runtime.views.text import count

    job = _in_own_log(open_job(parent, db), db)
    forked = unitledger.fork(
        job,
        parse_changes(changes),
        name=name,
        at=at,
        live=live,
        reread=reread,
        job_file=job_file,
        items=item or None,
        without_workers=without_worker or (),
        without_models=without_model or (),
        without_documents=without_document or (),
        overrides=not without_overrides,
    )
    if not (reread or item or job.log.tally().input_ended):
        tell(f"{job.name} has not read all its input, so the fork has only the items in its log. --reread takes all.")
    try:
        work_on(forked, db, as_json=as_json)
    except typer.Exit:
        tally = forked.log.tally()
        tell(f"  {command_line(db, 'diff', job.name, forked.name)}   # what changed")
        if missing := tally.count("reply.missing"):
            purpose = f"pay for {count(missing, 'request')} that had no reply, and go on"
            tell(f"  {command_line(db, 'fork', forked.name, '--live')}   # {purpose}")
        tell(f"Replies reused: {tally.count('call.reused'):,}.")
        raise


def _in_own_log(job: "unitledger.Job", db: str | None) -> "unitledger.Job":
    """A fork reuses the jobs of its own log, so a bundle is imported first."""
    ledger = unitledger.Ledger(db)
    if job.ledger.location == ledger.location:
        return job
    others, head = ledger.jobs(), job.log.tally().head
    if same := next((other for other in others if other.log.tally().head == head), None):
        return same
    taken = any(other.name == job.name for other in others)
    imported = unitledger.import_bundle(
        ledger, job.ledger.location, f"{job.name[:180]}-{job.log.uid[:8]}" if taken else None
    )
    tell(f"The bundle is now in the log, as {imported.name}.")
    return imported


@commands.command()
def diff(
    a: Annotated[str, typer.Argument(metavar="A", help="A job, or a bundle's path.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another.")],
    db: Db = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a difference a line, and last the totals.")] = False,
) -> None:
    """Show how two jobs differ, and where they parted."""
    from unitledger.runtime.audit.diff_text import diff_lines

    differences = unitledger.diff(open_job(a, db), open_job(b, db))
    if as_json:
        for difference in differences:
            show_json(difference)
    else:
        for line in diff_lines(a, b, differences):
            show(line)


@commands.command()
def report(
    name: Name,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: NAME.html.")] = None,
    db: Db = None,
) -> None:
    """Write one HTML page that explains every cell."""
    if out and out.suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(f"a report is an HTML page, so it cannot be saved as {out.suffix}. `table` saves spreadsheets")
    job = open_job(name, db)
    path = out or Path(re.sub(r"[^\w.-]+", "_", job.name) + ".html")
    written = unitledger.write_report(job, path)
    show(str(path))
    for remark in (*written.left_out, *written.problems):
        tell(remark)
    raise typer.Exit(FAILED if written.problems else 0)
