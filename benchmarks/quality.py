"""Learn from one folder of a data set, and write the table for another, which needs no gold.

    python benchmarks/quality.py SET --fit FOLDER --apply FOLDER --out TABLE.jsonl

A set is a job file, `jobs/SET.toml`, and a recipe, `quality_SET.py`, which defines:

    def learn(bench, folder) -> dict      changes to the job, by dotted key, learned from a folder with gold
    def place(folder) -> dict             optional: further changes that a folder's own files call for

The job's relative paths start in the folder. The last line printed is JSON, with `usd_per_item`.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import unitledger
from unitledger import calibrate, save_calibration

HERE = Path(__file__).parent
SETS = sorted(job.stem for job in HERE.glob("jobs/*.toml") if (HERE / f"quality_{job.stem}.py").exists())
Changes = dict[str, Any]


@dataclass
class Bench:
    recipe: ModuleType
    job_file: Path
    ledger: unitledger.Ledger
    scratch: Path

    def changes_for(self, folder: Path) -> Changes:
        placed = self.recipe.place(folder) if hasattr(self.recipe, "place") else {}
        return {"folder": str(folder.resolve())} | placed

    def run(self, folder: Path, changes: Changes | None = None) -> unitledger.Job:
        job = self.ledger.run(self.job_file, changes=self.changes_for(folder) | (changes or {}))
        if (status := job.status()).items_done < status.items:
            sys.exit(f"{job.name} is {status.state}, with {status.items_done} of {status.items} items done")
        return job

    def calibrated(self, folder: Path, *, by: str = "") -> Changes:
        """Run the job as a pilot, and give the change that uses what its gold teaches."""
        pilot = self.run(folder)
        path = self.scratch / f"{pilot.name}.calibration.json"
        save_calibration(calibrate(pilot, folder / "gold.jsonl", by=by), path)
        return {"merge.calibration": str(path)}

    def fit_and_apply(self, fit: Path, apply: Path) -> unitledger.Job:
        return self.run(apply, self.recipe.learn(self, fit))


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--out", type=Path, required=True, metavar="TABLE.jsonl")
    parser.add_argument("--job", type=Path, help="a job file in place of the set's own")
    parser.add_argument("--recipe", metavar="NAME", help="quality_NAME.py in place of the set's own")
    parser.add_argument("--db", help="keep the jobs in this log")
    return parser


@contextmanager
def open_bench(arguments: argparse.Namespace) -> Iterator[Bench]:
    job_file = arguments.job or HERE / "jobs" / f"{arguments.set}.toml"
    try:
        with TemporaryDirectory() as scratch, unitledger.Ledger(arguments.db or Path(scratch, "log.db")) as ledger:
            yield Bench(import_module(f"quality_{arguments.recipe or arguments.set}"), job_file, ledger, Path(scratch))
    except unitledger.UnitledgerError as error:
        sys.exit(f"error: {error}")


def table_lines(job: unitledger.Job) -> Iterator[str]:
    for row in job.rows():
        for slot, cell in row.cells.items():
            for value in cell.values:
                yield json.dumps({"item": row.item, "slot": slot, "value": value}) + "\n"


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--fit", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--apply", type=Path, required=True, metavar="FOLDER")
    arguments = parser.parse_args()
    with open_bench(arguments) as bench:
        job = bench.fit_and_apply(arguments.fit, arguments.apply)
        arguments.out.write_text("".join(table_lines(job)))
        status = job.status()
    per_item = {
        "calls_per_item": (status.calls + status.calls_reused) / status.items,
        "usd_per_item": status.cost_usd / status.items,
    }
    print(json.dumps({"items": status.items} | per_item))


if __name__ == "__main__":
    main()
