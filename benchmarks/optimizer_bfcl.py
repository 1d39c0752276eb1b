"""Cross-validate the optimizer on BFCL, beside random search and the best single model.

    python benchmarks/optimizer_bfcl.py FOLDER [--development]

The folds and the development third are those of quality_folds.py. For each fold a search sees only the other four,
and each job that is picked from its front is then run on the fold. Costs are read from those runs' logs.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import quality_bfcl as recipe
from quality import HERE, Bench, Changes
from quality_folds import FOLDS, fold_of, is_development, write_part

import unitledger
from unitledger import Goal
from unitledger.operators.measures import Ratio
from unitledger.runtime.evaluation.bootstrap import paired_bootstrap

GOALS = {"within a tenth": recipe.GOAL, "default goal": Goal(), "most accurate": Goal(max_cost=1)}
Results = dict[str, tuple[float, float]]  # by item: whether it is right, and USD


def run(bench: Bench, folder: Path, changes: Changes, gold_file: Path) -> Results:
    job = bench.run(folder, changes)
    gold, costs = unitledger.read_gold(gold_file, job.settings.slots), defaultdict(float)
    for entry in job.events(kinds=["call.returned"]):
        costs[job.log.items.id(entry.item)] += entry.cost_usd
    return {row.item: (gold.score_row(row, "exact").value, costs[row.item]) for row in job.rows()}


def alone(folder: Path, model: str) -> Changes:
    panel = recipe.panel(folder)
    return panel | {"roles": {model: panel["roles"][model]}}


def cross_validate(bench: Bench, folder: Path) -> dict[str, Results]:
    systems: dict[str, Results] = defaultdict(dict)
    for fold in range(FOLDS):
        fit = write_part(folder, bench.scratch / f"fit-{fold}", lambda id, fold=fold: fold_of(id) != fold)
        apply = write_part(folder, bench.scratch / f"apply-{fold}", lambda id, fold=fold: fold_of(id) == fold)
        (apply / "gold.jsonl").unlink()
        started = time.process_time()
        guided = recipe.search(bench, fit)
        report, cpu_s = unitledger.search_report(guided), time.process_time() - started
        given_and_baselines = 1 + sum(contender.baseline for contender in report.contenders)
        random = recipe.search(bench, fit, without=["guidance"], candidates=report.candidates - given_and_baselines)
        for name, done in (("optimizer", guided), ("random search", random)):
            for aim, goal in GOALS.items():
                systems[f"{name}, {aim}"] |= run(bench, apply, recipe.chosen(done, goal), folder / "gold.jsonl")
        best = report.contender(report.best_baseline).design
        systems["best single model of the fit"] |= run(bench, apply, alone(fit, best), folder / "gold.jsonl")
        found = {"chosen": report.contender(report.chosen).design, "best_baseline": best}
        spent = {"usd": round(sum(report.spend_usd.values()), 2), "payback_items": report.payback_items}
        print(
            json.dumps({"fold": fold, "candidates": report.candidates, "cpu_s": round(cpu_s)} | spent | found),
            flush=True,
        )
    return systems


def print_table(systems: dict[str, Results], items: list[str]) -> None:
    """The first system is the reference."""
    spreads = paired_bootstrap([[Ratio(results[id][0], 1) for id in items] for results in systems.values()])
    means = [[sum(results[id][n] for id in items) / len(items) for n in (0, 1)] for results in systems.values()]
    print(f"\n| {len(items)} items | accuracy | difference, with its paired 95% interval | USD per 1,000 | share |")
    for name, (accuracy, cost), spread in zip(systems, means, spreads, strict=True):
        difference = f"{accuracy - means[0][0]:+.3f} ({0 - spread.gain[1]:+.3f} to {0 - spread.gain[0]:+.3f})"
        print(f"| {name} | {accuracy:.3f} | {difference} | {1000 * cost:.3f} | {cost / means[0][1]:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--development", action="store_true", help="use only the development third")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch, unitledger.Ledger(Path(scratch, "log.db")) as ledger:
        bench, folder = Bench(recipe, HERE / "jobs" / "bfcl.toml", ledger, Path(scratch)), arguments.folder
        if arguments.development:
            folder = write_part(folder, bench.scratch / "development", is_development)
        systems = cross_validate(bench, folder)
        singles = {
            m: run(bench, folder, alone(folder, m), folder / "gold.jsonl") for m in recipe.panel(folder)["roles"]
        }
    best = max(singles, key=lambda model: sum(right for right, _ in singles[model].values()))
    systems = {f"{best}, the best in hindsight": singles[best]} | systems
    print_table(systems, list(singles[best]))
    if held_out := [id for id in singles[best] if not is_development(id)]:
        print_table(systems, held_out)


if __name__ == "__main__":
    main()
