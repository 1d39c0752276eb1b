"""What all commands share: options, exit statuses and the two output streams."""

import io
import os
import shlex
import sys
from typing import Annotated, Any

import typer

import unitledger
from unitledger.errors import InputError

FAILED, USAGE, HALTED = 1, 2, 3

Name = Annotated[str, typer.Argument(metavar="NAME", help="The job, or the path of a bundle.")]
Db = Annotated[
    str | None, typer.Option(metavar="PATH_OR_URL", help="The log. Default: $UNITLEDGER_DB, or ./unitledger.db.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the log.")]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who, for the log. Default: user@host.")]
Moment = Annotated[
    str | None,
    typer.Option(metavar="POSITION_OR_TIME", help="As it was at this event, or ISO time (UTC unless it names a zone)."),
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as limits.cost=5. Repeatable."),
]


def new_app(*groups: typer.Typer) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(help=unitledger.__doc__)(_start)
    for group in groups:
        for command in group.registered_commands:  # a summary wraps if it is given, and is cut short if it is derived
            command.short_help = (command.callback.__doc__ or "").partition(". ")[0].removesuffix(".") + "."
        app.add_typer(group)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(unitledger.__version__)
        raise typer.Exit


def _start(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a table saved from any locale is the same UTF-8
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def open_job(name: str, db: str | None) -> "unitledger.Job":
    """A bundle's path may stand for NAME, unless the log has a job of that name."""
    from unitledger.events.store.salts import withheld_items
    from unitledger.runtime.views.text import items_and_documents

    ledger = unitledger.Ledger(db)
    if os.path.isfile(name) and all(job.name != name for job in ledger.jobs()):  # noqa: PTH113 - any text is safe here
        if name.lower().endswith(".toml"):
            raise InputError(
                f"{name} is a job file, and this takes a job's name: `{command_line(db, 'jobs')}` lists them"
            )
        ledger.close()
        job = unitledger.open_bundle(name)
    else:
        job = ledger.job(name)
    if withheld := withheld_items(job.log):
        tell(f"This is a partial copy of {job.name}: {items_and_documents(withheld)} withheld.")
    return job


def parse_changes(texts: list[str] | None) -> dict[str, Any]:
    from unitledger.runtime.jobfile.loading import parse_change

    return dict(map(parse_change, texts or ()))


def show(text: str = "") -> None:
    """A result, on standard output."""
    from unitledger.runtime.views.text import harmless

    print(harmless(text))


def tell(text: str = "") -> None:
    """A remark, on standard error."""
    from unitledger.runtime.views.text import harmless

    sys.stdout.flush()
    print(harmless(text), file=sys.stderr)


def show_json(value: object) -> None:
    from unitledger.runtime.views.text import harmless_json

    sys.stdout.write(f"{harmless_json(value)}\n")


def command_line(db: str | None, *words: str) -> str:
    """A command to suggest, quoted so that it can be pasted. A URL is left out: it may hold a password."""
    log = ["--db", "…" if "://" in db else db] if db else []
    launcher = ["uv", "run"] if "UV_RUN_RECURSION_DEPTH" in os.environ else []  # then it is not on the user's PATH
    return shlex.join([*launcher, "unitledger", *words, *log])
