"""Commands that work through an MQTT broker: bridge, watch, and the `--via` of others."""

import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import unitledger
from unitledger.cli.app import AsJson, Db, show, show_json, tell
from unitledger.errors import InputError

if TYPE_CHECKING:
    from unitledger.runtime.mqtt.broker import Broker
    from unitledger.runtime.mqtt.commands import Action
    from unitledger.runtime.mqtt.watching import Update

commands = typer.Typer()

_URL = "mqtt://[USER@]HOST[:PORT][/PREFIX], or mqtts://… for TLS."
Via = Annotated[
    str | None, typer.Option(metavar="URL", help="Send it to a bridge at this broker, signed by $UNITLEDGER_MQTT_KEY.")
]


@commands.command()
def bridge(
    url: Annotated[str, typer.Argument(metavar="URL", help=_URL)],
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="Default: every job.")] = None,
    bodies: Annotated[
        bool, typer.Option("--bodies", help="Publish documents, prompts and values too. Erasure cannot reach them.")
    ] = False,
    state: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keeps the cursors. Default: in your user's state folder.")
    ] = None,
    db: Db = None,
) -> None:
    """Publish jobs to an MQTT broker. With $UNITLEDGER_MQTT_KEY set, take signed commands from it."""

    def connected(broker: "Broker", state: Path) -> None:
        tell(f"Connected to {broker}. Commands are {'on' if broker.key else 'off'}. The cursors are in {state}")

    with unitledger.Ledger(db) as ledger:
        known = {job.name for job in ledger.jobs()}
        if absent := [repr(name) for name in names or () if name not in known]:
            tell(f"The log has no job named {' or '.join(absent)} yet.")
        elif not known:
            tell("The log has no jobs yet.")
        _until_stopped(
            partial(unitledger.run_bridge, ledger, url, names or (), bodies=bodies, state=state, on_connect=connected)
        )


@commands.command()
def watch(
    via: Annotated[str, typer.Option(metavar="URL", help=_URL)],
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Default: every job.")] = None,
    events: Annotated[bool, typer.Option(help="Print each event, as well as each change of status.")] = True,
    as_json: AsJson = False,
) -> None:
    """Follow jobs through an MQTT broker, with no access to their log."""

    def put(update: "Update") -> None:
        show_json(update) if as_json else show(_line(update))
        sys.stdout.flush()

    _until_stopped(partial(unitledger.watch_jobs, via, put, name, events=events))


def _line(update: "Update") -> str:
    from unitledger.events.codec import encode
    from unitledger.runtime.mqtt.messages import EventMessage
    from unitledger.runtime.views.text import count, one_line, usd

    if isinstance(update, EventMessage):
        item = f"#{update.item}" if update.item else ""
        body = one_line(encode(update.body).decode()[:400], 160) if update.body else ""
        what = f"{item:<6} {one_line(update.kind):<18} {body}"
        return f"{one_line(update.job)} {update.position:>7}  {update.time:%F %T}  {what}".rstrip()
    status = update.status
    facts = [
        status.state + f" ({status.halt_cause})" * bool(status.halt_cause),
        f"{status.items_done:,} of {status.items:,} items done",
        count(status.calls, "call"),
        usd(status.cost_usd),
        *[f"asking {' '.join(status.waiting)}"] * bool(status.waiting),
    ]
    doubt = "" if update.bridge_online else "its bridge is gone. Last known: "
    return one_line(f"{status.job}: {doubt}{', '.join(facts)}")


def _until_stopped(serve: Callable[[], Awaitable[object]]) -> None:
    """Ctrl-C is the ordinary way to end it, and a service manager's SIGTERM is no different."""
    import asyncio
    import signal

    from unitledger.cli.progress import warnings_told

    async def main() -> None:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(serve())
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
        await task

    before = signal.getsignal(signal.SIGTERM)
    try:
        with warnings_told(), suppress(KeyboardInterrupt, asyncio.CancelledError):
            asyncio.run(main())
    finally:
        signal.signal(signal.SIGTERM, before)


def resume_via(url: str, db: str | None, name: str, by: str | None, *, changed: bool) -> None:
    """`changed` says that the user also gave options that change the job."""
    if changed:
        raise InputError("--via resumes a job as it is: --job, --set and the like work only on the job's own machine")
    send_via(url, db, name, "resume", by=by)


def send_via(url: str, db: str | None, name: str, action: "Action", **arguments: Any) -> None:
    """Have a bridge act on a job, and tell what it did. Without its authentic consent, the command fails."""
    import anyio

    if db:
        raise InputError("give --via or --db, not both: a bridge acts on its own log")
    tell(anyio.run(partial(unitledger.send_command, url, name, action, **arguments)))
