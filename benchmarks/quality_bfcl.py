"""BFCL: the optimizer chooses the models, their order and the merge's rules, from the fit folder alone."""

import json
from pathlib import Path
from typing import Any

import msgspec
from quality import Bench, Changes

import unitledger

GOAL = unitledger.Goal(max_share=0.1)  # the best job within a tenth of the best single model's cost
BUDGET_USD = 100  # of recorded calls at their list prices, which is room for every model on every item


def panel(folder: Path) -> Changes:
    """A role for each priced model. A recording heard nothing of other replies, so its prompt shows none."""
    prices = json.loads((folder / "prices.json").read_text())
    return {
        "models": {name: {"replies": "replies.jsonl", "model": name, "price": price} for name, price in prices.items()},
        "roles": {name: {"model": name, "prompt": "{ask}"} for name in prices},
    }


def search(bench: Bench, folder: Path, **options: Any) -> unitledger.Job:
    return unitledger.optimize(
        bench.ledger,
        bench.job_file,
        changes=bench.changes_for(folder) | panel(folder),
        gold=folder / "gold.jsonl",
        measure="exact",
        budget=BUDGET_USD,
        items=1000,
        goal=GOAL,
        **options,
    )


def chosen(done: unitledger.Job, goal: unitledger.Goal = GOAL) -> Changes:
    """If nothing meets the goal, the cheapest job of all."""
    met = unitledger.search_report(done, goal).chosen is not None
    tables = msgspec.to_builtins(unitledger.best_job(done, goal if met else unitledger.Goal(min_quality=0)).settings)
    return {name: tables[name] for name in ("models", "roles", "graph", "run", "merge")}


def learn(bench: Bench, folder: Path) -> Changes:
    return chosen(search(bench, folder))
