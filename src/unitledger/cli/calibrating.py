"""The command that learns trust and chances from a pilot run."""

from pathlib import Path
from typing import Annotated

import typer

import unitledger
from unitledger.cli.app import AsJson, Db, Name, open_job, show, show_json, tell

commands = typer.Typer()

_FEW_LABELS = 25


@commands.command()
def calibrate(
    name: Name,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it, for a job file to name.")],
    gold: Annotated[Path | None, typer.Option(metavar="FILE", help="Labels. Without them, only trust.")] = None,
    by: Annotated[str, typer.Option(metavar="FIELD", help="Fit each value of this item field apart.")] = "",
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """Learn from a job whom to trust, and how likely a value is to be right."""
    job = open_job(name, db)
    for kept in (gold, Path(job.ledger.location)):
        if kept and kept.resolve() == out.resolve():
            raise typer.BadParameter(f"it would overwrite {kept}", param_hint="--out")
    calibration = unitledger.calibrate(job, gold, by=by)
    unitledger.save_calibration(calibration, out)
    if as_json:
        show_json(calibration)
        return
    for slot, fit in calibration.slots.items():
        groups = f", and {len(calibration.groups.get(slot, ()))} groups by {by}" * bool(by)
        show(f"{slot}: {fit.items:,} {'labelled ' * bool(gold)}items{groups}")
        for model, trust in sorted(fit.trust.models.items(), key=lambda pair: -pair[1]):
            show(f"  trust {trust:.2f}  {model}")
    if gold and min(fit.items for fit in calibration.slots.values()) < _FEW_LABELS:
        tell(f"With under {_FEW_LABELS} labelled items for a slot, its chances are rough.")
    tell(f"To use it, add to a job file:\n  [merge]\n  calibration = {out.as_posix()!r}")
