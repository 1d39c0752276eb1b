"""LM-KBC: trust and chances for each relation, and the price rule under set F1."""

from pathlib import Path

from quality import Bench, Changes


def learn(bench: Bench, folder: Path) -> Changes:
    return bench.calibrated(folder, by="relation") | {"merge.price": "f1"}
