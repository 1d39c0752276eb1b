"""Kleister NDA: nothing is learned from labels, so the job file is the whole method."""

from pathlib import Path

from quality import Bench, Changes


def learn(bench: Bench, _folder: Path) -> Changes:
    """The embedded model is slow: a run that was cut short carries on from the replies in its log."""
    return {"reuse.jobs": [job.name for job in bench.ledger.jobs()]}
