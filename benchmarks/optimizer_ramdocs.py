"""One joint search on real models: the three sizes of SmolLM2, on RAMDocs. It takes some minutes of every core.

    python benchmarks/optimizer_ramdocs.py FOLDER --db LOG

A million tokens are priced at a dollar for each billion parameters. The largest model is also the optimizer.
To keep it short, only questions with at most three documents are sampled.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from quality import HERE
from quality_folds import write_part

import unitledger
from unitledger import cli

SIZES = {"small": ("135M", 0.135), "medium": ("360M", 0.36), "large": ("1.7B", 1.7)}
MOST_DOCUMENTS = 3


def model(size: str, max_tokens: int) -> dict[str, object]:
    name, price = SIZES[size]
    keys = {"provider": "embedded", "model": f"HuggingFaceTB/SmolLM2-{name}-Instruct", "max_tokens": max_tokens}
    return keys | {"price": {"input": price, "output": price}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--db", required=True, help="keep the search in this log")
    parser.add_argument("--items", type=int, default=8)
    parser.add_argument("--budget", type=float, default=0.07)
    arguments = parser.parse_args()
    records = map(json.loads, (arguments.folder / "items.jsonl").read_text().splitlines())
    short = {record["id"] for record in records if len(record["documents"]) <= MOST_DOCUMENTS}
    models = {size: model(size, 40) for size in SIZES} | {"optimizer": model("large", 200)}
    with TemporaryDirectory() as scratch, unitledger.Ledger(arguments.db) as ledger:
        part = write_part(arguments.folder, Path(scratch, "short"), short.__contains__)
        search = unitledger.optimize(
            ledger,
            HERE / "jobs" / "ramdocs.toml",
            changes={"folder": str(part), "models": models, "roles.reader.model": "large"},
            gold=part / "gold.jsonl",
            budget=arguments.budget,
            items=arguments.items,
            optimizer="optimizer",
            models=list(SIZES),
            depths=[1],
            candidates=6,
        )
    cli.main(["front", search.name, "--prompts", "--db", arguments.db])


if __name__ == "__main__":
    main()
