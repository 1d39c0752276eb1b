"""The standard job as unitledger's job file."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomli_w

from benchmarks.speed.standard import SLOT, Size

MODEL = {"function": "benchmarks.speed.standard:model"}


def write_jsonl(path: Path, records: Iterable[object]) -> str:
    with path.open("w") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records)
    return str(path)


def standard_job(folder: Path, size: Size, model: dict[str, Any] = MODEL) -> dict[str, Any]:
    return {
        "input": {"path": write_jsonl(folder / "items.jsonl", ({"id": item} for item in size.ids()))},
        "slots": {SLOT: {"ask": "What must the supplier do?", "many": True}},
        "models": {"simulated": model | {"concurrency": size.at_once * size.workers}},
        "roles": {"reader": {"count": size.workers, "prompt": "You are {worker}, on {id}."}},
        "run": {"rounds": size.rounds, "items_in_flight": size.at_once},
    }


def save(folder: Path, job: dict[str, Any]) -> Path:
    (path := folder / "job.toml").write_text(tomli_w.dumps(job))
    return path
