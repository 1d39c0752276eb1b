"""Cross-validate a set whose folder holds items.jsonl, gold.jsonl and maybe replies.jsonl.

    python benchmarks/quality_folds.py SET FOLDER --out TABLE.jsonl

Each item's row comes from a fit on the other folds. Methods were chosen on the development third, so the
figure to trust is that of the other items: `held_out`. Both splits follow from the items' ids alone.
"""

import json
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from quality import open_bench, parser_for, table_lines

from unitledger import read_gold

FOLDS = 5
_ID_KEYS = {"items.jsonl": "id", "gold.jsonl": "item", "replies.jsonl": "item"}


def _hashed(text: str) -> int:
    return int(sha256(text.encode()).hexdigest(), 16)


def is_development(id: str) -> bool:
    return _hashed(id) % 3 == 0


def fold_of(id: str) -> int:
    return _hashed(f"fold {id}") % FOLDS


def write_part(folder: Path, part: Path, keep: Callable[[str], bool]) -> Path:
    part.mkdir()
    for file in filter(Path.is_file, folder.iterdir()):
        lines = file.read_bytes().splitlines(keepends=True)
        if key := _ID_KEYS.get(file.name):
            lines = [line for line in lines if line.strip() and keep(json.loads(line)[key])]
        (part / file.name).write_bytes(b"".join(lines))
    return part


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--measure", default="set_f1", help="as for `unitledger eval`")
    arguments = parser.parse_args()
    folder, lines, scores, cost_usd = arguments.folder, [], {}, 0.0
    with open_bench(arguments) as bench:
        for fold in range(FOLDS):
            fit = write_part(folder, bench.scratch / f"fit-{fold}", lambda id, fold=fold: fold_of(id) != fold)
            apply = write_part(folder, bench.scratch / f"apply-{fold}", lambda id, fold=fold: fold_of(id) == fold)
            (apply / "gold.jsonl").unlink()
            job = bench.fit_and_apply(fit, apply)
            gold = read_gold(folder / "gold.jsonl", job.settings.slots)
            scores |= {row.item: gold.score_row(row, arguments.measure).value for row in job.rows()}
            lines += table_lines(job)
            cost_usd += job.status().cost_usd
    arguments.out.write_text("".join(lines))
    parts = {"held_out": [score for id, score in scores.items() if not is_development(id)], "all": [*scores.values()]}
    means = {name: {"items": len(part), "mean": sum(part) / len(part)} for name, part in parts.items() if part}
    print(json.dumps(means | {"usd_per_item": cost_usd / len(scores)}))


if __name__ == "__main__":
    main()
