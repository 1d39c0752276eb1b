"""Commands about quality: merge replies from elsewhere, and score a job against gold labels."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import unitledger
from unitledger.cli.app import HALTED, AsJson, Changes, Db, Name, command_line, open_job, parse_changes, show_json, tell

commands = typer.Typer()


@commands.command()
def merge(
    replies: Annotated[
        Path, typer.Argument(metavar="REPLIES.jsonl", help="Or CSV: `item` and `text`, and maybe `worker` and `model`.")
    ],
    job_file: Annotated[
        Path | None, typer.Option("--job", metavar="JOB.toml", help="Take slots, rules and input from this file.")
    ] = None,
    slot: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A slot. Repeatable. Default: the keys of JSON replies, or a set `answer`."),
    ] = None,
    many: Annotated[bool, typer.Option("--many", help="Each --slot holds a set.")] = False,
    keyed: Annotated[bool, typer.Option("--keyed", help="Each slot holds a value for each entity.")] = False,
    kind: Annotated[str | None, typer.Option("--type", metavar="TYPE", help="text, number, date, call, …")] = None,
    units: Annotated[str | None, typer.Option(metavar="MAP", help="How to read a reply. Default: auto.")] = None,
    items: Annotated[Path | None, typer.Option(metavar="PATH", help="The items, with any documents.")] = None,
    name: Annotated[str | None, typer.Option(help="Default: the file's name.")] = None,
    format: Annotated[Literal["text", "csv", "jsonl"], typer.Option(help="How to print the table.")] = "text",
    changes: Changes = None,
    db: Db = None,
) -> None:
    """Merge replies from any system, log that as a job, and print its table."""
    from unitledger.cli.progress import progress
    from unitledger.cli.tables import PRINTERS
    from unitledger.runtime.drop_in.tables import DEFAULT_SLOT
    from unitledger.runtime.views.text import count

    keys = {"type": kind or "text", "many": many or not (slot or keyed), "keyed": keyed}
    slots = dict.fromkeys(slot or [DEFAULT_SLOT], keys) if slot or many or keyed or kind else None
    with progress(name or replies.stem) as update:
        job = unitledger.merge_file(
            unitledger.Ledger(db),
            replies,
            slots,
            job=job_file,
            items=items,
            units=units,
            name=name,
            changes=parse_changes(changes),
            on_progress=update,
        )
    PRINTERS[format](list(job.settings.slots), job.rows())
    status = job.status()
    workers = count(len(job.settings.roles), "worker")
    tell(f"\n{job.name} {status.state}: {status.items_done:,} of {count(status.items, 'item')}, {workers}.")
    _mention_unreadable(job)
    if status.state != "finished":
        tell(f"To go on: {command_line(db, 'resume', job.name)}")
        raise typer.Exit(HALTED)
    tell(f"For a cell's sources and rivals: {command_line(db, 'why', job.name, 'ITEM', 'SLOT')}")


def _mention_unreadable(job: "unitledger.Job") -> None:
    from collections import Counter

    from unitledger.events.facts import ReplyRead
    from unitledger.runtime.views.text import count

    reads = (entry.body for entry in job.events(kinds=[ReplyRead.kind]))
    reasons = Counter(read.unreadable for read in reads if isinstance(read, ReplyRead) and read.unreadable)
    for reason, number in reasons.most_common(5):
        tell(f"No vote from a worker {count(number, 'time')}: {reason.replace('is empty', 'is missing or empty')}.")


@commands.command("eval")
def evaluate(
    name: Name,
    gold: Annotated[Path, typer.Option(metavar="FILE", help="The right values, as JSONL or CSV.")],
    measure: Annotated[
        str, typer.Option(metavar="NAME", help="set_f1, cell_f1, exact, coverage, recall_5, precision or recall.")
    ] = "set_f1",
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Score a job against gold labels, beside its best worker and the oracles."""
    from unitledger.cli.scores import print_evaluation

    evaluation = unitledger.evaluate(open_job(name, db), gold, measure=measure)
    (show_json if as_json else print_evaluation)(evaluation)
