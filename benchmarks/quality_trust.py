"""A recipe for any set: trust for each model, from labels. The job file sets the score and the price rule."""

from pathlib import Path

from quality import Bench, Changes


def learn(bench: Bench, folder: Path) -> Changes:
    return bench.calibrated(folder)
